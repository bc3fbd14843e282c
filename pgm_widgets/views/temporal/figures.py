"""Plotly figures of beliefs over time, of best paths, and of particles."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pgm_widgets.core.lazy import go
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.particles.posterior import Generation
from pgm_widgets.inference.temporal.paths import MostProbablePath
from pgm_widgets.inference.temporal.results import KINDS, TemporalPosterior
from pgm_widgets.inference.temporal.times import is_telling
from pgm_widgets.models.temporal.base import checked_steps
from pgm_widgets.views.figures.lazy_figure import figure_of
from pgm_widgets.views.figures.style import PALETTE, plain, thinned
from pgm_widgets.views.temporal.axis import axis_title, has_scale, labelled_ticks, positions
from pgm_widgets.views.temporal.lanes import MOST_COMPONENTS, MOST_VARIABLES
from pgm_widgets.views.temporal.story import COLOURS, PATH_COLOUR, Curve, Story, translucent

Trace = dict[str, Any]
# A title, the traces, and the settings of the vertical axis.
Panel = tuple[str, list[Trace], dict[str, Any]]

_SHOWN_PARTICLES, _SHOWN_LINES, _MOST_STATES = 40, 10, 6
_MOST_CUTS_NAMED = 2
_DASHES = {"filtered": "dot", "smoothed": "solid", "predicted": "dash"}


def posterior_figure(
    posterior: TemporalPosterior, variables: Sequence[str] | None, predict: int
) -> "go.Figure":
    """A row for each state, or component, of each variable. Of two states, the last is enough."""
    names = [variables] if isinstance(variables, str) else variables
    cuts = [] if names else _cut(len(posterior.model.hidden), MOST_VARIABLES, "variables")
    names = names or posterior.model.hidden[:MOST_VARIABLES]
    kinds = ("smoothed",) if posterior.at_hand == ("smoothed",) else KINDS
    courses = {name: posterior.course(name) for name in names}
    shown = [course.variable for course in courses.values()]
    story = Story.of(posterior, shown, kinds, checked_steps(predict, 0))
    rows: list[Panel] = []
    for name, course in courses.items():
        if states := course.states:
            columns = list(enumerate(states))[len(states) == 2 : _MOST_STATES]
            titles = {column: f"P({name} = {state})" for column, state in columns}
            cuts += _cut(len(states), _MOST_STATES, f"states of {name}")
        else:
            size = course.filtered.mean.shape[1]
            parts = course.parts or [name + f" {i}" * (size > 1) for i in range(size)]
            titles = dict(enumerate(parts[:MOST_COMPONENTS]))
            cuts += _cut(size, MOST_COMPONENTS, f"components of {name}")
        for column, title in titles.items():
            curves = story.curves(course.variable, column, 0, posterior.steps + predict)
            traces = [trace for curve in curves for trace in _traces(curve, not rows)]
            rows.append((title, traces, {"range": [-0.03, 1.03]} if states else {}))
    return _stacked(rows, cuts, posterior.observations, predict)


def path_figure(best: MostProbablePath) -> "go.Figure":
    rows = []
    for name, path in list(best.states.items())[:MOST_VARIABLES]:
        states = np.array(path, object)
        turns = np.flatnonzero(np.append(True, states[1:] != states[:-1]))
        steps = np.append(turns, len(path) - 1)
        line = {"shape": "hv", "color": PATH_COLOUR}
        trace = {"x": steps, "y": list(map(plain, states[steps])), "line": line, "mode": "lines"}
        order = list(map(plain, best.observations.model.domain[name]))
        axis = {"type": "category", "categoryarray": order, "autorange": "reversed"}
        rows.append((name, [trace | {"showlegend": False}], axis))
    return _stacked(rows, _cut(len(best.codes), MOST_VARIABLES, "variables"), best.observations)


def _cut(count: int, most: int, noun: str) -> list[str]:
    return [f"The first {most} of {count:,} {noun}"] * (count > most)


def _traces(curve: Curve, in_legend: bool) -> list[Trace]:
    colour = COLOURS[curve.kind]
    shared = {"name": curve.kind, "legendgroup": curve.kind, "mode": "lines"}
    line = {"color": colour, "dash": _DASHES[curve.kind]}
    traces = [shared | {"x": curve.steps, "y": curve.values, "line": line, "showlegend": in_legend}]
    # What was observed has no band, but for rounding.
    if curve.reach is not None and (curve.reach > 1e-14 * np.abs(curve.values)).any():
        x, y = curve.band()
        fill = {"fill": "toself", "fillcolor": translucent(colour, 0.15), "line": {"width": 0}}
        traces.insert(0, shared | fill | {"x": x, "y": y, "showlegend": False, "hoverinfo": "skip"})
    return traces


def _stacked(
    rows: Sequence[Panel], cuts: Sequence[str], observations: Observations, ahead: int = 0
) -> "go.Figure":
    """`cuts` say what has no row, and make the title."""
    from plotly.subplots import make_subplots

    times = observations.times_through(ahead)
    first = 0 if is_telling(times) else observations.first_step
    figure = make_subplots(
        len(rows), 1, shared_xaxes=True, vertical_spacing=0.1 / len(rows), figure=figure_of(None)
    )
    for row, (title, traces, axis) in enumerate(rows, 1):
        for trace in traces:
            figure.add_scatter(
                **trace | {"x": positions(times, first + trace["x"])}, row=row, col=1
            )
        figure.update_yaxes(title=plain(title), row=row, **axis)
    figure.update_xaxes(title=plain(axis_title(times)), row=len(rows))
    if is_telling(times) and not has_scale(times):
        ticks = labelled_ticks(times, 0, len(times))
        figure.update_xaxes(tickvals=list(ticks), ticktext=list(map(plain, ticks.values())))
    if cuts:
        more = ", and likewise for others" * (len(cuts) > _MOST_CUTS_NAMED)
        title = ". ".join(cuts[:_MOST_CUTS_NAMED]) + more
        figure.update_layout(title={"text": plain(title), "font": {"size": 13}})
    return figure.update_layout(height=120 + 180 * len(rows), margin={"t": 30, "b": 40})


def particles_figure(
    generations: Sequence[Generation], column: int, title: str, states: Sequence[str]
) -> dict[str, Any]:
    """Some particles of each generation, sized by weight, and the lines of the last's ancestors."""
    count = len(generations[-1].weights)
    shown = thinned(count, _SHOWN_PARTICLES)
    # Discrete particles would lie on top of each other.
    spread = (np.arange(count) / count - 0.5) * 0.45 if states else np.zeros(count)

    def heights(generation: Generation, chosen: np.ndarray) -> np.ndarray:
        return generation.particles.reshape(count, -1)[chosen, column] + spread[chosen]

    heirs, lines = shown[thinned(len(shown), _SHOWN_LINES)], []
    for generation in reversed(generations):
        lines.append(heights(generation, heirs))
        heirs = heirs if generation.ancestors is None else generation.ancestors[heirs]
    steps = np.array([generation.step for generation in generations], float)
    weights = np.concatenate([generation.weights[shown] for generation in generations])
    pen = {"mode": "lines", "line": {"color": translucent(PATH_COLOUR, 0.6), "width": 1}}
    named = {"name": "ancestry", "legendgroup": "ancestry", "hoverinfo": "skip"}
    ancestry = [
        pen | named | {"x": steps[::-1], "y": line, "showlegend": not number}
        for number, line in enumerate(np.array(lines).T)
    ]
    sizes = (5 * np.sqrt(weights * count)).clip(1, 18)
    particles = {
        "name": "particles, area by weight",
        "x": steps.repeat(len(shown)),
        "y": np.concatenate([heights(generation, shown) for generation in generations]),
        "mode": "markers",
        "marker": {"size": sizes, "color": translucent(PALETTE[5], 0.7), "line": {"width": 0}},
        "customdata": weights,
        "hovertemplate": "step %{x}, weight %{customdata:.3g}<extra></extra>",
    }
    axis: dict[str, Any] = {"title": {"text": plain(title)}}
    if states:
        axis |= {"tickvals": list(range(len(states))), "ticktext": list(map(plain, states))}
        axis |= {"autorange": "reversed", "zeroline": False}
    layout = {"xaxis": {"title": {"text": "step"}, "zeroline": False}, "yaxis": axis}
    return {"data": [particles, *ancestry], "layout": layout}


def ess_figure(ess: np.ndarray, particles: int, threshold: float) -> dict[str, Any]:
    """The effective sample size; where steps are many, the least of each stretch."""
    begins = thinned(len(ess), 500)
    sizes = {"name": "effective sample size", "x": begins, "y": np.minimum.reduceat(ess, begins)}
    limit = {"name": "resample below", "x": begins[[0, -1]], "y": [threshold * particles] * 2}
    limit["line"] = {"dash": "dot", "color": PALETTE[6]}
    layout = {"xaxis": {"title": {"text": "step"}}, "yaxis": {"range": [0, 1.05 * particles]}}
    return {"data": [sizes | {"mode": "lines"}, limit | {"mode": "lines"}], "layout": layout}
