"""Importance sampling: likelihood weighting, or with the user's own proposal.

`proposals.py` builds q, and `draw_ancestrally` in `_loops/buckets.py` draws from it and weighs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from math import exp, log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import NoSamples, SettingError
from pgm_widgets.core.run import ForEach, Script, Step
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.sampling._loops.buckets import Codes
from pgm_widgets.inference.sampling.proposals import as_network, likelihood_weighting
from pgm_widgets.inference.sampling.results import SampledPosterior
from pgm_widgets.inference.sampling.sampler import Doubts, Sampler, SamplerRun
from pgm_widgets.inference.sampling.tally import Accuracy, largest_error, too_few, weighted_accuracy
from pgm_widgets.models.directed import BayesNet


@dataclass(frozen=True, repr=False)
class ImportanceSampling(Sampler):
    """Draw x from a proposal q, and weigh it by w = (product of the factors and evidence) / q(x).

    The marginals are the weighted shares, and the mean weight estimates Z. The default proposal is
    likelihood weighting (Fung and Chang 1989; Shachter and Peot 1989). `proposal` is a `BayesNet`
    over some of the variables, or their marginals: a `Posterior`, or a dict of probabilities. For
    a continuous variable it has a `Normal` or a density, of which the mean and variance count.

    >>> import pgm_widgets as pgm
    >>> post = pgm.infer(pgm.example("lawn"), {"Wet": "yes"}, engine=ImportanceSampling(seed=1))
    >>> round(post["Rain"]["yes"], 1), round(exp(post.log_z), 2), post.log_z_kind
    (0.7, 0.65, 'estimate')
    """

    samples: int = setting(100_000, "The weighted draws to make.", at_least=1)
    _: KW_ONLY
    proposal: BayesNet | Mapping[str, Any] | None = setting(
        None, "A Bayesian network, or marginals, to draw from."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.proposal, BayesNet | Mapping | None):
            raise SettingError(
                "ImportanceSampling's proposal must be a BayesNet, a Posterior or a dict of "
                f"probabilities by variable, not {self.proposal!r}."
            )

    def start(self, query: Query) -> "ImportanceRun":
        return ImportanceRun(query, self)


@dataclass(frozen=True)
class Weighed(Step):
    """A draw and its weight. Under likelihood weighting, `terms` has each finding's factor."""

    number: int
    states: dict[str, str]
    log_weight: float
    terms: dict[str, float]
    # Its share of all the weight so far, and the effective sample size with it.
    share: float
    effective_size: float


class ImportanceRun(SamplerRun):
    def __init__(self, query: Query, engine: ImportanceSampling) -> None:
        super().__init__(query, engine)
        given = None if engine.proposal is None else as_network(query, engine.proposal)
        self._proposal = likelihood_weighting(query, given)
        self._weighs_by_findings = query.model.is_directed and given is None
        self._log_heaviest = self._proposal.log_heaviest(self._target.allowed)
        self._expect("weighted")

    def script(self) -> Script:
        # x from q, and log w = log p(x, evidence) - log q(x)
        for draws, log_weights in self._tiles():
            self._draws, self._log_weights = draws, log_weights
            yield ForEach(len(log_weights), self._add_weights, self._record)

    def _tiles(self) -> Iterator[tuple[NDArray[Any], Floats]]:
        return self._proposal.draw_tiles(self._samples, self._rng)

    def _add_weights(self, first: int, last: int) -> None:
        self._keep(self._draws[:, first:last], self._log_weights[first:last])

    def _record(self, draw: int, add_it: Callable[[], None]) -> Weighed:
        add_it()
        tally, state = self._tally, self._draws[:, draw]
        log_weight = float(self._log_weights[draw])
        share = exp(log_weight - tally.log_scale) / tally.total if tally.total else 0.0
        terms = self._likelihoods(state) if self._weighs_by_findings else {}
        size = tally.effective_size
        return Weighed(tally.draws, self._named(state), log_weight, terms, share, size)

    def _likelihoods(self, state: Codes) -> dict[str, float]:
        """The probability of each finding, given the drawn states of its parents."""
        target, likelihoods, terms = self._proposal.target, self._query.likelihoods(), {}
        for name in self._query.evidence:
            variable = self._domain.index(name)
            finding = likelihoods[slice(*target.logs.state_start[variable : variable + 2])]
            row = target.partial_scores([variable], state, {variable: np.arange(len(finding))})
            terms[name] = float(np.exp(row) @ finding)
        return terms

    def result(self) -> SampledPosterior:
        post, tally = super().result(), self._tally
        draws, totals, _ = tally.running_sums()
        log_zs = np.log(totals / draws) + tally.log_scale  # Z is the mean weight.
        post = replace(post, history={**post.history, "log_z": log_zs[1:]})
        if tally.total:
            error = sqrt(max(0.0, 1 / tally.effective_size - 1 / tally.draws))
            return replace(post, log_z=float(log_zs[-1]), log_z_kind="estimate", log_z_error=error)
        if self.done:
            raise NoSamples(
                f"All {tally.draws:,} draws had weight 0: the proposal seldom meets the evidence. "
                "Try Gibbs() or JunctionTree()."
            )
        return post

    def _judge(self, probs: Floats) -> tuple[Accuracy, Doubts]:
        size = self._tally.effective_size
        excess = self._log_heaviest - self._tally.log_scale - log(self._tally.total)
        heaviest = exp(min(0.0, excess))
        doubts = too_few(size)
        # The effective size knows only the weights that were drawn.
        if not doubts and heaviest > largest_error(size):
            share = "all the draws so far" if excess > 0 else f"{heaviest:.1%} of them together"
            doubts = (
                f"One rare draw could weigh as much as {share}, so the error bars may be too "
                "narrow. Draw more, or use a proposal with heavier tails.",
            )
        return weighted_accuracy(probs, self._tally, heaviest), doubts
