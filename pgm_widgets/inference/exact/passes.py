"""A plan's passes under way: the compiled verbs, and ways to read the tables that they leave."""

from collections.abc import Callable, Iterator
from math import inf
from typing import NoReturn, Self

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.frozen import writable
from pgm_widgets.inference.exact._loops.passes import collect, decode, distribute
from pgm_widgets.inference.exact._loops.workspace import (
    IN_LOGS,
    LOG_SCALE,
    LOG_Z,
    SLICE_ENTRIES,
    WORK,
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
)
from pgm_widgets.inference.exact.planning.plans import Plan

_PAGE_ENTRIES = 512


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
        self._untouched = buffer[tree.tables.item(self._factors, OFFSET) :]
        self.check_possible()

    def collect(self, first: int, last: int) -> int:
        # The system can take a second to supply a huge message's pages, so ask for them in pieces.
        if len(self._untouched) > SLICE_ENTRIES:
            piece, self._untouched = np.split(self._untouched, [SLICE_ENTRIES])
            piece[::_PAGE_ENTRIES] = 0
            return first
        shape, stages, _, tree = self.plan
        self.moves_collected = collect(shape.cardinalities, tree, stages, self.space, first, last)
        self.check_possible()
        return self.moves_collected

    def distribute(self, first: int, last: int, to_factors: bool = False) -> int:
        shape, _, _, tree = self.plan
        states = shape.cardinalities, shape.live_states, writable(self.flat.state_start)
        return distribute(*states, tree, self.space, self._factors, to_factors, first, last)

    def decode(self, first: int, last: int) -> int:
        shape, _, _, tree = self.plan
        return decode(shape.cardinalities, tree, self.space, first, last)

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

    def log_scale(self, table: int) -> float:
        return float(self.space.scales[table, LOG_SCALE])
