"""Edges ranked by residual, for the schedule that sends the largest change first."""

from typing import NamedTuple

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import inner_loop, innermost
from pgm_widgets.inference.messages._loops.message_graph import MessageGraph

# A variable's outgoing messages are ranked again once 1 in this many incoming ones is new.
_HUB_SHARE = 16


class Tournament(NamedTuple):
    """`winners[1]` has the largest residual, and `winners[len(residuals) + e]` is the edge e."""

    residuals: Floats
    winners: Ints
    # By variable: the messages that have arrived since its factors were last told.
    arrivals: Ints
    stale: Ints


@innermost
def enter(ranking: Tournament, edge: int, residual: float) -> None:
    """Give an edge a new residual, and play its matches again."""
    residuals, winners = ranking.residuals, ranking.winners
    residuals[edge] = residual
    node = (len(residuals) + edge) // 2
    while node > 0:
        left, right = winners[2 * node], winners[2 * node + 1]
        winners[node] = left if residuals[left] >= residuals[right] else right
        node //= 2


@inner_loop
def list_stale(graph: MessageGraph, ranking: Tournament, sent: int) -> int:
    """Write to `stale` the edges to rank again after a message, and return how many."""
    variable = graph.edge_variable[sent]
    first, last = graph.edge_start[variable], graph.edge_start[variable + 1]
    ranking.stale[0], count = sent, 1
    ranking.arrivals[variable] += 1
    # Ranking all of a hub's messages again at each arrival would take quadratic time.
    if ranking.arrivals[variable] * _HUB_SHARE < last - first:
        return count
    ranking.arrivals[variable] = 0
    for link in range(first, last):
        # A message does not change those that go back, unless earlier ones are yet to be told.
        if link != sent or last - first > _HUB_SHARE:
            factor = graph.edge_factor[link]
            for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                if graph.scope_edges[slot] != link:
                    ranking.stale[count] = graph.scope_edges[slot]
                    count += 1
    return count
