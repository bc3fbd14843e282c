"""From a product of factors to a network whose cuts cost what the assignments lose."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import innermost, kernel, lean_kernel
from pgm_widgets.inference.cuts._loops.paths import Indices, Network


class Edges(NamedTuple):
    """Edge e joins `first[e]` to `second[e]`, and has the logs `tables[table[e]]`."""

    first: Indices
    second: Indices
    table: Indices
    tables: Floats


class Arcs(NamedTuple):
    """The part of a `Network` that no evidence changes."""

    start: Indices
    neighbours: Indices
    arcs: Indices


@kernel
def arcs_by_node(edges: Edges, nodes: int) -> Arcs:
    first, second = edges.first, edges.second
    start = np.zeros(nodes + 1, np.uint32)
    for edge in range(len(first)):
        start[first[edge]] += 1
        start[second[edge]] += 1
    for node in range(nodes):
        start[node + 1] += start[node]
    neighbours, arcs = np.empty(2 * len(first), np.uint32), np.empty(2 * len(first), np.uint32)
    for edge in range(len(first) - 1, -1, -1):
        one, other = first[edge], second[edge]
        start[one] -= 1
        start[other] -= 1
        neighbours[start[one]], arcs[start[one]] = other, 2 * edge
        neighbours[start[other]], arcs[start[other]] = one, 2 * edge + 1
    return Arcs(start, neighbours, arcs)


@lean_kernel
def set_capacities(
    network: Network, edges: Edges, own: Floats, labels: Indices, offered: int
) -> None:
    """On the source's side a variable keeps its label, and on the sink's it takes the `offered`.

    Kolmogorov and Zabih (2004), "What energy functions can be minimized via graph cuts?"
    """
    room, supply, tables, new = network.room, network.supply, edges.tables, np.uint32(offered)
    for node in range(len(supply)):
        supply[node] = own[node, labels[node]] - own[node, new]
    for edge in range(len(edges.table)):
        first, second, table = edges.first[edge], edges.second[edge], edges.table[edge]
        row, column = labels[first], labels[second]
        neither, both = tables[table, row, column], tables[table, new, new]
        only_first, only_second = tables[table, new, column], tables[table, row, new]
        if min(neither, both) > -np.inf:
            # What both lose by moving is shared as evenly as leaves neither arc negative.
            least, most = only_first - both, neither - only_second
            share = min(max((neither - both) / 2, least), most)
            supply[first] += neither - both - share
            supply[second] += share
            room[2 * edge], room[2 * edge + 1] = most - share, max(share - least, 0.0)
        else:
            # An attractive table then has a whole row or column of zeros, and ties nothing.
            supply[first] += max(neither, only_second) - max(only_first, both)
            supply[second] += max(neither, only_first) - max(only_second, both)
            room[2 * edge] = room[2 * edge + 1] = 0.0


@lean_kernel
def log_score(edges: Edges, own: Floats, labels: Indices) -> float:
    first, second, table, tables = edges
    total = 0.0
    for node in range(len(labels)):
        total += own[node, labels[node]]
    for edge in range(len(table)):
        total += tables[table[edge], labels[first[edge]], labels[second[edge]]]
    return total


@lean_kernel
def orient(first: Indices, second: Indices, repels: Ints, leader: Ints) -> int:
    """Swap some variables' states so that no edge repels, or return an edge that prevents it.

    State s of variable v is 2v + s, and `leader` is a forest of the states that go together. It
    starts as the identity. Afterwards `leader[2v]` is odd for a variable to swap.
    """
    for edge in range(len(repels)):
        one = _root(leader, 2 * int(first[edge]))
        other = _root(leader, 2 * int(second[edge]) + repels[edge])
        if one == other ^ 1:
            return edge
        low, high = min(one, other), max(one, other)
        leader[high], leader[high ^ 1] = low, low ^ 1
    for state in range(len(leader)):
        leader[state] = leader[leader[state]]
    return -1


@innermost
def _root(leader: Ints, state: int) -> int:
    while leader[state] != state:
        leader[state] = leader[leader[state]]
        state = leader[state]
    return state
