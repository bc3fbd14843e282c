"""The cells that a user gave for each variable, and their checking into arrays."""

from collections.abc import Callable, Mapping, Set
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.cells import MISSING_WORDS, StateReader, folded, is_missing
from pgm_widgets.core.domain import Domain, States
from pgm_widgets.core.errors import EvidenceError, listing
from pgm_widgets.core.evidence import Finding, read_finding
from pgm_widgets.inference.temporal._loops.chain import Codes
from pgm_widgets.inference.temporal.evidence import Track
from pgm_widgets.models.temporal.base import at
from pgm_widgets.models.temporal.emissions.poisson import MAX_COUNT

if TYPE_CHECKING:
    from pgm_widgets.inference.temporal.reading.layout import Layout
    from pgm_widgets.io.data import ColumnReport

_LISTS = (list, tuple, np.ndarray)
# Names a variable's cell at some position, in an error.
Where = Callable[[str, int], str]
# The options of `read_data`, where the sequences are data to learn from; None for evidence.
DataOptions = Mapping[str, Any] | None


class Roles(NamedTuple):
    """The columns that a user named: to tell sequences apart, to give the time, and to weigh."""

    sequences: str | None = None
    time: str | None = None
    weights: str | None = None

    @property
    def named(self) -> dict[str, str]:
        return {role: name for role, name in self._asdict().items() if name is not None}


NO_ROLES = Roles()


class Cells(NamedTuple):
    """Each variable's unchecked findings: one per step, or one per row of a table.

    A table adds its `layout`, the labels of its `rows`, and any `columns` and `states` it found.
    """

    by_variable: dict[str, Any]
    layout: "Layout | None" = None
    rows: Any = None
    columns: "tuple[ColumnReport, ...]" = ()
    states: Domain | None = None
    # The headers of a continuous observation's columns, where the model has no labels for them.
    components: tuple[str, ...] = ()
    # The header of the one emitted variable's column, where that is not its name.
    heading: str = ""
    # By row, the cells of the column of weights.
    weights: Any = None

    def where(self, variable: str, position: int) -> str:
        if self.layout is None:
            return at(variable, position)
        return f"{variable} in row {self.rows[position : position + 1].tolist()[0]}"


class TrackReader:
    """Turns what a user gave for one variable into codes."""

    def __init__(self, variable: str, states: States) -> None:
        self._variable, self._states = variable, states
        self._others: list[Finding | None] = [None]
        self._likelihoods: list[Floats] = []
        self._known: dict[Any, int] = {None: len(states)}

    @cached_property
    def _reader(self) -> StateReader:
        return StateReader(self._variable, self._states)

    def codes(self, given: Any, where: Where) -> Codes:
        try:
            return self._codes_of_states(given)
        except (TypeError, KeyError):
            # Sets, dicts, rows and mistakes: one at a time, so that an error names its step.
            cells = enumerate(map(unwrapped, given))
            return np.array([self._code(cell, step, where) for step, cell in cells], np.int32)

    def _codes_of_states(self, given: Any) -> Codes:
        if hasattr(given, "iloc"):
            given = given.values
            if not isinstance(given, np.ndarray):
                positions, distinct = given.factorize()
                return self._codes_of_states([*distinct, None])[positions]
        if isinstance(given, np.ndarray) and given.ndim == 1:
            whole = given.dtype.kind in "iu" and len(given) and _are_numbers(self._states)
            # On a short array, these are several times as quick as min and max.
            if whole and given[given.argmin()] >= 0 and given[given.argmax()] < len(self._states):
                return given.astype(np.int32)
            if given.dtype.kind == "f":
                distinct, positions = np.unique(given, return_inverse=True)
                return np.array(list(map(self._state, distinct)), np.int32)[positions]
            given = given.tolist()
        for cell in set(given).difference(self._known):
            self._known[cell] = self._state(cell)
        return np.fromiter(map(self._known.__getitem__, given), np.int32, len(given))

    def _state(self, cell: Any) -> int:
        if isinstance(cell, Set | tuple):
            raise TypeError
        index = self._reader.index(cell)
        return len(self._states) if index is None else index

    def _code(self, cell: Any, step: int, where: Where) -> int:
        if isinstance(cell, _LISTS):
            raise EvidenceError(
                f"{where(self._variable, step)} takes a state, a set of states or a dict of "
                "likelihoods, not a list. Several sequences go in sequences=."
            )
        if not isinstance(cell, Set) and not hasattr(cell, "items"):
            try:
                return self._state(cell)
            except EvidenceError:
                StateReader(where(self._variable, step), self._states).index(cell)
                raise
        finding, likelihood = read_finding(where(self._variable, step), self._states, cell)
        self._others.append(finding)
        self._likelihoods.append(likelihood)
        return len(self._states) + len(self._others) - 1

    def track(self, codes: Codes) -> Track:
        likelihoods = np.array([[1.0] * len(self._states), *self._likelihoods])
        return Track(self._states, codes, tuple(self._others), likelihoods)


