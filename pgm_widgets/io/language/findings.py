"""Evidence, as `observe`, `do` and `case` give it."""

from collections.abc import Iterable
from math import isnan
from types import NoneType
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import listed
from pgm_widgets.core.domain import States
from pgm_widgets.core.errors import EvidenceError, SettingError, suggestion
from pgm_widgets.core.evidence import Evidence, read_finding
from pgm_widgets.inference.continuous.query import MixedEvidence, read_value
from pgm_widgets.io.language.statements import Braces, Finding, Statement, Value, Vector
from pgm_widgets.io.language.table_rows import check_state, read_numbers
from pgm_widgets.io.language.words import Word, read_number, spell, write_number
from pgm_widgets.models.base import Model

MAX_OBSERVED_STEPS = 10_000_000

# A finding, with its statement and its line there.
Placed = tuple[Statement, int, Finding]


def placed(statements: Iterable[Statement]) -> list[Placed]:
    return [(statement, *row) for statement in statements for row in statement.findings.items()]


def states_of(model: Any, variable: str) -> States | None:
    """None for a continuous variable."""
    if variable not in model.domain.indices:
        return None
    states = model.domain[variable]
    return None if not states and model.kind(variable) == "continuous" else states


def has_variable(model: Any, name: str) -> bool:
    return name in model.domain or (model.over_time and name in model.variables)


def checked_name(model: Any, key: object) -> str:
    if not has_variable(model, name := str(key)):
        raise EvidenceError(f"There is no variable {name!r}.{suggestion(name, model.variables)}")
    return name


def name_of(model: Model, word: Word) -> str:
    """The variable that `word` means. Over time, its brackets are no part of the name."""
    return word.text if model.over_time else word.full


def variable_of(model: Model, statement: Statement, word: Word, at: int = 0) -> str:
    with statement.blamed(word, at):
        return checked_name(model, name_of(model, word))


def read_findings(model: Model, findings: Iterable[Placed]) -> dict[str, Any]:
    evidence: dict[str, Any] = {}
    steps = 0
    for statement, at, (word, given) in findings:
        name = variable_of(model, statement, word, at)
        if model.is_decision_problem and model.kind(name) == "utility":
            raise statement.mistake(f"{name} is a utility, which cannot be observed.", word, at)
        if states_of(model, name) == ():
            reason = f"The states of {name} are not declared. Add a line such as {name}: no, yes"
            raise statement.mistake(reason, word, at)
        if states_of(model, name) is None and not model.over_time:
            _check_one_number(statement, at, word, given)
        values = _plain_steps(model, name, given) if model.over_time else None
        values = values or [_read_value(model, statement, at, word, name, one) for one in given]
        if not model.over_time:
            if values[1:] or values == [None]:
                raise statement.mistake(
                    "Commas and ? are for steps over time, and this model has none. To allow "
                    f"several states, write {name} = {{a, b}}.",
                    word,
                    at,
                )
            if name in evidence:
                raise statement.mistake(f"There is already a finding on {name}.", word, at)
            evidence[name] = values[0]
            continue
        first = _first_step(statement, at, word)
        sequence = evidence.setdefault(name, [])
        added = max(0, first + len(values) - len(sequence))
        if (steps := steps + added) > MAX_OBSERVED_STEPS:
            reason = f"This is past the limit of {MAX_OBSERVED_STEPS:,} observed steps in a text."
            raise statement.mistake(reason, word, at)
        sequence += [None] * added
        for step, value in enumerate(values, first):
            if value is not None:
                if sequence[step] is not None:
                    reason = f"There is already a finding on {name}[{step}]."
                    raise statement.mistake(reason, word, at)
                sequence[step] = value
    return evidence


def _check_one_number(statement: Statement, at: int, word: Word, given: tuple[Value, ...]) -> None:
    if given[1:] or not isinstance(given[0], Word):
        reason = f"{word.full} is continuous, so it takes one number, as in 11.5 or -1200."
        raise statement.mistake(reason, word, at)


def _first_step(statement: Statement, at: int, word: Word) -> int:
    if word.at and not (word.at.isdecimal() and len(word.at) < 12):
        reason = f"Give a step by its number, counting from 0, as in {spell(word.text)}[3]."
        raise statement.mistake(reason, word, at)
    return int(word.at or 0)


