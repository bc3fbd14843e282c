"""Placing nodes. Graphviz is given numbers and sizes only, never a user's text."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import chain, count, product
from threading import Lock

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.views.packing import packed, tangles
from pgm_widgets.views.scene import Edge, Frame, Node, NodeId, Positions, Scene
from pgm_widgets.views.stress_layout import stress_layout

_POINTS_PER_INCH = 72
_GAP = 24
# The shape of a usual canvas, to choose between layers that run down and across.
_CANVAS = np.array([900, 560])
# The share of a frame in which a drawing is seen at its full size.
_AT_FULL_SIZE = 0.78
_MOST_PACKED = 130
_MOST_AIRY, _MOST_SPRUNG, _MOST_LAYERED_EDGES, _LONGEST_RIBBON = 12, 150, 500, 6
# The side of the squares by which placed nodes are looked up, in pixels.
_SQUARE = 200
# The lattice cells to try, in all and for each node, before a crowd is spread out by rank.
_PROBES, _PROBES_PER_NODE = 200_000, 50
# Graphviz keeps global state.
_graphviz_lock = Lock()


def arrange(
    nodes: Collection[Node],
    edges: Collection[Edge],
    layered: bool = True,
    frame: Frame | None = None,
    stays_near: bool = False,
) -> Scene:
    """Place the nodes in layers along the edges, or as if the edges were springs.

    Given a `frame`, nodes leave their layers where that is the only way to fit it. With
    `stays_near` they then keep close to the places that they have.
    """
    scene = Scene(nodes, edges)
    if not nodes:
        return scene
    sizes = scene.boxes[:, 2:]
    canvas = _CANVAS if frame is None else np.array(frame) * _AT_FULL_SIZE
    ends = [(scene.indices[edge.source], scene.indices[edge.target]) for edge in edges]
    centres = None if edges else _in_rows(sizes)
    if edges and layered and max(len(nodes), len(edges)) <= _MOST_LAYERED_EDGES:
        arcs = [pair for pair, edge in zip(ends, edges, strict=True) if not edge.two_headed]
        centres = _in_layers(sizes, arcs or ends, canvas)
    if centres is None and len(nodes) <= _MOST_SPRUNG:
        centres = _by_springs(sizes, ends, canvas)
    if frame and centres is not None and can_be_packed(scene):
        pairs = np.array(ends, np.int64).reshape(-1, 2)
        near = scene.boxes[:, :2] if stays_near else None
        centres = _repacked(sizes, pairs, centres, np.array(frame), layered, near)
    if centres is None:
        centres = _on_lattice(sizes, stress_layout(len(nodes), ends))
    centres = (centres - (centres - sizes / 2).min(axis=0)).round()
    return scene.moved(dict(zip(scene.indices, centres.tolist(), strict=True)))


def can_be_packed(scene: Scene) -> bool:
    return 1 < max(len(scene.nodes), len(scene.edges) / 3) <= _MOST_PACKED


def arrange_around(nodes: Collection[Node], edges: Collection[Edge], fixed: Positions) -> Scene:
    """Keep the `fixed` nodes, and put each other one in free space near its neighbours."""
    placed = {node.id: node.at(*fixed[node.id]) for node in nodes if node.id in fixed}
    neighbours: dict[NodeId, list[NodeId]] = defaultdict(list)
    for edge in edges:
        neighbours[edge.source].append(edge.target)
        neighbours[edge.target].append(edge.source)
    middle = np.mean([(node.x, node.y) for node in placed.values()], axis=0)
    occupants: dict[tuple[int, int], list[Node]] = defaultdict(list)
    for node in placed.values():
        for square in _squares(node.x, node.y, node.width, node.height):
            occupants[square].append(node)

    def is_free(node: Node, x: float, y: float) -> bool:
        gaps = 2 * min(_GAP, node.height / 2)
        width, height = node.width + gaps, node.height + gaps
        return all(
            2 * abs(other.x - x) >= other.width + width
            or 2 * abs(other.y - y) >= other.height + height
            for square in _squares(x, y, width, height)
            for other in occupants[square]
        )

    # A search goes on from where the last one like it ended, since no space has come free.
    searches: dict[tuple[float, ...], Iterator[tuple[int, int]]] = defaultdict(_spiral)
    free = (node for node in nodes if node.id not in fixed)
    for node in sorted(free, key=lambda node: -len(neighbours[node.id])):
        near = [placed[other] for other in neighbours[node.id] if other in placed]
        x, y = np.mean([(other.x, other.y) for other in near] or [middle], axis=0).round().tolist()
        if node.shape == "square" and len(near) == 1:
            y -= near[0].height / 2 + _GAP + node.height / 2
        stride, search = min(node.height, 40), searches[x, y, node.width, node.height]
        centres = ((x + dx * stride, y + dy * stride) for dx, dy in search)
        x, y = next(centre for centre in centres if is_free(node, *centre))
        placed[node.id] = node.at(x, y)
        for square in _squares(x, y, node.width, node.height):
            occupants[square].append(placed[node.id])
    return Scene([placed[node.id] for node in nodes], edges)


def _squares(x: float, y: float, width: float, height: float) -> Iterator[tuple[int, int]]:
    """The squares of the plane that a box with this centre touches."""

    def span(centre: float, length: float) -> range:
        first, last = (centre - length / 2) // _SQUARE, (centre + length / 2) // _SQUARE
        return range(int(first), int(last) + 1)

    return product(span(x, width), span(y, height))


def spreading(scene: Scene) -> float:
    """By how much to scale positions that were chosen for smaller nodes, so that few overlap."""
    needs = _crowding(scene.boxes[:, :2], scene.boxes[:, 2:])
    return min(float(np.quantile(needs, 0.95, method="higher")), 5.0)


def overlaps(scene: Scene) -> bool:
    centres, sizes = scene.boxes[:, :2], scene.boxes[:, 2:]
    meet = 2 * np.abs(centres - centres[:, None]) < sizes + sizes[:, None]
    return int(meet.all(axis=2).sum()) > len(centres)


def _repacked(
    sizes: Floats, ends: Ints, centres: Floats, frame: Floats, downwards: bool, near: Floats | None
) -> Floats:
    """Layers and springs show a graph's order, so they stay if they fit and are not tangled."""
    fits = (_extent(centres, sizes) <= frame).all()
    bearable = (tangles(sizes, ends, centres, downwards) - 4) / 2 if fits else np.inf
    if bearable <= 0:
        return centres
    other = packed(sizes, ends, frame, downwards, near)
    return other if tangles(sizes, ends, other, downwards) < bearable else centres


