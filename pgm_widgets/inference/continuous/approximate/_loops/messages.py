"""The arithmetic of Gaussian belief propagation.

A message exp(h x - P x^2 / 2) is kept as its precision P and its potential h, which is P times its
mean. Multiplying messages adds these, and the message that says nothing is (0, 0).
"""

from math import inf, log, nan, sqrt
from typing import NamedTuple

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import inner_loop, innermost, lean_kernel
from pgm_widgets.inference.messages._loops.message_graph import MessageGraph
from pgm_widgets.inference.messages._loops.tournament import Tournament, enter, list_stale

# Taking a message out of a belief leaves too few digits if less than this share is left.
_SAFE_SHARE = 1e-3
# A potential that changes by less than this share of itself has changed only by rounding.
_ROUNDING = 1e-14


class Factors(NamedTuple):
    """By variable, the `local` precision and potential from the factors that hold it alone.

    `slopes` goes along the factors' scopes. A factor is the equation slopes'x = total + noise,
    with a variance of `noises`; or if `pairwise`, it is exp(-slope x_i x_j).
    """

    local: Floats
    slopes: Floats
    totals: Floats
    noises: Floats
    pairwise: bool


class GaussianArrays(NamedTuple):
    """A row per edge of `messages`, and one per variable of `beliefs`: their sum, with `local`."""

    factors: Factors
    messages: Floats
    beliefs: Floats


@innermost
def toward_factor(graph: MessageGraph, arrays: GaussianArrays, edge: int) -> tuple[float, float]:
    """What a variable tells a factor: its belief, without that factor's message."""
    variable, messages = graph.edge_variable[edge], arrays.messages
    whole = arrays.beliefs[variable, 0]
    precision = whole - messages[edge, 0]
    potential = arrays.beliefs[variable, 1] - messages[edge, 1]
    if precision < _SAFE_SHARE * whole:
        precision, potential = arrays.factors.local[variable, 0], arrays.factors.local[variable, 1]
        for other in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
            if other != edge:
                precision += messages[other, 0]
                potential += messages[other, 1]
    return precision, potential


@innermost
def _propose(graph: MessageGraph, arrays: GaussianArrays, edge: int) -> tuple[float, float]:
    """An edge's next message: its factor times what the other variables say, integrated."""
    factor, factors = graph.edge_factor[edge], arrays.factors
    first, last = graph.scope_start[factor], graph.scope_start[factor + 1]
    if factors.pairwise:
        other = graph.scope_edges[first] + graph.scope_edges[first + 1] - edge
        precision, potential = toward_factor(graph, arrays, other)
        gain = -factors.slopes[first] / precision
        return gain * factors.slopes[first], gain * potential
    # slope * x = total - the other terms + noise, so the means subtract and the variances add.
    slope, rest, variance = 0.0, factors.totals[factor], factors.noises[factor]
    for slot in range(first, last):
        if graph.scope_edges[slot] == edge:
            slope = factors.slopes[slot]
            continue
        precision, potential = toward_factor(graph, arrays, graph.scope_edges[slot])
        if precision <= 0:
            return 0.0, 0.0
        rest -= factors.slopes[slot] * potential / precision
        variance += factors.slopes[slot] ** 2 / precision
    return slope * slope / variance, slope * rest / variance


@innermost
def _residual(
    graph: MessageGraph, arrays: GaussianArrays, edge: int, precision: float, potential: float
) -> float:
    """How far a message would move its variable's belief: its precision as a share of itself, and
    its mean in standard deviations. Infinite if the belief would be no distribution."""
    variable = graph.edge_variable[edge]
    sharper, shift = precision - arrays.messages[edge, 0], potential - arrays.messages[edge, 1]
    whole, pull = arrays.beliefs[variable, 0] + sharper, arrays.beliefs[variable, 1] + shift
    if whole <= 0:
        return inf if arrays.factors.pairwise else 0.0
    moved = abs(shift - sharper * pull / whole) - _ROUNDING * (abs(pull) + abs(potential))
    return max(abs(sharper) / whole, moved / sqrt(whole)) if moved < inf else inf


