"""An engine and the query that it is explained on."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pgm_widgets.core.evidence import Evidence, Finding
from pgm_widgets.core.run import Run
from pgm_widgets.inference.engine import Engine, Task
from pgm_widgets.inference.queries import start
from pgm_widgets.models.base import DiscreteModel, Model


@dataclass(frozen=True, eq=False)
class Question:
    """`options` are the further arguments of `start`."""

    model: Model
    evidence: Any
    engine: Engine
    task: Task
    options: dict[str, Any]

    def start(self) -> Run[Any]:
        return start(self.model, self.evidence, engine=self.engine, task=self.task, **self.options)

    @cached_property
    def findings(self) -> dict[str, Finding]:
        if not isinstance(self.model, DiscreteModel):
            return {}
        return dict(Evidence(self.model.domain, self.evidence))

    @cached_property
    def open_states(self) -> dict[str, int]:
        """In a static model, how many states each variable has left, unless just one."""
        if not isinstance(self.model, DiscreteModel):
            return {}
        flat = self.model.flat
        possible = Evidence(self.model.domain, self.evidence).likelihoods(flat) > 0
        counts = np.add.reduceat(possible, flat.state_start[:-1], dtype=int).tolist()
        return {name: n for name, n in zip(self.model.variables, counts, strict=False) if n > 1}
