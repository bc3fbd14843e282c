"""dagitty's text for causal diagrams (Textor and others, 2016). It has no states and no tables.

dag { X [exposure,pos="0,1"]  X -> M -> Y  X <-> Y  {A B} -> Y }
"""

import re
from functools import cache
from itertools import product
from typing import cast

import numpy as np
from lark import Lark, Token, Tree, UnexpectedInput

from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.io.formats.catalog import Contents, Exported
from pgm_widgets.io.formats.source import Source
from pgm_widgets.io.formats.writing import identifiers
from pgm_widgets.models.base import Metadata
from pgm_widgets.models.directed import BayesNet

_GRAMMAR = r"""
start: OPENING statement* "}" | statement*
?statement: NAME "=" NAME -> option
    | end (SIGN end)* [attributes] -> chain
?end: NAME | "{" statement* "}" -> group
attributes: "[" (attribute ","?)* "]"
attribute: NAME ["=" NAME]
OPENING.2: /(strict\s+)?(dag|pdag|mag|pag|digraph|graph)(\s+\w+)?\s*\{/i
SIGN.2: /<->|[<@-]-[>@]|@--|->|<-|--/
NAME: /-?[\w.]+|"(?:[\\]["]|[^"\n])*+"/
%ignore /[\s;]+/
"""
_MARKS = {
    **dict.fromkeys(["exposure", "source", "e"], "exposure"),
    **dict.fromkeys(["outcome", "target", "o"], "outcome"),
    **dict.fromkeys(["adjusted", "a"], "adjusted"),
    **dict.fromkeys(["latent", "unobserved", "l", "u"], "latent"),
    **dict.fromkeys(["selected", "s"], "selected"),
}
_POSITION = re.compile(r"\s*(-?(?:\d{1,9}\.?\d*|\.\d+))\s*,\s*(-?(?:\d{1,9}\.?\d*|\.\d+))\s*")
# dagitty refuses two names, and has no escape for a control character or a last backslash.
_WRITABLE = re.compile(r"(?!(?:graph|node)\Z)[^\0-\x1f\x7f]*[^\0-\x1f\x7f\\]")
# dagitty stretches a drawing to its window, so its units mean nothing unless they are pixels.
_FEWEST_PIXELS, _ROOM_PER_NODE = 100, np.array([140, 125])
_DEEPEST = 50


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read(source: Source) -> Contents:
    try:
        tree = _parser().parse(source.text)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = len(source.text) if ended else error.pos_in_stream or 0
        raise source.expected("a name, an arrow such as -> or <->, or a bracket", at) from None
    diagram = _Diagram(source)
    for statement in tree.children:
        if isinstance(statement, Tree):
            diagram.take(statement, 0)
        elif re.match(r"(?i)(strict\s+)?[mp]ag\b", statement):
            # Their edges look like a DAG's, and mean something else.
            raise source.unsupported("The file", "holds an ancestral graph", statement.start_pos)
    return Contents(diagram.model())


