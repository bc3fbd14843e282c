"""How a normal distribution is spelled: `normal(1 + 2 * A - B, variance=3)`."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import accumulate
from math import copysign, isnan, nan
from operator import add
from typing import Any, NamedTuple

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedInput, v_args

from pgm_widgets.io.language.statements import Table
from pgm_widgets.io.language.words import (
    BARE,
    PUNCTUATION,
    QUOTED,
    TWINS,
    Word,
    code_end,
    outline,
    quote,
    read_number,
    spell,
    unquote,
    write_number,
)

# Over time a step ends the name, which may therefore hold signs. Elsewhere a sign ends it.
_NAME_OVER_TIME = rf"(?![*+\-−\d.]){BARE}"
_NAME = rf"(?![\d.'])[^{PUNCTUATION}*+\-−\/^×·]++"
_GRAMMAR = r"""
start: "normal"i _OPEN mean _COMMA "variance"i _EQUALS array _CLOSE
rate: "poisson"i _OPEN (array | "rate"i _EQUALS array) _CLOSE
mean: [SIGN] term (SIGN term)*
term: array                                         -> constant
    | [array "*"] NAME [STEP]                       -> multiple
?array: number | vector | "[" vector (_COMMA vector)* "]" -> items
vector: "[" number (_COMMA number)* "]"             -> items
number: NUMBER
    | _UNKNOWN                                      -> unknown

