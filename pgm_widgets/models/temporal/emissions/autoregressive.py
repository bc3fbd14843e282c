"""Autoregressive emissions: each state has its regression on the observations before.

An observation whose lags are not all known, at the start of a sequence or after a gap, is taken
as given: it says nothing about the state, or about the gap. Summing a gap out would take a
Gaussian for every path of states through it.
"""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.errors import ModelError
from pgm_widgets.models.base import counted
from pgm_widgets.models.temporal.emissions.base import Backwards, Place
from pgm_widgets.models.temporal.emissions.gaussian import NormalNoise
from pgm_widgets.models.temporal.gaussian import (
    COMPONENT,
    Moments,
    patterns,
    regression,
    whitening,
)

MAX_LAGS = 100
_LAG = "the lag"


@dataclass(frozen=True, eq=False)
class Autoregressive(NormalNoise):
    """The emissions of an `HMM` whose hidden state switches between autoregressions.

    In state i, y[t] is N(intercept[i] + sum over k of slopes[i, k] y[t-1-k], cov[i]).

    `slopes` has, per state, a number for each lag; or for vectors, a matrix for each lag. `cov`,
    `diagonal` and `tied` are as in `Gaussian`. `Autoregressive(lags=2)` leaves the numbers to
    `fit`. In a model, `slopes` has the shape (states, lags, size, size).

    The first `lags` observations of a sequence, and those after a gap, are taken as given.

    Hamilton, Analysis of time series subject to changes in regime (1990).

    >>> import pgm_widgets as pgm
    >>> switching = Autoregressive(intercept=[0, 1], slopes=[0.9, 0.5], cov=[1, 4])
    >>> hmm = pgm.HMM([1, 0], [[0.5, 0.5], [0.5, 0.5]], switching)
    >>> pgm.infer(hmm, [10.0])["Observation"].predict(1).mean.tolist()
    [[7.5]]
    """

    intercept: Any = None
    slopes: Any = None
    cov: Any = None
    _: KW_ONLY
    lags: Any = None
    diagonal: bool = False
    tied: bool = False

    parts = ("intercept", "slopes", "cov")
    data_name = "pgm_widgets.learning.temporal.autoregressions:AutoregressiveData"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.lags is None and self.slopes is None:
            vars(self)["lags"] = 1
        is_whole = isinstance(self.lags, Integral) and not isinstance(self.lags, bool)
        if self.lags is not None and not (is_whole and 1 <= self.lags <= MAX_LAGS):
            raise ModelError(f"lags must be a whole number, 1 to {MAX_LAGS}, not {self.lags!r}.")

    @property
    def description(self) -> str:
        return " ".join([*self.constraints, f"AR({self.lags})"])

    def _axes(self, part: str, hidden: str, count: int) -> list[str]:
        if part == "slopes" and count % 2 == 0:
            return [hidden, _LAG, COMPONENT, COMPONENT][:count]
        return super()._axes(part, hidden, count)

    def _shaped(self, place: Place, *parts: Floats) -> Self:
        intercept, slopes, cov = parts
        states, size = intercept.shape
        lags = slopes.shape[1] if slopes.ndim in (2, 4) else 1
        shape = (states, self.lags or lags, size, size)
        shorter = [shape[:1], shape[:2]] * (size == 1) + [(states, size, size)]
        if slopes.shape not in [shape, *shorter] or lags != shape[1]:
            raise ModelError(
                f"The slopes of {place.title} have shape {slopes.shape}, but need "
                f"{shape if size > 1 else shape[:2]}: for each state and lag, "
                f"{'a matrix' if size > 1 else 'a number'}."
            )
        cov = self._checked_cov(place, cov, size)
        return replace(self, intercept=intercept, slopes=slopes.reshape(shape), cov=cov, lags=lags)

    @property
    def weights(self) -> Floats:
        """The slopes side by side, shaped (states, size, lags * size), to multiply a `past`."""
        return np.concatenate(list(self.slopes.swapaxes(0, 1)), axis=2)

    @property
    def levels(self) -> Floats:
        """Where each state would settle if it lasted; 0 for one that would not settle."""
        settles = np.abs(np.linalg.eigvals(self._companions)).max(axis=1) < 1 - 1e-9
        levels, pull = np.zeros(self.intercept.shape), np.eye(self.cov.shape[1])
        pull = (pull - self.slopes.sum(axis=1))[settles]
        levels[settles] = np.linalg.solve(pull, self.intercept[settles, :, None])[..., 0]
        return levels

    @property
    def _companions(self) -> Floats:
        """By state, the matrix that takes one step's past to the next one's, but for the noise."""
        states, size, width = self.weights.shape
        companions = np.tile(np.eye(width, k=-size), (states, 1, 1))
        companions[:, :size] = self.weights
        return companions

    @property
    def order_keys(self) -> Floats:
        return np.hstack([self.levels, self.variances])

    def summary(self) -> dict[str, Floats]:
        slopes = {
            f"slopes on {f'component {part} at ' * (self.size != 1)}t-{lag + 1}": (
                self.slopes[:, lag, :, part]
            )
            for lag, part in np.ndindex(self.slopes.shape[1:3])
        }
        return {"intercepts": self.intercept, **slopes, **self._noise_summary()}

    def past(self, values: Floats, first: Bools, steps: slice) -> Floats:
        """For each of `steps`, the observations before it, the latest first. NaN is unknown."""
        times = np.arange(*steps.indices(len(values)))
        past, has_ended = np.empty((len(times), self.lags, values.shape[1])), first[times]
        for lag in range(self.lags):
            times = np.maximum(times - 1, 0)
            past[:, lag] = np.where(has_ended[:, None], np.nan, values[times])
            has_ended = has_ended | first[times]
        return past.reshape(len(times), self.lags * values.shape[1])

    def scored(self, values: Floats, first: Bools) -> Bools:
        steps, has_gap = np.arange(len(values)), np.isnan(values).any(axis=1)
        # Where the unbroken run of observations that leads up to each step began.
        began = np.maximum.accumulate(steps * (first[: len(steps)] | np.roll(has_gap, 1)))
        return super().scored(values, first) & (steps - began >= self.lags)

    def remarks(self, values: Floats, first: Bools) -> list[str]:
        would_count = self.scored(np.zeros((len(values), 1)), first) & super().scored(values, first)
        if lost := int((would_count & ~self.scored(values, first)).sum()):
            return [
                f"Approximate: the likelihood and the states ignore {counted(lost, 'observation')} "
                "just after a gap, where the autoregression has no past to predict from."
            ]
        return []

    def add_log_densities(self, values: Floats, first: Bools, steps: slice, logs: Floats) -> None:
        past = self.past(values, first, steps)
        values = np.where(np.isnan(past).any(axis=1, keepdims=True), np.nan, values[steps])
        for seen, rows in patterns(values):
            if seen.any():
                whiteners, constants = whitening(self.cov, seen)
                means = self.weights @ past[rows].T + self.intercept[..., None]
                white = whiteners @ (np.nan_to_num(values[rows].T) - means)
                logs[rows] += constants - np.einsum("sit,sit->ts", white, white) / 2

    @np.errstate(over="ignore", invalid="ignore")
    def moments(self, values: Floats, beliefs: Floats, backwards: Backwards) -> Moments:
        """Carry through each gap the mean and covariance of the past, given the state."""
        size, has_gap = values.shape[1], np.isnan(values).sum(axis=1) > 0
        found = Moments(values.copy(), np.zeros((*values.shape, size)))
        companions, certain = self._companions, np.zeros(self._companions.shape)
        mean, cov = np.tile(self.levels, self.lags), certain
        recalls_gap = np.convolve(has_gap, np.ones(self.lags))[: len(values)]
        for step in np.flatnonzero(recalls_gap).tolist():
            before = values[max(step - self.lags, 0) : step][::-1].ravel()
            is_scored = step >= self.lags and not np.isnan(before).any()
            if is_scored:
                mean, cov = np.tile(before, (len(mean), 1)), certain
            elif step:
                mean, cov = _mixed(backwards(step), mean, cov)
            mean, cov = _times(companions, mean), companions @ cov @ companions.mT
            mean[:, :size] += self.intercept
            cov[:, :size, :size] += self.cov
            seen = np.flatnonzero(~np.isnan(values[step]))
            if is_scored and len(seen):
                gain, cov[:, :size, :size] = regression(self.cov, ~np.isnan(values[step]))
                mean[:, :size] += _times(gain, np.nan_to_num(values[step]) - mean[:, :size])
            mean[:, seen], cov[:, seen], cov[:, :, seen] = values[step, seen], 0, 0
            if has_gap[step]:
                now = _mixed(beliefs[step, None], mean[:, :size], cov[:, :size, :size])
                (found.mean[step],), (found.cov[step],) = now
        return found

    def draw(self, rng: np.random.Generator, states: Any, given: Floats) -> Floats:
        """Before step 0, a sequence rests at the level of its first state."""
        from pgm_widgets.models.temporal.emissions._loops import autoregress

        values = self._draw_noise(rng, states) + self.intercept[states]
        # What each step does with its miss, where some of it was seen: an index into `gains`.
        gains, kinds = [np.zeros(self.cov.shape)], np.zeros(len(given), np.int64)
        scored = self.scored(given, np.arange(len(given)) == 0)
        for seen, steps in patterns(given):
            kinds[steps] = len(gains) * scored[steps]
            gains.append(regression(self.cov, seen)[0])
        paths = np.ascontiguousarray(states, np.int32)
        autoregress(paths, self.slopes, self.levels, given, np.array(gains), kinds, values)
        if not np.isfinite(values).all():
            raise ModelError("These autoregressions grow past 1e308. Draw fewer steps.")
        return values


def _mixed(weights: Floats, mean: Floats, cov: Floats) -> tuple[Floats, Floats]:
    """The moments of the mixture that each row of `weights` makes of the states' Gaussians."""
    centre = weights @ mean
    spread = mean - centre[:, None]
    between = (weights[..., None] * spread).mT @ spread
    return centre, np.tensordot(weights, cov, 1) + between


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]
