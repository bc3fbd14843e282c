"""`fit` and `log_likelihood` for models over time. Where nothing is left to infer, `fit` counts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import FILE_OPTIONS, Options, split
from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import (
    DataError,
    EvidenceError,
    ImpossibleEvidence,
    ModelError,
    SettingError,
    TooLarge,
    listing,
)
from pgm_widgets.core.run import Pausing, Run, Step, completed
from pgm_widgets.inference.temporal.discrete.messages import DeadEnd, forward_pass, new_messages
from pgm_widgets.inference.temporal.engine import TemporalQuery
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.kalman import KalmanRun
from pgm_widgets.inference.temporal.reading.sequences import read_sequences
from pgm_widgets.learning.em import EMRun
from pgm_widgets.learning.fitting import FIT_OPTIONS, FitOptions
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.state_space.fitting import QuasiNewtonRun
from pgm_widgets.learning.temporal.baum_welch import BaumWelch, Statistics
from pgm_widgets.learning.temporal.ordering import in_order
from pgm_widgets.models.temporal.base import TemporalModel
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet
from pgm_widgets.models.temporal.state_space import StateSpaceModel


@dataclass(frozen=True)
class StepsCounted(Step):
    """Each table's entries were counted over all the steps."""

    counts: dict[str, Floats]


def can_count(problem: BaumWelch) -> bool:
    """Whether each finding is a state or missing, and only leaves are ever missing."""
    model, tracks = problem.given, problem.observations.tracks
    inner = (name for name in model.domain if name not in model.leaves)
    return (
        all(name in tracks and tracks[name].is_observed for name in inner)
        and not any(track.others[1:] for track in tracks.values())
        and not (problem.emissions is not None and problem.emissions.is_partial)
    )


class StepCountingRun(Run[Fitted]):
    """One move: Baum-Welch's M-step, on counts that are observed instead of expected."""

    def __init__(self, problem: BaumWelch) -> None:
        self._problem = problem
        uniform = {key: np.full(shape, 1 / shape[-1]) for key, shape in problem.shapes.items()}
        self._start = problem.initial(np.random.default_rng(0), 0)._replace(tables=uniform)
        self._fitted = Fitted(problem.model(self._start), np.nan, "counting", converged=False)

    def script(self) -> Iterator[Step | None]:
        problem, start, shares = self._problem, self._start, None
        observations: Observations = problem.observations
        counts = problem.count(observations.tracks)
        if problem.emissions is not None:
            states = observations.tracks[problem.given.hidden[0]].rows(slice(None))
            states *= observations.step_weights[:, None]
            shares = problem.emissions.shares(states, start.emission)
        model = problem.model(problem.maximise(Statistics(counts, shares), start))
        log_likelihood = yield from sequences_log_likelihood(replace(observations, model=model))
        details = problem.details(Statistics(counts, shares))
        self._fitted = Fitted(model, log_likelihood, "counting", **details)
        yield StepsCounted(counts)

    def result(self) -> Fitted:
        return _noting_collapses(self._fitted)


class BaumWelchRun(EMRun):
    """EM, which ends by putting the hidden states in order."""

    def __init__(self, problem: BaumWelch, options: FitOptions) -> None:
        super().__init__(problem, options)
        self._observations = problem.observations

    def result(self) -> Fitted:
        fitted = super().result()
        return _noting_collapses(in_order(fitted, self._observations) if self.done else fitted)


def _noting_collapses(fitted: Fitted) -> Fitted:
    """States are named last, since putting them in order changes their names."""
    if not fitted.collapsed_states:
        return fitted
    states = fitted.model.states(fitted.model.hidden[0])
    names = listing(states[place] for place in fitted.collapsed_states)
    cause = f"The variance of state {names} fell to nothing"
    return replace(
        fitted, note=f"{fitted.note} {cause}, which inflates the likelihood: try fewer states."
    )


def sequences_log_likelihood(observations: Observations) -> Pausing[float]:
    """The log probability, or density, of all the findings; -inf where they are impossible."""
    model = observations.model
    try:
        if isinstance(model, DynamicBayesNet):
            try:
                return (yield from forward_pass(new_messages(observations)))
            except TooLarge:
                pass  # The engine may still answer by a junction tree.
        query = TemporalQuery(observations, many=True)
        if model.is_linear:
            return (yield from KalmanRun(query, goes_back=False, keeps_covs=False).log_likelihood())
        run = model.family.default_engine(model).start(query)
        answers = yield from run.quietly()
        if observations.weights is None:
            return answers.log_z
        return float(observations.weights @ [answer.log_z for answer in answers])
    except (DeadEnd, ImpossibleEvidence):
        return -np.inf


_TABLE_OPTIONS = ("time", "weights", *FILE_OPTIONS)
DATA_OPTIONS = ("sequences", "bins", "states", *_TABLE_OPTIONS)


def _read(model: TemporalModel, data: Any, given: Options) -> Observations:
    options, file = split(given, DATA_OPTIONS[:3], _TABLE_OPTIONS)
    sequences = options.pop("sequences", None)
    if data is None and isinstance(sequences, str | None):
        raise SettingError("There are no data. Give a sequence, a table, or sequences=[...].")
    try:
        return read_sequences(model, data, None, sequences, options, file)
    except EvidenceError as error:
        raise DataError(str(error)) from None


def sequences_to_fit(model: TemporalModel, data: Any, options: Options) -> Observations:
    """The data as `fit` reads them, given all its options."""
    if model.is_linear and options.get("weights") is not None:
        raise SettingError("A LinearGaussianModel is fitted without weights.")
    return _read(model, data, split(options, FIT_OPTIONS, DATA_OPTIONS)[1])


def start_fit(model: TemporalModel, data: Any, options: Options) -> Run[Fitted]:
    """Count, where the data leave nothing to infer; otherwise run Baum-Welch, or BFGS."""
    if not (model.is_linear or isinstance(model, DynamicBayesNet)):
        raise ModelError(
            "fit takes an HMM, a DynamicBayesNet or a LinearGaussianModel. For a "
            f"{type(model).__name__}, maximise infer(...).log_z with an optimiser such as "
            "scipy.optimize.minimize."
        )
    settings = FitOptions(**split(options, FIT_OPTIONS, DATA_OPTIONS)[0])
    if model.is_linear:
        return QuasiNewtonRun(sequences_to_fit(model, data, options), settings)
    problem = BaumWelch(sequences_to_fit(model, data, options), settings.prior)
    return StepCountingRun(problem) if can_count(problem) else BaumWelchRun(problem, settings)


def log_likelihood(model: TemporalModel, data: Any, options: Options) -> float:
    """The log probability, or density, of the data, with whatever they lack summed out."""
    if isinstance(model, StateSpaceModel):
        raise ModelError(
            "A StateSpaceModel's likelihood can only be estimated: read log_z from "
            "infer(model, data, engine=ParticleFilter())."
        )
    model.require_complete()
    return completed(sequences_log_likelihood(_read(model, data, options)))
