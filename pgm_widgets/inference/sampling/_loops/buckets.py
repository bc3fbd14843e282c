"""Conditional tables made from log factors, and draws from them: the core of every sampler.

A bucket multiplies some factors, and splits the product into a distribution of its variable given
its parents, and a message: the sum over that variable. Products are sums of logs, so that none
underflows. Dechter, Bucket elimination (1999).
"""

from math import exp, inf, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Bools, FlatFactors, Floats, Ints
from pgm_widgets.core.jit import innermost, lean_kernel

Codes = NDArray[np.int32]
at = np.uint64  # An unsigned index is not checked for being negative.

# Counting has no branch to mispredict, and beats bisection on rows up to this length.
_LONGEST_COUNTED_ROW = 24


class Buckets(NamedTuple):
    """Buckets in the order of drawing; a run owns them, since filling writes to their tables.

    Factor b of `logs` is the message of bucket b, over its parents. The bucket multiplies the
    factors `inputs[input_start[b]:input_start[b + 1]]`, and keeps a cumulative distribution for
    each row of its message from `cumulative[entry_start[b]]` on. One whose variable is -1 draws
    nothing, and only weighs.
    """

    logs: FlatFactors
    variables: Ints
    input_start: Ints
    inputs: Ints
    entry_start: Ints
    cumulative: Floats


class Blocks(NamedTuple):
    """What a Gibbs sweep redraws. Block m is the buckets from `start[m]` up to `start[m + 1]`.

    A `constant` block has tables for all states of its Markov blanket, which are filled only once.
    """

    buckets: Buckets
    start: Ints
    constant: Bools


@innermost
def locate(logs: FlatFactors, factor: int, state: Codes, variable: int) -> tuple[int, int]:
    """The factor's entry at `state` with `variable` in its first state, and that one's stride."""
    index, stride = 0, 0
    for place in range(logs.scope_start[at(factor)], logs.scope_start[at(factor + 1)]):
        member = logs.scopes[at(place)]
        count = logs.cardinalities[at(member)]
        is_drawn = member == variable
        index = index * count + (0 if is_drawn else state[at(member)])
        stride = stride * count + is_drawn
    return logs.table_start[at(factor)] + index, stride


@innermost
def fill_row(buckets: Buckets, bucket: int, row: int, state: Codes) -> tuple[float, float]:
    """Fill the row whose parents' states are in `state`. Its message is peak + log(total).

    The row gets each state's sum of log factors, which then becomes a cumulative distribution.
    """
    logs, cumulative = buckets.logs, buckets.cumulative
    variable = buckets.variables[at(bucket)]
    count = logs.cardinalities[at(variable)] if variable >= 0 else 1
    first = buckets.entry_start[at(bucket)] + row * count
    for choice in range(count):
        cumulative[at(first + choice)] = 0.0
    for place in range(buckets.input_start[at(bucket)], buckets.input_start[at(bucket + 1)]):
        entry, stride = locate(logs, buckets.inputs[at(place)], state, variable)
        for choice in range(count):
            cumulative[at(first + choice)] += logs.tables[at(entry + choice * stride)]
    peak = -inf
    for choice in range(count):
        peak = max(peak, cumulative[at(first + choice)])
    total = 0.0
    for choice in range(count):
        score = cumulative[at(first + choice)]
        total += exp(score - peak) if score < peak else 1.0
        cumulative[at(first + choice)] = total
    for choice in range(count):
        cumulative[at(first + choice)] /= total
    return peak, total


@innermost
def fill_rows(buckets: Buckets, bucket: int, first: int, last: int, state: Codes) -> None:
    """Fill some rows and their message, counting through the parents' states in `state`."""
    logs = buckets.logs
    low, high = logs.scope_start[at(bucket)], logs.scope_start[at(bucket + 1)]
    rest = first
    for place in range(high - 1, low - 1, -1):
        parent = at(logs.scopes[at(place)])
        state[parent] = rest % logs.cardinalities[parent]
        rest //= logs.cardinalities[parent]
    for row in range(first, last):
        peak, total = fill_row(buckets, bucket, row, state)
        logs.tables[at(logs.table_start[at(bucket)] + row)] = peak + log(total)
        for place in range(high - 1, low - 1, -1):
            parent = at(logs.scopes[at(place)])
            state[parent] += 1
            if state[parent] < logs.cardinalities[parent]:
                break
            state[parent] = 0


