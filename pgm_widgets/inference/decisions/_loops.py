"""What a decision problem adds to exact inference: the stages of its order, and a utility pass.

The probabilities go through `collect` as in any network, with ones in place of the utilities. The
utility pass then visits the same buckets, and keeps its tables in a second workspace.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, FlatFactors, Floats, Ints, any_bool
from pgm_widgets.core.jit import inner_loop, kernel, lean_kernel, subroutine
from pgm_widgets.graphs.union_find import leader_of
from pgm_widgets.inference.exact._loops.contraction import (
    TAKES_LOGS,
    begin,
    evaluate,
    multiply_by,
    sum_onto,
)
from pgm_widgets.inference.exact._loops.room import Product, product_in
from pgm_widgets.inference.exact._loops.workspace import (
    DEPTH,
    IN_LOGS,
    Workspace,
    entries_of,
)
from pgm_widgets.inference.exact.planning.clusters import (
    END,
    FIRST,
    INPUT,
    NEXT,
    OFFSET,
    RESIDUAL,
    SLICE_ENTRIES,
    VOLUME,
    ClusterTree,
)
from pgm_widgets.inference.exact.planning.restriction import Restriction, live_entries, restrict

# What a variable is to the solver. A decision that is already settled counts as chance. ASKED is
# a chance variable that must stay even if it bears on no utility.
CHANCE, ASKED, DECISION, UTILITY = range(4)
NEVER = 2**62
# Choices whose expected utilities differ by less than this share of them are tied.
TIE = 1e-12


class Utilities(NamedTuple):
    """`space` has a utility table in the place of each probability table that `has_utility`.

    `choices` has, in the place of a decision's message, the best of its live states in each row.
    """

    space: Workspace
    has_utility: Bools
    choices: Ints


@kernel
def staged(
    flat: FlatFactors, roles: Ints, known_from: Ints, decisions: Ints, likelihoods: Floats
) -> tuple[FlatFactors, Restriction, Ints]:
    """The probabilities that matter, their shape, and each variable's stage in the order.

    The last decision goes first, but only after every variable that is unknown at it and joined
    to it by other such variables. All else can wait, which leaves the planner most freedom.
    """
    chances = _without_barren(flat, roles, known_from, likelihoods)
    shape = restrict(chances, likelihoods)
    count, last = len(roles), 2 * len(decisions)
    stages, groups = np.full(count, last), np.arange(count)
    for turn in range(len(decisions) - 1, -1, -1):
        for factor in range(len(shape.scope_start) - 1):
            group = -1
            for variable in shape.scopes[shape.scope_start[factor] : shape.scope_start[factor + 1]]:
                if known_from[variable] > turn:
                    root = leader_of(groups, variable)
                    group = root if group < 0 else group
                    groups[root] = group
        group, stage = leader_of(groups, decisions[turn]), last - 2 * turn - 2
        for variable in range(count):
            if stages[variable] == last and leader_of(groups, variable) == group:
                stages[variable] = stage
        stages[decisions[turn]] = stage + 1
    return chances, shape, stages


@subroutine
def _without_barren(
    flat: FlatFactors, roles: Ints, known_from: Ints, likelihoods: Floats
) -> FlatFactors:
    """`flat` with ones for utilities. A variable that leads to nothing of interest is dropped."""
    count, start = len(roles), flat.scope_start
    needed, waiting, left = np.zeros(count, np.bool_), np.empty(count, np.int64), 0
    for variable in range(count):
        if roles[variable] != CHANCE or known_from[variable] != NEVER:
            needed[variable], waiting[left] = True, variable
            left += 1
    while left:
        left -= 1
        child = waiting[left]
        for parent in flat.scopes[start[child] : start[child + 1]]:
            if not needed[parent]:
                needed[parent], waiting[left] = True, parent
                left += 1

    tables, table_start = np.ones(len(flat.tables) + 1), flat.table_start.copy()
    scope_start, scopes, used = np.zeros(count + 1, np.int64), flat.scopes.copy(), 0
    for variable in range(count):
        if needed[variable]:
            size = 1
            for member in flat.scopes[start[variable] : start[variable + 1]]:
                scopes[used], size, used = member, size * flat.cardinalities[member], used + 1
            if roles[variable] != UTILITY:
                for entry in range(table_start[variable], table_start[variable] + size):
                    tables[entry] = flat.tables[entry]
        else:
            table_start[variable] = len(flat.tables)
            for state in range(flat.state_start[variable] + 1, flat.state_start[variable + 1]):
                likelihoods[state] = 0
        scope_start[variable + 1] = used
    return FlatFactors(
        flat.cardinalities, flat.state_start, scope_start, scopes[:used], table_start, tables
    )


@kernel
def load_utilities(
    flat: FlatFactors, roles: Ints, shape: Restriction, tree: ClusterTree, space: Workspace
) -> Utilities:
    """Tables that are marked as logs are added up by a product, which is what utilities need."""
    scales = np.zeros_like(space.scales)
    for table in range(len(scales)):
        scales[table, IN_LOGS] = True
    twin = Workspace(
        np.zeros(len(space.buffer)), scales, space.probs, space.picks, np.zeros_like(space.totals),
        space.upward, space.downward, space.rows, space.maps, space.scratch,
    )  # fmt: skip
    has_utility = np.zeros(len(scales), np.bool_)
    for factor in range(len(roles)):
        if roles[factor] == UTILITY:
            values, has_utility[factor] = entries_of(tree, twin, factor), True
            entries = values.view(np.int64)
            live_entries(flat, shape, factor, entries)
            for entry in range(len(values)):
                values[entry] = flat.tables[entries[entry]]
    return Utilities(twin, has_utility, np.zeros(tree.entries, np.int64))


@lean_kernel
def roll_back(
    states: Ints,
    roles: Ints,
    tree: ClusterTree,
    space: Workspace,
    utilities: Utilities,
    chooses: bool,
    first: int,
    last: int,
) -> int:
    """Make the utility messages of the buckets `first` up to `last`; return the bucket reached.

    With u the sum of a bucket's utility tables and p the product of its probability tables, a
    chance variable sends sum(p u) / sum(p), and a decision sends max(u). Unless it `chooses`, a
    decision follows the `choices` that are already there.
    """
    product, work = product_in(states, space.rows, space.maps, space.scratch), 0
    for move in range(first, last):
        if work >= SLICE_ENTRIES:
            return move
        cluster = tree.schedule[move]
        row = tree.tables[cluster]
        is_decision = row[RESIDUAL] < row[FIRST] and roles[tree.axes[row[RESIDUAL]]] == DECISION
        source = row[INPUT]
        while source >= 0:
            utilities.has_utility[cluster] |= utilities.has_utility[source]
            source = tree.tables[source, NEXT]
        if not utilities.has_utility[cluster]:
            continue
        work += row[VOLUME]
        _spell_out(product, tree, utilities.space, cluster, any_bool(True))
        sums = utilities.space.buffer[tree.entries :][: row[VOLUME]]
        message = entries_of(tree, utilities.space, cluster)
        if is_decision:
            _maximise(sums, message, utilities.choices[row[OFFSET] :], chooses)
        else:
            _spell_out(product, tree, space, cluster, any_bool(False))
            _average(sums, message, space.buffer[tree.entries :], product.form[TAKES_LOGS] > 0)
    return last


@inner_loop
def _spell_out(
    product: Product, tree: ClusterTree, space: Workspace, cluster: int, adds: bool
) -> None:
    """Put the product, or the sum, of a bucket's tables behind the tables, its variable slowest."""
    row = tree.tables[cluster]
    depth, source = np.inf if adds else 0.0, row[INPUT]
    while source >= 0:
        depth, source = depth + space.scales[source, DEPTH], tree.tables[source, NEXT]
    begin(product, tree, cluster, depth, any_bool(False))
    source = row[INPUT]
    while source >= 0:
        multiply_by(product, tree, space, source)
        source = tree.tables[source, NEXT]
    sum_onto(product, space, tree.axes[row[RESIDUAL] : row[END]], tree.entries)
    # Each entry has one term, so its maximum is that term, in logs or not.
    while not evaluate(product, space, any_bool(True)):
        pass


@inner_loop
def _maximise(sums: Floats, message: Floats, choices: Ints, chooses: bool) -> None:
    rows = len(message)
    for row in range(rows):
        if chooses:
            best = row
            for entry in range(row + rows, len(sums), rows):
                if sums[entry] > sums[best] + TIE * abs(sums[best]):
                    best = entry
            choices[row] = best // rows
        message[row] = sums[choices[row] * rows + row]


@inner_loop
def _average(sums: Floats, message: Floats, weights: Floats, in_logs: bool) -> None:
    rows = len(message)
    for row in range(rows):
        top = -np.inf
        for entry in range(row, len(sums), rows):
            top = max(top, weights[entry])
        total, weighted = 0.0, 0.0
        if top > (-np.inf if in_logs else 0.0):
            for entry in range(row, len(sums), rows):
                weight = np.exp(weights[entry] - top) if in_logs else weights[entry] / top
                total, weighted = total + weight, weighted + weight * sums[entry]
        message[row] = weighted / total if total else 0.0
