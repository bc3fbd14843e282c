"""The confusion matrix and the calibration plot."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np

from pgm_widgets.analysis.prediction import calibration, confusion_matrix
from pgm_widgets.core.lazy import go, pd
from pgm_widgets.views.figures.analysis.bars import LEGEND_ABOVE, Chart, as_figure
from pgm_widgets.views.figures.style import PALETTE, plain
from pgm_widgets.views.lettering import shortened

_HEIGHT, _WIDEST_STATE = 250, 110


def plot_confusion(predictions: "pd.DataFrame", data: Any) -> "go.Figure":
    """The `confusion_matrix` as a heat map, shaded by each cell's share of its row."""
    return as_figure(confusion_chart(confusion_matrix(predictions, data)))


def plot_calibration(
    predictions: "pd.DataFrame", data: Any, state: str | None = None, bins: int = 10
) -> "go.Figure":
    """The `calibration` of `state`, or of each. A calibrated model keeps to the diagonal."""
    states = getattr(predictions, "columns", [""]) if state is None else [state]
    return as_figure(
        calibration_chart({each: calibration(predictions, data, each, bins) for each in states})
    )


def confusion_chart(matrix: "pd.DataFrame") -> Chart:
    counts = matrix.to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    axis = {
        "tickvals": list(range(len(counts))),
        "ticktext": list(map(state_label, matrix.index)),
        "showgrid": False,
        "zeroline": False,
        "fixedrange": True,
    }
    cells = {
        "type": "heatmap",
        "z": shares.tolist(),
        "zmin": 0,
        "zmax": 1,
        "text": [[f"{count:,}" for count in row] for row in counts.tolist()],
        "texttemplate": "%{text}",
        "textfont": {"size": 14, "color": "#111111"},
        "hovertemplate": "%{text} rows, %{z:.1%} of this recorded state<extra></extra>",
        "colorscale": [[0, "#eaf3f9"], [1, "#56a8dc"]],
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    layout = {
        "height": _HEIGHT,
        "xaxis": axis | {"title": {"text": "most probable state"}},
        "yaxis": axis | {"title": {"text": "recorded state"}, "autorange": "reversed"},
    }
    return {"data": [cells], "layout": layout}


def calibration_chart(curves: "dict[str, pd.DataFrame]") -> Chart:
    data = []
    for (state, bins), colour in zip(curves.items(), cycle(PALETTE)):
        observed = bins["observed"]
        reach = {"array": list(bins["high"] - observed), "arrayminus": list(observed - bins["low"])}
        data.append(
            {
                "type": "scatter",
                "mode": "lines+markers",
                "name": state_label(state),
                "x": list(bins["predicted"]),
                "y": list(observed),
                "customdata": list(bins["rows"]),
                "error_y": reach | {"type": "data", "symmetric": False, "thickness": 1, "width": 3},
                "line": {"color": colour},
                "hovertemplate": "%{customdata:,} rows: predicted %{x:.1%}, recorded %{y:.1%}",
            }
        )
    layout = shares_layout("predicted probability", "recorded share", [(0, 1)])
    return {"data": data, "layout": layout}


def shares_layout(x: str, y: str, guides: Iterable[tuple[float, float]]) -> dict[str, Any]:
    """Two axes from 0 to 100%. Each guide is a dotted line, by its heights at the two ends."""
    axis = {"range": [-0.03, 1.03], "tickformat": ".0%", "zeroline": False, "fixedrange": True}
    dotted = {"color": "#888", "dash": "dot", "width": 1}
    guide = {"type": "line", "x0": 0, "x1": 1, "layer": "below", "line": dotted}
    return {
        "height": _HEIGHT,
        "showlegend": True,
        "legend": LEGEND_ABOVE,
        "shapes": [guide | {"y0": left, "y1": right} for left, right in guides],
        "xaxis": axis | {"title": {"text": x}},
        "yaxis": axis | {"title": {"text": y}},
    }


def state_label(state: str) -> str:
    return plain(shortened(str(state), _WIDEST_STATE))
