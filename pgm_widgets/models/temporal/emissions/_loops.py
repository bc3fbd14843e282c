"""The emissions' densities and draws, step by step."""

from math import lgamma

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import kernel

_BATCH = 256
_ONE = np.uint64(1)
_LOG_FACTORIALS = np.array([lgamma(count + 1) for count in range(4096)])


@kernel
def gaussian_log_densities(
    values: Floats, steps: Ints, means: Floats, whiteners: Floats, constants: Floats, logs: Floats
) -> None:
    """Add log N(values[t]; each state's mean and covariance) to `logs[t]`, for t in `steps`.

    `whiteners[state]` is the inverse of the covariance's Cholesky factor, with zeros for the
    components that these steps lack.
    """
    states, size = means.shape
    # The inner loops run along a batch of steps, however few the states and components are.
    batch, white, total = np.empty((size, _BATCH)), np.empty(_BATCH), np.empty(_BATCH)
    for begin in range(0, len(steps), _BATCH):
        chosen = steps[begin : begin + _BATCH]
        count = np.uint64(len(chosen))
        for column in range(np.uint64(size)):
            for at in range(count):
                value = values[np.uint64(chosen[at]), column]
                batch[column, at] = 0.0 if np.isnan(value) else value
        for state in range(np.uint64(states)):
            for at in range(count):
                total[at], white[at] = constants[state], 0.0
            for row in range(np.uint64(size)):
                for column in range(row + _ONE):
                    weight, mean = whiteners[state, row, column], means[state, column]
                    for at in range(count):
                        white[at] += weight * (batch[column, at] - mean)
                for at in range(count):
                    total[at], white[at] = total[at] - 0.5 * white[at] * white[at], 0.0
            for at in range(count):
                logs[np.uint64(chosen[at]), state] += total[at]


@kernel
def independent_log_densities(values: Floats, means: Floats, cov: Floats, logs: Floats) -> None:
    """Add to `logs[t]` the log densities of the components of `values[t]` that are not NaN."""
    states, size = means.shape
    scales, constants = np.empty((states, size)), np.empty((states, size))
    for state in range(states):
        for part in range(size):
            scales[state, part] = np.sqrt(0.5) / np.sqrt(cov[state, part, part])
            constants[state, part] = np.log(scales[state, part] / np.sqrt(np.pi))
    column, totals = np.empty(_BATCH), np.empty((states, _BATCH))
    for begin in range(0, len(values), _BATCH):
        count = np.uint64(min(_BATCH, len(values) - begin))
        batch, sums = values[begin:], logs[begin:]
        totals[:] = 0.0
        for part in range(np.uint64(size)):
            for at in range(count):
                column[at] = batch[at, part]
            for state in range(np.uint64(states)):
                mean, scale = means[state, part], scales[state, part]
                constant = constants[state, part]
                for at in range(count):
                    white = (column[at] - mean) * scale
                    totals[state, at] += 0.0 if np.isnan(white) else constant - white * white
        for state in range(np.uint64(states)):
            for at in range(count):
                sums[at, state] += totals[state, at]


@kernel
def poisson_log_probabilities(counts: Floats, rates: Floats, logs: Floats) -> None:
    """Add log P(counts[t]; each state's rates) to `logs[t]`."""
    states, size = rates.shape
    for part in range(np.uint64(size)):
        rate, log_rate = np.empty(states), np.empty(states)
        for state in range(np.uint64(states)):
            rate[state], log_rate[state] = rates[state, part], np.log(rates[state, part])
        for t in range(np.uint64(len(counts))):
            count = counts[t, part]
            if count == 0:
                for state in range(np.uint64(states)):
                    logs[t, state] -= rate[state]
            elif 0 < count < len(_LOG_FACTORIALS):
                log_factorial = _LOG_FACTORIALS[np.uint64(count)]
                for state in range(np.uint64(states)):
                    logs[t, state] += count * log_rate[state] - rate[state] - log_factorial
            elif count > 0:
                # Stirling's series, about the peak: the plain terms would cancel each other.
                peak = -0.5 * np.log(2 * np.pi * count) - 1 / (12 * count)
                for state in range(np.uint64(states)):
                    excess = (rate[state] - count) / count
                    log_ratio = np.log1p(excess) if excess > -0.5 else np.log(rate[state] / count)
                    logs[t, state] += peak + count * (log_ratio - excess)


@kernel
def autoregress(
    states: NDArray[np.int32],
    slopes: Floats,
    levels: Floats,
    given: Floats,
    gains: Floats,
    kinds: Ints,
    values: Floats,
) -> None:
    """Add to `values`, which hold intercepts and noise, what the steps before each contribute.

    A component that is `given` takes that value, and moves the others by `gains[kinds[t]]`.
    """
    steps, sequences, size = values.shape
    for t in range(steps):
        for n in range(sequences):
            state = states[t, n]
            for lag in range(slopes.shape[1]):
                for j in range(size):
                    before = values[t - 1 - lag, n, j] if lag < t else levels[states[0, n], j]
                    for i in range(size):
                        values[t, n, i] += slopes[state, lag, i, j] * before
            for j in range(size):
                if not np.isnan(given[t, j]):
                    miss = given[t, j] - values[t, n, j]
                    for i in range(size):
                        values[t, n, i] += gains[kinds[t], state, i, j] * miss
                    values[t, n, j] = given[t, j]
