"""What the page reads. Blocks are JSON, with their callbacks kept behind in the kernel.

The canvas is sent as a scene once, and then only as numbers, in binary.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import is_dataclass
from math import isfinite
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.views.blocks import Block, Custom, Formula, Option, Plot, Select, Table, cell_text
from pgm_widgets.views.figures.style import PALETTE
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.looks import looks
from pgm_widgets.views.routing import bends, edge_bends
from pgm_widgets.views.scene import MOST_STATES, Bars, Marks, Node, NodeId, Scene
from pgm_widgets.widgets.shell.part import AnyScene

Callbacks = dict[str, Callable[..., object]]
State = dict[str, Any] | None

# Most fields hold one of these, and a toolbar's are encoded at every click.
_AS_THEY_ARE = {str, bool, int, NoneType}
_NODE_FORM = attrgetter(
    "shape", "states", "width", "height", "compact", "dashed", "kind", "continuous"
)
_LIBRARIES: dict[type, str] = {Plot: "plotly", Formula: "katex"}


def plain_data(value: Any) -> Any:
    """Nested containers and arrays as JSON, in which a number that is not finite is null."""
    if value is None or isinstance(value, str | bytes | int):
        return value
    if isinstance(value, float):
        return float(value) if isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain_data(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub":
        finite = np.isfinite(value)
        return (value if finite.all() else np.where(finite, value, None)).tolist()  # type: ignore[call-overload]
    return plain_data(value.tolist()) if hasattr(value, "tolist") else str(value)


class Encoder:
    """Encodes one region of the card, and holds that region's callbacks by id.

    An id comes from the control's label, so a click that was on its way while the card changed
    reaches the same control or none.
    """

    def __init__(self, region: str) -> None:
        self._region = region
        self.callbacks: Callbacks = {}
        self.libraries: set[str] = set()

    def encode(self, thing: Any) -> Any:
        if isinstance(thing, list | tuple):
            return [self.encode(item) for item in thing]
        if not is_dataclass(thing):
            return plain_data(thing)
        encoded: dict[str, Any] = {}
        if isinstance(thing, Block):
            encoded["kind"] = type(thing).__name__
        if type(thing) in _LIBRARIES:
            self.libraries.add(_LIBRARIES[type(thing)])
        for name, value in _fields(thing).items():
            if type(value) in _AS_THEY_ARE:
                encoded[name] = value
            elif callable(value):
                encoded["id"] = self._register(getattr(thing, "label", "plot"), value)
            else:
                encoded[name] = self.encode(value)
        return encoded

    def _register(self, label: str, callback: Callable[..., object]) -> str:
        key = f"{self._region}/{label}"
        while key in self.callbacks:
            key += "'"
        self.callbacks[key] = callback
        return key


def _fields(thing: Any) -> dict[str, Any]:
    fields = dict(vars(thing))
    match thing:
        case Plot():
            data, layout = thing.parts()
            fields["figure"] = {"data": data, "layout": {"colorway": PALETTE} | layout}
        case Custom():
            del fields["svg"], fields["still"]
        case Select():
            fields["options"] = [
                option if isinstance(option, Option) else Option(option) for option in thing.options
            ]
        case Table():
            fields["rows"] = [list(map(cell_text, row)) for row in thing.rows]
    return fields


def scene_state(scene: AnyScene | None) -> State:
    match scene:
        case Scene():
            return {"kind": "graph", **_nodes_state(scene), **_edges_state(scene)}
        case GridScene():
            shape = {"rows": scene.rows, "columns": scene.columns}
            legend = {"states": scene.states, "colours": scene.swatches}
            return {"kind": "grid", "name": scene.name, **shape, **legend}
        case Custom():
            return {"kind": "custom", "type": scene.type, "data": plain_data(scene.data)}
    return None


def bars_state(scene: AnyScene | None, bars: Bars | None, marks: Marks) -> State:
    if isinstance(scene, GridScene):
        return _grid_bars(scene, bars, marks)
    if not isinstance(scene, Scene) or bars is None:
        return None

    def rows(values: Floats | None) -> bytes | None:
        return None if values is None else scene.gather(bars.domain, values).astype("<f8").tobytes()

    vectors = {"probs": rows(bars.probs), "priors": rows(bars.priors), "errors": rows(bars.errors)}
    if bars.densities and scene.continuous:
        numbers, heights = bars.densities.curves(scene.continuous)
        vectors |= {"readings": numbers.astype("<f8").tobytes(), "heights": heights.tobytes()}
    return {**vectors, "percentages": bars.percentages, "stale": bars.stale}


def _grid_bars(scene: GridScene, bars: Bars | None, marks: Marks) -> State:
    probs, percentages = scene.probabilities(bars), bars is not None and bars.percentages
    if bars and not (percentages or marks.states) and probs.sum() == len(probs):
        # The page colours a whole assignment by itself, from less than a third of the bytes.
        best = np.flatnonzero(probs > 0) % probs.shape[1]
        return {"best": best.astype("<u2").tobytes(), "percentages": False}
    probs = np.nan_to_num(probs)
    best = probs.argmax(axis=1)
    chance = np.take_along_axis(probs, best[:, None], axis=1)
    return {
        "pixels": scene.pixels(bars, marks.states).tobytes(),
        "best": best.astype("<u2").tobytes(),
        "permille": (chance * 1000).round().astype("<u2").tobytes(),
        "percentages": percentages,
    }


def marks_state(scene: AnyScene | None, marks: Marks, selection: Collection[NodeId]) -> State:
    if isinstance(scene, GridScene):
        return {
            "findings": scene.codes(marks.findings).astype("<i2").tobytes(),
            "lit": scene.cells([*marks.lit, *marks.marked]),
            "conflicting": scene.cells(marks.conflicting),
            "selected": scene.cells(selection),
        }
    if not isinstance(scene, Scene):
        return None
    found = looks(scene, marks)

    def routed(pairs: list[tuple[int, int]]) -> list[dict[str, float]]:
        curves = zip(pairs, bends(scene, pairs), strict=True)
        return [{"source": a, "target": b, "bend": bend} for (a, b), bend in curves]

    return {
        "nodes": {str(index): vars(look) for index, look in found.nodes.items()},
        "edges": {str(index): style for index, style in found.edges.items()},
        "added": routed(found.added),
        "arrows": routed(found.arrows),
        "selection": [node for node in selection if node in scene.indices],
    }


def _nodes_state(scene: Scene) -> dict[str, Any]:
    """Thousands of nodes have a few forms between them, and each form is sent once."""
    forms: dict[tuple[Any, ...], tuple[int, Node]] = {}
    nodes = []
    for node in scene.nodes:
        form = forms.setdefault(_NODE_FORM(node), (len(forms), node))[0]
        words = {"id": node.id, "label": node.label, "title": node.title, "detail": node.detail}
        nodes.append(words | {"x": node.x, "y": node.y, "form": form})
    return {"nodes": nodes, "nodeForms": [_form_state(node) for _, node in forms.values()]}


def _edges_state(scene: Scene) -> dict[str, Any]:
    """Three numbers an edge: its source, its target and its form."""
    forms: dict[tuple[Any, ...], int] = {}
    numbers: list[int] = []
    for edge, bend in zip(scene.edges, edge_bends(scene), strict=True):
        form = edge.directed, edge.label, edge.dashed, float(edge.weight), edge.two_headed, bend
        numbers += scene.indices[edge.source], scene.indices[edge.target]
        numbers.append(forms.setdefault(form, len(forms)))
    names = "directed", "label", "dashed", "weight", "two_headed", "bend"
    return {"edges": numbers, "edgeForms": [dict(zip(names, form, strict=True)) for form in forms]}


def _form_state(node: Node) -> dict[str, Any]:
    names = "shape", "width", "height", "compact", "shown", "bar", "dashed", "kind"
    return {name: getattr(node, name) for name in names} | {
        "states": node.states[:MOST_STATES],
        "outline": node.outline,
        "count": len(node.states),
        "rows": node.row_labels,
        "header": node.measures.header,
        "padding": node.measures.padding,
        "rowTop": node.row_top(0),
        "rowHeight": node.measures.row,
        "percentageRight": node.percentage_right,
        "plot": node.plot if node.continuous and node.shape == "bars" else None,
        "quantities": node.quantities and node.quantities._asdict(),
    }
