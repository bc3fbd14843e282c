"""Which pairs of variables are still joined, as tests of independence part them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.run import ForEach, Script, Step
from pgm_widgets.learning.independence._loops import next_tests
from pgm_widgets.learning.independence.tester import IndependenceTest, IndependenceTester
from pgm_widgets.learning.structure.constraints import Constraints
from pgm_widgets.learning.structure.equivalence import Arc

# By variable, those from which its tests take what is given.
Pools = Mapping[int, Sequence[int] | Ints]
_PAIRS_AT_ONCE, _TESTS_AT_ONCE = 2**12, 2**15


@dataclass(frozen=True)
class PairTested(Step):
    """A test at the level `alpha` that leaves the graph as it is."""

    test: IndependenceTest
    alpha: float


@dataclass(frozen=True)
class EdgeRemoved(PairTested):
    """The test found no dependence."""


@dataclass(frozen=True)
class SeparatorSought(PairTested):
    """A further test of a pair that is already apart, to learn what else separates it."""


@lru_cache(2**12)
def _critical(freedom: float, alpha: float) -> float:
    from scipy.special import chdtri

    return float(chdtri(freedom, alpha)) if freedom else np.inf


class Skeleton:
    """`joined` begins with every pair that the constraints allow.

    A test's margin is its statistic over the critical value, so that above 1 it finds dependence.
    `weakest` has each pair's least margin so far. Unlike a p-value, that never rounds to 0.
    """

    def __init__(self, tester: IndependenceTester, constraints: Constraints, alpha: float) -> None:
        self.tester, self.constraints, self._alpha = tester, constraints, alpha
        self.names = constraints.domain.names
        self.joined = constraints.allowed | constraints.allowed.T
        self._is_required = constraints.required | constraints.required.T
        self.weakest = np.full(self.joined.shape, np.inf, np.float32)
        # Ties go by name, and never by the order of the columns.
        self.name_rank = np.argsort(sorted(range(len(self.names)), key=self.names.__getitem__))
        # How many tests were made, and how many pairs were parted for want of rows with both.
        self.test_count = self.untested = 0
        # The tests that removed an edge, each with its margin; and when each was made.
        self.removals: list[tuple[Ints, Floats]] = []
        self.removal_times: list[Ints] = []

    def edges(self) -> list[Arc]:
        pairs = np.argwhere(np.triu(self.joined)).tolist()
        return [(self.names[first], self.names[second]) for first, second in pairs]

    def doubtful(self) -> Ints:
        """The pairs that a test could part, each in the order of its names."""
        is_first = self.name_rank[:, None] < self.name_rank
        return np.argwhere(self.joined & ~self._is_required & is_first)

    def doubtful_with(self, variable: int, others: Sequence[int] | Ints) -> Ints:
        ends = np.array(others, np.int64)
        ends = ends[self.joined[variable, ends] & ~self._is_required[variable, ends]]
        return np.column_stack([np.full(len(ends), variable), ends])

    def neighbours(self, variable: int) -> Ints:
        """The most firmly joined come first, since they are the likeliest to separate."""
        found = self.joined[variable].nonzero()[0]
        return found[np.lexsort((self.name_rank[found], -self.weakest[variable, found]))]

    def all_neighbours(self) -> dict[int, Ints]:
        """The same of every variable."""
        owners, found = self.joined.nonzero()
        found = found[np.lexsort((self.name_rank[found], -self.weakest[owners, found], owners))]
        bounds = starts(self.joined.sum(axis=1)).tolist()
        return {at: found[first:last] for at, (first, last) in enumerate(pairwise(bounds))}

    def separate(self, pairs: Ints, pools: Pools, size: int, also: Sequence[int] = ()) -> Script:
        """Test each pair given `size` variables of either's pool, until a test parts it.

        The variables in `also` are given in every test.
        """
        for batch in self._batches(pairs, pools, size, also, until_parted=True):
            yield batch and self._moves(*batch, removes=True)

    def seek_separators(
        self, pairs: Ints, pools: Pools, size: int, found: list[tuple[Ints, Floats]]
    ) -> Script:
        """Make all such tests of pairs that are apart, and list those that find independence."""
        for batch in self._batches(pairs, pools, size, (), until_parted=False):
            if batch:
                tests, _, margins = batch
                found.append((tests[margins <= 1], margins[margins <= 1]))
            yield batch and self._moves(*batch, removes=False)

    def _batches(
        self, pairs: Ints, pools: Pools, size: int, also: Sequence[int], until_parted: bool
    ) -> Iterator[tuple[Ints, Floats, Floats] | None]:
        """Tests with their outcomes and margins, pair by pair; and None wherever it may pause.

        Many pairs are tested side by side, each a few times and then ever more.
        """
        lengths = np.zeros(len(self.names), np.int64)
        lengths[list(pools)] = list(map(len, pools.values()))
        pooled = np.concatenate([[], *(pools[each] for each in sorted(pools))]).astype(np.int64)
        choices = pooled, starts(lengths), self.tester.is_discrete
        for first in range(0, len(pairs), _PAIRS_AT_ONCE):
            some = np.ascontiguousarray(pairs[first : first + _PAIRS_AT_ONCE])
            cursors = np.tile(np.array([0, *range(size)]), (len(some), 1))
            waiting, quota, made = np.arange(len(some)), 1 if until_parted else 64, []
            while len(waiting):
                quota = min(quota, _TESTS_AT_ONCE // len(waiting))
                tests = np.empty((quota * len(waiting), size + 2), np.int64)
                owners = np.empty(len(tests), np.int64)
                count = next_tests(some, waiting, *choices, cursors, quota, tests, owners)
                tests, owners = tests[:count], owners[:count]
                if also:
                    tests = np.hstack([np.tile(also, (count, 1)), tests])
                outcomes = yield from self.tester.run(tests)
                margins = self._margins(outcomes)
                # Where what is given leaves nothing to vary, a test is no sign of independence.
                margins[(outcomes[:, 1] == 0) & (tests.shape[1] > 2)] = np.inf
                # A pair's tests after the first that parts it count for nothing.
                ends = np.full(len(some), count)
                if until_parted:
                    parting = np.flatnonzero(margins <= 1)
                    np.minimum.at(ends, owners[parting], parting)
                kept = np.flatnonzero(np.arange(count) <= ends[owners])
                made.append([each.take(kept, 0) for each in (owners, tests, outcomes, margins)])
                waiting = waiting[(cursors[waiting, 0] < 2) & (ends[waiting] == count)]
                quota *= 3
                if not len(waiting) or sum(len(part[0]) for part in made) > _TESTS_AT_ONCE:
                    owners, tests, outcomes, margins = map(np.concatenate, zip(*made, strict=True))
                    order, made = owners.argsort(kind="stable"), []
                    yield tests.take(order, 0), outcomes.take(order, 0), margins[order]

    def _margins(self, outcomes: Floats) -> Floats:
        freedoms = np.unique(outcomes[:, 1])
        critical = np.array([_critical(freedom, self._alpha) for freedom in freedoms.tolist()])
        return np.abs(outcomes[:, 0]) / critical[freedoms.searchsorted(outcomes[:, 1])]

    def _moves(self, tests: Ints, outcomes: Floats, margins: Floats, removes: bool) -> ForEach:
        """A move for each test, which takes in its outcome."""

        def make(first: int, last: int) -> None:
            if removes:
                one, other = tests[first:last, -2:].T
                levels = margins[first:last].astype(np.float32)
                np.minimum.at(self.weakest.reshape(-1), one * len(self.names) + other, levels)
                self.weakest[other, one] = self.weakest[one, other]
                parting = np.flatnonzero(margins[first:last] <= 1)
                one, other = one[parting], other[parting]
                self.joined[one, other] = self.joined[other, one] = False
                self.untested += int(np.sum(outcomes[first + parting, 2] == 0))
                self.removals.append((tests[first + parting], margins[first + parting]))
                self.removal_times.append(self.test_count + 1 + parting)
            self.test_count += last - first

        def record(move: int, make_it: Callable[[], None]) -> Step:
            make_it()
            verdict = EdgeRemoved if margins[move] <= 1 else PairTested
            report = self.tester.report(tests[move], outcomes[move])
            return (verdict if removes else SeparatorSought)(report, self._alpha)

        return ForEach(len(tests), make, record)
