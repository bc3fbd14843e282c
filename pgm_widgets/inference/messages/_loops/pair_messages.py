"""Belief propagation without logs, on pairs whose tables are too mild for anything to underflow.

Messages and beliefs have a row each. Indices are unsigned, to spare tests for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import innermost, lean_kernel
from pgm_widgets.core.simd import (
    add,
    divide,
    entry,
    filled,
    flip,
    load,
    maximum,
    multiply,
    store,
    subtract,
    total,
)

Indices = NDArray[np.uint32]


class PairGraph(NamedTuple):
    """The edges of a `MessageGraph` whose factors are pairs and whose variables have k states.

    `tables[table[e]]` has a row for each state of `sender[e]`; `reverse[e]` is the edge back.
    `backward` has an edge of each factor, that to its earlier variable, in rising order.
    `states` is 0, ..., k - 1. A tuple's length is part of its type, so kernels are compiled per k.
    """

    edge_start: Indices
    receiver: Indices
    sender: Indices
    reverse: Indices
    backward: Indices
    table: Indices
    tables: Floats
    states: tuple[int, ...]


@innermost
def _belief(
    pairs: PairGraph, local: Floats, messages: Floats, beliefs: Floats, variable: Any
) -> float:
    """Write a variable's belief, and return its normaliser."""
    product = load(local, variable, pairs.states)
    for edge in range(pairs.edge_start[variable], pairs.edge_start[variable + 1]):
        product = multiply(product, load(messages, edge, pairs.states))
    normalizer = total(product)
    store(beliefs, variable, multiply(product, 1 / normalizer))
    return normalizer


@innermost
def _heard(pairs: PairGraph, messages: Floats, beliefs: Floats, edge: Any, to_scale: bool) -> Any:
    """The sender's belief without the message back along `edge`, or some multiple of that."""
    belief = load(beliefs, pairs.sender[edge], pairs.states)
    back = load(messages, pairs.reverse[edge], pairs.states)
    # With two states, the division would take much of the time.
    if len(pairs.states) == 2 and not to_scale:
        return multiply(belief, flip(back))
    return divide(belief, back)


@innermost
def _message(pairs: PairGraph, heard: Any, edge: Any, maximize: bool) -> Any:
    """The table, summed or maximised against what the sender has heard from elsewhere."""
    like, first_row = pairs.states, pairs.table[edge] * len(pairs.states)
    message = multiply(load(pairs.tables, first_row, like), entry(heard, 0))
    if maximize:
        for state in range(1, len(like)):
            row = load(pairs.tables, first_row + state, like)
            message = maximum(message, multiply(row, entry(heard, state)))
    else:
        for state in range(1, len(like)):
            row = load(pairs.tables, first_row + state, like)
            message = add(message, multiply(row, entry(heard, state)))
    return message


@innermost
def _accept(
    pairs: PairGraph, messages: Floats, target: Floats, edge: Any, new: Any, damping: float
) -> Any:
    """Normalise and damp a message. Return how far each entry would have moved undamped."""
    new, old = multiply(new, 1 / total(new)), load(messages, edge, pairs.states)
    store(target, edge, add(multiply(new, 1 - damping), multiply(old, damping)))
    return maximum(subtract(new, old), subtract(old, new))


@innermost
def largest_entry(row: Any, count: int) -> float:
    largest = 0.0
    for at in range(count):
        largest = max(largest, entry(row, at))
    return largest


@innermost
def times(product: float, log_rest: float, term: float) -> tuple[float, float]:
    """Extend a long product, taking a log only when it is about to leave the range of floats."""
    product *= term
    if 1e-100 < product < 1e100:
        return product, log_rest
    return 1.0, log_rest + np.log(product)


@lean_kernel
def send(
    pairs: PairGraph,
    local: Floats,
    messages: Floats,
    beliefs: Floats,
    start: int,
    stop: int,
    step: int,
    damping: float,
    maximize: bool,
) -> float:
    """As `log_messages.send` in place, for a range of edges whose `step` is 1 or -1."""
    changes = filled(0.0, pairs.states)
    for position in range(start, stop, step):
        edge = np.uint32(position)
        new = _message(pairs, _heard(pairs, messages, beliefs, edge, False), edge, maximize)
        changes = maximum(changes, _accept(pairs, messages, messages, edge, new, damping))
        # A variable's edges are consecutive, so its belief can wait for the last of them.
        receiver = pairs.receiver[edge]
        final = pairs.edge_start[receiver] if step < 0 else pairs.edge_start[receiver + 1] - 1
        if edge == final:
            _belief(pairs, local, messages, beliefs, receiver)
    return largest_entry(changes, len(pairs.states))


@lean_kernel
def update_beliefs(
    pairs: PairGraph, local: Floats, messages: Floats, beliefs: Floats, first: int, last: int
) -> float:
    """Write some variables' beliefs, and return the sum of their log normalisers."""
    product, log_rest = 1.0, 0.0
    for variable in range(first, last):
        normalizer = _belief(pairs, local, messages, beliefs, np.uint32(variable))
        product, log_rest = times(product, log_rest, normalizer)
    return log_rest + np.log(product)


@lean_kernel
def visit_factors(
    pairs: PairGraph,
    messages: Floats,
    beliefs: Floats,
    target: Floats,
    damping: float,
    maximize: bool,
    first: int,
    last: int,
) -> tuple[float, float]:
    """Write some factors' next messages to `target`, unless it is empty.

    Return the sum of their terms as in `log_messages.bethe_terms`, and the largest residual.
    """
    product, log_rest, changes = 1.0, 0.0, filled(0.0, pairs.states)
    for factor in range(first, last):
        edge = pairs.backward[np.uint32(factor)]
        new = _message(pairs, _heard(pairs, messages, beliefs, edge, True), edge, maximize)
        back = pairs.reverse[edge]
        heard = _heard(pairs, messages, beliefs, back, True)
        product, log_rest = times(product, log_rest, total(multiply(new, heard)))
        if len(target):
            changes = maximum(changes, _accept(pairs, messages, target, edge, new, damping))
            new = _message(pairs, heard, back, maximize)
            changes = maximum(changes, _accept(pairs, messages, target, back, new, damping))
    return log_rest + np.log(product), largest_entry(changes, len(pairs.states))
