"""`same_distribution`, against the whole joint table."""

from itertools import product

import numpy as np
import pytest

import pgm_widgets as pgm
from tests.oracle import random_bayes_net, random_undirected


def joint(model, domain):
    """Every joint state's probability, in the order of `domain`, by plain loops."""
    weights = []
    for states in product(*domain.values()):
        at = dict(zip(domain, states, strict=True))
        entries = (
            f.values[tuple(f.states(name).index(at[name]) for name in f.variables)]
            for f in model.factors
        )
        weights.append(np.prod(list(entries)))
    return np.array(weights) / sum(weights)


def rearranged(rng, model):
    states = {
        str(name): rng.permutation(model.states(name)) for name in rng.permutation(model.variables)
    }
    if not model.is_directed:
        return pgm.FactorGraph([3 * factor for factor in model.factors[::-1]], states)
    parents = {name: model.parents(name)[::-1] for name in states}
    return pgm.BayesNet(states, parents, {name: model.factor(name) for name in states})


def nudged(rng, model, size):
    factors = list(model.factors)
    for at in rng.integers(len(factors), size=2):
        values = factors[at].values * np.exp(size * rng.normal(size=factors[at].values.shape))
        factors[at] = pgm.Factor(factors[at].domain, values + size * (rng.random() < 0.2))
    return pgm.MarkovNet(factors, model.domain)


@pytest.mark.parametrize("seed", range(24))
def test_the_verdict_is_that_of_the_joint_table(seed):
    rng = np.random.default_rng(seed)
    model = (random_bayes_net, random_undirected)[seed % 2](rng, 5, zeros=0.25 * (seed % 4 > 1))
    for twin in (model, model.to_markov_net().to_bayes_net()):
        assert pgm.same_distribution(model, rearranged(rng, twin))
    other = nudged(rng, model, 1e-3)
    first, second = joint(model, model.domain), joint(other, model.domain)
    other = rearranged(rng, other.to_bayes_net() if seed % 3 else other)
    if ((first > 0) != (second > 0)).any():
        assert not pgm.same_distribution(model, other, 1e6)
        assert not pgm.same_distribution(other, model, 1e6)
        return
    gap = np.expm1(np.abs(np.log(first[first > 0] / second[first > 0])).max())
    for share in (0.01, 0.6, 0.99, 1.01, 1.9, 100):
        tolerance = max(share * gap, 1e-12)
        assert pgm.same_distribution(model, other, tolerance) is bool(gap <= tolerance)


def test_rows_that_cannot_occur_do_not_count():
    def net(row):
        return pgm.BayesNet(parents={"B": ["A"]}, tables={"A": [1, 0], "B": [[0.3, 0.7], row]})

    assert pgm.same_distribution(net([1, 0]), net([0.5, 0.5]))
    assert not pgm.same_distribution(net([1, 0]), pgm.example("lawn"))


def test_a_grid_that_is_past_exact_inference():
    unary, pairwise = np.random.default_rng(0).random((40, 40, 2)) + 0.1, [[2, 1], [1, 2]]
    grid = pgm.grid(unary, pairwise)
    factors, cells = list(grid.factors), 40 * 40
    absorbed = [*factors[1:cells], factors[0] * factors[cells], *factors[cells + 1 :]]
    assert pgm.same_distribution(grid, pgm.MarkovNet(absorbed))
    assert not pgm.same_distribution(grid, pgm.grid(unary, [[2.001, 1], [1, 2]]))


def test_a_cut_settles_what_is_left_of_a_binary_grid():
    unary = np.random.default_rng(0).random((40, 40, 2)) + 0.1
    grid, other = (pgm.grid(unary, [[weight, 1], [1, 2]]) for weight in (2, 2.001))
    # The log ratio runs from 0 to 3,120 log(1.0005) = 1.56, so no shift brings it within 0.01.
    assert not pgm.same_distribution(grid, other, 0.01)


def test_what_neither_a_cut_nor_a_junction_tree_settles_is_refused():
    unary, potts = np.random.default_rng(0).random((25, 25, 3)) + 0.1, 1 + np.eye(3)
    grid, other = pgm.grid(unary, potts), pgm.grid(unary, potts + np.diag([0.001, 0, 0]))
    with pytest.raises(pgm.TooLarge):
        pgm.same_distribution(grid, other, 0.01)


def test_a_noisy_or_that_is_past_a_table():
    def net(causes, leak):
        rule = pgm.NoisyOr({name: {"1": 0.3} for name in causes}, "1", leak)
        tables = {name: [0.9, 0.1] for name in causes} | {"Y": rule}
        return pgm.BayesNet(dict.fromkeys(tables, 2), {"Y": causes}, tables)

    causes = [f"C{number}" for number in range(40)]
    assert pgm.same_distribution(net(causes, 0.01), net(causes[::-1], 0.01))
    assert not pgm.same_distribution(net(causes, 0.01), net(causes, 0.02))
