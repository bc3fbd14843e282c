"""The three passes over a tree of clusters: `collect`, and then `distribute` or `decode`.

A cluster is a bucket of variable elimination, or a clique of the junction tree. Its inputs are its
factors and its children's messages. Its separator is what it shares with its parent, and its
residual is the rest of its variables.

Each pass makes the moves from `first` up to `last`, and returns the move that it reached: it stops
short after about `SLICE_ENTRIES` entries. A move is one cluster, or one slice of a large one.
`states` has each variable's number of live states.
"""

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints, any_bool
from pgm_widgets.core.jit import innermost, lean_kernel
from pgm_widgets.inference.exact._loops.contraction import (
    TAKES_LOGS,
    begin,
    evaluate,
    multiply_by,
    sum_onto,
)
from pgm_widgets.inference.exact._loops.room import Product, product_in
from pgm_widgets.inference.exact._loops.workspace import (
    BEST_ENTRY,
    DEPTH,
    IN_LOGS,
    IS_FLAT,
    IS_KNOWN,
    LOG_SCALE,
    LOG_Z,
    WORK,
    Workspace,
    complete,
    entries_of,
    flatten,
    normalize,
    rescale,
    slice_count,
)
from pgm_widgets.inference.exact.planning.clusters import (
    INPUT,
    NEXT,
    OFFSET,
    SIZE,
    SLICE_ENTRIES,
    VOLUME,
    ClusterTree,
    is_maximized,
    residual_in,
    scope_in,
)


@lean_kernel
def collect(
    states: Ints, tree: ClusterTree, stages: Ints, space: Workspace, first: int, last: int
) -> int:
    """message(separator) = the sum, or the max, over the residual of the product of the inputs.

    A root's message is a number, and a factor of Z. The pass also stops once Z is known to be 0.
    """
    product = product_in(states, space.rows, space.maps, space.scratch)
    limit = space.totals[WORK] + SLICE_ENTRIES
    for move in range(first, last):
        if space.totals[WORK] >= limit or space.totals[LOG_Z] == -np.inf:
            return move
        cluster = space.upward[move]
        if space.scales[cluster, IS_KNOWN]:
            volume = tree.tables[cluster, VOLUME]
            space.totals[WORK] += volume // slice_count(volume)
            continue
        depth, log_scale = _scales_of_inputs(tree, space, cluster)
        begin(product, tree, cluster, depth, any_bool(False))
        _multiply_inputs(product, tree, space, cluster)
        sum_onto(product, space, scope_in(tree, cluster), tree.tables[cluster, OFFSET])
        if evaluate(product, space, is_maximized(tree, stages, cluster)):
            space.scales[cluster, LOG_SCALE] = log_scale
            space.scales[cluster, IN_LOGS] = product.form[TAKES_LOGS]
            flatten(entries_of(tree, space, cluster), space.scales[cluster])
            complete(tree, space, cluster)
    return last


@lean_kernel
def distribute(
    states: Ints,
    live_states: Ints,
    state_start: Ints,
    tree: ClusterTree,
    factors: int,
    to_factors: bool,
    space: Workspace,
    first: int,
    last: int,
) -> int:
    """belief(cluster) = the parent's reply times the product of the inputs.

    Its sums give the marginals of the residual, and a reply to each child, which takes the place
    of the child's message. The first `factors` tables are factors: with `to_factors`, each is
    replaced by its posterior.
    """
    product = product_in(states, space.rows, space.maps, space.scratch)
    limit = space.totals[WORK] + SLICE_ENTRIES
    for move in range(first, last):
        if space.totals[WORK] >= limit:
            return move
        cluster = space.downward[move]
        residual = residual_in(tree, cluster)
        depth = _scales_of_inputs(tree, space, cluster)[0] + space.scales[cluster, DEPTH]
        begin(product, tree, cluster, depth, any_bool(False))
        multiply_by(product, tree, space, cluster)
        _multiply_inputs(product, tree, space, cluster)
        # The sums go one after another, in the spare room behind the tables.
        offset, source = tree.entries, tree.tables[cluster, INPUT]
        in_logs, first_input = product.form[TAKES_LOGS] > 0, source
        # A bucket's variable is the slowest axis of a child's message, a smaller table to sum.
        by_child = len(residual) == 1 and first_input >= factors and not in_logs
        for place in range(len(residual)):
            if by_child:
                offset += states[residual[place]]
            else:
                offset = sum_onto(product, space, residual[place : place + 1], offset)
        while source >= 0:
            if source >= factors or to_factors:
                offset = sum_onto(product, space, scope_in(tree, source), offset)
            source = tree.tables[source, NEXT]
        if evaluate(product, space, any_bool(False)):
            sums = space.buffer[tree.entries :]
            if by_child:
                _sum_rows(sums, states[residual[0]], tree.tables[first_input, SIZE])
            used = _keep_marginals(states, live_states, state_start, residual, sums, in_logs, space)
            _reply(tree, space, cluster, factors, to_factors, sums[used:], in_logs)
    return last


