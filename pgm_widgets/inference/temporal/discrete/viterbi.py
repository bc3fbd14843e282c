"""Viterbi's algorithm, which `ForwardBackward` runs for the most probable path.

`ViterbiRun.script` has the two loops. For an HMM, their compiled bodies are `extend_paths` and
`trace_back` in ../_loops/chain.py, and chain.py holds their arrays.

Viterbi (1967); Rabiner, A tutorial on hidden Markov models (1989), section III.B.
"""

from typing import Any

import numpy as np

from pgm_widgets.core.run import Script, Step
from pgm_widgets.inference.temporal.discrete.chain import ChainPaths
from pgm_widgets.inference.temporal.discrete.frontier import FrontierPaths
from pgm_widgets.inference.temporal.discrete.messages import raise_impossible
from pgm_widgets.inference.temporal.engine import TemporalQuery, placed
from pgm_widgets.inference.temporal.paths import MostProbablePath
from pgm_widgets.inference.temporal.records import PathsExtended, TracedBack
from pgm_widgets.inference.temporal.two_passes import TwoPasses, overlap
from pgm_widgets.inference.temporal.unrolled import maximised


class ViterbiRun(TwoPasses):
    def __init__(self, query: TemporalQuery) -> None:
        hidden, observations = query.model.chain_variable, query.observations
        self._paths = ChainPaths(observations, hidden) if hidden else FrontierPaths(observations)
        super().__init__(query, self._paths.block)

    def script(self) -> Script:
        # For each step t and state j, in logs, with delta[0] = initial + likelihood[0]:
        #   delta[t, j] = likelihood[t, j] + the largest delta[t-1, i] + transition[i, j]
        #   pointer[t, j] = that i
        # The best path ends in the state with the largest delta, which is its score.
        yield self.each_step_forwards(self._extend_paths, self._extended)
        # From there back to the first step: state[t] = pointer[t+1, state[t+1]]
        yield self.each_step_backwards(self._paths.trace_back, self._traced)

    def _extend_paths(self, start: int, stop: int) -> int:
        if (stuck := self._paths.extend_paths(start, stop)) >= 0:
            raise_impossible(self.query.observations, stuck)
        return stop

    def result(self) -> Any:
        paths, query, done = self._paths, self.query, self.done
        extended, traced = self.passed_forwards, self.passed_backwards

        def best(sequence: int) -> MostProbablePath:
            span = query.observations.span(sequence)
            steps, names = overlap(traced, span), query.over or maximised(query.model)
            score = paths.log_score(overlap(extended, span))
            return MostProbablePath(
                codes={name: placed(paths.path(name, steps), steps, span, -1) for name in names},
                log_score=score,
                upper_bound=score if done else np.inf,
                proven=done,
                exact=True,
                converged=done,
                observations=query.sequence(sequence),
            )

        return query.answer(best)

    def _extended(self, step: int) -> Step:
        paths, place = self._paths, self.query.place(step)
        score = paths.log_score(slice(step - place["time"], step + 1))
        return PathsExtended(
            log_score=score, scores=paths.scores(step), cost=paths.step_cost, **place
        )

    def _traced(self, step: int) -> Step:
        model, one = self.query.model, slice(step, step + 1)
        states = {
            name: model.states(name)[self._paths.path(name, one)[0]] for name in maximised(model)
        }
        return TracedBack(states=states, cost=0, **self.query.place(step))
