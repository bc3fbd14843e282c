"""Arithmetic on square roots of covariances.

A root has a column for each component of a vector, and a row for each of the independent standard
normal sources that it is made of, so cov = root' root. Rotating the rows leaves that unchanged.
"""

from functools import lru_cache
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import inner_loop, innermost, kernel
from pgm_widgets.core.simd import (
    add,
    divide,
    filled,
    load,
    maximum,
    multiply,
    sqrt,
    store,
    subtract,
    total,
    where_greater,
)

# The square of anything smaller would underflow.
NEGLIGIBLE = 1e-150
_SETTLED = 4e-15
_ONE = np.uint64(1)
# Rows are padded with zeros to whole vectors of this length.
LANES = 8
VECTOR = (0,) * LANES


def padded_zeros(*shapes: tuple[int, int]) -> list[Floats]:
    """Matrices with rows of whole vectors, none of which straddles two lines of the cache."""
    length, places = _laid_out(shapes)
    room = np.zeros(length + LANES)
    boundary = _entries_to_boundary(room)
    return [np.ndarray(shape, np.float64, room, 8 * (boundary + start)) for shape, start in places]


@lru_cache
def _laid_out(shapes: tuple[tuple[int, int], ...]) -> tuple[int, list[tuple[tuple[int, int], int]]]:
    """The entries in all, and each matrix's padded shape and first entry."""
    start, places = 0, []
    for height, width in shapes:
        width += -width % LANES
        places.append(((height, width), start))
        start += height * width
    return start, places


def padded(matrix: Floats) -> Floats:
    (copy,) = padded_zeros((len(matrix), matrix.shape[1]))
    copy[:, : matrix.shape[1]] = matrix
    return copy