@lean_kernel
def decode(states: Ints, tree: ClusterTree, space: Workspace, first: int, last: int) -> int:
    """picks(residual) = the argmax of the product of the inputs, given the separator's picks."""
    product = product_in(states, space.rows, space.maps, space.scratch)
    limit = space.totals[WORK] + SLICE_ENTRIES
    for move in range(first, last):
        if space.totals[WORK] >= limit:
            return move
        cluster = space.downward[move]
        depth = _scales_of_inputs(tree, space, cluster)[0]
        begin(product, tree, cluster, depth, any_bool(True))
        _multiply_inputs(product, tree, space, cluster)
        if evaluate(product, space, any_bool(True)):
            residual, entry = residual_in(tree, cluster), int(space.totals[BEST_ENTRY])
            for place in range(len(residual) - 1, -1, -1):
                entry, space.picks[residual[place]] = divmod(entry, states[residual[place]])
    return last


@innermost
def _multiply_inputs(product: Product, tree: ClusterTree, space: Workspace, cluster: int) -> None:
    source = tree.tables[cluster, INPUT]
    while source >= 0:
        if product.form[TAKES_LOGS] or not space.scales[source, IS_FLAT]:
            multiply_by(product, tree, space, source)
        source = tree.tables[source, NEXT]


@innermost
def _scales_of_inputs(tree: ClusterTree, space: Workspace, cluster: int) -> tuple[float, float]:
    """The depth that the inputs' product may reach, and the log of its scale."""
    depth, log_scale, source = 0.0, 0.0, tree.tables[cluster, INPUT]
    while source >= 0:
        depth += space.scales[source, DEPTH]
        log_scale += space.scales[source, LOG_SCALE]
        source = tree.tables[source, NEXT]
    return depth, log_scale


@innermost
def _sum_rows(sums: Floats, rows: int, size: int) -> None:
    """Put the sums of a table's `rows` first in `sums`, where its `size` entries come next."""
    length = size // rows
    for row in range(rows):
        total, first = 0.0, np.uint64(rows + row * length)
        for entry in range(np.uint64(length)):
            total += sums[first + entry]
        sums[row] = total


@innermost
def _keep_marginals(
    states: Ints,
    live_states: Ints,
    state_start: Ints,
    variables: Ints,
    sums: Floats,
    in_logs: bool,
    space: Workspace,
) -> int:
    """Normalise the sums onto each of `variables` into `probs`, and count those sums."""
    used = 0
    for variable in variables:
        marginal, start = sums[used : used + states[variable]], state_start[variable]
        normalize(marginal, in_logs)
        for place in range(len(marginal)):
            space.probs[start + live_states[start + place]] = marginal[place]
        used += len(marginal)
    return used


@innermost
def _reply(
    tree: ClusterTree,
    space: Workspace,
    cluster: int,
    factors: int,
    to_factors: bool,
    sums: Floats,
    in_logs: bool,
) -> None:
    """reply(separator) = belief(separator) / message(separator), for each child.

    Where the message is 0, so is the child's belief, whatever the reply.
    """
    source = tree.tables[cluster, INPUT]
    while source >= 0:
        table = entries_of(tree, space, source)
        if source >= factors:
            if in_logs:
                for entry in range(len(table)):
                    if table[entry] > -np.inf:
                        table[entry] = sums[entry] - table[entry]
            else:
                for entry in range(len(table)):
                    table[entry] = sums[entry] / table[entry] if table[entry] > 0 else 0.0
            rescale(table, space.scales[source])
            sums = sums[len(table) :]
        elif to_factors:
            for entry in range(len(table)):
                table[entry] = sums[entry]
            normalize(table, in_logs)
            sums = sums[len(table) :]
        source = tree.tables[source, NEXT]
