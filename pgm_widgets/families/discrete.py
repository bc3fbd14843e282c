"""Bayesian networks, Markov networks and factor graphs over discrete variables."""

from functools import cache
from typing import TYPE_CHECKING, Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError, TooLarge
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.run import Run
from pgm_widgets.inference.catalog import STATIC_ENGINES, engine_class
from pgm_widgets.inference.engine import Engine, Query, Task
from pgm_widgets.inference.exact.consistency import check_possible
from pgm_widgets.inference.exact.junction_tree import JunctionTree
from pgm_widgets.models.family import Family, refuse_options
from pgm_widgets.models.static import DiscreteModel

if TYPE_CHECKING:
    from pgm_widgets.io.document import Document
    from pgm_widgets.learning.results import Fitted
    from pgm_widgets.widgets.shell.card import Card

_DEFAULT_ENGINE = JunctionTree()
# A junction tree of so few binary variables takes a millisecond at most.
_FEW_VARIABLES = 18


class DiscreteFamily(Family):
    def engine_names(self, model: DiscreteModel) -> tuple[str, ...]:
        return STATIC_ENGINES

    def default_engine(self, model: DiscreteModel) -> Engine:
        return _DEFAULT_ENGINE

    def maximiser(self, model: DiscreteModel) -> Engine:
        if len(model.domain) <= _FEW_VARIABLES or model.continuous:
            return _DEFAULT_ENGINE
        return model.plans.get("maximiser", lambda: _maximiser(model))

    def findings(self, model: DiscreteModel, evidence: Any) -> dict[str, Any]:
        return dict(Evidence(model.domain, evidence))

    def start(
        self, model: Any, evidence: Any, engine: Engine, task: Task, over: Any, options: Options
    ) -> Run[Any]:
        refuse_options(model, options)
        # An incomplete model is reported before the evidence on it. A cut needs no flat grid.
        model.require_complete() if model.is_grid else model.flat
        if reason := engine.unsuitable(model, task):
            raise ModelError(reason)
        if over is not None:
            if not engine.exact:
                name = type(engine).__name__
                raise ModelError(f"Marginal MAP needs an exact engine, not {name}.")
            over = model.domain.chosen(over)
        query = Query(model, Evidence(model.domain, evidence), task, over)
        if not engine.is_exact_on(model):
            check_possible(model, query.evidence)
        try:
            return engine.start(query)
        except TooLarge as refusal:
            if "DualDecomposition" not in refusal.engines or _cut().unsuitable(model, task):
                raise
            raise TooLarge(refusal.reason, refusal.size, ("GraphCut", *refusal.engines)) from None

    def sample(
        self, model: DiscreteModel, n: int, evidence: Any, seed: int | None, options: Options
    ) -> "pd.DataFrame":
        from pgm_widgets.inference.sampling.exact_sampling import exact_draws

        refuse_options(model, options)
        return exact_draws(model, n, evidence, seed)

    def start_fit(self, model: Any, data: Any, options: Options) -> "Run[Fitted]":
        from pgm_widgets.learning.discrete import start_fit

        return start_fit(model, data, options)

    def log_likelihood(self, model: DiscreteModel, data: Any, options: Options) -> float:
        from pgm_widgets.learning.discrete import log_likelihood

        return log_likelihood(model, data, options)

    def picture(self, model: DiscreteModel) -> str | None:
        from pgm_widgets.views.picture import graph_picture

        return graph_picture(model)

    def card(self, document: "Document", options: Options) -> "Card":
        from pgm_widgets.widgets.show.features import model_card

        return model_card(document, options)

    def learning_card(self, model: Any, data: Any, options: Options) -> "Card":
        from pgm_widgets.widgets.show.features import learning_card

        return learning_card(model, data, options)


@cache
def _cut() -> Engine:
    return engine_class("GraphCut")()


def _maximiser(model: DiscreteModel) -> Engine:
    if len(model.domain.states[0]) > 2:
        return _DEFAULT_ENGINE
    from pgm_widgets.inference.cuts.choice import is_best_cut

    return _cut() if is_best_cut(model) else _DEFAULT_ENGINE


FAMILY = DiscreteFamily()
