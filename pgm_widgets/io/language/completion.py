"""What may be typed next, in a text that need not be valid."""

import re
from collections.abc import Iterable
from dataclasses import fields
from itertools import chain
from typing import Literal, NamedTuple, get_args, get_origin

from pgm_widgets.core.settings import setting_types
from pgm_widgets.inference.catalog import STATIC_ENGINES, TEMPORAL_ENGINES, engine_class
from pgm_widgets.inference.engine import Task
from pgm_widgets.io.language.declarations import mentions
from pgm_widgets.io.language.equations import spell_term
from pgm_widgets.io.language.grammar import KEYWORDS
from pgm_widgets.io.language.normal_rows import continuous_in, row_parents
from pgm_widgets.io.language.reading import KINDS
from pgm_widgets.io.language.rules import RULES, is_noisy
from pgm_widgets.io.language.script import LINE_BREAK, each, read_lines
from pgm_widgets.io.language.statements import (
    FORMULAS,
    Case,
    Declaration,
    Statement,
    Table,
    depth_of,
)
from pgm_widgets.io.language.words import BARE, QUOTED, outline, quote, spell, unquote

_PIECE = re.compile(rf"""{QUOTED}|["'“].*|{BARE}|<->|->|--|\S""")
_HEADERS = ("P(", "U(", "factor(", "information(", "potential(")
_ENGINES = (*STATIC_ENGINES, *TEMPORAL_ENGINES)


class Completion(NamedTuple):
    text: str
    kind: str


def complete(before: str, after: str = "") -> tuple[str, list[Completion]]:
    """The word begun at the end of `before`, and what could take its place.

    >>> complete("Rain: none, light, heavy\\nobserve Rain = h")
    ('h', [Completion(text='heavy', kind='state')])
    """
    *above, line = LINE_BREAK.split(before)
    pieces = _PIECE.findall(line)
    if "#" in pieces:
        return "", []
    is_begun = pieces and line.endswith(pieces[-1]) and re.match(rf"""["'“]|{BARE}""", pieces[-1])
    begun = pieces[-1] if is_begun else ""
    if _in_normal(line):
        begun = re.split(r"[-+*]", begun)[-1] if begun[:1] not in "\"'“" else begun
    line = line.removesuffix(begun)
    earlier = read_lines(above, skip_mistakes=True)
    options = _Options(earlier + read_lines(LINE_BREAK.split(after)[1:], skip_mistakes=True))
    last = next((part for part in reversed(earlier) if type(part) is not Statement), None)
    is_row = last is not None and last.takes_rows and depth_of(line) > depth_of(last.lines[0])
    found = options.in_row(last, line) if is_row else options.in_statement(line)
    start = begun.lstrip("\"'“").casefold()
    return begun, [option for option in found if unquote(option.text).casefold().startswith(start)]


def _in_normal(line: str) -> bool:
    return bool(re.search(r"(?i)[=:]\s*normal\s*\(", outline(line)))


def _all(kind: str, texts: Iterable[str]) -> list[Completion]:
    return [Completion(text, kind) for text in texts]


class _Options:
    def __init__(self, script: list[Statement]) -> None:
        declarations = (part for part in script if isinstance(part, Declaration))
        self._states = {w.text: part.state_names for part in declarations for w in part.variables}
        names = dict.fromkeys([*self._states, *(word.text for _, word in mentions(script))])
        self._continuous = continuous_in(script)
        self._variables = _all("variable", map(spell, names))

    def in_statement(self, line: str) -> list[Completion]:
        code = outline(line)
        opening = re.match(r"\s*(\w+)(?:\s*\(|\s+(?![\s,:]|<->|->|--))", code)
        keyword = opening[1].lower() if opening else ""
        rest = line[opening.end() :] if opening else line
        if not code.strip():
            return [*self._variables, *_all("keyword", [*_HEADERS, *KEYWORDS])]
        if keyword in ("observe", "do"):
            return self._in_finding(rest)
        if keyword == "infer":
            return _in_engine(outline(rest))
        if keyword == "model":
            return _all("keyword", KINDS)
        if keyword == "task" and len(words := rest.split()) < 2:
            return _all("keyword", ["over"] if words else get_args(Task))
        if keyword == "p" and _in_normal(line):
            headers = each(read_lines([f"{line[: code.index('=')]}= ?"], skip_mistakes=True), Table)
            return self._in_equation(headers[0], code) if headers else []
        if keyword == "p" and "=" in code:
            if "(" not in code.partition("=")[2]:
                return _all("function", [*RULES, *(FORMULAS if "[" in code else ["normal"])])
            return self._states_of(re.split(r"[|)]", outline(rest))[0], rest)
        if ":" in code:
            return _all("state", map(spell, dict.fromkeys(chain(*self._states.values()))))
        return (
            [] if "=" in code or keyword in ("steps", "times", "case", "grid") else self._variables
        )

    def in_row(self, header: Statement | None, line: str) -> list[Completion]:
        code = outline(line)
        if isinstance(header, Case):
            return self._in_finding(line)
        if not isinstance(header, Table) or not header.scope:
            return []
        if _in_normal(line):
            return self._in_equation(header, code)
        if ":" in code:
            child = header.scope[-1].text
            if header.conditional and not (header.is_utility or self._states.get(child)):
                return _all("function", ["normal(", *["poisson("] * bool(header.scope[-1].at)])
            gives_state = header.rule is not None and not is_noisy(header)
            return self._named_states(child) if gives_state else []
        parents = [word.text for word in row_parents(header, self._continuous)]
        if is_noisy(header):
            causes = [*_all("variable", map(spell, parents)), Completion("leak", "keyword")]
            return self._in_finding(line) if "=" in code else causes
        column = code.count(",")
        states = self._named_states(parents[column]) if column < len(parents) else []
        return states if column else [*states, Completion("else", "keyword")]

    def _in_equation(self, header: Table, code: str) -> list[Completion]:
        """The parents that are numbers within the mean, and then the variance's name."""
        arguments = code.rpartition("(")[2]
        if "," in arguments:
            return [] if "=" in arguments else _all("param", ["variance="])
        numbers = (word for word in header.scope[:-1] if not self._states.get(word.text))
        return _all("variable", (w.reference if w.at else spell_term(w.text) for w in numbers))

    def _in_finding(self, line: str) -> list[Completion]:
        name, equals, _ = outline(line).partition("=")
        return self._states_of(name, line) if equals else self._variables

    def _states_of(self, outlined: str, line: str) -> list[Completion]:
        """The states of the variable with which `line` begins, which `outlined` delimits."""
        return self._named_states(unquote(line[: len(outlined.partition("[")[0])].strip()))

    def _named_states(self, variable: str) -> list[Completion]:
        return _all("state", map(spell, self._states.get(variable, ())))


def _in_engine(code: str) -> list[Completion]:
    name, bracket, given = (part.strip() for part in code.partition("("))
    if not bracket:
        return _all("class", _ENGINES)
    if name not in _ENGINES:
        return []
    engine = engine_class(name)
    setting, equals, _ = given.rpartition(",")[2].partition("=")
    if not equals:
        used = re.findall(r"(\w+)\s*=", given)
        return _all("param", (f"{f.name}=" for f in fields(engine) if f.name not in used))
    values: list[str] = []
    for option in setting_types(engine).get(setting.strip(), ()):
        if get_origin(option) is Literal:
            values += map(quote, get_args(option))
        elif option is bool:
            values += ["True", "False"]
    return _all("instance", values)
