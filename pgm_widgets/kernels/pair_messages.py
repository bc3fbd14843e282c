"""Belief propagation without logs, on pairs whose tables are too mild for anything to underflow.

Indices are unsigned, which spares a test for negative ones at each use and lets loops vectorise.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.kernels.arrays import Floats, Ints
from pgm_widgets.kernels.jit import inner_loop, kernel
from pgm_widgets.kernels.message_graph import MessageGraph

Indices = NDArray[np.uint32]


class PairGraph(NamedTuple):
    """The edges of a `MessageGraph` whose factors are pairs and whose variables have k states.

    `tables[table[e]]` has a row for each state of `sender[e]`; `reverse[e]` is the edge back.
    `states` has the length k. A tuple's length is part of its type, so the kernels are compiled
    for that k, and their short loops cost nothing to enter. For a large k an array is better:
    its loops are vectorised where a tuple's would be unrolled.
    """

    edge_start: Indices
    receiver: Indices
    sender: Indices
    reverse: Indices
    table: Indices
    tables: Floats
    states: tuple[int, ...] | Ints


@kernel
def pair_edges(
    graph: MessageGraph, count: int, sender: Indices, reverse: Indices, table: Indices
) -> None:
    """Fill in a `PairGraph`'s edges, for tables that are followed by their transposes."""
    distinct = len(graph.tables) // (count * count)
    for factor in range(len(graph.table_start)):
        first, second = graph.scope_edges[2 * factor], graph.scope_edges[2 * factor + 1]
        sender[first], sender[second] = graph.edge_variable[second], graph.edge_variable[first]
        reverse[first], reverse[second] = second, first
        table[second] = graph.table_start[factor] // (count * count)
        table[first] = table[second] + distinct


@inner_loop
def _binary_belief(
    pairs: PairGraph, local: Floats, messages: Floats, beliefs: Floats, variable: int
) -> float:
    off, on = local[variable, 0], local[variable, 1]
    for edge in range(pairs.edge_start[variable], pairs.edge_start[variable + 1]):
        off *= messages[np.uint32(edge), 0]
        on *= messages[np.uint32(edge), 1]
    scale = 1 / (off + on)
    beliefs[variable, 0], beliefs[variable, 1] = off * scale, on * scale
    return off + on


@inner_loop
def _belief(
    pairs: PairGraph, local: Floats, messages: Floats, beliefs: Floats, variable: int
) -> float:
    """Write a variable's belief, and return its normaliser."""
    count = len(pairs.states)
    for state in range(count):
        beliefs[variable, state] = local[variable, state]
    for edge in range(pairs.edge_start[variable], pairs.edge_start[variable + 1]):
        for state in range(count):
            beliefs[variable, state] *= messages[np.uint32(edge), state]
    total = 0.0
    for state in range(count):
        total += beliefs[variable, state]
    for state in range(count):
        beliefs[variable, state] *= 1 / total
    return total


@inner_loop
def _binary_message(
    pairs: PairGraph, messages: Floats, beliefs: Floats, edge: int, maximize: bool
) -> tuple[float, float]:
    """The message times the product of the two entries of the one that comes back."""
    sender, back, table = pairs.sender[edge], pairs.reverse[edge], pairs.table[edge]
    off, on = beliefs[sender, 0] * messages[back, 1], beliefs[sender, 1] * messages[back, 0]
    off_off, off_on = off * pairs.tables[table, 0, 0], off * pairs.tables[table, 0, 1]
    on_off, on_on = on * pairs.tables[table, 1, 0], on * pairs.tables[table, 1, 1]
    if maximize:
        return max(off_off, on_off), max(off_on, on_on)
    return off_off + on_off, off_on + on_on


@inner_loop
def _message(
    pairs: PairGraph, messages: Floats, beliefs: Floats, edge: int, rows: Floats, maximize: bool
) -> None:
    """Write what the sender knows from elsewhere to `rows[0]`, and its message to `rows[1]`."""
    sender, back, table = pairs.sender[edge], pairs.reverse[edge], pairs.table[edge]
    count, tables = len(pairs.states), pairs.tables
    for state in range(count):
        rows[0, state] = beliefs[sender, state] / messages[back, state]
        rows[1, state] = 0.0
    # Four rows at a time keep the sums in registers.
    blocks = 0 if maximize else count // 4
    for block in range(blocks):
        row = 4 * block
        one, two, three, four = rows[0, row], rows[0, row + 1], rows[0, row + 2], rows[0, row + 3]
        for state in range(count):
            rows[1, state] += (
                one * tables[table, row, state]
                + two * tables[table, row + 1, state]
                + three * tables[table, row + 2, state]
                + four * tables[table, row + 3, state]
            )
    for row in range(4 * blocks, count):
        weight = rows[0, row]
        for state in range(count):
            term = weight * tables[table, row, state]
            rows[1, state] = max(rows[1, state], term) if maximize else rows[1, state] + term


