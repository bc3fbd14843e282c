"""Tabu search over graphs."""

from collections import deque
from dataclasses import dataclass
from math import inf
from typing import ClassVar

from pgm_widgets.core.settings import setting
from pgm_widgets.learning.structure.hill_climb import Neighbours
from pgm_widgets.learning.structure.search import Graph, Moves, Search


@dataclass(frozen=True, repr=False)
class TabuSearch(Search):
    """Hill climbing that goes on past a summit, and may not return to a recent graph.

    It begins as `HillClimb` does and keeps the best graph seen, so it never scores lower. See
    Koller and Friedman, Probabilistic Graphical Models, section 18.4.3.

    >>> import pgm_widgets as pgm
    >>> rows = {"A": list("xxxxyyyy"), "B": list("xxxxyyyy"), "C": list("xyxyxyxy")}
    >>> len(pgm.learn_structure(rows, search=TabuSearch()).model.arcs)
    1
    """

    _ties_by_name: ClassVar[bool] = False

    tabu_length: int = setting(100, "How many recent graphs are barred.", at_least=1)
    patience: int = setting(100, "Stop after this many moves with no new best.", at_least=0)

    def explore(self, graph: Graph) -> Moves:
        neighbours = Neighbours(graph, self._ties_by_name)
        yield from neighbours.score_all()
        yield from iter(neighbours.take_best, None)
        recent = deque([neighbours.key], maxlen=self.tabu_length)
        fruitless = 0
        while fruitless < self.patience:
            best = graph.best_score
            if (move := neighbours.take_best(-inf, recent)) is None:
                break
            recent.append(neighbours.key)
            fruitless = 0 if graph.best_score > best else fruitless + 1
            yield move
        yield from graph.restore_best()
