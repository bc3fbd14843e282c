"""Sequences whose rows carry labels: frames, files, and Series, alone or in a dict."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pgm_widgets.core.cells import folded
from pgm_widgets.core.domain import States
from pgm_widgets.core.errors import DataError, listing, suggestion
from pgm_widgets.inference.temporal.evidence import INDEX_NAMES
from pgm_widgets.inference.temporal.reading.cells import Cells, DataOptions, Roles, unwrapped
from pgm_widgets.inference.temporal.reading.layout import (
    ROW_LABELS,
    Layout,
    is_one_run,
    lay_out,
    with_empty_rows,
)
from pgm_widgets.io.data import ColumnReport, Dataset, read_data, read_frame
from pgm_widgets.io.data.columns import Column
from pgm_widgets.io.data.dataset import FileNotes
from pgm_widgets.models.temporal.base import TemporalModel, at, split_step
from pgm_widgets.models.temporal.hmm import HMM

# No measurement rises by one from each row to the next for so long.
_LEAST_NUMBERED = 8


def read_rows(model: TemporalModel, data: Any, roles: Roles, **file: Any) -> Any:
    """The data as a frame. The names that they may hold help to find a file's header."""
    return read_frame(data, [*model.variables, *INDEX_NAMES, *roles.named.values()], **file)


def read_table(model: TemporalModel, data: Any, roles: Roles, options: DataOptions) -> Cells:
    """The cells of anything that `read_frame` takes."""
    frame = read_rows(model, data, roles)
    columns = {str(name): cells for name, cells in frame.items()}
    if len(columns) < frame.shape[1]:
        for name in frame.columns[frame.columns.duplicated()]:
            if split_step(str(name))[0] in model.variables:
                raise DataError(f"The data have several columns named {name!r}.")
    cells = _read_columns(model, frame.index, columns, roles, options)
    if not (cells.layout and (notes := FileNotes.of(frame))):
        return cells
    # Declared states would have refused a line that is not data. Otherwise it has added states.
    if notes.doubt and not all(model.domain.get(name, True) for name in cells.by_variable):
        raise DataError(notes.doubt)
    layout = cells.layout
    if not layout.clock:
        # The numbers of a file's lines are no labels of its steps.
        layout = replace(layout, times=None)
        if notes.empty_rows and frame.index.equals(pd.RangeIndex(1, len(frame) + 1)):
            layout = with_empty_rows(layout, len(frame), notes.empty_rows)
    return cells._replace(layout=layout, columns=(notes.report, *cells.columns))


def read_plain_series(model: TemporalModel, series: Any) -> Cells | None:
    """A short cut, since there may be thousands: the one emitted variable's Series, in order."""
    index, name = series.index, model.emitted[0]
    is_plain = name in model.domain and series.name in (None, name) and index.name is None
    if is_plain and len(index) and is_one_run(index):
        return Cells({name: series}, Layout([len(index)], times=index), index)
    return None


def read_series(
    model: TemporalModel, given: Mapping[str, Any], roles: Roles, options: DataOptions
) -> Cells:
    """The cells of a Series, or of a frame of components, for each variable: matched by label."""
    columns, unknown = {}, list[str]()
    for name, cells in given.items():
        if not hasattr(type(cells), "columns"):
            columns[name] = cells
            continue
        parts = {str(label): part for label, part in read_frame(cells).items()}
        known = _components(model, name, parts)
        unknown = unknown if known else _any_names(model, parts)
        for position, label in enumerate(known or unknown):
            columns[at(name, position) if len(parts) > 1 else name] = parts[label]
    index, *others = (cells.index for cells in columns.values())
    for other in others:
        if not other.equals(index):
            index = _joined(index, other, listing(given))
        if any(other.names) and not any(index.names):
            index = index.set_names(other.names)
    for name, cells in columns.items() if others else ():
        columns[name] = cells if cells.index.equals(index) else cells.reindex(index)
    cells = _read_columns(model, index, columns, roles, options)
    return cells._replace(components=tuple(unknown)) if unknown else cells


