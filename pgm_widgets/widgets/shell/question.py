"""The question that a card answers, and reading it from the arguments of a call."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

from pgm_widgets.analysis.intervention import cut_graph, intervene
from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError, PGMError, SettingError
from pgm_widgets.core.evidence import Evidence, Findings, describe_finding, without
from pgm_widgets.core.results import Posterior
from pgm_widgets.core.run import Run
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.exact.junction_tree import JunctionTree
from pgm_widgets.inference.exact.planning.plans import costs_at_most
from pgm_widgets.inference.queries import checked_engine, checked_task, infer, start
from pgm_widgets.io.document import Document
from pgm_widgets.io.language.reading import Setup
from pgm_widgets.io.language.revising.renames import Renames, carried_over
from pgm_widgets.models.base import Model, require_model
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.models.temporal.base import checked_steps
from pgm_widgets.views.model_scene import with_room
from pgm_widgets.widgets.shell.findings import FixedFindings

if TYPE_CHECKING:
    from pgm_widgets.inference.temporal.evidence import Observations

Asked = TypeVar("Asked", bound=Model)

_FINDINGS, _SETTINGS = ("evidence", "interventions"), ("engine", "task", "over", "steps")
_STEPS_WITHOUT_EVIDENCE, _MOST_FINDINGS_LISTED = 20, 12
# Table entries, of about 3 ns each.
_CHEAP_ENTRIES = 1e8


@dataclass(frozen=True, eq=False)
class Question(Generic[Asked]):
    """All that an answer depends on. It is checked when it is made, and it never changes.

    `model` is as written, and `queried_model` has the interventions applied. An intervention
    replaces any finding on its variable. `over` has no effect while the task is "marginals".

    >>> import pgm_widgets as pgm
    >>> seen = Question(pgm.example("lawn"), {"Sprinkler": "no", "Wet": "yes"})
    >>> seen.changed({"interventions": {"Sprinkler": "yes"}}).evidence
    {'Wet': 'yes'}
    """

    model: Asked
    evidence: Any = None
    interventions: Any = None
    engine: Engine = None  # type: ignore[assignment]
    task: Task = "marginals"
    over: Any = None
    steps: int | None = None
    # Evidence over time as it was read, with its dates. Only this can hold several sequences.
    sequences: "Observations | None" = None
    # The labels, such as dates, that evidence over time came with. They outlast edits to it.
    times: Any = None
    # Likewise, what its table called the emitted variable and that variable's components.
    headers: tuple[str, tuple[str, ...]] = "", ()
    queried_model: Asked = field(init=False)
    # Why the interventions have no answer, if they have none. `queried_model` then has no tables.
    refusal: ModelError | None = field(init=False)

    def __post_init__(self) -> None:
        model = queried = require_model(self.model)
        engine = checked_engine(model, self.engine, self.task, self.over)
        settings, refusal = {}, None
        if self.interventions is not None and len(self.interventions):
            settings = _settings(model, self.interventions)
        if settings:
            # Every click gets the same cut model, so that its plans are reused.
            key = "intervened", repr(settings), id(model.meta)
            queried, refusal = model.plans.get(key, lambda: _intervened(model, settings))
        if self.steps is not None and not model.over_time:
            raise SettingError("steps= is for models over time.")
        findings = model.family.findings(model, self.evidence)
        vars(self).update(
            evidence=FixedFindings(without(findings, *settings)),
            times=getattr(findings, "times", self.times) if model.over_time else None,
            headers=getattr(findings, "headers", self.headers),
            interventions=FixedFindings(settings),
            engine=engine,
            task=checked_task(self.task),
            over=None if self.over is None else model.domain.chosen(self.over),
            steps=None if self.steps is None else checked_steps(self.steps),
            queried_model=queried,
            refusal=refusal,
        )

    @staticmethod
    def of(document: Document, options: Options) -> "Question[Any]":
        """What a call asks. Whatever its options leave open is taken from the document."""
        given = {"interventions" if name == "do" else name: options[name] for name in options}
        asked = {n: given.get(n, getattr(document, n)) for n in (*_FINDINGS, *_SETTINGS)}
        if document.times:
            from pgm_widgets.inference.temporal.reading.layout import times_from_text

            asked["times"] = times_from_text(document.times)
        return Question(document.model, **asked)

    def findings_in_words(self) -> str:
        """Of a model with no time steps: its interventions and findings, or nothing."""
        findings = [describe_finding(*finding) for finding in self.evidence.items()]
        if len(findings) > _MOST_FINDINGS_LISTED:
            findings = [f"{len(findings):,} findings"]
        settings = [f"do({describe_finding(*setting)})" for setting in self.interventions.items()]
        return ", ".join(settings + findings)

    def changed(self, changes: Options) -> Self:
        """With some fields replaced. A new model keeps the findings that it can hold."""
        question = self.carried(changes.get("model", self.model))
        if not changes.keys().isdisjoint(("evidence", "steps")):
            changes = {**changes, "sequences": None}
        if not changes.keys().isdisjoint(("task", "over")):
            changes = {"engine": question.chosen_engine, **changes}
        return replace(question, **changes)

    def carried(self, model: Any, renames: Renames | None = None) -> Self:
        """The same question under new names, about `model`, as far as that can hold it."""
        if model is self.model:
            return self
        setup = Setup(self.evidence, over=self.over, interventions=self.interventions)
        kept = carried_over(setup, self.model, require_model(model), renames or Renames())
        return replace(
            self,
            model=model,
            engine=self.chosen_engine,
            evidence=kept.get("evidence"),
            interventions=kept.get("interventions"),
            over=kept.get("over") or None,
            sequences=None,
        )

    def undoing(self, before: Self, after: Self, renames: Renames | None = None) -> Self:
        """Take back the step from `before` to `after`, and keep what has changed since.

        `renames` lead from the names of `after` back to those of `before`.
        """
        now, after = self.carried(before.model, renames), after.carried(before.model, renames)

        three = before, after, now
        findings = {name: merged(*(getattr(q, name) for q in three)) for name in _FINDINGS}
        settings = merged(*({name: getattr(q, name) for name in _SETTINGS} for q in three))
        series = before if now.times is after.times else now
        return now.changed(findings | settings | {"times": series.times, "headers": series.headers})

    def differences(self, other: "Question[Any]") -> dict[str, Any]:
        """What this asks and `other` does not, as the options of `show`."""

        def options(question: Question[Any]) -> dict[str, Any]:
            asked = {name: getattr(question, name) for name in (*_FINDINGS, *_SETTINGS)}
            return asked | {"over": question.maximised}

        ours, theirs = options(self), options(other)
        return {
            "do" if name == "interventions" else name: value
            for name, value in ours.items()
            if value is not theirs[name] and value != theirs[name]
        }

    def has_same_answer(self, other: Self) -> bool:
        # Models that differ only in their metadata, as when a node was moved, share their plans.
        return (
            self.model.plans is other.model.plans
            and self.times is other.times
            and self.headers == other.headers
            and all(
                getattr(self, name) == getattr(other, name)
                for name in (*_FINDINGS, *_SETTINGS, "sequences")
            )
        )

    def written_into(self, document: Document) -> Document:
        """The document with this question in place of the one that it had. Its model stays."""
        is_implied = document.engine is None and self.chosen_engine is None
        return document.update(
            evidence=self.evidence,
            interventions=self.interventions,
            engine=None if is_implied else self.engine,
            task=self.task,
            over=self.maximised,
            steps=self.steps,
            times=self._times_in(document),
        )

    def _times_in(self, document: Document) -> Any:
        """The labels as text: as the document has them, if it says the same in its own way."""
        if self.times is None:
            return None
        from pgm_widgets.inference.temporal.reading.layout import times_from_text
        from pgm_widgets.inference.temporal.times import is_telling
        from pgm_widgets.views.temporal.axis import stored_texts

        if document.times and times_from_text(document.times).equals(self.times):
            return document.times
        return stored_texts(self.times) if is_telling(self.times) else None

    @property
    def chosen_engine(self) -> Any:
        """None where the engine is the default, which follows a change of model or task."""
        is_default = self.engine == checked_engine(self.model, None, self.task, self.over)
        return None if is_default else self.engine

    @property
    def maximised(self) -> tuple[str, ...] | None:
        return self.over if self.task == "most_probable" else None

    @cached_property
    def observations(self) -> "Observations":
        """Over time, the evidence step by step, padded to `steps`."""
        from pgm_widgets.inference.temporal.reading.sequences import read_sequences
        from pgm_widgets.inference.temporal.times import resized

        if self.sequences is not None:
            return self.sequences
        model: Any = self.model
        steps = max([self.steps or 0, *map(len, self.evidence.values())])
        found = read_sequences(model, self.evidence, steps or _STEPS_WITHOUT_EVIDENCE)
        times, (heading, components) = resized(self.times, found.steps), self.headers
        return replace(found, times=times, heading=heading, components=components)

    def start(self, evidence: Any = None) -> Run[Any]:
        """Begin the answer: to the question's evidence, or to `evidence` if that is given."""
        if self.refusal:
            raise self.refusal
        if evidence is None:
            evidence = self.observations if self.model.over_time else self.evidence
        model = self.queried_model
        return start(model, evidence, engine=self.engine, task=self.task, over=self.maximised)


