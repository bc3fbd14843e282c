"""A card that answers a `Question`: its traits are views of that one object."""

from collections.abc import Iterable, Sequence
from functools import partial
from types import EllipsisType
from typing import Any, ClassVar, Generic

import traitlets

from pgm_widgets.core.arguments import Options, options_given, suggests_options
from pgm_widgets.core.errors import (
    ImpossibleEvidence,
    ModelError,
    NoSamples,
    NotYetKnown,
    TooLarge,
)
from pgm_widgets.core.evidence import without
from pgm_widgets.core.run import Step
from pgm_widgets.inference.catalog import engine_class
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.queries import checked_engine
from pgm_widgets.models.base import Model, require_model
from pgm_widgets.views.blocks import Banner, Block, Button, Text
from pgm_widgets.views.scene import Marks
from pgm_widgets.widgets.shell.card import Card
from pgm_widgets.widgets.shell.controls import engine_controls
from pgm_widgets.widgets.shell.question import Asked, Question, is_cheap

_FIELDS = ("model", "evidence", "interventions", "engine", "task", "over", "steps")
_MOST_RETRACTIONS = 4
_STAND_INS = ("DualDecomposition", "BeliefPropagation")


class _Field(traitlets.Any):
    """A field of the card's question. Assigning it asks a new question."""

    def get(self, card: Any, cls: Any = None) -> Any:
        return getattr(card.question, str(self.name))

    def set(self, card: Any, value: Any) -> None:
        card.update(**{str(self.name): value})


class _Answer(traitlets.Any):
    """The card's latest answer. It announces only answers, and is None while there is none."""

    read_only = True

    def get(self, card: Any, cls: Any = None) -> Any:
        return card.answer()


