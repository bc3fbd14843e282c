"""Which sequence each row of a table belongs to, and which step of it the row is.

Every sequence starts at its own earliest row, so that it reads the same alone as among others.
The one exception is a date that it skips, which only the others can show to have been a step.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.cells import folded
from pgm_widgets.core.domain import starts
from pgm_widgets.core.errors import DataError, suggestion
from pgm_widgets.inference.temporal.evidence import SEQUENCE, STEP
from pgm_widgets.inference.temporal.reading.cells import Roles
from pgm_widgets.inference.temporal.times import is_dated
from pgm_widgets.models.temporal.base import checked_steps

_TIME_NAME = re.compile(
    r"(t|time[ _]?(stamp|step)?|date[ _]?(time)?|year|quarter|month|week|day|hour|age|period|wave"
    r"|visit)( ?[(\[].*[)\]]|[ _](m?s|sec|min|h))?"
)
_SEQUENCE_NAME = re.compile(
    r"(.*[ _.])?id|(seq|sequence|series|subject|patient|person|participant|user|customer)(id)?"
)
# What R's data sets and pandas' `read_csv` call a column of row labels.
ROW_LABELS = re.compile(r"row\.?names|unnamed: 0")
_DATE_FORMATS = ("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")
_OFFSET = re.compile(r":\d\d[.\d]* ?([+-]\d\d:?\d\d)$")
# By the number of colons.
_TIME_FORMATS = {1: " %H:%M", 2: " %H:%M:%S"}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"\b({'|'.join(_MONTHS)})[a-z]*"
_LOOKS_DATED = re.compile(
    rf"(\d{{4}}-[01]\d\b|\d+([-/])\d\d?\2\d\d|\d\d?\.\d\d?\.\d{{4}}|(\d\d?[- ])?{_MONTH}[- ]\d)"
)
# Numbers that jump by more are likely dates, as from 202012 to 202101.
_LONGEST_JUMP = 30
# Index levels and columns, by their folded names. A level without a name has its position.
Labels = dict[str, Any]


@dataclass(frozen=True)
class Layout:
    """The `lengths` of the sequences, and the rows' `places` when those are laid end to end.

    `times` labels the steps and `names` the sequences. They come from the column `clock`, if
    there is one, and from the columns `naming`. Without a clock, `dating` has the columns that
    tell the time but cannot sort the rows, such as a year and a month.
    """

    lengths: list[int]
    places: Ints | None = None
    times: Any = None
    names: Any = None
    clock: str = ""
    naming: tuple[str, ...] = ()
    dating: tuple[str, ...] = ()


def lay_out(index: Any, columns: Labels, roles: Roles) -> Layout:
    """Place the rows by their `index`, and by those `columns` that are no variables."""
    sequences, time = roles.sequences, roles.time and folded(roles.time)
    if not (columns or sequences or time) and is_one_run(index):
        return Layout([len(index)], times=index)
    levels = {
        folded(f"level {position}" if name is None else str(name)): index.get_level_values(position)
        for position, name in enumerate(index.names)
    }
    labels = levels | {name: pd.Index(cells) for name, cells in columns.items()}
    chosen = SEQUENCE if sequences is None else folded(sequences)
    for given, purpose in (sequences, "tell sequences apart"), (roles.time, "give the time"):
        if given is not None and folded(given) not in labels:
            hint = suggestion(given, [*columns, *map(str, filter(None, index.names))])
            raise DataError(f"There is no column {given!r} to {purpose}.{hint}")
    clocks = [name for name in labels if name != chosen and _tells_time(name, labels[name])]
    undeclared = [
        n for n in (columns if index.nlevels > 1 else labels) if n not in (*clocks, chosen)
    ]
    clocks += [name for name in undeclared if _looks_dated(labels[name])]
    clocks = [time] if time else clocks
    inner = [STEP] if STEP in levels and not time else [name for name in levels if name in clocks]
    if not inner and (STEP not in columns or len(levels) == 1 or index.is_unique):
        inner = [name for name in levels if not _SEQUENCE_NAME.fullmatch(name) and name != chosen]
        inner = inner[-1:]
    # The inner levels of the index order the rows, and the outer ones name their sequences.
    outer = [name for name in levels if name not in inner and len(levels) > 1]
    outer = list(dict.fromkeys([chosen] * (chosen in labels) + ([] if sequences else outer)))
    suspects = [*filter(_SEQUENCE_NAME.fullmatch, labels)]
    suspects += [] if clocks else [name for name in columns if _in_blocks(labels[name])]
    for name in [] if outer else suspects:
        if 1 < labels[name].nunique() < len(index):
            raise DataError(
                f"{labels[name].name!r} seems to tell sequences apart. If so, say "
                f"sequences={labels[name].name!r}; if the rows are one sequence, drop it."
            )
    numbers, names = _number_sequences([labels[name] for name in outer], index)
    if clock := time or _choose_clock({name: labels[name] for name in clocks}, levels, numbers):
        times = labels[clock]
    elif inner[1:]:
        times = pd.MultiIndex.from_arrays([levels[name] for name in inner])
    else:
        times = levels[inner[0]] if inner else None
    is_declared = clock in (STEP, time) or ([clock] == inner if clock else len(inner) == 1)
    lengths, places, times = _place(numbers, times, is_declared, index)
    if not clock or _order_keys(times) is None:
        _check_order([labels[name] for name in clocks if name not in outer], numbers, places, index)
    dating = () if clock else tuple(name for name in clocks if name in columns.keys() - outer)
    return Layout(lengths.tolist(), places, times, names, clock, tuple(outer), dating)


def may_place(name: str, cells: Any, roles: Roles) -> bool:
    """Without a model to name the variables: whether a column has a role, or looks as if it had."""
    key, labels = folded(name), pd.Index(cells)
    if key in map(folded, roles.named.values()) or ROW_LABELS.fullmatch(key):
        return True
    if roles.time is None and (_tells_time(key, labels) or _looks_dated(labels)):
        return True
    return roles.sequences is None and bool(
        _SEQUENCE_NAME.fullmatch(key) or (_in_blocks(labels) and labels.nunique() > 1)
    )


def with_empty_rows(layout: Layout, rows: int, empty_rows: tuple[int, ...]) -> Layout:
    """Make an unobserved step of each empty row, given by how many of the `rows` are above it."""
    places = np.arange(rows) if layout.places is None else layout.places
    bounds = starts(layout.lengths)
    gaps = np.bincount(empty_rows, minlength=rows)[:rows]
    # Between two sequences, an empty row only parts them.
    gaps[1:][np.diff(bounds.searchsorted(places, "right")) != 0] = 0
    gaps_by_place = gaps[places.argsort()]
    lengths = layout.lengths + np.add.reduceat(gaps_by_place, bounds[:-1])
    return replace(layout, lengths=lengths.tolist(), places=places + gaps_by_place.cumsum()[places])


def is_one_run(index: Any) -> bool:
    """Whether the rows plainly are the steps, which spares most Series the work of placing."""
    if type(index) is pd.RangeIndex and index.step == 1:
        return True
    if index.nlevels > 1 or not (index.is_monotonic_increasing and index.is_unique):
        return False
    if index.dtype.kind in "iu":
        return index.name is None or index[-1] - index[0] == len(index) - 1
    return is_dated(index)


def _in_blocks(labels: Any) -> bool:
    """Whether each label has one unbroken run of rows, as each store or ticker of a panel has."""
    codes = labels.factorize()[0]
    in_turn = (
        labels.dtype.kind in "Oiu" and (np.diff(codes) >= 0).all() and codes.min(initial=0) >= 0
    )
    return bool(in_turn and np.bincount(codes, minlength=1).min() > 1)


def _tells_time(name: str, labels: Any) -> bool:
    return name == STEP or bool(_TIME_NAME.fullmatch(name)) or is_dated(labels)


def _looks_dated(labels: Any) -> bool:
    """Whether most of the first cells do. A file's dates are text, and may have any heading."""
    cells = [str(cell).strip().lower() for cell in labels[:9]] if labels.dtype.kind == "O" else []
    return 2 * sum(bool(_LOOKS_DATED.match(cell)) for cell in cells) > len(cells)


