"""`explain` for learning: the curve beside each step, and a search's arcs on a ring."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.learning.results import Learned
from pgm_widgets.learning.starting import start_run
from pgm_widgets.learning.structure.dynamic import LearnedOverTime
from pgm_widgets.views.blocks import Block, Tab
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.learning import (
    SearchScenes,
    column_blocks,
    density_blocks,
    outcome_blocks,
    progress_blocks,
    table_blocks,
)
from pgm_widgets.views.model_scene import model_diagram
from pgm_widgets.views.scene import Bars, Scene
from pgm_widgets.widgets.explain.card import Explainer
from pgm_widgets.widgets.learning.watching import marginals_of


class LearningExplainer(Explainer):
    def __init__(self, model: Any, data: Any, options: Options) -> None:
        self._scenes = SearchScenes()
        super().__init__()
        self.load(partial(start_run, model, data, options))

    @property
    def model(self) -> Any:
        return None if self.result is None else self.result.model

    def scene(self) -> Scene | GridScene | None:
        if isinstance(self.result, Learned):
            return self._scenes.of(self.result, self.at_end)
        if isinstance(found := self.result, LearnedOverTime):
            return self.remembered("arcs", (found,), lambda: model_diagram(found.model).scene)
        return self.scene_of(self.model, stays_put=True)

    def bars(self) -> Bars | None:
        if (fitted := self.result) is None:
            return None
        marginals = self.later("learnt", (fitted,), partial(marginals_of, fitted))
        return None if marginals is None else Bars.of(marginals)

    def tabs(self) -> Sequence[Tab]:
        if self.result is None:
            return super().tabs()
        return [*super().tabs(), Tab("Columns", partial(column_blocks, self.result))]

    def step_blocks(self) -> list[Block]:
        blocks = super().step_blocks()
        if (fitted := self.result) is not None:
            blocks += (outcome_blocks if self.at_end else progress_blocks)(fitted)
            if fitted.is_dirichlet and not isinstance(fitted, Learned):
                blocks += table_blocks(fitted, self.selected)
            elif not isinstance(fitted, Learned):
                # Under the step's title and words, where it is seen to move.
                blocks[2:2] = density_blocks(fitted, self.selected)
        return blocks
