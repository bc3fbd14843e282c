"""The one reader of sequences, for evidence and for data, in any of their forms.

Each sequence, or table of them, is first sorted into `Cells` by variable. Those are then checked,
and laid end to end as `Observations`.
"""

from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from functools import cache
from itertools import pairwise
from os import PathLike
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import FILE_OPTIONS, Options
from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.cells import folded
from pgm_widgets.core.domain import starts
from pgm_widgets.core.errors import (
    DataError,
    EvidenceError,
    SettingError,
    UnknownName,
    listing,
    suggestion,
)
from pgm_widgets.inference.temporal.evidence import INDEX_NAMES, Observations
from pgm_widgets.inference.temporal.reading.cells import (
    NO_ROLES,
    Cells,
    DataOptions,
    Roles,
    TrackReader,
    Where,
    check_counts,
    in_order,
    read_values,
    unwrapped,
)
from pgm_widgets.inference.temporal.reading.weights import weighted
from pgm_widgets.inference.temporal.times import resized
from pgm_widgets.models.temporal.base import TemporalModel, at, checked_steps, split_step


def read_sequences(
    model: TemporalModel,
    evidence: Any = None,
    steps: int | None = None,
    sequences: Iterable[Any] | str | None = None,
    options: DataOptions = None,
    file: Options | None = None,
) -> Observations:
    """Check the evidence, and pad each sequence in it to `steps`.

    `sequences` is a list with each sequence's evidence, or the column that tells them apart.
    `file` is as for `opened`, and may also have `time` and `weights`. The result's `model` has any
    states, and labels of components, that only the data show.
    """
    if isinstance(evidence, Observations):
        return evidence
    is_bare = steps is None and sequences is None and not (options or file)
    if is_bare and (found := _read_bare(model, evidence)):
        return found
    if any(hasattr(type(each), "ngroups") for each in (evidence, sequences)):
        raise SettingError(
            "Instead of a groupby, give the table itself, and the name of the column that tells "
            "its sequences apart, as in sequences='id'."
        )
    is_list = not isinstance(sequences, str | None)
    given = _listed(evidence, sequences) if is_list else [evidence]
    time, weights = ((file or {}).get(name) for name in ("time", "weights"))
    if not isinstance(time, str | None):
        raise SettingError(f"time= takes the name of a column, not {type(time).__name__}.")
    roles = Roles(*(name if isinstance(name, str) else None for name in (sequences, time, weights)))
    steps, number = None if steps is None else checked_steps(steps), 0
    if is_list and options:
        raise SettingError(f"{next(iter(options))}= is for data in one table.")
    try:
        pieces = []
        for number, each in enumerate(given):  # noqa: B007 (an error names it)
            table = opened(model, each, file, roles) if file else each
            pieces.append(_gather(model, table, roles, None if is_list else options))
            if options is not None and (labels := pieces[-1].components):
                model = model.with_emitted_labels(labels)
        reader = _Reader(model if options is None else _with_states(model, pieces), steps)
        for number in range(len(pieces)):
            reader.add(pieces[number])
    except (EvidenceError, DataError) as error:
        if not is_list:
            raise
        raise type(error)(f"In sequence {number}: {error}") from None
    source = pieces[0] if len(pieces) == 1 else Cells({})
    observations = reader.observations(source)
    if pieces[1:] and (times := _times_of(pieces, steps)) is not None:
        observations = replace(observations, times=times)
    return observations if weights is None else weighted(observations, weights, source)


def _read_bare(model: TemporalModel, given: Any) -> Observations | None:
    """A lone list or array is one sequence as it stands. Laying it out would outlast its query."""
    if len(model.emitted) != 1 or not (_is_plain(model, given) and len(given)):
        return None
    if model.missing_states():
        return None
    name, bounds = model.emitted[0], np.array((0, checked_steps(len(given))))
    if (states := model.domain.get(name)) is None:
        return Observations(model, bounds, {}, _numbers(model, name, given, model.emitted_size, at))
    reader = TrackReader(name, states)
    return Observations(model, bounds, {name: reader.track(reader.codes(given, at))})


def _numbers(model: TemporalModel, name: str, given: Any, size: int | None, where: Where) -> Floats:
    values = read_values(name, in_order(name, given, model.emitted_labels, where), size, where)
    if model.emits_counts:
        check_counts(name, values, where)
    return values


