"""A plan's passes under way: the compiled verbs, and ways to read the tables that they leave."""

from collections.abc import Callable, Iterator
from functools import partial
from math import inf
from typing import NoReturn, Self

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.cache import PlanCache
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.memory import keep_freed_memory
from pgm_widgets.core.threads import in_parallel, thread_count
from pgm_widgets.inference.exact._loops.passes import collect, decode, distribute
from pgm_widgets.inference.exact._loops.reuse import Messages, copy_unchanged
from pgm_widgets.inference.exact._loops.workspace import (
    ANY_LOGS,
    CLOSING,
    DEPTH,
    IN_LOGS,
    IS_KNOWN,
    LOG_SCALE,
    LOG_Z,
    OPENING,
    PART,
    STRANDS,
    WHOLE,
    WORK,
    Workspace,
    prepare,
)
from pgm_widgets.inference.exact.planning.clusters import (
    END,
    FIRST,
    INPUT,
    NEXT,
    OFFSET,
    RESIDUAL,
    SIZE,
    SLICE_ENTRIES,
    VOLUME,
)
from pgm_widgets.inference.exact.planning.plans import Plan

_PAGE_ENTRIES = 512
# Each thread takes about this many slices between pauses: some milliseconds' work.
_SLICES_PER_THREAD = 4
# Messages are not worth keeping for a cheaper plan. At most 16 MB of them are kept.
_LEAST_COST_KEPT, _MOST_ENTRIES_KEPT = 2e5, 2**21

keep_freed_memory()


