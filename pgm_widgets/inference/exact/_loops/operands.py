"""How the tables of a product are walked: each has a stride along every axis of the product."""

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.jit import inner_loop, innermost
from pgm_widgets.inference.exact.planning.clusters import MAX_AXES

# An operand's row holds its stride along each axis (0 where it lacks the axis), and then these.
# Its ENTRIES begin at BASE in the buffer, and the current block at AT. Within a block it comes in
# stretches of RUN entries, constant or, if MOVES, contiguous; its MAP lists their offsets.
BASE, ENTRIES, AT, RUN, MOVES, MAP = range(MAX_AXES, MAX_AXES + 6)
# These belong to `tiles.py`, and the rest to `lanes.py`.
IN_TILE, COPIES = range(MAP + 1, MAP + 3)
ROWS, WIDE, ADJACENT, ROW_MAP, LANE_MAP, OPERAND_COLUMNS = range(COPIES + 1, COPIES + 7)
_BLOCK, LARGEST_BLOCK = 256, 4096


@innermost
def split_axes(shape: Ints, room: int) -> tuple[int, int]:
    """How many leading axes are outside the block, and the block's size: at most `room`."""
    outer, size = len(shape), 1
    while outer:
        grown = size * shape[outer - 1]
        if grown > room or (grown > _BLOCK and 4 * size > _BLOCK):
            break
        outer, size = outer - 1, grown
    return outer, size


@innermost
def find_run(operand: Ints, shape: Ints, outer: int) -> None:
    """Fill in an operand's RUN and MOVES, for a block of the axes from `outer` on."""
    run, moves = 1, False
    for axis in range(len(shape) - 1, outer - 1, -1):
        if shape[axis] > 1:
            moves = moves or (run == 1 and operand[axis] != 0)
            if operand[axis] != (run if moves else 0):
                break
            run *= shape[axis]
    operand[RUN], operand[MOVES] = run, moves


@innermost
def map_block(operand: Ints, shape: Ints, outer: int, offsets: Ints) -> None:
    """List the `offsets` of an operand's stretches within a block."""
    offsets[0], count, skipped = 0, 1, 1
    for axis in range(len(shape) - 1, outer - 1, -1):
        if skipped < operand[RUN]:
            skipped *= shape[axis]
        else:
            count = repeat_along(offsets, count, shape[axis], operand[axis])


@inner_loop
def repeat_along(offsets: Ints, count: int, states: int, stride: int) -> int:
    """Extend a list of `count` offsets by a slower axis, and return its new length."""
    shift = np.uint64(count)
    for entry in range(np.uint64(count * (states - 1))):
        offsets[shift + entry] = offsets[entry] + stride
    return count * states


@inner_loop
def next_block(operands: Ints, shape: Ints, outer: int, counter: Ints) -> bool:
    """Move every operand on by a block. After the last, go back to the first and return False."""
    for axis in range(outer - 1, -1, -1):
        if shape[axis] > 1:
            change = 1 if counter[axis] + 1 < shape[axis] else 1 - shape[axis]
            counter[axis] += change
            for index in range(len(operands)):
                operands[index, AT] += change * operands[index, axis]
            if change > 0:
                return True
    return False
