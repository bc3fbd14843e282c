"""The loops of searches: the best change of one arc, and the best sink of each set."""

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.jit import kernel, subroutine

NO_MOVE, ADD, REMOVE, REVERSE = -1, 0, 1, 2


@subroutine
def _distant_descendants(arcs: Bools) -> Bools:
    """Whether a path of two arcs or more leads from one variable to another."""
    size = len(arcs)
    distant = np.zeros((size, size), np.bool_)
    children_left, ready = np.zeros(size, np.int64), np.empty(size, np.int64)
    count = 0
    for variable in range(size):
        for child in range(size):
            children_left[variable] += arcs[variable, child]
        if children_left[variable] == 0:
            ready[count] = variable
            count += 1
    for position in range(size):
        child = ready[position]
        for parent in range(size):
            if arcs[parent, child]:
                for other in range(size):
                    distant[parent, other] |= distant[child, other] | arcs[child, other]
                children_left[parent] -= 1
                if children_left[parent] == 0:
                    ready[count] = parent
                    count += 1
    return distant


@kernel
def best_move(
    arcs: Bools,
    gains: Floats,
    order: NDArray[np.uint32],
    floor: float,
    tolerance: float,
    keys: Ints,
    barred: Ints,
) -> tuple[int, int, int]:
    """The kind, parent and child of the move that gains most, and more than `floor`.

    `gains[parent, child]` is the gain of adding that arc, or of removing it if it is there. Of
    moves within `tolerance`, the first in the `order` of variables wins. A move is skipped if the
    XOR of the `keys` of the arcs that it changes is in `barred`.
    """
    distant = _distant_descendants(arcs)
    best, chosen = floor, (NO_MOVE, 0, 0)
    for kind in range(3):
        for parent in order:
            for child in order:
                if arcs[parent, child] == (kind == ADD):
                    continue
                gain = gains[parent, child] + (gains[child, parent] if kind == REVERSE else 0.0)
                if not gain > best + tolerance:
                    continue
                if kind == ADD and (arcs[child, parent] or distant[child, parent]):
                    continue
                if kind == REVERSE and distant[parent, child]:
                    continue
                key = keys[parent, child] ^ (keys[child, parent] if kind == REVERSE else 0)
                is_free = True
                for other in barred:
                    is_free &= other != key
                if is_free:
                    best, chosen = gain, (kind, parent, child)
    return chosen


@kernel
def best_sinks(
    first: int,
    last: int,
    choice_start: Ints,
    parent_sets: Ints,
    scores: Floats,
    best: Floats,
    sinks: NDArray[np.int8],
) -> None:
    """For the sets `first` to `last`, as bit masks: the best score, and a sink that gives it.

    Variable v may take `parent_sets[choice_start[v]:choice_start[v + 1]]`, best first.
    """
    for members in range(first, last):
        top = -np.inf
        for sink in range(len(choice_start) - 1):
            if not members >> sink & 1:
                continue
            rest = members ^ (1 << sink)
            needed = top - best[rest]
            for choice in range(choice_start[sink], choice_start[sink + 1]):
                if not scores[choice] > needed:
                    break
                if parent_sets[choice] & ~rest == 0:
                    top = best[rest] + scores[choice]
                    sinks[members] = sink
                    break
        best[members] = top
