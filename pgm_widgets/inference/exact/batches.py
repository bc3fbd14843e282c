"""Exact inference on a batch of rows at once, with the row as the last axis of every table.

Only a variable that all rows of a batch observe leaves the graph. So the rows are first sorted by
which of the costliest variables they observe.
"""

from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.inference.exact._loops.batches import add_counts, batch_model
from pgm_widgets.inference.exact._loops.sieve import WORDS
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.clusters import END, KEPT, RESIDUAL, VOLUME
from pgm_widgets.inference.exact.planning.plans import improved, plan_in_order
from pgm_widgets.inference.exact.planning.restriction import restrict

# As many rows as one sieve holds.
BATCH = 64 * WORDS
_FEWEST_ROWS, _MOST_SORTED_BY = 16, 16
# A row by itself is as slow as this cost in a batch: a fixed part, and a part for each variable.
# With a target, most of the variables are soon found not to matter.
_COSTS_OF_A_ROW, _COSTS_WITH_A_TARGET = (50_000, 2000), (30_000, 10)
_LARGEST_COST, _SEARCH_SHARE, _MOST_SEARCH_SAVES = 5e7, 0.03, 3


def similar_rows_together(
    flat: FlatFactors, order: Ints, codes: NDArray[np.integer[Any]], target: int
) -> Ints:
    """An order of the rows in which neighbours observe the same variables of the large clusters."""
    if len(codes) <= BATCH:
        return np.arange(len(codes))
    stages = np.zeros_like(order)
    stages[target] = KEPT if target >= 0 else 0
    shape = restrict(flat, np.ones(flat.state_start[-1]))
    tree = plan_in_order(shape, stages, order[stages[order].argsort(kind="stable")], inf).tree
    first, end, volumes = tree.tables[tree.schedule][:, [RESIDUAL, END, VOLUME]].T
    clusters = np.arange(len(first)).repeat(end - first)
    members = tree.axes[np.arange(len(clusters)) + (first - starts(end - first)[:-1])[clusters]]
    volumes, missing = volumes.astype(float), codes < 0
    # What observing a variable saves of a cluster, as long as it is not yet sorted by.
    savings = np.zeros(len(order))
    savings[: codes.shape[1]] = ~missing.all(axis=0)
    savings *= 1 - 1 / flat.cardinalities
    keys, parity = np.zeros(len(codes), np.uint16), np.zeros(len(codes), bool)
    for _ in range(_MOST_SORTED_BY):
        scores = np.bincount(members, volumes[clusters], len(order)) * savings
        if not scores[best := scores.argmax()]:
            break
        savings[best] = 0
        volumes[clusters[members == best]] /= flat.cardinalities[best]
        # In a Gray code's order, a batch that spans two patterns loses only one variable.
        parity ^= missing[:, best]
        keys = 2 * keys + parity
    return keys.argsort(kind="stable")


class Batch:
    """Some rows of `codes`, planned as one model. `target` is a variable, or -1.

    Unless the batch `pays`, its rows are quicker one by one.
    """

    def __init__(self, flat: FlatFactors, order: Ints, codes: Ints, target: int) -> None:
        self._flat, self._codes, row = flat, codes, len(order)
        fixed, per_variable = _COSTS_OF_A_ROW if target < 0 else _COSTS_WITH_A_TARGET
        limit = min(len(codes) * (fixed + per_variable * len(order)), _LARGEST_COST)
        self.pays, self.cost = False, inf
        if len(codes) < _FEWEST_ROWS:
            return
        # Its tables can wait until it is known to pay.
        outline = batch_model(flat, codes, target, 0)
        self._likelihoods = np.ones(outline.state_start[-1])
        shape, stages = restrict(outline, self._likelihoods), np.zeros(row + 1, np.int64)
        stages[[target, row]] = KEPT
        order = np.append(order[stages[order].argsort(kind="stable")], row)
        self._plan = plan_in_order(shape, stages, order, inf)
        if self._plan.tree.cost > _MOST_SEARCH_SAVES * limit:
            return
        self._plan = improved(self._plan, inf, _SEARCH_SHARE, limit / 20)
        if self._plan.order[-1] != row:
            order = np.append(self._plan.order[:-2], [target, row])
            self._plan = plan_in_order(shape, stages, order, inf)
        self.cost = self._plan.tree.cost
        if self.cost < limit:
            self._model = batch_model(flat, codes, target, int(limit) // 8)
            self.pays = len(self._model.tables) > 0

    def answers(self) -> tuple[Floats, Floats]:
        """Each row's log Z, and its marginal of the target: NaN if the row is impossible."""
        passes = self._passes = Passes(self._model, self._likelihoods, self._plan).finish()
        if passes.log_z == -inf:
            return np.full(len(self._codes), -inf), np.full((1, 1), np.nan)
        root = self._plan.tree.schedule[-1]
        logs = passes.log_table(root).reshape(-1, len(self._codes))
        tops = logs.max(axis=0)
        with np.errstate(invalid="ignore"):
            joint = np.exp(logs - tops)
            sums = joint.sum(axis=0)
            log_z = passes.log_z + passes.log_scale(root) + tops + np.log(sums)
            return np.where(tops > -inf, log_z, -inf), (joint / sums).T

    def count(self, log_z: Floats, weights: Floats, counts: Floats) -> None:
        """After `answers`, with no target, add the rows' expected counts to `counts`."""
        counted = (log_z > -inf) & (weights > 0)
        if not counted.any():
            return
        # With this reply to the root, each row's share of every belief is its share of the weight.
        reply = np.full(len(log_z), -inf)
        reply[counted] = np.log(weights[counted]) - log_z[counted]
        self._passes.set_log_table(self._plan.tree.schedule[-1], reply)
        beliefs = self._passes.finish(factor_beliefs=True).space.buffer
        add_counts(self._flat, self._codes, self._model, beliefs, weights[counted].sum(), counts)
