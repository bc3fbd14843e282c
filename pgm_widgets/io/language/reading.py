"""What a text says: its model, and the question to put to it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from operator import mul
from typing import Any, get_args

from pgm_widgets.core.errors import SettingError, suggestion
from pgm_widgets.inference.catalog import engine_class
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language.declarations import Declared, mentions
from pgm_widgets.io.language.findings import checked_times, placed, read_findings, variable_of
from pgm_widgets.io.language.hints import doubtful_commas
from pgm_widgets.io.language.normal_rows import continuous_in
from pgm_widgets.io.language.notations import (
    Notation,
    continuous,
    decisions,
    directed,
    gaussians,
    hmm,
    undirected,
)
from pgm_widgets.io.language.roles import with_roles
from pgm_widgets.io.language.script import at_most_one, each, located
from pgm_widgets.io.language.statements import Script, Statement
from pgm_widgets.io.language.table_rows import cells_of, read_numbers
from pgm_widgets.io.language.words import Word
from pgm_widgets.models.base import Model
from pgm_widgets.models.squares import Square, numbered, squares
from pgm_widgets.models.temporal.base import checked_steps

# The last that claims a text reads it, so a special case comes after the general one.
NOTATIONS: tuple[type[Notation], ...] = (
    directed.BayesNetNotation,
    directed.DynamicNotation,
    decisions.InfluenceDiagramNotation,
    undirected.MarkovNetNotation,
    undirected.FactorGraphNotation,
    undirected.GridNotation,
    continuous.GaussianNetNotation,
    continuous.GaussianMarkovNotation,
    hmm.HMMNotation,
    gaussians.LinearGaussianNotation,
)
KINDS = tuple(dict.fromkeys(notation.name for notation in NOTATIONS))
MAX_LINKS = 2_000_000
# What a `model` line may also call a kind.
_ALSO = {"FactorGraph": "MarkovNet", "GaussianNet": "BayesNet", "GaussianMarkovNet": "MarkovNet"}
_MIXED = "A model is either directed, with -> and P(...), or undirected, with -- and factor(...)."


@dataclass(frozen=True)
class Setup:
    """What a text says beside its model."""

    evidence: Mapping[str, Any] = field(default_factory=dict)
    engine: Engine | None = None
    task: Task = "marginals"
    over: tuple[str, ...] | None = None
    steps: int | None = None
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    interventions: Mapping[str, Any] = field(default_factory=dict)
    times: tuple[str, ...] | None = None


def read(script: Script) -> tuple[Model, Setup]:
    with located(script):
        kind = _kind_of(script)
        notation = next(found for found in reversed(NOTATIONS) if found.claims(script, kind))
        model = with_roles(script, notation.read(script, Declared(script)))
        model = model.with_meta(
            positions=_positions(script, model),
            factor_positions=_factor_positions(script, model),
            notes=tuple(doubtful_commas(script, model)),
            **_labels(script, model),
        )
        evidence = read_findings(model, placed(each(script, say.Observation)))
        infer = at_most_one(script, say.Infer, "infer")
        return model, Setup(
            evidence,
            read_engine(infer) if infer else None,
            *_task(script, model),
            _steps(script, model, evidence),
            _cases(script, model),
            _interventions(script, model),
            _times(script, model),
        )


def evident_kind(script: Script) -> str:
    """The kind of model that the arcs, edges and tables make."""
    directed: list[Statement] = []
    undirected: list[Statement] = []
    links = 0
    for statement in script:
        if isinstance(statement, say.Links):
            for sign in statement.signs:
                if (sign.text != "--") != statement.directed:
                    raise statement.mistake(_MIXED, sign)
            sizes = list(map(len, statement.groups))
            if (links := links + sum(map(mul, sizes, sizes[1:]))) > MAX_LINKS:
                raise statement.mistake(f"This is past the limit of {MAX_LINKS:,} arcs or edges.")
            (directed if statement.directed else undirected).append(statement)
        elif isinstance(statement, (say.Table, say.GridDeclaration, say.Coefficient)):
            (directed if getattr(statement, "conditional", 0) else undirected).append(statement)
        elif getattr(statement, "kind", "") in ("decision", "utility"):
            directed.append(statement)
        if directed and undirected:
            raise statement.mistake(_MIXED, getattr(statement, "signs", [None])[0])
    numbers = continuous_in(script)
    if undirected:
        if numbers or each(undirected, say.Coefficient):
            return "GaussianMarkovNet"
        return "FactorGraph" if len(each(undirected, say.Table)) == len(undirected) else "MarkovNet"
    is_diagram = bool(decisions.kinds_in(directed))
    has_steps = any(word.at for _, word in mentions(directed))
    for name, (statement, word) in numbers.items():
        if is_diagram:
            reason = f"A model with decisions or utilities cannot have the continuous {name}."
            raise statement.mistake(f"{reason} Cut it into intervals.", word)
        if has_steps:
            reason = f"In a model over time, {name} is a number by a normal table with steps, as in"
            raise statement.mistake(f"{reason} P({name}[t] | X[t]) = normal", word)
        return "GaussianNet"
    return "InfluenceDiagram" if is_diagram else "DynamicBayesNet" if has_steps else "BayesNet"


def _kind_of(script: Script) -> str:
    evident = evident_kind(script)
    statement = at_most_one(script, say.Kind, "model")
    if statement is None:
        return evident
    name = statement.name.text
    if name not in KINDS:
        hint = suggestion(name, KINDS)
        raise statement.mistake(f"There is no kind of model {name!r}.{hint}", statement.name)
    is_open = not any(each(script, kind) for kind in (say.Links, say.Table, say.GridDeclaration))
    is_open &= evident == "BayesNet" and not name.startswith("Gaussian")
    if not (is_open or name in (evident, _ALSO.get(evident))):
        raise statement.mistake(f"The other lines make a {evident}, not a {name}.", statement.name)
    return evident if evident.startswith("Gaussian") else name


# Each edit looks at every position again.
@lru_cache(maxsize=4096)
def read_position(statement: say.Position | say.FactorPosition) -> tuple[float, float]:
    cells = cells_of(statement.lines[0], statement.numbers.start)
    numbers = read_numbers(statement, 0, cells, signed=True)
    if len(numbers) != 2:
        raise statement.mistake("A position is two numbers, x and y.", statement.numbers)
    return numbers[0], numbers[1]


def _positions(script: Script, model: Model) -> dict[str, tuple[float, float]]:
    positions = {}
    for statement in each(script, say.Position):
        name = variable_of(model, statement, statement.variable)
        if name in positions:
            raise statement.mistake(f"{name} already has a position.", statement.variable)
        positions[name] = read_position(statement)
    return positions


def named_squares(script: Script) -> dict[say.FactorPosition, Square]:
    """Where factors share their variables, their positions come in the same order."""
    statements = each(script, say.FactorPosition)
    scopes = (tuple(word.full for word in statement.scope) for statement in statements)
    return dict(zip(statements, numbered(scopes), strict=True))


def _factor_positions(script: Script, model: Model) -> dict[Square, tuple[float, float]]:
    named, drawn = named_squares(script), set(squares(model))
    for statement, square in named.items():
        if square not in drawn:
            title = f"factor({', '.join(square[0])})"
            raise statement.mistake(f"No square of {title} is left to place. Remove this line.")
    return {square: read_position(statement) for statement, square in named.items()}


def _labels(script: Script, model: Model) -> dict[str, Any]:
    labels: dict[str, Any] = {"titles": {}, "comments": {}}
    for statement in each(script, say.Label):
        keyword, word = statement.keyword, statement.variable
        owner, key = labels, keyword
        if word is not None:
            owner, key = labels[f"{keyword}s"], variable_of(model, statement, word)
        if key in owner:
            raise statement.mistake(f"{key if word else 'The model'} already has a {keyword}.")
        owner[key] = statement.text.text
    return labels


def read_engine(statement: say.Infer) -> Engine:
    with statement.blamed(statement.engine):
        engine = engine_class(statement.engine.text)()
    settings: dict[str, Any] = {}
    for word, value in statement.settings:
        if word.text in settings:
            raise statement.mistake(f"{word.text} is set twice.", word)
        settings[word.text] = value

    def configured(names: Any) -> Engine:
        try:
            return engine.with_settings({name: settings[name] for name in names})
        except (TypeError, OverflowError):
            raise SettingError(f"{statement.engine.text} cannot take this value.") from None

    try:
        return configured(settings)
    except SettingError as error:
        # Settings may depend on each other, so each is tried alone only to place the caret.
        for word, _ in statement.settings:
            with statement.blamed(word):
                configured([word.text])
        raise statement.mistake(str(error), statement.engine) from None


def _task(script: Script, model: Model) -> tuple[Any, tuple[str, ...] | None]:
    statement = at_most_one(script, say.TaskChoice, "task")
    if statement is None:
        return "marginals", None
    name, tasks = statement.name.text, get_args(Task)
    if name not in tasks:
        hint = suggestion("most_probable" if name.upper() in ("MAP", "MPE") else name, tasks)
        raise statement.mistake(f"There is no task {name!r}.{hint}", statement.name)
    if statement.over and name != "most_probable":
        raise statement.mistake("over belongs to the task most_probable.", statement.over[0])
    over = dict.fromkeys(variable_of(model, statement, word) for word in statement.over)
    return name, tuple(over) or None


def _steps(script: Script, model: Model, evidence: Mapping[str, Any]) -> int | None:
    statement = at_most_one(script, say.Steps, "steps")
    if statement is None:
        return None
    if not model.over_time:
        reason = "steps is for a model over time, with tables like P(X[t] | X[t-1])."
        raise statement.mistake(reason)
    word = statement.count
    is_count = word.text.isdecimal() and len(word.text) < 30
    with statement.blamed(word):
        steps = checked_steps(int(word.text) if is_count else word.text)
    for name, sequence in evidence.items():
        if len(sequence) > steps:
            reason = f"{name} is observed for {len(sequence):,} steps, which is more than this."
            raise statement.mistake(reason, word)
    return steps


def _times(script: Script, model: Model) -> tuple[str, ...] | None:
    if (statement := at_most_one(script, say.Times, "times")) is None:
        return None
    with statement.blamed():
        return checked_times(model, statement.labels)


def _cases(script: Script, model: Model) -> dict[str, Mapping[str, Any]]:
    cases: dict[str, Mapping[str, Any]] = {}
    for case in each(script, say.Case):
        if not case.name.text.strip():
            raise case.mistake("A case needs a name.", case.name)
        if case.name.text in cases:
            raise case.mistake(f"There is already a case {case.name.text!r}.", case.name)
        cases[case.name.text] = read_findings(model, placed([case]))
    return cases


def _interventions(script: Script, model: Model) -> dict[str, Any]:
    statements = each(script, say.Intervention)
    for statement in statements:
        variable, values = statement.finding
        if model.over_time:
            raise statement.mistake("do is for static models. Unroll a model over time first.")
        if values[1:] or not isinstance(values[0], Word):
            raise statement.mistake(f"do sets {variable.full} to one state or number.", variable)
    return read_findings(model, placed(statements))
