"""A target's posterior in every row of a `Dataset`."""

from dataclasses import replace
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.inference.exact.rows import RowsRun
from pgm_widgets.io.data import Dataset


def posteriors(model: Any, rows: Dataset, target: str) -> Floats:
    """By row, the target's probabilities, or its mean and standard deviation; NaN if impossible.

    The rows have the model's variables. The target's own cells are ignored.
    """
    codes = rows.codes.copy("K")
    codes[:, rows.domain.index(target)] = -1
    if model.continuous:
        numbers = np.where([name == target for name in rows.continuous], np.nan, rows.numbers)
        return _mixed_posteriors(model, replace(rows, codes=codes, numbers=numbers), target)
    members, groups = replace(rows, codes=codes).equal_rows()
    distinct = np.ascontiguousarray(codes)[members]
    return RowsRun(model, distinct, target=target).finish().probs[groups]


def _mixed_posteriors(model: Any, rows: Dataset, target: str) -> Floats:
    from pgm_widgets.learning.continuous.completions import inference_on
    from pgm_widgets.learning.continuous.fitting import as_directed

    answers = inference_on(as_directed(model), rows, target=target).finish()
    if target in model.continuous:
        return np.column_stack([answers.means, np.sqrt(answers.variances)])
    return answers.probs
