"""Exact inference on many rows of data in one loop. Observed cells are sliced away row by row."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, FlatFactors, Floats, Ints, any_bool, any_int
from pgm_widgets.core.jit import inner_loop, innermost, kernel, subroutine
from pgm_widgets.inference.exact._loops.passes import collect, distribute
from pgm_widgets.inference.exact._loops.workspace import LOG_Z, Workspace, entries_of, prepare
from pgm_widgets.inference.exact.planning.clusters import FIRST, SIZE, ClusterTree, cluster_tree
from pgm_widgets.inference.exact.planning.restriction import Restriction, live_entries, restrict

# A costlier row deserves a plan of its own, and a check of its memory. This is less than
# SLICE_ENTRIES, so one call makes a whole pass.
_LARGEST_ROW_COST = 1e6
# The rows of `work`: by variable, whether it or one below it is observed or the target; by factor,
# whether it is dealt with; by variable, a mark that becomes its new number; the list of the factors
# that are kept; and by variable, its state in a greedy filling-in of the row, or -1.
_NEEDED, _TAKEN, _NUMBER, _CHOSEN, _WITNESS = range(5)


class Focus(NamedTuple):
    """A `target`, or -1 for none, and what is looked up to find its part of the model.

    `start` and `factors` come from `incidence`. `parents_first` is empty unless the model is a
    Bayesian network.
    """

    target: int
    start: Ints
    factors: Ints
    has_zero: Bools
    parents_first: Ints


@kernel
def row_likelihoods(state_start: Ints, codes: Ints) -> Floats:
    """A row of state indices, with -1 where a cell is missing, as evidence."""
    likelihoods = np.ones(state_start[-1])
    for variable in range(len(codes)):
        if codes[variable] >= 0:
            for state in range(state_start[variable], state_start[variable + 1]):
                likelihoods[state] = state == state_start[variable] + codes[variable]
    return likelihoods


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
    order: Ints,
    codes: Ints,
    weights: Floats,
    log_z: Floats,
    counts: Floats,
    focus: Focus,
    probs: Floats,
    row: int,
    work: float,
) -> int:
    """Work on from `row`, and return the next row. Rows that are too costly are passed over."""
    stages, in_turn = np.zeros(len(order), np.int64), np.empty(len(order), np.int64)
    for variable in range(len(order)):
        in_turn[variable] = variable
    counting = len(counts) > 0
    while row < len(codes) and work > 0:
        part, part_codes, target, part_order = flat, codes[row], focus.target, order
        if target >= 0:
            part, part_codes, target = relevant_part(flat, focus, order, part_codes)
            part_order = in_turn[: len(part_codes)]
        likelihoods = row_likelihoods(part.state_start, part_codes)
        model = restrict(part, likelihoods)
        tree = cluster_tree(model, part_order, stages, np.inf, any_bool(False))
        if tree.cost > _LARGEST_ROW_COST:
            row, work = row + 1, work - 100 * len(order)
            continue
        buffer = np.empty(tree.entries + tree.spare)
        space = prepare(part, likelihoods, model, tree, stages, any_bool(False), buffer)
        collect(model.cardinalities, tree, stages, space, any_int(0), len(space.upward))
        if (counting or target >= 0) and space.totals[LOG_Z] > -np.inf:
            states = model.cardinalities, model.live_states, part.state_start
            factors, moves = len(model.scope_start) - 1, len(space.downward)
            first = _way_to(target, tree, factors, space.downward) if target >= 0 else 0
            distribute(*states, tree, factors, counting, space, first, moves)
        log_z[row] = read_row(part, model, tree, space, weights[row], counts, target, probs[row])
        work -= tree.cost + 100 * len(tree.tables) + 10 * len(order)
        row += 1
    return row


@inner_loop
def _way_to(target: int, tree: ClusterTree, factors: int, downward: Ints) -> int:
    """End `downward` with the buckets from a root down to the target's. Return their start.

    The variables are numbered in their order, so a bucket's parent is its separator's first.
    """
    first, bucket = len(downward), factors + target
    while tree.tables[bucket, SIZE]:
        first -= 1
        downward[first] = bucket
        if tree.tables[bucket, SIZE] == 1:
            break
        bucket = factors + tree.axes[tree.tables[bucket, FIRST]]
    return first


@subroutine
def relevant_part(
    flat: FlatFactors, focus: Focus, order: Ints, codes: Ints
) -> tuple[FlatFactors, Ints, int]:
    """A smaller model, numbered in `order`, its row of codes, and the target's number in it.

    It keeps the factors that unobserved variables link to the target, so the posterior stays the
    same. So that an impossible row shows, it also keeps those linked to a zero which a greedy
    filling-in of the row does not avoid.
    """
    work = np.zeros((5, max(len(order), len(flat.table_start))), np.int64)
    factors, slots = _choose(flat, focus, codes, work)
    count, number = 0, work[_NUMBER]
    for variable in order:
        count += number[variable]
    room = np.empty(3 * count + 2 * factors + slots + 2, np.int64)
    cardinalities, part_codes, room = room[:count], room[count : 2 * count], room[2 * count :]
    state_start, room = room[: count + 1], room[count + 1 :]
    scope_start, table_start = room[: factors + 1], room[factors + 1 : 2 * factors + 1]
    scopes = room[2 * factors + 1 :]
    count = used = state_start[0] = scope_start[0] = 0
    for variable in order:
        if number[variable]:
            number[variable], cardinalities[count] = count, flat.cardinalities[variable]
            part_codes[count] = codes[variable] if variable < len(codes) else -1
            state_start[count + 1] = state_start[count] + cardinalities[count]
            count += 1
    for place in range(factors):
        factor = work[_CHOSEN, place]
        for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
            scopes[used] = number[flat.scopes[slot]]
            used += 1
        scope_start[place + 1], table_start[place] = used, flat.table_start[factor]
    part = FlatFactors(cardinalities, state_start, scope_start, scopes, table_start, flat.tables)
    return part, part_codes, number[focus.target]


@inner_loop
def _choose(flat: FlatFactors, focus: Focus, codes: Ints, work: Ints) -> tuple[int, int]:
    """List the factors and mark their variables. Count the factors, and their scopes' slots."""
    taken, chosen, states = work[_TAKEN], work[_CHOSEN], work[_WITNESS]
    _leave_out_barren(flat, focus, codes, work)
    count = _reach(focus.target, focus, codes, work, any_int(0))
    count = _follow_links(flat, focus, codes, work, any_int(0), count)
    for place in range(len(flat.table_start)):
        if len(focus.parents_first):
            factor = focus.parents_first[place]
            in_doubt = not taken[factor] and not _extend_witness(flat, focus, factor, states)
        else:
            factor = place
            in_doubt = not taken[factor] and focus.has_zero[factor]
        if in_doubt:
            taken[factor], chosen[count] = 1, factor
            count = _follow_links(flat, focus, codes, work, count, count + 1)
    slots = 0
    for factor in chosen[:count]:
        slots += flat.scope_start[factor + 1] - flat.scope_start[factor]
    return count, slots


