"""`fit` for a `LinearGaussianModel`: maximum likelihood over its unknown numbers.

EM crawls on these models, above all where a variance tends to 0. One pass each way gives the exact
gradient for the price of an E-step, and a quasi-Newton method then needs a dozen or so of them.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from math import isfinite
from typing import cast

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import DataError, ModelError, SettingError, listing
from pgm_widgets.core.run import Pausing, Run, Step
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.learning.em import StartChosen
from pgm_widgets.learning.executors import outcomes, seeds
from pgm_widgets.learning.fitting import FitOptions
from pgm_widgets.learning.results import FittedNumbers
from pgm_widgets.learning.state_space.guesses import first_guess, lowest_eigenvalue, sizes_in
from pgm_widgets.learning.state_space.quasi_newton import Ascent, Point, ascend
from pgm_widgets.learning.state_space.score import Score, has_unknown_slopes, shaped
from pgm_widgets.learning.state_space.unknowns import Unknowns
from pgm_widgets.models.base import counted
from pgm_widgets.models.temporal.linear_gaussian import LinearGaussianModel

# Unknown slopes often make several tops.
_RESTARTS_FOR_SLOPES = 3
# A reading's predicted variance, as a share of that of its changes: suspect, and then hopeless.
_COLLAPSING, _COLLAPSED = 1e-11, 1e-22
# A root within so many rough standard errors of 0 is tried at 0.
_NEAR_ZERO = 1e-2
# Log-likelihoods that differ by less are equal.
_TIE = 1e-6
# Correlations with a lower eigenvalue are singular.
_SINGULAR = 1e-6


@dataclass(frozen=True)
class Guessed(Step):
    """Start `attempt`, counted from 0, has given each unknown number a value."""

    attempt: int
    attempts: int
    log_likelihood: float


@dataclass(frozen=True)
class VarianceZeroed(Step):
    """The top is on the edge, where `name`, or what its covariances leave of it, is 0."""

    name: str


@dataclass
class _Climb(Ascent):
    # Whether some reading has become all but certain.
    collapses: bool = False


class _Problem:
    """The likelihood as a surface over the unknown numbers."""

    def __init__(self, observations: Observations, options: FitOptions) -> None:
        assert observations.values is not None
        self.observations, self.options = observations, options
        self.given = cast(LinearGaussianModel, observations.model)
        self.readings = int((~np.isnan(observations.values)).any(axis=1).sum())
        if not self.readings:
            raise DataError(f"There are no readings of {self.given.emitted[0]} to learn from.")
        with np.errstate(over="ignore"):
            self.sizes = sizes_in(observations, self.given)
        self.unknowns = Unknowns(self.given, self.sizes, self.readings, observations.count)

    def begin(self, seed: np.random.SeedSequence, attempt: int) -> _Climb:
        guess = first_guess(self.given, self.sizes, seed, attempt)
        coordinates = self.unknowns.coordinates(guess)
        return _Climb(Point(coordinates, np.nan, np.zeros_like(coordinates)))

    def model(self, point: Point) -> LinearGaussianModel:
        return self.given.with_learnt(shaped(self.unknowns.numbers(point.coordinates), self.given))

    def climb(
        self, climb: _Climb, attempt: int, attempts: int
    ) -> Generator[Step | None, None, _Climb]:
        score, unknowns = Score(self.observations, self.model(climb.point)), self.unknowns
        # Readings that the known numbers make certain are no sign of a collapse.
        spreads = np.zeros_like(self.sizes.seen)

        def surface(coordinates: Floats) -> "Pausing[Point]":
            height = yield from score.evaluate(unknowns.numbers(coordinates))
            if not isfinite(height + np.add.reduce(score.slopes)):
                return Point(coordinates, -np.inf, coordinates)
            gradient = unknowns.gradient(coordinates, score.slopes)
            is_endless = bool(np.count_nonzero(score.least < _COLLAPSED * spreads))
            return Point(coordinates, height, gradient, is_endless)

        climb.point = yield from surface(climb.point.coordinates)
        if climb.point.height == -np.inf and not attempt:
            reason = score.failure or "The likelihood overflows."
            raise DataError(f"The fit cannot begin, given the model's known numbers. {reason}")
        climb.heights.append(climb.point.height)
        yield Guessed(attempt, attempts, climb.point.height)
        if climb.point.height == -np.inf:
            return climb
        spreads = np.where(score.least > _COLLAPSING * self.sizes.seen**2, self.sizes.seen**2, 0)
        yield from ascend(surface, climb, self.options.max_iterations, self.options.tolerance)
        if not climb.converged:
            yield from surface(climb.point.coordinates)
            climb.collapses = bool((score.least < _COLLAPSING * spreads).any())
            return climb
        # A root only tends to 0. If the top is there, go the rest of the way.
        near_zero = unknowns.is_variance & (np.abs(climb.point.coordinates) < _NEAR_ZERO)
        for at in np.flatnonzero(near_zero).tolist():
            point = yield from surface(climb.point.coordinates * (np.arange(len(near_zero)) != at))
            if point.height >= climb.heights[-1] - _TIE and not point.is_endless:
                climb.point = point
                yield VarianceZeroed(unknowns.names[at])
        return climb


class QuasiNewtonRun(Run[FittedNumbers]):
    """BFGS from each start. Until the last has ended, the result is the start under way."""

    def __init__(self, observations: Observations, options: FitOptions) -> None:
        if not cast(LinearGaussianModel, observations.model).unknown:
            raise ModelError(
                "Every number of this model is given, so there is nothing to fit. Write ? in its "
                "text, or None in Python, for each number to learn."
            )
        if options.prior is not None:
            raise SettingError("prior= is for tables, and a LinearGaussianModel has none.")
        self._problem = _Problem(observations, options)
        usual = _RESTARTS_FOR_SLOPES * has_unknown_slopes(self._problem.given)
        self._seeds = seeds(
            options.seed, 1 + (usual if options.restarts is None else options.restarts)
        )
        self._finished: list[_Climb] = []
        self._shown = self._problem.begin(self._seeds[0], 0)

    @property
    def progress(self) -> float | None:
        return len(self._finished) / len(self._seeds) if self._seeds[1:] else None

    def script(self) -> Iterator[Step | None]:
        problem, attempts, finished = self._problem, len(self._seeds), self._finished
        starts = (
            problem.begin(seed, at) if at else self._shown for at, seed in enumerate(self._seeds)
        )
        if problem.options.executor is None:
            for attempt, self._shown in enumerate(starts):
                finished.append((yield from problem.climb(self._shown, attempt, attempts)))
        else:
            jobs = [(start, attempt, attempts) for attempt, start in enumerate(starts)]
            for climb in outcomes(problem.options.executor, problem.climb, jobs):
                finished += [climb] if climb else []
                yield None
        heights = tuple(climb.point.height for climb in finished)
        sound = [
            at for at in range(attempts) if not finished[at].collapses and heights[at] > -np.inf
        ]
        highest = max(heights[at] for at in sound or [0])
        tied = [at for at in sound or [0] if heights[at] >= highest - _TIE]
        best = max(tied, key=lambda at: finished[at].converged)
        self._shown = finished[best]
        if attempts > 1:
            collapsed = (at for at in range(attempts) if finished[at].collapses and at != best)
            yield StartChosen(best, heights, tuple(collapsed))

    def result(self) -> FittedNumbers:
        problem, climb = self._problem, self._shown
        return FittedNumbers(
            problem.model(climb.point),
            climb.point.height,
            "BFGS",
            history={"log_likelihood": np.array(climb.heights)},
            converged=climb.converged,
            columns=problem.observations.columns,
            note=" ".join(self._notes()) if self.done else "",
            parameter_count=len(problem.unknowns.names),
            case_count=problem.readings,
            collapsed=climb.collapses,
            learnt=problem.unknowns.by_name(climb.point.coordinates),
        )

    def _notes(self) -> Iterator[str]:
        climb, unknowns = self._shown, self._problem.unknowns
        made = counted(len(climb.heights) - 1, "iteration")
        if climb.collapses:
            yield (
                "The likelihood has no maximum: it rises without end as the noise falls to 0, "
                "since the model can match some readings exactly. Give a variance a fixed value."
            )
        elif len(climb.heights) > self._problem.options.max_iterations and not climb.converged:
            yield f"Still climbing after {made}."
        elif not climb.converged:
            yield f"No step gains any more after {made}, though this is not the top."
        numbers = unknowns.numbers(climb.point.coordinates)
        for name, block, _ in unknowns.blocks:
            if lowest_eigenvalue(numbers[block.places]) < _SINGULAR:
                yield f"{name} became singular: some mix of its components has no noise."
        is_zero = unknowns.is_variance & ~unknowns.is_in_block & (climb.point.coordinates == 0)
        if zeros := [unknowns.names[at] for at in np.flatnonzero(is_zero)]:
            yield f"{listing(zeros)} fell to 0: the data are likeliest without that noise."
        if climb.converged and climb.flat is not None and climb.flat.size:
            shares = (np.abs(climb.flat) / np.abs(climb.flat).max(axis=0)).max(axis=1)
            loose = listing(unknowns.names[at] for at in np.flatnonzero(shares > 0.05))
            yield f"The data do not settle {loose}: other values fit as well."
        if self._seeds[1:]:
            yield f"The best of {len(self._seeds)} starts."
        if aside := sum(other.collapses for other in self._finished if other is not climb):
            yield f"Set aside: {aside} in which a variance fell to nothing."
