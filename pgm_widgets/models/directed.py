"""Bayesian networks."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import prod
from typing import Any, Self, cast

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.domain import Domain, StatesLike, in_order, most_repeated
from pgm_widgets.core.errors import ModelError, suggestion
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.flat import flatten, scope_of
from pgm_widgets.core.frozen import frozen
from pgm_widgets.core.labels import has_labels, implied_states
from pgm_widgets.core.lazy import nx
from pgm_widgets.core.rounding import SlippedTable
from pgm_widgets.core.tables import Axes, as_table, bare_array, conditional_tables
from pgm_widgets.models.base import Metadata, VariableKind, model_hint
from pgm_widgets.models.continuous.normal import is_normal
from pgm_widgets.models.hidden import Hidden
from pgm_widgets.models.rules import Deterministic, NoisyMax, NoisyOr, Rule, maximum_table
from pgm_widgets.models.slips import mended, slips_in
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.models.undirected import FactorGraph, MarkovNet

# A noisy node with a larger table than this is flattened as a chain, one parent at a time.
_LARGEST_EXPANDED_RULE = 4096


class BayesNet(DiscreteModel):
    """A directed acyclic graph with a conditional distribution per variable.

    P(x) = product over the variables v of P(x_v | the parents of v).

    `states` declares the variables in order. The graph is given by `parents`, or by `arcs` in the
    order of the tables' axes. A table is an array with an axis per parent and the variable's own
    last, a rule such as `NoisyOr`, or anything with labels, such as a dict of rows, a Series or a
    crosstab. Labels are matched to the states; without `states`, they are the states.

    >>> net = BayesNet(
    ...     states={"Rain": ["no", "yes"], "Wet": ["no", "yes"]},
    ...     parents={"Wet": ["Rain"]},
    ...     tables={"Rain": [0.8, 0.2], "Wet": {"no": [0.9, 0.1], "yes": [0.2, 0.8]}},
    ... )
    >>> net.table("Wet").tolist()
    [[0.9, 0.1], [0.2, 0.8]]

    For causal questions, `confounded` lists the pairs that share a hidden cause, and `unobserved`
    the variables that data cannot hold. `fit` sets `fitted_without`.

    In `flat`, factor v is the table of variable v, which is the last of its scope.
    """

    notation_name = "pgm_widgets.io.language.notations.directed:BayesNetNotation"
    is_directed = True
    _hidden = Hidden()

    def __init__(
        self,
        states: Mapping[Any, StatesLike] | None = None,
        parents: Mapping[Any, Iterable[Any]] | None = None,
        tables: Mapping[Any, Any] | None = None,
        *,
        arcs: Iterable[tuple[Any, Any]] = (),
        confounded: Iterable[tuple[Any, Any]] = (),
        unobserved: Any = (),
        fitted_without: Any = (),
        meta: Metadata | None = None,
    ) -> None:
        confounded = list(confounded)
        graph = _parents_by_child(parents or {}, arcs)
        tables = {} if tables is None else tables
        given = {str(name): table for name, table in tables.items() if table is not None}
        if states is None:
            named = [name for child, listed in graph.items() for name in (*listed, child)]
            named += [str(name) for pair in confounded for name in pair]
            states = self._implied_states([*given, *named], graph, given)
        self._domain = Domain.of(states)
        mentioned = itertools.chain(graph, given, *graph.values())
        for name in itertools.filterfalse(self._domain.indices.__contains__, mentioned):
            raise ModelError(f"{name!r} is not declared.{suggestion(name, self._domain)}")
        self._parents = {name: graph.get(name, ()) for name in self._domain}
        self._order = _parents_first(self._parents)
        self._cpds = self._all_checked(given)
        self._meta = meta or Metadata()
        self._hidden = Hidden.checked(self._domain, confounded, unobserved, fitted_without)

    @staticmethod
    def _of_checked(
        domain: Domain, parents: dict[str, tuple[str, ...]], cpds: dict[str, Any], meta: Metadata
    ) -> "BayesNet":
        """A network of parts that have passed these checks before, each in declared order."""
        net = object.__new__(BayesNet)
        net._domain, net._parents, net._cpds, net._meta = domain, parents, cpds, meta
        net._order = _parents_first(parents)
        return net

    @classmethod
    def from_networkx(
        cls,
        graph: "nx.DiGraph[Any]",
        states: Mapping[Any, StatesLike] | None = None,
        tables: Mapping[Any, Any] | None = None,
    ) -> "BayesNet":
        """A network on `graph`. Nodes may carry the attributes "states", "parents" and "table".

        Without "parents", a table's axes follow the order in which the arcs were added.
        """
        if not graph.is_directed():
            raise ModelError("A Bayesian network needs a directed graph; see MarkovNet.")
        nodes = dict(graph.nodes(data=True))
        tables = {name: node.get("table") for name, node in nodes.items()} | dict(tables or {})
        parents = {name: list(graph.predecessors(name)) for name in nodes}
        for name, node in nodes.items():
            if set(node.get("parents", ())) == set(parents[name]):
                parents[name] = node.get("parents", ())
        declared = {name: node.get("states") or None for name, node in nodes.items()}
        nodes_by_name = {str(node): node for node in nodes}
        declared |= {
            nodes_by_name.get(str(key), key): given for key, given in (states or {}).items()
        }
        marks = {
            mark: [name for name in graph.graph.get(mark, ()) if name in nodes]
            for mark in ("unobserved", "fitted_without")
        }
        return cls(_found_states(declared, parents, tables), parents, tables, **marks)  # type: ignore[arg-type]

    @property
    def kinds(self) -> Mapping[str, VariableKind]:
        """The kind of each variable that is not a discrete chance variable."""
        return {}

    def parents(self, variable: str) -> tuple[str, ...]:
        return self._parents[self._name(variable)]

    def neighbors(self, variable: str) -> tuple[str, ...]:
        joined = *self.parents(variable), *self.children(variable), *self.confounded_with(variable)
        return tuple(dict.fromkeys(joined))

    @property
    def hidden(self) -> Hidden:
        return self._hidden

    @property
    def confounded(self) -> tuple[tuple[str, str], ...]:
        return self._hidden.confounded

    @property
    def unobserved(self) -> tuple[str, ...]:
        return self._hidden.unobserved

    @property
    def fitted_without(self) -> tuple[str, ...]:
        return self._hidden.fitted_without

    @property
    def is_complete(self) -> bool:
        return not self.confounded and super().is_complete

    def require_complete(self) -> None:
        self.require_unconfounded("A computation with the model's numbers")
        super().require_complete()

    @property
    def topological_order(self) -> tuple[str, ...]:
        """The variables, with parents before their children."""
        return self._order

    @cached_property
    def edges(self) -> tuple[tuple[str, str], ...]:
        return tuple(
            (parent, child) for child, parents in self._parents.items() for parent in parents
        )

    @property
    def arcs(self) -> tuple[tuple[str, str], ...]:
        return self.edges

    def cpd(self, variable: str) -> Floats | Rule | None:
        """The variable's distribution as it was given: a table, a rule, or None if missing."""
        return self._cpds.get(self._name(variable))

    def table(self, variable: str) -> Floats:
        """A read-only array with an axis per parent, in order, and the variable's own last."""
        cpd = self.cpd(variable)
        if cpd is None:
            raise ModelError(f"The model lacks the table {self.table_title(variable)}.")
        if self.slips:
            self.require_no_slips([self._name(variable)])
        if isinstance(cpd, np.ndarray):
            return cpd
        return frozen(cpd.table(self.table_title(variable), self.axes(variable)))

    def table_title(self, variable: str) -> str:
        given = ", ".join(self.parents(variable))
        return f"P({variable} | {given})" if given else f"P({variable})"

    def axes(self, variable: str) -> Axes:
        """The parents and then the variable, each with its states."""
        family = (*self.parents(variable), self._name(variable))
        return [(name, self._domain[name]) for name in family]

    def factor(self, variable: str) -> Factor:
        return Factor(dict(self.axes(variable)), self.table(variable))

    @property
    def factors(self) -> tuple[Factor, ...]:
        return tuple(self.factor(name) for name in self.variables if name in self._cpds)

    @property
    def scopes(self) -> Sequence[tuple[str, ...]]:
        return [(*self._parents[name], name) for name in self.variables if name in self._cpds]

    @property
    def entry_count(self) -> int:
        return sum(getattr(cpd, "size", 0) for cpd in self._cpds.values())

    def tables_of(self, variable: str) -> list[Factor]:
        # `factor` would refuse a table in which a digit has slipped.
        if isinstance(given := self.cpd(variable), np.ndarray):
            return [Factor(dict(self.axes(variable)), given)]
        return [] if given is None else [self.factor(variable)]

    def factor_title(self, scope: Sequence[str]) -> str:
        return self.table_title(scope[-1])

    def missing_tables(self) -> list[str]:
        return [self.table_title(name) for name in self.variables if name not in self._cpds]

    @cached_property
    def slips(self) -> Mapping[str, str]:
        return {
            name: sentence
            for name, cpd in self._cpds.items()
            if isinstance(cpd, SlippedTable | NoisyMax)
            and (sentence := slips_in(self.table_title(name), self.axes(name), cpd))
        }

    def normalised(self) -> Self:
        return cast(Self, self.with_tables({name: mended(self._cpds[name]) for name in self.slips}))

    def replace(
        self,
        *,
        states: Mapping[str, StatesLike] | None = None,
        parents: Mapping[str, Iterable[str]] | None = None,
        tables: Mapping[str, Any] | None = None,
        confounded: Iterable[tuple[Any, Any]] | None = None,
        unobserved: Any = None,
        fitted_without: Any = None,
    ) -> "BayesNet":
        """A copy in which the variables named have other states, parents or tables (or None).

        Each of the last three options replaces the whole of its list.
        """
        domain = {**self._domain, **states} if states else self._domain
        graph, cpds = {**self._parents, **(parents or {})}, {**self._cpds, **(tables or {})}
        return BayesNet(
            domain,
            graph,
            cpds,
            confounded=self.confounded if confounded is None else confounded,
            unobserved=self.unobserved if unobserved is None else unobserved,
            fitted_without=self.fitted_without if fitted_without is None else fitted_without,
            meta=self.meta,
        )

    def with_tables(self, tables: Mapping[str, Any]) -> "BayesNet":
        """A copy with some tables replaced."""
        return self.replace(tables=tables)

    def to_markov_net(self) -> MarkovNet:
        self.require_complete()
        return MarkovNet(self.factors, self._domain, meta=self.meta)

    def to_factor_graph(self) -> FactorGraph:
        return self.to_markov_net().to_factor_graph()

    def to_networkx(self) -> "nx.DiGraph[Any]":
        self.require_unconfounded("A DiGraph")
        graph = self._graph_of_variables(nx.DiGraph())
        graph.graph.update(unobserved=self.unobserved, fitted_without=self.fitted_without)
        graph.add_edges_from(self.edges)
        nx.set_node_attributes(graph, self._parents, "parents")
        nx.set_node_attributes(graph, self._cpds, "table")
        return graph

    @cached_property
    def flat_order(self) -> Ints:
        """The variables of `flat`, auxiliary ones included, with parents before children."""
        order: list[int] = []
        for variable in map(self._domain.index, self._order):
            chain = [variable]
            while (first := scope_of(self.flat, chain[-1])[0]) >= len(self._domain):
                if first == chain[-1]:
                    break
                chain.append(int(first))
            order += reversed(chain)
        return frozen(np.array(order, np.int64))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, BayesNet):
            return NotImplemented
        return self is other or (
            (self._domain, self._parents) == (other._domain, other._parents)
            and self._hidden == other._hidden
            and all(_same(self.cpd(name), other.cpd(name)) for name in self.variables)
        )

    def __hash__(self) -> int:
        return hash((self.variables, self.edges))

    def __repr__(self) -> str:
        return self._describe("BayesNet", len(self.edges), "arc")

    def _implied_states(
        self, names: list[str], graph: Mapping[str, Any], tables: Mapping[str, Any]
    ) -> dict[str, StatesLike]:
        return _found_states(dict.fromkeys(names), graph, tables)

    def _all_checked(self, given: dict[str, Any]) -> dict[str, Floats | Rule]:
        size = dict(zip(self._domain.names, map(len, self._domain.states), strict=True)).get
        cpds: dict[str, Any] = {}
        for name, cpd in given.items():
            # Bare numbers of the right shape need only the one pass over all tables, below.
            table = bare_array(cpd)
            shape = (*map(size, self._parents[name]), size(name))
            fits = table is not None and table.shape == shape and table.size
            cpds[name] = table if fits else self._checked(name, cpd)
        tables = {name: cpd for name, cpd in cpds.items() if isinstance(cpd, np.ndarray)}
        names = list(tables)
        checked = conditional_tables(
            list(tables.values()), lambda at: (self.table_title(names[at]), self.axes(names[at]))
        )
        return cpds | dict(zip(names, checked, strict=True))

    def _checked(self, name: str, given: Any) -> Floats | Rule:
        title, axes = self.table_title(name), self.axes(name)
        if is_normal(given):
            raise ModelError(f"{title} is a Normal, so the model must be a GaussianNet.")
        for member, states in axes:
            if not states:
                raise ModelError(f"{title} needs the states of {member}.")
        if isinstance(given, NoisyOr | NoisyMax | Deterministic):
            return given.checked(title, axes)
        if isinstance(given, Factor) and set(given.variables) != dict(axes).keys():
            raise ModelError(f"The factor given for {title} has other variables.")
        if callable(given):
            raise ModelError(f"{title} must be numbers or a rule, not a function.")
        return as_table(title, axes, given, self._domain)

    def _flatten(self) -> FlatFactors:
        return self._flat_of(self._parents, self._cpds)

    def _flat_of(self, graph: Mapping[str, Sequence[str]], cpds: Mapping[str, Any]) -> FlatFactors:
        index = self._domain.indices
        cardinalities = self._domain.cardinalities.tolist()
        scopes = [
            [*map(index.__getitem__, parents), index[name]] for name, parents in graph.items()
        ]
        tables = [cpds[name] for name in self.variables]
        for variable, name in enumerate(self.variables):
            rule = tables[variable]
            if isinstance(rule, np.ndarray):
                continue
            size = prod(cardinalities[member] for member in scopes[variable])
            if isinstance(rule, Deterministic) or size <= _LARGEST_EXPANDED_RULE:
                tables[variable] = self.table(name)
                continue
            # Each auxiliary variable is the highest proposal so far, starting with the leak's.
            noisy_max = rule.as_noisy_max(self._domain[name])
            table, proposals = noisy_max.proposals(self.axes(name))
            given: list[int] = []
            for parent, proposal in zip(scopes[variable], proposals, strict=False):
                scopes.append([*given, len(scopes)])
                tables.append(table)
                cardinalities.append(cardinalities[variable])
                given, table = [len(scopes) - 1, parent], maximum_table(proposal)
            scopes[variable] = [*given, variable]
            tables[variable] = table[..., noisy_max.ranks(self._domain[name])]
        return flatten(cardinalities, scopes, [np.asarray(table) for table in tables])