class _Diagram:
    def __init__(self, source: Source) -> None:
        self._source = source
        # Each variable's parents, with the place of the arc.
        self._parents: dict[str, dict[str, int | None]] = {}
        self._confounded: list[tuple[str, str]] = []
        self._latent: list[str] = []
        self._roles: dict[str, str] = {}
        self._titles: dict[str, str] = {}
        self._places: dict[str, tuple[float, float]] = {}

    def take(self, part: Tree[Token] | Token, depth: int) -> list[str]:
        """Read a statement, a group or a name, and return the variables in it."""
        if isinstance(part, Token):
            if not (name := _unquoted(part)):
                raise self._source.error("A name cannot be empty.", part.start_pos)
            self._parents.setdefault(name, {})
            return [name]
        if depth > _DEEPEST:
            raise self._source.error("The braces are nested too deeply.", 0)
        if part.data == "option":
            return []
        if part.data == "group":
            return [name for member in part.children for name in self.take(member, depth + 1)]
        *chain, attributes = part.children
        if chain in (["graph"], ["node"]) and attributes:
            return []
        ends = [self.take(end, depth) for end in chain[::2]]
        for left, sign, right in zip(ends, chain[1::2], ends[1:], strict=False):
            for first, second in product(left, right):
                self._join(first, cast(Token, sign), second)
        if isinstance(attributes, Tree) and len(ends) == 1:
            for name, attribute in product(ends[0], attributes.children):
                self._describe(name, *cast(Tree[Token], attribute).children)  # type: ignore[arg-type]
        return [name for names in ends for name in names]

    def _join(self, first: str, sign: Token, second: str) -> None:
        edge = f"{first} {sign} {second}"
        if first == second:
            raise self._source.invalid(f"{edge} joins a variable to itself.", sign.start_pos)
        if sign == "<->":
            self._confounded.append((first, second))
        elif sign in ("->", "<-"):
            parent, child = (first, second) if sign == "->" else (second, first)
            self._parents[child].setdefault(parent, sign.start_pos)
        else:
            reason = f"{edge} has no direction. A causal diagram takes ->, <- and <->."
            raise self._source.invalid(reason, sign.start_pos)

    def _describe(self, name: str, key: Token, value: Token | None) -> None:
        mark, text = _MARKS.get(key), _unquoted(value or "")
        if mark == "selected":
            raise self._source.unsupported(name, "selects the sample", key.start_pos)
        if mark == "latent":
            self._latent.append(name)
        elif mark and self._roles.setdefault(name, mark) != mark:
            reason = f"{name} is marked both {self._roles[name]} and {mark}."
            raise self._source.invalid(reason, key.start_pos)
        elif key == "label":
            self._titles[name] = text
        elif key == "pos":
            if not (found := _POSITION.fullmatch(text)):
                raise self._source.error('A position is two numbers: pos="1.5,2".', key.start_pos)
            self._places[name] = float(found[1]), float(found[2])

    def model(self) -> BayesNet:
        self._source.refuse_cycles(self._parents)
        meta = Metadata(positions=_in_pixels(self._places), titles=self._titles, roles=self._roles)
        return BayesNet(
            dict.fromkeys(self._parents),
            {child: list(parents) for child, parents in self._parents.items()},
            confounded=self._confounded,
            unobserved=self._latent,
            meta=meta,
        )


def _in_pixels(places: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
    points = np.array(list(places.values())).reshape(-1, 2)
    if len(places) < 2 or (extent := np.ptp(points, axis=0)).max() >= _FEWEST_PIXELS:
        return places
    room = _ROOM_PER_NODE * len(places) ** 0.5
    points = ((points - points.min(axis=0)) * room / np.where(extent, extent, 1)).round()
    return {name: (x, y) for name, (x, y) in zip(places, points.tolist(), strict=True)}


def write(contents: Contents) -> Exported:
    net, lines = cast(BayesNet, contents.model), ["dag {"]
    if not net.variables:
        raise ModelError("A model with no variables cannot be saved for dagitty.")
    meta, names = net.meta, identifiers(net.variables, _WRITABLE)
    spelt = {name: _spelt(names[name]) for name in names}
    for name in net.variables:
        marks = ["latent"] * (name in net.unobserved)
        marks += [meta.roles[name]] if name in meta.roles else []
        if title := " ".join(meta.titles.get(name, "").split()).rstrip("\\"):
            marks.append(f"label={_spelt(title)}")
        if name in meta.positions:
            marks.append('pos="{:.3f},{:.3f}"'.format(*meta.positions[name]))
        lines.append(spelt[name] + f" [{','.join(marks)}]" * bool(marks))
    lines += [f"{spelt[parent]} -> {spelt[child]}" for parent, child in net.arcs]
    lines += [f"{spelt[first]} <-> {spelt[second]}" for first, second in net.confounded]
    renamed = listing(f"{name!r} as {alias}" for name, alias in names.items() if name != alias)
    return Exported("\n".join([*lines, "}", ""]), (f"Written {renamed}.",) * bool(renamed))


def _unquoted(word: str) -> str:
    return word[1:-1].replace('\\"', '"') if word.startswith('"') else str(word)


def _spelt(name: str) -> str:
    return name if re.fullmatch(r"[0-9a-zA-Z_.]+", name) else '"' + name.replace('"', '\\"') + '"'
