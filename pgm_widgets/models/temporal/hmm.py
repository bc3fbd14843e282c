"""Hidden Markov models."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.domain import Domain, States, StatesLike
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.labels import Described, bare_shape, has_labels, implied_states
from pgm_widgets.models.base import Metadata, counted
from pgm_widgets.models.temporal.base import DEFAULT_NAMES, at, checked_names, split_step
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet
from pgm_widgets.models.temporal.emissions.base import Emission, Place
from pgm_widgets.models.temporal.gaussian import COMPONENT, Moments
from pgm_widgets.models.temporal.stationary import stationary_distribution

STATIONARY = "stationary"


class HMM(DynamicBayesNet):
    """One hidden Markov chain x, which emits one observation y at each step.

    P(x, y) = initial[x_0] * product of transition[x_(t-1), x_t] * product of emission[x_t, y_t].

    `emission` is a matrix with a row per hidden state, or a `Gaussian`, a `Poisson` or an
    `Autoregressive`. `states` and `symbols` name (or count) the hidden and the emitted states,
    and `names` the two variables. Tables that are left out are for `fit` to find. Those with
    labels are matched to the states, or give them.

    With `initial="stationary"`, the chain starts in the distribution that `transition` keeps.

    Rabiner, A tutorial on hidden Markov models and selected applications (1989).

    >>> from pgm_widgets import Gaussian
    >>> HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], Gaussian(mean=[0, 3], cov=[1, 4]))
    <HMM: 2 states, Gaussian emissions>
    """

    notation_name = "pgm_widgets.io.language.notations.hmm:HMMNotation"

    def __init__(
        self,
        initial: Any = None,
        transition: Any = None,
        emission: Any = None,
        *,
        states: StatesLike = None,
        symbols: StatesLike = None,
        names: Sequence[str] = DEFAULT_NAMES,
        meta: Metadata | None = None,
    ) -> None:
        hidden, emitted = checked_names(names)
        before, now = at(hidden, "t-1"), at(hidden, "t")
        if is_stationary := isinstance(initial, str):
            if initial != STATIONARY:
                raise ModelError(f'initial takes probabilities or "stationary", not {initial!r}.')
            initial = None
        if isinstance(emission, type) and issubclass(emission, Emission):
            raise ModelError(f"Write {emission.__name__}(), with the brackets.")
        if isinstance(emission, str):
            raise ModelError(f"emission takes a table, or such as Gaussian(): not {emission!r}.")
        given: list[Described] = [
            ("initial", [at(hidden, 0)], initial),
            ("transition", [before, now], transition),
        ]
        if isinstance(emission, Emission):
            given += emission.tables("the emission", now)
        else:
            given += [("emission", [now, at(emitted, "t")], emission)]
        if any(has_labels(table) for _, _, table in given):
            named = Domain.of({hidden: states, emitted: symbols})
            found = implied_states(given, named, lambda axis: split_step(axis)[0])
            states, symbols = found.get(hidden), found.get(emitted)
            self._emitted_labels = found.get(COMPONENT, ())
        if states is None:
            states = _columns("initial", initial) or _columns("transition", transition)
        declared = {hidden: states}
        parents = {at(hidden, "t"): [at(hidden, "t-1")]}
        tables = {at(hidden, 0): initial, at(hidden, "t"): transition}
        if not isinstance(emission, Emission):
            declared[emitted] = _columns("emission", emission) if symbols is None else symbols
            parents[at(emitted, "t")] = [at(hidden, "t")]
            tables[at(emitted, "t")] = emission
        elif symbols is not None:
            raise ModelError(
                f"{type(emission).__name__} emissions are numbers, and have no symbols."
            )
        super().__init__(declared, parents, tables, meta=meta)
        self._hidden, self._emitted = (hidden,), (emitted,)
        if isinstance(emission, Emission):
            self._emission = emission.checked(Place(self._emission_title, self.states(hidden), now))
        if is_stationary:
            self._start_stationary()

    @property
    def initial(self) -> Floats:
        return self.table(at(self._hidden[0], 0))

    @property
    def transition(self) -> Floats:
        return self.table(at(self._hidden[0], "t"))

    @property
    def emission(self) -> Any:
        return self._emission or self.table(at(self._emitted[0], "t"))

    @property
    def emitted_size(self) -> int | None:
        return self._emission.size if self._emission else None

    def missing_tables(self) -> list[str]:
        lacks = self._emission is not None and not self._emission.is_complete
        return super().missing_tables() + [self._emission_title] * lacks

    def emitted_moments(
        self, values: Floats, hidden: Any, filtered: Floats | None = None
    ) -> Moments:
        """Emissions with `lags` also need the `filtered` beliefs, unless `hidden` is those."""

        def backwards(step: int) -> Floats:
            pairs = self.transition.T * (hidden if filtered is None else filtered)[step - 1]
            return pairs / np.maximum(pairs.sum(axis=1, keepdims=True), 1e-300)

        return self.emission.moments(values, hidden, backwards)

    def with_emission(self, emission: Emission, *, check: bool = True) -> Self:
        """A copy with other numeric emissions. Those that EM makes need no `check`."""
        if self._emission is None:
            raise ModelError("This HMM's emissions are discrete.")
        twin, hidden = self._twin(), self._hidden[0]
        place = Place(self._emission_title, self.states(hidden), hidden, self.emitted_labels)
        twin._emission = emission.checked(place) if check else emission
        return twin

    def replace(
        self,
        *,
        states: Mapping[str, States] | None = None,
        tables: Mapping[str, Any] | None = None,
    ) -> Self:
        """A stationary start follows the transitions, unless `tables` gives a different one."""
        twin, start = super().replace(states=states, tables=tables), at(self._hidden[0], 0)
        if twin is self or not self._is_stationary:
            return twin
        if (tables or {}).get(start) is not None:
            has_moves = twin.cpd(at(self._hidden[0], "t")) is not None
            kept = stationary_distribution(twin.transition) if has_moves else None
            twin._is_stationary = kept is not None and np.allclose(twin.initial, kept, 1e-12, 0)
        if twin._is_stationary:
            twin._start_stationary()
        return twin

    def _start_stationary(self) -> None:
        hidden, initial = self._hidden[0], None
        if self.cpd(at(hidden, "t")) is not None:
            initial = stationary_distribution(self.transition)
            if initial is None:
                raise ModelError(
                    f"{hidden} has no one stationary distribution, since some of its states never "
                    f"lead to each other. Give the probabilities of {at(hidden, 0)}."
                )
        self._template = self._template.replace(tables={at(hidden, 0): initial})
        self._is_stationary = True

    def __repr__(self) -> str:
        states = "stationary, " * self._is_stationary
        states += counted(len(self.states(self._hidden[0])), "state")
        if self._emission is not None:
            return f"<HMM: {states}, {self._emission.description} emissions>"
        return f"<HMM: {states}, {counted(len(self.states(self._emitted[0])), 'symbol')}>"

    @property
    def _emission_title(self) -> str:
        return f"P({at(self._emitted[0], 't')} | {at(self._hidden[0], 't')})"


def _columns(title: str, table: Any) -> int | None:
    """How many states the rows of a table are over."""
    shape = () if table is None else bare_shape(title, table)
    return shape[-1] if shape else None
