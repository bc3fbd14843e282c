"""Fitting each kind of emission: published answers, closed forms, and true maxima."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import pgm_widgets as pgm

MOVES = np.array([[0.9, 0.1], [0.2, 0.8]])
MEANS, COV = [[0, 1], [3, -1]], [[[1, 0.6], [0.6, 2]], [[3, -1], [-1, 1]]]
SLOPES = np.array([[[0.5, 0.2], [0, 0.3]], [[-0.4, 0], [0.3, 0.1]]])
CORRELATED, SWITCHING = pgm.Gaussian(MEANS, COV), pgm.Autoregressive(MEANS, SLOPES, COV)
# What makes the data, what is fitted, and its count of parameters with a stationary start.
CASES = {
    "poisson": (pgm.Poisson([[1, 6], [5, 2]]), pgm.Poisson(), 6),
    "diagonal": (CORRELATED, pgm.Gaussian(diagonal=True), 10),
    "tied": (CORRELATED, pgm.Gaussian(tied=True), 9),
    "both": (CORRELATED, pgm.Gaussian(tied=True, diagonal=True), 8),
    "AR": (SWITCHING, pgm.Autoregressive(), 20),
    "tied AR": (SWITCHING, pgm.Autoregressive(lags=2, tied=True), 25),
}


@pytest.fixture
def earthquakes(shared):
    return np.loadtxt(shared / "tables" / "earthquakes_1900_2006.txt")


@pytest.mark.parametrize(
    ("log_likelihood", "rates"),
    [(-341.8787, [15.421, 26.018]), (-328.5275, [13.134, 19.713, 29.710])],
)
def test_earthquakes(earthquakes, log_likelihood, rates):
    model = pgm.HMM(states=len(rates), emission=pgm.Poisson())
    fitted = pgm.fit(model, earthquakes, seed=0, tolerance=1e-12)
    assert_allclose(fitted.log_likelihood, log_likelihood, atol=1e-4)
    assert_allclose(np.sort(fitted.model.emission.rate.ravel()), rates, atol=1e-3)


def test_a_stationary_fit_is_the_optimiser_s(earthquakes):
    def loss(numbers):
        (leave, back), rates = numbers[:2], numbers[2:] * 100
        moves, start = [[1 - leave, leave], [back, 1 - back]], numbers[1::-1] / (leave + back)
        return -pgm.log_likelihood(pgm.HMM(start, moves, pgm.Poisson(rates)), earthquakes)

    best = minimize(loss, [0.1, 0.1, 0.15, 0.25], bounds=[(0.01, 0.5)] * 4, tol=1e-12)
    fitted = pgm.fit(pgm.HMM("stationary", None, pgm.Poisson(), states=2), earthquakes, seed=0)
    assert fitted.model.is_stationary
    assert_allclose(fitted.log_likelihood, -best.fun, atol=1e-5)


def nudged(model, rng):
    """Two models a small step either way, within the constraints."""
    emission, moves = model.emission, rng.normal(size=(2, 1)) * [1, -1]
    steps = {part: rng.normal(size=getattr(emission, part).shape) for part in emission.parts}
    if "cov" in steps:
        step = (steps["cov"] + steps["cov"].mT) * (np.eye(2) if emission.diagonal else 1)
        steps["cov"] = step[[0, 0]] if emission.tied else step
    for size in (1e-4, -1e-4):
        parts = {part: getattr(emission, part) + size * step for part, step in steps.items()}
        yield pgm.HMM("stationary", model.transition + size * moves, replace(emission, **parts))


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("name", CASES)
def test_a_fit_is_a_maximum_and_keeps_its_form(name, missing):
    (truth, blank, count), rng = CASES[name], np.random.default_rng(0)
    drawn = pgm.sample(pgm.HMM([1, 0], MOVES, truth), 20, steps=25, seed=0)
    seen = drawn.drop(columns="State").to_numpy(float)
    parts = list(np.where(rng.random(seen.shape) < missing, np.nan, seen).reshape(20, 25, 2))
    model = pgm.HMM("stationary", emission=blank, states=2)
    fitted = pgm.fit(model, sequences=parts, seed=1, restarts=0, tolerance=1e-12)
    assert fitted.converged and fitted.parameter_count == count
    assert (np.diff(fitted.history["objective"]) > -1e-9).all()
    for _ in range(2):
        either = [pgm.log_likelihood(m, sequences=parts) for m in nudged(fitted.model, rng)]
        assert max(either) < fitted.log_likelihood
        assert abs(either[0] - either[1]) < 5e-6
    again = pgm.fit(pgm.parse(pgm.to_text(fitted.model)), sequences=parts[:9], max_iterations=2)
    assert repr(again.model) == repr(model)


def test_known_states_give_least_squares():
    truth = pgm.HMM([1, 0], MOVES, pgm.Autoregressive([0, 3], [[0.5, 0.2], [-0.6, 0]], [1, 2]))
    drawn = pgm.sample(truth, 1, steps=400, seed=0)
    drawn["Observation"] += 1e4
    fitted = pgm.fit(pgm.HMM(states=2, emission=pgm.Autoregressive(lags=2)), drawn)
    assert fitted.method == "counting"
    y, emission = drawn["Observation"].to_numpy(), fitted.model.emission
    for state in (0, 1):
        t = 2 + np.flatnonzero(drawn["State"].cat.codes[2:] == state)
        weights, (squares,), *_ = np.linalg.lstsq(np.c_[np.ones(len(t)), y[t - 1], y[t - 2]], y[t])
        assert_allclose([*emission.intercept[state], *emission.slopes[state].ravel()], weights)
        assert_allclose(emission.cov[state], squares / len(t))
    assert_allclose(emission.slopes, truth.emission.slopes, atol=0.15)


def test_first_states_bear_on_stationary_transitions():
    # The moves are a-a, a-a and b-a, and a-b is never seen. Yet b began a sequence.
    model = pgm.HMM("stationary", states=["a", "b"], emission=pgm.Poisson())
    parts = [{"State": list(states), "Observation": [1, 2]} for states in ("aa", "aa", "ba")]
    # With P(b-a) = 1, the likelihood of p = P(a-b) is p (1 - p)^2 / (1 + p)^3, highest at 1/5.
    assert_allclose(pgm.fit(model, sequences=parts).model.transition[0, 1], 0.2, atol=1e-5)


def test_a_stationary_fit_keeps_given_zeros():
    ring = pgm.HMM("stationary", (np.eye(3) + np.roll(np.eye(3), 1, 1)) / 2, pgm.Poisson())
    parts = [
        {"State": states, "Observation": [1, 2]} for states in ([2, 0], [2, 0], [1, 1], [0, 1])
    ]
    fitted = pgm.fit(ring, sequences=parts)
    assert (fitted.model.transition[ring.transition == 0] == 0).all()


@pytest.mark.parametrize("blank", [case[1] for case in CASES.values()], ids=list(CASES))
def test_degenerate_data(blank):
    for seen in ([0] * 12, [0] * 6 + [7] * 6, np.c_[np.arange(12), np.arange(12)]):
        model = pgm.HMM("stationary", emission=blank, states=3)
        fitted = pgm.fit(model, np.array(seen), seed=0, restarts=0, max_iterations=8)
        assert np.isfinite(fitted.log_likelihood)


def test_too_few_steps_for_the_lags():
    with pytest.raises(pgm.DataError, match="after 2 whole observations"):
        pgm.fit(pgm.HMM(states=2, emission=pgm.Autoregressive(lags=2)), pd.Series([1.0, 2.0]))


@pytest.mark.parametrize("start", [1e9, 1e9 + 1e4, -1e30])
def test_a_variance_keeps_its_digits_however_far_its_mean_moves(start):
    seen = 1e9 + np.random.default_rng(0).normal(size=(300, 2))
    hmm = pgm.HMM([1], [[1]], pgm.Gaussian([[start, 1e9]], 1e50, diagonal=True))
    fitted = pgm.fit(hmm, seen, max_iterations=1).model.emission
    assert_allclose(fitted.mean[0], 1e9 + (seen - 1e9).mean(axis=0), rtol=1e-15)
    assert_allclose(fitted.variances[0], (seen - 1e9).var(axis=0), rtol=1e-12)