NUMBER.2: /[-+−]?(\d++\.?\d*+|\.\d++)(e[-+−]?\d++)?(\/\d++|%)?(?!\w)/i
STEP: /\[[^\]]*\]/
SIGN: /[-+−]/
_UNKNOWN: /[?？]/
_COMMA: /[,，]/
_EQUALS: /[=＝]/
_OPEN: /[(（]/
_CLOSE: /[)）]/
%ignore /\s+/
"""
_DECIMAL = r"\d++\.?\d*+(?:e[-+]?\d++)?+"
_PLAIN = re.compile(rf"normal\(([\w .*+-]{{1,500}}+), variance=({_DECIMAL})\) *")
_PIECE = re.compile(rf"({_DECIMAL})(?![\w.])|([^\W\d]\w*+)")
_VARIANCE = "variance=4 for a standard deviation of 2"
_LINEAR = "A mean must be linear: a sum of numbers and of terms such as 2 * {parent}."
# Patterns over an equation's outline, with a # where it goes wrong. The first that matches is told.
_HABITS = [
    (
        r",\s*#(std|sd|stdev|std_?dev|sigma|scale|σ|precision)\s*=",
        f"Give the spread as a variance, as in {_VARIANCE}.",
    ),
    (r"\d,#\d+(\s*[-+*]|,)|=\s*\d+#,\d", "Write decimals with a point, as in 0.5."),
    (r",\s*#[^=]*$|^[^,]*#\)$", f"Name the spread, as in {_VARIANCE}."),
    (r"variance\s*=[^,]*#[^,)]", "A variance is one number, and cannot depend on a parent."),
    (r"#\s*[*/×·]\s*[-+]?[\d.]", "Write the slope first, as in 0.5 * {parent}."),
    (r"[\d.]\s*#[^\W\d]|#[\d.]+[^\W\d]|#[×·]", "Multiply with a star, as in 2 * {parent}."),
    (r"#[*/^(]", _LINEAR),
]


class Term(NamedTuple):
    """`value * parent`, or without a parent, a constant. `?` is NaN."""

    parent: Word | None
    value: Any


class Equation(NamedTuple):
    terms: tuple[Term, ...]
    variance: Any


@v_args(inline=True)
class _Reader(Transformer[Token, Equation]):
    def start(self, terms: tuple[Term, ...], variance: Any) -> Equation:
        return Equation(terms, variance)

    def rate(self, value: Any) -> Any:
        return value

    def mean(self, *parts: Any) -> tuple[Term, ...]:
        signed = zip(parts[::2], parts[1::2], strict=True)
        return tuple(
            term if sign in (None, "+") else Term(term.parent, -term.value) for sign, term in signed
        )

    def constant(self, value: Any) -> Term:
        return Term(None, value)

    def multiple(self, slope: Any, name: Token, step: Token | None) -> Term:
        at = "".join((step or "").translate(TWINS).replace("−", "-").split())[1:-1]
        start = name.start_pos or 0
        parent = Word(unquote(name.value), start, start + len(name), at)
        return Term(parent, 1.0 if slope is None else slope)

    def items(self, *items: Any) -> Any:
        return np.array(items)

    def number(self, token: Token) -> float:
        return read_number(token.replace("−", "-"))

    def unknown(self) -> float:
        return nan


@cache
def _parser(over_time: bool) -> Lark:
    name = f"NAME: /{_NAME_OVER_TIME if over_time else _NAME}|{QUOTED}/"
    return Lark(_GRAMMAR + name, parser="lalr", start=["start", "rate"], transformer=_Reader())


def read_equation(table: Table, at: int, start: int) -> Equation:
    """The equation that begins at column `start` of line `at`. Its words count from that line."""
    plain = None if table.is_formula else read_by_shape(table.lines[at], start)
    return plain or _read(table, at, start, "start")


def read_by_shape(line: str, start: int) -> Equation | None:
    """As in shapes.py, the grammar reads once all that differ only in their names and numbers."""
    if not (plain := _PLAIN.fullmatch(line, start)):
        return None
    # What stays, a number or None, and a name or None, by turns.
    pieces = _PIECE.split(plain[1])
    places = list(accumulate(map(len, (piece or "" for piece in pieces)), initial=plain.start(1)))
    shape = _shape(tuple(pieces[::3]), tuple(map(bool, pieces[1::3])))
    terms = []
    try:
        for name, sign, number in shape:
            parent = Word(pieces[name], places[name], places[name + 1]) if name else None
            terms.append(Term(parent, sign * read_number(pieces[number]) if number else sign))
        return Equation(tuple(terms), read_number(plain[2])) if terms else None
    except ValueError:
        return None


@lru_cache(256)
def _shape(kept: tuple[str, ...], are_numbers: tuple[bool, ...]) -> list[tuple[int, float, int]]:
    """For each term: which piece is its name, its sign, and which its number. 0 means none."""
    if "".join(kept).strip(" *+-"):
        return []
    # Each blank says which piece it is: a number does so by its decimals, since 1 may be implied.
    blanks = [
        f"{3 * at + 1}.5" if is_number else f"x{3 * at + 2}"
        for at, is_number in enumerate(are_numbers)
    ]
    mean = "".join(map(add, kept, [*blanks, ""]))
    try:
        equation: Any = _parser(False).parse(f"normal({mean}, variance=1)", "start")
    except UnexpectedInput:
        return []
    return [
        (int(parent.text[1:]) if parent else 0, copysign(1, x), int(abs(x)) if x % 1 else 0)
        for parent, x in equation.terms
    ]


def read_rate(table: Table, at: int, start: int) -> Any:
    """The number or the vector in `poisson(...)`."""
    return _read(table, at, start, "rate")


def _read(table: Table, at: int, start: int, form: str) -> Any:
    line, over_time = table.lines[at], table.is_formula
    end = code_end(line)
    try:
        equation: Any = _parser(over_time).parse(" " * start + line[start:end], form)
    except UnexpectedInput as error:
        has_ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        column = end if has_ended else max(start, error.pos_in_stream or 0)
        raise table.mistake(
            _advice(table, outline(line)[:end], start, column), column, at
        ) from None
    except ValueError:
        reason = "Give finite numbers" + (", in rows of one length." if over_time else ".")
        raise table.mistake(reason, start, at) from None
    return equation


def usual_form(table: Table) -> str:
    if table.formula == "poisson":
        return "Write a Poisson distribution as in poisson(3.5), or poisson([3, 1]) for two counts."
    mean = "0.9 * X[t-1] + 2" if table.is_formula else "1 + 0.5 * X"
    return f"Write a normal distribution as in normal(0, variance=4) or normal({mean}, variance=4)."


def _advice(table: Table, code: str, start: int, column: int) -> str:
    marked = f"{code[max(start, column - 100) : column]}#{code[column : column + 100]}"
    parent = table.scope[-2].reference if table.scope[1:] else "X"
    for pattern, advice in _HABITS if column > start and table.formula != "poisson" else ():
        if re.search(pattern, marked, re.IGNORECASE):
            return advice.format(parent=parent)
    return usual_form(table)


def spell_term(name: str) -> str:
    """A name within a mean, where it must not look like a number or hold a sign.

    >>> print(spell_term("Harvest"), spell_term("2019"))
    Harvest "2019"
    """
    return spell(name) if re.fullmatch(_NAME, name) else quote(name)


def spell_term_over_time(name: str) -> str:
    return spell(name) if re.match(r"[^\W\d]", name) else quote(name)


def write_array(values: Any) -> str:
    def nested(part: Any) -> str:
        return f"[{', '.join(map(nested, part))}]" if isinstance(part, list) else write_value(part)

    return nested(values.item() if values.size == 1 else values.tolist())


def write_normal(mean: str, variance: Any) -> str:
    return f"normal({mean}, variance={write_array(variance)})"


def write_value(value: float, spellings: Mapping[float, str] | None = None) -> str:
    return "?" if isnan(value) else (spellings or {}).get(value) or write_number(value)


def write_mean(
    terms: Iterable[tuple[str | None, float]], spellings: Mapping[float, str] | None = None
) -> str:
    """
    >>> write_mean([(None, 10), ("A", -1), ("B", 0.5), ("C", nan)])
    '10 - A + 0.5 * B + ? * C'
    """
    pieces: list[str] = []
    for parent, value in terms:
        text = write_value(abs(value), spellings)
        if parent is not None:
            text = ("" if text == "1" else f"{text} * ") + spell_term(parent)
        signs = (" + ", " - ") if pieces else ("", "-")
        pieces.append(signs[value < 0] + text)
    return "".join(pieces) or "0"


def write_equation(parents: Sequence[str], numbers: Sequence[float]) -> str:
    """`numbers` are the intercept, a slope for each of `parents`, and the variance."""
    terms = (term for term in zip([None, *parents], numbers, strict=False) if term[1])
    return f"normal({write_mean(terms)}, variance={write_value(numbers[-1])})"
