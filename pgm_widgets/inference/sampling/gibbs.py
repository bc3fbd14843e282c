"""Gibbs sampling, by blocks or one variable at a time.

`_loops/buckets.py` has the arithmetic of `redraw`. `chains.py` starts the chains, and judges them.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.jit import lean_kernel
from pgm_widgets.core.run import Script
from pgm_widgets.core.settings import setting
from pgm_widgets.core.threads import in_parallel, thread_count
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.sampling._loops.buckets import Blocks, Codes, redraw
from pgm_widgets.inference.sampling.blocks import plan_blocks
from pgm_widgets.inference.sampling.chains import ChainRun, ChainSampler, ChainStep

_LARGEST_RECORDED_TABLE = 256
# The operations of a call that repays waking other threads.
_WORTH_THREADS = 1e6
_PADDING = np.zeros(32, np.int32)


@dataclass(frozen=True, repr=False, kw_only=True)
class Gibbs(ChainSampler):
    """Redraw each block B of variables in turn from p(x_B | all other variables, evidence).

    One draw is one sweep through the blocks, which `blocks` chooses:

    - "single": one variable each, as in the textbook. Zeros can trap such a chain.
    - "tied": the same, but variables that zeros tie together are redrawn together.
    - "auto": as "tied", and so are variables that would otherwise seldom change. Where ties are
      too large for a block, the variables with no finding on or below them are left out of the
      chain, and drawn after it from their own tables.

    With continuous variables, ties are equations without noise. "auto" always draws the variables
    with no finding on or below them last, redraws continuous ones in small groups, and redraws a
    discrete one together with the continuous ones near it, which would otherwise hold it fast.

    For draws that are exact and independent, see `ExactSampling`.

    Geman and Geman (1984); for blocks, Jensen, Kjaerulff and Kong (1995).

    >>> import pgm_widgets as pgm
    >>> post = pgm.infer(pgm.example("lawn"), {"Wet": "yes"}, engine=Gibbs(seed=1))
    >>> abs(post["Rain"]["yes"] - 0.7079) < 3 * post.standard_error("Rain")["yes"], post.converged
    (True, True)
    """

    blocks: Literal["auto", "tied", "single"] = setting(
        "auto",
        "What is redrawn together: one variable at a time (single), or also variables that zeros "
        "tie together (tied), or also those that would seldom change alone (auto).",
    )

    def start(self, query: Query) -> "GibbsRun":
        return GibbsRun(query, self)


@dataclass(frozen=True)
class Redrawn(ChainStep):
    """A block was redrawn from `conditional`, given its neighbours. Large tables are left out."""

    before: dict[str, str]
    given: tuple[str, ...]
    conditional: Factor | None


@lean_kernel
def _sweep(
    blocks: Blocks,
    chain: int,
    chains: int,
    first: int,
    last: int,
    uniforms: Floats,
    state: Codes,
    draws: Codes,
) -> None:
    """Make one chain's share of the moves from `first` up to `last`. The chains take turns.

    Every move has its own `uniforms`, and every sweep that ends has a row of `draws`.
    """
    count = len(blocks.start) - 1  # A move redraws one block, and a sweep makes this many.
    opening, per_sweep = first // count, blocks.start[count]
    for draw in range((chain - opening) % chains, (last - 1) // count + 1 - opening, chains):
        start, used = (opening + draw) * count, draw * per_sweep - blocks.start[first % count]
        # Every block, unless the moves begin or end within this sweep.
        for block in range(max(first - start, 0), min(last - start, count)):
            # from p(block | its Markov blanket)
            redraw(blocks, block, state, uniforms, used + blocks.start[block])
        if start + count <= last:
            for variable in range(len(state)):
                draws[draw, variable] = state[variable]


def _with_own_tables(blocks: Blocks) -> Blocks:
    """A copy for another thread, since redrawing fills tables."""
    buckets = blocks.buckets
    logs = buckets.logs._replace(tables=buckets.logs.tables.copy())
    return blocks._replace(
        buckets=buckets._replace(logs=logs, cumulative=buckets.cumulative.copy())
    )


class GibbsRun(ChainRun):
    def __init__(self, query: Query, engine: Gibbs) -> None:
        super().__init__(query, engine)
        blocks, self._doubts = plan_blocks(
            query, self._target, engine.blocks, engine.draws_per_chain
        )
        self._blocks, self._copies, count = blocks, [blocks], len(blocks.constant)
        refilled = np.diff(blocks.buckets.entry_start[blocks.start])[~blocks.constant]
        cost = int(refilled.sum()) + len(blocks.buckets.inputs)
        # A lone block does not depend on the last draw.
        self._start_chains(engine, moves=count, cost=cost, exact=count == 1)

    def script(self) -> Script:
        yield self._sweeps(self._burn_in_sweeps, then=self._discard)
        # A marginal is the share of the kept draws that are in each state.
        yield self._sweeps(self._samples, then=self._keep)

    def _move(self, first: int, last: int, draws: Codes) -> None:
        start, chains, count = self._blocks.start, len(self._states), self._moves_per_sweep
        # Drawn in the order of the moves, so that it does not matter which thread makes which.
        needed = draws.shape[1] * start[count] + start[last % count] - start[first % count]
        uniforms, rows = self._rng.random(needed), np.empty(draws.T.shape, draws.dtype)
        turns = range(first // count, (last - 1) // count + 1)[:chains]
        is_long = (last - first) * self._move_cost > _WORTH_THREADS
        lanes = min(len(turns), thread_count()) if is_long else 1
        self._copies += [_with_own_tables(self._blocks) for _ in range(len(self._copies), lanes)]

        def run_lane(lane: int) -> None:
            for chain in (turn % chains for turn in turns[lane::lanes]):
                # Padded, since cores that write to one cache line hold each other up.
                state = np.append(self._states[chain], _PADDING)[: len(draws)]
                _sweep(self._copies[lane], chain, chains, first, last, uniforms, state, rows)
                self._states[chain] = state

        in_parallel(run_lane, range(lanes))
        draws[:] = rows.T

    def _record(self, move: int, before: Codes, place: ChainStep) -> Redrawn:
        domain, logs, buckets = self._domain, self._target.logs, self._blocks.buckets
        variables = np.sort(buckets.variables[slice(*self._blocks.start[move : move + 2])])
        inputs = buckets.inputs[slice(*buckets.input_start[self._blocks.start[move : move + 2]])]
        # Among the inputs, the target's factors are numbered after the buckets' messages.
        factors = inputs[inputs >= len(buckets.entry_start)] - len(buckets.entry_start)
        named = variables[variables < len(domain)].tolist()
        blanket = np.setdiff1d(self._target.members(factors)[1], variables)
        conditional, shape = None, logs.cardinalities[variables]
        if named and np.log(shape).sum() <= np.log(_LARGEST_RECORDED_TABLE):
            grid = dict(zip(variables.tolist(), np.indices(shape.tolist()), strict=True))
            scores = self._target.partial_scores(factors.tolist(), before, grid)
            table = np.exp(scores - scores.max()).reshape(*shape[: len(named)], -1).sum(axis=-1)
            axes = {domain.names[v]: domain.states[v] for v in named}
            conditional = Factor(axes, table / table.sum())
        return Redrawn(
            **vars(place),
            before={domain.names[v]: domain.states[v][before[v]] for v in named},
            given=tuple(domain.names[v] for v in blanket.tolist() if v < len(domain)),
            conditional=conditional,
        )