def _in_rows(sizes: Floats) -> Floats:
    cell = sizes.max(axis=0) + _GAP
    columns = max(4, round((len(sizes) * 2 * cell[1] / cell[0]) ** 0.5))
    return np.column_stack(np.divmod(np.arange(len(sizes)), columns)[::-1]) * cell


def _in_layers(sizes: Floats, ends: list[tuple[int, int]], canvas: Floats) -> Floats | None:
    """None where the layers of a large graph make a ribbon, in which neighbours are far apart."""
    spacing = (
        "nodesep=0.35 ranksep=0.55" if len(sizes) <= _MOST_AIRY else "nodesep=0.2 ranksep=0.36"
    )
    effort = "" if len(sizes) <= _MOST_SPRUNG else "nslimit=2 mclimit=0.3"
    down = _graphviz("dot", f"{spacing} {effort}", sizes, ends)
    if len(sizes) > _MOST_SPRUNG:
        extent = np.ptp(down, axis=0) + sizes.max(axis=0)
        return down if extent.max() < _LONGEST_RIBBON * extent.min() else None
    across = _graphviz("dot", f"{spacing} rankdir=LR", sizes, ends)
    return across if _fit(across, sizes, canvas) > 1.1 * _fit(down, sizes, canvas) else down


def _by_springs(sizes: Floats, ends: list[tuple[int, int]], canvas: Floats) -> Floats:
    radii = np.hypot(*sizes.T) / 2
    lengths = [(radii[a] + radii[b] + _GAP) / _POINTS_PER_INCH for a, b in ends]
    centres = _graphviz("neato", "mode=sgd start=1", sizes, ends, lengths)
    # Springs leave the rotation free: take the one that fits best once nothing overlaps.
    angles = np.radians(np.arange(0, 180, 15))
    turned = (centres @ [[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]] for a in angles)
    spread = (places * _crowding(places, sizes).max() for places in turned)
    best = max(spread, key=lambda places: _fit(places, sizes, canvas, np.inf))
    return max(
        best, _on_lattice(sizes, centres), key=lambda places: _fit(places, sizes, canvas, 0.7)
    )


