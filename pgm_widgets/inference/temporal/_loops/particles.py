"""Drawing, weighing and resampling particles."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.jit import kernel
from pgm_widgets.inference.temporal._loops.scaling import DEEPEST, floored_exp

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
def normalise(log_weights: Floats, largest: float, weights: Floats) -> tuple[float, float]:
    """Write the weights, and scale both to sum to 1. Return the log of their sum, and the ESS."""
    total = squares = 0.0
    for particle in range(np.uint64(len(weights))):
        log_weights[particle] = behind = log_weights[particle] - largest
        weight = floored_exp(behind)
        weights[particle] = weight = weight if behind > -DEEPEST else 0.0
        total += weight
        squares += weight * weight
    scale, log_total = 1 / total, np.log(total)
    for particle in range(np.uint64(len(weights))):
        weights[particle] *= scale
        log_weights[particle] -= log_total
    return largest + log_total, total * total / squares


@kernel
def weighted_moments(components: Floats, weights: Floats, mean: Floats, cov: Floats) -> None:
    """Write the weighted mean and covariance of points that are columns."""
    size, count, mass = len(components), np.uint64(len(weights)), 0.0
    for i in range(size):
        total = mass = 0.0
        for point in range(count):
            mass += weights[point]
            total += weights[point] * components[i, point]
        mean[i] = total / mass
    # A second pass finds what rounding left in each mean, so that equal points have no variance.
    errors = np.empty(size)
    for i in range(size):
        for j in range(i + 1):
            error, total, left, right = 0.0, 0.0, mean[i], mean[j]
            for point in range(count):
                weighted = weights[point] * (components[i, point] - left)
                error += weighted
                total += weighted * (components[j, point] - right)
            errors[i] = error / mass
            cov[i, j] = cov[j, i] = total / mass - errors[i] * errors[j]
    for i in range(size):
        mean[i] += errors[i]
        cov[i, i] = abs(cov[i, i])


@kernel
def follow_families(ancestors: Ints, bounds: Ints) -> None:
    """bounds = ancestors.searchsorted(bounds), but faster, since the searches go in step."""
    flat, found, span = bounds.ravel(), np.zeros(bounds.size, np.uint64), len(ancestors)
    while span > 1:
        half = np.uint64(span // 2)
        for at in range(np.uint64(len(flat))):
            found[at] += half * np.uint64(ancestors[found[at] + half] < flat[at])
        span -= span // 2
    for at in range(np.uint64(len(flat))):
        flat[at] = np.int64(found[at]) + (ancestors[found[at]] < flat[at])


@kernel
def relatedness(running_totals: Floats) -> float:
    """The chance that two particles are of one family, in the row where that is largest.

    A row has the running total of the families' shares.
    """
    largest = 0.0
    for row in range(len(running_totals)):
        chance = 0.0
        for family in range(1, running_totals.shape[1]):
            chance += (running_totals[row, family] - running_totals[row, family - 1]) ** 2
        largest = max(largest, chance)
    return largest


@kernel
def worst_surprise(log_densities: Floats, unanimous: Bools, earliest: int) -> tuple[float, int]:
    """By how much the worst run of readings falls short of those before it, and where it begins.

    It begins at `earliest` or later. Ordinarily a run is short, may lie two standard deviations
    low, and its worst reading is not counted. While the particles are `unanimous`, nothing in them
    could answer a change, so a run may be long, has less slack, and every reading counts.
    """
    worst, where, mean, squares = 0.0, 0, 0.0, 0.0
    for begin in range(1, len(log_densities)):
        change = log_densities[begin - 1] - mean
        mean += change / begin
        squares += change * (log_densities[begin - 1] - mean)
        if begin < earliest:
            continue
        # The log density of a normal reading has a variance of one half.
        spread = np.sqrt(max(0.5, squares / begin))
        strict = unanimous[begin]
        usual = mean - spread * ((0.5 if strict else 2.0) + 2 / np.sqrt(begin))
        total = forgiven = 0.0
        for step in range(begin, min(begin + (256 if strict else 8), len(log_densities))):
            total += usual - log_densities[step]
            if total < 0 or (strict and not unanimous[step]):
                break
            forgiven = 0.0 if strict else max(forgiven, usual - log_densities[step])
            if total - forgiven > worst:
                worst, where = total - forgiven, begin
    return worst, where
