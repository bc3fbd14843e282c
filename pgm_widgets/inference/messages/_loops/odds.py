"""`pair_messages` for two states and the parallel schedule, many factors to an instruction.

A message is one number, its odds: it stands for (1, odds). `odds[0, f]` goes to the earlier
variable of factor f and `odds[1, f]` to the later, so neighbouring factors lie side by side.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats, any_int
from pgm_widgets.core.jit import innermost, kernel, lean_kernel
from pgm_widgets.core.simd import entry, filled, load, maximum, multiply
from pgm_widgets.inference.messages._loops.pair_messages import Indices, largest_entry, times

# Factors are taken a block at a time. A term of a mild table is within 1e12 of 1, so a lane's
# share of a block can be multiplied out unchecked.
_LANES = tuple(range(8))
_BLOCK = 16 * len(_LANES)


class OddsGraph(NamedTuple):
    """Edge e is at `place[e]` of the flattened odds, and `ends` has the variable of each place.

    `tables[2 * x + y, f]` is factor f's entry for x at its earlier variable and y at its later.
    """

    edge_start: Indices
    place: Indices
    ends: Indices
    tables: Floats


@lean_kernel
def update_beliefs(
    graph: OddsGraph, local: Floats, odds: Floats, beliefs: Floats, first: int, last: int
) -> float:
    """Write some variables' beliefs, and return the sum of their log normalisers."""
    product, log_rest = 1.0, 0.0
    for position in range(first, last):
        variable = np.uint32(position)
        off, on = local[variable, 0], local[variable, 1]
        for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            on *= odds.flat[graph.place[edge]]
        scale = 1 / (off + on)
        beliefs[variable, 0], beliefs[variable, 1] = off * scale, on * scale
        product, log_rest = times(product, log_rest, off + on)
    return log_rest + np.log(product)


@innermost
def _message(
    table: tuple[float, float, float, float], off: float, on: float, maximize: bool
) -> tuple[float, float]:
    if maximize:
        return max(table[0] * off, table[2] * on), max(table[1] * off, table[3] * on)
    return table[0] * off + table[2] * on, table[1] * off + table[3] * on


@innermost
def _damped(new: tuple[float, float], old: float, damping: float) -> tuple[float, float]:
    """The odds of the mixture of the normalised messages, and the distance between them."""
    new_total, old_total = new[0] + new[1], 1 + old
    fresh, kept = (1 - damping) * old_total, damping * new_total
    distance = abs(new[1] - old * new[0]) / (new_total * old_total)
    return (fresh * new[1] + kept * old) / (fresh * new[0] + kept), distance


@kernel
def visit_factors(
    graph: OddsGraph,
    odds: Floats,
    beliefs: Floats,
    target: Floats,
    damping: float,
    maximize: bool,
    first: int,
    last: int,
) -> tuple[float, float]:
    """Write some factors' next odds to `target`. Return their Bethe terms and largest residual."""
    product, log_rest, largest = 1.0, 0.0, filled(0.0, _LANES)
    ends, tables = graph.ends, graph.tables
    near = np.empty((6, _BLOCK))
    terms, changes = near[4], near[5]
    for begin in range(first, last, _BLOCK):
        count, offset = np.uint32(min(_BLOCK, last - begin)), np.uint32(begin)
        # Scattered reads have a loop of their own, or the next would not be vectorised.
        for at in range(count):
            one, other = ends[0, offset + at], ends[1, offset + at]
            near[0, at], near[1, at] = beliefs[one, 0], beliefs[one, 1]
            near[2, at], near[3, at] = beliefs[other, 0], beliefs[other, 1]
        for at in range(count):
            f = offset + at
            to_one, to_other = odds[0, f], odds[1, f]
            # Each variable's belief without this factor's message, times that message's odds.
            one_off, one_on = near[0, at] * to_one, near[1, at]
            other_off, other_on = near[2, at] * to_other, near[3, at]
            table = tables[0, f], tables[1, f], tables[2, f], tables[3, f]
            transposed = table[0], table[2], table[1], table[3]
            onward = _message(table, one_off, one_on, maximize)
            back = _message(transposed, other_off, other_on, maximize)
            target[0, f], back_change = _damped(back, to_one, damping)
            target[1, f], onward_change = _damped(onward, to_other, damping)
            changes[at] = max(back_change, onward_change)
            terms[at] = (onward[0] * other_off + onward[1] * other_on) / (to_one * to_other)
        for spare in range(count, _BLOCK):
            terms[spare], changes[spare] = 1.0, 0.0
        products = filled(1.0, _LANES)
        for row in range(_BLOCK // len(_LANES)):
            products = multiply(products, load(terms, row, _LANES))
            largest = maximum(largest, load(changes, row, _LANES))
        for lane in range(len(_LANES)):
            product, log_rest = times(product, log_rest, entry(products, lane))
    return log_rest + np.log(product), largest_entry(largest, len(_LANES))


@kernel
def visit_all(
    graph: OddsGraph,
    local: Floats,
    odds: Floats,
    beliefs: Floats,
    target: Floats,
    damping: float,
    maximize: bool,
) -> tuple[float, float]:
    """`update_beliefs`, then `visit_factors`: on a small model a call costs as much as its work."""
    first, factors = any_int(0), odds.shape[1]
    total = update_beliefs(graph, local, odds, beliefs, first, len(beliefs))
    terms, residual = visit_factors(graph, odds, beliefs, target, damping, maximize, first, factors)
    return total + terms, residual
