"""The variables of a text, and their states."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, repeat
from math import prod

from pgm_widgets.core.domain import States, as_states
from pgm_widgets.core.errors import TooLarge, suggestion
from pgm_widgets.core.memory import check_memory
from pgm_widgets.core.tables import MAX_TABLE_ENTRIES, Axes
from pgm_widgets.io.language.hints import LINK_SIGNS, NORMAL_FORM, OTHER_NORMALS
from pgm_widgets.io.language.normal_rows import continuous_in
from pgm_widgets.io.language.statements import (
    Coefficient,
    Declaration,
    Links,
    Script,
    Statement,
    Table,
    Words,
)
from pgm_widgets.io.language.words import Word, in_lines, spell, spelled
from pgm_widgets.models.decisions import UTILITY_STATES

MAX_DECLARED_STATES = 10_000_000
# A table is copied and summed while it is checked.
_BYTES_PER_ENTRY = 32


def mentions(script: Script) -> Iterator[tuple[Statement, Word]]:
    """Each variable that an arc, an edge or a header names, in reading order."""
    for statement in script:
        if isinstance(statement, (Links, Table, Coefficient)):
            yield from zip(repeat(statement), statement.scope)


def declaration_lines(
    variables: Iterable[tuple[str, States]], kinds: Mapping[str, str]
) -> list[str]:
    return [
        (kind and f"{kind} ") + names + (f": {spelled(states)}" if states else "")
        for (kind, states), run in groupby(
            variables, lambda pair: (kinds.get(pair[0], ""), pair[1])
        )
        for names in in_lines(spell(name) for name, _ in run)
    ]


def _checked_states(statement: Declaration) -> States:
    variable, states = statement.variables[0], statement.states
    seen = set()
    for state in states:
        if state.text in seen:
            reason = f"{variable.text} has the state {state.text!r} twice."
            raise statement.mistake(reason + _row_hint(states), state)
        if statement.lines[0][state.start : state.end].lower() == "else":
            raise statement.mistake(f"Put this state in quotes: {spell(state.text)}.", state)
        seen.add(state.text)
    with statement.blamed(variable):
        return as_states(variable.text, statement.state_names)


def _row_hint(states: Words) -> str:
    numeric = all(re.fullmatch(r"[\d./%]+", state.text) for state in states)
    return " If this is a row of a table, indent it under its header." if numeric else ""


class Declared:
    """The variables with their states: those that are declared, then those only mentioned."""

    def __init__(self, script: Script) -> None:
        self.states: dict[str, States] = {}
        self.continuous = continuous_in(script)
        self._places = {statement: place for place, statement in enumerate(script)}
        self._declared_by: dict[str, Statement] = {}
        self._entries = self._state_count = 0
        mentioned: dict[str, States] = {}
        for statement, word in mentions(script):
            if not word.text:
                raise statement.mistake("A name cannot be empty.", word)
            mentioned[word.text] = ()
        header = None
        for statement in script:
            if isinstance(statement, Declaration):
                first = statement.variables[0]
                if header and first.text not in mentioned and not (first.at or statement.kind):
                    self._refuse_stray_row(header, statement)
                self._declare(statement)
            if type(statement) is not Statement:
                header = statement if isinstance(statement, Table) else None
        self.states.update({name: () for name in mentioned if name not in self.states})

    def axes(self, table: Table, scope: Words | None = None) -> Axes:
        """The variables of a header with their states, which must be declared above it.

        A continuous variable has none.
        """
        axes: list[tuple[str, States]] = []
        for word in scope or table.scope:
            name = word.text
            if table.is_utility and word is table.scope[-1]:
                return [*axes, (name, UTILITY_STATES)]
            if name in self.continuous:
                axes.append((name, ()))
                continue
            if not self.states[name]:
                known = [other for other, states in self.states.items() if states]
                hint = suggestion(name, known) if name not in self._declared_by else ""
                if "/" in name:
                    hint = " Write a bar before the parents, as in P(A | B)."
                elif "?" not in hint:
                    hint = f" Add a line such as {spell(name)}: no, yes"
                    if table.is_equation:
                        hint += f", or for a number, continuous {spell(name)}"
                    elif re.search(OTHER_NORMALS, "\n".join(table.lines[:3]), re.IGNORECASE):
                        hint = f" If it is a number: {NORMAL_FORM}"
                raise table.mistake(f"The states of {name} are not declared.{hint}", word)
            if self._places[self._declared_by[name]] > self._places[table]:
                reason = f"The states of {name} are declared below this table. Move them above it."
                raise table.mistake(reason, word)
            axes.append((word.full, self.states[name]))
        return axes

    def count_entries(self, statement: Statement, shape: list[int]) -> None:
        """`else` makes a large table from one line, so the limit is on all tables together."""
        self._entries += prod(shape)
        if self._entries > MAX_TABLE_ENTRIES:
            raise statement.mistake(
                f"With this, the tables have {self._entries:,} entries; the limit is "
                f"{MAX_TABLE_ENTRIES:,}."
            )
        try:
            check_memory("Reading this table", _BYTES_PER_ENTRY * prod(shape))
        except TooLarge as error:
            raise statement.mistake(str(error)) from None

    def _declare(self, statement: Declaration) -> None:
        states = _checked_states(statement)
        self._state_count += len(states) * len(statement.variables)
        if self._state_count > MAX_DECLARED_STATES:
            raise statement.mistake(f"This is past the limit of {MAX_DECLARED_STATES:,} states.")
        for word in statement.variables:
            if word.at and type(statement) is Declaration:  # A grid has its shape there.
                example = f"{spell(word.text)}: no, yes"
                raise statement.mistake(f"Declare states without brackets: {example}", word)
            is_bare = statement.lines[0][word.start : word.end] == word.text
            if is_bare and not (states or word.at) and re.search(r"[-<>–—~]", word.text):
                raise statement.mistake(f"{LINK_SIGNS} If this is a name, put it in quotes.", word)
            if not word.text:
                raise statement.mistake("A name cannot be empty.", word)
            if word.text in self.states:
                hint = _row_hint(statement.states) if states else ""
                raise statement.mistake(f"{word.text} is already declared.{hint}", word)
            self.states[word.text], self._declared_by[word.text] = states, statement

    def _refuse_stray_row(self, table: Table, statement: Declaration) -> None:
        """A row that has lost its indentation has the form of a declaration."""
        labels = [word.text for word in statement.variables]
        given = [self.states.get(word.text, ()) for word in table.scope[:-1]]
        fits = len(labels) == len(given) and all(map(tuple.__contains__, given, labels))
        is_row = fits or labels in (["else"], ["leak"])
        if is_row and table.takes_rows and statement.states and _row_hint(statement.states):
            raise statement.mistake(f"Indent this row under {table.title}.")
