"""The junction tree algorithm: build a tree of cliques, collect, and distribute.

The tree is built in `planning/clusters.py`, and the arithmetic is in `_loops/passes.py`.
The evidence enters first: each table is cut down to the states that it leaves, and a soft finding
is one more table. `shape` describes them (planning/restriction.py), and `passes` has their numbers.
"""

from dataclasses import dataclass, replace
from math import prod
from typing import Self

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.run import ForEach, Script
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Query, Task
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.plans import (
    MERGE_FROM,
    Heuristic,
    Plan,
    elimination_order,
    improved,
    plan_in_order,
)
from pgm_widgets.inference.exact.planning.restriction import Restriction
from pgm_widgets.inference.exact.records import Recorder
from pgm_widgets.inference.exact.run import ExactEngine, ExactRun
from pgm_widgets.models.static import DiscreteModel

_TINY_VARIABLES, _TINY_JOINT = 9, 2**9


@dataclass(frozen=True, repr=False)
class JunctionTree(ExactEngine):
    """Moralise, triangulate, join the maximal cliques in a tree, and pass messages both ways.

    Clique i sends its neighbour j the message m_ij(S_ij) = sum, over C_i less S_ij, of its factors
    times the messages from its other neighbours. For the most probable states, max replaces sum.
    Lauritzen and Spiegelhalter (1988); Koller and Friedman (2009), chapter 10.

    >>> import pgm_widgets as pgm
    >>> post = pgm.infer(pgm.example("lawn"), {"Wet": "yes"}, engine=JunctionTree())
    >>> round(post["Rain"]["yes"], 6)
    0.707928
    """

    heuristic: Heuristic = setting("auto", "How to triangulate; auto tries several ways.")
    shortcuts: bool = setting(
        True, "Drop the states that zeros rule out, and sum small cliques one variable at a time."
    )

    def prunes(self, model: DiscreteModel) -> bool:
        return self.shortcuts and not _is_tiny(model)

    def for_teaching(self) -> Self:
        return replace(self, shortcuts=False)

    def plan(self, model: DiscreteModel, shape: Restriction, stages: Ints) -> Plan:
        may_choose = self.shortcuts and self.heuristic == "auto"
        if may_choose and _is_tiny(model) and not np.count_nonzero(stages):
            # Any order is done before a better one could be found. Leaves tend to be declared last.
            return plan_in_order(shape, stages, np.arange(len(stages) - 1, -1, -1), MERGE_FROM)
        # Moralise: `shape` has the scope of each table, less the observed variables, and the
        # variables of one scope are neighbours. Triangulate that graph by eliminating them in turn,
        # greedily, as by least fill-in (`greedy_order` in planning/ordering.py).
        order = elimination_order(model, shape, stages, self.heuristic)
        # Each variable and its remaining neighbours are a clique. Keep the maximal cliques, join
        # each to the one that eliminates its separator, and give each table to one clique.
        merge_from = MERGE_FROM if self.shortcuts else 0.0
        plan = plan_in_order(shape, stages, order, merge_from)
        return improved(plan, merge_from) if self.heuristic == "auto" else plan

    @staticmethod
    def script(passes: Passes, record: Recorder, task: Task) -> Script:
        if record.shows_cliques:
            yield record.construction.retold()

        # Collect. Each clique, leaves first, multiplies its tables by its children's messages, and
        # sends its parent the sum (or the max) onto their separator. At the roots that leaves Z.
        yield ForEach(passes.moves_up, passes.collect, record.collected)

        if task == "marginals":
            # Distribute. Each clique, roots first, multiplies in its parent's reply, which gives
            # its belief. It sums that for the marginals, and replies to each child with the belief
            # on their separator, divided by the child's message.
            yield ForEach(passes.moves_down, passes.distribute, record.distributed)
        else:
            # Trace back. Each clique, roots first, picks its best states given its separator's.
            yield ForEach(passes.moves_down, passes.decode, record.decoded)

    def start(self, query: Query) -> ExactRun:
        return ExactRun(self, query, shows_cliques=not self.shortcuts)


def _is_tiny(model: DiscreteModel) -> bool:
    counts = model.flat.cardinalities
    return len(counts) <= _TINY_VARIABLES and prod(counts.tolist()) <= _TINY_JOINT
