"""Dirichlet priors on the rows of a table.

With pseudo-counts a and counts n, a row's posterior is Dirichlet(a + n), whose mean is
(a + n) / sum(a + n). See Koller and Friedman, Probabilistic Graphical Models, section 17.4.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import inf, prod
from numbers import Real
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import ModelError, SettingError, suggestion
from pgm_widgets.core.labels import Axes, bare_shape, has_labels
from pgm_widgets.core.settings import Settings, setting
from pgm_widgets.core.tables import as_table, weights


@dataclass(frozen=True, repr=False)
class Prior(Settings, ABC):
    @abstractmethod
    def counts(self, axes: Axes) -> Floats:
        """A pseudo-count for each entry of a table. Its own variable is the last of `axes`."""

    def check_names(self, variables: Iterable[str]) -> None:
        """Refuse a prior that names a variable which the model lacks."""


@dataclass(frozen=True, repr=False)
class BDeu(Prior):
    """`sample_size` imagined rows, spread evenly over the entries of each table.

    >>> BDeu(sample_size=2).counts([("Rain", ("no", "yes")), ("Wet", ("no", "yes"))]).tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """

    sample_size: float = setting(1.0, "The number of imagined rows.", above=0, below=inf)

    def counts(self, axes: Axes) -> Floats:
        return np.full(_shape(axes), self.sample_size / prod(_shape(axes)))


@dataclass(frozen=True, repr=False)
class K2(Prior):
    """One imagined row for each entry: Laplace's rule, and the uniform distribution over rows."""

    def counts(self, axes: Axes) -> Floats:
        return np.ones(_shape(axes))


@dataclass(frozen=True, repr=False)
class PseudoCounts(Prior):
    """One number for all entries, or a number, a row or a whole table by variable.

    >>> prior = PseudoCounts({"Coin": {"tails": 1, "heads": 3}})
    >>> prior.counts([("Coin", ("heads", "tails"))]).tolist()
    [3.0, 1.0]
    """

    values: Any = 1.0

    def __post_init__(self) -> None:
        if _is_by_variable(self.values):
            by_name = {str(name): given for name, given in self.values.items()}
            object.__setattr__(self, "values", by_name)

    def counts(self, axes: Axes) -> Floats:
        variable, shape, names = axes[-1][0], _shape(axes), [name for name, _ in axes]
        given = self.values.get(variable, 0) if isinstance(self.values, Mapping) else self.values
        title = f"The prior of {variable}"
        try:
            if has_labels(given):
                is_row = len(bare_shape(title, given, names)) == 1
                given = as_table(title, axes[-1:] if is_row else axes, given, names)
            return np.broadcast_to(weights(title, given), shape)
        except ModelError as error:
            raise SettingError(str(error)) from None
        except ValueError:
            raise SettingError(f"{title} has shape {np.shape(given)}, not {shape}.") from None

    def check_names(self, variables: Iterable[str]) -> None:
        known = list(variables)
        for name in self.values if isinstance(self.values, Mapping) else ():
            if name not in known:
                raise SettingError(f"The prior names {name!r}.{suggestion(str(name), known)}")


def as_prior(given: Any) -> Prior | None:
    """A prior from its name, a number of pseudo-counts, or a dict of them by variable."""
    if given is None or isinstance(given, Prior):
        return given
    if isinstance(given, str) and given.lower() in ("bdeu", "k2"):
        return BDeu() if given.lower() == "bdeu" else K2()
    if _is_by_variable(given) or (isinstance(given, Real) and not isinstance(given, bool)):
        return PseudoCounts(given)
    raise SettingError(
        f"prior must be 'bdeu', 'k2', BDeu(sample_size=...), or pseudo-counts, not {given!r}."
    )


def _is_by_variable(given: Any) -> bool:
    """Whether it is a mapping or a Series."""
    return hasattr(given, "items") and not hasattr(given, "columns")


def _shape(axes: Axes) -> tuple[int, ...]:
    return tuple(len(states) for _, states in axes)


def pseudo_counts(prior: Prior | None, axes: Axes) -> Floats:
    return np.zeros(_shape(axes)) if prior is None else prior.counts(axes)


def estimate(counts: Floats, pseudo: Floats | float, fallback: Floats | None = None) -> Floats:
    """The posterior mean of each row. A row with no mass at all is `fallback`'s, or uniform."""
    mass = counts + pseudo
    totals = np.add.reduce(mass, -1, keepdims=True)
    if totals.size and totals.item(totals.argmin()) > 0:
        return mass / totals
    rows = np.full(mass.shape, 1 / mass.shape[-1]) if fallback is None else np.array(fallback)
    return np.divide(mass, totals, out=rows, where=totals > 0)
