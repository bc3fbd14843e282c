"""Engines, and the queries that they answer."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, cast

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.core.run import Run
from pgm_widgets.core.settings import Settings
from pgm_widgets.models.base import Model
from pgm_widgets.models.static import DiscreteModel

Task = Literal["marginals", "most_probable"]


@dataclass(frozen=True)
class Query:
    """A checked question about a static model. `over` makes "most_probable" a marginal MAP."""

    model: DiscreteModel
    evidence: Evidence
    task: Task = "marginals"
    over: tuple[str, ...] | None = None

    def likelihoods(self) -> Floats:
        """The evidence as a new vector, with an entry per state of `model.flat`."""
        return self.evidence.likelihoods(self.model.flat)


@dataclass(frozen=True, repr=False)
class Engine(Settings, ABC):
    """An algorithm's settings. Subclass it with `@dataclass(frozen=True, repr=False)`.

    The run that it starts gives a `Posterior` for the task "marginals", and a `MostProbable` for
    "most_probable". An engine for models over time gets a query about sequences instead.
    """

    tasks: ClassVar[tuple[Task, ...]] = ("marginals",)
    # An exact engine finds impossible evidence by itself, and can sum and maximise in one query.
    exact: ClassVar[bool] = False
    # False for an engine that takes discrete models and Gaussian ones, but none that is both.
    takes_mixed: ClassVar[bool] = True

    def unsuitable(self, model: Model, task: Task = "marginals") -> str | None:
        """Why this engine cannot do `task` on `model`, as a sentence; None if it can."""
        name = type(self).__name__
        if task not in self.tasks:
            asked = "give marginals" if task == "marginals" else "find the most probable states"
            return f"{name} does not {asked}."
        if not self.takes_mixed and 0 < len(model.continuous) < len(model.variables):
            return (
                f"{name} cannot take discrete and continuous variables together, since its "
                "beliefs would be mixtures. Try JunctionTree(), Gibbs() or ImportanceSampling()."
            )
        maximises = task == "most_probable" and not self.exact
        is_discrete = isinstance(model, DiscreteModel) and not model.continuous
        if maximises and is_discrete and cast(DiscreteModel, model).has_auxiliaries:
            return f"{name} cannot maximise over the parents of a large noisy node."
        return None

    def is_exact_on(self, model: Model) -> bool:
        """Whether it ends with the exact answer for `model`, or proves the evidence impossible."""
        return self.exact

    @abstractmethod
    def start(self, query: Any) -> Run[Any]:
        """A new run that has made no move yet."""

    def for_teaching(self) -> Self:
        """The same engine without the short cuts that would hide textbook steps."""
        return self
