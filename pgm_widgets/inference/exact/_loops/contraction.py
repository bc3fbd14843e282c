"""The one table operation of exact inference: multiply some tables, and sum onto others.

The product is never stored. Its last few axes form a block that fits in the fastest cache; for
each state of the other axes, the block is multiplied up from the inputs and added to the outputs.
So memory goes to messages only. A large product is worked out a tile at a time (`tiles.py`), and
in SIMD lanes where that is quicker (`lanes.py`).

A caller describes a product with `begin`, `multiply_by` and `sum_onto`, in that order, and
`evaluate` then does the arithmetic.
"""

import math

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints, any_int
from pgm_widgets.core.jit import inlined, inner_loop, innermost
from pgm_widgets.inference.exact._loops.lanes import (
    MAPS_PER_OPERAND,
    choose_lanes,
    contract_in_lanes,
    contract_in_place,
    has_long_last_axis,
    lay_out_lanes,
)
from pgm_widgets.inference.exact._loops.operands import (
    AT,
    BASE,
    COPIES,
    ENTRIES,
    LARGEST_BLOCK,
    MAP,
    MOVES,
    RUN,
    find_run,
    map_block,
    next_block,
    split_axes,
)
from pgm_widgets.inference.exact._loops.room import (
    COUNTER,
    FEW_ENTRIES,
    HELD,
    HELD_STATES,
    LANE_AXES,
    MAP_ROOM,
    SHAPE,
    TILE_SHAPE,
    Product,
    most_packed_rows,
)
from pgm_widgets.inference.exact._loops.tiles import (
    MOST_STRANDS,
    cut_into_tiles,
    group_tiles,
    point_at_tile,
)
from pgm_widgets.inference.exact._loops.workspace import (
    BEST_ENTRY,
    BEST_VALUE,
    CLOSING,
    OPENING,
    PART,
    SAFE_DEPTH,
    SLICES_DONE,
    STRANDS,
    WHOLE,
    WORK,
    Workspace,
    convert,
    entries_of,
    slice_count,
)
from pgm_widgets.inference.exact.planning.clusters import (
    END,
    FIRST,
    OFFSET,
    RESIDUAL,
    ClusterTree,
    scope_in,
)

# The entries of `Product.form`: how many axes, inputs and operands in all there are, and whether
# the product is taken in logs.
_AXES, _INPUTS, _OPERANDS, TAKES_LOGS = range(4)
# Shorter stretches are quicker to gather entry by entry than to vectorise.
_SHORTEST_RUN = 16


@innermost
def begin(product: Product, tree: ClusterTree, cluster: int, depth: float, held: bool) -> None:
    """Start a product over a cluster, of tables whose depths add up to `depth`.

    If the separator is `held`, its variables stay at their picks, and only the residual varies.
    """
    start, end = tree.tables[cluster, RESIDUAL], tree.tables[cluster, END]
    for axis in range(end - start):
        variable = tree.axes[start + axis]
        product.axis_of[variable], product.axes[SHAPE, axis] = axis, product.states[variable]
    product.form[_AXES] = (tree.tables[cluster, FIRST] if held else end) - start
    product.form[_INPUTS] = product.form[_OPERANDS] = 0
    product.form[TAKES_LOGS] = depth > SAFE_DEPTH


@innermost
def multiply_by(product: Product, tree: ClusterTree, space: Workspace, table: int) -> None:
    convert(entries_of(tree, space, table), space.scales[table], product.form[TAKES_LOGS] > 0)
    _add_operand(product, space.picks, scope_in(tree, table), tree.tables[table, OFFSET])
    product.form[_INPUTS] += 1


@innermost
def sum_onto(product: Product, space: Workspace, scope: Ints, offset: int) -> int:
    """Ask for the product's sums onto `scope`, at `offset` in the buffer. Return where they end."""
    end = offset + _add_operand(product, space.picks, scope, offset)
    if _is_opening(space.totals):
        _clear(space.buffer[offset:end], product.form[TAKES_LOGS] > 0)
    return end


@inlined
def evaluate(product: Product, space: Workspace, maximize: bool) -> bool:
    """Work out the product's next slice, and say whether it was the last.

    With `maximize`, max replaces sum. A product with no outputs has its largest entry found.
    """
    return _evaluate(
        product.form, product.axes, product.operands, product.maps, product.scratch,
        space.buffer, space.totals, maximize,
    )  # fmt: skip


