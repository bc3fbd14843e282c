"""The sufficient statistics of a linear Gaussian: weights, means and centred sums of products.

Sums of raw squares lose a timestamp's variance to rounding. Centred sums do not, and those of two
sets of rows still merge. See Chan, Golub and LeVeque (1983), "Algorithms for computing the sample
variance".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.memory import check_memory
from pgm_widgets.learning.continuous._moment_loops import (
    BLOCK,
    add_groups,
    merge_groups,
    regress,
    regress_in_turn,
    sort_by_group,
)

_PRODUCTS_PER_SLICE = 2**25


class Moments(NamedTuple):
    """For each group of rows: their weight, their mean, and the sum of w (x - mean)(x - mean)'."""

    weight: Floats
    mean: Floats
    scatter: Floats

    @classmethod
    def from_records(cls, records: Floats, count: int) -> "Moments":
        """A view of what the kernels add up, for `count` variables."""
        records = records.reshape(-1, record_size(count))
        scatter = records[:, 1 + count :].reshape(-1, count, count)
        return cls(records[:, 0], records[:, 1 : 1 + count], scatter)

    @property
    def cov(self) -> Floats:
        return self.scatter / np.where(self.weight > 0, self.weight, 1)[:, None, None]

    def of(self, variables: Sequence[int] | Ints | slice) -> "Moments":
        """The moments of some of the variables, in the order given."""
        if isinstance(variables, slice):
            scatter = self.scatter[:, variables, variables]
            return Moments(self.weight, self.mean[:, variables], scatter)
        scatter = self.scatter.take(variables, 1).take(variables, 2)
        return Moments(self.weight, self.mean.take(variables, 1), scatter)

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows, group by group."""
        weight = self.weight + other.weight
        share, apart = other.weight / np.where(weight > 0, weight, 1), other.mean - self.mean
        between = (self.weight * share)[:, None, None] * apart[:, :, None] * apart[:, None]
        mean = self.mean + share[:, None] * apart
        return Moments(weight, mean, self.scatter + other.scatter + between)

    def pooled(self) -> "Moments":
        """All groups as one."""
        return self.grouped(np.zeros(len(self.weight), np.int64), 1)

    def grouped(self, groups: Ints, group_count: int) -> "Moments":
        """The groups merged into fewer: `groups` says which of those each one joins."""
        count = self.mean.shape[1]
        records = np.zeros((group_count, record_size(count)))
        merge_groups(*self.contiguous(), groups, records)
        return Moments.from_records(records, count)

    def contiguous(self) -> "Moments":
        """With the one layout that kernels are compiled for."""
        return Moments(*map(np.ascontiguousarray, self))


def record_size(count: int) -> int:
    return 1 + count + count**2


def moments(
    columns: Floats, weights: Floats, groups: Ints | None = None, group_count: int = 1
) -> Moments:
    """The moments of `columns[variable, row]`, which have no gaps, in each of the rows' `groups`.

    >>> found = moments(np.array([[1e9, 1e9 + 2, 7]]), np.ones(3), np.array([0, 0, 1]), 2)
    >>> found.mean.ravel().tolist(), found.cov.ravel().tolist()
    ([1000000001.0, 7.0], [1.0, 0.0])
    """
    count, group_start = len(columns), np.array([0, len(weights)])
    check_memory("The sums of squares", 8.0 * group_count * record_size(count))
    columns, weights = (np.require(part, float, ["C", "W"]) for part in (columns, weights))
    order = np.empty(0, np.int64)
    if groups is not None and group_count > 1:
        groups = np.require(groups, np.int64, ["C", "W"])
        group_start = starts(np.bincount(groups, minlength=group_count))
        order = np.empty(len(groups), np.int64)
        sort_by_group(groups, group_start.copy(), order)
    records = np.zeros((group_count, record_size(count)))
    # Ctrl-C is heard between slices.
    step = max(BLOCK, _PRODUCTS_PER_SLICE // count**2)
    for first in range(0, len(weights), step):
        add_groups(columns, weights, order, group_start, first, first + step, records)
    return Moments.from_records(records, count)


class Regression(NamedTuple):
    """By group: the intercept, slopes and variance, and the mean squared residual, `squares`.

    Up to `noise`, that is rounding. An `idle` parent is constant, or a linear function of those
    before it, and has the slope 0. It `is_plain` if no group is empty, exact or narrow.
    """

    numbers: Floats
    squares: Floats
    noise: Floats
    idle: Bools
    is_plain: bool


def least_squares(found: Moments, held: Floats | None = None, narrow: float = 0.0) -> Regression:
    """Regress the last variable on the others, with the numbers `held` that are not NaN.

    >>> line = least_squares(moments(np.array([[0, 1, 2], [1, 3, 5]]), np.ones(3)))
    >>> line.numbers.round(9).tolist()
    [[1.0, 2.0, 0.0]]
    """
    groups, count = found.mean.shape
    numbers = np.full((groups, count + 1), np.nan) if held is None else held.copy()
    sums, idle = np.empty((2, groups)), np.zeros((groups, count - 1), np.bool_)
    weight, mean, scatter = found.contiguous()
    is_plain = regress(weight, mean, scatter, narrow, numbers, idle, sums)
    return Regression(numbers, sums[0], sums[1], idle, is_plain)


def each_on_those_before(found: Moments, narrow: Floats | float = 0.0) -> list[Floats] | None:
    """The `numbers` of each variable's regression on all earlier ones, from one factorisation.

    None unless every variance is above `narrow`, and every residual far above rounding: the rest
    is for `least_squares` to judge.

    >>> cells = np.array([[0, 0, 2, 2], [0, 2, 4, 6]])
    >>> [each.round(9).tolist() for each in each_on_those_before(moments(cells, np.ones(4)))]
    [[[1.0, 1.0]], [[1.0, 2.0, 1.0]]]
    """
    groups, count = found.mean.shape
    numbers = np.empty((groups, count, count + 1))
    if not regress_in_turn(*found.contiguous(), narrow + np.zeros(count), numbers):
        return None
    return [numbers[:, at, : at + 2].copy() for at in range(count)]
