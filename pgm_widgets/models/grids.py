"""Markov networks on a grid, kept as arrays so that an image is cheap to make."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.domain import Domain, States, StatesLike, as_states, starts
from pgm_widgets.core.errors import ModelError, TooLarge, listing
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.labels import read_together
from pgm_widgets.core.tables import weights
from pgm_widgets.models.base import Metadata
from pgm_widgets.models.undirected import MarkovNet

MAX_CELLS = 2048 * 2048


def check_grid_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise TooLarge(f"A {rows} x {columns} grid is past the limit of {MAX_CELLS:,} cells.")


class _Cells(Domain):
    """A grid's variables. Naming them takes as long as a graph cut, so it waits until needed."""

    def __init__(self, name: str, rows: int, columns: int, states: States) -> None:
        self._name, self._shape, self.states = name, (rows, columns), (states,) * (rows * columns)

    @cached_property
    def names(self) -> tuple[str, ...]:  # type: ignore[override]
        endings = [f"{column}]" for column in range(self._shape[1])]
        beginnings = [f"{self._name}[{row}," for row in range(self._shape[0])]
        return tuple([beginning + ending for beginning in beginnings for ending in endings])

    def __len__(self) -> int:
        return len(self.states)


class Grid(MarkovNet):
    """A Markov network whose cells `X[i,j]`, row by row, each have four neighbours.

    Its factors are one per cell, in order, and then one per row of `edge_cells`. They share the
    table `pairwise`, whose rows belong to the left or upper cell; None leaves it missing.
    """

    notation_name = "pgm_widgets.io.language.notations.undirected:GridNotation"
    is_grid = True

    def __init__(
        self,
        unary: Any,
        pairwise: Any,
        states: StatesLike = None,
        name: str = "X",
        *,
        meta: Metadata | None = None,
    ) -> None:
        unary, pairwise, states = _by_label(unary, pairwise, as_states(name, states), name)
        self._unary = weights("unary", unary)
        if self._unary.ndim != 3 or not self._unary.size:
            raise ModelError(f"unary needs the shape (rows, columns, k), not {self._unary.shape}.")
        rows, columns, count = self._unary.shape
        check_grid_size(rows, columns)
        self._pairwise = None if pairwise is None else weights("pairwise", pairwise)
        if self._pairwise is not None and self._pairwise.shape != (count, count):
            raise ModelError(
                f"pairwise needs the shape {(count, count)}, not {self._pairwise.shape}."
            )
        self._states = as_states(name, states or count)
        if len(self._states) != count:
            raise ModelError(f"{name} has {len(self._states)} states, and unary has {count}.")
        self._cell_name = name
        self._domain = _Cells(name, rows, columns, self._states)
        self._meta = meta or Metadata()

    @property
    def name(self) -> str:
        return self._cell_name

    @property
    def shape(self) -> tuple[int, int]:
        return self._unary.shape[0], self._unary.shape[1]

    @property
    def cell_states(self) -> States:
        return self._states

    @property
    def unary(self) -> Floats:
        return self._unary

    @property
    def pairwise(self) -> Floats | None:
        return self._pairwise

    @property
    def edge_cells(self) -> Ints:
        """A row of two cell indices per edge: all the horizontal edges, then the vertical."""
        return np.column_stack(self.edge_ends(np.int64))

    def edge_ends(self, dtype: Any) -> tuple[Any, Any]:
        """The two columns of `edge_cells`."""
        cells = np.arange(len(self._domain), dtype=dtype).reshape(self.shape)
        return np.append(cells[:, :-1], cells[:-1]), np.append(cells[:, 1:], cells[1:])

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        names = self.variables
        return tuple((names[first], names[second]) for first, second in self.edge_cells.tolist())

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        rows = zip(self.variables, self._unary.reshape(len(self._domain), -1), strict=True)
        factors = [Factor({name: self._states}, row) for name, row in rows]
        if self._pairwise is not None:
            factors += [Factor(dict.fromkeys(e, self._states), self._pairwise) for e in self.edges]
        return tuple(factors)

    @property
    def entry_count(self) -> int:
        return self._unary.size + (0 if self._pairwise is None else self._pairwise.size)

    def tables_of(self, variable: str) -> list[Factor]:
        place = divmod(self._domain.index(variable), self.shape[1])
        unary = Factor({variable: self._states}, self._unary[place])
        pair = dict.fromkeys(["left or upper", "right or lower"], self._states)
        return [unary] if self._pairwise is None else [unary, Factor(pair, self._pairwise)]

    @property
    def uncovered_edges(self) -> list[tuple[str, str]]:
        return list(self.edges) if self._pairwise is None else []

    def missing_states(self) -> list[str]:
        return []

    def missing_tables(self) -> list[str]:
        lacking = self._pairwise is None and len(self._domain) > 1
        return [f"factor({self._cell_name}, {self._cell_name})"] if lacking else []

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Grid):
            return super().__eq__(other)
        tables = [(self._unary, other._unary), (self._pairwise, other._pairwise)]
        return (self._cell_name, self._states) == (other._cell_name, other._states) and all(
            np.array_equal(np.asarray(mine), np.asarray(theirs)) for mine, theirs in tables
        )

    __hash__ = MarkovNet.__hash__

    def __repr__(self) -> str:
        rows, columns = self.shape
        return f"<MarkovNet: {rows} x {columns} grid, {len(self._states)} states a cell>"

    def _flatten(self) -> FlatFactors:
        cells, count, pairs = len(self._domain), len(self._states), self.edge_cells
        return FlatFactors(
            np.full(cells, count, np.int64),
            np.arange(cells + 1) * count,
            starts(np.repeat([1, 2], [cells, len(pairs)])),
            np.append(np.arange(cells), pairs),
            np.append(np.arange(cells) * count, np.full(len(pairs), self._unary.size)),
            np.append(self._unary, [] if self._pairwise is None else self._pairwise),
        )


def _by_label(unary: Any, pairwise: Any, states: States, name: str) -> tuple[Any, Any, States]:
    """The potentials as arrays, and the states as declared or as their labels give."""
    by_state = isinstance(unary, Mapping) and not any(isinstance(key, tuple) for key in unary)
    tables = [("unary", [name, "row", "column"] if by_state else ["row", "column", name], unary)]
    tables += [] if pairwise is None else [("pairwise", [name, name], pairwise)]
    arrays, labels = read_together(tables, {name: states})
    for side in ("row", "column"):
        if (found := labels.get(side)) and found != as_states(side, len(found)):
            raise ModelError(f"unary's {side}s must be numbered from 0, not {listing(found)}.")
    unary = np.moveaxis(arrays[0], 0, -1) if by_state else arrays[0]
    return unary, None if pairwise is None else arrays[1], labels.get(name, ())


def grid(unary: Any, pairwise: Any, states: StatesLike = None, name: str = "X") -> Grid:
    """A `MarkovNet` from potentials of shape (rows, columns, k) and (k, k).

    `unary` may also be a dict with an image for each state. Labels are matched to `states`.

    >>> grid(np.ones((2, 3, 2)), [[2, 1], [1, 2]]).variables[:4]
    ('X[0,0]', 'X[0,1]', 'X[0,2]', 'X[1,0]')
    """
    return Grid(unary, pairwise, states, name)
