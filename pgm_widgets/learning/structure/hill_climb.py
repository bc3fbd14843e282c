"""Hill climbing over graphs, through the neighbours that differ from a graph by one arc."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.run import Pausing
from pgm_widgets.core.settings import setting
from pgm_widgets.learning.structure._search_loops import NO_MOVE, REVERSE, best_move
from pgm_widgets.learning.structure.families import members
from pgm_widgets.learning.structure.search import Graph, GraphChanged, Moves, Search, restart


@dataclass(frozen=True, repr=False)
class HillClimb(Search):
    """Add, remove or reverse the one arc that raises the score most, until none does.

    Of moves that gain the same, the first in the order of the columns is taken. Each restart
    removes or reverses some arcs of the first summit at random, and climbs again. See Heckerman,
    Geiger and Chickering (1995), "Learning Bayesian networks".

    >>> import pgm_widgets as pgm
    >>> rows = {"A": list("xxxxyyyy"), "B": list("xxxxyyyy"), "C": list("xyxyxyxy")}
    >>> pgm.learn_structure(rows, search=HillClimb()).model.arcs
    (('A', 'B'),)
    """

    restarts: int = setting(0, "Further climbs, from near the first summit.", at_least=0)
    perturbations: int = setting(10, "Random changes before each restart.", at_least=1)
    seed: int | None = setting(0, "The seed of the random changes.", at_least=0)

    def explore(self, graph: Graph) -> Moves:
        yield from climb(graph)
        yield from restart(graph, self._shake_and_climb, self.restarts, self.seed)

    def _shake_and_climb(self, graph: Graph, rng: np.random.Generator) -> Moves:
        neighbours = Neighbours(graph)
        yield from neighbours.score_all()
        for _ in range(self.perturbations):
            yield neighbours.take_random(rng)
        yield from iter(neighbours.take_best, None)


def climb(graph: Graph) -> Moves:
    neighbours = Neighbours(graph)
    yield from neighbours.score_all()
    yield from iter(neighbours.take_best, None)


@dataclass(frozen=True)
class ArcAdded(GraphChanged):
    pass


@dataclass(frozen=True)
class ArcRemoved(GraphChanged):
    pass


@dataclass(frozen=True)
class ArcReversed(GraphChanged):
    pass


class Neighbours:
    """The gain of every change of one arc, kept up to date as such changes are made.

    `key` identifies the graph: it is the XOR of a random number for each arc that has changed.
    Ties go by the order of the columns, or else `by_name`.
    """

    def __init__(self, graph: Graph, by_name: bool = False) -> None:
        self._graph, self.key = graph, 0
        order = np.argsort(graph.names) if by_name else np.arange(len(graph.names))
        self._order = order.astype(np.uint32)
        shape = (graph.scores.size,) * 2
        self._arcs, self._gains = np.zeros(shape, bool), np.empty(shape)
        self._keys = np.random.default_rng(0).integers(2**63, size=shape)

    def score_all(self) -> Pausing[None]:
        for child in range(len(self._arcs)):
            self._rescore(child)
            yield

    def _rescore(self, child: int) -> None:
        parents = self._graph.parents[child]
        self._arcs[:, child] = False
        self._arcs[members(parents), child] = True
        self._gains[:, child] = self._graph.scores.gains(child, parents)

    def take_best(self, floor: float = 0.0, avoid: Iterable[int] = ()) -> GraphChanged | None:
        """Make the best move that gains more than `floor` and leads to no key in `avoid`."""
        return self._take(self._gains, floor, avoid)

    def take_random(self, rng: np.random.Generator) -> GraphChanged | None:
        """Remove or reverse an arc at random."""
        # A reversal adds the noise of the opposite arc, which is centred on 0.
        noise = np.where(self._arcs | self._arcs.T, rng.random(self._gains.shape), -np.inf)
        noise[~self._arcs] -= 0.5
        return self._take(np.where(self._gains > -np.inf, noise, -np.inf), 0.0, ())

    def _take(self, gains: Floats, floor: float, avoid: Iterable[int]) -> GraphChanged | None:
        graph = self._graph
        barred = np.fromiter(avoid, np.int64) ^ self.key
        rules = floor, graph.scores.tolerance, self._keys, barred
        kind, parent, child = best_move(self._arcs, gains, self._order, *rules)
        if kind == NO_MOVE:
            return None
        arcs = [(parent, child), (child, parent)] if kind == REVERSE else [(parent, child)]
        change = graph.change({head: graph.parents[head] ^ 1 << tail for tail, head in arcs})
        for tail, head in arcs:
            self.key ^= int(self._keys[tail, head])
            self._rescore(head)
        return (ArcAdded, ArcRemoved, ArcReversed)[kind](*change)
