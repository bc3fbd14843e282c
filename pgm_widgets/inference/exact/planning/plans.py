"""Planning exact inference: what the evidence leaves of a model, and a cheap tree for that."""

from collections.abc import Sequence
from itertools import count
from math import inf, log
from typing import Literal, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.errors import TooLarge
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.flat import incidence
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.memory import check_memory, format_bytes
from pgm_widgets.inference.exact.planning import ordering
from pgm_widgets.inference.exact.planning.clusters import (
    HOPELESS,
    VOLUME,
    ClusterTree,
    cluster_tree,
)
from pgm_widgets.inference.exact.planning.restriction import (
    Restriction,
    Zeros,
    factors_with_zeros,
    prune_and_restrict,
    restrict,
)
from pgm_widgets.models.grids import Grid
from pgm_widgets.models.static import DiscreteModel

Heuristic = Literal["auto", "min_fill", "weighted_min_fill", "min_weight", "min_neighbors"]
HEURISTICS = {
    "auto": ordering.WEIGHTED_MIN_FILL,
    "min_fill": ordering.MIN_FILL,
    "weighted_min_fill": ordering.WEIGHTED_MIN_FILL,
    "min_weight": ordering.MIN_WEIGHT,
    "min_neighbors": ordering.MIN_NEIGHBORS,
}
_TRIED = ordering.WEIGHTED_MIN_FILL, ordering.MIN_FILL, ordering.MIN_WEIGHT

# Small nested buckets are quicker apart, since each is smaller than the last. Large ones are
# merged, to save the memory of the messages between them.
MERGE_FROM = 2.0**16
# A search is budgeted in units of `ClusterTree.cost` and not in seconds, so that one query always
# gets one plan. A unit of search is about a nanosecond, and one of a pass about half that.
_TRY_COST, _TRY_COST_PER_AXIS = 20_000, 120
_SEARCH_SHARE, _SEARCH_LIMIT = 0.08, 4e8
_MODEL_SEARCH_SHARE, _MODEL_SEARCH_LIMIT = 0.5, 1e7
# All of a model's queries share its order, so a search too brief to notice may cost several.
_BRIEF_SEARCH_SHARE, _BRIEF_SEARCH_LIMIT = 5.0, 4e5
# Merged cliques need little memory, so time has a limit of its own: this is some hours' work.
_MAX_VOLUME = 1e12


class Plan(NamedTuple):
    """A read-only plan: `restricted` is eliminated in `order`, which gives `tree`."""

    restricted: Restriction
    stages: Ints
    order: Ints
    tree: ClusterTree

    @property
    def volume(self) -> float:
        """The joint states of all clusters: the entries that one pass visits."""
        if self.tree.cost == inf:
            return inf
        return float(self.tree.tables[self.tree.schedule, VOLUME].sum(dtype=float))

    def check_affordable(self, memory: float | None = None, engines: Sequence[str] = ()) -> None:
        """Raise `TooLarge`, which offers `engines`, unless the plan is within the limits."""
        if self.tree.cost == inf:
            size = 8 * HOPELESS
            message = f"Exact inference needs a table of more than {format_bytes(size)}."
            raise TooLarge(message, size, engines)
        check_memory("Exact inference", 8 * (self.tree.entries + self.tree.spare), memory, engines)
        if self.tree.cost > _MAX_VOLUME and (terms := self.volume) > _MAX_VOLUME:
            message = f"Exact inference needs {terms:.2g} terms; the limit is {_MAX_VOLUME:.0e}."
            raise TooLarge(message, 8 * terms, engines)


def restricted(model: DiscreteModel, likelihoods: Floats, prunes: bool) -> Restriction | None:
    """What the evidence leaves of `model`; None if it leaves some variable no state.

    If it `prunes`, the states that propagating zeros rules out go too, and their likelihoods are
    set to 0.
    """
    flat = model.flat
    if prunes and model.has_zeros:
        zeros = model.plans.get("zeros", lambda: _settled_zeros(flat))
        shape = prune_and_restrict(flat, zeros, likelihoods)
    else:
        shape = restrict(flat, likelihoods)
    return shape if np.count_nonzero(shape.cardinalities) == len(shape.cardinalities) else None


def _settled_zeros(flat: FlatFactors) -> Zeros:
    """Propagate the model's zeros once, so that a query need only follow up its evidence."""
    has_zero = factors_with_zeros(flat)
    zeros, settled = Zeros(*incidence(flat), has_zero, np.empty(0)), np.ones(flat.state_start[-1])
    prune_and_restrict(flat, zeros, settled)
    return zeros._replace(settled=settled)


def elimination_order(
    model: DiscreteModel,
    shape: Restriction,
    stages: Ints,
    heuristic: Heuristic,
    first: Sequence[int] = (),
) -> Ints:
    """All variables, stage by stage. "auto" takes the order that the model keeps."""
    if heuristic != "auto" or first:
        return greedy_order(shape, stages, HEURISTICS[heuristic], first)
    order = model_order(model)
    return order[stages[order].argsort(kind="stable")] if np.count_nonzero(stages) else order


