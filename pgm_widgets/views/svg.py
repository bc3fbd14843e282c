"""Scenes as standalone SVG, in the light theme. The page paints the same shapes."""

import re
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from io import BytesIO
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.views.densities import Reading, spread_text
from pgm_widgets.views.density_paths import density_paths
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.lettering import FONT, text_width
from pgm_widgets.views.looks import NodeLook, looks
from pgm_widgets.views.pixels import size
from pgm_widgets.views.routing import Link, links
from pgm_widgets.views.scene import Bars, Box, Marks, Node, Scene

INK, MUTED, LINE = "#212121", "#616161", "#9e9e9e"
_BAR, _OBSERVED, _ACCENT, _ERROR, _DO = "#1976d2", "#424242", "#d98200", "#d32f2f", "#8e44ad"
# The outline and the fill.
_KIND_COLOURS = {"decision": (_BAR, "#e8f1fb"), "utility": ("#009e73", "#e3f4ef")}
_MARGIN, _LEGEND_ROW = 22, 18
_HEAT_MAP_SIDE, _SKETCH_SIDE = 380, 900
_BLOCKED = "#c9508f"
_TONES = {"plain": MUTED, "lit": _ACCENT, "blocked": _BLOCKED, "faded": "#e0e0e0"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def element(tag: str, inner: str = "", /, **attributes: Any) -> str:
    """`inner` is markup. Underscores in the names of attributes become hyphens."""

    def written(value: Any) -> str:
        return f"{round(value, 1):g}" if isinstance(value, float) else escape(str(value))

    pairs = (
        f' {n.replace("_", "-")}="{written(v)}"' for n, v in attributes.items() if v is not None
    )
    return f"<{tag}{''.join(pairs)}{f'>{inner}</{tag}>' if inner else '/>'}"


def escaped(words: object) -> str:
    return escape(_NOT_XML.sub("", str(words)))


def text(words: object, x: float, y: float, **attributes: Any) -> str:
    markup = escaped(words)
    return markup and element("text", markup, x=x, y=y, **attributes)


def document(
    body: str, left: float, top: float, width: float, height: float, clips: bool = False
) -> str:
    """Clipping matters only inside another picture, and it is slow to render."""
    left, top, width, height = map(round, (left, top, width, height))
    paper = element("rect", x=left, y=top, width=width, height=height, fill="#fff")
    return element(
        "svg",
        paper + body,
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"{left} {top} {width} {height}",
        overflow=None if clips else "visible",
        font_family=FONT,
        font_size=12,
        fill=INK,
    )


def percentage(probability: float) -> str:
    """Only certainty reads as 0% or 100%.

    >>> [percentage(p) for p in (0, 1e-9, 0.70793, 0.99999, 1)]
    ['0%', '<0.1%', '70.8%', '>99.9%', '100%']
    """
    if probability <= 0 or probability >= 1 - 1e-12:
        return f"{probability:.0%}"
    return (
        "<0.1%"
        if probability < 5e-4
        else ">99.9%"
        if probability >= 0.9995
        else f"{probability:.1%}"
    )


def scene_svg(
    scene: Scene | GridScene,
    bars: Bars | None = None,
    marks: Marks | None = None,
    window: Box | None = None,
) -> str:
    """`window` is the part to draw: of a graph in pixels, and of a grid in cells."""
    marks = marks or Marks()
    if isinstance(scene, GridScene):
        return _heat_map(scene, bars, marks, window)
    nodes, found = list(scene.nodes), looks(scene, marks)
    lines, plates = links(scene, found), [scene.plate_box(plate) for plate in scene.plates]
    shapes = [_plate(plate.label, box) for plate, box in zip(scene.plates, plates, strict=True)]
    shapes += [*map(_curve, lines), *(_edge_label(link) for link in lines if link.label)]
    is_seen = scene.within(window)

    counts = [len(node.row_labels) for node in nodes]
    vectors = [None] * 3 if bars is None else [bars.probs, bars.priors, bars.errors]
    numbers = np.full((sum(counts), 3), np.nan)
    for column, vector in enumerate(vectors):
        if bars is not None and vector is not None:
            numbers[:, column] = scene.gather(bars.domain, vector)
    percentages = bars is not None and bars.percentages
    curves = {}
    if bars is not None and bars.densities and scene.continuous:
        drawn = zip(*bars.densities.curves(scene.continuous), strict=True)
        curves = dict(zip(scene.continuous, drawn, strict=True))
    for index, node_numbers in enumerate(np.split(numbers, np.cumsum(counts))[:-1]):
        if not is_seen[index]:
            continue
        look = found.nodes.get(index, NodeLook())
        if nodes[index].continuous and nodes[index].shape == "bars":
            rows = _density(nodes[index], look, *curves.get(nodes[index].id, ()))
        else:
            rows = _rows(nodes[index], look, node_numbers, percentages)
        faint = 0.45 if bars is not None and bars.stale else None
        shapes.append(_node(nodes[index], look, rows and element("g", rows, opacity=faint)))
    # Bent edges and plates may leave the nodes' bounds.
    bulges = [(*_middle(link), 0, 0) for link in lines if link.bend]
    boxes = np.array([scene.bounds, *plates, *bulges])
    low, high = (
        boxes[:, :2].min(axis=0) - _MARGIN,
        (boxes[:, :2] + boxes[:, 2:]).max(axis=0) + _MARGIN,
    )
    return document("".join(shapes), *_overlap((*low, *(high - low)), window), clips=bool(window))


def scaled(svg: str, scale: float) -> str:
    width, height = size(svg)
    body = element("g", svg, transform=f"scale({scale:.4f})")
    return document(body, 0, 0, width * scale, height * scale)


def _overlap(box: Box, window: Box | None) -> Box:
    """What `window` shows of `box`. If that is nothing, the window itself."""
    if window is None:
        return box
    boxes = np.array([box, window], float)
    low, high = boxes[:, :2].max(axis=0), (boxes[:, :2] + boxes[:, 2:]).min(axis=0)
    return (*low, *(high - low)) if (high - low >= 1).all() else window


def sketch_svg(scene: Scene, marks: Marks, window: Box | None = None) -> str:
    """A scene too large to read, as plain shapes. Those with findings are dark."""
    left, top, width, height = _overlap(scene.bounds, window)
    scale = _SKETCH_SIDE / max(width, height)
    boxes = ((scene.boxes - [left, top, 0, 0]) * scale).tolist()
    pairs = ((boxes[scene.indices[e.source]], boxes[scene.indices[e.target]]) for e in scene.edges)
    lines = "".join(f"M{_points(source[:2], target[:2])}" for source, target in pairs)
    # Smoothing thousands of lines would take ten times as long as all the rest of a picture.
    pen = {"stroke": LINE, "stroke_width": 0.5, "shape_rendering": "crispEdges"}
    body = element("path", d=lines, fill="none", **pen)
    for colour, observed in ((_BAR, False), (INK, True)):
        chosen = (
            boxes[at] for name, at in scene.indices.items() if (name in marks.findings) == observed
        )
        shapes = "".join(
            f"M{x - w / 2:.0f},{y - h / 2:.0f}h{w:.1f}v{h:.1f}h-{w:.1f}" for x, y, w, h in chosen
        )
        body += element("path", d=shapes, fill=colour)
    return document(body, -8, -8, width * scale + 16, height * scale + 16, clips=bool(window))


def _plate(label: str, box: Box) -> str:
    left, top, width, height = box
    frame = element(
        "rect", x=left, y=top, width=width, height=height, rx=6, fill="none", stroke=LINE
    )
    return frame + text(label, left + width - 7, top + height - 7, text_anchor="end", fill=MUTED)


def _middle(link: Link) -> Floats:
    start, control, end = link.course
    return (start + 2 * control + end) / 4


def _edge_label(link: Link) -> str:
    (x, y), wide = _middle(link), text_width(link.label) + 8
    ground = element("rect", x=x - wide / 2, y=y - 9, width=wide, height=18, rx=3, fill="#fff")
    return ground + text(link.label, x, y + 4, text_anchor="middle", fill=MUTED)


def _curve(link: Link) -> str:
    (start, control, end), colour = link.course, _TONES[link.tone]
    heads, ends = "", [end, start]
    for place, tip in enumerate(ends[: link.heads]):
        along = (tip - control) / (np.hypot(*(tip - control)) or 1)
        base, side = tip - 9 * along, np.array([-along[1], along[0]]) * (3 + link.width)
        heads += element("path", d=f"M{_points(tip, base + side, base - side)}Z", fill=colour)
        ends[place] = base
    path, dashes = (
        f"M{_points(ends[1])}Q{_points(control, ends[0])}",
        "6 4" if link.dashed else None,
    )
    stroke = {"stroke": colour, "stroke_width": float(link.width), "stroke_dasharray": dashes}
    return element("path", d=path, fill="none", **stroke) + heads


def _points(*points: Iterable[float]) -> str:
    return " ".join(f"{x:.0f},{y:.0f}" for x, y in points)


def _node(node: Node, look: NodeLook, rows: str) -> str:
    styles, width, height = set(look.styles), node.width, node.height
    rims = {
        "conflicting": _ERROR,
        "blocking": _BLOCKED,
        "lit": _ACCENT,
        "marked": _BAR,
        "intervened": _DO,
    }
    rim = next((colour for style, colour in rims.items() if style in styles), None)
    fill = "#e3e3e3" if "observed" in styles else "#f0f0f0" if "weighted" in styles else "#fff"
    paint = {"fill": fill, "stroke": rim or LINE, "stroke_width": 2.5 if rim else 1}
    if node.dashed:
        paint |= {"stroke": rim or MUTED, "stroke_dasharray": "3 3"}
    if node.kind:
        line, tint = _KIND_COLOURS[node.kind]
        paint |= {"stroke": rim or line, "fill": tint if fill == "#fff" else fill}
    if node.shape == "square":
        paint["fill"] = rim or _OBSERVED
    body = element("path", d=node.outline, **paint)
    if rows:
        header, padding = node.measures.header, node.measures.padding
        body += element("path", d=f"M0,{header}h{width}", stroke="#d0d0d0")
        body += text(node.title, padding, header / 2 + 4, font_weight="bold") + rows
        if look.amounts:
            body += text("EU", width - padding, header / 2 + 4, text_anchor="end", fill=MUTED)
    elif node.shape != "square":
        detail = look.amounts[0] if look.amounts else node.detail
        middle = height / 2 + (-3 if detail else 4)
        body += text(node.title, width / 2, middle, text_anchor="middle", font_weight="bold")
        body += detail and text(detail, width / 2, middle + 15, text_anchor="middle", fill=MUTED)
    if look.note:
        x, anchor = (0, "start") if look.note_left else (width, "end")
        y = node.height + 13 if look.note_below else -4
        body += text(look.note, x, y, text_anchor=anchor, fill=rim or MUTED)
    corner = f"translate({node.x - width / 2:.0f} {node.y - height / 2:.0f})"
    return element("g", body, transform=corner, opacity=0.3 if "faded" in styles else None)


def shown_rows(node: Node, numbers: Floats) -> list[int]:
    """Of a folded node's states, the likeliest: by probability, and then by prior."""
    probabilities, priors, _ = np.nan_to_num(numbers).T
    return sorted(np.lexsort([-priors, -probabilities])[: node.shown].tolist())


def _rows(node: Node, look: NodeLook, numbers: Floats, percentages: bool) -> str:
    shown = shown_rows(node, numbers)
    rows = (
        element(
            "g",
            _row(node, look, row, numbers[row].tolist(), percentages),
            transform=f"translate(0 {node.row_top(place)})",
        )
        for place, row in enumerate(shown)
    )
    more, baseline = len(node.states) - len(shown), node.row_top(len(shown)) + _baseline(node)
    footer = text(f"{more:,} more", node.measures.padding, baseline, fill=MUTED) if more else ""
    if node.quantities and percentages:
        mean, variance = node.quantities.moments(numbers[:, 0])
        words = spread_text(mean, variance**0.5)
        is_rough = words and any(node.quantities.widths)
        footer += _reading(
            node, f"≈ {words}" if is_rough else words, len(shown) + bool(more), MUTED
        )
    return "".join(rows) + footer


def _reading(node: Node, words: str, row: int, colour: str | None = None) -> str:
    """A mean and a spread, in smaller letters if they are many."""
    room = node.width - 2 * node.measures.padding
    size = min(12.0, 1.9 * room / max(len(words), 1))
    place = node.width / 2, node.row_top(row) + _baseline(node)
    return text(words, *place, text_anchor="middle", font_size=size, fill=colour)


def _density(node: Node, look: NodeLook, numbers: Any = None, heights: Any = None) -> str:
    left, top, width, height = node.plot
    ground = top + height
    body = element("path", d=f"M{left},{ground}h{width}", stroke=LINE)
    if numbers is None or np.isnan((reading := Reading(*numbers.tolist())).mean):
        return body
    paths, dashes = density_paths(node, reading, heights), "3 2" if reading.is_rough else None
    colour = (
        _DO if "intervened" in look.styles else _OBSERVED if "observed" in look.styles else _BAR
    )
    pens: dict[str, dict[str, Any]] = {
        paths.curve: {
            "stroke": _BAR,
            "fill": _BAR,
            "fill_opacity": "0.32",
            "stroke_dasharray": dashes,
        },
        paths.prior: {"stroke": _ACCENT},
        paths.mark: {"stroke": colour, "stroke_width": 2.5},
        paths.whisker: {"stroke": INK},
        paths.ticks: {"stroke": LINE},
    }
    body += "".join(element("path", d=d, **{"fill": "none"} | pen) for d, pen in pens.items() if d)
    for label, x in paths.labels:
        body += text(label, x, ground + 13, text_anchor="middle", font_size=10, fill=MUTED)
    return body + _reading(node, spread_text(reading.mean, reading.std), 0)


def _baseline(node: Node) -> float:
    return node.measures.row / 2 + 4


def _row(node: Node, look: NodeLook, row: int, numbers: list[float], percentages: bool) -> str:
    probability, prior, error = numbers
    left, top, length, thickness = node.bar
    parts = []
    if row == look.sampled:
        parts.append(
            element("rect", x=1, width=node.width - 2, height=node.measures.row, fill="#ffe3b3")
        )
    box = {"x": left, "y": top, "height": thickness}
    if not node.compact:
        parts.append(element("rect", width=length, fill="#eee", **box))
    if probability > 0:
        colour = _OBSERVED if "observed" in look.styles else _BAR
        pale = "0.32" if node.compact else None
        parts.append(element("rect", width=probability * length, fill=colour, opacity=pale, **box))
    if error > 0:
        low, high = left + length * np.clip([probability - error, probability + error], 0, 1)
        pen = (
            {"stroke_width": thickness, "opacity": "0.16"} if node.compact else {"stroke_width": 2}
        )
        band = f"M{low:.1f},{top + thickness / 2}H{high:.1f}"
        parts.append(element("path", d=band, stroke=INK, **pen))
    if prior >= 0:
        # Across a compact node's text, a tick would read as a digit or a comma.
        underline = f"M{left},{top + thickness - 0.5}h{prior * length:.1f}"
        mark = underline if node.compact else f"M{left + prior * length:.1f},2v14"
        parts.append(element("path", d=mark, stroke=_ACCENT, stroke_width=1.4))
    weight = "bold" if row == look.observed else None
    struck = "line-through" if row in look.ruled_out else None
    label, indent, baseline = node.row_labels[row], node.measures.padding, _baseline(node)
    parts.append(text(label, indent, baseline, font_weight=weight, text_decoration=struck))
    if look.amounts or (percentages and probability >= 0 and not node.kind):
        number = look.amounts[row] if look.amounts else percentage(probability)
        parts.append(text(number, node.percentage_right, baseline, text_anchor="end"))
    elif probability == 1 and not percentages:
        # A tick, as a path, since the renderer's own font has none.
        tick = f"M{node.percentage_right - 10},{baseline - 4}l3,3l6,-8"
        parts.append(element("path", d=tick, fill="none", stroke=INK, stroke_width=1.4))
    return "".join(parts)


def _heat_map(grid: GridScene, bars: Bars | None, marks: Marks, window: Box | None) -> str:
    from PIL import Image

    left, top, columns, rows = _overlap((0, 0, grid.columns, grid.rows), window)
    cell = min(_HEAT_MAP_SIDE / max(rows, columns), 48)
    width, height = columns * cell, rows * cell
    png = BytesIO()
    Image.fromarray(grid.pixels(bars, marks.states).reshape(grid.rows, -1, 3)).save(png, "PNG")
    source = f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
    # Renderers know the attribute, and browsers the style.
    crisp = {"image_rendering": "optimizeSpeed", "style": "image-rendering:pixelated"}
    body = element("image", href=source, width=grid.columns, height=grid.rows, **crisp)
    codes = np.pad(grid.codes(marks.findings).reshape(grid.rows, -1), 1)
    upright = np.argwhere(codes[1:-1, 1:] != codes[1:-1, :-1])
    level = np.argwhere(codes[1:, 1:-1] != codes[:-1, 1:-1])
    outline = "".join(
        f"M{x},{y}{way}1" for way, corners in (("v", upright), ("h", level)) for y, x in corners
    )
    if outline:
        pen = {
            "stroke": _ACCENT,
            "stroke_width": f"{min(2, cell) / cell:.3f}",
            "stroke_linecap": "square",
        }
        body += element("path", d=outline, **pen)
    shown = " ".join(f"{length:.3f}" for length in (left, top, columns, rows))
    body = element("svg", body, width=width, height=height, viewBox=shown)
    legend = list(zip(grid.states, grid.swatches, strict=True))[
        : max(int(height // _LEGEND_ROW), 2)
    ]
    for row, (state, colour) in enumerate(legend):
        body += element(
            "rect", x=width + 14, y=row * _LEGEND_ROW, width=12, height=12, fill=colour, stroke=LINE
        )
        body += text(state, width + 32, row * _LEGEND_ROW + 10)
    width += 32 + max(text_width(state) for state, _ in legend)
    return document(body, -12, -12, width + 24, height + 24)
