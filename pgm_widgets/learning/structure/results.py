"""What structure learning returns."""

from dataclasses import dataclass
from functools import cached_property

from pgm_widgets.core.results import rounded
from pgm_widgets.learning.results import Fitted, remarks_on
from pgm_widgets.learning.structure.constraints import Constraints
from pgm_widgets.learning.structure.equivalence import EquivalenceClass, equivalence_class
from pgm_widgets.models.base import counted


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Learned(Fitted):
    """A fitted network whose graph was learnt too. `history["score"]` has a point per move."""

    score: float
    score_name: str
    search: str
    constraints: Constraints

    @cached_property
    def equivalence_class(self) -> EquivalenceClass:
        """Which arcs have a direction that the data, or the constraints, settle."""
        return equivalence_class(self.model, self.constraints.oriented(self.model.arcs))

    def __repr__(self) -> str:
        arcs = counted(len(self.model.arcs), "arc")
        lines = [f"Learnt by {self.search}: {arcs}, {self.score_name} = {rounded(self.score, 2)}"]
        if free := len(self.equivalence_class.undirected):
            lines.append(f"The data cannot orient {free} of them: see .equivalence_class")
        return "\n  ".join(filter(None, [*lines, self.note, *remarks_on(self.columns)]))
