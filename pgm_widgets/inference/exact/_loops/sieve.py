"""What the zeros of a model say about each row of a batch, found for all its rows at once.

A set of rows is a bit for each, in `WORDS` words. So one SIMD instruction tries a table's entry on
every row. `planning/restriction.py` has the search that is quicker for a single query.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core import simd
from pgm_widgets.core.arrays import Bools, FlatFactors, Ints, any_int
from pgm_widgets.core.jit import inner_loop, innermost, kernel
from pgm_widgets.inference.exact.planning.restriction import size_of

WORDS = 6
_A_SET = (0,) * WORDS
# A longer list of states takes more time than it saves: for a table, for one that is at least two
# thirds zeros and so rules out much, and for all tables.
_MOST_IF_DENSE, _MOST_IF_SPARSE, _MOST_IN_ALL = 2**12, 2**17, 2**23
# Later sweeps rule out little, and stopping early only leaves some dead states alive.
_MOST_SWEEPS = 4


class Structure(NamedTuple):
    """What is looked up about a model. `start` and `factors` come from `incidence`.

    The states of each positive entry of factor f are in `positive[first[f]:first[f + 1]]`, as
    places in a vector with an entry per state. Only a table that has a zero may be listed.
    """

    start: Ints
    factors: Ints
    has_zero: Bools
    first: Ints
    positive: NDArray[np.uint32]
    parents_first: Ints
    is_directed: bool


class Sieve(NamedTuple):
    """Sets of rows. A state is `live` unless the row rules it out, and a variable `is_open` if it
    has several live states. A factor is `needed` unless it sums to 1 whatever the row's cells are.

    There is a filling-in of each row that meets no zero, except perhaps in the factors `in_doubt`.
    After the factors' sets comes their union.
    """

    live: Ints
    is_open: Ints
    needed: Ints
    in_doubt: Ints


@kernel
def positive_entries(flat: FlatFactors, has_zero: Bools) -> tuple[Ints, NDArray[np.uint32]]:
    """`first` and `positive` of a `Structure`."""
    first = np.zeros(len(has_zero) + 1, np.int64)
    for factor in range(len(has_zero)):
        count, size = 0, size_of(flat, factor)
        for entry in range(size if has_zero[factor] else 0):
            count += flat.tables[flat.table_start[factor] + entry] > 0
        most = _MOST_IF_SPARSE if 3 * count <= size else _MOST_IF_DENSE
        count *= flat.scope_start[factor + 1] - flat.scope_start[factor]
        fits = count <= most and first[factor] + count <= _MOST_IN_ALL
        first[factor + 1] = first[factor] + (count if fits else 0)
    positive = np.empty(first[-1], np.uint32)
    for factor in range(len(has_zero)):
        scope = flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]
        used, entry = first[factor], 0
        while used < first[factor + 1]:
            if flat.tables[flat.table_start[factor] + entry] > 0:
                rest = entry
                for axis in range(len(scope) - 1, -1, -1):
                    rest, state = divmod(rest, flat.cardinalities[scope[axis]])
                    positive[used + axis] = flat.state_start[scope[axis]] + state
                used += len(scope)
            entry += 1
    return first, positive


@kernel
def sift(flat: FlatFactors, structure: Structure, codes: Ints, target: int) -> Sieve:
    """Sift up to 64 `WORDS` rows of `codes`. Without a `target`, only `live` is of use."""
    variables, factors = len(flat.cardinalities), len(flat.table_start)
    live = np.zeros((flat.state_start[-1] + variables, WORDS), np.int64)
    support = np.zeros((flat.state_start[-1], WORDS), np.int64)
    missing = live[flat.state_start[-1] :]
    needed = np.empty((factors, WORDS), np.int64)
    in_doubt = np.zeros((factors + 1, WORDS), np.int64)
    _enter_rows(flat, codes, live)
    _find_needed(flat, structure, missing, target, needed)
    is_stale = np.empty(factors, np.bool_)
    for factor in range(factors):
        is_stale[factor] = structure.has_zero[factor]
    for sweep in range(_MOST_SWEEPS):
        for place in range(factors):
            turn = place if sweep % 2 else factors - 1 - place
            factor = structure.parents_first[turn] if structure.is_directed else turn
            if is_stale[factor]:
                _revise(flat, structure, factor, live, support, in_doubt, is_stale)

    # Fill in the rows: give each variable in turn the first state that its factors still allow.
    filled, is_open = live.copy(), np.zeros((variables, WORDS), np.int64)
    for variable in structure.parents_first if target >= 0 else structure.parents_first[:0]:
        for factor in structure.factors[structure.start[variable] : structure.start[variable + 1]]:
            if is_stale[factor]:
                _revise(flat, structure, factor, filled, support, in_doubt, is_stale)
        has_changed = False
        for word in range(WORDS):
            seen = picked = 0
            for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
                is_open[variable, word] |= seen & live[state, word]
                seen |= live[state, word]
                has_changed |= filled[state, word] & picked != 0
                filled[state, word] &= ~picked
                picked |= filled[state, word]
        if has_changed:
            _mark_stale(structure, variable, is_stale)
    for factor in range(factors):
        for word in range(WORDS):
            in_doubt[factors, word] |= in_doubt[factor, word]
    return Sieve(live, is_open, needed, in_doubt)


@inner_loop
def _enter_rows(flat: FlatFactors, codes: Ints, live: Ints) -> None:
    """After the states, `live` has each variable's set of rows in which it is missing."""
    start, states = flat.state_start, flat.state_start[-1]
    for row in range(len(codes)):
        word, bit = np.uint64(row >> 6), any_int(1) << (row & 63)
        for variable in range(len(flat.cardinalities)):
            code = codes[row, variable] if variable < codes.shape[1] else -1
            live[np.uint64(start[variable] + code if code >= 0 else states + variable), word] |= bit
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
    entries = structure.positive[structure.first[factor] : structure.first[factor + 1]]
    for first in range(0, len(entries), max(len(scope), 1)):
        at = np.uint64(first)
        rows = simd.load(live, entries[at], _A_SET)
        for axis in range(np.uint64(1), np.uint64(len(scope))):
            rows = simd.both(rows, simd.load(live, entries[at + axis], _A_SET))
        for axis in range(np.uint64(len(scope))):
            place = entries[at + axis]
            simd.store(support, place, simd.either(rows, simd.load(support, place, _A_SET)))
    # With no entries listed, as for a constant or a large table, every row is in doubt.
    for word in range(0 if len(entries) else WORDS):
        in_doubt[factor, word] = -1
    for variable in scope:
        has_changed = False
        for word in range(WORDS):
            supported = 0
            for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
                supported |= support[state, word]
            in_doubt[factor, word] |= ~supported
            for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
                lost = live[state, word] & supported & ~support[state, word]
                has_changed |= lost != 0
                live[state, word] ^= lost
                support[state, word] = 0
        if has_changed:
            _mark_stale(structure, variable, is_stale)
    is_stale[factor] = False


@innermost
def _mark_stale(structure: Structure, variable: int, is_stale: Bools) -> None:
    for factor in structure.factors[structure.start[variable] : structure.start[variable + 1]]:
        is_stale[factor] = structure.has_zero[factor]
