"""Distributions that are drawn from one variable at a time, and the weights of their draws."""

from collections.abc import Iterator, Mapping
from itertools import islice
from math import inf
from typing import Any, cast

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.errors import SettingError, suggestion
from pgm_widgets.core.flat import flatten
from pgm_widgets.core.threads import in_parallel, thread_count
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.sampling._loops.buckets import Codes, draw_ancestrally
from pgm_widgets.inference.sampling.layouts import (
    Layout,
    by_elimination,
    filled_buckets,
    in_sequence,
    last_drawn,
    one_after_another,
    split_off_barren,
)
from pgm_widgets.inference.sampling.target import Target, joined, logarithm
from pgm_widgets.models.directed import BayesNet

_ENTRIES_PER_TILE, _MOST_DRAWS_PER_TILE = 2**20, 4096
# The states in a tile that repays waking a thread, and how many tiles each thread makes at once.
_WORTH_A_THREAD, _TILES_PER_THREAD = 2**16, 2
# The entries that the conditional tables of an undirected model may have: each, and in all.
_LARGEST_GUIDE, _ALL_GUIDES = 4096, 2**23
# Stands for the log of 0 in a user's proposal. It is never drawn, yet it would have a finite
# weight, so the bound on the weights shows whether the model allows what the proposal does not.
_NEVER = -1e4
_ROUNDING = 1e-13
_BOUND_ENTRIES, _SHARPNESS = 2**21, 2.0**30


