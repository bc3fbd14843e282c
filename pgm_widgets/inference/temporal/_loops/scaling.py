"""From log likelihoods to the scaled likelihoods that the forward pass multiplies."""

from decimal import Context, Decimal
from math import factorial, log

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import innermost, kernel
from pgm_widgets.inference.temporal._loops.chain import FLOOR, Unroll

DEEPEST = float(-np.log(FLOOR))
# Enough of the series of exp to reach the last digit between two powers of 2. This is several times
# as fast as NumPy's exp, which would be the dearest part of an E-step.
_SERIES = tuple(1 / factorial(power) for power in range(13, -1, -1))
# log 2 in two parts, the first so short that its multiples are exact.
_LOG_TWO = round(log(2) * 2**32) / 2**32
_REST_OF_LOG_TWO = float(Context().subtract(Context(prec=40).ln(2), Decimal.from_float(_LOG_TWO)))
# A float's exponent is stored with this added, above so many bits.
_BIAS, _FRACTION_BITS = 1023, 52


@innermost
def floored_exp(power: float) -> float:
    """max(exp(power), FLOOR), for a power of 0 or less, in a form that loops can vectorise."""
    depth = -power if power > -DEEPEST else DEEPEST
    halvings = np.int32(depth / _LOG_TWO + 0.5)
    rest, series = halvings * _LOG_TWO - depth, 0.0
    # It is never below -1, but asking keeps the compiler from adding the two parts first.
    rest = (rest if rest > -1 else -1.0) + halvings * _REST_OF_LOG_TWO
    for coefficient in _SERIES:
        series = series * rest + coefficient
    return series * np.int64((_BIAS - np.int64(halvings)) << _FRACTION_BITS).view(np.float64)


@kernel
def exponentiate_rows(unroll: Unroll, logs: Floats, shifts: Floats) -> None:
    """Move each row's largest entry into `shifts`, and replace the row by exp(row - shift).

    What is possible at all is raised to FLOOR.
    """
    size = np.uint64(len(unroll) or logs.shape[1])
    for t in range(np.uint64(len(logs))):
        largest = -np.inf
        for state in range(size):
            largest = logs[t, state] if logs[t, state] > largest else largest
        shifts[t] = largest = largest if largest > -np.inf else 0.0
        for state in range(size):
            logs[t, state] -= largest
    # One long loop is vectorised, where many over a few states are not.
    entries = logs.reshape(logs.size)
    for place in range(np.uint64(len(entries))):
        likelihood = floored_exp(entries[place])
        entries[place] = likelihood if entries[place] > -np.inf else 0.0
