"""The curves of an iterative run, and its true error where the exact answer is cheap."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.results import Posterior
from pgm_widgets.inference.continuous.errors import mean_error, spread_error
from pgm_widgets.inference.messages.iterations import IterativeRun
from pgm_widgets.views.blocks import Block, Plot, Select, Tab, Text
from pgm_widgets.views.figures.history import clock, history_charts, watched_chart
from pgm_widgets.views.figures.marginals import belief_chart
from pgm_widgets.views.figures.moments import moment_charts
from pgm_widgets.widgets.shell.question import cheap_exact
from pgm_widgets.widgets.show.card import Feature, ModelWidget

_TITLE = "Convergence"
_PLOT_HEIGHT = 150
_GAUSSIAN_ERRORS = ("error of means", "error of spreads")
# The run waits for the exact answer, so this is a few hundredths of a second's worth.
_CHEAP_ENTRIES = 1.5e7
# The beliefs of each iteration are kept for a model of up to this many states in all.
_MOST_FOLLOWED = 2000
_LONGEST_TRAIL = 10_000


def _taken_trail(run: Any, goes_on: bool) -> dict[float, Floats] | None:
    """The beliefs since the last look, where a run can note them itself. If `goes_on`, it will."""
    if not isinstance(run, IterativeRun) or run.marginals() is None:
        return None
    trail, run.trail = run.trail, {} if goes_on else None
    return trail or ({} if goes_on else None)


def _errors(rows: Floats, exact: Any) -> Floats:
    """For each row of beliefs, the largest error of a marginal; or of a mean, and of a spread."""
    if len(exact.probs):
        return np.abs(rows - exact.probs).max(axis=1)
    means, variances = np.hsplit(rows, 2)
    return np.column_stack([mean_error(means, exact), spread_error(variances, exact)])


class Convergence(Feature):
    def __init__(self, widget: ModelWidget) -> None:
        super().__init__(widget)
        self._exact: list[Posterior | None] = []
        # What `_errors` gives, by the time on the history's clock.
        self.errors: dict[float, Any] = {}
        self._beliefs: dict[float, Floats] = {}
        self._was_exact = True
        widget.new_watcher = self.new_watcher

    def new_watcher(self) -> Callable[[Any], bool] | None:
        """Forget the last run, and give what measures the error of the next one's results."""
        widget, is_exact = self.widget, self._is_exact()
        if self._was_exact and not is_exact and widget.open_tab is None:
            widget.open_tab = _TITLE
        self._was_exact = is_exact
        errors: dict[float, Any] = {}
        found: list[Posterior | None] = []
        beliefs: dict[float, Floats] = {}
        self.errors, self._beliefs, self._exact = errors, beliefs, found
        if is_exact or widget.task != "marginals":
            return None
        model, evidence = widget.queried_model, widget.evidence

        def watch(result: Any) -> bool:
            if hasattr(result, "standard_errors"):
                return False  # Samplers' tabs work out the error from the draws.
            if not found:
                found.append(cheap_exact(model, evidence, _CHEAP_ENTRIES))
            times = clock(result.history)[1]
            latest = next(reversed(errors or beliefs), None)
            if latest is not None and (not len(times) or times[-1] < latest):
                errors.clear()  # The run has been started again.
                beliefs.clear()
            is_gaussian = bool(model.continuous)
            row = np.append(result.means, result.variances) if is_gaussian else result.probs
            is_followed = len(row) <= _MOST_FOLLOWED
            trail = _taken_trail(widget.runner.run, is_followed and len(beliefs) < _LONGEST_TRAIL)
            seen = dict(trail or {})
            # Part of the way through an iteration, the clock still tells the last one.
            if not seen and len(times) and (now := float(times[-1])) != latest:
                seen[now] = row
            if seen:
                rows = np.array(list(seen.values()))[:, : len(row)]
                if found[0] is not None:
                    errors.update(zip(seen, _errors(rows, found[0]).tolist(), strict=True))
                if is_followed:
                    kept = rows if is_gaussian else rows.astype(np.float32)
                    beliefs.update(zip(seen, kept, strict=True))
            return trail is None and (found[0] is not None or is_followed)

        return watch

    def tabs(self) -> Sequence[Tab]:
        return () if self._is_exact() else [Tab(_TITLE, self._curves)]

    def _is_exact(self) -> bool:
        return self.widget.engine.is_exact_on(self.widget.queried_model)

    def _curves(self) -> Sequence[Block]:
        result = self.widget.last_answer
        history = dict(getattr(result, "history", {}))
        history.pop("damping", None)
        axis, times = clock(history)
        if not len(times):
            return [Text("The curves begin after the first iteration.", "muted")]
        exact = self._exact[0] if self._exact else None
        charts = history_charts(history, None if exact is None else exact.log_z)
        if errors := dict(self.errors):
            titles = _GAUSSIAN_ERRORS if self.widget.model.continuous else ("true error",)
            curves = np.array(list(errors.values())).reshape(len(errors), -1).T
            series = dict(zip(titles, curves, strict=False))
            charts.insert(1, watched_chart(axis, np.array(list(errors)), series))
        return [*self._belief(axis, exact), *(Plot(chart, _PLOT_HEIGHT) for chart in charts)]

    def _belief(self, axis: str, exact: Posterior | None) -> list[Block]:
        """By iteration, of the selected variable, or else of the first that is not observed."""
        widget, beliefs = self.widget, dict(self._beliefs)
        domain, evidence = widget.model.domain, widget.evidence
        names = (
            [name for name in domain if not isinstance(evidence.get(name), str | float)]
            if beliefs
            else []
        )
        if not names:
            return []
        name = str(widget.selected) if widget.selected in names else names[0]
        menu = Select("Belief in", name, names, lambda one: widget.gesture_select([one]))
        if not domain[name]:
            charts = moment_charts(axis, beliefs, domain.index(name), name, exact)
            return [menu, *(Plot(chart, _PLOT_HEIGHT) for chart in charts)]
        return [menu, Plot(belief_chart(axis, beliefs, domain, name, exact), _PLOT_HEIGHT)]