class Proposal:
    """Filled buckets. If they are `weighted`, a draw's weight is the product of their messages."""

    def __init__(self, target: Target, layout: Layout, weighted: bool = False) -> None:
        self.target, self._buckets = target, filled_buckets(target, layout)
        self._fixed_states = target.allowed_states(0)
        # How many draws to make at once, so that they stay in the processor's cache.
        self.tile = min(max(_ENTRIES_PER_TILE // (len(target.free) + 1), 1), _MOST_DRAWS_PER_TILE)
        self._messages = Target(self._buckets.logs, target.allowed)
        lowest = highest = np.zeros(len(layout))
        if weighted:
            lowest, highest = (extreme[: len(layout)] for extreme in self._messages.extremes())
        # A message that is the same for every draw need not be looked up for each.
        self._highest, self._varying = highest, lowest < highest - _ROUNDING
        self._log_constant = float(highest[~self._varying].sum())

    def tiles(self, draws: int) -> Iterator[int]:
        """The sizes of the tiles that make up this many draws."""
        return (min(self.tile, draws - made) for made in range(0, draws, self.tile))

    def draw(
        self, count: int, rng: np.random.Generator, gives_up: bool = False
    ) -> tuple[Codes, Floats]:
        """Draws as columns, and their log weights. `gives_up` once all the weights are 0."""
        codes = self._fixed_states[:, None].repeat(count, axis=1)
        log_weights, rows = np.full(count, self._log_constant), np.empty(count, np.int64)
        draw_ancestrally(self._buckets, self._varying, gives_up, rng, codes, log_weights, rows)
        return codes, log_weights

    def draw_tiles(self, draws: int, rng: np.random.Generator) -> Iterator[tuple[Codes, Floats]]:
        """What `draw` gives for each of the `tiles` in turn, made a few at a time on all cores."""
        # A draw takes one random number for each variable, so a tile knows where its own begin.
        per_draw, sizes = int(np.sum(self._buckets.variables >= 0)), self.tiles(draws)
        if min(draws / 2, self.tile) * per_draw < _WORTH_A_THREAD:
            yield from (self.draw(count, rng) for count in sizes)
        while counts := list(islice(sizes, _TILES_PER_THREAD * thread_count())):
            pieces = [(count, _split_off(rng, count * per_draw)) for count in counts]
            yield from in_parallel(lambda piece: self.draw(*piece), pieces)

    def log_heaviest(self, possible: Bools) -> float:
        """A bound on the log weight of any draw whose states are all `possible`."""
        weights, varying = self._messages, np.flatnonzero(self._varying)
        bound = float(self._highest[varying].sum())
        if len(varying) > 1:
            masked = weights.times(logarithm(possible | ~weights.free_states))
            factors = np.append(varying, masked.factors[len(weights.factors) :])
            bound = min(bound, _log_highest_product(masked, factors))
        return self._log_constant + bound

    def drawn_before_zero(self, state: Codes) -> Iterator[int]:
        """The variables in the order of drawing, up to where the weight of `state` becomes 0."""
        for bucket, variable in enumerate(self._buckets.variables.tolist()):
            if self._varying[bucket] and self._messages.partial_scores([bucket], state, {}) == -inf:
                return
            if variable >= 0:
                yield variable


def _split_off(rng: np.random.Generator, count: int) -> np.random.Generator:
    """A generator of the next `count` floats of `rng`, which itself skips them."""
    bits = np.random.PCG64(0)
    bits.state = cast(Any, rng.bit_generator.state)
    cast(np.random.PCG64, rng.bit_generator).advance(count)
    return np.random.Generator(bits)


def _log_highest_product(target: Target, factors: Ints) -> float:
    """A close upper bound on the sum of some log factors, or infinity where that costs too much.

    The largest of some numbers is the limit of log(sum of exp(s x)) / s as the sharpness s grows.
    """
    variables = np.unique(target.free_members(factors)[1])
    layout = by_elimination(target, variables, factors, _BOUND_ENTRIES)
    if layout is None:
        return inf
    logs = filled_buckets(target.with_tables(target.logs.tables * _SHARPNESS), layout).logs
    roots = np.setdiff1d(np.arange(len(layout)), layout.senders[1])
    return float(logs.tables[logs.table_start[roots]].sum() / _SHARPNESS)


def exact_proposal(query: Query, target: Target, factors: Ints, limit: float) -> Proposal | None:
    """The product of `factors`, by elimination; None past `limit` table entries."""
    variables, relevant, barren = split_off_barren(query, target, factors)
    layout = by_elimination(target, variables, relevant, limit)
    return None if layout is None else Proposal(target, one_after_another([layout, barren]))


def prior_proposal(query: Query) -> Proposal:
    """Every variable from its own table, and then weighed by the evidence on it."""
    with_evidence = Target.of(query.model.flat, query.likelihoods())
    target = Target(with_evidence.logs, np.ones_like(with_evidence.allowed))
    order = query.model.flat_order[target.free[query.model.flat_order]]
    return _proposal(target, order, order)


def likelihood_weighting(query: Query, given: BayesNet | None = None) -> Proposal:
    """Observed variables are held fixed. The others come from `given`, or else from the model.

    In a Bayesian network each is drawn from its own table. In an undirected model it is drawn from
    the factors that it completes, as many as fit in one small table.
    """
    model = query.model
    target = Target.of(model.flat, query.likelihoods())
    factors = target.factors
    first = guides = factors[:0]
    if given is not None:
        first, target = _with_proposal(query, target, given)
        guides = target.factors[len(factors) :][: len(first)]
    order = model.flat_order
    order = np.append(first, order[target.free[order] & ~np.isin(order, first)])
    candidates = factors[last_drawn(target, order, factors) >= len(first)]
    if model.is_directed:
        candidates = candidates[target.free[target.last_members(candidates)]]
    else:
        candidates = _fitting(target, order, candidates)
    return _proposal(target, order, np.append(guides, candidates))


def _proposal(target: Target, order: Ints, guides: Ints) -> Proposal:
    layout = in_sequence(target, order, guides, np.setdiff1d(target.factors, guides))
    return Proposal(target, layout, weighted=True)


def _fitting(target: Target, order: Ints, factors: Ints) -> Ints:
    """Of the factors that each variable completes, the smallest that fit in one table together."""
    log_sizes = np.log(target.logs.cardinalities)
    turns = last_drawn(target, order, factors)
    positions, members = target.free_members(factors)
    rows = np.bincount(positions, log_sizes[members], len(factors)) - log_sizes[order[turns]]
    ranked = np.lexsort([rows, turns])
    so_far = np.append(0, rows[ranked].cumsum())
    before = so_far[starts(np.bincount(turns, minlength=len(order)))[turns[ranked]]]
    limit = np.log(min(_LARGEST_GUIDE, _ALL_GUIDES / max(1, len(order))))
    room = np.maximum(limit - log_sizes[order[turns[ranked]]], 0) + 1e-6
    return factors[ranked[so_far[1:] - before <= room]]


def as_network(query: Query, given: BayesNet | Mapping[str, Any]) -> BayesNet:
    """A user's proposal as a Bayesian network over some of the model's variables, checked."""
    domain = query.model.domain
    for name in given if isinstance(given, Mapping) else given.variables:
        if name not in domain:
            hint = suggestion(str(name), domain)
            raise SettingError(f"The proposal has {name!r}, which the model lacks.{hint}")
    if isinstance(given, Mapping):
        return BayesNet({name: domain[name] for name in given}, tables=given)
    given.require_complete()
    for name in given.variables:
        if set(given.states(name)) != set(domain[name]):
            raise SettingError(f"The proposal must give {name} the states {list(domain[name])}.")
    return BayesNet(
        {name: domain[name] for name in given.variables},
        {name: given.parents(name) for name in given.variables},
        {name: given.factor(name) for name in given.variables},
    )


def _with_proposal(query: Query, target: Target, given: BayesNet) -> tuple[Ints, Target]:
    """The proposal's free variables in order, and the target times q times 1 / q."""
    index = query.model.domain.index
    names = [name for name in given.topological_order if target.free[index(name)]]
    scopes = [[*map(index, given.parents(name)), index(name)] for name in names]
    tables = [np.maximum(logarithm(given.table(name)), _NEVER) for name in names]
    both = flatten(target.logs.cardinalities, scopes * 2, [*tables, *(-table for table in tables)])
    order = np.array([*map(index, names)], np.int64)
    return order, Target(joined(target.logs, both), target.allowed)
