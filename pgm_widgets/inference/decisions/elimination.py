"""Variable elimination for decisions: sums and maxima, from the last decision back to the first.

    best expected utility = sum over what D1 knows, max over D1, sum over what D2 learns, max over
                            D2, ..., sum over what is never known, of P(chance | decisions) U

Jensen, Jensen and Dittmer, From Influence Diagrams to Junction Trees (1994); Dechter, A New
Perspective on Algorithms for Optimizing Policies under Uncertainty (2000).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import NamedTuple, NoReturn

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.run import ForEach, Run, Script, Step
from pgm_widgets.core.tables import Axes
from pgm_widgets.inference.decisions._loops import DECISION, load_utilities, roll_back, staged
from pgm_widgets.inference.decisions.problem import Problem
from pgm_widgets.inference.exact.consistency import raise_impossible
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.clusters import (
    END,
    FIRST,
    KEPT,
    OFFSET,
    RESIDUAL,
    SIZE,
    VOLUME,
)
from pgm_widgets.inference.exact.planning.plans import (
    HEURISTICS,
    Plan,
    greedy_order,
    plan_in_order,
)
from pgm_widgets.inference.exact.planning.restriction import Restriction

# A plan that costs less than this takes less time than another try would.
_GOOD_ENOUGH = 1e5
_BYTES_PER_ENTRY = 24


class Numbers(NamedTuple):
    """A table over the states that the evidence leaves. Utilities may be negative."""

    axes: Axes
    values: Floats


@dataclass(frozen=True)
class Eliminated(Step):
    """`variable` was averaged over or, if it is a decision, maximised.

    `before` is the sum of the utility tables in its bucket, and `after` the message. `weights` is
    the variable's distribution given the others, for a chance variable. In both, the variable's
    axis is last. Where the bucket has no utility, `before` and `after` are None.
    """

    variable: str
    is_decision: bool
    neighbours: tuple[str, ...]
    # For each row of the message, whether its case can come about.
    possible: Bools
    weights: Numbers | None
    before: Numbers | None
    after: Numbers | None
    # The variables that have gone so far, this one included.
    gone: tuple[str, ...]


class Elimination(Run[float]):
    """A move is one variable. The result is the best expected utility, and NaN until the end.

    The `kept` variables are not eliminated; see `kept_tables`. A run that is `like` another, on a
    problem that differs only in its numbers, takes over its plan, and if it `follows`, its choices.
    """

    _expected_utility = np.nan

    def __init__(
        self,
        problem: Problem,
        kept: Sequence[str] = (),
        memory: float | None = None,
        like: "Elimination | None" = None,
        follows: bool = False,
    ) -> None:
        self.problem, self._chooses = problem, not follows
        flat, likelihoods = problem.flat, problem.evidence.likelihoods(problem.flat)
        self._kept = [problem.diagram.domain.index(name) for name in kept]
        self._roles, known_from, decisions = problem.arrays(kept)
        chances, shape, stages = staged(flat, self._roles, known_from, decisions, likelihoods)
        if not shape.cardinalities.all():
            self._refuse()
        plan = like.passes.plan if like else _plan(shape, stages, self._kept, memory)
        self.passes: Passes = Passes(chances, likelihoods, plan)
        self._utilities = load_utilities(flat, self._roles, shape, plan.tree, self.passes.space)
        if like and follows:
            self._utilities.choices[:] = like._utilities.choices

    def script(self) -> Script:
        # The probabilities do not depend on what is chosen, so they are summed out first.
        yield from self.passes.pausing(distributes=False)
        if self.passes.log_z == -inf:
            self._refuse()
        # For each variable in the order: add up the utility tables in its bucket. Average them
        # over a chance variable, or take the best state of a decision, and pass the result on.
        yield ForEach(len(self.passes.plan.tree.schedule), self._roll_back, self._record)
        # A table with no variable left is a term of the answer.
        tables = self.passes.plan.tree.tables
        terms = self._utilities.space.buffer[tables[tables[:, SIZE] == 1, OFFSET]]
        self._expected_utility = float(terms.sum())

    def result(self) -> float:
        return self._expected_utility

    def policy(self, decision: str) -> tuple[tuple[str, ...], Floats]:
        """The variables that the best choice may depend on, and P(choice | those), 0 or 1."""
        passes, domain = self.passes, self.problem.diagram.domain
        variable = domain.index(decision)
        allowed, certain = passes.live_states(variable), np.eye(len(domain[decision]))
        if len(allowed) == 1:
            return (), certain[allowed[0]]
        cluster = self._bucket(variable)
        row, scope = passes.plan.tree.tables[cluster], passes.scope(cluster).tolist()
        chosen = allowed[self._utilities.choices[row[OFFSET] :][: row[SIZE]]]
        chosen = chosen.reshape(passes.plan.restricted.cardinalities[scope])
        if chosen.shape != (shape := tuple(len(domain.states[member]) for member in scope)):
            picks, chosen = chosen, np.full(shape, allowed[0])
            chosen[self._live(scope)] = picks
        return tuple(domain.names[member] for member in scope), certain[chosen]

    def kept_tables(self) -> tuple[Floats, Floats]:
        """log P(kept variables), up to a constant, and the expected utility given them."""
        passes, kept = self.passes, self._kept
        root = passes.plan.tree.schedule[-1]
        scope = passes.scope(root).tolist()
        order = [scope.index(variable) for variable in kept if variable in scope]
        live = passes.plan.restricted.cardinalities[kept]
        # With no variable left, the root is already a term of the result.
        values = self.result() + self._message(root) * bool(scope)
        log_probs, utilities = np.full((2, *passes.flat.cardinalities[kept]), -inf)
        log_probs[self._live(kept)] = passes.log_table(root).transpose(order).reshape(live)
        utilities[self._live(kept)] = np.transpose(values, order).reshape(live)
        return log_probs, np.where(log_probs > -inf, utilities, np.nan)

    def _roll_back(self, first: int, last: int) -> int:
        shape, _, _, tree = self.passes.plan
        return roll_back(
            shape.cardinalities, self._roles, tree, self.passes.space, self._utilities,
            self._chooses, first, last,
        )  # fmt: skip

    def _record(self, move: int, make_it: Callable[[], None]) -> Eliminated:
        make_it()
        passes, tree = self.passes, self.passes.plan.tree
        cluster = tree.schedule[move]
        row, scope = tree.tables[cluster], passes.scope(cluster).tolist()
        variable, axes = tree.axes[row[RESIDUAL]], self._axes(tree.axes[row[RESIDUAL] : row[END]])
        axes = [*axes[1:], axes[0]]
        is_decision, weights, before, after = self._roles[variable] == DECISION, None, None, None

        def spelt_out(buffer: Floats) -> Floats:
            table = buffer[tree.entries :][: row[VOLUME]].reshape(len(axes[-1][1]), -1)
            return table.T.reshape([len(states) for _, states in axes]).copy()

        if self._utilities.has_utility[cluster]:
            before = Numbers(axes, spelt_out(self._utilities.space.buffer))
            after = Numbers(axes[:-1], self._message(cluster).copy())
            if not is_decision:
                weights = _conditional(axes, spelt_out(passes.space.buffer))
        gone = self._axes(tree.axes[tree.tables[tree.schedule[: move + 1], RESIDUAL]])
        return Eliminated(
            axes[-1][0],
            bool(is_decision),
            tuple(name for name, _ in axes[: len(scope)]),
            passes.log_table(cluster).ravel() > -inf,
            weights,
            before,
            after,
            tuple(name for name, _ in gone),
        )

    def _axes(self, variables: Ints) -> Axes:
        """A large noisy node has auxiliary variables, which go by their numbers."""
        domain, axes = self.problem.diagram.domain, []
        for variable in variables.tolist():
            live = self.passes.live_states(variable).tolist()
            if variable < len(domain):
                axes.append(
                    (domain.names[variable], tuple(domain.states[variable][s] for s in live))
                )
            else:
                axes.append((f"auxiliary {variable}", tuple(map(str, live))))
        return axes

    def _bucket(self, variable: int) -> int:
        plan = self.passes.plan
        return len(plan.restricted.scope_start) - 1 + int((plan.order == variable).argmax())

    def _message(self, cluster: int) -> Floats:
        shape, _, _, tree = self.passes.plan
        row = tree.tables[cluster]
        values = self._utilities.space.buffer[row[OFFSET] :][: row[SIZE]]
        return values.reshape(shape.cardinalities[tree.axes[row[FIRST] : row[END]]])

    def _live(self, variables: list[int]) -> tuple[Ints, ...]:
        return np.ix_(*map(self.passes.live_states, variables))

    def _refuse(self) -> NoReturn:
        diagram = self.problem.diagram
        counts = {name: len(diagram.states(name)) for name in diagram.decisions}
        at_random = diagram.under({name: ((), np.full(n, 1 / n)) for name, n in counts.items()})
        raise_impossible(at_random, Evidence(at_random.domain, self.problem.evidence))


def _plan(shape: Restriction, stages: Ints, kept: list[int], memory: float | None) -> Plan:
    """The cheapest of a few greedy orders, with room to spell out its largest bucket."""
    fates, plans = np.zeros_like(stages), []
    if kept:
        fates[kept], stages[kept] = KEPT, stages.max() + 1
    for heuristic in dict.fromkeys(HEURISTICS.values()):
        plans.append(plan_in_order(shape, fates, greedy_order(shape, stages, heuristic), inf))
        if plans[-1].tree.cost < _GOOD_ENOUGH:
            break
    plan = min(plans, key=lambda plan: plan.tree.cost)
    plan.check_affordable(memory)
    tree = plan.tree._replace(
        spare=int(plan.tree.tables[plan.tree.schedule, VOLUME].max(initial=0))
    )
    check_memory("Finding the best policy", _BYTES_PER_ENTRY * (tree.entries + tree.spare), memory)
    return plan._replace(tree=tree)


def _conditional(axes: Axes, product: Floats) -> Numbers:
    """Rows that sum to 1, or are NaN, over what they vary by. `product` may be in logs."""
    with np.errstate(invalid="ignore"):
        if product.min() < 0:
            product = np.exp(product - product.max(axis=-1, keepdims=True))
        table, kept = product / product.sum(axis=-1, keepdims=True), list(axes)
    for axis in reversed(range(len(axes) - 1)):
        if np.allclose(table, table.take([0], axis), 1e-12, 0, equal_nan=True):
            table = table.take(0, axis)
            del kept[axis]
    return Numbers(kept, table)
