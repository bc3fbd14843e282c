"""Many small arrays as one vector, so that a call of NumPy serves them all."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import prod

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.domain import starts


def joined(arrays: Iterable[Floats]) -> Floats:
    """The entries of all the arrays, end to end."""
    return np.concatenate([np.empty(0), *arrays], axis=None)


def unjoined(entries: Floats, shapes: Sequence[tuple[int, ...]]) -> list[Floats]:
    """Undo `joined`, for arrays of these shapes."""
    places = zip(pairwise(starts(list(map(prod, shapes))).tolist()), shapes, strict=True)
    return [entries[start:stop].reshape(shape) for (start, stop), shape in places]


class Ragged:
    """Where the rows of arrays `like` these lie, once `joined`: from `first` to `last` of each.

    >>> arrays = [np.array([[1.0, 2], [3, 4]]), np.array([5.0, 6, 7])]
    >>> rows = Ragged(arrays)
    >>> rows.sums(joined(arrays)).tolist()
    [3.0, 7.0, 18.0]
    >>> [each.tolist() for each in rows.split(rows.spread(np.arange(3)))]
    [[[0, 0], [1, 1]], [2, 2, 2]]
    """

    def __init__(self, like: Sequence[Floats]) -> None:
        self._shapes = [array.shape for array in like]
        widths = np.array([prod(shape[-1:]) for shape in self._shapes], np.int64)
        self._widths = widths.repeat([prod(shape[:-1]) for shape in self._shapes])
        bounds = starts(self._widths)
        self.first, self.last = bounds[:-1], bounds[1:] - 1

    def sums(self, entries: Floats) -> Floats:
        return np.add.reduceat(entries, self.first)

    def spread(self, by_row: Floats) -> Floats:
        """Each row's number, at each of its entries."""
        return by_row.repeat(self._widths)

    def split(self, entries: Floats) -> list[Floats]:
        return unjoined(entries, self._shapes)