class QuestionCard(Card, Generic[Asked]):
    """Whatever it shows, keeps, exports or gives to Python comes from `question`.

    `ask` is the only way to change that. A subclass says in `restart` how to get the answer.
    """

    model: Asked = _Field()  # type: ignore[assignment]
    evidence: dict[str, Any] = _Field()  # type: ignore[assignment]
    interventions: dict[str, Any] = _Field()  # type: ignore[assignment]
    engine: Engine = _Field()  # type: ignore[assignment]
    task: Task = _Field()  # type: ignore[assignment]
    over: tuple[str, ...] | None = _Field()  # type: ignore[assignment]
    steps: int | None = _Field()  # type: ignore[assignment]
    posterior: Any = _Answer()

    # Engines that are offered for any model that is too large, beside those that the error names.
    last_resorts: ClassVar[tuple[str, ...]] = ()
    # The last good answer, which stays on the canvas until there is another.
    last_answer: Any = None
    # The engine that last could not follow a change of task.
    _gave_way: Engine | None = None

    def __init__(self, question: Question[Asked]) -> None:
        # Checked before there is a card, so that a mistake leaves none behind.
        self.question = self.accepted(question)
        super().__init__()

    def accepted(self, question: Question[Asked]) -> Question[Asked]:
        """The question as this kind of card takes it. Raise an error to refuse it."""
        if question.refusal:
            raise question.refusal
        return question

    def restart(self) -> None:
        """Answer the question afresh."""
        self.runner.start(self.question.start)

    def answer(self) -> Any:
        return self.runner.result

    def latest_move(self) -> tuple[Step | None, int]:
        """The record of the move that led to the answer, and how many were made with it."""
        return self.runner.last_step, self.runner.last_moves

    @property
    def is_provisional(self) -> bool:
        """Whether the model is only on view, as one that is half learnt."""
        return False

    @suggests_options
    def update(
        self,
        *,
        model: Model | EllipsisType = ...,
        evidence: Any = ...,
        interventions: Any = ...,
        engine: Engine | EllipsisType | None = ...,
        task: Task | EllipsisType = ...,
        over: Iterable[str] | EllipsisType | None = ...,
        steps: int | EllipsisType | None = ...,
    ) -> None:
        """Change several traits with one restart. If any of them is wrong, none changes."""
        self._change(options_given(QuestionCard.update, locals()))

    def ask(self, question: Question[Asked]) -> None:
        """Make `question` the card's, start on its answer, and tell the parts and observers."""
        with self.changing():
            before, self.question = self.question, self.accepted(question)
            if not self.question.has_same_answer(before):
                self.restart()
            for name in _FIELDS:
                old, new = getattr(before, name), getattr(self.question, name)
                if old is not new and (name == "model" or old != new):
                    self._notify_trait(name, old, new)
            for part in list(self.parts):
                part.question_changed(before)

    def retract(self, finding: str) -> None:
        self.update(evidence=without(self.evidence, finding))

    def engine_menu(self) -> Sequence[Block]:
        model, engine, task = self.question.model, self.question.engine, self.question.task

        def build() -> Sequence[Block]:
            names, choose = model.family.engine_names(model), partial(setattr, self, "engine")
            return engine_controls(engine, names, model, task, choose)

        return self.remembered(engine_controls, (model.plans, engine, task), build)

    def task_switch(self, help: str) -> Button:
        """Most probable, on or off. An engine that cannot follow gives way to one that can."""
        maximising = self.task == "most_probable"
        task: Task = "marginals" if maximising else "most_probable"

        def switch() -> None:
            before, model = self.engine, self.model
            reason, best = (
                before.unsuitable(model, task),
                checked_engine(model, None, task, self.over),
            )
            if best not in (before, checked_engine(model, None)):
                reason = reason or f"{type(before).__name__} is not needed: one cut is exact here."
                self.update(task=task, engine=best)
            else:
                self.update(task=task, engine=self._stand_in(task) if reason else before)
            if reason:
                self._gave_way = before
                self.notify(f"{reason} {type(self.engine).__name__} takes its place.")

        return Button("Most probable", switch, pressed=maximising, help=help, group="question")

    def given(self) -> Sequence[Block]:
        # Findings over time are drawn at their steps.
        findings = self.question.findings_in_words() if not self.model.over_time else ""
        return [Text(f"given {findings}")] if findings else ()

    def marks(self) -> Marks:
        error, settings = self.runner.error, self.interventions
        return Marks(
            findings={} if self.model.over_time else self.evidence,
            conflicting=error.findings if isinstance(error, ImpossibleEvidence) else (),
            intervened=list(settings),
            notes=dict.fromkeys(settings, "do"),
        )

    def banners(self) -> Sequence[Banner]:
        """What keeps the question from its answer, with the clicks that would mend it."""
        match error := self.runner.error:
            case ImpossibleEvidence():
                names = list(error.findings)[-_MOST_RETRACTIONS:]
                actions = [Button(f"Retract {name}", partial(self.retract, name)) for name in names]
                return [Banner(str(error), "error", actions)]
            case NotYetKnown():
                retract = Button(f"Retract {error.variable}", partial(self.retract, error.variable))
                return [Banner(str(error), "error", [retract])]
            case TooLarge():
                return [self._offer(error, [*error.engines, *self.last_resorts])]
            case NoSamples() | ModelError() if not (self.engine.exact or self.model.over_time):
                return [self._offer(error, ["JunctionTree"])]
        return super().banners()

    def doubts(self) -> Sequence[Banner]:
        """Why the final answer should not be trusted, if it should not."""
        answer, is_final = self.answer(), self.runner.state == "done"
        is_doubtful = is_final and answer.note and not (answer.converged or answer.exact)
        return [Banner(answer.note, "warning")] if is_doubtful else ()

    def result_changed(self) -> None:
        if (answer := self.answer()) is not None and answer is not self.last_answer:
            old, self.last_answer = self.last_answer, answer
            self._notify_trait("posterior", old, answer)

    def _change(self, changes: Options) -> None:
        with self.changing():
            model = require_model(changes.get("model", self.model))
            if model.family is not self.model.family:
                shown, given = type(self.model).__name__, type(model).__name__
                raise ModelError(f"The card of a {shown} cannot show a {given}. Call show() on it.")
            self.ask(self.question.changed(changes))
        self.wait_for_answer()

    def _stand_in(self, task: Task) -> Engine | None:
        """None for the default, unless the engine is approximate and exact ones are costly."""
        model: Any = self.question.queried_model
        if self.engine.exact or model.over_time or self.over or not model.is_complete:
            return None
        was_approximate = self._gave_way is not None and not self._gave_way.exact
        if self.engine.is_exact_on(model) and not was_approximate:
            return None
        if is_cheap(model, self.evidence):
            return None
        engines = [self._gave_way, *(engine_class(name)() for name in _STAND_INS)]
        suitable = (e for e in engines if e and not e.exact and not e.unsuitable(model, task))
        return next(suitable, None)

    def _offer(self, error: Exception, engines: Iterable[str]) -> Banner:
        def use(name: str) -> None:
            self.engine = engine_class(name)()

        actions = [Button(f"Use {name}", partial(use, name)) for name in dict.fromkeys(engines)]
        return Banner(str(error), "warning", actions)
