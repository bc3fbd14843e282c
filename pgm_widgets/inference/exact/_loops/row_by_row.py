"""Exact inference on many rows of data in one loop. Observed cells are sliced away row by row."""

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints, any_bool, any_int
from pgm_widgets.core.jit import inner_loop, kernel
from pgm_widgets.inference.exact._loops.passes import collect, distribute
from pgm_widgets.inference.exact._loops.relevant_part import relevant_part
from pgm_widgets.inference.exact._loops.sieve import Sieve, Structure
from pgm_widgets.inference.exact._loops.workspace import LOG_Z, Workspace, entries_of, prepare
from pgm_widgets.inference.exact.planning.clusters import (
    FIRST,
    SIZE,
    SLICE_ENTRIES,
    ClusterTree,
    cluster_tree,
)
from pgm_widgets.inference.exact.planning.ordering import WEIGHTED_MIN_FILL, greedy_order
from pgm_widgets.inference.exact.planning.restriction import Restriction, live_entries, restrict

# A costlier row deserves a longer search, and a check of its memory. A cluster costs at least twice
# its entries, so one call makes a whole pass.
_LARGEST_ROW_COST = 2.0 * SLICE_ENTRIES
# An order of a row's own about halves its cost, which pays from this cost for each axis.
_COST_WORTH_AN_ORDER = 400


@kernel
def read_row(
    flat: FlatFactors,
    model: Restriction,
    tree: ClusterTree,
    space: Workspace,
    weight: float,
    counts: Floats,
    target: int,
    probs: Floats,
) -> float:
    """Add a finished row's beliefs to `counts`, copy out the target's, and return log Z."""
    log_z = space.totals[LOG_Z]
    if log_z == -np.inf:
        return log_z
    for state in range(len(probs)):
        probs[state] = space.probs[flat.state_start[target] + state]
    if len(counts):
        largest = 1
        for factor in range(len(flat.table_start)):
            largest = max(largest, tree.tables[factor, SIZE])
        entries = np.empty(largest, np.int64)
        for factor in range(len(flat.table_start)):
            beliefs = entries_of(tree, space, factor)
            for entry in range(live_entries(flat, model, factor, entries)):
                counts[entries[entry]] += weight * beliefs[entry]
    return log_z


@kernel
def infer_cheap_rows(
    flat: FlatFactors,
    structure: Structure,
    order: Ints,
    target: int,
    sieve: Sieve,
    weights: Floats,
    log_z: Floats,
    counts: Floats,
    probs: Floats,
    row: int,
    work: float,
) -> int:
    """Work on from `row`, and return the next row. Rows that are too costly are passed over."""
    stages, in_turn = np.zeros(len(order), np.int64), np.empty(len(order), np.int64)
    for variable in range(len(order)):
        in_turn[variable] = variable
    counting = len(counts) > 0
    while row < len(log_z) and work > 0:
        part, likelihoods, asked, _ = relevant_part(flat, structure, order, target, sieve, row)
        model, count, place = restrict(part, likelihoods), len(part.cardinalities), asked
        tree = cluster_tree(model, in_turn[:count], stages, np.inf, any_bool(False))
        work -= 100 * len(tree.tables) + 10 * len(order)
        if tree.cost > _COST_WORTH_AN_ORDER * len(tree.axes):
            # The target goes last, which saves the way back to it.
            stages[asked] = int(asked >= 0)
            heuristic, seed = any_int(WEIGHTED_MIN_FILL), any_int(0)
            own = greedy_order(model, stages, heuristic, seed, min(tree.cost, _LARGEST_ROW_COST))
            stages[asked], work = 0, work - _COST_WORTH_AN_ORDER * len(model.scopes)
            if len(own):
                other = cluster_tree(model, own, stages, np.inf, any_bool(False))
                if other.cost < tree.cost:
                    tree, place = other, count - 1
        if tree.cost <= _LARGEST_ROW_COST:
            buffer = np.empty(tree.entries + tree.spare)
            space = prepare(part, likelihoods, model, tree, stages, any_bool(False), buffer)
            collect(model.cardinalities, tree, stages, space, any_int(0), len(space.upward))
            if (counting or asked >= 0) and space.totals[LOG_Z] > -np.inf:
                states = model.cardinalities, model.live_states, part.state_start
                factors, moves = len(model.scope_start) - 1, len(space.downward)
                first = _way_to(place, tree, factors, space.downward) if asked >= 0 else 0
                distribute(*states, tree, factors, counting, space, first, moves)
            log_z[row] = read_row(part, model, tree, space, weights[row], counts, asked, probs[row])
            work -= tree.cost
        row += 1
    return row


@inner_loop
def _way_to(place: int, tree: ClusterTree, factors: int, downward: Ints) -> int:
    """End `downward` with the buckets from a root down to that at `place`. Return their start.

    Unless it is a root, the variables must be numbered in their order, so that a bucket's parent
    is its separator's first.
    """
    first, bucket = len(downward), factors + place
    while tree.tables[bucket, SIZE]:
        first -= 1
        downward[first] = bucket
        if tree.tables[bucket, SIZE] == 1:
            break
        bucket = factors + tree.axes[tree.tables[bucket, FIRST]]
    return first
