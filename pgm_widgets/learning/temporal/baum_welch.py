"""The Baum-Welch algorithm: EM for HMMs and dynamic networks.

The E-step is forward-backward, which gives the expected number of times that each entry of each
table is used. The M-step normalises those counts. See Rabiner (1989), section III.C.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, cast

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.run import Pausing
from pgm_widgets.inference.temporal.discrete.chain import ChainMessages, chain_tables
from pgm_widgets.inference.temporal.discrete.forward_backward import ForwardBackwardRun
from pgm_widgets.inference.temporal.discrete.messages import both_passes
from pgm_widgets.inference.temporal.engine import TemporalQuery
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.learning.counts import count_possible, expected_log, without_traces
from pgm_widgets.learning.em_problem import EMProblem
from pgm_widgets.learning.priors import Prior, estimate, pseudo_counts
from pgm_widgets.learning.temporal.emission_data import emission_data
from pgm_widgets.learning.temporal.stationary import stationary_transition
from pgm_widgets.models.base import counted
from pgm_widgets.models.temporal.base import at, split_step
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet


class Parameters(NamedTuple):
    """A model's numbers. Making and checking a model takes longer than a short series' E-step."""

    tables: Mapping[str, Floats]
    emission: Any = None


class Statistics(NamedTuple):
    """Counts by table, and for numeric emissions each state's share of the observations."""

    counts: Mapping[str, Floats]
    shares: Any = None


