"""Planning Gaussian elimination on the graph alone: the order, the groups, and the room needed.

Findings cut the continuous graph into pieces. Given the discrete parents of its variables, a piece
is one Gaussian, and independent of the other pieces. So the work for a piece is that of a sparse
Gaussian, times the configurations of those parents, however large the rest of the network is.
"""

from collections.abc import Sequence
from math import log10, prod
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Ints
from pgm_widgets.core.domain import starts
from pgm_widgets.core.errors import TooLarge, listing
from pgm_widgets.core.memory import check_memory
from pgm_widgets.inference.continuous.exact._loops.layout import (
    LIVE_COUNT,
    LIVE_START,
    PERIOD,
    Buckets,
    Terms,
)
from pgm_widgets.inference.continuous.exact._loops.symbolic import empty_buckets, lay_out
from pgm_widgets.inference.continuous.exact.ordering import elimination_order
from pgm_widgets.inference.continuous.exact.terms import owners, terms_of
from pgm_widgets.inference.continuous.query import ContinuousModel
from pgm_widgets.inference.exact.planning.plans import Heuristic

SAMPLERS = ("Gibbs", "ImportanceSampling")
_FOR_ONE_GAUSSIAN = ("BeliefPropagation", "MeanField", "Gibbs")
# About half an hour's work.
_MAX_OPERATIONS = 1e12
_MAX_CONFIGURATIONS = 10**12
_WORK = "Exact inference"
_CLOSING, _ONCE = np.array([-1]), np.array([1])

Scope = tuple[int, ...]


class Live(NamedTuple):
    """The states left to each discrete variable: `counts` of them, from its `start`."""

    names: tuple[str, ...]
    counts: Ints
    start: Ints
    states: Ints


NO_STATES = Live((), *np.empty((3, 0), np.int64))


class Strategy(NamedTuple):
    """How to plan. If `joined`, all is one group, with every joint state of the discrete part."""

    heuristic: Heuristic = "auto"
    first: tuple[int, ...] = ()
    memory: float | None = None
    joined: bool = False


class GaussianPlan(NamedTuple):
    """`scopes` has the discrete variables of each group, and `room` is the size of the fronts."""

    terms: Terms
    buckets: Buckets
    scopes: list[Scope]
    room: int
    operations: float


def gaussian_plan(
    model: ContinuousModel,
    observed: Bools,
    live: Live,
    strategy: Strategy,
    needed: Bools | None = None,
    cases: int = 1,
) -> GaussianPlan:
    """Plan for the `needed` variables, or for all. Raise `TooLarge` if that is past the limits."""
    terms = terms_of(model)
    order = elimination_order(model, terms, observed, strategy.heuristic, strategy.first)
    term_groups = np.zeros(len(terms.offsets), np.int64)
    if needed is not None:
        order = order[needed[order]]
        term_groups[~needed[terms.members[terms.start[1:] - 1]]] = -1

    # Each group's variables keep their order, and its closing bucket follows them.
    switching = np.empty((len(terms.switches), 3), np.int64)
    if live.names:
        is_used = term_groups == 0
        scopes, of_variables, of_terms = _grouped(terms, observed, is_used, live, strategy.joined)
        counts, term_groups[is_used] = _configuration_counts(scopes, live), of_terms[is_used]
        _fill_switching(switching, terms, scopes, term_groups, live)
        keys = np.append(of_variables[order], np.arange(len(scopes)))
        variables = np.append(order, np.full(len(scopes), -1))[keys.argsort(kind="stable")]
    else:
        scopes, counts, variables = [()], _ONCE, np.concatenate((order, _CLOSING))

    engines: Sequence[str] = _FOR_ONE_GAUSSIAN
    work = _WORK
    if any(scopes):
        engines, work = SAMPLERS, f"{_WORK}, with {_mixture_of(scopes[counts.argmax()], live)},"
    sizes, free = (len(observed), len(term_groups), len(scopes)), np.empty(64, np.int64)
    capacity = 2 * len(terms.members) + 2 * len(variables)
    while True:
        buckets = empty_buckets(variables, *sizes, capacity, switching, live.states)
        room, numbers, operations = lay_out(terms, buckets, term_groups, counts, cases, free)
        if operations > _MAX_OPERATIONS:
            needs = f"needs {operations:.2g} operations; the limit is {_MAX_OPERATIONS:.0e}."
            raise TooLarge(f"{work} {needs}", 8 * operations, engines)
        size = 24 * capacity if room < 0 else 8 * (numbers + room)
        check_memory(work, size, strategy.memory, engines)
        if room >= 0:
            return GaussianPlan(terms, buckets, scopes, room, operations)
        capacity *= 3


