"""The arithmetic of belief propagation, in logs: for any factors, zeros and weights.

`send` makes each message by `_propose` (multiply what has come in, multiply by the factor, sum or
maximise out, normalise) and `_accept` (damp). A product of logs is written as their sum.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints, any_bool
from pgm_widgets.core.jit import inner_loop, innermost, lean_kernel
from pgm_widgets.inference.messages._loops.message_graph import (
    ORIGIN,
    MessageGraph,
    largest,
    normalize_logs,
)
from pgm_widgets.inference.messages._loops.tournament import Tournament, enter, list_stale

# A sum below this may have lost terms to underflow, so it is taken again in logs.
_SAFE_SUM = 1e-280
# The log of an entry so small that a slight change in it may still be a great one for the belief.
_SMALL = -9.0
MAXIMIZE = any_bool(True)


class LogArrays(NamedTuple):
    """A run's messages from factors to variables, and each state's product of them.

    A product is kept as the number of its `zeros` and the `log_products` of its other terms, so
    that one message can be left out of it in constant time and without 0 / 0.
    """

    messages: Floats
    # The messages the other way, from variables to factors, made when they are needed.
    incoming: Floats
    # By state: the log of its evidence, times the factors that hold its variable alone.
    log_local: Floats
    log_products: Floats
    zeros: Ints
    # By factor, the power to which a product takes its messages: 1 but in tree-reweighting.
    weights: Floats
    proposal: Floats
    scratch: Floats
    # Loops can square a message again and again. Its log stops here, so that it never becomes 0.
    floor: float
    maximize: bool
    # Whether a change is measured against the size of the entry, so that tiny entries count.
    relative: bool


@lean_kernel
def send(
    graph: MessageGraph,
    logs: LogArrays,
    edges: Ints,
    target: Floats,
    damping: float,
    in_place: bool,
) -> float:
    """Write new messages along `edges` to `target`, and return the largest residual."""
    residual = 0.0
    for edge in edges:
        residual = max(residual, _propose(graph, logs, edge))
        _accept(graph, logs, edge, target, damping, in_place)
    return residual


@inner_loop
def _propose(graph: MessageGraph, logs: LogArrays, edge: int) -> float:
    """Put an edge's next message in `proposal`, and return how far it is from the present one."""
    _tell_factor(graph, logs, graph.edge_factor[edge])
    count = factor_message(graph, edge, logs.incoming, logs.proposal, logs.scratch, logs.maximize)
    normalize_logs(logs.proposal, ORIGIN, count)
    for state in range(count):
        if -np.inf < logs.proposal[state] < logs.floor:
            logs.proposal[state] = logs.floor
    return _residual(graph, logs, edge, count)


@innermost
def _tell_factor(graph: MessageGraph, logs: LogArrays, factor: int) -> None:
    """Each variable tells the factor, in `incoming`, the product of all its other messages."""
    for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
        edge = graph.scope_edges[slot]
        shift = graph.state_start[graph.edge_variable[edge]] - graph.message_start[edge]
        for at in range(graph.message_start[edge], graph.message_start[edge + 1]):
            zeros, value = logs.zeros[at + shift], logs.log_products[at + shift]
            if logs.messages[at] == -np.inf:
                zeros -= 1
            else:
                value -= logs.messages[at]
            logs.incoming[at] = -np.inf if zeros else value


