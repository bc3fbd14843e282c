"""A target's posterior for every row of a table, and how well that matches what was recorded."""

import warnings
from typing import Any, cast

import numpy as np
import pandas as pd

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.cells import folded
from pgm_widgets.core.domain import state_index
from pgm_widgets.core.errors import DataError, SettingError, listing
from pgm_widgets.io.data import Dataset, read_data, read_frame
from pgm_widgets.io.data.row_labels import has_row_labels, is_in_order, places_of
from pgm_widgets.learning.counts import check_cases
from pgm_widgets.learning.predicting import posteriors
from pgm_widgets.models.static import DiscreteModel, StaticModel, require_static

_Z_95 = 1.959964
_OF_A_NUMBER = ("mean", "std")


def predict(
    model: StaticModel,
    data: Any,
    target: str,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """P(target | the row's other cells), with a column per state and the index of `data`.

    A continuous target gets the columns "mean" and "std" of its posterior.

    Missing cells are summed out, and the target's own column is ignored. A row whose cells are
    impossible together gets NaN; a warning and `attrs["impossible"]` give its index.
    `attrs["unused"]` lists the columns that belong to no variable, and `attrs["hidden"]` the
    variables that no row has. Where there are both, a warning says so. `separator`, `encoding` and
    `sheet` say how to read a file, as in `read_data`.

    >>> import pgm_widgets as pgm
    >>> rows = pd.DataFrame({"Wet": ["yes", "yes"], "Sprinkler": [None, "yes"]})
    >>> predict(pgm.example("lawn"), rows, "Rain")["yes"].round(3).tolist()
    [0.708, 0.32]
    """
    frame = posteriors_by_row(
        model, data, target, separator=separator, encoding=encoding, sheet=sheet
    )
    if (unused := frame.attrs["unused"]) and (hidden := frame.attrs["hidden"]):
        warnings.warn(
            f"The data say nothing of {listing(hidden)}, while these columns were not used: "
            f"{listing(map(repr, unused))}. Rename any that belong to a variable.",
            stacklevel=2,
        )
    if impossible := frame.attrs["impossible"]:
        rows = listing(map(repr, impossible))
        warnings.warn(f"These rows are impossible in the model, and get NaN: {rows}.", stacklevel=2)
    return frame


def posteriors_by_row(
    model: StaticModel,
    data: Any,
    target: str,
    *,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """`predict`, for a caller that reports the impossible rows itself."""
    require_static(model, "predict")
    model.require_complete()
    if model.is_decision_problem:
        cast(DiscreteModel, model).flat  # noqa: B018 (its error names what to predict from)
    name = model.variables[model.domain.index(target)]
    others = {other: states for other, states in model.domain.items() if other != name}
    cells = read_frame(data, model.variables, separator=separator, encoding=encoding, sheet=sheet)
    # Without the target's column, which could pass for another variable's, misspelt.
    recorded = [
        column
        for column in cells
        if folded(str(column)) == folded(name) and str(column) not in others
    ]
    measured = [other for other in model.continuous if other != name]
    given = cells.drop(columns=recorded) if recorded else cells
    rows = read_data(given, others, continuous=measured)
    frame = pd.DataFrame(
        posteriors(model, _with_target(rows, model, name), name),
        index=cells.index if has_row_labels(data) else None,
        columns=pd.Index(model.states(name) or _OF_A_NUMBER, name=name),
    )
    frame.attrs["impossible"] = frame.index[frame.iloc[:, 0].isna()].tolist()
    frame.attrs["continuous"] = name in model.continuous
    frame.attrs["unused"] = [
        report.name for report in rows.columns if report.role in ("unused", "counts")
    ]
    frame.attrs["hidden"] = list(rows.hidden)
    frame.attrs["file"] = "".join(str(report) for report in rows.columns if report.role == "file")
    frame.attrs["by_position"] = not has_row_labels(data)
    return frame


def _with_target(rows: Dataset, model: StaticModel, target: str) -> Dataset:
    """Rows of all the model's variables, in which the target's cells are missing."""
    codes, numbers = np.insert(rows.codes, model.domain.index(target), -1, axis=1), rows.numbers
    if target in model.continuous:
        numbers = np.insert(numbers, model.continuous.index(target), np.nan, axis=1)
    return Dataset(model.domain, codes, rows.weights, (), model.continuous, numbers)


def confusion_matrix(
    predictions: pd.DataFrame,
    data: Any,
    *,
    weights: Any = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """Count the rows by their recorded state (down) and their most probable state (across).

    `predictions` comes from `predict`, and `data` has the target's column. Rows with no recorded
    state or no prediction are left out. `attrs["accuracy"]` is the share on the diagonal.
    The options are those of `read_data`.

    >>> import pgm_widgets as pgm
    >>> rows = pd.DataFrame({"Wet": ["yes", "yes", "no"], "Rain": ["yes", "no", "no"]})
    >>> confusion_matrix(pgm.predict(pgm.example("lawn"), rows, "Rain"), rows).values.tolist()
    [[1, 1], [0, 1]]
    """
    file = {"separator": separator, "encoding": encoding, "sheet": sheet}
    probs, actual, cases = scored_rows(predictions, data, weights, file)
    states = predictions.columns
    counts = np.zeros((len(states), len(states)), cases.dtype)
    np.add.at(counts, (actual, probs.argmax(axis=1)), cases)
    matrix = pd.DataFrame(counts, states.rename("recorded"), states.rename("predicted"))
    matrix.attrs["accuracy"] = float(counts.trace() / counts.sum())
    return matrix


def calibration(
    predictions: pd.DataFrame,
    data: Any,
    state: str,
    bins: int = 10,
    *,
    weights: Any = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> pd.DataFrame:
    """How often `state` was recorded, among rows with about the same prediction for it.

    There is a row per occupied bin of equal width: its number of `rows`, their mean `predicted`
    probability, the `observed` share, and that share's 95% Wilson interval, `low` to `high`.
    """
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= 10_000:
        raise SettingError(f"bins must be a whole number from 1 to 10,000, not {bins!r}.")
    file = {"separator": separator, "encoding": encoding, "sheet": sheet}
    probs, actual, cases = scored_rows(predictions, data, weights, file)
    column = state_index(str(predictions.columns.name), tuple(predictions.columns), state)
    pairs = pd.DataFrame({"predicted": probs[:, column], "observed": actual == column})
    pairs = pairs.mul(cases, axis=0).assign(rows=cases)
    groups = pairs.groupby(np.minimum(probs[:, column] * bins, bins - 1).astype(int))
    sums = groups.sum().reset_index(drop=True)
    frame = sums.div(sums["rows"], axis=0).assign(rows=sums["rows"])
    share, widening = frame["observed"], _Z_95**2 / frame["rows"]
    centre = (share + widening / 2) / (1 + widening)
    half = np.sqrt(widening * share * (1 - share) + widening**2 / 4) / (1 + widening)
    return frame.assign(low=(centre - half).clip(0, share), high=(centre + half).clip(share, 1))


def _places(predictions: pd.DataFrame, labels: "pd.Index[Any] | None") -> Ints:
    """Which row of the data each prediction is about, given the data's index if they have one."""
    index = predictions.index
    if not predictions.attrs.get("by_position"):
        if labels is not None:
            return places_of(index, labels, "the data")
        if is_in_order(index):
            return np.arange(len(index))
    elif labels is None or (len(labels) == len(index) and is_in_order(labels)):
        # The index of such predictions counts the rows, however they were sorted since.
        return places_of(index, pd.RangeIndex(len(index)), "the data")
    raise DataError(
        "The predictions and the data cannot be matched: only one of them came with an index, "
        "and it does not list the rows in order. Give the same table to predict() and here."
    )


def scored_rows(
    predictions: pd.DataFrame, data: Any, weights: Any, file: dict[str, Any]
) -> tuple[Floats, Ints, Floats | Ints]:
    """The probabilities, the recorded state and the weight of each row that has all three."""
    if not isinstance(predictions, pd.DataFrame) or predictions.columns.name is None:
        raise SettingError(
            "The first argument must be the frame that predict() returns, or a Classifier's "
            "predict_frame()."
        )
    target = str(predictions.columns.name)
    if predictions.attrs.get("continuous"):
        raise SettingError(
            f"{target} is continuous, and has no states to count. Compare the column 'mean' with "
            f"the data, or see cross_validate(..., target={target!r}).rmse."
        )
    if isinstance(data, np.ndarray | list) and len(data) and np.isscalar(data[0]):
        data = {target: data}
    data = data.to_frame(target) if isinstance(data, pd.Series) else data
    frame = read_frame(data, [target], **file) if has_row_labels(data) else None
    places = _places(predictions, None if frame is None else frame.index)
    declared = {target: list(predictions.columns)}
    rows = read_data(data if frame is None else frame, declared, weights=weights, **file)
    if frame is None and len(rows) != len(predictions):
        raise DataError(f"There are {len(predictions):,} predictions for {len(rows):,} rows.")
    check_cases(rows.total, rows.columns)
    rows = rows.take(places)
    probs, actual = predictions.to_numpy(np.float64), rows.codes[:, 0].astype(np.int64)
    if not (scored := (actual >= 0) & (rows.weights > 0) & ~np.isnan(probs).any(axis=1)).any():
        raise DataError(f"No row has both a prediction and a recorded state of {target}.")
    cases = rows.weights[scored]
    is_whole = (cases == cases.round()).all()
    return probs[scored], actual[scored], cases.astype(np.int64) if is_whole else cases
