"""Gaussians: checks on their parameters, and conditioning where some components are missing."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.labels import as_numbers

COMPONENT = "the observation"
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class Moments:
    """A continuous variable's `mean`, shaped (steps, size), and `cov`, (steps, size, size)."""

    mean: Floats
    cov: Floats

    @property
    def std(self) -> Floats:
        """Each component's standard deviation, shaped like `mean`."""
        return np.sqrt(np.diagonal(self.cov, axis1=-2, axis2=-1).clip(0))

    def __getitem__(self, steps: Any) -> "Moments":
        return Moments(self.mean[steps], self.cov[steps])

    def __len__(self) -> int:
        return len(self.mean)


def finite(title: str, values: Any) -> Floats:
    """A read-only copy of `values`, which must be finite numbers."""
    array = as_numbers(title, values)
    if not np.isfinite(array).all():
        raise ModelError(f"{title} must be finite numbers.")
    array.flags.writeable = False
    return array


def covariance(title: str, values: Any, size: int, definite: bool = False) -> Floats:
    """A covariance matrix, from itself, its diagonal, or one variance for every component."""
    matrix = finite(title, values)
    if matrix.shape in ((), (size,)):
        matrix = np.eye(size) * matrix
    if matrix.shape != (size, size):
        raise ModelError(f"{title} has shape {matrix.shape}, but needs {(size, size)}.")
    # Judged as correlations, so that the components' units do not matter.
    _, scaled = correlations(matrix)
    if np.abs(scaled - scaled.T).max() > _ROUNDING:
        raise ModelError(f"{title} must be symmetric.")
    lowest = np.linalg.eigvalsh(scaled)[0]
    if lowest < -_ROUNDING or (definite and lowest <= 1e-15):
        kinds = ("at least 0", "positive semi-definite", "above 0", "positive definite")
        raise ModelError(f"{title} must be {kinds[2 * definite + (size > 1)]}.")
    return finite(title, (matrix + matrix.T) / 2)


def square_root(cov: Floats) -> Floats:
    """A matrix R with R R' = cov, which may be singular."""
    spread, scaled = correlations(cov)
    values, vectors = np.linalg.eigh(scaled)
    # The root of a rounding error would be large enough to pass for noise.
    values[values < 2e-15 * values[..., -1:]] = 0
    return spread[..., None] * vectors * np.sqrt(values)[..., None, :]


def correlations(cov: Floats) -> tuple[Floats, Floats]:
    """The standard deviations, and `cov` in units of them. It may be a stack of matrices."""
    spread = np.sqrt(np.abs(np.diagonal(cov, axis1=-2, axis2=-1)))
    units = np.where(spread > 0, spread, 1)
    return spread, cov / units[..., None] / units[..., None, :]


def patterns(values: Floats) -> Iterator[tuple[Bools, Ints]]:
    """Each combination of observed components, with the steps that have it."""
    seen = ~np.isnan(values)
    if np.count_nonzero(seen) == seen.size:
        yield seen[0] if len(seen) else np.ones(values.shape[1], np.bool_), np.arange(len(values))
        return
    order = np.lexsort(np.packbits(seen, axis=1).T)
    changes = np.flatnonzero(np.diff(seen[order], axis=0).any(axis=1))
    for steps in np.split(order, changes + 1):
        yield seen[steps[0]], steps


def whitening(cov: Floats, seen: Bools) -> tuple[Floats, Floats]:
    """W and c such that the log density of the `seen` components is c - |W (y - mean)|^2 / 2.

    `cov` may be a stack of matrices.
    """
    both = seen[:, None] & seen
    lower = np.linalg.cholesky(np.where(both, cov, np.eye(len(seen))))
    whitener = np.linalg.inv(lower) * both
    log_root = np.log(np.diagonal(lower, axis1=-2, axis2=-1)).sum(axis=-1)
    return whitener, -log_root - seen.sum() * np.log(2 * np.pi) / 2


def regression(cov: Floats, seen: Bools) -> tuple[Floats, Floats]:
    """G and S such that, given its `seen` components, y is N(mean + G (y - mean), S).

    G ignores the other components. `cov` may be a stack of matrices.
    """
    if seen.all():
        return np.broadcast_to(np.eye(len(seen)), cov.shape), np.zeros(cov.shape)
    rows, columns = np.ix_(seen, seen)
    gain = np.zeros(cov.shape)
    if seen.any():
        # As correlations, lest a component in small units be taken for one without noise.
        spread, scaled = correlations(cov[..., rows, columns])
        units = np.where(spread > 0, spread, 1)[..., None, :]
        gain[..., seen] = cov[..., seen] / units @ np.linalg.pinv(scaled, hermitian=True) / units
        gain[..., rows, columns] = np.eye(seen.sum())
    return gain, (cov - gain @ cov) * np.outer(~seen, ~seen)
