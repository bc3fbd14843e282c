"""The scores of families, from counts and from covariances."""

from functools import cached_property
from math import prod

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.frozen import writable
from pgm_widgets.io.data import Dataset
from pgm_widgets.learning.structure._score_loops import (
    Bits,
    score_by_bits,
    score_by_rows,
)
from pgm_widgets.learning.structure.constraints import Constraints
from pgm_widgets.learning.structure.families import MAX_FAMILY_ENTRIES, FamilyScores
from pgm_widgets.learning.structure.scores import Score

# Up to this many popcounts for each word of 64 rows, bits are faster than a pass over the rows.
_MOST_POPCOUNTS = 800
_CELLS_PER_CALL = 2**26


def state_bits(data: Dataset) -> Bits:
    """For each state of every variable, which rows have it."""
    rows, sizes = len(data), data.domain.cardinalities.tolist()
    # A vectorised loop would take as long over a few words at the end as over hundreds before.
    unit = 64 if rows < 1024 else 2048
    packed = np.zeros((sum(sizes), -(-rows // unit) * unit // 8), np.uint8)
    for column, first, size in zip(data.codes.T, starts(np.array(sizes)), sizes, strict=False):
        for state in range(size):
            packed[first + state, : -(-rows // 8)] = np.packbits(column == state)
    return packed.view(np.uint64)


class CountedScores(FamilyScores):
    """The scores of discrete families, from their counts."""

    def __init__(self, data: Dataset, score: Score, constraints: Constraints) -> None:
        odds = None if score.arc_prior is None else score.arc_log_odds(data.domain)
        super().__init__(constraints, data.total, odds)
        self._data, self._formula = data, score.formula(data.total)
        self._cardinalities = writable(data.domain.cardinalities)
        self._sizes: list[int] = self._cardinalities.tolist()
        self._state_start = starts(self._cardinalities)
        even = data.weights.min() == data.weights.max()
        usual_size = sum(self._sizes) / max(1, self.size - len(data.continuous))
        self._most_masks = even * _MOST_POPCOUNTS / max(1.0, usual_size - 1)

    def compute(self, child: int, parents: list[int], candidates: Ints) -> Floats:
        family = np.array([*parents, child], np.int64)
        weights, scores = self._data.weights, np.empty(len(candidates))
        by_bits = prod(self._sizes[member] for member in family.tolist()) <= self._most_masks
        per_call = 1 + _CELLS_PER_CALL // len(weights)
        for first in range(0, len(candidates), per_call):
            part = slice(first, first + per_call)
            rest = (family, candidates[part], self._formula, scores[part])
            if by_bits:
                score_by_bits(self._bits, weights[0], self._state_start, *rest)
            else:
                score_by_rows(self._data.codes.T, weights, self._cardinalities, *rest)
        return scores

    def likelihoods(self) -> FamilyScores:
        return type(self)(self._data, Score("log_likelihood"), self.constraints)

    def affordable(self, family: list[int]) -> Bools:
        entries = prod(self._sizes[member] for member in family)
        return self._cardinalities <= MAX_FAMILY_ENTRIES // entries

    @cached_property
    def _bits(self) -> Bits:
        return state_bits(self._data)


class MixedScores(CountedScores):
    """With continuous variables too. A discrete one has only discrete parents, and is counted."""

    def __init__(self, data: Dataset, score: Score, constraints: Constraints) -> None:
        super().__init__(data, score, constraints)
        self._regressions = score.regressions(data, for_search=True)
        # The variance that a regression leaves is a difference, and has fewer digits than a count.
        self.tolerance *= 100

    def compute(self, child: int, parents: list[int], candidates: Ints) -> Floats:
        if self._sizes[child]:
            return super().compute(child, parents, candidates)
        return self._regressions.compute(child, parents, candidates)

    def affordable(self, family: list[int]) -> Bools:
        if self._sizes[family[-1]]:
            return super().affordable(family)
        return self._regressions.affordable(family)
