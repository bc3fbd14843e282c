"""Tetrad's text for graphs, in which many known graphs are published. It has no numbers.

Graph Nodes:
A;B;(L)

Graph Edges:
1. A --> B
"""

import re

from pgm_widgets.core.errors import suggestion
from pgm_widgets.io.formats.catalog import Contents
from pgm_widgets.io.formats.source import Source
from pgm_widgets.models.directed import BayesNet

_OPENING = re.compile(r"\s*+Graph Nodes:(?P<names>.*?)^[ \t]*+Graph Edges:", re.I | re.M | re.S)
# Scores and lists of triples may follow, each under a heading.
_HEADING = re.compile(r"^[ \t]*+[A-Za-z][^\n>]*:[ \t]*+$", re.M)
_LINE = re.compile(r"\S.*")
_EDGE = re.compile(r"(?:\d+\.\s++)?(\S++)\s++([<o-]-[>o-])\s++(\S++)")


def read(source: Source) -> Contents:
    text = source.text
    if not (opening := _OPENING.match(text)):
        raise source.error("Expected the headings 'Graph Nodes:' and 'Graph Edges:'.", 0)
    listed = re.findall(r"[^\s;,]+", opening["names"])
    latent = {name: name[1:-1] for name in listed if re.fullmatch(r"\(.+\)", name)}
    # Each variable's parents, with the place of the arc.
    parents: dict[str, dict[str, int]] = {latent.get(name, name): {} for name in listed}
    confounded = []
    end = _HEADING.search(text, opening.end())
    for line in _LINE.finditer(text, opening.end(), end.start() if end else len(text)):
        at = line.start()
        if not (edge := _EDGE.match(line[0])):
            raise source.error("Expected an edge, as in '1. A --> B'.", at)
        first, sign, second = edge.groups()
        for name in {first, second} - parents.keys():
            raise source.invalid(f"There is no node {name!r}.{suggestion(name, parents)}", at)
        if first == second:
            raise source.invalid(f"{first} {sign} {second} joins a variable to itself.", at)
        if sign == "<->":
            confounded.append((first, second))
        elif sign == "-->":
            parents[second][first] = at
        elif sign == "<--":
            parents[first][second] = at
        else:
            reason = f"{first} {sign} {second} has no settled direction. A graph takes --> and <->."
            raise source.invalid(reason, at)
    source.refuse_cycles(parents)
    graph = {child: list(above) for child, above in parents.items()}
    hidden = list(latent.values())
    return Contents(BayesNet(dict.fromkeys(graph), graph, confounded=confounded, unobserved=hidden))
