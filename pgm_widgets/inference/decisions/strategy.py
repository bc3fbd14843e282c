"""`decide`, and the strategy that it returns: a policy for each decision."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from textwrap import indent
from typing import Any

from pgm_widgets.core.arguments import suggests_options
from pgm_widgets.core.errors import ImpossibleEvidence, NotYetKnown, SettingError
from pgm_widgets.core.evidence import Findings
from pgm_widgets.core.frozen import frozen
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.results import Posterior, amount
from pgm_widgets.inference.decisions.elimination import Elimination
from pgm_widgets.inference.decisions.outcomes import distribution_of_sum
from pgm_widgets.inference.decisions.policy import Policy, read_policies, readable
from pgm_widgets.inference.decisions.problem import Problem
from pgm_widgets.inference.queries import infer
from pgm_widgets.models.base import Model
from pgm_widgets.models.decisions import Policies, require_diagram
from pgm_widgets.models.directed import BayesNet

_SHOWN_POLICIES = 6


@suggests_options
def decide(
    model: Model,
    evidence: Findings | None = None,
    *,
    policy: Mapping[str, Any] | None = None,
    memory: float | None = None,
) -> "Strategy":
    """The policies with the highest expected utility, found exactly.

    The evidence is taken as known before every decision that is still open. A finding on a
    decision fixes it, and a set of states limits its choices.

    `policy` evaluates your own policy for some decisions, and optimises the rest. For each, give
    a choice; a dict from its parents' states, or "else", to a choice; a table of probabilities; a
    `Factor` over it and anything known at it; or a `Policy`. `memory` is in bytes.

    >>> import pgm_widgets as pgm
    >>> plan = decide(pgm.example("outing"))
    >>> round(plan.expected_utility, 9), plan.policy["Umbrella"]["rainy"]
    (77.0, 'take')
    >>> round(decide(pgm.example("outing"), policy={"Umbrella": "leave"}).regret, 9)
    7.0
    """
    diagram = require_diagram(model, "decide")
    problem = Problem.of(diagram, evidence)
    given = {} if policy is None else read_policies(diagram, policy)
    for name in filter(problem.evidence.__contains__, given):
        raise SettingError(f"{name} has both a finding and a policy. Give one of them.")
    pending = tuple(name for name in problem.pending if name not in given)
    run = Elimination(problem.following(given, pending) if given else problem, memory=memory)
    return Strategy(run.answer(), problem, run, given)


@dataclass(frozen=True, eq=False, repr=False)
class Strategy:
    """A policy for every decision, and what comes of it, worked out when it is asked for."""

    expected_utility: float
    problem: Problem
    solved: Elimination
    # The user's own policies.
    given: Policies = field(default_factory=dict)

    @property
    def order(self) -> tuple[str, ...]:
        """The decisions, in the order in which they are made."""
        return self.problem.diagram.decision_order

    @property
    def note(self) -> str:
        if not self.problem.diagram.order_is_open:
            return ""
        order = ", then ".join(self.order)
        return f"The graph leaves the order of decisions open, so it is as declared: {order}."

    @cached_property
    def policy(self) -> Mapping[str, Policy]:
        """By decision, a table over what matters to it."""
        return _Policies(self)

    @property
    def tables(self) -> Policies:
        """By decision, some known variables and a read-only P(choice | those).

        A tie goes to the first choice.
        """
        # A copy, since `network` takes these without checking them again.
        return dict(self._tables)

    @cached_property
    def _tables(self) -> Policies:
        tables = {name: self.given.get(name) or self.solved.policy(name) for name in self.order}
        return frozen(tables)

    @cached_property
    def network(self) -> BayesNet:
        """The Bayesian network in which the decisions follow their policies."""
        return self.problem.diagram.under(self.tables, are_checked=True)

    @cached_property
    def posterior(self) -> Posterior:
        """The distribution of each chance variable and decision, given the evidence."""
        return infer(self.network, self.problem.evidence)

    @cached_property
    def expected_utilities(self) -> dict[str, float]:
        """Each utility node's share of `expected_utility`."""
        return {name: self._expectation(name) for name in self.problem.diagram.utilities}

    @cached_property
    def best(self) -> "Strategy":
        """The best strategy: this one, unless a policy was given."""
        return decide(self.problem.diagram, self.problem.evidence) if self.given else self

    @property
    def regret(self) -> float:
        """The expected utility that is lost against `best`."""
        return max(0.0, self.best.expected_utility - self.expected_utility)

    def utility_distribution(self, utility: str | None = None) -> "pd.Series":
        """The probability of each total utility, or of each value of one utility node."""
        diagram, evidence = self.problem.diagram, self.problem.evidence
        names = diagram.utilities if utility is None else [utility]
        values, probs = distribution_of_sum(diagram, self.network, evidence, names)
        return pd.Series(probs, pd.Index(values, name=utility or "utility"), name="probability")

    def options(self, decision: str) -> dict[str, float]:
        """The expected utility of committing to each choice now, with the best made of the rest.

        A finding on this decision is set aside. A choice is NaN if the other findings forbid it.
        """
        diagram, evidence = self.problem.diagram, self.problem.evidence
        diagram.known_at(decision)  # Refuses what is no decision.
        others = {name: rule for name, rule in self.given.items() if name != decision}
        worth = {}
        for choice in diagram.states(decision):
            try:
                problem = Problem.of(diagram, {**evidence, decision: choice})
                if others:
                    problem = problem.following(
                        others, tuple(d for d in problem.pending if d not in others)
                    )
                worth[choice] = Elimination(problem).answer()
            except (ImpossibleEvidence, NotYetKnown):
                worth[choice] = float("nan")
        return worth

    def _expectation(self, utility: str) -> float:
        diagram = self.problem.diagram
        parents, table = diagram.parents(utility), diagram.utility(utility)
        return float((self.posterior.joint(parents).values * table).sum() if parents else table)

    def __repr__(self) -> str:
        worth = f"expected utility {amount(self.expected_utility)}"
        heading = f"Best policy (exact), {worth}"
        if self.given:
            best = amount(self.best.expected_utility)
            heading = f"Given policy (exact), {worth}; the best has {best}"
        tables = [repr(self.policy[name]) for name in self.order[:_SHOWN_POLICIES]]
        if (more := len(self.order) - _SHOWN_POLICIES) > 0:
            tables.append(f"... {more:,} more decisions")
        body = "\n\n".join(filter(None, [self.note, *tables]))
        return f"{heading}\n{indent(body, '  ')}".rstrip()


class _Policies(Mapping[str, Policy]):
    """Each table takes some passes of its own, so it is made when it is first read."""

    def __init__(self, strategy: Strategy) -> None:
        self._strategy, self._made = strategy, dict[str, Policy]()

    def __getitem__(self, decision: str) -> Policy:
        strategy = self._strategy
        if decision not in self._made:
            strategy.problem.diagram.known_at(decision)  # Refuses what is no decision.
            is_best = decision not in strategy.given
            self._made[decision] = readable(strategy.problem, strategy.tables, decision, is_best)
        return self._made[decision]

    def __contains__(self, decision: object) -> bool:
        return decision in self._strategy.order

    def __iter__(self) -> Iterator[str]:
        return iter(self._strategy.order)

    def __len__(self) -> int:
        return len(self._strategy.order)

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self.values()))
