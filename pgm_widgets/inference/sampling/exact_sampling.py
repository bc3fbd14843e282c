"""Exact, independent draws: as an engine, and as the data frame that `sample` returns.

`layouts.by_elimination` plans the sums, and `_loops/buckets.py` makes them and draws.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.errors import TooLarge
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.frames import categorical_frame, code_type
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.memory import available_memory, check_memory
from pgm_widgets.core.run import ForEach, Script, Step
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.exact.consistency import check_possible, raise_impossible
from pgm_widgets.inference.sampling.layouts import CHEAP_ENTRIES
from pgm_widgets.inference.sampling.proposals import Proposal, exact_proposal
from pgm_widgets.inference.sampling.rejection import RejectionSampling
from pgm_widgets.inference.sampling.sampler import Sampler, SamplerRun
from pgm_widgets.inference.sampling.target import Target
from pgm_widgets.models.static import DiscreteModel

# Elimination takes about this many bytes per table entry.
_BYTES_PER_ENTRY = 20
_TRIAL_STATES = 20_000_000


@dataclass(frozen=True, repr=False, kw_only=True)
class ExactSampling(Sampler):
    """Sum the variables out in turn, then draw them in reverse: x_k from p(x_k | x_k+1, ..., x_n).

    The draws are exact and independent, however improbable the evidence, at the price of one pass
    of exact inference (Dawid, 1992). No Markov chain is involved, so there is nothing to mix.

    >>> import pgm_widgets as pgm
    >>> post = pgm.infer(pgm.example("lawn"), {"Wet": "yes"}, engine=ExactSampling(seed=1))
    >>> round(post["Rain"]["yes"], 1), post.draw_kind, post.ess
    (0.7, 'exact', 10000.0)
    """

    def start(self, query: Query) -> "ExactSamplingRun":
        return ExactSamplingRun(query, self)


@dataclass(frozen=True)
class Drawn(Step):
    """An exact draw of all variables."""

    number: int
    states: dict[str, str]


class ExactSamplingRun(SamplerRun):
    def __init__(self, query: Query, engine: ExactSampling) -> None:
        super().__init__(query, engine)
        conditionals = _eliminated(query, self._target, _affordable_entries(), self._rng)
        if conditionals is None:
            raise TooLarge("Exact draws need tables that do not fit in memory. Try Gibbs().")
        self._conditionals = conditionals
        self._expect("exact")

    def script(self) -> Script:
        for draws, _ in self._conditionals.draw_tiles(self._samples, self._rng):
            self._draws = draws
            yield ForEach(draws.shape[1], self._count, self._record)

    def _count(self, first: int, last: int) -> None:
        self._keep(self._draws[:, first:last])

    def _record(self, draw: int, keep_it: Callable[[], None]) -> Drawn:
        keep_it()
        return Drawn(self._tally.draws, self._named(self._draws[:, draw]))


def _affordable_entries() -> float:
    """The table entries that fit in half of the free memory."""
    return available_memory() / 2 / _BYTES_PER_ENTRY


def _eliminated(
    query: Query, target: Target, limit: float, rng: np.random.Generator
) -> Proposal | None:
    """Each p(x_k | x_k+1, ..., x_n); None if they take more than `limit` table entries."""
    conditionals = exact_proposal(query, target, target.factors, limit)
    # Exact draws meet a zero only if every assignment does.
    if conditionals and target.log_scores(conditionals.draw(1, rng)[0].T)[0] == -np.inf:
        raise_impossible(query.model, query.evidence)
    return conditionals


def exact_draws(model: DiscreteModel, n: int, evidence: Any, seed: int | None) -> "pd.DataFrame":
    """By elimination where that is cheap; else by rejection; else by elimination at any cost."""
    kind = code_type(model.flat.cardinalities)
    query = Query(model, Evidence(model.domain, evidence))
    check_memory(f"A frame of {n:,} draws", int(n) * len(model.domain) * kind.itemsize)
    check_possible(model, query.evidence)
    codes, rng = np.empty((len(model.domain), n), kind), np.random.default_rng(seed)
    target = Target.live(query)
    exact = _eliminated(query, target, CHEAP_ENTRIES, rng)
    if exact is None and _by_rejection(query, codes, seed):
        return categorical_frame(model.domain, codes)
    exact = exact or _eliminated(query, target, _affordable_entries(), rng)
    if exact is None:
        raise TooLarge(
            "Exact draws from this model are out of reach, both by elimination and by rejection. "
            "For approximate ones, use infer(model, evidence, engine=Gibbs(samples=n)).draws."
        )
    for first, (tile, _) in zip(range(0, n, exact.tile), exact.draw_tiles(n, rng), strict=True):
        codes[:, first : first + exact.tile] = tile[: len(codes)]
    return categorical_frame(model.domain, codes)


def _by_rejection(query: Query, codes: NDArray[Any], seed: int | None) -> bool:
    """Fill `codes` with draws, unless a short trial shows that too few would be kept."""
    variables, n = codes.shape
    run = RejectionSampling(max(n, 1), seed, np.inf, max_attempts=2**62).start(query)
    trial = max(_TRIAL_STATES // variables, 1)
    run.advance(trial)
    # Go on if the rest takes about a hundred such trials at most, or a hundred attempts a draw.
    if not run.done and 100 * run.result().samples < min(n, trial):
        return False
    codes[:] = run.finish().trace.codes[:variables, :n]
    return True
