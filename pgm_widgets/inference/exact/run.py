"""What the exact engines share: entering the evidence, the limits, and reading the results."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import ClassVar

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.flat import log_score
from pgm_widgets.core.results import MostProbable, Posterior, named_states
from pgm_widgets.core.run import Run, Script
from pgm_widgets.core.settings import setting
from pgm_widgets.core.tables import check_table_size
from pgm_widgets.inference.engine import Engine, Query, Task
from pgm_widgets.inference.exact.consistency import raise_impossible
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.clusters import KEPT, MAXIMIZED
from pgm_widgets.inference.exact.planning.plans import Plan, restricted
from pgm_widgets.inference.exact.planning.restriction import Restriction
from pgm_widgets.inference.exact.records import Recorder
from pgm_widgets.models.static import DiscreteModel

_UNFINISHED = "The run has not finished."
_FOR_MARGINALS = ("BeliefPropagation", "MeanField", "TreeReweighted", "Gibbs")
_FOR_BEST_STATES = ("DualDecomposition", "BeliefPropagation")


@dataclass(frozen=True, repr=False, kw_only=True)
class ExactEngine(Engine):
    """Sum-product or max-product on a tree of clusters. A subclass writes `plan` and `script`."""

    tasks: ClassVar[tuple[Task, ...]] = ("marginals", "most_probable")
    exact: ClassVar[bool] = True

    memory: float | None = setting(None, "Bytes to use at most; half of what is free.", above=0)

    @abstractmethod
    def plan(self, model: DiscreteModel, shape: Restriction, stages: Ints) -> Plan:
        """A tree for what the evidence leaves of `model`."""

    @staticmethod
    @abstractmethod
    def script(passes: Passes, record: Recorder, task: Task) -> Script:
        """The passes over the plan's tree.

        It holds no reference to its run, so a run that is dropped frees its tables at once.
        """

    def prunes(self, model: DiscreteModel) -> bool:
        """Whether states that zeros rule out are dropped before planning."""
        return False

    def start(self, query: Query) -> "ExactRun":
        return ExactRun(self, query)

    def begin(self, query: Query, stages: Ints, alternatives: tuple[str, ...] = ()) -> Passes:
        """Enter the evidence, plan, check the limits, and only then allocate."""
        model, likelihoods = query.model, query.likelihoods()
        if (shape := restricted(model, likelihoods, self.prunes(model))) is None:
            raise_impossible(model, query.evidence)
        plan = self.plan(model, shape, stages)
        plan.check_affordable(self.memory, alternatives)
        refuse = partial(raise_impossible, model, query.evidence, plan.tree.cost)
        passes = Passes(model.flat, likelihoods, plan, query.task == "most_probable", refuse)
        if self.memory is None and not np.count_nonzero(stages):
            passes.reuse(model.plans)
        return passes

    def collected(self, query: Query, kept: Sequence[int] = ()) -> Passes:
        """The tables that are left once all variables but the `kept` are summed out."""
        stages = np.zeros_like(query.model.flat.cardinalities)
        stages[list(kept)] = KEPT
        return self.begin(query, stages).finish()

    def joint(self, query: Query, names: tuple[str, ...]) -> Factor:
        """The posterior of `names`, by eliminating all other variables."""
        domain = query.model.domain
        variables = list(map(domain.index, names))
        shape = domain.cardinalities[variables].tolist()
        check_table_size(f"The joint of {len(names)} variables", shape)
        passes = self.collected(query, variables)
        root = passes.plan.tree.schedule[-1]
        table, scope = np.exp(passes.log_table(root)), passes.scope(root).tolist()
        table = table.transpose([scope.index(v) for v in variables if v in scope]) / table.sum()
        live = list(map(passes.live_states, variables))
        joint = np.zeros(shape)
        joint[np.ix_(*live)] = table.reshape(list(map(len, live)))
        return Factor({name: domain[name] for name in names}, joint)


class ExactRun(Run[Posterior | MostProbable]):
    """An engine's plan for a query, with its tables loaded.

    A move is one cluster's work in one pass, or a slice of that if the cluster is large.
    """

    def __init__(self, engine: ExactEngine, query: Query, shows_cliques: bool = False) -> None:
        self._engine, self._query = engine, query
        model, over = query.model, query.over
        stages = np.zeros(len(model.flat.cardinalities), np.int64)
        alternatives: tuple[str, ...] = _FOR_MARGINALS
        if query.task == "most_probable":
            asked = slice(len(model.domain)) if over is None else [*map(model.domain.index, over)]
            stages[asked] = MAXIMIZED
            alternatives = _FOR_BEST_STATES if over is None and not model.has_auxiliaries else ()
        self._passes = engine.begin(query, stages, alternatives)
        self.recorder = Recorder(model, self._passes, shows_cliques)
        if not self._passes.moves_up:
            self.reach_first_loop()

    def script(self) -> Script:
        return self._engine.script(self._passes, self.recorder, self._query.task)

    @property
    def progress(self) -> float:
        work = (2 if self._query.task == "marginals" else 1) * self._passes.plan.volume
        return 1.0 if self.done else min(1.0, self._passes.entries_visited / work)

    def result(self) -> Posterior | MostProbable:
        self._passes.check_possible()
        return self._posterior() if self._query.task == "marginals" else self._most_probable()

    def _posterior(self) -> Posterior:
        passes, domain = self._passes, self._query.model.domain
        if self.done:
            joint = partial(self._engine.joint, self._query)
            return Posterior(
                domain, passes.space.probs, passes.log_z, "exact", True, True, compute_joint=joint
            )
        probs = passes.space.probs.copy()
        if passes.moves_collected < passes.moves_up:
            return Posterior(domain, probs, note=_UNFINISHED)
        return Posterior(domain, probs, passes.log_z, "exact", note=_UNFINISHED)

    def _most_probable(self) -> MostProbable:
        model, over, assignment = self._query.model, self._query.over, self._passes.assignment()
        states = named_states(model.domain, assignment)
        if over is not None:
            states = {name: states[name] for name in over}
        if self.done:
            score = self._passes.log_z
            return MostProbable(states, score, score, proven=True, exact=True, converged=True)
        if over is not None or model.has_auxiliaries:
            return MostProbable({}, -inf, note=_UNFINISHED)
        score = log_score(model.flat, self._query.likelihoods(), assignment)
        return MostProbable(states, score, note=_UNFINISHED)
