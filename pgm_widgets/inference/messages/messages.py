"""A run's messages from factors to variables, and the schedules that send them.

`LogMessages` serve any model, and have all the textbook's steps. `pairs.py` makes the same numbers
without logs, where that is safe: on grids, tens of times as fast.
"""

from typing import Any, Generic, Literal, Protocol, TypeVar

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.run import Pausing
from pgm_widgets.inference.messages._loops import log_messages
from pgm_widgets.inference.messages._loops.message_graph import MessageGraph
from pgm_widgets.inference.messages._loops.tournament import Tournament
from pgm_widgets.inference.messages.pairs import (
    PairMessages,
    ParallelOdds,
    ParallelPairs,
    pair_graph,
)
from pgm_widgets.inference.messages.plan import over_all
from pgm_widgets.inference.messages.problem import Problem

# How far below the log of every positive probability of the model a log message may sink.
_FLOOR_MARGIN = 1e4
# Sending the largest change first takes this many times as long, since it ranks the neighbours.
_RANKING_COST = 16


def probabilities(logs: Floats) -> Floats:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


class Passing(Protocol):
    """What the loop of belief propagation needs of messages, whether discrete or Gaussian."""

    problem: Any
    plan: Any
    in_place: bool
    # The operations of sending every message once.
    cost: int

    def send(self, edges: range | Ints, damping: float) -> float: ...

    def commit(self) -> None: ...


Passed = TypeVar("Passed", bound=Passing)


class LogMessages:
    """A log message per edge, uniform at first. If not `in_place`, those sent await `commit`.

    With `weighted`, a belief takes each message to the power of its factor's weight, and the graph
    has each table to the inverse power.
    """

    def __init__(
        self,
        problem: Problem,
        maximize: bool = False,
        in_place: bool = True,
        relative: bool = False,
        weighted: tuple[MessageGraph, Floats] | None = None,
    ) -> None:
        self.problem, self.plan, self.cost = problem, problem.plan, problem.plan.cost
        self.maximize, self.in_place = maximize, in_place
        self.graph = weighted[0] if weighted else problem.graph
        self.weights = weighted[1] if weighted else None
        weights = writable(weighted[1]) if weighted else np.ones(self.plan.factors)
        uniform = (-np.log(self.plan.message_sizes)).repeat(self.plan.message_sizes)
        local_range = 2 * np.abs(problem.log_local).sum(where=problem.log_local > -np.inf)
        proposal, scratch = self.plan.buffers()
        self.arrays = log_messages.LogArrays(
            messages=uniform,
            incoming=np.empty_like(uniform),
            log_local=problem.log_local,
            log_products=np.empty_like(problem.log_local),
            zeros=np.empty(len(problem.log_local), np.int64),
            weights=weights,
            proposal=proposal,
            scratch=scratch,
            floor=-float(_FLOOR_MARGIN + local_range + (self.plan.log_ranges / weights).sum()),
            maximize=maximize,
            relative=relative,
        )
        # Where `send` writes.
        self._sent = uniform if in_place else np.empty_like(uniform)
        # As of the last `update_beliefs`.
        self.log_beliefs = np.empty_like(problem.log_local)
        log_messages.update_beliefs(
            self.graph, self.arrays, self.log_beliefs, 0, self.plan.variables
        )

    def send(self, edges: range | Ints, damping: float) -> float:
        """Send a message along each edge in turn, and return the largest residual."""
        if isinstance(edges, range):
            edges = np.arange(edges.start, edges.stop, edges.step)
        return log_messages.send(self.graph, self.arrays, edges, self._sent, damping, self.in_place)

    def commit(self) -> None:
        """Let the messages of a parallel iteration take effect. `update_beliefs` must follow."""
        if not self.in_place:
            self.arrays, self._sent = self.arrays._replace(messages=self._sent), self.logs()

    def update_beliefs(self) -> Pausing[float]:
        """Make the beliefs afresh, and return the sum of their log normalisers."""
        arrays = self.graph, self.arrays, self.log_beliefs
        return over_all(self.plan.variable_ranges, log_messages.update_beliefs, *arrays)

    def bethe_log_z(self) -> Pausing[float]:
        """Update the beliefs, and return the negative of their Bethe free energy."""
        total, arrays = (yield from self.update_beliefs()), (self.graph, self.arrays)
        total += yield from over_all(self.plan.factor_ranges, log_messages.bethe_terms, *arrays)
        return total + self.plan.log_constant

    def beliefs(self) -> Floats:
        logs = np.empty_like(self.log_beliefs)
        log_messages.normalize_beliefs(self.graph, self.arrays, logs, 0, self.plan.variables)
        return np.exp(logs)

    def belief(self, variable: int) -> Floats:
        states = self.plan.states_of(variable)
        products = self.arrays.log_products[states]
        return probabilities(np.where(self.arrays.zeros[states], -np.inf, products))

    def message(self, edge: int, newest: bool = False) -> Floats:
        """The message in effect along an edge, or with `newest`, one that awaits `commit`."""
        return np.exp((self._sent if newest else self.logs())[self.plan.entries_of(edge)])

    def log_toward_factor(self, edge: int) -> Floats:
        factor = int(self.graph.edge_factor[edge])
        log_messages.tell_factors(self.graph, self.arrays, factor, factor + 1)
        return self.arrays.incoming[self.plan.entries_of(edge)].copy()

    def logs(self) -> Floats:
        return self.arrays.messages

    def restart_from(self, logs: Floats) -> None:
        """Take the given log messages, whatever their scale. `update_beliefs` must follow."""
        totals = np.logaddexp.reduceat(logs, self.graph.message_start[:-1])
        self.arrays.messages[:] = logs - totals.repeat(self.plan.message_sizes)

    def logs_toward_factors(self) -> Floats:
        log_messages.tell_factors(self.graph, self.arrays, 0, self.plan.factors)
        return self.arrays.incoming


