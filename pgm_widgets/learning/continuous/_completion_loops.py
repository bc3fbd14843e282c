"""The E-step for rows that lack only discrete cells: a density for each way to fill them."""

from math import factorial, log
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints, any_int
from pgm_widgets.core.jit import inlined, inner_loop, innermost, lean_kernel
from pgm_widgets.core.simd import load, multiply, store, subtract
from pgm_widgets.learning.continuous._moment_loops import BLOCK, add_block

# A completion whose log is this far below the row's best has no share in it.
NEGLIGIBLE = 100.0
# The residuals of a strip of rows stay in registers, and its cells in the fastest cache.
_STRIP = tuple(range(64))
# Rows whose length is a power of 2 would crowd each other out of that cache.
PADDED_BLOCK = BLOCK + len(_STRIP)
_STRIPS = PADDED_BLOCK // len(_STRIP)
_LN_2 = log(2)
_TAYLOR = tuple(1 / factorial(power) for power in range(13, -1, -1))


class Plan(NamedTuple):
    """Rows with equal discrete cells form a group, which has a range of completions.

    Equations and pools each have a range of `members`, the equations first. `states[completion,
    pool]` is the joint state of the pool's discrete parents.
    """

    row_start: Ints
    completion_start: Ints
    states: Ints
    member_start: Ints
    members: Ints
    pool_of: Ints
    number_start: Ints
    record_start: Ints


@inlined
def _equation(plan: Plan, numbers: Floats, completion: int, equation: int) -> tuple[Ints, Floats]:
    """A family, which ends in the child; and its intercept, slopes and variance."""
    family = plan.members[plan.member_start[equation] : plan.member_start[equation + 1]]
    state = plan.states[completion, plan.pool_of[equation]]
    return family, numbers[plan.number_start[equation] + state * (len(family) + 1) :]


@innermost
def _subtract_misfits(
    cells: Floats, family: Ints, strip: int, numbers: Floats, logs: Floats, way: int
) -> None:
    """Take residual^2 / (2 variance) from one strip of a row of `logs`."""
    parents, steepness = len(family) - 1, 0.5 / numbers[len(family)]
    residuals = subtract(load(cells, family[parents] * _STRIPS + strip, _STRIP), numbers[0])
    for at in range(np.uint64(parents)):
        parent = load(cells, family[at] * _STRIPS + strip, _STRIP)
        residuals = subtract(residuals, multiply(parent, numbers[at + np.uint64(1)]))
    place, misfits = way * _STRIPS + strip, multiply(multiply(residuals, steepness), residuals)
    store(logs, place, subtract(load(logs, place, _STRIP), misfits))


@inner_loop
def _exponentiate(logs: Floats, highest: Floats, powers: Floats) -> None:
    """Replace `logs` by exp(`logs` - `highest`). Unlike `np.exp`, this takes several at once."""
    size, bits = np.uint64(len(logs)), powers.view(np.int64)
    for row in range(size):
        below = logs[row] - highest[row]
        counts = below > -NEGLIGIBLE
        below = below if counts else 0.0
        # exp(x) = 2^n exp(x - n ln 2), where the latter needs only a short series.
        doublings = np.floor(below / _LN_2 + 0.5)
        rest, series = below - doublings * _LN_2, 0.0
        for coefficient in _TAYLOR:
            series = series * rest + coefficient
        logs[row] = series if counts else 0.0
        bits[row] = np.int64(np.int32(doublings) + 1023) << 52
    for row in range(size):
        logs[row] *= powers[row]


@inner_loop
def _share_out(logs: Floats, count: int, weights: Floats, log_z: Floats, work: Floats) -> None:
    """Turn the first `count` rows of `logs` into each completion's part of the rows' weights."""
    size, totals = np.uint64(len(weights)), work[0]
    for row in range(size):
        log_z[row], totals[row] = -np.inf, 0.0
    for way in range(count):
        for row in range(size):
            log_z[row] = max(log_z[row], logs[way, row])
    for way in range(count):
        _exponentiate(logs[way][: len(weights)], log_z, work[1])
        for row in range(size):
            totals[row] += logs[way, row]
    for row in range(size):
        log_z[row] += np.log(totals[row])
    for row in range(size):
        totals[row] = weights[row] / max(totals[row], 1.0)
    for way in range(count):
        for row in range(size):
            logs[way, row] *= totals[row]


@lean_kernel
def spread_rows(
    plan: Plan,
    columns: Floats,
    weights: Floats,
    log_priors: Floats,
    numbers: Floats,
    first: int,
    last: int,
    log_z: Floats,
    masses: Floats,
    records: Floats,
    cells: Floats,
    logs: Floats,
    work: Floats,
) -> None:
    """Find `log_z` for rows `first` to `last`. If there are `records`, add the rows to them.

    `masses` then gets the weight of each completion. The rest is scratch space.
    """
    equations, members, member_start = len(plan.pool_of), plan.members, plan.member_start
    group, start = 0, first
    while start < last:
        while plan.row_start[group + 1] <= start:
            group += 1
        end = min(last, start + BLOCK, plan.row_start[group + 1])
        base, size = plan.completion_start[group], end - start
        count = plan.completion_start[group + 1] - base
        padded = -(-size // len(_STRIP)) * len(_STRIP)
        for variable in range(len(columns)):
            source, copy = columns[variable][start:], cells[variable]
            for row in range(np.uint64(size)):
                copy[row] = source[row]
            for row in range(size, padded):
                copy[row] = 0.0
        for way in range(count):
            block, peak = logs[way], log_priors[base + way]
            for equation in range(equations):
                family, found = _equation(plan, numbers, base + way, equation)
                peak -= np.log(2 * np.pi * found[len(family)]) / 2
            for row in range(padded):
                block[row] = peak
        for strip in range(padded // len(_STRIP)):
            for way in range(count):
                for equation in range(equations):
                    family, found = _equation(plan, numbers, base + way, equation)
                    _subtract_misfits(cells, family, strip, found, logs, way)
        _share_out(logs, count, weights[start:end], log_z[start:], work)
        for way in range(count if len(records) else 0):
            block, mass = logs[way][:size], 0.0
            for row in range(size):
                mass += block[row]
            masses[base + way] += mass
            for pool in range(plan.states.shape[1]):
                chosen = members[
                    member_start[equations + pool] : member_start[equations + pool + 1]
                ]
                length = 1 + len(chosen) + len(chosen) ** 2
                at = plan.record_start[pool] + plan.states[base + way, pool] * length
                add_block(cells, chosen, any_int(0), block, records[at:], work)
        start = end
