"""Forward-backward and Viterbi on one hidden chain with a dense transition matrix.

Arrays have a row per step. `first[t]` says that a sequence begins at step t; it has one more
entry than there are steps, and that is True. Step t's likelihoods are `table[rows[t - start]]`.

`unroll` is a tuple as long as the number of states, or else empty. Its length is known to the
compiler, which then unrolls the short loops.
"""

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.kernels.arrays import Bools, Floats, Ints
from pgm_widgets.kernels.jit import kernel, subroutine

Codes = NDArray[np.int32]
Unroll = tuple[int, ...]

# Callers raise positive likelihoods and initial probabilities to FLOOR, so that a product of two
# is never a false zero. That moves a filtered value by FLOOR / _LEAST_TOTAL at most, which is
# far below the rounding of any prediction that the forward pass accepts.
FLOOR = 1e-150
_LEAST_TOTAL = 1e-40
_LEAST_PREDICTION = 1e-90


@subroutine
def _reachable(previous: Floats, transition: Floats, state: int) -> bool:
    for source in range(len(previous)):  # noqa: SIM110 (numba has no generator expressions)
        if previous[source] > 0 and transition[source, state] > 0:
            return True
    return False


@kernel
def forward(
    unroll: Unroll,
    initial: Floats,
    transition: Floats,
    table: Floats,
    rows: Codes,
    first: Bools,
    start: int,
    predicted: Floats,
    filtered: Floats,
    totals: Floats,
) -> int:
    """Filter from `start`. Return the step at which scaling stops being exact, or else -1.

    `totals[t]` is P(evidence at t | earlier evidence), and 0 only on proof.
    """
    size = np.uint64(len(unroll) or len(initial))
    zero, one, two, three, four = (
        np.uint64(0),
        np.uint64(1),
        np.uint64(2),
        np.uint64(3),
        np.uint64(4),
    )
    in_fours = size - size % four
    ahead = np.empty(size)
    for index in range(np.uint64(len(rows))):
        t = np.uint64(start) + index
        if first[t]:
            for j in range(size):
                ahead[j] = initial[j]
        else:
            before = t - one
            for j in range(size):
                ahead[j] = 0.0
            # Four rows at a time spare three quarters of the stores.
            for i in range(zero, in_fours, four):
                a, b = filtered[before, i], filtered[before, i + one]
                c, d = filtered[before, i + two], filtered[before, i + three]
                for j in range(size):
                    ahead[j] += (a * transition[i, j] + b * transition[i + one, j]) + (
                        c * transition[i + two, j] + d * transition[i + three, j]
                    )
            for i in range(in_fours, size):
                a = filtered[before, i]
                for j in range(size):
                    ahead[j] += a * transition[i, j]
        row = np.uint64(rows[index])
        total, faint = 0.0, False
        for j in range(size):
            total += ahead[j] * table[row, j]
            faint |= ahead[j] < _LEAST_PREDICTION
        if faint and not first[t]:
            for j in range(size):
                if ahead[j] < _LEAST_PREDICTION and _reachable(filtered[t - one], transition, j):
                    totals[t] = 1.0
                    return np.int64(t)
        totals[t] = total
        if total < _LEAST_TOTAL:
            return np.int64(t)
        scale = 1 / total
        for j in range(size):
            predicted[t, j] = ahead[j]
            filtered[t, j] = ahead[j] * table[row, j] * scale
    return -1


@kernel
def backward(
    unroll: Unroll,
    reverse: Floats,
    first: Bools,
    start: int,
    stop: int,
    filtered: Floats,
    smoothed: Floats,
    ratio: Floats,
    pairs: Floats,
) -> None:
    """Smooth from `stop - 1` down to `start`, turning the predictions in `smoothed` into answers.

    `reverse` is the transposed transition matrix. `ratio` carries smoothed / predicted from the
    step after. Unless `pairs` is empty, it gains the expected transitions / their probabilities.
    """
    size = np.uint64(len(unroll) or len(ratio))
    zero, one, two, three, four = (
        np.uint64(0),
        np.uint64(1),
        np.uint64(2),
        np.uint64(3),
        np.uint64(4),
    )
    in_fours = size - size % four
    behind = np.empty(size)
    for back in range(np.uint64(stop - start)):
        t = np.uint64(stop - 1) - back
        if first[t + one]:
            for i in range(size):
                behind[i] = 1.0
        else:
            for i in range(size):
                behind[i] = 0.0
            for j in range(zero, in_fours, four):
                a, b, c, d = ratio[j], ratio[j + one], ratio[j + two], ratio[j + three]
                for i in range(size):
                    behind[i] += (a * reverse[j, i] + b * reverse[j + one, i]) + (
                        c * reverse[j + two, i] + d * reverse[j + three, i]
                    )
            for j in range(in_fours, size):
                a = ratio[j]
                for i in range(size):
                    behind[i] += a * reverse[j, i]
            if len(pairs):
                for i in range(size):
                    a = filtered[t, i]
                    for j in range(size):
                        pairs[i, j] += a * ratio[j]
        for i in range(size):
            belief, prediction = filtered[t, i], smoothed[t, i]
            ratio[i] = behind[i] * (belief / (prediction if prediction > 0 else 1.0))
            smoothed[t, i] = behind[i] * belief


