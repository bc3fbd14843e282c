"""The room in which a product is described and worked out.

A run allocates it once, so that its passes allocate nothing and count no references.
"""

from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import inlined, innermost
from pgm_widgets.inference.exact._loops.lanes import FIRST_PACKED_ROW, LANES
from pgm_widgets.inference.exact._loops.operands import OPERAND_COLUMNS
from pgm_widgets.inference.exact._loops.tiles import TILE_ENTRIES

# The rows of `Product.axes`: each axis's number of states; the same within a tile; the block under
# way; the axes that a tile holds, and their numbers of states; and the lanes' axes.
SHAPE, TILE_SHAPE, COUNTER, HELD, HELD_STATES, LANE_AXES, _AXIS_ROWS = range(7)
MAP_ROOM = 2**15
# A smaller product is done before a better way to do it could be found.
FEW_ENTRIES = 1024


class Product(NamedTuple):
    """Room to describe one product, and to work it out. `states` has a count per variable."""

    states: Ints
    form: Ints
    axes: Ints
    operands: Ints
    axis_of: Ints
    maps: Ints
    scratch: Floats


@inlined
def room_for_products(variables: int, operands: int, entries: int) -> tuple[Ints, Ints, Floats]:
    """Rows, maps and scratch for a product of so many `entries`, and inputs and outputs."""
    map_room = max(operands, min(operands * entries, MAP_ROOM))
    if entries >= FEW_ENTRIES:
        packed_rows = most_packed_rows(entries)
        entries = LANES * (FIRST_PACKED_ROW + packed_rows)
        map_room, operands = map_room + packed_rows, 2 * operands
    rows = np.empty((1 + _AXIS_ROWS + operands, OPERAND_COLUMNS), np.int64)
    return rows, np.empty(variables + map_room, np.int64), np.empty(entries + LANES)


@inlined
def product_in(states: Ints, rows: Ints, maps: Ints, scratch: Floats) -> Product:
    axes, operands = rows[1 : 1 + _AXIS_ROWS], rows[1 + _AXIS_ROWS :]
    # A row of lanes that straddles two cache lines is twice as slow.
    aligned = scratch[LANES - np.int64(scratch.ctypes.data) // 8 % LANES :]
    return Product(states, rows[0], axes, operands, maps, maps[len(states) :], aligned)


@innermost
def most_packed_rows(volume: int) -> int:
    return min(2 * volume, TILE_ENTRIES) // LANES
