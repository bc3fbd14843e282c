"""The Kalman filter and smoother, held to dense conditioning in 120-digit arithmetic."""

import pickle
from decimal import Decimal, localcontext

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pgm_widgets as pgm
from pgm_widgets.inference.temporal.engine import TemporalQuery
from pgm_widgets.inference.temporal.kalman import KalmanRun
from pgm_widgets.models.temporal.gaussian import square_root

exactly = np.vectorize(Decimal, otypes=[object])


def conditioned(model, values):
    """Filtered and smoothed moments and log Z, from the joint Gaussian of states and readings.

    It is conditioned on one reading at a time. One that is already certain adds nothing.
    """
    given = {name: exactly(array) for name, array in model.parameters.items()}
    moves, sees = given["transition"], given["emission"]
    means, covs = [given["initial_mean"]], [given["initial_cov"]]
    for _ in values[1:]:
        means.append(moves @ means[-1] + given["transition_offset"])
        covs.append(moves @ covs[-1] @ moves.T + given["transition_cov"])
    means, covs, steps = np.array(means), np.array(covs), len(values)
    between = np.empty((steps, *covs.shape), object)
    for early in range(steps):
        block = covs[early]
        for late in range(early, steps):
            between[late, early], between[early, late] = block, block.T
            block = moves @ block
    times, parts = np.nonzero(~np.isnan(values))
    with_states = (between @ sees.T)[:, times, :, parts]
    among = (with_states[:, times] * sees[parts]).sum(axis=-1)
    among += given["emission_cov"][np.ix_(parts, parts)] * (times[:, None] == times)
    surprises = exactly(values[times, parts]) - given["emission_offset"][parts]
    surprises -= (means[times] * sees[parts]).sum(axis=-1)
    filtered_means, filtered_covs, log_z = means.copy(), covs.copy(), 0.0
    for reading, (time, prior) in enumerate(zip(times, among.diagonal().copy(), strict=True)):
        variance, link, later = (
            among[reading, reading],
            with_states[reading],
            slice(reading + 1, None),
        )
        if variance > prior * Decimal("1e-80"):
            log_z -= float(variance.ln() + surprises[reading] ** 2 / variance) / 2
            log_z -= np.log(2 * np.pi) / 2
            means += link * (surprises[reading] / variance)
            covs -= link[:, :, None] * (link / variance)[:, None]
            share = among[later, reading] / variance
            surprises[later] -= share * surprises[reading]
            with_states[later] -= share[:, None, None] * link
            among[later, later] -= share[:, None] * among[reading, later]
        filtered_means[time:], filtered_covs[time:] = means[time:], covs[time:]
    moments = filtered_means, filtered_covs, means, covs
    return *(array.astype(float) for array in moments), log_z


def assert_right(model, values, tolerance=1e-7):
    """Errors are measured in each step's own standard deviations, down to the rounding of means."""
    with localcontext(prec=120):
        *moments, log_z = conditioned(model, values)
    path = pgm.infer(model, values)
    assert path.log_z == pytest.approx(log_z, rel=tolerance, abs=tolerance)
    for found, mean, cov in ((path.filtered, *moments[:2]), (path.smoothed, *moments[2:])):
        spread = np.sqrt(np.abs(np.diagonal(cov, axis1=1, axis2=2)))
        spread += 1e-5 * np.abs(mean).max(axis=0) + 1e-30
        assert (np.abs(found.mean - mean) / spread).max() < tolerance
        assert (np.abs(found.cov - cov) / spread[:, None] / spread[..., None]).max() < tolerance


