"""Expectation-maximisation, with restarts, for any model.

The E-step computes the expected counts under the present parameters, and the M-step fits the
parameters to them. The objective, log-likelihood plus log prior, never falls. See Dempster, Laird
and Rubin (1977), "Maximum likelihood from incomplete data via the EM algorithm".

`_ascend` is the loop. `_Trail` tells it when to stop, and leaps ahead where its steps become tiny.
"""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pgm_widgets.core.run import Pausing, Run, Step
from pgm_widgets.learning.em_problem import EMProblem
from pgm_widgets.learning.executors import outcomes, seeds
from pgm_widgets.learning.fitting import FitOptions
from pgm_widgets.learning.ragged import Ragged, joined
from pgm_widgets.learning.results import NO_DATA, Fitted

# A change of the objective by this share of it is rounding.
_ROUNDING = 1e-13
# How many times the tolerance the gains still to come may add up to.
_STILL_TO_COME = 100
# EM crawls if, after so many steps, each gain is still this share of the one before.
_STEPS_BETWEEN_LEAPS, _CRAWLING = 10, 0.9
# How many steps of EM a leap may stand for, in the order in which they are tried.
_LEAP_LENGTHS = 4.0 ** np.arange(2, 13)
# After a leap that gains as much as so many steps, the tolerance is this share of what was asked.
_GREAT_LEAP, _STRICTER = 30, 1e-3


@dataclass(frozen=True)
class Expected(Step):
    """An E-step. `gain` is the objective's rise since the last one; None at the first.

    If it `leapt`, the parameters were first carried far along the way that EM was creeping.
    """

    iteration: int
    log_likelihood: float
    objective: float
    gain: float | None
    converged: bool
    statistics: Any = field(compare=False, repr=False)
    leapt: bool = False


@dataclass(frozen=True)
class Maximised(Step):
    iteration: int


@dataclass(frozen=True)
class Restarted(Step):
    """Start `attempt`, counted from 0, begins. `best` is the best objective so far."""

    attempt: int
    attempts: int
    best: float


@dataclass(frozen=True)
class StartResumed(Step):
    """The starts were stopped early, at `objectives`, and `attempt` goes on with an M-step."""

    attempt: int
    objectives: tuple[float, ...]


@dataclass(frozen=True)
class StartChosen(Step):
    """The best of several starts is kept, but for those `set_aside` since a variance collapsed."""

    attempt: int
    objectives: tuple[float, ...]
    set_aside: tuple[int, ...] = ()


class _Point(NamedTuple):
    """Some parameters, and what the E-step finds under them."""

    parameters: Any
    statistics: Any = None
    log_likelihood: float = np.nan
    objective: float = np.nan


@dataclass
class _Climb:
    """One start, as far as it has come."""

    point: _Point
    log_likelihoods: list[float] = field(default_factory=list)
    objectives: list[float] = field(default_factory=list)
    converged: bool = False
    collapses: int | None = None


def _expect(problem: EMProblem[Any, Any], parameters: Any) -> Pausing[_Point]:
    log_likelihood, statistics = yield from problem.expect(parameters)
    objective = log_likelihood + problem.log_prior(parameters)
    return _Point(parameters, statistics, log_likelihood, objective)


def _ascend(
    problem: EMProblem[Any, Any], climb: _Climb, max_iterations: int, tolerance: float
) -> Generator[Step | None, None, _Climb]:
    parameters, last, trail = climb.point.parameters, None, _Trail(problem, tolerance)
    for iteration in range(len(climb.objectives), max_iterations + 1):
        reached = yield from _expect(problem, parameters)
        size = abs(reached.objective)
        if last and (fall := last.objective - reached.objective) > 10 * _ROUNDING * size:
            # Only rounding in the parameters can do this. The ones before are the answer.
            slight = max(tolerance, 1e-6) * size + _ROUNDING * 10  # The objective may be 0.
            climb.point, climb.converged = last, fall <= slight
            break
        point, climb.converged = yield from trail.follow(reached)
        gain = point.objective - last.objective if last else None
        climb.point = last = point
        climb.log_likelihoods.append(point.log_likelihood)
        climb.objectives.append(point.objective)
        scores = point.log_likelihood, point.objective, gain
        yield Expected(iteration, *scores, climb.converged, point.statistics, point is not reached)
        if climb.converged or iteration == max_iterations:
            break
        parameters = problem.maximise(point.statistics, point.parameters)
        climb.point = point._replace(parameters=parameters)
        yield Maximised(iteration + 1)
    return climb


