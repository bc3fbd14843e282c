"""Centred moments and least squares, against NumPy's own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pgm_widgets.learning.continuous.moments import least_squares, moments


@pytest.mark.parametrize("count", [4, 7, 8, 13])
def test_many_variables_match_numpy(count):
    rng = np.random.default_rng(count)
    columns, weights = rng.normal(size=(count, 601)).cumsum(axis=0), rng.random(601)
    cov = np.cov(columns, aweights=weights, bias=True)
    assert_allclose(moments(columns, weights).cov[0], cov, rtol=1e-12)


def test_groups_match_numpy_and_merge():
    rng = np.random.default_rng(0)
    columns, weights = rng.normal([[0], [1e9], [5]], size=(3, 2000)), rng.random(2000)
    groups = rng.choice([0, 1, 3], 2000)
    halves = [moments(columns[:, s], weights[s], groups[s], 4) for s in (np.s_[:9], np.s_[9:])]
    for found in (moments(columns, weights, groups, 4), halves[0].merged(halves[1])):
        assert found.weight[2] == 0
        for group in (0, 1, 3):
            rows = groups == group
            cov = np.cov(columns[:, rows], aweights=weights[rows], bias=True)
            assert_allclose(found.cov[group], cov, atol=1e-7)
        assert_allclose(found.pooled().mean[0], np.average(columns, 1, weights))
        whole = np.cov(columns, aweights=weights, bias=True)
        assert_allclose(found.pooled().cov[0], whole, atol=1e-7)


@pytest.mark.parametrize("seed", range(30))
def test_any_coefficients_may_be_held(seed):
    rng = np.random.default_rng(seed)
    columns = rng.normal(size=(5, 5)) @ rng.normal(size=(5, 300)) + rng.normal(0, 9, (5, 1))
    given = np.where(rng.random(5) < 0.4, rng.normal(size=5), np.nan)
    design, free = np.column_stack([np.ones(300), *columns[:-1]]), np.isnan(given)
    expected = np.nan_to_num(given)
    expected[free] = np.linalg.lstsq(design[:, free], columns[-1] - design @ expected)[0]
    found = least_squares(moments(columns, np.ones(300)), np.append(given, np.nan)[None])
    assert_allclose(found.numbers[0, :-1], expected, rtol=1e-7)
    assert_allclose(found.squares[0], np.mean((columns[-1] - design @ expected) ** 2), rtol=1e-7)


def test_constant_and_collinear_parents_are_idle():
    rng = np.random.default_rng(1)
    start, length, noise = rng.normal([[1.7e9], [100], [0]], [[1e6], [50], [1]], (3, 1000))
    columns = np.array([np.full(1000, 0.1), start, start + length, length, 2 * length + noise])
    found = least_squares(moments(columns, rng.random(1000)))
    assert found.idle[0].tolist() == [True, False, False, True]
    assert_allclose(found.numbers[0, 1:-1], [0, -2, 2, 0], atol=0.01)
    assert found.squares[0] == pytest.approx(1, abs=0.1)


def test_a_constant_parent_stands_in_for_a_held_intercept():
    x = np.arange(9.0)
    columns = np.array([np.full(9, 2.0), np.full(9, 5.0), x, 6 + 0.5 * x])
    found = least_squares(moments(columns, np.ones(9)), np.array([[0, *[np.nan] * 4]]))
    assert_allclose(found.numbers[0, :-1], [0, 3, 0, 0.5], atol=1e-12)
    assert found.squares[0] <= found.noise[0]
