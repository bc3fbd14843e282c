"""Models with no notion of time: a graph with marked edges, and for discrete ones, factors."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, cast

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Ints
from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.frozen import frozen
from pgm_widgets.core.garbage import uncollected
from pgm_widgets.core.lazy import nx
from pgm_widgets.models.base import Model, counted, model_hint

if TYPE_CHECKING:
    from pgm_widgets.models.undirected import FactorGraph, MarkovNet

# An edge's two ends, as the language spells them.
Mark = Literal["->", "--"]


class StaticModel(Model, ABC):
    """A graph on variables. Independence and drawing need no more of a model than this."""

    is_directed: ClassVar[bool] = False
    # Whether the factors are nodes of the model's own graph.
    is_bipartite: ClassVar[bool] = False
    # Whether the variables are the cells of an image.
    is_grid: ClassVar[bool] = False

    @property
    @abstractmethod
    def edges(self) -> tuple[tuple[str, str], ...]:
        """Pairs of neighbours; for an arc, (parent, child)."""

    @property
    def unobserved(self) -> tuple[str, ...]:
        """The variables that data cannot hold."""
        return ()

    @property
    def confounded(self) -> tuple[tuple[str, str], ...]:
        """The pairs that share a hidden cause: A <-> B. An arc may join them as well."""
        return ()

    @property
    def entry_count(self) -> int:
        """About how many numbers the model holds."""
        return len(self.variables) + len(self.edges)

    def require_unconfounded(self, asker: str) -> None:
        if self.confounded:
            edges = listing(f"{first} <-> {second}" for first, second in self.confounded)
            raise ModelError(
                f"{asker} cannot take {edges}: a hidden common cause has no states and no table. "
                "Write it as an unobserved variable with an arc to each end, or ask identify() "
                "and causal_effect(), which need no tables."
            )

    def mark(self, first: str, second: str) -> Mark:
        """How one of `edges` is marked."""
        return "->" if self.is_directed else "--"

    def neighbors(self, variable: str) -> tuple[str, ...]:
        return tuple(self._ends[self._name(variable)])

    def parents(self, variable: str) -> tuple[str, ...]:
        return self._joined_by(variable, "<-")

    def children(self, variable: str) -> tuple[str, ...]:
        return self._joined_by(variable, "->")

    def confounded_with(self, variable: str) -> tuple[str, ...]:
        """The variables that share a hidden cause with `variable`."""
        return self._joined_by(variable, "<->")

    def _joined_by(self, variable: str, mark: str) -> tuple[str, ...]:
        ends = self._ends[self._name(variable)]
        return tuple(other for other, marks in ends.items() if mark in marks)

    @cached_property
    def _ends(self) -> dict[str, dict[str, list[str]]]:
        """Each variable's neighbours, with the marks of the edges to them as seen from it."""
        ends: dict[str, dict[str, list[str]]] = {name: {} for name in self.variables}
        for first, second in self.edges:
            mark = self.mark(first, second)
            ends[first].setdefault(second, []).append(mark)
            ends[second].setdefault(first, []).append("<-" if mark == "->" else mark)
        for first, second in self.confounded:
            ends[first].setdefault(second, []).append("<->")
            ends[second].setdefault(first, []).append("<->")
        return ends

    def _name(self, variable: object) -> str:
        return self._domain.names[self._domain.index(variable)]


class DiscreteModel(StaticModel):
    """A product of factors over finitely many discrete variables.

    States and tables may be missing: such a model is a structure to draw, query for independence
    or fit. Whatever needs its numbers raises a `ModelError` that names what is missing.
    """

    family_name = "pgm_widgets.families.discrete"

    @property
    @abstractmethod
    def factors(self) -> tuple[Factor, ...]:
        """The tables that are given, as factors."""

    @property
    def scopes(self) -> Sequence[tuple[str, ...]]:
        """The variables of each of `factors`, without the cost of making them."""
        return [factor.variables for factor in self.factors]

    @property
    def entry_count(self) -> int:
        """How many numbers the model holds in tables."""
        return sum(factor.values.size for factor in self.factors)

    def tables_of(self, variable: str) -> list[Factor]:
        """The tables that a reader would look up for `variable`, as they were given."""
        return [factor for factor in self.factors if variable in factor.domain]

    def factor_title(self, scope: Sequence[str]) -> str:
        return f"factor({', '.join(scope)})"

    @abstractmethod
    def to_markov_net(self) -> "MarkovNet":
        """The same distribution as a Markov network. For a Bayesian network, it is moralised."""

    @abstractmethod
    def to_factor_graph(self) -> "FactorGraph":
        """The same distribution as a factor graph."""

    @abstractmethod
    def to_networkx(self) -> "nx.Graph[Any]":
        """The model's own graph, whose variables have the attribute "states"."""

    @abstractmethod
    def _flatten(self) -> FlatFactors: ...

    @cached_property
    def flat(self) -> FlatFactors:
        """The model as kernels read it.

        Its first variables are the model's own, in order. Any beyond them are auxiliary: summing
        them out gives the model, so they must never be maximised over.
        """
        self.require_complete()
        with uncollected():
            return frozen(self._flatten())

    @cached_property
    def flat_order(self) -> Ints:
        """The variables of `flat`, auxiliary ones included, with any parents before children."""
        return frozen(np.arange(len(self.flat.cardinalities)))

    @property
    def has_auxiliaries(self) -> bool:
        return len(self.flat.cardinalities) > len(self._domain)

    @cached_property
    def has_zeros(self) -> bool:
        return int(np.count_nonzero(self.flat.tables)) < len(self.flat.tables)

    def _graph_of_variables(self, graph: "nx.Graph[Any]") -> "nx.Graph[Any]":
        graph.add_nodes_from((name, {"states": states}) for name, states in self._domain.items())
        return graph

    def _describe(self, kind: str, count: int, noun: str) -> str:
        counts = f"{counted(len(self._domain), 'variable')}, {counted(count, noun)}"
        if self.confounded:
            counts += f", {counted(len(self.confounded), 'hidden cause')}"
        return "\n".join([f"<{kind}: {counts}>", *self.meta.notes, *self.slips.values()])


def require_static(model: object, asker: str) -> StaticModel:
    if not isinstance(model, StaticModel):
        unrolls = isinstance(model, Model) and model.over_time
        hint = " A dynamic network becomes one by unroll(steps)." * unrolls or model_hint(model)
        raise ModelError(
            f"{asker} needs a Bayesian network, Markov network or factor graph, not "
            f"{type(model).__name__}.{hint}"
        )
    return model


def needs_states(asker: str, continuous: tuple[str, ...]) -> ModelError:
    verb = "are" if continuous[1:] else "is"
    return ModelError(
        f"{asker} needs variables with states, and {listing(continuous)} {verb} continuous."
    )


def require_discrete(model: object, asker: str) -> DiscreteModel:
    if continuous := require_static(model, asker).continuous:
        raise needs_states(asker, continuous)
    return cast(DiscreteModel, model)