def greedy_order(
    shape: Restriction,
    stages: Ints,
    heuristic: int,
    first: Sequence[int] = (),
    seed: int = 0,
    largest: float = HOPELESS,
) -> Ints:
    """Follow one heuristic, after taking the variables in `first` as early as their stage lets.

    The order is empty if a table would have more than `largest` entries.
    """
    turns = stages
    if first:
        turns = np.full(len(stages), len(first))
        turns[list(first)] = np.arange(len(first))
        turns = np.unique(stages * (len(first) + 1) + turns, return_inverse=True)[1]
    return ordering.greedy_order(shape, turns, heuristic, seed, largest)


def plan_in_order(
    shape: Restriction, stages: Ints, order: Ints, merge_from: float, joined: bool = False
) -> Plan:
    """The tree of clusters that `order` gives; see `cluster_tree`."""
    if len(order) < len(stages):
        hopeless = ClusterTree(order, np.empty((0, 8), np.int64), order, inf, 0, 0)
        return Plan(shape, stages, order, hopeless)
    return Plan(shape, stages, order, cluster_tree(shape, order, stages, merge_from, joined))


def greedy_plan(
    shape: Restriction,
    stages: Ints,
    heuristic: int,
    merge_from: float,
    seed: int = 0,
    largest: float = HOPELESS,
) -> Plan:
    order = greedy_order(shape, stages, heuristic, (), seed, largest)
    return plan_in_order(shape, stages, order, merge_from)


def sum_plan(model: DiscreteModel, shape: Restriction, search_limit: float = _SEARCH_LIMIT) -> Plan:
    """The default plan for summing out every variable."""
    plan = plan_in_order(shape, np.zeros_like(shape.cardinalities), model_order(model), MERGE_FROM)
    return improved(plan, MERGE_FROM, limit=search_limit)


def model_order(model: DiscreteModel) -> Ints:
    """A good order for the model without evidence. Evidence can only make it cheaper."""

    def search() -> Ints:
        ones = np.ones(model.flat.state_start[-1])
        shape = restricted(model, ones.copy(), prunes=True) or restrict(model.flat, ones)
        declared = np.arange(len(shape.cardinalities))
        stages = np.zeros_like(declared)
        # Greedy orders are poor on grids, which tend to be declared row by row.
        plans = [
            greedy_plan(shape, stages, ordering.WEIGHTED_MIN_FILL, MERGE_FROM),
            plan_in_order(shape, stages, declared, MERGE_FROM),
        ]
        best = min(reversed(plans), key=lambda plan: plan.tree.cost)
        if best.tree.cost == inf:
            return declared
        if _MODEL_SEARCH_SHARE * best.tree.cost < _BRIEF_SEARCH_LIMIT:
            return improved(best, MERGE_FROM, _BRIEF_SEARCH_SHARE, _BRIEF_SEARCH_LIMIT).order
        return improved(best, MERGE_FROM, _MODEL_SEARCH_SHARE, _MODEL_SEARCH_LIMIT).order

    return writable(model.plans.get("elimination order", search))


def improved(
    best: Plan, merge_from: float, share: float = _SEARCH_SHARE, limit: float = _SEARCH_LIMIT
) -> Plan:
    """Try other greedy orders, until that has cost `share` of the best plan's cost, or `limit`."""
    shape, stages = best.restricted, best.stages
    spent = 0.0
    for attempt in count():
        spent += _TRY_COST + _TRY_COST_PER_AXIS * (len(best.tree.axes) or 20 * len(stages))
        if best.tree.cost == inf:
            if attempt and (attempt == 3 or spent > limit):
                break
        elif spent > min(share * best.tree.cost, limit):
            break
        seed, turn = divmod(attempt, len(_TRIED))
        largest = min(best.tree.cost, HOPELESS)
        plan = greedy_plan(shape, stages, _TRIED[turn], merge_from, seed, largest)
        if plan.tree.cost < best.tree.cost:
            best = plan
    return best


def marginals_plan(
    model: DiscreteModel, likelihoods: Floats, search_limit: float = _SEARCH_LIMIT
) -> Plan | None:
    """The default plan for sums, or None if zeros prove Z = 0. It changes `likelihoods`."""
    shape = restricted(model, likelihoods, prunes=True)
    return None if shape is None else sum_plan(model, shape, search_limit)


def exact_cost(model: DiscreteModel, evidence: Evidence) -> float:
    """The table entries that exact inference would visit in each pass; inf if it is hopeless."""
    plan = marginals_plan(model, evidence.likelihoods(model.flat), _MODEL_SEARCH_LIMIT)
    return 0.0 if plan is None else plan.volume


def costs_at_most(model: DiscreteModel, evidence: Evidence, entries: float) -> bool:
    """Whether `exact_cost` is within `entries`. A wide grid needs no plan to tell."""
    if isinstance(model, Grid) and not model.has_zeros:
        # Some clique is as wide as the grid's shorter side, less one cell for each finding.
        width = min(model.shape) - len(evidence)
        if width * log(len(model.cell_states)) > log(entries):
            return False
    return exact_cost(model, evidence) <= entries
