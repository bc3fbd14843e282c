"""Denoising and segmenting an image, each as a grid whose neighbours like to agree."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.errors import DataError, SettingError, listing
from pgm_widgets.core.labels import bare_shape, has_labels, read_together
from pgm_widgets.core.results import IndexedMostProbable, MostProbable, Posterior
from pgm_widgets.inference.cuts.graph_cut import GraphCut
from pgm_widgets.inference.engine import Engine
from pgm_widgets.inference.queries import most_probable
from pgm_widgets.models.grids import Grid, check_grid_size

MAX_LEVELS = 32
# Weights stay above exp(-700), so that none becomes a zero that the data did not ask for.
_LARGEST_LOG = 700.0
_DEFAULT_ENGINE = GraphCut()


def denoising_model(image: Any, noise: float = 0.1, smoothness: float = 1.5) -> Grid:
    """A grid over the clean version of an image that has a few levels, such as 0 and 1.

    Each pixel shows its true level, except that with probability `noise` it shows another. Two
    neighbours that agree have the weight exp(`smoothness`). NaN is a pixel that was not seen.

    >>> denoising_model([[0, 0, 255], [0, 255, 255]]).cell_states
    ('0', '255')
    """
    pixels = _pixels(image, colour=False)[..., 0]
    levels = _levels(pixels)
    if not isinstance(noise, Real) or not 0 < noise < 1:
        raise SettingError(f"noise is a probability between 0 and 1, not {noise!r}.")
    unary = np.where(pixels[..., None] == levels, 1 - noise, noise / max(len(levels) - 1, 1))
    names = [np.format_float_positional(level, trim="-") for level in levels]
    return Grid(unary, _potts(len(levels), smoothness), names)


def segmentation_model(
    image: Any, regions: Any = 2, spread: float | None = None, smoothness: float = 1.5
) -> Grid:
    """A grid over the region of each pixel of a grey (rows, columns) or colour image.

    A pixel is its region's colour plus Gaussian noise of standard deviation `spread`. `regions`
    lists those colours, or is their number: then k-means finds them, darkest first. By default,
    `spread` is that of the pixels around their nearest colour. NaN is a pixel that was not seen.

    >>> segmentation_model([[0.1, 0.2, 0.8], [0.0, 0.9, 1.0]])
    <MarkovNet: 2 x 3 grid, 2 states a cell>
    """
    pixels = _pixels(image, colour=True)
    seen = ~np.isnan(pixels).any(axis=-1)
    colours = _colours(pixels[seen], _by_region(regions))
    squares = np.stack([((pixels - colour) ** 2).sum(axis=-1) for colour in colours], axis=-1)
    squares[~seen] = 0
    nearest = squares.min(axis=-1, keepdims=True)
    if spread is None:
        spread = float(np.sqrt(nearest[seen].mean() / pixels.shape[-1])) or 1e-6
    if not isinstance(spread, Real) or not spread > 0:
        raise SettingError(f"spread must be a positive number, not {spread!r}.")
    with np.errstate(over="ignore"):
        # The square of a tiny spread would be 0.
        unary = np.exp(-np.minimum((squares - nearest) / spread / spread / 2, _LARGEST_LOG))
    return Grid(unary, _potts(len(colours), smoothness))


def to_image(grid: Grid, result: Posterior | MostProbable) -> Ints:
    """Each cell's state, by its position in `cell_states`: of marginals, the likeliest."""
    if not isinstance(grid, Grid) or not isinstance(result, Posterior | MostProbable):
        raise SettingError("to_image takes a grid, and what infer or most_probable gave for it.")
    if (
        isinstance(result, IndexedMostProbable)
        and result.domain is grid.domain
        and not result.is_named
    ):
        return result.indices.reshape(grid.shape).astype(np.int64)
    names = result.variables if isinstance(result, Posterior) else tuple(result.states)
    if names != grid.variables or not _has_states(result, grid):
        raise SettingError("The result is not for every cell of this grid.")
    if isinstance(result, Posterior):
        return result.probs.reshape(*grid.shape, -1).argmax(axis=-1)
    position = {state: index for index, state in enumerate(grid.cell_states)}
    return np.array([position[state] for state in result.states.values()]).reshape(grid.shape)