def _number_sequences(levels: list[Any], rows: Any) -> tuple[Ints, Any]:
    """Each row's sequence, counted in the order of the sequences' names, and those names."""
    if not levels:
        return np.zeros(len(rows), np.int64), None
    codes, names = [], []
    for labels in levels:
        positions, distinct = labels.factorize(sort=True)
        if pd.api.types.is_string_dtype(distinct):
            # A file's cells are text, in which "b " is "b", and 10 comes after 9.
            spelt = pd.Series(distinct.astype(str).str.strip())
            # Names that differ only in their spaces, such as a no-break one, look the same.
            texts = pd.Index(spelt.groupby(spelt.str.split().str.join(" ")).transform("first"))
            distinct = texts.difference(["", "?"])
            distinct = distinct[pd.to_numeric(distinct, errors="coerce").argsort(kind="stable")]
            positions = np.append(distinct.get_indexer(texts), -1)[positions]
        for row in rows[positions < 0][:1]:
            raise DataError(f"Row {row} does not say which sequence it belongs to.")
        codes.append(positions)
        names.append(distinct.rename(labels.name))
    if not levels[1:]:
        return codes[0], names[0]
    shape = [len(distinct) for distinct in names]
    present, numbers = np.unique(np.ravel_multi_index(codes, shape), return_inverse=True)
    parts = zip(names, np.unravel_index(present, shape), strict=True)
    return numbers, pd.MultiIndex.from_arrays([distinct[part] for distinct, part in parts])


