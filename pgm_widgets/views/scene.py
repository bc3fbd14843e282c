"""What a canvas draws: placed nodes and edges, the numbers on them, and their decorations."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.domain import Domain, starts
from pgm_widgets.core.quantities import Quantities, quantities_of
from pgm_widgets.core.results import IndexedMostProbable, MostProbable
from pgm_widgets.views.densities import Densities, Spreads
from pgm_widgets.views.lettering import shortened, text_width

if TYPE_CHECKING:
    from pgm_widgets.views.steps.explanation import Explanation

# A variable's name, a factor's position in its model, or any other text.
NodeId = str | int
NodeKind = Literal["", "decision", "utility"]
Pair = tuple[NodeId, NodeId]
Positions = Mapping[NodeId, tuple[float, float]]
# Left, top, width and height.
Box = tuple[float, float, float, float]

# The width and height of a scene that a canvas shows whole, with no text under 10 px.
Frame = tuple[float, float]
# Beside Lab's file browser, in a 1440 x 900 window.
USUAL_FRAME = 1150.0, 770.0

MOST_STATES = 100
_ALL_BUT_NEVER = 1e-9
# The rows that a folded node shows.
_FOLDED_ROWS = 8
# How far a hexagon's points stand out, and how much wider than a percentage a utility may be.
POINT, _LONGER_AMOUNT = 12, 22
_PLATE_ROOM = 13
_PERCENTAGE, _BAR, _BOLD = 42, 60, 1.08
# Of a continuous node, roomy and compact: its least width, and the heights of its plot and axis.
_DENSITY_SIZES = (156, 38, 14), (92, 17, 0)


class Measures(NamedTuple):
    """Of a bar-chart node, in pixels. One with more than `most_rows` states is folded."""

    header: int
    row: int
    padding: int
    widest_title: int
    widest_state: int
    most_rows: int


_ROOMY = Measures(24, 18, 7, 220, 130, 24)
# A compact node's bars lie behind its text.
_COMPACT = Measures(17, 15, 4, 170, 130, 12)


@lru_cache(4096)
def _rows(states: tuple[str, ...], widest: float) -> tuple[tuple[str, ...], float]:
    """The labels, and the width of the longest. Many nodes have the same states."""
    labels = tuple(shortened(state, widest) for state in states)
    return labels, max(map(text_width, labels), default=0)


@dataclass(frozen=True)
class Node:
    """A shape centred on (x, y), as large as its text needs."""

    id: NodeId
    label: str
    shape: Literal["bars", "ellipse", "box", "square"] = "bars"
    states: tuple[str, ...] = ()
    # A second line in a box or an ellipse; elsewhere, a tooltip.
    detail: str = ""
    x: float = 0.0
    y: float = 0.0
    compact: bool = False
    # An unobserved variable's rim.
    dashed: bool = False
    # A decision has square corners. A utility is a box drawn as a hexagon.
    kind: NodeKind = ""
    # In the place of states, it has a row for its mean and spread, and a plot of its density.
    continuous: bool = False

    @property
    def measures(self) -> Measures:
        return _COMPACT if self.compact else _ROOMY

    @property
    def title(self) -> str:
        return shortened(self.label, self.measures.widest_title)

    @property
    def lines(self) -> list[str]:
        """Its words where it is drawn without bars."""
        has_detail = self.detail and self.shape in ("ellipse", "box") and self.kind != "utility"
        return [] if self.shape == "square" else [self.label, *[self.detail] * bool(has_detail)]

    @property
    def row_labels(self) -> tuple[str, ...]:
        return _rows(self.states[:MOST_STATES], self.measures.widest_state)[0]

    @property
    def shown(self) -> int:
        """How many states have a row. If not all, they are the likeliest, above a footer."""
        return _FOLDED_ROWS if len(self.states) > self.measures.most_rows else len(self.states)

    @property
    def quantities(self) -> Quantities | None:
        """What its states stand for, if it has a row for their mean. Of 0 and 1, a bar says it."""
        # Nodes are compact where a network would not otherwise fit, so they have no row to spare.
        if self.kind or self.compact or len(self.states) > MOST_STATES:
            return None
        return None if set(self.states) == {"0", "1"} else quantities_of(tuple(self.states))

    @property
    def plot(self) -> Box:
        """Where a continuous node's curves are drawn."""
        padding, height = self.measures.padding, _DENSITY_SIZES[self.compact][1]
        return padding, self.row_top(1), self.width - 2 * padding, height

    @cached_property
    def width(self) -> float:
        title = text_width(self.title) * _BOLD
        if self.shape == "square":
            return 18
        if self.shape == "bars":
            padding = self.measures.padding
            if self.continuous:
                return round(max(title + 2 * padding, _DENSITY_SIZES[self.compact][0]))
            row = _rows(self.states[:MOST_STATES], self.measures.widest_state)[1]
            row += _PERCENTAGE + padding
            if self.kind:
                title, row = title + _LONGER_AMOUNT, row + _LONGER_AMOUNT
            row = max(row, 80) if self.compact else row + _BAR
            return round(max(title, row) + 2 * padding)
        text = max(title, text_width(self.detail))
        if self.kind == "utility":
            return round(text + 2 * POINT + 14)
        return round(max(40, text * 1.15 + 24 if self.shape == "ellipse" else text + 20))

    @cached_property
    def height(self) -> float:
        if self.shape == "bars":
            if self.continuous:
                return self.row_top(1) + sum(_DENSITY_SIZES[self.compact][1:]) + 3
            rows = self.shown + (self.shown < len(self.states)) + bool(self.quantities)
            return self.row_top(rows) + (1 if self.compact else 3)
        return 18 if self.shape == "square" else 48 if self.detail else 34

    @property
    def outline(self) -> str:
        """Its rim as an SVG path from its top left corner, for the page and for pictures alike."""
        width, height = self.width, self.height
        if self.kind == "utility":
            right, middle = width - POINT, height / 2
            return f"M{POINT},0H{right}L{width},{middle:g} {right},{height}H{POINT}L0,{middle:g}Z"
        radius = 0 if self.kind else 1 if self.shape == "square" else 4
        x, y = (width / 2, height / 2) if self.shape == "ellipse" else (radius, radius)
        turn, right, bottom = f"A{x:g},{y:g} 0 0 1", width - x, height - y
        return (
            f"M{x:g},0H{right:g}{turn} {width},{y:g}V{bottom:g}{turn} {right:g},{height}"
            f"H{x:g}{turn} 0,{bottom:g}V{y:g}{turn} {x:g},0Z"
        )

    def row_top(self, row: int) -> float:
        return self.measures.header + (1 if self.compact else 3) + row * self.measures.row

    @property
    def bar(self) -> tuple[float, float, float, float]:
        """The left, top, width and height of a full bar, within its row."""
        if self.compact:
            return 1, 0.5, self.width - 2, self.measures.row - 1
        return self.width - self.measures.padding - _BAR, 4, _BAR, 10

    @property
    def percentage_right(self) -> float:
        return self.width - self.measures.padding if self.compact else self.bar[0] - 5

    def at(self, x: float, y: float) -> "Node":
        if (x, y) == (self.x, self.y):
            return self
        # Unlike `replace`, this keeps the measurements that have been made.
        moved = object.__new__(type(self))
        vars(moved).update(vars(self), x=float(x), y=float(y))
        return moved


