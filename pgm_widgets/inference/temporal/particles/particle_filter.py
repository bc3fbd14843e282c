"""The particle filter.

`generations` is the algorithm. processes.py moves and weighs the particles of each kind of model,
and ../_loops/particles.py has `systematic` and `normalise`.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial
from math import isfinite, log
from typing import Any, NoReturn, Self

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.errors import ModelError, NoSamples, SettingError
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.run import ForEach, Run, Script, Step
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.temporal._loops.particles import normalise, systematic
from pgm_widgets.inference.temporal.discrete.messages import check_possible
from pgm_widgets.inference.temporal.engine import TemporalEngine, TemporalQuery
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.particles.posterior import (
    Estimates,
    Generation,
    ParticlePosterior,
)
from pgm_widgets.inference.temporal.particles.processes import Process, process_for
from pgm_widgets.inference.temporal.records import ParticlesMoved


@dataclass(frozen=True, repr=False)
class ParticleFilter(TemporalEngine):
    """Sequential importance sampling with resampling, for any model over time.

    Each particle moves by the model's transition, and its weight gains the factor p(y[t] | x[t]).
    The weighted mean of those factors estimates p(y[t] | earlier y), and their product over the
    steps is an unbiased estimate of the likelihood.

    `proposal(rng, previous, y, t)` may draw the moves instead, from step 1 on: it returns the new
    particles and the log density of drawing each.

    Gordon, Salmond and Smith (1993); Chopin and Papaspiliopoulos, An Introduction to Sequential
    Monte Carlo (2020), chapter 10.

    >>> import pgm_widgets as pgm
    >>> walk = pgm.LinearGaussianModel(
    ...     initial_mean=0, initial_cov=1, transition_cov=1, emission_cov=1
    ... )
    >>> pgm.infer(walk, [2, 1], engine=ParticleFilter(seed=1)).filtered.mean.round(1).tolist()
    [[1.0], [1.0]]
    """

    particles: int = setting(10_000, "How many particles.", at_least=1, at_most=100_000_000)
    seed: int | None = setting(None, "The same seed gives the same draws.", at_least=0)
    resample_below: float = setting(
        0.5,
        "Resample when the effective sample size is below this share of the particles.",
        at_least=0,
        at_most=1,
    )
    proposal: Callable[..., Any] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.proposal is not None and not callable(self.proposal):
            raise SettingError("ParticleFilter's proposal must be a function, or None.")

    def start(self, query: TemporalQuery) -> "ParticleRun":
        width = max(1, len(query.model.domain), len(getattr(query.model, "initial_mean", ())))
        check_memory(f"{self.particles:,} particles", 64 * self.particles * width)
        return ParticleRun(query, self)

    def for_teaching(self) -> Self:
        return replace(self, seed=self.seed or 0)


def generations(
    process: Process, engine: ParticleFilter, seed: tuple[int, ...], after: Generation | None = None
) -> Iterator[Generation]:
    """The weighted particles at each step of one sequence, or at each that comes `after` some."""
    rng, count = np.random.Generator(np.random.SFC64(seed)), engine.particles
    particles: Any = None
    log_weights: Any = -log(count)
    weights, ess = np.empty(0), np.inf
    first, begin = process.observations.first_step, 0
    if after is not None:
        rng, particles, begin = deepcopy(after.rng), after.particles, after.step + 1 - first
        weights, log_weights, ess = after.weights, after.log_weights, after.ess
    for step in range(begin, process.observations.steps):
        # Resample, if too few particles carry the weight.
        ancestors = None
        if ess < engine.resample_below * count:
            kinds = process.kinds(particles)
            ancestors, log_weights = resample(rng.random(), weights, log_weights, kinds)
            particles = particles.take(ancestors, axis=0)
        # Draw x[t] given x[t-1], or x[0] from the prior. Multiply each weight by p(y[t] | x[t]).
        particles, log_likelihoods = process.move(rng, particles, count, step)
        log_weights = np.add(log_weights, log_likelihoods, out=np.empty(count))
        # Normalise. The weights' total estimates p(y[t] | earlier y), and ess = 1 / sum(w^2).
        if not isfinite(largest := log_weights[log_weights.argmax()]):
            _fail(process.observations, first + step, largest)
        log_total, ess = normalise(log_weights, largest, weights := np.empty(count))
        # Estimate: the filtered belief is a weighted mean, which `process.summarise` takes of this.
        found = particles, weights, ancestors, ess, log_total
        yield Generation(first + step, *found, log_weights, rng)


def resample(
    uniform: float, weights: Floats, log_weights: Floats, kinds: Ints | None
) -> tuple[Ints, Floats | float]:
    """Each new particle's ancestor, and the logs of the new weights, which sum to 1.

    Particles of one of the `kinds` have the same future. Where kinds are few, each keeps a
    particle and its exact total weight, so a state that falls far behind can still come back.
    Otherwise this is systematic resampling (Kitagawa 1996).
    """
    count = len(weights)
    ancestors = np.empty(count, np.int64)
    if kinds is not None:
        alive = np.flatnonzero(log_weights > -np.inf)
        order = alive[np.argsort(kinds[alive], kind="stable")]
        begins = np.flatnonzero(np.diff(kinds[order], prepend=-1))
        if 8 * len(begins) <= count:
            kind = np.repeat(np.arange(len(begins)), np.diff(begins, append=len(order)))
            largest = np.maximum.reduceat(log_weights[order], begins)
            within = np.exp(log_weights[order] - largest[kind])
            sums = np.add.reduceat(within, begins)
            log_masses = largest + np.log(sums)
            # Two particles' worth each, so that rounding leaves every kind at least one.
            shares = np.exp(log_masses) * (1 - 2 * len(begins) / count) + 2 / count
            systematic(within * (shares / sums)[kind], uniform, ancestors)
            chosen = kind[ancestors]
            return order[ancestors], (log_masses - np.log(np.bincount(chosen)))[chosen]
    systematic(weights, uniform, ancestors)
    return ancestors, -np.log(count)


def _fail(observations: Observations, step: int, largest: float) -> NoReturn:
    if largest != -np.inf:
        raise ModelError(f"At step {step}, a particle's log weight is {largest}.")
    if observations.model.domain and not observations.first_step:
        check_possible(observations)
    raise NoSamples(
        f"No particle can explain the evidence at step {step}. More particles, or a "
        "proposal that looks at the observation, may find one."
    )


def _resume(
    engine: ParticleFilter,
    seed: tuple[int, ...],
    before: Estimates,
    joined: Observations,
    later: Observations,
) -> ParticlePosterior:
    """Go on with the same particles and random numbers, as one longer run would."""
    moving = process_for(joined, engine.proposal)
    replay = partial(generations, moving, engine, seed, before.recent[-1])
    process = process_for(later, engine.proposal)
    estimates = Estimates(process, engine.particles, seed, replay, partial(_resume, engine, seed))
    estimates.follow(before, joined)
    for generation in replay():
        estimates.add(generation)
    return estimates.posterior()


class ParticleRun(Run[Any]):
    """Each move takes all the particles through one step."""

    def __init__(self, query: TemporalQuery, engine: ParticleFilter) -> None:
        self.query, self._engine, self._moves = query, engine, 0
        self._entropy: Any = np.random.SeedSequence(engine.seed).entropy
        self._finished: list[ParticlePosterior] = []
        self._estimates = self._begin(0)

    def script(self) -> Script:
        for sequence in range(self.query.observations.count):
            if sequence:
                self._estimates.forget_generations()
                self._finished.append(self._estimates.posterior(generations=1))
                self._estimates = self._begin(sequence)
            steps = self._estimates.process.observations.steps
            yield ForEach(steps, partial(self._move, self._estimates.filter()), self._record)

    def _move(self, remaining: Iterator[Generation], first: int, last: int) -> int:
        self._estimates.add(next(remaining))
        self._moves += 1
        return first + 1

    @property
    def progress(self) -> float:
        return self._moves / self.query.observations.steps

    def result(self) -> Any:
        begun = [*self._finished, self._estimates.posterior(1 if self.query.many else None)]
        return self.query.answer(
            lambda i: begun[i] if i < len(begun) else self._begin(i).posterior()
        )

    def _begin(self, sequence: int) -> Estimates:
        engine, seed = self._engine, (self._entropy, sequence)
        process = process_for(self.query.sequence(sequence), engine.proposal)
        replay, go_on = partial(generations, process, engine, seed), partial(_resume, engine, seed)
        return Estimates(process, engine.particles, seed, replay, go_on)

    def _record(self, move: int, make_it: Callable[[], None]) -> Step:
        make_it()
        estimates, hidden = self._estimates, self.query.model.hidden
        latest, summary = estimates.recent[-1], estimates.summaries[move : move + 1]
        return ParticlesMoved(
            particles=self._engine.particles,
            resampled=latest.ancestors is not None,
            ess=latest.ess,
            filtered={name: estimates.process.beliefs(summary, name)[0] for name in hidden},
            log_likelihood=float(latest.log_likelihood),
            cost=self._engine.particles,
            **self.query.place(self._moves - 1),
        )
