"""`show`: the card that suits a model, a file, a document or some data."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgm_widgets.core.arguments import is_panel, options_given, suggests_options
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.models.base import family_named
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.models.temporal.base import TemporalModel
from pgm_widgets.widgets.shell.question import as_document, call_options, refuse_a_question
from pgm_widgets.widgets.shell.saving import keeps_in_its_call

if TYPE_CHECKING:
    from pgm_widgets.io.data.reader import Bins, StatesByName
    from pgm_widgets.learning.structure.equivalence import Arc
    from pgm_widgets.learning.structure.search import Search
    from pgm_widgets.models.directed import BayesNet


@keeps_in_its_call
@suggests_options
def show(
    model: Any = None,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    task: Task | None = None,
    over: Iterable[str] | None = None,
    steps: int | None = None,
    observe: Mapping[str, Any] | None = None,
    do: Mapping[str, Any] | None = None,
    cases: Mapping[str, Any] | None = None,
    watch: Iterable[str] | None = None,
    target: str | None = None,
    rows: Any = None,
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
) -> Any:
    """A widget on which to click evidence and watch an engine, or with `data`, watch learning.

    `model` may also be a path, a `Document`, or a model of pgmpy or pyAgrum. The widget's
    `model`, `evidence`, `engine` and `posterior` are observable traits.

    - `engine`, `task`, `over`, `steps`: as for `start`. Those left out come from the document.
    - `observe`: over time, findings such as {"State[3]": "calm"} to lay over the series.
    - `do`: interventions, as for `intervene`.
    - `watch`: variables whose probabilities stay in the Findings tab.
    - `cases`, `target`, `rows`: named sets of evidence, a variable and a table, for Analyse.
    - `data` and all after it: as for `fit`, or with a `search` or no model, `learn_structure`.
      With `sequences` or `time` and no model, as for `learn_dynamic_structure`.
      Over time, `separator`, `encoding` and `sheet` also serve a file of evidence.

    >>> import pgm_widgets as pgm
    >>> w = pgm.show(pgm.example("lawn"))
    >>> w.evidence = {"Wet": "yes"}
    >>> w.wait()
    >>> w.posterior["Rain"]
    Rain: no 0.2921, yes 0.7079
    """
    options, learns = call_options(model, evidence, options_given(show, locals()))
    options.pop("data", None)
    if model is None:
        kind = TemporalModel if is_panel(options) else DiscreteModel
        return family_named(kind.family_name).learning_card(None, data, options)
    document = as_document(model)
    family = document.model.family
    if learns:
        if not (document.model.over_time or family is family_named(DiscreteModel.family_name)):
            refuse_a_question(options)
        return family.learning_card(document.model, data, options)
    card = family.card(document, options)
    if isinstance(model, str | PathLike):
        card.source_name = Path(Path(model).name.removesuffix(".gz")).stem
    return card