@kernel
def best_scores(
    unroll: Unroll,
    log_initial: Floats,
    log_transition: Floats,
    log_table: Floats,
    rows: Codes,
    first: Bools,
    start: int,
    scores: Floats,
) -> int:
    """Find the best path's score into each state. Return the step that none reaches, or -1."""
    size = np.uint64(len(unroll) or len(log_initial))
    zero, one, two, three, four = (
        np.uint64(0),
        np.uint64(1),
        np.uint64(2),
        np.uint64(3),
        np.uint64(4),
    )
    in_fours = size - size % four
    best = np.empty(size)
    for index in range(np.uint64(len(rows))):
        t = np.uint64(start) + index
        if first[t]:
            for j in range(size):
                best[j] = log_initial[j]
        else:
            before = t - one
            for j in range(size):
                best[j] = -np.inf
            for i in range(zero, in_fours, four):
                a, b = scores[before, i], scores[before, i + one]
                c, d = scores[before, i + two], scores[before, i + three]
                for j in range(size):
                    low = _larger(a + log_transition[i, j], b + log_transition[i + one, j])
                    high = _larger(c + log_transition[i + two, j], d + log_transition[i + three, j])
                    best[j] = _larger(best[j], _larger(low, high))
            for i in range(in_fours, size):
                a = scores[before, i]
                for j in range(size):
                    best[j] = _larger(best[j], a + log_transition[i, j])
        row = np.uint64(rows[index])
        possible = False
        for j in range(size):
            score = scores[t, j] = best[j] + log_table[row, j]
            possible |= score > -np.inf
        if not possible:
            return np.int64(t)
    return -1


@subroutine
def _larger(left: float, right: float) -> float:
    # max() treats NaN with a care that keeps loops from being vectorised.
    return left if left > right else right


@kernel
def trace_back(
    unroll: Unroll,
    log_reverse: Floats,
    first: Bools,
    start: int,
    stop: int,
    scores: Floats,
    path: Codes,
) -> None:
    """Choose the best path's states from `stop - 1` down to `start`."""
    size = np.uint64(len(unroll) or len(log_reverse))
    for back in range(np.uint64(stop - start)):
        t = np.uint64(stop - 1) - back
        last = first[t + np.uint64(1)]
        after = np.uint64(0 if last else path[t + np.uint64(1)])
        best, chosen = -np.inf, np.uint64(0)
        for i in range(size):
            score = scores[t, i] + (0.0 if last else log_reverse[after, i])
            chosen = i if score > best else chosen
            best = _larger(score, best)
        path[t] = chosen


@kernel
def tally(codes: Codes, beliefs: Floats, sums: Floats) -> None:
    """Add each step's beliefs to the row of `sums` that its code names."""
    for t in range(np.uint64(len(codes))):
        row = np.uint64(codes[t])
        for state in range(np.uint64(beliefs.shape[1])):
            sums[row, state] += beliefs[t, state]


@kernel
def shift_rows(logs: Floats, shifts: Floats) -> None:
    """Move each row's largest entry into `shifts`, and raise the finite rest to log(FLOOR)."""
    least = np.log(FLOOR)
    for t in range(np.uint64(len(logs))):
        largest = -np.inf
        for state in range(np.uint64(logs.shape[1])):
            largest = _larger(logs[t, state], largest)
        shifts[t] = largest = largest if largest > -np.inf else 0.0
        for state in range(np.uint64(logs.shape[1])):
            value = logs[t, state]
            logs[t, state] = _larger(value - largest, least) if value > -np.inf else value


@kernel
def gaussian_log_densities(
    values: Floats, steps: Ints, means: Floats, whiteners: Floats, constants: Floats, logs: Floats
) -> None:
    """Add log N(values[t]; each state's mean and covariance) to `logs[t]`, for t in `steps`.

    States are the last axis. `whiteners[:, :, state]` is the inverse of the covariance's Cholesky
    factor, with zeros for the components that these steps lack.
    """
    size, states = np.uint64(len(means)), np.uint64(len(constants))
    white = np.empty(states)
    for t in steps:
        for state in range(states):
            logs[t, state] += constants[state]
        for row in range(size):
            for state in range(states):
                white[state] = 0.0
            for column in range(row + np.uint64(1)):
                value = values[t, column]
                if not np.isnan(value):
                    for state in range(states):
                        white[state] += whiteners[row, column, state] * (
                            value - means[column, state]
                        )
            for state in range(states):
                logs[t, state] -= 0.5 * white[state] * white[state]
