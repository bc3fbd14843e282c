"""The Kalman filter and the Rauch-Tung-Striebel smoother.

Covariances are updated in Joseph's form, which keeps its digits under a very vague prior. Any of
them may be singular. They do not depend on the observed values, and soon stop changing: from then
on, only the means are computed.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.kernels.arrays import Bools, Floats
from pgm_widgets.kernels.jit import inner_loop, kernel, subroutine

_SETTLED = 1e-15
_SINGULAR = 1e-14
_CONTRADICTION = 1e-8
_BLAS_FROM = 10
_LOG_TWO_PI = float(np.log(2 * np.pi))


class System(NamedTuple):
    initial_mean: Floats
    initial_cov: Floats
    transition: Floats
    transition_offset: Floats
    transition_cov: Floats
    emission: Floats
    emission_offset: Floats
    emission_cov: Floats


class Gains(NamedTuple):
    """What the last step worked out, which holds for the next one once the filter has settled.

    Observed components are used one at a time, after `unmix` (unit lower triangular) has made
    their noises independent. The other arrays have a row or an entry for each such component.
    """

    seen: Bools
    unmix: Floats
    noise: Floats
    rows: Floats
    gain: Floats
    variance: Floats
    log_variance: Floats


@inner_loop
def _times_transposed(left: Floats, right: Floats, out: Floats) -> None:
    """out = left @ right', for square matrices. Four sums at once keep the processor busy."""
    size, one, two, three = np.uint64(len(left)), np.uint64(1), np.uint64(2), np.uint64(3)
    in_fours = size - size % np.uint64(4)
    for i in range(size):
        for j in range(np.uint64(0), in_fours, np.uint64(4)):
            a = b = c = d = 0.0
            for k in range(size):
                a += left[i, k] * right[j, k]
                b += left[i, k] * right[j + one, k]
                c += left[i, k] * right[j + two, k]
                d += left[i, k] * right[j + three, k]
            out[i, j], out[i, j + one], out[i, j + two], out[i, j + three] = a, b, c, d
        for j in range(in_fours, size):
            a = 0.0
            for k in range(size):
                a += left[i, k] * right[j, k]
            out[i, j] = a


@subroutine
def sandwich(outer: Floats, inner: Floats, added: Floats, room: Floats, out: Floats) -> None:
    """out = outer @ inner @ outer' + added, for symmetric `inner`; `out` may be either of them."""
    half, whole = room[0], room[1]
    if len(outer) >= _BLAS_FROM:
        np.dot(outer, inner, half)
        np.dot(half, outer.T, whole)
    else:
        _times_transposed(outer, inner, half)
        _times_transposed(half, outer, whole)
    for i in range(np.uint64(len(outer))):
        for j in range(i + np.uint64(1)):
            out[i, j] = out[j, i] = whole[i, j] + added[i, j]


@inner_loop
def factorise(cov: Floats, used: Bools, lower: Floats, pivots: Floats) -> None:
    """cov = L diag(pivots) L' on the `used` components, with L's unit diagonal left out."""
    size = np.uint64(len(cov))
    # Column by column, since the sums of one column do not wait for each other.
    for j in range(size):
        pivot = cov[j, j]
        for k in range(j):
            pivot -= lower[j, k] * lower[j, k] * pivots[k]
        pivots[j] = pivot = pivot if used[j] and pivot > _SINGULAR * cov[j, j] else 0.0
        for i in range(j + np.uint64(1), size):
            total = cov[i, j]
            for k in range(j):
                total -= lower[i, k] * lower[j, k] * pivots[k]
            lower[i, j] = total / pivot if used[i] and pivot > 0 else 0.0


@inner_loop
def _settled(covs: Floats, t: int, other: int) -> bool:
    for i in range(covs.shape[1]):
        for j in range(i + 1):
            # Correlations, since a product of two variances may overflow.
            change = abs(covs[t, i, j] - covs[other, i, j])
            relative = (change / covs[t, i, i]) * (change / covs[t, j, j])
            if change != 0 and not relative <= _SETTLED**2:
                return False
    return True


