import itertools
import pickle

import networkx as nx
import numpy as np
import pytest

import pgm_widgets as pgm
from tests import oracle

STATES = {"A": ["no", "yes"], "B": ["low", "mid", "high"]}
ROWS = [[0.2, 0.3, 0.5], [1, 0, 0]]


def pair(table, prior=(0.5, 0.5)):
    return pgm.BayesNet(STATES, {"B": ["A"]}, {"A": prior, "B": table})


def test_arrays_dicts_factors_and_graphs_make_one_model():
    net = pair(np.array(ROWS))
    assert pair({"yes": ROWS[1], "no": {"high": 0.5, "low": 0.2, "mid": 0.3}}) == net
    assert pair(net.factor("B").marginal("B", "A")) == net
    tables = {"A": [0.5, 0.5], "B": ROWS}
    assert pgm.BayesNet.from_networkx(nx.DiGraph([("A", "B")]), STATES, tables) == net
    assert pgm.BayesNet(STATES, tables=tables, arcs=[("A", "B")]) == net
    assert pickle.loads(pickle.dumps(net)) == net == net.with_meta(title="Other")
    assert net != pair(ROWS[::-1])


def test_a_graph_round_trip_keeps_the_order_of_parents():
    for seed in range(10):
        net = oracle.random_bayes_net(np.random.default_rng(seed))
        assert pgm.BayesNet.from_networkx(net.to_networkx().copy()) == net


def test_a_model_keeps_its_own_copy():
    rows = np.array(ROWS)
    net = pair(rows)
    rows[0, 0] = 9
    assert net.table("B")[0, 0] == 0.2
    with pytest.raises(ValueError, match="read-only"):
        net.table("B")[0, 0] = 9


def test_rounded_rows_are_renormalised_and_exact_ones_kept():
    table = pair([[0.333, 0.333, 0.333], [0.1, 0.2, 0.7]]).table("B")
    np.testing.assert_allclose(table[0], 1 / 3, rtol=1e-15)
    assert table[1].tolist() == [0.1, 0.2, 0.7]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: pair([ROWS[0], [0.5, 0.6, 0]]), r"P\(B \| A\), row A=yes, sums to 1.1"),
        (lambda: pair(ROWS, [0.5, 0.6]), r"P\(A\) sums to 1.1"),
        (lambda: pair(np.array([ROWS[0], [1.5, -0.5, 0]])), r"-0.5 at \[1, 1\]"),
        (lambda: pair({"no": ROWS[0]}), "lacks the row A=yes"),
        (lambda: pair(np.transpose(ROWS)), r"needs \(2, 3\)"),
        (lambda: pgm.BayesNet(arcs=["AB", "BC", "CA"]), "cycle: A -> B -> C -> A"),
        (lambda: pgm.BayesNet(STATES, {"B": ["a"]}), "Did you mean 'A'"),
        (lambda: pgm.infer(pgm.BayesNet(STATES, {"B": ["A"]})), r"tables P\(A\) and P\(B \| A\)"),
        (lambda: pgm.infer(pgm.MarkovNet(edges=["AB"])), r"states of A and B.*factor\(A, B\)"),
        (lambda: pgm.grid(np.ones((2, 2, 2)), np.eye(3)), r"shape \(2, 2\)"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises(pgm.ModelError, match=words):
        mistake()


def test_a_grid_is_its_factors():
    rng = np.random.default_rng(0)
    grid = pgm.grid(rng.random((2, 3, 2)), [[1, 2], [3, 4]])
    plain = pgm.MarkovNet(grid.factors)
    assert grid == plain and plain == grid
    assert grid.neighbors("X[0,1]") == ("X[0,0]", "X[0,2]", "X[1,1]")
    assert grid.factors[-1][{"X[0,2]": 0, "X[1,2]": 1}] == 2
    np.testing.assert_allclose(
        pgm.infer(grid).probs, np.hstack(list(oracle.marginals(plain).values()))
    )


def test_a_noisy_or_of_thirty_parents_needs_no_table():
    strengths = np.linspace(0.1, 0.9, 30)
    causes = {f"C{i}": {"1": float(p)} for i, p in enumerate(strengths)}
    tables = {name: [0.9, 0.1] for name in causes} | {"Y": pgm.NoisyOr(causes, "yes", leak=0.01)}
    net = pgm.BayesNet(dict.fromkeys(causes, 2) | {"Y": ["yes", "no"]}, {"Y": causes}, tables)
    absent = 0.99 * np.prod(1 - 0.1 * strengths)
    posterior = pgm.infer(net, {"Y": "yes"})
    assert posterior.log_z == pytest.approx(np.log(1 - absent))
    absent_given_first = absent * (1 - strengths[0]) / (1 - 0.1 * strengths[0])
    assert posterior["C0"]["1"] == pytest.approx(0.1 * (1 - absent_given_first) / (1 - absent))
    assert net.flat.tables.size < 400
    with pytest.raises(pgm.TooLarge):
        net.table("Y")


@pytest.mark.parametrize("count", [2, 7])
def test_noisy_max_is_the_highest_of_independent_proposals(count):
    rng, levels, order = (
        np.random.default_rng(count),
        ["mid", "high", "low"],
        ["low", "mid", "high"],
    )
    effects = {f"C{i}": {s: rng.dirichlet([1] * 3) for s in "12"} for i in range(count)}
    leak = rng.dirichlet([1] * 3)
    tables = {name: rng.dirichlet([1] * 3) for name in effects}
    rule = pgm.NoisyMax(effects, leak, order)
    net = pgm.BayesNet(
        dict.fromkeys(effects, 3) | {"Y": levels}, {"Y": effects}, tables | {"Y": rule}
    )
    assert net.has_auxiliaries == (count == 7)
    expected = np.zeros(3)
    for proposed in itertools.product(range(3), repeat=3):
        highest = max((levels[at] for at in proposed), key=order.index)
        chances = zip([leak, effects["C0"]["2"], effects["C1"]["1"]], proposed, strict=True)
        expected[levels.index(highest)] += np.prod([row[at] for row, at in chances])
    np.testing.assert_allclose(net.table("Y")[(2, 1) + (0,) * (count - 2)], expected)
    table = oracle.joint(net, {"Y": "mid"})
    np.testing.assert_allclose(
        pgm.infer(net, {"Y": "mid"})["C1"].probs, oracle.marginals(net, {"Y": "mid"})["C1"]
    )
    assert pgm.most_probable(net, {"Y": "mid"}).log_score == pytest.approx(np.log(table.max()))


def test_a_deterministic_node():
    assert pair(pgm.Deterministic({"no": "high"}, default="low")).table("B").tolist() == [
        [0, 0, 1],
        [1, 0, 0],
    ]
    with pytest.raises(pgm.ModelError, match="lacks the row A=yes"):
        pair(pgm.Deterministic({"no": "high"}))
