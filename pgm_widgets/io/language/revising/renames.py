"""New names for variables and states, in a text and in evidence."""

from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from pgm_widgets.core.errors import EvidenceError
from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language.equations import read_equation, spell_term
from pgm_widgets.io.language.findings import checked_value, has_variable, states_of
from pgm_widgets.io.language.normal_rows import continuous_in, row_parents
from pgm_widgets.io.language.reading import Setup
from pgm_widgets.io.language.revising.revision import Revision, spliced
from pgm_widgets.io.language.rules import is_noisy, read_cause
from pgm_widgets.io.language.statements import Braces, Statement, Table
from pgm_widgets.io.language.table_rows import row_cells, split_row
from pgm_widgets.io.language.words import Word, spell
from pgm_widgets.models.base import Model


@dataclass(frozen=True)
class Renames:
    """From old names to new. `states` goes by the variable's new name."""

    variables: Mapping[str, str] = field(default_factory=dict)
    states: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.variables or self.states)

    def variable(self, old: str) -> str:
        return self.variables.get(old, old)

    def states_of(self, old_variable: str) -> Mapping[str, str]:
        return self.states.get(self.variable(old_variable), {})

    def state(self, old_variable: str, old: str) -> str:
        return self.states_of(old_variable).get(old, old)

    def then(self, later: "Renames") -> "Renames":
        """These renames followed by `later`."""

        def joined(first: Mapping[str, str], second: Mapping[str, str]) -> dict[str, str]:
            fresh = {old: new for old, new in second.items() if old not in first.values()}
            return fresh | {old: second.get(new, new) for old, new in first.items()}

        states = {later.variable(name): names for name, names in self.states.items()}
        return Renames(
            joined(self.variables, later.variables),
            {
                name: joined(states.get(name, {}), later.states.get(name, {}))
                for name in (*states, *later.states)
            },
        )

    def inverse(self) -> "Renames":
        def turned(names: Mapping[str, str]) -> dict[str, str]:
            return {new: old for old, new in names.items()}

        back = turned(self.variables)
        states = {back.get(name, name): turned(names) for name, names in self.states.items()}
        return Renames(back, states)


# A line's number, a word in that line, and the renames that apply to it.
_Use = tuple[int, Word, Mapping[str, str]]


def rename(revision: Revision, renames: Renames) -> None:
    if not renames:
        return
    continuous = continuous_in(revision.script)
    for statement in revision.script:
        edits: dict[int, list[tuple[int, int, str]]] = {}
        for at, word, names in _uses(statement, renames, continuous):
            if word.text in names:
                edits.setdefault(at, []).append((word.start, word.end, spell(names[word.text])))
        for at, word in _terms(statement, renames):
            new = spell_term(renames.variable(word.text))
            is_tight = new[0] == '"' and statement.lines[at][word.start - 1] in "*+−"
            edits.setdefault(at, []).append((word.start, word.end, " " * is_tight + new))
        if edits:
            lines = [spliced(line, edits.get(at, ())) for at, line in enumerate(statement.lines)]
            revision.edit(statement, lines)


def _terms(statement: Statement, renames: Renames) -> Iterator[tuple[int, Word]]:
    """The renamed parents within a table's means, each with its line."""
    if not (isinstance(statement, Table) and statement.is_equation) or statement.is_bare_normal:
        return
    if any(word.text in renames.variables for word in statement.scope[:-1]):
        for at in statement.rows or [0]:
            terms = read_equation(statement, at, row_cells(statement, at)[0].start).terms
            yield from ((at, word) for word, _ in terms if word and word.text in renames.variables)


def _uses(statement: Statement, renames: Renames, continuous: Container[str]) -> Iterator[_Use]:
    yield from ((0, word, renames.variables) for word in _variables(statement))
    if isinstance(statement, Table):
        yield from _uses_in_rows(statement, renames, continuous)
    for at, (variable, values) in statement.findings.items():
        yield at, variable, renames.variables
        names = renames.states_of(variable.text)
        for value in values:
            words = value.states if isinstance(value, Braces) else [value]
            yield from ((at, word, names) for word in words if isinstance(word, Word))


def _variables(statement: Statement) -> Sequence[Word]:
    match statement:
        case say.Declaration(variables=words) | say.TaskChoice(over=words):
            return words
        case say.Role(variables=words):
            return words
        case say.Links() | say.Table() | say.Coefficient() | say.FactorPosition():
            return statement.scope
        case say.Position() | say.Label() if statement.variable:
            return [statement.variable]
    return ()


def _uses_in_rows(table: Table, renames: Renames, continuous: Container[str]) -> Iterator[_Use]:
    names = [
        renames.states_of(word.text)
        for word in (*row_parents(table, continuous), *table.scope[-1:])
    ]
    yield from ((0, word, names[-1]) for word in table.arguments)
    if is_noisy(table):
        for at in table.rows:
            parent, state, _ = read_cause(table, at)
            if state is not None:
                yield at, parent, renames.variables
                yield at, state, renames.states_of(parent.text)
    elif any(names[:-1]) or (table.rule and names[-1]):
        for at in table.rows:
            labels, cells = split_row(table.lines[at])
            yield from ((at, *use) for use in zip(labels or (), names, strict=False))
            if table.rule:
                yield at, cells[0], names[-1]


def carried_over(setup: Setup, old: Model, new: Any, renames: Renames) -> dict[str, Any]:
    """The fields of `setup` under their new names, without what `new` cannot hold."""
    if new.over_time != old.over_time:
        return {"task": setup.task}
    seen = new.emitted if new.over_time else new.continuous
    continuous = {name for name in seen if states_of(new, name) is None}

    def findings(evidence: Mapping[str, Any]) -> dict[str, Any]:
        kept = {}
        for old_name, finding in evidence.items():
            name = renames.variable(old_name)
            if new.is_decision_problem and has_variable(new, name):
                kind = new.kind(name)
                if kind == "utility" or (kind == "decision" and isinstance(finding, dict)):
                    continue
            if not new.over_time and isinstance(finding, float) != (name in continuous):
                continue  # A number names no state, and a state is no number.
            if has_variable(new, name) and (states_of(new, name) or name in continuous):
                names = renames.states_of(old_name)
                steps = finding if new.over_time else [finding]
                values = [_carried_value(new, name, names, value) for value in steps]
                kept[name] = values if new.over_time else values[0]
        return kept

    over = map(renames.variable, setup.over or ())
    return {
        "evidence": findings(setup.evidence),
        "engine": setup.engine,
        "task": setup.task,
        "over": [name for name in over if has_variable(new, name)],
        "steps": setup.steps,
        "times": setup.times,
        "cases": {name: findings(evidence) for name, evidence in setup.cases.items()},
        "interventions": findings(setup.interventions)
        if setup.interventions and new.is_directed
        else {},
    }


def _carried_value(model: Model, name: str, names: Mapping[str, str], value: Any) -> Any:
    states = states_of(model, name)
    if isinstance(value, str):
        value = names.get(value, value)
    elif isinstance(value, dict):
        value = {names.get(state, state): likelihood for state, likelihood in value.items()}
    elif value and isinstance(value, frozenset):
        value = {names.get(state, state) for state in value} & set(states or ()) or None
    with suppress(EvidenceError):
        return checked_value(model, name, value)
    return None