def times_from_text(labels: tuple[str, ...]) -> Any:
    """Written labels of steps, as the dates or the numbers that they all are, or else as text."""
    text = pd.Index(labels)
    if (times := _parsed(text)).hasnans:
        return text
    if is_dated(times) and not times.is_monotonic_increasing:
        early = int((times[1:] < times[:-1]).argmax()) + 1
        raise DataError(f"The dates must be in order, and {text[early]} follows {text[early - 1]}.")
    if is_dated(times) and (offset := _OFFSET.search(labels[0])):
        # They were read as UTC, in which midnight in Paris is on the day before.
        return times.tz_localize("UTC").tz_convert(pd.Timestamp(f"2000-01-01 00:00{offset[1]}").tz)
    return times


def _parsed(labels: Any) -> Any:
    """Text as the numbers or the dates that it holds, and else as it is."""
    if is_dated(labels) or labels.dtype.kind in "iuf" or labels.nlevels > 1:
        return labels
    if getattr(labels, "ordered", False) and labels.categories.dtype.kind not in "iuf":
        return labels
    text = labels.astype(str).str.strip()
    if not pd.to_numeric(text[:1], errors="coerce").hasnans:
        return pd.to_numeric(text, errors="coerce")
    hour = _TIME_FORMATS.get(str(text[0]).count(":"), "")
    formats = ["ISO8601", *(day + hour for day in _DATE_FORMATS)]
    readings = [pd.to_datetime(text, format=f, errors="coerce", utc=True) for f in formats]
    fewest = min(dates.isna().sum() for dates in readings)
    best = [dates for dates in readings if dates.isna().sum() == fewest < len(text)]
    return best[0].tz_localize(None) if len(best) == 1 else text


