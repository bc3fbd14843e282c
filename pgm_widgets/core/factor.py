"""Factors: tables of non-negative numbers over named variables, and their algebra."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, product
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_widgets.core.domain import (
    Domain,
    States,
    StatesLike,
    flattened,
    most_repeated,
    state_index,
)
from pgm_widgets.core.errors import ModelError, UnknownName
from pgm_widgets.core.tables import as_table, check_table_size, weights
from pgm_widgets.kernels.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_ROWS = 32


class Factor:
    """An immutable function from the joint states of some variables to numbers.

    `variables` maps each name to its states, or is a list of names whose states are "0", "1", ...
    `values` has an axis per variable, in that order.

    >>> f = Factor({"A": ["no", "yes"]}, [0.8, 0.2])
    >>> g = Factor({"A": ["no", "yes"], "B": ["no", "yes"]}, [[0.9, 0.1], [0.4, 0.6]])
    >>> (f * g).reduce({"B": "yes"}).normalize()
    A    value
    no   0.4
    yes  0.6
    """

    __slots__ = ("domain", "values")
    __array_ufunc__ = None
    domain: Domain
    values: Floats

    def __init__(self, variables: Mapping[Any, StatesLike] | Sequence[Any], values: Any) -> None:
        names = [variables] if isinstance(variables, str) else list(map(str, variables))
        title = f"factor({', '.join(names)})"
        if len(set(names)) < len(names):
            raise ModelError(f"{title} names {most_repeated(names)} twice.")
        if not isinstance(variables, Mapping):
            values = weights(title, values)
            if values.ndim != len(names):
                raise ModelError(f"{title} needs an axis per variable, and has {values.ndim}.")
            variables = dict(zip(names, values.shape, strict=True))
        domain = Domain.of(variables)
        axes = list(zip(domain.names, domain.states, strict=True))
        object.__setattr__(self, "domain", domain)
        object.__setattr__(self, "values", as_table(title, axes, values))

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("A Factor cannot be changed; its operations return new ones.")

    def __reduce__(self) -> tuple[Any, ...]:
        return Factor, (self.domain, self.values)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.domain.names

    def states(self, variable: str) -> States:
        return self.domain[variable]

    def __getitem__(self, states: Any) -> float:
        """One entry: `f["no", "yes"]`, or `f[{"A": "no", "B": "yes"}]`."""
        if not isinstance(states, Mapping):
            given = states if isinstance(states, tuple) else (states,)
            if len(given) != len(self.domain):
                raise UnknownName(f"Give a state for each of {', '.join(self.variables)}.")
            states = dict(zip(self.variables, given, strict=True))
        return float(self.reduce(states))

    def __float__(self) -> float:
        if self.variables:
            raise ModelError(f"The factor still depends on {', '.join(self.variables)}.")
        return float(self.values)

    def __mul__(self, other: "Factor | float") -> "Factor":
        domain, left, right = self._aligned(other)
        return Factor(domain, left * right)

    __rmul__ = __mul__

    def __truediv__(self, other: "Factor | float") -> "Factor":
        """Divide entry by entry. As in message passing, 0 / 0 is 0."""
        domain, left, right = self._aligned(other)
        left, right = np.broadcast_arrays(left, right)
        if ((right == 0) & (left > 0)).any():
            raise ModelError("A positive entry cannot be divided by 0.")
        return Factor(domain, np.divide(left, right, out=np.zeros(left.shape), where=right > 0))

    def sum_out(self, *variables: str | Iterable[str]) -> "Factor":
        """Sum over every state of `variables`."""
        axes = self._axes(variables)
        return Factor(self._without(axes), self.values.sum(axis=axes))

    def max_out(self, *variables: str | Iterable[str]) -> "Factor":
        """Maximise over every state of `variables`."""
        axes = self._axes(variables)
        return Factor(self._without(axes), self.values.max(axis=axes))

    def marginal(self, *variables: str | Iterable[str]) -> "Factor":
        """Sum out all but `variables`, whose axes come in the order given."""
        kept = [self.variables[axis] for axis in self._axes(variables)]
        summed = self.sum_out(name for name in self.variables if name not in kept)
        domain = Domain.of({name: self.domain[name] for name in kept})
        return Factor(domain, summed.broadcast_to(domain))

    def reduce(self, states: Mapping[str, Any]) -> "Factor":
        """Fix each of the given variables at a state, and drop its axis."""
        fixed = {
            self.domain.index(name): state_index(name, self.domain[name], state)
            for name, state in states.items()
        }
        place = tuple(fixed.get(axis, slice(None)) for axis in range(self.values.ndim))
        return Factor(self._without(tuple(fixed)), self.values[place])

    def normalize(self) -> "Factor":
        """Scale the entries to sum to 1."""
        if (largest := self.values.max()) == 0:
            raise ModelError("A factor that is 0 everywhere cannot be normalised.")
        scaled = self.values / largest
        return Factor(self.domain, scaled / scaled.sum())

    def argmax(self) -> dict[str, str]:
        """The states of the largest entry."""
        place = np.unravel_index(self.values.argmax(), self.values.shape)
        return {name: self.domain[name][at] for name, at in zip(self.domain, place, strict=True)}

    def broadcast_to(self, domain: Domain) -> Floats:
        """The values with an axis per variable of `domain`, of length 1 where they are constant."""
        order = sorted(range(len(self.domain)), key=lambda a: domain.index(self.variables[a]))
        shape = [len(self.domain[name]) if name in self.domain else 1 for name in domain]
        return self.values.transpose(order).reshape(shape)

    def to_frame(self) -> "pd.DataFrame":
        """A row per entry, indexed by its states, with the column "value"."""
        import pandas as pd

        index = None
        if self.variables:
            index = pd.MultiIndex.from_product(self.domain.states, names=self.variables)
        return pd.DataFrame({"value": self.values.ravel()}, index=index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.values, dtype, copy=copy)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Factor):
            return NotImplemented
        return self.domain == other.domain and np.array_equal(self.values, other.values)

    def __hash__(self) -> int:
        return hash((self.domain.names, (self.values + 0.0).tobytes()))

    def __repr__(self) -> str:
        labels = islice(product(*self.domain.states), _SHOWN_ROWS)
        rows = [(*self.variables, "value")]
        rows += [(*key, f"{x:.6g}") for key, x in zip(labels, self.values.flat, strict=False)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        if self.values.size > _SHOWN_ROWS:
            lines.append(f"... {self.values.size - _SHOWN_ROWS:,} more rows")
        return "\n".join(lines)

    def _axes(self, variables: Iterable[str | Iterable[str]]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(map(self.domain.index, flattened(variables))))

    def _without(self, axes: tuple[int, ...]) -> dict[str, States]:
        return {name: self.domain[name] for at, name in enumerate(self.domain) if at not in axes}

    def _aligned(self, other: "Factor | float") -> tuple[Domain, Floats, Floats]:
        if isinstance(other, Real):
            other = Factor([], other)
        if not isinstance(other, Factor):
            raise TypeError(f"A Factor combines with a Factor or a number, not {other!r}.")
        domain = shared_domain([self, other])
        check_table_size("The product", domain.cardinalities.tolist())
        return domain, self.broadcast_to(domain), other.broadcast_to(domain)


def shared_domain(
    factors: Iterable[Factor], declared: Mapping[str, States] | None = None
) -> Domain:
    """The `declared` variables and then those of `factors`, which must agree on their states."""
    states = dict(declared or {})
    for factor in factors:
        for name, own in zip(factor.domain.names, factor.domain.states, strict=True):
            known = states[name] = states.get(name) or own
            if known != own:
                raise ModelError(
                    f"factor({', '.join(factor.variables)}) gives {name} the states "
                    f"{', '.join(own)}, but elsewhere they are {', '.join(known)}."
                )
    return Domain(tuple(states), tuple(states.values()))
