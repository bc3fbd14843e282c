"""Augmenting paths, found by two trees that are repaired and not regrown.

One tree grows from the source and one from the sink, along arcs with room left. Where they touch
there is a path. Filling it cuts some nodes off, and each such orphan looks for a new parent.
Boykov and Kolmogorov (2004), "An experimental comparison of min-cut/max-flow algorithms for energy
minimization in vision".

Room is tested by `> 0` alone. Infinite flow leaves NaN behind, which then counts as no room.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import innermost, lean_kernel

# Unsigned, so that numba need not allow for negative indices, and short, to stay in the cache.
Indices = NDArray[np.uint32]

SOURCE, SINK, FREE = 0, 1, 2
# In place of a node: a root's parent, an orphan's parent, the end of a list, and not in the list.
TERMINAL, NOBODY, END, IDLE = 2**32 - 1, 2**32 - 2, 2**32 - 3, 2**32 - 4
# A search is among the nodes from LOW up to HIGH. FIRST and LAST are the ends of its list of nodes
# that may still grow. Its next path crosses from TAIL to HEAD by BRIDGE, which is -1 if none does.
LOW, HIGH, FIRST, LAST, CLOCK, TAIL, HEAD, BRIDGE = range(8)
_OPERATIONS_PER_CALL = 1_000_000


class Network(NamedTuple):
    """Arc 2e runs along edge e, and arc 2e + 1 back.

    Node v's arcs out are `arcs[start[v]:start[v + 1]]`, and lead to those entries of `neighbours`.
    `room` is what each arc can still carry. `supply` is the same for a node's arc from the source,
    or if negative, for its arc to the sink.
    """

    start: Indices
    neighbours: Indices
    arcs: Indices
    room: Floats
    supply: Floats


class Trees(NamedTuple):
    """By node. `link` is the arc that joins it to its parent, in the direction of the flow.

    `depth` is its distance from the terminal: a guess, unless the search's clock shows `checked`.
    """

    side: NDArray[np.uint8]
    parent: Indices
    link: Indices
    depth: Indices
    checked: Indices
    next_active: Indices
    next_orphan: Indices


@lean_kernel
def plant(network: Network, trees: Trees, search: Ints) -> None:
    """Make a root of each node with room to a terminal, and hang the others from them.

    Only those others are woken. If an arc with room may join the two trees, `wake` one of its ends.
    """
    start, neighbours, arcs, room, supply = network
    sides, parent, link, depth, checked, next_active, _ = trees
    low, high = search[LOW], search[HIGH]
    nodes = range(np.uint64(low), np.uint64(high))
    for node in nodes:
        sides[node] = FREE - 2 * (supply[node] > 0) - (supply[node] < 0)
    for node in nodes:
        parent[node], depth[node], checked[node], next_active[node] = TERMINAL, 1, 0, IDLE
    for node in nodes:
        if sides[node] == FREE:
            for slot in _slots(start, node):
                other = neighbours[slot]
                if _within(other, low, high) and sides[other] != FREE:
                    arc = arcs[slot] ^ sides[other] ^ 1
                    if room[arc] > 0:
                        sides[node], parent[node], link[node] = sides[other], other, arc
                        depth[node] = depth[other] + 1
                        _activate(trees, search, node)
                        break


@lean_kernel
def wake(trees: Trees, search: Ints, nodes: Indices) -> None:
    """Let the trees grow from those of `nodes` that the search is among."""
    for node in nodes:
        if search[LOW] <= node < search[HIGH]:
            _activate(trees, search, node)


@lean_kernel
def augment(
    network: Network, trees: Trees, search: Ints, most: int, flow: float
) -> tuple[int, float]:
    """Fill up to `most` paths, and find the one after. Return their number, and the new `flow`."""
    filled = operations = 0
    while True:
        if search[BRIDGE] < 0:
            operations += _grow(network, trees, search)
        if search[BRIDGE] < 0 or filled == most or (filled and operations > _OPERATIONS_PER_CALL):
            return filled, flow
        search[CLOCK] += 1
        amount, orphan, length = _fill(network, trees, search)
        while orphan != END:
            following = trees.next_orphan[orphan]
            operations += _adopt(network, trees, search, orphan)
            orphan = following
        search[BRIDGE] = -1
        filled, flow, operations = filled + 1, flow + amount, operations + length


@innermost
def _slots(start: Indices, node: Any) -> range:
    return range(np.uint64(start[node]), np.uint64(start[node + 1]))


@innermost
def _activate(trees: Trees, search: Ints, node: int) -> None:
    if trees.next_active[node] == IDLE:
        trees.next_active[node] = END
        if search[FIRST] == END:
            search[FIRST] = node
        else:
            trees.next_active[search[LAST]] = node
        search[LAST] = node


@innermost
def _grow(network: Network, trees: Trees, search: Ints) -> int:
    """Let the trees take in free nodes until they touch, or can grow no more."""
    start, neighbours, arcs, room, _ = network
    sides, parent, link, depth, _, next_active, _ = trees
    low, high, operations = search[LOW], search[HIGH], 0
    while search[FIRST] != END:
        node = np.uint32(search[FIRST])
        side = sides[node]
        if side != FREE:
            for slot in _slots(start, node):
                other, arc = neighbours[slot], arcs[slot] ^ side
                operations += 1
                if not _all(_within(other, low, high), room[arc] > 0, sides[other] != side):
                    continue
                if sides[other] == FREE:
                    sides[other], parent[other], link[other] = side, node, arc
                    depth[other] = depth[node] + 1
                    _activate(trees, search, other)
                else:
                    search[TAIL + side], search[HEAD - side], search[BRIDGE] = node, other, arc
                    return operations
        search[FIRST], next_active[node] = next_active[node], IDLE
    return operations


@innermost
def _fill(network: Network, trees: Trees, search: Ints) -> tuple[float, Any, int]:
    """Send all that the path can carry. Return that, the first of its orphans, and its length."""
    room, supply, parent, link = network.room, network.supply, trees.parent, trees.link
    bridge = search[BRIDGE]
    amount, length, orphan = room[bridge], 1, np.uint32(END)
    for side in range(2):
        node = np.uint32(search[TAIL + side])
        while parent[node] != TERMINAL:
            amount, node, length = min(amount, room[link[node]]), parent[node], length + 1
        amount = min(amount, abs(supply[node]))
    room[bridge] -= amount
    room[bridge ^ 1] += amount
    for side in range(2):
        node = np.uint32(search[TAIL + side])
        while node != TERMINAL:
            above = parent[node]
            if above == TERMINAL:
                supply[node] -= amount if side == SOURCE else -amount
                left = abs(supply[node])
            else:
                room[link[node] ^ 1] += amount
                left = room[link[node]] = room[link[node]] - amount
            if not left > 0:
                parent[node], trees.next_orphan[node], orphan = NOBODY, orphan, node
            node = above
    return amount, orphan, length


@innermost
def _adopt(network: Network, trees: Trees, search: Ints, orphan: int) -> int:
    """Give the orphan a parent near its terminal. Failing that, its children are orphans."""
    start, neighbours, arcs, room, _ = network
    sides, parent, link, depth, checked, _, next_orphan = trees
    low, high, now, operations = search[LOW], search[HIGH], search[CLOCK], 0
    node = last = np.uint32(orphan)
    side, next_orphan[node] = sides[node], END
    while node != END:
        least, best = END, node
        for slot in _slots(start, node):
            other, arc = neighbours[slot], arcs[slot] ^ side ^ 1
            is_kin = (sides[other] == side) & (parent[other] != node)
            if _all(_within(other, low, high), is_kin, room[arc] > 0):
                steps = _depth(trees, other, now)
                if steps < least:
                    least, best, link[node] = steps, other, arc
                    if steps <= depth[node]:
                        break
        if least != END:
            parent[node], checked[node], depth[node] = best, now, least + 1
        else:
            sides[node] = FREE
            for slot in _slots(start, node):
                other = neighbours[slot]
                if not _within(other, low, high):
                    continue
                has_room = room[arcs[slot] ^ (sides[other] & 1) ^ 1] > 0
                if _all(sides[other] != FREE, has_room, trees.next_active[other] == IDLE):
                    _activate(trees, search, other)
                if parent[other] == node:
                    parent[other], next_orphan[other] = NOBODY, END
                    next_orphan[last], last = other, other
        node, operations = next_orphan[node], operations + 16
    return operations


@innermost
def _depth(trees: Trees, node: int, now: int) -> int:
    """The node's distance from its terminal, or END if it hangs from an orphan."""
    parent, depth, checked = trees.parent, trees.depth, trees.checked
    steps, above = 0, node
    while checked[above] != now:
        if parent[above] == NOBODY:
            return END
        if parent[above] == TERMINAL:
            checked[above], depth[above] = now, 1
            break
        steps, above = steps + 1, parent[above]
    total = steps = steps + int(depth[above])
    while node != above:
        checked[node], depth[node] = now, steps
        steps, node = steps - 1, parent[node]
    return total


@innermost
def _within(node: int, low: int, high: int) -> bool:
    return (low <= node) & (node < high)


@innermost
def _all(first: bool, second: bool, third: bool) -> bool:
    """One branch in place of three, each of which the processor would often guess wrongly.

    All three are worked out. What is read of another thread's node is then ignored.
    """
    return first & second & third
