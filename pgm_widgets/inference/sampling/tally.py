"""Running sums of the draws, and the standard errors, sample sizes and R-hat that they give.

The sums take bounded memory and cover all draws, even where few of those can be kept.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.jit import kernel
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.threads import in_parallel
from pgm_widgets.inference.sampling._loops.buckets import Codes, at

# As many batches as keep the sums within this many entries, between the fewest and the most.
_ENTRIES, _FEWEST_BATCHES, _MOST_BATCHES = 2**20, 4, 128
_CELLS_PER_PIECE = 2**17

# The thresholds of Vehtari et al., Rank-normalization, folding, and localization (2021).
HIGHEST_R_HAT = 1.01
FEWEST_CHAIN_DRAWS = 400
FEWEST_INDEPENDENT_DRAWS = 100

# A state that no draw has is still possible. Its standard error is this many draws, so that two
# standard errors reach as far as Wilson's 95% interval does.
_UNSEEN_DRAWS = 2.0
_FEWEST_GROUPS = 16


@kernel
def _add_counts(
    codes: Codes,
    state_start: Ints,
    batches: Ints,
    weights: Floats,
    sums: Floats,
    low: int,
    high: int,
) -> None:
    """Add each column's weight to its batch's row of `sums`, at its states of some variables.

    With the last variable, it is added at the end of the row too.
    """
    if high == len(state_start) - 1:
        for draw in range(at(len(weights))):
            sums[batches[draw], state_start[-1]] += weights[draw]
    for variable in range(at(low), at(high)):
        first = state_start[variable]
        for draw in range(at(len(weights))):
            sums[at(batches[draw]), at(first + codes[variable, draw])] += weights[draw]


class Tally:
    """The weight of each state by chain and batch. When the batches run out, pairs of them merge.

    Draws come from the chains in turn. Weights are kept as multiples of exp(`log_scale`). Two
    tallies have the same batches if each is told how many sums are kept `beside` it.
    """

    def __init__(self, state_start: Ints, chains: int = 1, beside: int = 0) -> None:
        self._state_start, width = writable(state_start), int(state_start[-1]) + 1
        affordable = _ENTRIES // (chains * (width + beside))
        batches = min(max(affordable, _FEWEST_BATCHES), _MOST_BATCHES) // 2 * 2
        check_memory("Counting the draws", 32 * batches * chains * width)
        self._sums = np.zeros((batches, chains, width))
        # The squared weights by state, and last, as in the sums, of all draws.
        self.squares = np.zeros(width)
        self.chains, self.draws, self.batch_length, self.log_scale = chains, 0, 1, -np.inf

    def add(self, codes: NDArray[Any], log_weights: Floats | None = None) -> None:
        """Count draws, a column each."""
        batches, chains, width = self._sums.shape
        numbers = np.arange(self.draws, self.draws + codes.shape[1])
        self.draws += len(numbers)
        while self.draws > batches * self.batch_length * chains:
            self._sums[: batches // 2] = self._sums[::2] + self._sums[1::2]
            self._sums[batches // 2 :] = 0
            self.batch_length *= 2
        codes = np.ascontiguousarray(codes)
        if log_weights is None:
            weights = np.ones(len(numbers))
        else:
            weights = self._scaled(log_weights)
            self._count(codes, 0 * numbers, weights**2, self.squares[None])
        rows = numbers // (self.batch_length * chains) * chains + numbers % chains
        self._count(codes, rows, weights, self._sums.reshape(-1, width))

    def _count(self, codes: NDArray[Any], batches: Ints, weights: Floats, sums: Floats) -> None:
        variables, arrays = len(self._state_start) - 1, (self._state_start, batches, weights, sums)
        pieces = max(1, min(variables, variables * len(weights) // _CELLS_PER_PIECE))
        bounds = [variables * piece // pieces for piece in range(pieces + 1)]
        in_parallel(lambda some: _add_counts(codes, *arrays, *some), list(pairwise(bounds)))

    def _scaled(self, log_weights: Floats) -> Floats:
        if (highest := float(log_weights.max(initial=-np.inf))) == -np.inf:
            return np.zeros(len(log_weights))
        if highest > self.log_scale:
            shrink, self.log_scale = np.exp(self.log_scale - highest), highest
            self._sums *= shrink
            self.squares *= shrink**2
        return np.exp(log_weights - self.log_scale)

    @property
    def total(self) -> float:
        """The weight of all draws."""
        return float(self._sums[..., -1].sum())

    @property
    def effective_size(self) -> float:
        """Kish's (sum of w)^2 / (sum of w^2), for weighted draws."""
        return self.total**2 / float(self.squares[-1]) if self.total else 0.0

    def running_sums(self) -> tuple[Ints, Floats, Floats]:
        """After each batch, once any draw has weight: the draws, their weight, and each state's."""
        span = self.batch_length * self.chains
        draws = np.minimum(np.arange(span, self.draws + span, span), self.draws)
        sums = self._sums[: len(draws)].sum(axis=1).cumsum(axis=0)
        weighty = sums[:, -1] > 0
        return draws[weighty], sums[weighty, -1], sums[weighty, :-1]

    def full_batches(self) -> Floats:
        """The counts by batch, chain and state, in the batches that every chain has finished."""
        return self._sums[: self.draws // (self.batch_length * self.chains), :, :-1]


@dataclass(frozen=True, eq=False)
class Accuracy:
    """By state: the standard error, the effective sample size, and for chains the split R-hat."""

    errors: Floats
    sizes: Floats
    r_hats: Floats | None = None


def too_few(size: float, fewest: int = FEWEST_INDEPENDENT_DRAWS) -> tuple[str, ...]:
    """A doubt about an effective sample size, if there is reason for one."""
    if size >= fewest:
        return ()
    return (f"The effective sample size is {int(size):,}, and it takes {fewest}. Draw more.",)


def _with_unseen(variances: Floats, share: float | Floats) -> Floats:
    """Standard errors that allow for rare states, where one draw has this `share` of the weight."""
    return np.minimum(np.sqrt(variances + (_UNSEEN_DRAWS * share) ** 2), 0.5)


def independent_accuracy(probs: Floats, draws: int, r_hats: Floats | None = None) -> Accuracy:
    """The binomial variance p (1 - p) / n."""
    errors = _with_unseen(probs * (1 - probs) / draws, 1 / draws)
    return Accuracy(errors, np.full(len(probs), float(draws)), r_hats)


def weighted_accuracy(probs: Floats, tally: Tally, heaviest: float) -> Accuracy:
    """The variance sum of w^2 (1[state] - p)^2 / (sum of w)^2.

    `heaviest` is the share of all the weight that one more draw could have at most.
    """
    squares = tally.squares[:-1]
    others = np.maximum(tally.squares[-1] - squares, 0)
    variances = (squares * (1 - probs) ** 2 + others * probs**2) / tally.total**2
    size = tally.effective_size
    # A heavy draw may hide in a state only as long as that state is seldom drawn.
    hidden = min(heaviest, largest_error(size)) / (1 + size * probs * (1 - probs))
    errors = _with_unseen(variances, np.maximum(hidden, 1 / size))
    return Accuracy(errors, np.full(len(probs), size))


def largest_error(size: float) -> float:
    """The standard error of a probability of one half, from this many effective draws."""
    return 0.5 / size**0.5


def split_r_hat(counts: Floats, batch_length: int, squares: Floats | None = None) -> Floats:
    """sqrt(variance overall / variance within half a chain), from sums by batch and chain.

    Where the sums are of numbers other than 0 and 1, `squares` has the sums of their squares.
    """
    half = len(counts) // 2
    length = half * batch_length

    def by_half(sums: Floats) -> Floats:
        return np.vstack([sums[:half].sum(axis=0), sums[-half:].sum(axis=0)]) / length

    means = by_half(counts)
    spreads = means * (1 - means) if squares is None else (by_half(squares) - means**2).clip(0)
    within = spreads.mean(axis=0) * length / (length - 1)
    between = means.var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(between > 0, np.sqrt((length - 1) / length + between / within), 1.0)


def chain_accuracy(probs: Floats, tally: Tally) -> Accuracy:
    """Of each state's share of the draws."""
    found = batch_accuracy(tally, probs * (1 - probs), tally.full_batches())
    errors = _with_unseen(found.errors**2, 1 / found.sizes.min(initial=np.inf))
    return Accuracy(errors, found.sizes, found.r_hats)


def batch_accuracy(
    tally: Tally, per_draw: Floats, counts: Floats, squares: Floats | None = None
) -> Accuracy:
    """The method of batch means, with the covariance of neighbouring batches added.

    `per_draw` is the variance of one draw, and the rest is as for `split_r_hat`.
    Geyer, Practical Markov chain Monte Carlo (1992), section 3.2.
    """
    if len(counts) // 2 * tally.batch_length < 2:
        ones = np.ones(len(per_draw))
        return Accuracy(ones * np.inf, ones, ones * np.nan)
    merged = max(1, len(counts) // _FEWEST_GROUPS)
    groups, length = len(counts) // merged, merged * tally.batch_length
    means = counts[-groups * merged :].reshape(groups, merged, *counts.shape[1:]).sum(axis=1)
    means = (means - means.mean(axis=(0, 1))) / length
    spread = (means**2).sum(axis=(0, 1)) / (groups * tally.chains - 1)
    neighbours = np.maximum((means[1:] * means[:-1]).mean(axis=(0, 1)), 0)
    variances = (spread + 2 * neighbours) * length / tally.draws
    r_hats = split_r_hat(counts, tally.batch_length, squares)
    if tally.chains > 1:
        # Chains that disagree are as uncertain as their disagreement, however steady each is.
        between = means.mean(axis=0).var(axis=0, ddof=1) / tally.chains
        variances = np.where(r_hats > HIGHEST_R_HAT, np.maximum(variances, between), variances)
    variances = np.maximum(variances, per_draw / tally.draws)
    varies = per_draw > 0
    sizes = np.maximum(per_draw[varies] / variances[varies], 1)
    # What never changed has no size of its own, and gets the lowest of the others.
    all_sizes = np.full(len(per_draw), sizes.min(initial=tally.draws))
    all_sizes[varies] = sizes
    return Accuracy(np.sqrt(variances), all_sizes, r_hats)