@innermost
def _send_one(
    graph: MessageGraph,
    arrays: GaussianArrays,
    edge: int,
    target: Floats,
    damping: float,
    in_place: bool,
) -> float:
    precision, potential = _propose(graph, arrays, edge)
    residual = _residual(graph, arrays, edge, precision, potential)
    old_precision, old_potential = arrays.messages[edge, 0], arrays.messages[edge, 1]
    precision += damping * (old_precision - precision)
    potential += damping * (old_potential - potential)
    target[edge, 0], target[edge, 1] = precision, potential
    if in_place:
        arrays.beliefs[graph.edge_variable[edge], 0] += precision - old_precision
        arrays.beliefs[graph.edge_variable[edge], 1] += potential - old_potential
    return residual


@lean_kernel
def send(
    graph: MessageGraph,
    arrays: GaussianArrays,
    edges: Ints,
    target: Floats,
    damping: float,
    in_place: bool,
) -> float:
    """Write new messages along `edges` to `target`, and return the largest residual."""
    residual = 0.0
    for edge in edges:
        residual = max(residual, _send_one(graph, arrays, edge, target, damping, in_place))
    return residual


@lean_kernel
def update_beliefs(graph: MessageGraph, arrays: GaussianArrays, first: int, last: int) -> float:
    """Add up some variables' messages afresh, and return their terms of the Bethe log Z."""
    total, local = 0.0, arrays.factors.local
    for variable in range(first, last):
        precision, potential = local[variable, 0], local[variable, 1]
        begin, end = graph.edge_start[variable], graph.edge_start[variable + 1]
        for edge in range(begin, end):
            precision += arrays.messages[edge, 0]
            potential += arrays.messages[edge, 1]
        arrays.beliefs[variable, 0], arrays.beliefs[variable, 1] = precision, potential
        total += 0.5 * (end - begin - 1) * log(precision) if precision > 0 else nan
        if local[variable, 0] > 0:
            gap = potential / precision - local[variable, 1] / local[variable, 0]
            total -= 0.5 * local[variable, 0] * gap * gap
    return total


@lean_kernel
def bethe_terms(graph: MessageGraph, arrays: GaussianArrays, first: int, last: int) -> float:
    """For some factors: the log factor at the means, less half the log determinant of the
    precision of its belief. Taken about the means, these lose no digits to large values."""
    total, factors, beliefs = 0.0, arrays.factors, arrays.beliefs
    for factor in range(first, last):
        begin, end = graph.scope_start[factor], graph.scope_start[factor + 1]
        if factors.pairwise:
            product, peak = 1.0, -factors.slopes[begin]
            for slot in range(begin, end):
                variable = graph.edge_variable[graph.scope_edges[slot]]
                product *= toward_factor(graph, arrays, graph.scope_edges[slot])[0]
                peak *= beliefs[variable, 1] / beliefs[variable, 0]
            determinant = product - factors.slopes[begin] ** 2
            total += peak - 0.5 * log(determinant) if determinant > 0 else nan
            continue
        gap, variance, unknown = factors.totals[factor], factors.noises[factor], 0
        for slot in range(begin, end):
            precision, potential = toward_factor(graph, arrays, graph.scope_edges[slot])
            if precision > 0:
                gap -= factors.slopes[slot] * potential / precision
                variance += factors.slopes[slot] ** 2 / precision
                total -= 0.5 * log(precision)
            else:
                unknown += 1
                total -= log(abs(factors.slopes[slot]))
        if unknown == 0:
            total -= 0.5 * (log(variance) + factors.noises[factor] * (gap / variance) ** 2)
        elif unknown > 1:
            return nan
    return total


@inner_loop
def _rank(graph: MessageGraph, arrays: GaussianArrays, ranking: Tournament, edge: int) -> None:
    precision, potential = _propose(graph, arrays, edge)
    enter(ranking, edge, _residual(graph, arrays, edge, precision, potential))


@lean_kernel
def rank(
    graph: MessageGraph, arrays: GaussianArrays, ranking: Tournament, first: int, last: int
) -> None:
    for edge in range(first, last):
        _rank(graph, arrays, ranking, edge)


@lean_kernel
def send_largest(
    graph: MessageGraph, arrays: GaussianArrays, ranking: Tournament, count: int, damping: float
) -> float:
    """Send the message with the largest residual, `count` times. Return the largest of all."""
    residual = 0.0
    for _ in range(count):
        edge = ranking.winners[1]
        residual = max(residual, _send_one(graph, arrays, edge, arrays.messages, damping, True))
        for at in range(list_stale(graph, ranking, edge)):
            _rank(graph, arrays, ranking, ranking.stale[at])
    return residual
