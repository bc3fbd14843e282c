"""From a product of factors to a network whose cuts cost what the assignments lose."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import innermost, kernel, lean_kernel
from pgm_widgets.graphs.union_find import leader_of
from pgm_widgets.inference.cuts._loops.paths import Indices, Network

# One edge in so many tells whether most have that many times the room that a node can use.
_SAMPLED, _ROOMY = 37, 2.0


class Terms(NamedTuple):
    """The logs that add up to a score. Variable v has `own[v]`, with an entry per label.

    Edge e joins `first[e]` to `second[e]`, and has `tables[table[e]]`.
    """

    own: Floats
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
def arcs_by_node(terms: Terms) -> Arcs:
    first, second, nodes = terms.first, terms.second, len(terms.own)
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
def set_capacities(network: Network, terms: Terms, labels: Indices, offered: int) -> None:
    """On the source's side a variable keeps its label, and on the sink's it takes the `offered`."""
    room, supply, new = network.room, network.supply, np.uint32(offered)
    own, first, second, table, tables = terms
    for node in range(len(supply)):
        supply[node] = own[node, labels[node]] - own[node, new]
    # In an image, most edges are just like the one before.
    last, out, back, to_first, to_second = -1, 0.0, 0.0, 0.0, 0.0
    for edge in range(len(table)):
        row, column = labels[first[edge]], labels[second[edge]]
        kind = (np.int64(table[edge]) * own.shape[1] + row) * own.shape[1] + column
        if kind != last:
            last = kind
            out, back, to_first, to_second = _split(tables, table[edge], row, column, new)
        room[2 * edge], room[2 * edge + 1] = out, back
        if to_first != 0 or to_second != 0:
            supply[first[edge]] += to_first
            supply[second[edge]] += to_second


@innermost
def _split(
    tables: Floats, table: int, row: int, column: int, new: np.uint32
) -> tuple[float, float, float, float]:
    """An edge's capacity each way, and what it adds to the supply of each of its variables.

    Kolmogorov and Zabih (2004), "What energy functions can be minimized via graph cuts?"
    """
    neither, both = tables[table, row, column], tables[table, new, new]
    only_first, only_second = tables[table, new, column], tables[table, row, new]
    if min(neither, both) == -np.inf:
        # An attractive table then has a whole row or column of zeros, and ties nothing.
        to_first = max(neither, only_second) - max(only_first, both)
        return 0.0, 0.0, to_first, max(neither, only_first) - max(only_second, both)
    # What both lose by moving is shared as evenly as leaves neither arc negative.
    least, most = only_first - both, neither - only_second
    share = min(max((neither - both) / 2, least), most)
    return most - share, max(share - least, 0.0), neither - both - share, share


@lean_kernel
def fill_short_paths(network: Network, terms: Terms) -> float:
    """Fill each path that has one edge between the source and the sink. Return the flow sent."""
    roomy = calm = 0
    for edge in range(0, len(terms.first), _SAMPLED):
        one, other = network.supply[terms.first[edge]], network.supply[terms.second[edge]]
        roomy += 1 if network.room[2 * edge] > _ROOMY * abs(one) else -1
        calm += -3 if one * other < 0 else 1
    # Where edges are strong, paths are long. Few large supplies need far fewer than many small.
    flow = _sweep(network, terms, True, False) if roomy > 0 else 0.0
    return flow + _sweep(network, terms, False, calm > 0 or roomy > 0)


@innermost
def _sweep(network: Network, terms: Terms, gathers: bool, skips: bool) -> float:
    """To gather, a node hands its neighbour all its supply if that fits. No cut's cost changes.

    Skipping the edges that have nothing to carry pays only if they are the great majority.
    """
    room, supply, first, second, flow = network.room, network.supply, terms.first, terms.second, 0.0
    for edge in range(len(first)):
        one, other = supply[first[edge]], supply[second[edge]]
        if skips and not (min(one, other) < 0) & (max(one, other) > 0):
            continue
        out, back = room[2 * edge], room[2 * edge + 1]
        amount = max(min(min(one, -other), out), 0.0) - max(min(min(-one, other), back), 0.0)
        if gathers and (one < out) & (-one < back):
            flow, amount = flow + max(min(one, -other), min(-one, other), 0.0), one
        else:
            flow += abs(amount)
        supply[first[edge]], supply[second[edge]] = one - amount, other + amount
        room[2 * edge], room[2 * edge + 1] = out - amount, back + amount
    return flow


@lean_kernel
def log_score(terms: Terms, labels: Indices) -> float:
    own, first, second, table, tables = terms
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
        one = leader_of(leader, 2 * int(first[edge]))
        other = leader_of(leader, 2 * int(second[edge]) + repels[edge])
        if one == other ^ 1:
            return edge
        low, high = min(one, other), max(one, other)
        leader[high], leader[high ^ 1] = low, low ^ 1
    for state in range(len(leader)):
        leader[state] = leader[leader[state]]
    return -1
