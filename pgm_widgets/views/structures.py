"""Still pictures of learnt graphs: beside a reference, and with the strength of each arc."""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from pgm_widgets.views.blocks import Text
from pgm_widgets.views.blocks_svg import heading_svg, stacked
from pgm_widgets.views.layout import arrange
from pgm_widgets.views.outputs import display_with_text
from pgm_widgets.views.pixels import size
from pgm_widgets.views.scene import Edge, Marks, Node, Scene
from pgm_widgets.views.svg import scene_svg

if TYPE_CHECKING:
    from pgm_widgets.learning.structure.averaging import AveragedNetwork
    from pgm_widgets.learning.structure.equivalence import EquivalenceClass, StructureComparison

_MOST_VARIABLES, _MOST_EDGES, _GAP = 150, 400, 30
# Nodes stand this many times as far apart, so that a label does not hide its arc.
_LABEL_ROOM = 1.35
_RING_GAP, _RING_FLATNESS, _LEAST_RADIUS = 26, 0.7, 170.0
# A ring of more variables than this is spaced by their sizes, in so many rounds.
_EVEN_RING, _RING_ROUNDS = 10, 12
_MOST_ON_RING, _DENSE, _THICK = 16, 1.5, 2.0


def pattern_edges(pattern: "EquivalenceClass", dashed: bool = True) -> list[Edge]:
    edges = [Edge(*arc, directed=True) for arc in pattern.directed]
    return edges + [Edge(*edge, dashed=dashed) for edge in pattern.undirected]


def ring_scene(names: Iterable[str], edges: list[Edge]) -> Scene:
    """Variables on a ring, where any arc can come and go without moving them or crossing one."""
    nodes = [Node(name, name, "ellipse") for name in names]
    sizes = np.array([(node.width, node.height) for node in nodes])
    # Neighbours must be this far apart along one axis or the other.
    needed = (sizes + np.roll(sizes, -1, axis=0)) / 2 + _RING_GAP
    shares = np.full(len(nodes), 1 / len(nodes))
    for _ in range(_RING_ROUNDS if len(nodes) > _EVEN_RING else 1):
        angles = 2 * np.pi * (shares.cumsum() - shares) - np.pi
        places = np.column_stack([np.cos(angles), _RING_FLATNESS * np.sin(angles)])
        radii = (needed / (np.abs(places - np.roll(places, -1, axis=0)) + 1e-9)).min(axis=1)
        # Wide names need more of the ring at its top and bottom than at its sides.
        shares *= np.sqrt(radii)
        shares /= shares.sum()
    radius = max(_LEAST_RADIUS, radii.max()) if nodes[1:] else 0.0
    placed = [node.at(*(radius * place).round()) for node, place in zip(nodes, places, strict=True)]
    return Scene(placed, edges)


def _laid_out(names: Iterable[str], edges: list[Edge]) -> Scene | None:
    nodes = [Node(name, name, "ellipse") for name in names]
    is_legible = 0 < len(nodes) <= _MOST_VARIABLES and len(edges) <= _MOST_EDGES
    return arrange(nodes, edges) if is_legible else None


def comparison_picture(compared: "StructureComparison") -> str | None:
    """Both graphs with their nodes in the same places, and the edges that differ lit."""
    found, true = map(pattern_edges, compared.graphs)
    edges = [*true, *(Edge(*arc) for arc in compared.extra)]
    names = dict.fromkeys(str(end) for edge in edges for end in (edge.source, edge.target))
    # In layers, a small dense graph spreads so wide that two side by side cannot be read.
    is_dense = len(names) <= _MOST_ON_RING and len(edges) > _DENSE * len(names)
    if (scene := (ring_scene if is_dense else _laid_out)(names, edges)) is None:
        return None
    marks = Marks(lit_edges=(*compared.extra, *compared.missing))
    turned = set(map(frozenset, compared.misdirected))
    halves = []
    for title, drawn, alone in (
        ("This graph", found, f"{len(compared.extra)} extra"),
        ("The reference", true, f"{len(compared.missing)} missed"),
    ):
        drawn = [
            replace(edge, weight=_THICK) if {edge.source, edge.target} in turned else edge
            for edge in drawn
        ]
        graph = scene_svg(replace(scene, edges=drawn), None, marks)
        words = [Text(title), Text(f"lit: {alone}"), Text(f"thick: {len(turned)} misdirected")]
        halves.append(stacked([heading_svg(None, words, size(graph)[0]), graph]))
    return stacked(halves, _GAP, across=True)


def averaged_picture(averaged: "AveragedNetwork") -> str | None:
    """A stronger arc is thicker. One whose votes are even has no head."""
    edges = []
    for arc, strength in averaged.strengths.items():
        is_even = averaged.directions[arc] == 0.5
        edges.append(Edge(*arc, not is_even, f"{strength:.2f}", is_even, 0.4 + 1.2 * strength**2))
    scene = _laid_out(averaged.model.variables, edges)
    if scene is None:
        return None
    spread = {name: (x * _LABEL_ROOM, y * _LABEL_ROOM) for name, (x, y) in scene.positions.items()}
    return scene_svg(scene.moved(spread))


def display_comparison(compared: "StructureComparison") -> None:
    display_with_text(comparison_picture(compared) if compared.graphs else None, repr(compared))


def display_averaged(averaged: "AveragedNetwork") -> None:
    display_with_text(averaged_picture(averaged), repr(averaged))
