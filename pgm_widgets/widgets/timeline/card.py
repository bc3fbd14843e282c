"""The widget of `show`, for models over time."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import FILE_OPTIONS, Options
from pgm_widgets.core.errors import SettingError
from pgm_widgets.core.lazy import pd
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.paths import MostProbablePath
from pgm_widgets.inference.temporal.reading.sequences import opened, read_sequences
from pgm_widgets.inference.temporal.results import TemporalPosterior
from pgm_widgets.io.document import Document
from pgm_widgets.models.temporal.base import TemporalModel, checked_steps, split_step
from pgm_widgets.views.blocks import Badge, Banner, Block, Button, Number, Text
from pgm_widgets.views.temporal.axis import step_at
from pgm_widgets.views.temporal.story import steps_with_findings
from pgm_widgets.widgets.shell.controls import run_controls
from pgm_widgets.widgets.shell.export import Export
from pgm_widgets.widgets.shell.findings import SIGNS, probability_text, toggled
from pgm_widgets.widgets.shell.history import DocumentCard, History
from pgm_widgets.widgets.shell.part import Click
from pgm_widgets.widgets.shell.question import Question
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.shell.stepping import Stepping
from pgm_widgets.widgets.timeline.amending import amended, amendments
from pgm_widgets.widgets.timeline.lanes import Lanes
from pgm_widgets.widgets.timeline.tabs import TimelineTabs

# The options of `show` that ask something of a series.
ASKED = ("observe", "engine", "task", "steps", "over")


class Timeline(DocumentCard):
    """A model over time, on which each step's evidence is clicked.

    `model`, `evidence`, `steps`, `engine` and `task` are observable traits that may be assigned.
    `posterior` is the latest answer to them, and None while there is none; `wait()` blocks until
    it is final. With `steps` None, the answer ends with the evidence.
    """

    model: TemporalModel
    last_resorts = ("ParticleFilter",)
    # The question of the call's own series, where Keep is to leave that and write `observe=`.
    series: Question[Any] | None = None

    def __init__(self, question: Question[Any], document: Document) -> None:
        super().__init__(question)
        with self.changing():
            self.history, self.lanes = History(self, document), Lanes(self)
            tabs = TimelineTabs(self, self.lanes)
            self.parts += [
                self.history,
                self.lanes,
                tabs,
                Stepping(self),
                Saving(self),
                Export(self),
            ]
            self.restart()

    @property
    def observations(self) -> Observations:
        return self.question.observations

    def accepted(self, question: Question[Any]) -> Question[Any]:
        question.observations  # noqa: B018 (read now, so that a mistake changes nothing)
        return question

    def arguments_for(self, question: Question[Any], opening: Question[Any]) -> dict[str, Any]:
        arguments, series = question.differences(opening), self.series
        if series is None or "evidence" not in arguments or question.times is not series.times:
            return arguments
        del arguments["evidence"]
        return {"observe": amendments(series.evidence, question.evidence), **arguments}

    def restart(self) -> None:
        asked = self.observations
        if self.task == "most_probable":
            # Guesses at the empty steps on show would bend the path through the observed ones.
            asked = asked.window(slice(0, steps_with_findings(asked) or asked.steps))
        self.runner.start(partial(self.question.start, asked))

    def observe_at(self, variable: str, step: int, finding: Any) -> None:
        """Set one step's finding; None retracts it."""
        findings = list(self.evidence.get(variable, ()))
        findings += [None] * (checked_steps(step, 0) + 1 - len(findings))
        findings[step] = finding
        # With its length fixed, the timeline does not move under the pointer.
        self.update(evidence=self.evidence | {variable: findings}, steps=self.lanes.total)

    def show_steps(self, start: int, stop: int) -> None:
        """Zoom to the steps from `start` up to, and not including, `stop`."""
        with self.changing():
            self.lanes.gesture_view(start, stop)

    def summary(self) -> str:
        if self.runner.state == "idle":
            return repr(self.model)
        answer = self.runner.error or self.posterior
        return f"{self.engine!r}\n{self.runner.state if answer is None else answer}"

    def controls(self) -> Sequence[Block]:
        best = self.task_switch("Make the most probable path the answer")
        clear = partial(self.history.ask, "clearing", {"evidence": {}, "steps": self.lanes.total})
        return [
            *self.engine_menu(),
            *run_controls(self.runner),
            *([best] if self.model.domain else ()),
            Button(
                "Clear",
                clear,
                group="question",
                help="Retract all evidence",
                disabled=not self.evidence,
            ),
            Number("Steps", self.lanes.total, self._lengthen, 1, step=1, group="question"),
        ]

    def status(self) -> Sequence[Block]:
        result = self.posterior
        if self.runner.state != "done" and self.engine.exact:
            return ()  # Part of the way through, the figure is that of the first steps alone.
        if isinstance(result, MostProbablePath):
            return [Text(f"log score = {result.log_score:z.6g}")]
        if not isinstance(result, TemporalPosterior) or self.observations.is_soft:
            return ()
        if result.log_z is None or result.log_z_kind is None:
            return ()
        sign = SIGNS[result.log_z_kind]
        likelihood = f"log likelihood {sign} {result.log_z:z.9g}"
        if self.observations.values is not None:
            return [Text(likelihood)]
        return [Text(f"P(evidence) {sign} {probability_text(result.log_z)}", help=likelihood)]

    def badge(self) -> Badge | None:
        return super().badge() if self.model.is_complete else Badge("structure only")

    def banners(self) -> Sequence[Banner]:
        if self.model.slips:
            return [self.history.slip_banner()]
        remarks = (Banner(remark, "warning") for remark in self.observations.remarks)
        return [*super().banners(), *self.doubts(), *remarks]

    def gesture_observe(self, variable: str, step: int, state: str, shift: bool = False) -> None:
        before = self.evidence.get(variable, [])[step : step + 1]
        known = {variable: before[0]} if before else {}
        after = toggled(known, self.model.domain[variable], Click(variable, state, shift))
        self.observe_at(variable, step, after.get(variable))

    def gesture_measure(
        self, variable: str, step: int | str, part: int, value: float | None, near: float = 0.0
    ) -> None:
        """Observe a number. One that is already within `near` of it is retracted instead.

        A `step` that is text is a label on the axis, such as a date.
        """
        if isinstance(step, str):
            times = self.lanes.view().times
            step = step_at(pd.RangeIndex(self.lanes.total) if times is None else times, step)
        values = self.observations.values
        assert values is not None
        row = values[step].copy() if step < len(values) else np.full(values.shape[1], np.nan)
        # A click is only roughly placed. A typed number is exact, and is checked as it stands.
        if value is not None and near > 0 and self.model.emits_counts:
            value = max(0, round(value))
        row[part] = np.nan if value is None or abs(row[part] - value) <= near else value
        self.observe_at(variable, step, row.tolist() if len(row) > 1 else float(row[0]))

    def retract(self, finding: str) -> None:
        variable, step = split_step(finding)
        self.observe_at(variable, int(str(step)), None)

    def _lengthen(self, steps: float) -> None:
        needed = self.lanes.known
        if steps < needed:
            raise SettingError(f"The evidence reaches step {needed - 1:,}; retract it first.")
        evidence = {name: found[: int(steps)] for name, found in self.evidence.items()}
        self.update(evidence=evidence, steps=int(steps))

    def question_changed(self, before: Question[Any]) -> None:
        if before.model is not self.model and _count(self.evidence) < _count(before.evidence):
            self.notices.append(
                Banner("Findings were retracted with the change of model.", "warning")
            )


def _count(evidence: Mapping[str, list[Any]]) -> int:
    return sum(len(findings) - findings.count(None) for findings in evidence.values())


def with_observed(series: Question[Any], options: Options) -> Question[Any]:
    if "observe" not in options:
        return series
    return series.changed({"evidence": amended(series.model, series.evidence, options["observe"])})


def timeline_card(document: Document, options: Options) -> Timeline:
    for name in options.keys() - {"evidence", "time", *ASKED, *FILE_OPTIONS}:
        raise SettingError(f"{name}= is no argument for a timeline, which shows one sequence.")
    model: Any = document.model
    if "time" in options:
        options = {
            **options,
            "evidence": read_sequences(model, options.get("evidence"), file=options),
        }
    elif (evidence := opened(model, options.get("evidence"), options)) is not None:
        options = {**options, "evidence": evidence}
    series = Question.of(document, options)
    timeline = Timeline(with_observed(series, options), document)
    if series.times is not None or "observe" in options:
        timeline.series = series
    timeline.wait_for_answer()
    return timeline
