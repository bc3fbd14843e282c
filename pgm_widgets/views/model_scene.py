"""A model's graph as a scene."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from math import prod
from typing import Any, TypeVar

from pgm_widgets.core.errors import ModelError
from pgm_widgets.models.grids import Grid
from pgm_widgets.models.squares import placed_squares
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.views.layout import arrange, arrange_around, can_be_packed, overlaps, spreading
from pgm_widgets.views.scene import (
    USUAL_FRAME,
    Diagram,
    Edge,
    Frame,
    Marks,
    Node,
    NodeId,
    NodeKind,
    Scene,
)

Drawn = TypeVar("Drawn", bound=DiscreteModel)

# Past this many variables a whole graph is too slow to lay out and too dense to read.
MOST_DRAWN = 5000
# The share of a frame that roomy nodes may cover, and more of them than a usual frame then holds.
_ROOMIEST, _MOST_ROOMY = 0.23, 50
# Nodes that cover more of a frame than this cannot be read in it, however they stand.
_FULLEST = 0.7
# Magnifications within a frame: one that fits but for rounding, and one that leaves no wish.
_WHOLE, _AMPLE = 0.997, 1.1
_WORTH_MOVING = 1.15
_DRAWN_KINDS: dict[str, NodeKind] = {"decision": "decision", "utility": "utility"}
# It holds the room in which a card puts the expected value.
_UTILITY_DETAIL = "\N{FIGURE SPACE}utility\N{FIGURE SPACE}"


def model_scene(
    model: DiscreteModel,
    *,
    edges: Iterable[Edge] | None = None,
    factors: bool = False,
    only: Collection[str] | None = None,
    keep: Scene | None = None,
    frame: Frame = USUAL_FRAME,
) -> Scene:
    """A bar chart per variable, joined by the model's own edges unless others are given.

    `factors` draws the factor graph. `only` draws some variables, laid out by themselves.
    Otherwise nodes stand where the model's metadata puts them, or else where they do in `keep`.
    If none has a place, they are laid out to fit `frame`.
    """
    names = model.variables if only is None else sorted(only, key=model.domain.index)
    if keep is None:
        compact = only is None and _overlaps_unless_compact(model)
    else:
        compact = any(node.compact for node in keep.nodes)
    compact = compact or _crowds(map(partial(_node, model), names), frame)
    nodes = [_node(model, name, compact) for name in names]
    bipartite = edges is None and (factors or model.is_bipartite)
    directed = model.is_directed and not bipartite
    links = list(edges or ())
    if bipartite:
        _add_factors(model, nodes, links)
    elif edges is None:
        # An arc into a decision says what is known, not what has an effect.
        links = [
            Edge(a, b, directed=model.mark(a, b) == "->", dashed=model.kind(b) == "decision")
            for a, b in model.edges
        ]
        links += [Edge(*pair, dashed=True, two_headed=True) for pair in model.confounded]
    drawn = {node.id for node in nodes}
    links = [edge for edge in links if edge.source in drawn and edge.target in drawn]

    fixed: dict[NodeId, tuple[float, float]] = {}
    if keep is not None:
        # A factor's number may have passed to another factor, so squares are placed anew.
        fixed |= {name: at for name, at in keep.positions.items() if isinstance(name, str)}
    if only is None:
        fixed |= model.meta.positions.items()
        fixed |= placed_squares(model).items()
    if isinstance(model, Grid) and only is None:
        fixed = _lattice(model, nodes[0], 70 if bipartite else 40) | fixed
    if fixed.keys() & drawn:
        return arrange_around(nodes, links, fixed)
    return arrange(nodes, links, directed or any(edge.directed for edge in links), frame)


def refitted(scene: Scene, frame: Frame) -> Scene:
    """The scene laid out for `frame`, if it is then plainly easier to read; or else as it is."""
    roomy = [replace(node, compact=False) for node in scene.nodes]
    compact = _crowds(roomy, frame)
    nodes = [replace(node, compact=compact and node.shape == "bars") for node in roomy]
    gains_room = not compact and any(node.compact for node in scene.nodes)
    before = _magnification(scene, frame)
    is_hopeless = sum(node.width * node.height for node in nodes) > _FULLEST * prod(frame)
    if is_hopeless or not can_be_packed(scene) or (before >= _AMPLE and not gains_room):
        return scene
    layered = any(edge.directed for edge in scene.edges)
    other = arrange(nodes, scene.edges, layered, frame, stays_near=True)
    after = _magnification(other, frame)
    becomes_legible = after > _WHOLE and (before < _WHOLE or gains_room)
    return other if becomes_legible or after > _WORTH_MOVING * before else scene


def _magnification(scene: Scene, frame: Frame) -> float:
    return min(frame[0] / scene.bounds[2], frame[1] / scene.bounds[3])


def model_diagram(model: Any) -> Diagram:
    """The graph of a model of any family."""
    if diagram := model.family.diagram(model):
        return diagram
    if (count := len(model.variables)) > MOST_DRAWN:
        raise ModelError(f"A graph is drawn for at most {MOST_DRAWN:,} variables, not {count:,}.")
    return Diagram(model_scene(model), Marks())


def with_room(model: Drawn) -> Drawn:
    """The model with its positions spread out, where another tool chose them for small icons."""
    positions = model.meta.positions
    compact = _crowds(map(partial(_node, model), model.variables), USUAL_FRAME)
    nodes = _placed_nodes(model, compact)
    if not 1 < len(nodes) <= MOST_DRAWN or (scale := spreading(Scene(nodes))) <= 1:
        return model
    spread = {name: (round(x * scale), round(y * scale)) for name, (x, y) in positions.items()}
    return model.with_meta(positions=spread)


def _crowds(roomy: Iterable[Node], frame: Frame) -> bool:
    """Whether roomy nodes would leave too little of `frame` for the edges."""
    areas = accumulate(node.width * node.height for node in roomy)
    return any(area > _ROOMIEST * prod(frame) for area in areas)


def _overlaps_unless_compact(model: DiscreteModel) -> bool:
    """Whether the model's positions were chosen for compact nodes, as in a narrow card."""
    if len(model.meta.positions) > _MOST_ROOMY:
        return False
    roomy, compact = (Scene(_placed_nodes(model, compact)) for compact in (False, True))
    return overlaps(roomy) and not overlaps(compact)


