"""Models over time: HMMs, dynamic networks and state-space models."""

from functools import cache
from typing import TYPE_CHECKING, Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.run import Run
from pgm_widgets.inference.catalog import STATIC_ENGINES, TEMPORAL_ENGINES, engine_class
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.temporal.engine import TemporalEngine, TemporalQuery
from pgm_widgets.inference.temporal.reading.sequences import by_variable, read_sequences
from pgm_widgets.inference.temporal.unrolled import UnrolledRun
from pgm_widgets.models.family import Family, refuse_options
from pgm_widgets.models.temporal.base import TemporalModel

if TYPE_CHECKING:
    from pgm_widgets.io.document import Document
    from pgm_widgets.learning.folds import Folds
    from pgm_widgets.learning.results import Fitted
    from pgm_widgets.views.scene import Diagram
    from pgm_widgets.widgets.shell.card import Card


@cache
def _engine(name: str) -> Engine:
    """Checking its settings anew would take a tenth of a short query."""
    return engine_class(name)()


class TemporalFamily(Family):
    def engine_names(self, model: TemporalModel) -> tuple[str, ...]:
        # A model with discrete states can be unrolled for the static engines.
        return (*TEMPORAL_ENGINES, *(STATIC_ENGINES if model.domain else ()))

    def default_engine(self, model: TemporalModel) -> Engine:
        return _engine(model.default_engine_name)

    def findings(self, model: TemporalModel, evidence: Any) -> dict[str, Any]:
        return by_variable(model, evidence)

    def start(
        self, model: Any, evidence: Any, engine: Engine, task: Task, over: Any, options: Options
    ) -> Run[Any]:
        model.require_complete()
        if reason := self._unsuitable(engine, model, task):
            raise ModelError(reason)
        if over is not None and not (over := model.domain.chosen(over)):
            raise SettingError("over= needs at least one variable.")
        observations = read_sequences(
            model, evidence, options.get("steps"), options.get("sequences"), file=options
        )
        query = TemporalQuery(
            observations, task, over, "sequences" in options or observations.count > 1
        )
        if isinstance(engine, TemporalEngine):
            return engine.start(query)
        return UnrolledRun(query, engine)

    def sample(
        self, model: TemporalModel, n: int, evidence: Any, seed: int | None, options: Options
    ) -> "pd.DataFrame":
        from pgm_widgets.inference.temporal.simulation import simulate

        refuse_options(model, options, but=("steps",))
        return simulate(model, n, steps=options.get("steps"), seed=seed, evidence=evidence)

    def start_fit(self, model: TemporalModel, data: Any, options: Options) -> "Run[Fitted]":
        from pgm_widgets.learning.temporal.fitting import start_fit

        return start_fit(model, data, options)

    def log_likelihood(self, model: TemporalModel, data: Any, options: Options) -> float:
        from pgm_widgets.learning.temporal.fitting import log_likelihood

        return log_likelihood(model, data, options)

    def folds(self, model: TemporalModel, data: Any, count: int, options: Options) -> "Folds":
        from pgm_widgets.learning.temporal.folds import folds_over_time

        return folds_over_time(model, data, count, options)

    def picture(self, model: TemporalModel) -> str | None:
        from pgm_widgets.views.temporal.slices import slices_picture

        return slices_picture(model)

    def diagram(self, model: TemporalModel) -> "Diagram":
        from pgm_widgets.views.temporal.slices import slices_diagram

        return slices_diagram(model)

    def card(self, document: "Document", options: Options) -> "Card":
        from pgm_widgets.widgets.timeline.card import timeline_card

        return timeline_card(document, options)

    def learning_card(self, model: Any, data: Any, options: Options) -> "Card":
        from pgm_widgets.widgets.learning.card import SequenceLearningCard

        return SequenceLearningCard(model, data, options)

    def _unsuitable(self, engine: Engine, model: Any, task: Task) -> str | None:
        """Why `engine` cannot do `task` on `model`. A static engine is judged on it unrolled."""
        if isinstance(engine, TemporalEngine):
            return engine.unsuitable(model, task)
        if not model.domain:
            name = type(engine).__name__
            return f"{name} needs discrete states. Try {self.default_engine(model)}."
        return engine.unsuitable(model.plans.get(("unrolled", 2), lambda: model.unroll(2)), task)


FAMILY = TemporalFamily()
