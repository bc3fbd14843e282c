"""How large a linear Gaussian model's numbers should be, and first guesses at the unknown ones."""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.errors import DataError, ModelError
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.learning.state_space.score import flattened, shaped
from pgm_widgets.models.temporal.base import at
from pgm_widgets.models.temporal.gaussian import correlations
from pgm_widgets.models.temporal.linear_gaussian import LinearGaussianModel

# A component that is seen only through another, as a trend's slope is, moves less than that one.
_INDIRECT = 0.1
_MOST_PROJECTIONS = 500


class Sizes(NamedTuple):
    """By component: the size of one step's change, `seen` and `hidden`; and two of its values."""

    seen: Floats
    hidden: Floats
    first_reading: Floats
    mean_reading: Floats


def sizes_in(observations: Observations, model: LinearGaussianModel) -> Sizes:
    assert observations.values is not None
    found, begins = np.zeros((3, len(model.emission))), observations.bounds
    for part, column in enumerate(observations.values.T):
        (steps,) = (~np.isnan(column)).nonzero()
        if not len(steps):
            _require_known(model, part)
            found[0, part] = 1.0
            continue
        readings, sequences = column[steps], begins.searchsorted(steps, "right")
        goes_on = sequences[1:] == sequences[:-1]
        changes, firsts = (readings[1:] - readings[:-1])[goes_on], readings[1:][~goes_on]
        spread = _spread(changes) or _spread(readings) or abs(readings[0]) or 1.0
        first = (readings[0] + np.add.reduce(firsts)) / (1 + len(firsts))
        found[:, part] = spread, first, np.add.reduce(readings) / len(readings)
    if not np.isfinite(found**2).all():
        raise DataError("The readings are too large to be squared. Give them in other units.")
    hidden = _through(model.emission, found[0])
    noise = np.sqrt(model.transition_cov.diagonal())
    hidden = np.where(np.isinf(hidden) & (noise > 0), noise, hidden)
    for _ in range(len(hidden) - 1):
        hidden = np.where(np.isinf(hidden), _INDIRECT * _through(model.transition, hidden), hidden)
    return Sizes(found[0], np.where(np.isinf(hidden), 1.0, hidden), found[1], found[2])


def _spread(values: Floats) -> float:
    """`values.std()`, or 0 for none, in a fifth of the time on a short series."""
    offsets = values - np.add.reduce(values) / max(1, len(values))
    return sqrt(np.add.reduce(offsets * offsets) / max(1, len(values)))


def _require_known(model: LinearGaussianModel, part: int) -> None:
    row = [*model.emission[part], model.emission_offset[part], *model.emission_cov[part]]
    if np.isnan(row).any():
        name = (model.emitted_labels[part:] or [at(model.emitted[0], part)])[0]
        raise DataError(f"{name} has no readings, so its unknown numbers cannot be learnt.")


def _through(slopes: Floats, sizes: Floats) -> Floats:
    """For each column, the least change that shows in some row; inf if no known slope tells."""
    is_link = np.abs(slopes) > 0
    ratios = np.divide(sizes[:, None], np.abs(slopes), np.full(slopes.shape, np.inf), where=is_link)
    return ratios.min(axis=0)


def first_guess(
    model: LinearGaussianModel, sizes: Sizes, seed: np.random.SeedSequence, attempt: int
) -> Floats:
    """The model's numbers, flattened, with a guess for each unknown one.

    The first attempt is the plainest. Its slopes are still a little random, since components that
    start alike would stay alike.
    """
    numbers = flattened(model)
    guess, unknown = shaped(numbers, model), model.unknown
    is_random = attempt or not all(name.endswith("_cov") for name in unknown)
    rng: Any = np.random.default_rng(seed) if is_random else None
    seen, hidden, boldness = sizes.seen, sizes.hidden, 1.0 if attempt else 0.1

    def fill(name: str, values: Floats) -> None:
        np.copyto(guess[name], values, where=np.isnan(guess[name]))

    if "emission" in unknown:
        plain = np.eye(len(hidden))[np.arange(len(seen)) % len(hidden)]
        fill("emission", (plain + boldness * rng.normal(size=plain.shape)) * seen[:, None] / hidden)
    if "emission_offset" in unknown:
        start = np.nan_to_num(guess["initial_mean"])
        fill("emission_offset", sizes.mean_reading - guess["emission"] @ start)
    if {"initial_mean", "transition", "transition_offset"}.intersection(unknown):
        readings = np.array([sizes.first_reading, sizes.mean_reading]) - guess["emission_offset"]
        scaled = guess["emission"] * hidden / seen[:, None]
        first, usual = np.linalg.lstsq(scaled, (readings / seen).T, rcond=None)[0].T * hidden
        fill("initial_mean", first)
        memory = rng.uniform(-0.9, 1, len(hidden)) if attempt else np.full(len(hidden), 0.7)
        moves = np.diag(memory) + boldness * rng.normal(size=(len(hidden),) * 2) / 3 / len(hidden)
        # Without an offset to hold it there, a state far from 0 stays only by a memory near 1.
        far = np.where(np.isnan(guess["transition_offset"]), 0, usual / hidden) ** 2
        moves = (moves + np.diag(far)) / (1 + far[:, None])
        fill("transition", moves * hidden[:, None] / hidden)
        fill("transition_offset", usual - guess["transition"] @ usual)
    for name, size in ("initial_cov", hidden), ("transition_cov", hidden), ("emission_cov", seen):
        if name in unknown:
            is_unknown = np.isnan(guess[name])
            shares = np.exp(rng.uniform(-6, 1, len(size))) if attempt else 1 / 3
            fill(name, np.diag(shares * size**2))
            if np.count_nonzero(guess[name]) > np.count_nonzero(guess[name].diagonal()):
                _complete(name, guess[name], is_unknown)
    return numbers


def lowest_eigenvalue(cov: Floats) -> float:
    """As correlations, so that the components' units do not matter."""
    return float(np.linalg.eigvalsh(correlations(cov)[1])[0])


def _complete(name: str, cov: Floats, is_unknown: Bools) -> None:
    """Move the unknown entries until, with the known ones, they make a covariance."""
    for _ in range(_MOST_PROJECTIONS):
        if lowest_eigenvalue(cov) >= -1e-14:
            return
        spread, scaled = correlations(cov)
        values, vectors = np.linalg.eigh(scaled)
        # Aiming well past 0 ends inside the covariances, and not on their edge.
        mended = vectors * np.where(values < 0, 0.05 - values, values) @ vectors.T
        np.copyto(cov, (mended + mended.T) / 2 * np.outer(spread, spread), where=is_unknown)
    raise ModelError(f"No values for the unknown numbers make {name} positive semi-definite.")