class _Trail:
    """The last few points that plain steps of EM have joined.

    A small gain is no proof of the top: EM also takes tiny steps on leaving a saddle, and where
    most cells are missing. So it has converged only if the gains die away and a leap finds nothing.
    """

    def __init__(self, problem: EMProblem[Any, Any], tolerance: float) -> None:
        self._problem, self._tolerance, self._strict = problem, tolerance, _STRICTER * tolerance
        self._points: list[_Point] = []
        self._steps = 0

    def follow(self, point: _Point) -> Pausing[tuple[_Point, bool]]:
        """`point`, or a better one ahead of it; and whether EM has converged."""
        self._points, self._steps = [*self._points[-3:], point], self._steps + 1
        gains = [later.objective - earlier.objective for earlier, later in pairwise(self._points)]
        size = abs(point.objective)
        settled = self._has_settled(gains, size)
        crawls = self._steps >= _STEPS_BETWEEN_LEAPS and gains[-1] > _CRAWLING * gains[-2]
        if not (self._tolerance and (settled or crawls)):
            return point, settled
        ahead, self._steps = (yield from self._leap()), 0
        gain = ahead.objective - point.objective
        if gain <= max(self._tolerance, _ROUNDING) * size:
            return point, settled
        if gain > _GREAT_LEAP * gains[-1]:
            self._tolerance = self._strict
        self._points = [ahead]
        return ahead, False

    def _has_settled(self, gains: list[float], size: float) -> bool:
        """Whether the last gain is small, and gains shrink fast enough for all later ones to be."""
        if len(gains) >= 2 and gains[-1] <= _ROUNDING * size:
            return True
        if len(gains) < 3 or min(gains) <= 0 or gains[-1] > self._tolerance * size:
            return False
        # Gains that shrink by a steady ratio add up to gain / (1 - ratio).
        ratio = gains[-1] / gains[-2]
        return bool(gains[-1] <= (1 - ratio) * _STILL_TO_COME * self._tolerance * size)

    def _leap(self) -> Pausing[_Point]:
        """The best point found along the curve through the last three.

        Steps that shrink by a steady ratio end at start + 2 a step + a^2 bend, where the length a
        is |step| / |bend|. See Varadhan and Roland (2008), "Simple and globally convergent methods
        for accelerating the convergence of any EM algorithm". Here each row of each table has its
        length, since a row on which the data say little is slow when the others are not.
        """
        problem, origin = self._problem, self._points[-1]
        visited = [point.parameters for point in self._points[-3:]]
        three = [problem.tables(each) + problem.coordinates(each) for each in visited]
        tables, rows = problem.tables(origin.parameters), Ragged(three[0])
        table_count, in_tables = len(tables), slice(sum(table.size for table in tables))
        start, middle, end = map(joined, three)
        step, bend = middle - start, end - 2 * middle + start
        along, across = rows.sums(np.abs(step)), rows.sums(np.abs(bend))
        lengths = np.where(along > _ROUNDING, along / np.maximum(across, 1e-300), 1)
        best, longest, entries = origin, lengths.max(initial=0), end[in_tables]
        for most in _LEAP_LENGTHS[longest > _LEAP_LENGTHS / 4]:
            length = rows.spread(lengths.clip(1, most))
            ahead = start + 2 * length * step + length**2 * bend
            # No entry may become 0, which EM could never leave, and none may cease to be 0.
            ahead[in_tables] = np.maximum(ahead[in_tables], entries / 10) * (entries > 0)
            moved = rows.split(ahead)
            leapt = problem.with_tables(origin.parameters, moved[:table_count])
            leapt = problem.with_coordinates(leapt, moved[table_count:])
            point = yield from _expect(problem, leapt)
            # A leap lands a little beside the ridge, and a plain step climbs back on to it.
            stepped = problem.maximise(point.statistics, point.parameters)
            point = yield from _expect(problem, stepped)
            # A longer leap is worth trying only while each gains a tenth more than the last.
            if not point.objective - best.objective > (best.objective - origin.objective) / 10:
                break
            best = point
        return best