@dataclass(frozen=True)
class Edge:
    source: NodeId
    target: NodeId
    directed: bool = False
    label: str = ""
    dashed: bool = False
    weight: float = 1.0
    # A hidden common cause. It bows aside, since an arc may join the same pair.
    two_headed: bool = False


@dataclass(frozen=True)
class Plate:
    """A frame around nodes that are repeated, in a still figure. `label` says how often."""

    label: str
    members: tuple[NodeId, ...]


@dataclass(frozen=True, eq=False)
class Scene:
    nodes: Collection[Node]
    edges: Collection[Edge] = ()
    # Edges do not bulge out of this.
    frame: Frame = USUAL_FRAME
    plates: Collection[Plate] = ()

    @cached_property
    def indices(self) -> dict[NodeId, int]:
        return {node.id: index for index, node in enumerate(self.nodes)}

    @cached_property
    def continuous(self) -> tuple[NodeId, ...]:
        """The nodes that show a density."""
        return tuple(node.id for node in self.nodes if node.continuous and node.shape == "bars")

    @property
    def positions(self) -> dict[NodeId, tuple[float, float]]:
        return {node.id: (node.x, node.y) for node in self.nodes}

    @cached_property
    def boxes(self) -> Floats:
        """A row per node: x, y, width, height."""
        boxes = [(node.x, node.y, node.width, node.height) for node in self.nodes]
        return np.array(boxes, float).reshape(-1, 4)

    @property
    def bounds(self) -> Box:
        if not self.nodes:
            return 0.0, 0.0, 1.0, 1.0
        centres, halves = self.boxes[:, :2], self.boxes[:, 2:] / 2
        low, high = (centres - halves).min(axis=0), (centres + halves).max(axis=0)
        return (*low.tolist(), *(high - low).tolist())

    def within(self, window: Box | None) -> list[bool]:
        """For each node, whether any of it lies in `window`."""
        if window is None:
            return [True] * len(self.nodes)
        corner, extent = np.reshape(window, (2, 2))
        gaps = np.abs(self.boxes[:, :2] - corner - extent / 2)
        return (2 * gaps < self.boxes[:, 2:] + extent).all(axis=1).tolist()

    def plate_box(self, plate: Plate) -> Box:
        """With room for the plates within it, and for its label at the bottom."""
        depth = sum(set(other.members) <= set(plate.members) for other in self.plates)
        left, top, width, height = Scene([n for n in self.nodes if n.id in plate.members]).bounds
        room = _PLATE_ROOM * depth
        return left - room, top - room, width + 2 * room, height + 3 * room

    def moved(self, positions: Positions) -> "Scene":
        nodes = [node.at(*positions.get(node.id, (node.x, node.y))) for node in self.nodes]
        return replace(self, nodes=nodes)

    def gather(self, domain: Domain, values: Floats) -> Floats:
        """From an entry per state of `domain` to an entry per row drawn; NaN where it has none."""
        if self._rows.get("domain") is not domain:
            places: list[int] = []
            for node in self.nodes:
                index, count = domain.indices.get(node.id), len(node.row_labels)  # type: ignore[arg-type]
                if index is None or domain.states[index] != tuple(node.states):
                    places += [-1] * count
                else:
                    places += range(domain.state_start[index], domain.state_start[index] + count)
            self._rows.update(domain=domain, places=np.array(places, np.int64))
        return np.append(values, np.nan)[self._rows["places"]]

    @cached_property
    def _rows(self) -> dict[str, Any]:
        return {}


