"""A tile's sums of products, eight entries at a time, whatever the order of the tables' axes.

The joint states of a few axes become the lanes of a SIMD register. For eight of them at a time,
each table that has such an axis is packed into rows of eight; the other tables' entries are
broadcast. As in a matrix product, packing pays because the tables are smaller than their product.
A long last axis, such as the rows of a batch, can serve as the lanes without any packing.
"""

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.jit import inner_loop, innermost
from pgm_widgets.core.simd import add, filled, load, multiply, store, total
from pgm_widgets.inference.exact._loops.operands import (
    ADJACENT,
    AT,
    IN_TILE,
    LANE_MAP,
    MAP,
    MOVES,
    ROW_MAP,
    ROWS,
    RUN,
    WIDE,
    find_run,
    map_block,
    next_block,
    repeat_along,
    split_axes,
)
from pgm_widgets.inference.exact.planning.clusters import MAX_AXES

LANES = 8
_ROW = (0,) * LANES
# Lanes in place come four registers at a time.
LONG = 4 * LANES
_LONG_ROW = (0,) * LONG
_MOST_LANES, _BLOCK_ROWS = 256, 256
# The scratch begins with a row that is 1 in the lanes in use. The block follows, and then the
# packed tables.
FIRST_PACKED_ROW = 1 + _BLOCK_ROWS
MAPS_PER_OPERAND = _MOST_LANES + _BLOCK_ROWS
# Rough cycles, fitted to timings. Per entry: of the product, for each table; and of packing, by
# rows or entry by entry. Then to add up a row, and what each table adds for every eight lanes.
_IN_LANES, _COPIED, _GATHERED, _ADDED_UP, _PER_PACKING = 0.2, 0.6, 1.0, 7.0, 50.0
# So large a tile repays trying each axis first, as the padding misleads a greedy choice.
_LARGE_TILE = 2**15


@innermost
def has_long_last_axis(shape: Ints, operands: Ints) -> bool:
    """Whether the last axis divides into `LONG` lanes, and is last in every table that has it."""
    fits = len(shape) > 0 and shape[-1] % LONG == 0
    for index in range(len(operands)):
        fits = fits and operands[index, len(shape) - 1] <= 1
    return fits


@inner_loop
def contract_in_place(
    shape: Ints,
    operands: Ints,
    inputs: int,
    layout: tuple[int, int, int],
    maps: Ints,
    counter: Ints,
    buffer: Floats,
) -> None:
    """`contract_in_lanes` along a long last axis, whose `shape` has been made 1."""
    (lanes, outer, size), last, more = layout, len(shape) - 1, True
    while more:
        for entry in range(size):
            for first in range(0, lanes, LONG):
                terms = filled(1.0, _LONG_ROW)
                for index in range(len(operands)):
                    at = np.uint64(operands[index, AT] + maps[np.uint64(index * size + entry)])
                    if operands[index, np.uint64(last)]:
                        row = buffer[at + np.uint64(first) :]
                        if index < inputs:
                            terms = multiply(terms, load(row, 0, _LONG_ROW))
                        else:
                            store(row, 0, add(terms, load(row, 0, _LONG_ROW)))
                    elif index < inputs:
                        terms = multiply(terms, buffer[at])
                    else:
                        buffer[at] += total(terms)
        more = next_block(operands, shape, outer, counter)


