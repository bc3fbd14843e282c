"""Exact, independent draws from a model, as a data frame."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arguments import require_count
from pgm_widgets.core.errors import ModelError, SettingError, TooLarge
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.memory import available_memory, check_memory
from pgm_widgets.inference.consistency import check_possible, raise_impossible
from pgm_widgets.inference.engine import Query
from pgm_widgets.inference.sampling.documents import sample_documents
from pgm_widgets.inference.sampling.elimination import CHEAP_ENTRIES, whole_layout
from pgm_widgets.inference.sampling.frames import categorical_frame, code_type
from pgm_widgets.inference.sampling.layouts import filled_buckets
from pgm_widgets.inference.sampling.proposals import Proposal
from pgm_widgets.inference.sampling.rejection import RejectionSampling
from pgm_widgets.inference.sampling.target import Target
from pgm_widgets.models.base import DiscreteModel, Model
from pgm_widgets.models.temporal.base import TemporalModel
from pgm_widgets.models.topics import TopicModel

if TYPE_CHECKING:
    import pandas as pd

# Elimination takes about this many bytes per entry, and may have half of the free memory.
_BYTES_PER_ENTRY = 20
_DOCUMENT_LENGTH = 100
_TRIAL_STATES = 20_000_000


def sample(
    model: Model, n: int, evidence: Any = None, *, seed: int | None = None, **extent: Any
) -> "pd.DataFrame":
    """`n` exact, independent draws given the evidence, as a frame of categoricals.

    A Bayesian network is drawn from parents to children. Evidence and undirected models take one
    pass of elimination first, or else rejection. Where neither is affordable, this raises
    `TooLarge`; `infer(model, evidence, engine=Gibbs()).draws` then has approximate draws.

    A model over time takes `steps=`, and gives `n` sequences indexed by (sequence, step). A
    `TopicModel` takes `length=`, and gives the word counts of `n` documents.

    >>> import pgm_widgets as pgm
    >>> rows = sample(pgm.example("lawn"), 1000, {"Wet": "yes"}, seed=1)
    >>> list(rows), set(rows["Wet"])
    (['Cloudy', 'Sprinkler', 'Rain', 'Wet'], {'yes'})
    """
    if not isinstance(model, DiscreteModel | TemporalModel | TopicModel):
        raise ModelError(f"Expected a model, not {type(model).__name__}. See load() and parse().")
    require_count("sample's n", n)
    if seed is not None:
        require_count("sample's seed", seed)
    if isinstance(model, TemporalModel):
        from pgm_widgets.inference.temporal.simulation import simulate

        return simulate(model, n, seed=seed, evidence=evidence, **({"steps": None} | extent))
    for name in extent.keys() - ({"length"} if isinstance(model, TopicModel) else set()):
        raise SettingError(f"{name}= is no argument for a {type(model).__name__}.")
    if isinstance(model, TopicModel):
        if evidence is not None:
            raise SettingError("A topic model takes no evidence.")
        length = extent.get("length", _DOCUMENT_LENGTH)
        require_count("sample's length", length)
        return sample_documents(model, n, length, seed)
    kind, query = (
        code_type(model.flat.cardinalities),
        Query(model, Evidence(model.domain, evidence)),
    )
    check_memory(f"A frame of {n:,} draws", int(n) * len(model.domain) * kind.itemsize)
    check_possible(model, query.evidence)
    codes, rng = np.empty((len(model.domain), n), kind), np.random.default_rng(seed)
    if not (
        _by_elimination(query, codes, rng, CHEAP_ENTRIES)
        or _by_rejection(query, codes, seed)
        or _by_elimination(query, codes, rng, available_memory() / 2 / _BYTES_PER_ENTRY)
    ):
        raise TooLarge(
            "Exact draws from this model are out of reach, both by elimination and by rejection. "
            "For approximate ones, use infer(model, evidence, engine=Gibbs(samples=n)).draws."
        )
    return categorical_frame(model.domain, codes)


def _by_elimination(
    query: Query, codes: NDArray[Any], rng: np.random.Generator, limit: float
) -> bool:
    """Fill `codes` with draws, unless that takes more than `limit` table entries."""
    target = Target.live(query)
    layout = whole_layout(query, target, limit)
    if layout is None:
        return False
    exact = Proposal(target, filled_buckets(target, layout))
    # Exact draws meet a zero only if every assignment does.
    if target.log_scores(exact.draw(1, rng)[0].T)[0] == -np.inf:
        raise_impossible(query.model, query.evidence)
    for first in range(0, codes.shape[1], exact.tile):
        tile = codes[:, first : first + exact.tile]
        tile[:] = exact.draw(tile.shape[1], rng)[0][: len(codes)]
    return True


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
