"""Several engines' answers to one query, as charts and as a table."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any

import numpy as np

from pgm_widgets.core.results import MostProbable, Posterior, amount, rounded
from pgm_widgets.inference.race import Answer, Comparison, Standing, value_of
from pgm_widgets.views.figures.style import PALETTE, plain
from pgm_widgets.views.lettering import shortened

Chart = dict[str, Any]

_EXACT_COLOUR = PALETTE[6]
_ENGINE_COLOURS = tuple(colour for colour in PALETTE if colour != _EXACT_COLOUR)
# Each kind of log Z: its sign, its words, and a marker that points to where the truth lies.
_KINDS = {
    "lower": ("≥", "lower bound", "triangle-right"),
    "upper": ("≤", "upper bound", "triangle-left"),
    "estimate": ("≈", "estimate", "circle"),
    "exact": ("=", "exact", "diamond"),
}
_LEAST_ERROR = 1e-12
_ROW, _MARGINS, _WIDEST_LABEL, _MOST_STATES = 24, 56, 170, 12


def _coloured(comparison: Comparison) -> list[tuple[Standing, str]]:
    """The engines that have an answer. Each keeps its colour while others wait or fail."""
    coloured = zip(comparison.standings, cycle(_ENGINE_COLOURS))
    return [(standing, colour) for standing, colour in coloured if standing.result is not None]


def _name(label: str) -> str:
    """A label that is too long keeps its settings, since they are what tells it apart."""
    kind, bracket, settings = label.partition("(")
    brief = "".join(filter(str.isupper, kind)) + bracket + settings if bracket else label
    return plain(shortened(brief, _WIDEST_LABEL))


def _claims(answer: Answer | None) -> list[tuple[float, str]]:
    """What an answer says of log Z, or of the best log score, with the kind of each claim."""
    if isinstance(answer, Posterior):
        return [(value_of(answer), answer.log_z_kind)] if answer.log_z_kind else []
    if answer is None:
        return []
    if answer.proven:
        return [(answer.log_score, "exact")]
    return [(answer.log_score, "lower"), (answer.upper_bound, "upper")]


def bounds_chart(comparison: Comparison, quantity: str) -> Chart | None:
    """Every bound and estimate on one axis, with a line at the exact value."""
    entries = [(each.label, each.result, colour) for each, colour in _coloured(comparison)]
    claims = [
        (value, kind, label, colour)
        for label, answer, colour in [*entries, ("exact", comparison.exact, _EXACT_COLOUR)]
        for value, kind in _claims(answer)
        if np.isfinite(value)
    ]
    if not claims:
        return None
    claims.sort(key=lambda claim: round(claim[0], 9))
    low, high = claims[0][0], claims[-1][0]
    room = 0.08 * (high - low) if high - low > 1e-6 else 0.5
    data: list[Chart] = []
    for row, (value, kind, label, colour) in enumerate(claims):
        sign, words, symbol = _KINDS[kind]
        data.append(
            {"x": [value], "y": [row], "name": _name(label), "mode": "markers+text"}
            | {"marker": {"color": colour, "symbol": symbol, "size": 12}, "cliponaxis": False}
            | {
                "text": [f" {sign} {round(value, 9):z.6g} "],
                "hovertext": [f"{plain(label)}: {words}"],
            }
            | {"textposition": "middle right" if value - low <= high - value else "middle left"}
        )
    if comparison.exact is not None:
        line = {"color": _EXACT_COLOUR, "dash": "dash", "width": 1}
        ends = {"x": [value_of(comparison.exact)] * 2, "y": [-0.6, len(claims) - 0.4]}
        data.insert(0, {**ends, "mode": "lines", "line": line, "hoverinfo": "skip"})
    rows = {"tickvals": list(range(len(claims))), "ticktext": [_name(c[2]) for c in claims]}
    span = [low - room, high + room]
    layout = {
        "height": _MARGINS + _ROW * len(claims),
        "showlegend": False,
        "xaxis": {"title": {"text": quantity}, "range": span, "zeroline": False},
        "yaxis": rows | {"range": [len(claims) - 0.4, -0.6], "zeroline": False, "fixedrange": True},
    }
    return {"data": data, "layout": layout}


def time_chart(comparison: Comparison, error: str, quantity: str) -> Chart:
    """Each engine's error against its own time; with no exact answer, its value instead."""
    known, data = comparison.exact is not None, []
    for standing, colour in _coloured(comparison):
        heights = np.maximum(standing.errors, _LEAST_ERROR) if known else np.array(standing.values)
        shown = np.isfinite(heights)
        if points := int(shown.sum()):
            # A dot ends each curve, since that of an engine which stalls may be too short to see.
            dot = {"size": [0] * (points - 1) + [7], "opacity": 1, "line": {"width": 0}}
            data.append(
                {"x": 1000 * np.array(standing.times)[shown], "y": heights[shown]}
                | {"name": _name(standing.label), "line": {"color": colour}}
                | {"mode": "lines+markers", "marker": dot}
            )
        # An exact engine has no errors of spreads from before it gave the exact answer.
        if count := len(standing.spread_errors):
            data.append(
                {"x": 1000 * np.array(standing.times[-count:]), "name": _name(standing.label)}
                | {"y": np.maximum(standing.spread_errors, _LEAST_ERROR), "showlegend": False}
                | {"mode": "lines", "line": {"color": colour, "dash": "dot"}}
            )
    if any(standing.spread_errors for standing in comparison.standings):
        error = "error"
    title, scale = (error, "log") if known else (quantity, "linear")
    layout = {
        "showlegend": True,
        "xaxis": {"title": {"text": "milliseconds"}, "type": "log", "exponentformat": "none"},
        "yaxis": {"title": {"text": title}, "type": scale},
    }
    return {"data": data, "layout": layout}


