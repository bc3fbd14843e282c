"""The score of a variable given its parents and one more, for many choices of that one.

Counts are laid out as `counts[parents' states * child states + child state, extra's state]`.
A candidate of -1 stands for no extra parent.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Codes, Floats, Ints
from pgm_widgets.core.jit import kernel, subroutine
from pgm_widgets.core.simd import popcount

# A row of bits per state of every variable, and a bit per row of the data.
Bits = NDArray[np.uint64]

# Words of 64 rows that are handled at once, so that all masks stay in the cache.
_BLOCK = 512


class Formula(NamedTuple):
    """Each entry has `per_entry + per_table / entries` pseudo-counts: 0 for the likelihood."""

    per_table: float
    per_entry: float
    cost_per_parameter: float


@subroutine
def _score(
    counts: Floats, first: Any, extra: Any, states: int, all_rows: float, formula: Formula
) -> float:
    """Score the columns `first` to `first + extra`. The table has `all_rows`, seen or not."""
    pseudo = formula.per_entry + formula.per_table / (all_rows * states)
    empty_entry, empty_row = math.lgamma(pseudo), math.lgamma(pseudo * states)
    score = -formula.cost_per_parameter * all_rows * (states - 1)
    for row in range(0, len(counts), states):
        for column in range(first, first + extra):
            total = 0.0
            for state in range(states):
                total += counts[row + state, column]
            if total <= 0:
                continue
            if pseudo > 0:
                score += empty_row - math.lgamma(pseudo * states + total)
            for state in range(states):
                count = counts[row + state, column]
                if count > 0 and pseudo > 0:
                    score += math.lgamma(pseudo + count) - empty_entry
                elif 0 < count < total:
                    score += count * math.log(count / total)
    return score


@kernel
def score_counts(counts: Floats, states: int, formula: Formula) -> float:
    """The score of one table of counts, given as a single column."""
    return _score(counts, np.int64(0), np.int64(1), states, len(counts) / states, formula)


@subroutine
def _shared_bits(first: Bits, second: Bits, words: int) -> np.int64:
    total = np.uint64(0)
    for word in range(words):
        total += popcount(first[word] & second[word])
    return np.int64(total)


@subroutine
def count_by_bits(
    bits: Bits, weight: float, state_start: Ints, family: Ints, candidates: Ints
) -> Floats:
    """Count by AND and popcount, 64 rows at a time. Only the family may have missing cells."""
    entries = 1
    for variable in family:
        entries *= state_start[variable + 1] - state_start[variable]
    # Column 0 has the family's own counts.
    columns = 1
    for candidate in candidates:
        if candidate >= 0:
            columns += state_start[candidate + 1] - state_start[candidate]
    counts = np.zeros((entries, columns))
    masks = np.empty((2 * entries, min(_BLOCK, bits.shape[1])), np.uint64)
    entry_of = np.empty(2 * entries, np.int64)

    for start in range(0, bits.shape[1], _BLOCK):
        words = min(_BLOCK, bits.shape[1] - start)
        # Split the rows by one variable after another, between the two halves of `masks`.
        low, high = 0, 1
        entry_of[0] = 0
        for word in range(words):
            masks[0, word] = np.uint64(2**64 - 1)
        for variable in family:
            size = state_start[variable + 1] - state_start[variable]
            filled = entries - low
            for mask in range(low, high):
                for state in range(size):
                    source, target = masks[mask], masks[filled]
                    in_state = bits[state_start[variable] + state][start:]
                    union = np.uint64(0)
                    for word in range(words):
                        both = source[word] & in_state[word]
                        target[word] = both
                        union |= both
                    if union:
                        entry_of[filled] = entry_of[mask] * size + state
                        filled += 1
            low, high = entries - low, filled

        for mask in range(low, high):
            rows, tally = masks[mask], counts[entry_of[mask]]
            total = _shared_bits(rows, rows, words)
            tally[0] += weight * total
            column = 1
            for candidate in candidates:
                if candidate < 0:
                    continue
                rest = total
                for state in range(state_start[candidate], state_start[candidate + 1] - 1):
                    shared = _shared_bits(rows, bits[state][start:], words) if rest else 0
                    tally[column] += weight * shared
                    rest -= shared
                    column += 1
                tally[column] += weight * rest
                column += 1
    return counts


@kernel
def score_by_bits(
    bits: Bits,
    weight: float,
    state_start: Ints,
    family: Ints,
    candidates: Ints,
    formula: Formula,
    scores: Floats,
) -> None:
    """For rows that weigh the same; the child is last."""
    counts = count_by_bits(bits, weight, state_start, family, candidates)
    entries, states = len(counts), state_start[family[-1] + 1] - state_start[family[-1]]
    column = 1
    for position, candidate in enumerate(candidates):
        first, extra = 0, 1
        if candidate >= 0:
            first, extra = column, state_start[candidate + 1] - state_start[candidate]
            column += extra
        scores[position] = _score(counts, first, extra, states, entries / states * extra, formula)


@kernel
def score_by_rows(
    columns: Codes,
    weights: Floats,
    cardinalities: Ints,
    family: Ints,
    candidates: Ints,
    formula: Formula,
    scores: Floats,
) -> None:
    """Count row by row, over the combinations of parents that occur. The child is last."""
    rows = len(weights)
    entry_of = np.zeros(rows, np.int32)
    seen, all_rows = 1, 1.0
    for position, variable in enumerate(family):
        column, size = columns[variable], np.int32(cardinalities[variable])
        for row in range(rows):
            entry_of[row] = entry_of[row] * size + column[row]
        seen *= cardinalities[variable]
        if position == len(family) - 1:
            break
        all_rows *= size
        if 8 * seen > rows:
            numbers = np.zeros(seen, np.int32)
            seen = 0
            for row in range(rows):
                if numbers[entry_of[row]] == 0:
                    seen += 1
                    numbers[entry_of[row]] = seen
                entry_of[row] = numbers[entry_of[row]] - 1

    states = cardinalities[family[-1]]
    for position, candidate in enumerate(candidates):
        extra = cardinalities[candidate] if candidate >= 0 else 1
        column, present = columns[max(candidate, 0)], candidate >= 0
        counts = np.zeros((seen, extra))
        for row in range(rows):
            counts[np.uint32(entry_of[row]), np.uint32(column[row] * present)] += weights[row]
        scores[position] = _score(counts, np.int64(0), extra, states, all_rows * extra, formula)
