"""Tests of conditional independence on one table, each by the quickest way that suits it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import copysign, sqrt
from typing import Literal

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.errors import DataError, SettingError, listing
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.run import Pausing
from pgm_widgets.core.threads import in_parallel
from pgm_widgets.io.data import Dataset
from pgm_widgets.learning.continuous.moments import moments
from pgm_widgets.learning.continuous.statistics import check_sizes
from pgm_widgets.learning.independence._loops import (
    judge_by_bits,
    judge_by_rows,
    judge_correlations,
)
from pgm_widgets.learning.independence.mixed import correlations, judge_mixed
from pgm_widgets.learning.structure._score_loops import Bits
from pgm_widgets.learning.structure.family_scores import state_bits

TestName = Literal["g", "chi2", "fisher_z", "mixed"]
Judge = Callable[[Ints, Floats], None]
TITLES = {"g": "G", "chi2": "chi-squared", "fisher_z": "Fisher's z", "mixed": "mixed chi-squared"}
# The operations of a thread's piece of work. A run may pause after so many pieces.
_PIECE, _PIECES_AT_ONCE = 1e6, 32


@dataclass(frozen=True, repr=False)
class Independence:
    """The statement that `first` and `second` are independent, given some other variables."""

    first: str
    second: str
    given: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{self.first} ⊥ {self.second}" + f" | {', '.join(self.given)}" * bool(self.given)


@dataclass(frozen=True, repr=False)
class IndependenceTest(Independence):
    """A small `p_value` speaks against the statement. `cases` is the weight of the rows used."""

    test: str
    statistic: float
    freedom: int
    p_value: float
    cases: float

    @property
    def summary(self) -> str:
        degrees = f" on {self.freedom:,} degree{'s' * (self.freedom != 1)} of freedom"
        degrees *= self.test != "fisher_z" or not self.freedom
        return f"{TITLES[self.test]} = {self.statistic:.4g}{degrees}, {self.p_in_words}"

    @property
    def p_in_words(self) -> str:
        return f"p = {self.p_value:.3g}" if self.p_value else "p < 1e-300"

    def __repr__(self) -> str:
        return f"{super().__repr__()}: {self.summary}"


class IndependenceTester:
    """A test is a row of variables: those given, and then the pair. See `_loops` for outcomes."""

    def __init__(self, data: Dataset, name: str | None) -> None:
        self.data, self._pearson = data, name == "chi2"
        self._sizes = writable(data.domain.cardinalities)
        self.is_discrete, self._starts = self._sizes > 0, starts(self._sizes)
        self._places = np.where(self.is_discrete, -1, (~self.is_discrete).cumsum() - 1)
        # Up to this size of table, bits are faster than a pass over the rows.
        is_even = data.weights.min() == data.weights.max()
        self._most_entries_by_bits = is_even * np.clip(len(data) / 8, 500, 2000)
        _check(data, name)

    def run(self, tests: Ints) -> Pausing[Floats]:
        """The outcome of each test."""
        rows, width = len(self.data), tests.shape[1]
        ways: list[tuple[Bools, Judge, Floats | float]] = []
        if not self.is_discrete.any() and self.data.is_complete:
            ways.append((np.ones(len(tests), bool), self._by_correlations, 20.0 * width**2))
        else:
            discrete = self.is_discrete[tests].sum(axis=1)
            counted, measured = discrete == width, (discrete == 0) & self.data.is_complete
            entries = self._sizes[tests].prod(axis=1, dtype=float)
            small = counted & (entries <= self._most_entries_by_bits)
            ways += [
                (small, self._by_bits, entries[small] * (rows / 64 + 100)),
                (counted & ~small, self._by_rows, 5.0 * rows * width),
                (measured, self._by_correlations, 20.0 * width**2),
                (~counted & ~measured, self._one_by_one, 1e6 + rows * width**2),
            ]
        outcomes = np.empty((len(tests), 3))
        for chosen, judge, costs in ways:
            if len(places := np.flatnonzero(chosen)):
                outcomes[places] = yield from self._in_pieces(judge, tests.take(places, 0), costs)
        return outcomes

    def _in_pieces(self, judge: Judge, tests: Ints, costs: Floats | float) -> Pausing[Floats]:
        outcomes = np.empty((len(tests), 3))
        piece_of = np.broadcast_to(costs, len(tests)).cumsum() // _PIECE
        bounds = [0, *(np.flatnonzero(np.diff(piece_of)) + 1).tolist(), len(tests)]
        pieces = [(tests[low:high], outcomes[low:high]) for low, high in pairwise(bounds)]
        # Mixed tests run in Python, where threads would only take turns.
        at_once = 1 if judge == self._one_by_one else _PIECES_AT_ONCE
        for first in range(0, len(pieces), at_once):
            in_parallel(lambda piece: judge(*piece), pieces[first : first + at_once])
            yield
        return outcomes

    def report(self, test: Sequence[int] | Ints, outcome: Floats) -> IndependenceTest:
        from scipy.special import chdtrc

        *given, first, second = (self.data.domain.names[variable] for variable in test)
        signed, freedom, cases = outcome.tolist()
        kinds, statistic, name = self.is_discrete[test], abs(signed), "mixed"
        p_value = float(chdtrc(freedom, statistic)) if freedom else 1.0
        if kinds.all():
            name = "chi2" if self._pearson else "g"
        elif not kinds.any():
            name, statistic = "fisher_z", copysign(sqrt(statistic), signed)
        numbers = statistic, int(freedom), p_value, cases
        return IndependenceTest(first, second, tuple(given), name, *numbers)

    def _by_bits(self, tests: Ints, outcomes: Floats) -> None:
        weight, has_gaps = self.data.weights[0], not self.data.is_complete
        judge_by_bits(self._bits, weight, self._starts, has_gaps, tests, self._pearson, outcomes)

    def _by_rows(self, tests: Ints, outcomes: Floats) -> None:
        data, sizes = self.data, self._sizes[tests].astype(float)
        strata = sizes[:, :-2].prod(axis=1).clip(max=len(data))
        check_memory("The table of a test", 8 * (strata * sizes[:, -2] * sizes[:, -1]).max())
        judge_by_rows(data.codes.T, data.weights, self._sizes, tests, self._pearson, outcomes)

    def _by_correlations(self, tests: Ints, outcomes: Floats) -> None:
        total = np.array([self.data.total])
        judge_correlations(total, self._correlations, self._places[tests], outcomes)

    def _one_by_one(self, tests: Ints, outcomes: Floats) -> None:
        outcomes[:] = [judge_mixed(self.data, test, self._places) for test in tests.tolist()]

    @cached_property
    def _bits(self) -> Bits:
        return state_bits(self.data)

    @cached_property
    def _correlations(self) -> Floats:
        return correlations(moments(self.data.numbers.T, self.data.weights))


def _check(data: Dataset, name: str | None) -> None:
    if name not in (None, *TITLES):
        raise SettingError(f"test must be {listing(map(repr, TITLES), 'or')}, not {name!r}.")
    if name in ("g", "chi2") and data.continuous:
        raise SettingError(
            f"The test {name!r} is for discrete variables, not the continuous "
            f"{listing(data.continuous)}. Leave it out, or cut them into intervals with bins=3."
        )
    if name == "fisher_z" and (discrete := [each for each in data.domain if data.domain[each]]):
        raise SettingError(
            f"The test 'fisher_z' is for continuous variables, not the discrete "
            f"{listing(discrete)}. Leave it out, or name columns of numbers in continuous=[...]."
        )
    if len(data) > 1 and data.total < 1.5:
        raise DataError(
            f"The weights sum to {data.total:.3g}, which a test takes as the number of cases. "
            "Scale them to sum to that number."
        )
    if data.continuous:
        check_sizes(data)
