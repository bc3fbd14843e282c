"""Climbing a smooth function by BFGS, with a check of the top by its measured curvature.

See Nocedal and Wright, Numerical Optimization (2006), chapters 3 and 6.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from math import isfinite
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.run import Pausing, Step

# A change of the height by this share of it is rounding.
_ROUNDING = 1e-13
# A step must gain this share of what its slope promised, and leave at most this much of the slope.
_ENOUGH_GAIN, _SLOPE_LEFT = 1e-4, 0.9
_MOST_TRIALS = 30
# Curvature is measured over this share of a standard error.
_NUDGE = 1e-4
# Against what was expected, a curvature under the first is flat, and under the second is noise.
_FLAT, _LEAST_CURVATURE = 1e-3, 1e-6
# Where rounding stops every step, a promise of less than this still counts as the top.
_NEGLIGIBLE_GAIN = 1e-4


@dataclass(frozen=True)
class Climbed(Step):
    """One step uphill, which went `length` times as far as the estimated curvature advised."""

    iteration: int
    log_likelihood: float
    gain: float
    length: float


@dataclass(frozen=True)
class CurvatureMeasured(Step):
    """The steps had stopped gaining. By the true curvature, `promised` is left to gain."""

    promised: float
    is_saddle: bool
    converged: bool


class Point(NamedTuple):
    coordinates: Floats
    height: float
    gradient: Floats
    # Whether the function is seen here to rise without end.
    is_endless: bool = False


Surface = Callable[[Floats], Pausing[Point]]


@dataclass
class Ascent:
    """One start, as far as it has come. `flat` has a column for each level way from the top."""

    point: Point
    heights: list[float] = field(default_factory=list)
    converged: bool = False
    flat: Floats | None = None


def ascend(
    surface: Surface, ascent: Ascent, max_iterations: int, tolerance: float
) -> Generator[Step | None, None, None]:
    """Climb from `ascent.point`. The coordinates' units should be rough standard errors."""
    point = ascent.point
    # The inverse of minus the Hessian, as the steps so far suggest it.
    inverse = np.eye(len(point.coordinates))
    while len(ascent.heights) <= max_iterations and not (point.is_endless or ascent.converged):
        small = max(tolerance, _ROUNDING * abs(point.height))
        direction, found = inverse.dot(point.gradient), None
        if point.gradient.dot(direction) / 2 > small:
            found = yield from _line_search(surface, point, direction)
        if found is None or found[0].height - point.height <= small:
            # BFGS's estimate can be far out, and slopes vanish at a saddle too. So measure.
            inverse, escape, ascent.flat = yield from _measure(surface, point, inverse)
            direction = inverse @ point.gradient
            promised = float(point.gradient @ direction / 2)
            found = None if escape is None else (yield from _leave(surface, point, escape, small))
            is_saddle = found is not None
            found = found or (yield from _line_search(surface, point, direction))
            is_stuck = found is None or found[0].height - point.height <= small
            ascent.converged = is_stuck and promised <= max(small, _NEGLIGIBLE_GAIN)
            yield CurvatureMeasured(promised, is_saddle, ascent.converged)
            if found is None or (is_stuck and not ascent.converged):
                return
        reached, length = found
        inverse = _updated(inverse, point, reached)
        gain, point = reached.height - point.height, reached
        ascent.point = point
        ascent.heights.append(point.height)
        yield Climbed(len(ascent.heights) - 1, point.height, gain, length)


def _updated(inverse: Floats, before: Point, after: Point) -> Floats:
    """BFGS: the least change to `inverse` that maps the gradient's fall to the step."""
    step, fall = after.coordinates - before.coordinates, before.gradient - after.gradient
    if not (bend := float(step.dot(fall))) > 0:
        return inverse
    mapped = inverse.dot(fall)
    half = ((1 + fall.dot(mapped) / bend) / 2 * step - mapped)[:, None].dot((step / bend)[None])
    return inverse + half + half.T


def _line_search(
    surface: Surface, origin: Point, direction: Floats
) -> Pausing[tuple[Point, float] | None]:
    """A higher point along `direction` that meets Wolfe's conditions, or else the best one met."""
    slope = float(origin.gradient.dot(direction))
    best, short, long, length = None, 0.0, np.inf, 1.0
    for _ in range(_MOST_TRIALS):
        point = yield from surface(origin.coordinates + length * direction)
        gain = point.height - origin.height
        if gain > 0 and gain >= _ENOUGH_GAIN * length * slope:
            if best and point.height < best[0].height:
                break
            best, short = (point, length), length
            if point.gradient.dot(direction) <= _SLOPE_LEFT * slope or point.is_endless:
                break
            length = min(4 * length, (short + long) / 2)
        elif best:
            long, length = length, (short + length) / 2
        elif length * slope <= _ROUNDING * abs(origin.height):
            break
        else:
            # Go to the top of the parabola through what is known, within reason.
            share = length * slope / (length * slope - gain) / 2
            long, length = length, length * min(max(share, 0.1), 0.5)
    return best


def _measure(
    surface: Surface, point: Point, inverse: Floats
) -> Pausing[tuple[Floats, Floats | None, Floats]]:
    """A new `inverse` from differences of gradients; any way that curves up; the level ways.

    Differences are taken along the axes of the old estimate, where the Hessian is near -I, so that
    a narrow ridge is measured as well as a round hill.
    """
    values, vectors = np.linalg.eigh(inverse)
    axes = vectors * np.sqrt(np.maximum(values, 1e-16 * values[-1]))
    falls = np.zeros(axes.shape)
    for fall, axis in zip(falls, axes.T, strict=True):
        for nudge in _NUDGE, -_NUDGE:
            near = yield from surface(point.coordinates + nudge * axis)
            if isfinite(near.height):
                fall[:] = (point.gradient - near.gradient) @ axes / nudge
                break
    curvatures, turns = np.linalg.eigh((falls + falls.T) / 2)
    ways = axes @ turns
    escape = ways[:, 0] / np.sqrt(-curvatures[0]) if curvatures[0] < -_LEAST_CURVATURE else None
    is_flat = np.abs(curvatures) < _FLAT * np.minimum(1, np.square(ways).sum(axis=0))
    return (
        ways / np.maximum(np.abs(curvatures), _LEAST_CURVATURE) @ ways.T,
        escape,
        ways[:, is_flat],
    )


def _leave(
    surface: Surface, saddle: Point, way: Floats, small: float
) -> Pausing[tuple[Point, float] | None]:
    """A point along `way` that is higher by more than `small`. A whole `way` should gain 1/2."""
    length = 1.0
    while length**2 / 2 > small:
        point = yield from surface(
            saddle.coordinates + np.copysign(length, saddle.gradient @ way) * way
        )
        if point.height - saddle.height > small:
            return point, length
        length /= 4
    return None
