"""The axis of time: where steps lie among their labels, and which labels to print."""

from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import SettingError
from pgm_widgets.core.lazy import pd
from pgm_widgets.inference.temporal.evidence import STEP
from pgm_widgets.inference.temporal.times import is_dated, is_telling

# From coarse to fine: pandas' name for a stretch of the calendar, and how its start is written.
_CALENDAR = (("Y", "%Y"), ("M", "%b %Y"), ("D", "%Y-%m-%d"), ("h", "%d %b %H:%M"))
_FEWEST_TICKS, _MOST_TICKS, _LONGEST_LABEL = 3, 6, 20
_STRIDES = (1, 2, 3, 6, 12)


def axis_title(times: Any) -> str:
    if not is_telling(times):
        return STEP
    if times.dtype.kind == "m":
        return f"{times.name or 'time'} (s)"
    return str(times.name or ("date" if is_dated(times) else "time"))


def positions(times: Any, steps: Floats) -> Any:
    """Where plotly is to draw `steps`, which may lie between two labels. Text gives no places."""
    if not has_scale(times):
        return steps
    times = _plain(times)
    if times.dtype.kind != "M":
        return np.interp(steps, np.arange(len(times)), times.to_numpy(np.float64))
    dates, before = times.to_numpy("datetime64[us]"), np.floor(steps).astype(np.int64)
    return dates[before] + (dates[np.ceil(steps).astype(np.int64)] - dates[before]) * (steps % 1)


def has_scale(times: Any) -> bool:
    """Whether the labels are numbers or dates."""
    return is_telling(times) and (times.dtype.kind in "iuf" or is_dated(times))


def texts(times: Any) -> list[str]:
    if times.dtype.kind == "f":
        return [f"{time:.10g}" for time in times]
    if times.nlevels > 1:
        return [" ".join(map(str, parts)) for parts in times]
    return (_plain(times) if times.dtype.kind in "mM" else times).astype(str).tolist()


def stored_texts(times: Any) -> list[str]:
    """The labels for a file, in which they must stay apart and in order."""
    if times.dtype.kind == "f":
        return [f"{time:.15g}" for time in times]
    # When the clocks go back, only the offsets tell one hour from the next.
    if times.dtype.kind == "M" and (np.diff(_plain(times).asi8) <= 0).any():
        return list(map(str, times))
    return texts(times)


def step_at(times: Any, typed: str) -> int:
    """The step with that label, or else with that number, unless the labels are numbers too."""
    typed = typed.strip()
    if times.dtype.kind in "iufm":
        found = _plain(times) == pd.to_numeric(typed, errors="coerce")
    elif is_dated(times) and not typed.isdecimal():
        date = pd.to_datetime(typed, format="ISO8601", errors="coerce")
        found = (_plain(times) if date.tzinfo is None else times) == date
    else:
        found = np.zeros(len(times), bool)
    if not found.any() and times.dtype.kind != "M":
        found = np.array(texts(times)) == typed
    if len(steps := np.flatnonzero(found)) == 1:
        return int(steps[0])
    if len(steps):
        raise SettingError(
            f"{len(steps):,} steps have the label {typed!r}. Click the one you mean."
        )
    if times.dtype.kind not in "iufm" and typed.isdecimal() and int(typed) < len(times):
        return int(typed)
    first, last = texts(times[[0, -1]])
    raise SettingError(f"No step has the label {typed!r}. They run from {first} to {last}.")


def labelled_ticks(times: Any, start: int, stop: int) -> dict[int, str]:
    """A few of those steps, with their labels. Of dates, those that begin a year, month or day."""
    for unit, style in _CALENDAR if times.dtype.kind == "M" else ():
        dates = _plain(times[max(0, start - 1) : stop])
        stretches = dates.to_numpy().astype(f"datetime64[{unit}]").astype(np.int64)
        turns = 1 + np.flatnonzero(np.diff(stretches))
        if len(turns) >= _FEWEST_TICKS:
            least = -(-len(turns) // _MOST_TICKS)
            stride = next((each for each in _STRIDES if each >= least), least)
            # Months and hours fall on round ones, as January and July do.
            even = turns[stretches[turns] % stride == 0] if unit in "Mh" else ()
            shown = even if _FEWEST_TICKS <= len(even) <= _MOST_TICKS else turns[::stride]
            steps = (np.array(shown) + max(0, start - 1)).tolist()
            return dict(zip(steps, dates[shown].strftime(style), strict=True))
    stride = -((start - stop) // (_MOST_TICKS - 1))
    steps = list(range(start + stride // 2, stop, stride))
    labels = (text[:_LONGEST_LABEL] for text in texts(times[steps]))
    return dict(zip(steps, labels, strict=True))


def _plain(times: Any) -> Any:
    """Periods as their first moments, dates by the local clock, and durations in seconds."""
    if times.dtype.kind == "m":
        return times.total_seconds()
    if hasattr(times, "to_timestamp"):
        return times.to_timestamp()
    return times.tz_localize(None) if times.dtype.kind == "M" else times