def _times_of(pieces: list[Cells], steps: int | None) -> Any:
    """The labels of listed sequences, end to end, if all have labels of one kind."""
    labels: list[Any] = [piece.layout and piece.layout.times for piece in pieces]
    if steps or any(times is None or times.dtype != labels[0].dtype for times in labels):
        return None
    return labels[0].append(labels[1:])


def opened(model: TemporalModel, evidence: Any, options: Options, roles: Roles = NO_ROLES) -> Any:
    """The evidence, or its file's cells if `options` has a separator, an encoding or a sheet."""
    file = {name: options[name] for name in FILE_OPTIONS if name in options}
    return _tables().read_rows(model, evidence, roles, **file) if file else evidence


class Labelled(dict[str, Any]):
    """Findings by variable, which came with the labels `times` for their steps, or with none."""

    times: Any = None
    # The `heading` and the `components` of the table that they came from.
    headers: tuple[str, tuple[str, ...]] = "", ()


def by_variable(model: TemporalModel, evidence: Any) -> dict[str, Any]:
    """One sequence's checked findings, as a list for each variable, with None where it has none."""
    lengths: dict[str, int | None]
    if isinstance(observations := evidence, Observations):
        lengths = dict.fromkeys([*evidence.tracks, *model.emitted * (evidence.values is not None)])
    else:
        cells = _gather(model, evidence, NO_ROLES, None)
        given = {name: len(found) for name, found in cells.by_variable.items() if len(found)}
        if not given:
            return {}
        reader, lengths = _Reader(model, None), dict.fromkeys(given) if cells.layout else {**given}
        reader.add(cells)
        observations = reader.observations(cells)
    times = only_sequence(observations).times
    # Lists by variable are what a card holds and edits, so they say nothing about its labels.
    lists: Any = {} if times is None and isinstance(evidence, Mapping) else Labelled()
    if times is not None:
        lists.times, lists.headers = times, (observations.heading, observations.components)
    for name, length in lengths.items():
        if (track := observations.tracks.get(name)) is not None:
            found = np.fromiter((*track.states, *track.others), object)[track.codes]
        elif (values := observations.values) is not None:
            found = np.where(np.isnan(values), None, values)  # type: ignore[call-overload]
            found = np.fromiter(found.tolist(), object) if found.shape[1] > 1 else found[:, 0]
            found[np.isnan(values).all(axis=1)] = None
        lists[name] = found[:length].tolist()
    return lists


def only_sequence(observations: Observations) -> Observations:
    if observations.count > 1:
        raise EvidenceError(
            f"The evidence holds {observations.count:,} sequences, and there is room for one. "
            f"Choose it, as in table.loc[{observations.names[:1].tolist()[0]!r}]."
        )
    return observations


def _listed(evidence: Any, sequences: Any) -> list[Any]:
    if evidence is not None:
        raise SettingError("Beside a table, sequences= takes the name of one of its columns.")
    if isinstance(sequences, Mapping | Set) or not isinstance(sequences, Iterable):
        raise SettingError("sequences= takes a list, with each sequence's evidence.")
    if hasattr(type(sequences), "columns"):
        raise SettingError(
            "sequences= takes a list, not one table. Give the table first, and then the name of "
            "the column that tells its sequences apart, as in sequences='id'."
        )
    if not (given := list(sequences)):
        raise SettingError("sequences= is empty.")
    return given


@cache
def _tables() -> Any:
    """Imported when it is needed, since pandas takes longer to load than a first query to run."""
    from pgm_widgets.inference.temporal.reading import tables

    return tables


def _with_states(model: Any, pieces: list[Cells]) -> TemporalModel:
    if len(pieces) == 1 and pieces[0].states:
        model = model.replace(states=pieces[0].states)
    lacking = [name for name, states in model.domain.items() if not states]
    found = {name: _tables().states_found(model, name, pieces) for name in lacking}
    return model.replace(states=found) if found else model