@inner_loop
def choose_lanes(
    shape: Ints, operands: Ints, inputs: int, tile: int, room: int, to_beat: float, chosen: Ints
) -> int:
    """List the lanes' axes, fastest first, and count them: 0 if none cost less than `to_beat`.

    There is `room` for so many packed rows.
    """
    best_axes = best_count = 0
    for first in range(len(shape) if tile >= _LARGE_TILE else 1):
        for operand in operands:
            operand[ROWS], operand[WIDE], operand[ADJACENT] = operand[IN_TILE], False, True
        lanes, taken, axes, count = 1, 0, 0, 0
        while lanes < LANES**2 and (lanes % LANES or best_count == 0):
            best, least, fits = -1, np.inf, False
            for axis in range(len(shape) - 1, -1, -1):
                is_open = shape[axis] > 1 and not taken >> axis & 1
                is_tried = axis == first or count > 0 or tile < _LARGE_TILE
                if is_open and is_tried and lanes * shape[axis] <= _MOST_LANES:
                    cost, rows = _cost_with(axis, shape[axis], operands, inputs, tile, lanes)
                    if cost < least:
                        best, least, fits = axis, cost, rows < room
            if best < 0:
                break
            for operand in operands:
                operand[ADJACENT] = operand[ADJACENT] and operand[best] == lanes
                if operand[best]:
                    operand[ROWS], operand[WIDE] = operand[ROWS] // shape[best], True
            # `taken` is the set of the axes so far, and `axes` lists them as digits.
            lanes, taken = lanes * shape[best], taken | 1 << best
            axes, count = axes * MAX_AXES + best, count + 1
            if fits and least < to_beat:
                best_axes, best_count, to_beat = axes, count, least
    for place in range(best_count - 1, -1, -1):
        best_axes, chosen[place] = divmod(best_axes, MAX_AXES)
    return best_count


@innermost
def _cost_with(
    axis: int, states: int, operands: Ints, inputs: int, tile: int, lanes: int
) -> tuple[float, float]:
    """The cycles and the packed rows of a tile, if `axis` joins the lanes so far."""
    padded, share, packed = (lanes * states + LANES - 1) // LANES * LANES, 1 / states, 0.0
    cost = (_IN_LANES * tile * share / lanes + _PER_PACKING / LANES) * padded * len(operands)
    for index in range(len(operands)):
        stride = operands[index, axis]
        rows = operands[index, ROWS] * (share if stride else 1.0)
        if stride or operands[index, WIDE]:
            is_adjacent = operands[index, ADJACENT] and stride == lanes
            cost += rows * padded * (_COPIED if is_adjacent else _GATHERED)
            packed += rows
        elif index >= inputs:
            cost, packed = cost + rows * _ADDED_UP, packed + rows
    return cost, packed


