"""Forward-backward and Viterbi on one hidden chain with a dense transition matrix.

Arrays have a row per step. `first[t]` says that a sequence begins at step t; it has one more
entry than there are steps, and that is True. Step t's likelihoods are `table[rows[t - start]]`.

`unroll` is a tuple as long as the number of states, or else empty. Its length is known to the
compiler, which then unrolls the short loops. The transition matrix has its columns
padded to whole tiles. `carried`, which is longer still, takes a pass from one call to the next.
"""

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Bools, Floats, any_int
from pgm_widgets.core.jit import inlined, innermost, kernel, subroutine
from pgm_widgets.core.simd import (
    FEW,
    STACK_LENGTH,
    add,
    filled,
    load,
    local,
    maximum,
    multiply,
    store,
    where_greater,
)

Codes = NDArray[np.int32]
Pointers = NDArray[np.uint16]
Unroll = tuple[int, ...]

# Positive likelihoods and initial probabilities are raised to FLOOR, so that a product of two
# is never a false zero. That moves a filtered value by FLOOR / _LEAST_TOTAL at most, which is
# far below the rounding of any prediction that the forward pass accepts.
FLOOR = 1e-150
_LEAST_TOTAL = 1e-40
_LEAST_PREDICTION = 1e-90
# The forward message is scaled to this total, and again only when it has fallen below 1: the next
# step then need not wait for a division.
HEADROOM = 1e200
_ONE = np.uint64(1)
# Columns are taken this many at a time, so matrices and results are padded to a multiple of it.
TILE = 2 * STACK_LENGTH
_TILE, _HALF_TILE = (0,) * TILE, (0,) * STACK_LENGTH
# Plain unrolled loops find sums faster than tiles for FEW states, and maxima for this many.
_VERY_FEW = 4


@innermost
def _sum_products(size: np.int64, vector: Floats, matrix: Floats, out: Floats) -> None:
    """out[j] = the sum over i < size of vector[i] * matrix[i, j]."""
    tiles = matrix.shape[1] // TILE
    for tile in range(tiles):
        sums = filled(0.0, _TILE)
        for i in range(size):
            sums = add(sums, multiply(load(matrix, i * tiles + tile, _TILE), vector[np.uint64(i)]))
        store(out, tile, sums)


