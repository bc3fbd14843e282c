"""What all Gaussians that EM shares out have in common: where they start, and how thin they get."""

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.learning._distance_loops import add_squared_distances

# A Gaussian on one value has an endless likelihood. Its variance is held at this share of the
# squared distance to the next value in the data, which binds only if others have next to no weight.
LEAST_VARIANCE = 1e-9


def variance_floor(levels: Floats, mean: float) -> float:
    """The least variance about `mean`, where `levels` are the data's distinct values, in order."""
    place = int(np.searchsorted(levels, mean))
    distances = np.sort(np.abs(levels[max(0, place - 2) : place + 2] - mean))
    gap = distances[1] if len(distances) > 1 else 1.0
    return float(max(LEAST_VARIANCE * gap**2, np.spacing(mean) ** 2, 1e-300))


def bulk(columns: Floats) -> tuple[Floats, Floats]:
    """The centre and the scale of each of `columns`, which a few wild readings do not move."""
    # Sorting puts NaN last, and takes a tenth of the time of `np.nanpercentile`.
    ordered, counts = np.sort(columns, axis=1), (~np.isnan(columns)).sum(axis=1)
    places, rows = np.linspace(0, 1, 5)[:, None] * (counts - 1), np.arange(len(columns))
    below, above = (ordered[rows, whole(places).astype(int)] for whole in (np.floor, np.ceil))
    least, low, centre, high, most = below + places % 1 * (above - below)
    deviation = np.std if counts.min() == columns.shape[1] else np.nanstd
    spread = np.where(most > least, deviation(columns, axis=1), 1)
    return centre, np.where(high > low, np.minimum(spread, 10 * (high - low)), spread)


def squared_distances(points: Floats, centres: Floats, scale: Floats | float = 1) -> Floats:
    """From each of `centres` to each of `points`, in units of `scale`."""
    distances, units = np.zeros((len(centres), len(points))), np.ones(points.shape[1]) / scale
    columns, centres = np.ascontiguousarray(points.T), np.ascontiguousarray(centres)
    add_squared_distances(columns, centres, units, distances)
    return distances


def far_apart(
    rng: np.random.Generator, points: Floats, count: int, scale: Floats | float = 1, tries: int = 1
) -> Floats:
    """Some of `points`, as k-means++ picks them: each the best of `tries` draws.

    See Arthur and Vassilvitskii (2007), "k-means++: the advantages of careful seeding".
    """
    picked: list[Floats] = []
    gaps = np.ones(len(points))
    for _ in range(count):
        drawn = points[rng.choice(len(points), tries, p=gaps / gaps.sum())]
        left = squared_distances(points, drawn, scale) + 1e-100
        left = np.minimum(gaps, left) if picked else left
        best = left.sum(axis=1).argmin()
        picked.append(drawn[best])
        gaps = left[best]
    return np.array(picked)
