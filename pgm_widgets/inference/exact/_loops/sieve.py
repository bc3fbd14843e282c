"""What the zeros of a model say about each row of a batch, found for all its rows at once.

A set of rows is a bit for each, in `WORDS` words. So one SIMD instruction tries a table's entry on
every row. `planning/restriction.py` has the search that is quicker for a single query.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core import simd
from pgm_widgets.core.arrays import Bools, FlatFactors, Floats, Ints, any_int
from pgm_widgets.core.jit import inner_loop, innermost, kernel
from pgm_widgets.inference.exact.planning.restriction import size_of

WORDS = 6
_A_SET = (0,) * WORDS
# More positive entries, or a longer list of them, take more time than they save. The limits are for
# a table, for one that is at least two thirds zeros and so rules out much, and for all tables.
_MOST_IF_DENSE, _MOST_IF_SPARSE, _MOST_IN_ALL = 2**12, 2**17, 2**23
# Later sweeps rule out little, and stopping early only leaves some dead states alive.
_MOST_SWEEPS = 3


class Structure(NamedTuple):
    """What is looked up about a model. `start` and `factors` come from `incidence`.

    Factor f's positive entries are in `positive[first[f]:first[f + 1]]`, in runs along its last
    axis: a length, and then the states of the run's first entry, as places in a vector with an
    entry per state. A table that has a zero `is_listed`, unless that takes too long a list; then it
    `is_looked_up` row by row. In a directed model, factor v is the table of variable v.
    """

    start: Ints
    factors: Ints
    is_listed: Bools
    is_looked_up: Bools
    first: Ints
    positive: NDArray[np.uint32]
    parents_first: Ints
    is_directed: bool


class Sieve(NamedTuple):
    """Sets of rows. A state is `live` unless the row rules it out, and a variable `is_open` if it
    has several live states. A factor is `needed` unless it sums to 1 whatever the row's cells are.

    There is a filling-in of each row that meets no zero, except perhaps in the factors `in_doubt`.
    That has a set for each factor, and last their union.
    """

    live: Ints
    is_open: Ints
    needed: Ints
    in_doubt: Ints


@kernel
def positive_entries(flat: FlatFactors, has_zero: Bools) -> tuple[Ints, NDArray[np.uint32]]:
    """`first` and `positive` of a `Structure`."""
    first, used = np.zeros(len(has_zero) + 1, np.int64), 0
    # Only the pages that are written to take up memory.
    positive = np.empty(_MOST_IN_ALL + _MOST_IF_SPARSE, np.uint32)
    for factor in range(len(has_zero)):
        scope = flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]
        table = flat.tables[flat.table_start[factor] :][: size_of(flat, factor)]
        if has_zero[factor] and len(scope) and used < _MOST_IN_ALL:
            count = 0
            for value in table:
                count += value > 0
            most = _MOST_IF_SPARSE if 3 * count <= len(table) else _MOST_IF_DENSE
            if count <= most:
                used += _list_runs(flat, scope, table, positive[used : used + most])
        first[factor + 1] = used
    return first, positive[:used].copy()


@inner_loop
def _list_runs(flat: FlatFactors, scope: Ints, table: Floats, runs: NDArray[np.uint32]) -> int:
    """Return how much of `runs` they take, or 0 if they do not fit."""
    used, width = 0, 1 + len(scope)
    for entry in range(len(table)):
        if table[entry] == 0:
            continue
        if entry % flat.cardinalities[scope[-1]] == 0 or table[entry - 1] == 0:
            if used + width > len(runs):
                return 0
            runs[used], rest = 0, entry
            for axis in range(len(scope) - 1, -1, -1):
                rest, state = divmod(rest, flat.cardinalities[scope[axis]])
                runs[used + 1 + axis] = flat.state_start[scope[axis]] + state
            used += width
        runs[used - width] += 1
    return used


@kernel
def sift(flat: FlatFactors, structure: Structure, codes: Ints, target: int) -> Sieve:
    """Sift up to 64 * `WORDS` rows of `codes`. With a `target` of -1, only `live` is of use."""
    variables, factors = len(flat.cardinalities), len(flat.table_start)
    live = np.zeros((flat.state_start[-1] + variables + 1, WORDS), np.int64)
    support = np.zeros((len(live), WORDS), np.int64)
    missing = live[flat.state_start[-1] :]
    needed = np.empty((factors, WORDS), np.int64)
    in_doubt = np.zeros((factors + 1, WORDS), np.int64)
    _enter_rows(flat, codes, live)
    _find_needed(flat, structure, missing, target, needed)
    is_stale = np.empty(factors, np.bool_)
    for factor in range(factors):
        is_stale[factor] = structure.is_listed[factor]
    for sweep in range(_MOST_SWEEPS):
        for place in range(factors):
            turn = place if sweep % 2 else factors - 1 - place
            factor = structure.parents_first[turn] if structure.is_directed else turn
            if is_stale[factor]:
                _revise(flat, structure, factor, live, support, in_doubt, is_stale)

    filled, is_open = live.copy(), np.zeros((variables, WORDS), np.int64)
    entries = np.empty(64, np.int64)
    # Fill in the rows: give each variable in turn the first state that its factors still allow.
    for variable in structure.parents_first[: variables if target >= 0 else 0]:
        for factor in structure.factors[structure.start[variable] : structure.start[variable + 1]]:
            if is_stale[factor]:
                _revise(flat, structure, factor, filled, support, in_doubt, is_stale)
            elif structure.is_looked_up[factor]:
                _look_up(flat, factor, variable, filled, support, in_doubt, entries)
                _mark_stale(structure, variable, is_stale)
        first, end = flat.state_start[variable], flat.state_start[variable + 1]
        simd.store(is_open, variable, _with_several(live[first:end], _set(support, 0)))
        if simd.has_bits(_with_several(filled[first:end], _set(support, 0))):
            _keep_first(filled[first:end])
            _mark_stale(structure, variable, is_stale)
    for factor in range(factors):
        _add(in_doubt, factors, _set(in_doubt, factor))
    return Sieve(live, is_open, needed, in_doubt)


@innermost
def _with_several(sets: Ints, no_row: Any) -> Any:
    """The rows that are in more than one of `sets`."""
    seen = again = no_row
    for index in range(len(sets)):
        again = simd.either(again, simd.both(seen, _set(sets, index)))
        seen = simd.either(seen, _set(sets, index))
    return again


@innermost
def _keep_first(sets: Ints) -> None:
    """Leave each row in only the first of `sets` that has it."""
    seen = _set(sets, 0)
    for index in range(1, len(sets)):
        so_far = simd.either(seen, _set(sets, index))
        simd.store(sets, index, simd.differing(so_far, seen))
        seen = so_far


@inner_loop
def _enter_rows(flat: FlatFactors, codes: Ints, live: Ints) -> None:
    """`live` has a set per state, then per variable the rows that lack it, and last all rows."""
    start, states = flat.state_start, flat.state_start[-1]
    for word in range(WORDS):
        live[-1, word] = -1
    for row in range(len(codes)):
        word, bit = row >> 6, any_int(1) << (row & 63)
        for variable in range(len(flat.cardinalities)):
            code = codes[row, variable] if variable < codes.shape[1] else -1
            index = start[variable] + code if code >= 0 else states + variable
            live[np.uint64(index), np.uint64(word)] |= bit
    for variable in range(len(flat.cardinalities)):
        for state in range(start[variable], start[variable + 1]):
            for word in range(WORDS):
                live[state, word] |= live[states + variable, word]


@inner_loop
def _find_needed(
    flat: FlatFactors, structure: Structure, missing: Ints, target: int, needed: Ints
) -> None:
    """The table of a variable with nothing observed or asked for below it sums to 1."""
    for factor in range(len(needed)):
        may_be_barren = structure.is_directed and factor != target
        for word in range(WORDS):
            needed[factor, word] = ~missing[factor, word] if may_be_barren else -1
    for place in range(len(needed) - 1 if structure.is_directed else -1, -1, -1):
        child = structure.parents_first[place]
        for parent in flat.scopes[flat.scope_start[child] : flat.scope_start[child + 1]]:
            for word in range(WORDS):
                needed[parent, word] |= needed[child, word]


@inner_loop
def _revise(
    flat: FlatFactors,
    structure: Structure,
    factor: int,
    live: Ints,
    support: Ints,
    in_doubt: Ints,
    is_stale: Bools,
) -> None:
    """Rule out the states that share no positive entry with live ones. Put a row in doubt instead
    if that would leave it none. `support` is room, and is all 0 before and after.
    """
    scope = flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]
    runs = structure.positive[structure.first[factor] : structure.first[factor + 1]]
    no_row, every_row = _set(support, 0), _set(live, len(live) - 1)
    supported, last = no_row, np.uint64(len(scope))
    for run in range(0, len(runs), 1 + len(scope)):
        at, fitting, found = np.uint64(run), every_row, no_row
        for axis in range(np.uint64(1), last):
            fitting = simd.both(fitting, _set(live, runs[at + axis]))
        for place in range(runs[at + last], runs[at + last] + runs[at]):
            rows = simd.both(fitting, _set(live, place))
            found = simd.either(found, rows)
            _add(support, place, rows)
        for axis in range(np.uint64(1), last):
            _add(support, runs[at + axis], found)
        supported = simd.either(supported, found)
    # With no runs listed, as for a constant, this is every row.
    unsupported = simd.differing(every_row, supported)
    _add(in_doubt, factor, unsupported)
    for variable in scope:
        lost = no_row
        for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
            kept = simd.both(_set(live, state), simd.either(_set(support, state), unsupported))
            lost = simd.either(lost, simd.differing(_set(live, state), kept))
            simd.store(live, state, kept)
            simd.store(support, state, no_row)
        if simd.has_bits(lost):
            _mark_stale(structure, variable, is_stale)
    is_stale[factor] = False


@inner_loop
def _look_up(
    flat: FlatFactors,
    factor: int,
    variable: int,
    live: Ints,
    support: Ints,
    in_doubt: Ints,
    entries: Ints,
) -> None:
    """Like `_revise`, but from the table itself, for one `variable`, and in only the rows that
    leave the factor's other variables one state each. `entries` is room for a word of rows.
    """
    scope = flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]
    start, first, end = flat.state_start, flat.state_start[variable], flat.state_start[variable + 1]
    for word in range(WORDS):
        rows, supported, stride, own_stride = any_int(-1), any_int(0), 1, 1
        for row in range(64):
            entries[row] = flat.table_start[factor]
        for other in scope[::-1]:
            if other == variable:
                own_stride = stride
            else:
                sets = live[start[other] : start[other + 1]]
                rows &= _move_along(sets, word, rows, stride, entries)
            stride *= flat.cardinalities[other]
        for state in range(first, end):
            left = live[state, word] & rows
            while left:
                if flat.tables[entries[_first_row(left)] + (state - first) * own_stride] > 0:
                    support[state, word] |= left & -left
                left &= left - 1
            supported |= support[state, word]
        in_doubt[factor, word] |= rows & ~supported
        for state in range(first, end):
            live[state, word] &= support[state, word] | ~supported
            support[state, word] = 0


@innermost
def _move_along(sets: Ints, word: int, rows: int, stride: int, entries: Ints) -> int:
    """Of `rows`, return those in just one of `sets`, and move their `entries` to its state."""
    seen = again = any_int(0)
    for state in range(len(sets)):
        seen, again = seen | sets[state, word], again | (seen & sets[state, word])
    rows &= seen & ~again
    for state in range(len(sets)):
        left = sets[state, word] & rows
        while left:
            entries[_first_row(left)] += state * stride
            left &= left - 1
    return rows


@innermost
def _first_row(rows: int) -> int:
    return simd.popcount(np.uint64(~rows & (rows - 1)))


@innermost
def _set(sets: Ints, index: int) -> Any:
    return simd.load(sets, index, _A_SET)


@innermost
def _add(sets: Ints, index: int, rows: Any) -> None:
    simd.store(sets, index, simd.either(rows, _set(sets, index)))


@innermost
def _mark_stale(structure: Structure, variable: int, is_stale: Bools) -> None:
    for factor in structure.factors[structure.start[variable] : structure.start[variable + 1]]:
        is_stale[factor] = structure.is_listed[factor]
