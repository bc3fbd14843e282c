"""A model restricted to the states that the evidence leaves possible."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, FlatFactors, Floats, Ints, any_int
from pgm_widgets.core.jit import inner_loop, innermost, kernel

# A factor is in the queue because of one variable, given by its index, or for several reasons.
_NOT_QUEUED, _SEVERAL = -1, -2


class Restriction(NamedTuple):
    """The shape of a restricted model. A variable with one live state is in no scope.

    The model's factors keep their indices. After them comes one for each variable in `weighted`,
    which holds its likelihoods. `live_states` is laid out like a vector with an entry per state,
    with each variable's live states first.
    """

    cardinalities: Ints
    live_states: Ints
    weighted: Ints
    scope_start: Ints
    scopes: Ints


class Zeros(NamedTuple):
    """What `propagate_zeros` needs of a model, under the names of its parameters."""

    start: Ints
    factors: Ints
    has_zero: Bools
    settled: Floats


@kernel
def prune_and_restrict(flat: FlatFactors, zeros: Zeros, likelihoods: Floats) -> Restriction:
    """Both in one call, since a call from Python costs more than either does on a small model."""
    start, factors, has_zero, settled = zeros
    if not propagate_zeros(flat, start, factors, has_zero, likelihoods, settled):
        for state in range(len(likelihoods)):
            likelihoods[state] = 0
    return restrict(flat, likelihoods)


@kernel
def restrict(flat: FlatFactors, likelihoods: Floats) -> Restriction:
    count, factors = len(flat.cardinalities), len(flat.table_start)
    cardinalities = np.empty(count, np.int64)
    live_states = np.empty(len(likelihoods), np.int64)
    weighted = np.empty(count, np.int64)
    extra = 0
    for variable in range(count):
        first, live, plain = flat.state_start[variable], 0, True
        for state in range(flat.cardinalities[variable]):
            if likelihoods[first + state] > 0:
                live_states[first + live] = state
                live += 1
                plain = plain and likelihoods[first + state] == 1
        cardinalities[variable] = live
        if not plain:
            weighted[extra] = variable
            extra += 1

    scope_start = np.empty(factors + extra + 1, np.int64)
    scopes = np.empty(len(flat.scopes) + extra, np.int64)
    scope_start[0] = used = 0
    for factor in range(factors + extra):
        if factor < factors:
            for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
                scopes[used] = flat.scopes[slot]
                used += int(cardinalities[scopes[used]] > 1)
        else:
            scopes[used] = weighted[factor - factors]
            used += int(cardinalities[scopes[used]] > 1)
        scope_start[factor + 1] = used
    return Restriction(cardinalities, live_states, weighted[:extra], scope_start, scopes[:used])


@innermost
def size_of(flat: FlatFactors, factor: int) -> int:
    size = 1
    for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
        size *= flat.cardinalities[flat.scopes[slot]]
    return size


@inner_loop
def live_entries(flat: FlatFactors, restriction: Restriction, factor: int, entries: Ints) -> int:
    """List where a factor's live entries are in `flat.tables`, in order, and count them."""
    entries[0], count, stride = flat.table_start[factor], 1, 1
    for slot in range(flat.scope_start[factor + 1] - 1, flat.scope_start[factor] - 1, -1):
        variable = flat.scopes[slot]
        live = restriction.cardinalities[variable]
        states = restriction.live_states[flat.state_start[variable] :]
        # The longer loop goes inside.
        if count < live:
            for entry in range(count):
                first = entries[entry]
                for place in range(live):
                    entries[np.uint64(place * count + entry)] = first + states[place] * stride
        else:
            for place in range(live - 1, -1, -1):
                shift, offset = np.uint64(place * count), states[place] * stride
                for entry in range(np.uint64(count)):
                    entries[shift + entry] = entries[entry] + offset
        count *= live
        stride *= flat.cardinalities[variable]
    return count


@kernel
def factors_with_zeros(flat: FlatFactors) -> Bools:
    has_zero = np.zeros(len(flat.table_start), np.bool_)
    for factor in range(len(has_zero)):
        first = flat.table_start[factor]
        for entry in range(first, first + size_of(flat, factor)):
            if flat.tables[entry] == 0:
                has_zero[factor] = True
                break
    return has_zero


