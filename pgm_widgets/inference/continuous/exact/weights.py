"""The discrete side: each group's density of the evidence is a table for the junction tree."""

from collections.abc import Iterator, Sequence
from itertools import chain
from math import inf, prod

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.run import Pausing
from pgm_widgets.inference.continuous.exact.planning import SAMPLERS, Scope, Strategy
from pgm_widgets.inference.exact._loops.workspace import DEPTH, IN_LOGS, LOG_Z, SAFE_DEPTH
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.clusters import KEPT, OFFSET
from pgm_widgets.inference.exact.planning.plans import (
    HEURISTICS,
    MERGE_FROM,
    greedy_order,
    improved,
    plan_in_order,
)
from pgm_widgets.inference.exact.planning.restriction import restrict


class Weights:
    """A plan for the product of `flat`, its `likelihoods`, and a table on each of `scopes`.

    Those tables come later, as logs over the live states, end to end. Far from the mean, densities
    differ by more than a float can hold.
    """

    def __init__(
        self,
        flat: FlatFactors,
        likelihoods: Floats,
        scopes: Sequence[Scope],
        strategy: Strategy,
        stages: Ints | None = None,
        merge_from: float = MERGE_FROM,
    ) -> None:
        self._likelihoods, self._first = likelihoods, len(flat.table_start)
        sizes = flat.cardinalities.tolist()
        largest = max(prod(sizes[variable] for variable in scope) for scope in scopes)
        check_memory("Exact inference", 16 * largest, strategy.memory, SAMPLERS)
        self.flat = flat._replace(
            scope_start=np.append(flat.scope_start[:-1], len(flat.scopes) + _starts_of(scopes)),
            scopes=np.append(flat.scopes, np.fromiter(chain.from_iterable(scopes), np.int64)),
            table_start=np.append(flat.table_start, np.full(len(scopes), len(flat.tables))),
            tables=np.append(flat.tables, np.ones(largest)),
        )
        shape = restrict(self.flat, likelihoods)
        stages = np.zeros_like(shape.cardinalities) if stages is None else stages
        order = greedy_order(shape, stages, HEURISTICS[strategy.heuristic], strategy.first)
        self.plan = plan_in_order(shape, stages, order, merge_from)
        if strategy.heuristic == "auto" and not strategy.first:
            self.plan = improved(self.plan, merge_from)
        self.plan.check_affordable(strategy.memory, SAMPLERS)
        self._offsets = self.plan.tree.tables[self._first :, OFFSET][: len(scopes) + 1]

    def loaded(self, logs: Floats, decodes: bool = False) -> Passes:
        """New passes, with the tables in place, stored as `workspace.rescale` would."""
        passes = Passes(self.flat, self._likelihoods, self.plan, decodes)
        start, sizes = self._offsets[:-1] - self._offsets[0], np.diff(self._offsets)
        tops = np.maximum.reduceat(logs, start)
        passes.space.totals[LOG_Z] += tops.sum()
        if passes.log_z > -inf:
            logs = logs - tops.repeat(sizes)
            depths = -np.minimum.reduceat(np.where(logs > -inf, logs, 0), start)
            scales = passes.space.scales[self._first :][: len(sizes)]
            scales[:, DEPTH], scales[:, IN_LOGS] = depths, depths > SAFE_DEPTH
            self.tables(passes)[:] = np.where(
                (depths > SAFE_DEPTH).repeat(sizes), logs, np.exp(logs)
            )
        return passes

    def tables(self, passes: Passes) -> Floats:
        """The tables' entries. After a pass back `to_factors`, these are their posteriors."""
        return passes.space.buffer[self._offsets[0] : self._offsets[-1]]

    def log_kept(self, logs: Floats, kept: Sequence[int]) -> Pausing[Floats]:
        """The log of the sum over all but the KEPT variables, with their axes in this order."""
        passes = self.loaded(logs)
        yield from passes.pausing(False)
        shape = self.plan.restricted.cardinalities[list(kept)]
        if passes.log_z == -inf or shape.prod() == 1:
            return np.full(shape, passes.log_z)
        root = self.plan.tree.schedule[-1]
        scope = passes.scope(root).tolist()
        table = passes.log_table(root).transpose([scope.index(v) for v in kept if v in scope])
        return (passes.log_z + passes.log_scale(root) + table).reshape(shape)

    def draws(self, logs: Floats, count: int, rng: np.random.Generator) -> Ints:
        """For each variable, `count` places among its live states, by sampling each bucket in turn.

        The plan must have a bucket per variable.
        """
        passes, sizes = self.loaded(logs).finish(), self.plan.restricted.cardinalities
        picks = np.zeros((len(sizes), count), np.min_scalar_type(sizes.max()))
        for bucket in self.plan.tree.schedule[::-1]:
            (variable,) = passes.residual(bucket)
            states = np.arange(sizes[variable])[:, None]
            scores = rng.gumbel(size=(len(states), count))
            for source in passes.inputs(bucket):
                at = tuple(states if v == variable else picks[v] for v in passes.scope(source))
                scores += passes.log_table(source)[at]
            picks[variable] = scores.argmax(axis=0)
        return picks


def keeping(flat: FlatFactors, kept: Sequence[int]) -> Ints:
    """The stages that sum out all variables but these."""
    stages = np.zeros_like(flat.cardinalities)
    stages[list(kept)] = KEPT
    return stages


def highest_ranks(
    flat: FlatFactors,
    likelihoods: Floats,
    scopes: list[Scope],
    logs: Floats,
    ranks: Ints,
    strategy: Strategy,
) -> Iterator[tuple[list[Scope], Floats]]:
    """Tables that allow only the states whose `ranks` have one total, from the highest total down.

    A point mass is infinitely denser than any density, so of the possible states, only those with
    the most point masses keep any weight. The caller takes the first tables that leave it any.
    """
    counts = np.add.reduceat(likelihoods > 0, flat.state_start[:-1], dtype=np.int64).tolist()
    start = starts([prod(counts[variable] for variable in scope) for scope in scopes])
    ranks = np.where(logs > -inf, ranks, -1)
    shortfalls = np.maximum.reduceat(ranks, start[:-1]).repeat(np.diff(start)) - ranks
    shortfalls[logs == -inf] = 0
    yield scopes, np.where(shortfalls == 0, logs, -inf)

    # The groups cannot all have their best at once, so they need one table to add up in.
    varying = np.flatnonzero(np.maximum.reduceat(shortfalls, start[:-1]))
    joined = tuple(sorted({variable for group in varying for variable in scopes[group]}))
    shape = [counts[variable] for variable in joined]
    check_memory("Comparing the point masses", 32 * prod(shape), strategy.memory)
    totals = np.zeros(shape, np.int64)
    for group in varying:
        axes = [counts[variable] if variable in scopes[group] else 1 for variable in joined]
        totals += shortfalls[start[group] : start[group + 1]].reshape(axes)
    for total in np.unique(totals)[1:]:
        yield [*scopes, joined], np.append(logs, np.where(totals == total, 0, -inf))


def _starts_of(scopes: Sequence[Scope]) -> Ints:
    return starts(list(map(len, scopes)))