def side_by_side_chart(comparison: Comparison, variables: Sequence[str]) -> Chart:
    """A bar per engine for each state, and a tick at the exact probability."""
    answers = [
        (standing.label, standing.result, colour)
        for standing, colour in _coloured(comparison)
        if isinstance(standing.result, Posterior)
    ]
    domain = answers[0][1].domain if answers else {}
    # Of two states, one says it all.
    rows = [
        (name, state)
        for name in (variables if answers else ())
        for state in domain[name][len(domain[name]) == 2 : _MOST_STATES]
    ]
    common = {"y": list(range(len(rows))), "hovertemplate": "%{x:.2%}"}
    data: list[Chart] = [
        common
        | {"x": [answer[name][state] for name, state in rows], "name": _name(label)}
        | {"type": "bar", "orientation": "h", "marker": {"color": colour}}
        for label, answer, colour in answers
    ]
    thickness = max(_ROW, 8 * len(answers) + 8)
    if isinstance(exact := comparison.exact, Posterior):
        tick = {"symbol": "line-ns-open", "size": thickness * 0.6, "color": _EXACT_COLOUR}
        data.append(
            common
            | {"x": [exact[name][state] for name, state in rows], "name": "exact"}
            | {"mode": "markers", "marker": tick | {"line": {"width": 2}}}
        )
    labels = [plain(" = ".join(shortened(text, 80) for text in row)) for row in rows]
    layout = {
        # A legend may wrap, and would leave one row no room.
        "height": _MARGINS + 30 + thickness * max(len(rows), 3),
        "showlegend": True,
        "xaxis": {"range": [0, 1.02], "tickformat": ".0%", "fixedrange": True},
        "yaxis": {"tickvals": common["y"], "ticktext": labels, "range": [len(rows) - 0.5, -0.5]}
        | {"showgrid": False, "zeroline": False, "fixedrange": True},
    }
    return {"data": data, "layout": layout}


def spreads_chart(comparison: Comparison, variables: Sequence[str]) -> Chart:
    """Each engine's mean, and a standard deviation to either side, in the exact answer's units.

    Without an exact answer, those of the first engine that has any serve.
    """
    entries: list[Any] = [("exact", comparison.exact, _EXACT_COLOUR)] * bool(comparison.exact)
    entries += [(each.label, each.result, colour) for each, colour in _coloured(comparison)]
    moments = np.array(
        [[(answer[name].mean, answer[name].std) for name in variables] for _, answer, _ in entries]
    ).reshape(len(entries), len(variables), 2)
    first = int(np.isnan(moments).any(axis=(1, 2)).argmin()) if entries else 0
    data: list[Chart] = []
    for place, ((label, _, colour), found) in enumerate(zip(entries, moments, strict=True)):
        (means, stds), (centres, units) = found.T, moments[first].T
        units = np.where(units > 0, units, 1)
        rows = np.arange(len(variables)) + 0.7 * ((place + 0.5) / len(entries) - 0.5)
        texts = [f"{amount(mean, 5)} ± {amount(std, 4)}" for mean, std in found.tolist()]
        data.append(
            {"x": (means - centres) / units, "y": rows, "name": _name(label), "mode": "markers"}
            | {"error_x": {"array": stds / units, "color": colour, "width": 0, "thickness": 3}}
            | {"marker": {"color": colour, "size": 7}, "hovertext": texts, "hoverinfo": "text+name"}
        )
    title = f"mean ± std, in stds from the {_name(entries[first][0])} mean" if entries else ""
    labels = [plain(shortened(name, 120)) for name in variables]
    layout = {
        "height": _MARGINS + 40 + max(_ROW, 11 * len(entries)) * len(variables),
        "showlegend": True,
        "xaxis": {"title": {"text": title}},
        "yaxis": {"tickvals": list(range(len(labels))), "ticktext": labels}
        | {"range": [len(labels) - 0.5, -0.5], "showgrid": False, "zeroline": False},
    }
    return {"data": data, "layout": layout}


def spread_cell(standing: Standing) -> str:
    return "" if np.isnan(standing.spread_error) else rounded(standing.spread_error)


def standing_cells(standing: Standing) -> list[str]:
    """An engine's label, verdict, value and error, rounded."""
    answer = standing.result
    if answer is None:
        return [standing.label, "no answer" if standing.failure else "waiting", "", ""]
    finite = [(value, kind) for value, kind in _claims(answer) if value < np.inf]
    value = ", ".join(f"{_KINDS[kind][0]} {rounded(value)}" for value, kind in finite)
    error = "" if np.isnan(standing.error) else rounded(standing.error)
    return [standing.label, answer.verdict if standing.done else "unfinished", value, error]


def assignment_rows(comparison: Comparison, variables: Sequence[str]) -> list[list[str]]:
    """Each variable's state in each engine's best assignment, and in the exact one if known."""
    answers = [standing.result for standing in comparison.standings]
    answers += [comparison.exact] * (comparison.exact is not None)
    assignments = [answer.states if isinstance(answer, MostProbable) else {} for answer in answers]
    rows = ([name, *(states.get(name, "") for states in assignments)] for name in variables)
    return [[cell if isinstance(cell, str) else amount(cell, 5) for cell in row] for row in rows]
