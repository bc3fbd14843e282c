"""One way in to every learning run, for the callers that show it."""

from typing import Any

from pgm_widgets.core.run import Run
from pgm_widgets.learning.counting import CountingRun
from pgm_widgets.learning.fitting import start_fit
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.structure.learn import start_search


def start_learning(
    model: Any = None, data: Any = None, *, search: Any = None, **options: Any
) -> Run[Fitted]:
    """Begin `fit` on a model, or `learn_structure` if there is a `search` or no model.

    With both, the search starts from the model's graph. With a prior, counting takes the rows a
    few at a time, so that the prior can be seen to turn into the posterior.

    >>> run = start_learning(data={"A": list("xxxxyyyy"), "B": list("xxxxyyyy")})
    >>> run.step().added
    (('A', 'B'),)
    """
    if model is not None and search is None:
        run = start_fit(model, data, **options)
        if isinstance(run, CountingRun):
            run.by_rows = options.get("prior") is not None
        return run
    if model is not None:
        options["start"] = model
    return start_search(data, search=search, **options)
