"""The tables of one run, stored so that they neither underflow nor overflow.

A table is stored scaled so that its largest entry is 1 or a little less, with the log of that scale
beside it. Its depth bounds minus the log of its smallest positive entry. Where the depths of some
tables add up to more than a float can hold, their product is taken in logs instead. Scaling alone
would lose a state that falls far behind its rival and later recovers.
"""

import math
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.jit import inlined, inner_loop, innermost, kernel
from pgm_widgets.inference.exact._loops.room import room_for_products
from pgm_widgets.inference.exact.planning.clusters import (
    FIRST,
    INPUT,
    NEXT,
    OFFSET,
    RESIDUAL,
    SIZE,
    SLICE_ENTRIES,
    VOLUME,
    ClusterTree,
    is_maximized,
)
from pgm_widgets.inference.exact.planning.restriction import Restriction, live_entries, size_of

# The entries of a table's row of scales. A collected message IS_KNOWN if an earlier query supplied
# it, and IS_FLAT if it is all 1.
LOG_SCALE, DEPTH, IN_LOGS, IS_KNOWN, IS_FLAT = range(5)
# The entries of `Workspace.totals`. WORK counts the entries of clusters that have been visited, and
# ANY_LOGS tells whether any factor or collected message has been in logs.
LOG_Z, WORK, ANY_LOGS = range(3)
# The rest are about the cluster under way: its slices that are done, its largest entry so far, its
# number of strands (see `tiles.py`), and the PART of its work that a call is to do.
SLICES_DONE, BEST_VALUE, BEST_ENTRY, STRANDS, PART, _TOTALS = range(3, 9)
# A part is the WHOLE; or, for threads, what comes before the arithmetic, a strand's arithmetic
# (counting from 1), or what comes after.
CLOSING, OPENING, WHOLE = range(-2, 1)
# exp(-650) leaves room to sum 2**44 terms and rescale, above the smallest float, exp(-708).
SAFE_DEPTH = 650.0
_ROUNDING = 2.0**-50
# The bits of the float 1, what doubling adds to them, and the log of that.
_ONE, _DOUBLING, _LOG_2 = 1023 << 52, 1 << 52, math.log(2)


class Workspace(NamedTuple):
    """All that a run changes.

    `upward` and `downward` list the cluster of each move, towards the roots and back again.
    `picks` holds each decoded variable's place among its live states. The last three are room for
    any one cluster's product; see `room.py`.
    """

    buffer: Floats
    scales: Floats
    probs: Floats
    picks: Ints
    totals: Floats
    upward: Ints
    downward: Ints
    rows: Ints
    maps: Ints
    scratch: Floats


@kernel
def prepare(
    flat: FlatFactors,
    likelihoods: Floats,
    model: Restriction,
    tree: ClusterTree,
    stages: Ints,
    decodes: bool,
    buffer: Floats,
) -> Workspace:
    """Load the restricted factors into `buffer`, which needs `tree.entries + tree.spare` floats.

    The way back is laid out for `decode` if the run `decodes`, and otherwise for `distribute`.
    """
    tables, moves, operands, largest = tree.tables, 0, 1, 1
    for cluster in tree.schedule:
        moves += slice_count(tables[cluster, VOLUME])
        needed = 1 + tables[cluster, FIRST] - tables[cluster, RESIDUAL]
        source = tables[cluster, INPUT]
        while source >= 0:
            needed, source = needed + 2, tables[source, NEXT]
        operands, largest = max(operands, needed), max(largest, tables[cluster, VOLUME])

    clusters, up, down = np.empty(2 * moves, np.int64), 0, 2 * moves
    for cluster in tree.schedule:
        volume = tables[cluster, VOLUME]
        for _ in range(slice_count(volume)):
            clusters[up], up = cluster, up + 1
        if decodes:
            volume = volume // tables[cluster, SIZE] if is_maximized(tree, stages, cluster) else 0
        for _ in range(slice_count(volume)):
            clusters[down - 1], down = cluster, down - 1

    scales, probs = np.zeros((len(tables), 5)), np.zeros(len(likelihoods))
    picks, totals = np.zeros(len(model.cardinalities), np.int64), np.zeros(_TOTALS)
    rows, maps, scratch = room_for_products(len(picks), operands, largest)
    space = Workspace(
        buffer, scales, probs, picks, totals, clusters[:up], clusters[down:], rows, maps, scratch
    )
    _load(flat, likelihoods, model, tree, space)
    return space


@innermost
def slice_count(volume: int) -> int:
    return (volume + SLICE_ENTRIES - 1) // SLICE_ENTRIES


@inlined
def entries_of(tree: ClusterTree, space: Workspace, table: int) -> Floats:
    offset = tree.tables[table, OFFSET]
    return space.buffer[offset : offset + tree.tables[table, SIZE]]


