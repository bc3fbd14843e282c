"""Finding the messages of an earlier query that new evidence leaves unchanged."""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.jit import kernel
from pgm_widgets.inference.exact._loops.workspace import DEPTH, IS_FLAT, IS_KNOWN, LOG_SCALE
from pgm_widgets.inference.exact.planning.clusters import END, INPUT, NEXT, OFFSET, RESIDUAL, SIZE


class Messages(NamedTuple):
    """A query's collect pass: its evidence, its plan, and the `entries` of all its messages."""

    likelihoods: Floats
    weighted: Ints
    order: Ints
    axes: Ints
    tables: Ints
    scales: Floats
    entries: Floats


@kernel
def copy_unchanged(flat: FlatFactors, old: Messages, new: Messages) -> None:
    """Fill in each message that `new` would work out exactly as `old` did, and mark it as known.

    Its cluster must have the same axes and the same inputs, in the same order. So the copy is what
    would have been computed, to the last digit, and no answer depends on the earlier queries.
    """
    count, factors = len(new.order), len(flat.table_start)
    old_first, new_first = factors + len(old.weighted), factors + len(new.weighted)
    # By variable, its old tables; and by new table, the old one that equals it, or -1.
    work = np.full(2 * count + len(new.tables), -1)
    old_cluster, old_weights, twin = work[:count], work[count : 2 * count], work[2 * count :]
    for place in range(len(old.weighted)):
        old_weights[old.weighted[place]] = factors + place
    for place in range(count):
        variable = old.order[place]
        old_cluster[variable] = old_first + place
        for state in range(flat.state_start[variable], flat.state_start[variable + 1]):
            if old.likelihoods[state] != new.likelihoods[state]:
                old_cluster[variable] = old_weights[variable] = -1
    for factor in range(factors):
        twin[factor] = factor
        for slot in range(flat.scope_start[factor], flat.scope_start[factor + 1]):
            if old_cluster[flat.scopes[slot]] < 0:
                twin[factor] = -1
    for place in range(len(new.weighted)):
        twin[factors + place] = old_weights[new.weighted[place]]

    for place in range(count):
        cluster, earlier = new_first + place, old_cluster[new.order[place]]
        row, old_row = new.tables[cluster], old.tables[earlier]
        # A root's message is a factor of Z, which only `collect` takes in.
        if earlier < 0 or row[SIZE] < 2 or row[SIZE] != old_row[SIZE]:
            continue
        same = row[END] - row[RESIDUAL] == old_row[END] - old_row[RESIDUAL]
        for axis in range(row[END] - row[RESIDUAL]):
            same = same and new.axes[row[RESIDUAL] + axis] == old.axes[old_row[RESIDUAL] + axis]
        source, old_source = row[INPUT], old_row[INPUT]
        while source >= 0 and old_source >= 0 and twin[source] == old_source:
            source, old_source = new.tables[source, NEXT], old.tables[old_source, NEXT]
        if same and source < 0 and old_source < 0:
            twin[cluster], new.scales[cluster, IS_KNOWN] = earlier, True
            for column in (LOG_SCALE, DEPTH, IS_FLAT):
                new.scales[cluster, column] = old.scales[earlier, column]
            message = new.entries[row[OFFSET] - new.tables[new_first, OFFSET] :]
            old_message = old.entries[old_row[OFFSET] - old.tables[old_first, OFFSET] :]
            for entry in range(row[SIZE]):
                message[entry] = old_message[entry]