@kernel
def propagate_zeros(
    flat: FlatFactors,
    start: Ints,
    factors: Ints,
    has_zero: Bools,
    likelihoods: Floats,
    settled: Floats,
) -> bool:
    """Zero the likelihood of each state that no positive entry supports. False if none is left.

    `start` and `factors` come from `incidence`. `settled` is a vector that this function has
    already been through, so that only what differs from it is looked at; or it is empty.
    """
    count = len(has_zero)
    queue = np.empty(count + 1, np.int64)
    causes = np.empty(count, np.int64)
    for factor in range(count):
        causes[factor] = _NOT_QUEUED
    supported = np.zeros(len(likelihoods), np.bool_)
    at, strides = np.empty(64, np.int64), np.empty(64, np.int64)
    head, tail = 0, any_int(0)
    for variable in range(len(flat.cardinalities)):
        changed, alive = len(settled) == 0, False
        for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
            if len(settled) and settled[state] == 0:
                likelihoods[state] = 0
            elif likelihoods[state] == 0:
                changed = True
            else:
                alive = True
        if not alive:
            return False
        if changed:
            cause = variable if len(settled) else _SEVERAL
            tail = _enqueue(variable, cause, start, factors, has_zero, queue, causes, tail)

    while head != tail:
        factor = queue[head]
        head = (head + 1) % len(queue)
        # If only one variable has lost states, those that it has left keep their supports.
        only = causes[factor]
        if only >= 0:
            for state in range(flat.state_start[only], flat.state_start[only + 1]):
                supported[state] = likelihoods[state] > 0
        _find_supports(flat, factor, likelihoods, supported, at, strides)
        for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
            variable = flat.scopes[slot]
            changed, alive = False, False
            for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
                if supported[state]:
                    alive, supported[state] = True, False
                elif likelihoods[state] > 0:
                    changed, likelihoods[state] = True, 0
            if not alive:
                return False
            if changed:
                tail = _enqueue(variable, variable, start, factors, has_zero, queue, causes, tail)
        causes[factor] = _NOT_QUEUED
    return True


@inner_loop
def _enqueue(
    variable: int,
    cause: int,
    start: Ints,
    factors: Ints,
    has_zero: Bools,
    queue: Ints,
    causes: Ints,
    tail: int,
) -> int:
    for slot in range(start[variable], start[variable + 1]):
        factor = factors[slot]
        if has_zero[factor] and causes[factor] == _NOT_QUEUED:
            causes[factor], queue[tail] = cause, factor
            tail = (tail + 1) % len(queue)
        elif has_zero[factor] and causes[factor] != cause:
            causes[factor] = _SEVERAL
    return tail


@inner_loop
def _find_supports(
    flat: FlatFactors, factor: int, likelihoods: Floats, supported: Bools, at: Ints, strides: Ints
) -> None:
    """Mark the live states that share a positive entry with live states of the other variables."""
    scope = flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]
    start, last, stride = flat.state_start, len(scope) - 1, 1
    for axis in range(last, -1, -1):
        strides[axis] = stride
        stride *= flat.cardinalities[scope[axis]]
        at[axis] = start[scope[axis]]
        while likelihoods[at[axis]] == 0:
            at[axis] += 1
    for held in range(last + 1):
        for state in range(start[scope[held]], start[scope[held] + 1]):
            if supported[state] or likelihoods[state] == 0:
                continue
            # Search onwards from the last support, cyclically: the next is usually near it.
            at[held] = state
            entry = flat.table_start[factor]
            for axis in range(last + 1):
                entry += strides[axis] * (at[axis] - start[scope[axis]])
            first_entry = entry
            while flat.tables[entry] == 0:
                for axis in range(last, -1, -1):
                    if axis == held:
                        continue
                    before = following = at[axis]
                    while True:
                        following += 1
                        if following == start[scope[axis] + 1]:
                            following = start[scope[axis]]
                        if likelihoods[following] > 0:
                            break
                    at[axis] = following
                    entry += strides[axis] * (following - before)
                    if following > before:
                        break
                if entry == first_entry:
                    break
            if flat.tables[entry] > 0:
                for axis in range(last + 1):
                    supported[at[axis]] = True
