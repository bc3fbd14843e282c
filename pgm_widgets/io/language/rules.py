"""What follows a header: numbers, a rule such as `noisy_or(yes)`, or normal distributions."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import listing, suggestion
from pgm_widgets.core.rounding import SlippedRow
from pgm_widgets.core.tables import Axes, check_table_size
from pgm_widgets.io.language.normal_rows import read_normal_table, split_axes
from pgm_widgets.io.language.script import parse_line
from pgm_widgets.io.language.statements import Table, Words
from pgm_widgets.io.language.table_rows import (
    ELSE,
    RowIndex,
    cells_of,
    check_state,
    plain_table,
    read_entries,
    read_numbers,
    read_table,
    row_cells,
    typed_table,
)
from pgm_widgets.io.language.words import Word, spell, spelled
from pgm_widgets.models.continuous.normal import Normal
from pgm_widgets.models.rules import Deterministic, NoisyMax, NoisyOr, Rule


def read_body(table: Table, axes: Axes) -> Floats | Rule | Normal:
    """What `table` says when its variables have the states of `axes`."""
    last = table.last_read[:]
    if last and last[0] == axes:
        return last[1]
    body: Any = None if table.rule or table.is_equation else plain_table(table, axes)
    if body is None:
        body = _read_in_full(table, axes)
    table.last_read[:] = axes, body
    return body


def _read_in_full(table: Table, axes: Axes) -> Floats | Rule | Normal:
    with table.blamed():
        if not is_noisy(table):
            check_table_size(table.title, shape_of(table, axes))
        read = read_normal_table if table.is_equation else read_table
        return _read_rule(table, table.rule, axes) if table.rule else read(table, axes)


def shape_of(table: Table, axes: Axes) -> list[int]:
    """The shape of the array that holds the numbers of `table`."""
    if not table.is_equation:
        return [len(states) for _, states in axes]
    discrete, continuous = split_axes(axes)
    return [*(len(states) for _, states in discrete), len(continuous) + 2]


def is_noisy(table: Table) -> bool:
    return table.rule is not None and table.rule.text.startswith("noisy")


def read_cause(table: Table, at: int) -> tuple[Word, Word | None, Words]:
    """The parts of a row `Cold = yes: 0.4`, or of `leak: 0.01`, which has no state."""
    parent, state, numbers = parse_line(table, at, "cause")
    return parent, state, cells_of(table.lines[at], numbers.start)


def rule_parts(
    rule: Rule, reference: Callable[[str], str]
) -> tuple[str, dict[str, Sequence[float] | str]]:
    """A rule's call, as in `noisy_or(yes)`, and its rows by their labels."""
    rows: dict[str, Sequence[float] | str]
    if isinstance(rule, Deterministic):
        rows = {spelled(labels): state for labels, state in rule.outcomes.items() if labels}
        if rule.default is not None:
            rows["else"] = rule.default
        alone = rule.outcomes.get(())
        return "deterministic" + ("" if alone is None else f"({spell(alone)})"), rows
    causes = rule.causes if isinstance(rule, NoisyOr) else rule.effects
    rows = {
        f"{reference(parent)} = {spell(state)}": np.atleast_1d(numbers).tolist()
        for parent, by_state in causes.items()
        for state, numbers in by_state.items()
    }
    if rule.leak:
        rows["leak"] = np.atleast_1d(rule.leak).tolist()
    if isinstance(rule, NoisyMax):
        return "noisy_max" + (f"({spelled(rule.order)})" if rule.order else ""), rows
    return f"noisy_or({spell(rule.present)})", rows


def _read_rule(table: Table, name: Word, axes: Axes) -> Rule:
    if not table.conditional:
        raise table.mistake("A factor is a table of numbers. Rules are for P(...).", name)
    if name.text not in RULES:
        raise table.mistake(f"There is no rule {name.text!r}.{suggestion(name.text, RULES)}", name)
    arguments = [check_state(table, 0, word, axes[-1]) for word in table.arguments]
    return RULES[name.text](table, axes, arguments).checked(table.title, axes)


def _noisy_or(table: Table, axes: Axes, arguments: list[str]) -> NoisyOr:
    name, states = axes[-1]
    if len(arguments) != 1:
        choices = listing((f"noisy_or({spell(state)})" for state in states), "or")
        reason = f"Name the state of {name} that the causes bring about: {choices}."
        raise table.mistake(reason, table.rule)

    def probability(at: int, cells: Words) -> float:
        numbers = read_numbers(table, at, cells)
        if len(numbers) > 1 or numbers[0] > 1:
            reason = f"Give one probability: that this alone makes {name} = {arguments[0]}."
            raise table.mistake(reason, cells[-1], at)
        return numbers[0]

    causes, leak = _causes(table, axes, probability)
    return NoisyOr(causes, arguments[0], leak or 0.0)


def _noisy_max(table: Table, axes: Axes, arguments: list[str]) -> NoisyMax:
    def distribution(at: int, cells: Words) -> SlippedRow:
        numbers = np.array(read_entries(table, at, cells, axes[-1]))
        with table.blamed(cells[0], at):
            row = typed_table(f"This row of {table.title}", axes[-1:], numbers, lambda _: cells)
        return SlippedRow(row.tolist())

    return NoisyMax(*_causes(table, axes, distribution), arguments or None)


def _causes(
    table: Table, axes: Axes, read: Callable[[int, Words], Any]
) -> tuple[dict[str, dict[str, Any]], Any]:
    """The rows of a noisy rule by parent and state, and the leak's."""
    parents = dict(axes[:-1])
    rows: dict[str, dict[str, Any]] = {}
    leak = None
    for at in table.rows:
        parent, state, cells = read_cause(table, at)
        if state is None and parent.full.lower() == "leak":
            if leak is not None:
                raise table.mistake(f"{table.title} already has a leak.", parent, at)
            leak = read(at, cells)
            continue
        if parent.full not in parents:
            hint = suggestion(parent.full, [*parents, "leak"])
            raise table.mistake(f"The header does not name {parent.full!r}.{hint}", parent, at)
        states = parents[parent.full]
        if state is None:
            example = f"{parent.full} = {spell(states[-1])}"
            raise table.mistake(f"Name the state that acts, as in {example}:", parent, at)
        by_state = rows.setdefault(parent.full, {})
        if check_state(table, at, state, (parent.full, states)) in by_state:
            reason = f"{table.title} already has the row {parent.full} = {state.text}."
            raise table.mistake(reason, parent, at)
        by_state[state.text] = read(at, cells)
    return rows, leak


def _deterministic(table: Table, axes: Axes, arguments: list[str]) -> Deterministic:
    if len(arguments) > (len(axes) == 1):
        reason = "Only a variable without parents takes its state here. Give rows below."
        raise table.mistake(reason, table.arguments[-1])
    index = RowIndex(axes[:-1])
    outcomes: dict[tuple[str, ...], str] = {(): arguments[0]} if arguments else {}
    default = None
    for at, place, _ in index.rows(table, given=[0] if arguments else []):
        cells = row_cells(table, at)
        if len(cells) > 1:
            reason = f"A deterministic row gives one state of {axes[-1][0]}."
            raise table.mistake(reason, cells[1], at)
        state = check_state(table, at, cells[0], axes[-1])
        if place == ELSE:
            default = state
        else:
            outcomes[index.states(place)] = state
    return Deterministic(outcomes, default)


RULES: dict[str, Callable[[Table, Axes, list[str]], Rule]] = {
    "noisy_or": _noisy_or,
    "noisy_max": _noisy_max,
    "deterministic": _deterministic,
}
