"""From a text to its statements, and from a mistake in one of them back to the text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from lark import UnexpectedCharacters, UnexpectedToken

from pgm_widgets.core.errors import ModelError, ParseError, TooLarge
from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language.grammar import Head, parser
from pgm_widgets.io.language.hints import explain
from pgm_widgets.io.language.shapes import read_by_shape
from pgm_widgets.io.language.statements import (
    Mistake,
    Script,
    Statement,
    depth_of,
    indent_of,
    is_remark,
)
from pgm_widgets.io.language.words import BARE, Word, code_end, outline

MAX_CHARACTERS = 256 * 2**20
LINE_BREAK = re.compile(r"\r\n|\r|\n")

_STEP = re.compile(rf"{BARE}|\?")
_STEPS = rf"(?:{_STEP.pattern})(?:\s*+,\s*+(?:{_STEP.pattern}))*+"
_SERIES = re.compile(rf"\s*+observe\s++({BARE})(?:\[(\d++)\])?\s*+=\s*+({_STEPS})\s*+(?:#.*)?")

S = TypeVar("S", bound=Statement)


def each(script: Script, kind: type[S]) -> list[S]:
    return [statement for statement in script if type(statement) is kind]


def at_most_one(script: Script, kind: type[S], keyword: str) -> S | None:
    statements = each(script, kind)
    if statements[1:]:
        raise statements[1].mistake(f"There is already a line with {keyword}. Keep one of them.")
    return statements[0] if statements else None


def split(text: str) -> list[Statement]:
    """Every line of `text`, grouped in statements."""
    if not isinstance(text, str):
        raise ModelError(f"Expected the text of a model, not {type(text).__name__}. See load().")
    if len(text) > MAX_CHARACTERS:
        raise TooLarge(f"The text is past the limit of {MAX_CHARACTERS:,} characters.", len(text))
    text = text.removeprefix("\ufeff")
    return read_lines(LINE_BREAK.split(text) if "\r" in text else text.split("\n"))


def read_lines(lines: list[str], skip_mistakes: bool = False) -> list[Statement]:
    """With `skip_mistakes`, the lines of an unfinished text that are wrong are left out."""
    script: list[Statement] = []
    start = 0
    while start < len(lines):
        try:
            script.append(_statement(lines, start))
            start += len(script[-1].lines)
        except Mistake as mistake:
            if not skip_mistakes:
                raise _parse_error(mistake, start) from None
            start += 1
    return script


@contextmanager
def located(script: Script) -> Iterator[None]:
    """Turn a mistake in a statement of `script` into a `ParseError`."""
    try:
        yield
    except Mistake as mistake:
        before = script[: script.index(mistake.statement)]
        raise _parse_error(mistake, sum(len(statement.lines) for statement in before)) from None


def parse_line(statement: Statement, at: int, rule: str) -> Any:
    """Read line `at` of `statement` by a rule of the grammar."""
    line = statement.lines[at]
    try:
        return parser().parse(line, rule)
    except UnexpectedToken as error:
        ended = error.token.type == "$END"
        column = code_end(line) if ended else error.token.start_pos or 0
        expected = error.accepts or error.expected
    except UnexpectedCharacters as error:
        column, expected = error.pos_in_stream or 0, error.allowed
    raise statement.mistake(explain(outline(line), column, expected), column, at)


def _statement(lines: list[str], start: int) -> Statement:
    line = lines[start]
    # A whole cell may be pasted into a file.
    if is_remark(line) or (start == 0 and line.startswith("%%pgm")):
        return Statement((line,))
    try:
        head = read_by_shape(line) or plain_series(line)
        head = head or parse_line(Statement((line,)), 0, "statement")
    except Mistake as mistake:
        if re.match(r"\s*[\d.]+[\s,%/]+[\d.]", line) and ":" not in line:
            mistake.reason = "Numbers belong after a header such as P(A) =, or in its rows."
        raise
    statement = head((line,))
    if not statement.takes_rows:
        return statement
    statement = head(tuple(lines[start : _end_of_rows(lines, start)]))
    if isinstance(statement, say.Case):
        for at in statement.rows:
            statement.findings[at] = parse_line(statement, at, "finding")
    return statement


def plain_series(line: str) -> Head | None:
    """A short cut for `observe Y = a, ?, b`, which may have too many steps for the grammar."""
    if not (found := _SERIES.fullmatch(line)):
        return None
    variable = Word(found[1], *found.span(1), at=found[2] or "")
    steps = _STEP.finditer(line, *found.span(3))
    values = tuple([None if step[0] == "?" else Word(step[0], *step.span()) for step in steps])
    return partial(say.Observation, finding=say.Finding(variable, values))


def _end_of_rows(lines: list[str], start: int) -> int:
    """Rows are the lines that are indented further than their header."""
    header, end = lines[start], start + 1
    deeper = indent_of(header) + " "
    for line in map(lines.__getitem__, range(end, len(lines))):
        if not (line.startswith(deeper) or is_remark(line) or depth_of(line) > depth_of(header)):
            break
        end += 1
    while is_remark(lines[end - 1]):
        end -= 1
    return end


def _parse_error(mistake: Mistake, lines_before: int) -> ParseError:
    line = mistake.statement.lines[mistake.line]
    return ParseError(mistake.reason, lines_before + mistake.line + 1, mistake.column + 1, line)