def _grouped(
    terms: Terms, observed: Bools, is_used: Bools, live: Live, joined: bool
) -> tuple[list[Scope], Ints, Ints]:
    """The groups' scopes, and the group of each variable and of each term."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    count, nodes = len(observed), len(observed) + len(terms.offsets)
    if joined:
        groups = np.zeros(nodes, np.int64)
        scope = tuple(np.flatnonzero(live.counts[: len(live.names)] > 1).tolist())
        return [scope], groups[:count], groups[count:]
    # A graph with a node per variable, and then one per term, joined to its hidden members.
    kept = ~observed[terms.members] & is_used[owners(terms.start)]
    start = np.append(np.zeros(count), starts(kept)[terms.start]).astype(np.int32)
    members = terms.members[kept].astype(np.int32)
    graph = csr_array((np.ones(len(members)), members, start), shape=(nodes, nodes))
    piece_count, pieces = connected_components(graph, directed=False)

    switched = owners(terms.switch_start)
    is_open = is_used[switched] & (live.counts[terms.switches] > 1)
    parents: dict[int, set[int]] = {}
    pairs = pieces[count + switched[is_open]].tolist(), terms.switches[is_open].tolist()
    for piece, parent in zip(*pairs, strict=True):
        parents.setdefault(piece, set()).add(parent)
    scopes: dict[Scope, int] = (
        {(): 0} if set(pieces[count:][is_used].tolist()) - set(parents) else {}
    )
    groups = np.zeros(piece_count, np.int64)
    for piece, switches in parents.items():
        groups[piece] = scopes.setdefault(tuple(sorted(switches)), len(scopes))
    return list(scopes) or [()], groups[pieces[:count]], groups[pieces[count:]]


def _configuration_counts(scopes: list[Scope], live: Live) -> Ints:
    sizes, counts = live.counts.tolist(), []
    for scope in scopes:
        # Each has two states at least, so 64 of them are past the limit.
        counts.append(prod(sizes[variable] for variable in scope[:64]))
        if counts[-1] > _MAX_CONFIGURATIONS:
            raise TooLarge(f"{_WORK} needs {_mixture_of(scope, live)}.", 8.0 * counts[-1], SAMPLERS)
    return np.array(counts)


def _mixture_of(scope: Scope, live: Live) -> str:
    sizes = live.counts[list(scope)].tolist()
    digits = sum(map(log10, sizes))
    count = f"{prod(sizes):,}" if digits < 9 else f"about 10^{digits:.0f}"
    names = listing((live.names[variable] for variable in scope), most=4)
    return f"a Gaussian for each of {count} joint states of {names}"


def _fill_switching(
    switching: Ints, terms: Terms, scopes: list[Scope], term_groups: Ints, live: Live
) -> None:
    """Say how each discrete parent's state is read from a configuration. The last runs fastest."""
    sizes, periods = live.counts.tolist(), {}
    for group, scope in enumerate(scopes):
        for place, variable in enumerate(scope):
            periods[group, variable] = prod(sizes[later] for later in scope[place + 1 :])
    groups = term_groups[owners(terms.switch_start)].tolist()
    keys = zip(groups, terms.switches.tolist(), strict=True)
    switching[:, PERIOD] = [periods.get(key, 1) for key in keys]
    switching[:, LIVE_COUNT] = live.counts[terms.switches]
    switching[:, LIVE_START] = live.start[terms.switches]
