"""A batch of rows as one model, which has one more variable: the row."""

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.jit import inner_loop, kernel
from pgm_widgets.inference.exact._loops.operands import repeat_along


@kernel
def batch_model(flat: FlatFactors, codes: Ints, target: int, most_entries: int) -> FlatFactors:
    """The model of these rows of `codes`. Its tables are empty if they would be too large.

    A variable that every row observes, other than the `target`, keeps one state: its factors get
    the row as their last axis instead. Any other observed variable gets a table of indicators.
    """
    (rows, columns), count, factors = codes.shape, len(flat.cardinalities), len(flat.table_start)
    cardinalities, observed = np.empty(count + 1, np.int64), np.zeros(count + 1, np.int64)
    for row in range(rows):
        for variable in range(columns):
            observed[variable] += codes[row, variable] >= 0
    state_start = np.zeros(count + 2, np.int64)
    for variable in range(count + 1):
        cardinalities[variable] = flat.cardinalities[variable] if variable < count else rows
        if observed[variable] == rows and variable != target:
            cardinalities[variable], observed[variable] = 1, 0
        state_start[variable + 1] = state_start[variable] + cardinalities[variable]

    scope_start = np.zeros(factors + columns + 1, np.int64)
    table_start = np.zeros(factors + columns + 1, np.int64)
    scopes, used = np.empty(len(flat.scopes) + factors + 2 * columns, np.int64), 0
    for factor in range(factors):
        size, by_row = 1, False
        for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
            variable = scopes[used] = flat.scopes[slot]
            size, used = size * cardinalities[variable], used + 1
            by_row = by_row or cardinalities[variable] < flat.cardinalities[variable]
        if by_row:
            scopes[used], size, used = count, size * rows, used + 1
        scope_start[factor + 1], table_start[factor + 1] = used, table_start[factor] + size
    last = factors
    for variable in range(columns):
        if observed[variable]:
            scopes[used], scopes[used + 1], used, last = variable, count, used + 2, last + 1
            scope_start[last] = used
            table_start[last] = table_start[last - 1] + cardinalities[variable] * rows

    tables = np.empty(table_start[last] if table_start[last] <= most_entries else 0)
    if len(tables):
        entries, shifts = np.empty(len(tables), np.int64), np.empty(rows, np.int64)
        for factor in range(factors):
            size, width = _find_entries(flat, factor, cardinalities, codes, entries, shifts)
            for entry in range(size):
                table, first = tables[table_start[factor] + entry * width :], entries[entry]
                for row in range(width):
                    table[row] = flat.tables[np.uint64(first + shifts[row])]
        for factor in range(factors, last):
            variable = scopes[scope_start[factor]]
            for row in range(rows):
                shifts[row] = codes[row, variable]
            for state in range(cardinalities[variable]):
                table = tables[table_start[factor] + state * rows :]
                for row in range(rows):
                    table[row] = (shifts[row] < 0) | (shifts[row] == state)
    scope_start, table_start = scope_start[: last + 1], table_start[:last]
    return FlatFactors(cardinalities, state_start, scope_start, scopes[:used], table_start, tables)


@kernel
def add_counts(
    flat: FlatFactors,
    codes: Ints,
    batch: FlatFactors,
    beliefs: Floats,
    total: float,
    counts: Floats,
) -> None:
    """Add `total` times the `beliefs`, which are laid out like the batch's tables, to `counts`."""
    entries, shifts = np.empty(len(batch.tables), np.int64), np.empty(len(codes), np.int64)
    for factor in range(len(flat.table_start)):
        size, width = _find_entries(flat, factor, batch.cardinalities, codes, entries, shifts)
        table = beliefs[batch.table_start[factor] :]
        for row in range(width):
            for entry in range(size):
                share = table[np.uint64(entry * width + row)]
                counts[np.uint64(entries[entry] + shifts[row])] += total * share


@inner_loop
def _find_entries(
    flat: FlatFactors, factor: int, cardinalities: Ints, codes: Ints, entries: Ints, shifts: Ints
) -> tuple[int, int]:
    """A batch's table is `flat.tables[entries[:, None] + shifts]`. List both, and count them."""
    entries[0], size, width, stride = flat.table_start[factor], 1, 1, 1
    for row in range(len(codes)):
        shifts[row] = 0
    for slot in range(flat.scope_start[factor + 1] - 1, flat.scope_start[factor] - 1, -1):
        variable = flat.scopes[slot]
        if cardinalities[variable] < flat.cardinalities[variable]:
            width = len(codes)
            for row in range(width):
                shifts[row] += stride * codes[row, variable]
        size = repeat_along(entries, size, cardinalities[variable], stride)
        stride *= flat.cardinalities[variable]
    return size, width