@inner_loop
def _condition(gains: Gains, cov: Floats, room: Floats) -> None:
    """Turn the predicted `cov` into the filtered one, and keep the gains."""
    size, rows, gain = np.uint64(len(cov)), gains.rows, gains.gain
    for part in range(len(gains.seen)):
        # The variance that the prediction alone would give: the scale of rounding errors.
        gains.variance[part] = 0.0
        for i in range(size):
            gains.variance[part] += rows[part, i] ** 2 * cov[i, i]
    for part in range(len(gains.seen)):
        if not gains.seen[part]:
            continue
        noise = variance = gains.noise[part]
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += cov[i, j] * rows[part, j]
            room[0, i] = total
            variance += total * rows[part, i]
        if noise == 0 and variance <= _SINGULAR * gains.variance[part]:
            gains.variance[part] = 0.0
            continue
        gains.variance[part], gains.log_variance[part] = variance, np.log(variance)
        for i in range(size):
            gain[part, i] = room[0, i] / variance
        for i in range(size):
            left_over, own = 0.0, gain[part, i]
            for j in range(size):
                cov[i, j] -= own * room[0, j]
                left_over += cov[i, j] * rows[part, j]
            left_over -= noise * own
            for j in range(size):
                cov[i, j] -= left_over * gain[part, j]
    for i in range(size):
        for j in range(i):
            cov[i, j] = cov[j, i] = (cov[i, j] + cov[j, i]) / 2


@kernel
def forward(
    system: System,
    gains: Gains,
    values: Floats,
    first: Bools,
    start: int,
    stop: int,
    means: Floats,
    covs: Floats,
    steady: Bools,
    log_totals: Floats,
) -> int:
    """Filter. Return the step whose observation the model rules out, or else -1.

    `steady[t]` says that step t has the covariance, and the gains, of the step before.
    """
    size, parts = np.uint64(means.shape[1]), np.uint64(values.shape[1])
    seen, unmix, rows, gain = gains.seen, gains.unmix, gains.rows, gains.gain
    transition, variances = system.transition, gains.variance
    room, unmixed = np.empty((2, means.shape[1], means.shape[1])), np.empty(parts)
    for t in range(start, stop):
        same = True
        for part in range(parts):
            present = not np.isnan(values[t, part])
            same &= present == seen[part]
            seen[part] = present
        if not same:
            factorise(system.emission_cov, seen, unmix, gains.noise)
            for part in range(parts):
                for i in range(size):
                    rows[part, i] = system.emission[part, i]
                for earlier in range(part):
                    for i in range(size):
                        rows[part, i] -= unmix[part, earlier] * rows[earlier, i]
        steady[t] = (
            same
            and not (first[t] or first[t - 1])
            and (steady[t - 1] or _settled(covs, t - 1, t - 2))
        )
        for i in range(size):
            total = system.initial_mean[i] if first[t] else system.transition_offset[i]
            if not first[t]:
                for j in range(size):
                    total += transition[i, j] * means[t - 1, j]
            means[t, i] = total
            for j in range(size):
                covs[t, i, j] = system.initial_cov[i, j] if first[t] else covs[t - 1, i, j]
        if not steady[t]:
            if not first[t]:
                sandwich(transition, covs[t], system.transition_cov, room, covs[t])
            _condition(gains, covs[t], room[0])
        log_total = 0.0
        for part in range(parts):
            value = values[t, part] - system.emission_offset[part] if seen[part] else 0.0
            for earlier in range(part):
                value -= unmix[part, earlier] * unmixed[earlier]
            unmixed[part] = surprise = value
            if not seen[part]:
                continue
            for i in range(size):
                surprise -= rows[part, i] * means[t, i]
            if variances[part] == 0:
                scale = abs(values[t, part])
                for i in range(size):
                    scale += abs(rows[part, i] * means[t, i])
                if abs(surprise) > _CONTRADICTION * scale:
                    return t
                continue
            log_total -= (
                _LOG_TWO_PI + gains.log_variance[part] + surprise**2 / variances[part]
            ) / 2
            for i in range(size):
                means[t, i] += gain[part, i] * surprise
        log_totals[t] = log_total
    return -1


