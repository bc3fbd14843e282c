"""Graph cuts: the most probable states as a minimum cut, or as a series of them.

`_CutRun.script` is the algorithm for two states, and `_ExpansionRun.script` for more.
`_loops/network.py` sets the capacities, and `_loops/paths.py` finds and fills the paths.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import inf
from typing import Any, ClassVar, Self, cast

import numpy as np

from pgm_widgets.core.arrays import Bools, Ints
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.results import IndexedMostProbable, MostProbable
from pgm_widgets.core.run import ALL_MOVES, ForEach, Pausing, Run, Script, Step
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.cuts._loops import network
from pgm_widgets.inference.cuts._loops.paths import Indices
from pgm_widgets.inference.cuts.energy import Energy, energy_of
from pgm_widgets.inference.cuts.flow import Flow
from pgm_widgets.inference.cuts.records import (
    MOST_LISTED,
    CutFound,
    Expanded,
    LocalPathsFilled,
    NetworkBuilt,
    PathAugmented,
)
from pgm_widgets.inference.engine import Engine, Query, Task
from pgm_widgets.inference.exact.consistency import raise_impossible
from pgm_widgets.models.base import Model
from pgm_widgets.models.static import DiscreteModel

# A smaller share of the score is rounding, and no gain.
_ROUNDING = 1e-13


@dataclass(frozen=True, repr=False)
class GraphCut(Engine):
    """The most probable states of a model of pairs whose neighbours like to agree.

    With two states, each edge must have f(0, 0) f(1, 1) >= f(0, 1) f(1, 0), if need be after some
    variables' states are swapped. Minus the log score is then a constant plus the capacity of a
    cut, so a maximum flow finds the best assignment and proves it, whatever the treewidth.

    With more states, each edge must have f(a, b) f(c, c) >= f(a, c) f(c, b), as it does if -log f
    is a metric. Each state in turn is offered to all variables, and a cut finds the best set to
    take it. The answer is approximate: no such expansion improves it.

    See Greig, Porteous and Seheult (1989), "Exact maximum a posteriori estimation for binary
    images", and Boykov, Veksler and Zabih (2001), "Fast approximate energy minimization via graph
    cuts".

    >>> import pgm_widgets as pgm
    >>> pair = pgm.MarkovNet({"A": [3, 1], "B": [1, 2], ("A", "B"): [[4, 1], [1, 4]]})
    >>> pgm.most_probable(pair, engine=GraphCut())
    Most probable (proven), log score = 2.4849
      A = 0
      B = 0
    """

    tasks: ClassVar[tuple[Task, ...]] = ("most_probable",)

    max_cycles: int = setting(
        100, "With more than two states, a cycle offers each state once.", at_least=1
    )
    shortcuts: bool = setting(
        True, "Begin by filling all short paths at once, on every core in a large graph."
    )

    def unsuitable(self, model: Model, task: Task = "marginals") -> str | None:
        if task not in self.tasks:
            return super().unsuitable(model, task)
        if not isinstance(model, DiscreteModel) or model.continuous:
            return "GraphCut needs variables with states."
        energy = energy_of(model)
        return energy if isinstance(energy, str) else None

    def is_exact_on(self, model: Model) -> bool:
        if self.unsuitable(model, "most_probable"):
            return False
        return cast(Energy, energy_of(cast(DiscreteModel, model))).label_count == 2

    def for_teaching(self) -> Self:
        return replace(self, shortcuts=False)

    def start(self, query: Query) -> Run[MostProbable]:
        if isinstance(energy := energy_of(query.model), str):
            raise ModelError(energy)
        return (_CutRun if energy.label_count == 2 else _ExpansionRun)(self, query, energy)


class _FlowRun(Run[MostProbable]):
    def __init__(self, engine: GraphCut, query: Query, energy: Energy) -> None:
        self._engine, self._query, self._energy = engine, query, energy
        self._terms = energy.given(query)
        self._flow = Flow(query.model, self._terms)

    def _favourites(self) -> Indices:
        """What each variable would choose alone."""
        return self._terms.own.argmax(axis=1).astype(np.uint32)

    def _score(self, labels: Indices) -> float:
        return self._energy.constant + network.log_score(self._terms, labels)

    def _answer(self, labels: Indices, log_score: float, **status: Any) -> MostProbable:
        # A result makes its array read-only, and the run goes on with its own.
        domain, indices = self._query.model.domain, self._energy.states_of(labels.copy())
        return IndexedMostProbable({}, log_score, domain=domain, indices=indices, **status)

    def _names(self, variables: Any) -> tuple[str, ...]:
        names = self._query.model.variables
        return tuple(names[variable] for variable in variables)


def _one_move(make: Callable[[], object], record: Callable[[], Step]) -> ForEach:
    """A move that is described only when a record is wanted."""

    def make_all(first: int, last: int) -> None:
        make()

    def make_and_record(move: int, make_it: Callable[[], None]) -> Step:
        make_it()
        return record()

    return ForEach(1, make_all, make_and_record)


class _CutRun(_FlowRun):
    _has_trees = False
    _cut: tuple[Indices, float] | None = None

    def script(self) -> Script:
        flow, zeros = self._flow, np.zeros(len(self._terms.own), np.uint32)
        # The source's side of a cut is label 0, and the sink's side is label 1.
        yield _one_move(partial(flow.offer, zeros, 1), self._network_built)
        yield from flow.begin(self._engine.shortcuts)
        if self._engine.shortcuts:
            yield _one_move(self._show_trees, lambda: LocalPathsFilled(flow.search.flow))
        # While a path from the source to the sink has room, fill it.
        if not flow.search.is_over():
            yield ForEach(ALL_MOVES, self._augment, self._path_augmented, until=flow.search.is_over)
        # What can still reach the sink is one side of a minimum cut.
        yield _one_move(self._read_cut, self._cut_found)

    def _show_trees(self) -> None:
        self._has_trees = True

    def _augment(self, first: int, last: int) -> int:
        self._show_trees()
        return first + self._flow.search.augment(last - first)

    def _read_cut(self) -> None:
        labels = self._flow.sink_side().astype(np.uint32)
        if (score := self._score(labels)) == -inf:
            raise_impossible(self._query.model, self._query.evidence)
        self._cut = labels, score

    def result(self) -> MostProbable:
        if self._cut is not None:
            labels, score = self._cut
            proof = {"proven": True, "exact": True, "converged": True}
            return self._answer(labels, score, upper_bound=score, **proof)
        labels = self._flow.sink_side().astype(np.uint32) if self._has_trees else self._favourites()
        return self._answer(labels, self._score(labels), note="The run has not finished.")

    def _network_built(self) -> NetworkBuilt:
        domain, graph, edges = self._query.model.domain, self._flow.network, self._terms
        sides = (self._energy.states_of(np.full(len(domain), label)) for label in (0, 1))
        supplies = graph.supply[:MOST_LISTED].tolist()
        nodes = zip(supplies, domain.names, domain.states, *sides, strict=False)
        ends = (self._names(ends[:MOST_LISTED]) for ends in (edges.first, edges.second))
        rooms = graph.room[: 2 * MOST_LISTED].tolist()
        return NetworkBuilt(
            tuple((name, states[a], states[b], supply) for supply, name, states, a, b in nodes),
            tuple(zip(*ends, rooms[::2], rooms[1::2], strict=True)),
            max(len(domain), len(edges.first)) <= MOST_LISTED,
        )

    def _path_augmented(self, move: int, augment: Callable[[], None]) -> PathAugmented:
        nodes, rooms = self._flow.next_path()
        augment()
        return PathAugmented(self._names(nodes), tuple(rooms), self._flow.search.flow)

    def _cut_found(self) -> CutFound:
        labels, score = cast(tuple[Indices, float], self._cut)
        first, second = self._terms.first, self._terms.second
        side, cut = np.flatnonzero(labels), np.flatnonzero(labels[first] != labels[second])
        ends = self._names(first[cut[:MOST_LISTED]]), self._names(second[cut[:MOST_LISTED]])
        edges, flow = tuple(zip(*ends, strict=True)), self._flow.search.flow
        return CutFound(self._names(side[:MOST_LISTED]), len(side), edges, len(cut), flow, score)


class _ExpansionRun(_FlowRun):
    def __init__(self, engine: GraphCut, query: Query, energy: Energy) -> None:
        super().__init__(engine, query, energy)
        self._labels = self._favourites()
        self._scores = [self._score(self._labels)]
        # How many states are known to gain nothing from being offered now.
        self._settled = 0
        self._changed: Ints = np.empty(0, np.int64)

    def script(self) -> Script:
        flow, count = self._flow, self._energy.label_count
        if self._scores[-1] == -inf and not (yield from self._find_possible_labels()):
            return
        for move in range(count * self._engine.max_cycles):
            offered = move % count
            # Each variable keeps its label or takes the one offered. A cut finds the best choice.
            flow.offer(self._labels, offered)
            yield from flow.begin(self._engine.shortcuts)
            while not flow.search.is_over():
                yield None
                flow.search.augment()
            yield _one_move(partial(self._expand, offered, flow.sink_side()), self._expanded)
            if self._settled == count:
                return

    def _expand(self, offered: int, takers: Bools) -> None:
        self._changed = np.flatnonzero(takers & (self._labels != offered))
        before, labels = self._scores[-1], self._labels.copy()
        labels[self._changed] = offered
        score = self._score(labels) if len(self._changed) else before
        if score > before + _ROUNDING * abs(before):
            self._labels, self._settled = labels, 1
        else:
            score, self._changed, self._settled = before, self._changed[:0], self._settled + 1
        self._scores.append(score)

    def _find_possible_labels(self) -> Pausing[bool]:
        """Among impossible assignments no move is better than another."""
        from pgm_widgets.inference.messages.decoding import possible_assignment
        from pgm_widgets.inference.messages.problem import Problem

        states = yield from possible_assignment(Problem(self._query, prune=True))
        if states is not None:
            self._labels = self._energy.labels_of(states).astype(np.uint32)
            self._scores = [self._score(self._labels)]
        return states is not None

    def result(self) -> MostProbable:
        converged, score = self._settled == self._energy.label_count, self._scores[-1]
        if score == -inf:
            note = "No possible assignment has been found."
        elif converged:
            note = "No expansion improves this assignment, but a better one may exist."
        elif self.done:
            note = f"An expansion may still gain after max_cycles={self._engine.max_cycles}."
        else:
            note = "The run has not finished."
        history = {"log_score": np.array(self._scores[1:])}
        return self._answer(self._labels, score, converged=converged, history=history, note=note)

    def _expanded(self) -> Expanded:
        cycle, offered = divmod(len(self._scores) - 2, self._energy.label_count)
        state, changed = self._query.model.domain.states[0][offered], self._changed
        names = self._names(changed[:MOST_LISTED])
        return Expanded(cycle + 1, state, names, len(changed), *self._scores[-2:])