@inner_loop
def _load(
    flat: FlatFactors, likelihoods: Floats, model: Restriction, tree: ClusterTree, space: Workspace
) -> None:
    start, factors = flat.state_start, len(flat.table_start)
    for variable in range(len(model.cardinalities)):
        live = model.cardinalities[variable]
        for state in model.live_states[start[variable] : start[variable] + live]:
            space.probs[start[variable] + state] = 1.0 if live == 1 else np.nan
    for factor in range(len(model.scope_start) - 1):
        table = entries_of(tree, space, factor)
        if factor < factors and len(table) == size_of(flat, factor):
            whole = flat.tables[flat.table_start[factor] :]
            for entry in range(len(table)):
                table[entry] = whole[entry]
        elif factor < factors:
            # The table's own room holds the list of its entries until they are fetched.
            entries = table.view(np.int64)
            live_entries(flat, model, factor, entries)
            for entry in range(len(table)):
                table[entry] = flat.tables[np.uint64(entries[entry])]
        else:
            first = start[model.weighted[factor - factors]]
            for entry in range(len(table)):
                table[entry] = likelihoods[first + model.live_states[first + entry]]
        complete(tree, space, factor)


@innermost
def complete(tree: ClusterTree, space: Workspace, table: int) -> None:
    """Rescale a factor or a collected message. A constant is a factor of Z, and so is a 0."""
    rescale(entries_of(tree, space, table), space.scales[table])
    log_scale = space.scales[table, LOG_SCALE]
    if tree.tables[table, SIZE] == 1 or log_scale == -np.inf:
        space.totals[LOG_Z] += log_scale
    if space.scales[table, IN_LOGS]:
        space.totals[ANY_LOGS] = True


@inner_loop
def flatten(table: Floats, scales: Floats) -> None:
    """Mark a message that is constant but for rounding, as those of unobserved leaves are."""
    if scales[IN_LOGS] or table[0] == 0:
        return
    for entry in range(len(table)):
        if abs(table[entry] - table[0]) > _ROUNDING * table[0]:
            return
    scales[LOG_SCALE] += math.log(table[0])
    scales[IS_FLAT] = True
    for entry in range(len(table)):
        table[entry] = 1


@inner_loop
def rescale(table: Floats, scales: Floats) -> None:
    """Scale a table and record its depth. An all-zero table's scale is log 0."""
    if not scales[IN_LOGS]:
        # Floats that are not negative sort as their bits do, and integer loops vectorise.
        bits = table.view(np.int64)
        highest, lowest = 0, 2**63 - 1
        for entry in range(len(bits)):
            highest = max(highest, bits[entry])
            # Taking 1 off sends a zero to the top. A test for it would stop the vectorising.
            lowest = min(lowest, (bits[entry] - 1) & (2**63 - 1))
        lowest += 1
        if highest == 0:
            scales[LOG_SCALE], scales[DEPTH] = -np.inf, 0
            return
        if len(table) == 1:
            scales[LOG_SCALE] += math.log(table[0])
            scales[DEPTH], table[0] = 0, 1
            return
        # The bits are also a rough log, and scaling by a power of 2 needs no rounding.
        doublings = (_ONE - highest) >> 52
        depth = ((_ONE - lowest) / _DOUBLING - doublings) * _LOG_2
        if depth <= SAFE_DEPTH and lowest >= _DOUBLING and abs(doublings) < 1000:
            if doublings:
                factor = np.int64(_ONE + doublings * _DOUBLING).view(np.float64)
                for entry in range(len(table)):
                    table[entry] *= factor
            scales[LOG_SCALE] -= doublings * _LOG_2
            scales[DEPTH] = depth
            return
        convert(table, scales, not scales[IN_LOGS])
    top, bottom = -np.inf, np.inf
    for value in table:
        if value > -np.inf:
            top, bottom = max(top, value), min(bottom, value)
    scales[LOG_SCALE] += top
    scales[DEPTH] = max(top - bottom, 0.0)
    if top > -np.inf:
        for entry in range(len(table)):
            table[entry] -= top


@inner_loop
def convert(table: Floats, scales: Floats, to_logs: bool) -> None:
    if to_logs and not scales[IN_LOGS]:
        for entry in range(len(table)):
            table[entry] = math.log(table[entry]) if table[entry] > 0 else -np.inf
    elif scales[IN_LOGS] and not to_logs:
        for entry in range(len(table)):
            table[entry] = math.exp(table[entry])
    scales[IN_LOGS] = to_logs


@inner_loop
def normalize(table: Floats, in_logs: bool) -> None:
    """Turn a table with some positive entry into probabilities."""
    if in_logs:
        top = -np.inf
        for value in table:
            top = max(top, value)
        for entry in range(len(table)):
            table[entry] = math.exp(table[entry] - top)
    total = 0.0
    for entry in range(len(table)):
        total += table[entry]
    for entry in range(len(table)):
        table[entry] /= total