def _settings(model: Model, given: Any) -> dict[str, Any]:
    if model.continuous:
        return model.family.findings(model, given)
    return dict(Evidence(model.domain, given))


def _intervened(model: Model, settings: Mapping[str, Any]) -> tuple[Model, ModelError | None]:
    """An edit or an undo can lead to a refusal, and must still go through."""
    try:
        return intervene(model, settings), None
    except ModelError as refusal:
        return cut_graph(model, settings), refusal


def merged(wanted: Mapping[Any, Any], base: Mapping[Any, Any], latest: Any) -> dict[Any, Any]:
    """`latest`, with the changes that lead from `base` to `wanted`.

    >>> merged({"A": 1}, {"B": 2}, {"B": 2, "C": 3})
    {'C': 3, 'A': 1}
    """
    touched = [key for key in {**wanted, **base} if wanted.get(key) != base.get(key)]
    return without(latest, *touched) | {key: wanted[key] for key in touched if key in wanted}


def as_document(source: Any) -> Document:
    """Read a model, a `Document`, a path, or a model of pgmpy or pyAgrum."""
    if isinstance(source, Document):
        return source
    if isinstance(source, str | PathLike):
        from pgm_widgets.io.files import load_document

        document = load_document(source)
        return document if ".pgm" in Path(source).suffixes else roomy(document)
    if not isinstance(source, Model):
        from pgm_widgets.io.peers import as_model

        source = as_model(source)
    return roomy(Document(model=source))


