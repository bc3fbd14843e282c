"""What Markov chain samplers share: where chains start, their turns, and the verdict on them."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import NoSamples, TooLarge
from pgm_widgets.core.results import Posterior
from pgm_widgets.core.run import ForEach, Step, short_ranges
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.exact.planning.plans import costs_at_most
from pgm_widgets.inference.queries import infer
from pgm_widgets.inference.sampling._loops.buckets import Blocks, Codes, redraw_marked
from pgm_widgets.inference.sampling.blocks import single_site_blocks
from pgm_widgets.inference.sampling.layouts import CHEAP_ENTRIES
from pgm_widgets.inference.sampling.proposals import exact_proposal, likelihood_weighting
from pgm_widgets.inference.sampling.results import SampledPosterior, variable_at
from pgm_widgets.inference.sampling.sampler import Doubts, Sampler, SamplerRun
from pgm_widgets.inference.sampling.tally import (
    FEWEST_CHAIN_DRAWS,
    HIGHEST_R_HAT,
    Accuracy,
    chain_accuracy,
    independent_accuracy,
    too_few,
)
from pgm_widgets.inference.sampling.target import Target

_OPERATIONS_PER_ENTRY = 8
# A chain forgets its start no more slowly for being long, and has no estimate until it has.
_LONGEST_USUAL_BURN_IN = 10_000
# By chance, fewer than one estimate in 100,000 is this many standard errors from the truth.
MOST_ERRORS = 5
_SETTLING_SWEEPS, _SETTLING_UPDATES = 200, 2_000_000
_SEARCH_SWEEPS, _SEARCH_UPDATES = 20_000, 10_000_000
# In logs: the cost of leaving a preferred state, and the costs of a zero that the search tries.
_RELUCTANCE = 5.0
_PENALTIES = (3.0, 4.0, 6.0, 10.0, 30.0)


@dataclass(frozen=True, repr=False, kw_only=True)
class ChainSampler(Sampler):
    chains: int = setting(
        4, "Chains from different starts, which must agree.", at_least=1, at_most=1000
    )
    burn_in: int | None = setting(
        None, "The draws that each chain discards first; by default, a fifth as many as it keeps, "
        "and 10,000 at most.",
        at_least=0,
    )  # fmt: skip

    def for_teaching(self) -> Self:
        seeded = super().for_teaching()
        return replace(seeded, burn_in=0) if self.burn_in is None else seeded

    @property
    def draws_per_chain(self) -> int:
        return -(-self.samples // self.chains)


@dataclass(frozen=True)
class ChainStep(Step):
    """A move of one chain, towards its draw number `draw`: negative during the burn-in."""

    chain: int
    draw: int
    # Every variable's state after the move.
    states: dict[str, str]


class ChainRun(SamplerRun):
    """Chains that take turns to make a sweep of moves. Each sweep ends in one draw.

    `_target` holds the log factors and the evidence, and `_states` each chain's present state.
    """

    # Those that hold whatever the draws may turn out to be.
    _doubts: Doubts = ()

    def _start_chains(self, engine: ChainSampler, moves: int, cost: int, exact: bool) -> None:
        """A sweep is `moves` moves, and reads `cost` entries. `exact` draws need no burn-in."""
        self._states = self._first_states(engine.chains)
        usual = 0 if exact else min(engine.draws_per_chain // 5, _LONGEST_USUAL_BURN_IN)
        self._burn_in = usual if engine.burn_in is None else engine.burn_in
        self._burn_in_sweeps, self._moves_per_sweep = self._burn_in * engine.chains, moves
        self._move_cost = _OPERATIONS_PER_ENTRY * (cost + len(self._target.free) + 1) / moves
        self._moves_made = 0
        self._expect("exact" if exact else "chain", engine.chains, self._burn_in)
        self.reach_first_loop()

    def _first_states(self, chains: int) -> NDArray[Any]:
        return dispersed_starts(self._query, self._target, chains, self._rng)

    def _sweeps(self, sweeps: int, then: Callable[[Codes], None]) -> ForEach:
        """The moves of this many sweeps. `then` gets their draws, a column each."""
        length = self._moves_per_sweep

        def make(first: int, last: int) -> int:
            shape = self._states.shape[1], last // length - first // length
            draws = np.empty(shape, self._states.dtype)
            reached = self._move(first, last, draws) or last
            self._moves_made += reached - first
            if finished := reached // length - first // length:
                then(draws[:, :finished])
            return reached

        def record(move: int, make_it: Callable[[], None]) -> ChainStep:
            turn, chain = divmod(self._moves_made // length, len(self._states))
            before = self._states[chain].copy()
            make_it()
            place = ChainStep(chain, turn - self._burn_in, self._named(self._states[chain]))
            return self._record(move % length, before, place)

        return ForEach(sweeps * length, make, record, self._move_cost, length)

    def _discard(self, draws: Codes) -> None:
        """Draws of the burn-in show in the traces, and count towards no estimate."""
        self._recorder.add(draws)

    @abstractmethod
    def _move(self, first: int, last: int, draws: Codes) -> int | None:
        """As `ForEach.make`, writing a column of `draws` at the end of each sweep."""

    @abstractmethod
    def _record(self, move: int, before: Codes, place: ChainStep) -> ChainStep:
        """The record of a sweep's `move`, just made, from the chain's state `before` it."""

    @property
    def progress(self) -> float:
        return self._moves_made / self._moves_per_sweep / (self._burn_in_sweeps + self._samples)

    def result(self) -> SampledPosterior:
        # Each marginal is a state's count among the draws given to `_keep`, over their number.
        post = replace(super().result(), acceptance_rate=1.0)
        if post.samples or not self._burn_in:
            return post
        return replace(post, note="No draw counts yet: the chains are burning in.")

    def _judge(self, probs: Floats) -> tuple[Accuracy, Doubts]:
        accuracy = chain_accuracy(probs, self._tally)
        assert accuracy.r_hats is not None
        if self._kind == "exact":
            exact = independent_accuracy(probs, self._tally.draws, accuracy.r_hats)
            return exact, too_few(self._tally.draws)
        named = slice(self._domain.state_start[-1])
        doubts = self._disagreement(accuracy.r_hats[named]) + self._doubts
        if len(self._states) == 1:
            doubts += ("One chain cannot show that it is not trapped. Run several.",)
        doubts = doubts or too_few(accuracy.sizes[named].min(initial=np.inf), FEWEST_CHAIN_DRAWS)
        return accuracy, doubts or self._refutation(probs[named], accuracy.errors[named])

    @cached_property
    def _exact(self) -> Posterior | None:
        model, evidence = self._query.model, self._query.evidence
        with suppress(TooLarge):
            if costs_at_most(model, evidence, CHEAP_ENTRIES):
                return infer(model, evidence)
        return None

    def _refutation(self, probs: Floats, errors: Floats) -> Doubts:
        """Chains that all miss a mode pass every test of their draws. The exact answer shows it."""
        if self._exact is None:
            return ()
        distances = np.abs(probs - self._exact.probs) / errors
        if distances.max(initial=0) <= MOST_ERRORS:
            return ()
        worst = int(distances.argmax())
        return (
            f"The chains agree, but exact inference puts P({variable_at(self._domain, worst)}) "
            f"{distances[worst]:,.0f} standard errors away: they miss a mode, or their moves are "
            "wrong.",
        )

    def _disagreement(self, r_hats: Floats) -> Doubts:
        if not np.any(r_hats > HIGHEST_R_HAT):
            return ()
        worst = int(r_hats.argmax())
        name = variable_at(self._domain, worst)
        if np.isinf(r_hats[worst]):
            return (f"The chains disagree on P({name}), and each is stuck in one state.",)
        limit = f"and should be at most {HIGHEST_R_HAT}"
        return (f"The chains disagree on P({name}): R-hat is {r_hats[worst]:.3f}, {limit}.",)


def dispersed_starts(query: Query, target: Target, chains: int, rng: np.random.Generator) -> Codes:
    """A possible state for each chain, far apart, so that a trap shows as disagreement.

    Each even chain settles into a mode, and the next starts opposite to it.
    """
    if not target.free.any():
        return np.tile(target.allowed_states(0), (chains, 1))
    nearest = partial(_nearest_possible, query, target, rng)
    sites = single_site_blocks(target)
    sweeps = min(max(_SETTLING_UPDATES // len(target.free), 1), _SETTLING_SWEEPS)
    states = np.empty((chains, len(target.free)), np.int32)
    for chain in range(chains):
        if chain % 2:
            # Each variable takes the allowed state that follows the one in the last chain.
            below = np.append(0, target.allowed.cumsum())
            first = target.logs.state_start[:-1]
            opposite = below[first + states[chain - 1]] - below[first] + 1
            states[chain] = nearest(target.allowed_states(opposite))
        else:
            anywhere = rng.integers(2**31, size=len(target.free)) if chain else 0
            states[chain] = nearest(target.allowed_states(anywhere))
            _settle(sites, states[chain], sweeps, rng)
    return states


def _settle(sites: Blocks, state: Codes, sweeps: int, rng: np.random.Generator) -> None:
    """Move one state on by Gibbs sweeps."""
    every_variable = np.ones((1, len(state)), np.bool_)
    for first, last in short_ranges(sweeps, _OPERATIONS_PER_ENTRY * len(state)):
        redraw_marked(sites, state[None], every_variable, last - first, rng, np.empty(1))


def _nearest_possible(
    query: Query, target: Target, rng: np.random.Generator, preferred: Codes
) -> Codes:
    """A state like `preferred` whose probability is not 0."""
    if not query.model.has_zeros or target.log_scores(preferred[None])[0] > -np.inf:
        return preferred
    support = target.with_tables(np.where(target.logs.tables > -np.inf, 0.0, -np.inf))
    preference = np.full(len(support.allowed), -_RELUCTANCE)
    preference[support.logs.state_start[:-1] + preferred] = 0
    nearby = support.times(preference)
    lowest = nearby.extremes()[0]
    exact = exact_proposal(query, nearby, nearby.factors[lowest < 0], CHEAP_ENTRIES)
    state = exact.draw(1, rng)[0][:, 0] if exact else _searched(support, preferred, rng)
    return state if support.log_scores(state[None])[0] == 0 else _drawn(query, rng)


def _drawn(query: Query, rng: np.random.Generator) -> Codes:
    """The last resort: any draw of likelihood weighting that has some weight."""
    proposal = likelihood_weighting(query)
    codes, log_weights = proposal.draw(proposal.tile, rng)
    if log_weights.max() == -np.inf:
        raise NoSamples(
            "The sampler found no possible state to start from, though there may be one. "
            "JunctionTree() can tell, given the memory."
        )
    return codes[:, log_weights.argmax()]


def _searched(support: Target, state: Codes, rng: np.random.Generator) -> Codes:
    """Anneal towards a state that meets no zero, again and again until the work is spent."""
    hard = support.logs.tables < 0
    stages = [
        single_site_blocks(support.with_tables(np.where(hard, -penalty, 0.0)))
        for penalty in _PENALTIES
    ]
    state, sweeps, spent = state.copy(), 1, 0
    while spent < max(min(_SEARCH_SWEEPS, _SEARCH_UPDATES // len(state)), 50):
        for stage in stages:
            _settle(stage, state, sweeps, rng)
            if support.log_scores(state[None])[0] == 0:
                return state
        spent, sweeps = spent + sweeps * len(stages), sweeps + 1
    return state