def _placed_nodes(model: DiscreteModel, compact: bool) -> list[Node]:
    positions = model.meta.positions.items()
    return [_node(model, name, compact).at(*at) for name, at in positions if name in model.domain]


def _node(model: DiscreteModel, name: str, compact: bool = False) -> Node:
    states, meta = model.states(name), model.meta
    dashed, kind = name in model.unobserved, _DRAWN_KINDS.get(its_kind := model.kind(name), "")
    if kind == "utility":
        return Node(name, name, "box", detail=_UTILITY_DETAIL, kind=kind)
    continuous = its_kind == "continuous"
    if not (states or continuous):
        return Node(name, name, "box" if kind else "ellipse", dashed=dashed, kind=kind)
    about = "\n".join(filter(None, [meta.titles.get(name), meta.comments.get(name)]))
    return Node(name, name, "bars", states, about, 0.0, 0.0, compact, dashed, kind, continuous)


def _add_factors(model: DiscreteModel, nodes: list[Node], edges: list[Edge]) -> None:
    drawn = {node.id for node in nodes}
    for position, scope in enumerate(model.scopes):
        if drawn.issuperset(scope):
            nodes.append(Node(position, model.factor_title(scope), "square"))
            edges += [Edge(position, name) for name in scope]


def _lattice(grid: Grid, cell: Node, gap: float) -> dict[NodeId, tuple[float, float]]:
    places = (divmod(index, grid.shape[1]) for index in range(len(grid.variables)))
    return {
        name: (column * (cell.width + gap), row * (cell.height + gap))
        for name, (row, column) in zip(grid.variables, places, strict=True)
    }
