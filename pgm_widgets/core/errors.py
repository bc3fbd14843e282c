"""The errors that the package raises on purpose."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Any
from unicodedata import east_asian_width


class PGMError(Exception):
    """Something about a model, a query or a file that the user can put right."""

    def __reduce__(self) -> tuple[Any, ...]:
        # Subclasses build their message in __init__, which unpickling must not do again.
        return type(self).__new__, (type(self), *self.args), self.__dict__

    def _render_traceback_(self) -> list[str]:
        """IPython shows this instead of a traceback through the package."""
        return [f"{type(self).__name__}: {self}"]


class ModelError(PGMError):
    """A model is invalid, incomplete, or of the wrong kind for what was asked."""


class NotIdentifiable(ModelError):
    """No amount of the data that can be had would settle this effect."""


class SettingError(PGMError, ValueError):
    """An engine's setting or a function's argument is out of range."""


class DataError(PGMError):
    """A table of data cannot be read, or does not fit the model."""


class EvidenceError(PGMError):
    """Evidence or a query names something that the model lacks, or has the wrong form."""


class UnknownName(EvidenceError, KeyError):
    """No variable or state has this name."""

    __str__ = Exception.__str__


class NotYetKnown(EvidenceError):
    """The finding on `variable` depends on a decision that is still to be made."""

    def __init__(self, message: str, variable: str) -> None:
        self.variable = variable
        super().__init__(message)


class NoSamples(PGMError):
    """A sampler found no usable draw. That is no proof that the evidence is impossible."""


class ParseError(PGMError):
    """A mistake in a text. `line` and `column` count from 1; `source_line` is that line's text."""

    def __init__(
        self, reason: str, line: int, column: int = 1, source_line: str = "", path: str = ""
    ) -> None:
        self.reason, self.line, self.column = reason, line, column
        self.source_line, self.path = source_line, path
        super().__init__(reason)

    def __str__(self) -> str:
        place = f"{self.path}, line {self.line}" if self.path else f"line {self.line}"
        if not self.source_line.strip():
            return f"{place}: {self.reason}"
        first = max(0, self.column - 61)
        shown = self.source_line[first : first + 120].replace("\t", " ").rstrip()
        before = shown[: self.column - 1 - first]
        width = sum(1 + (east_asian_width(letter) in "WF") for letter in before)
        return f"{place}: {self.reason}\n    {shown}\n    {' ' * width}^"


class ImpossibleEvidence(PGMError):
    """The evidence provably has probability 0. `findings` holds those that conflict."""

    def __init__(self, message: str, findings: Mapping[str, Any]) -> None:
        self.findings = dict(findings)
        super().__init__(message)


class TooLarge(PGMError):
    """The work is past a limit. `size` is in bytes, and `engines` names engines that would do."""

    def __init__(self, message: str, size: float = 0, engines: Sequence[str] = ()) -> None:
        self.reason, self.size, self.engines = message, size, tuple(engines)
        advice = f" Try {listing([f'{name}()' for name in engines], 'or')}." if engines else ""
        super().__init__(message + advice)


def listing(items: Iterable[str], conjunction: str = "and", most: int = 8) -> str:
    """Join `items` as a sentence would.

    >>> listing("ABC"), listing("ABCDE", most=2)
    ('A, B and C', 'A, B and 3 more')
    """
    words = list(items)
    if len(words) > most:
        words[most:] = [f"{len(words) - most} more"]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if words[1:] else "".join(words)


def suggestion(wrong: str, names: Iterable[str]) -> str:
    """A sentence to append to an error: the nearest of `names`, or else some of them.

    >>> suggestion("rian", ["Rain", "Wet"])
    " Did you mean 'Rain'?"
    """
    known = list(islice(names, 20_000))
    folded = {name.casefold(): name for name in known}
    if nearest := get_close_matches(wrong[:200].casefold(), folded, n=1):
        return f" Did you mean {folded[nearest[0]]!r}?"
    return f" The choices are {listing(map(repr, known))}." if known else ""
