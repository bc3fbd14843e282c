"""Influence diagrams. A question about their variables is answered under the best policy."""

from dataclasses import replace
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.results import MostProbable, Posterior, amount
from pgm_widgets.core.run import Run, Script
from pgm_widgets.families.discrete import FAMILY as DISCRETE
from pgm_widgets.inference.decisions.elimination import Elimination
from pgm_widgets.inference.decisions.problem import Problem, checked_evidence
from pgm_widgets.inference.decisions.strategy import Strategy, decide
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.models.decisions import InfluenceDiagram
from pgm_widgets.models.family import Family, refuse_options

if TYPE_CHECKING:
    import pandas as pd

    from pgm_widgets.io.document import Document
    from pgm_widgets.learning.results import Fitted
    from pgm_widgets.widgets.shell.card import Card

_UNFINISHED = "The run has not finished."


class DecisionFamily(Family):
    def engine_names(self, model: Any) -> tuple[str, ...]:
        return ("JunctionTree", "VariableElimination")

    def default_engine(self, model: Any) -> Engine:
        return DISCRETE.default_engine(model)

    def findings(self, model: InfluenceDiagram, evidence: Any) -> dict[str, Any]:
        return dict(checked_evidence(model, evidence))

    def start(
        self, model: Any, evidence: Any, engine: Engine, task: Task, over: Any, options: Options
    ) -> Run[Any]:
        refuse_options(model, options)
        if not engine.exact:
            raise ModelError(f"Decisions need an exact engine, not {type(engine).__name__}.")
        return _UnderBestPolicy(Problem.of(model, evidence), engine, task, over)

    def sample(
        self, model: InfluenceDiagram, n: int, evidence: Any, seed: int | None, options: Options
    ) -> "pd.DataFrame":
        """Draws under the best policy, with a column of numbers for each utility."""
        rows = DISCRETE.sample(decide(model, evidence).network, n, evidence, seed, options)
        for name in model.utilities:
            rows[name] = model.utility(name)[tuple(rows[p].cat.codes for p in model.parents(name))]
        return rows

    def start_fit(self, model: InfluenceDiagram, data: Any, options: Options) -> "Run[Fitted]":
        from pgm_widgets.learning.decisions import ChanceTables

        return ChanceTables(model, data, options)

    def learning_card(self, model: Any, data: Any, options: Options) -> "Card":
        raise ModelError("An influence diagram has no card for learning. Use fit(diagram, data).")

    def picture(self, model: InfluenceDiagram) -> str | None:
        return DISCRETE.picture(model)

    def card(self, document: "Document", options: Options) -> "Card":
        return DISCRETE.card(document, options)


class _UnderBestPolicy(Run[Posterior | MostProbable]):
    """The moves are those that find the policy. The engine then works on the network under it."""

    expected_utility = np.nan

    def __init__(self, problem: Problem, engine: Engine, task: Task, over: Any) -> None:
        self._elimination = Elimination(problem, memory=getattr(engine, "memory", None))
        self._question = engine, task, over
        self._answer: Posterior | MostProbable = MostProbable({}, -inf, note=_UNFINISHED)
        if task == "marginals":
            domain = problem.diagram.domain
            unknown = np.full(domain.state_start[-1], np.nan)
            self._answer = Posterior(domain, unknown, note=_UNFINISHED)

    def script(self) -> Script:
        run = self._elimination
        yield from run.script()
        self.expected_utility = run.result()
        strategy = Strategy(run.result(), run.problem, run)
        query = DISCRETE.start(strategy.network, run.problem.evidence, *self._question, {})
        answer = yield from query.quietly()
        note = f"Under the best policy, with expected utility {amount(run.result())}."
        self._answer = replace(answer, note=f"{note} {strategy.note}".strip())

    def result(self) -> Posterior | MostProbable:
        return self._answer


FAMILY = DecisionFamily()
