"""The rows of a table: labels, a colon, and numbers."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import product, repeat
from math import fsum, isfinite, prod
from operator import getitem

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.domain import States
from pgm_widgets.core.errors import ModelError, listing, suggestion
from pgm_widgets.core.rounding import SlippedTable, has_slipped, is_off
from pgm_widgets.core.tables import (
    MAX_AXES,
    ROW_SUM_KEPT,
    ROW_SUM_RENORMALISED,
    Axes,
    row_label,
    table_with_slips,
)
from pgm_widgets.io.language.hints import DECIMAL_COMMA
from pgm_widgets.io.language.statements import Statement, Table, Words
from pgm_widgets.io.language.words import (
    Word,
    outline,
    read_number,
    spell,
    spelled,
    typed_decimals,
    unquote,
)
from pgm_widgets.models.base import counted

ELSE = -1


def cells_of(line: str, start: int = 0, end: int | None = None) -> Words:
    """The words between the commas of `line[start:end]`."""
    words = []
    for piece in outline(line)[start:end].split(","):
        first, last = start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())
        words.append(Word(unquote(line[first:last]), first, max(first, last)))
        start += len(piece) + 1
    return tuple(words)


def split_row(line: str) -> tuple[Words | None, Words]:
    """The labels before the colon, which are None for `else`, and the cells after it."""
    colon = outline(line).find(":")
    if colon < 0:
        return (), cells_of(line)
    is_else = line[:colon].strip().lower() == "else"
    return None if is_else else cells_of(line, 0, colon), cells_of(line, colon + 1)


def row_cells(table: Table, at: int) -> Words:
    """The cells on line `at`, which is a row or else a header with its numbers."""
    line = table.lines[at]
    return cells_of(line, table.numbers.start) if table.numbers else split_row(line)[1]


def read_numbers(statement: Statement, at: int, cells: Words, signed: bool = False) -> list[float]:
    numbers = []
    for cell in cells:
        spelling = statement.lines[at][cell.start : cell.end]
        try:
            numbers.append(read_number(spelling))
        except ValueError:
            if re.search(r"\d,\d+\s*;", statement.lines[at]):
                raise statement.mistake(DECIMAL_COMMA, cell, at) from None
            raise statement.mistake(_not_a_number(spelling), cell, at) from None
        if numbers[-1] < 0 and not signed:
            raise statement.mistake("A table's entries cannot be negative.", cell, at)
    return numbers


def read_entries(table: Table, at: int, cells: Words, axis: tuple[str, States]) -> list[float]:
    """A number for each state of `axis`."""
    numbers = read_numbers(table, at, cells, signed=table.is_utility)
    name, states = axis
    if table.is_utility and numbers[1:]:
        reason = f"{table.title} has one number in each row, with no commas in it, as in -1200.5."
        raise table.mistake(reason, cells[1], at)
    if len(numbers) != len(states):
        reason = (
            f"{table.title} needs {counted(len(states), 'number')}, one for each state of {name} "
            f"({listing(map(repr, states))}), and has {len(numbers)}."
        )
        if len(numbers) > len(states) and re.search(r"\d,\d", table.lines[at]):
            reason += " Write decimals with a point, as in 0.5."
        raise table.mistake(reason, cells[min(len(states), len(cells) - 1)], at)
    return numbers


def check_state(statement: Statement, at: int, word: Word, axis: tuple[str, States]) -> str:
    name, states = axis
    if word.text not in states:
        reason = f"{name} has no state {word.text!r}.{suggestion(word.text, states)}"
        if "=" in word.text:
            choices = listing(states, "or")
            reason = f"A row names states only, in the order of the header: {choices}."
        raise statement.mistake(reason, word, at)
    return word.text


class RowIndex:
    """Numbers the combinations of some variables' states, with the last varying fastest."""

    def __init__(self, axes: Axes) -> None:
        self.axes = axes
        self.shape = [len(states) for _, states in axes]
        self.count = prod(self.shape)
        self._offsets = [
            {spell(state): place * stride for place, state in enumerate(states)}
            for axis, (_, states) in enumerate(axes)
            for stride in [prod(self.shape[axis + 1 :])]
        ]

    def rows(
        self, table: Table, given: Iterable[int] = ()
    ) -> Iterator[tuple[int, int, list[float]]]:
        """Each row's line, its place, and its numbers if it is plain.

        Every place must come once, unless it is `given` or left to `else`.
        """
        seen = set(given)
        for at in table.rows:
            place, numbers = self.plain_row(table.lines[at])
            if not numbers:
                place = self._place(table, at)
            if place in seen:
                reason = f"{table.title} already has the row {self._spelling(place)}."
                raise table.mistake(reason, line=at)
            seen.add(place)
            yield at, place, numbers
        if ELSE not in seen and len(seen) < self.count:
            place = next(place for place in range(self.count) if place not in seen)
            label = row_label(self.axes, [int(at) for at in np.unravel_index(place, self.shape)])
            more = self.count - len(seen) - 1
            raise table.mistake(
                f"{table.title} lacks the row {label}{f', and {more:,} more' if more else ''}. "
                f"Indent a row that begins with '{self._spelling(place)}:' or 'else:' under the "
                "header."
            )

    def plain_row(self, line: str) -> tuple[int, list[float]]:
        """A short cut for a row as `to_text` writes it. Any other row gives no numbers."""
        head, _, tail = line.partition(":")
        labels, read = head.split(","), read_number if "/" in tail or "%" in tail else float
        try:
            numbers = list(map(read, tail.split(",")))
            place = sum(map(getitem, self._offsets, map(str.strip, labels)))
        except (KeyError, ValueError):
            return 0, []
        is_valid = len(labels) == len(self.axes) and min(numbers) >= 0 and isfinite(sum(numbers))
        return place, numbers if is_valid else []

    def _place(self, table: Table, at: int) -> int:
        labels, _ = split_row(table.lines[at])
        if labels is None:
            return ELSE
        if len(labels) != len(self.axes):
            if re.match(r"(?i)\s*((p|u|factor)\s*\(|(observe|infer|steps)\s)", table.lines[at]):
                raise table.mistake(f"This is no row of {table.title}. Indent it less.", line=at)
            names = listing(name for name, _ in self.axes) or "no variable"
            raise table.mistake(
                f"A row of {table.title} gives a state of {names}, a colon, and then the entries "
                f"for {table.scope[-1].full}, as in '{self._spelling(0) or 'else'}: ...'.",
                line=at,
            )
        place = 0
        for label, axis, offsets in zip(labels, self.axes, self._offsets, strict=True):
            if spell(label.text) not in offsets:
                check_state(table, at, label, axis)
            place += offsets[spell(label.text)]
        return place

    def states(self, place: int) -> tuple[str, ...]:
        indices = np.unravel_index(place, self.shape)
        return tuple(states[at] for (_, states), at in zip(self.axes, indices, strict=True))

    def _spelling(self, place: int) -> str:
        return "else" if place == ELSE else spelled(self.states(place))