@dataclass(frozen=True, eq=False)
class Bars:
    """Vectors with an entry per state of `domain`. `errors` holds the half-widths of bands."""

    domain: Domain
    probs: Floats
    priors: Floats | None = None
    errors: Floats | None = None
    percentages: bool = True
    # The numbers answer an earlier question, and are drawn pale.
    stale: bool = False
    densities: Densities | None = None

    @classmethod
    def of(
        cls,
        answer: Any,
        priors: Floats | None = None,
        stale: bool = False,
        densities: Densities | None = None,
    ) -> "Bars":
        """Of a posterior. A sampler's has bands, and never the 0% and 100% that mean certainty."""
        probs, errors = answer.probs, getattr(answer, "standard_errors", None)
        if densities is None and hasattr(answer, "find_mixture"):
            densities = Densities(Spreads.of(answer))
        if errors is None:
            return cls(answer.domain, probs, priors, stale=stale, densities=densities)
        is_open = (answer.target.allowed & answer.target.free_states)[: len(probs)]
        probs = np.where(is_open, probs.clip(_ALL_BUT_NEVER, 1 - _ALL_BUT_NEVER), probs)
        return cls(answer.domain, probs, priors, 2 * errors, stale=stale, densities=densities)

    @classmethod
    def of_assignment(cls, domain: Domain, best: MostProbable) -> "Bars":
        """A full bar at each of the best states, and no percentages."""
        probs = np.zeros(domain.state_start[-1])
        if isinstance(best, IndexedMostProbable) and best.domain == domain:
            probs[starts(domain.cardinalities)[:-1] + best.indices] = 1
            return cls(domain, probs, percentages=False)
        states = best.states
        rows = zip(domain.names, domain.states, domain.state_start, strict=False)
        chosen = ((named, states[name], at) for name, named, at in rows if name in states)
        probs[[at + named.index(state) for named, state, at in chosen if named]] = 1
        values = None if all(domain.states) else Densities(Spreads.of_values(domain, states))
        return cls(domain, probs, percentages=False, densities=values)


@dataclass(frozen=True)
class Marks:
    """Decorations. An edge is a pair either way round; whatever is not drawn is passed over."""

    findings: Mapping[str, Any] = field(default_factory=dict)
    lit: Collection[NodeId] = ()
    faded: Collection[NodeId] = ()
    marked: Collection[NodeId] = ()
    conflicting: Collection[NodeId] = ()
    intervened: Collection[NodeId] = ()
    lit_edges: Collection[Pair] = ()
    # Where paths are blocked, and those paths.
    blocking: Collection[NodeId] = ()
    blocked_edges: Collection[Pair] = ()
    lit_two_headed: Collection[Pair] = ()
    faded_edges: Collection[Pair] = ()
    added_edges: Collection[Pair] = ()
    arrows: Collection[Pair] = ()
    # A current sample.
    states: Mapping[str, str] = field(default_factory=dict)
    notes: Mapping[Any, str] = field(default_factory=dict)
    # Expected utilities: in the place of a decision's percentages, or of a utility's `detail`.
    amounts: Mapping[Any, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, step: "Explanation") -> "Marks":
        return cls(
            lit=step.lit,
            faded=step.faded,
            lit_edges=step.lit_edges,
            added_edges=step.added_edges,
            arrows=step.arrows,
            states=step.states,
        )

    def __or__(self, other: "Marks") -> "Marks":
        def merged(mine: Any, theirs: Any) -> Any:
            if not (mine and theirs):
                return mine or theirs
            return {**mine, **theirs} if isinstance(mine, Mapping) else (*mine, *theirs)

        theirs = vars(other)
        return Marks(**{name: merged(mine, theirs[name]) for name, mine in vars(self).items()})


class Diagram(NamedTuple):
    """A graph for a still figure, with no numbers."""

    scene: Scene
    marks: Marks
