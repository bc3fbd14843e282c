"""Independent restarts of a search, here or on an executor."""

from collections.abc import Callable, Generator

import numpy as np

from pgm_widgets.core.run import Step
from pgm_widgets.learning.executors import outcomes, seeds
from pgm_widgets.learning.structure.families import FamilyScores
from pgm_widgets.learning.structure.search import Graph, Moves, SearchRestarted

# Takes a graph away from where it is, and searches on from there.
Attempt = Callable[[Graph, np.random.Generator], Moves]


def _elsewhere(
    attempt: Attempt, scores: FamilyScores, parents: tuple[int, ...], seed: np.random.SeedSequence
) -> Generator[Step | None, None, list[int]]:
    graph = Graph(scores, parents)
    yield from attempt(graph, np.random.default_rng(seed))
    return graph.parents


def restart(graph: Graph, attempt: Attempt, restarts: int, seed: int | None) -> Moves:
    """Make each attempt from the present graph, and end at the best graph of all."""
    origin = tuple(graph.parents)
    jobs = ((attempt, graph.scores, origin, own) for own in seeds(seed, restarts))
    number = 0
    for parents in outcomes(graph.executor, _elsewhere, jobs):
        if parents is None:
            yield None
            continue
        number += 1
        yield SearchRestarted(*graph.change(dict(enumerate(parents))), number)
    yield from graph.restore_best()
