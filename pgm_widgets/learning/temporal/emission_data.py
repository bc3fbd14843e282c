"""What Baum-Welch asks of the observations, for each kind of numeric emission."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cache
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import DataError
from pgm_widgets.inference.temporal.evidence import Observations

SEEDING_POINTS = 2000
# A state whose observations weigh less than this in all keeps the numbers that it has.
NO_WEIGHT = 1e-100

_data_class = cache(resolve_name)


class EmissionData(ABC):
    """The steps whose observations count in the likelihood."""

    def __init__(self, observations: Observations) -> None:
        model, values = observations.model, observations.values
        assert values is not None
        self._given = cast(Any, model.numeric_emission)
        self._steps = self._given.scored(values, observations.first).nonzero()[0]
        self._values = values if len(self._steps) == len(values) else values[self._steps]
        self._components = np.ascontiguousarray(self._values.T)
        if np.isnan(self._components).all(axis=1).any():
            after = f" straight after {model.lags} whole observations" if model.lags else ""
            raise DataError(f"{model.emitted[0]}, or a component of it, is never observed{after}.")

    @property
    def is_partial(self) -> bool:
        """Whether missing components leave something to infer, even where the states are known."""
        return False

    @abstractmethod
    def seeded(self, rng: np.random.Generator, states: int) -> Any:
        """Emissions to start from."""

    @abstractmethod
    def shares(self, beliefs: Floats, emission: Any) -> Any:
        """The E-step: the statistics of each state's share of the observations."""

    @abstractmethod
    def estimate(self, shares: Any, before: Any) -> Any:
        """The M-step: the most likely emissions."""

    def parameter_count(self, states: int) -> int:
        return int(self._given.count_parameters(states, self._values.shape[1]))

    def collapsed(self, shares: Any) -> Collection[int]:
        """The states whose variance has fallen to nothing."""
        return ()

    def _weights(self, beliefs: Floats) -> Floats:
        return beliefs if len(beliefs) == len(self._steps) else beliefs[self._steps]


def emission_data(observations: Observations) -> EmissionData | None:
    emission = observations.model.numeric_emission
    return None if emission is None else _data_class(emission.data_name)(observations)
