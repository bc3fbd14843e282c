"""After Step, and in slow motion: what the move did, and its messages on the graph."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pgm_widgets.core.run import Step
from pgm_widgets.views.blocks import Banner, Block, Formula, Listing, Row, Tab, Text
from pgm_widgets.views.scene import Marks, Scene
from pgm_widgets.views.steps.explanation import Explanation, explain_step
from pgm_widgets.views.tables import factor_listing
from pgm_widgets.widgets.shell.controls import stride_control
from pgm_widgets.widgets.shell.part import Part
from pgm_widgets.widgets.shell.question_card import QuestionCard

_MOST_FORMULAS, _MOST_TABLES = 12, 6


def explained(step: Step, model: Any) -> Explanation:
    # Each of these registers its records with `explain_step`, and is slow to import.
    import pgm_widgets.views.steps.continuous
    import pgm_widgets.views.steps.cuts
    import pgm_widgets.views.steps.decisions
    import pgm_widgets.views.steps.exact
    import pgm_widgets.views.steps.gaussian_messages
    import pgm_widgets.views.steps.independence
    import pgm_widgets.views.steps.learning
    import pgm_widgets.views.steps.messages
    import pgm_widgets.views.steps.sampling
    import pgm_widgets.views.steps.state_space
    import pgm_widgets.views.steps.structure
    import pgm_widgets.views.steps.temporal  # noqa: F401

    return explain_step(step, model)


def explanation_blocks(told: Explanation) -> list[Block]:
    blocks: list[Block] = [Text(told.title, "heading"), Text(told.text)]
    named = list(told.tables.items())

    def formulas(count: int) -> list[Block]:
        return list(map(Formula, told.formulas[:count]))

    def tables(count: int) -> list[Block]:
        return [Row([factor_listing(table, name) for name, table in named[:count]])] * (count > 0)

    return [
        *blocks,
        Listing(len(told.formulas), _MOST_FORMULAS, "formulas", formulas),
        *told.blocks,
        Listing(len(named), _MOST_TABLES, "tables", tables),
    ]


class Stepping(Part):
    def __init__(self, widget: QuestionCard[Any]) -> None:
        self.widget = widget

    def marks(self) -> Marks | None:
        if (told := self._told()) is None:
            return None
        from pgm_widgets.views.steps.travel import arrows_on

        scene, model = self.widget.current_scene, self.widget.question.queried_model
        arrows = arrows_on(scene, model, told) if isinstance(scene, Scene) else ()
        return replace(Marks.of(told), arrows=arrows)

    def banners(self) -> Sequence[Banner]:
        runner, told = self.widget.runner, self._told()
        # The line stays through slow motion, or the graph would jump as it came and went.
        if not (told or runner.is_paced or runner.state == "paused"):
            return ()
        stride = [stride_control(runner, self.widget.engine)] * runner.has_iterations
        state = "Paused" if runner.state == "paused" else "In slow motion"
        return [Banner(told.title if told else state, actions=stride)]

    def tabs(self) -> Sequence[Tab]:
        told = self._told() if self.widget.runner.state == "paused" else None
        return [Tab("Move", partial(explanation_blocks, told))] if told and told.text else ()

    def _told(self) -> Explanation | None:
        runner, (step, moves) = self.widget.runner, self.widget.latest_move()
        if step is None or runner.state not in ("running", "paused"):
            return None
        model = self.widget.question.queried_model

        def tell() -> Explanation:
            from pgm_widgets.views.steps.travel import whole_iteration

            return (whole_iteration(step) if moves > 1 else None) or explained(step, model)

        return self.widget.remembered(self, (id(step), step), tell)
