"""One way in to every learning run, for the callers that show it."""

from collections.abc import Iterable
from typing import Any

from pgm_widgets.core.arguments import Options, is_panel, options_given, suggests_options
from pgm_widgets.core.run import Run
from pgm_widgets.io.data.reader import Bins, StatesByName
from pgm_widgets.learning.counting import CountingRun
from pgm_widgets.learning.fitting import start_fit
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.structure.equivalence import Arc
from pgm_widgets.learning.structure.learn import read_task, start_task
from pgm_widgets.learning.structure.search import Search
from pgm_widgets.models.base import Model
from pgm_widgets.models.directed import BayesNet


@suggests_options
def start_learning(
    model: Any = None,
    data: Any = None,
    *,
    search: Search | None = None,
    prior: Any = None,
    keep: Iterable[str] | None = None,
    score: str = "bic",
    sample_size: float = 1.0,
    arc_prior: Any = None,
    required: Iterable[Arc] | None = None,
    forbidden: Iterable[Arc] | None = None,
    tiers: Iterable[Any] | None = None,
    max_parents: int | None = None,
    start: BayesNet | None = None,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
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
) -> Run[Fitted]:
    """Begin `fit` on a model, or `learn_structure` if there is a `search` or no model.

    With both, the search starts from the model's graph. `sequences` or `time` without a model
    begins `learn_dynamic_structure`. With a prior, counting takes the rows a few at a time, so
    that the prior can be seen to turn into the posterior.

    >>> run = start_learning(data={"A": list("xxxxyyyy"), "B": list("xxxxyyyy")})
    >>> run.step().added
    (('A', 'B'),)
    """
    return start_run(model, data, options_given(start_learning, locals()))


def start_run(model: Model | None, data: Any, options: Options) -> Run[Fitted]:
    """`start_learning`, for a card that hands on the options that it was given, `search` too."""
    if model is None and is_panel(options):
        from pgm_widgets.learning.structure.dynamic import DynamicSearchRun

        return DynamicSearchRun(data, options)
    if model is None or options.get("search") is not None:
        given = options if model is None else {**options, "start": model}
        return start_task(*read_task(data, given, condense=True))
    run = start_fit(model, data, {name: options[name] for name in options if name != "search"})
    if isinstance(run, CountingRun):
        run.by_rows = options.get("prior") is not None
    return run
