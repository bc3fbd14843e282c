"""Rows with gaps, spread over the ways to fill them: the E-step of a mixed network.

If a row's discrete gaps have few joint states, as in a mixture, each is tried, and a few continuous
gaps are integrated out. Other rows need inference, which must plan for each pattern of gaps.
"""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain, pairwise
from math import prod
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.flat import table_of
from pgm_widgets.core.run import Pausing
from pgm_widgets.core.threads import in_parallel
from pgm_widgets.inference.continuous.exact.rows import MixedRowsRun, alike
from pgm_widgets.io.data import Dataset
from pgm_widgets.learning.continuous._completion_loops import PADDED_BLOCK, Plan, spread_rows
from pgm_widgets.learning.continuous._gap_loops import integrate_rows
from pgm_widgets.learning.continuous._moment_loops import BLOCK
from pgm_widgets.learning.continuous.equations import Equations, numbers_of
from pgm_widgets.learning.continuous.moments import Moments, record_size
from pgm_widgets.learning.continuous.statistics import Layout, Statistics
from pgm_widgets.models.continuous.directed import GaussianNet

_MOST_COMPLETIONS, _MOST_CELLS = 256, 2**24
_PRODUCTS_PER_CALL = 2**24
# A lane must repay waking a thread, and merging its sums many times over.
_PRODUCTS_PER_LANE, _MERGES_PER_LANE = 2**21, 20
_PRODUCTS_PER_EXP, _PRODUCTS_PER_POOL = 40, 10_000
# The floats in a cache line.
_LINE = 8
# With more continuous gaps than this, a row's dense algebra takes as long as a sparse plan.
_MOST_INTEGRATED = 100
# So many rows with the same continuous gaps repay a plan, which works out one covariance for all.
_ROWS_PER_PLAN = 2000


