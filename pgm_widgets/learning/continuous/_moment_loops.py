"""Centred sums over rows, and the regression that they determine.

A record holds the moments of d variables: a weight, d means, and d * d entries of scatter.
"""

from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.jit import inner_loop, innermost, kernel, lean_kernel, subroutine

BLOCK = 256
NO_WEIGHT = 1e-100
# A difference of sums of squares that is this share of its terms is rounding.
_ROUNDING = 1e-14
_EPSILON = 2.0**-52
# A residual is far above rounding if its terms add up to at most so many times its size. A term
# has the size of its variable's spread, and of this share of its mean.
_MOST_CANCELLING, _MEAN_SHARE = 1e3, 1e-6


@inner_loop
def _add_products(left: Floats, rights: Floats, count: int, size: Any, products: Floats) -> None:
    """Add the dot products of `left` with the first `count` rows of `rights`, four at a time."""
    for at in range(0, count - 3, 4):
        first = second = third = fourth = 0.0
        for row in range(size):
            first += left[row] * rights[at, row]
            second += left[row] * rights[at + 1, row]
            third += left[row] * rights[at + 2, row]
            fourth += left[row] * rights[at + 3, row]
        for step, product in enumerate((first, second, third, fourth)):
            products[at + step] += product
    for at in range(count - count % 4, count):
        product = 0.0
        for row in range(size):
            product += left[row] * rights[at, row]
        products[at] += product