def _joined(index: Any, other: Any, variables: str) -> Any:
    """The labels of both. They are sorted, unless one has all the labels of the other."""
    if index.nlevels > 1 and set(index.names) == set(other.names) and index.names != other.names:
        raise DataError(f"The indexes of {variables} have their levels in different orders.")
    if index.is_unique and other.is_unique and index.nlevels == other.nlevels:
        longer, shorter = sorted([index, other], key=len, reverse=True)
        if shorter.isin(longer).all():
            return longer
        union = index.union(other)
        if not pd.api.types.is_string_dtype(union.get_level_values(-1).dtype):
            return union
    raise DataError(
        f"The indexes of {variables} differ, and their labels repeat or have no common order. "
        "Put them in one frame, with its rows in the order of time."
    )


def _read_columns(
    model: TemporalModel,
    index: Any,
    columns: dict[str, Any],
    roles: Roles,
    options: DataOptions,
) -> Cells:
    """Take out the columns that place and weigh the rows, and read the others."""
    if not len(index):
        raise DataError("The data have no rows.")
    for role, name in roles.named.items():
        if name in model.variables:
            raise DataError(f"{role}={name!r} names a variable of the model.")
    weights = None
    if roles.weights is not None:
        if roles.weights not in columns:
            hint = suggestion(roles.weights, columns)
            raise DataError(f"There is no column {roles.weights!r} of weights.{hint}")
        weights = _numbers([columns.pop(roles.weights)])
    for name in index.names:
        if name in model.variables and name not in columns:
            columns[name] = pd.Series(index.get_level_values(name), index)
    kept = {*model.variables, *model.emitted_labels, *roles.named.values()}
    labels = [n for n in columns if ROW_LABELS.fullmatch(folded(n)) and n not in kept]
    passed_over = tuple(ColumnReport(name, "unused") for name in labels if len(columns) > 1)
    for report in passed_over:
        del columns[report.name]
    continuous = [name for name in model.emitted if name not in model.domain]
    parts = _components(model, continuous[0], columns) if continuous else []
    others = [name for name in columns if name not in model.emitted]
    known = set(map(folded, model.variables if others else ()))
    spare = {folded(name): name for name in others if folded(split_step(name)[0]) not in known}
    # Columns that are just enough for the observation are it, even if one is called "time".
    if continuous and not parts and len(spare) == (model.emitted_size or 1):
        placing = {*INDEX_NAMES, *map(folded, roles.named.values())}
        spare = {key: spare[key] for key in spare.keys() & placing}
    layout = lay_out(index, {key: columns[name] for key, name in spare.items()}, roles)
    for key in spare.keys() & {*layout.naming, *filter(None, [layout.clock])}:
        del columns[spare[key]]
    if len(columns) > len(layout.dating):
        for name in (spare[key] for key in layout.dating if spare[key] not in parts):
            passed_over += (ColumnReport(name, "unused"),)
            del columns[name]
    heading = ""
    # A lone column can only be the one variable that is emitted, whatever its name.
    if len(columns) == len(model.emitted) == 1 and set(columns) <= set(spare.values()):
        (heading,) = columns
        columns = columns if continuous else {model.emitted[0]: columns[heading]}
    cells = _read_variables(model, index, columns, parts, options)
    if cells.components[1:] and options is not None and model.emitted_size is None:
        # The model did not say how many there are, so the result says which were taken.
        taken = (ColumnReport(name, "variable", is_continuous=True) for name in cells.components)
        cells = cells._replace(columns=(*cells.columns, *taken))
    cells = cells._replace(columns=(*cells.columns, *passed_over))
    return cells._replace(layout=layout, rows=index, heading=heading, weights=weights)


def _read_variables(
    model: TemporalModel,
    index: Any,
    columns: dict[str, Any],
    parts: list[str],
    options: DataOptions,
) -> Cells:
    """`parts` are the columns that are known to hold the continuous observation."""
    continuous = [name for name in model.emitted if name not in model.domain]
    cells: dict[str, Any] = {}
    unknown = tuple(_unnamed_components(model, columns)) if continuous and not parts else ()
    if parts or unknown:
        cells[continuous[0]] = _numbers([columns.pop(name) for name in parts or unknown])
    if all(name in model.domain for name in columns) and not _wants_report(columns, options):
        return Cells(cells | columns, components=unknown)
    if cells and not any(folded(name) in map(folded, model.domain) for name in columns):
        unused = tuple(ColumnReport(name, "unused") for name in columns)
        return Cells(cells, columns=unused, components=unknown)
    frame = pd.DataFrame({name: column.array for name, column in columns.items()}, index)
    dataset = _discrete(model, read_data(frame, model.domain, **options or {}))
    cells |= {
        name: column for name, column in dataset.to_frame().items() if name not in dataset.hidden
    }
    return Cells(cells, columns=dataset.columns, states=dataset.domain, components=unknown)


