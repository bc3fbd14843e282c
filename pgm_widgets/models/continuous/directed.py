"""Gaussian and conditional linear Gaussian Bayesian networks.

Lauritzen and Wermuth (1989); Koller and Friedman (2009), sections 5.5 and 7.2.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.domain import Domain, StatesLike, flattened, starts
from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.labels import Axes
from pgm_widgets.models.base import Metadata, VariableKind, counted
from pgm_widgets.models.continuous.moments import moments_of, read_moments, regressions
from pgm_widgets.models.continuous.normal import Normal, is_normal, read_normal
from pgm_widgets.models.continuous.undirected import GaussianMarkovNet
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.static import needs_states


class GaussianNet(BayesNet):
    """A Bayesian network in which some or all variables are continuous, with `Normal` tables.

    Given the states of its discrete parents, a continuous variable is normal about a linear
    function of its continuous ones. It has no states, and no discrete child. A variable is
    continuous if its table is a `Normal`, or if `continuous` names it. The rest is as for
    `BayesNet`.

    >>> crop = GaussianNet(
    ...     states={"Subsidy": ["no", "yes"]},
    ...     parents={"Price": ["Subsidy", "Harvest"]},
    ...     tables={
    ...         "Subsidy": [0.7, 0.3],
    ...         "Harvest": Normal(5, variance=1),
    ...         "Price": {
    ...             "no": Normal(10, {"Harvest": -1}, variance=1),
    ...             "yes": Normal(20, {"Harvest": -0.5}, variance=2),
    ...         },
    ...     },
    ... )
    >>> crop.continuous, crop.normal("Price").slopes["Harvest"].tolist()
    (('Harvest', 'Price'), [-1.0, -0.5])
    """

    family_name = "pgm_widgets.families.continuous"
    notation_name = "pgm_widgets.io.language.notations.continuous:GaussianNetNotation"

    def __init__(
        self,
        states: Mapping[Any, StatesLike] | None = None,
        parents: Mapping[Any, Iterable[Any]] | None = None,
        tables: Mapping[Any, Any] | None = None,
        *,
        continuous: Iterable[Any] = (),
        arcs: Iterable[tuple[Any, Any]] = (),
        confounded: Iterable[tuple[Any, Any]] = (),
        unobserved: Any = (),
        fitted_without: Any = (),
        meta: Metadata | None = None,
    ) -> None:
        declared = dict(Domain.of(states or {}))
        normals = [name for name, table in (tables or {}).items() if is_normal(table)]
        self._continuous = dict.fromkeys(map(str, [*flattened([continuous]), *normals]))
        if not self._continuous:
            raise ModelError("A GaussianNet needs a continuous variable; see BayesNet.")
        for name in self._continuous:
            if declared.setdefault(name, ()):
                raise ModelError(f"{name} is continuous, so it has no states.")
        super().__init__(
            None if states is None else Domain(tuple(declared), tuple(declared.values())),
            parents,
            tables,
            arcs=arcs,
            confounded=confounded,
            unobserved=unobserved,
            fitted_without=fitted_without,
            meta=meta,
        )

    def kind(self, variable: str) -> VariableKind:
        return "continuous" if self._name(variable) in self._continuous else "discrete"

    @property
    def kinds(self) -> Mapping[str, VariableKind]:
        return dict.fromkeys(self.continuous, "continuous")

    @cached_property
    def continuous(self) -> tuple[str, ...]:
        return tuple(filter(self._continuous.__contains__, self.variables))

    def continuous_parents(self, variable: str) -> tuple[str, ...]:
        return tuple(filter(self._continuous.__contains__, self.parents(variable)))

    def discrete_axes(self, variable: str) -> Axes:
        """The discrete parents, each with its states: the axes of the variable's `Normal`."""
        discrete = (name for name in self.parents(variable) if name not in self._continuous)
        return [(name, self._domain[name]) for name in discrete]

    def normal(self, variable: str) -> Normal:
        """A continuous variable's distribution given its parents."""
        if self.kind(variable) != "continuous":
            raise ModelError(f"{variable} is discrete, and has a table. See table().")
        if (given := self.cpd(variable)) is None:
            raise ModelError(f"The model lacks the table {self.table_title(variable)}.")
        assert isinstance(given, Normal)
        return given

    def table(self, variable: str) -> Any:
        if self.kind(variable) == "continuous":
            raise ModelError(f"{variable} is continuous, and has no probabilities. See normal().")
        return super().table(variable)

    @cached_property
    def discrete_part(self) -> BayesNet:
        """The network of the discrete variables, which is their marginal distribution."""
        states = {name: s for name, s in self._domain.items() if name not in self._continuous}
        parents = {name: self._parents[name] for name in states}
        return BayesNet(states, parents, {name: self._cpds.get(name) for name in states})

    @property
    def factors(self) -> NoReturn:
        raise ModelError(
            f"Factors are tables, and would leave out the continuous {listing(self.continuous)}. "
            "See discrete_part.factors and normal()."
        )

    @property
    def scopes(self) -> Sequence[tuple[str, ...]]:
        return self.discrete_part.scopes

    def tables_of(self, variable: str) -> list[Factor]:
        return super().tables_of(variable) if self.kind(variable) == "discrete" else []

    def missing_states(self) -> list[str]:
        return self.discrete_part.missing_states()

    def require_complete(self) -> None:
        if not self._is_ready:
            super().require_complete()

    @cached_property
    def _is_ready(self) -> bool:
        return self.is_complete

    def missing_tables(self) -> list[str]:
        return list(self._missing_tables)

    def replace(
        self,
        *,
        states: Mapping[str, StatesLike] | None = None,
        parents: Mapping[str, Iterable[str]] | None = None,
        tables: Mapping[str, Any] | None = None,
        confounded: Iterable[tuple[Any, Any]] | None = None,
        unobserved: Any = None,
        fitted_without: Any = None,
    ) -> "GaussianNet":
        return GaussianNet(
            {**self._domain, **(states or {})},
            {**self._parents, **(parents or {})},
            {**self._cpds, **(tables or {})},
            continuous=self.continuous,
            confounded=self.confounded if confounded is None else confounded,
            unobserved=self.unobserved if unobserved is None else unobserved,
            fitted_without=self.fitted_without if fitted_without is None else fitted_without,
            meta=self.meta,
        )

    @classmethod
    def from_moments(
        cls, mean: Any, cov: Any, variables: Iterable[Any] | None = None
    ) -> "GaussianNet":
        """N(mean, cov), with each variable regressed on the earlier ones. `cov` may be singular.

        >>> GaussianNet.from_moments([0, 1, 0], [[1, 1, 1], [1, 2, 2], [1, 2, 3]], list("ABC")).arcs
        (('A', 'B'), ('B', 'C'))
        """
        tables = regressions(*read_moments(mean, cov, variables))
        parents = {name: list(normal.slopes) for name, normal in tables.items()}
        return cls(dict.fromkeys(tables), parents, tables)

    def to_moments(self) -> tuple[Floats, Floats]:
        """The mean and the covariance matrix of the `continuous` variables, in that order."""
        return moments_of(self)

    def to_markov_net(self) -> GaussianMarkovNet:  # type: ignore[override]
        """With the equations written A x = b + noise of variances D: J = A'D⁻¹A, and h = A'D⁻¹b."""
        from scipy.sparse import csr_array

        self.require_complete()
        if discrete := self.discrete_part.variables:
            raise ModelError(f"A GaussianMarkovNet cannot hold the discrete {listing(discrete)}.")
        normals = list(map(self.normal, self.variables))
        spreads = np.sqrt([normal.variance for normal in normals])
        for at in np.flatnonzero(spreads == 0):
            name = self.variables[at]
            raise ModelError(f"{name} has no variance, so its information would be infinite.")
        families = [(*self._parents[name], name) for name in self.variables]
        sizes = list(map(len, families))
        columns = [self._domain.indices[name] for family in families for name in family]
        entries = np.array([x for n in normals for x in (*-n.numbers[1:-1], 1)]) / spreads.repeat(
            sizes
        )
        rows = csr_array((entries, columns, starts(sizes)), shape=(len(sizes),) * 2)
        potential = rows.T @ (np.array([normal.intercept for normal in normals]) / spreads)
        return GaussianMarkovNet(rows.T @ rows, potential, self.variables, meta=self.meta)

    def to_factor_graph(self) -> NoReturn:
        self._flatten()

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.kinds == getattr(other, "kinds", None)

    __hash__ = BayesNet.__hash__

    def __repr__(self) -> str:
        counts = [counted(len(self._continuous), "continuous variable")]
        if discrete := len(self._domain) - len(self._continuous):
            counts.append(counted(discrete, "discrete variable"))
        heading = f"<GaussianNet: {', '.join([*counts, counted(len(self.edges), 'arc')])}>"
        return "\n".join([heading, *self.meta.notes, *self.slips.values()])

    def _flatten(self) -> NoReturn:
        raise needs_states("This", self.continuous)

    @cached_property
    def _missing_tables(self) -> list[str]:
        def is_missing(cpd: Any) -> bool:
            return cpd is None or (isinstance(cpd, Normal) and not cpd.is_complete)

        return [self.table_title(n) for n in self.variables if is_missing(self._cpds.get(n))]

    def _implied_states(
        self, names: list[str], graph: Mapping[str, Any], tables: Mapping[str, Any]
    ) -> dict[str, StatesLike]:
        discrete = {name: tables[name] for name in tables if name not in self._continuous}
        named = {name: None for name in names if name not in self._continuous}
        found = super()._implied_states([*named], graph, discrete)
        return {name: found.get(name) for name in [*names, *self._continuous]}

    def _all_checked(self, given: dict[str, Any]) -> dict[str, Any]:
        for child in self.variables:
            if child not in self._continuous and (parents := self.continuous_parents(child)):
                raise ModelError(
                    f"{child} is discrete, so it cannot have the continuous parent {parents[0]}: "
                    "the posterior would be no mixture of Gaussians. Reverse the arc, or cut "
                    f"{parents[0]} into intervals."
                )
        tables = super()._all_checked({n: given[n] for n in given if n not in self._continuous})
        return tables | {n: self._normal(n, given[n]) for n in given if n in self._continuous}

    def _normal(self, name: str, given: Any) -> Normal:
        title, axes = self.table_title(name), self.discrete_axes(name)
        for parent, states in axes:
            if not states:
                raise ModelError(f"{title} needs the states of {parent}.")
        return read_normal(title, axes, self.continuous_parents(name), given, self._domain)