class EMRun(Run[Fitted]):
    """EM from several starts. Until the last has ended, the result is the start under way."""

    def __init__(self, problem: EMProblem[Any, Any], options: FitOptions) -> None:
        self._problem, self._options = problem, options
        restarts = problem.default_restarts if options.restarts is None else options.restarts
        self._seeds = seeds(options.seed, 1 + restarts)
        self._finished: list[_Climb] = []
        self._set_aside: tuple[int, ...] = ()
        self._shown = self._begin(0)

    @property
    def progress(self) -> float | None:
        return len(self._finished) / len(self._seeds) if self._seeds[1:] else None

    def _begin(self, attempt: int) -> _Climb:
        rng = np.random.default_rng(self._seeds[attempt])
        return _Climb(_Point(self._problem.initial(rng, attempt)))

    def script(self) -> Iterator[Step | None]:
        options, attempts = self._options, len(self._seeds)
        screens = attempts > 1 and 0 < options.tolerance < self._problem.screening_tolerance
        tolerance = self._problem.screening_tolerance if screens else options.tolerance
        limits = (options.max_iterations, tolerance)
        if options.executor is None:
            # No start is given up for trailing: one that crawls far behind can still win.
            for attempt in range(attempts):
                if attempt:
                    self._shown = self._begin(attempt)
                    yield Restarted(attempt, attempts, max(self._final_objectives()))
                self._finished.append((yield from _ascend(self._problem, self._shown, *limits)))
        else:
            jobs = ((self._problem, self._begin(attempt), *limits) for attempt in range(attempts))
            for climb in outcomes(options.executor, _ascend, jobs):
                if climb is not None:
                    self._finished.append(climb)
                    self._shown = climb
                yield None
        if screens:
            yield from self._finish_the_best(tolerance)
        best, margin = self._choose()
        self._shown = self._finished[best]
        yield from self._clear_traces(self._shown, margin)
        if attempts > 1:
            yield StartChosen(best, self._final_objectives(), self._set_aside)

    def _finish_the_best(self, screening_tolerance: float) -> Iterator[Step | None]:
        """Go on with the best start, and with the first if it may be on its way to the same top."""
        problem, options, (best, _) = self._problem, self._options, self._choose()
        objectives, rough = self._final_objectives(), set(range(len(self._finished)))
        reach = _STILL_TO_COME * screening_tolerance * abs(objectives[best])
        attempt = 0 if objectives[0] >= objectives[best] - reach else best
        while attempt in rough:
            rough.remove(attempt)
            self._shown = climb = self._finished[attempt]
            climb.converged, point = False, climb.point
            if len(climb.objectives) <= options.max_iterations:
                stepped = problem.maximise(point.statistics, point.parameters)
                climb.point = point._replace(parameters=stepped)
                yield StartResumed(attempt, objectives)
                yield from _ascend(problem, climb, options.max_iterations, options.tolerance)
                climb.collapses = None
            # It may have collapsed on this last stretch, and then another is the best.
            attempt, _ = self._choose()

    def _choose(self) -> tuple[int, float]:
        """The best start, and by how much objectives must differ to count as different."""
        objectives, starts = self._final_objectives(), range(len(self._finished))
        for climb in self._finished:
            if climb.collapses is None:
                climb.collapses = self._problem.collapses(climb.point.statistics)
        fewest = min(climb.collapses or 0 for climb in self._finished)
        self._set_aside = tuple(at for at in starts if self._finished[at].collapses != fewest)
        sound = [at for at in starts if at not in self._set_aside]
        highest = max(objectives[at] for at in sound)
        # Starts that reach one optimum stop a little apart. The first of them keeps the meaning
        # that the model's own numbers gave to its hidden states.
        margin = min(1e-6, 1e-10 + _STILL_TO_COME * self._options.tolerance) * abs(highest)
        return next(at for at in sound if objectives[at] >= highest - margin), margin

    def _clear_traces(self, climb: _Climb, margin: float) -> Pausing[None]:
        """Fit the rows whose counts are dying away as rows without data.

        The counts of what never occurs only tend to 0, and their ratios are an echo of the start.
        """
        problem, point, trace = self._problem, climb.point, min(margin, NO_DATA)
        counts = problem.without_traces(point.statistics, trace) if climb.converged else None
        if counts is not None:
            cleared = yield from _expect(problem, problem.maximise(counts, point.parameters))
            if cleared.objective >= point.objective - margin:
                climb.point = cleared

    def _final_objectives(self) -> tuple[float, ...]:
        return tuple(climb.objectives[-1] for climb in self._finished)

    def result(self) -> Fitted:
        problem, climb, point = self._problem, self._shown, self._shown.point
        details = {} if point.statistics is None else problem.details(point.statistics)
        details.setdefault("collapsed", bool(climb.collapses))
        notes = [details.pop("note", "")]
        if self.done and not climb.converged:
            made = len(climb.objectives) - 1
            cause = (
                "Still climbing" if made == self._options.max_iterations else "Stopped by rounding"
            )
            notes.append(f"{cause} after {made} iterations.")
        if self.done and self._seeds[1:]:
            notes.append(f"The best of {len(self._seeds)} starts.")
        if self._set_aside:
            notes.append(f"Set aside: {len(self._set_aside)} in which a variance fell to nothing.")
        return Fitted(
            model=problem.model(point.parameters),
            log_likelihood=point.log_likelihood,
            method=problem.method,
            history={
                "log_likelihood": np.array(climb.log_likelihoods),
                "objective": np.array(climb.objectives),
            },
            converged=climb.converged,
            note=" ".join(filter(None, notes)),
            **details,
        )
