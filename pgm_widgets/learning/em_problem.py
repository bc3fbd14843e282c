"""What a model and its data must supply for the loop in `em.py` to fit it."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.run import Pausing

Parameters = TypeVar("Parameters")
Statistics = TypeVar("Statistics")


class EMProblem(ABC, Generic[Parameters, Statistics]):
    """What EM needs to know of a model and its data. It is pickled for an executor."""

    method = "EM"
    default_restarts = 0
    # Several starts are compared at this tolerance, and only the best is taken further.
    screening_tolerance = 0.0

    @abstractmethod
    def initial(self, rng: np.random.Generator, attempt: int) -> Parameters:
        """Where a start begins. Attempt 0 should use the model's own numbers, if it has any."""

    @abstractmethod
    def expect(self, parameters: Parameters) -> Pausing[tuple[float, Statistics]]:
        """The log-likelihood of the data, and the expected sufficient statistics."""

    @abstractmethod
    def maximise(self, statistics: Statistics, parameters: Parameters) -> Parameters: ...

    @abstractmethod
    def model(self, parameters: Parameters) -> Any: ...

    def log_prior(self, parameters: Parameters) -> float:
        return 0.0

    def tables(self, parameters: Parameters) -> list[Floats]:
        """The parameters that a leap may change. None of their entries is negative."""
        return []

    def with_tables(self, parameters: Parameters, tables: list[Floats]) -> Parameters:
        """`parameters` with other `tables`, whose rows need not sum to 1."""
        return parameters

    def coordinates(self, parameters: Parameters) -> list[Floats]:
        """More parameters that a leap may change, as numbers of any sign and of about unit size."""
        return []

    def with_coordinates(self, parameters: Parameters, coordinates: list[Floats]) -> Parameters:
        return parameters

    def collapses(self, statistics: Statistics) -> int:
        """How many variances have fallen to nothing, which makes the likelihood mean little."""
        return 0

    def without_traces(self, statistics: Statistics, trace: float) -> Statistics | None:
        """The counts without the rows that weigh under `trace`; None if there are no such rows."""
        return None

    def details(self, statistics: Statistics) -> dict[str, Any]:
        """More fields of the result."""
        return {}
