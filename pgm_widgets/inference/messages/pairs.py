"""The numbers of `LogMessages` without logs, for mild tables on pairs of like variables."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.run import Pausing, completed
from pgm_widgets.core.threads import in_parallel
from pgm_widgets.inference.messages._loops import odds, pair_messages
from pgm_widgets.inference.messages._loops.odds import OddsGraph
from pgm_widgets.inference.messages._loops.pair_messages import PairGraph
from pgm_widgets.inference.messages.plan import MessagePlan, Ranges
from pgm_widgets.inference.messages.problem import Problem

# Probabilities serve if no table's entries differ by more than 1e6, and no product of the messages
# into one variable can fall below exp(-200).
_MILD_TABLE = np.log(1e6)
_MILD_VARIABLE = 200.0
_MOST_STATES = 256
# A piece of a pass has up to this many entries of messages, and the run may pause after so many.
_PIECE, _PIECES_AT_ONCE = 600_000, 16


def pair_graph(plan: MessagePlan) -> PairGraph | None:
    """None if the model needs logs."""
    graph, count = plan.graph, int(plan.cardinalities[0])
    if plan.edges != 2 * plan.factors or plan.has_zeros or (plan.cardinalities != count).any():
        return None
    widest, degree = plan.log_ranges.max(), np.diff(graph.edge_start).max()
    is_mild = widest <= _MILD_TABLE and degree * (widest + np.log(count)) <= _MILD_VARIABLE
    if count > _MOST_STATES or not is_mild:
        return None
    tables = graph.tables.reshape(-1, count, count)
    both_ways = np.ascontiguousarray(np.concatenate([tables, tables.transpose(0, 2, 1)]))
    first, second = graph.scope_edges.reshape(-1, 2).T
    reverse, table = np.empty((2, plan.edges), np.uint32)
    reverse[first], reverse[second] = second, first
    table[first], table[second] = plan.table_index + len(tables), plan.table_index
    edge_start, receiver = graph.edge_start.astype(np.uint32), graph.edge_variable.astype(np.uint32)
    sender, states = receiver[reverse], tuple(range(count))
    backward = np.flatnonzero(receiver < sender).astype(np.uint32)
    return PairGraph(edge_start, receiver, sender, reverse, backward, table, both_ways, states)


def _odds_graph(pairs: PairGraph) -> OddsGraph:
    edges = np.stack([pairs.backward, pairs.reverse[pairs.backward]])
    place = np.empty_like(pairs.reverse)
    place[edges.ravel()] = np.arange(len(place))
    tables = pairs.tables.reshape(-1, 4).T.take(pairs.table[edges[1]], axis=1)
    return OddsGraph(pairs.edge_start, place, pairs.receiver[edges], np.ascontiguousarray(tables))


def _pieces(count: int, entries: int) -> Ranges:
    """Equal ranges of `count` items: one, or an even number."""
    pieces = 1 if entries <= _PIECE else 2 * -(-entries // (2 * _PIECE))
    return tuple((count * at // pieces, count * (at + 1) // pieces) for at in range(pieces))


def _shared(pieces: Ranges, kernel: Callable[..., Any], *arguments: Any) -> Pausing[list[Any]]:
    """`kernel(*arguments, first, last)` of each piece, on all cores."""
    if len(pieces) == 1:
        return [kernel(*arguments, *pieces[0])]
    values: list[Any] = []
    for first in range(0, len(pieces), _PIECES_AT_ONCE):
        if first:
            yield
        some = pieces[first : first + _PIECES_AT_ONCE]
        values += in_parallel(lambda piece: kernel(*arguments, *piece), some)
    return values


class PairMessages:
    """A row of probabilities per edge. Each message takes effect as it is sent."""

    weights, in_place, _damping = None, True, 0.0
    _loops: Any = pair_messages

    def __init__(self, problem: Problem, pairs: PairGraph, maximize: bool) -> None:
        self.problem, self.plan, self.cost = problem, problem.plan, problem.plan.entries
        self.maximize, self._pairs = maximize, pairs
        tops = problem.by_variable(problem.log_local, np.maximum)
        self._local = np.exp(problem.log_local.reshape(len(tops), -1) - tops[:, None])
        self._log_constant = self.plan.log_constant + float(tops.sum())
        self._variable_pieces = _pieces(self.plan.variables, self.plan.message_entries)
        self._factor_pieces = _pieces(self.plan.factors, self.plan.message_entries)
        self._messages, self._beliefs = self._uniform(), np.empty_like(self._local)
        self._sent = self._messages if self.in_place else np.empty_like(self._messages)
        completed(self.update_beliefs())

    def send(self, edges: range | Ints, damping: float) -> float:
        assert isinstance(edges, range), "The kernel for pairs makes sweeps only."
        arrays = self._pairs, self._local, self._messages, self._beliefs
        sweep = edges.start, edges.stop, edges.step
        return pair_messages.send(*arrays, *sweep, damping, self.maximize)

    def commit(self) -> None:
        self._messages, self._sent = self._sent, self._messages

    def update_beliefs(self) -> Pausing[float]:
        return self._gather(self._beliefs)

    def bethe_log_z(self) -> Pausing[float]:
        total = yield from self._gather(self._beliefs)
        target = self._sent[:0] if self.in_place else self._sent
        arguments = self._graph, self._messages, self._beliefs, target, self._damping, self.maximize
        parts = yield from _shared(self._factor_pieces, self._loops.visit_factors, *arguments)
        self.residual = 0.0
        for terms, residual in parts:
            total, self.residual = total + terms, max(self.residual, residual)
        return self._log_constant + total

    def beliefs(self) -> Floats:
        completed(self._gather(beliefs := np.empty_like(self._local)))
        return beliefs.ravel()

    def belief(self, variable: int) -> Floats:
        arrays = self._graph, self._local, self._messages, self._beliefs
        self._loops.update_beliefs(*arrays, variable, variable + 1)
        return self._beliefs[variable].copy()

    def message(self, edge: int, newest: bool = False) -> Floats:
        return self._rows(self._sent if newest else self._messages, edge).copy()

    def log_toward_factor(self, edge: int) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(self._beliefs[self._pairs.receiver[edge]] / self.message(edge))

    def logs(self) -> Floats:
        return np.log(self._rows(self._messages)).ravel()

    def restart_from(self, logs: Floats) -> None:
        rows = logs.reshape(self._messages.shape)
        # No true message has entries further apart than its table's, and nor may these.
        weights = np.exp(rows - rows.max(axis=1, keepdims=True)).clip(self.plan.graph.tables.min())
        self._messages[:] = weights / weights.sum(axis=1, keepdims=True)

    def logs_toward_factors(self) -> Floats:
        # A belief that has underflowed is still no zero: only `log_local` may rule a state out.
        beliefs = np.maximum(self._beliefs, 1e-300)
        return np.log(beliefs[self._pairs.receiver] / self._rows(self._messages)).ravel()

    @cached_property
    def _graph(self) -> Any:
        """The graph as `_loops` reads it."""
        return self._pairs

    def _uniform(self) -> Floats:
        count = len(self._pairs.states)
        return np.full((self.plan.edges, count), 1 / count)

    def _rows(self, messages: Floats, edges: int | slice = slice(None)) -> Floats:
        return messages[edges]

    def _gather(self, beliefs: Floats) -> Pausing[float]:
        arrays = self._graph, self._local, self._messages, beliefs
        return sum((yield from _shared(self._variable_pieces, self._loops.update_beliefs, *arrays)))


class ParallelPairs(PairMessages):
    """Bethe's free energy needs the same sums as the next parallel iteration does.

    So that iteration's messages, and its `residual`, are made whenever the beliefs are.
    """

    in_place = False

    def __init__(self, problem: Problem, pairs: PairGraph, maximize: bool, damping: float) -> None:
        self._damping = damping
        super().__init__(problem, pairs, maximize)

    def send(self, edges: range | Ints, damping: float) -> float:
        if len(edges) > 1:
            return self.residual
        moved = self.message(edges[0], newest=True) - self.message(edges[0])
        return float(np.abs(moved).max()) / (1 - damping)

    def update_beliefs(self) -> Pausing[float]:
        return self.bethe_log_z()


class ParallelOdds(ParallelPairs):
    """With two states, a message is kept as its odds."""

    _loops = odds

    def bethe_log_z(self) -> Pausing[float]:
        if len(self._factor_pieces) > 1:
            return (yield from super().bethe_log_z())
        arrays = self._graph, self._local, self._messages, self._beliefs, self._sent
        total, self.residual = odds.visit_all(*arrays, self._damping, self.maximize)
        return self._log_constant + total

    @cached_property
    def _graph(self) -> OddsGraph:
        return self.problem.query.model.plans.get("odds", lambda: _odds_graph(self._pairs))

    def _uniform(self) -> Floats:
        return np.ones((2, self.plan.factors))

    def _rows(self, messages: Floats, edges: int | slice = slice(None)) -> Floats:
        chosen = messages.ravel()[self._graph.place[edges]]
        return np.stack([1 / (1 + chosen), chosen / (1 + chosen)], axis=-1)
