"""The Kalman filter and the Rauch-Tung-Striebel smoother, in square-root form.

The filter writes each state as x[t] = mean[t] + root[t]' u[t], where u[t] is standard normal given
the readings so far. It carries u[t-1] along beside x[t], and so also finds the way back:

    u[t-1] = shift[t] + gain[t]' u[t] + rest[t]' (standard normal noise)

The smoother follows that from the last step to the first. The textbook's gain G is
root[t]' gain[t+1]' / root[t+1]', and is never formed. Gains come from rotations, so nothing is
inverted and no error is magnified, however certain or vague the state becomes.

A covariance P is root' root: see roots.py. Roots do not depend on the observed values, and soon
stop changing: from then on, only the means are computed.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints, any_bool
from pgm_widgets.core.jit import inner_loop, innermost, kernel, lean_kernel
from pgm_widgets.inference.temporal._loops.householder import triangularise
from pgm_widgets.inference.temporal._loops.roots import (
    clear_rows,
    combine_rows,
    copy_rows,
    copy_square,
    dot_rows,
    is_upper,
    rotate_out,
    settled,
    square,
    times,
)

# What rounding can leave of a number that has cancelled, and of a long sum of such numbers.
_SINGULAR, _CERTAIN = 1e-14, 1e-12
_CONTRADICTION = 1e-8
_LOG_TWO_PI = float(np.log(2 * np.pi))
_ONE = np.uint64(1)
OVERFLOWED = -2


class System(NamedTuple):
    """A model's parameters. The roots are triangular. They and A' have padded rows."""

    initial_mean: Floats
    initial_root: Floats
    transition: Floats
    transposed_transition: Floats
    transition_offset: Floats
    transition_root: Floats
    emission: Floats
    emission_offset: Floats
    emission_cov: Floats


class Gains(NamedTuple):
    """What the last step worked out, which holds for the next one once the filter has settled.

    `joint` is the root of x[t] and u[t-1] side by side, and each `gain` moves both their means.
    Observed components are used one at a time, after `unmix` (unit lower triangular) has made
    their noises independent. The other arrays have a row or an entry for each such component.
    """

    joint: Floats
    seen: Bools
    unmix: Floats
    noise: Floats
    rows: Floats
    gain: Floats
    variance: Floats
    log_variance: Floats
    unmixed: Floats
    # Five rows of scratch space, each with a vector more than the state has.
    room: Floats
    # What `triangularise` needs.
    reflections: Floats


class WayBack(NamedTuple):
    """What the filter leaves for the smoother. Step t has the matrices at `slot[t]`.

    Settled steps share a slot, so most of the room is never touched. Where nothing will be smoothed
    there is no room at all, and `Gains` need only be as wide as x[t].

    `rest` has its matrices one slot earlier. Each is then read before the smoother reaches the step
    of that number, so the smoothed covariances can take their place.
    """

    slot: Ints
    root: Floats
    gain: Floats
    rest: Floats


@lean_kernel
def predict_and_correct(
    system: System,
    gains: Gains,
    values: Floats,
    first: Bools,
    start: int,
    stop: int,
    means: Floats,
    covs: Floats,
    way_back: WayBack,
    shifts: Floats,
    log_totals: Floats,
    room: Floats,
    steady: bool,
) -> tuple[int, bool]:
    """Filter. Return the step whose observation the model rules out, or else -1; and `steady`.

    In place of -1, `OVERFLOWED` says that the last mean or covariance is not finite.
    `steady` says that the last step left the root as it found it. `room` is four padded squares.
    `covs` and `shifts` have no rows if they are not wanted.
    """
    size, slots = means.shape[1], way_back.slot
    root, moved, goes_back = room[0], room[1], len(way_back.root) > 0
    upper = any_bool(False)
    for step in range(start, stop):
        t, before = np.uint64(step), np.uint64(step - 1)
        sees_the_same = _note_what_is_seen(system, gains, values, t)
        if steady and sees_the_same and not first[t]:
            # P and K have settled, and are those of the step before.
            slots[t] = slots[before]
            if len(covs):
                _repeat(covs, before, t)
        else:
            slot = slots[t] = slots[before] + 1 if t else 0
            copy_square(gains.joint, 0, root, size)
            _predict_root(system, first[t], root, upper, gains, goes_back)
            upper = _correct_root(gains)
            steady = not first[t] and settled(gains.joint, root)
            if goes_back:
                _keep_way_back(gains.joint, way_back, slot)
            if len(covs):
                square(gains.joint, upper, moved, covs[t])
        _predict_mean(system, first[t], t, means, moved)
        if not _correct_mean(system, gains, values, first[t], t, means, shifts, log_totals):
            return step, steady
    reach = 0.0
    for i in range(np.uint64(size)):
        reach += abs(means[stop - 1, i]) / size
        for j in range(np.uint64(size)):
            reach += gains.joint[i, j] ** 2 / size
    return -1 if reach < np.inf else OVERFLOWED, steady


@lean_kernel
def smooth(
    first: Bools,
    start: int,
    stop: int,
    means: Floats,
    way_back: WayBack,
    source_mean: Floats,
    source_root: Floats,
    smoothed_means: Floats,
    smoothed_covs: Floats,
    room: Floats,
    reflections: Floats,
    steady: bool,
) -> bool:
    """Smooth from `stop - 1` down to `start`. Each of `smoothed_means` holds its shift until then.

    `source_mean` and `source_root` describe u given all the readings. They carry over from the
    step after, as does `steady`, which is returned, and as do the `gain` and `root` in `room`.
    """
    size, slots = means.shape[1], way_back.slot
    gain, root, product, spare = room[0], room[1], room[2], room[3]
    correction, earlier = product[0], spare[0]
    for step in range(stop - 1, start - 1, -1):
        t, after = np.uint64(step), np.uint64(step + 1)
        last = first[after]
        steady = steady and not last and slots[t] == slots[step + 2]
        if steady:
            _repeat(smoothed_covs, after, t)
        else:
            if last:
                _start_from_filtered(source_mean, source_root)
            else:
                # cov(u[t]) = gain[t+1]' cov(u[t+1]) gain[t+1] + rest[t+1]' rest[t+1]
                copy_rows(source_root[:size], spare)
                times(spare, True, gain, False, source_root[:size])
                copy_square(way_back.rest[slots[after] - 1], 0, source_root[size:], size)
                triangularise(source_root, size, 2 * size, reflections)
                steady = settled(source_root, spare)
            copy_square(way_back.gain[slots[t]], 0, gain, size)
            copy_square(way_back.root[slots[t]], 0, root, size)
            # smoothed P[t] = root[t]' cov(u[t]) root[t]
            upper = is_upper(root, size)
            times(source_root, True, root, upper, product)
            square(product, upper, spare, smoothed_covs[t])
        # smoothed m[t] = m[t] + root[t]' mean(u[t]), and mean(u[t-1]) = shift + gain' mean(u[t])
        combine_rows(source_mean, root, correction)
        combine_rows(source_mean, gain, earlier)
        for i in range(np.uint64(size)):
            source_mean[i] = smoothed_means[t, i] + earlier[i]
            smoothed_means[t, i] = means[t, i] + correction[i]
    return steady


@innermost
def _predict_mean(
    system: System, is_first: bool, t: np.uint64, means: Floats, moved: Floats
) -> None:
    """m = A m + offset."""
    if not is_first:
        combine_rows(means[t - _ONE], system.transposed_transition, moved[0])
    offset = system.transition_offset
    for i in range(np.uint64(means.shape[1])):
        means[t, i] = system.initial_mean[i] if is_first else offset[i] + moved[0, i]


@innermost
def _predict_root(
    system: System, is_first: bool, root: Floats, upper: bool, gains: Gains, goes_back: bool
) -> None:
    """P = A P A' + Q. Its root is the last `root` times A', above the root of Q.

    Those sources are then turned so that x[t] needs only half of them. `upper` says that `root` is
    known to be triangular.
    """
    size, joint = len(root), gains.joint
    clear_rows(joint[:size], 0 if is_first else root.shape[1])
    if not is_first:
        upper = upper or is_upper(root, size)
        times(root, upper, system.transposed_transition, False, joint[:size])
    copy_rows(system.initial_root if is_first else system.transition_root, joint[size:])
    for source in range(size if goes_back else 0):
        joint[source, size + source] = 1.0
    triangularise(joint, size, size, gains.reflections)


@innermost
def _correct_root(gains: Gains) -> bool:
    """For each seen component, with h its row of H: S = h P h' + R, K = P h' / S, P -= K h P.

    Return whether the root is sure to be still triangular, which `_is_certain` may spoil.
    """
    joint, rows, room, sources = gains.joint, gains.rows, gains.room, len(gains.joint) // 2
    size = np.uint64(sources)
    loadings, spreads, is_noiseless = room[3], room[4, :size], False
    for part in range(np.uint64(len(rows))):
        is_noiseless |= gains.seen[part] and gains.noise[part] == 0
    for i in range(size if is_noiseless else np.uint64(0)):
        spreads[i] = 0.0
        for source in range(size):
            spreads[i] = max(spreads[i], abs(joint[source, i]))
    for part in range(np.uint64(len(rows))):
        if not gains.seen[part]:
            continue
        # How much of each source the reading holds.
        dot_rows(joint, sources, not is_noiseless, rows, part, loadings)
        if gains.noise[part] == 0 and _is_certain(joint, rows, part, loadings, spreads):
            gains.variance[part] = 0.0
            continue
        noise, upper = gains.noise[part], not is_noiseless
        variance = rotate_out(joint, upper, loadings, sources, noise, gains.gain, part, room)
        gains.variance[part], gains.log_variance[part] = variance, np.log(variance)
        if noise == 0:
            # What a reading without noise has settled must not pass for a tiny variance later.
            for source in range(size):
                for i in range(size):
                    if abs(joint[source, i]) <= _SINGULAR * spreads[i]:
                        joint[source, i] = 0.0
    return not is_noiseless


@innermost
def _correct_mean(
    system: System,
    gains: Gains,
    values: Floats,
    is_first: bool,
    t: np.uint64,
    means: Floats,
    shifts: Floats,
    log_totals: Floats,
) -> bool:
    """For each seen component: m += K (y - h m), and log Z += log N(y - h m; 0, S).

    Return whether the readings are possible.
    """
    size, rows, unmix, log_total = np.uint64(means.shape[1]), gains.rows, gains.unmix, 0.0
    unmixed, shifted = gains.unmixed, size if len(shifts) else np.uint64(0)
    for i in range(shifted):
        shifts[t, i] = 0.0
    for part in range(np.uint64(len(unmixed))):
        value = values[t, part] - system.emission_offset[part] if gains.seen[part] else 0.0
        for earlier in range(part):
            value -= unmix[part, earlier] * unmixed[earlier]
        unmixed[part] = surprise = value
        if not gains.seen[part]:
            continue
        for i in range(size):
            surprise -= rows[part, i] * means[t, i]
        variance = gains.variance[part]
        if variance == 0:
            # The reading was certain, so only rounding of these terms may be left of the surprise.
            scale = abs(values[t, part]) + abs(system.emission_offset[part])
            for earlier in range(part):
                scale += abs(unmix[part, earlier] * unmixed[earlier])
            for i in range(size):
                scale += abs(rows[part, i] * means[t, i])
                for j in range(np.uint64(0) if is_first else size):
                    scale += abs(rows[part, i] * system.transition[i, j] * means[t - _ONE, j])
            if abs(surprise) > _CONTRADICTION * scale:
                return False
            continue
        log_total -= (_LOG_TWO_PI + gains.log_variance[part] + surprise**2 / variance) / 2
        for i in range(size):
            means[t, i] += gains.gain[part, i] * surprise
        for i in range(shifted):
            shifts[t, i] += gains.gain[part, size + i] * surprise
    log_totals[t] = log_total
    return True


@innermost
def _keep_way_back(joint: Floats, way_back: WayBack, slot: int) -> None:
    size = len(joint) // 2
    copy_square(joint, 0, way_back.root[slot], size)
    copy_square(joint, size, way_back.gain[slot], size)
    if slot:
        copy_square(joint[size:], size, way_back.rest[slot - 1], size)


@inner_loop
def _start_from_filtered(source_mean: Floats, source_root: Floats) -> None:
    """Nothing comes after the last step, so there u is still standard normal."""
    for i in range(len(source_mean)):
        source_mean[i] = 0.0
        for j in range(len(source_mean)):
            source_root[i, j] = i == j


@innermost
def _repeat(covs: Floats, source: np.uint64, t: np.uint64) -> None:
    for i in range(np.uint64(covs.shape[1])):
        for j in range(np.uint64(covs.shape[1])):
            covs[t, i, j] = covs[source, i, j]


@innermost
def _note_what_is_seen(system: System, gains: Gains, values: Floats, t: np.uint64) -> bool:
    """Bring `gains` up to date with the components seen at t. Say if they are the last step's."""
    same = True
    for part in range(np.uint64(values.shape[1])):
        present = not np.isnan(values[t, part])
        same &= present == gains.seen[part]
        gains.seen[part] = present
    if not same:
        _unmix(system, gains)
    return same


