"""The maximum flow through an energy's network, path by path or piece by piece."""

from functools import partial
from itertools import pairwise

import numpy as np

from pgm_widgets.core.arrays import Bools
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.run import ALL_MOVES, Pausing
from pgm_widgets.core.threads import in_parallel
from pgm_widgets.inference.cuts._loops import network, paths
from pgm_widgets.inference.cuts._loops.network import Arcs, Terms
from pgm_widgets.inference.cuts._loops.paths import (
    BRIDGE,
    CLOCK,
    END,
    HEAD,
    SINK,
    TAIL,
    TERMINAL,
    Indices,
    Network,
    Trees,
)
from pgm_widgets.models.static import DiscreteModel

# A piece's arrays should fit a core's cache, and few edges should leave it.
_PIECE_NODES, _MOST_PIECES, _MOST_LEAVING = 8192, 16, 0.15
# With so few nodes left empty by the short paths, or so few paths, a thread is not worth waking.
_FEW_FREE_NODES, _FEW_PATHS = 12_000, 200


class Search:
    """The search for paths among the nodes from `low` up to `high`, and the `flow` that it sent."""

    def __init__(self, network: Network, trees: Trees, low: int, high: int) -> None:
        self._network, self._trees, self.flow = network, trees, 0.0
        self.state = np.array([low, high, END, END, 0, 0, 0, -1])

    def plant(self) -> None:
        paths.plant(self._network, self._trees, self.state)

    def take_over(self, parts: list["Search"], border: Indices) -> None:
        """Go on from finished searches, whose trees can now grow only across their `border`."""
        self.state[CLOCK] = max(part.state[CLOCK] for part in parts)
        self.flow += sum(part.flow for part in parts)
        self.wake(border)

    def wake(self, nodes: Indices) -> None:
        paths.wake(self._trees, self.state, nodes)

    def augment(self, most: int = ALL_MOVES) -> int:
        """Fill up to `most` paths, or fewer if that takes some milliseconds, and say how many."""
        filled, self.flow = paths.augment(self._network, self._trees, self.state, most, self.flow)
        return filled

    def is_over(self) -> bool:
        """After `augment`, whether no path is left."""
        return bool(self.state[BRIDGE] < 0)


class Flow:
    """The buffers of one run. `search` is among all nodes, and `begin` finds its first path."""

    def __init__(self, model: DiscreteModel, terms: Terms) -> None:
        self._terms, nodes = terms, len(terms.own)
        arcs, self._bounds, border = model.plans.get("network", partial(_plan, terms))
        self._border = writable(border)
        self.network = Network(*arcs, np.empty(len(arcs.arcs)), np.empty(nodes))
        self._trees = Trees(np.empty(nodes, np.uint8), *np.empty((6, nodes), np.uint32))

    def offer(self, labels: Indices, offered: int) -> None:
        """Set the capacities for the choice between `labels` and `offered`, with no flow yet."""
        network.set_capacities(self.network, self._terms, labels, offered)
        self.search = self._among(0, len(labels))

    def begin(self, shortcuts: bool) -> Pausing[None]:
        """The shortcuts fill the paths of one edge, and then all within each piece of the graph."""
        search = self.search
        if shortcuts:
            search.flow = network.fill_short_paths(self.network, self._terms)
        if shortcuts and len(self._bounds) > 2:
            search.take_over((yield from self._fill_pieces()), self._border)
        else:
            search.plant()
        if not shortcuts:
            search.wake(np.arange(len(self._terms.own), dtype=np.uint32))
        search.augment(0)

    def _fill_pieces(self) -> Pausing[list[Search]]:
        """Pieces share no arc, so each can have a thread. Then so can each half of the graph."""
        bounds, middle = self._bounds, (len(self._bounds) - 1) // 2
        pieces = [self._among(*ends) for ends in pairwise(bounds)]
        is_busy = int(np.count_nonzero(self.network.supply == 0)) > _FEW_FREE_NODES
        for piece in pieces:
            piece.plant()
        yield from _fill(pieces, is_busy)
        halves = [self._among(0, bounds[middle]), self._among(bounds[middle], bounds[-1])]
        for half, parts in zip(halves, (pieces[:middle], pieces[middle:]), strict=True):
            half.take_over(parts, self._border)
        yield from _fill(halves, is_busy)
        return halves

    def next_path(self) -> tuple[list[int], list[float]]:
        """Its nodes, and the room on each of its arcs from the source to the sink."""
        parent, state = self._trees.parent, self.search.state
        halves = [int(state[TAIL])], [int(state[HEAD])]
        for half in halves:
            while parent[half[-1]] != TERMINAL:
                half.append(int(parent[half[-1]]))
        nodes, link = halves[0][::-1] + halves[1], self._trees.link
        arcs = [*link[halves[0][-2::-1]], state[BRIDGE], *link[halves[1][:-1]]]
        supply, demand = self.network.supply[[nodes[0], nodes[-1]]].tolist()
        return nodes, [supply, *self.network.room[arcs].tolist(), -demand]

    def sink_side(self) -> Bools:
        """The sink's tree. At the end it is all that can reach the sink, and so a minimum cut."""
        return self._trees.side == SINK

    def _among(self, low: int, high: int) -> Search:
        return Search(self.network, self._trees, low, high)


def _fill(searches: list[Search], is_busy: bool) -> Pausing[None]:
    if is_busy:
        in_parallel(Search.augment, searches)
    else:
        for search in searches:
            search.augment(_FEW_PATHS)
    while searches := [search for search in searches if not search.is_over()]:
        yield
        in_parallel(Search.augment, searches)


def _plan(terms: Terms) -> tuple[Arcs, list[int], Indices]:
    """The arcs, the bounds of the pieces, and the ends of the edges between pieces.

    The pieces depend on the graph alone, so that threads change no result.
    """
    nodes, first, second = len(terms.own), terms.first, terms.second
    # A piece is a power of two long, so an edge leaves it if its ends differ in a higher bit.
    size, differing = (
        max(_PIECE_NODES, 1 << ((nodes - 1) // _MOST_PIECES).bit_length()),
        first ^ second,
    )
    while len(leaving := np.flatnonzero(differing >= size)) > _MOST_LEAVING * len(first):
        size *= 2
    border = np.append(first[leaving], second[leaving])
    return network.arcs_by_node(terms), [*range(0, nodes, size), nodes], border
