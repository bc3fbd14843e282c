"""What `most_probable` returns over time."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from pgm_widgets.core.errors import UnknownName, suggestion
from pgm_widgets.core.lazy import go, pd
from pgm_widgets.core.results import MostProbable, rounded
from pgm_widgets.inference.temporal._loops.chain import Codes
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.presenting import SHOWN_STEPS, abridged, notes, step_index


class MostProbablePath(MostProbable):
    """The most probable sequence of states.

    For each variable, `states` has a list of names by step, and `codes` an array of their
    positions. A step that an unfinished run has not yet decided is None, or -1.
    """

    codes: Mapping[str, Codes]
    observations: Observations

    def __init__(self, codes: Mapping[str, Codes], observations: Observations, **fields: Any):
        if observations.is_partly_unused:
            fields |= {"exact": False, "proven": False, "upper_bound": np.inf}
        super().__init__({}, **fields)
        # Naming a million steps takes as long as finding them, so it waits until it is wanted.
        del vars(self)["states"]
        vars(self).update(codes=codes, observations=observations)

    @cached_property
    def states(self) -> dict[str, list[str]]:  # type: ignore[override]
        return {name: self._named(name, slice(None)) for name in self.codes}

    def _named(self, variable: str, steps: slice) -> list[str]:
        names = np.array([*self.observations.model.domain[variable], None], object)
        return names[self.codes[variable][steps]].tolist()

    def __getitem__(self, variable: str) -> Any:
        if variable not in self.states:
            raise UnknownName(f"The path has no {variable!r}.{suggestion(variable, self.states)}")
        return self.states[variable]

    def to_frame(self) -> "pd.DataFrame":
        """A row per step, and a column per variable."""
        return pd.DataFrame(self.states, step_index(self.observations))

    def plot(self) -> "go.Figure":
        """A plotly figure of the path."""
        from pgm_widgets.views.temporal.figures import path_figure

        return path_figure(self)

    def __repr__(self) -> str:
        heading = f"Most probable path ({self.verdict}), log score = {rounded(self.log_score)}"
        begins = {name: self._named(name, slice(SHOWN_STEPS)) for name in self.codes}
        rows = (f"{n} = {abridged(path, self.observations.steps)}" for n, path in begins.items())
        return "\n  ".join([heading, *notes(self.note, self.observations), *rows])