@inner_loop
def _factorise(cov: Floats, used: Bools, lower: Floats, pivots: Floats) -> None:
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
def _unmix(system: System, gains: Gains) -> None:
    """Find the combinations of the seen components whose noises are independent."""
    rows, unmix = gains.rows, gains.unmix
    _factorise(system.emission_cov, gains.seen, unmix, gains.noise)
    size = np.uint64(len(system.transition))
    for part in range(np.uint64(len(rows))):
        for i in range(size):
            rows[part, i] = system.emission[part, i]
        for earlier in range(part):
            for i in range(size if unmix[part, earlier] else np.uint64(0)):
                rows[part, i] -= unmix[part, earlier] * rows[earlier, i]
        for i in range(size):
            cancelled = abs(rows[part, i]) <= _SINGULAR * abs(system.emission[part, i])
            rows[part, i] = 0.0 if cancelled else rows[part, i]


@inner_loop
def _is_certain(joint: Floats, rows: Floats, part: int, loadings: Floats, spreads: Floats) -> bool:
    """Whether a reading's loadings are mere rounding. If so, clear them before they build up."""
    heaviest, scale = 0, 0.0
    for i in range(len(spreads)):
        if abs(rows[part, i]) * spreads[i] >= scale:
            heaviest, scale = i, abs(rows[part, i]) * spreads[i]
    for loading in loadings[: len(spreads)]:
        if abs(loading) > _CERTAIN * scale:
            return False
    for source in range(len(spreads)):
        if loadings[source] != 0:
            joint[source, heaviest] -= loadings[source] / rows[part, heaviest]
    return True


@kernel
def accumulate(transition: Floats, states: Floats) -> None:
    """Add `transition @ states[t - 1]` to each `states[t]`; the middle axis is the sequence."""
    steps, sequences, size = states.shape
    for t in range(1, steps):
        for sequence in range(sequences):
            for i in range(size):
                for j in range(size):
                    states[t, sequence, i] += transition[i, j] * states[t - 1, sequence, j]
