"""Variable elimination and the junction tree, where some or all variables are continuous.

All continuous variables are integrated out before any discrete one is summed, so that nothing is
ever approximated by one Gaussian (a strong order: Lauritzen and Jensen, 2001; Koller and Friedman,
2009, section 14.3). The plan is made in `planning.py`, and the arithmetic is in `_loops`.
"""

from math import inf
from typing import Any

import numpy as np

from pgm_widgets.core.run import ForEach, Run, Script
from pgm_widgets.inference.continuous.exact import answers, modes
from pgm_widgets.inference.continuous.exact.planning import Strategy
from pgm_widgets.inference.continuous.exact.problem import Problem
from pgm_widgets.inference.continuous.exact.records import Recorder
from pgm_widgets.inference.continuous.query import MixedQuery
from pgm_widgets.inference.continuous.results import MixedMostProbable, MixedPosterior


class EliminationRun(Run[MixedPosterior | MixedMostProbable]):
    """A move is one variable's work in one pass, for one configuration of its discrete parents."""

    def __init__(self, engine: Any, query: MixedQuery) -> None:
        model, self._task = query.model, query.task
        self._over = model.variables if query.over is None else query.over
        self._problem = Problem(model, query.evidence, self.strategy(engine, query), query.over)
        if self._task == "most_probable":
            modes.require_one_peak(self._problem, self._over)
        # Planned now, so that a discrete part that is too large is refused before any work.
        self._planned = self._problem.weights() if self._problem.part else None
        self._log_z: float | None = None
        self._probs = np.empty(model.domain.state_start[-1])
        self._probs.fill(np.nan)
        self._shares = np.zeros(len(self._problem.gaussians.space.points))
        self._moves = 0

    @staticmethod
    def strategy(engine: Any, query: MixedQuery) -> Strategy:
        first = tuple(map(query.model.domain.index, getattr(engine, "order", ())))
        return Strategy(engine.heuristic, first, engine.memory)

    def script(self) -> Script:
        problem, record = self._problem, Recorder(self._problem)
        # For each variable in the order: gather the terms that have it, and integrate it out. That
        # leaves its distribution given its neighbours, and a message for them: a Schur complement.
        # What is left at the end is the density of the evidence, for each configuration.
        yield ForEach(problem.gaussians.moves_up, self._eliminate, record.integrated)

        # Those densities are likelihoods for the discrete variables, which are now summed out.
        self._log_z, weights, passes = yield from problem.weigh(self._planned)
        if self._task == "most_probable":
            self._best = yield from modes.best_states(problem, self._over)
            if problem.part:
                yield record.chosen(self._over, *self._best)
        elif weights and passes:
            yield from passes.pausing(distributes=True, to_factors=True)
            self._probs, self._shares = passes.space.probs, weights.tables(passes)
            yield record.weighed(self._shares, self._log_z)

        # For each variable in reverse: its mean and covariances follow from its neighbours'.
        yield ForEach(problem.gaussians.moves_down, self._pass_back, record.passed_back)

    def _eliminate(self, first: int, last: int) -> int:
        self._moves = self._problem.gaussians.eliminate(first, last)
        return self._moves

    def _pass_back(self, first: int, last: int) -> int:
        reached = self._problem.gaussians.pass_back(first, last)
        self._moves += reached - first
        return reached

    @property
    def progress(self) -> float:
        gaussians = self._problem.gaussians
        return self._moves / (gaussians.moves_up + gaussians.moves_down)

    def result(self) -> MixedPosterior | MixedMostProbable:
        if self._task == "marginals":
            return answers.posterior(
                self._problem, self._probs, self._shares, self._log_z, self.done
            )
        if self.done:
            return modes.most_probable(self._problem, self._over, *self._best)
        return MixedMostProbable({}, -inf, note=answers.UNFINISHED)