def _aligned(rows: int, length: int) -> Floats:
    """An array that begins on a cache line. Loops that straddle lines take half as long again."""
    room = np.empty(rows * length + _LINE)
    return room[-room.ctypes.data // 8 % _LINE :][: rows * length].reshape(rows, length)


class Completions:
    """Every way to fill the discrete gaps of `rows`, which are sorted by their discrete cells."""

    def __init__(self, layout: Layout, rows: Dataset, row_start: Ints) -> None:
        self._layout, self.weights = layout, rows.weights
        self._columns = np.require(rows.numbers.T, float, ["C", "W"])
        patterns = rows.codes[row_start[:-1]]
        choices = np.where(patterns < 0, layout.domain.cardinalities.clip(1), 1)
        sizes = choices.prod(axis=1)
        completion_start, group = starts(sizes), np.arange(len(sizes)).repeat(sizes)
        # A completion's rank in its group, written in mixed radix, gives the states of the gaps.
        rank = np.arange(len(group)) - completion_start[group]
        codes = self._codes = np.ascontiguousarray(patterns.T[:, group].clip(0))
        for variable in np.flatnonzero((patterns < 0).any(axis=0)):
            rank, state = np.divmod(rank, choices[group, variable])
            codes[variable] += state
        pools, index = layout.pools, layout.domain.index
        self._entries = {
            name: np.ravel_multi_index(
                tuple(codes[list(map(index, scope))]), [len(layout.domain[m]) for m in scope]
            )
            for name, scope in layout.scopes.items()
        }
        members = [*layout.families.values(), *(pool.members for pool in pools)]
        self._plan = Plan(
            row_start,
            completion_start,
            np.column_stack([pool.rows_of(codes) for pool in pools]),
            starts(list(map(len, members))),
            np.fromiter(chain.from_iterable(members), np.int64),
            np.array([layout.pool_of[name] for name in layout.families], np.int64),
            starts([prod(layout.pool(n).shape) * (len(f) + 1) for n, f in layout.families.items()]),
            starts([prod(pool.shape) * record_size(len(pool.members)) for pool in pools]),
        )
        self._most, self._widest = int(sizes.max()), max(map(len, members))
        products = self._most * sum(record_size(len(pool.members)) + 10 for pool in pools)
        self._gaps = int(np.isnan(self._columns).sum(axis=0).max())
        products += self._most * len(self._columns) * self._gaps**2
        self._rows_per_call = max(1, _PRODUCTS_PER_CALL // products)
        # Lanes are cut by the size of the job alone, so that the number of cores changes no sum.
        work = len(rows) * (products + self._most * _PRODUCTS_PER_EXP)
        merging = int(self._plan.record_start[-1]) + len(group) + _PRODUCTS_PER_POOL * len(pools)
        affordable = work // (_PRODUCTS_PER_LANE + _MERGES_PER_LANE * merging)
        self._lanes = 4 if affordable >= 8 else 2 if affordable >= 2 else 1

    def spread(
        self, tables: Mapping[str, Floats], equations: Equations, counting: bool
    ) -> Pausing[tuple[Floats, Statistics | None]]:
        plan, layout = self._plan, self._layout
        lanes = range(self._lanes)
        masses = np.zeros((self._lanes, len(plan.states)))
        records = np.zeros((self._lanes, plan.record_start[-1] * counting))
        loop: Callable[..., None] = integrate_rows if self._gaps else spread_rows
        by_lane = [(masses[lane], records[lane], *self._scratch()) for lane in lanes]
        log_z = yield from self._run(loop, tables, equations, by_lane)
        if not counting:
            return log_z, None
        pooled, weights = [], masses.sum(axis=0)
        for (a, b), pool in zip(pairwise(plan.record_start.tolist()), layout.pools, strict=True):
            found, states = (
                Moments.from_records(records[:, a:b], len(pool.members)),
                prod(pool.shape),
            )
            if self._lanes > 1:
                found = found.grouped(np.arange(self._lanes * states) % states, states)
            pooled.append(found)
        counts: dict[str, Any] = {
            name: np.bincount(entries, weights, tables[name].size).reshape(tables[name].shape)
            for name, entries in self._entries.items()
        }
        return log_z, Statistics(counts, layout.by_variable(pooled))

    def draw(
        self, tables: Mapping[str, Floats], equations: Equations, rng: np.random.Generator
    ) -> Pausing[tuple[Ints, Floats]]:
        """The rows' codes and numbers, with the gaps of each drawn from their joint posterior."""
        noise = np.column_stack(
            [rng.standard_normal(self._columns.T.shape), rng.random(len(self.weights))]
        )
        drawn, no_sums = np.empty(len(noise), np.int64), np.empty((2, 0))
        by_lane = [(*no_sums, self._roots(), noise, drawn) for _ in range(self._lanes)]
        yield from self._run(integrate_rows, tables, equations, by_lane)
        return self._codes.T[drawn], noise[:, :-1]

    def _scratch(self) -> tuple[Any, ...]:
        if self._gaps:
            return self._roots(), np.empty((0, 0)), np.empty(0, np.int64)
        cells, logs = (_aligned(rows, PADDED_BLOCK) for rows in (len(self._columns), self._most))
        return cells, logs, _aligned(self._widest + 1, BLOCK + _LINE)

    def _roots(self) -> Floats:
        return np.empty((self._most, self._gaps + 1, self._gaps + 1))

    def _run(
        self,
        loop: Callable[..., None],
        tables: Mapping[str, Floats],
        equations: Equations,
        by_lane: list[tuple[Any, ...]],
    ) -> Pausing[Floats]:
        """Run a kernel over all rows, and return the log density of each.

        Each lane takes a share of the rows, with its own last arguments.
        """
        log_priors, log_z = np.zeros(len(self._plan.states)), np.empty(len(self.weights))
        with np.errstate(divide="ignore"):
            for name, entries in self._entries.items():
                log_priors += np.log(tables[name]).take(entries)
        numbers = np.concatenate([equations[name] for name in self._layout.families], axis=None)
        given = self._plan, self._columns, self.weights, log_priors, numbers
        share = -(-len(log_z) // self._lanes)

        def run_lane(done: int, lane: int) -> None:
            first = lane * share + done
            last = min(first + self._rows_per_call, (lane + 1) * share, len(log_z))
            loop(*given, first, last, log_z, *by_lane[lane])

        for done in range(0, share, self._rows_per_call):
            in_parallel(partial(run_lane, done), range(self._lanes))
            yield None
        return log_z


class Gaps:
    """Rows of data, each sent the quicker way. With `has_exact_equation`, there is no density."""

    def __init__(self, layout: Layout, rows: Dataset, has_exact_equation: bool) -> None:
        self._count = len(rows)
        self._inferred = np.ones(len(rows), bool)
        self._tried: list[tuple[Ints, Completions]] = []
        is_gap = np.isnan(rows.numbers)
        is_filled = ~is_gap.any(axis=1)
        is_scattered = ~is_filled & (is_gap.sum(axis=1) <= _MOST_INTEGRATED)
        if is_scattered.sum() >= _ROWS_PER_PLAN:
            for sharing in alike(np.packbits(is_gap, axis=1)):
                is_scattered[sharing] &= len(sharing) < _ROWS_PER_PLAN
        for kind in () if has_exact_equation else (is_filled, is_scattered):
            tried, row_start = _worth_trying(layout, rows, np.flatnonzero(kind))
            if len(tried):
                self._tried.append((tried, Completions(layout, rows.take(tried), row_start)))
                self._inferred[tried] = False
        self._others = rows.take(self._inferred)

    def spread(
        self,
        tables: Mapping[str, Floats],
        equations: Equations,
        model: Callable[[], GaussianNet],
        counting: bool = False,
    ) -> Pausing[tuple[Floats, list[Statistics]]]:
        """Each row's log density, and if `counting`, parts of the expected statistics.

        `model` makes the network with these numbers, which only inference needs.
        """
        log_z, parts = np.empty(self._count), []
        for rows, completions in self._tried:
            log_z[rows], part = yield from completions.spread(tables, equations, counting)
            parts.append(part)
        if len(self._others):
            log_z[self._inferred], part = yield from _infer(model(), self._others, counting)
            parts.append(part)
        return log_z, [part for part in parts if part is not None]


def drawn_rows(
    net: GaussianNet, rows: Dataset, rng: np.random.Generator
) -> Pausing[tuple[Ints, Ints, Floats]]:
    """The rows that have some gaps but few, and their codes and numbers after an exact draw."""
    layout, is_few = Layout(net), np.isnan(rows.numbers).sum(axis=1) <= _MOST_INTEGRATED
    has_gap = rows.codes.min(axis=1) < 0
    tried, row_start = _worth_trying(layout, rows, np.flatnonzero(has_gap & is_few))
    if not len(tried):
        return tried, rows.codes[tried].astype(np.int64), rows.numbers[tried]
    tables = {name: net.table(name) for name in layout.scopes}
    equations = {name: numbers_of(net, name) for name in net.continuous}
    completions = Completions(layout, rows.take(tried), row_start)
    codes, numbers = yield from completions.draw(tables, equations, rng)
    return tried, codes, numbers


def _worth_trying(layout: Layout, rows: Dataset, among: Ints) -> tuple[Ints, Ints]:
    """The rows with few completions, sorted by their discrete cells; and where those change."""
    codes = rows.codes.T[layout.domain.cardinalities > 0][:, among]
    order = np.lexsort(codes) if len(codes) else np.arange(len(among))
    codes, opens = codes[:, order], np.ones(len(among), bool)
    opens[1:] = (codes[:, 1:] != codes[:, :-1]).any(axis=0)
    is_tried = _are_few(layout, codes[:, opens] < 0)[opens.cumsum() - 1]
    return among[order][is_tried], np.append(np.flatnonzero(opens[is_tried]), is_tried.sum())


def _are_few(layout: Layout, is_gap: Bools) -> Bools:
    """For each column of `is_gap`, whether its completions are worth listing."""
    states = layout.domain.cardinalities[layout.domain.cardinalities > 0]
    most = max(_MOST_COMPLETIONS, states.max(initial=0))
    sizes = np.exp(np.minimum(np.log(states) @ is_gap, np.log(2 * most))).round()
    while most and sizes[sizes <= most].sum() * len(layout.domain) > _MOST_CELLS:
        most //= 2
    return sizes <= most


def inference_on(
    net: GaussianNet, rows: Dataset, counts: bool = False, target: str | None = None
) -> MixedRowsRun:
    codes = rows.codes[:, rows.domain.cardinalities > 0]
    return MixedRowsRun(net, codes, rows.numbers, rows.weights, counts=counts, target=target)


def _infer(
    net: GaussianNet, rows: Dataset, counting: bool
) -> Pausing[tuple[Floats, Statistics | None]]:
    answers = yield from inference_on(net, rows, counting).quietly()
    if not counting:
        return answers.log_z, None
    names = net.discrete_part.variables
    spread = net.discrete_part.flat._replace(tables=answers.counts)
    counts = {name: table_of(spread, at) for at, name in enumerate(names)}
    moments = {name: Moments(*found) for name, found in answers.moments.items()}
    return answers.log_z, Statistics(counts, moments)
