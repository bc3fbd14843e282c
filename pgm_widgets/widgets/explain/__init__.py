"""`explain`: any algorithm, one step at a time."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from pgm_widgets.core.arguments import FILE_OPTIONS, Options, options_given, suggests_options
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.io.document import Document
from pgm_widgets.models.family import refuse_options
from pgm_widgets.widgets.explain.card import Explainer, QuestionExplainer
from pgm_widgets.widgets.explain.cliques import Cliques
from pgm_widgets.widgets.explain.decision_tree import DecisionTree
from pgm_widgets.widgets.explain.ordering import Ordering
from pgm_widgets.widgets.explain.slices import Slices
from pgm_widgets.widgets.shell.question import (
    Question,
    as_document,
    call_options,
    refuse_a_question,
)
from pgm_widgets.widgets.shell.saving import add_keeping, keeps_in_its_call
from pgm_widgets.widgets.show.inspect.unrolling import Unrolling

if TYPE_CHECKING:
    from pgm_widgets.io.data.reader import Bins, StatesByName
    from pgm_widgets.learning.structure.equivalence import Arc
    from pgm_widgets.learning.structure.search import Search
    from pgm_widgets.models.directed import BayesNet

# What particular algorithms add to the card. Each is silent unless its engine is the card's.
ASIDES, ASIDES_OVER_TIME = (Cliques, Ordering, Unrolling), (Cliques, Slices)
_OPTIONS = ("evidence", "engine", "task", "over", "steps", "do")


@keeps_in_its_call
@suggests_options
def explain(
    model: Any = None,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    task: Task | None = None,
    over: Iterable[str] | None = None,
    steps: int | None = None,
    do: Mapping[str, Any] | None = None,
    data: Any = None,
    search: "Search | None" = None,
    prior: Any = None,
    keep: Iterable[str] | None = None,
    score: str = "bic",
    sample_size: float = 1.0,
    arc_prior: Any = None,
    required: "Iterable[Arc] | None" = None,
    forbidden: "Iterable[Arc] | None" = None,
    tiers: Iterable[Any] | None = None,
    max_parents: int | None = None,
    start: "BayesNet | None" = None,
    weights: Any = None,
    bins: "Bins | None" = None,
    states: "StatesByName | None" = None,
    continuous: Iterable[str] | None = None,
    discrete: Iterable[str] | None = None,
    columns: Iterable[str] | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    max_iterations: int = 500,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int | None = 0,
    executor: Any = None,
) -> Explainer:
    """A widget that steps forward and back through the real engine. Its options are `show`'s.

    >>> import pgm_widgets as pgm
    >>> w = pgm.explain(pgm.example("lawn"), engine=pgm.VariableElimination(order=["Cloudy"]))
    >>> w.forward()
    >>> w.explanation.title, w.step.new_fill
    ('Sum out Cloudy', ())
    """
    options, learns = call_options(model, evidence, options_given(explain, locals()))
    options.pop("data", None)
    widget: Explainer
    if learns:
        from pgm_widgets.widgets.explain.learning import LearningExplainer

        refuse_a_question(options)
        widget = LearningExplainer(
            None if model is None else as_document(model).model, data, options
        )
    else:
        question = _question(document := as_document(model), options)
        asides = ASIDES_OVER_TIME if question.model.over_time else ASIDES
        widget = QuestionExplainer(
            question, [DecisionTree] if question.model.is_decision_problem else asides
        )
        add_keeping(widget, document)
    widget.wait_for_answer()
    return widget


def _question(document: Document, options: Options) -> Question[Any]:
    """Over time, `explain` takes any evidence that `infer` does, several sequences too."""
    model: Any = document.model
    over_time = (*_OPTIONS, "sequences", "time", *FILE_OPTIONS)
    refuse_options(model, options, but=over_time if model.over_time else _OPTIONS)
    if not (model.over_time and "evidence" in options):
        return Question.of(document, options)
    from pgm_widgets.inference.temporal.reading.sequences import read_sequences

    steps, column = options.get("steps", document.steps), options.get("sequences")
    sequences = read_sequences(model, options["evidence"], steps, column, file=options)
    if column is not None or sequences.count > 1:
        options = {**options, "evidence": None}
    elif options.keys() & {"time", *FILE_OPTIONS}:
        options = {**options, "evidence": sequences}
    return replace(Question.of(document, options), sequences=sequences)