def _gather(model: TemporalModel, evidence: Any, roles: Roles, options: DataOptions) -> Cells:
    """Sort evidence in any form by variable."""
    if roles == NO_ROLES and not options and len(model.emitted) == 1:
        if _is_plain(model, evidence):
            return Cells({model.emitted[0]: evidence})
        is_series = options is None and hasattr(evidence, "iloc") and evidence.ndim == 1
        if is_series and (cells := _tables().read_plain_series(model, evidence)):
            return cells
    if _is_table(model, evidence, roles, options):
        return _tables().read_table(model, evidence, roles, options)
    heading = None
    if evidence is not None and not isinstance(evidence, Mapping):
        heading, evidence = getattr(evidence, "name", None), _named(model, evidence)
    found, labelled, single = dict[str, Any](), {}, []
    for key, given in (evidence or {}).items():
        name, step = _variable_and_step(model, str(key))
        if hasattr(given, "iloc") and (step is None or name not in model.domain):
            labelled[str(key)] = given
        elif given is not None and step is None:
            is_frame = hasattr(type(given), "columns")
            (labelled if is_frame else found)[name] = given if is_frame else _steps(name, given)
        elif given is not None and step is not None:
            single.append((name, checked_steps(int(step), 0), given))
    if labelled:
        cells = _tables().read_series(model, labelled, roles, options)
        if isinstance(heading, str) and labelled.keys() == set(model.emitted) - {heading}:
            cells = cells._replace(heading=heading)
        if not (found or single):
            return cells
        places, lengths = cells.layout.places, cells.layout.lengths
        if lengths[1:] or not (places is None or np.array_equal(places, range(lengths[0]))):
            raise EvidenceError(
                f"The rows of {listing(labelled)} are placed by their labels, and the other "
                "findings have none. Give them all as Series, or all as lists."
            )
        found |= cells.by_variable
    elif roles.named or options:
        option = next(iter(roles.named or options or ()))
        raise SettingError(f"{option}= is for data in a table.")
    for name in {name for name, _, _ in single}:
        found[name] = list(found.get(name, ()))
    for name, index, given in single:
        found[name] += [None] * (index + 1 - len(found[name]))
        if unwrapped(found[name][index]) is not None:
            raise EvidenceError(f"There are two findings on {at(name, index)}.")
        found[name][index] = given
    return Cells(found)


def _is_plain(model: TemporalModel, evidence: Any) -> bool:
    """Whether it is a bare list or array, of which there may be thousands to read."""
    if type(evidence) is np.ndarray:
        has_rows = evidence.ndim == 2 and evidence.dtype.kind in "fiu"
        if has_rows and model.emitted[0] not in model.domain:
            return True
        return evidence.ndim == 1 and evidence.dtype.names is None
    return type(evidence) is list and not (evidence and hasattr(evidence[0], "keys"))


def _is_table(model: TemporalModel, data: Any, roles: Roles, options: DataOptions) -> bool:
    if isinstance(data, list | tuple):
        # Records, unless the first is a likelihood for each state.
        keys = set(map(str, data[0].keys())) if data and hasattr(data[0], "keys") else ()
        return any(_is_variable(model, key) for key in keys) and not any(
            keys == set(states) for states in model.domain.states
        )
    if isinstance(data, Mapping):
        # In evidence an unknown name is a mistake, unless it places the rows.
        others = [key for key in map(str, data) if not _is_variable(model, key)]
        placing = any(folded(key) in INDEX_NAMES for key in others)
        return bool(others) and (placing or roles != NO_ROLES or options is not None)
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return isinstance(data, str | PathLike) or hasattr(type(data), "columns")


def _is_variable(model: TemporalModel, key: str) -> bool:
    return key in model.emitted or not {key, split_step(key)[0]}.isdisjoint(model.variables)


def _named(model: TemporalModel, given: Any) -> Mapping[Any, Any]:
    """A bare sequence is about the variable whose name it bears, or else the one emitted."""
    is_keyed = hasattr(given, "iloc") and given.index.dtype.kind == "O" and len(given)
    if is_keyed and _is_variable(model, str(given.index[0])):
        return dict(given.items())
    candidates = model.emitted or model.variables
    if (name := getattr(given, "name", None)) is not None:
        name = str(name)
        alike = [each for each in model.variables if folded(each) == folded(name)]
        candidates = (name,) if name in model.variables else tuple(alike) or candidates
    if len(candidates) != 1:
        raise EvidenceError(
            f"A bare sequence could be about {listing(candidates, 'or')}. "
            f"Name it, as in {{{candidates[0]!r}: [...]}}."
        )
    return {candidates[0]: given}


