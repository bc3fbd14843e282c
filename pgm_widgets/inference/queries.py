"""The functions that put a question to an engine."""

from collections.abc import Iterable
from typing import Any, get_args, overload

from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.core.evidence import Evidence, Findings
from pgm_widgets.core.results import MostProbable, Posterior
from pgm_widgets.core.run import Run
from pgm_widgets.inference.consistency import check_possible
from pgm_widgets.inference.engine import Engine, Query, Task
from pgm_widgets.inference.exact.junction_tree import JunctionTree
from pgm_widgets.models.base import DiscreteModel, Model
from pgm_widgets.models.temporal.base import TemporalModel

DEFAULT_ENGINE = JunctionTree()


def checked_engine(model: Model, engine: Engine | None) -> Engine:
    """`engine`, or the default for the model."""
    if engine is None and isinstance(model, TemporalModel):
        from pgm_widgets.inference.temporal.queries import default_engine

        return default_engine(model)
    if not isinstance(engine, Engine | None):
        raise SettingError(f"engine takes an engine such as JunctionTree(), not {engine!r}.")
    return engine or DEFAULT_ENGINE


def start(
    model: Model,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    task: Task = "marginals",
    over: Iterable[str] | None = None,
    **time: Any,
) -> Run[Any]:
    """Begin a run, to be driven by its `step`, `advance` or `finish`.

    `time` takes `steps=` and `sequences=`, for models over time.
    """
    if not isinstance(model, Model):
        raise ModelError(f"Expected a model, not {type(model).__name__}. See load() and parse().")
    if task not in get_args(Task):
        raise SettingError(f"The task must be 'marginals' or 'most_probable', not {task!r}.")
    engine = checked_engine(model, engine)
    if over is not None and task != "most_probable":
        raise SettingError("over= belongs to the task 'most_probable'.")
    if not isinstance(model, DiscreteModel):
        from pgm_widgets.inference.temporal.queries import start_temporal

        return start_temporal(model, evidence, engine=engine, task=task, over=over, **time)
    for name in time:
        raise SettingError(f"{name}= is no argument for a {type(model).__name__}.")
    model.flat  # noqa: B018 (an incomplete model is reported before the evidence on it)
    if reason := engine.unsuitable(model, task):
        raise ModelError(reason)
    if over is not None:
        if not engine.exact:
            raise ModelError(f"Marginal MAP needs an exact engine, not {type(engine).__name__}.")
        over = model.domain.chosen(over)
    query = Query(model, Evidence(model.domain, evidence), task, over)
    if not engine.exact:
        check_possible(model, query.evidence)
    return engine.start(query)


@overload
def infer(
    model: DiscreteModel, evidence: Findings | None = None, *, engine: Engine | None = None
) -> Posterior: ...
@overload
def infer(
    model: Model, evidence: Any = None, *, engine: Engine | None = None, **time: Any
) -> Any: ...
def infer(model: Model, evidence: Any = None, *, engine: Engine | None = None, **time: Any) -> Any:
    """Every variable's distribution given the evidence: exact, unless an engine is named.

    A finding is a state, a set of allowed states, or a dict with a likelihood for every state.

    >>> import pgm_widgets as pgm
    >>> pgm.infer(pgm.example("lawn"), {"Wet": "yes"})["Rain"]
    Rain: no 0.2921, yes 0.7079
    """
    return start(model, evidence, engine=engine, **time).finish()


def most_probable(
    model: Model,
    evidence: Any = None,
    *,
    over: Iterable[str] | None = None,
    engine: Engine | None = None,
    **time: Any,
) -> MostProbable:
    """The most probable joint state of all variables, or of `over` with the rest summed out.

    >>> import pgm_widgets as pgm
    >>> pgm.most_probable(pgm.example("lawn"), {"Wet": "yes"}).states
    {'Cloudy': 'yes', 'Sprinkler': 'no', 'Rain': 'yes', 'Wet': 'yes'}
    """
    return start(model, evidence, engine=engine, task="most_probable", over=over, **time).finish()