@subroutine
def _smoother_gain(system: System, cov: Floats, gain: Floats, rest: Floats, room: Floats) -> None:
    """With the transition A: gain = cov A' predicted^-1, rest = (I - gain A) cov (I - gain A)'."""
    size, transition = len(cov), system.transition
    solved, lower, pivots, kept = room[0], room[1], room[2, 0], room[3]
    # This leaves transition @ cov in `solved`.
    sandwich(transition, cov, system.transition_cov, room, kept)
    factorise(kept, np.ones(size, np.bool_), lower, pivots)
    for i in range(size):
        _subtract_rows(solved, i, lower, 0, i)
    for i in range(size - 1, -1, -1):
        inverse = 1 / pivots[i] if pivots[i] > 0 else 0.0
        for j in range(np.uint64(size)):
            solved[i, j] *= inverse
        for k in range(i + 1, size):
            lower[i, k] = lower[k, i]
        _subtract_rows(solved, i, lower, i + 1, size)
    for i in range(np.uint64(size)):
        for j in range(np.uint64(size)):
            gain[i, j], lower[i, j], rest[i, j] = solved[j, i], -transition[j, i], 0.0
    if size >= _BLAS_FROM:
        np.dot(gain, lower.T, kept)
    else:
        _times_transposed(gain, lower, kept)
    for i in range(size):
        kept[i, i] += 1
    sandwich(kept, cov, rest, room, rest)


@inner_loop
def _subtract_rows(matrix: Floats, row: int, times: Floats, start: int, stop: int) -> None:
    """matrix[row] -= times[row, start:stop] @ matrix[start:stop], four columns at once."""
    size, one, two, three = np.uint64(len(matrix)), np.uint64(1), np.uint64(2), np.uint64(3)
    i, first, last = np.uint64(row), np.uint64(start), np.uint64(stop)
    in_fours = size - size % np.uint64(4)
    for j in range(np.uint64(0), in_fours, np.uint64(4)):
        a, b, c, d = matrix[i, j], matrix[i, j + one], matrix[i, j + two], matrix[i, j + three]
        for k in range(first, last):
            a -= times[i, k] * matrix[k, j]
            b -= times[i, k] * matrix[k, j + one]
            c -= times[i, k] * matrix[k, j + two]
            d -= times[i, k] * matrix[k, j + three]
        matrix[i, j], matrix[i, j + one], matrix[i, j + two], matrix[i, j + three] = a, b, c, d
    for j in range(in_fours, size):
        for k in range(first, last):
            matrix[i, j] -= times[i, k] * matrix[k, j]


@kernel
def backward(
    system: System,
    first: Bools,
    start: int,
    stop: int,
    means: Floats,
    covs: Floats,
    steady: Bools,
    gain: Floats,
    rest: Floats,
    smoothed_means: Floats,
    smoothed_covs: Floats,
) -> None:
    """Smooth from `stop - 1` down to `start`. `gain` and `rest` carry over from the step after."""
    size, transition = np.uint64(means.shape[1]), system.transition
    room, surprise = np.empty((4, len(gain), len(gain))), np.empty(size)
    for t in range(stop - 1, start - 1, -1):
        last = first[t + 1]
        for i in range(size):
            smoothed_means[t, i] = means[t, i]
            for j in range(size):
                smoothed_covs[t, i, j] = covs[t, i, j] if last else smoothed_covs[t + 1, i, j]
        if last:
            continue
        same = steady[t + 1] and not first[t + 2]
        if not same:
            _smoother_gain(system, covs[t], gain, rest, room)
        if not (same and _settled(smoothed_covs, t + 1, t + 2)):
            for i in range(size):
                for j in range(size):
                    smoothed_covs[t, i, j] += system.transition_cov[i, j]
            sandwich(gain, smoothed_covs[t], rest, room, smoothed_covs[t])
        for i in range(size):
            total = smoothed_means[t + 1, i] - system.transition_offset[i]
            for j in range(size):
                total -= transition[i, j] * means[t, j]
            surprise[i] = total
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += gain[i, j] * surprise[j]
            smoothed_means[t, i] += total


@kernel
def accumulate(transition: Floats, states: Floats) -> None:
    """Add `transition @ states[t - 1]` to each `states[t]`; the middle axis is the sequence."""
    steps, sequences, size = states.shape
    for t in range(1, steps):
        for sequence in range(sequences):
            for i in range(size):
                for j in range(size):
                    states[t, sequence, i] += transition[i, j] * states[t - 1, sequence, j]
