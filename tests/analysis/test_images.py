import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import pgm_widgets as pgm
from tests import oracle

ROWS, COLUMNS = np.indices((24, 30))
DISC = np.hypot(ROWS - 12, COLUMNS - 14) < 8


@pytest.mark.parametrize("clean", [DISC, (255 * DISC).astype(np.uint8), DISC + 0.1 * (ROWS > 17)])
def test_denoising_mends_most_pixels_and_keeps_the_type(clean):
    rng = np.random.default_rng(1)
    noisy = np.where(
        rng.random(clean.shape) < 0.2, rng.choice(np.unique(clean), clean.shape), clean
    )
    mended = pgm.denoise(noisy)
    assert mended.dtype == clean.dtype
    assert (mended != clean).sum() < (noisy != clean).sum() / 3


def test_the_denoising_model_is_the_stated_one():
    grid = pgm.denoising_model([[0, 7, np.nan]], noise=0.2, smoothness=np.log(3))
    pair = np.array([[3, 1], [1, 3]])
    expected = np.einsum("a,b,ab,bc->abc", [0.8, 0.2], [0.2, 0.8], pair, pair)
    table = oracle.joint(grid)
    assert_allclose(table / table.sum(), expected / expected.sum())


def test_segmenting_grey_and_colour_images_with_a_hole():
    rng = np.random.default_rng(2)
    grey = DISC + 0.4 * rng.normal(size=DISC.shape)
    grey[10:14, 12:16] = np.nan
    assert (pgm.segment(grey) != DISC).mean() < 0.02
    colours = np.array([[200, 30, 30], [30, 30, 200]])
    photo = colours[DISC.astype(int)] + 80 * rng.normal(size=(*DISC.shape, 3))
    assert (pgm.segment(photo, colours) != DISC).mean() < 0.02
    assert_array_equal(pgm.segment(DISC), DISC)
    assert_array_equal(pgm.segment(np.ones((2, 2))), 0)


def test_marginals_become_an_image():
    grid = pgm.denoising_model(DISC)
    assert (pgm.to_image(grid, pgm.infer(grid, engine=pgm.MeanField())) != DISC).sum() < 5


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: pgm.denoise([1, 0]), "shape"),
        (lambda: pgm.denoise([[1, 0], [1]]), "rows of one length"),
        (lambda: pgm.denoise("photo.png"), "array of numbers"),
        (lambda: pgm.denoise(np.arange(100).reshape(10, 10)), "100 levels"),
        (lambda: pgm.denoise(DISC, noise=0), "noise"),
        (lambda: pgm.denoise(DISC, smoothness=-1), "smoothness"),
        (lambda: pgm.segment([[np.nan]]), "finite"),
        (lambda: pgm.segment(DISC, regions=1), "regions"),
        (lambda: pgm.segment(DISC, regions=[[0, 0], [1, 1]]), "colour"),
        (lambda: pgm.segment(DISC, spread=0), "spread"),
        (lambda: pgm.to_image(pgm.denoising_model(DISC), pgm.infer(pgm.example("lawn"))), "cell"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises(pgm.PGMError, match=cause):
        call()


def test_a_masked_pixel_is_unseen():
    image = np.ma.array([[0, 0, 0, 1], [0, 1, 0, 1], [0, 0, 0, 1]])
    image[1, 1] = np.ma.masked
    assert pgm.denoise(image, smoothness=0.1)[1, 1] == 0
    assert pgm.segment(image, [0, 1], smoothness=0.1)[1, 1] == 0


def test_a_spread_whose_square_is_no_float():
    assert pgm.segment([[0, 1]], spread=1e-200).tolist() == [[0, 1]]
