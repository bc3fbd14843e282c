"""The unknown numbers of a linear Gaussian model, as coordinates that are free to take any value.

A variance is the square of its coordinate, so it is never negative, and 0 is a point like any
other. blocks.py does the like for covariances. Every other number is its own coordinate. The unit
of each is a rough standard error, so the data's units do not matter.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.errors import TooLarge
from pgm_widgets.learning.state_space.blocks import Block, linked_groups
from pgm_widgets.learning.state_space.guesses import Sizes
from pgm_widgets.learning.state_space.score import flattened, shaped
from pgm_widgets.models.temporal.linear_gaussian import LinearGaussianModel

MAX_UNKNOWNS = 1000


class Unknowns:
    """`names` has a name for each coordinate.

    `is_variance` marks those on the diagonal of a covariance, and `is_in_block` those of `blocks`,
    each of which comes with its parameter's name and its coordinates.
    """

    def __init__(
        self, model: LinearGaussianModel, sizes: Sizes, readings: int, sequences: int
    ) -> None:
        self._known = flattened(model)
        positions = shaped(np.arange(len(self._known)), model)
        self.names: list[str] = []
        self.blocks: list[tuple[str, Block, slice]] = []
        entries = []
        for name in model.unknown:
            array, places, is_cov = getattr(model, name), positions[name], name.endswith("_cov")
            spreads = sizes.seen if name.startswith("emission") else sizes.hidden
            share = (sequences if name.startswith("initial") else readings) ** -0.5
            for cell in self._cells(name, array, places):
                row, column = cell[0], cell[-1]
                if is_cov:
                    is_angle = not np.isnan(array[row, row])
                    unit = 1.0 if is_angle else spreads[row]
                else:
                    unit = spreads[row] / (sizes.hidden[column] if cell[1:] else 1)
                entries.append((places[cell], unit * share, is_cov and row == column))
                self.names.append(name if array.size == 1 else f"{name}{list(cell)}")
        if len(entries) > MAX_UNKNOWNS:
            raise TooLarge(f"fit learns up to {MAX_UNKNOWNS:,} numbers, not {len(entries):,}.")
        self._places, self._units, self.is_variance = map(np.array, zip(*entries, strict=True))
        self._powers = 1.0 + self.is_variance
        self._lower_powers = self._powers - 1
        self.is_in_block = np.zeros(len(entries), np.bool_)
        for _, _, span in self.blocks:
            self.is_in_block[span] = True

    def _cells(self, name: str, array: Floats, places: Ints) -> Iterator[tuple[Any, ...]]:
        """The place in `array` of each coordinate. Blocks are noted as they come."""
        if not name.endswith("_cov"):
            yield from map(tuple, np.argwhere(np.isnan(array)).tolist())
            return
        for members in linked_groups(array):
            if not members[1:]:
                yield from ((row, row) for row in members if np.isnan(array[row, row]))
            elif (block := Block(array, places, members)).cells:
                start = len(self.names)
                self.blocks.append((name, block, slice(start, start + len(block.cells))))
                yield from block.cells

    def numbers(self, coordinates: Floats) -> Floats:
        """All of the model's numbers, flattened; with NaN if they make no model."""
        numbers, values = self._known.copy(), coordinates * self._units
        numbers[self._places] = values**self._powers
        for _, block, span in self.blocks:
            numbers[block.places] = block.cov(values[span])
        return numbers

    def by_name(self, coordinates: Floats) -> dict[str, float]:
        return dict(zip(self.names, self.numbers(coordinates)[self._places].tolist(), strict=True))

    def coordinates(self, numbers: Floats) -> Floats:
        """The inverse of `numbers`."""
        values = numbers[self._places] ** (1 / self._powers)
        for _, block, span in self.blocks:
            values[span] = block.values(numbers[block.places])
        return values / self._units

    def gradient(self, coordinates: Floats, slopes: Floats) -> Floats:
        """The chain rule, from the `slopes` along the numbers."""
        values = coordinates * self._units
        gradient = slopes[self._places] * (self._powers * values**self._lower_powers)
        for _, block, span in self.blocks:
            gradient[span] = block.gradient(values[span], slopes[block.places])
        return gradient * self._units
