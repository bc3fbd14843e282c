"""Any engine for static models, on a dynamic network that is unrolled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from math import inf
from typing import Any, cast

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.errors import ImpossibleEvidence, ModelError
from pgm_widgets.core.evidence import Evidence, read_finding
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.results import Posterior
from pgm_widgets.core.run import Run, Script, Step
from pgm_widgets.inference.engine import Engine
from pgm_widgets.inference.exact.planning.plans import exact_cost
from pgm_widgets.inference.queries import start
from pgm_widgets.inference.temporal.engine import TemporalQuery
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.paths import MostProbablePath
from pgm_widgets.inference.temporal.records import OnUnrolled
from pgm_widgets.inference.temporal.results import Beliefs, Kind, TemporalPosterior
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.models.temporal.base import at
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet
from pgm_widgets.models.undirected import FactorGraph

# Unrolling more than this only to learn its cost would take seconds.
_MOST_NODES_TO_WEIGH = 50_000
_LEAST_DENSITY = np.finfo(float).tiny
_NEGLIGIBLE = 1e-14


def maximised(model: DynamicBayesNet) -> tuple[str, ...]:
    """The variables of a most probable path. Leaves are summed out where they are not observed."""
    return tuple(name for name in model.domain if name not in model.leaves)


@dataclass(frozen=True)
class Unrolled:
    """One sequence as a static question. `log_scale` was taken out of Gaussian likelihoods.

    `raised` says, by step and state, which of those were too small for a float and were raised to
    the least one. That is harmless only to an answer that gives them no weight.
    """

    network: BayesNet
    evidence: dict[str, Any]
    log_scale: float
    raised: Bools | None = None

    def check_beliefs(self, probs: Floats) -> None:
        if self.raised is not None:
            self._refuse(self.raised & (probs.reshape(self.raised.shape) > _NEGLIGIBLE))

    def check_paths(self, codes: Any) -> None:
        """`codes` has a row per step, with the state of each path."""
        if self.raised is not None:
            paths = codes.reshape(len(self.raised), -1)
            self._refuse(np.take_along_axis(self.raised, paths, 1))

    @staticmethod
    def _refuse(used: Bools) -> None:
        for step in np.nonzero(used)[0][:1]:
            raise ModelError(
                f"The observation at step {step} is too far out for the unrolled "
                "network, whose likelihoods cannot differ by more than a factor of 1e308. "
                "ForwardBackward() has no such limit."
            )


def unroll(observations: Observations) -> Unrolled:
    """The network and its findings. Gaussian observations become soft findings on the state."""
    model, steps = cast(DynamicBayesNet, observations.model), observations.steps
    network = model.plans.get(("unrolled", steps), lambda: model.unroll(steps))
    evidence = observations.discrete_findings()
    if observations.values is None:
        return Unrolled(network, evidence, 0.0)
    name, states = model.hidden[0], model.states(model.hidden[0])
    with np.errstate(divide="ignore"):
        logs = np.log(observations.track(name).rows(slice(0, steps)))
    observations.add_log_densities(slice(0, steps), logs)
    shifts = np.nan_to_num(logs.max(axis=1), neginf=0)
    # A density is never 0, however far out.
    rows = np.where(logs > -inf, np.exp(logs - shifts[:, None]).clip(_LEAST_DENSITY), 0)
    evidence = {at(name, t): dict(zip(states, row, strict=True)) for t, row in enumerate(rows)}
    log_scale = (shifts + observations.log_scales(slice(0, steps))).sum()
    return Unrolled(network, evidence, float(log_scale), rows == _LEAST_DENSITY)


def unrolled_cost(observations: Observations) -> float:
    """The table entries that junction trees of the unrolled sequences would compute."""
    if observations.steps * len(observations.model.domain) > _MOST_NODES_TO_WEIGH:
        return inf
    each = (unroll(observations.window(observations.span(i))) for i in range(observations.count))
    return sum(exact_cost(one.network, Evidence(one.network.domain, one.evidence)) for one in each)


def _without(unrolled: Unrolled, leaves: set[str]) -> tuple[DiscreteModel, dict[str, Any]]:
    """The same question with `leaves` summed out, so that an engine may maximise over the rest."""
    network, factors = unrolled.network, []
    for name in network.variables:
        if name not in leaves:
            factors.append(network.factor(name))
        elif name in unrolled.evidence:
            _, likelihood = read_finding(name, network.states(name), unrolled.evidence[name])
            factors.append(Factor(dict(network.axes(name)[:-1]), network.table(name) @ likelihood))
    kept = {name: finding for name, finding in unrolled.evidence.items() if name not in leaves}
    return FactorGraph(factors), kept


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class UnrolledPosterior(TemporalPosterior):
    """`unrolled` is the engine's own answer, with its joints, errors and diagnostics.

    The engine runs once more for each step when `filtered` is first read.
    """

    unrolled: Posterior


class UnrolledRun(Run[Any]):
    """The runs of a static engine on each sequence in turn."""

    def __init__(self, query: TemporalQuery, engine: Engine) -> None:
        self.query, self._engine = query, engine
        self._results: list[Any] = []
        self._begin()

    @property
    def progress(self) -> float | None:
        return (len(self._results) + (self._run.progress or 0)) / self.query.observations.count

    def script(self) -> Script:
        for sequence in range(self.query.observations.count):
            if sequence:
                self._results.append(self._answer())
                self._begin()
            # Each loop of the static run is offered as a loop here, so that it stays compiled.
            while not self._run.done:
                if loop := self._run._loop:
                    yield loop._replace(make=self._make, record=lambda *_: self._next_step())
                else:
                    yield self._next_step(seconds=0)

    def _make(self, first: int, last: int) -> int:
        return first + self._naming_findings(lambda: self._run._drive(last - first, 0)).moves

    def _next_step(self, seconds: float = inf) -> Any:
        step: Step | None = self._naming_findings(lambda: self._run._drive(1, seconds, True)).step
        return step and OnUnrolled(step, self._network, len(self._results))

    def result(self) -> Any:
        results = [*self._results, self._answer()]
        return self.query.answer(lambda i: results[i] if i < len(results) else None)

    def _begin(self) -> None:
        query = self.query
        self._observations = query.sequence(len(self._results))
        self._unrolled = unrolled = unroll(self._observations)
        self._network: DiscreteModel = unrolled.network
        findings, over = unrolled.evidence, None
        if query.task == "most_probable":
            names, steps = query.over or maximised(query.model), range(self._observations.steps)
            summed = {at(n, t) for n in query.model.leaves if n not in names for t in steps}
            self._network, findings = _without(unrolled, summed)
            if not set(names) >= set(maximised(query.model)):
                over = [at(name, step) for step in steps for name in names]
        self._run = self._naming_findings(
            lambda: start(self._network, findings, engine=self._engine, task=query.task, over=over)
        )

    def _naming_findings(self, work: Callable[[], Any]) -> Any:
        """Findings that were summed into factors can be named only on the whole network."""
        try:
            return work()
        except (ImpossibleEvidence, ModelError):
            if self._network is not self._unrolled.network:
                start(self._unrolled.network, self._unrolled.evidence).finish()
            raise

    def _answer(self) -> Any:
        static, observations = self._naming_findings(self._run.result), self._observations
        log_scale = self._unrolled.log_scale
        if self.query.task == "marginals":
            if self._run.done:
                self._unrolled.check_beliefs(static.probs)
            return _posterior(static, observations, self._engine, log_scale)
        codes = {}
        for name in self.query.over or maximised(self.query.model):
            position = {state: code for code, state in enumerate(observations.model.domain[name])}
            states = (static.states.get(at(name, step), "") for step in range(observations.steps))
            codes[name] = np.array([position.get(state, -1) for state in states], np.int32)
            if self._run.done:
                self._unrolled.check_paths(codes[name])
        return MostProbablePath(
            codes=codes,
            log_score=static.log_score + log_scale,
            upper_bound=static.upper_bound + log_scale,
            proven=static.proven,
            exact=static.exact,
            converged=static.converged,
            history=static.history,
            note=static.note,
            observations=observations,
        )


@dataclass(frozen=True, eq=False)
class _Reading:
    """Beliefs by step, from a static engine's answer and from further runs of that engine."""

    static: Posterior
    observations: Observations
    engine: Engine

    def read(self, kind: Kind, variable: str) -> Floats:
        rows = self._filtered if kind == "filtered" else self._smoothed
        domain = self.observations.model.domain
        index, bounds = domain.index(variable), domain.state_start
        return rows[:, bounds[index] : bounds[index + 1]]

    def forecast(self, _: TemporalPosterior, steps: int) -> Callable[[str], Beliefs]:
        longer = self._run_on(self.observations.steps, steps)
        return lambda variable: longer[variable].smoothed[-steps:]

    @property
    def _smoothed(self) -> Floats:
        return self.static.probs.reshape(self.observations.steps, -1)

    @cached_property
    def _filtered(self) -> Floats:
        last, steps = self._smoothed[-1], range(1, self.observations.steps)
        earlier = (self._run_on(t).unrolled.probs[-len(last) :].copy() for t in steps)
        return np.array([*earlier, last])

    def _run_on(self, steps: int, more: int = 0) -> UnrolledPosterior:
        query = TemporalQuery(self.observations.window(slice(0, steps), more))
        return UnrolledRun(query, self.engine).finish()


def _posterior(
    static: Posterior, observations: Observations, engine: Engine, log_scale: float
) -> UnrolledPosterior:
    reading = _Reading(static, observations, engine)
    return UnrolledPosterior(
        observations=observations,
        read=reading.read,
        forecast=reading.forecast,
        log_z=None if static.log_z is None else static.log_z + log_scale,
        log_z_kind=static.log_z_kind,
        exact=static.exact,
        converged=static.converged,
        by_step=partial(getattr, static, "history"),
        note=static.note,
        at_hand=("smoothed",),
        unrolled=static,
    )
