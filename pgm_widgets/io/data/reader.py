"""`read_data`: a table and its options, as a `Dataset`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import FILE_OPTIONS, listed
from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.cells import folded, interval_states
from pgm_widgets.core.domain import Domain, States, StatesLike
from pgm_widgets.core.errors import DataError, SettingError, listing, suggestion
from pgm_widgets.core.lazy import pd
from pgm_widgets.io.data.bins import choose_cuts
from pgm_widgets.io.data.columns import Column
from pgm_widgets.io.data.dataset import MISSING, ColumnReport, Dataset, FileNotes
from pgm_widgets.io.data.frames import read_frame
from pgm_widgets.io.data.row_labels import has_row_labels
from pgm_widgets.io.data.table import Table
from pgm_widgets.models.base import Model

READING_OPTIONS = ("weights", "bins", "states", "continuous", "discrete", "columns", *FILE_OPTIONS)

Bins = int | Mapping[str, Any]
StatesByName = Mapping[Any, StatesLike]


def read_data(
    data: Any,
    declared: StatesByName | Model | None = None,
    *,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
    continuous: Iterable[str] | None = None,
    discrete: Iterable[str] | None = None,
    columns: Iterable[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    optional: Collection[str] = (),
) -> Dataset:
    """Read a frame or a file as rows of states and numbers.

    `declared` gives the variables: it is a model, or their states. Otherwise they are `columns`, or
    all columns. States that neither `declared` nor `states` lists are taken from the data, but a
    column of many different numbers is continuous. `continuous` and `discrete` overrule that.
    `weights` is a column's name or a number per row. `bins` cuts numeric columns: by name, into a
    number of bins or at a list of cut points. A bare number serves every measurement.
    `separator`, `encoding` and `sheet` overrule what is found for a file. A declared variable
    that has no column is hidden, and must have its states declared unless it is `optional`.

    >>> read_data({"Wet": ["Yes", "no", "?"], "Day": [1, 2, 3]}, {"Wet": ["no", "yes"]})
    Dataset: 3 rows, 1 variable
      Wet: states no and yes; 1 missing cell; read 'Yes' as yes and '?' as missing
      Day: not used
    """
    numeric, labelled = _names("continuous", continuous), _names("discrete", discrete)
    if isinstance(declared, Model):
        numeric = [*declared.continuous, *numeric]
        declared = declared.domain
    measured: Collection[str] = ()
    if isinstance(data, Dataset):
        options, measured = (weights, bins, states, discrete, columns), data.continuous
        plain = all(option is None for option in (*options, separator, encoding, sheet))
        plain = plain and set(numeric) <= set(measured)
        if plain and (declared is None or data.domain == Domain.of(declared)):
            return data
        weights = data.weights if weights is None else weights
    if not isinstance(states, Mapping | None):
        raise SettingError(f"states takes a dict of lists by variable, not {states!r}.")
    chosen = None if columns is None else _names("columns", columns)
    described = [*map(str, states or ()), *_named(bins), *numeric, *labelled]
    named = [*map(str, declared or ()), *described, *(chosen or ())]
    named += [weights] if isinstance(weights, str) else []
    frame = read_frame(data, named, separator=separator, encoding=encoding, sheet=sheet)
    notes = FileNotes.of(frame)
    if notes and notes.unnamed and declared is None and columns is None:
        raise DataError(f"{notes.unnamed} Name it, remove any title, or pass columns=[...].")
    table = Table(_with_index_columns(frame, named, grouped=declared is None))
    row_weights = table.weights(weights, has_row_labels(data))
    if weights is None:
        table.notice_counts(named)
    if declared is None:
        cuts_all = bins is not None and not isinstance(bins, Mapping)
        declared = dict.fromkeys(table.variables(chosen, [*described, *measured], cuts_all))
    elif columns is not None:
        raise SettingError("columns= is for data without a model: a model names its own columns.")
    wanted = _with_states(Domain.of(declared), Domain.of(states or {}))
    _check_kinds(wanted, numeric, labelled, _named(bins))
    sources = table.sources(wanted, {*optional, *numeric})
    # Declared states would refuse a line that is not data. Otherwise it would add states.
    if notes and notes.doubt and not all(wanted[name] or name in numeric for name in sources):
        raise DataError(notes.doubt)
    unsettled = [name for name in sources if not (wanted[name] or name in numeric + labelled)]
    measured = [name for name in unsettled if name in measured or sources[name].is_continuous]
    wanted |= _binned_states(wanted, sources, bins, measured, row_weights)
    for name in unsettled:
        if not (wanted[name] or name in measured):
            sources[name].refuse_strays()
    numeric += [name for name in measured if not (wanted[name] or sources[name].is_identifier)]
    return _encoded(wanted, set(numeric), sources, row_weights, table.other_reports())


def _encoded(
    wanted: Mapping[str, States],
    numeric: Collection[str],
    sources: Mapping[str, Column],
    row_weights: Floats,
    other_reports: list[ColumnReport],
) -> Dataset:
    continuous = tuple(name for name in wanted if name in numeric)
    numbers = np.empty((len(row_weights), len(continuous)), order="F")
    number_columns = dict(zip(continuous, numbers.T, strict=True))
    codes = np.full((len(row_weights), len(wanted)), MISSING, np.int16, order="F")
    reports = []
    for position, (name, known) in enumerate(wanted.items()):
        if (column := sources.get(name)) is None:
            report = ColumnReport(name, "hidden", known, len(codes), is_continuous=name in numeric)
            if name in numeric:
                number_columns[name][:] = np.nan
        elif name in numeric:
            number_columns[name][:], report = column.measured(name)
            codes[:, position] = MISSING * np.isnan(number_columns[name]) if report.missing else 0
        else:
            codes[:, position], report = column.coded(name, known or column.found_states())
        reports.append(report)
    domain = Domain(tuple(wanted), tuple(report.states for report in reports))
    return Dataset(domain, codes, row_weights, (*reports, *other_reports), continuous, numbers)


def _with_index_columns(frame: "pd.DataFrame", named: list[str], grouped: bool) -> "pd.DataFrame":
    """Make columns of the index's levels that are `named`, and if `grouped`, of grouping."""
    asked, present = set(map(folded, named)), {folded(str(name)) for name in frame.columns}
    for name in frame.columns.names:
        if name is not None and folded(str(name)) in asked and name not in frame.columns:
            raise DataError(
                f"The data are a cross-table, with a column for each state of {name}. Give a row "
                "for each case, or table.stack().rename('count') with weights='count'."
            )
    # value_counts() and groupby().size() leave every variable there.
    takes_all = grouped and frame.index.nlevels > 1 and frame.shape[1] == 1
    levels = {folded(str(name)) for name in frame.index.names if name is not None}
    if list(frame.columns) == [0] and "0" not in asked and levels and (takes_all or levels & asked):
        frame = frame.rename(columns={0: "count"})  # groupby().size() gives its counts no name.
    for position, name in enumerate(frame.index.names):
        key = folded(str(name))
        if name is not None and key not in present and (takes_all or key in asked):
            frame = frame.assign(**{str(name): frame.index.get_level_values(position)})
    return frame


