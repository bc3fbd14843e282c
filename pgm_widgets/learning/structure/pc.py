"""The PC algorithm: remove the edges between independent variables, and orient the rest."""

from collections import defaultdict
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm_widgets.core.errors import listing
from pgm_widgets.core.run import Script, Step
from pgm_widgets.learning.structure.by_tests import DiscoveryRun, SearchByTests
from pgm_widgets.learning.structure.equivalence import Arc
from pgm_widgets.learning.structure.pattern import Pattern
from pgm_widgets.learning.structure.skeleton import Skeleton


@dataclass(frozen=True, repr=False)
class PC(SearchByTests):
    """Join all pairs, part those that some of their neighbours make independent, and orient.

    Neither the edges nor their directions depend on the order of the columns. X - M - Y is a
    v-structure if most of the sets that separate X and Y lack M. Where such findings conflict, the
    firmer stands, and the result's `note` says so; `model` is always a Bayesian network. See
    Colombo and Maathuis (2014), "Order-independent constraint-based causal structure learning".

    >>> import pgm_widgets as pgm
    >>> rows = pgm.sample(pgm.example("lawn"), 2000, seed=0)
    >>> pgm.compare_structures(pgm.learn_structure(rows, search=PC()).model, pgm.example("lawn"))
    Structural Hamming distance 0; 4 correct
    """

    def discover(self, run: DiscoveryRun) -> Script:
        skeleton = run.skeleton
        for size in self.sizes(len(skeleton.names)):
            # They are noted first, so that one removal does not change the tests of another edge.
            neighbours = skeleton.all_neighbours() if size else {}
            if size and max(map(len, neighbours.values())) <= size:
                break
            yield from skeleton.separate(skeleton.doubtful(), neighbours, size)
        run.note_limits()

        pattern = run.pattern = Pattern(skeleton.names, skeleton.edges())
        yield from _obey_constraints(run, pattern)
        colliders = yield from self._find_colliders(skeleton, pattern)
        yield from _orient_colliders(run, pattern, colliders)
        for arc, rule in pattern.apply_rules():
            yield RuleApplied(arc, rule)
        yield from _choose_member(run, pattern)
        yield from run.fit(pattern)

    def _find_colliders(
        self, skeleton: Skeleton, pattern: Pattern
    ) -> Generator[Any, None, list["ColliderFound"]]:
        """The v-structures, firmest first.

        The sets that vote are the one that parted the ends, and those of either's neighbours that
        have up to one more member.
        """
        place, size = skeleton.constraints.domain.indices, len(skeleton.names)
        triples = {(a, m, b): (place[a], place[m], place[b]) for a, m, b in pattern.unshielded()}
        pairs = np.array(sorted({(a, b) for a, _, b in triples.values()}), np.int64).reshape(-1, 2)
        is_wanted, levels = np.zeros((size, size), bool), np.zeros((size, size), np.int16)
        is_wanted[*pairs.T], found = True, []
        for tests, margins in skeleton.removals:
            levels[*tests[:, -2:].T] = tests.shape[1] - 2
            wanted = is_wanted[*tests[:, -2:].T]
            found.append((tests[wanted], margins[wanted]))
        neighbours, levels = skeleton.all_neighbours(), levels[*pairs.T]
        for count in self.sizes(int(levels.max(initial=-2)) + 1):
            yield from skeleton.seek_separators(
                pairs[levels + 1 >= count], neighbours, count, found
            )

        separators: dict[tuple[int, int], dict[frozenset[int], float]] = defaultdict(dict)
        for tests, margins in found:
            # Rounded, since the last digits depend on the order of the columns.
            rounded = margins.round(6).tolist()
            for (*given, one, other), margin in zip(tests.tolist(), rounded, strict=True):
                separators[one, other][frozenset(given)] = margin
        ranked = []
        for triple, (one, middle, other) in triples.items():
            sets = separators[one, other]
            lacking = [margin for given, margin in sets.items() if middle not in given]
            if 2 * len(lacking) > len(sets):
                firmness = -len(lacking) / len(sets), min(lacking), triple
                ranked.append((firmness, ColliderFound(*triple, len(lacking), len(sets))))
        return [collider for _, collider in sorted(ranked)]


