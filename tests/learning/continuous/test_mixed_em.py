"""EM with continuous variables, against closed forms, enumeration and a general optimiser."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pickle import dumps, loads

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, norm

import pgm_widgets as pgm
from pgm_widgets.core.run import completed
from pgm_widgets.learning.continuous import completions, equations
from pgm_widgets.learning.gaussians import bulk
from tests.inference.continuous.oracle import random_net, truth

MIXTURE = "Kind: a, b\nKind -> X"


def two_peaks(count=400):
    rng = np.random.default_rng(0)
    return np.where(rng.random(count) < 0.3, rng.normal(0, 1, count), rng.normal(4, 1.5, count))


def gappy(net, count, seed):
    rows = pgm.sample(net, count, seed=seed)
    return rows.mask(np.random.default_rng(seed).random(rows.shape) < 0.25)


@pytest.mark.parametrize(("origin", "unit"), [(0, 1), (1e9, 1), (0, 1e-9)])
def test_a_mixture_reaches_the_maximum(origin, unit):
    x = two_peaks()

    def loss(p):
        first, second = norm.pdf(x, p[1], p[2]), norm.pdf(x, p[3], p[4])
        return -np.log(p[0] * first + (1 - p[0]) * second).sum()

    best = minimize(loss, [0.3, 0, 1, 4, 1.5], bounds=[(0.1, 0.9), *[(-1, 9), (0.1, 9)] * 2])
    fitted = pgm.fit(pgm.parse(MIXTURE), {"X": origin + unit * x})
    assert fitted.log_likelihood + 400 * np.log(unit) == pytest.approx(-best.fun, abs=2e-3)
    assert fitted.converged and fitted.model.fitted_without == ("Kind",)
    assert fitted.parameter_count == 5 and (np.diff(fitted.history["objective"]) > -1e-6).all()


def test_one_iteration_is_the_textbook_one_in_two_dimensions():
    points = np.random.default_rng(0).normal(size=(700, 2)) * [2, 1]
    start = pgm.GaussianNet(
        {"Kind": 2},
        {"X": ["Kind"], "Y": ["Kind", "X"]},
        {
            "Kind": [0.4, 0.6],
            "X": pgm.Normal([-1, 1], variance=1),
            "Y": pgm.Normal(0, {"X": [0, 1]}, variance=1),
        },
    )
    parts = multivariate_normal([-1, 0]), multivariate_normal([1, 1], [[1, 1], [1, 2]])
    joint = np.array([0.4 * parts[0].pdf(points), 0.6 * parts[1].pdf(points)])
    fitted = pgm.fit(start, pd.DataFrame(points, columns=["X", "Y"]), max_iterations=1, restarts=0)
    assert fitted.history["log_likelihood"][0] == pytest.approx(np.log(joint.sum(axis=0)).sum())
    for state, shares in enumerate(joint / joint.sum(axis=0)):
        found = truth(fitted.model, {"Kind": str(state)})
        assert fitted.model.table("Kind")[state] == pytest.approx(shares.mean())
        assert_allclose(found.means[0], np.average(points, 0, shares))
        assert_allclose(found.covs[0], np.cov(points.T, aweights=shares, bias=True))


def clusters(count, dimensions):
    """A mixture with full covariances, and points for it."""
    rng, names = np.random.default_rng(0), list(map(str, range(dimensions)))
    means = rng.normal(0, 2, (3, dimensions))[rng.integers(3, size=count)]
    points = means + rng.normal(size=means.shape) @ rng.normal(0.1, 0.4, (dimensions, dimensions))
    parents = {name: ["Kind", *names[:at]] for at, name in enumerate(names)}
    net = pgm.GaussianNet({"Kind": 3}, parents, continuous=names)
    return net, pd.DataFrame(points, columns=names)


@pytest.mark.parametrize("change", [None, "far", "copy"])
def test_one_factorisation_gives_the_regressions_one_by_one(change, monkeypatch):
    net, rows = clusters(333, 7)
    rows += 1e6 * (change == "far")
    if change == "copy":
        rows["3"] = rows["1"] - rows["2"]
    quick = pgm.fit(net, rows, max_iterations=3, restarts=0)
    monkeypatch.setattr(equations, "_FEWEST_SHARING", 99)
    plain = pgm.fit(net, rows, max_iterations=3, restarts=0)
    assert quick.note == plain.note and ("fell to nothing" in quick.note) == (change == "copy")
    assert quick.log_likelihood == pytest.approx(plain.log_likelihood, rel=1e-8)
    for name in rows:
        assert_allclose(quick.model.normal(name).numbers, plain.model.normal(name).numbers, 1e-5)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_lanes_of_rows_give_the_same_fit_on_any_threads(gaps, monkeypatch, on_threads):
    net, rows = clusters(1001, 3)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < gaps)
    fit = partial(pgm.fit, net, rows, max_iterations=3, restarts=0)
    whole = fit()
    for name, value in {
        "_PRODUCTS_PER_LANE": 1,
        "_MERGES_PER_LANE": 0,
        "_PRODUCTS_PER_CALL": 9000,
    }.items():
        monkeypatch.setattr(completions, name, value)
    alone, shared = on_threads(fit)
    assert alone.model == shared.model and alone.log_likelihood == shared.log_likelihood
    assert_allclose(alone.history["objective"], whole.history["objective"], rtol=1e-12)


@pytest.mark.parametrize("rows_per_plan", [5, 2000])
@pytest.mark.parametrize("seed", range(4))
def test_an_iteration_on_any_gaps_matches_enumeration(seed, rows_per_plan, monkeypatch):
    monkeypatch.setattr(completions, "_ROWS_PER_PLAN", rows_per_plan)
    net = random_net(seed, continuous=3, discrete=2, density=0.6)
    rows = gappy(net, 80, seed)
    answers = [truth(net, row.dropna().to_dict()) for _, row in rows.dropna(how="all").iterrows()]
    assert pgm.log_likelihood(net, rows) == pytest.approx(sum(each.log_z for each in answers))
    fitted = pgm.fit(net, rows, max_iterations=1)
    assert fitted.log_likelihood == pytest.approx(pgm.log_likelihood(fitted.model, rows))
    checked = 0
    for name in net.continuous:
        family = [net.continuous.index(member) for member in (*net.continuous_parents(name), name)]
        axes, sums = net.discrete_axes(name), {}
        for answer in answers:
            for states, weight, mean, cov in zip(*answer[1:5], strict=True):
                row = tuple(labels.index(states[parent]) for parent, labels in axes)
                point = np.append(1, mean[family])
                squares = np.outer(point, point) + np.pad(cov[np.ix_(family, family)], (1, 0))
                sums[row] = sums.get(row, 0) + weight * squares
        for row, total in sums.items():
            if total[0, 0] > 12:
                line = np.linalg.solve(total[:-1, :-1], total[:-1, -1])
                variance = (total[-1, -1] - line @ total[:-1, -1]) / total[0, 0]
                assert_allclose(fitted.model.normal(name).numbers[row], [*line, variance], 1e-7)
                checked += 1
    assert checked


def test_given_numbers_far_from_the_data_are_still_a_start():
    net = pgm.parse("P(X) = normal(1, variance=1)\nP(Y | X) = normal(2 * X, variance=1)")
    rows = gappy(net, 100, 0)
    near, far = (pgm.fit(net, rows + origin).log_likelihood for origin in (0, 1e10))
    assert far == pytest.approx(near, abs=0.01)


def test_a_gap_between_a_vague_prior_and_precise_readings_keeps_its_digits():
    net = pgm.parse(
        "P(X) = normal(1e9, variance=1e12)\n"
        "P(Y | X) = normal(X, variance=1e-6)\nP(Z | Y) = normal(Y, variance=1e-6)"
    )
    found = pgm.log_likelihood(net, {"X": [np.nan], "Y": [np.nan], "Z": [1e9 + 1e6]})
    assert found == pytest.approx(norm.logpdf(1e6, scale=1e6), abs=1e-6)


def test_the_gaps_of_a_row_are_drawn_from_their_joint_posterior():
    net = random_net(1, continuous=3, discrete=2, density=0.8)
    seen, rows = net.continuous[-1], pgm.sample(net, 1, seed=0)
    rows = pgm.read_data(rows[[seen]], net, optional=net.variables).take(np.zeros(40_000, int))
    drawn = completions.drawn_rows(net, rows, np.random.default_rng(0))
    _, codes, numbers = completed(drawn)
    findings = {seen: rows.numbers[0, -1]}
    joint = pgm.infer(net, findings).joint(*net.continuous[:-1])
    spread = np.sqrt(joint.cov.diagonal())
    assert_allclose((numbers[:, :-1].mean(axis=0) - joint.mean) / spread, 0, atol=0.02)
    assert_allclose(
        (np.cov(numbers[:, :-1].T) - joint.cov) / np.outer(spread, spread), 0, atol=0.05
    )
    for name in net.discrete_part.variables:
        first = pgm.infer(net, findings)[name][net.states(name)[0]]
        assert (codes[:, net.domain.index(name)] == 0).mean() == pytest.approx(first, abs=0.01)


def test_a_missing_parent_has_andersons_closed_form():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = 2 * x + rng.normal(size=300)
    seen = y < 0.5
    fitted = pgm.fit(pgm.parse("X -> Y"), {"X": np.where(seen, x, np.nan), "Y": y}, tolerance=1e-12)
    slope, intercept = np.polyfit(y[seen], x[seen], 1)
    variance = np.var(x[seen] - slope * y[seen]) + slope**2 * y.var()
    assert_allclose(
        fitted.model.normal("X").numbers, [intercept + slope * y.mean(), variance], 1e-3
    )


@pytest.mark.parametrize("marker", ["?", "1"])
def test_one_factor_with_three_indicators_reproduces_their_covariance(marker):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(500, 1)) * [-2, 1, 30] + rng.normal([5, 0, 100], [1, 1, 20], (500, 3))
    declared = "".join(f"continuous {name}\n" for name in "FBC")
    net = pgm.parse(f"{declared}P(A | F) = normal(? + {marker} * F, variance=?)\nF -> B\nF -> C")
    fitted = pgm.fit(net, pd.DataFrame(cells, columns=list("ABC")), restarts=1)
    saturated = multivariate_normal(cells.mean(axis=0), np.cov(cells.T, bias=True))
    assert fitted.log_likelihood == pytest.approx(saturated.logpdf(cells).sum(), abs=5e-3)
    assert fitted.parameter_count == 9 and fitted.model.fitted_without == ("F",)
    mean, variance = fitted.model.normal("F").numbers
    assert mean == 0 and (variance == 1) == (marker == "?")


def test_a_start_that_collapses_is_set_aside_or_reported():
    rows = {"X": np.append(two_peaks(), [-2.7, -2.7])}
    spike = pgm.parse(
        "Kind: a, b\nP(Kind) = 0.01, 0.99\nP(X | Kind):\n"
        " a: normal(-2.7, variance=0.0001)\n b: normal(3, variance=4)"
    )
    alone, among = pgm.fit(spike, rows, restarts=0), pgm.fit(spike, rows)
    assert "variance of X (Kind=a) fell to nothing" in alone.note
    assert np.isfinite(alone.log_likelihood) and alone.converged
    assert "Set aside: 1" in among.note and among.model.normal("X").variance.min() > 0.5


def test_a_start_that_crawls_far_behind_can_still_win():
    rng = np.random.default_rng(50)
    inputs, kinds = rng.normal(size=(3, 400)), rng.integers(4, size=400)
    lines = rng.normal(0, 3, (3, 4)).T @ inputs
    outputs = lines[kinds, range(400)] + rng.normal(0, 0.03, 400)
    net = pgm.parse("Kind: a, b, c, d\nKind -> Y\nA -> Y\nB -> Y\nC -> Y")
    fitted = pgm.fit(net, dict(zip("ABCY", [*inputs, outputs], strict=True)))
    at_truth = np.log(norm.pdf(outputs, lines, 0.03).mean(axis=0)).sum() + norm.logpdf(inputs).sum()
    assert fitted.log_likelihood > at_truth


def test_the_bulk_of_a_column_is_at_numpys_quartiles():
    columns = np.random.default_rng(0).standard_cauchy((3, 1002))
    columns[1, ::3], columns[2] = np.nan, 7
    low, centre, high = np.nanpercentile(columns[:2], [25, 50, 75], axis=1)
    scale = np.minimum(np.nanstd(columns[:2], axis=1), 10 * (high - low))
    assert_allclose(bulk(columns), [[*centre, 7], [*scale, 1]])


def test_a_narrow_peak_far_away_is_no_collapse():
    rng = np.random.default_rng(0)
    narrow = rng.normal(1e6, 1e-3, 100)
    fitted = pgm.fit(pgm.parse(MIXTURE), {"X": np.append(rng.normal(size=100), narrow)})
    assert fitted.model.normal("X").variance.min() == pytest.approx(narrow.var(), rel=1e-5)
    assert "nothing" not in fitted.note


def test_given_numbers_that_tell_no_states_apart_are_no_start():
    rows = {"X": two_peaks()}
    flat = pgm.GaussianNet({"Kind": 2}, {"X": ["Kind"]}, {"X": pgm.Normal(0, variance=1)})
    best = pgm.fit(pgm.parse(MIXTURE), rows).log_likelihood
    assert pgm.fit(flat, rows, restarts=0).log_likelihood == pytest.approx(best, abs=0.01)


@pytest.mark.parametrize("means", [(0, 4), (4, 0)])
def test_given_numbers_keep_the_meaning_of_the_states(means):
    start = pgm.GaussianNet({"Kind": 2}, {"X": ["Kind"]}, {"X": pgm.Normal(means, variance=9)})
    fitted = pgm.fit(start, {"X": two_peaks()})
    assert_allclose(fitted.model.normal("X").intercept, means, atol=0.5)


def test_crossing_lines_are_told_apart_wherever_the_starts_run():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    rows = {"X": x, "Y": rng.choice([-2, 2], 400) * x + rng.normal(0, 0.3, 400)}
    net = pgm.parse("Kind: a, b\nKind -> Y\nX -> Y")
    fitted = pgm.fit(net, rows)
    assert_allclose(np.sort(fitted.model.normal("Y").slopes["X"]), [-2, 2], atol=0.1)
    with ThreadPoolExecutor(2) as pool:
        assert pgm.fit(net, rows, executor=pool).model == loads(dumps(fitted)).model


def test_predictions_match_enumeration_for_either_kind_of_target():
    net = random_net(1, continuous=3, discrete=2, density=0.6)
    rows = gappy(net, 25, 0)
    of_state, of_number = pgm.predict(net, rows, "D0"), pgm.predict(net, rows, "X1")
    for at, row in rows.iterrows():
        found = truth(net, row.drop("D0").dropna().to_dict())
        assert_allclose(of_state.loc[at], [found.probability(D0=s) for s in net.states("D0")])
        found = truth(net, row.drop("X1").dropna().to_dict())
        assert_allclose(of_number.loc[at], [found.mean("X1"), found.variance("X1") ** 0.5])
    assert list(of_number) == ["mean", "std"]
    assert pgm.confusion_matrix(of_state, rows).sum().sum() == rows["D0"].count()
    assert pgm.calibration(of_state, rows, "0")["rows"].sum() == rows["D0"].count()
    with pytest.raises(pgm.SettingError, match="X1 is continuous"):
        pgm.confusion_matrix(of_number, rows)


def test_leaving_one_out_gives_the_errors_of_the_hat_matrix():
    rng = np.random.default_rng(0)
    x = rng.normal(size=20)
    y, design = x + rng.normal(size=20), np.column_stack([np.ones(20), x])
    hat = design @ np.linalg.pinv(design)
    errors = (y - hat @ y) / (1 - hat.diagonal())
    found = pgm.cross_validate(pgm.parse("X -> Y"), {"X": x, "Y": y}, 20, target="Y")
    assert_allclose([found.rmse, found.mae], [np.mean(errors**2) ** 0.5, np.abs(errors).mean()])
    assert found.accuracy is None and "RMSE" in repr(found)


def test_cross_validation_cuts_only_the_columns_that_it_is_asked_to():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    rows = {"X": x, "Kind": np.where(x > 0, "high", "low"), "Y": 9 * (x > 0) + rng.normal(size=200)}
    net = pgm.parse("X -> Kind -> Y")
    assert pgm.cross_validate(net, rows, 3, target="Kind", bins={"X": 3}).accuracy == 1
