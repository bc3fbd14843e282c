"""What inference, sampling, fitting and the views ask of an HMM's numeric emissions."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.labels import Described, bare_shape, read_together
from pgm_widgets.models.temporal.gaussian import COMPONENT, Moments, finite


class Place(NamedTuple):
    """Where emissions stand in a model: their title, and the labels of their axes."""

    title: str
    states: tuple[str, ...]
    hidden: str
    components: tuple[str, ...] = ()


# backwards(t)[j, i] = P(state i at step t - 1 | state j at step t, the findings before t).
Backwards = Callable[[int], Floats]


class Emission(ABC):
    """A distribution over a row of numbers, for each hidden state.

    Observations are `values`, with a row per step and NaN where one is missing. Sequences lie
    end to end, and `first` says at which steps they begin.
    """

    # The fields that hold numbers. In a model, each has the states as its first axis.
    parts: ClassVar[tuple[str, ...]]
    # The `EmissionData` that fits these emissions.
    data_name: ClassVar[str]
    is_count: ClassVar[bool] = False
    # How many earlier observations each one depends on.
    lags: Any = 0

    @property
    def is_complete(self) -> bool:
        return getattr(self, self.parts[0]) is not None

    @property
    def size(self) -> int | None:
        """How many numbers an observation has."""
        return getattr(self, self.parts[0]).shape[1] if self.is_complete else None

    @property
    def description(self) -> str:
        return type(self).__name__

    def tables(self, title: str, hidden: str) -> list[Described]:
        """The parts as given, each with its title and the names of its axes."""
        tables: list[Described] = []
        for part in self.parts:
            if (values := getattr(self, part)) is not None:
                place = f"The {part} of {title}"
                shape = bare_shape(place, values, [hidden])
                # A frame's only column may be headed anything.
                count = 1 if shape[1:] == (1,) and hasattr(values, "columns") else len(shape)
                tables.append((place, self._axes(part, hidden, count), values))
        return tables

    def _axes(self, part: str, hidden: str, count: int) -> list[str]:
        return [hidden, COMPONENT, COMPONENT][:count]

    def checked(self, place: Place) -> Self:
        """The same emissions in canonical shape."""
        tables = self.tables(place.title, place.hidden)
        if not tables:
            return self
        for part in self.parts:
            if getattr(self, part) is None:
                raise ModelError(f"{place.title} lacks its {part}. Give all its numbers, or none.")
        arrays, _ = read_together(tables, {place.hidden: place.states, COMPONENT: place.components})
        centre, *rest = (finite(table[0], a) for table, a in zip(tables, arrays, strict=True))
        if centre.ndim not in (1, 2) or len(centre) != len(place.states) or not centre.size:
            wanted = f"{'an' if self.parts[0][0] in 'aeiou' else 'a'} {self.parts[0]}"
            raise ModelError(
                f"{place.title} needs {wanted} for each of the {len(place.states)} states."
            )
        return self._shaped(place, centre.reshape(len(centre), -1), *rest)

    @abstractmethod
    def _shaped(self, place: Place, *parts: Floats) -> Self:
        """The emissions with these `parts`, of which only the first has been checked."""

    def with_parts(self, parts: Mapping[str, Floats]) -> Self:
        """A copy that takes over new arrays, which must be valid and in canonical shape."""
        twin = object.__new__(type(self))
        vars(twin).update(self._given)
        for part, values in parts.items():
            vars(twin)[part] = values = np.ascontiguousarray(values, np.float64)
            if np.count_nonzero(np.isfinite(values)) < values.size:
                raise ModelError(f"The fitted {part} must be finite numbers.")
            values.setflags(write=False)
        return twin

    @property
    def _given(self) -> dict[str, Any]:
        """`vars`, without what has been worked out from them."""
        return {name: value for name, value in vars(self).items() if name[0] != "_"}

    def reordered(self, order: Sequence[int] | Any) -> Self:
        """The emissions in which state i is what state `order[i]` was."""
        return self.with_parts({part: getattr(self, part)[list(order)] for part in self.parts})

    @abstractmethod
    def count_parameters(self, states: int, size: int) -> int:
        """How many numbers `fit` is free to choose."""

    @property
    @abstractmethod
    def order_keys(self) -> Floats:
        """A row per state, by which to sort them: their levels, and then their spreads."""

    @abstractmethod
    def summary(self) -> dict[str, Floats]:
        """The numbers to show, by title. Each has the shape (states, size)."""

    def scored(self, values: Floats, first: Bools) -> Bools:
        """The steps whose observations count in the likelihood."""
        # By columns, since NumPy is slow to reduce a great many short rows.
        return np.asarray(~np.isnan(values.T, order="C").all(axis=0))

    def remarks(self, values: Floats, first: Bools) -> list[str]:
        """What a user should know of how these observations are treated."""
        return []

    @abstractmethod
    def add_log_densities(self, values: Floats, first: Bools, steps: slice, logs: Floats) -> None:
        """Add to `logs`, which has a row for each of `steps`, the log density under each state."""

    @abstractmethod
    def moments(self, values: Floats, beliefs: Floats, backwards: Backwards) -> Moments:
        """One sequence's moments, given `beliefs` about the state and what was seen."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, states: Any, given: Floats) -> Floats:
        """Observations for `states`, shaped (steps, sequences), that agree with `given`."""

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return all(np.array_equal(value, vars(other)[key]) for key, value in self._given.items())
