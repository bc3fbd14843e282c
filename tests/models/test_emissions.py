"""Every kind of numeric emission against a sum over all paths, and through its text."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import pgm_widgets as pgm
from pgm_widgets.inference.temporal._loops.chain import FLOOR
from pgm_widgets.inference.temporal._loops.scaling import exponentiate_rows
from pgm_widgets.io.document import Document
from pgm_widgets.models.temporal.stationary import stationary_distribution

NAN = np.nan
MOVES = np.array([[0.8, 0.2], [0.35, 0.65]])
COV = [[[1, 0.6], [0.6, 2]], [[3, -1], [-1, 1]]]
MATRICES = np.random.default_rng(0).uniform(-0.4, 0.4, (2, 2, 2, 2))
SINGLE = [[2], [0], [3], [NAN], [1], [4], [2]]
PAIRS = [[2, 1], [0, 3], [3, 0], [NAN, 2], [1, 1], [4, 0], [2, NAN]]
CASES = {
    "poisson": (pgm.Poisson([0.7, 3]), SINGLE),
    "two counts": (pgm.Poisson([[0, 2], [3, 1]]), PAIRS),
    "diagonal": (pgm.Gaussian([[0, 1], [2, 0]], [[1, 2], [3, 1]], diagonal=True), PAIRS),
    "tied": (pgm.Gaussian([[0, 1], [2, 0]], COV[0], tied=True), PAIRS),
    "AR(1)": (pgm.Autoregressive([0, 1], [0.9, -0.5], [1, 2]), SINGLE),
    "AR(2)": (pgm.Autoregressive([0, 1], [[0.5, 0.2], [-0.5, 0]], 2, tied=True), SINGLE),
    "vector AR": (pgm.Autoregressive([[0, 1], [2, 0]], MATRICES, COV), PAIRS),
}


@pytest.fixture(params=CASES)
def case(request):
    emission, seen = CASES[request.param]
    return pgm.HMM("stationary", MOVES, emission), np.array(seen, float)


def density(model, state, seen, t):
    emission, known = model.emission, ~np.isnan(seen[t])
    if t < model.lags or np.isnan(seen[t - model.lags : t]).any() or not known.any():
        return 1
    if model.emits_counts:
        return stats.poisson.pmf(seen[t], emission.rate[state])[known].prod()
    mean = getattr(emission, emission.parts[0])[state]
    mean = mean + sum(emission.slopes[state, k] @ seen[t - 1 - k] for k in range(model.lags))
    cov = emission.cov[state][np.ix_(known, known)]
    return stats.multivariate_normal.pdf(seen[t, known], mean[known], cov)


def all_paths(model, seen):
    steps = range(len(seen))
    paths = np.array(list(product([0, 1], repeat=len(seen))))
    fits = np.array([[density(model, state, seen, t) for state in (0, 1)] for t in steps])
    chain = np.array([7 / 11, 4 / 11])[paths[:, 0]] * MOVES[paths[:, :-1], paths[:, 1:]].prod(1)
    return paths, chain * fits[steps, paths].prod(axis=1)


def test_inference_agrees_with_enumeration(case):
    model, seen = case
    paths, weights = all_paths(model, seen)
    posterior, best = pgm.infer(model, seen), pgm.most_probable(model, seen)
    assert_allclose(posterior.log_z, np.log(weights.sum()), rtol=1e-12)
    assert_allclose(posterior.smoothed[:, 1], weights @ paths / weights.sum(), atol=1e-12)
    assert best.codes["State"].tolist() == paths[weights.argmax()].tolist()
    assert_allclose(best.log_score, np.log(weights.max()), rtol=1e-12)
    unrolled = pgm.infer(model, seen, engine=pgm.JunctionTree())
    assert_allclose(unrolled.smoothed, posterior.smoothed, atol=1e-12)
    particles = pgm.infer(model, seen, engine=pgm.ParticleFilter(particles=20_000, seed=0))
    assert_allclose(particles.filtered, posterior.filtered, atol=0.02)
    for other, slack in (unrolled, 1e-12), (particles, 0.06):
        ahead = [each["Observation"].predict(2).mean for each in (other, posterior)]
        assert_allclose(*ahead, atol=slack)


def test_one_sequence_is_no_past_of_the_next(case):
    model, seen = case
    parts = [seen[:3], seen[:1], seen[4:], seen]
    expected = [np.log(all_paths(model, part)[1].sum()) for part in parts]
    found = [answer.log_z for answer in pgm.infer(model, sequences=parts)]
    assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("begin", [0, 3])
def test_gaps_and_predictions_have_the_moments_of_draws(case, begin):
    model, seen = case
    seen, count = seen[begin:], 40_000
    longer = np.vstack([seen, np.full((3, seen.shape[1]), NAN)])
    drawn = pgm.sample(model, count, longer, seed=1).drop(columns="State").to_numpy(float)
    drawn = drawn.reshape(count, *longer.shape)
    assert (drawn == longer)[:, ~np.isnan(longer)].all()
    whole = pgm.infer(model, longer)["Observation"].smoothed
    spread = drawn - drawn.mean(axis=0)
    assert_allclose(drawn.mean(axis=0), whole.mean, atol=0.05)
    assert_allclose(np.einsum("nti,ntj->tij", spread, spread) / count, whole.cov, 0.04, 0.04)
    ahead = pgm.infer(model, seen)["Observation"].predict(3)
    assert_allclose(ahead.mean, whole.mean[-3:], atol=1e-12)
    assert_allclose(ahead.cov, whole.cov[-3:], atol=1e-12)


def test_an_extended_filter_is_the_whole_one(case):
    model, seen = case
    whole = pgm.infer(model, seen)
    for cut in (1, 4, 5):
        extended = pgm.infer(model, seen[:cut]).extend(seen[cut:])
        assert_allclose(extended.log_z, whole.log_z)
        assert_allclose(extended.filtered[-1], whole.filtered[-1])
        assert_allclose(*(each["Observation"].predict(2).cov for each in (extended, whole)))


def test_an_autoregression_of_one_state_predicts_by_the_textbook():
    model = pgm.HMM([1], [[1]], pgm.Autoregressive([1], [[0.5, 0.25]], 2))
    ahead = pgm.infer(model, [4.0, 8.0])["Observation"].predict(3)
    assert_allclose(ahead.mean.ravel(), [6, 6, 5.5])
    assert_allclose(ahead.cov.ravel(), [2, 2.5, 3])


def test_what_a_gap_costs_an_autoregression_is_said():
    model = pgm.HMM("stationary", MOVES, CASES["AR(2)"][0])
    assert "ignore 2 observations just after a gap" in repr(pgm.infer(model, SINGLE))
    assert "after a gap" not in repr(pgm.infer(model, [1, 2, 3, None]))
    assert not pgm.infer(model, SINGLE).exact and not pgm.most_probable(model, SINGLE).proven
    assert pgm.infer(model, [1, 2, 3, None]).exact


@pytest.mark.parametrize("count", [4095, 4096, 10**6])
def test_large_counts(count):
    for rate in (1e-20, 0.3 * count, count + 50):
        found = pgm.infer(pgm.HMM([1], [[1]], pgm.Poisson([rate])), [count]).log_z
        assert_allclose(found, stats.poisson.logpmf(count, rate), rtol=1e-9)


def test_scaled_likelihoods_keep_every_digit():
    depths = np.append(np.random.default_rng(0).uniform(0, 400, 5000), [0, np.inf])
    logs, shifts = np.c_[np.zeros(len(depths)), -depths], np.empty(len(depths))
    exponentiate_rows((), logs, shifts)
    expected = np.exp(-np.minimum(depths, -np.log(FLOOR))) * (depths < np.inf)
    assert_allclose(logs[:, 1], expected, rtol=1e-15)
    assert (logs[:, 0] == 1).all()


@pytest.mark.parametrize("wrong", [2.5, -1, 1e16])
def test_only_counts_are_counts(wrong):
    with pytest.raises(pgm.EvidenceError, match=r"Observation\[1\] is .*whole numbers"):
        pgm.infer(pgm.HMM([1], [[1]], pgm.Poisson([2])), [1, wrong])


def test_texts_and_files_keep_the_model(case, tmp_path):
    model, _ = case
    pgm.save(model, tmp_path / "model.pgm")
    assert pgm.load(tmp_path / "model.pgm") == model
    blank = type(model.emission)(**vars(model.emission) | dict.fromkeys(model.emission.parts))
    blank = pgm.HMM("stationary", emission=blank, states=2, names=("a b", "2nd"))
    assert pgm.parse(pgm.to_text(blank)) == blank
    assert model != pgm.HMM(model.initial, MOVES, model.emission)


def test_labels_are_matched():
    slopes = pd.DataFrame([[0.1, 0.2], [0.3, 0.4]], ["b", "a"], ["lag 1", "lag 2"])
    emission = pgm.Autoregressive({"b": 1, "a": 2}, slopes, {"a": 3, "b": 4})
    found = pgm.HMM(emission=emission, states=["a", "b"]).emission
    by_place = pgm.Autoregressive([2, 1], [[0.3, 0.4], [0.1, 0.2]], [3, 4])
    assert found == pgm.HMM(emission=by_place, states=2).emission
    rates = pgm.HMM(emission=pgm.Poisson({"b": 1, "a": 2}), states=["a", "b"]).emission.rate
    assert rates.tolist() == [[2], [1]]
    cov = pd.DataFrame([[4, 0], [0, 1]], ["y", "x"], ["y", "x"])
    mean = pd.DataFrame([[0, 0], [1, 1]], ["a", "b"], ["x", "y"])
    assert pgm.HMM(emission=pgm.Gaussian(mean, cov, tied=True)).emission.cov[1, 1, 1] == 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: pgm.Poisson([1, -1]), "in state 1 must be from 0"),
        (lambda: pgm.Poisson([1]), "a rate for each of the 2"),
        (lambda: pgm.Poisson, "with the brackets"),
        (lambda: pgm.Gaussian(np.eye(2), COV, diagonal=True), "in state 0 it is not"),
        (lambda: pgm.Gaussian(np.eye(2), COV, tied=True), "differs in states 0 and 1"),
        (lambda: pgm.Gaussian([0, 1], [1, 2], tied=True), "being tied"),
        (lambda: pgm.Gaussian(tied="no"), "True or False"),
        (lambda: pgm.Autoregressive(lags=0), "1 to 100"),
        (lambda: pgm.Autoregressive([0, 1], [1, 1], 1, lags=2), r"need \(2, 2\)"),
        (lambda: pgm.Autoregressive([0, 1], cov=1), "lacks its slopes"),
    ],
)
def test_invalid_emissions(make, message):
    with pytest.raises(pgm.ModelError, match=message):
        pgm.HMM(emission=make(), states=2)


def test_stationary_distributions():
    moves = np.random.default_rng(0).dirichlet(np.ones(6), 6)
    assert_allclose(stationary_distribution(moves), np.linalg.matrix_power(moves, 200)[0])
    assert_allclose(stationary_distribution(np.array([[1, 1e-30], [3e-30, 1]])), [0.75, 0.25])
    passing = np.array([[0.5, 0.5, 0], [0, 0, 1], [0, 1, 0]])
    assert_allclose(stationary_distribution(passing), [0, 0.5, 0.5])
    with pytest.raises(pgm.ModelError, match="no one stationary"):
        pgm.HMM("stationary", np.eye(2))


def test_a_stationary_start_follows_the_transitions():
    model = pgm.HMM("stationary", MOVES, np.eye(2))
    assert pgm.parse(pgm.to_text(model)) == model
    assert_allclose(model.with_tables({"State[t]": MOVES[::-1, ::-1]}).initial, [4 / 11, 7 / 11])
    assert not model.with_tables({"State[0]": [1, 0]}).is_stationary


CHAIN = "X: a, b\nP(X[0]) = stationary\nP(X[t] | X[t-1]):\n    a: 0.8, 0.2\n    b: 0.35, 0.65\n"


def test_a_text_is_revised_to_each_model(case):
    model = pgm.HMM("stationary", MOVES, case[0].emission, states=["a", "b"], names=("X", "Y"))
    text = f"# mine\n{CHAIN}P(Y[t] | X[t]) = poisson\n"
    revised = Document.parse(text).update(model=model)
    assert revised.text.startswith(f"# mine\n{CHAIN}") and pgm.parse(revised.text) == model
    free = model.with_tables({"X[0]": [1, 0]})
    revised = revised.update(model=free)
    assert pgm.parse(revised.text) == free
    assert pgm.parse(revised.update(model=model).text) == model


def test_an_autoregression_as_typed():
    rows = "    a: normal(0.2 * Y[t-2] + 0.5 * Y[t-1], variance=2)\n"
    rows += "    else: normal(1 - 0.5 * Y[t - 1], variance=2)\n"
    model = pgm.parse(CHAIN + "P(Y[t] | Y[t-2], X[t], Y[t-1]) = normal(tied):\n" + rows)
    assert model.emission == pgm.HMM(emission=CASES["AR(2)"][0], states=2).emission


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("P(Y[t] | X[t]) = poisson(3)", "give a row 'STATE: poisson"),
        ("P(Y[t] | X[t]):\n    else: poisson(-1)", "negative"),
        ("P(Y[t] | X[t]):\n    else: poisson(?)", "first guess"),
        ("P(Y[t] | X[t]):\n    a: poisson(1)\n    b: normal(0, variance=1)", "Write a Poisson"),
        ("P(Y[t] | X[t], Y[t-1]) = poisson", "hidden state alone"),
        ("P(Y[t] | X[t], Y[t-2]) = normal", r"Y\[t-1\], Y\[t-2\] and so on"),
        ("P(Y[t] | X[t]):\n    else: normal(Y[t-1], variance=1)", "to the parents"),
        ("P(Y[t] | X[t], Y[t-1]):\n    else: normal(Y[t-1] + Y[t-1], variance=1)", "once"),
        ("P(Y[t] | X[t], Y[t-1]):\n    else: normal(1 + [1, 2] * Y[t-1], variance=1)", "2 by 2"),
        ("Y, Z: u, v\nX[t] -> Y[t], Z[t]", "no other variable"),
        ("Y: u, v\nP(Y[t] | X[t]) = stationary", "stationary"),
        ("P(X[0]) = stationary\nP(Y[t] | X[t]) = poisson", "already has a table"),
    ],
)
def test_mistakes_in_texts(text, message):
    with pytest.raises(pgm.ParseError, match=message):
        pgm.parse(CHAIN + text)
