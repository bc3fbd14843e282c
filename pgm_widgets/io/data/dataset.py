"""Rows of data: states as integer codes, and the numbers of continuous variables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pgm_widgets.core.arrays import Codes, Floats, Ints
from pgm_widgets.core.domain import Domain, States
from pgm_widgets.core.errors import DataError, listing
from pgm_widgets.core.frames import categorical_frame
from pgm_widgets.core.lazy import pd
from pgm_widgets.io.data.row_labels import read_weights
from pgm_widgets.models.base import VariableKind, counted

MISSING = -1
Role = Literal[
    "variable", "weights", "hidden", "unused", "identifier", "text", "empty", "counts", "file"
]

_ROLES = {
    "weights": "the rows' weights",
    "hidden": "hidden, since no row has it",
    "unused": "not used",
    "identifier": "left out, since it seems to be an identifier",
    "text": "left out, since it has too many different labels",
    "empty": "left out, since it is empty",
    "counts": "not used, though it seems to count the cases of each row",
}


@dataclass(frozen=True)
class ColumnReport:
    """How one column was read; or with the role "file", the file, as its `note` tells.

    `read_as` has the labels that were not taken to the letter, each with the state that it became,
    or None for a missing cell.
    """

    name: str
    role: Role
    states: States = ()
    missing: int = 0
    read_as: Mapping[str, str | None] = field(default_factory=dict)
    cuts: tuple[float, ...] = ()
    note: str = ""
    is_continuous: bool = False

    def __str__(self) -> str:
        if self.role != "variable":
            return f"{self.name}: {self.note or _ROLES[self.role]}"
        parts = [f"{'numbers, cut into' if self.cuts else 'states'} {listing(self.states)}"]
        if self.is_continuous:
            parts = ["numbers, taken as continuous"]
        if self.missing:
            parts.append(counted(self.missing, "missing cell"))
        if self.read_as:
            taken = (f"{label!r} as {state or 'missing'}" for label, state in self.read_as.items())
            parts.append(f"read {listing(taken)}")
        return f"{self.name}: {'; '.join(parts)}"


@dataclass(frozen=True)
class FileNotes:
    """How a file was read, with two errors that only matter if no model settles them.

    `unnamed` is about a column without a name, and `doubt` about a line that may not be data.
    """

    report: ColumnReport
    separator: str
    unnamed: str
    doubt: str
    # For each empty row that was left out, how many rows are above it. In a series it is a step.
    empty_rows: tuple[int, ...] = ()

    def __deepcopy__(self, _: object) -> "FileNotes":
        """pandas copies a frame's `attrs` for every column that is taken from it."""
        return self

    @staticmethod
    def of(cells: "pd.DataFrame | pd.Series[Any]") -> "FileNotes | None":
        return notes if isinstance(notes := cells.attrs.get("file"), FileNotes) else None


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`codes[row, variable]` is the index of a state, or -1. Each column is contiguous.

    The variables in `continuous` have no states. Each has a column of `numbers`, which is NaN where
    a cell is missing; its code is then -1, and otherwise 0.
    """

    domain: Domain
    codes: Codes
    weights: Floats
    columns: tuple[ColumnReport, ...] = ()
    continuous: tuple[str, ...] = ()
    numbers: Floats = field(default_factory=lambda: np.empty((0, 0)))

    def __post_init__(self) -> None:
        object.__setattr__(self, "codes", np.asfortranarray(self.codes, np.int16))
        object.__setattr__(self, "weights", np.ascontiguousarray(self.weights, np.float64))
        # Kernels trust these, and would read past their arrays.
        if self.weights.ndim != 1 or self.codes.shape != (len(self.weights), len(self.domain)):
            raise DataError("A Dataset needs a code per row and variable, and a weight per row.")
        numbers = self.numbers if self.continuous else np.empty((len(self.weights), 0))
        object.__setattr__(self, "numbers", np.asfortranarray(numbers, np.float64))
        if self.numbers.shape != (len(self.weights), len(self.continuous)):
            raise DataError("A Dataset needs a number per row and continuous variable.")
        bounds = self.domain.cardinalities.copy()
        bounds[list(map(self.domain.index, self.continuous))] = 1
        highest = self.codes.max(axis=0, initial=MISSING)
        if (highest >= bounds).any() or self.codes.min(initial=0) < MISSING:
            raise DataError("Each code of a Dataset must be the index of a state, or -1.")

    def __len__(self) -> int:
        return len(self.codes)

    @cached_property
    def total(self) -> float:
        """The number of rows, each counted by its weight."""
        return float(self.weights.sum())

    @cached_property
    def is_complete(self) -> bool:
        return bool(self.codes.min(initial=0) > MISSING)

    @cached_property
    def hidden(self) -> tuple[str, ...]:
        """The variables that no row observes."""
        highest = self.codes.max(axis=0, initial=MISSING)
        return tuple(self.domain.names[at] for at in np.flatnonzero(highest == MISSING))

    @property
    def kinds(self) -> dict[str, VariableKind]:
        return dict.fromkeys(self.continuous, "continuous")

    def require_discrete(self, purpose: str, hint: str = "") -> "Dataset":
        if names := self.continuous:
            raise DataError(
                f"{listing(map(repr, names))} hold{'' if names[1:] else 's'} too many different "
                f"numbers to take as states, which {purpose} needs. Cut them into intervals with "
                f"bins=3 or bins={{{names[0]!r}: [cut points]}}.{hint}"
            )
        return self

    def take(self, rows: Any) -> "Dataset":
        """Some rows, chosen by positions, a mask or a slice."""
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        else:
            rows = np.arange(len(self))[rows]
        if len(rows) == len(self) and (rows[1:] > rows[:-1]).all():
            return self
        # Indexing would leave the rows contiguous, and not the columns.
        codes, numbers = self.codes.T.take(rows, 1).T, self.numbers.T.take(rows, 1).T
        return replace(self, codes=codes, weights=self.weights[rows], numbers=numbers)

    def with_weights(self, weights: Any) -> "Dataset":
        """The same rows, with a new weight for each."""
        return replace(self, weights=read_weights(weights, pd.RangeIndex(len(self)), False))

    def informative(self) -> "Dataset":
        """Without the rows that say nothing: those of weight 0, and those with no cell filled."""
        kept = self.weights > 0
        if not self.is_complete:
            kept &= self.codes.max(axis=1) > MISSING
        return self if kept.all() else self.take(kept)

    def distinct(self) -> "Dataset":
        """Equal rows merged into the first of them, with their weights summed."""
        members, groups = self.equal_rows()
        return self.take(members).with_weights(np.bincount(groups, self.weights, len(members)))

    def equal_rows(self) -> tuple[Ints, Ints]:
        """One row of each group of equal rows, and each row's group."""
        groups, bound = np.zeros(len(self), np.int64), 1
        columns = list(zip(self.codes.T, self.domain.cardinalities.tolist(), strict=True))
        columns += [(pd.factorize(numbers)[0], len(self)) for numbers in self.numbers.T]
        for column, size in columns:
            if bound * (size + 1) >= 2**62:
                (groups, keys), bound = pd.factorize(groups), len(self)
                if len(keys) == len(self):
                    break  # The rows all differ already.
            groups *= size + 1
            groups += column
            bound *= size + 1
        groups, keys = pd.factorize(groups)
        members = np.empty(len(keys), np.int64)
        members[groups] = np.arange(len(self))
        return members, groups

    def findings(self, row: int) -> dict[str, Any]:
        """One row's filled cells, as evidence."""
        cells = zip(self.domain.names, self.domain.states, self.codes[row].tolist(), strict=True)
        numbers = dict(zip(self.continuous, self.numbers[row].tolist(), strict=True))
        return {
            name: numbers[name] if name in numbers else states[code]
            for name, states, code in cells
            if code != MISSING
        }

    def to_frame(self) -> "pd.DataFrame":
        """A column per variable: categorical, or of floats if it is continuous."""
        frame = categorical_frame(self.domain, self.codes.T.copy())
        for name, numbers in zip(self.continuous, self.numbers.T, strict=True):
            frame[name] = numbers.copy()
        return frame

    def __repr__(self) -> str:
        sizes = f"{counted(len(self), 'row')}, {counted(len(self.domain), 'variable')}"
        return "\n  ".join([f"Dataset: {sizes}", *map(str, self.columns)])