@inner_loop
def factor_message(
    graph: MessageGraph, edge: int, incoming: Floats, out: Floats, scratch: Floats, maximize: bool
) -> int:
    """Write the log of a factor's message along `edge` to `out`, and return its length.

    That is the sum, or the maximum, over the factor's other variables of its table times their
    log messages in `incoming`. `scratch` has room for the largest table and one entry more.
    """
    factor = graph.edge_factor[edge]
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1]
    axis = first
    while graph.scope_edges[axis] != edge:
        axis += 1
    count = graph.message_start[edge + 1] - graph.message_start[edge]
    table = graph.table_start[factor]
    for state in range(count):
        out[state] = -np.inf

    # The table is read as [the axes before the target's, its state, the axes after].
    # A sum is tried without logs first, which is several times as fast.
    needs_logs = maximize
    if not maximize:
        before, left_scale = _outer_product(graph, first, axis, incoming, scratch, ORIGIN, maximize)
        after, scale = _outer_product(graph, axis + 1, last, incoming, scratch, before, maximize)
        for state in range(count):
            total = 0.0
            for left in range(before):
                row = table + (left * count + state) * after
                for right in range(after):
                    total += graph.tables[row + right] * scratch[left] * scratch[before + right]
            if total > _SAFE_SUM:
                out[state] = np.log(total) + (left_scale + scale)
            else:
                needs_logs = True
    if not needs_logs:
        return count

    before, _ = _outer_product(graph, first, axis, incoming, scratch, ORIGIN, needs_logs)
    after, _ = _outer_product(graph, axis + 1, last, incoming, scratch, before, needs_logs)
    for state in range(count):
        if out[state] > -np.inf:
            continue
        total = -np.inf
        for left in range(before):
            row = table + (left * count + state) * after
            for right in range(after):
                term = graph.log_tables[row + right] + scratch[left] + scratch[before + right]
                total = max(total, term) if maximize else np.logaddexp(total, term)
        out[state] = total
    return count


@innermost
def _outer_product(
    graph: MessageGraph,
    first: int,
    last: int,
    incoming: Floats,
    out: Floats,
    at: int,
    in_logs: bool,
) -> tuple[int, float]:
    """Multiply out the messages on some axes at `out[at:]`. Return the size and the log scale."""
    out[at] = 0.0 if in_logs else 1.0
    size, log_scale = 1, 0.0
    for slot in range(last - 1, first - 1, -1):
        edge = graph.scope_edges[slot]
        begin, end = graph.message_start[edge], graph.message_start[edge + 1]
        top = 0.0 if in_logs else largest(incoming, begin, end)
        log_scale += top
        for state in range(end - begin - 1, -1, -1):
            value, block = incoming[begin + state], at + state * size
            if in_logs:
                for entry in range(size):
                    out[block + entry] = out[at + entry] + value
            else:
                value = 1.0 if value == top else np.exp(value - top)
                for entry in range(size):
                    out[block + entry] = out[at + entry] * value
        size *= end - begin
    return size, log_scale


@innermost
def _accept(
    graph: MessageGraph, logs: LogArrays, edge: int, target: Floats, damping: float, in_place: bool
) -> None:
    """Damp: the message becomes (1 - damping) * proposal + damping * old message."""
    begin, first_state = graph.message_start[edge], graph.state_start[graph.edge_variable[edge]]
    weight = logs.weights[graph.edge_factor[edge]]
    for state in range(graph.message_start[edge + 1] - begin):
        new, old = logs.proposal[state], logs.messages[begin + state]
        # A zero is a proof, so it is never damped.
        if damping > 0 and new > -np.inf:
            if new > old:
                new += np.log(1 - damping + damping * np.exp(old - new))
            else:
                new = old + np.log(damping + (1 - damping) * np.exp(new - old))
        target[begin + state] = new
        if in_place:
            _multiply_in(logs, first_state + state, old, weight, -1.0)
            _multiply_in(logs, first_state + state, new, weight, 1.0)


@innermost
def _residual(graph: MessageGraph, logs: LogArrays, edge: int, count: int) -> float:
    """The largest difference between an entry of `proposal` and that of the edge's message."""
    residual, has_small = 0.0, False
    for state in range(count):
        new, old = logs.proposal[state], logs.messages[graph.message_start[edge] + state]
        if new == old:
            continue
        if logs.relative:
            residual = max(residual, min(1.0, abs(new - old) / max(1.0, -max(new, old))))
        else:
            residual = max(residual, abs(np.exp(new) - np.exp(old)))
            has_small |= min(new, old) < _SMALL
    return max(residual, _belief_change(graph, logs, edge, count)) if has_small else residual


