"""The log-likelihood of a linear Gaussian model and its slopes, for numbers that keep changing."""

from dataclasses import replace
from math import isfinite
from typing import Any, cast

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import ImpossibleEvidence, ModelError
from pgm_widgets.core.run import Pausing
from pgm_widgets.inference.temporal._loops.kalman import System
from pgm_widgets.inference.temporal._loops.roots import padded_zeros
from pgm_widgets.inference.temporal.engine import TemporalQuery
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.kalman import KalmanRun
from pgm_widgets.learning.state_space._loops import Parameters, Room, add_score, upper_root
from pgm_widgets.models.temporal.linear_gaussian import LinearGaussianModel

# The operations of a pass that takes well under a millisecond.
_BRIEF = 2000


def flattened(model: LinearGaussianModel) -> Floats:
    """All of a model's numbers in one new vector."""
    return np.concatenate([array.ravel() for array in model.parameters.values()])


def shaped(numbers: Any, like: LinearGaussianModel) -> dict[str, Any]:
    """Views of such a vector, as the model's `parameters`."""
    views, start = {}, 0
    for name, array in like.parameters.items():
        views[name] = numbers[start : start + array.size].reshape(array.shape)
        start += array.size
    return views


def has_unknown_slopes(model: LinearGaussianModel) -> bool:
    return "transition" in model.unknown or "emission" in model.unknown


class Score(KalmanRun):
    """The Kalman filter, run again and again in the same memory.

    After `evaluate`, `slopes` has the derivative along each number, as if the two halves of a
    covariance were apart. `least` has each emitted component's lowest predicted variance, and
    `failure` the filter's complaint, if it had one.
    """

    def __init__(self, observations: Observations, model: LinearGaussianModel) -> None:
        """`model` has the shapes of those to come. It must be a new copy, for this use alone."""
        self._numbers = flattened(model)
        self.slopes, self.least = np.zeros(len(self._numbers)), np.zeros(len(model.emission))
        self.failure: Exception | None = None
        views, size = shaped(self._numbers, model), len(model.transition)
        self._model, self._slopes = (
            Parameters(**{name: v if v.ndim == 2 else v[None] for name, v in each.items()})
            for each in (views, shaped(self.slopes, model))
        )
        names = [name for name in System._fields if name not in views]
        arrays = views | dict(zip(names, padded_zeros(*[(size, size)] * len(names)), strict=True))
        self._writable = System(**{name: arrays[name] for name in System._fields})
        # The filter finds views of these in place of its plan, and so follows each change.
        model.plans.get("kalman", lambda: System(*(array.view() for array in self._writable)))
        super().__init__(
            TemporalQuery(replace(observations, model=model), many=True), goes_back=False
        )
        self._scratch = Room.of(*model.emission.shape)
        self._wants_slopes = has_unknown_slopes(cast(LinearGaussianModel, observations.model))
        self._blocks = [
            (start, min(start + self.block, self._steps))
            for start in range(0, self._steps, self.block)
        ]
        # A short series needs no pause within a pass.
        self._pause = [None] * (self._steps * self._cost > _BRIEF)

    def evaluate(self, numbers: Floats) -> Pausing[float]:
        """The log-likelihood; -inf if these numbers rule the data out, or overflow."""
        model, system, data = self._model, self._writable, self.query.observations
        assert data.values is not None
        if not isfinite(np.add.reduce(numbers)):
            return -np.inf
        self._numbers[:] = numbers
        upper_root(model.initial_cov, system.initial_root)
        upper_root(model.transition_cov, system.transition_root)
        system.transposed_transition[:, : len(model.transition)] = model.transition.T
        # Nothing that the filter worked out from the last numbers holds for these.
        self._gains.seen.fill(False)
        self._steady = False
        try:
            for block in self._blocks:
                self._predict_and_correct(*block)
                yield from self._pause
        except (ImpossibleEvidence, ModelError) as error:
            self.failure = error
            return -np.inf
        self.slopes.fill(0)
        self.least.fill(np.inf)
        left = (self._means, self._covs, self._way_back.slot, self._wants_slopes, self._scratch)
        for start, stop in reversed(self._blocks):
            add_score(model, data.values, data.first, start, stop, *left, self._slopes, self.least)
            yield from self._pause
        return float(np.add.reduce(self._log_totals))
