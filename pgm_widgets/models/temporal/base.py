"""What all models over time share."""

import re
from collections.abc import Sequence
from copy import copy
from numbers import Integral
from typing import Any, ClassVar, Self

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.cells import folded
from pgm_widgets.core.errors import ModelError, SettingError, TooLarge, listing
from pgm_widgets.models.base import Model, VariableKind
from pgm_widgets.models.temporal.emissions.base import Emission
from pgm_widgets.models.temporal.gaussian import Moments

MAX_STEPS = 100_000_000
DEFAULT_NAMES = ("State", "Observation")

_STEP = re.compile(r"(.+)\[([^\[\]]*)\]", re.DOTALL)


class TemporalModel(Model):
    """A Markov process over steps 0, 1, 2, ..., of which some variables are usually observed."""

    family_name = "pgm_widgets.families.temporal"
    over_time = True
    # The exact engine, where there is one. The particle filter's answers say that they are not.
    default_engine_name: ClassVar[str] = "ParticleFilter"
    # Whether the hidden state is a vector that moves, and is seen, linearly with Gaussian noise.
    is_linear: ClassVar[bool] = False
    # Whether beliefs about the hidden variables give beliefs about the emitted ones.
    estimates_emitted: ClassVar[bool] = True
    _emission: Emission | None = None
    _is_stationary = False
    _hidden: tuple[str, ...]
    _emitted: tuple[str, ...]
    _emitted_labels: tuple[str, ...] = ()

    @property
    def hidden(self) -> tuple[str, ...]:
        return self._hidden

    @property
    def emitted(self) -> tuple[str, ...]:
        return self._emitted

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self._domain, *self._hidden, *self._emitted]))

    @property
    def emitted_size(self) -> int | None:
        """How many numbers a continuous observation has, where the model fixes that."""
        return None

    @property
    def emitted_labels(self) -> tuple[str, ...]:
        """The labels of a continuous observation's components, if its parameters had any."""
        return self._emitted_labels if len(self._emitted_labels) > 1 else ()

    def with_emitted_labels(self, labels: tuple[str, ...]) -> Self:
        """The same model, which matches a table's columns to its components by these labels."""
        if len(set(map(folded, labels))) < len(labels):
            raise ModelError(f"The columns {listing(labels)} are too alike to tell apart.")
        twin = copy(self)
        twin._emitted_labels = labels
        return twin

    @property
    def numeric_emission(self) -> Emission | None:
        """The emissions, in an `HMM` where they are numbers and not symbols."""
        return self._emission

    @property
    def lags(self) -> int:
        """How many earlier observations each one depends on, given the hidden state."""
        return int(self._emission.lags) if self._emission else 0

    @property
    def emits_counts(self) -> bool:
        return self._emission is not None and self._emission.is_count

    @property
    def is_stationary(self) -> bool:
        """Whether the first state's distribution is held to be the one that the chain keeps."""
        return self._is_stationary

    def emitted_moments(self, values: Floats, hidden: Any) -> Moments:
        """A continuous observation's moments by step, given its `values` and `hidden` beliefs."""
        raise ModelError(f"A {type(self).__name__} gives beliefs about {self.hidden[0]} only.")

    def seen_directly(self, component: int) -> int | None:
        """The emitted component, if any, that is this hidden component plus noise."""
        return None

    def kind(self, variable: str) -> VariableKind:
        """`domain` holds the discrete variables alone."""
        continuous = variable not in self._domain and variable in self.variables
        return "continuous" if continuous else super().kind(variable)

    def lagged_parents(self, variable: str, step: int) -> list[tuple[str, int]]:
        """The parents of `variable` at `step`, each with how many steps earlier it is."""
        if variable in self._emitted:
            earlier = range(1, min(step, self.lags) + 1)
            return [(self._hidden[0], 0), *((variable, lag) for lag in earlier)]
        return [(variable, 1)] if step else []


def at(variable: str, step: int | str) -> str:
    """
    >>> at("Mood", 3), at("Mood", "t-1")
    ('Mood[3]', 'Mood[t-1]')
    """
    return f"{variable}[{step}]"


def split_step(text: str) -> tuple[str, str | None]:
    """
    >>> split_step("Mood[t - 1]"), split_step("Mood")
    (('Mood', 't-1'), ('Mood', None))
    """
    match = _STEP.fullmatch(text)
    return (match[1], match[2].replace(" ", "")) if match else (text, None)


def checked_steps(steps: Any, least: int = 1) -> int:
    if not isinstance(steps, (int, Integral)) or isinstance(steps, bool) or int(steps) < least:
        raise SettingError(f"steps must be a whole number, at least {least}, not {steps!r}.")
    if int(steps) > MAX_STEPS:
        raise TooLarge(f"There are {int(steps):,} steps; the limit is {MAX_STEPS:,}.")
    return int(steps)


def checked_names(names: Sequence[Any]) -> tuple[str, str]:
    """The names of a model's one hidden and one emitted variable."""
    pair = tuple(map(str, names)) if isinstance(names, list | tuple) else ()
    if len(pair) != 2 or pair[0] == pair[1] or "" in pair:
        raise ModelError(f"names takes the hidden and the emitted variable's names, not {names!r}.")
    return pair[0], pair[1]