@inner_loop
def _belief_change(graph: MessageGraph, logs: LogArrays, edge: int, count: int) -> float:
    """How far `proposal` would move the belief of the variable that it is for."""
    begin, both = graph.state_start[graph.edge_variable[edge]], logs.scratch
    for state in range(count):
        both[state] = both[count + state] = -np.inf
        if not logs.zeros[begin + state]:
            change = logs.proposal[state] - logs.messages[graph.message_start[edge] + state]
            both[state] = logs.log_products[begin + state]
            both[count + state] = both[state] + logs.weights[graph.edge_factor[edge]] * change
    normalize_logs(both, ORIGIN, count)
    normalize_logs(both, count, 2 * count)
    change = 0.0
    for state in range(count):
        change = max(change, abs(np.exp(both[state]) - np.exp(both[count + state])))
    return change


@innermost
def _multiply_in(logs: LogArrays, at: int, log_value: float, weight: float, sign: float) -> None:
    if log_value == -np.inf:
        logs.zeros[at] += int(sign)
    else:
        logs.log_products[at] += sign * weight * log_value


@lean_kernel
def update_beliefs(
    graph: MessageGraph, logs: LogArrays, log_beliefs: Floats, first: int, last: int
) -> float:
    """A belief is the normalised product of a variable's messages and its `log_local`."""
    for variable in range(first, last):
        begin = graph.state_start[variable]
        for at in range(begin, graph.state_start[variable + 1]):
            logs.zeros[at], logs.log_products[at] = 0, 0.0
            _multiply_in(logs, at, logs.log_local[at], 1.0, 1.0)
            for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
                value = logs.messages[graph.message_start[edge] + at - begin]
                _multiply_in(logs, at, value, logs.weights[graph.edge_factor[edge]], 1.0)
    return normalize_beliefs(graph, logs, log_beliefs, first, last)


@lean_kernel
def normalize_beliefs(
    graph: MessageGraph, logs: LogArrays, log_beliefs: Floats, first: int, last: int
) -> float:
    """Write some variables' log beliefs, and return the sum of their log normalisers."""
    total = 0.0
    for variable in range(first, last):
        begin, end = graph.state_start[variable], graph.state_start[variable + 1]
        for at in range(begin, end):
            log_beliefs[at] = -np.inf if logs.zeros[at] else logs.log_products[at]
        total += normalize_logs(log_beliefs, begin, end)
    return total


@lean_kernel
def bethe_terms(graph: MessageGraph, logs: LogArrays, first: int, last: int) -> float:
    """For some factors, the log normaliser of the factor's belief less those of its variables."""
    total, proposal = 0.0, logs.proposal
    for factor in range(first, last):
        _tell_factor(graph, logs, factor)
        for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            edge = graph.scope_edges[slot]
            begin, end = graph.message_start[edge], graph.message_start[edge + 1]
            for at in range(begin, end):
                proposal[at - begin] = logs.incoming[at] + logs.messages[at]
            log_normalizer = normalize_logs(proposal, ORIGIN, end - begin)
            for at in range(begin, end):
                logs.incoming[at] -= log_normalizer
        edge = graph.scope_edges[graph.scope_start[factor]]
        count = factor_message(graph, edge, logs.incoming, proposal, logs.scratch, logs.maximize)
        for state in range(count):
            proposal[state] += logs.incoming[graph.message_start[edge] + state]
        total += normalize_logs(proposal, ORIGIN, count)
    return total


@lean_kernel
def tell_factors(graph: MessageGraph, logs: LogArrays, first: int, last: int) -> None:
    for factor in range(first, last):
        _tell_factor(graph, logs, factor)


@lean_kernel
def rank(graph: MessageGraph, logs: LogArrays, ranking: Tournament, first: int, last: int) -> None:
    for edge in range(first, last):
        enter(ranking, edge, _propose(graph, logs, edge))


@lean_kernel
def send_largest(
    graph: MessageGraph, logs: LogArrays, ranking: Tournament, count: int, damping: float
) -> float:
    """Send the message with the largest residual, `count` times. Return the largest of all."""
    residual = 0.0
    for _ in range(count):
        edge = ranking.winners[1]
        residual = max(residual, _propose(graph, logs, edge))
        _accept(graph, logs, edge, logs.messages, damping, True)
        for at in range(list_stale(graph, ranking, edge)):
            enter(ranking, ranking.stale[at], _propose(graph, logs, ranking.stale[at]))
    return residual