def _plain_steps(model: Any, name: str, given: tuple[Value, ...]) -> list[Any] | None:
    """A short cut for a long series of states or of single numbers, with no mistake in it."""
    if not set(map(type, given)) <= {Word, NoneType}:
        return None
    texts = [step and step.text for step in given]  # type: ignore[union-attr]
    if (states := states_of(model, name)) is not None:
        return texts if set(texts) <= {*states, None} else None
    # A name in quotes is no number.
    is_bare = all(len(step.text) == step.end - step.start for step in given if step)  # type: ignore[union-attr]
    if not (is_bare and name in model.emitted and (model.emitted_size or 1) == 1):
        return None
    try:
        return [text and read_number(text) for text in texts]
    except ValueError:
        return None


def _read_value(
    model: Any, statement: Statement, at: int, word: Word, name: str, value: Value
) -> Any:
    states = states_of(model, name)
    if value is None:
        return None
    if states is None and isinstance(value, Word) and not model.over_time:
        return read_numbers(statement, at, (value,), signed=True)[0]
    if states is None:
        if name not in model.emitted:
            reason = f"{name} is continuous and hidden; only {model.emitted[0]} is seen."
            raise statement.mistake(reason, word, at)
        if isinstance(value, Braces):
            raise statement.mistake(f"{name} is continuous. Give numbers.", word, at)
        entries = value.entries if isinstance(value, Vector) else (value,)
        if len(entries) != (size := model.emitted_size or len(entries)):
            raise statement.mistake(f"Each step of {name} has {size} number(s).", word, at)
        numbers = [
            read_numbers(statement, at, (entry,), signed=True)[0] if entry else float("nan")
            for entry in entries
        ]
        return numbers if isinstance(value, Vector) else numbers[0]
    if isinstance(value, Vector):
        reason = f"Give a state of {name}, or a set as in {{a, b}}, without square brackets."
        raise statement.mistake(reason, word, at)
    if isinstance(value, Word):
        return check_state(statement, at, value, (name, states))
    named = [check_state(statement, at, state, (name, states)) for state in value.states]
    if len(set(named)) < len(named):
        raise statement.mistake("A state is named twice.", value.states[-1], at)
    likelihoods = read_numbers(statement, at, value.likelihoods)
    with statement.blamed(word, at):
        given = dict(zip(named, likelihoods, strict=True)) if likelihoods else set(named)
        return read_finding(name, states, given)[0]


def checked_findings(model: Any, evidence: Any) -> dict[str, Any]:
    """Evidence from Python, in the form in which it is read from a text."""
    if not model.over_time:
        if model.continuous:
            return dict(MixedEvidence(model, evidence))
        return dict(Evidence(model.domain, evidence))
    from pgm_widgets.inference.temporal.reading.sequences import by_variable

    return {
        name: [checked_value(model, name, value) for value in sequence]
        for name, sequence in by_variable(model, evidence).items()
        if len(sequence)
    }


def checked_times(model: Model, times: Iterable[Any] | None) -> tuple[str, ...] | None:
    """The labels of the steps, as text."""
    if times is None or not (labels := tuple(map(str, listed("times", times)))):
        return None
    if not model.over_time:
        raise SettingError("times labels the steps of a model over time, and this model has none.")
    from pgm_widgets.inference.temporal.reading.layout import times_from_text

    times_from_text(labels)
    return labels


def checked_value(model: Any, name: str, value: Any) -> Any:
    """One finding, or one step of a sequence."""
    states = states_of(model, name)
    if value is None or (isinstance(value, float) and isnan(value)):
        return None
    if states is not None:
        return read_finding(name, states, value)[0]
    if not model.over_time:
        return read_value(name, value)
    try:
        numbers = np.asarray(value, float)
    except (TypeError, ValueError):
        numbers = np.array(np.inf)
    if (
        numbers.ndim > 1
        or np.isinf(numbers).any()
        or model.emitted_size not in (None, numbers.size)
    ):
        raise EvidenceError(f"{value!r} is no value of {name}, which is continuous.")
    return None if np.isnan(numbers).all() else numbers.tolist()


def write_finding(model: Model, name: str, finding: Any) -> str:
    """What follows the equals sign."""
    states = states_of(model, name)
    values = finding if model.over_time else [finding]
    return ", ".join(_write_value(states or (), value) for value in values)


def _write_value(states: States, value: Any) -> str:
    if isinstance(value, str):
        return spell(value)
    if isinstance(value, frozenset):
        return f"{{{', '.join(spell(state) for state in states if state in value)}}}"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{spell(s)}: {write_number(x)}' for s, x in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(_write_value(states, entry) for entry in value)}]"
    return "?" if value is None or isnan(value) else write_number(value)
