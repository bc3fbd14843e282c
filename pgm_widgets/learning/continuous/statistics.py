"""All that a mixed network's likelihood needs of the data: counts, moments, and rows with gaps."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from math import prod
from typing import Any, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Codes, Floats, Ints
from pgm_widgets.core.errors import DataError
from pgm_widgets.core.tables import check_table_size
from pgm_widgets.io.data import ColumnReport, Dataset
from pgm_widgets.io.data.partitions import Partitions, joined
from pgm_widgets.learning.continuous.moments import Moments, moments, record_size
from pgm_widgets.learning.counts import Source, check_cases, count_columns
from pgm_widgets.models.continuous.directed import GaussianNet

# Beyond these sizes, a float cannot hold a column's sum of squares.
_SMALLEST, _LARGEST = 1e-140, 1e140
_EXCERPT_ROWS = 10_000


@dataclass(frozen=True)
class Statistics:
    """By variable: the counts of its table, or the moments behind each row of its equation.

    Moments are of the continuous parents and then the variable.
    """

    counts: Mapping[str, Floats]
    moments: Mapping[str, Moments]

    def merged(self, other: "Statistics") -> "Statistics":
        return Statistics(
            {name: counts + other.counts[name] for name, counts in self.counts.items()},
            {name: found.merged(other.moments[name]) for name, found in self.moments.items()},
        )


class Pool(NamedTuple):
    """Continuous `members` whose moments are taken together, for each joint state of `given`.

    Both are positions: among the continuous variables, and among all.
    """

    members: list[int]
    given: list[int]
    shape: tuple[int, ...]

    def rows_of(self, codes: Codes) -> Ints:
        """The joint state of `given` in each row of `codes[variable, row]`."""
        rows = np.zeros(codes.shape[1], np.int32)
        for variable, size in zip(self.given, self.shape, strict=True):
            rows *= size
            rows += codes[variable]
        return rows.astype(np.int64)


class Layout:
    """Which sums a network needs. A family that lies within another shares its `Pool`."""

    def __init__(self, net: GaussianNet) -> None:
        self.domain, place = net.domain, {name: at for at, name in enumerate(net.continuous)}
        self.scopes = {n: (*net.parents(n), n) for n in net.variables if n not in place}
        self.families = {n: [place[m] for m in (*net.continuous_parents(n), n)] for n in place}
        self.pools: list[Pool] = []
        self.pool_of: dict[str, int] = {}
        pools_with: dict[int, list[int]] = {member: [] for member in place.values()}
        for name, family in sorted(self.families.items(), key=lambda pair: -len(pair[1])):
            axes = net.discrete_axes(name)
            given = [net.domain.index(parent) for parent, _ in axes]
            for at in pools_with[place[name]]:
                if self.pools[at].given == given and set(family) <= set(self.pools[at].members):
                    break
            else:
                at, shape = len(self.pools), tuple(len(states) for _, states in axes)
                check_table_size(net.table_title(name), (*shape, record_size(len(family))))
                self.pools.append(Pool(family, given, shape))
                for member in family:
                    pools_with[member].append(at)
            self.pool_of[name] = at
        self._within: dict[str, Ints | slice] = {}
        for name, family in self.families.items():
            members, opening = self.pool(name).members, slice(len(family))
            is_opening = members[opening] == family
            self._within[name] = opening if is_opening else np.array([*map(members.index, family)])

    def pool(self, name: str) -> Pool:
        return self.pools[self.pool_of[name]]

    def by_variable(self, pooled: list[Moments]) -> dict[str, Moments]:
        return {name: pooled[self.pool_of[name]].of(at) for name, at in self._within.items()}

    def tally(self, codes: Codes, numbers: Floats, weights: Floats) -> Statistics:
        """The statistics of rows without gaps, given by column."""
        pooled = [
            moments(_rows(numbers, pool.members), weights, pool.rows_of(codes), prod(pool.shape))
            for pool in self.pools
        ]
        counts = count_columns(self.domain, codes, weights, list(self.scopes.values()))
        return Statistics(dict(zip(self.scopes, counts, strict=True)), self.by_variable(pooled))


def _rows(numbers: Floats, chosen: list[int]) -> Floats:
    """`numbers[chosen]`, without a copy where they are neighbours."""
    first, stop = chosen[0], chosen[0] + len(chosen)
    return numbers[first:stop] if chosen == list(range(first, stop)) else numbers[chosen]


@dataclass(frozen=True, eq=False)
class MixedSummary:
    """`complete` has the statistics of the rows without gaps, and `gaps` the other rows.

    `cases` counts the former for each row of each equation: see `cases_in`. `excerpt` has some
    thousands of all the rows, drawn at random.
    """

    complete: Statistics
    cases: Mapping[str, Floats]
    gaps: Dataset
    excerpt: Dataset
    total: float
    columns: tuple[ColumnReport, ...]

    @cached_property
    def hidden(self) -> tuple[str, ...]:
        """The variables that no row observes."""
        return () if any(map(np.any, self.cases.values())) else self.gaps.hidden


def cases_in(rows: Dataset) -> Floats:
    """How many cases each row stands for. One of small weight still pins a line down."""
    return np.maximum(rows.weights, 1)


def check_sizes(rows: Dataset) -> None:
    if len(rows):
        largest = np.fmax(np.fmax.reduce(rows.numbers), -np.fmin.reduce(rows.numbers))
        for at in np.flatnonzero((largest > _LARGEST) | ((largest > 0) & (largest < _SMALLEST))):
            raise DataError(
                f"The numbers of {rows.continuous[at]} reach a size of {largest[at]:.3g}, which "
                "cannot be squared. Rescale the column, or blank any cell that means 'missing'."
            )


def _summarise(data: Dataset, layout: Layout, excerpt_rows: int) -> MixedSummary:
    rows = data.informative()
    check_sizes(rows)
    if rows.is_complete:
        complete, gaps = rows, rows.take([])
    else:
        has_gap = rows.codes.min(axis=1) < 0
        complete, gaps = rows.take(~has_gap), rows.take(has_gap)
    codes, weights = complete.codes.T, cases_in(complete)
    by_pool: list[Any] = [
        np.bincount(pool.rows_of(codes), weights, prod(pool.shape))
        if pool.given
        else weights.sum(keepdims=True)
        for pool in layout.pools
    ]
    cases = {name: by_pool[at] for name, at in layout.pool_of.items()}
    statistics = layout.tally(codes, complete.numbers.T, complete.weights)
    excerpt = rows
    if len(rows) > excerpt_rows:
        excerpt = rows.take(np.random.default_rng(0).choice(len(rows), excerpt_rows, False))
        excerpt = replace(excerpt, weights=excerpt.weights * (len(rows) / excerpt_rows))
    return MixedSummary(statistics, cases, gaps, excerpt, rows.total, data.columns)


def summarise(source: Source, layout: Layout) -> MixedSummary:
    """One pass over the rows, or over each partition."""
    if isinstance(source, Partitions):
        share = _EXCERPT_ROWS // 10
        parts, columns = source.map(partial(_summarise, layout=layout, excerpt_rows=share))
        summary = MixedSummary(
            reduce(Statistics.merged, (part.complete for part in parts)),
            {name: np.sum([part.cases[name] for part in parts], 0) for name in layout.families},
            joined([part.gaps for part in parts]),
            joined([part.excerpt for part in parts]),
            sum(part.total for part in parts),
            columns,
        )
    else:
        summary = _summarise(source, layout, _EXCERPT_ROWS)
    check_cases(summary.total, summary.columns)
    return summary
