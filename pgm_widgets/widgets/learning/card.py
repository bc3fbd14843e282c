"""What `show` gives for a model over time and data."""

from collections.abc import Iterator, Sequence
from typing import Any

import traitlets

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import SettingError
from pgm_widgets.io.document import Document
from pgm_widgets.learning.structure.dynamic import DynamicSearchRun
from pgm_widgets.learning.temporal.fitting import sequences_to_fit
from pgm_widgets.views.blocks import Banner
from pgm_widgets.widgets.learning.watching import Watching, begin_learning
from pgm_widgets.widgets.shell.question import Question
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.timeline.card import ASKED, Timeline, with_observed

_MOST_STEPS = 10_000


class SequenceLearningCard(Timeline):
    """The curve of a model over time as it is fitted, and then its timeline of the first sequence.

    Without a model, the arcs are searched for first. `model` and `result` are set at the end.
    """

    result = traitlets.Any()

    def __init__(self, model: Any, data: Any, options: Options) -> None:
        if "evidence" in options:
            raise SettingError("The timeline shows the data. Add findings to them with observe=.")
        asked = {name: options[name] for name in options if name in ASKED}
        options = {name: options[name] for name in options if name not in ASKED}
        data = list(data) if isinstance(data, Iterator) else data
        first, make = begin_learning(model, data, options)
        if isinstance(first, DynamicSearchRun):
            self._data = first.panel
        else:
            self._data = sequences_to_fit(model, data, options)
        self._watching: Watching | None = None
        # The data are on show meanwhile, and a mistake in what is asked is raised now.
        self.series = self._first_sequence(asked)
        self._opening = with_observed(self.series, asked)
        super().__init__(self._opening, Document(model=self._data.model))
        with self.changing():
            self._watching = Watching(self, make, self._take_result)
            self.parts.append(self._watching)
            self._watching.start()

    @property
    def is_provisional(self) -> bool:
        watching = self._watching
        return watching is None or (self.result is None and watching.is_active)

    def summary(self) -> str:
        return (self._watching and self._watching.summary()) or repr(self.result or self.model)

    def banners(self) -> Sequence[Banner]:
        # What the model lacks is about to be learnt.
        return () if self._watching and self._watching.is_active else super().banners()

    def _take_result(self) -> None:
        watching = self._watching
        if watching and not watching.is_active and (fitted := watching.fitted) is not None:
            is_first = self.result is None
            self.model, self.result = fitted.model, fitted
            if is_first:
                self._say_what_is_shown()
                self.feature(Saving).began_with(self._opening.carried(self.model))

    def _first_sequence(self, asked: Options) -> Question[Any]:
        steps = min(self._data.span(0).stop, _MOST_STEPS)
        shown = {"evidence": self._data.window(slice(0, steps)), "steps": steps}
        return Question.of(Document(model=self._data.model), {**shown, **asked})

    def _say_what_is_shown(self) -> None:
        data, steps = self._data, min(self._data.span(0).stop, _MOST_STEPS)
        if data.count > 1:
            names = data.names
            name = "" if names is None else f" ({names.name or 'sequence'} {names[0]})"
            part = f"{steps:,} steps of " * (steps < data.span(0).stop)
            self.notify(f"The timeline shows {part}the first of {data.count:,} sequences{name}.")
        elif steps < data.steps:
            self.notify(
                f"The timeline shows the first {steps:,} of the data's {data.steps:,} steps."
            )

    def arguments_for(self, question: Question[Any], opening: Question[Any]) -> dict[str, Any]:
        if "evidence" in (arguments := super().arguments_for(question, opening)):
            raise SettingError(
                "The cell's data are another series than this one. Export a .pgm file instead."
            )
        return arguments