@inner_loop
def _evaluate(
    form: Ints,
    axes: Ints,
    rows: Ints,
    maps: Ints,
    scratch: Floats,
    buffer: Floats,
    totals: Floats,
    maximize: bool,
) -> bool:
    inputs, in_logs, operands = form[_INPUTS], form[TAKES_LOGS] > 0, rows[: form[_OPERANDS]]
    outputs, shape, counter = operands[inputs:], axes[TILE_SHAPE, : form[_AXES]], axes[COUNTER]
    volume = 1
    for axis in range(len(shape)):
        shape[axis], counter[axis] = axes[SHAPE, axis], 0
        volume *= shape[axis]
    done, part = int(totals[SLICES_DONE]), int(totals[PART])
    if done == 0:
        totals[BEST_VALUE] = -np.inf
    only_sums = 0 < inputs < len(operands) and not (in_logs or maximize)
    # The operands before this one are quicker in long stretches.
    in_runs = 0 if in_logs else inputs if maximize else len(operands)
    if volume < FEW_ENTRIES and not (only_sums and has_long_last_axis(shape, operands)):
        for index in range(len(operands)):
            operands[index, AT] = operands[index, BASE]
        layout = _map_blocks(shape, operands, in_runs, maps, any_int(1))
        _contract(
            shape, operands, inputs, layout, maps, counter, scratch, buffer, in_logs, maximize,
            totals, 0.0,
        )  # fmt: skip
        totals[WORK] += volume
        return True

    count, tiles = cut_into_tiles(shape, operands, inputs, volume, axes[HELD], axes[HELD_STATES])
    held, held_states = axes[HELD, :count], axes[HELD_STATES, :count]
    groups = group_tiles(outputs, volume, held, held_states, len(buffer))
    strands, slices, tile_entries = min(groups, MOST_STRANDS), slice_count(volume), volume // tiles
    for output in outputs:
        if output[COPIES] and _is_opening(totals):
            _clear(buffer[output[COPIES] :][: strands * output[ENTRIES]], in_logs)
    if part == OPENING:
        totals[STRANDS] = strands
        return False

    in_place, count = only_sums and has_long_last_axis(shape, operands), 0
    packed, lane_axes = rows[len(operands) : 2 * len(operands)], axes[LANE_AXES]
    if only_sums and not in_place and len(operands) * MAPS_PER_OPERAND <= MAP_ROOM:
        room, plain = most_packed_rows(volume), tile_entries * _cycles_per_entry(shape, operands)
        count = choose_lanes(shape, operands, inputs, tile_entries, room, plain, lane_axes)
    if count:
        layout = lay_out_lanes(shape, operands, inputs, lane_axes[:count], packed, maps)
    else:
        lanes = 1
        if in_place:
            lanes, shape[-1], in_runs = shape[-1], 1, 0
        layout = _map_blocks(shape, operands, in_runs, maps, lanes)
    for strand in range(strands):
        first = groups * strand // strands * (tiles // groups)
        length = groups * (strand + 1) // strands * (tiles // groups) - first
        for tile in range(first + length * done // slices, first + length * (done + 1) // slices):
            if part in (WHOLE, strand + 1):
                point_at_tile(operands, inputs, held, held_states, strand, tile)
                if in_place:
                    contract_in_place(shape, operands, inputs, layout, maps, counter, buffer)
                elif count:
                    contract_in_lanes(
                        shape, operands, inputs, packed, layout, maps, counter, scratch, buffer
                    )
                else:
                    _contract(
                        shape, operands, inputs, layout, maps, counter, scratch, buffer, in_logs,
                        maximize, totals, float(tile * tile_entries),
                    )  # fmt: skip
            if part in (WHOLE, CLOSING):
                totals[WORK] += tile_entries
    totals[SLICES_DONE] = (done + 1) % slices
    if done + 1 < slices or part > WHOLE:
        return False
    for output in outputs:
        sums = buffer[output[BASE] :][: output[ENTRIES]]
        for strand in range(strands if output[COPIES] else 0):
            copy = buffer[output[COPIES] + strand * len(sums) :]
            for entry in range(len(sums)):
                sums[entry] = _combined(sums[entry], copy[entry], in_logs, maximize)
    return True


@innermost
def _is_opening(totals: Floats) -> bool:
    return totals[SLICES_DONE] == 0 and int(totals[PART]) in (WHOLE, OPENING)


@innermost
def _clear(sums: Floats, in_logs: bool) -> None:
    zero = -np.inf if in_logs else 0.0
    for entry in range(len(sums)):
        sums[entry] = zero


@innermost
def _add_operand(product: Product, picks: Ints, scope: Ints, base: int) -> int:
    """Set the next operand's strides, and return its size."""
    operand, axes, stride = product.operands[product.form[_OPERANDS]], product.form[_AXES], 1
    product.form[_OPERANDS] += 1
    for axis in range(axes):
        operand[axis] = 0
    operand[BASE] = base
    for slot in range(len(scope) - 1, -1, -1):
        variable = scope[slot]
        if product.axis_of[variable] < axes:
            operand[product.axis_of[variable]] = stride
        else:
            operand[BASE] += stride * picks[variable]
        stride *= product.states[variable]
    operand[ENTRIES] = stride
    return stride


@innermost
def _cycles_per_entry(shape: Ints, operands: Ints) -> float:
    """Roughly what `_contract` takes, for which long stretches are quick."""
    cycles = 0.0
    for operand in operands:
        find_run(operand, shape, 0)
        cycles += min(1.0, 0.3 + _SHORTEST_RUN / operand[RUN])
    return cycles


@inner_loop
def _map_blocks(
    shape: Ints, operands: Ints, in_runs: int, maps: Ints, lanes: int
) -> tuple[int, int, int]:
    """Map each operand. Return `lanes`, how many axes are outside a block, and the block's size."""
    outer, size = split_axes(shape, min(MAP_ROOM // max(len(operands), 1), LARGEST_BLOCK))
    for index in range(len(operands)):
        operand = operands[index]
        operand[MAP], operand[RUN] = index * size, 1
        if size >= _SHORTEST_RUN and index < in_runs:
            find_run(operand, shape, outer)
            if operand[RUN] < _SHORTEST_RUN:
                operand[RUN] = 1
        map_block(operand, shape, outer, maps[index * size :])
    return lanes, outer, size


@inner_loop
def _contract(
    shape: Ints,
    operands: Ints,
    inputs: int,
    layout: tuple[int, int, int],
    maps: Ints,
    counter: Ints,
    scratch: Floats,
    buffer: Floats,
    in_logs: bool,
    maximize: bool,
    totals: Floats,
    first_entry: float,
) -> None:
    """Work out the tile that the operands are AT, which begins at the product's `first_entry`."""
    _, outer, size = layout
    block, more = scratch[:size], True
    while more:
        _multiply_block(block, operands[:inputs], maps, buffer, in_logs)
        _add_block(block, operands[inputs:], maps, buffer, in_logs, maximize)
        for entry in range(size if inputs == len(operands) else 0):
            if block[entry] > totals[BEST_VALUE]:
                totals[BEST_VALUE], totals[BEST_ENTRY] = block[entry], first_entry + entry
        first_entry += size
        more = outer > 0 and next_block(operands, shape, outer, counter)


@innermost
def _multiply_block(block: Floats, inputs: Ints, maps: Ints, buffer: Floats, in_logs: bool) -> None:
    size = np.uint64(len(block))
    for entry in range(size):
        block[entry] = 0.0 if in_logs else 1.0
    for index in range(len(inputs)):
        at, run = inputs[index, AT], np.uint64(inputs[index, RUN])
        offsets = maps[inputs[index, MAP] :]
        if in_logs:
            for entry in range(size):
                block[entry] += buffer[np.uint64(at + offsets[entry])]
        elif run == 1:
            for entry in range(size):
                block[entry] *= buffer[np.uint64(at + offsets[entry])]
        else:
            for stretch in range(size // run):
                source, target = np.uint64(at + offsets[stretch]), stretch * run
                if inputs[index, MOVES]:
                    for entry in range(run):
                        block[target + entry] *= buffer[source + entry]
                else:
                    value = buffer[source]
                    for entry in range(run):
                        block[target + entry] *= value


@innermost
def _add_block(
    block: Floats, outputs: Ints, maps: Ints, buffer: Floats, in_logs: bool, maximize: bool
) -> None:
    size = np.uint64(len(block))
    for index in range(len(outputs)):
        at, run = outputs[index, AT], np.uint64(outputs[index, RUN])
        offsets = maps[outputs[index, MAP] :]
        if maximize or in_logs:
            for entry in range(size):
                target = np.uint64(at + offsets[entry])
                buffer[target] = _combined(buffer[target], block[entry], in_logs, maximize)
        elif run == 1:
            for entry in range(size):
                buffer[np.uint64(at + offsets[entry])] += block[entry]
        else:
            for stretch in range(size // run):
                source, target = stretch * run, np.uint64(at + offsets[stretch])
                if outputs[index, MOVES]:
                    for entry in range(run):
                        buffer[target + entry] += block[source + entry]
                else:
                    total = 0.0
                    for entry in range(run):
                        total += block[source + entry]
                    buffer[target] += total


@innermost
def _combined(one: float, other: float, in_logs: bool, maximize: bool) -> float:
    if maximize:
        return max(one, other)
    if not in_logs:
        return one + other
    low, high = min(one, other), max(one, other)
    # Beyond 40, the smaller term is below the larger one's last digit.
    return high + math.log1p(math.exp(low - high)) if low > high - 40 else high
