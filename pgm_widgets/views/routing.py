"""Edges as quadratic curves, bent just enough to pass the nodes in their way."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from pgm_widgets.kernels.arrays import Floats
from pgm_widgets.views.scene import Scene

_MOST_ROUTED = 200
# How far the control point lies to the side of the midpoint, in order of preference.
_BENDS = np.array([0, 50, -50, 100, -100, 160, -160, 230, -230, 310, -310])
_TIMES = np.linspace(0, 1, 26)[1:-1, None]
_CLEARANCE = 6


@lru_cache(4)
def edge_bends(scene: Scene) -> list[float]:
    ends = [(scene.indices[edge.source], scene.indices[edge.target]) for edge in scene.edges]
    return bends(scene, ends)


def bends(scene: Scene, ends: Iterable[tuple[int, int]]) -> list[float]:
    """For each pair of nodes, the least bend that clears all others; 0 where none does."""
    pairs = list(ends)
    if max(len(pairs), len(scene.nodes)) > _MOST_ROUTED:
        return [0.0] * len(pairs)
    return [_least_bend(scene.boxes, *pair) for pair in pairs]


def control_point(start: Floats, end: Floats, bend: float) -> Floats:
    dx, dy = end - start
    return (start + end) / 2 + np.array([-dy, dx]) * bend / (np.hypot(dx, dy) or 1)


def _least_bend(boxes: Floats, source: int, target: int) -> float:
    others = np.delete(boxes, [source, target], axis=0)
    start, end = boxes[source, :2], boxes[target, :2]
    for bend in _BENDS:
        control = control_point(start, end, bend)
        points = (1 - _TIMES) ** 2 * start + 2 * _TIMES * (1 - _TIMES) * control + _TIMES**2 * end
        gaps = np.abs(points[:, None] - others[:, :2]) - others[:, 2:] / 2
        if not ((gaps[..., 0] < _CLEARANCE) & (gaps[..., 1] < _CLEARANCE)).any():
            return float(bend)
    return 0.0