@dataclass(frozen=True)
class DirectionKnown(Step):
    """The constraints, or the kinds of its ends, allow an edge only this direction."""

    arc: Arc


@dataclass(frozen=True)
class ColliderFound(Step):
    """`middle` is missing from `lacking` of the `separators` sets that separate the other two."""

    first: str
    middle: str
    last: str
    lacking: int
    separators: int

    @property
    def arcs(self) -> tuple[Arc, Arc]:
        return (self.first, self.middle), (self.last, self.middle)


@dataclass(frozen=True)
class ColliderRefused(ColliderFound):
    """It would reverse a settled arc, or close a cycle."""


@dataclass(frozen=True)
class RuleApplied(Step):
    arc: Arc
    rule: int


@dataclass(frozen=True)
class MemberChosen(Step):
    """The open edges became `arcs`. Those in `forced` made a v-structure that no test found."""

    arcs: tuple[Arc, ...]
    forced: tuple[Arc, ...]


@dataclass(frozen=True)
class ArcDropped(Step):
    """The tests kept an edge that the constraints have no room for."""

    arc: Arc
    reason: str


def _firmest_first(skeleton: Skeleton, arcs: list[Arc]) -> list[Arc]:
    """Required arcs come before all others."""
    place, required = skeleton.constraints.domain.indices, skeleton.constraints.required

    def rank(arc: Arc) -> tuple[bool, float, Arc]:
        ends = place[arc[0]], place[arc[1]]
        return not required[ends], -skeleton.weakest[ends], arc

    return sorted(arcs, key=rank)


def _drop(run: DiscoveryRun, pattern: Pattern, arc: Arc, reason: str) -> ArcDropped:
    pattern.remove(*arc)
    run.remarks.append(f"Left out {' -> '.join(arc)}, which {reason}.")
    return ArcDropped(arc, reason)


def _obey_constraints(run: DiscoveryRun, pattern: Pattern) -> Iterator[Step]:
    both_ways = [arc for edge in pattern.open_edges() for arc in (edge, edge[::-1])]
    for arc in _firmest_first(run.skeleton, run.skeleton.constraints.oriented(both_ways)):
        if pattern.would_cycle(*arc):
            yield _drop(run, pattern, arc, "would close a cycle and may not be reversed")
        else:
            pattern.settle(*arc)
            yield DirectionKnown(arc)


def _orient_colliders(
    run: DiscoveryRun, pattern: Pattern, colliders: list[ColliderFound]
) -> Iterator[Step]:
    refused = []
    for collider in colliders:
        if any(pattern.would_cycle(*arc) for arc in collider.arcs):
            refused.append(f"{collider.first} -> {collider.middle} <- {collider.last}")
            yield ColliderRefused(**vars(collider))
        else:
            for arc in collider.arcs:
                pattern.settle(*arc)
            yield collider
    if refused:
        run.remarks.append(f"Set aside as conflicting v-structures: {listing(refused, most=3)}.")


def _choose_member(run: DiscoveryRun, pattern: Pattern) -> Iterator[Step]:
    edges, forced = list(pattern.open_edges()), pattern.complete()
    if forced:
        arcs = listing(map(" -> ".join, forced), most=3)
        run.remarks.append(f"No graph has just the v-structures found, so {arcs} had to add some.")
    if edges:
        chosen = tuple((a, b) if b in pattern.below[a] else (b, a) for a, b in edges)
        yield MemberChosen(chosen, tuple(forced))
    most = run.skeleton.constraints.max_parents
    for child, parents in pattern.above.items():
        for arc in _firmest_first(run.skeleton, [(parent, child) for parent in parents])[most:]:
            yield _drop(run, pattern, arc, f"is the weakest beyond max_parents={most}")
