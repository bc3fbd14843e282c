"""The score of a linear Gaussian model, from a pass backwards over what the filter left.

The pass carries r, the slope of the log-likelihood along the predicted mean of the state, and N,
minus its curvature there. Neither noise is ever inverted, so a variance may be 0. See Durbin and
Koopman, Time Series Analysis by State Space Methods (2012), sections 4.5 and 7.3.3.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.jit import inner_loop, innermost, lean_kernel

# What rounding can leave of a variance that has cancelled.
_SINGULAR = 1e-14


class Parameters(NamedTuple):
    """A model's numbers, or the slope along each. Here, as in `Room`, a vector is a single row."""

    initial_mean: Floats
    initial_cov: Floats
    transition: Floats
    transition_offset: Floats
    transition_cov: Floats
    emission: Floats
    emission_offset: Floats
    emission_cov: Floats


class Room(NamedTuple):
    """Stacks of scratch matrices, named by their rows and columns. They also carry r and N."""

    one_by_hidden: Floats
    one_by_seen: Floats
    hidden_by_hidden: Floats
    seen_by_hidden: Floats
    seen_by_seen: Floats

    @classmethod
    def of(cls, parts: int, size: int) -> "Room":
        shapes = (4, 1, size), (2, 1, parts), (5, size, size), (3, parts, size), (2, parts, parts)
        return cls(*map(np.zeros, shapes))


@lean_kernel
def add_score(
    model: Parameters,
    values: Floats,
    first: Bools,
    start: int,
    stop: int,
    means: Floats,
    covs: Floats,
    slots: Ints,
    wants_slopes: bool,
    room: Room,
    score: Parameters,
    least: Floats,
) -> None:
    """Add the terms of the steps from `stop - 1` down to `start` to `score`.

    `means` and `covs` are filtered, and steps with equal `slots` have equal gains. The terms for A
    and H are left out unless it `wants_slopes`. `least` keeps each component's lowest variance
    given all the readings before it.
    """
    rows, squares, mixed = room.one_by_hidden, room.hidden_by_hidden, room.seen_by_hidden
    r, later_r, smoothed, predicted = rows[0], rows[1], rows[2], rows[3]
    n, later_n, n_a, p, spare = squares[0], squares[1], squares[2], squares[3], squares[4]
    gain, gain_n, pull = mixed[0], mixed[1], mixed[2]
    surprise, u = room.one_by_seen[0], room.one_by_seen[1]
    precision, d = room.seen_by_seen[0], room.seen_by_seen[1]
    a, h = model.transition, model.emission
    # Where the gains have settled N soon does too, and then only vectors are left to compute.
    steady = False
    for t in range(stop - 1, start - 1, -1):
        is_new = t == stop - 1 or slots[t] != slots[t + 1]
        steady = steady and not is_new
        # The same slope and curvature, along the filtered mean: r~ = A' r and N~ = A' N A.
        if first[t + 1]:
            _scale(r, 0.0, r)
            _scale(n, 0.0, n)
        _times(later_r, 0.0, 1.0, r, a)
        if not steady:
            _times(n_a, 0.0, 1.0, n, a)
            _times(later_n, 0.0, 1.0, a.T, n_a)
        if wants_slopes:
            # x = m + P r~ is the smoothed state, and dA = r x' - N A P.
            _scale(smoothed, 1.0, means[t : t + 1])
            _times(smoothed, 1.0, 1.0, later_r, covs[t])
            _times(score.transition, 1.0, 1.0, r.T, smoothed)
            _times(score.transition, 1.0, -1.0, n_a, covs[t])

        if is_new:
            # With P as predicted: S = H P H' + R, and the gain K' = S^-1 H P.
            _scale(p, 1.0, model.initial_cov if first[t] else model.transition_cov)
            if not first[t]:
                _times(spare, 0.0, 1.0, a, covs[t - 1])
                _times(p, 1.0, 1.0, spare, a.T)
            _times(pull, 0.0, 1.0, h, p)
            _scale(precision, 1.0, model.emission_cov)
            _times(precision, 1.0, 1.0, pull, h.T)
            _invert_where_seen(precision, values[t], least)
            _times(gain, 0.0, 1.0, precision, pull)
        _scale(predicted, 1.0, model.initial_mean if first[t] else model.transition_offset)
        if not first[t]:
            _times(predicted, 1.0, 1.0, means[t - 1 : t], a.T)
        _times(surprise, 0.0, 1.0, predicted, h.T)
        for part in range(values.shape[1]):
            error = values[t, part] - model.emission_offset[0, part] - surprise[0, part]
            surprise[0, part] = 0.0 if np.isnan(values[t, part]) else error

        # For the reading's noise, u = S^-1 surprise - K' r~ and D = S^-1 + K' N~ K are as r and N.
        _times(u, 0.0, 1.0, surprise, precision)
        _times(u, 1.0, -1.0, later_r, gain.T)
        if not steady:
            _times(gain_n, 0.0, 1.0, gain, later_n)
            _scale(d, 1.0, precision)
            _times(d, 1.0, 1.0, gain_n, gain.T)
        _add_noise(score.emission_offset, score.emission_cov, u, d)
        if wants_slopes:
            # dH = u x' - K' + K' N~ P
            _times(score.emission, 1.0, 1.0, u.T, smoothed)
            _times(score.emission, 1.0, 1.0, gain_n, covs[t])
            for part in range(len(gain)):
                for i in range(len(a)):
                    score.emission[part, i] -= gain[part, i]

        # r = r~ + H' u, and N = N~ + H' (D H - K' N~) - N~ K H.
        _scale(r, 1.0, later_r)
        _times(r, 1.0, 1.0, u, h)
        if not steady:
            _scale(pull, -1.0, gain_n)
            _times(pull, 1.0, 1.0, d, h)
            _scale(spare, 1.0, later_n)
            _times(spare, 1.0, 1.0, h.T, pull)
            _times(spare, 1.0, -1.0, gain_n.T, h)
            steady = _move_to(n, spare)
        if first[t]:
            _add_noise(score.initial_mean, score.initial_cov, r, n)
        else:
            _add_noise(score.transition_offset, score.transition_cov, r, n)


