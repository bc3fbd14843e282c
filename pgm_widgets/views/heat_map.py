"""A grid as an image: each cell mixes its states' colours by their probabilities."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.domain import Domain, States
from pgm_widgets.models.base import Model
from pgm_widgets.models.grids import Grid
from pgm_widgets.views.scene import Bars, NodeId

# Lightness rises along the ramp, so ordered states read as an image, with any colour vision.
_RAMP = np.array([(12, 32, 72), (38, 96, 146), (54, 158, 150), (158, 208, 120), (252, 246, 208)])
_BLANK = 150


@dataclass(frozen=True, eq=False)
class GridScene:
    name: str
    rows: int
    columns: int
    states: States
    domain: Domain
    # Each cell's own factor, which in a model of an image is the image.
    unary: Floats

    @classmethod
    def of(cls, grid: Grid) -> "GridScene":
        return cls(grid.name, *grid.shape, grid.cell_states, grid.domain, grid.unary)

    @property
    def colours(self) -> Floats:
        """A row of red, green and blue per state."""
        places = np.linspace(0, len(_RAMP) - 1, len(self.states))
        return np.column_stack([np.interp(places, range(len(_RAMP)), hue) for hue in _RAMP.T])

    @property
    def swatches(self) -> list[str]:
        return ["#" + bytes(colour).hex() for colour in self.colours.astype(np.uint8)]

    @cached_property
    def input(self) -> Bars:
        """What each cell believes alone."""
        totals = self.unary.sum(axis=2, keepdims=True)
        return Bars(self.domain, (self.unary / np.where(totals > 0, totals, np.nan)).ravel())

    def probabilities(self, bars: Bars | None) -> Floats:
        """A row per cell, NaN where there is no answer."""
        shape = self.rows * self.columns, len(self.states)
        if bars is None or len(bars.probs) != shape[0] * shape[1]:
            return np.full(shape, np.nan)
        return bars.probs.reshape(shape)

    def pixels(self, bars: Bars | None, states: Mapping[str, str]) -> NDArray[np.uint8]:
        """A row of red, green and blue per cell. `states` is a sample, shown where given.

        Without an answer, this is the input.
        """
        # Not by `@`, whose idle BLAS threads would spin and take a core from the run.
        by_state = np.ascontiguousarray(self.probabilities(bars or self.input).T)
        mixed = np.einsum("sp,sc->pc", self.colours, by_state).T
        mixed[np.isnan(mixed[:, 0])] = _BLANK
        if states:
            codes = self.codes(states)
            mixed[codes > 0] = self.colours[codes[codes > 0] - 1]
        return np.column_stack([*mixed.T.astype(np.uint8)])

    def codes(self, findings: Mapping[str, Any]) -> NDArray[np.int16]:
        """By cell: 0 for no finding, 1 + the state observed, or -1 for any other finding."""
        numbers = {state: code for code, state in enumerate(self.states, 1)}
        # The spare entry at the end takes the findings that are on no cell.
        codes = np.zeros(self.rows * self.columns + 1, np.int16)
        cells = np.fromiter(map(self.domain.indices.get, findings, repeat(-1)), np.int64)
        codes[cells] = [numbers.get(f, -1) if isinstance(f, str) else -1 for f in findings.values()]
        return codes[:-1]

    def cells(self, names: Iterable[NodeId]) -> list[int]:
        indices = self.domain.indices
        return [indices[name] for name in names if name in indices]


def heat_map_of(model: Model) -> GridScene | None:
    """None unless the model is a grid."""
    return GridScene.of(model) if isinstance(model, Grid) else None
