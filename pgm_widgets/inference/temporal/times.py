"""The labels of steps, such as dates, and how they go on past the last one."""

from typing import Any

import numpy as np

from pgm_widgets.core.lazy import pd

# How many of the latest labels show the rhythm of those to come.
RHYTHM = 64
_WORKING_WEEK, _EVEN_SHARE = 5, 0.9


def is_dated(labels: Any) -> bool:
    return labels.dtype.kind in "mM" or isinstance(labels.dtype, pd.PeriodDtype)


def is_telling(times: Any) -> bool:
    """Whether there are labels that say more than the steps' numbers do."""
    if times is None:
        return False
    return times.dtype.kind not in "iu" or bool(times[0]) or times[-1] != len(times) - 1


def following(times: Any, count: int) -> Any:
    """The `count` labels after `times`, or None where they have no rhythm, as text has not.

    Dates keep their frequency. Those with holidays go on by working days, and others by their
    usual gap.

    >>> days = pd.to_datetime(["2024-03-25", "2024-03-26", "2024-03-28", "2024-04-05"])
    >>> following(days, 2).strftime("%a %d").tolist()
    ['Mon 08', 'Tue 09']
    """
    recent = times[-RHYTHM:]
    if isinstance(recent.dtype, pd.PeriodDtype):
        gap = min(np.diff(recent.asi8).tolist(), default=1)
        return recent[-1:].repeat(count) + gap * np.arange(1, count + 1)
    if recent.dtype.kind == "M":
        if (frequency := _frequency(recent)) is None:
            return None
        try:
            dates = pd.date_range(recent[-1], periods=count + 1, freq=frequency, unit=recent.unit)
        except (OverflowError, pd.errors.OutOfBoundsDatetime):
            return None
        return dates[1:].rename(times.name)
    if recent.dtype.kind not in "iufm" or (len(recent) < 2 and recent.dtype.kind in "fm"):
        return None
    values = recent.to_numpy()
    gap = _usual(np.diff(values)) if len(recent) > 1 else 1
    return pd.Index(values[-1] + gap * np.arange(1, count + 1), name=times.name)


def resized(times: Any, steps: int) -> Any:
    """Labels for that many steps, from the first of `times`; None if they cannot go on."""
    if times is None or steps <= len(times):
        return times if times is None else times[:steps]
    later = following(times, steps - len(times))
    return None if later is None else times.append(later)


def skips(times: Any, first: Any) -> int:
    """How often evenly spaced dates leave one out, within the sequences that `first` begins.

    >>> months = pd.date_range("2024", periods=24, freq="MS").delete(5)
    >>> skips(months, np.arange(23) == 0)
    1
    """
    if times is None or not is_dated(times):
        return 0
    gaps = np.diff(times.asi8)[~first[1 : len(times)]]
    if not len(gaps):
        return 0
    # Months and years differ a little in length. Weekends are too common to be skips.
    ratios = gaps / max(1, _usual(gaps))
    return int((ratios > 1.5).sum()) if (abs(ratios - 1) < 0.15).mean() >= _EVEN_SHARE else 0


def _frequency(dates: Any) -> Any:
    if dates.freq is not None or len(dates) < 2:
        return dates.freq
    clock = dates.tz_localize(None)
    if (clock - clock.normalize()).nunique() > 1:
        return _usual(dates[1:] - dates[:-1])
    months, days = np.diff(12 * dates.year + dates.month), (clock[1:] - clock[:-1]).days
    if dates.is_month_end.all():
        return pd.offsets.MonthEnd(_usual(months))
    if months.min() > 0 and all(map(pd.offsets.BusinessMonthEnd().is_on_offset, dates)):
        return pd.offsets.BusinessMonthEnd(_usual(months))
    if dates.day.nunique() == 1 or (months.min() > 0 and _usual(days) >= 28):
        return pd.DateOffset(months=int(_usual(months)))
    if days.min() == 1 < days.max() and dates.day_of_week.max() < _WORKING_WEEK:
        return pd.offsets.BusinessDay()
    # A day on which the clocks change is not 24 hours long.
    return pd.DateOffset(days=int(_usual(days))) if dates.tz else f"{_usual(days)}D"


def _usual(gaps: Any) -> Any:
    """The median, or the lower of two, so that it is a gap that occurs."""
    return gaps[gaps.argsort()[(len(gaps) - 1) // 2]]