def _choose_clock(clocks: Labels, levels: Labels, numbers: Ints) -> str:
    """The name of the one level or column that tells the time, or else ""."""
    if STEP in clocks:
        return STEP
    moving, dated = [], []
    for name, labels in clocks.items():
        labels = _parsed(labels)
        distinct = len(np.unique(numbers * (len(numbers) + 1) + labels.factorize()[0]))
        # A patient's age or date of birth may stand unchanged in each of their rows.
        if name in levels or (distinct > numbers.max() + 1 and _order_keys(labels) is not None):
            moving.append(name)
            dated += [name] * (is_dated(labels) and distinct == len(numbers))
    # Text that only looks like dates gives way to a column that is named or typed as a time.
    moving = [name for name in moving if _tells_time(name, clocks[name])] or moving
    dated = [name for name in dated if name in moving]
    rivals = [name for name in moving if name in levels]
    return next((names[0] for names in (moving, rivals, dated) if len(names) == 1), "")


def _order_keys(times: Any) -> Any:
    """Numbers that sort as the times do; None for text, which has no order."""
    if times.dtype.kind in "iuf":
        return times.to_numpy(np.float64 if times.hasnans else None, na_value=np.nan)
    if is_dated(times) or times.nlevels > 1 or getattr(times, "ordered", False):
        return times.factorize(sort=True)[0]
    return None


def _place(numbers: Ints, times: Any, is_declared: bool, rows: Any) -> tuple[Ints, Ints, Any]:
    """The lengths of the sequences, each row's place among their steps, and the steps' labels."""
    times = None if times is None else _parsed(times)
    name = None if times is None else times.name
    keys: Any = None if times is None else _order_keys(times)
    order = np.argsort(numbers, kind="stable")
    counts, is_step = np.bincount(numbers), folded(str(name)) == STEP
    is_number = keys is not None and times.dtype.kind in "iuf"
    unfit = ~np.isfinite(keys) | (keys != np.round(keys)) if is_number else np.full(len(rows), True)
    if times is not None and times.nlevels == 1:
        for row in rows[unfit if is_step else times.isna()][:1]:
            what = "a whole number as its step" if is_step else f"its {name or 'label'}"
            raise DataError(f"Row {row} needs {what}.")
    # Where two rows that follow each other in `order` are in one sequence.
    within = np.diff(numbers[order]) == 0
    falls = [] if keys is None else order[1:][within & (keys[order][1:] < keys[order][:-1])]
    if len(falls):
        order = np.lexsort((keys, numbers))
    if times is not None:
        ties = pd.MultiIndex.from_arrays([numbers, times]).duplicated() if keys is None else None
        repeats = order[1:][within & (np.diff(keys[order]) == 0)] if ties is None else ties
        for row in rows[repeats][:1]:
            raise DataError(
                f"Row {row} repeats a step: its {name or 'label'} came before. If there are "
                "several sequences, name the column that tells them apart in sequences=. If each "
                f"row is the next step, drop {name or 'the index'}{_dropping(name, rows)}."
            )
    if len(falls) and not (is_dated(times) or (is_declared and name is not None)):
        raise DataError(
            f"Row {rows[falls[0]]} has a lower {name or 'label'} than the row before it. Sort by "
            f"{name or 'the index'} if that gives the order in time, and drop it"
            f"{_dropping(name, rows)} if the rows are in that order already."
        )
    places = np.empty(len(rows), np.int64)
    if counts[1:].any() and times is not None and is_dated(times):
        lengths, places[order], steps = _on_shared_calendar(times[order], counts)
        return lengths, places, steps
    if name is None or unfit.any():
        places[order] = np.arange(len(rows))
        return counts, places, None if times is None else times[order]
    first, last = keys[order[starts(counts)[:-1]]], keys[order[starts(counts)[1:] - 1]]
    spans = last.astype(np.float64) - first
    jumps = np.diff(keys[order])[within]
    if not is_step and len(jumps) and (jumps.min() > 1 or jumps.max() > _LONGEST_JUMP):
        raise DataError(
            f"{name} jumps by {jumps.max():,.0f}, which may be one step or as many. "
            f"Rename it to 'step' if each skipped number is an unobserved step, or drop it"
            f"{_dropping(name, rows)} if each row is the next step."
        )
    checked_steps(int(min(spans.sum() + len(spans), 2**62)))
    lengths = spans.astype(np.int64) + 1
    offsets = starts(lengths)[:-1] - first.astype(np.int64)
    steps = np.arange(lengths.sum()) - np.repeat(offsets, lengths)
    return lengths, keys.astype(np.int64) + offsets[numbers], pd.Index(steps, name=name)


