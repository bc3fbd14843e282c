"""A document: the text of a `%%pgm` cell or a `.pgm` file, with all that it says."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from types import EllipsisType
from typing import Any, get_args

from pgm_widgets.core.arguments import listed, suggests_options
from pgm_widgets.core.errors import EvidenceError, SettingError
from pgm_widgets.core.evidence import named_cases
from pgm_widgets.core.garbage import uncollected
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.io.language.findings import checked_findings, checked_name, checked_times
from pgm_widgets.io.language.reading import Setup, read
from pgm_widgets.io.language.script import LINE_BREAK, split
from pgm_widgets.io.language.statements import Script
from pgm_widgets.io.language.writing import write
from pgm_widgets.models.base import Model, require_model
from pgm_widgets.models.temporal.base import checked_steps

_SETUP = [field.name for field in fields(Setup)]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Document(Setup):
    """A model with its evidence, engine, task, named cases and interventions, and their text.

    `model` is as written: the interventions are not applied to it.

    >>> coin = Document.parse("Coin: heads, tails  # a fair one\\nP(Coin) = 1/2, 1/2\\n")
    >>> print(coin.update(evidence={"Coin": "heads"}).text, end="")
    Coin: heads, tails  # a fair one
    P(Coin) = 1/2, 1/2
    <BLANKLINE>
    observe Coin = heads
    """

    model: Model

    @staticmethod
    @uncollected()
    def parse(text: str) -> "Document":
        script = split(text)
        model, setup = read(script)
        return Document(model=model, **vars(setup))._written(text, script)

    @staticmethod
    @suggests_options
    def of(
        model: Model,
        evidence: Any = None,
        *,
        engine: Engine | None = None,
        task: Task | None = "marginals",
        over: Iterable[str] | None = None,
        steps: int | None = None,
        cases: Any = None,
        interventions: Any = None,
        times: Iterable[Any] | None = None,
    ) -> "Document":
        """A document with a new text, which is written when it is first needed.

        `over` names the variables of the task "most_probable", and `steps` is for a model over
        time, as are the steps' labels `times`. `cases` maps names to evidence, and
        `interventions` maps variables to values.
        """
        task, findings = task or "marginals", checked_findings(require_model(model), evidence)
        if steps is not None:
            if not model.over_time:
                raise SettingError("steps= is for models over time.")
            steps = max([checked_steps(steps), *map(len, findings.values())])
        return Document(
            model=model,
            evidence=findings,
            engine=engine,
            task=task,
            over=_checked_over(model, task, over),
            steps=steps,
            cases=_checked_cases(model, cases),
            interventions=_checked_interventions(model, interventions),
            times=checked_times(model, times),
        )

    @cached_property
    def text(self) -> str:
        return write(self.model, self)

    @property
    def has_text(self) -> bool:
        """Whether the text was typed, or has been written since."""
        return "text" in vars(self)

    @suggests_options
    def update(
        self,
        *,
        model: Model | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
        renames: Mapping[str, str] | None = None,
        state_renames: Mapping[str, Mapping[str, str]] | None = None,
        evidence: Any = ...,
        engine: Engine | EllipsisType | None = ...,
        task: Task | EllipsisType | None = ...,
        over: Iterable[str] | EllipsisType | None = ...,
        steps: int | EllipsisType | None = ...,
        cases: Any = ...,
        interventions: Any = ...,
        times: Iterable[Any] | EllipsisType | None = ...,
    ) -> "Document":
        """A document whose text differs only in the lines that the changes concern.

        `renames` maps old names of variables to those in `model`, and `state_renames` does so for
        the states of each variable, by its new name. The options from `evidence` on are as in `of`,
        and None clears one. Those that are left out follow the renames, and lose the findings that
        `model` cannot hold.
        """
        from pgm_widgets.io.language.revising import Renames, carried_over, revise

        model = model or self.model
        if positions:
            model = model.with_meta(positions={**model.meta.positions, **positions})
        renamed = Renames(renames or {}, state_renames or {})
        kept = carried_over(self, self.model, model, renamed)
        if task == "marginals":
            kept["over"] = None
        given = zip(
            _SETUP, [evidence, engine, task, over, steps, cases, interventions, times], strict=True
        )
        kept |= {name: value for name, value in given if value is not ...}
        document = Document.of(model, **kept)
        if not self.has_text:
            return document  # Nobody has seen a text, so there is none to keep.
        script = revise(self._script, self.model, model, document, renamed)
        first_break = LINE_BREAK.search(self.text)
        lines = (line for statement in script for line in statement.lines)
        return document._written((first_break[0] if first_break else "\n").join(lines), script)

    def __eq__(self, other: object) -> bool:
        return self.text == other.text if isinstance(other, Document) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        given = ((name, getattr(self, name)) for name in _SETUP)
        parts = (f", {name}={value!r}" for name, value in given if value and value != "marginals")
        return f"Document({self.model!r}{''.join(parts)})"

    @cached_property
    def _script(self) -> Script:
        return split(self.text)

    def _written(self, text: str, script: Script) -> "Document":
        vars(self).update(text=text, _script=script)
        return self


def _checked_over(model: Model, task: Task, over: Iterable[str] | None) -> tuple[str, ...] | None:
    if task not in get_args(Task):
        raise SettingError(f"The task must be 'marginals' or 'most_probable', not {task!r}.")
    names = tuple(dict.fromkeys(checked_name(model, name) for name in listed("over", over)))
    if names and task != "most_probable":
        raise SettingError("over= belongs to the task 'most_probable'.")
    return names or None


def _checked_cases(model: Model, cases: Any) -> dict[str, dict[str, Any]]:
    given = named_cases({} if cases is None else cases)
    if not all(str(name).strip() for name in given):
        raise EvidenceError("cases maps names to evidence, and a name cannot be blank.")
    return {str(name): checked_findings(model, case) for name, case in given.items()}


def _checked_interventions(model: Model, given: Any) -> dict[str, Any]:
    interventions = checked_findings(model, given if given is not None and len(given) else None)
    if not all(isinstance(state, str | float) for state in interventions.values()):
        raise EvidenceError("An intervention sets a variable of a static model to one state.")
    return interventions