def generated(seed, sizes=(1, 5), cells=120):
    """A stable model with little or no noise, in awkward units, and readings with gaps."""
    rng = np.random.default_rng(seed)
    size, parts = rng.integers(*sizes), rng.integers(1, 4)

    def cov(width, rank):
        # Small whole numbers, so that a singular matrix is exactly singular.
        root = rng.integers(-3, 4, (width, rank)) + 7 * np.eye(width, rank)
        return root @ root.T / 64

    moves = rng.normal(size=(size, size)) * (rng.random((size, size)) < 0.8) + 0.1 * np.eye(size)
    moves *= rng.choice([0.3, 0.7, 0.99]) / np.abs(np.linalg.eigvals(moves)).max()
    units, reading_units = (2.0 ** (rng.integers(-30, 30, n) * (seed % 2)) for n in (size, parts))
    noise = 2.0 ** rng.choice([-np.inf, -np.inf, -80, -45, -25, 0])
    vagueness = 2.0 ** rng.choice([0, 0, 20, 40])
    noisy_parts = parts - (noise == 1 and rng.random() < 0.7)
    squares = np.outer(units, units)
    model = pgm.LinearGaussianModel(
        initial_mean=rng.normal(size=size) * units,
        initial_cov=vagueness * cov(size, rng.integers(1, size + 1)) * squares,
        transition=moves * units[:, None] / units,
        transition_offset=rng.normal(size=size) * units,
        transition_cov=noise * cov(size, rng.integers(1, size + 1)) * squares,
        emission=rng.normal(size=(parts, size)) * reading_units[:, None] / units,
        emission_offset=rng.normal(size=parts) * reading_units,
        emission_cov=cov(parts, noisy_parts) * np.outer(reading_units, reading_units),
    )
    values = rng.normal(size=(cells // (parts + 1), parts)) * reading_units
    values[rng.random(values.shape) < rng.choice([0, 0.3])] = np.nan
    values[rng.integers(3) : rng.integers(8)] = np.nan
    return model, values


@pytest.mark.parametrize("seed", range(40))
def test_stable_models_with_little_or_no_noise(seed):
    assert_right(*generated(seed))


@pytest.mark.parametrize("seed", range(12))
def test_such_models_with_more_components_than_a_vector_holds(seed):
    assert_right(*generated(seed, sizes=(5, 19), cells=40))


@pytest.mark.parametrize("steps", [60, 600, 5000])
@pytest.mark.parametrize("noise", [0, 1e-300, 1e-30])
def test_a_cooling_cup_agrees_with_least_squares(steps, noise):
    cup = pgm.LinearGaussianModel(
        initial_mean=50,
        initial_cov=400,
        transition=0.5,
        transition_offset=10,
        transition_cov=noise,
        emission_cov=1,
    )
    decay = 0.5 ** np.arange(steps)
    smoothed = pgm.infer(cup, 20 + 60 * decay).smoothed
    precision = 1 / 400 + decay @ decay
    excess = (30 / 400 + 60 * decay @ decay) / precision
    assert_allclose(smoothed.mean[:, 0], 20 + excess * decay, rtol=1e-12)
    assert_allclose(smoothed.cov[:, 0, 0], decay**2 / precision, rtol=1e-12, atol=1e-28)


@pytest.mark.parametrize("size", [2, 5, 12])
def test_thousands_of_steps_without_noise_agree_with_regression_on_the_first_state(size):
    rng = np.random.default_rng(size)
    moves, sees = rng.normal(size=(size, size)), rng.normal(size=(2, size))
    moves *= 0.97 / np.abs(np.linalg.eigvals(moves)).max()
    model = pgm.LinearGaussianModel(
        initial_mean=np.zeros(size),
        initial_cov=1,
        transition=moves,
        transition_cov=0,
        emission=sees,
        emission_cov=1,
    )
    values = rng.normal(size=(3000, 2))
    values[rng.random(values.shape) < 0.2] = np.nan
    powers = np.array([np.linalg.matrix_power(moves, t) for t in range(len(values))])
    design, readings = (sees @ powers)[~np.isnan(values)], values[~np.isnan(values)]
    cov = np.linalg.inv(np.eye(size) + design.T @ design)
    smoothed = pgm.infer(model, values).smoothed
    assert_allclose(smoothed.mean, powers @ (cov @ design.T @ readings), atol=1e-11)
    assert_allclose(smoothed.cov, powers @ cov @ powers.mT, atol=1e-11)


@pytest.mark.parametrize("sensor", [[1, 0], [0, 1], [1, 1]])
@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("vagueness", [1e8, 1e16])
def test_a_cart_under_a_vague_prior(vagueness, noise, sensor):
    cart = pgm.LinearGaussianModel(
        initial_mean=[0, 0],
        initial_cov=vagueness,
        transition=[[1, 1], [0, 1]],
        transition_cov=noise,
        emission=sensor,
        emission_cov=0.3,
    )
    values = np.random.default_rng(0).normal(5, 1, (30, 1))
    values[:2] = np.nan
    assert_right(cart, values, 1e-6)


@pytest.mark.parametrize("noise", [0, 1])
def test_a_conserved_total_read_without_noise_counts_once(noise):
    tanks = pgm.LinearGaussianModel(
        initial_mean=[1, 2],
        initial_cov=[3, 5],
        transition=[[0.75, 0.375], [0.25, 0.625]],
        transition_cov=noise * np.array([[1, -1], [-1, 1]]),
        emission=[[1, 1], [1, 0]],
        emission_cov=[0, 1],
    )
    levels = np.random.default_rng(0).normal(size=50)
    assert_right(tanks, np.column_stack([np.full(50, 4.0), levels]))


def test_a_path_fixed_by_two_readings_and_a_repeated_sensor():
    cart = pgm.LinearGaussianModel(
        initial_mean=[0.1, 0.7],
        initial_cov=[[3, 1], [1, 7]],
        transition=[[1, 1], [0, 1]],
        transition_cov=0,
        emission=[[1, 0], [3, 0]],
        emission_cov=0,
    )
    values = np.outer(np.arange(-5, 15) / 4, [1, 3])
    values[1] = np.nan
    assert_right(cart, values)


def test_small_units_beside_large_ones():
    units = np.array([1e9, 1e-9, 1])
    cov = np.array([[1, 0.3, 0.5], [0.3, 1, 0.6], [0.5, 0.6, 1]])
    root = square_root(cov * np.outer(units, units)) / units[:, None]
    assert_allclose(root @ root.T, cov)
    third = []
    for scale in np.ones(3), units:
        model = pgm.LinearGaussianModel(
            initial_mean=0,
            initial_cov=1,
            transition_cov=1,
            emission=scale[:, None],
            emission_cov=cov * np.outer(scale, scale),
        )
        third.append(pgm.infer(model, [[1, 2, np.nan] * scale])["Observation"].smoothed.mean[0, 2])
    assert third[1] == pytest.approx(third[0])


@pytest.mark.parametrize("seed", range(8))
def test_the_filter_alone_agrees_and_smooths_when_asked(seed):
    model, values = generated(seed, sizes=(1, 19), cells=40)
    both, engine = pgm.infer(model, values), pgm.KalmanFilter(smooth=False)
    alone = pickle.loads(pickle.dumps(pgm.infer(model, values, engine=engine)))
    assert "smoothed" not in repr(alone)
    for log_z in alone.log_z, pgm.log_likelihood(model, values):
        assert log_z == pytest.approx(both.log_z, rel=1e-9)
    for kind in "filtered", "smoothed":
        found, wanted = getattr(alone, kind), getattr(both, kind)
        assert_allclose(found.mean, wanted.mean, rtol=1e-9)
        assert_allclose(found.std, wanted.std, rtol=1e-9)


def test_a_large_state_that_settles_is_the_same_in_steps_and_in_pieces():
    rng = np.random.default_rng(0)
    model = pgm.LinearGaussianModel(
        initial_mean=np.zeros(10),
        initial_cov=4,
        transition=0.05 * rng.normal(size=(10, 10)),
        transition_cov=1,
        emission=rng.normal(size=(1, 10)),
        emission_cov=1,
    )
    values = rng.normal(size=(36, 1))
    values[24] = np.nan
    assert_right(model, values, 1e-10)
    whole, second = pgm.infer(model, values), pgm.infer(model, sequences=[values, values])[1]
    assert_allclose(second.smoothed.cov, whole.smoothed.cov, atol=1e-13)
    later = pgm.infer(model, values[:22]).extend(values[22:])
    assert_allclose(later.filtered.cov, whole.filtered.cov[22:], atol=1e-13)
    run = KalmanRun(TemporalQuery(whole.observations))
    assert np.isnan(run.result().filtered.cov).all()
    records = [run.step() for _ in range(2 * len(values))]
    assert_allclose(records[20].filtered["State"].cov, whole.filtered.cov[20], atol=1e-13)
    assert np.array_equal(run.result().smoothed.cov, whole.smoothed.cov)


@pytest.mark.parametrize("size", [1, 10])
@pytest.mark.parametrize("ask", [pgm.infer, pgm.log_likelihood])
def test_a_state_that_overflows_is_refused(ask, size):
    model = pgm.LinearGaussianModel(
        initial_mean=np.zeros(size),
        initial_cov=1,
        transition=1e20,
        transition_cov=1,
        emission_cov=1,
    )
    with pytest.raises(pgm.ModelError, match="grows past"):
        ask(model, np.full((9, size), np.nan))
