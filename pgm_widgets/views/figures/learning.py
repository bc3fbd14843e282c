"""The curve of a learning run, and a table's prior beside its posterior."""

from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.lazy import go
from pgm_widgets.inference.queries import infer
from pgm_widgets.learning.results import Fitted, Learned
from pgm_widgets.views.figures.fitted_density import density_chart
from pgm_widgets.views.figures.history import curves_chart
from pgm_widgets.views.figures.lazy_figure import figure_of
from pgm_widgets.views.figures.style import PALETTE, plain

Chart = dict[str, Any]

_POINTS, _FEW_MOVES = 200, 10


def progress_charts(fitted: Fitted) -> list[Chart]:
    """What the run raises, and for IPF the gap that it closes. A closed form has neither."""
    history = fitted.history
    if "tests" in history:
        chart = curves_chart("tests", history["tests"], {"edges": history["edges"]})
        for side, counts in (("xaxis", history["tests"]), ("yaxis", history["edges"])):
            if np.ptp(counts) < _FEW_MOVES:
                chart["layout"][side]["dtick"] = 1
        return [chart]
    if isinstance(fitted, Learned):
        axis, plots = "move", [{fitted.score_name: history["score"]}]
    elif "residual" in history:
        axis = "factors scaled"
        plots = [{"residual": history["residual"]}, {"log-likelihood": history["log_likelihood"]}]
    elif "log_likelihood" in history:
        axis, plots = "iteration", [{"log-likelihood": history["log_likelihood"]}]
        if fitted.prior is not None and "objective" in history:
            plots[0]["with the prior"] = history["objective"]
    else:
        return []
    times = np.arange(float(len(next(iter(history.values())))))
    charts = [curves_chart(axis, times, series) for series in plots]
    for chart in charts if len(times) < _FEW_MOVES else ():
        chart["layout"]["xaxis"]["dtick"] = 1
    return charts


def _beta_curve(chosen: float, rest: float) -> dict[str, Floats]:
    from scipy.special import betaln

    mean = chosen / (chosen + rest)
    spread = 6 * np.sqrt(mean * (1 - mean) / (chosen + rest + 1))
    # Mid-points, since the density may be infinite at 0 and 1.
    edges = np.linspace(max(0.0, mean - spread), min(1.0, mean + spread), _POINTS + 1)
    x = (edges[1:] + edges[:-1]) / 2
    logs = (chosen - 1) * np.log(x) + (rest - 1) * np.log1p(-x) - betaln(chosen, rest)
    return {"x": x, "y": np.exp(logs)}


def densities_chart(fitted: Fitted, variable: str) -> Chart:
    """Beta densities, dotted for the prior: of the last state in each row, or of every state."""
    fitted.require_dirichlet()
    posterior, axes = fitted.posterior(variable), fitted.model.axes(variable)
    name, states = axes[-1]
    prior = posterior - fitted.counts[name]
    one_state = len(axes) > 1 or len(states) == 2
    if one_state:
        entries = [(*row, len(states) - 1) for row in np.ndindex(posterior.shape[:-1])]
        given = ", ".join(parent for parent, _ in axes[:-1])
        title = f"P({name} = {states[-1]}{f' | {given}' if given else ''})"
    else:
        entries, title = [(state,) for state in range(len(states))], f"P({name})"
    data = []
    for entry, colour in zip(entries, PALETTE, strict=False):
        # The axis names the parents, so that the legend is short and leaves the curves their room.
        places = zip(axes, entry[:-1] if one_state else entry, strict=False)
        label = ", ".join(names[place] for (_, names), place in places) or "posterior"
        for counts, is_prior in ((prior, True), (posterior, False)):
            chosen, rest = counts[entry], counts[entry[:-1]].sum() - counts[entry]
            if chosen > 0 and rest > 0:
                line = {"color": colour, "dash": "dot" if is_prior else "solid"}
                named = {"name": "prior" if is_prior else plain(label), "legendgroup": str(entry)}
                style = {"mode": "lines", "line": line | {"width": 1 if is_prior else 2}}
                shown = {"showlegend": not is_prior or len(entries) == 1}
                data.append(_beta_curve(chosen, rest) | named | style | shown)
    if len(entries) > len(PALETTE):
        title += f", the first {len(PALETTE)} of {len(entries):,}"
    layout = {
        "showlegend": True,
        "legend": {"traceorder": "normal"},
        "xaxis": {"title": {"text": plain(title)}, "range": [0, 1]},
        "yaxis": {"title": {"text": "density"}, "rangemode": "tozero"},
    }
    return {"data": data, "layout": layout}


def fitted_figure(fitted: Fitted, variable: str | None) -> "go.Figure":
    if variable in fitted.model.continuous:
        return figure_of(density_chart(fitted, infer(fitted.model)[variable]))
    if variable is not None:
        return figure_of(densities_chart(fitted, variable))
    if not (charts := progress_charts(fitted)):
        raise ModelError(f"Fitting by {fitted.method} has no curve. Name a variable to plot.")
    return figure_of(charts[0])