def _crowding(centres: Floats, sizes: Floats) -> Floats:
    """For each node, the scaling of all positions that would clear it of the others."""
    needs = []
    for centre, size in zip(centres, sizes, strict=True):
        apart = (np.abs(centres - centre) / ((sizes + size) / 2 + _GAP / 2)).max(axis=1)
        needs.append(1 / apart[apart > 0].min(initial=1))
    return np.array(needs)


def _on_lattice(sizes: Floats, centres: Floats) -> Floats:
    """Remove overlaps, by moving each node to the nearest free cell of a half-empty lattice."""
    cell = sizes.max(axis=0) + _GAP
    shape = _CANVAS / cell
    shape *= ((3 if len(centres) > _MOST_SPRUNG else 1.8) * len(centres) / shape.prod()) ** 0.5
    wanted = (centres * shape / (np.ptp(centres, axis=0) + 1)).round().astype(int)
    taken: dict[tuple[int, int], None] = {}
    searches: dict[tuple[int, int], Iterator[tuple[int, int]]] = defaultdict(_spiral)
    probes_left = _PROBES + _PROBES_PER_NODE * len(centres)
    for x, y in wanted.tolist():
        for dx, dy in searches[x, y]:
            probes_left -= 1
            if (x + dx, y + dy) not in taken:
                taken[x + dx, y + dy] = None
                break
        if probes_left < 0:
            return _by_rank(centres, int(shape[1] / 1.5) + 1) * cell * 1.5
    return np.array(list(taken)) * cell


def _by_rank(centres: Floats, rows: int) -> Floats:
    """Cells in full columns, which keep the order from left to right, and from top to bottom."""
    columns = centres[:, 0].argsort(kind="stable").argsort() // rows
    places = np.lexsort([centres[:, 1], columns]).argsort()
    return np.column_stack([columns, places % rows]).astype(float)


def _spiral() -> Iterator[tuple[int, int]]:
    """The points of the plane's lattice, in rings about the origin."""
    return chain.from_iterable(map(_ring, count()))


@lru_cache(128)
def _ring(radius: int) -> list[tuple[int, int]]:
    steps = sorted(range(-radius + 1, radius + 1), key=abs)
    sides = (((at, radius), (radius, -at), (-radius, at), (-at, -radius)) for at in steps)
    return list(chain(*sides)) or [(0, 0)]


def _fit(centres: Floats, sizes: Floats, canvas: Floats, most: float = 1.0) -> float:
    """The magnification at which the drawing fills `canvas`, up to `most`."""
    return min(most, *(canvas / _extent(centres, sizes)))


def _extent(centres: Floats, sizes: Floats) -> Floats:
    return (centres + sizes / 2).max(axis=0) - (centres - sizes / 2).min(axis=0)


def _graphviz(
    program: str,
    options: str,
    sizes: Floats,
    ends: list[tuple[int, int]],
    lengths: list[float] | None = None,
) -> Floats:
    import pygraphviz

    lines = [f'digraph {{ graph [splines=none {options}] node [shape=box fixedsize=true label=""]']
    for index, (width, height) in enumerate(sizes / _POINTS_PER_INCH):
        lines.append(f"{index} [width={width:.3f} height={height:.3f}]")
    for (source, target), length in zip(ends, lengths or [1.0] * len(ends), strict=True):
        lines.append(f"{source} -> {target} [len={length:.3f}]")
    with _graphviz_lock:
        graph = pygraphviz.AGraph(string="\n".join([*lines, "}"]))
        graph.layout(program)
        places = [graph.get_node(index).attr["pos"].split(",") for index in range(len(sizes))]
    return np.array(places, float) * [1, -1]
