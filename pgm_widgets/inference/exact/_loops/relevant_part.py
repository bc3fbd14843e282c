"""The part of a model that one row of data leaves to be worked out."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints, any_int
from pgm_widgets.core.jit import inner_loop, innermost, kernel
from pgm_widgets.inference.exact._loops.sieve import Sieve, Structure

# The rows of `work`: by factor, whether it is listed; the list of factors; and by variable, a mark
# that becomes its new number.
_LISTED, _LIST, _NUMBER = range(3)


class RelevantPart(NamedTuple):
    """A model that shares the whole one's `tables`, with a row's evidence, and the target or -1.

    `factors` has the index in the whole model of each of its factors.
    """

    flat: FlatFactors
    likelihoods: Floats
    target: int
    factors: Ints


@kernel
def relevant_part(
    flat: FlatFactors, structure: Structure, order: Ints, target: int, sieve: Sieve, row: int
) -> RelevantPart:
    """The part's variables are numbered in `order`. With a `target` of -1, it has all factors.

    Otherwise it keeps the needed factors that open variables link to the target, so the posterior
    stays the same. So that an impossible row shows, it also keeps those linked to one in doubt.
    """
    work = np.zeros((3, max(len(order), len(flat.table_start))), np.int64)
    factors = _choose(flat, structure, target, sieve, row, work)
    count, slots, number = 0, 0, work[_NUMBER]
    for variable in range(len(order)):
        count += number[variable]
    for factor in work[_LIST, :factors]:
        slots += flat.scope_start[factor + 1] - flat.scope_start[factor]
    room = np.empty(3 * count + 2 * factors + slots + 2, np.int64)
    cardinalities, originals, room = room[:count], room[count : 2 * count], room[2 * count :]
    state_start, room = room[: count + 1], room[count + 1 :]
    scope_start, table_start = room[: factors + 1], room[factors + 1 : 2 * factors + 1]
    scopes = room[2 * factors + 1 :]
    count = used = state_start[0] = scope_start[0] = 0
    for variable in order:
        if number[variable]:
            number[variable], originals[count] = count, variable
            cardinalities[count] = flat.cardinalities[variable]
            state_start[count + 1] = state_start[count] + cardinalities[count]
            count += 1
    for place in range(factors):
        factor = work[_LIST, place]
        for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
            scopes[used] = number[flat.scopes[slot]]
            used += 1
        scope_start[place + 1], table_start[place] = used, flat.table_start[factor]
    likelihoods = np.empty(state_start[count])
    for variable in range(count):
        first, original = state_start[variable], flat.state_start[originals[variable]]
        for state in range(cardinalities[variable]):
            likelihoods[np.uint64(first + state)] = _has(sieve.live, original + state, row)
    part = FlatFactors(cardinalities, state_start, scope_start, scopes, table_start, flat.tables)
    asked = number[target] if target >= 0 else -1
    return RelevantPart(part, likelihoods, asked, work[_LIST, :factors])


@inner_loop
def _choose(
    flat: FlatFactors, structure: Structure, target: int, sieve: Sieve, row: int, work: Ints
) -> int:
    """List the factors, mark their variables, and count the former."""
    factors = len(flat.table_start)
    if target < 0:
        for place in range(work.shape[1]):
            work[_LIST, place], work[_NUMBER, place] = place, 1
        return factors
    count, done = _reach(target, structure, sieve, row, work, any_int(0)), 0
    for factor in range(factors if _has(sieve.in_doubt, factors, row) else 0):
        if _has(sieve.in_doubt, factor, row):
            count = _list(factor, sieve, row, work, count)
    while done < count:
        factor = work[_LIST, done]
        for variable in flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]:
            if not work[_NUMBER, variable]:
                count = _reach(variable, structure, sieve, row, work, count)
        done += 1
    return count


@innermost
def _reach(
    variable: int, structure: Structure, sieve: Sieve, row: int, work: Ints, count: int
) -> int:
    work[_NUMBER, variable] = 1
    if _has(sieve.is_open, variable, row):
        for slot in range(structure.start[variable], structure.start[variable + 1]):
            count = _list(structure.factors[slot], sieve, row, work, count)
    return count


@innermost
def _list(factor: int, sieve: Sieve, row: int, work: Ints, count: int) -> int:
    if _has(sieve.needed, factor, row) and not work[_LISTED, factor]:
        work[_LISTED, factor], work[_LIST, count] = 1, factor
        count += 1
    return count


@innermost
def _has(sets: Ints, index: int, row: int) -> int:
    return sets[np.uint64(index), np.uint64(row >> 6)] >> (row & 63) & 1
