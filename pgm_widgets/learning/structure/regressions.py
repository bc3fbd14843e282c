"""The scores of continuous variables, from the covariances of the data.

Given its parents, a variable's highest log-likelihood is -(n/2)(log(2 pi v) + 1), where v is the
variance that its regression leaves. With discrete parents it is the sum of that over their joint
states. See Koller and Friedman, Probabilistic Graphical Models, 17.2.4; and for BGe, Kuipers, Moffa
and Heckerman (2014), "Addendum on the scoring of Gaussian directed acyclic graphical models".
"""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.io.data import Dataset
from pgm_widgets.learning.continuous.moments import Moments, moments, record_size
from pgm_widgets.learning.continuous.statistics import check_sizes
from pgm_widgets.learning.structure._regression_loops import (
    find_ridges,
    score_bge,
    score_regressions,
)
from pgm_widgets.learning.structure.families import MAX_FAMILY_ENTRIES

# Each variance is raised by this share. An exact relation among columns then has a finite score,
# and the same one whichever of them is the child.
RIDGE = 1e-10
_MOST_IN_BLOCK, _MOST_KEPT = 2**22, 2**24
# Up to this many variables, all their covariances cost little more than those of one family.
_FEW_VARIABLES = 12
_ROWS_PER_STATE = 8
_NO_EXTRA = np.array([-1])


class Block(NamedTuple):
    """Covariances for each joint state that occurs, and last those of all cases together."""

    weights: Floats
    covs: Floats
    ridges: Floats


