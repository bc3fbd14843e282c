"""Evidence over time: one or many sequences, laid end to end."""

from collections.abc import Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pgm_widgets.core.domain import starts
from pgm_widgets.core.errors import EvidenceError, SettingError, UnknownName, listing, suggestion
from pgm_widgets.inference.temporal.tracks import Track, TrackReader, read_values
from pgm_widgets.kernels.arrays import Bools, Floats, Ints
from pgm_widgets.models.temporal.base import TemporalModel, at, checked_steps, split_step


@dataclass(frozen=True, eq=False)
class Observations:
    """Checked findings. Sequence i has the steps `bounds[i]:bounds[i + 1]` of every array.

    `tracks` has the discrete variables that were given. `values` has the continuous emitted one,
    with NaN where it is missing, and is None if the model has none.
    """

    model: TemporalModel
    bounds: Ints
    tracks: Mapping[str, Track]
    values: Floats | None = None

    @property
    def steps(self) -> int:
        return int(self.bounds[-1])

    @property
    def count(self) -> int:
        return len(self.bounds) - 1

    @cached_property
    def first(self) -> Bools:
        """Whether a sequence begins at each step, and True once more at the end."""
        first = np.zeros(self.steps + 1, np.bool_)
        first[self.bounds] = True
        return first

    @property
    def is_soft(self) -> bool:
        others = (finding for track in self.tracks.values() for finding in track.others)
        return any(isinstance(finding, dict) for finding in others)

    def track(self, variable: str) -> Track:
        states = self.model.domain[variable]
        return self.tracks.get(variable) or Track.unobserved(states, self.steps)

    def locate(self, step: int) -> tuple[int, int]:
        """The sequence that a step of the arrays is in, and which of its steps it is."""
        sequence = int(np.searchsorted(self.bounds, step, "right")) - 1
        return sequence, step - int(self.bounds[sequence])

    def span(self, sequence: int) -> slice:
        return slice(int(self.bounds[sequence]), int(self.bounds[sequence + 1]))

    def window(self, steps: slice, more: int = 0) -> "Observations":
        """Those steps as one sequence, followed by `more` steps without findings."""
        tracks = {
            name: track.with_codes(
                np.append(track.codes[steps], np.full(more, track.missing, np.int32))
            )
            for name, track in self.tracks.items()
        }
        values = self.values
        if values is not None:
            values = np.concatenate([values[steps], np.full((more, values.shape[1]), np.nan)])
        return Observations(self.model, starts([steps.stop - steps.start + more]), tracks, values)

    def findings_at(self, step: int) -> dict[str, Any]:
        """What was found at a step. A continuous finding is a number, or a list of them."""
        found: dict[str, Any] = {name: track.finding(step) for name, track in self.tracks.items()}
        if self.values is not None and not np.isnan(self.values[step]).all():
            row = self.values[step].tolist()
            found[self.model.emitted[0]] = row if row[1:] else row[0]
        return {name: finding for name, finding in found.items() if finding is not None}

    def discrete_findings(self) -> dict[str, Any]:
        """The findings on discrete variables, by names like "Reply[3]"."""
        return {
            at(name, step): track.finding(step)
            for name, track in self.tracks.items()
            for step in np.flatnonzero(track.codes != track.missing).tolist()
        }

    def log_scales(self, steps: slice) -> Floats | float:
        """By step, the log of the factor that scaling took out of the soft findings."""
        soft = (track for track in self.tracks.values() if track.others[1:])
        return sum((track.scaled[1][track.codes[steps]] for track in soft), 0.0)


def read_sequences(
    model: TemporalModel,
    evidence: Any = None,
    steps: int | None = None,
    sequences: Iterable[Any] | None = None,
) -> Observations:
    """Check evidence on one sequence, or on each of `sequences`, and pad each to `steps`."""
    if isinstance(evidence, Observations):
        return evidence
    if sequences is None:
        given = [evidence]
    elif evidence is not None:
        raise SettingError("Give the evidence, or sequences=, but not both.")
    elif isinstance(sequences, str | Mapping) or not isinstance(sequences, Iterable):
        raise SettingError("sequences= takes a list, with each sequence's evidence.")
    elif hasattr(sequences, "columns"):
        raise SettingError(
            "sequences= takes a list, not one table. Split it, as in "
            "[rows for _, rows in table.groupby(...)], or give it as the evidence of one sequence."
        )
    elif not (given := list(sequences)):
        raise SettingError("sequences= is empty.")
    reader = _Reader(model, None if steps is None else checked_steps(steps))
    for number, own in enumerate(given):
        try:
            reader.add(own)
        except EvidenceError as error:
            if sequences is None:
                raise
            raise EvidenceError(f"In sequence {number}: {error}") from None
    return reader.observations()


