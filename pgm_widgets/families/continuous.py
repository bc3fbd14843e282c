"""Static models with continuous variables. The engines keep their names, and have other runs."""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.run import Run
from pgm_widgets.families.discrete import DiscreteFamily
from pgm_widgets.inference.catalog import engine_class
from pgm_widgets.inference.continuous.query import ContinuousModel, MixedEvidence, MixedQuery
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.models.family import refuse_options

# By engine, its run in `inference/continuous`, which is made from the engine and the query.
_RUNS = {
    "JunctionTree": "exact.elimination:EliminationRun",
    "VariableElimination": "exact.elimination:EliminationRun",
    "Enumeration": "exact.enumeration:EnumerationRun",
    "BeliefPropagation": "approximate.belief_propagation:GaussianPropagation",
    "MeanField": "approximate.mean_field:GaussianMeanField",
    "Gibbs": "approximate.gibbs:start_gibbs",
    "ImportanceSampling": "approximate.importance:MixedImportanceRun",
}
_run_named = cache(resolve_name)


class ContinuousFamily(DiscreteFamily):
    def engine_names(self, model: Any) -> tuple[str, ...]:
        return tuple(_RUNS)

    def findings(self, model: Any, evidence: Any) -> dict[str, Any]:
        return dict(MixedEvidence(model, evidence))

    def start(
        self,
        model: ContinuousModel,
        evidence: Any,
        engine: Engine,
        task: Task,
        over: Any,
        options: Options,
    ) -> Run[Any]:
        refuse_options(model, options)
        model.require_complete()
        if (name := type(engine).__name__) not in _RUNS:
            fitting = (n for n in _RUNS if not engine_class(n)().unsuitable(model, task))
            others = listing(list(fitting), "or")
            raise ModelError(f"{name} cannot take continuous variables. Try {others}.")
        if reason := engine.unsuitable(model, task):
            raise ModelError(reason)
        if over is not None and not engine.exact:
            raise ModelError(f"Marginal MAP needs an exact engine, not {name}.")
        over = None if over is None else model.domain.chosen(over)
        query = MixedQuery(model, MixedEvidence(model, evidence), task, over)
        return _run_named(f"pgm_widgets.inference.continuous.{_RUNS[name]}")(engine, query)

    def sample(
        self, model: Any, n: int, evidence: Any, seed: int | None, options: Options
    ) -> "pd.DataFrame":
        from pgm_widgets.inference.continuous.exact.draws import mixed_draws

        refuse_options(model, options)
        model.require_complete()
        return mixed_draws(model, n, MixedEvidence(model, evidence), seed)


FAMILY = ContinuousFamily()