def roomy(document: Document) -> Document:
    """The document with its nodes spread out, where another tool placed them as small icons."""
    model: Any = document.model
    if model.over_time or not model.meta.positions or (spread := with_room(model)) is model:
        return document
    return document.update(model=spread)


def call_options(model: Any, evidence: Any, keywords: Options) -> tuple[dict[str, Any], bool]:
    """The options of a call to `show` or `explain`, and whether they ask for learning."""
    options = dict(keywords)
    if evidence is not None:
        options["evidence"] = list(evidence) if isinstance(evidence, Iterator) else evidence
    # The name of a column may as well be about a table of evidence.
    lists_sequences = not isinstance(options.get("sequences"), str | None)
    learns = "data" in options or "search" in options or lists_sequences
    if model is None and not learns:
        raise SettingError("Give a model, or data= to learn one from.")
    return options, learns


def is_cheap(model: DiscreteModel, evidence: Findings, entries: float = _CHEAP_ENTRIES) -> bool:
    """Whether exact inference takes at most that many table entries."""
    if model.continuous:
        return cheap_exact(model, evidence, entries) is not None
    try:
        return costs_at_most(model, Evidence(model.domain, evidence), entries)
    except PGMError:
        return False


def refuse_a_question(options: Options) -> None:
    """For a card that only learns."""
    if options.keys() & {"evidence", "engine", "task"}:
        raise SettingError("Learning from data takes no evidence, engine or task.")


def cheap_exact(
    model: DiscreteModel, evidence: Findings, entries: float = _CHEAP_ENTRIES
) -> Posterior | None:
    """The exact marginals, or None where they take more table entries than that, or fail."""
    try:
        if model.continuous:
            return infer(model, evidence, engine=JunctionTree(memory=entries))
        return infer(model, evidence) if is_cheap(model, evidence, entries) else None
    except PGMError:
        return None
