"""Estimating Gaussian emissions from observations that are shared out among the states."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.errors import DataError
from pgm_widgets.inference.temporal.emissions import patterns, regression
from pgm_widgets.kernels.arrays import Floats, Ints
from pgm_widgets.models.temporal.gaussian import Gaussian

# The least variance, as a share of the data's. A state on one point has an endless likelihood.
LEAST_VARIANCE = 1e-9
_SEEDING_POINTS = 2000
_BLOCK_ENTRIES = 2**18


class Sums(NamedTuple):
    """By state: the weight of its observations, their sum, and the sum of their outer products."""

    weight: Floats
    first: Floats
    second: Floats


class GaussianData:
    """Observations, centred and scaled so that sums of squares keep their digits."""

    def __init__(self, name: str, values: Floats) -> None:
        if np.isnan(values).all(axis=0).any():
            raise DataError(f"{name}, or a component of it, is never observed.")
        self._centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0)
        self._scale = np.where(spread > 0, spread, 1)
        self._terms = np.ones((1 + values.shape[1], len(values)))
        self._terms[1:] = np.nan_to_num((values - self._centre) / self._scale).T
        self._patterns = [(seen, steps) for seen, steps in patterns(values) if seen.any()]

    @property
    def is_partial(self) -> bool:
        """Whether some step has only some of its components."""
        return not all(seen.all() for seen, _ in self._patterns)

    def seeded(self, rng: np.random.Generator, states: int) -> Gaussian:
        """Means at observations that lie far apart, as k-means++ picks them."""
        observed = np.concatenate([steps for _, steps in self._patterns])
        points = self._terms[1:, rng.choice(observed, _SEEDING_POINTS)].T
        means, gaps = [], np.ones(len(points))
        for state in range(states):
            means.append(points[rng.choice(len(points), p=gaps / gaps.sum())])
            new = np.square(points - means[-1]).sum(axis=1) + 1e-12
            gaps = np.minimum(gaps, new) if state else new
        size = points.shape[1]
        return self._unscaled(np.array(means), np.tile(np.eye(size) / states, (states, 1, 1)))

    def sums(self, beliefs: Floats, emission: Gaussian) -> Sums:
        """Expected sums. A missing component counts by its distribution given the others."""
        mean, cov = self._scaled(emission)
        total = Sums(np.zeros(len(mean)), np.zeros(mean.shape), np.zeros(cov.shape))
        for seen, steps in self._patterns:
            gain, rest = regression(cov, seen)
            shift = mean - np.einsum("sij,sj->si", gain, mean)
            block = max(1, _BLOCK_ENTRIES // len(self._terms) ** 2)
            for start in range(0, len(steps), block):
                weight, first, second = self._raw_sums(beliefs, steps[start : start + block])
                first = np.einsum("sij,sj->si", gain, first)
                cross = (first + weight[:, None] * shift / 2)[:, :, None] * shift[:, None]
                total.weight[:] += weight
                total.first[:] += first + weight[:, None] * shift
                total.second[:] += gain @ second @ gain.mT + cross + cross.mT
                total.second[:] += weight[:, None, None] * rest
        return total

    def estimate(self, sums: Sums, fallback: Gaussian) -> Gaussian:
        """The most likely means and covariances. A state with no weight keeps `fallback`'s."""
        (mean, cov), used = self._scaled(fallback), sums.weight > 1e-100
        mean[used] = sums.first[used] / sums.weight[used, None]
        cov[used] = sums.second[used] / sums.weight[used, None, None]
        cov[used] -= mean[used, :, None] * mean[used, None]
        variances, axes = np.linalg.eigh(cov)
        return self._unscaled(mean, axes * variances.clip(LEAST_VARIANCE)[:, None] @ axes.mT)

    def collapsed(self, emission: Gaussian) -> list[int]:
        """The states whose variance has fallen to the floor."""
        lowest = np.linalg.eigvalsh(self._scaled(emission)[1])[:, 0]
        return np.flatnonzero(lowest < 2 * LEAST_VARIANCE).tolist()

    def _raw_sums(self, beliefs: Floats, steps: Ints) -> Sums:
        unbroken = steps[-1] - steps[0] + 1 == len(steps)
        own = slice(steps[0], steps[-1] + 1) if unbroken else steps
        # With a 1 in front, the outer products hold the weights and the plain sums too.
        terms = self._terms[:, own]
        sums = (terms[:, None] * terms).reshape(-1, len(steps)) @ beliefs[own]
        sums = sums.T.reshape(-1, len(terms), len(terms))
        return Sums(sums[:, 0, 0], sums[:, 0, 1:], sums[:, 1:, 1:])

    def _scaled(self, emission: Gaussian) -> tuple[Floats, Floats]:
        units = np.outer(self._scale, self._scale)
        return (emission.mean - self._centre) / self._scale, emission.cov / units

    def _unscaled(self, mean: Floats, cov: Floats) -> Gaussian:
        return Gaussian(mean * self._scale + self._centre, cov * np.outer(self._scale, self._scale))