def _variable_and_step(model: TemporalModel, key: str) -> tuple[str, str | None]:
    if key in model.emitted:
        return key, None
    variables = model.variables
    name, step = (key, None) if key in variables else split_step(key)
    if name not in variables:
        raise UnknownName(f"There is no variable {name!r}.{suggestion(name, variables)}")
    if name not in model.domain and name not in model.emitted:
        raise EvidenceError(f"{name} is continuous and hidden; only {model.emitted[0]} is seen.")
    if step is not None and not step.isdecimal():
        raise EvidenceError(f"{key} must name a step, counted from 0, as in {at(name, 3)}.")
    return name, step


def _steps(name: str, given: Any) -> Any:
    if isinstance(given, list | tuple):
        return given
    if hasattr(given, "to_numpy"):
        given = given.to_numpy()
    if isinstance(given, np.ndarray) and given.ndim:
        given = given[:, 0] if given.shape[1:] == (1,) else given
        return given.tolist() if isinstance(given, np.ma.MaskedArray) else given
    if isinstance(given, str | Mapping | Set | np.ndarray) or not isinstance(given, Iterable):
        raise EvidenceError(
            f"{name} needs a list with a finding for each step, and None where there is none. "
            f"For one step, write {{{at(name, 0)!r}: {given!r}}}."
        )
    return list(given)


class _Reader:
    """Checks one piece after another, and then joins them."""

    def __init__(self, model: TemporalModel, steps: int | None) -> None:
        self._model, self._steps, self._size = model, steps, model.emitted_size
        self._readers: dict[str, TrackReader] = {}
        # For each variable, its arrays, each with the steps that it fills before any padding.
        self._arrays: dict[str, list[tuple[Any, Any]]] = {}
        self._lengths: list[int] = []
        self._total = 0

    def add(self, cells: Cells) -> None:
        domain, layout, longest = self._model.domain, cells.layout, 0
        for name, given in cells.by_variable.items():
            array: Any
            if name in domain:
                if name not in self._readers:
                    self._readers[name] = TrackReader(name, domain[name])
                array = self._readers[name].codes(given, cells.where)
            else:
                array = _numbers(self._model, name, given, self._size, cells.where)
                if np.isnan(array).all():
                    array = array[:, :1]
                else:
                    self._size = array.shape[1]
            if layout is None or layout.places is None:
                places: Any = slice(self._total, self._total + len(array))
            else:
                places = self._total + layout.places
            self._arrays.setdefault(name, []).append((places, array))
            longest = max(longest, len(array))
        lengths = [longest] if layout is None else layout.lengths
        if self._steps is None and not lengths[0]:
            raise EvidenceError("There are no steps. Give observations, or a number as steps=.")
        if self._steps is not None and self._steps < max(lengths):
            raise EvidenceError(
                f"The evidence has {max(lengths):,} steps, but steps is {self._steps:,}."
            )
        self._lengths += lengths
        self._total += sum(lengths)

    def observations(self, source: Cells) -> Observations:
        model, lengths, layout = self._model, self._lengths, source.layout
        bounds = starts([self._steps] * len(lengths) if self._steps else lengths)
        steps, moved = checked_steps(bounds[-1]), None
        if steps > self._total:
            moved = np.arange(self._total) + np.repeat((bounds - starts(lengths))[:-1], lengths)

        def joined(name: str, shape: tuple[int, ...], blank: Any) -> Any:
            arrays = self._arrays.get(name, [])
            if arrays and isinstance(arrays[0][0], slice) and arrays[0][1].shape == shape:
                return arrays[0][1]
            whole = np.full(shape, blank)
            for places, array in arrays:
                whole[places if moved is None else moved[places]] = array
            return whole

        tracks = {
            name: self._readers[name].track(joined(name, (steps,), np.int32(len(states))))
            for name, states in model.domain.items()
            if name in self._readers
        }
        values = None
        if model.emitted and model.emitted[0] not in model.domain:
            values = joined(model.emitted[0], (steps, self._size or 1), np.nan)
        times = layout.times if layout else None
        if times is not None and moved is not None:
            ends = starts(lengths)
            each = [resized(times[a:b], self._steps or 0) for a, b in pairwise(ends)]
            times = None if any(part is None for part in each) else each[0].append(each[1:])
        names = layout.names if layout else None
        headers: dict[str, Any] = {"heading": source.heading, "components": source.components}
        return Observations(model, bounds, tracks, values, times, names, source.columns, **headers)
