"""How well predictions match what was recorded."""

from typing import Any

import numpy as np
import pandas as pd

from pgm_widgets.core.domain import state_index
from pgm_widgets.core.errors import DataError, SettingError
from pgm_widgets.io.data import read_data, read_frame
from pgm_widgets.kernels.arrays import Floats, Ints

_Z_95 = 1.959964


def confusion_matrix(predictions: pd.DataFrame, data: Any) -> pd.DataFrame:
    """Count the rows by their recorded state (down) and their most probable state (across).

    `predictions` comes from `predict`, and `data` has the target's column. Rows with no recorded
    state or no prediction are left out. `attrs["accuracy"]` is the share on the diagonal.

    >>> import pgm_widgets as pgm
    >>> rows = pd.DataFrame({"Wet": ["yes", "yes", "no"], "Rain": ["yes", "no", "no"]})
    >>> confusion_matrix(pgm.predict(pgm.example("lawn"), rows, "Rain"), rows).values.tolist()
    [[1, 1], [0, 1]]
    """
    probs, actual = _scored(predictions, data)
    states = predictions.columns
    counts = np.zeros((len(states), len(states)), np.int64)
    np.add.at(counts, (actual, probs.argmax(axis=1)), 1)
    matrix = pd.DataFrame(counts, states.rename("recorded"), states.rename("predicted"))
    matrix.attrs["accuracy"] = float(counts.trace() / counts.sum())
    return matrix


def calibration(predictions: pd.DataFrame, data: Any, state: str, bins: int = 10) -> pd.DataFrame:
    """How often `state` was recorded, among rows with about the same prediction for it.

    There is a row per occupied bin of equal width: its number of `rows`, their mean `predicted`
    probability, the `observed` share, and that share's 95% Wilson interval, `low` to `high`.
    """
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= 10_000:
        raise SettingError(f"bins must be a whole number from 1 to 10,000, not {bins!r}.")
    probs, actual = _scored(predictions, data)
    column = state_index(str(predictions.columns.name), tuple(predictions.columns), state)
    pairs = pd.DataFrame({"predicted": probs[:, column], "observed": actual == column})
    groups = pairs.groupby(np.minimum(probs[:, column] * bins, bins - 1).astype(int))
    frame = groups.mean().assign(rows=groups.size()).reset_index(drop=True)
    share, widening = frame["observed"], _Z_95**2 / frame["rows"]
    centre = (share + widening / 2) / (1 + widening)
    half = np.sqrt(widening * share * (1 - share) + widening**2 / 4) / (1 + widening)
    return frame.assign(low=(centre - half).clip(0, share), high=(centre + half).clip(share, 1))


def _scored(predictions: pd.DataFrame, data: Any) -> tuple[Floats, Ints]:
    """The probabilities and the recorded state of each row that has both."""
    if not isinstance(predictions, pd.DataFrame) or predictions.columns.name is None:
        raise SettingError("The first argument must be the frame that predict() returns.")
    target = str(predictions.columns.name)
    frame = data.to_frame(target) if isinstance(data, pd.Series) else read_frame(data)
    if isinstance(data, pd.Series | pd.DataFrame) and not frame.index.equals(predictions.index):
        if not (frame.index.is_unique and predictions.index.isin(frame.index).all()):
            raise DataError("The data do not have the index of the predictions.")
        frame = frame.loc[predictions.index]
    if len(frame) != len(predictions):
        raise DataError(f"There are {len(predictions):,} predictions for {len(frame):,} rows.")
    actual = read_data(frame, {target: list(predictions.columns)}).codes[:, 0].astype(np.int64)
    probs = predictions.to_numpy(np.float64)
    if not (scored := (actual >= 0) & ~np.isnan(probs).any(axis=1)).any():
        raise DataError(f"No row has both a prediction and a recorded state of {target}.")
    return probs[scored], actual[scored]
