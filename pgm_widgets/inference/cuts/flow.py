"""The maximum flow through an energy's network, path by path or piece by piece."""

from functools import partial
from itertools import pairwise

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.run import ALL_MOVES, Pausing
from pgm_widgets.core.threads import in_parallel
from pgm_widgets.inference.cuts._loops import network, paths
from pgm_widgets.inference.cuts._loops.paths import (
    BRIDGE,
    CLOCK,
    HEAD,
    SINK,
    TAIL,
    TERMINAL,
    Indices,
    Network,
    Trees,
)
from pgm_widgets.inference.cuts.energy import Energy
from pgm_widgets.models.static import DiscreteModel

# A piece's arrays should fit a core's cache, and few edges should leave it.
_PIECE_NODES, _MOST_PIECES, _MOST_LEAVING = 8192, 16, 0.1


class Search:
    """The search for paths among the nodes from `low` up to `high`, and the `flow` that it sent."""

    def __init__(self, network: Network, trees: Trees, low: int, high: int, clock: int = 0) -> None:
        self._graph, self.flow = (network, trees), 0.0
        self.state = np.array([low, high, 0, 0, clock, 0, 0, -1])

    def plant(self, fills_short_paths: bool) -> None:
        self.flow += paths.plant(*self._graph, self.state, fills_short_paths)

    def begin(self) -> None:
        paths.wake(*self._graph, self.state)
        self.augment(0)

    def augment(self, most: int = ALL_MOVES) -> int:
        """Fill up to `most` paths, or fewer if that takes some milliseconds, and say how many."""
        filled, self.flow = paths.augment(*self._graph, self.state, most, self.flow)
        return filled

    def is_over(self) -> bool:
        return bool(self.state[BRIDGE] < 0)


class Flow:
    """The buffers of one run. `search` is among all nodes, and `begin` finds its first path."""

    def __init__(self, model: DiscreteModel, energy: Energy, own: Floats) -> None:
        self._edges, self._own, nodes = energy.edges, own, len(own)
        arcs = model.plans.get("arcs", partial(network.arcs_by_node, energy.edges, nodes))
        self._piece_count = model.plans.get("pieces", partial(_piece_count, energy))
        self.network = Network(*arcs, np.empty(len(arcs.arcs)), np.empty(nodes))
        self._trees = Trees(np.empty(nodes, np.uint8), *np.empty((6, nodes), np.uint32))
        self.search = Search(self.network, self._trees, 0, nodes)

    def offer(self, labels: Indices, offered: int) -> None:
        """Set the capacities for the choice between `labels` and `offered`, with no flow yet."""
        network.set_capacities(self.network, self._edges, self._own, labels, offered)
        self.search = Search(self.network, self._trees, 0, len(labels))

    def begin(self) -> None:
        self.search.plant(fills_short_paths=False)
        self.search.begin()

    def begin_locally(self) -> Pausing[None]:
        """`begin`, with the paths of one edge filled, and all those within a piece of the graph.

        The pieces share no arc, so each can have a thread. Their trees are kept as they merge.
        """
        count, whole = self._piece_count, self.search
        pieces = self._pieces(count, 0)
        in_parallel(partial(Search.plant, fills_short_paths=True), pieces)
        while True:
            if count > 1:
                in_parallel(Search.begin, pieces)
                while unfinished := [piece for piece in pieces if not piece.is_over()]:
                    yield
                    in_parallel(Search.augment, unfinished)
            whole.flow += sum(piece.flow for piece in pieces)
            whole.state[CLOCK] = max(piece.state[CLOCK] for piece in pieces)
            if count <= 2:
                return whole.begin()
            pieces = self._pieces(count := 2, whole.state[CLOCK])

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

    def _pieces(self, count: int, clock: int) -> list[Search]:
        bounds = (len(self._own) * piece // count for piece in range(count + 1))
        return [Search(self.network, self._trees, *ends, clock) for ends in pairwise(bounds)]


def _piece_count(energy: Energy) -> int:
    """A power of two, which depends on the graph alone, so that threads change no result."""
    nodes, count = len(energy.own), 1
    if nodes >= 2 * _PIECE_NODES and len(energy.edges.first):
        first, second = (ends[::61] / nodes for ends in energy.edges[:2])
        while 2 * count <= min(nodes // _PIECE_NODES, _MOST_PIECES):
            if np.mean(np.floor(first * 2 * count) != np.floor(second * 2 * count)) > _MOST_LEAVING:
                break
            count *= 2
    return count
