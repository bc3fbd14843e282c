"""A file's text, and what every reader needs of it: words, numbers and errors with their place."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import ModelError, ParseError

STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
_WORD = re.compile(rf'{STRING}|[^\s,"]+')
_ESCAPE = re.compile(r'\\(?:\n[ \t]*(?:\\\|)?|(["\\nrt])|x([2-7][0-9a-f]))')
_ESCAPED = {None: "", '"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"})
_MEMBER = re.compile(rf'{STRING}|[^\s,|"]+')
_SEPARATOR = re.compile(r"[\s,|]")
# The most words in a name without quotes.
_WORDS = 40
_SPACE = re.compile(r"\s")
_NEXT = re.compile(r"\S{1,30}")
# Splitting costs about 60 bytes a number, so long tables are converted a piece at a time.
_PIECE = 2**18
# A lost quote or brace can make a name of the rest of the file.
_LONGEST_REASON = 2000


class InvalidModel(ParseError, ModelError):
    """A file is well formed, but what it describes is no model that this package has."""


@dataclass(frozen=True)
class Source:
    """A text whose lines end in a bare line feed. `at` is a place in it: by default, an offset."""

    text: str
    path: str = ""

    def offset(self, at: Any) -> int:
        return at

    def error(self, reason: str, at: Any, kind: type[ParseError] = ParseError) -> ParseError:
        at = min(self.offset(at), len(self.text.rstrip()))
        start = self.text.rfind("\n", 0, at) + 1
        shown = self.text[start : at + 200].partition("\n")[0]
        line = self.text.count("\n", 0, at) + 1
        return kind(reason[:_LONGEST_REASON], line, at - start + 1, shown, self.path)

    def invalid(self, reason: str, at: Any) -> ParseError:
        return self.error(reason, at, InvalidModel)

    def unsupported(self, name: str, feature: str, at: Any) -> ParseError:
        return self.invalid(f"{name} {feature}, which pgm_widgets does not model.", at)

    def refuse_cycles(self, parents: Mapping[str, Mapping[str, Any]]) -> None:
        """`parents` has each variable's parents, with the place of the arc."""
        try:
            TopologicalSorter(parents).prepare()
        except CycleError as error:
            cycle = error.args[1]
            at = parents[cycle[1]][cycle[0]]
            raise self.invalid(f"The arcs form a cycle: {' -> '.join(cycle)}.", at) from None

    def expected(self, what: str, at: int) -> ParseError:
        if found := _NEXT.search(self.text, at):
            return self.error(f"Expected {what}, not {found[0]!r}.", found.start())
        return self.error(f"The file is cut short: expected {what}.", at)

    def without_comments(self, marker: str) -> "Source":
        """The text less its comments, which are C's if `marker` is "//". Lines keep their place."""
        text = self.text
        if marker == "//" and "/*" in text:
            return Source(_comments(marker, blocks=True).sub(_blanked, text), self.path)
        if marker in text:
            text = "".join(filter(None, _comments(marker, blocks=False).split(text)))
        return Source(text, self.path)

    def numbers(self, text: str, at: Any) -> Floats:
        """The numbers of `text`, which white space separates, and which stands at `at` or later."""
        try:
            if len(text) <= _PIECE:
                return np.array(text.split(), np.float64)
            return np.concatenate([np.array(piece.split(), np.float64) for piece in _pieces(text)])
        except ValueError:
            found = (word[0] for word in re.finditer(r"\S+", text))
            wrong = next((word for word in found if not is_number(word)), "")
            at = self.offset(at)
            place = re.compile(rf"(?<![\w.]){re.escape(wrong[:30])}").search(self.text, at)
            reason = f"Expected a number, not {wrong[:30]!r}."
            raise self.error(reason, place.start() if place else at) from None


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def words(text: str) -> list[str]:
    """Split at commas and white space, but not within quotes.

    >>> words('low, "very high" <5')
    ['low', 'very high', '<5']
    """
    if '"' not in text:
        return text.replace(",", " ").split()
    return [unquoted(word) for word in _WORD.findall(text)]


def spaced(names: Iterable[str]) -> set[str]:
    """Those of `names` that would fall apart in a list without quotes."""
    return set(filter(_SEPARATOR.search, names))


def names_in(text: str, spaced_names: set[str]) -> list[str]:
    """Split a family at bars, commas and spaces, but not within quotes or one of `spaced_names`.

    >>> names_in("No of people | Age, Age group", {"No of people", "Age group"})
    ['No of people', 'Age', 'Age group']
    """
    if not spaced_names and '"' not in text:
        return words(text.replace("|", " "))
    found, names, first = list(_MEMBER.finditer(text)), [], 0
    while first < len(found):
        runs = [text[found[first].start() : last.end()] for last in found[first : first + _WORDS]]
        longest = max((place for place, run in enumerate(runs) if run in spaced_names), default=0)
        names.append(unquoted(runs[longest]))
        first += longest + 1
    return names


def unquoted(word: str) -> str:
    """A string's content. A backslash at the end of a line continues it; unknown escapes stay."""
    if len(word) < 2 or word[0] != '"' or word[-1] != '"':
        return word
    if "\\" not in word:
        return word[1:-1]
    return _ESCAPE.sub(_unescaped, word[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[2], 16)) if escape[2] else _ESCAPED[escape[1]]


def quoted(text: str, hazards: str = '"') -> str:
    r"""A string in which the last character of each match of `hazards` is written by its code.

    Other programs' parsers take such text for syntax, even within quotes.

    >>> print(quoted('a "b"; c', '[";]'))
    "a \x22b\x22\x3b c"
    """
    escaped = text.translate(_ESCAPES)
    safe = re.sub(hazards, lambda found: f"{found[0][:-1]}\\x{ord(found[0][-1]):x}", escaped)
    return f'"{safe}"'


def _comments(marker: str, blocks: bool) -> re.Pattern[str]:
    # A string that is never closed runs to the end, so that no text is scanned twice.
    block = r"|/\*[\s\S]*?(?:\*/|\Z)" if blocks else ""
    return re.compile(rf"({STRING}?)|{re.escape(marker)}[^\n]*{block}")


def _blanked(match: re.Match[str]) -> str:
    if match[0].startswith("/*") and not match[0].endswith("*/"):
        return match[0]
    return match[1] or "\n" * match[0].count("\n") or " "


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while gap := _SPACE.search(text, start + _PIECE):
        yield text[start : gap.start()]
        start = gap.start()
    yield text[start:]