class BaumWelch(EMProblem[Parameters, Statistics]):
    """Without a prior, zeros in given tables stay zeros."""

    method = "Baum-Welch"

    def __init__(self, observations: Observations, prior: Prior | None) -> None:
        model = cast(DynamicBayesNet, observations.model)
        self.given, self.observations = model, observations
        self._columns, self._prior = observations.columns, prior
        self.default_restarts = 0 if model.is_complete else 4
        if prior is not None:
            prior.check_names(model.families)
        self.shapes = {
            key: tuple(len(states) for _, states in model.axes(key)) for key in model.families
        }
        self._pseudo = {key: pseudo_counts(prior, model.axes(key)) for key in model.families}
        # A row without data is uniform, over the entries that the given table allows.
        self._no_data = {}
        for key, shape in self.shapes.items():
            allowed = np.ones(shape) if model.cpd(key) is None else np.sign(model.table(key))
            self._no_data[key] = estimate(allowed, 0)
        self.emissions = emission_data(observations)
        # A stationary start follows from the transitions.
        self._free = list(model.families[model.is_stationary :])

    def count(self, variables: Iterable[str]) -> dict[str, Floats]:
        """Count the steps at which each of `variables` has a finding, into its tables.

        A parent or a finding that is not one known state counts for every state.
        """
        model, observations = self.given, self.observations
        first, counts = (
            observations.first[:-1],
            {key: np.zeros(n) for key, n in self.shapes.items()},
        )
        for name, (step, wanted) in product(variables, enumerate([first, ~first])):
            key, track = model.family_at(name, step), observations.track(name)
            times = np.flatnonzero(wanted & (track.codes != track.missing))
            members = [*model.lagged_parents(name, step), (name, 0)]
            codes = [observations.track(member).codes[times - lag] for member, lag in members]
            weights = observations.step_weights[times]
            counts[key] += count_possible(self.shapes[key], np.array(codes), weights)
        return counts

    @cached_property
    def _reached(self) -> dict[str, Bools]:
        """For each leaf with gaps, the rows that a finding bears on. Others only echo the table."""
        gappy = [
            leaf for leaf in self.given.leaves if not self.observations.track(leaf).is_observed
        ]
        counts = self.count(gappy) if gappy else {}
        keys = {self.given.family_at(leaf, step) for leaf in gappy for step in (0, 1)}
        return {key: counts[key].sum(axis=-1, keepdims=True) > 0 for key in keys}

    def initial(self, rng: np.random.Generator, attempt: int) -> Parameters:
        model: Any = self.given
        drawn = [key for key in self._free if attempt or model.cpd(key) is None]
        model = model.with_tables({key: self._random_table(rng, key, attempt) for key in drawn})
        if self.emissions is not None and (attempt or not model.emission.is_complete):
            states = len(model.states(model.hidden[0]))
            model = model.with_emission(self.emissions.seeded(rng, states))
        return Parameters({key: model.table(key) for key in model.families}, model.numeric_emission)

    def expect(self, parameters: Parameters) -> Pausing[tuple[float, Statistics]]:
        messages: Any = None
        (tables, emission), shares = parameters, None
        if hidden := self.given.chain_variable:
            numbers = chain_tables(self.given, tables.__getitem__, emission)
            messages = ChainMessages(self.observations, hidden, numbers)
        if not (hidden and (yield from both_passes(messages))):
            # A run also copes with underflow, and names impossible findings.
            observations = replace(self.observations, model=self.model(parameters))
            run = ForwardBackwardRun(TemporalQuery(observations, many=True), counting=True)
            yield from run.quietly()
            messages = run.messages
        if self.emissions is not None:
            beliefs = messages.beliefs("smoothed", hidden, slice(None))
            shares = self.emissions.shares(beliefs, emission)
        counts = messages.counts()
        for key, rows in self._reached.items():
            counts[key] = counts[key] * rows
        log_likelihood = float(np.add.reduce(messages.log_totals))
        return log_likelihood, Statistics(counts, shares)

    def maximise(self, statistics: Statistics, parameters: Parameters) -> Parameters:
        counts, pseudo, emission = statistics.counts, self._pseudo, parameters.emission
        tables = {key: estimate(counts[key], pseudo[key], self._no_data[key]) for key in self._free}
        if self.given.is_stationary:
            start, move = self.given.families[:2]
            starts, moves = counts[start] + pseudo[start], counts[move] + pseudo[move]
            before = estimate(parameters.tables[move] * (self._no_data[move] + moves > 0), 0)
            tables[move] = stationary_transition(starts, moves, before)
        if self.emissions is not None and statistics.shares is not None:
            emission = self.emissions.estimate(statistics.shares, emission)
        return Parameters(self._with_start(tables), emission)

    def _with_start(self, free: dict[str, Floats]) -> dict[str, Floats]:
        if not self.given.is_stationary:
            return free
        start = self.given.families[0]
        return {start: self.given.with_tables(free).table(start), **free}

    def model(self, parameters: Parameters) -> Any:
        model: Any = self.given.with_tables({key: parameters.tables[key] for key in self._free})
        if parameters.emission is not None:
            model = model.with_emission(parameters.emission, check=False)
        is_marked = self._unseen or model.fitted_without
        return model.as_fitted_without(self._unseen) if is_marked else model

    @cached_property
    def _unseen(self) -> list[str]:
        """The variables with no finding. An HMM needs no mark: nothing seen in it has an effect."""
        names = () if self.given.chain_variable else self.given.domain
        tracks = ((name, self.observations.track(name)) for name in names)
        return [name for name, track in tracks if (track.codes == track.missing).all()]

    def log_prior(self, parameters: Parameters) -> float:
        if self._prior is None:
            return 0.0
        return sum(expected_log(self._pseudo[key], parameters.tables[key]) for key in self._pseudo)

    def tables(self, parameters: Parameters) -> list[Floats]:
        return [parameters.tables[key] for key in self._free]

    def with_tables(self, parameters: Parameters, tables: list[Floats]) -> Parameters:
        free = {key: estimate(table, 0) for key, table in zip(self._free, tables, strict=True)}
        return Parameters(self._with_start(free), parameters.emission)

    def without_traces(self, statistics: Statistics, trace: float) -> Statistics | None:
        counts = without_traces(statistics.counts, trace)
        return None if counts is None else Statistics(counts, statistics.shares)

    def details(self, statistics: Statistics) -> dict[str, Any]:
        sequences = counted(self.observations.count, "sequence")
        note = f"{counted(self.observations.steps, 'step')} in {sequences}."
        shares = statistics.shares
        collapsed = (
            self.emissions.collapsed(shares) if self.emissions and shares is not None else ()
        )
        note = " ".join([note, *self.observations.remarks])
        shared: dict[str, Any] = {"columns": self._columns, "prior": self._prior}
        shared["collapsed_states"] = tuple(collapsed)
        shared["parameter_count"] = self.parameter_count
        shared |= {"case_count": self.observations.case_count, "collapsed": bool(collapsed)}
        return {"counts": statistics.counts, "note": note, **shared}

    @property
    def parameter_count(self) -> int:
        """The entries that are not held at 0, less one for each row, and the emissions' numbers."""
        allowed = (self._no_data[key] + self._pseudo[key] > 0 for key in self._free)
        count = sum(int(np.count_nonzero(each)) - each[..., 0].size for each in allowed)
        if self.emissions is None:
            return count
        states = len(self.given.states(self.given.hidden[0]))
        return count + self.emissions.parameter_count(states)

    def _random_table(self, rng: np.random.Generator, family: str, attempt: int) -> Floats:
        shape, parents = self.shapes[family], self.given.parents(family)
        table = rng.gamma(2.0, size=shape)
        # Hidden states mostly persist, and EM finds them much sooner from a start that does.
        if attempt % 2 == 0 and (past := at(split_step(family)[0], "t-1")) in parents:
            by_past = np.moveaxis(table, parents.index(past), -2)
            by_past += 4 * shape[-1] * np.eye(shape[-1])
        return estimate(table * (self._no_data[family] > 0), 0)
