"""What the engines for models over time share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.run import Run
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.temporal.answers import Answers
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.models.base import Model
from pgm_widgets.models.temporal.base import TemporalModel


@dataclass(frozen=True)
class TemporalQuery:
    """A checked question about a model over time. With `many`, the answer is `Answers`."""

    observations: Observations
    task: Task = "marginals"
    over: tuple[str, ...] | None = None
    many: bool = False

    @property
    def model(self) -> Any:
        return self.observations.model

    def answer(self, for_sequence: Callable[[int], Any]) -> Any:
        if self.many:
            return Answers(self.observations.count, cache(for_sequence), self.observations.names)
        return for_sequence(0)

    def place(self, step: int) -> dict[str, Any]:
        """The fields of a record that say where a step of the arrays is, and what it found."""
        sequence, time = self.observations.locate(step)
        span, findings = self.observations.span(sequence), self.observations.findings_at(step)
        steps = span.stop - span.start
        return {"time": time, "steps": steps, "sequence": sequence, "findings": findings}

    def sequence(self, number: int) -> Observations:
        whole = self.observations
        return whole if whole.count == 1 else whole.window(whole.span(number))


@dataclass(frozen=True, repr=False)
class TemporalEngine(Engine):
    """An engine that works along the steps, and is started with a `TemporalQuery`."""

    models: ClassVar[type[TemporalModel]] = TemporalModel
    # What `models` are called in a sentence.
    needs: ClassVar[str] = "a model over time"

    def unsuitable(self, model: Model, task: Task = "marginals") -> str | None:
        if not isinstance(model, self.models):
            return f"{type(self).__name__} needs {self.needs}, not a {type(model).__name__}."
        return super().unsuitable(model, task)

    @abstractmethod
    def start(self, query: TemporalQuery) -> Run[Any]: ...


def placed(rows: Any, steps: slice, span: slice, blank: float = np.nan) -> Any:
    """A read-only array for the steps of `span`, with `rows` at `steps` and `blank` elsewhere.

    A run never changes a row that it has passed, so a full array needs no copy.
    """
    answer = rows.view()
    if len(rows) < span.stop - span.start:
        answer = np.full((span.stop - span.start, *rows.shape[1:]), blank, rows.dtype)
        answer[steps.start - span.start : steps.stop - span.start] = rows
    answer.setflags(write=False)
    return answer


def history(log_totals: Floats, **others: Floats) -> dict[str, Floats]:
    return {"log_z": log_totals.cumsum(), **others}