def denoise(
    image: Any, noise: float = 0.1, smoothness: float = 1.5, *, engine: Engine = _DEFAULT_ENGINE
) -> NDArray[Any]:
    """The best clean image that `engine` finds under `denoising_model`.

    >>> denoise([[1, 1, 1], [1, 0, 1], [1, 1, 1]]).min().item()
    1
    """
    grid = denoising_model(image, noise, smoothness)
    levels = np.array(grid.cell_states, np.float64).astype(np.asarray(image).dtype)
    return levels[to_image(grid, most_probable(grid, engine=engine))]


def segment(
    image: Any,
    regions: Any = 2,
    spread: float | None = None,
    smoothness: float = 1.5,
    *,
    engine: Engine = _DEFAULT_ENGINE,
) -> Ints:
    """Each pixel's region in the best labelling that `engine` finds under `segmentation_model`.

    >>> segment([[0.1, 0.2, 0.8], [0.0, 0.9, 1.0]]).tolist()
    [[0, 0, 1], [0, 1, 1]]
    """
    grid = segmentation_model(image, regions, spread, smoothness)
    return to_image(grid, most_probable(grid, engine=engine))


def _has_states(result: Posterior | MostProbable, grid: Grid) -> bool:
    if isinstance(result, Posterior):
        return result.domain.states[0] == grid.cell_states
    return set(result.states.values()) <= set(grid.cell_states)


def _by_region(regions: Any) -> Any:
    """The regions' colours. Where they have labels, those are the regions' numbers."""
    if not has_labels(regions):
        return regions
    axes = ["region", "channel"][: len(bare_shape("regions", regions))]
    (colours,), labels = read_together([("regions", axes, regions)])
    if (found := labels.get("region")) and found != tuple(map(str, range(len(found)))):
        raise SettingError(f"Regions are numbered from 0, and cannot be called {listing(found)}.")
    return colours


def _numbers(title: str, values: Any) -> Floats:
    try:
        numbers: Floats = np.ma.asarray(values, np.float64).filled(np.nan)
    except (TypeError, ValueError):
        raise DataError(f"{title} must be an array of numbers, with rows of one length.") from None
    return numbers


def _pixels(image: Any, colour: bool) -> Floats:
    """The image with an axis of channels."""
    pixels = _numbers("An image", image)
    if pixels.ndim not in ((2, 3) if colour else (2,)) or not pixels.size:
        shapes = "(rows, columns)" + " or (rows, columns, channels)" * colour
        raise DataError(f"An image needs the shape {shapes}, not {pixels.shape}.")
    check_grid_size(*pixels.shape[:2])
    pixels = np.atleast_3d(pixels)
    if np.isinf(pixels).any() or np.isnan(pixels).any(axis=-1).all():
        raise DataError("An image needs finite pixels; only some may be NaN, for unseen.")
    return pixels


def _levels(pixels: Floats) -> Floats:
    levels = np.unique(pixels[~np.isnan(pixels)])
    if len(levels) > MAX_LEVELS:
        raise DataError(
            f"The image has {len(levels):,} levels, and denoising takes up to {MAX_LEVELS}. For "
            "shades of grey, use segment() with the true levels as its regions."
        )
    return levels


def _colours(pixels: Floats, regions: Any) -> Floats:
    from scipy.cluster.vq import kmeans

    count = int(regions) if isinstance(regions, Integral) else len(np.atleast_1d(regions))
    if not 2 <= count <= MAX_LEVELS:
        raise SettingError(f"regions must be 2 to {MAX_LEVELS} colours, or their number.")
    if isinstance(regions, Integral):
        sample = pixels[np.random.default_rng(0).permutation(len(pixels))[:5000]]
        settled = 1e-6 * (sample.std() or 1.0)
        found = kmeans(sample, min(count, len(sample)), 10, settled, seed=0)[0]
        return found[np.argsort(found.sum(axis=1))]
    colours = _numbers("regions", regions).reshape(count, -1)
    if colours.shape[1] != pixels.shape[1] or not np.isfinite(colours).all():
        raise SettingError(
            f"Each region's colour needs {pixels.shape[1]} finite numbers, as a pixel has."
        )
    return colours


def _potts(count: int, smoothness: float) -> Floats:
    if not isinstance(smoothness, Real) or not 0 <= smoothness <= _LARGEST_LOG:
        raise SettingError(f"smoothness must be from 0 to {_LARGEST_LOG:g}, not {smoothness!r}.")
    return np.exp(smoothness * np.eye(count))