@lean_kernel
def fill_messages(buckets: Buckets, first: int, last: int, state: Codes) -> None:
    """Fill the rows `first` to `last`, counted over all buckets. Later buckets go first."""
    start = buckets.logs.table_start
    for bucket in range(len(buckets.variables) - 1, -1, -1):
        low, high = max(first, start[bucket]), min(last, start[bucket + 1])
        if low < high:
            fill_rows(buckets, bucket, low - start[bucket], high - start[bucket], state)


@innermost
def pick(cumulative: Floats, first: int, count: int, uniform: float) -> int:
    """The first state whose cumulative probability is above `uniform`."""
    low, high = 0, count - 1
    while high - low > _LONGEST_COUNTED_ROW:
        middle = (low + high) // 2
        if uniform >= cumulative[at(first + middle)]:
            low = middle + 1
        else:
            high = middle
    chosen = low
    for choice in range(low, high):
        chosen += uniform >= cumulative[at(first + choice)]
    return chosen


@lean_kernel
def draw_ancestrally(
    buckets: Buckets,
    weighs: Bools,
    gives_up: bool,
    rng: np.random.Generator,
    codes: Codes,
    log_weights: Floats,
    rows: Ints,
) -> None:
    """Draw into the columns of `codes`, and add the messages that `weighs` marks to the weights.

    With `gives_up`, stop once every weight is 0. `rows` is scratch space, an entry per draw.
    """
    logs, cumulative, draws = buckets.logs, buckets.cumulative, at(len(rows))
    for bucket in range(len(buckets.variables)):
        for draw in range(draws):
            rows[draw] = 0
        for place in range(logs.scope_start[bucket], logs.scope_start[bucket + 1]):
            parent = at(logs.scopes[place])
            count = logs.cardinalities[parent]
            for draw in range(draws):
                rows[draw] = rows[draw] * count + codes[parent, draw]
        if weighs[bucket]:
            first, alive = logs.table_start[bucket], False
            for draw in range(draws):
                log_weights[draw] += logs.tables[at(first + rows[draw])]
                alive |= log_weights[draw] > -inf
            if gives_up and not alive:
                return
        variable = buckets.variables[bucket]
        if variable >= 0:
            first, count = buckets.entry_start[bucket], logs.cardinalities[variable]
            for draw in range(draws):
                row = first + rows[draw] * count
                codes[at(variable), draw] = pick(cumulative, row, count, rng.random())


@innermost
def redraw(blocks: Blocks, block: int, state: Codes, uniforms: Floats, used: int) -> None:
    """Draw a block's variables from their distribution given its Markov blanket in `state`.

    For one variable, that is the normalised product of the factors that mention it. Several are
    summed out in turn, and then drawn in reverse. Each takes one of the `uniforms` after `used`.
    """
    buckets, logs = blocks.buckets, blocks.buckets.logs
    first, last = blocks.start[at(block)], blocks.start[at(block + 1)]
    if not blocks.constant[at(block)]:
        for bucket in range(last - 1, first, -1):
            rows = logs.table_start[bucket + 1] - logs.table_start[bucket]
            fill_rows(buckets, bucket, 0, rows, state)
        # The first bucket has no parents, and nothing reads its message.
        fill_row(buckets, first, 0, state)
    for bucket in range(first, last):
        variable = at(buckets.variables[at(bucket)])
        count = logs.cardinalities[variable]
        row = locate(logs, bucket, state, -1)[0] - logs.table_start[at(bucket)]
        entry = buckets.entry_start[at(bucket)] + row * count
        uniform = uniforms[at(used + bucket - first)]
        state[variable] = pick(buckets.cumulative, entry, count, uniform)


@lean_kernel
def redraw_marked(
    sites: Blocks,
    states: Codes,
    marked: Bools,
    sweeps: int,
    rng: np.random.Generator,
    spare: Floats,
) -> None:
    """Sweep through the `marked` cells of each row of `states`. Each site is one variable.

    `spare` has room for one number.
    """
    variables = sites.buckets.variables
    for row in range(len(states)):
        state = states[row]
        for _ in range(sweeps):
            for site in range(len(variables)):
                if marked[row, at(variables[site])]:
                    spare[0] = rng.random()
                    redraw(sites, site, state, spare, 0)


@innermost
def write_draw(state: Codes, draws: Codes, column: int) -> None:
    for variable in range(at(len(state))):
        draws[variable, at(column)] = state[variable]


@lean_kernel
def log_scores(logs: FlatFactors, states: Codes, scores: Floats) -> None:
    """The sum of the log factors at each row of `states`."""
    for draw in range(len(states)):
        state, total = states[draw], 0.0
        for factor in range(len(logs.table_start)):
            total += logs.tables[locate(logs, factor, state, -1)[0]]
        scores[draw] = total
