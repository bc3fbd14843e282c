"""The timeline's canvas: which steps and variables it shows, and the answers that it draws."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pgm_widgets.core.errors import ImpossibleEvidence, PGMError
from pgm_widgets.inference.queries import start
from pgm_widgets.inference.temporal._loops.chain import Codes
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.paths import MostProbablePath
from pgm_widgets.inference.temporal.results import KINDS, TemporalPosterior
from pgm_widgets.models.temporal.base import TemporalModel
from pgm_widgets.views.blocks import Block, Button, Custom, Row, Text
from pgm_widgets.views.temporal.lanes import MOST_STATES, MOST_VARIABLES, View, timeline_data
from pgm_widgets.views.temporal.lanes_svg import timeline_svg
from pgm_widgets.views.temporal.story import Story, steps_with_findings
from pgm_widgets.widgets.shell.names import name_chooser
from pgm_widgets.widgets.shell.part import Part
from pgm_widgets.widgets.shell.question import Question
from pgm_widgets.widgets.shell.question_card import QuestionCard

_FEWEST_STEPS, _LEAST_AHEAD, _MOST_AHEAD = 5, 5, 1000
# Beliefs that take further runs are drawn up to this many particle moves, or this many runs.
_MOST_REPLAYED, _MOST_RERUNS = 2e7, 40


class Lanes(Part):
    """The last good answer stays on the canvas, pale, until there is another."""

    def __init__(self, widget: QuestionCard[TemporalModel]) -> None:
        self._widget = widget
        self.total = self.known = 0
        self._zoom: tuple[int, int] | None = None
        self._focus: dict[str, str] = {}
        self._first_variable = 0
        self._story = Story()
        self._path: Mapping[str, Codes] = {}
        self._measure()

    @property
    def window(self) -> tuple[int, int]:
        return self._zoom or (0, self.total)

    @property
    def variables(self) -> Sequence[str]:
        model = self._widget.model
        return (*model.hidden, *model.emitted)[self._first_variable :][:MOST_VARIABLES]

    def question_changed(self, before: Question[TemporalModel]) -> None:
        self._measure()
        if before.model is not self._widget.model:
            self._story, self._path, self._first_variable = Story(), {}, 0

    def _measure(self) -> None:
        observations = self._widget.question.observations
        steps, self.known = observations.steps, steps_with_findings(observations)
        # Steps past labels that cannot go on, as text cannot, would cost the axis all its labels.
        can_go_on = observations.times is None or observations.times_through(1) is not None
        open_ended = self._widget.steps is None and self.known and can_go_on
        self.total = steps + (min(max(_LEAST_AHEAD, steps // 5), _MOST_AHEAD) if open_ended else 0)
        if self._zoom:
            self.gesture_view(*self._zoom)

    def view(self) -> View:
        return self._drawn()[0]

    def scene(self) -> Custom:
        return self._drawn()[1]

    def _drawn(self) -> tuple[View, Custom]:
        observations, error = self._widget.question.observations, self._widget.runner.error
        story, path = self._current_story(), self._current_path()
        self._story, self._path = story or self._story, self._path if path is None else path

        def draw() -> tuple[View, Custom]:
            view = View(
                observations,
                self._story,
                *self.window,
                self.total,
                self.variables,
                self._focus,
                self._path,
                tuple(error.findings) if isinstance(error, ImpossibleEvidence) else (),
                stale=story is None,
            )
            data = timeline_data(view)
            return view, Custom("timeline", data, timeline_svg(data))

        shown = (self.window, self.total, self._first_variable, dict(self._focus), story is None)
        inputs = observations, self._story, id(self._path), error, *shown
        return self._widget.remembered("lanes", inputs, draw)

    def controls(self) -> Sequence[Block]:
        first, last = self.window
        narrowest = last - first <= _FEWEST_STEPS
        zooms = [
            Button("Zoom in", partial(self._scale, 0.25), disabled=narrowest),
            Button("Zoom out", partial(self._scale, 4), disabled=self._zoom is None),
        ]
        return [Row(zooms, group="view")]

    def tools(self) -> Sequence[Block]:
        """Menus for the variables and states that have no room."""
        model, menus = self._widget.model, list[Block]()
        names = [*model.hidden, *model.emitted]
        if len(names) > MOST_VARIABLES:
            scroll = lambda name: setattr(self, "_first_variable", names.index(name))  # noqa: E731
            menus.append(name_chooser("Variables from", names[self._first_variable], names, scroll))
            menus.append(Text(f"{len(self.variables)} of {len(names):,} variables", "muted"))
        for name in self.variables:
            if len(states := model.domain.get(name, ())) > MOST_STATES:
                chosen = self._focus.get(name, states[MOST_STATES - 1])
                menus.append(name_chooser(name, chosen, states, partial(self.gesture_focus, name)))
        return menus

    def gesture_view(self, start: float, stop: float) -> None:
        length = min(max(round(stop - start), _FEWEST_STEPS), self.total)
        first = min(max(0, round(start)), self.total - length)
        self._zoom = (first, first + length) if length < self.total else None

    def gesture_focus(self, variable: str, state: str) -> None:
        self._focus[variable] = state

    def _scale(self, factor: float) -> None:
        first, last = self.window
        middle, reach = (first + last) / 2, (last - first) * factor / 2
        self.gesture_view(middle - reach, middle + reach)

    def _current_story(self) -> Story | None:
        """What is at hand at once; the rest is worked out when the run has ended."""
        widget, posterior = self._widget, self._widget.posterior
        if isinstance(posterior, MostProbablePath):
            posterior = self._beside("marginals", widget.question.observations)
        if not isinstance(posterior, TemporalPosterior):
            return None
        names, ahead = self.variables, self.total - posterior.steps
        particles = getattr(widget.engine, "particles", 0)
        cheap = (posterior.exact or widget.engine.exact) and posterior.steps <= _MOST_RERUNS
        cheap = cheap or 0 < particles * posterior.steps <= _MOST_REPLAYED
        kinds = KINDS if cheap else posterior.at_hand
        if widget.runner.state == "done" and (ahead or kinds != posterior.at_hand):
            whole = self._later(
                "story", (posterior, names), Story.of, posterior, names, kinds, ahead
            )
            if whole is not None:
                return whole
        at_hand = partial(Story.of, posterior, names, posterior.at_hand, 0)
        return widget.remembered("story", (posterior, names), at_hand)

    def _current_path(self) -> Mapping[str, Codes] | None:
        """The best path up to the last finding: beyond it, a guess would bend the path."""
        widget, best = self._widget, self._widget.posterior
        if not widget.model.domain or widget.runner.state != "done":
            return None
        if not isinstance(best, MostProbablePath):
            if not self.known:
                return self._path and {}
            best = self._beside("most_probable", widget.question.observations)
        return best and best.codes

    def _beside(self, task: Any, observations: Observations) -> Any:
        """The exact answer to the task that the widget's own run does not do."""

        def run() -> Any:
            known = observations.window(slice(0, steps_with_findings(observations)))
            return start(
                observations.model, observations if task == "marginals" else known, task=task
            )

        return self._later(task, (observations,), run)

    def _later(self, key: str, inputs: tuple[Any, ...], work: Any, *arguments: Any) -> Any:
        try:
            return self._widget.later(key, inputs, partial(work, *arguments))
        except PGMError:
            return None  # An extra that is too large to work out is left out of the picture.