def _names(option: str, given: Any) -> list[str]:
    return list(map(str, listed(option, given)))


def _check_kinds(
    wanted: Mapping[str, States], continuous: list[str], discrete: list[str], cut: Collection[str]
) -> None:
    for option, names in ("continuous", continuous), ("discrete", discrete):
        for name in names:
            if name not in wanted:
                raise SettingError(f"{option}= names {name!r}.{suggestion(name, wanted)}")
    for name in continuous:
        if wanted[name] or name in cut or name in discrete:
            other = "have states" if wanted[name] else "have bins" if name in cut else "be discrete"
            raise SettingError(f"{name} is continuous, so it cannot also {other}.")


def _named(bins: Any) -> Mapping[str, Any]:
    return {str(name): cuts for name, cuts in bins.items()} if isinstance(bins, Mapping) else {}


def _with_states(declared: Domain, given: Domain) -> dict[str, States]:
    for name, states in given.items():
        if name not in declared:
            raise SettingError(f"states= names {name!r}.{suggestion(name, declared)}")
        if declared[name] not in ((), states):
            raise SettingError(f"The model already declares other states for {name}.")
    return {**declared, **given}


def _binned_states(
    wanted: Mapping[str, States],
    sources: Mapping[str, Column],
    bins: Any,
    measured: Iterable[str],
    weights: Floats,
) -> dict[str, States]:
    asked = dict(_named(bins))
    for name in asked:
        if name not in sources:
            raise SettingError(f"bins= names {name!r}.{suggestion(name, sources)}")
    if bins is not None and not isinstance(bins, Mapping):
        asked = dict.fromkeys(measured, bins)
    binned = {}
    for name, cuts in asked.items():
        binned[name] = interval_states(choose_cuts(name, cuts, sources[name].numbers(), weights))
        if wanted[name] not in ((), binned[name]):
            raise SettingError(f"{name} already has the states {listing(wanted[name])}: no bins.")
    return binned
