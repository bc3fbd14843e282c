"""Smoothed covariances for models in which some direction of the state becomes all but certain.

There, each Rauch-Tung-Striebel step magnifies the rounding errors of the one after. The modified
Bryson-Frazier form, P - P L P with an adjoint matrix L, inverts nothing, but loses its digits under
a vague prior. So both are computed, and each step keeps the one whose error is estimated smaller.

See Bierman (1973), "Fixed interval smoothing with discrete measurements".
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.kernels.arrays import Bools, Floats
from pgm_widgets.kernels.jit import kernel, subroutine
from pgm_widgets.kernels.temporal.kalman import (
    Gains,
    System,
    backward,
    factorise,
    forward,
    sandwich,
)

# The share of a variance that the other components leave unexplained, below which care is needed.
_NEARLY_CERTAIN = 1e-5


class Adjoint(NamedTuple):
    """What one step hands to the step before.

    `peaks` has the largest that each diagonal entry of `matrix` has been. `errors` estimates those
    of the smoothed covariance, in units of one rounding. `unsteady` is False at every step.
    """

    matrix: Floats
    peaks: Floats
    errors: Floats
    unsteady: Bools


@kernel
def nearly_singular(covs: Floats, steady: Bools, start: int, stop: int) -> bool:
    """Whether some of these filtered covariances call for `careful_backward`."""
    size = covs.shape[1]
    used, lower, pivots = np.ones(size, np.bool_), np.empty((size, size)), np.empty(size)
    for t in range(start, stop):
        if not steady[t]:
            factorise(covs[t], used, lower, pivots)
            for i in range(size):
                if pivots[i] < _NEARLY_CERTAIN * covs[t, i, i]:
                    return True
    return False


@subroutine
def _step_back(system: System, gains: Gains, adjoint: Adjoint, room: Floats, spare: Floats) -> None:
    """Take the adjoint back through one step's observations, and then through the transition."""
    matrix, size, outer, added = adjoint.matrix, len(adjoint.matrix), spare[0], spare[1]
    for part in range(len(gains.seen) - 1, -1, -1):
        if gains.seen[part] and gains.variance[part] > 0:
            for i in range(size):
                for j in range(size):
                    outer[i, j] = (i == j) - gains.rows[part, i] * gains.gain[part, j]
                    added[i, j] = gains.rows[part, i] * gains.rows[part, j] / gains.variance[part]
            sandwich(outer, matrix, added, room, matrix)
    for i in range(size):
        for j in range(size):
            outer[i, j], added[i, j] = system.transition[j, i], 0.0
    sandwich(outer, matrix, added, room, matrix)
    for i in range(size):
        adjoint.peaks[i] = max(adjoint.peaks[i], matrix[i, i])


@subroutine
def _keep_better(
    adjoint: Adjoint, cov: Floats, gain: Floats, smoothed: Floats, room: Floats, spare: Floats
) -> None:
    """Replace `smoothed`, which came by way of `gain`, if the adjoint gives it more exactly."""
    size, errors, own, other = len(cov), adjoint.errors, spare[0], spare[1]
    for i in range(size):
        reach = 0.0
        for j in range(size):
            reach += abs(cov[i, j]) * np.sqrt(adjoint.peaks[j])
            own[i, j] = other[i, j] = 0.0
        own[i, i], other[i, i] = abs(smoothed[i, i]), cov[i, i] + reach**2
    sandwich(gain, errors, own, room, errors)
    lead = 0.0
    for i in range(size):
        if cov[i, i] > 0:
            lead += (errors[i, i] - other[i, i]) / cov[i, i]
    if lead > 0:
        for i in range(size):
            for j in range(size):
                errors[i, j], own[i, j] = other[i, j], -adjoint.matrix[i, j]
        sandwich(cov, own, cov, room, smoothed)


@kernel
def careful_backward(
    system: System,
    gains: Gains,
    values: Floats,
    first: Bools,
    start: int,
    stop: int,
    means: Floats,
    covs: Floats,
    adjoint: Adjoint,
    smoothed_means: Floats,
    smoothed_covs: Floats,
) -> None:
    """As `kalman.backward`. `gains` is as the filter left it, and is overwritten."""
    size = means.shape[1]
    gain, rest = np.empty((size, size)), np.empty((size, size))
    room, spare = np.empty((2, size, size)), np.empty((2, size, size))
    # The filter is run again on two steps at a time, for the gains of the second.
    two_means, two_covs, totals = np.empty((2, size)), np.empty((2, size, size)), np.empty(2)
    begins, steady = np.zeros(2, np.bool_), np.zeros(2, np.bool_)
    begins[0], unsteady = True, adjoint.unsteady
    for t in range(stop - 1, start - 1, -1):
        backward(
            system,
            first,
            t,
            t + 1,
            means,
            covs,
            unsteady,
            gain,
            rest,
            smoothed_means,
            smoothed_covs,
        )
        for i in range(size):
            two_means[0, i] = means[t, i]
            for j in range(size):
                two_covs[0, i, j] = covs[t, i, j]
                if first[t + 1]:
                    adjoint.matrix[i, j] = adjoint.errors[i, j] = adjoint.peaks[i] = 0.0
        if not first[t + 1]:
            two, one = values[t : t + 2], len(begins) - 1
            forward(system, gains, two, begins, one, one + 1, two_means, two_covs, steady, totals)
            _step_back(system, gains, adjoint, room, spare)
            _keep_better(adjoint, covs[t], gain, smoothed_covs[t], room, spare)
