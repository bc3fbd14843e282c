"""Estimating Gaussian emissions from observations that are shared out among the states."""

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.learning._counting_loops import add_scatter
from pgm_widgets.learning.gaussians import LEAST_VARIANCE, bulk, far_apart, variance_floor
from pgm_widgets.learning.temporal._loops import independent_moments
from pgm_widgets.learning.temporal.emission_data import NO_WEIGHT, SEEDING_POINTS, EmissionData
from pgm_widgets.models.temporal.emissions.gaussian import Gaussian
from pgm_widgets.models.temporal.gaussian import (
    correlations,
    patterns,
    regression,
    whitening,
)

# Correlations with an eigenvalue below this are those of points on one line, but for rounding.
_SINGULAR = 1e-13


class Shares(NamedTuple):
    """By state: the weight of its observations, their mean, and the covariance of the noise.

    `parts` has the emissions' other numbers, at their most likely.
    """

    weight: Floats
    mean: Floats
    cov: Floats
    parts: dict[str, Floats]


def weighted_moments(components: Floats, weights: Floats, totals: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of the points, under each column of `weights`."""
    means = np.ascontiguousarray((components @ weights / totals).T)
    errors, cov = np.zeros(means.shape), np.zeros((*means.shape, len(components)))
    add_scatter(components, np.ascontiguousarray(weights), means, errors, cov)
    # The offsets are what rounding left in each mean. Without it, equal points have no variance.
    errors /= totals[:, None]
    cov = cov / totals[:, None, None] - errors[:, :, None] * errors[:, None]
    return means + errors, np.where(np.eye(len(components)), np.abs(cov), cov)


class NormalData(EmissionData):
    """What emissions with normal noise share: gaps, and the covariance's constraints and floor."""

    def __init__(self, observations: Observations) -> None:
        super().__init__(observations)
        self._gaps = [(seen, rows) for seen, rows in patterns(self._values) if not seen.all()]

    @property
    def is_partial(self) -> bool:
        return bool(self._gaps)

    def _completed(self, means: Floats, cov: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The components in one state, each missing one at its mean given the others.

        Also the weighted sum of the covariances that this leaves out.
        """
        components, unknown = self._components.copy(), np.zeros(cov.shape)
        for seen, rows in self._gaps:
            gain, rest = regression(cov, seen)
            centres = np.broadcast_to(means, components.shape)[:, rows]
            expected = centres + gain[:, seen] @ (self._values[rows].T - centres)[seen]
            components[np.ix_(~seen, rows)] = expected[~seen]
            unknown += weights[rows].sum() * rest
        return components, unknown

    def _constrained(self, cov: Floats, totals: Floats) -> Floats:
        """The most likely covariances of the form that the model asks for."""
        if self._given.tied:
            cov = np.broadcast_to(np.tensordot(totals / totals.sum(), cov, 1), cov.shape)
        return np.where(np.eye(cov.shape[1]), cov, 0) if self._given.diagonal else cov

    def estimate(self, shares: Shares, before: Any) -> Any:
        """The most likely emissions, with a floor under the covariances that have collapsed."""
        if before.is_independent and not np.count_nonzero(self._are_thin(shares)):
            return before.with_parts({"cov": shares.cov, **shares.parts})
        cov = shares.cov.copy()
        for state, floored in self.collapsed(shares).items():
            # A floor that fits worse than what the state had would lower the likelihood.
            rivals = np.array([floored, before.cov[state]])
            whiteners, constants = whitening(rivals, np.ones(len(floored), np.bool_))
            fits = constants - np.einsum("rij,jk,rik->r", whiteners, cov[state], whiteners) / 2
            cov[state] = rivals[fits.argmax()]
        if before.tied:
            cov[:] = cov[shares.weight.argmax()]
        return before.with_parts({"cov": (cov + cov.mT) / 2, **shares.parts})

    def collapsed(self, shares: Shares) -> dict[int, Floats]:
        """The states whose observations lie on one value or one line, each with a floored cov."""
        variances, thin = shares.cov.diagonal(0, 1, 2), self._are_thin(shares)
        is_independent = self._given.diagonal or thin.shape[1] == 1
        if is_independent and not np.count_nonzero(thin):
            return {}
        floors = np.zeros(variances.shape)
        for state, part in np.argwhere(thin):
            floors[state, part] = variance_floor(self._levels[part], shares.mean[state, part])
        raised = (floors - variances).clip(0)
        cov = shares.cov + raised[:, None] * np.eye(raised.shape[1])
        if is_independent:
            return {state: cov[state] for state in np.flatnonzero(raised.any(axis=1)).tolist()}
        spread, scaled = correlations(cov)
        lengths, axes = np.linalg.eigh(scaled)
        flat = lengths < _SINGULAR
        axes = axes * spread[..., None]
        cov += LEAST_VARIANCE * (axes * flat[:, None]) @ axes.mT
        states = np.flatnonzero((flat | (raised > 0)).any(axis=1))
        return {state: cov[state] for state in states.tolist()}

    @cached_property
    def _levels(self) -> list[Floats]:
        return [np.unique(values[~np.isnan(values)]) for values in self._components]

    def _are_thin(self, shares: Shares) -> Bools:
        """By state and component, whether the variance is low enough for a floor to matter."""
        return shares.cov.diagonal(0, 1, 2) <= self._highest_floors

    @cached_property
    def _highest_floors(self) -> Floats:
        ranges = np.fmax.reduce(self._components, 1) - np.fmin.reduce(self._components, 1)
        return LEAST_VARIANCE * ranges**2

    @cached_property
    def _bulk(self) -> tuple[Floats, Floats]:
        return bulk(self._components)


class GaussianData(NormalData):
    def seeded(self, rng: np.random.Generator, states: int) -> Gaussian:
        """Means at observations that lie far apart, as k-means++ picks them."""
        centre, scale = self._bulk
        points = self._values[rng.choice(len(self._values), SEEDING_POINTS)]
        means = far_apart(rng, np.where(np.isnan(points), centre, points), states, scale)
        # A state much wider than the way to its neighbour could not be told from it.
        apart = np.square((means[:, None] - means) / scale).sum(axis=-1)
        widths = np.where(apart > 0, 4 * apart, np.inf).min(axis=1).clip(max=1 / states)
        cov = self._constrained(widths[:, None, None] * np.diag(scale**2), np.ones(states))
        return replace(self._given, mean=means, cov=cov)

    def shares(self, beliefs: Floats, emission: Gaussian) -> Shares:
        """A missing component counts by its distribution given the others."""
        weights, mean, cov = self._weights(beliefs), emission.mean.copy(), emission.cov.copy()
        if emission.is_independent and not self._gaps:
            totals, weights = np.empty(len(mean)), np.ascontiguousarray(weights)
            independent_moments(self._components, weights, NO_WEIGHT, totals, mean, cov)
            cov = self._constrained(cov, totals) if emission.tied else cov
            return Shares(totals, mean, cov, {"mean": mean})
        totals = np.ones(len(weights)) @ weights
        used = totals > NO_WEIGHT
        if self._gaps:
            for state in np.flatnonzero(used):
                share = weights[:, [state]], totals[[state]]
                filled, unknown = self._completed(mean[state, :, None], cov[state], share[0])
                (mean[state],), (scatter,) = weighted_moments(filled, *share)
                cov[state] = scatter + unknown / totals[state]
        else:
            found = weighted_moments(self._components, weights, np.where(used, totals, 1))
            mean[used], cov[used] = (part[used] for part in found)
        return Shares(totals, mean, self._constrained(cov, totals), {"mean": mean})