@kernel
def _entries_to_boundary(room: Floats) -> int:
    return -np.int64(room.ctypes.data // 8) % LANES  # type: ignore[return-value]


@innermost
def is_upper(root: Floats, size: int) -> bool:
    """Whether the top left square is an upper triangle that is large enough to be worth knowing."""
    if size <= LANES:
        return False
    vectors, below = root.shape[1] // LANES, filled(0.0, VECTOR)
    has_entry = False
    for row in range(size):
        for part in range(row // LANES):
            entries = load(root, row * vectors + part, VECTOR)
            below = maximum(below, maximum(entries, multiply(entries, -1.0)))
        for column in range(np.uint64(row - row % LANES), np.uint64(row)):
            has_entry |= root[np.uint64(row), column] != 0
    return not has_entry and total(below) == 0


@innermost
def eight_rows(
    left: Floats,
    transposed: bool,
    row: int,
    last: int,
    start: int,
    stop: int,
    right: Floats,
    part: int,
) -> tuple[Any, ...]:
    """One vector of each of eight rows of left @ right, with the terms from `start` to `stop`.

    Eight sums at once do not wait for each other. Those past the `last` row are rubbish.
    """
    a, vectors = np.uint64(row), right.shape[1] // LANES
    # Columns are padded, so eight are always there, and one pointer serves them all.
    end = a + np.uint64(LANES - 1) if transposed else np.uint64(last)
    b, c, d = min(a + _ONE, end), min(a + np.uint64(2), end), min(a + np.uint64(3), end)
    e, f = min(a + np.uint64(4), end), min(a + np.uint64(5), end)
    g, h = min(a + np.uint64(6), end), min(a + np.uint64(7), end)
    at_a = at_b = at_c = at_d = at_e = at_f = at_g = at_h = filled(0.0, VECTOR)
    for k in range(np.uint64(start), np.uint64(stop)):
        terms = load(right, np.int64(k) * vectors + part, VECTOR)
        at_a = add(at_a, multiply(terms, left[k, a] if transposed else left[a, k]))
        at_b = add(at_b, multiply(terms, left[k, b] if transposed else left[b, k]))
        at_c = add(at_c, multiply(terms, left[k, c] if transposed else left[c, k]))
        at_d = add(at_d, multiply(terms, left[k, d] if transposed else left[d, k]))
        at_e = add(at_e, multiply(terms, left[k, e] if transposed else left[e, k]))
        at_f = add(at_f, multiply(terms, left[k, f] if transposed else left[f, k]))
        at_g = add(at_g, multiply(terms, left[k, g] if transposed else left[g, k]))
        at_h = add(at_h, multiply(terms, left[k, h] if transposed else left[h, k]))
    return at_a, at_b, at_c, at_d, at_e, at_f, at_g, at_h


@innermost
def _product(
    left: Floats, transposed: bool, left_upper: bool, right: Floats, right_upper: bool, out: Floats
) -> None:
    size, vectors = len(out), out.shape[1] // LANES
    for part in range((size + LANES - 1) // LANES):
        reach = min(size, (part + 1) * LANES) if right_upper else size
        for row in range(0, size, LANES):
            start = row if left_upper and not transposed else 0
            stop = min(reach, row + LANES) if left_upper and transposed else reach
            sums = eight_rows(left, transposed, row, size - 1, start, stop, right, part)
            for later in range(LANES):
                if row + later < size:
                    store(out, (row + later) * vectors + part, sums[later])


@inner_loop
def times(left: Floats, left_upper: bool, right: Floats, right_upper: bool, out: Floats) -> None:
    """out = left @ right, on the top left squares that are as high as `out`.

    Each that is said to be upper triangular saves about half of the time.
    """
    _product(left, False, left_upper, right, right_upper, out)


@inner_loop
def square(root: Floats, upper: bool, room: Floats, cov: Floats) -> None:
    """cov = root' root, for the top left square of `root`, which may be `upper` triangular."""
    _product(root, True, upper, root, upper, room)
    copy_square(room, 0, cov, len(cov))


@innermost
def copy_square(source: Floats, column: int, out: Floats, size: int) -> None:
    """Copy the square that begins at `column` of the top row. Neither matrix need be padded."""
    for row in range(np.uint64(size)):
        for part in range(size // LANES):
            store(out[row], part, load(source[row, column:], part, VECTOR))
        for j in range(np.uint64(size - size % LANES), np.uint64(size)):
            out[row, j] = source[row, np.uint64(column) + j]


@innermost
def copy_rows(source: Floats, out: Floats) -> None:
    """Copy a padded matrix to the top rows of another, and fill those up with zeros."""
    narrow, wide = source.shape[1] // LANES, out.shape[1] // LANES
    for row in range(len(source)):
        for part in range(narrow):
            store(out, row * wide + part, load(source, row * narrow + part, VECTOR))
    clear_rows(out[: len(source)], source.shape[1])


@innermost
def clear_rows(matrix: Floats, column: int) -> None:
    """Fill a padded matrix with zeros, from the `column` at which some vector begins."""
    vectors = matrix.shape[1] // LANES
    for part in range(column // LANES, vectors):
        for row in range(len(matrix)):
            store(matrix, row * vectors + part, filled(0.0, VECTOR))


@innermost
def combine_rows(weights: Floats, rows: Floats, out: Floats) -> None:
    """out = weights @ rows, padded as the rows are."""
    vectors = rows.shape[1] // LANES
    for part in range(vectors):
        sums = filled(0.0, VECTOR)
        for row in range(len(rows)):
            entries = load(rows, row * vectors + part, VECTOR)
            sums = add(sums, multiply(entries, weights[np.uint64(row)]))
        store(out, part, sums)


@innermost
def dot_rows(root: Floats, size: int, upper: bool, other: Floats, row: int, out: Floats) -> None:
    """out = root @ other[row], for the top left square of `root`, which may be `upper`.

    Negligible entries become 0. Four rows at once share the cost of so short a loop.
    """
    narrow, wide = other.shape[1] // LANES, root.shape[1] // LANES
    for last in range(size - 1, -1, -4):
        a, b, c, d = _four(last, 0)
        at_a = at_b = at_c = at_d = filled(0.0, VECTOR)
        for part in range(a // LANES if upper else 0, narrow):
            weights = load(other, np.int64(row) * narrow + part, VECTOR)
            at_a = add(at_a, multiply(weights, load(root, a * wide + part, VECTOR)))
            at_b = add(at_b, multiply(weights, load(root, b * wide + part, VECTOR)))
            at_c = add(at_c, multiply(weights, load(root, c * wide + part, VECTOR)))
            at_d = add(at_d, multiply(weights, load(root, d * wide + part, VECTOR)))
        for source, sums in (a, at_a), (b, at_b), (c, at_c), (d, at_d):
            out[np.uint64(source)] = total(sums) if abs(total(sums)) > NEGLIGIBLE else 0.0


@innermost
def _four(right: int, first: int) -> tuple[int, int, int, int]:
    """The rows, or the vectors of a row, that end at `right`. Four do not wait for each other.

    Where fewer are left, the `first` is several of them.
    """
    return max(right - 3, first), max(right - 2, first), max(right - 1, first), right


@inner_loop
def rotate_out(
    root: Floats,
    upper: bool,
    loadings: Floats,
    sources: int,
    noise: float,
    gains: Floats,
    reading: int,
    room: Floats,
) -> float:
    """Condition `root` on a reading: `loadings` times the first `sources`, plus some `noise`.

    Each source's share is rotated into one more source, which is the reading itself (Givens, in
    the form of Carlson 1973). Put its gain in `gains[reading]`, and return its variance.
    `noise` is a variance. `loadings` and the rows of `room` must have a vector's length to spare.
    """
    size, vectors = np.uint64(sources), root.shape[1] // LANES
    # By source: the reading's variance with the sources from there on, and the rotation.
    spread, cosine, pull = 0, 1, 2
    variance = room[spread, size] = noise
    for back in range(size):
        variance += loadings[size - _ONE - back] ** 2
        room[spread, size - _ONE - back] = variance
    zero = filled(0.0, VECTOR)
    for part in range((sources + LANES - 1) // LANES):
        wider = sqrt(load(room[spread], part, VECTOR))
        narrower = sqrt(load(room[spread, 1:], part, VECTOR))
        cosines = where_greater(wider, zero, divide(narrower, wider), filled(1.0, VECTOR))
        pulls = divide(load(loadings, part, VECTOR), multiply(narrower, wider))
        store(room[cosine], part, cosines)
        store(room[pull], part, where_greater(narrower, zero, pulls, zero))
    for right in range(vectors - 1, -1, -4):
        a, b, c, d = _four(right, 0)
        # The reading's covariance with each component, through the sources so far.
        cov_a = cov_b = cov_c = cov_d = filled(0.0, VECTOR)
        reach = min(size, np.uint64((right + 1) * LANES)) if upper else size
        for back in range(reach):
            at = reach - _ONE - back
            place, kept, taken = np.int64(at) * vectors, room[cosine, at], room[pull, at]
            at_a, at_b = load(root, place + a, VECTOR), load(root, place + b, VECTOR)
            at_c, at_d = load(root, place + c, VECTOR), load(root, place + d, VECTOR)
            share = loadings[at]
            store(root, place + a, subtract(multiply(at_a, kept), multiply(cov_a, taken)))
            store(root, place + b, subtract(multiply(at_b, kept), multiply(cov_b, taken)))
            store(root, place + c, subtract(multiply(at_c, kept), multiply(cov_c, taken)))
            store(root, place + d, subtract(multiply(at_d, kept), multiply(cov_d, taken)))
            cov_a, cov_b = add(cov_a, multiply(at_a, share)), add(cov_b, multiply(at_b, share))
            cov_c, cov_d = add(cov_c, multiply(at_c, share)), add(cov_d, multiply(at_d, share))
        for part, cov in (a, cov_a), (b, cov_b), (c, cov_c), (d, cov_d):
            store(gains, np.int64(reading) * vectors + part, multiply(cov, 1 / variance))
    return variance


@innermost
def settled(root: Floats, before: Floats) -> bool:
    """Whether the triangle at the top left of `root` is `before`, but for rounding."""
    for i in range(np.uint64(len(before))):
        for source in range(i + _ONE):
            change = abs(root[source, i] - before[source, i])
            if not change <= _SETTLED * (abs(root[source, i]) + abs(root[i, i])):
                return False
    return True