@lean_kernel
def upper_root(cov: Floats, root: Floats) -> None:
    """Cholesky's cov = root' root, for a `cov` that may be singular."""
    for i in range(len(cov)):
        for j in range(i, len(cov)):
            rest = cov[i, j]
            for k in range(i):
                rest -= root[k, i] * root[k, j]
            if i == j:
                root[i, i] = np.sqrt(rest) if rest > _SINGULAR * cov[i, i] else 0.0
            else:
                root[i, j] = rest / root[i, i] if root[i, i] > 0 else 0.0


@innermost
def _add_noise(along_mean: Floats, along_cov: Floats, r: Floats, n: Floats) -> None:
    """The slope along a noise's mean is r, and along its covariance (r r' - N) / 2."""
    for i in range(np.uint64(len(n))):
        along_mean[0, i] += r[0, i]
        for j in range(np.uint64(len(n))):
            along_cov[i, j] += (r[0, i] * r[0, j] - n[i, j]) / 2


@inner_loop
def _move_to(n: Floats, new: Floats) -> bool:
    """Take the symmetric part of `new`, lest rounding grow in the rest. Say if `n` has settled."""
    is_same = True
    for i in range(len(n)):
        for j in range(i + 1):
            entry = (new[i, j] + new[j, i]) / 2
            is_same &= (entry - n[i, j]) ** 2 <= _SINGULAR**2 * new[i, i] * new[j, j]
            n[i, j] = n[j, i] = entry
    return is_same


@inner_loop
def _invert_where_seen(cov: Floats, values: Floats, least: Floats) -> None:
    """Gauss-Jordan, in place. A component that is missing, or certain, gets zeros."""
    size = len(cov)
    for k in range(size):
        pivot, explained = cov[k, k], 0.0
        for j in range(k):
            if cov[j, j] > 0:
                explained = max(explained, cov[k, j] ** 2 / cov[j, j])
        is_seen = not np.isnan(values[k])
        is_used = is_seen and pivot > _SINGULAR * explained
        if is_seen:
            least[k] = min(least[k], pivot if is_used else 0.0)
        inverse = 1 / pivot if is_used else 0.0
        for i in range(size):
            for j in range(size):
                if i != k and j != k:
                    cov[i, j] -= cov[i, k] * cov[k, j] * inverse
        for i in range(size):
            cov[i, k] *= -inverse
            cov[k, i] *= inverse
        cov[k, k] = inverse


@innermost
def _scale(out: Floats, factor: float, source: Floats) -> None:
    """out = factor * source, where a factor of 0 clears even a NaN."""
    if out.size == 1:
        out[0, 0] = factor * source[0, 0] if factor else 0.0
        return
    for i in range(np.uint64(out.shape[0])):
        for j in range(np.uint64(out.shape[1])):
            out[i, j] = factor * source[i, j] if factor else 0.0


@innermost
def _times(out: Floats, keep: float, sign: float, left: Floats, right: Floats) -> None:
    """out = keep * out + sign * left @ right, where `keep` is 0 or 1."""
    # Entering three loops takes several times as long as a local level's one product.
    if out.size == 1 and left.size == 1:
        out[0, 0] = sign * left[0, 0] * right[0, 0] + (out[0, 0] if keep else 0.0)
        return
    for i in range(np.uint64(out.shape[0])):
        for j in range(np.uint64(out.shape[1])):
            total = 0.0
            for k in range(np.uint64(left.shape[1])):
                total += left[i, k] * right[k, j]
            out[i, j] = sign * total + (out[i, j] if keep else 0.0)
