"""Max-min hill climbing: tests choose the edges that may be, and a score chooses among them."""

from dataclasses import dataclass

import numpy as np

from pgm_widgets.core.run import Script, Step
from pgm_widgets.learning.structure.by_tests import DiscoveryRun, SearchByTests
from pgm_widgets.learning.structure.skeleton import Skeleton
from pgm_widgets.learning.structure.tabu_search import TabuSearch


@dataclass(frozen=True)
class NeighbourAdmitted(Step):
    """Of the variables left, `neighbour` has the strongest weakest test against `target`."""

    target: str
    neighbour: str


@dataclass(frozen=True)
class SkeletonFound(Step):
    edges: int


class _TabuSearchByName(TabuSearch):
    """An arc often gains as much either way round, and the way chosen steers all that follows."""

    _ties_by_name = True


@dataclass(frozen=True, repr=False)
class MMHC(SearchByTests):
    """Find each variable's possible neighbours by tests, and make a tabu search among those edges.

    A variable's set grows by the candidate whose least association with it, given any subset of
    the set, is greatest. Candidates that a subset makes independent drop out. See Tsamardinos,
    Brown and Aliferis (2006), "The max-min hill-climbing Bayesian network structure learning
    algorithm".

    >>> import pgm_widgets as pgm
    >>> rows = {"A": list("xxxxyyyy"), "B": list("xxxxyyyy"), "C": list("xyxyxyxy")}
    >>> pgm.learn_structure(rows, search=MMHC()).equivalence_class
    A -- B
    """

    def discover(self, run: DiscoveryRun) -> Script:
        skeleton = run.skeleton
        yield from skeleton.separate(skeleton.doubtful(), {}, 0)
        for target in np.argsort(skeleton.name_rank).tolist():
            yield from self._find_neighbours(skeleton, target)
        run.note_limits()
        yield SkeletonFound(int(skeleton.joined.sum()) // 2)
        yield from run.search(_TabuSearchByName())

    def _find_neighbours(self, skeleton: Skeleton, target: int) -> Script:
        admitted: list[int] = []
        is_discrete = skeleton.tester.is_discrete
        while left := [each for each in skeleton.neighbours(target) if each not in admitted]:
            newest, *others = map(int, left)
            yield NeighbourAdmitted(skeleton.names[target], skeleton.names[newest])
            # Only discrete variables can be needed to separate two discrete ones.
            if is_discrete[target] and not is_discrete[newest]:
                others = [other for other in others if not is_discrete[other]]
            # Subsets without the newest member have been tried.
            for size in self.sizes(len(admitted) + 1)[1:]:
                pairs = skeleton.doubtful_with(target, others)
                yield from skeleton.separate(pairs, {target: admitted}, size - 1, [newest])
            admitted.append(newest)
        # A member that came early may be separated by those that came later.
        for size in self.sizes(len(admitted) - 1)[1:]:
            pairs = skeleton.doubtful_with(target, admitted[:-1])
            yield from skeleton.separate(pairs, {target: skeleton.neighbours(target)}, size)
