"""The timeline as plain data, which the page and the static picture both paint.

Across a lane, and down a chart, coordinates run from 0 to `UNIT`.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import floor, log10
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.inference.temporal._loops.chain import Codes
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.times import is_telling
from pgm_widgets.models.temporal.base import DEFAULT_NAMES, split_step
from pgm_widgets.views.figures.style import outline
from pgm_widgets.views.lettering import shortened
from pgm_widgets.views.temporal.axis import axis_title, labelled_ticks, texts
from pgm_widgets.views.temporal.story import (
    COLOURS,
    MOST_POINTS,
    PATH_COLOUR,
    Curve,
    Story,
    bin_edges,
    bin_means,
)

UNIT = 1000
MOST_COLUMNS = 100
MOST_VARIABLES, MOST_STATES, MOST_COMPONENTS = 12, 16, 4
_MOST_MARKED = 40
_DOT_COLOUR = "#888888"
# An emitted variable of this name goes by whatever the data call it.
_UNNAMED = DEFAULT_NAMES[1]

Data = dict[str, Any]


@dataclass(frozen=True, eq=False)
class View:
    """What to draw: the steps from `start` to `stop`, of `total`."""

    observations: Observations
    story: Story
    start: int
    stop: int
    total: int
    variables: Sequence[str]
    # By variable: the state whose curves are drawn, and the best path's states.
    focus: Mapping[str, str] = field(default_factory=dict)
    path: Mapping[str, Codes] = field(default_factory=dict)
    conflicting: Collection[str] = ()
    stale: bool = False

    @property
    def times(self) -> Any:
        """The labels of all the steps, if they say more than the numbers do."""
        times = self.observations.times_through(max(0, self.total - self.observations.steps))
        return times if is_telling(times) else None

    def across(self, steps: Any) -> Floats:
        return (np.asarray(steps) + 0.5 - self.start) / (self.stop - self.start) * UNIT


def timeline_data(view: View) -> Data:
    edges, model = bin_edges(view.start, view.stop, MOST_COLUMNS), view.observations.model
    lanes = []
    for name in view.variables:
        if name not in model.domain:
            lanes += _continuous_lanes(view, name)
        elif model.domain[name]:
            lanes.append(_discrete_lane(view, name, edges))
    drawn = {shape["kind"] for lane in lanes for shape in (lane["chart"] or {}).get("shapes", ())}
    legend = [{"label": kind, "colour": COLOURS[kind]} for kind in COLOURS if kind in drawn]
    if any(lane["strip"] and lane["strip"]["path"] for lane in lanes):
        legend.append({"label": "most probable path", "colour": PATH_COLOUR})
    width, hint = int(edges[1] - edges[0]), ""
    if width > 1 and any(lane["strip"] for lane in lanes):
        hint = f"Each column averages {width:,} steps; click one to zoom in."
    elif view.stop - view.start > MOST_POINTS:
        hint = "Curves are averaged and dots thinned; drag across a chart to zoom in."
    if (times := view.times) is None:
        numbers = round_numbers(view.start, view.stop - 1, 10)
        ticks = {int(tick): f"{tick:,.0f}" for tick in numbers if tick.is_integer()}
    elif times.dtype.kind in "iu" and (np.diff(times[view.start : view.stop]) == 1).all():
        shift = int(times[view.start]) - view.start
        numbers = round_numbers(view.start + shift, view.stop - 1 + shift, 10)
        ticks = {int(tick) - shift: f"{tick:.0f}" for tick in numbers if tick.is_integer()}
    else:
        ticks = labelled_ticks(times, view.start, view.stop)
    return {
        "start": view.start,
        "stop": view.stop,
        "total": view.total,
        "edges": edges.tolist(),
        "axis": shortened(axis_title(times), 84),
        "times": None if times is None else texts(times[edges[:-1]]),
        "ticks": [{"at": float(view.across(tick)), "label": text} for tick, text in ticks.items()],
        "future": float(view.across(view.story.known - 0.5).clip(0, UNIT)),
        "legend": legend,
        "hint": hint,
        "stale": view.stale,
        "lanes": lanes,
    }


def round_numbers(low: float, high: float, most: int) -> list[float]:
    """
    >>> round_numbers(3, 29, 6)
    [5.0, 10.0, 15.0, 20.0, 25.0]
    """
    if not high > low:
        return [float(low)]
    decade = 10.0 ** floor(log10((high - low) / most))
    gap = next(gap for gap in decade * np.array([1, 2, 5, 10]) if (high - low) / gap <= most)
    return (np.arange(np.ceil(low / gap), np.floor(high / gap) + 1) * gap).tolist()


def focused(states: Sequence[str], chosen: str | None) -> int:
    """The state whose curves are drawn: the chosen one, or else the last that has a row."""
    return states.index(chosen) if chosen in states else min(len(states), MOST_STATES) - 1


def _discrete_lane(view: View, name: str, edges: Ints) -> Data:
    model, story, window = view.observations.model, view.story, slice(view.start, view.stop)
    states, chart = model.domain[name], None
    focus = focused(states, view.focus.get(name))
    if name in model.hidden:
        curves = story.curves(name, focus, view.start, view.stop)
        label = f"P({shortened(name, 120)} = {states[focus]})"
        chart = _chart(view, label, curves, -0.06, 1.06, {0: "0%", 0.5: "50%", 1: "100%"})
    first = max(0, min(focus - MOST_STATES + 1, len(states) - MOST_STATES))
    shown = slice(first, first + MOST_STATES)

    def cells(rows: Floats | None) -> list[list[float | None]] | None:
        if rows is None or len(rows) < view.stop - view.start:
            return None
        means = bin_means(rows[:, shown], edges - view.start).T
        return np.where(np.isnan(means), None, means.round(6)).tolist()  # type: ignore[call-overload]

    filtered = story.beliefs.get(("filtered", name))
    strip = {
        "states": states[shown],
        "more": len(states) - len(states[shown]),
        "focus": states[focus] if chart else None,
        "probabilities": cells(story.best(name, window)),
        "filtered": cells(None if filtered is None else filtered[window]),
        "marks": _marks(view, name, edges, shown),
        "path": _path(view, name, edges, shown),
    }
    title = view.observations.heading if name == _UNNAMED and name in model.emitted else ""
    return {"variable": name, "title": title or name, "chart": chart, "strip": strip}


def _marks(view: View, name: str, edges: Ints, shown: slice) -> list[list[str]]:
    """By state and column: "observed", "excluded" or "weighed", then " conflict"; or nothing."""
    states = view.observations.model.domain[name][shown]
    marks = [[""] * (len(edges) - 1) for _ in states]
    track = view.observations.tracks.get(name)
    if track is not None and len(edges) - 1 == view.stop - view.start:
        for column, step in enumerate(range(view.start, min(view.stop, len(track.codes)))):
            finding = track.finding(step)
            for row, state in zip(marks, states, strict=True):
                if isinstance(finding, dict):
                    row[column] = "weighed" if finding[state] else "excluded"
                elif isinstance(finding, frozenset):
                    row[column] = "" if state in finding else "excluded"
                elif finding == state:
                    row[column] = "observed"
    for variable, when in map(split_step, view.conflicting):
        if variable == name and view.start <= int(str(when)) < view.stop:
            for row in marks:
                row[int(np.searchsorted(edges, int(str(when)), "right")) - 1] += " conflict"
    return marks


def _path(view: View, name: str, edges: Ints, shown: slice) -> str:
    """The best path through the rows of a strip, where single steps can be told apart."""
    if name not in view.path or len(edges) - 1 < view.stop - view.start:
        return ""
    rows = view.path[name][view.start : view.stop] - shown.start
    count = len(view.observations.model.domain[name][shown])
    down = np.where((rows >= 0) & (rows < count), (rows + 0.86) / count * UNIT, np.nan)
    steps = view.start + np.arange(len(rows))
    return _line(view.across(np.add.outer(steps, [-0.4, 0.4]).ravel()), down.repeat(2))


def _continuous_lanes(view: View, name: str) -> list[Data]:
    model, values = view.observations.model, view.observations.values
    assert values is not None
    emitted, some = name in model.emitted, view.story.best(name, slice(0, 0))
    size = values.shape[1] if emitted else 1 if some is None else some.mean.shape[1]
    labels, lanes = _emitted_labels(view.observations, size) if emitted else (), []
    for part in range(min(size, MOST_COMPONENTS)):
        # An observation needs no estimate: only its predictions are drawn.
        first = max(view.start, view.story.known) if emitted else view.start
        curves = view.story.curves(name, part, first, view.stop)
        source = part if emitted else model.seen_directly(part)
        seen = np.full(view.stop - view.start, np.nan)
        if source is not None:
            given = values[view.start : view.stop, source]
            seen[: len(given)] = given
        # Means of neighbours would be values that nobody saw, and would hide every outlier.
        steps = np.flatnonzero(~np.isnan(seen))
        steps = steps[outline(seen[steps], 2 * MOST_POINTS)]
        curves = [Curve("observed", (view.start + steps).astype(np.float64), seen[steps]), *curves]
        low, high = _range(curves)
        label = labels[part] if labels else f"component {part}" * (size > 1)
        title = "" if part else name
        if labels and name == _UNNAMED:
            title, label = label, ""
        ticks = round_numbers(low, high, 6)
        chart = _chart(view, label, curves, low, high, _labelled(ticks))
        if emitted:
            chart["input"] = {"part": part, "low": low, "high": high}
        title += f" ({MOST_COMPONENTS} of {size})" * (size > MOST_COMPONENTS and not part)
        lanes.append({"variable": name, "title": title, "chart": chart, "strip": None})
    return lanes


def _emitted_labels(observations: Observations, size: int) -> Sequence[str]:
    """The names of the observation's components: the model's, or else those in the data."""
    choices = observations.model.emitted_labels, (observations.heading,), observations.components
    for labels in choices:
        # A Series without a name comes in a column of the variable's name.
        if len(labels) == size and all(labels) and labels != observations.model.emitted:
            return labels
    return ()


def _labelled(ticks: Sequence[float]) -> dict[float, str]:
    """With as many digits as tell the ticks apart.

    >>> list(_labelled([5123456.1, 5123456.2]).values())
    ['5123456.1', '5123456.2']
    """
    slack = (max(ticks, default=0) - min(ticks, default=0)) / 1e3
    for digits in range(6, 18):
        labels = {tick: f"{tick:z.{digits}g}" for tick in ticks}
        if all(abs(float(label) - tick) <= slack for tick, label in labels.items()):
            break
    return labels


def _range(curves: Sequence[Curve]) -> tuple[float, float]:
    """Room for every curve and most of every band: a vague prior's would flatten the rest."""
    numbers = [curve.values for curve in curves]
    for curve in curves:
        if curve.reach is not None:
            reach = np.minimum(curve.reach, 2 * np.nanmedian(curve.reach))
            numbers += [curve.values - reach, curve.values + reach]
    every = np.concatenate(numbers)
    finite = every[np.isfinite(every)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    room = 0.08 * (high - low) or max(1.0, abs(low) / 10)
    return low - room, high + room


def _chart(
    view: View, label: str, curves: list[Curve], low: float, high: float, ticks: dict[float, str]
) -> Data:
    def down(values: Any) -> Floats:
        return ((high - np.asarray(values)) / (high - low) * UNIT).clip(-9 * UNIT, 9 * UNIT)

    bands, lines = [], []
    for curve in curves:
        across, colour = view.across(curve.steps), COLOURS.get(curve.kind, _DOT_COLOUR)
        shape = {"kind": curve.kind, "colour": colour}
        # Two bands over each other would be mud.
        hidden = curve.kind == "filtered" and any(
            other.kind == "smoothed" and not np.isnan(other.values).any() for other in curves
        )
        if curve.reach is not None and not hidden:
            steps, heights = curve.band()
            bands.append(shape | {"style": "band", "d": _line(view.across(steps), down(heights))})
        if curve.kind != "observed":
            lines.append(shape | {"style": "line", "d": _line(across, down(curve.values))})
        if curve.kind == "observed" or view.stop - view.start <= _MOST_MARKED:
            # A prediction's line sets out from the last step with a finding, which has its dot.
            first = int(curve.kind == "predicted" and curve.steps[0] < view.story.known)
            dots = _dots(across[first:], down(curve.values[first:]))
            lines.append(shape | {"style": "dots", "d": dots})
    marks = [{"at": float(down(tick)), "label": text} for tick, text in ticks.items()]
    return {"label": label, "ticks": marks, "shapes": bands + lines, "input": None}


def _line(across: Floats, down: Floats) -> str:
    """An SVG path, with a gap at each NaN."""
    known = ~np.isnan(down)
    begins = known & ~np.append(False, known[:-1])
    points = zip(begins[known].tolist(), across[known].tolist(), down[known].tolist(), strict=True)
    return "".join(f"{'M' if begin else ' '}{x:.1f},{y:.0f}" for begin, x, y in points)


def _dots(across: Floats, down: Floats) -> str:
    """An SVG path of strokes without length, whose round ends are the dots."""
    known = ~np.isnan(down)
    points = zip(across[known].tolist(), down[known].tolist(), strict=True)
    return "".join(f"M{x:.1f},{y:.0f}h0" for x, y in points)