def by_variable(model: TemporalModel, evidence: Any) -> dict[str, Any]:
    """Evidence in any of its forms as `{variable: a list or an array}`, with findings unchecked."""
    if evidence is None:
        return {}
    continuous = model.emitted and model.emitted[0] not in model.domain
    columns = list(map(str, getattr(evidence, "columns", ())))
    if columns and not (continuous and model.emitted[0] not in columns):
        evidence = {name: evidence[name] for name in evidence.columns}
    if not isinstance(evidence, Mapping):
        emitted = model.emitted or model.variables
        if len(emitted) != 1:
            raise EvidenceError(
                f"A bare sequence could be about {listing(emitted, 'or')}. "
                f"Name it, as in {{{emitted[0]!r}: [...]}}."
            )
        evidence = {emitted[0]: evidence}
    variables, found, single = model.variables, {}, []
    for key, given in evidence.items():
        name, step = (str(key), None) if str(key) in variables else split_step(str(key))
        if name not in variables:
            raise UnknownName(f"There is no variable {name!r}.{suggestion(name, variables)}")
        if name not in model.domain and name not in model.emitted:
            raise EvidenceError(
                f"{name} is continuous and hidden; only {model.emitted[0]} is seen."
            )
        if step is not None and not step.isdecimal():
            raise EvidenceError(f"{key} must name a step, counted from 0, as in {at(name, 3)}.")
        if given is not None and step is None:
            found[name] = _as_sequence(name, given, name in model.domain)
        elif given is not None and step is not None:
            single.append((name, checked_steps(int(step), 0), given))
    for name in {name for name, _, _ in single}:
        found[name] = list(found.get(name, ()))
    for name, index, given in single:
        own = found[name]
        own += [None] * (index + 1 - len(own))
        if own[index] is not None:
            raise EvidenceError(f"There are two findings on {at(name, index)}.")
        own[index] = given
    return found


def _as_sequence(name: str, given: Any, discrete: bool) -> Any:
    if isinstance(given, list | tuple):
        return given
    if hasattr(given, "to_numpy"):
        given = given.to_numpy()
    if isinstance(given, np.ma.MaskedArray):
        return given.tolist()
    if isinstance(given, np.ndarray) and given.ndim:
        given = given[:, 0] if discrete and given.shape[1:] == (1,) else given
        return given.tolist() if discrete and given.ndim > 1 else given
    if isinstance(given, str | Mapping | Set | np.ndarray) or not isinstance(given, Iterable):
        raise EvidenceError(
            f"{name} needs a list with a finding for each step, and None where there is none. "
            f"For one step, write {{{at(name, 0)!r}: {given!r}}}."
        )
    return list(given)


class _Reader:
    def __init__(self, model: TemporalModel, steps: int | None) -> None:
        self._model, self._steps, self._size = model, steps, model.emitted_size
        self._readers: dict[str, TrackReader] = {}
        self._sequences: list[dict[str, Any]] = []
        self._lengths: list[int] = []

    def add(self, evidence: Any) -> None:
        domain, arrays = self._model.domain, dict[str, Any]()
        for name, given in by_variable(self._model, evidence).items():
            if name in domain:
                if name not in self._readers:
                    self._readers[name] = TrackReader(name, domain[name])
                arrays[name] = self._readers[name].codes(given)
            elif np.isnan(values := read_values(name, given, self._size)).all():
                arrays[name] = values[:, :1]
            else:
                arrays[name], self._size = values, values.shape[1]
        length = max(map(len, arrays.values()), default=0)
        if self._steps is None and not length:
            raise EvidenceError("There are no steps. Give observations, or a number as steps=.")
        if self._steps is not None and self._steps < length:
            raise EvidenceError(f"The evidence has {length:,} steps, but steps is {self._steps:,}.")
        self._sequences.append(arrays)
        self._lengths.append(self._steps or length)

    def observations(self) -> Observations:
        model, bounds = self._model, starts(self._lengths)
        steps = checked_steps(bounds[-1])

        def joined(name: str, shape: tuple[int, ...], blank: Any) -> Any:
            if (only := self._sequences[0].get(name)) is not None and only.shape == shape:
                return only
            whole = np.full(shape, blank)
            for begin, arrays in zip(bounds.tolist(), self._sequences, strict=False):
                if name in arrays:
                    whole[begin : begin + len(arrays[name])] = arrays[name]
            return whole

        tracks = {
            name: self._readers[name].track(joined(name, (steps,), np.int32(len(states))))
            for name, states in model.domain.items()
            if name in self._readers
        }
        values = None
        if model.emitted and model.emitted[0] not in model.domain:
            values = joined(model.emitted[0], (steps, self._size or 1), np.nan)
        return Observations(model, bounds, tracks, values)