def _wants_report(columns: Mapping[str, Any], options: DataOptions) -> bool:
    """Whether a fit wants these columns read as any other data, with a report on each."""
    # "Mixed" cells may be sets of states or likelihoods, which only evidence can hold.
    kinds = (pd.api.types.infer_dtype(cells) for cells in columns.values())
    return options is not None and not any(kind.startswith("mixed") for kind in kinds)


def _components(model: TemporalModel, variable: str, columns: Iterable[str]) -> list[str]:
    """The column of a continuous variable, or else those of its components, in their order."""
    if variable in columns:
        return [variable]
    found = {folded(name): name for name in columns}
    if folded(variable) in found:
        return [found[folded(variable)]]
    labels = list(map(folded, model.emitted_labels))
    if labels and found.keys() >= set(labels):
        return [found[label] for label in labels]
    named = [key for key in found if split_step(key)[0] == folded(variable)]
    wanted = [at(folded(variable), position) for position in range(len(named))]
    for position in (position for position, key in enumerate(wanted) if key not in found):
        raise DataError(f"The data need the column {at(variable, position)}.")
    numbered = list(map(str, range(len(found))))
    return numbered if found.keys() == set(numbered) else [found[key] for key in wanted]


def _unnamed_components(model: TemporalModel, columns: Mapping[str, Any]) -> list[str]:
    """Columns under other names are the observation, if there is nothing else they could be."""
    name, size, hidden = model.emitted[0], model.emitted_size, folded(model.hidden[0])
    states = [column for column in columns if folded(split_step(column)[0]) == hidden]
    if model.domain and len(states) == len(columns):
        return []
    others = [column for column in columns if column not in states]
    # A discrete state may have its own column, under its exact name.
    if set(states) <= set(model.domain) and others and len(others) == (size or len(others)):
        for column in others if size is None and others[1:] else ():
            _refuse_row_numbers(column, columns[column])
        return _any_names(model, others)
    if size == 1 and others[1:]:
        raise DataError(
            f"{name} is one number a step, and the data have the columns {listing(others)}. "
            f"Drop all but one, or call that one {name}."
        )
    wanted = f"{name}, or for a vector {at(name, 0)}, {at(name, 1)}, ..."
    wanted = f"{at(name, 0)} to {at(name, size - 1)}" if size and size > 1 else wanted
    raise DataError(f"The data need the column {wanted}.{suggestion(name, columns)}")


def _refuse_row_numbers(name: str, cells: Any) -> None:
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if len(numbers) >= _LEAST_NUMBERED and (numbers.diff().iloc[1:] == 1).all():
        raise DataError(
            f"{name} only counts the rows, and would be taken as a part of the observation. "
            f"Drop it, or say time={name!r}."
        )


def _any_names(model: TemporalModel, columns: Iterable[str]) -> list[str]:
    """The columns in their own order, unless the model has other labels for them."""
    if model.emitted_labels:
        wanted = listing(model.emitted_labels)
        raise DataError(f"The data need the columns {wanted}, and have {listing(columns)}.")
    return list(columns)


def _numbers(parts: list[Any]) -> Any:
    """A row per step. Text is read as in any other table, with its decimal commas."""
    arrays = [
        Column(str(cells.name), cells).numbers()
        if cells.dtype.kind == "O" and pd.api.types.infer_dtype(cells) == "string"
        else cells.to_numpy()
        for cells in parts
    ]
    return pd.DataFrame(dict(enumerate(arrays))).to_numpy() if arrays[1:] else arrays[0]


def _discrete(model: TemporalModel, rows: Dataset) -> Dataset:
    hint = " Or model them as numbers, with emission=Gaussian() or emission=Poisson()."
    return rows.require_discrete("this model", hint * isinstance(model, HMM))


def states_found(model: TemporalModel, variable: str, pieces: Iterable[Cells]) -> States:
    """The states that a variable shows in all the sequences together."""
    cells = [unwrapped(cell) for piece in pieces for cell in piece.by_variable.get(variable, ())]
    if not cells:
        raise DataError(f"{variable} is never observed, so the model must declare its states.")
    rows = read_data({variable: cells}, {variable: None})
    return _discrete(model, rows).domain[variable]
