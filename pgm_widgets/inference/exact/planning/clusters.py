"""The tree of clusters that an elimination order gives, worked out on scopes alone.

Eliminating a variable multiplies the tables in its bucket and leaves a message for a later
bucket. Merging each bucket into the child that contains it leaves the maximal cliques of the
triangulated graph, joined as a junction tree.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.jit import inlined, inner_loop, innermost, kernel
from pgm_widgets.inference.exact.planning.restriction import Restriction

# What becomes of a variable. An order takes them in this sequence.
SUMMED, MAXIMIZED, KEPT = range(3)
# No computer holds a table this large, so planning stops at it.
HOPELESS = 2.0**44
MAX_AXES = 45
# A move visits at most about this many entries, so a larger cluster takes several moves.
SLICE_ENTRIES = 2**20

# The columns of `ClusterTree.tables`. A table's scope is `axes[FIRST:END]`, and its SIZE entries
# begin at OFFSET in a run's buffer. NEXT is the next input of the same cluster, or -1.
# A message also stands for the cluster that sends it, whose number of joint states is VOLUME, and
# whose first input is INPUT. The cluster's variables are `axes[RESIDUAL:END]`: first its residual,
# which it eliminates, and then the message's scope, which is its separator.
FIRST, END, SIZE, OFFSET, NEXT, RESIDUAL, VOLUME, INPUT = range(8)


class ClusterTree(NamedTuple):
    """`tables` has a row per factor and then a row per message; see the columns above.

    `schedule` lists the clusters, children first. A table with an empty scope is a factor of Z,
    and the input of no cluster. `cost` counts the entries that one pass reads and writes, and is
    infinite if the order is hopeless. `entries` is the room that all tables take, and `spare`
    the room for one cluster's replies, and its threads' copies of them.
    """

    axes: Ints
    tables: Ints
    schedule: Ints
    cost: float
    entries: int
    spare: int


@inlined
def scope_in(tree: ClusterTree, table: int) -> Ints:
    return tree.axes[tree.tables[table, FIRST] : tree.tables[table, END]]


@inlined
def residual_in(tree: ClusterTree, cluster: int) -> Ints:
    return tree.axes[tree.tables[cluster, RESIDUAL] : tree.tables[cluster, FIRST]]


@innermost
def is_maximized(tree: ClusterTree, stages: Ints, cluster: int) -> bool:
    start = tree.tables[cluster, RESIDUAL]
    return start < tree.tables[cluster, FIRST] and stages[tree.axes[start]] == MAXIMIZED


@innermost
def room_for_copies(volume: int) -> int:
    """What threads may use to keep their sums apart. Only a cluster of several slices has any."""
    return min(volume // 16, 2**21) if volume > SLICE_ENTRIES else 0


@kernel
def cluster_tree(
    model: Restriction, order: Ints, stages: Ints, merge_from: float, joined: bool
) -> ClusterTree:
    """Merge buckets across messages of at least `merge_from` entries.

    With `joined`, the first bucket spans all variables, as enumeration has it. The KEPT variables
    form the last cluster, whose message is their joint table.
    """
    count, factors = len(order), len(model.scope_start) - 1
    axes = np.empty(len(model.scopes) + MAX_AXES * (count + 1), np.int64)
    tables = np.empty((factors + count + 1, 8), np.int64)
    work = np.empty((3, count + 1), np.int64)
    used = _fill_buckets(model, order, stages, merge_from, joined, axes, tables, work[0], work[1])
    schedule = work[2]
    if used < 0:
        return ClusterTree(axes[:0], tables[:0], schedule[:0], np.inf, 0, 0)

    clusters, cost, entries, spare = 0, 0.0, 0, 0
    for table in range(len(tables)):
        tables[table, OFFSET] = entries
        entries += tables[table, SIZE]
        if table >= factors and tables[table, SIZE]:
            schedule[clusters] = table
            clusters += 1
            operands, replies, source = 1, 0, tables[table, INPUT]
            while source >= 0:
                operands += 1
                replies += tables[source, SIZE]
                source = tables[source, NEXT]
            for slot in range(tables[table, RESIDUAL], tables[table, FIRST]):
                replies += model.cardinalities[axes[slot]]
            cost += float(tables[table, VOLUME]) * operands
            spare = max(spare, replies + room_for_copies(tables[table, VOLUME]))
    return ClusterTree(axes[:used], tables, schedule[:clusters], cost, entries, spare)


@inner_loop
def _fill_buckets(
    model: Restriction,
    order: Ints,
    stages: Ints,
    merge_from: float,
    joined: bool,
    axes: Ints,
    tables: Ints,
    position: Ints,
    seen: Ints,
) -> int:
    """Eliminate symbolically. Return how much of `axes` is used, or -1 if it is hopeless."""
    count, factors, states = len(order), len(model.scope_start) - 1, model.cardinalities
    eliminated = 0
    for place in range(count):
        position[order[place]], seen[place] = place, -1
        eliminated += int(stages[order[place]] != KEPT)
    for table in range(factors, len(tables)):
        tables[table, INPUT], tables[table, SIZE] = -1, 0
    used = len(model.scopes)
    for slot in range(used):
        axes[slot] = model.scopes[slot]
    # Each factor goes to the bucket of its earliest variable.
    for factor in range(factors - 1, -1, -1):
        first, end = model.scope_start[factor], model.scope_start[factor + 1]
        _post(factor, first, end, factors, eliminated, states, position, axes, tables)

    for place in range(min(eliminated + 1, count)):
        cluster, start = factors + place, used
        if place < eliminated and states[order[place]] == 1:
            continue
        # The cluster is this variable and all others in its bucket's tables, which are its
        # remaining neighbours: a clique of the triangulated graph. Earlier variables come first.
        if joined or place == eliminated:
            for variable in order[place:]:
                if states[variable] > 1 and used - start < MAX_AXES:
                    axes[used], seen[variable] = variable, place
                    used += 1
        else:
            axes[used], seen[order[place]] = order[place], place
            used += 1
        source = tables[cluster, INPUT]
        while source >= 0:
            for variable in axes[tables[source, FIRST] : tables[source, END]]:
                if seen[variable] != place and used - start < MAX_AXES:
                    seen[variable], slot = place, used
                    while position[axes[slot - 1]] > position[variable]:
                        axes[slot] = axes[slot - 1]
                        slot -= 1
                    axes[slot] = variable
                    used += 1
            source = tables[source, NEXT]
        volume = 1.0
        for variable in axes[start:used]:
            volume *= states[variable]
        if volume > HOPELESS:
            return -1
        tables[cluster, RESIDUAL], tables[cluster, VOLUME] = start, int(volume)
        if place == eliminated:
            tables[cluster, FIRST], tables[cluster, END] = start, used
            tables[cluster, SIZE] = int(volume)
            break
        # The message spans the neighbours, and goes to the bucket of the earliest, its parent. A
        # clique that lies within a child's is not maximal, so the two become one.
        first, end = start + 1, used
        if volume >= merge_from:
            child = _absorb_child(cluster, factors, order, stages, tables)
            if child >= 0:
                first, end, used = tables[child, FIRST] + 1, tables[child, END], start
        _post(cluster, first, end, factors, eliminated, states, position, axes, tables)
    return used


@inner_loop
def _post(
    table: int,
    first: int,
    end: int,
    factors: int,
    eliminated: int,
    states: Ints,
    position: Ints,
    axes: Ints,
    tables: Ints,
) -> None:
    """Record a table's scope, and put it in the bucket of its earliest variable."""
    size, earliest = 1, eliminated
    for variable in axes[first:end]:
        size *= states[variable]
        earliest = min(earliest, position[variable])
    tables[table, FIRST], tables[table, END], tables[table, SIZE] = first, end, size
    if first < end:
        tables[table, NEXT] = tables[factors + earliest, INPUT]
        tables[factors + earliest, INPUT] = table


@inner_loop
def _absorb_child(cluster: int, factors: int, order: Ints, stages: Ints, tables: Ints) -> int:
    """Take over a child whose message spans the whole cluster, and return it; or return -1."""
    before, child = -1, tables[cluster, INPUT]
    while child >= factors:  # Messages are posted after factors, so they lead the list.
        alike = stages[order[child - factors]] == stages[order[cluster - factors]]
        if alike and tables[child, SIZE] == tables[cluster, VOLUME]:
            # The child's inputs take its place in the list.
            following, last = tables[child, NEXT], tables[child, INPUT]
            if last >= 0:
                while tables[last, NEXT] >= 0:
                    last = tables[last, NEXT]
                tables[last, NEXT], following = following, tables[child, INPUT]
            if before < 0:
                tables[cluster, INPUT] = following
            else:
                tables[before, NEXT] = following
            tables[cluster, RESIDUAL], tables[cluster, VOLUME] = (
                tables[child, RESIDUAL],
                tables[child, VOLUME],
            )
            tables[child, SIZE] = 0
            return child
        before, child = child, tables[child, NEXT]
    return -1
