"""Making a root triangular by Householder's reflections, which leave its covariance unchanged.

The reflection in v takes v[row] * loss from each row, where loss = 2 v' root / v' v. The columns
are taken a vector at a time. That panel is reflected column by column, and keeps each v in the
place of its column. The rest of the root then takes all eight reflections in one pass.

See Golub and Van Loan, Matrix Computations (2013), sections 5.2.2 and 5.2.3.
"""

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.jit import innermost, lean_kernel
from pgm_widgets.core.simd import add, entry, filled, load, multiply, store, subtract
from pgm_widgets.inference.temporal._loops.roots import LANES, NEGLIGIBLE, VECTOR, eight_rows

# A source with less than this share of a column's variance does not lead its reflection.
_MINOR_SHARE = 1e-3
# The scratch rows. For each reflection: its final row of the panel, its loss there, and its loss
# in a later vector. Then each one's 2 / v' v, and the sign that its row takes.
_FINAL, _LOSS, _LATER_LOSS, _SCALE, _SIGN = 0, LANES, 2 * LANES, 3 * LANES, 3 * LANES + 1
ROOM = (_SIGN + 1, LANES)
# Rows that keep the lanes before a column, at it, and after it.
_BEFORE, _AT = np.tri(LANES, k=-1), np.eye(LANES)
_AFTER = 1 - _BEFORE - _AT


@lean_kernel
def triangularise(root: Floats, columns: int, below: int, room: Floats) -> None:
    """Reflect the rows until the first `columns` are zero under the diagonal.

    Those columns must already be zero from more than `below` rows under the diagonal. Rows past
    `columns` are left with rubbish in them. `room` has the shape `ROOM`.
    """
    vectors = root.shape[1] // LANES
    for top in range(0, columns, LANES):
        panel, count = top // LANES, min(LANES, columns - top)
        stop = min(top + count + below, len(root))
        _reflect_panel(root, top, count, below, room)
        for part in range(panel + 1, vectors):
            _follow(root, top, count, stop, part, room)
        for row in range(count):
            store(root, (top + row) * vectors + panel, load(room, _FINAL + row, VECTOR))
        for row in range(top + count, columns):
            store(root, row * vectors + panel, filled(0.0, VECTOR))


@innermost
def _reflect_panel(root: Floats, top: int, count: int, below: int, room: Floats) -> None:
    """A row pays each loss in the pass that finds the next one, which halves the passes."""
    vectors, panel = root.shape[1] // LANES, top // LANES
    loss, stop, column = filled(0.0, VECTOR), 0, np.uint64(top)
    for lane in range(count):
        head, earlier = top + lane, column
        column, stop = np.uint64(head), min(head + below + 1, len(root))
        # Sums that take turns do not wait for each other.
        sums = others = filled(0.0, VECTOR)
        for row in range(column, np.uint64(stop)):
            place = np.int64(row) * vectors + panel
            entries = subtract(load(root, place, VECTOR), multiply(loss, root[row, earlier]))
            store(root, place, entries)
            sums, others = others, add(sums, multiply(entries, root[row, column]))
        sums = add(sums, others)
        squares = entry(sums, lane)
        if root[column, column] ** 2 < _MINOR_SHARE * squares:
            _lead_with_largest(root, head, stop)
        length = 0.0 if squares <= NEGLIGIBLE**2 else np.sqrt(squares)
        # With this sign the diagonal is positive, so that equal covariances have equal roots.
        sign = np.copysign(1.0, root[column, column]) if length else -1.0
        # v is the column, with `lead` as its first entry.
        lead = root[column, column] + sign * length
        scale = 1 / (abs(lead) * length) if length else 0.0
        leading = load(root, head * vectors + panel, VECTOR)
        whole_loss = multiply(add(sums, multiply(leading, sign * length)), scale)
        at, after = load(_AT, lane, VECTOR), load(_AFTER, lane, VECTOR)
        loss = multiply(whole_loss, after)
        turned = multiply(subtract(multiply(whole_loss, lead), leading), sign)
        store(room, _FINAL + lane, add(multiply(turned, after), multiply(at, length)))
        store(room, _LOSS + lane, whole_loss)
        room[_SCALE, lane], room[_SIGN, lane] = scale, -sign
        vs = add(multiply(leading, load(_BEFORE, lane, VECTOR)), multiply(at, lead))
        store(root, head * vectors + panel, vs)
    for row in range(np.uint64(top + count), np.uint64(stop if count < LANES else 0)):
        place = np.int64(row) * vectors + panel
        store(root, place, subtract(load(root, place, VECTOR), multiply(loss, root[row, column])))


@innermost
def _lead_with_largest(root: Floats, head: int, stop: int) -> None:
    """With a large source in the lead, small ones keep their digits beside it."""
    vectors, leader, largest = root.shape[1] // LANES, head, 0.0
    for row in range(head, stop):
        if abs(root[row, head]) > largest:
            leader, largest = row, abs(root[row, head])
    for part in range(head // LANES, vectors):
        leading = load(root, leader * vectors + part, VECTOR)
        store(root, leader * vectors + part, load(root, head * vectors + part, VECTOR))
        store(root, head * vectors + part, leading)


@innermost
def _follow(root: Floats, top: int, count: int, stop: int, part: int, room: Floats) -> None:
    """Apply a panel's reflections to a later vector of the rows."""
    vectors = root.shape[1] // LANES
    products = eight_rows(root, True, top, top + LANES - 1, top, stop, root, part)
    for lane in range(LANES):
        loss = filled(0.0, VECTOR)
        if lane < count:
            # The loss that a reflection took from an earlier v corrects for that one's turn.
            loss = multiply(products[lane], room[_SCALE, lane])
            for earlier in range(lane):
                taken = load(room, _LATER_LOSS + earlier, VECTOR)
                loss = subtract(loss, multiply(taken, room[_LOSS + lane, earlier]))
        store(room, _LATER_LOSS + lane, loss)
    a, b = load(room, _LATER_LOSS, VECTOR), load(room, _LATER_LOSS + 1, VECTOR)
    c, d = load(room, _LATER_LOSS + 2, VECTOR), load(room, _LATER_LOSS + 3, VECTOR)
    e, f = load(room, _LATER_LOSS + 4, VECTOR), load(room, _LATER_LOSS + 5, VECTOR)
    g, h = load(room, _LATER_LOSS + 6, VECTOR), load(room, _LATER_LOSS + 7, VECTOR)
    for row in range(np.uint64(top), np.uint64(stop)):
        place, vs = np.int64(row) * vectors + part, root[row, top:]
        entries = load(root, place, VECTOR)
        entries = subtract(subtract(entries, multiply(a, vs[0])), multiply(b, vs[1]))
        entries = subtract(subtract(entries, multiply(c, vs[2])), multiply(d, vs[3]))
        entries = subtract(subtract(entries, multiply(e, vs[4])), multiply(f, vs[5]))
        entries = subtract(subtract(entries, multiply(g, vs[6])), multiply(h, vs[7]))
        store(root, place, entries)
    for lane in range(count):
        place = (top + lane) * vectors + part
        store(root, place, multiply(load(root, place, VECTOR), room[_SIGN, lane]))
