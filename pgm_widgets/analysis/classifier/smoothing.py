"""Variances that a classifier can trust on new rows.

The most likely variance of a few cases is too small, and may be nothing. One measurement would then
overrule all other features.
"""

import numpy as np

from pgm_widgets.learning.continuous.equations import numbers_of
from pgm_widgets.learning.results import Fitted
from pgm_widgets.models.continuous.directed import GaussianNet
from pgm_widgets.models.continuous.normal import Normal

_IMAGINED_CASES = 2.0


def with_smoothed_variances(fitted: Fitted) -> GaussianNet:
    """Each row's variance, as if it had some more cases with the mean variance of all rows.

    The row's own cases count less one for each coefficient that was fitted to them.
    """
    net, normals = fitted.model, {}
    for name, by_state in fitted.cases.items():
        numbers, cases = numbers_of(net, name), by_state.ravel()
        squares, freedom = cases * numbers[:, -1], np.maximum(cases - (numbers.shape[1] - 1), 0)
        pooled = squares.sum() / cases.sum()
        smoothed = (squares + _IMAGINED_CASES * pooled) / (freedom + _IMAGINED_CASES)
        # A row without cases is the regression over all of them, and needs that one's variance.
        numbers[cases > 0, -1] = smoothed[cases > 0]
        parents = net.continuous_parents(name)
        normals[name] = Normal.from_numbers(numbers.reshape(*by_state.shape, -1), parents)
    return net.with_tables(normals)
