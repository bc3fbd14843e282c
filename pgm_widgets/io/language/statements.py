"""The statements of the language. Each keeps its own lines, so a text is their concatenation."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, filterfalse, product
from typing import Any, NamedTuple

from pgm_widgets.core.errors import PGMError
from pgm_widgets.io.language.words import Word, outline

Words = tuple[Word, ...]
INDENT = "    "
FORMULAS = ("normal", "poisson", "stationary")
_NORMAL = re.compile(r"(?i)normal\b")


class Mistake(Exception):
    """A mistake at a place within one statement, which does not know where it stands in a text."""

    def __init__(self, reason: str, statement: "Statement", line: int, column: int) -> None:
        super().__init__(reason)
        self.reason, self.statement, self.line, self.column = reason, statement, line, column


@dataclass(frozen=True, eq=False)
class Statement:
    """A line and the rows indented under it. The base class is a blank line or a comment."""

    lines: tuple[str, ...]

    @property
    def indent(self) -> str:
        return indent_of(self.lines[0])

    @cached_property
    def rows(self) -> list[int]:
        """The numbers of the lines that hold rows."""
        return [at for at, line in enumerate(self.lines) if at and not is_remark(line)]

    @property
    def takes_rows(self) -> bool:
        return False

    @property
    def findings(self) -> "dict[int, Finding]":
        """The findings that the statement gives, by their lines."""
        return {}

    def mistake(self, reason: str, where: Word | int | None = None, line: int = 0) -> Mistake:
        if where is None:
            where = len(indent_of(self.lines[line]))
        return Mistake(reason, self, line, where.start if isinstance(where, Word) else where)

    @contextmanager
    def blamed(self, where: Word | None = None, line: int = 0) -> Iterator[None]:
        """Report what the rest of the package refuses as a mistake at this place."""
        try:
            yield
        except PGMError as error:
            raise self.mistake(str(error), where, line) from None


Script = Sequence[Statement]


@dataclass(frozen=True, eq=False)
class Kind(Statement):
    """`model MarkovNet`"""

    name: Word


@dataclass(frozen=True, eq=False)
class Declaration(Statement):
    """`A, B: no, yes`; or with its `kind`, `decision D: no, yes`, `utility U` or `continuous X`"""

    variables: Words
    states: Words
    kind: str = ""

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        return tuple(state.text for state in self.states)


class GridDeclaration(Declaration):
    """`grid X[10, 10]: dark, light`"""


@dataclass(frozen=True, eq=False)
class Links(Statement):
    """`A, B -> C <-> D` or `A -- B`"""

    groups: tuple[Words, ...]
    signs: Words

    @property
    def directed(self) -> bool:
        return self.signs[0].text != "--"

    @property
    def scope(self) -> Words:
        return tuple(chain(*self.groups))

    @property
    def pairs(self) -> list[tuple[Word, Word]]:
        """The arcs or edges."""
        return self._joined(two_headed=False)

    @property
    def confounded(self) -> list[tuple[Word, Word]]:
        return self._joined(two_headed=True)

    def _joined(self, two_headed: bool) -> list[tuple[Word, Word]]:
        pairs: list[tuple[Word, Word]] = []
        for at, sign in enumerate(self.signs):
            if (sign.text == "<->") == two_headed:
                pairs += product(self.groups[at], self.groups[at + 1])
        return pairs


@dataclass(frozen=True, eq=False)
class Role(Statement):
    """`unobserved A, B`, `fitted without A` or `exposure A`"""

    keyword: str
    variables: Words


@dataclass(frozen=True, eq=False)
class Table(Statement):
    """`P(C | A, B)`, `U(C | A, B)` or `factor(A, B, C)`: in each, `scope` is A, B, C."""

    conditional: bool
    scope: Words
    numbers: Word | None = None
    rule: Word | None = None
    arguments: Words = ()
    is_utility: bool = False
    # The axes that the table was last read with, and the outcome: an edit reads only what changed.
    last_read: list[Any] = field(default_factory=list, repr=False)

    @property
    def takes_rows(self) -> bool:
        return self.numbers is None

    @property
    def is_missing(self) -> bool:
        """`P(B | A) = ?` gives the parents and leaves the numbers open."""
        return self.numbers is not None and self.numbers.text.strip() in ("?", "？")

    @property
    def is_normal(self) -> bool:
        if self.numbers is not None:
            return bool(_NORMAL.match(self.numbers.text))
        return not self.rule and self._first_row_calls("normal")

    @property
    def is_bare_normal(self) -> bool:
        """`P(B | A) = normal` leaves every number to `fit`."""
        return self.numbers is not None and self.numbers.text.strip().lower() == "normal"

    @cached_property
    def formula(self) -> str:
        """Over time: "normal", "poisson" or "stationary", if that stands in place of a table."""
        if not any(word.at for word in self.scope):
            return ""
        if self.rule:
            return self.rule.text if self.rule.text in FORMULAS else ""
        if self.is_normal:
            return "normal"
        return "poisson" if self._first_row_calls("poisson") else ""

    def _first_row_calls(self, name: str) -> bool:
        row = next(filterfalse(is_remark, self.lines[1:]), "")
        has_call = "(" in row or "（" in row
        return has_call and bool(re.search(rf"(?i):\s*{name}\s*\(", outline(row)))

    @property
    def is_formula(self) -> bool:
        return bool(self.formula)

    @cached_property
    def is_equation(self) -> bool:
        """Whether this is the table of a continuous variable in a static model."""
        return self.is_normal and self.conditional and not (self.is_utility or self.is_formula)

    @property
    def title(self) -> str:
        return table_title(self.conditional, [word.full for word in self.scope], self.is_utility)


@dataclass(frozen=True, eq=False)
class Coefficient(Statement):
    """`information(A, B) = -1` or `potential(A) = 2`"""

    keyword: str
    scope: Words
    numbers: Word

    @property
    def title(self) -> str:
        return f"{self.keyword}({', '.join(word.full for word in self.scope)})"


class Braces(NamedTuple):
    """`{a, b}`, or `{a: 0.8, b: 0.2}` with `likelihoods`."""

    states: Words
    likelihoods: Words = ()


class Vector(NamedTuple):
    """`[1.5, ?]`: one step of a continuous variable with several components."""

    entries: tuple[Word | None, ...]


Value = Word | Braces | Vector | None


class Finding(NamedTuple):
    """`X = a, ?, {a, b}`: a value for each step, with None for `?`."""

    variable: Word
    values: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Observation(Statement):
    """`observe X = a`"""

    finding: Finding

    @property
    def findings(self) -> dict[int, Finding]:
        return {0: self.finding}


class Intervention(Observation):
    """`do X = a`"""


@dataclass(frozen=True, eq=False)
class Case(Statement):
    """`case NAME:`, with a finding in each row."""

    name: Word

    @property
    def takes_rows(self) -> bool:
        return True

    @cached_property
    def findings(self) -> dict[int, Finding]:
        """`script.py` fills this in, as it reads the rows."""
        return {}


@dataclass(frozen=True, eq=False)
class Infer(Statement):
    """`infer Gibbs(samples=1000)`"""

    engine: Word
    settings: tuple[tuple[Word, Any], ...]


@dataclass(frozen=True, eq=False)
class TaskChoice(Statement):
    """`task most_probable over A, B`"""

    name: Word
    over: Words


@dataclass(frozen=True, eq=False)
class Steps(Statement):
    """`steps 30`"""

    count: Word


@dataclass(frozen=True, eq=False)
class Times(Statement):
    """`times 2024-01-02, 2024-01-03`"""

    words: Words

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(word.text for word in self.words)


@dataclass(frozen=True, eq=False)
class Position(Statement):
    """`position A = 120, 80`"""

    variable: Word
    numbers: Word


@dataclass(frozen=True, eq=False)
class FactorPosition(Statement):
    """`position factor(A, B) = 120, 80`"""

    scope: Words
    numbers: Word


@dataclass(frozen=True, eq=False)
class Label(Statement):
    """`title "..."` or `comment A = "..."`"""

    keyword: str
    variable: Word | None
    text: Word


def table_title(conditional: bool, scope: Sequence[str], is_utility: bool = False) -> str:
    if not conditional:
        return f"factor({', '.join(scope)})"
    given = f" | {', '.join(scope[:-1])}" if scope[1:] else ""
    return f"{'U' if is_utility else 'P'}({scope[-1]}{given})"


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def depth_of(line: str) -> int:
    return len(indent_of(line).expandtabs())


def is_remark(line: str) -> bool:
    return line.lstrip()[:1] in ("", "#")