@kernel
def send(
    pairs: PairGraph,
    local: Floats,
    messages: Floats,
    beliefs: Floats,
    target: Floats,
    rows: Floats,
    first: int,
    last: int,
    backward: bool,
    damping: float,
    in_place: bool,
    maximize: bool,
) -> float:
    """Write the messages at some positions of a sweep to `target`; return the largest residual."""
    count, residual = len(pairs.states), 0.0
    for position in range(first, last):
        edge = np.uint32(len(messages) - 1 - position if backward else position)
        if count == 2:
            off, on = _binary_message(pairs, messages, beliefs, edge, maximize)
            scale, old_off, old_on = 1 / (off + on), messages[edge, 0], messages[edge, 1]
            residual = max(residual, abs(on * scale - old_on))
            target[edge, 0] = (1 - damping) * scale * off + damping * old_off
            target[edge, 1] = (1 - damping) * scale * on + damping * old_on
        else:
            _message(pairs, messages, beliefs, edge, rows, maximize)
            total = 0.0
            for state in range(count):
                total += rows[1, state]
            # Counting vectorises, and a maximum does not.
            scale, larger = 1 / total, 0
            for state in range(count):
                larger += abs(rows[1, state] * scale - messages[edge, state]) > residual
            for state in range(count if larger else 0):
                residual = max(residual, abs(rows[1, state] * scale - messages[edge, state]))
            if damping > 0:
                scale *= 1 - damping
                for state in range(count):
                    rows[1, state] += damping / scale * messages[edge, state]
            for state in range(count):
                target[edge, state] = rows[1, state] * scale
        if in_place:
            receiver = pairs.receiver[edge]
            final = pairs.edge_start[receiver] if backward else pairs.edge_start[receiver + 1] - 1
            if edge == final and count == 2:
                _binary_belief(pairs, local, messages, beliefs, receiver)
            elif edge == final:
                _belief(pairs, local, messages, beliefs, receiver)
    return residual


@inner_loop
def _times(product: float, log_rest: float, term: float) -> tuple[float, float]:
    """Extend a long product, taking a log only when it is about to leave the range of floats."""
    product *= term
    if 1e-100 < product < 1e100:
        return product, log_rest
    return 1.0, log_rest + np.log(product)


@kernel
def gather(
    pairs: PairGraph, local: Floats, messages: Floats, beliefs: Floats, first: int, last: int
) -> float:
    """Write some variables' beliefs, and return the sum of their log normalisers."""
    product, log_rest = 1.0, 0.0
    for variable in range(first, last):
        if len(pairs.states) == 2:
            total = _binary_belief(pairs, local, messages, beliefs, np.uint32(variable))
        else:
            total = _belief(pairs, local, messages, beliefs, np.uint32(variable))
        product, log_rest = _times(product, log_rest, total)
    return log_rest + np.log(product)


@kernel
def bethe_terms(
    pairs: PairGraph,
    messages: Floats,
    beliefs: Floats,
    rows: Floats,
    first: int,
    last: int,
    maximize: bool,
) -> float:
    """As `log_messages.bethe_terms`, for each factor whose later edge is in a range."""
    product, log_rest, count = 1.0, 0.0, len(pairs.states)
    for position in range(first, last):
        edge = np.uint32(position)
        receiver, back = pairs.receiver[edge], pairs.reverse[edge]
        if back > edge:
            continue
        if count == 2:
            off, on = _binary_message(pairs, messages, beliefs, edge, maximize)
            total = off * beliefs[receiver, 0] * messages[edge, 1]
            total += on * beliefs[receiver, 1] * messages[edge, 0]
            total /= messages[edge, 0] * messages[edge, 1] * messages[back, 0] * messages[back, 1]
        else:
            _message(pairs, messages, beliefs, edge, rows, maximize)
            total = 0.0
            for state in range(count):
                total += rows[1, state] * beliefs[receiver, state] / messages[edge, state]
        product, log_rest = _times(product, log_rest, total)
    return log_rest + np.log(product)
