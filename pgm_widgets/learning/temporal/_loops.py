"""The sums over all steps that an M-step needs."""

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import inner_loop, kernel

_BATCH = 256


@kernel
def independent_moments(
    components: Floats, weights: Floats, least: float, totals: Floats, means: Floats, cov: Floats
) -> None:
    """Each state's total weight, and the weighted means and variances of the points.

    A point is a column of `components`, and a row of `weights`. `means` and `cov` come with the
    last estimates, which a state keeps unless it weighs more than `least`.
    """
    states, size = means.shape
    sums, by_state = np.empty((2, states, size)), np.empty((states, _BATCH))
    # Squares about the last means will do, unless a mean moves by more than its spread. Then
    # digits would cancel, so the means are found from 0, and the squares taken about those.
    for attempt in range(3):
        _sum_powers(components, weights, means, by_state, totals, sums)
        is_near = True
        for state in range(states):
            for part in range(size if totals[state] > least else 0):
                shift = sums[0, state, part] / totals[state]
                variance = sums[1, state, part] / totals[state] - shift * shift
                means[state, part] += shift
                cov[state, part, part] = abs(variance)
                is_near &= shift * shift <= variance < np.inf
        if attempt == 0:
            if is_near:
                return
            for state in range(states):
                for part in range(size if totals[state] > least else 0):
                    means[state, part] = 0.0


@inner_loop
def _sum_powers(
    components: Floats,
    weights: Floats,
    means: Floats,
    by_state: Floats,
    totals: Floats,
    sums: Floats,
) -> None:
    """By state and component: the weighted sums of the offsets from `means`, and of squares."""
    states, size = np.uint64(len(means)), np.uint64(len(components))
    for state in range(states):
        totals[state] = 0.0
        for part in range(size):
            sums[0, state, part] = sums[1, state, part] = 0.0
    for begin in range(0, len(weights), _BATCH):
        start, count = np.uint64(begin), np.uint64(min(_BATCH, len(weights) - begin))
        for state in range(states):
            total = 0.0
            for point in range(count):
                by_state[state, point] = weights[start + point, state]
            for point in range(count):
                total += by_state[state, point]
            totals[state] += total
        for part in range(size):
            for state in range(states):
                mean, offsets, squares = means[state, part], 0.0, 0.0
                for point in range(count):
                    offset = components[part, start + point] - mean
                    offsets += by_state[state, point] * offset
                    squares += by_state[state, point] * offset * offset
                sums[0, state, part] += offsets
                sums[1, state, part] += squares
