"""Influence diagrams: Bayesian networks with decisions to make and utilities to gain."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats
from pgm_widgets.core.domain import Domain, StatesLike, flattened
from pgm_widgets.core.errors import ModelError, suggestion
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.frozen import frozen
from pgm_widgets.core.labels import by_label, shaped
from pgm_widgets.core.tables import check_table_size
from pgm_widgets.graphs.separation import reachable
from pgm_widgets.models.base import Metadata, VariableKind, counted
from pgm_widgets.models.continuous.directed import GaussianNet
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.hidden import Hidden
from pgm_widgets.models.rules import Rule

# A utility node's one column, so that its table has rows like any other.
UTILITY_STATES = ("utility",)
# By decision: the variables that its choice depends on, and P(choice | those).
Policies = Mapping[str, tuple[tuple[str, ...], Floats]]


class InfluenceDiagram(BayesNet):
    """Chance variables, decisions, and utilities, which add up (Howard and Matheson, 1984).

    `decisions` names the variables that are chosen. They have no tables, and their parents are
    what is known when choosing. `utilities` maps further names to tables of any finite numbers,
    with an axis per parent or with labels. The rest is as for `BayesNet`.

    Decisions are made in `decision_order`, and nothing that was known or chosen is forgotten.

    >>> bet = InfluenceDiagram(
    ...     states={"Coin": ["heads", "tails"], "Bet": ["no", "yes"]},
    ...     parents={"Gain": ["Bet", "Coin"]},
    ...     tables={"Coin": [0.5, 0.5]},
    ...     decisions=["Bet"],
    ...     utilities={"Gain": {"no": [0, 0], "yes": {"heads": 3, "tails": -1}}},
    ... )
    >>> bet.kind("Bet"), bet.utility("Gain").tolist()
    ('decision', [[0.0, 0.0], [3.0, -1.0]])
    """

    family_name = "pgm_widgets.families.decisions"
    notation_name = "pgm_widgets.io.language.notations.decisions:InfluenceDiagramNotation"
    is_decision_problem = True

    def __init__(
        self,
        states: Mapping[Any, StatesLike],
        parents: Mapping[Any, Iterable[Any]] | None = None,
        tables: Mapping[Any, Any] | None = None,
        *,
        decisions: Iterable[Any] = (),
        utilities: Mapping[Any, Any] | Iterable[Any] = (),
        arcs: Iterable[tuple[Any, Any]] = (),
        meta: Metadata | None = None,
    ) -> None:
        declared = dict(Domain.of(states))
        self._kinds: dict[str, VariableKind] = {}
        for name in map(str, flattened([decisions])):
            if name not in declared:
                raise ModelError(f"{name!r} is not declared.{suggestion(name, declared)}")
            self._kinds[name] = "decision"
        for name in map(str, flattened([utilities])):
            if name in self._kinds or declared.get(name, ()) not in ((), UTILITY_STATES):
                raise ModelError(f"{name} is a utility, so it has numbers and no states.")
            self._kinds[name], declared[name] = "utility", UTILITY_STATES
        if not self._kinds:
            raise ModelError("An influence diagram needs a decision or a utility; see BayesNet.")
        given = {**(tables or {}), **(utilities if isinstance(utilities, Mapping) else {})}
        domain = Domain(tuple(declared), tuple(declared.values()))
        super().__init__(domain, parents, given, arcs=arcs, meta=meta)

    def kind(self, variable: str) -> VariableKind:
        return self._kinds.get(self._name(variable), "discrete")

    @property
    def kinds(self) -> Mapping[str, VariableKind]:
        return dict(self._kinds)

    @cached_property
    def decisions(self) -> tuple[str, ...]:
        """In declared order."""
        return tuple(name for name in self.variables if self._kinds.get(name) == "decision")

    @cached_property
    def utilities(self) -> tuple[str, ...]:
        return tuple(name for name in self.variables if self._kinds.get(name) == "utility")

    @property
    def decision_order(self) -> tuple[str, ...]:
        """Each decision follows those that lead to it. Otherwise the declared order holds."""
        return self._ordering[0]

    @property
    def order_is_open(self) -> bool:
        """Whether the graph alone would allow another `decision_order`."""
        return self._ordering[1]

    @cached_property
    def known_from(self) -> Mapping[str, int]:
        """For whatever is ever known, the first place in `decision_order` at which it is."""
        turns: dict[str, int] = {}
        for turn, decision in enumerate(self.decision_order):
            for parent in self._parents[decision]:
                turns.setdefault(parent, turn)
            turns[decision] = turn + 1
        return turns

    def known_at(self, decision: str) -> tuple[str, ...]:
        """Its parents, the earlier decisions, and all that was known at those."""
        turn = self.decision_order.index(self._of_kind(decision, "decision"))
        return tuple(name for name, first in self.known_from.items() if first <= turn)

    def with_memory(self) -> BayesNet:
        """The same problem for a reader that goes by the arcs alone.

        Each decision gets an arc from whatever it remembers that bears on the utilities below it
        (Lauritzen and Nilsson, 2001), and from the decision before it if the order is open.
        """
        parents, order = dict(self._parents), self.decision_order
        children = {name: set(self.children(name)) for name in self.variables}
        for turn, decision in reversed(list(enumerate(order))):
            known = self.known_at(decision)
            below = reachable([decision], children.__getitem__).intersection(self.utilities)
            needed = _bearing_on(below, {*known, decision}, parents, children)
            needed.update(order[:turn][-1:] if self.order_is_open else ())
            added = [name for name in known if name in needed and name not in parents[decision]]
            parents[decision] += tuple(added)
            for name in added:
                children[name].add(decision)
        return self if parents == self._parents else self.replace(parents=parents)

    def utility(self, variable: str) -> Floats:
        """A read-only array with an axis per parent."""
        given = self.cpd(self._of_kind(variable, "utility"))
        if not isinstance(given, np.ndarray):
            raise ModelError(f"The model lacks the table {self.table_title(variable)}.")
        return given[..., 0]

    def table(self, variable: str) -> Floats:
        if (kind := self.kind(variable)) != "discrete":
            raise ModelError(f"{variable} is a {kind}, and has no probabilities. See decide().")
        return super().table(variable)

    def table_title(self, variable: str) -> str:
        title = super().table_title(variable)
        return f"U{title[1:]}" if self.kind(variable) == "utility" else title

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(self.factor(scope[-1]) for scope in self.scopes)

    @property
    def scopes(self) -> Sequence[tuple[str, ...]]:
        return [scope for scope in super().scopes if scope[-1] not in self._kinds]

    def tables_of(self, variable: str) -> list[Factor]:
        return super().tables_of(variable) if self.kind(variable) == "discrete" else []

    def missing_tables(self) -> list[str]:
        lacking = (name for name in self.variables if name not in self._cpds)
        return [self.table_title(name) for name in lacking if self._kinds.get(name) != "decision"]

    def replace(
        self,
        *,
        states: Mapping[str, StatesLike] | None = None,
        parents: Mapping[str, Iterable[str]] | None = None,
        tables: Mapping[str, Any] | None = None,
        confounded: Iterable[tuple[Any, Any]] | None = None,
        unobserved: Any = None,
        fitted_without: Any = None,
    ) -> BayesNet:
        hidden = Hidden(tuple(confounded or ()), unobserved or (), fitted_without or ())
        return with_kinds(self, self._kinds, states, parents, tables, hidden)

    def under(self, policies: Policies, *, are_checked: bool = False) -> BayesNet:
        """The network, without utilities, in which each decision follows its policy.

        Policies that `are_checked` must be read-only, and one for each decision, as in `Strategy`.
        """
        states = dict(zip(self._domain.names, self._domain.states, strict=True))
        for name in self.utilities:
            del states[name]
        parents = {name: self._parents[name] for name in states}
        tables = {name: self._cpds.get(name) for name in states}
        for decision, (given, table) in policies.items():
            parents[decision], tables[decision] = given, table
        domain = Domain(tuple(states), tuple(states.values()))
        if are_checked:
            return BayesNet._of_checked(domain, parents, tables, self.meta)
        return BayesNet(domain, parents, tables, meta=self.meta)

    def flat_under(self, policies: Policies) -> FlatFactors:
        """Factor v is the table, utility or policy of variable v, or ones for an open decision."""
        self.require_complete()
        parents, cpds = dict(self._parents), dict(self._cpds)
        for name in self.decisions:
            parents[name], cpds[name] = policies.get(name) or ((), np.ones(len(self._domain[name])))
        return self._flat_of(parents, cpds)

    def to_markov_net(self) -> NoReturn:
        self._flatten()

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.kinds == getattr(other, "kinds", None)

    __hash__ = BayesNet.__hash__

    def __repr__(self) -> str:
        chances = counted(len(self.variables) - len(self._kinds), "chance variable")
        utilities = counted(len(self.utilities), "utility node")
        counts = f"{counted(len(self.decisions), 'decision')}, {chances}, {utilities}"
        return "\n".join([f"<InfluenceDiagram: {counts}>", *self.meta.notes, *self.slips.values()])

    def _flatten(self) -> NoReturn:
        raise ModelError(
            "An influence diagram has no distribution until its decisions are made. "
            "decide(diagram).network is the Bayesian network under the best policy, and "
            "decision_sensitivity(diagram) says which numbers matter to that policy."
        )

    def _of_kind(self, variable: str, kind: VariableKind) -> str:
        if self.kind(variable) != kind:
            others = [name for name in self._kinds if self._kinds[name] == kind]
            raise ModelError(f"{variable} is no {kind}.{suggestion(variable, others)}")
        return self._name(variable)

    @cached_property
    def _ordering(self) -> tuple[tuple[str, ...], bool]:
        # Sets of decisions are kept as the bits of an integer.
        bits = {name: 1 << place for place, name in enumerate(self.decisions)}
        above: dict[str, int] = {}
        for name in self._order:
            found = bits.get(name, 0)
            for parent in self._parents[name]:
                found |= above[parent]
            above[name] = found
        order, waiting, made, is_open = [], list(bits), 0, False
        while waiting:
            ready = next(name for name in waiting if above[name] & ~made == bits[name])
            is_open |= bool(made & ~above[ready])
            waiting.remove(ready)
            order.append(ready)
            made |= bits[ready]
        return tuple(order), is_open

    def _all_checked(self, given: dict[str, Any]) -> dict[str, Floats | Rule]:
        utilities = set(self.utilities)
        for child, parents in self._parents.items():
            for parent in utilities.intersection(parents):
                raise ModelError(
                    f"{parent} is a utility, so no arc can lead from it to {child}. "
                    "Utilities add up by themselves."
                )
        for name in filter(given.__contains__, self.decisions):
            raise ModelError(f"{name} is a decision, so it has no table. See decide(policy=...).")
        chances = super()._all_checked({n: given[n] for n in given if n not in utilities})
        return chances | {n: self._checked_utility(n, given[n]) for n in given if n in utilities}

    def _checked_utility(self, name: str, given: Any) -> Floats:
        title, axes = self.table_title(name), self.axes(name)[:-1]
        shape = tuple(len(states) for _, states in axes)
        if 0 in shape:
            raise ModelError(f"{title} needs the states of {axes[shape.index(0)][0]}.")
        if isinstance(given, Rule) or callable(given):
            raise ModelError(f"{title} must be numbers.")
        check_table_size(title, shape)
        values = np.array(by_label(title, axes, given, self._domain))
        values = values if values.shape == (*shape, 1) else shaped(title, axes, values)
        if not np.isfinite(values).all():
            raise ModelError(f"{title} has an entry that is no finite number.")
        return frozen(values.reshape(*shape, 1))


def _bearing_on(
    targets: set[str],
    known: set[str],
    parents: Mapping[str, Sequence[str]],
    children: Mapping[str, set[str]],
) -> set[str]:
    """The `known` variables that the other known ones do not separate from the targets."""
    ancestors = reachable(targets | known, parents.__getitem__)

    def moral_neighbours(name: str) -> list[str]:
        families = () if name in known else [name, *children[name] & ancestors]
        return [member for child in families for member in (child, *parents[child])]

    return reachable(targets, moral_neighbours) & known


def directed_model(
    states: Mapping[str, StatesLike],
    parents: Mapping[str, Iterable[str]],
    tables: Mapping[str, Any],
    kinds: Mapping[str, VariableKind],
    meta: Metadata | None = None,
    hidden: Hidden = Hidden(),  # noqa: B008 (it is immutable)
) -> BayesNet:
    """The class of directed model that has the kinds of variable which `kinds` names."""
    continuous = [name for name, kind in kinds.items() if kind == "continuous"]
    decisions = [name for name, kind in kinds.items() if kind == "decision"]
    utilities = [name for name, kind in kinds.items() if kind == "utility"]
    if continuous and (decisions or utilities):
        raise ModelError(
            f"A model with decisions or utilities cannot have the continuous {continuous[0]}. "
            "Cut it into intervals."
        )
    if continuous:
        marks = hidden._asdict()
        return GaussianNet(states, parents, tables, continuous=continuous, **marks, meta=meta)
    if not (decisions or utilities):
        return BayesNet(states, parents, tables, **hidden._asdict(), meta=meta)
    if any(hidden):
        # A decision is an intervention, so it would rest on what is not known.
        raise ModelError(
            "A model with decisions or utilities cannot have hidden causes, unobserved variables "
            "or tables that were fitted without a variable. Remove those marks first."
        )
    return InfluenceDiagram(
        states, parents, tables, decisions=decisions, utilities=utilities, meta=meta
    )


def with_kinds(
    net: BayesNet,
    kinds: Mapping[str, VariableKind],
    states: Mapping[str, StatesLike] | None = None,
    parents: Mapping[str, Iterable[str]] | None = None,
    tables: Mapping[str, Any] | None = None,
    hidden: Hidden | None = None,
) -> BayesNet:
    """Like `net.replace`, with exactly the decisions and utilities that `kinds` names."""
    return directed_model(
        {**net.domain, **(states or {})},
        {**{name: net.parents(name) for name in net.variables}, **(parents or {})},
        {**{name: net.cpd(name) for name in net.variables}, **(tables or {})},
        kinds,
        net.meta,
        hidden or net.hidden,
    )


def require_diagram(model: object, asker: str) -> InfluenceDiagram:
    if not isinstance(model, InfluenceDiagram):
        raise ModelError(
            f"{asker} needs an influence diagram, not {type(model).__name__}. Add a line such as "
            "'decision Umbrella: leave, take', and a table U(Comfort | Weather, Umbrella)."
        )
    return model
