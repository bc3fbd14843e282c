"""`compare`: several engines on one query, side by side as they run."""

from collections.abc import Iterable
from typing import Any

from pgm_widgets.core.arguments import suggests_options
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.core.evidence import Findings
from pgm_widgets.inference.catalog import engine_class
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.queries import checked_engine
from pgm_widgets.models.static import require_static
from pgm_widgets.widgets.compare.card import ComparisonWidget
from pgm_widgets.widgets.shell.question import Question, as_document
from pgm_widgets.widgets.shell.saving import add_keeping, keeps_in_its_call

_USUAL_ENGINES = {
    "marginals": ("BeliefPropagation", "MeanField", "TreeReweighted"),
    "most_probable": ("BeliefPropagation", "DualDecomposition"),
}
# A model with more is compared with graph cuts too, if they suit it.
_FEW_VARIABLES = 100


@keeps_in_its_call
@suggests_options
def compare(
    model: Any,
    evidence: Findings | None = None,
    *,
    engines: Iterable[Engine] | None = None,
    task: Task | None = None,
) -> ComparisonWidget:
    """A widget that runs several engines on one query, beside the exact answer where it is cheap.

    It shows their marginals side by side, their error against time, and their bounds and
    estimates of log Z on one axis. Any engines will do; by default, those that pass messages, with
    graph cuts for an image, and samplers for continuous variables.

    >>> import pgm_widgets as pgm
    >>> w = pgm.compare(pgm.example("loop"))
    >>> w.wait()
    >>> w.results["MeanField"].log_z < w.exact.log_z < w.results["TreeReweighted"].log_z
    True
    """
    document = as_document(model)
    if document.model.over_time:
        raise ModelError("compare takes a model without time. Unroll this one first.")
    require_static(document.model, "compare")
    given = {"evidence": evidence, "task": task}
    question = Question.of(document, {name: v for name, v in given.items() if v is not None})
    if engines is None:
        engines = _usual_engines(question.model, question.task)
    chosen: list[Any] = [engines]
    if isinstance(engines, Iterable) and not isinstance(engines, str):
        chosen = list(engines)
    if not chosen:
        raise SettingError("compare needs at least one engine.")
    widget = ComparisonWidget(question, [checked_engine(question.model, e) for e in chosen])
    add_keeping(widget, document)
    widget.wait_for_answer()
    return widget


def _usual_engines(model: Any, task: Task) -> list[Engine]:
    if not model.continuous:
        cut = engine_class("GraphCut")()
        cuts = len(model.domain) > _FEW_VARIABLES and not cut.unsuitable(model, task)
        return [engine_class(name)() for name in _USUAL_ENGINES[task]] + [cut] * cuts
    engines = [engine_class(name)() for name in model.family.engine_names(model)]
    suitable = [engine for engine in engines if not engine.unsuitable(model, task)]
    return [engine for engine in suitable if not engine.exact][:3] or suitable
