"""What all Gaussians that EM shares out have in common: where they start, and how thin they get."""

import numpy as np

from pgm_widgets.core.arrays import Floats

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
    low, centre, high = np.nanpercentile(columns, [25, 50, 75], axis=1)
    varies = np.nanmax(columns, axis=1) > np.nanmin(columns, axis=1)
    spread = np.where(varies, np.nanstd(columns, axis=1), 1)
    return centre, np.where(high > low, np.minimum(spread, 10 * (high - low)), spread)


def _squared_distances(points: Floats, point: Floats, scale: Floats | float) -> Floats:
    offsets = points - point
    offsets /= scale
    return np.einsum("pc,pc->p", offsets, offsets)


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
        left = np.array([_squared_distances(points, each, scale) for each in drawn]) + 1e-100
        left = np.minimum(gaps, left) if picked else left
        best = left.sum(axis=1).argmin()
        picked.append(drawn[best])
        gaps = left[best]
    return np.array(picked)
