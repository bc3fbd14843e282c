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

from pgm_widgets.core.errors import ModelError, SettingError, suggestion
from pgm_widgets.core.settings import Settings, setting
from pgm_widgets.core.tables import weights
from pgm_widgets.kernels.arrays import Floats
from pgm_widgets.learning.counts import expected_log

Shape = tuple[int, ...]


@dataclass(frozen=True, repr=False)
class Prior(Settings, ABC):
    @abstractmethod
    def counts(self, variable: str, shape: Shape) -> Floats:
        """A pseudo-count for each entry of the variable's table."""

    def check_names(self, variables: Iterable[str]) -> None:
        """Refuse a prior that names a variable which the model lacks."""


@dataclass(frozen=True, repr=False)
class BDeu(Prior):
    """`sample_size` imagined rows, spread evenly over the entries of each table.

    >>> BDeu(sample_size=2).counts("Wet", (2, 2)).tolist()
    [[0.5, 0.5], [0.5, 0.5]]
    """

    sample_size: float = setting(1.0, "The number of imagined rows.", above=0, below=inf)

    def counts(self, variable: str, shape: Shape) -> Floats:
        return np.full(shape, self.sample_size / prod(shape))


@dataclass(frozen=True, repr=False)
class K2(Prior):
    """One imagined row for each entry: Laplace's rule, and the uniform distribution over rows."""

    def counts(self, variable: str, shape: Shape) -> Floats:
        return np.ones(shape)


@dataclass(frozen=True, repr=False)
class PseudoCounts(Prior):
    """One number for all entries, or a number, a row or a whole table by variable.

    >>> PseudoCounts({"Coin": [3, 1]}).counts("Coin", (2,)).tolist()
    [3.0, 1.0]
    """

    values: Any = 1.0

    def counts(self, variable: str, shape: Shape) -> Floats:
        given = self.values.get(variable, 0) if isinstance(self.values, Mapping) else self.values
        title = f"The prior of {variable}"
        try:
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
    if isinstance(given, Real | Mapping) and not isinstance(given, bool):
        return PseudoCounts(given)
    raise SettingError(
        f"prior must be 'bdeu', 'k2', BDeu(sample_size=...), or pseudo-counts, not {given!r}."
    )


def pseudo_counts(prior: Prior | None, variable: str, shape: Shape) -> Floats:
    return np.zeros(shape) if prior is None else prior.counts(variable, shape)


def estimate(counts: Floats, pseudo: Floats, fallback: Floats | None = None) -> Floats:
    """The posterior mean of each row. A row with no mass at all is `fallback`'s, or uniform."""
    mass = counts + pseudo
    totals = mass.sum(axis=-1, keepdims=True)
    rows = np.full(mass.shape, 1 / mass.shape[-1]) if fallback is None else np.array(fallback)
    return np.divide(mass, totals, out=rows, where=totals > 0)


def log_prior(table: Floats, pseudo: Floats) -> float:
    """The log-likelihood of the imagined rows. EM raises the data's plus this."""
    return expected_log(pseudo, table)