def read_table(table: Table, axes: Axes) -> Floats:
    """The numbers of `table`, with an axis per variable; a conditional table's are normalised."""
    if table.numbers is not None:
        values, lines = _single_row(table, table.numbers, axes), {0: 0}
    elif len(axes) < 2:
        order = f", in the order {listing(axes[0][1])}" if axes and not table.is_utility else ""
        raise table.mistake(f"Write {table.title} = and then its numbers on the same line{order}.")
    else:
        values, lines = _many_rows(table, axes)
    values = values.reshape([len(states) for _, states in axes])
    if table.is_utility or not table.conditional:
        return values
    if values.max() <= 1 and np.abs(values.sum(axis=-1) - 1).max() <= ROW_SUM_KEPT:
        return values  # There are no digits to judge.

    def line_of(place: int) -> int:
        return lines.get(place) or lines.get(ELSE, 0)

    with np.errstate(over="ignore"):
        try:
            return typed_table(
                table.title, axes, values, lambda row: row_cells(table, line_of(row))
            )
        except ModelError as error:
            sums = values.reshape(-1, values.shape[-1]).sum(axis=1)
            place = int(np.argmax(np.abs(sums - 1) > ROW_SUM_RENORMALISED + 1e-12))
            reason, at = f"{error}{_sum_hint(values, sums[place])}", line_of(place)
            raise table.mistake(reason, row_cells(table, at)[0], at) from None