@lru_cache(32)
def _are_numbers(states: States) -> bool:
    return states == tuple(map(str, range(len(states))))


def unwrapped(cell: Any) -> Any:
    """What a row of one cell holds, with None for a missing cell."""
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | tuple):
        return unwrapped(cell[0]) if len(cell) == 1 else cell
    return cell if isinstance(cell, Set | Mapping) or not is_missing(cell) else None


def in_order(variable: str, given: Any, labels: tuple[str, ...], where: Where) -> Any:
    """`given`, with each row that is a Series or a dict in the order of `labels`.

    Without those, the first such row sets the order.
    """
    is_numbers = isinstance(given, np.ndarray) or type(next(iter(given), None)) is float
    if is_numbers or not any(hasattr(kind, "keys") for kind in set(map(type, given))):
        return given
    rows = list(given)
    for step, row in enumerate(rows):
        # The default index of pandas is no label, and one number needs none.
        if hasattr(row, "keys") and len(row) > 1 and list(row.keys()) != list(range(len(row))):
            parts = {folded(str(label)): part for label, part in row.items()}
            labels = labels or tuple(map(str, row.keys()))
            if len(row) != len(labels) or parts.keys() != set(map(folded, labels)):
                raise EvidenceError(f"{where(variable, step)} needs the labels {listing(labels)}.")
            rows[step] = [parts[folded(label)] for label in labels]
    return rows


def read_values(variable: str, given: Any, size: int | None, where: Where) -> Floats:
    """A continuous variable's observations, with a row per step and NaN where one is missing."""
    if isinstance(given, np.ndarray):
        if given.dtype.kind in "cmM":
            # NumPy would turn dates into numbers, and drop imaginary parts.
            raise EvidenceError(f"{variable} takes real numbers, not {given.dtype}.")
    elif given and type(given[0]) is not float and _has_masks(given):
        # NumPy would read what is under the masks of rows.
        given = [cell.tolist() if np.ma.isMaskedArray(cell) else cell for cell in given]
    try:
        values = np.array(given, np.float64)
    except (TypeError, ValueError):
        values = _read_one_by_one(variable, given, size, where)
    values = values[:, None] if values.ndim == 1 else values
    if values.ndim != 2 or values.shape[1] != (size or values.shape[1]):
        if np.isnan(values).all():
            return np.full((len(values), size or 1), np.nan)
        each = "one number" if size == 1 else f"{size or 'a row of'} numbers"
        raise EvidenceError(
            f"{variable} takes {each} at each step, and was given the shape {values.shape}. "
            "Several sequences go in sequences=."
        )
    if np.count_nonzero(np.isinf(values)):
        name = where(variable, int(np.isinf(values).any(axis=1).argmax()))
        raise EvidenceError(f"{name} is infinite. None or NaN means not observed.")
    return np.ascontiguousarray(values)


def check_counts(variable: str, values: Floats, where: Where) -> None:
    wrong = (values < 0) | (values > MAX_COUNT) | (np.floor(values) < values)
    if np.count_nonzero(wrong):
        step, part = np.argwhere(wrong)[0].tolist()
        raise EvidenceError(
            f"{where(variable, step)} is {values[step, part]}, but Poisson emissions are counts: "
            f"whole numbers from 0 to {MAX_COUNT:g}."
        )


def _read_one_by_one(variable: str, given: Any, size: int | None, where: Where) -> Floats:
    rows: dict[int, list[float]] = {}
    for step, cell in enumerate(given):
        if _is_gap(cell):
            continue
        parts = cell if isinstance(cell, _LISTS) else [cell]
        try:
            rows[step] = row = [np.nan if _is_gap(part) else float(part) for part in parts]
        except (TypeError, ValueError):
            name = where(variable, step)
            raise EvidenceError(f"{name} must be a number, not {cell!r}.") from None
        if len(row) != (size := size or len(row)):
            name = where(variable, step)
            raise EvidenceError(f"{name} has {len(row)} numbers, and needs {size}.")
    values = np.full((len(given), size or 1), np.nan)
    for step, row in rows.items():
        values[step] = row
    return values


def _has_masks(cells: Any) -> bool:
    return any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, cells)))


def _is_gap(cell: Any) -> bool:
    return cell.strip() in MISSING_WORDS if isinstance(cell, str) else is_missing(cell)
