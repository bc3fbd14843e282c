"""Trees in a factor graph. A fixed variable, with one possible state, joins nothing to anything."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.jit import kernel, lean_kernel
from pgm_widgets.graphs.union_find import leader_of
from pgm_widgets.inference.messages._loops.log_messages import LogArrays, factor_message
from pgm_widgets.inference.messages._loops.message_graph import MessageGraph, normalize_logs


class Forests(NamedTuple):
    """A mixture of forests, whose `shares` sum to 1.

    Forest k is `edges[ends[k - 1]:ends[k]]`: each factor's edge toward the root, leaves first.
    """

    edges: Ints
    ends: Ints
    shares: Floats


@kernel
def breadth_first(
    graph: MessageGraph, unvisited: Bools, fixed: Bools, stop_at_loop: bool
) -> tuple[Ints, Ints]:
    """Walk over the `unvisited` factors, from the first variable of each component.

    Return the variables in the order met, and each factor's edge toward the root. A walk that
    stops at a loop returns no edges.
    """
    variables, rootward = np.empty(len(fixed), np.int64), np.empty(len(unvisited), np.int64)
    seen = np.zeros(len(fixed), np.bool_)
    head = tail = count = 0
    for root in range(len(fixed)):
        if not seen[root]:
            seen[root] = True
            variables[tail] = root
            tail += 1
        while head < tail:
            variable = variables[head]
            head += 1
            if fixed[variable]:
                continue
            for edge in range(graph.edge_start[variable], graph.edge_start[variable + 1]):
                factor = graph.edge_factor[edge]
                if not unvisited[factor]:
                    continue
                unvisited[factor] = False
                rootward[count] = edge
                count += 1
                for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                    other = graph.edge_variable[graph.scope_edges[slot]]
                    if not seen[other]:
                        seen[other] = True
                        variables[tail] = other
                        tail += 1
                    elif stop_at_loop and other != variable and not fixed[other]:
                        return variables, rootward[:0]
    for factor in range(len(unvisited)):
        if unvisited[factor]:
            rootward[count] = graph.scope_edges[graph.scope_start[factor]]
            count += 1
    return variables, rootward[:count]


@kernel
def grow_forest(graph: MessageGraph, order: Ints, fixed: Bools) -> Bools:
    """Kruskal's algorithm: choose each factor of `order` unless it would close a loop."""
    parents, met_by = np.arange(len(fixed)), np.full(len(fixed), -1)
    chosen = np.zeros(len(order), np.bool_)
    for factor in order:
        first, last = graph.scope_start[factor], graph.scope_start[factor + 1]
        closes_loop, root = False, -1
        for slot in range(first, last):
            variable = graph.edge_variable[graph.scope_edges[slot]]
            if not fixed[variable]:
                root = leader_of(parents, variable)
                closes_loop |= met_by[root] == factor
                met_by[root] = factor
        if not closes_loop:
            chosen[factor] = True
            for slot in range(first, last):
                variable = graph.edge_variable[graph.scope_edges[slot]]
                if not fixed[variable]:
                    parents[leader_of(parents, variable)] = root
    return chosen


@lean_kernel
def sum_forests(
    graph: MessageGraph,
    logs: LogArrays,
    forests: Forests,
    log_beliefs: Floats,
    collected: Floats,
    collected_by: Ints,
    first: int,
    last: int,
) -> float:
    """Sum out the factors at some of `forests.edges`; return that part of the mean log Z.

    A forest has `log_beliefs` on its variables, and on each factor the table divided by the
    messages that the factor sends. `collected` is what a variable has received from the leaves of
    the forest that `collected_by` names, which starts as -1.
    """
    total, forest = 0.0, 0
    for position in range(first, last):
        while position >= forests.ends[forest]:
            forest += 1
        edge = forests.edges[position]
        factor = graph.edge_factor[edge]
        for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            other = graph.scope_edges[slot]
            variable = graph.edge_variable[other]
            known = collected if collected_by[variable] == forest else log_beliefs
            shift = graph.state_start[variable] - graph.message_start[other]
            for at in range(graph.message_start[other], graph.message_start[other + 1]):
                value = known[at + shift]
                logs.incoming[at] = value if value == -np.inf else value - logs.messages[at]
        count = factor_message(
            graph, edge, logs.incoming, logs.proposal, logs.scratch, logs.maximize
        )
        begin, heard = graph.state_start[graph.edge_variable[edge]], graph.message_start[edge]
        for state in range(count):
            collected[begin + state] = logs.incoming[heard + state] + logs.proposal[state]
        collected_by[graph.edge_variable[edge]] = forest
        total += forests.shares[forest] * normalize_logs(collected, begin, begin + count)
    return total
