"""Gaussian emissions, whose covariances may be held diagonal or shared by all the states."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.frozen import frozen
from pgm_widgets.models.temporal.emissions.base import Backwards, Emission, Place
from pgm_widgets.models.temporal.gaussian import (
    COMPONENT,
    Moments,
    covariance,
    finite,
    patterns,
    regression,
    square_root,
    whitening,
)


class NormalNoise(Emission):
    """Emissions that are a mean plus normal noise, whose covariance in state i is `cov[i]`."""

    cov: Any
    diagonal: bool
    tied: bool

    def __post_init__(self) -> None:
        for name in ("diagonal", "tied"):
            if not isinstance(value := getattr(self, name), bool | np.bool_):
                raise ModelError(f"{name} must be True or False, not {value!r}.")

    @property
    def constraints(self) -> list[str]:
        return [name for name in ("tied", "diagonal") if getattr(self, name)]

    @property
    def description(self) -> str:
        return " ".join([*self.constraints, super().description])

    @property
    def is_independent(self) -> bool:
        """Whether the variances are all there is to each covariance."""
        return bool(self.diagonal or self.cov.shape[1] == 1)

    @property
    def variances(self) -> Floats:
        return np.diagonal(self.cov, axis1=1, axis2=2)

    def _noise_summary(self) -> dict[str, Floats]:
        return {" ".join([*self.constraints, "variances"]): self.variances}

    def _axes(self, part: str, hidden: str, count: int) -> list[str]:
        if part == "cov" and self.tied and count < 3:
            return [COMPONENT] * count
        return super()._axes(part, hidden, count)

    def _checked_cov(self, place: Place, given: Floats, size: int) -> Floats:
        title, states = f"The cov of {place.title}", place.states
        if self.tied and given.ndim < 3:
            cov = np.array([covariance(f"{title}, being tied,", given, size, True)] * len(states))
        elif given.ndim and len(given) != len(states):
            raise ModelError(f"{place.title} needs a cov for each of the {len(states)} states.")
        else:
            each = zip(states, given if given.ndim else [given] * len(states), strict=True)
            cov = np.array([covariance(f"{title} in state {s}", c, size, True) for s, c in each])
        for state, matrix in zip(states, cov, strict=True):
            if self.diagonal and np.count_nonzero(matrix) > size:
                raise ModelError(f"{title} is to be diagonal, but in state {state} it is not.")
            if self.tied and (matrix != cov[0]).any():
                raise ModelError(f"{title} is tied, but differs in states {states[0]} and {state}.")
        return finite(title, cov)

    def count_parameters(self, states: int, size: int) -> int:
        each_cov = size if self.diagonal else size * (size + 1) // 2
        return states * size * (1 + self.lags * size) + (1 if self.tied else states) * each_cov

    def _draw_noise(self, rng: np.random.Generator, states: Any) -> Floats:
        noise = rng.standard_normal((*states.shape, self.cov.shape[1]))
        for state, root in enumerate(square_root(self.cov)):
            noise[states == state] = noise[states == state] @ root.T
        return noise


@dataclass(frozen=True, eq=False)
class Gaussian(NormalNoise):
    """The emissions of an `HMM`: in hidden state i, the observation is N(mean[i], cov[i]).

    `mean` has a number or a vector per state. `cov` has, per state, a variance, a vector of
    variances or a covariance matrix; one number serves all. `Gaussian()` leaves both to `fit`.
    Labels are matched to the states, and the components' labels to those of `mean`.
    In a model, `mean` has the shape (states, size) and `cov` (states, size, size).

    With `diagonal`, the components are independent given the state. With `tied`, all states
    share one covariance, and `cov` is that one. `fit` keeps to both.

    >>> import pgm_widgets as pgm
    >>> pgm.HMM(emission=Gaussian([[0, 0], [3, 1]], [1, 4], diagonal=True, tied=True), states=2)
    <HMM: 2 states, tied diagonal Gaussian emissions>
    """

    mean: Any = None
    cov: Any = None
    _: KW_ONLY
    diagonal: bool = False
    tied: bool = False

    parts = ("mean", "cov")
    data_name = "pgm_widgets.learning.temporal.gaussians:GaussianData"

    def _shaped(self, place: Place, *parts: Floats) -> Self:
        mean, cov = parts
        return replace(self, mean=mean, cov=self._checked_cov(place, cov, mean.shape[1]))

    @property
    def order_keys(self) -> Floats:
        return np.hstack([self.mean, self.variances])

    def summary(self) -> dict[str, Floats]:
        return {"means": self.mean, **self._noise_summary()}

    def add_log_densities(self, values: Floats, first: Bools, steps: slice, logs: Floats) -> None:
        import pgm_widgets.models.temporal.emissions._loops as loops

        values = values[steps]
        if self.is_independent:
            loops.independent_log_densities(values, self.mean, self.cov, logs)
            return
        for seen, rows in patterns(values):
            if count := np.count_nonzero(seen):
                whitened = self._whitened if count == len(seen) else self._whitening(seen)
                loops.gaussian_log_densities(values, rows, self.mean, *whitened, logs)

    @cached_property
    def _whitened(self) -> tuple[Floats, Floats]:
        return self._whitening(np.ones(self.cov.shape[1], np.bool_))

    def _whitening(self, seen: Bools) -> tuple[Floats, Floats]:
        """Always read-only, as a plan would leave it, or the kernel would be compiled twice."""
        return frozen(whitening(self.cov, seen))

    def moments(self, values: Floats, beliefs: Floats, backwards: Backwards) -> Moments:
        mean, cov = np.empty(values.shape), np.empty((*values.shape, values.shape[1]))
        for seen, steps in patterns(values):
            gain, rest = regression(self.cov, seen)
            surprises = np.nan_to_num(values[steps])[:, None] - self.mean
            by_state = self.mean + np.einsum("sij,tsj->tsi", gain, surprises)
            mean[steps] = np.einsum("ts,tsi->ti", beliefs[steps], by_state)
            spread = (by_state - mean[steps, None]) * ~seen
            cov[steps] = np.einsum("ts,tsi,tsj->tij", beliefs[steps], spread, spread)
            cov[steps] += np.tensordot(beliefs[steps], rest, 1)
        return Moments(mean, cov)

    def draw(self, rng: np.random.Generator, states: Any, given: Floats) -> Floats:
        values = self._draw_noise(rng, states) + self.mean[states]
        # A free draw, moved by the regression on its miss, is a draw given what was seen.
        for seen, steps in patterns(given):
            if seen.any():
                gains, wanted = regression(self.cov, seen)[0][states[steps]], given[steps, None]
                moves = np.einsum("tnij,tnj->tni", gains, np.nan_to_num(wanted) - values[steps])
                values[steps] = np.where(seen, wanted, values[steps] + moves)
        return values