@innermost
def _best_sums(
    size: np.int64, vector: Floats, matrix: Floats, out: Floats, sources: Floats
) -> None:
    """out[j] = the largest vector[i] + matrix[i, j] for i < size, and sources[j] = that i."""
    tiles = matrix.shape[1] // len(_HALF_TILE)
    for tile in range((size - 1) // len(_HALF_TILE) + 1):
        best, source = filled(-np.inf, _HALF_TILE), filled(0.0, _HALF_TILE)
        for i in range(size):
            through = add(load(matrix, i * tiles + tile, _HALF_TILE), vector[np.uint64(i)])
            source = where_greater(through, best, float(i), source)
            # In this order it has a comparison of its own, and so becomes one quick instruction.
            best = maximum(best, through)
        store(out, tile, best)
        store(sources, tile, source)


@inlined
def _multiply(unroll: Unroll, size: np.uint64, vector: Floats, matrix: Floats, out: Floats) -> None:
    """out = vector @ matrix."""
    if not 0 < len(unroll) <= FEW:
        _sum_products(np.int64(size), vector, matrix, out)
    else:
        for j in range(size):
            out[j] = vector[0] * matrix[0, j]
            for i in range(_ONE, size):
                out[j] += vector[i] * matrix[i, j]


@subroutine
def _larger(left: float, right: float) -> float:
    # max() treats NaN with a care that keeps loops from being vectorised.
    return left if left > right else right


@kernel
def forward(
    unroll: Unroll,
    initial: Floats,
    transition: Floats,
    table: Floats,
    rows: Codes,
    first: Bools,
    start: int,
    carried: Floats,
    gains: Floats,
    filtered: Floats,
    surprises: Floats,
) -> int:
    """Filter from `start`. Return the step at which scaling stops being exact, or else -1.

    `surprises[t]` is 1 / c[t], with c[t] = P(evidence at t | earlier evidence). Where the pass
    stops, it is 0 on proof that there is no way on. `gains[t]` is likelihood[t] / c[t], for the
    way back. `carried` has alpha, and then its total.
    """
    size = np.uint64(len(unroll) or len(initial))
    alpha, ahead = local(unroll, np.empty(len(carried))), local(unroll, np.empty(len(carried)))
    for j in range(size):
        alpha[j] = carried[j]
    before = carried[size]
    for index in range(np.uint64(len(rows))):
        t, row = np.uint64(start) + index, np.uint64(rows[index])
        # Predict.
        if first[t]:
            before = HEADROOM
            for j in range(size):
                ahead[j] = _larger(initial[j], FLOOR) * HEADROOM if initial[j] > 0 else 0.0
        else:
            _multiply(unroll, size, alpha, transition, ahead)
        # Weigh by the likelihood.
        total, faint = -0.0, False
        for j in range(size):
            alpha[j] = ahead[j] * table[row, j]
            total += alpha[j]
            faint |= ahead[j] < _LEAST_PREDICTION * before
        # Stop if a possible state, or the whole of alpha, is too small to keep its digits.
        if faint and not first[t]:
            for j in range(size):
                if ahead[j] < _LEAST_PREDICTION * before:
                    for i in range(np.uint64(len(initial))):
                        if filtered[t - _ONE, i] > 0 and transition[i, j] > 0:
                            surprises[t] = 1.0
                            return any_int(int(t))
        if total < _LEAST_TOTAL * before:
            surprises[t] = total
            return any_int(int(t))
        # Normalise. alpha's total was `before`, so c[t] = total / before.
        scale = 1 / total
        surprises[t] = surprise = before * scale
        for j in range(size):
            filtered[t, j] = alpha[j] * scale
        for j in range(size):
            gains[t, j] = table[row, j] * surprise if ahead[j] > 0 else 0.0
        before = total
        if total < 1:
            for j in range(size):
                alpha[j] = filtered[t, j] * HEADROOM
            before = HEADROOM
    for j in range(size):
        carried[j] = alpha[j]
    carried[size] = before
    return -1


@kernel
def backward(
    unroll: Unroll,
    reverse: Floats,
    first: Bools,
    start: int,
    stop: int,
    carried: Floats,
    filtered: Floats,
    smoothed: Floats,
    pairs: Floats,
) -> None:
    """Smooth from `stop - 1` down to `start`, turning the gains in `smoothed` into answers.

    `reverse` is the transposed transition matrix. Unless `pairs` is empty, it gains the expected
    transitions divided by their probabilities.
    """
    size = np.uint64(len(unroll) or len(reverse))
    # The ratio is likelihood * beta / c at the step after, which is smoothed / predicted there.
    ratio, beta = local(unroll, np.empty(len(carried))), local(unroll, np.empty(len(carried)))
    for i in range(size):
        ratio[i] = carried[i]
    for back in range(np.uint64(stop - start)):
        t = np.uint64(stop - 1) - back
        if first[t + _ONE]:
            for i in range(size):
                beta[i] = 1.0
        else:
            # beta[t] = transition @ ratio
            _multiply(unroll, size, ratio, reverse, beta)
            if len(pairs):
                for i in range(size):
                    belief = filtered[t, i]
                    for j in range(size):
                        pairs[i, j] += belief * ratio[j]
        for i in range(size):
            ratio[i] = beta[i] * smoothed[t, i]
        # smoothed[t] = alpha[t] * beta[t]
        for i in range(size):
            smoothed[t, i] = beta[i] * filtered[t, i]
    for i in range(size):
        carried[i] = ratio[i]


@kernel
def extend_paths(
    unroll: Unroll,
    log_initial: Floats,
    log_transition: Floats,
    log_table: Floats,
    rows: Codes,
    first: Bools,
    start: int,
    carried: Floats,
    pointers: Pointers,
    best_scores: Floats,
    path: Codes,
) -> int:
    """Keep the best path into each state: its score in `carried`, its past in `pointers`.

    Where a sequence or the call ends, the best of them goes to `best_scores` and `path`. Return
    such a step if no path reaches it, or else -1.
    """
    size = np.uint64(len(unroll) or len(log_initial))
    scores, best = local(unroll, np.empty(len(carried))), local(unroll, np.empty(len(carried)))
    source, count = local(unroll, np.empty(len(carried))), np.uint64(len(rows))
    for j in range(size):
        scores[j] = carried[j]
    for index in range(count):
        t, row = np.uint64(start) + index, np.uint64(rows[index])
        # best[j] = the largest scores[i] + log_transition[i, j], and source[j] = that i.
        if not 0 < len(unroll) <= _VERY_FEW:
            _best_sums(np.int64(size), scores, log_transition, best, source)
        else:
            for j in range(size):
                best[j], source[j] = scores[0] + log_transition[0, j], 0.0
                for i in range(_ONE, size):
                    through = scores[i] + log_transition[i, j]
                    source[j] = float(i) if through > best[j] else source[j]
                    best[j] = _larger(through, best[j])
        if first[t]:
            for j in range(size):
                best[j] = log_initial[j]
        # These scores are the textbook's delta[t].
        for j in range(size):
            scores[j] = best[j] + log_table[row, j]
        for j in range(size):
            pointers[t, j] = np.int32(source[j])
        # The best path so far ends in the state with the largest score.
        if first[t + _ONE] or index + _ONE == count:
            best_scores[t] = -np.inf
            for j in range(size):
                carried[j] = scores[j]
                if scores[j] > best_scores[t]:
                    best_scores[t], path[t] = scores[j], j
            if best_scores[t] == -np.inf:
                return any_int(int(t))
    return -1


@kernel
def trace_back(first: Bools, start: int, stop: int, pointers: Pointers, path: Codes) -> None:
    """Follow the pointers from `stop - 1` down to `start`."""
    state = np.uint64(0 if first[stop] else path[stop])
    for back in range(np.uint64(stop - start)):
        t = np.uint64(stop - 1) - back
        state = np.uint64(path[t] if first[t + _ONE] else pointers[t + _ONE, state])
        path[t] = state


@kernel
def tally(codes: Codes, beliefs: Floats, sums: Floats) -> None:
    """Add each step's beliefs to the row of `sums` that its code names."""
    for t in range(np.uint64(len(codes))):
        row = np.uint64(codes[t])
        for state in range(np.uint64(beliefs.shape[1])):
            sums[row, state] += beliefs[t, state]
