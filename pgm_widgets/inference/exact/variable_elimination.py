"""Variable elimination: choose an order, and multiply and sum out one variable at a time.

The buckets are filled in `planning/clusters.py`, and the arithmetic is in `_loops/passes.py`.
Before `plan`, each table is cut down to the states that the evidence leaves: `shape` describes
the cut tables (planning/restriction.py), and `passes` holds their numbers.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Self

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.domain import most_repeated
from pgm_widgets.core.errors import SettingError
from pgm_widgets.core.run import ForEach, Script
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Task
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.plans import (
    Heuristic,
    Plan,
    elimination_order,
    improved,
    plan_in_order,
)
from pgm_widgets.inference.exact.planning.restriction import Restriction
from pgm_widgets.inference.exact.records import Recorder
from pgm_widgets.inference.exact.run import ExactEngine
from pgm_widgets.models.static import DiscreteModel


@dataclass(frozen=True, repr=False)
class VariableElimination(ExactEngine):
    """Sum out one variable at a time: tau(its neighbours) = sum over x of the tables that have x.

    What is left at the end is Z. A pass back through the same tables then gives every marginal
    (bucket-tree elimination; Dechter, 1999). `order` names the variables to take first, and
    `heuristic` picks the rest; in a marginal MAP, the summed variables go before the others.

    >>> import pgm_widgets as pgm
    >>> engine = VariableElimination(order=["Cloudy", "Sprinkler"])
    >>> pgm.infer(pgm.example("lawn"), {"Wet": "yes"}, engine=engine)["Rain"]
    Rain: no 0.2921, yes 0.7079
    """

    order: Sequence[str] = setting((), "The variables to eliminate first, in order.")
    heuristic: Heuristic = setting("auto", "How to order the rest; auto tries several ways.")
    shortcuts: bool = setting(True, "Drop the states that zeros rule out.")

    def __post_init__(self) -> None:
        if isinstance(self.order, str | set | frozenset) or not isinstance(self.order, Iterable):
            raise SettingError(f"order takes a list of variables, not {self.order!r}.")
        object.__setattr__(self, "order", tuple(map(str, self.order)))
        if len(set(self.order)) < len(self.order):
            raise SettingError(f"order names {most_repeated(self.order)} twice.")
        super().__post_init__()

    def prunes(self, model: DiscreteModel) -> bool:
        return self.shortcuts

    def for_teaching(self) -> Self:
        return replace(self, shortcuts=False)

    def plan(self, model: DiscreteModel, shape: Restriction, stages: Ints) -> Plan:
        # Choose an order: greedily, as by least fill-in (`greedy_order` in planning/ordering.py).
        first = list(map(model.domain.index, self.order))
        order = elimination_order(model, shape, stages, self.heuristic, first)
        # Give each variable a bucket, and put each table in that of its earliest variable.
        plan = plan_in_order(shape, stages, order, merge_from=inf)
        return improved(plan, merge_from=inf) if self.heuristic == "auto" and not first else plan

    @staticmethod
    def script(passes: Passes, record: Recorder, task: Task) -> Script:
        # For each variable in the order: multiply the tables in its bucket, sum (or maximise) it
        # out, and put the new table in the bucket of its earliest variable. Tables with no
        # variable left are numbers, whose product is Z (or the best score). In `collect`,
        # `multiply_by` and `sum_onto` only set that out, and `evaluate` then does both at once.
        yield ForEach(passes.moves_up, passes.collect, record.collected)

        if task == "marginals":
            # For each variable in reverse: its bucket, times the reply from the later bucket, is
            # its joint posterior with its neighbours. Sum that for its marginal, and for replies.
            # Normalising the marginal divides it by Z.
            yield ForEach(passes.moves_down, passes.distribute, record.distributed)
        else:
            # For each variable in reverse: pick its best state, given the states picked so far.
            yield ForEach(passes.moves_down, passes.decode, record.decoded)
