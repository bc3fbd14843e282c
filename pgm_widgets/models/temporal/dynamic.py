"""Dynamic Bayesian networks."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.cache import PlanCache
from pgm_widgets.core.domain import Domain, States, StatesLike
from pgm_widgets.core.errors import ModelError, listing, suggestion
from pgm_widgets.core.lazy import nx
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.tables import Axes
from pgm_widgets.models.base import Metadata, counted
from pgm_widgets.models.directed import BayesNet, listed_arcs, listed_parents
from pgm_widgets.models.rules import Rule
from pgm_widgets.models.temporal.base import TemporalModel, at, checked_steps, split_step

_PARENT_STEPS = {"0": ("0",), "t": ("t", "t-1")}
_BYTES_PER_UNROLLED_NODE = 2000


class DynamicBayesNet(TemporalModel):
    """A Bayesian network that repeats at every step, with arcs from each step to the next.

    P(x[0], ..., x[T-1]) = product over steps t and variables v of P(v[t] | its parents).

    `states` declares the variables by their plain names. `parents`, `arcs` and `tables` are as in
    `BayesNet`, with a step on each name: "X[t]" has parents at [t] and [t-1], and "X[0]" at [0].
    A [t] table with no [t-1] parent serves step 0 too, unless "X[0]" has its own.

    Murphy, Dynamic Bayesian Networks: Representation, Inference and Learning (2002).

    >>> weather = DynamicBayesNet(
    ...     states={"Rain": ["no", "yes"]},
    ...     parents={"Rain[t]": ["Rain[t-1]"]},
    ...     tables={"Rain[0]": [0.5, 0.5], "Rain[t]": [[0.7, 0.3], [0.3, 0.7]]},
    ... )
    >>> weather.unroll(3).arcs
    (('Rain[0]', 'Rain[1]'), ('Rain[1]', 'Rain[2]'))
    """

    notation_name = "pgm_widgets.io.language.notations.directed:DynamicNotation"

    default_engine_name = "ForwardBackward"
    _fitted_without: tuple[str, ...] = ()

    def __init__(
        self,
        states: Mapping[Any, StatesLike],
        parents: Mapping[Any, Iterable[Any]] | None = None,
        tables: Mapping[Any, Any] | None = None,
        *,
        arcs: Iterable[tuple[Any, Any]] = (),
        meta: Metadata | None = None,
    ) -> None:
        self._domain = Domain.of(states)
        if not self._domain:
            raise ModelError("A dynamic network needs at least one variable.")
        given = {self._node(key): table for key, table in (tables or {}).items()}
        graph: dict[str, list[str]] = {key: [] for key in given}
        for child, named in (parents or {}).items():
            members = listed_parents(child, named)
            graph[self._node(child)] = [self._node(parent, child) for parent in members]
        for parent, child in listed_arcs(arcs):
            graph.setdefault(self._node(child), []).append(self._node(parent, child))
        families = []
        for name in self._domain:
            lagged = any(parent.endswith("[t-1]") for parent in graph.get(at(name, "t"), ()))
            if lagged or at(name, 0) in graph:
                families.append(at(name, 0))
            families.append(at(name, "t"))
        self._families = tuple(families)
        used = {*families, *(parent for members in graph.values() for parent in members)}
        nodes = {
            at(name, step): labels or None
            for step in (0, "t-1", "t")
            for name, labels in self._domain.items()
            if at(name, step) in used
        }
        self._template = BayesNet(nodes, graph, given)
        self._meta = meta or Metadata()
        self.first_order  # noqa: B018 (step 0 mixes both kinds of table, and may have a cycle)
        self._emitted = self._find_emitted()
        self._hidden = tuple(name for name in self._domain if name not in self._emitted)

    @property
    def template(self) -> BayesNet:
        """The tables as a static network over the names "X[0]", "X[t-1]" and "X[t]"."""
        return self._template

    @property
    def families(self) -> tuple[str, ...]:
        """The names that have a table each: every "X[t]", after its "X[0]" where that differs."""
        return self._families

    @property
    def edges(self) -> tuple[tuple[str, str], ...]:
        return self._template.edges

    def parents(self, family: str) -> tuple[str, ...]:
        return self._template.parents(family)

    def cpd(self, family: str) -> Floats | Rule | None:
        return self._template.cpd(family)

    def table(self, family: str) -> Floats:
        """A read-only array with an axis per parent, in order, and the variable's own last."""
        return self._template.table(family)

    def table_title(self, family: str) -> str:
        return self._template.table_title(family)

    def axes(self, family: str) -> Axes:
        return self._template.axes(family)

    def family_at(self, variable: str, step: int) -> str:
        """Whose table gives `variable` at `step`: "X[0]" or "X[t]"."""
        return at(variable, 0 if step == 0 and at(variable, 0) in self._families else "t")

    def lagged_parents(self, variable: str, step: int) -> list[tuple[str, int]]:
        if variable not in self._domain:
            return super().lagged_parents(variable, step)
        parents = map(split_step, self.parents(self.family_at(variable, step)))
        return [(name, int(when == "t-1")) for name, when in parents]

    @cached_property
    def first_order(self) -> tuple[str, ...]:
        """The variables of step 0, with parents before their children."""
        return self._order_at(0)

    @cached_property
    def later_order(self) -> tuple[str, ...]:
        """The variables of any later step, with parents before their children."""
        return self._order_at(1)

    @cached_property
    def leaves(self) -> tuple[str, ...]:
        """The variables that have parents and no children, at any step."""
        with_children = {split_step(parent)[0] for parent, _ in self.edges}
        with_parents = {split_step(child)[0] for _, child in self.edges}
        return tuple(name for name in self._domain if name in with_parents - with_children)

    @cached_property
    def chain_variable(self) -> str | None:
        """The hidden variable, if this is an HMM with any number of emitted variables."""
        name, *others = (name for name in self._domain if name not in self.leaves)
        wanted = {at(name, 0): (), at(name, "t"): (at(name, "t-1"),)}
        wanted |= {at(leaf, "t"): (at(name, "t"),) for leaf in self.leaves}
        actual = {family: self.parents(family) for family in self._families}
        return name if not others and actual == wanted else None

    def missing_tables(self) -> list[str]:
        return [self.table_title(key) for key in self._families if self.cpd(key) is None]

    def require_complete(self) -> None:
        self.plans.get("complete", super().require_complete)

    @property
    def slips(self) -> Mapping[str, str]:
        return self._template.slips

    def normalised(self) -> Self:
        mended = self._template.normalised()
        return self.with_tables({family: mended.cpd(family) for family in self.slips})

    def replace(
        self,
        *,
        states: Mapping[str, States] | None = None,
        tables: Mapping[str, Any] | None = None,
    ) -> Self:
        """A copy with the states of some variables, or the tables of some `families`, replaced."""
        if not (states or tables):
            return self
        for key in (tables or {}).keys() - set(self._families):
            raise ModelError(f"There is no table {key!r}.{suggestion(key, self._families)}")
        twin, by_node = self._twin(), None
        if states:
            twin._domain = Domain.of(
                {name: states.get(name, old) for name, old in self._domain.items()}
            )
            by_node = {node: twin._domain[split_step(node)[0]] for node in self._template.variables}
        twin._template = self._template.replace(states=by_node, tables=tables)
        return twin

    def with_tables(self, tables: Mapping[str, Any]) -> Self:
        """A copy with the tables of some of its `families` replaced."""
        return self.replace(tables=tables)

    @property
    def fitted_without(self) -> tuple[str, ...]:
        return self._fitted_without

    def as_fitted_without(self, variables: Iterable[str]) -> Self:
        """A copy that has just these marks, which `unroll` hands on to every step."""
        twin = copy(self)
        twin._fitted_without = self._domain.chosen(set(variables))
        return twin

    def unroll(self, steps: int) -> BayesNet:
        """The first `steps` steps as a static network, whose variables are named like "Mood[3]".

        Numeric emissions are no variables of it.
        """
        steps = checked_steps(steps)
        tables = {key: self.table(key) for key in self._families if self.cpd(key) is not None}
        size = _BYTES_PER_UNROLLED_NODE * len(self._domain) + sum(t.nbytes for t in tables.values())
        check_memory(f"Unrolling {steps:,} steps", size * steps)
        states, parents, unrolled = {}, {}, {}
        for step in range(steps):
            for name, labels in self._domain.items():
                node = at(name, step)
                states[node] = labels or None
                parents[node] = [at(p, step - lag) for p, lag in self.lagged_parents(name, step)]
                unrolled[node] = tables.get(self.family_at(name, step))
        guessed = [at(name, step) for name in self._fitted_without for step in range(steps)]
        return BayesNet(states, parents, unrolled, fitted_without=guessed)

    def to_networkx(self) -> "nx.DiGraph[Any]":
        """The graph of `template`."""
        return self._template.to_networkx()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, DynamicBayesNet):
            return NotImplemented
        return self is other or (
            (self.variables, self._families, self._template, self._emission)
            == (other.variables, other._families, other._template, other._emission)
            and self._is_stationary == other._is_stationary
            and self._fitted_without == other._fitted_without
        )

    def __hash__(self) -> int:
        return hash((self.variables, self.edges))

    def __repr__(self) -> str:
        counts = f"{counted(len(self.variables), 'variable')}, {counted(len(self.edges), 'arc')}"
        return "\n".join([f"<DynamicBayesNet: {counts}>", *self.meta.notes, *self.slips.values()])

    def _twin(self) -> Self:
        """A copy whose numbers are about to change, and so has no plans."""
        self.chain_variable  # noqa: B018 (every copy has this graph, and can share the answer)
        twin = copy(self)
        vars(twin)["plans"] = PlanCache()
        return twin

    def _node(self, key: Any, child: Any = None) -> str:
        """The canonical spelling of a table's name, or of a parent of `child`."""
        name, step = split_step(str(key))
        allowed = _PARENT_STEPS if child is None else _PARENT_STEPS[self._node(child)[-2]]
        if step not in allowed:
            role = "A table" if child is None else f"A parent of {child}"
            spellings = listing([at(name, when) for when in allowed], "or")
            raise ModelError(f"{role} must be named {spellings}, not {key}.")
        if name not in self._domain:
            raise ModelError(f"{name!r} is not declared.{suggestion(name, self._domain)}")
        return at(name, str(step))

    def _order_at(self, step: int) -> tuple[str, ...]:
        parents = {
            name: [parent for parent, lag in self.lagged_parents(name, step) if not lag]
            for name in self._domain
        }
        return BayesNet(dict.fromkeys(self._domain), parents).topological_order

    def _find_emitted(self) -> tuple[str, ...]:
        """The leaves, or else the variables that feed only their own next step."""
        arcs = [(split_step(parent)[0], split_step(child)[0]) for parent, child in self.edges]
        ends = {child for parent, child in arcs if parent != child}
        ends -= {parent for parent, child in arcs if parent != child}
        return self.leaves or tuple(name for name in self._domain if name in ends)