class Passes:
    """The tables of `plan`, and the verbs of `_loops/passes.py` bound to them.

    There are `moves_up` moves to collect. The `moves_down` are for `decode` if the run `decodes`,
    and otherwise for `distribute`. `refuse`, if given, is called as soon as Z is known to be 0.
    """

    def __init__(
        self,
        flat: FlatFactors,
        likelihoods: Floats,
        plan: Plan,
        decodes: bool = False,
        refuse: Callable[[], NoReturn] | None = None,
    ) -> None:
        self.flat, self.plan, self._refuse = flat, plan, refuse
        shape, stages, _, tree = plan
        buffer = np.empty(tree.entries + tree.spare)
        self.space = prepare(flat, likelihoods, shape, tree, stages, decodes, buffer)
        self.moves_up, self.moves_down = len(self.space.upward), len(self.space.downward)
        self.moves_collected, self._factors = 0, len(shape.scope_start) - 1
        self._untouched = self._entries = buffer[tree.tables.item(self._factors, OFFSET) :]
        self._likelihoods = likelihoods
        self._has_slices = self.moves_up > len(tree.schedule)
        self._latest: list[Messages] | None = None
        self.check_possible()

    def reuse(self, plans: PlanCache) -> None:
        """Copy the messages that the model's last query left valid, and keep these for its next.

        `plans` is the model's cache. Both queries must sum out all variables.
        """
        tree = self.plan.tree
        if tree.cost >= _LEAST_COST_KEPT and len(self._entries) - tree.spare <= _MOST_ENTRIES_KEPT:
            latest = self._latest = plans.get("latest messages", list[Messages])
            for earlier in latest[:1]:
                copy_unchanged(self.flat, earlier, self._messages(self.space.scales, self._entries))

    def collect(self, first: int, last: int) -> int:
        # The system can take a second to supply a huge message's pages, so ask for them in pieces.
        if len(self._untouched) > SLICE_ENTRIES:
            piece, self._untouched = np.split(self._untouched, [SLICE_ENTRIES])
            piece[::_PAGE_ENTRIES] = 0
            return first
        shape, stages, _, tree = self.plan
        verb = partial(collect, shape.cardinalities, tree, stages)
        self.moves_collected = self._make(verb, self.space.upward, first, last)
        self.check_possible()
        if self._latest is not None and self.moves_collected == self.moves_up:
            self._keep_messages(self._latest)
        return self.moves_collected

    def distribute(self, first: int, last: int, to_factors: bool = False) -> int:
        shape, _, _, tree = self.plan
        states = shape.cardinalities, shape.live_states, writable(self.flat.state_start)
        verb = partial(distribute, *states, tree, self._factors, to_factors)
        return self._make(verb, self.space.downward, first, last)

    def decode(self, first: int, last: int) -> int:
        shape, _, _, tree = self.plan
        return decode(shape.cardinalities, tree, self.space, first, last)

    def _make(
        self, verb: Callable[[Workspace, int, int], int], clusters: Ints, first: int, last: int
    ) -> int:
        """Make some of a pass's moves, sharing a large cluster's strands among the threads."""
        space, totals = self.space, self.space.totals
        if not self._has_slices or thread_count() == 1:
            return verb(space, first, last)
        ahead = clusters[first:last]
        is_large = self.plan.tree.tables[ahead, VOLUME] > SLICE_ENTRIES
        if clusters is space.upward:
            is_large &= space.scales[ahead, IS_KNOWN] == 0
        if not is_large[0]:
            return verb(space, first, first + int(is_large.argmax()) if is_large.any() else last)
        last = first + int((ahead[: _SLICES_PER_THREAD * thread_count()] == ahead[0]).sum())

        def make_strand(strand: int) -> None:
            own = totals.copy()
            own[PART] = strand
            rows, maps = np.empty_like(space.rows), np.empty_like(space.maps)
            scratch = np.empty_like(space.scratch)
            verb(space._replace(totals=own, rows=rows, maps=maps, scratch=scratch), first, last)

        totals[PART] = OPENING
        verb(space, first, first + 1)
        in_parallel(make_strand, range(1, int(totals[STRANDS]) + 1))
        totals[PART] = CLOSING
        while first < last:
            first = verb(space, first, last)
        totals[PART] = WHOLE
        return last

    def _messages(self, scales: Floats, entries: Floats) -> Messages:
        shape, _, order, tree = self.plan
        evidence = self._likelihoods, shape.weighted
        return Messages(*evidence, order, tree.axes, tree.tables, scales, entries)

    def _keep_messages(self, latest: list[Messages]) -> None:
        # A message that has been to logs and back has other last digits than a new one.
        if not self.space.totals[ANY_LOGS]:
            entries = self._entries[: len(self._entries) - self.plan.tree.spare]
            latest[:] = [self._messages(self.space.scales.copy(), entries.copy())]

    def pausing(self, distributes: bool, to_factors: bool = False) -> Iterator[None]:
        """Whole passes, for a caller that wants no records. They end early if Z is 0."""
        while self.moves_collected < self.moves_up and self.log_z > -inf:
            self.collect(self.moves_collected, self.moves_up)
            yield
        move = 0
        while distributes and move < self.moves_down and self.log_z > -inf:
            move = self.distribute(move, self.moves_down, to_factors)
            yield

    def finish(self, factor_beliefs: bool = False) -> Self:
        """Collect; and for `factor_beliefs`, leave each factor's posterior in its place."""
        for _ in self.pausing(factor_beliefs, factor_beliefs):
            pass
        return self

    def check_possible(self) -> None:
        if self._refuse and self.log_z == -inf:
            self._refuse()

    @property
    def entries_visited(self) -> int:
        return int(self.space.totals[WORK])

    @property
    def log_z(self) -> float:
        """Complete once every cluster has collected; -inf as soon as Z is known to be 0."""
        return self.space.totals.item(LOG_Z)

    def assignment(self) -> Ints:
        """A state per variable: the decoded one, or else the first that is possible."""
        return self.plan.restricted.live_states[self.flat.state_start[:-1] + self.space.picks]

    def live_states(self, variable: int) -> Ints:
        shape = self.plan.restricted
        return shape.live_states[self.flat.state_start[variable] :][: shape.cardinalities[variable]]

    def scope(self, table: int) -> Ints:
        row = self.plan.tree.tables[table]
        return self.plan.tree.axes[row[FIRST] : row[END]]

    def residual(self, cluster: int) -> list[int]:
        """The variables that a cluster eliminates."""
        row = self.plan.tree.tables[cluster]
        return self.plan.tree.axes[row[RESIDUAL] : row[FIRST]].tolist()

    def inputs(self, cluster: int) -> list[int]:
        """The factors, and then the messages, that a cluster multiplies."""
        tables, inputs = self.plan.tree.tables, []
        source = tables[cluster, INPUT]
        while source >= 0:
            inputs.append(int(source))
            source = tables[source, NEXT]
        return sorted(inputs)

    def log_table(self, table: int) -> Floats:
        """The logs of a factor or message over live states, less its `log_scale`."""
        row = self.plan.tree.tables[table]
        entries = self.space.buffer[row[OFFSET] :][: row[SIZE]]
        entries = entries.reshape(self.plan.restricted.cardinalities[self.scope(table)])
        with np.errstate(divide="ignore"):
            return entries.copy() if self.space.scales[table, IN_LOGS] else np.log(entries)

    def set_log_table(self, table: int, logs: Floats) -> None:
        """Replace a table, up to a constant factor. Some entry of `logs` must be finite."""
        logs = logs - logs.max()
        self.space.buffer[self.plan.tree.tables[table, OFFSET] :][: len(logs)] = logs
        self.space.scales[table, [IN_LOGS, DEPTH]] = True, -logs[logs > -inf].min()

    def log_scale(self, table: int) -> float:
        return float(self.space.scales[table, LOG_SCALE])
