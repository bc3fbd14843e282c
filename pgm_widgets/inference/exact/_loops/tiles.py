"""A large product is cut into tiles that fit in the cache, and its tiles into strands.

A tile holds some axes fixed. A strand is a run of tiles that writes where no other strand does, so
that threads can take one each. An output that lacks an axis along which strands differ gets a copy
for each strand. The cuts depend on the product alone, so threads change no digit of the result.
"""

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.jit import inner_loop, innermost
from pgm_widgets.inference.exact._loops.operands import AT, BASE, COPIES, ENTRIES, IN_TILE
from pgm_widgets.inference.exact.planning.clusters import room_for_copies

TILE_ENTRIES = 2**17
MOST_STRANDS = 16
# Holding an axis with a shorter stride would scatter a table's part of the tile.
_SHORTEST_STRIDE = 64


@inner_loop
def cut_into_tiles(
    shape: Ints, operands: Ints, inputs: int, volume: int, held: Ints, held_states: Ints
) -> tuple[int, int]:
    """List the axes that a tile holds, and make their `shape` 1. Count them, and the tiles.

    A table that lacks such an axis is read again by every tile, so the large tables' axes go first.
    A product without outputs keeps its order, by which its largest entry is known.
    """
    for operand in operands:
        operand[IN_TILE] = operand[ENTRIES]
    count, tiles = 0, 1
    while volume > tiles * TILE_ENTRIES:
        best, least = count, np.inf
        for axis in range(len(shape) if inputs < len(operands) else 0):
            repeated = 0.0
            for index in range(len(operands)):
                if operands[index, axis] < _SHORTEST_STRIDE:
                    keeps_apart = index >= inputs and tiles < MOST_STRANDS
                    repeated += operands[index, IN_TILE] * (4 if keeps_apart else 1)
            if shape[axis] > 1 and repeated < least:
                best, least = axis, repeated
        for operand in operands:
            if operand[best]:
                operand[IN_TILE] //= shape[best]
        held[count], held_states[count] = best, shape[best]
        count, tiles, shape[best] = count + 1, tiles * shape[best], 1
    return count, tiles


@inner_loop
def group_tiles(outputs: Ints, volume: int, held: Ints, held_states: Ints, end: int) -> int:
    """Count the joint states of the first few `held` axes: the groups that strands share out.

    Each output's COPIES becomes the place of its copies, which go before `end` in the buffer, or 0.
    """
    groups, room = 1, room_for_copies(volume)
    for output in outputs:
        output[COPIES] = 0
    for place in range(len(held) if room and len(outputs) else 0):
        copied = 0
        for output in outputs:
            if output[COPIES] or not output[held[place]]:
                copied += output[ENTRIES]
        strands = min(groups * held_states[place], MOST_STRANDS)
        if groups >= MOST_STRANDS or strands * copied > room:
            break
        groups, start = groups * held_states[place], end
        for output in outputs:
            if output[COPIES] or not output[held[place]]:
                start -= strands * output[ENTRIES]
                output[COPIES] = start
    return groups


@innermost
def point_at_tile(
    operands: Ints, inputs: int, held: Ints, held_states: Ints, strand: int, tile: int
) -> None:
    for index in range(len(operands)):
        operand = operands[index]
        is_copied = index >= inputs and operand[COPIES] > 0
        operand[AT] = operand[COPIES] + strand * operand[ENTRIES] if is_copied else operand[BASE]
    for place in range(len(held) - 1, -1, -1):
        tile, state = divmod(tile, held_states[place])
        for operand in operands:
            operand[AT] += state * operand[held[place]]
