"""Data for a model over time: evidence, lists of it, or a table with a row per step."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pgm_widgets.core.domain import States, starts
from pgm_widgets.core.errors import DataError, EvidenceError, SettingError, suggestion
from pgm_widgets.inference.temporal.evidence import Observations, by_variable, read_sequences
from pgm_widgets.inference.temporal.simulation import INDEX_NAMES
from pgm_widgets.inference.temporal.tracks import Track
from pgm_widgets.io.data import ColumnReport, read_data, read_frame
from pgm_widgets.io.data.columns import Column
from pgm_widgets.kernels.arrays import Floats, Ints
from pgm_widgets.models.temporal.base import TemporalModel, at, checked_steps, split_step
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet

DATA_OPTIONS = ("sequences", "bins", "states")


@dataclass(frozen=True)
class SequenceData:
    """`observations.model` is the model with any states that the data supplied."""

    observations: Observations
    columns: tuple[ColumnReport, ...] = ()


def read_sequence_data(
    model: TemporalModel, data: Any, sequences: Any = None, **reading: Any
) -> SequenceData:
    """`sequences` is a list with each sequence's evidence, or the column that tells them apart."""
    if data is None and (sequences is None or isinstance(sequences, str)):
        raise SettingError("There are no data. Give a sequence, a table, or sequences=[...].")
    if isinstance(sequences, str) or (sequences is None and _is_table(model, data)):
        return _read_table(model, read_frame(data), sequences, reading)
    if reading:
        raise SettingError(f"{next(iter(reading))}= is for data in a table.")
    if isinstance(sequences, Iterable) and not isinstance(sequences, Mapping | pd.DataFrame):
        sequences = list(sequences)
    try:
        if isinstance(model, DynamicBayesNet) and model.missing_states():
            model = _with_states_found(model, sequences if data is None else [data])
        return SequenceData(read_sequences(model, data, sequences=sequences))
    except EvidenceError as error:
        raise DataError(str(error)) from None


def _is_table(model: TemporalModel, data: Any) -> bool:
    if isinstance(data, Mapping):
        names = {*model.variables}
        return any(key not in names and split_step(key)[0] not in names for key in map(str, data))
    if isinstance(data, list | tuple):
        return (
            bool(data) and isinstance(data[0], Mapping) and bool(data[0].keys() & model.variables)
        )
    return isinstance(data, str) or hasattr(data, "columns") or hasattr(data, "__fspath__")


def _with_states_found(model: DynamicBayesNet, sequences: Any) -> DynamicBayesNet:
    found = [by_variable(model, own) for own in sequences]
    states: dict[str, States] = {}
    for name in model.missing_states():
        cells = [cell for own in found for cell in own.get(name, ())]
        if not cells:
            raise DataError(f"{name} is never observed, so the model must declare its states.")
        states |= read_data({name: cells}, {name: None}).domain
    return model.with_states(states)


def _read_table(
    model: TemporalModel, frame: pd.DataFrame, sequence_column: str | None, reading: dict[str, Any]
) -> SequenceData:
    if not len(frame):
        raise DataError("The data have no rows.")
    spare = {
        str(name).strip().casefold(): own
        for name, own in [
            *((name, frame.index.get_level_values(name)) for name in frame.index.names if name),
            *frame.items(),
        ]
        if name not in model.variables
    }
    if sequence_column is not None and sequence_column.casefold() not in spare:
        hint = suggestion(sequence_column, spare)
        raise DataError(f"There is no column {sequence_column!r} to tell sequences apart.{hint}")
    placing = [(sequence_column or INDEX_NAMES[0]).casefold(), INDEX_NAMES[1]]
    places, bounds = _places(frame, *map(spare.get, placing))
    frame = frame[
        [name for name in frame if str(name).strip().casefold() not in placing] or frame.columns
    ]
    values, tracks, columns = None, {}, tuple[ColumnReport, ...]()
    if model.emitted and model.emitted[0] not in model.domain:
        names = _numeric_columns(model, frame)
        values = np.full((bounds[-1], len(names)), np.nan)
        values[places] = np.column_stack([_numbers(frame[name]) for name in names])
        frame = frame.drop(columns=names)
    if isinstance(model, DynamicBayesNet) and (values is None or _has(frame, model.hidden[0])):
        dataset = read_data(frame, model.domain, **reading)
        model, columns = model.with_states(dataset.domain), dataset.columns
        for (name, states), codes in zip(model.domain.items(), dataset.codes.T, strict=True):
            if name not in dataset.hidden:
                tracks[name] = Track.unobserved(states, bounds[-1])
                tracks[name].codes[places[codes >= 0]] = codes[codes >= 0]
    else:
        columns = tuple(ColumnReport(str(name), "unused") for name in frame)
    return SequenceData(Observations(model, bounds, tracks, values), columns)


def _places(frame: pd.DataFrame, sequences: Any, steps: Any) -> tuple[Ints, Ints]:
    """Where each row goes among the steps of all sequences, and where the sequences begin."""
    number = np.zeros(len(frame), np.int64)
    if sequences is not None:
        labels = pd.Series(np.asarray(sequences))
        if not pd.api.types.is_numeric_dtype(labels):
            labels = labels.astype("string").str.strip().replace("", None)
        number = pd.factorize(labels)[0]
        for row in frame.index[number < 0][:1]:
            raise DataError(f"Row {row} does not say which sequence it belongs to.")
    if steps is None:
        time = pd.Series(number).groupby(number).cumcount().to_numpy()
    else:
        time = _numbers(pd.Series(np.asarray(steps), frame.index, name=INDEX_NAMES[1]))
        for row in frame.index[time != np.round(time)][:1]:
            raise DataError(f"Row {row} needs a whole number as its step.")
        time = time - time.min()
    lengths = pd.Series(time).groupby(number).max().to_numpy() + 1
    checked_steps(int(lengths.sum()))
    bounds = starts(lengths.astype(np.int64))
    places = bounds[number] + time.astype(np.int64)
    for row in frame.index[pd.Index(places).duplicated()][:1]:
        raise DataError(
            f"Row {row} repeats a step. If the table has several sequences, name the column that "
            "tells them apart in sequences=."
        )
    return places, bounds


def _has(frame: pd.DataFrame, name: str) -> list[Any]:
    """The columns of that name, whatever their letter case."""
    return [own for own in frame if str(own).strip().casefold() == name.casefold()]


def _numeric_columns(model: TemporalModel, frame: pd.DataFrame) -> list[Any]:
    name, size = model.emitted[0], model.emitted_size
    names = _has(frame, name)[:1]
    if not names:
        while found := _has(frame, at(name, len(names))):
            names.append(found[0])
    if not names and frame.shape[1] == (size or 1) and not _has(frame, model.hidden[0]):
        names = list(frame)
    if not names or len(names) != (size or len(names)):
        wanted = f"{name}, or for a vector {at(name, 0)}, {at(name, 1)}, ..."
        wanted = f"{at(name, 0)} to {at(name, size - 1)}" if size and size > 1 else wanted
        raise DataError(f"The data need the column {wanted}.{suggestion(name, map(str, frame))}")
    return names


def _numbers(cells: pd.Series) -> Floats:
    """Each cell's number, or NaN where it is missing."""
    column = Column(str(cells.name), cells)
    numbers = column.numbers()
    for position in np.flatnonzero(np.isinf(numbers))[:1]:
        raise DataError(
            f"Row {cells.index[position]}, column {cells.name}: the number is infinite."
        )
    return numbers