def require_bayes_net(model: object, asker: str) -> BayesNet:
    if not isinstance(model, BayesNet):
        hint = model_hint(model)
        raise ModelError(f"{asker} needs a BayesNet, not {type(model).__name__}.{hint}")
    return model


def _parents_first(parents: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    """A topological order, as close to the declared one as the arcs allow."""
    placed: dict[str, None] = {}
    for name in parents:
        path = {name: iter(parents[name])}
        while path:
            last = next(reversed(path))
            for parent in path[last]:
                if parent in path:
                    cycle = [parent, *reversed(list(path)[list(path).index(parent) :])]
                    raise ModelError(f"The arcs form a cycle: {' -> '.join(cycle)}.")
                if parent not in placed:
                    path[parent] = iter(parents[parent])
                    break
            else:
                placed[path.popitem()[0]] = None
    return tuple(placed)


def listed_parents(child: Any, parents: Iterable[Any]) -> Iterable[Any]:
    """One parent's name, or several in the order of the table's axes."""
    return [parents] if isinstance(parents, str) else in_order(f"The parents of {child}", parents)


def listed_arcs(arcs: Iterable[tuple[Any, Any]]) -> list[tuple[Any, Any]]:
    return [in_order("An arc", arc) for arc in in_order("The arcs", arcs)]


def _parents_by_child(
    parents: Mapping[Any, Iterable[Any]], arcs: Iterable[tuple[Any, Any]]
) -> dict[str, tuple[str, ...]]:
    graph = {
        str(child): list(map(str, listed_parents(child, given))) for child, given in parents.items()
    }
    for parent, child in listed_arcs(arcs):
        graph.setdefault(str(child), []).append(str(parent))
    for child, listed in graph.items():
        if len(set(listed)) < len(listed):
            raise ModelError(f"The arc {most_repeated(listed)} -> {child} is given twice.")
    return {child: tuple(listed) for child, listed in graph.items()}


def _found_states(
    declared: Mapping[Any, StatesLike], parents: Mapping[Any, Any], tables: Mapping[Any, Any]
) -> dict[str, StatesLike]:
    """The states as declared, or else as the tables' labels or the lengths of their rows give."""
    known = dict(Domain.of(declared))
    if not all(known.values()) and any(map(has_labels, tables.values())):
        families = {name: [*map(str, parents.get(name, ())), str(name)] for name in tables}
        numbers = {name: table for name, table in tables.items() if not isinstance(table, Rule)}
        described = [(f"The table of {name}", families[name], numbers[name]) for name in numbers]
        known |= implied_states(described, known)
    return {str(name): known[str(name)] or _count_states(tables.get(name)) for name in declared}


def _count_states(table: Any) -> int | None:
    """The length of a bare array's rows."""
    if not isinstance(table, list | tuple | np.ndarray) or not len(table):
        return None
    return _count_states(table[0]) or len(table)


def _same(first: Floats | Rule | None, second: Floats | Rule | None) -> bool:
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return type(first) is type(second) and bool(first == second)
