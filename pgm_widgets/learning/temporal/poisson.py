"""Estimating Poisson rates from counts that are shared out among the states."""

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.learning.gaussians import far_apart
from pgm_widgets.learning.temporal.emission_data import NO_WEIGHT, SEEDING_POINTS, EmissionData
from pgm_widgets.models.temporal.emissions.poisson import MAX_COUNT, Poisson


class PoissonData(EmissionData):
    def __init__(self, observations: Observations) -> None:
        super().__init__(observations)
        counts = self._components
        self._terms = np.array([np.fmax(counts, 0), ~np.isnan(counts)])

    def seeded(self, rng: np.random.Generator, states: int) -> Poisson:
        """Rates near counts that lie far apart in their square roots, whose noise is even."""
        points = self._values[rng.choice(len(self._values), SEEDING_POINTS)]
        overall = np.nanmean(self._values, axis=0)
        picked = far_apart(rng, np.sqrt(np.where(np.isnan(points), overall, points)), states) ** 2
        # EM could never leave a rate of 0, nor part two states that are alike.
        rates = picked + rng.uniform(0.1, 1, picked.shape) * overall.clip(max=1)
        return Poisson(rates.clip(max=MAX_COUNT))

    def shares(self, beliefs: Floats, emission: Poisson) -> Floats:
        """By component and state: the sum of the counts, and how many were seen."""
        return self._terms @ self._weights(beliefs)

    def estimate(self, shares: Floats, before: Poisson) -> Poisson:
        totals, seen = shares[0].T, shares[1].T
        rates = np.divide(totals, seen, out=before.rate.copy(), where=seen > NO_WEIGHT)
        return before.with_parts({"rate": np.minimum(rates, MAX_COUNT)})