def plain_table(table: Table, axes: Axes) -> Floats | None:
    """A short cut for a whole table as `to_text` writes it: in order, and with nothing to judge."""
    states = [states for _, states in axes]
    shape = list(map(len, states))
    if table.numbers and len(axes) == 1:
        tails = [table.numbers.text]
    elif 1 < len(axes) <= MAX_AXES and len(table.lines) - 1 == prod(shape[:-1]):
        heads, _, tails = zip(*map(str.partition, table.lines[1:], repeat(":")), strict=True)  # type: ignore[assignment]
        if "\n".join(map(str.lstrip, heads)) != _labels(*states[:-1]):
            return None
    else:
        return None
    if set(map(str.count, tails, repeat(","))) != {shape[-1] - 1}:
        return None
    try:
        numbers = list(map(float, ",".join(tails).split(",")))
    except ValueError:
        return None
    sums = list(map(sum, zip(*[iter(numbers)] * shape[-1], strict=True)))
    is_valid = isfinite(sum(sums)) and min(numbers) >= 0
    if is_valid and table.conditional and not table.is_utility:
        is_valid = max(1 - min(sums), max(sums) - 1) <= ROW_SUM_KEPT
    return np.array(numbers).reshape(shape) if is_valid else None


@lru_cache(16)
def _labels(*states: States) -> str:
    """Those of all the rows, a line each."""
    return "\n".join(map(", ".join, product(*(map(spell, axis) for axis in states))))


def typed_table(title: str, axes: Axes, values: Floats, cells: Callable[[int], Words]) -> Floats:
    """A conditional table in which each row is judged by the digits typed in `cells(row)`."""
    rows = values.reshape(-1, values.shape[-1]).copy()
    sums = rows.sum(axis=1)
    near = np.flatnonzero(is_off(rows) & (np.abs(sums - 1) <= ROW_SUM_RENORMALISED + 1e-12))
    if len(near):
        decimals = [[typed_decimals(cell.text) for cell in cells(row)] for row in near.tolist()]
        rounded = near[~has_slipped(rows[near], np.array(decimals))]
        # An exact sum has no order, so a row means the same when its states change places.
        rows[rounded] /= np.array(list(map(fsum, rows[rounded])))[:, None]
    return table_with_slips(title, axes, rows.reshape(values.shape).view(SlippedTable))


def _single_row(table: Table, numbers: Word, axes: Axes) -> Floats:
    if len(axes) > 1:
        raise table.mistake(
            f"{table.title} has several rows. End its header with a colon, and indent rows such as "
            f"'{', '.join(spell(states[0]) for _, states in axes[:-1])}: ...' under it.",
            numbers,
        )
    cells = cells_of(table.lines[0], numbers.start)
    if axes:
        return np.array(read_entries(table, 0, cells, axes[0]))
    if cells[1:]:
        raise table.mistake("A factor on no variables is one number.", cells[1])
    return np.array(read_numbers(table, 0, cells))


def _many_rows(table: Table, axes: Axes) -> tuple[Floats, dict[int, int]]:
    index, width = RowIndex(axes[:-1]), len(axes[-1][1])
    lines: dict[int, int] = {}
    entries: list[float] = []
    for at, place, numbers in index.rows(table):
        lines[place] = at
        is_plain = len(numbers) == width
        entries += numbers if is_plain else read_entries(table, at, row_cells(table, at), axes[-1])
    places, given = np.array(list(lines)), np.reshape(entries, (-1, width))
    values = np.empty((index.count, width))
    if ELSE in lines:
        values[:] = given[places == ELSE]
    values[places[places != ELSE]] = given[places != ELSE]
    return values, lines


def _not_a_number(spelling: str) -> str:
    if not spelling:
        return "A number is missing here."
    if re.fullmatch(r"[\d.%/]+([\s;；]+[\d.%/]+)+", spelling[:200].rstrip(" ;")):
        return "Separate numbers with commas."
    if re.match(r"(?i)normal\b", spelling):
        return "This table takes plain numbers. Only a continuous variable's P(...) is normal."
    if spelling[0] in "−–":
        return "Write a minus sign as a plain hyphen, as in -2."
    if spelling[0] in "[({":
        return "List the numbers without brackets."
    return f"{spelling[:40]!r} is no number. Write numbers as in 0.25, 1/4 or 25%."


def _sum_hint(values: Floats, total: float) -> str:
    if abs(total - 100) < 1.1:
        return " Write percentages with their sign, as in 20%."
    columns = values.sum(axis=0) if values.ndim == 2 and values.max() <= 1 else 0
    if np.allclose(columns, 1):
        return " The columns sum to 1, so rows and columns seem to be swapped."
    return ""
