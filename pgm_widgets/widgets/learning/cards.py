"""What `show` returns when it is given data."""

from collections.abc import Callable
from functools import partial
from typing import Any

from pgm_widgets.core.run import Run
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.starting import start_learning
from pgm_widgets.models.base import DiscreteModel
from pgm_widgets.widgets.card import Card
from pgm_widgets.widgets.features.learn import Learn
from pgm_widgets.widgets.learning.watching import Watching
from pgm_widgets.widgets.model_widget import ModelWidget
from pgm_widgets.widgets.traits import Identical

Make = Callable[[], Run[Fitted]]


class LearningWidget(ModelWidget):
    """The widget of `show`, learning from the start. `result` is what `fit` would have returned."""

    result: Any = Identical()

    def __init__(self, opening: DiscreteModel, make: Make) -> None:
        super().__init__(opening)
        with self.changing():
            self.feature(Learn).watch(make, self._landed)

    def _landed(self, fitted: Fitted) -> None:
        self.update(model=self.feature(Learn).laid_out(fitted))
        self.result = fitted

    def summary(self) -> str:
        return super().summary() if self.result is None else repr(self.result)


class SequenceLearningCard(Card):
    """The curve of a model over time as it is fitted. `model` and `result` are set at the end."""

    model: Any = Identical()
    result: Any = Identical()

    def __init__(self, opening: Any, make: Make) -> None:
        super().__init__()
        self.model, self._watching = opening, Watching(self, make, self._landed)
        with self.changing():
            self.parts.append(self._watching)
            self._watching.start()

    def _landed(self, fitted: Fitted) -> None:
        self.model, self.result = fitted.model, fitted

    def summary(self) -> str:
        return repr(self._watching.runner.error or self.result or self.model)


def learning_card(model: Any, data: Any, **options: Any) -> Card:
    begin = partial(start_learning, model, data, **options)
    # The first run is made here, so that a mistake in the data is raised to the caller.
    unused = [begin()]
    opening = unused[0].result().model
    kind = LearningWidget if isinstance(opening, DiscreteModel) else SequenceLearningCard
    return kind(opening, lambda: unused.pop() if unused else begin())