def _on_shared_calendar(times: Any, counts: Ints) -> tuple[Ints, Ints, Any]:
    """`_place` for sorted dates, with a step for each that half the sequences then running have."""
    dates, calendar = times.factorize(sort=True)
    bounds = starts(counts)
    begun = np.bincount(dates[bounds[:-1]], minlength=len(calendar))
    ending = np.bincount(dates[bounds[1:] - 1], minlength=len(calendar))
    present = np.bincount(dates)
    is_shared = 2 * present >= (begun - ending).cumsum() + ending
    shared_before = np.append(0, is_shared.cumsum())
    first_skipped = shared_before[np.roll(dates, 1) + 1]
    skipped = shared_before[dates] - first_skipped
    skipped[bounds[:-1]] = 0
    # Where each sequence keeps its own calendar, as patients' visits do, none skips another's date.
    if not skipped.any() or (is_shared & (present > 1))[dates].mean() < 0.5:
        return counts, np.arange(len(times)), times
    # Each row comes after the steps that it skipped, which are shared dates in a run.
    places = (skipped + 1).cumsum() - 1
    among_shared = np.arange(places[-1] + 1) + (first_skipped - places + skipped).repeat(
        skipped + 1
    )
    steps = np.flatnonzero(is_shared).take(among_shared, mode="clip")
    steps[places] = dates
    return np.add.reduceat(skipped + 1, bounds[:-1]), places, calendar[steps].rename(times.name)


def _check_order(clocks: list[Any], numbers: Ints, places: Ints, rows: Any) -> None:
    """Refuse rows that are out of order however the `clocks`, and the numbers in them, are ranked.

    This is for times that cannot sort the rows: a year beside a month, or text like "1/2/21".
    """
    order = places.argsort()
    changes = [(c.name, np.diff(part[order])) for c in clocks for part in _parts(_parsed(c))]
    tied = np.diff(numbers[order]) == 0
    while changes:
        # A part that never falls may rank next, and leaves only its ties to the other parts.
        falling = [(name, change) for name, change in changes if (change[tied] < 0).any()]
        if len(falling) == len(changes):
            name, change = falling[0]
            what = name or "label"
            raise DataError(
                f"Row {rows[order[1:][tied & (change < 0)][0]]} seems to have an earlier {what} "
                "than the row before it. Sort the rows by time, or give it as one column of dates "
                f"like 2021-01-31. If the rows are in order, drop {name or 'the index'}"
                f"{_dropping(name, rows)}."
            )
        rises = [change > 0 for _, change in changes if not (change[tied] < 0).any()]
        tied, changes = tied & ~np.any(rises, axis=0), falling


def _parts(times: Any) -> list[Any]:
    """Arrays of the numbers in the times. Text has them only if it is all of one pattern."""
    if (keys := _order_keys(times)) is not None:
        return [np.where(times.isna(), np.nan, keys)]
    text = times.where(times.str.contains(r"\d", na=False)).str.lower()
    text = text.str.replace(_MONTH, lambda month: f"{_MONTHS.index(month[1])} ", regex=True)
    # On a clock of twelve hours, 12 comes before 1, and am before pm.
    text = text.str.replace(r"(?<![:\d])12(?=:.*[ap]m$)", "0", regex=True)
    text = text.str.replace("am$", " 0", regex=True).str.replace("pm$", " 1", regex=True)
    if text.str.replace(r"\d+", "0", regex=True).nunique() != 1:
        return []
    found = pd.Series(text).str.extractall(r"(\d+)")[0].astype(float).unstack()
    return list(found.reindex(range(len(text))).to_numpy().T)


def _dropping(name: Any, rows: Any) -> str:
    if name not in rows.names:
        return ""
    return " with .reset_index(drop=True)" if rows.nlevels == 1 else " with .droplevel()"
