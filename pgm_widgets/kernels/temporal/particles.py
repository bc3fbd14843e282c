"""Drawing, weighing and resampling particles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.kernels.arrays import Floats, Ints
from pgm_widgets.kernels.jit import kernel

Codes = NDArray[np.int32]


class Slice(NamedTuple):
    """The tables of one step of a dynamic network, with parents before their children.

    Table f gives the variable `variable[f]`. Its parents are `parent_start[f]:parent_start[f + 1]`
    of `parent`, `lag` and `stride`. Variable v has `state_start[v]:state_start[v + 1]` of a vector
    with an entry per state.
    """

    variable: Ints
    parent_start: Ints
    parent: Ints
    lag: Ints
    stride: Ints
    table_start: Ints
    tables: Floats
    state_start: Ints


@kernel
def draw_steps(
    step: Slice, likelihoods: Floats, uniforms: Floats, codes: Codes, log_weights: Floats
) -> None:
    """Draw `codes[1:]`, shaped (steps, particles, variables), each step given the one before.

    A variable is drawn in proportion to its table times its likelihoods, and their sum is a
    factor of the particle's weight.
    """
    tables = step.tables
    for t in range(1, len(codes)):
        for family in range(len(step.variable)):
            variable = step.variable[family]
            offset = step.state_start[variable]
            states = step.state_start[variable + 1] - offset
            weighs = False
            for state in range(states):
                weighs |= likelihoods[offset + state] != 1
            for particle in range(codes.shape[1]):
                row = step.table_start[family]
                for at in range(step.parent_start[family], step.parent_start[family + 1]):
                    row += step.stride[at] * codes[t - step.lag[at], particle, step.parent[at]]
                left = uniforms[t - 1, particle, variable]
                if weighs:
                    total = 0.0
                    for state in range(states):
                        total += tables[row + state] * likelihoods[offset + state]
                    log_weights[particle] += np.log(total)
                    left *= total
                chosen = 0
                for state in range(states):
                    mass = tables[row + state] * likelihoods[offset + state]
                    if mass > 0:
                        chosen = state
                        left -= mass
                        if left < 0:
                            break
                codes[t, particle, variable] = chosen


@kernel
def systematic(weights: Floats, uniform: float, ancestors: Ints) -> None:
    """Choose ancestors at evenly spaced points along the running total of `weights`, out of 1."""
    count = len(ancestors)
    for child in range(count):
        ancestors[child] = 0
    # Mark where each particle's children would begin, then fill the gaps: no branch to mispredict.
    reached, begin, last = 1.0 - uniform, 0, 0
    for particle in range(np.uint64(len(weights))):
        if weights[particle] > 0:
            if begin < count:
                ancestors[begin] = particle
            reached += weights[particle] * count
            begin = int(reached)
    for child in range(np.uint64(count)):
        last = ancestors[child] = max(last, ancestors[child])


@kernel
def normalise(weights: Floats) -> tuple[float, float]:
    """Scale `weights` to sum to 1. Return their sum before, and the effective sample size."""
    total = squares = 0.0
    for particle in range(np.uint64(len(weights))):
        total += weights[particle]
        squares += weights[particle] ** 2
    scale = 1 / total
    for particle in range(np.uint64(len(weights))):
        weights[particle] *= scale
    return total, total * total / squares


@kernel
def moments(components: Floats, weights: Floats, out: Floats) -> None:
    """Write the weighted mean, and then the covariance, of particles that are columns."""
    size, count = len(components), np.uint64(len(weights))
    for i in range(size):
        total = 0.0
        for particle in range(count):
            total += weights[particle] * components[i, particle]
        out[i] = total
        for j in range(i + 1):
            total, left, right = 0.0, out[i], out[j]
            for particle in range(count):
                total += (
                    weights[particle]
                    * (components[i, particle] - left)
                    * (components[j, particle] - right)
                )
            out[size * (1 + i) + j] = out[size * (1 + j) + i] = total
