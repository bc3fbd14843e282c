"""Exact, independent draws from a model, as a data frame."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.errors import ImpossibleEvidence, ModelError, SettingError, TooLarge
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.memory import available_memory, check_memory
from pgm_widgets.inference.consistency import check_possible
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.sampling.elimination import CHEAP_ENTRIES, whole_layout
from pgm_widgets.inference.sampling.frames import categorical_frame, code_type
from pgm_widgets.inference.sampling.layouts import filled_buckets
from pgm_widgets.inference.sampling.proposals import Proposal
from pgm_widgets.inference.sampling.rejection import RejectionSampling
from pgm_widgets.inference.sampling.target import Target
from pgm_widgets.models.base import DiscreteModel, Model

if TYPE_CHECKING:
    import pandas as pd

# Elimination takes about this many bytes per entry, and may have half of the free memory.
_BYTES_PER_ENTRY = 16
_MOST_ENTRIES = 2**29
_TRIAL_STATES = 20_000_000


def sample(
    model: Model, n: int, evidence: Any = None, *, seed: int | None = None, **time: Any
) -> "pd.DataFrame":
    """`n` exact, independent draws given the evidence, as a frame of categoricals.

    A Bayesian network is drawn from parents to children. Evidence and undirected models take one
    pass of elimination first, or else rejection. Where neither is affordable, this raises
    `TooLarge`; `infer(model, evidence, engine=Gibbs()).draws` then has approximate draws.

    A model over time takes `steps=`, and gives `n` sequences indexed by (sequence, step).

    >>> import pgm_widgets as pgm
    >>> rows = sample(pgm.example("lawn"), 1000, {"Wet": "yes"}, seed=1)
    >>> list(rows), set(rows["Wet"])
    (['Cloudy', 'Sprinkler', 'Rain', 'Wet'], {'yes'})
    """
    if not isinstance(model, Model):
        raise ModelError(f"Expected a model, not {type(model).__name__}. See load() and parse().")
    for name, number in {"n": n, "seed": 0 if seed is None else seed}.items():
        if isinstance(number, bool) or not isinstance(number, Integral) or number < 0:
            raise SettingError(f"sample's {name} must be a whole number from 0, not {number!r}.")
    if not isinstance(model, DiscreteModel):
        from pgm_widgets.inference.temporal.simulation import simulate

        return simulate(model, n, seed=seed, evidence=evidence, **({"steps": None} | time))
    for name in time:
        raise SettingError(f"{name}= is no argument for a {type(model).__name__}.")
    cardinalities = model.flat.cardinalities
    query = Query(model, Evidence(model.domain, evidence))
    check_memory(
        f"A frame of {n:,} draws", n * len(model.domain) * code_type(cardinalities).itemsize
    )
    check_possible(model, query.evidence)
    exact = _exact_proposal(query, CHEAP_ENTRIES)
    if exact is None and (codes := _by_rejection(query, n, seed)) is not None:
        return categorical_frame(model.domain, codes)
    affordable = min(available_memory() / 2 / _BYTES_PER_ENTRY, _MOST_ENTRIES) if not exact else 0
    exact = exact or _exact_proposal(query, affordable)
    if exact is None:
        raise TooLarge(
            "Exact draws from this model are out of reach, both by elimination and by rejection. "
            "For approximate ones, use infer(model, evidence, engine=Gibbs(samples=n)).draws."
        )
    rng = np.random.default_rng(seed)
    codes = np.empty((len(model.domain), n), code_type(cardinalities))
    for first in range(0, n, exact.tile):
        tile = codes[:, first : first + exact.tile]
        tile[:] = exact.draw(tile.shape[1], rng)[0][: len(codes)]
    return categorical_frame(model.domain, codes)


def _exact_proposal(query: Query, limit: float) -> Proposal | None:
    target = Target.live(query)
    layout = whole_layout(query, target, limit)
    if layout is None:
        return None
    proposal = Proposal(target, filled_buckets(target, layout))
    if target.log_scores(proposal.draw(1, np.random.default_rng(0))[0].T)[0] == -np.inf:
        raise ImpossibleEvidence("The evidence has probability 0.", query.evidence)
    return proposal


def _by_rejection(query: Query, n: int, seed: int | None) -> NDArray[Any] | None:
    """The draws, unless a short trial shows that too few would be kept."""
    trial = max(_TRIAL_STATES // len(query.model.domain), 1)
    engine = RejectionSampling(max(n, 1), seed, np.inf, max_attempts=2**62)
    run = engine.start(query)
    run.advance(trial)
    # Go on if the rest takes no more than a hundred such trials, or a hundred attempts a draw.
    if run.result().samples * 100 < min(max(n, 100), trial) and not run.done:
        return None
    return run.finish().trace.codes[:, :n]