class Regressions:
    """Complete rows, with the covariances that have been taken from them.

    `cost` is that of one parameter, or None for BGe. With `for_search`, the covariances of all
    pairs will be wanted, and are taken at once.
    """

    def __init__(self, data: Dataset, cost: float | None, for_search: bool) -> None:
        check_sizes(data)
        self._data, self._cost = data, cost
        self._sizes: list[int] = data.domain.cardinalities.tolist()
        # Each continuous variable's column of numbers. The last entry serves the candidate -1.
        place = {name: at for at, name in enumerate(data.continuous)}
        self._places = [*(place.get(name, -1) for name in data.domain), -1]
        self._blocks: dict[tuple[int, ...], Block] = {}
        self._affordable: dict[tuple[int, int], Bools] = {}
        self._kept = 0
        # Where the joint states of all discrete variables are few, a row for each stands for its
        # cases, and `_by_cell` has their moments.
        self._cells, self._by_cell = data, None
        if discrete := [variable for variable, size in enumerate(self._sizes) if size]:
            self._cells, self._by_cell = _by_joint_state(data, discrete)
        self._whole = self._moments((), slice(None)) if for_search else None

    def affordable(self, family: list[int]) -> Bools:
        """Which variables could join `family`, and leave it a small table and a residual."""
        sizes = [self._sizes[member] for member in family]
        count, rows = shape = sizes.count(0), prod(filter(None, sizes))
        if shape not in self._affordable:
            fits = rows * record_size(count + 1) <= MAX_FAMILY_ENTRIES
            if self._cost is not None:
                fits &= count + 2 <= max(len(self._data), self._data.total)
            most_states = MAX_FAMILY_ENTRIES // (rows * record_size(count))
            states = self._data.domain.cardinalities
            self._affordable[shape] = np.where(states == 0, fits, states <= most_states)
        return self._affordable[shape]

    def compute(self, child: int, parents: list[int], candidates: Ints) -> Floats:
        if len(self._data.continuous) == len(self._sizes):
            return self._scores((), np.array([*parents, child]), candidates)
        given = tuple(parent for parent in parents if self._sizes[parent])
        places, listed = self._places, candidates.tolist()
        family = np.array([places[member] for member in (*parents, child) if places[member] >= 0])
        scores, plain = np.empty(len(listed)), []
        for at, candidate in enumerate(listed):
            if candidate >= 0 and self._sizes[candidate]:
                scores[at] = self._scores(tuple(sorted([*given, candidate])), family, _NO_EXTRA)[0]
            else:
                plain.append(at)
        if plain:
            extras = np.array([places[listed[at]] for at in plain])
            scores.put(plain, self._scores(given, family, extras))
        return scores

    def _scores(self, given: tuple[int, ...], family: Ints, extras: Ints) -> Floats:
        """Of the last column of `family` given the others, each extra in turn, and some states."""
        rows, count = prod([self._sizes[parent] for parent in given]), len(self._data.continuous)
        if (block := self._blocks.get(given)) is None:
            is_small = min(rows, len(self._cells)) * count**2 <= _MOST_IN_BLOCK
            is_wanted = len(extras) > 1 or count <= _FEW_VARIABLES
            if (is_small and is_wanted) or (self._whole and not given):
                block = self._keep(given)
            elif len(extras) > 1:
                return np.concatenate([self._scores(given, family, e) for e in extras[:, None]])
            else:
                members = np.union1d(family, extras[extras >= 0])
                block, family = self._block(given, members), members.searchsorted(family)
                extras = np.where(extras < 0, -1, members.searchsorted(extras))
        scores = np.empty(len(extras))
        asked = (family[:-1], int(family[-1]), extras)
        if self._cost is None:
            total, cov = self._data.total, block.covs[0]
            # Half of each column's variance, so that its unit makes no difference to the graph.
            prior = (cov.diagonal() + block.ridges[0]) / (2 * total)
            score_bge(total, cov, prior, *asked, scores)
        else:
            score_regressions(*block, *asked, self._cost * rows, scores)
        return scores

    def _keep(self, given: tuple[int, ...]) -> Block:
        if self._kept > _MOST_KEPT:
            self._blocks, self._kept = {}, 0
        block = self._blocks[given] = self._block(given, slice(None))
        self._kept += block.covs.size * bool(given)
        return block

    def _block(self, given: tuple[int, ...], members: Ints | slice) -> Block:
        found = self._whole.of(members) if self._whole else self._moments((), members)
        weights = found.weight
        if given:
            apart = self._moments(given, members)
            weights, found = (
                apart.weight,
                Moments(*map(np.concatenate, zip(apart, found, strict=True))),
            )
        covs, ridges = np.ascontiguousarray(found.cov), np.empty(found.mean.shape)
        find_ridges(np.ascontiguousarray(found.mean), covs, RIDGE, ridges)
        return Block(weights.copy(), covs, ridges)

    def _moments(self, given: tuple[int, ...], members: Ints | slice) -> Moments:
        cells = self._cells
        groups, count = joint_states(cells, given)
        if self._by_cell is not None:
            return self._by_cell.of(members).grouped(groups, count)
        return moments(cells.numbers.T[members], cells.weights, groups, count)


def _by_joint_state(data: Dataset, discrete: list[int]) -> tuple[Dataset, Moments | None]:
    """A row for each joint state, with its moments; or all rows, if that would save little."""
    groups, count = joint_states(data, discrete)
    if count * len(data.continuous) ** 2 > _MOST_IN_BLOCK or count > len(data) // _ROWS_PER_STATE:
        return data, None
    found = moments(data.numbers.T, data.weights, groups, count)
    return one_of_each(data, groups, count), found.contiguous()


def one_of_each(data: Dataset, groups: Ints, count: int) -> Dataset:
    rows = np.empty(count, np.int64)
    rows[groups] = np.arange(len(data))
    return data.take(rows)


def joint_states(data: Dataset, variables: Sequence[int]) -> tuple[Ints, int]:
    """A number for each row's joint state of `variables`, and how many of them occur."""
    groups, count = np.zeros(len(data), np.int64), 1
    for position, variable in enumerate(variables, 1):
        size = len(data.domain.states[variable])
        groups, count = groups * size + data.codes[:, variable], count * size
        if position == len(variables) or count > len(data):
            if count > 8 * len(data):
                groups = np.unique(groups, return_inverse=True)[1]
            elif not (occurs := np.bincount(groups) > 0).all():
                groups = (occurs.cumsum() - 1)[groups]
            count = int(groups.max()) + 1
    return groups, count
