"""Lines that differ only in their names and numbers go through the grammar once.

`P(Wet | Rain):` has the shape `P(0 | 0):`. The grammar reads the shape, and each word that it finds
there is then cut from the line itself. A long text has thousands of lines and a handful of shapes.
"""

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import fields
from functools import lru_cache, partial
from itertools import accumulate
from operator import itemgetter
from typing import Any

from lark import UnexpectedInput

from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language.grammar import KEYWORDS, Head, parser
from pgm_widgets.io.language.words import Word

# No quotes, brackets, comments or rules: within those, a word is more than a piece of the line.
_NUMBERS = r"""(?:-?\d|normal\([\w .,*+-]++=)[^#"'“\\]*+"""
_PLAIN = re.compile(rf"([\w ,|():<>.-]{{1,300}}+)(?:(= *+)({_NUMBERS}))?")
_RESERVED = "|".join([*" ".join(KEYWORDS).split(), "P", "U", "factor", "information", "potential"])
_NAME = re.compile(rf"\b(?!(?i:{_RESERVED})\b)(\w++)")
_BLANK = "0"
# The statements that a text has many of.
_REPEATED = (say.Declaration, say.Links, say.Table, say.Coefficient, say.Position)


def read_by_shape(line: str) -> Head | None:
    """None for a line that the grammar must read itself, as it does every mistake."""
    if not (plain := _PLAIN.fullmatch(line)):
        return None
    names, equals, numbers = plain.groups()
    # What stays and what is blanked, by turns.
    pieces = _NAME.split(names)
    if equals:
        pieces[-1] += equals
        pieces += numbers, ""
    read = _reader(*pieces[::2])
    return read(line, [0, *accumulate(map(len, pieces))]) if read else None


@lru_cache(256)
def _reader(*kept: str) -> Callable[[str, list[int]], Head] | None:
    """What reads a line of this shape, given where its pieces start."""
    shape = _BLANK.join(kept)
    try:
        head: Any = parser().parse(shape, "statement")
    except UnexpectedInput:
        return None
    if type(model := head((shape,))) not in _REPEATED:
        return None
    lengths = [length for piece in kept for length in (len(piece), len(_BLANK))]
    starts = [0, *accumulate(lengths[:-1])]
    spans: list[tuple[int, ...]] = []

    def place(column: int) -> tuple[int, int]:
        piece = bisect_right(starts, column) - 1
        return piece, column - starts[piece]

    def picker(part: Any) -> Callable[[say.Words], Any]:
        first = len(spans)
        if isinstance(part, Word):
            spans.append((*place(part.start), *place(part.end)))
            return itemgetter(first)
        inner = list(map(picker, part))
        if isinstance(part[0], Word):
            return itemgetter(slice(first, len(spans)))
        return lambda words: tuple([pick(words) for pick in inner])

    parts = {field.name: getattr(model, field.name) for field in fields(model)[1:] if field.repr}
    pickers = {name: picker(p) for name, p in parts.items() if p and isinstance(p, tuple)}
    kind: Any = type(model)
    head = partial(kind, **parts)

    def read(line: str, at: list[int]) -> Head:
        columns = [(at[first] + skip, at[last] + more) for first, skip, last, more in spans]
        words = tuple([Word(line[start:end], start, end) for start, end in columns])
        return partial(head, **{name: pick(words) for name, pick in pickers.items()})

    return read