@inner_loop
def lay_out_lanes(
    shape: Ints, operands: Ints, inputs: int, chosen: Ints, packed: Ints, maps: Ints
) -> tuple[int, int, int]:
    """Describe the `packed` twin of each operand, and make the `shape` of the lanes' axes 1.

    Return the number of lanes, how many axes are outside a block, and its number of rows.
    """
    used = lanes = 0
    for operand in operands:
        offsets = maps[used:]
        offsets[0], lanes, operand[WIDE], operand[ADJACENT] = 0, 1, False, True
        for axis in chosen:
            operand[WIDE] = operand[WIDE] or operand[axis] != 0
            operand[ADJACENT] = operand[ADJACENT] and operand[axis] == lanes
            lanes = repeat_along(offsets, lanes, shape[axis], operand[axis])
        for lane in range(lanes, (lanes + LANES - 1) // LANES * LANES):
            offsets[lane] = offsets[lanes - 1]
        operand[LANE_MAP], used = used, used + _MOST_LANES
    for axis in chosen:
        shape[axis] = 1
    outer, size = split_axes(shape, _BLOCK_ROWS)
    first_row = FIRST_PACKED_ROW
    for index in range(len(operands)):
        operand, twin, offsets = operands[index], packed[index], maps[used:]
        is_packed = operand[WIDE] or index >= inputs
        offsets[0], rows = 0, 1
        for axis in range(len(shape) - 1, -1, -1):
            twin[axis] = operand[axis]
            if is_packed and operand[axis]:
                twin[axis], rows = rows, repeat_along(offsets, rows, shape[axis], operand[axis])
        operand[ROWS] = rows if is_packed else 0
        operand[ROW_MAP], twin[MAP] = used, used + operand[ROWS]
        twin[AT], twin[WIDE] = first_row, is_packed
        find_run(twin, shape, outer)
        if index < inputs or twin[MOVES]:
            twin[RUN] = 1
        map_block(twin, shape, outer, maps[twin[MAP] :])
        used, first_row = twin[MAP] + size, first_row + operand[ROWS]
    return lanes, outer, size


@inner_loop
def contract_in_lanes(
    shape: Ints,
    operands: Ints,
    inputs: int,
    packed: Ints,
    layout: tuple[int, int, int],
    maps: Ints,
    counter: Ints,
    scratch: Floats,
    buffer: Floats,
) -> None:
    """Add the product of the inputs, over the tile that they are AT, to the outputs."""
    lanes, outer, size = layout
    for index in range(len(operands)):
        if not packed[index, WIDE]:
            packed[index, AT] = operands[index, AT]
    for first in range(0, lanes, LANES):
        for lane in range(LANES):
            scratch[lane] = first + lane < lanes
        is_full = first + LANES <= lanes
        for index in range(len(operands)):
            operand = operands[index]
            rows = scratch[LANES * packed[index, AT] :][: LANES * operand[ROWS]]
            if index < inputs:
                _pack(operand, maps, first, is_full, buffer, rows)
            elif operand[WIDE] or first == 0:
                for entry in range(len(rows)):
                    rows[entry] = 0
        more = True
        while more:
            _contract_block(packed, inputs, size, maps, scratch, buffer)
            more = next_block(packed, shape, outer, counter)
        for index in range(inputs, len(operands)):
            if operands[index, WIDE] or first + LANES >= lanes:
                rows = scratch[LANES * packed[index, AT] :]
                _unpack(operands[index], maps, first, is_full, buffer, rows)


@innermost
def _pack(
    operand: Ints, maps: Ints, first: int, is_full: bool, buffer: Floats, rows: Floats
) -> None:
    starts, lanes = maps[operand[ROW_MAP] :][: operand[ROWS]], maps[operand[LANE_MAP] + first :]
    table = buffer[operand[AT] :]
    if operand[ADJACENT] and is_full:
        for row in range(len(starts)):
            store(rows, row, load(table[np.uint64(starts[row] + first) :], 0, _ROW))
    else:
        for row in range(len(starts)):
            start = starts[row]
            for lane in range(LANES):
                rows[np.uint64(LANES * row + lane)] = table[np.uint64(start + lanes[lane])]


@innermost
def _unpack(
    operand: Ints, maps: Ints, first: int, is_full: bool, buffer: Floats, rows: Floats
) -> None:
    starts, lanes = maps[operand[ROW_MAP] :][: operand[ROWS]], maps[operand[LANE_MAP] + first :]
    table = buffer[operand[AT] :]
    if not operand[WIDE]:
        for row in range(len(starts)):
            table[np.uint64(starts[row])] += total(load(rows, row, _ROW))
    elif operand[ADJACENT] and is_full:
        for row in range(len(starts)):
            sums = table[np.uint64(starts[row] + first) :]
            store(sums, 0, add(load(sums, 0, _ROW), load(rows, row, _ROW)))
    else:
        for row in range(len(starts)):
            start = starts[row]
            for lane in range(LANES):
                table[np.uint64(start + lanes[lane])] += rows[np.uint64(LANES * row + lane)]


@innermost
def _contract_block(
    packed: Ints, inputs: int, size: int, maps: Ints, scratch: Floats, buffer: Floats
) -> None:
    block, in_use = scratch[LANES:], load(scratch, 0, _ROW)
    for index in range(inputs):
        at, offsets = packed[index, AT], maps[packed[index, MAP] :]
        if packed[index, WIDE]:
            for row in range(size):
                so_far = load(block, row, _ROW) if index else in_use
                store(block, row, multiply(so_far, load(scratch, at + offsets[row], _ROW)))
        else:
            for row in range(size):
                so_far = load(block, row, _ROW) if index else in_use
                store(block, row, multiply(so_far, buffer[np.uint64(at + offsets[row])]))
    for index in range(inputs, len(packed)):
        at, offsets, run = packed[index, AT], maps[packed[index, MAP] :], packed[index, RUN]
        if run == 1:
            for row in range(size):
                target = at + offsets[row]
                store(scratch, target, add(load(scratch, target, _ROW), load(block, row, _ROW)))
        else:
            for stretch in range(size // run):
                target, sums = at + offsets[stretch], load(block, stretch * run, _ROW)
                for row in range(stretch * run + 1, (stretch + 1) * run):
                    sums = add(sums, load(block, row, _ROW))
                store(scratch, target, add(load(scratch, target, _ROW), sums))
