"""Marks resolved against a scene: how each node and edge looks, by its index."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import product

from pgm_widgets.views.lettering import text_width
from pgm_widgets.views.scene import Marks, Node, Pair, Scene

_STYLES = ("lit", "faded", "marked", "conflicting", "intervened", "blocking")
_NOTE_HEIGHT, _MOST_PLACED_NOTES = 17, 200


@dataclass
class NodeLook:
    # Any of _STYLES, and "observed" or "weighted".
    styles: list[str] = field(default_factory=list)
    # By row.
    observed: int = -1
    sampled: int = -1
    ruled_out: list[int] = field(default_factory=list)
    note: str = ""
    # The corner by which the note stands.
    note_left: bool = False
    note_below: bool = False
    amounts: Sequence[str] = ()


@dataclass(frozen=True)
class Looks:
    nodes: dict[int, NodeLook]
    # "lit", "blocked" or "faded".
    edges: dict[int, str]
    added: list[tuple[int, int]]
    arrows: list[tuple[int, int]]


def looks(scene: Scene, marks: Marks) -> Looks:
    nodes, indices = list(scene.nodes), scene.indices
    found: dict[int, NodeLook] = defaultdict(NodeLook)
    for style in _STYLES:
        for name in indices.keys() & getattr(marks, style):
            found[indices[name]].styles.append(style)
    for name in marks.findings.keys() & indices.keys():
        _show_finding(found[indices[name]], nodes[indices[name]], marks.findings[str(name)])
    for name in marks.states.keys() & indices.keys():
        look, node, state = found[indices[name]], nodes[indices[name]], marks.states[str(name)]
        look.sampled = _row(node, state)
        if node.continuous and name not in marks.findings:
            look.note = f"drawn: {state}"
    for name in indices.keys() & marks.notes.keys():
        found[indices[name]].note = marks.notes[name]
    for name in indices.keys() & marks.amounts.keys():
        found[indices[name]].amounts = marks.amounts[name]
    _place_notes(scene, {index: look for index, look in found.items() if look.note})

    def drawn(pairs: Collection[Pair]) -> list[tuple[int, int]]:
        return [(indices[a], indices[b]) for a, b in pairs if a in indices and b in indices]

    return Looks(
        dict(found), _edge_styles(scene, marks), drawn(marks.added_edges), drawn(marks.arrows)
    )


def _place_notes(scene: Scene, noted: dict[int, NodeLook]) -> None:
    """Each at the first corner that its node's edges leave clear, so that it hides no arrow."""
    if not 0 < len(noted) <= _MOST_PLACED_NOTES:
        return
    nodes, neighbours = list(scene.nodes), defaultdict(list)
    for edge in scene.edges:
        a, b = scene.indices[edge.source], scene.indices[edge.target]
        neighbours[a].append(nodes[b])
        neighbours[b].append(nodes[a])
    for index, look in noted.items():
        node = nodes[index]
        rays = [(other.x - node.x, other.y - node.y) for other in neighbours[index]]
        crossings = partial(_crossings, node, text_width(look.note), rays)
        look.note_below, look.note_left = min(product((False, True), repeat=2), key=crossings)


def _crossings(
    node: Node, width: float, rays: list[tuple[float, float]], corner: tuple[bool, bool]
) -> int:
    """How many rays from a node's centre pass through a note at this corner."""
    (below, left), right, count = corner, node.width / 2, 0
    for x, y in rays:
        across, away = -x if left else x, y if below else -y
        if away > 0:
            near, far = (across / away * (node.height / 2 + up) for up in (0, _NOTE_HEIGHT))
            count += max(near, far) > right - width - 8 and min(near, far) < right + 4
    return count


def _row(node: Node, state: object) -> int:
    return node.states.index(state) if state in node.states else -1


def _show_finding(look: NodeLook, node: Node, finding: object) -> None:
    if not isinstance(finding, Collection) or isinstance(finding, str):
        look.styles.append("observed")
        look.observed = _row(node, str(finding))
        return
    look.styles.append("weighted")
    if isinstance(finding, Mapping):
        look.note = "soft"
        finding = [state for state, likelihood in finding.items() if likelihood]
    allowed = set(map(str, finding))
    look.ruled_out = [row for row, state in enumerate(node.states) if state not in allowed]


def _edge_styles(scene: Scene, marks: Marks) -> dict[int, str]:
    if not (
        marks.lit_edges
        or marks.blocked_edges
        or marks.lit_two_headed
        or marks.faded_edges
        or marks.faded
    ):
        return {}
    lit, faded = set(map(frozenset, marks.lit_edges)), set(map(frozenset, marks.faded_edges))
    faded_nodes, lit_two_headed = set(marks.faded), set(map(frozenset, marks.lit_two_headed))
    blocked = set(map(frozenset, marks.blocked_edges))
    styles = {}
    for index, edge in enumerate(scene.edges):
        ends = frozenset((edge.source, edge.target))
        if ends in (lit_two_headed if edge.two_headed else lit):
            styles[index] = "lit"
        elif ends in blocked:
            styles[index] = "blocked"
        elif ends in faded or ends & faded_nodes:
            styles[index] = "faded"
    return styles
