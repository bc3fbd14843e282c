"""`explain`: any algorithm, one step at a time."""

from functools import partial
from typing import Any

from pgm_widgets.core.errors import SettingError
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.exact.warm_up import compile_in_background
from pgm_widgets.inference.queries import checked_engine
from pgm_widgets.widgets.explaining.explainer import Explainer
from pgm_widgets.widgets.explaining.question import Question
from pgm_widgets.widgets.show import resolve


def explain(
    model: Any = None,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    task: Task | None = None,
    data: Any = None,
    search: Any = None,
    **more: Any,
) -> Explainer:
    """A widget that steps forward and back through the real engine. It takes what `show` takes.

    >>> import pgm_widgets as pgm
    >>> w = pgm.explain(pgm.example("lawn"), engine=pgm.VariableElimination(order=["Cloudy"]))
    >>> w.forward()
    >>> w.explanation.title, w.step.new_fill
    ('Sum out Cloudy', ())
    """
    learns = data is not None or search is not None
    if model is None and not learns:
        raise SettingError("explain needs a model, or data= to learn one from.")
    shown = None if model is None else resolve(model, evidence, engine, task)
    if shown is None or learns:
        from pgm_widgets.learning.starting import start_learning

        if evidence is not None or engine is not None or task is not None:
            raise SettingError("Learning from data takes no evidence, engine or task.")
        given = shown.model if shown else None
        widget = Explainer(partial(start_learning, given, data, search=search, **more))
    else:
        compile_in_background()
        engine = checked_engine(shown.model, shown.engine).for_teaching()
        widget = Explainer(
            Question(shown.model, shown.evidence, engine, shown.task, shown.more | more)
        )
    widget.wait_for_answer()
    return widget