Messages = LogMessages | PairMessages


class Schedule(Generic[Passed]):
    """One iteration: a message along each of `edges`, in that order."""

    def __init__(
        self, messages: Passed, edges: range | Ints, damping: float, two_passes: bool = False
    ) -> None:
        self.messages, self._edges, self.damping = messages, edges, damping
        self.two_passes, self.cost = two_passes, messages.cost
        # The largest residual of each call of `send`.
        self.residuals = [0.0]

    def send(self, first: int, last: int) -> None:
        self.residuals.append(self.messages.send(self._edges[first:last], self.damping))

    def edge_at(self, position: int) -> int:
        return int(self._edges[position])

    def stage_at(self, position: int) -> Literal["collect", "distribute", "sweep"]:
        if not self.two_passes:
            return "sweep"
        return "collect" if position < self.messages.plan.factors else "distribute"

    @property
    def residual(self) -> float:
        # Two passes over a tree leave nothing for a further message to change.
        return 0.0 if self.two_passes else max(self.residuals)


class MadeAhead(Schedule[ParallelPairs]):
    """A parallel iteration whose messages were made with the last beliefs."""

    @property
    def residual(self) -> float:
        return self.messages.residual


class LargestFirst(Schedule[Any]):
    """Always the message that would change most (Elidan, McGraw and Koller, 2006).

    `loops` is the module that has `rank` and `send_largest` for this kind of messages.
    """

    def __init__(self, messages: Any, damping: float, loops: Any = log_messages) -> None:
        plan = messages.plan
        super().__init__(messages, range(plan.edges), damping)
        winners = np.append(np.zeros(plan.edges, np.int64), np.arange(plan.edges))
        arrivals, stale = np.zeros(plan.variables, np.int64), np.empty(plan.edges, np.int64)
        self._ranking = Tournament(np.zeros(plan.edges), winners, arrivals, stale)
        self._loops, self._arrays = loops, (messages.graph, messages.arrays, self._ranking)
        self.cost *= _RANKING_COST

    def rank(self) -> Pausing[float]:
        """Begin an iteration, by finding how much each message would change."""
        self.residuals, plan = [0.0], self.messages.plan
        return over_all(plan.ranges(plan.edges), self._loops.rank, *self._arrays)

    def send(self, first: int, last: int) -> None:
        residual = self._loops.send_largest(*self._arrays, last - first, self.damping)
        self.residuals.append(residual)

    def edge_at(self, position: int) -> int:
        return int(self._ranking.winners[1])


def back_and_forth(edges: int, iteration: int) -> range:
    """Every edge into each variable in turn: forward in odd iterations, and backward in even."""
    return range(edges) if iteration % 2 else range(edges - 1, -1, -1)


def factor_belief(messages: Messages, names: tuple[str, ...]) -> Factor:
    """The joint belief of some variables: a table that holds them all, times its messages."""
    problem = messages.problem
    plan, graph, asked = problem.plan, problem.graph, list(map(problem.domain.index, names))
    for factor in graph.edge_factor[plan.edges_of(asked[0])]:
        edges = plan.scope_edges(factor)
        variables = graph.edge_variable[edges]
        if set(asked) <= set(variables.tolist()):
            logs = np.zeros(())
            for edge in edges:
                logs = np.add.outer(logs, messages.log_toward_factor(edge))
            logs += plan.log_table(factor)
            return Factor(dict(map(problem.named, variables)), probabilities(logs)).marginal(names)
    raise ModelError(
        f"No factor holds {listing(names)}, so belief propagation has no joint for them. "
        "JunctionTree() gives any joint."
    )


def uniform_messages(
    problem: Problem, maximize: bool, schedule: str, damping: float, is_tree: bool
) -> Messages:
    """The quickest kind that suits the model and the schedule."""
    in_place = schedule != "parallel"
    if not is_tree and schedule not in ("random", "residual"):
        pairs = problem.query.model.plans.get("pairs", lambda: pair_graph(problem.plan))
        if pairs is not None and in_place:
            return PairMessages(problem, pairs, maximize)
        if pairs is not None:
            kind = ParallelOdds if len(pairs.states) == 2 else ParallelPairs
            return kind(problem, pairs, maximize, damping)
    return LogMessages(problem, maximize, in_place, relative=is_tree)
