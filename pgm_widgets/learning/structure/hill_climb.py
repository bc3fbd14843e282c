"""Hill climbing over graphs."""

from dataclasses import dataclass

import numpy as np

from pgm_widgets.core.settings import setting
from pgm_widgets.learning.structure.arc_changes import Neighbours
from pgm_widgets.learning.structure.restarts import restart
from pgm_widgets.learning.structure.search import Graph, Moves, Search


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
