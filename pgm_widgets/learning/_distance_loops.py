"""The distances by which EM's starts are chosen."""

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import lean_kernel


@lean_kernel
def add_squared_distances(
    columns: Floats, centres: Floats, units: Floats, distances: Floats
) -> None:
    """A point is a column of `columns`, and of `distances`. Offsets are multiplied by `units`."""
    for part in range(len(columns)):
        for centre in range(len(centres)):
            origin, unit = centres[centre, part], units[part]
            for point in range(np.uint64(columns.shape[1])):
                distances[centre, point] += ((columns[part, point] - origin) * unit) ** 2