@innermost
def _add_tile(work: Floats, size: Any, i: int, j: int, count: int, scatter: Floats) -> None:
    """Add the products of four rows from `i` with four from `j`, reading each once."""
    aa = ab = ac = ad = ba = bb = bc = bd = ca = cb = cc = cd = da = db = dc = dd = 0.0
    for row in range(size):
        a, b, c, d = work[j, row], work[j + 1, row], work[j + 2, row], work[j + 3, row]
        left = work[i, row]
        aa, ab, ac, ad = aa + left * a, ab + left * b, ac + left * c, ad + left * d
        left = work[i + 1, row]
        ba, bb, bc, bd = ba + left * a, bb + left * b, bc + left * c, bd + left * d
        left = work[i + 2, row]
        ca, cb, cc, cd = ca + left * a, cb + left * b, cc + left * c, cd + left * d
        left = work[i + 3, row]
        da, db, dc, dd = da + left * a, db + left * b, dc + left * c, dd + left * d
    products = aa, ab, ac, ad, ba, bb, bc, bd, ca, cb, cc, cd, da, db, dc, dd
    for at in range(16):
        scatter[np.uint64((i + at // 4) * count + j + at % 4)] += products[at]


@inner_loop
def add_block(
    columns: Floats, members: Ints, first: int, weights: Floats, record: Floats, work: Floats
) -> None:
    """Merge the rows from `first` on, one per weight, into `record`.

    `work` has one row more than there are members, each of over `BLOCK` entries.
    """
    count, size, total = len(members), np.uint64(len(weights)), 0.0
    for row in range(size):
        total += weights[row]
    if total <= 0:
        return
    share, roots, scatter = total / (record[0] + total), work[count], record[1 + count :]
    # With each offset scaled by its weight's root, the products need no weights.
    for row in range(size):
        roots[row] = np.sqrt(weights[row])
    for i in range(count):
        cells, offsets, mean, error = columns[members[i]][first:], work[i], 0.0, 0.0
        for row in range(size):
            mean += weights[row] * cells[row]
        mean /= total
        for row in range(size):
            offsets[row] = cells[row] - mean
            error += weights[row] * offsets[row]
        # What rounding left in the mean. Without it, equal cells would seem to vary.
        error /= total
        for row in range(size):
            offsets[row] = (offsets[row] - error) * roots[row]
        offsets[BLOCK] = (mean + error) - record[1 + i]
        record[1 + i] += share * offsets[BLOCK]
    for i in range(0, count - 3, 4):
        for j in range(0, i + 1, 4):
            _add_tile(work, size, i, j, count, scatter)
    for i in range(count - count % 4, count):
        _add_products(work[i], work, i + 1, size, scatter[i * count :])
    for i in range(count):
        pull = record[0] * share * work[i, BLOCK]
        for j in range(i + 1):
            below, above = np.uint64(i * count + j), np.uint64(j * count + i)
            scatter[above] = scatter[below] = scatter[below] + pull * work[j, BLOCK]
    record[0] += total


@kernel
def add_groups(
    columns: Floats,
    weights: Floats,
    order: Ints,
    group_start: Ints,
    first: int,
    last: int,
    records: Floats,
) -> None:
    """Add rows `first` to `last` to the record of each group. `order`, if any, sorts the rows."""
    count = len(columns)
    members, work = np.arange(count), np.empty((count + 1, BLOCK + 1))
    gathered = np.empty((count + 1, BLOCK))
    for group in range(len(records)):
        end = min(last, group_start[group + 1])
        for start in range(max(first, group_start[group]), end, BLOCK):
            size = min(BLOCK, end - start)
            cells, offset, block = columns, start, weights[start : start + size]
            if len(order):
                rows = order[start:]
                for i in range(count + 1):
                    source = columns[i] if i < count else weights
                    for row in range(np.uint64(size)):
                        gathered[i, row] = source[np.uint64(rows[row])]
                cells, offset, block = gathered, 0, gathered[count][:size]
            add_block(cells, members, offset, block, records[group], work)


@lean_kernel
def sort_by_group(groups: Ints, places: Ints, order: Ints) -> None:
    """A counting sort. `places` has where each group begins, and is used up."""
    for row in range(len(groups)):
        order[places[groups[row]]] = row
        places[groups[row]] += 1


@lean_kernel
def merge_groups(
    weights: Floats, means: Floats, scatters: Floats, groups: Ints, records: Floats
) -> None:
    """Merge the moments of each part into the record of its group."""
    count = means.shape[1]
    for part in range(len(groups)):
        at = groups[part]
        if weights[part] > 0:
            share = weights[part] / (records[at, 0] + weights[part])
            for i in range(count):
                pull = records[at, 0] * share * (means[part, i] - records[at, 1 + i])
                for j in range(count):
                    between = pull * (means[part, j] - records[at, 1 + j])
                    records[at, 1 + count + i * count + j] += scatters[part, i, j] + between
            for i in range(count):
                records[at, 1 + i] += share * (means[part, i] - records[at, 1 + i])
            records[at, 0] += weights[part]


@subroutine
def _noise(cov: Floats, mean: Floats, combination: Floats) -> float:
    """How much of the variance of a sum of variables may be rounding, in the cells or in `cov`."""
    spread = reach = 0.0
    for i in range(len(mean)):
        spread += abs(combination[i]) * np.sqrt(abs(cov[i, i]))
        reach += abs(combination[i] * mean[i])
    return _ROUNDING * spread**2 + (_EPSILON * reach) ** 2


@subroutine
def _find_slopes(cov: Floats, mean: Floats, numbers: Floats, idle: Bools) -> None:
    """Fill in the slopes that are NaN in `numbers`, by Gaussian elimination of the parents."""
    count = len(mean)
    child = count - 1
    # Row i of `rests` is variable i, less what the parents eliminated so far explain of it.
    rests, factors = np.zeros((count, count)), np.zeros((count, count))
    misses, products = np.empty(count), np.empty(count)
    for i in range(count):
        rests[i, i], misses[i] = 1, mean[i]
    for i in range(child):
        if not np.isnan(numbers[1 + i]):
            rests[child, i] = -numbers[1 + i]
            misses[child] -= numbers[1 + i] * mean[i]
    # With the intercept given, the means must fit too. Kept apart from the covariances, they
    # cannot swamp them. See Gill, Golub, Murray and Saunders (1974), method C1.
    pull = 0.0 if np.isnan(numbers[0]) else 1.0
    misses[child] -= numbers[0] if pull else 0.0
    for pivot in range(child):
        if not np.isnan(numbers[1 + pivot]):
            continue
        for i in range(count):
            products[i] = _dot(cov[i], rests[pivot])
        spread, noise = _dot(products, rests[pivot]), 10 * _noise(cov, mean, rests[pivot])
        spread = spread if spread > noise else 0.0
        whole = spread + pull * misses[pivot] ** 2
        idle[pivot] = whole <= noise
        if idle[pivot]:
            continue
        for later in range(pivot + 1, count):
            shared = _dot(products, rests[later]) if spread else 0.0
            factors[pivot, later] = (shared + pull * misses[pivot] * misses[later]) / whole
            if spread:
                misses[later] -= shared / spread * misses[pivot]
                for i in range(pivot + 1):
                    rests[later, i] -= shared / spread * rests[pivot, i]
        pull *= spread / whole
    found = np.zeros(count)
    for pivot in range(child - 1, -1, -1):
        if np.isnan(numbers[1 + pivot]):
            numbers[1 + pivot] = found[pivot] = factors[pivot, child] - _dot(factors[pivot], found)


@inner_loop
def _dot(left: Floats, right: Floats) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@kernel
def regress(
    weights: Floats,
    means: Floats,
    scatters: Floats,
    narrow: float,
    numbers: Floats,
    idle: Bools,
    sums: Floats,
) -> bool:
    """For each group, regress the last variable on the others, filling the NaN in `numbers`.

    `numbers` has the intercept, the slopes and the variance. A parent that adds nothing to those
    before it is `idle`, with the slope 0. `sums` gets the mean squared residuals, and how much of
    each may be rounding. Return whether every group has weight, residuals beyond rounding, and a
    last variable whose variance is above `narrow`.
    """
    count, is_plain = means.shape[1], True
    residual, cov = np.ones(count), np.empty((count, count))
    for group in range(len(means)):
        mean, found = means[group], numbers[group]
        weight = weights[group] if weights[group] > 0 else 1.0
        for i in range(count):
            for j in range(count):
                cov[i, j] = scatters[group, i, j] / weight
        _find_slopes(cov, mean, found, idle[group])
        for i in range(count - 1):
            residual[i] = -found[1 + i]
        best = _dot(residual, mean)
        if np.isnan(found[0]):
            found[0] = best
        square, noise = 0.0, _noise(cov, mean, residual)
        for i in range(count):
            square += residual[i] * _dot(cov[i], residual)
        square = max(square, 0.0) + (best - found[0]) ** 2
        if np.isnan(found[count]):
            found[count] = square
        sums[0, group], sums[1, group] = square, noise
        is_plain &= weights[group] > NO_WEIGHT and square > noise and cov[-1, -1] > narrow
    return is_plain


@kernel
def regress_in_turn(
    weights: Floats, means: Floats, scatters: Floats, narrow: Floats, numbers: Floats
) -> bool:
    """Put variable i's regression on those before it at the start of `numbers[group, i]`.

    Give up, with False, at a variance that is not above `narrow`, or a residual near rounding.
    """
    count = means.shape[1]
    # Row i of `rests` combines the variables into the residual of variable i (Gram-Schmidt).
    rests, squares, sizes = np.zeros((count, count)), np.empty(count), np.empty(count)
    for group in range(len(means)):
        weight, mean, scatter = weights[group], means[group], scatters[group]
        for i in range(count):
            if not (weight > NO_WEIGHT and scatter[i, i] > narrow[i] * weight):
                return False
            sizes[i] = np.sqrt(scatter[i, i] / weight) + _MEAN_SHARE * abs(mean[i])
            rest, found, square = rests[i], numbers[group, i], scatter[i, i]
            for j in range(count):
                rest[j] = i == j
            for j in range(i):
                shared = _dot(rests[j], scatter[i])
                slope = shared / squares[j]
                square -= slope * shared
                for k in range(np.uint64(count)):
                    rest[k] -= slope * rests[j, k]
            squares[i], terms = square, sizes[i]
            for j in range(i):
                found[1 + j] = -rest[j]
                terms += abs(rest[j]) * sizes[j]
            found[0], found[1 + i] = _dot(rest, mean), square / weight
            if not (terms / _MOST_CANCELLING) ** 2 < square / weight:
                return False
    return True
