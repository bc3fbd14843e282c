"""The equations that are learnt, as the coordinates in which EM leaps."""

from collections.abc import Mapping

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.learning.continuous.equations import Equations, FreeEquations
from pgm_widgets.learning.ragged import Ragged, joined


class StandardUnits:
    """Each equation between standardised variables, with the log of its variance.

    `scales` has each continuous variable's centre and scale, and `families` the places there of an
    equation's parents and then its child.
    """

    def __init__(
        self, free: FreeEquations, families: Mapping[str, list[int]], scales: tuple[Floats, Floats]
    ) -> None:
        self._names, (centre, scale) = free.learnt, scales
        held = [free.held[name] for name in self._names]
        self._rows = rows = Ragged(held)
        # The variable that each number goes with: a slope's parent, or else the child.
        owners = [(families[n][-1:] + families[n]) * len(free.held[n]) for n in self._names]
        owner = np.fromiter((at for each in owners for at in each), np.int64)
        self._centre, self._scale = centre[owner[rows.last]], scale[owner[rows.last]]
        self._stretch, self._origins = scale[owner] / rows.spread(self._scale), centre[owner]
        self._origins[rows.first] = self._origins[rows.last] = 0
        is_thin = rows.spread(joined(free.thin[name] for name in self._names)) > 0
        self._stays = ~np.isnan(joined(held)) | is_thin

    def coordinates(self, equations: Equations) -> list[Floats]:
        rows, numbers = self._rows, joined(equations[name] for name in self._names)
        moved = numbers * self._stretch
        at_centres = numbers[rows.first] + rows.sums(numbers * self._origins)
        moved[rows.first] = (at_centres - self._centre) / self._scale
        moved[rows.last] = np.log(numbers[rows.last] + 1e-300)
        return rows.split(moved)

    def equations(self, coordinates: list[Floats], before: Equations) -> Equations:
        """Numbers that are held stay as they were `before`, and no variance moves far."""
        rows, moved = self._rows, joined(coordinates)
        numbers, old = moved / self._stretch, joined(before[name] for name in self._names)
        at_centres = moved[rows.first] * self._scale + self._centre
        numbers[rows.first] = at_centres - rows.sums(numbers * self._origins)
        logs = np.log(old[rows.last] + 1e-300)
        numbers[rows.last] = np.exp(moved[rows.last].clip(logs - 2, logs + 2))
        found = rows.split(np.where(self._stays, old, numbers))
        return before | dict(zip(self._names, found, strict=True))
