"""The functions that put a question to a model. Its family checks it, and starts the engine."""

from collections.abc import Iterable
from typing import Any, get_args, overload

from pgm_widgets.core.arguments import require_count, suggests_options
from pgm_widgets.core.errors import SettingError
from pgm_widgets.core.evidence import Findings
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.results import MostProbable, Posterior
from pgm_widgets.core.run import Run
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.models.base import Model, require_model
from pgm_widgets.models.static import DiscreteModel

_TASKS = get_args(Task)
_OVER_TIME = ("steps", "sequences", "time", "separator", "encoding", "sheet")


def checked_engine(
    model: Model, engine: Engine | None, task: Task = "marginals", over: object = None
) -> Engine:
    """`engine`, or the default for the model and the task."""
    if engine is None:
        maximises_all = task == "most_probable" and over is None
        return (model.family.maximiser if maximises_all else model.family.default_engine)(model)
    if not isinstance(engine, Engine):
        raise SettingError(f"engine takes an engine such as JunctionTree(), not {engine!r}.")
    return engine


def checked_task(task: Any, over: object = None) -> Task:
    if task not in _TASKS:
        raise SettingError(f"The task must be 'marginals' or 'most_probable', not {task!r}.")
    if over is not None and task != "most_probable":
        raise SettingError("over= belongs to the task 'most_probable'.")
    return task


@suggests_options
def start(
    model: Model,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    task: Task = "marginals",
    over: Iterable[str] | None = None,
    steps: int | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Run[Any]:
    """Begin what `infer` or `most_probable` does, as a run to `step`, `advance` or `finish`."""
    over_time = steps, sequences, time, separator, encoding, sheet
    return _start(model, evidence, engine, checked_task(task, over), over, over_time)


def _start(
    model: Model, evidence: Any, engine: Any, task: Task, over: Any, over_time: tuple[Any, ...]
) -> Run[Any]:
    family, options = require_model(model).family, {}
    for value in over_time:
        if value is not None:
            options = _given(**dict(zip(_OVER_TIME, over_time, strict=True)))
    engine = checked_engine(model, engine, task, over)
    return family.start(model, evidence, engine, task, over, options)


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


@overload
def infer(
    model: DiscreteModel, evidence: Findings | None = None, *, engine: Engine | None = None
) -> Posterior: ...
@overload
def infer(
    model: Model,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    steps: int | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Any: ...
@suggests_options
def infer(
    model: Model,
    evidence: Any = None,
    *,
    engine: Engine | None = None,
    steps: int | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> Any:
    """Every variable's distribution given the evidence: exact, unless an engine is named.

    A finding is a state, a set of allowed states, or a dict with a likelihood for every state.
    Over time, `steps` is the length of the answer, and `sequences` is a list of sequences, or the
    column that tells them apart. `separator`, `encoding` and `sheet` overrule what is found for a
    file of evidence.

    >>> import pgm_widgets as pgm
    >>> pgm.infer(pgm.example("lawn"), {"Wet": "yes"})["Rain"]
    Rain: no 0.2921, yes 0.7079
    """
    over_time = steps, sequences, time, separator, encoding, sheet
    return _start(model, evidence, engine, "marginals", None, over_time).answer()


@suggests_options
def most_probable(
    model: Model,
    evidence: Any = None,
    *,
    over: Iterable[str] | None = None,
    engine: Engine | None = None,
    steps: int | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> MostProbable:
    """The most probable joint state of all variables, or of `over` with the rest summed out.

    It is exact, unless an engine is named. The default is `JunctionTree()`, or `GraphCut()` for a
    large model of binary pairs that one cut solves.

    >>> import pgm_widgets as pgm
    >>> pgm.most_probable(pgm.example("lawn"), {"Wet": "yes"}).states
    {'Cloudy': 'yes', 'Sprinkler': 'no', 'Rain': 'yes', 'Wet': 'yes'}
    """
    over_time = steps, sequences, time, separator, encoding, sheet
    return _start(model, evidence, engine, "most_probable", over, over_time).answer()


@suggests_options
def sample(
    model: Model,
    n: int,
    evidence: Any = None,
    *,
    seed: int | None = None,
    steps: int | None = None,
    length: int | None = None,
) -> "pd.DataFrame":
    """`n` exact, independent draws given the evidence, as a frame of categoricals.

    A Bayesian network is drawn from parents to children. Evidence and undirected models take one
    pass of elimination first, or else rejection. Where neither is affordable, this raises
    `TooLarge`; `infer(model, evidence, engine=Gibbs()).draws` then has approximate draws.

    A model over time takes `steps=`, and gives `n` sequences indexed by (sequence, step). A
    `TopicModel` takes `length=`, and gives the word counts of `n` documents.

    >>> import pgm_widgets as pgm
    >>> rows = sample(pgm.example("lawn"), 1000, {"Wet": "yes"}, seed=1)
    >>> list(rows), set(rows["Wet"])
    (['Cloudy', 'Sprinkler', 'Rain', 'Wet'], {'yes'})
    """
    family = require_model(model).family
    require_count("sample's n", n)
    if seed is not None:
        require_count("sample's seed", seed)
    return family.sample(model, n, evidence, seed, _given(steps=steps, length=length))