@innermost
def _leave_out_barren(flat: FlatFactors, focus: Focus, codes: Ints, work: Ints) -> None:
    """The table of a variable with nothing observed or asked for below it sums to 1.

    The filling-in also starts here, from the row's own cells.
    """
    needed, taken, states = work[_NEEDED], work[_TAKEN], work[_WITNESS]
    needed[focus.target] = 1
    for place in range(len(focus.parents_first) - 1, -1, -1):
        variable = np.uint64(focus.parents_first[place])
        states[variable] = codes[variable] if variable < len(codes) else -1
        need = needed[variable] | (states[variable] >= 0)
        taken[variable] = 1 - need
        for slot in range(flat.scope_start[variable], flat.scope_start[variable + np.uint64(1)]):
            needed[np.uint64(flat.scopes[np.uint64(slot)])] |= need


@innermost
def _follow_links(
    flat: FlatFactors, focus: Focus, codes: Ints, work: Ints, done: int, count: int
) -> int:
    """Add all that unobserved variables link to the listed factors from `done` on. Count anew."""
    while done < count:
        factor = work[_CHOSEN, done]
        for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
            if not work[_NUMBER, flat.scopes[slot]]:
                count = _reach(flat.scopes[slot], focus, codes, work, count)
        done += 1
    return count


@innermost
def _extend_witness(flat: FlatFactors, focus: Focus, variable: int, states: Ints) -> bool:
    """Fill in the row greedily, parents first. False if this variable then meets a zero."""
    if states[variable] >= 0:
        return not (focus.has_zero[variable] and _is_zero(flat, variable, states))
    for state in range(flat.cardinalities[variable]):
        states[variable], fits = state, True
        for slot in range(focus.start[variable], focus.start[variable + 1]):
            factor = focus.factors[slot]
            fits = fits and not (focus.has_zero[factor] and _is_zero(flat, factor, states))
        if fits:
            return True
    return False


@innermost
def _is_zero(flat: FlatFactors, factor: int, states: Ints) -> bool:
    """Whether all of a factor's variables have a state, and its entry there is 0."""
    entry = lowest = 0
    for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
        variable = np.uint64(flat.scopes[np.uint64(slot)])
        lowest = min(lowest, states[variable])
        entry = entry * flat.cardinalities[variable] + states[variable]
    return lowest >= 0 and flat.tables[np.uint64(flat.table_start[factor] + entry)] == 0


@inner_loop
def _reach(variable: int, focus: Focus, codes: Ints, work: Ints, count: int) -> int:
    work[_NUMBER, variable] = 1
    if variable >= len(codes) or codes[variable] < 0:
        for slot in range(focus.start[variable], focus.start[variable + 1]):
            factor = focus.factors[slot]
            if not work[_TAKEN, factor]:
                work[_TAKEN, factor], work[_CHOSEN, count] = 1, factor
                count += 1
    return count
