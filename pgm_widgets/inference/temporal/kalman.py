"""The Kalman filter, with the Rauch-Tung-Striebel smoother.

`KalmanRun.script` has the two loops. Their bodies are compiled: _loops/kalman.py has a function for
each line of them, and _loops/roots.py the arithmetic on square roots of covariances.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, cast

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.memory import ALWAYS_AFFORDABLE, check_memory, empty_in_whole_pages
from pgm_widgets.core.run import Pausing, Script, Step
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Task
from pgm_widgets.inference.exact.consistency import impossible_evidence
from pgm_widgets.inference.temporal._loops import kalman
from pgm_widgets.inference.temporal._loops.householder import ROOM, triangularise
from pgm_widgets.inference.temporal._loops.roots import LANES, padded, padded_zeros
from pgm_widgets.inference.temporal.engine import TemporalEngine, TemporalQuery
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.records import Filtered, Smoothed
from pgm_widgets.inference.temporal.results import Beliefs, Kind, TemporalPosterior, without_context
from pgm_widgets.inference.temporal.two_passes import TwoPasses, block_length
from pgm_widgets.models.base import Model
from pgm_widgets.models.temporal.base import TemporalModel, at
from pgm_widgets.models.temporal.gaussian import Moments, square_root
from pgm_widgets.models.temporal.linear_gaussian import LinearGaussianModel


@dataclass(frozen=True, repr=False)
class KalmanFilter(TemporalEngine):
    """Exact filtering and smoothing of a `LinearGaussianModel`.

    With transition A, emission H and their noises Q and R, each step predicts m = A m and
    P = A P A' + Q, and then corrects by the gain K = P H' (H P H' + R)^-1: m += K (y - H m) and
    P -= K H P. The smoother goes back with the gain P_filtered A' P_predicted^-1. Both work on
    square roots of P, which give that gain without the inverse.

    With `smooth=False` only the filter runs, in about half the time. The smoothed moments are then
    worked out if they are read.

    Särkkä, Bayesian Filtering and Smoothing (2013), sections 4.3 and 8.2.

    >>> import pgm_widgets as pgm
    >>> walk = pgm.LinearGaussianModel(
    ...     initial_mean=0, initial_cov=1, transition_cov=1, emission_cov=1
    ... )
    >>> pgm.infer(walk, [2, None, 8], engine=KalmanFilter()).filtered.mean.round(3).tolist()
    [[1.0], [1.0], [6.0]]
    """

    smooth: bool = setting(True, "Also smooth. If not, that waits until it is wanted.")

    exact: ClassVar[bool] = True
    models: ClassVar[type[TemporalModel]] = LinearGaussianModel
    needs: ClassVar[str] = "a LinearGaussianModel"

    def unsuitable(self, model: Model, task: Task = "marginals") -> str | None:
        if task == "most_probable" and isinstance(model, LinearGaussianModel):
            return "A Gaussian's most probable path is its mean: read infer(...).smoothed.mean."
        return super().unsuitable(model, task)

    def start(self, query: TemporalQuery) -> "KalmanRun":
        return KalmanRun(query, self.smooth)


@dataclass(frozen=True, eq=False)
class _FromRoots:
    """Stands for the filtered `Moments`. The covariance at step t has the root at `slots[t]`."""

    mean: Floats
    slots: Ints
    roots: Floats

    def __getitem__(self, steps: int | slice) -> Moments:
        slots = np.asarray(self.slots[steps])
        first, last = slots.flat[[0, -1]] if slots.size else (0, -1)
        roots = self.roots[first : last + 1]
        return Moments(self.mean[steps], (roots.mT @ roots)[slots - first])


class KalmanRun(TwoPasses):
    def script(self) -> Script:
        # For each step t, with m and P the state's mean and covariance:
        #   predict   m = A m,  P = A P A' + Q          (at step 0, take the prior)
        #   correct   S = H P H' + R,  K = P H' / S     (with the components that are seen)
        #             m += K (y[t] - H m),  P -= K H P
        #   and log Z gains log N(y[t] - H m; 0, S), taken before the correction.
        # In the kernel: `_predict_mean`, `_predict_root`, `_correct_root` and `_correct_mean`.
        yield self.each_step_forwards(self._predict_and_correct, self._filtered)
        # From the last step back, with G = P[t] A' / (the P predicted for t + 1):
        #   smoothed m[t] = m[t] + G (smoothed m[t+1] - predicted m[t+1])
        #   smoothed P[t] = P[t] + G (smoothed P[t+1] - predicted P[t+1]) G'
        # `smooth` reaches the same m and P without forming G; its file's docstring shows how.
        if self.goes_back:
            yield self.each_step_backwards(self._smooth, self._smoothed)

    def __init__(
        self, query: TemporalQuery, goes_back: bool = True, keeps_covs: bool = True
    ) -> None:
        model, steps = query.model, query.observations.steps
        parts, size = model.emission.shape
        self._cost, self.goes_back = 2 * size**3 + 3 * parts * size**2 + parts**2, goes_back
        super().__init__(query, block_length(self._cost))
        # Large covariances that the way back has the roots of are found only if they are read.
        keeps_covs = keeps_covs and not (goes_back and size > LANES)
        self._bytes = 8 * steps * size * (size * keeps_covs + 1 + goes_back * (size + 1))
        self._bytes_per_slot, self._afforded = 16 * size**2 * goes_back, 0
        self._check_memory(slots=1)
        self._system = model.plans.get("kalman", partial(_system, model))
        width = 2 * size if goes_back else size
        joint, rows, gain, reflections, room = padded_zeros(
            (2 * size, width),
            (parts, size),
            (parts, width),
            ROOM,
            (4 * size, size),
        )
        self._gains = kalman.Gains(
            joint,
            np.zeros(parts, np.bool_),
            np.zeros((parts, parts)),
            np.zeros(parts),
            rows,
            gain,
            np.zeros(parts),
            np.zeros(parts),
            np.zeros(parts),
            np.zeros((5, size + LANES)),
            reflections,
        )
        self._room = room.reshape(4, size, -1)
        self._steady, self._log_totals = False, np.empty(steps)
        # An array that is not wanted has no rows.
        self._means, no_matrices = np.empty((steps, size)), np.empty((0, size, size))
        self._covs = empty_in_whole_pages(steps, size, size) if keeps_covs else no_matrices
        self._smoothed_means, matrices = np.empty((steps * goes_back, size)), [no_matrices] * 3
        if goes_back:
            matrices = [empty_in_whole_pages(steps, size, size) for _ in matrices]
            self._sources = np.empty(size), padded_zeros((2 * size, size))[0]
        self._way_back = kalman.WayBack(np.empty(steps, np.int64), *matrices)

    @property
    def _beliefs(self) -> dict[str, Moments | _FromRoots]:
        means, covs, (slots, roots, _, smoothed_covs) = self._means, self._covs, self._way_back
        filtered = Moments(means, covs) if len(covs) else _FromRoots(means, slots, roots)
        return {"filtered": filtered, "smoothed": Moments(self._smoothed_means, smoothed_covs)}

    def _predict_and_correct(self, start: int, stop: int) -> int:
        observations = self.query.observations
        assert observations.values is not None
        given = (self._system, self._gains, observations.values, observations.first, start, stop)
        written = (self._means, self._covs, self._way_back, self._smoothed_means, self._log_totals)
        stuck, self._steady = kalman.predict_and_correct(*given, *written, self._room, self._steady)
        if stuck >= 0:
            place = self.query.place(stuck)
            findings = {
                at(name, observations.first_step + place["time"]): str(y)
                for name, y in place["findings"].items()
            }
            raise impossible_evidence(
                findings, f" of sequence {place['sequence']}" * self.query.many
            )
        if stuck == kalman.OVERFLOWED:
            raise ModelError("The hidden state grows past the largest number; see its transition.")
        self._check_memory(slots=self._way_back.slot.item(stop - 1) + 1)
        return stop

    def _smooth(self, start: int, stop: int) -> None:
        given = (self.query.observations.first, start, stop, self._means, self._way_back)
        written = (*self._sources, self._smoothed_means, self._way_back.rest, self._room)
        self._steady = kalman.smooth(*given, *written, self._gains.reflections, self._steady)

    def _check_memory(self, slots: int) -> None:
        needed = self._bytes + self._bytes_per_slot * slots
        if needed > self._afforded + ALWAYS_AFFORDABLE:
            size = len(self.query.model.transition)
            check_memory(f"{self._steps:,} steps of {size:,} components", needed)
            self._afforded = needed

    def log_likelihood(self) -> Pausing[float]:
        """Filter from the first step to the last, for callers that need no moves and no answer."""
        for start in range(0, self._steps, self.block):
            if start:
                yield
            self._predict_and_correct(start, min(start + self.block, self._steps))
        observations, totals = self.query.observations, self._log_totals
        is_weighted = observations.weights is not None
        return float(np.add.reduce(totals * observations.step_weights if is_weighted else totals))

    def result(self) -> Any:
        beliefs = self._beliefs
        resume = partial(_resume, beliefs["filtered"])
        return self.posteriors(partial(_read, beliefs), _forecast, self._log_totals, resume)

    def _filtered(self, step: int) -> Step:
        model, filtered = self.query.model, self._beliefs["filtered"]
        predicted = Moments(model.initial_mean, model.initial_cov)
        if not self.query.observations.first[step]:
            before, moves = filtered[step - 1], model.transition
            mean = moves @ before.mean + model.transition_offset
            predicted = Moments(mean, moves @ before.cov @ moves.T + model.transition_cov)
        return Filtered(
            predicted={model.hidden[0]: predicted},
            filtered={model.hidden[0]: filtered[step]},
            log_likelihood=float(self._log_totals[step]),
            cost=self._cost,
            **self.query.place(step),
        )

    def _smoothed(self, step: int) -> Step:
        name = self.query.model.hidden[0]
        filtered, smoothed = ({name: moments[step]} for moments in self._beliefs.values())
        return Smoothed(
            filtered=filtered, smoothed=smoothed, cost=self._cost, **self.query.place(step)
        )


def _system(model: LinearGaussianModel) -> kalman.System:
    arrays = {name: array.copy() for name, array in model.parameters.items()}
    (room,) = padded_zeros(ROOM)
    for name in "initial", "transition":
        root = arrays[f"{name}_root"] = padded(square_root(arrays.pop(f"{name}_cov")).T)
        triangularise(root, len(root), len(root), room)
    return kalman.System(transposed_transition=padded(model.transition.T), **arrays)


def _read(
    moments: dict[str, Moments | _FromRoots], kind: Kind, variable: str, steps: slice
) -> Moments:
    return moments[kind][steps]


def _starting_from(belief: Moments, observations: Observations) -> Observations:
    root, model = square_root(belief.cov), cast(LinearGaussianModel, observations.model)
    restarted = model.replace({"initial_mean": belief.mean, "initial_cov": root @ root.T})
    return replace(observations, model=restarted)


def _resume(
    filtered: Moments | _FromRoots, last: int, joined: Observations, later: Observations
) -> TemporalPosterior:
    """The last belief is the prior of the first step of `joined`, which so needs no reading."""
    assert joined.values is not None
    values = joined.values.copy()
    values[0] = np.nan
    restarted = _starting_from(filtered[last], replace(joined, values=values))
    whole = KalmanRun(TemporalQuery(restarted)).finish()
    by_step: Any = partial(dict, log_z=whole.history["log_z"][1:])
    return without_context(replace(whole, by_step=by_step), later)


def _forecast(posterior: TemporalPosterior, steps: int) -> Callable[[str], Beliefs]:
    """Carry on without findings: from the last belief if there is one yet, else from the start."""
    observations, last, belief = posterior.observations, posterior.steps, posterior.filtered[-1]
    if np.isnan(belief.mean).any():
        later = observations.window(slice(0, last), steps)
    else:
        later = _starting_from(belief, observations.window(slice(last, last), steps + 1))
    ahead = KalmanRun(TemporalQuery(later)).finish()
    return lambda variable: ahead[variable].filtered[-steps:]
