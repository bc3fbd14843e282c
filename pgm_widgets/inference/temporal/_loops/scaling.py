"""From log likelihoods to the scaled likelihoods that the forward pass multiplies."""

from math import factorial

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import kernel
from pgm_widgets.inference.temporal._loops.chain import FLOOR

_DEEPEST = float(-np.log(FLOOR))
# exp(-x) at each eighth, and enough of its series to reach the last digit in between. This is
# about twice as fast as NumPy's exp, which would be the dearest part of an E-step.
_PER_UNIT = 8
_POWERS = np.exp(-np.arange(_PER_UNIT * _DEEPEST + 1) / _PER_UNIT)
_SERIES = tuple(1 / factorial(power) for power in range(8, -1, -1))


@kernel
def exponentiate_rows(logs: Floats, shifts: Floats) -> None:
    """Move each row's largest entry into `shifts`, and replace the row by exp(row - shift).

    What is possible at all is raised to FLOOR.
    """
    for t in range(np.uint64(len(logs))):
        largest = -np.inf
        for state in range(np.uint64(logs.shape[1])):
            largest = logs[t, state] if logs[t, state] > largest else largest
        shifts[t] = largest = largest if largest > -np.inf else 0.0
        for state in range(np.uint64(logs.shape[1])):
            logs[t, state] -= largest
    # One long loop is vectorised, where many over a few states are not.
    entries = logs.reshape(logs.size)
    for place in range(np.uint64(len(entries))):
        depth = -entries[place] if entries[place] > -_DEEPEST else _DEEPEST
        nearest = np.int32(depth * _PER_UNIT + 0.5)
        rest, series = nearest / _PER_UNIT - depth, 0.0
        for coefficient in _SERIES:
            series = series * rest + coefficient
        power = _POWERS[np.uint32(nearest)] * series
        entries[place] = power if entries[place] > -np.inf else 0.0
