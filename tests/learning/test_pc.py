"""PC and MMHC, the members of a class, and averaged networks."""

from itertools import combinations, islice, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.errors import DataError, SettingError
from pgm_widgets.learning.independence import tester
from pgm_widgets.learning.structure.pc import ColliderFound, RuleApplied
from pgm_widgets.learning.structure.skeleton import EdgeRemoved, PairTested
from pgm_widgets.views.outputs import words
from pgm_widgets.views.structures import averaged_picture, comparison_picture
from pgm_widgets.widgets.shell.stepping import explained

SEARCHES = [pgm.PC(), pgm.MMHC()]


def edges(arcs):
    return set(map(frozenset, arcs))


def random_graph(rng, size, density=0.4):
    names = [f"V{at}" for at in rng.permutation(size)]
    arcs = [pair for pair in combinations(names, 2) if rng.random() < density]
    return pgm.BayesNet(dict.fromkeys(sorted(names)), arcs=arcs)


def gaussian_rows(net, rng, count, exact=False):
    """With `exact`, the rows have just the covariances of the model, so that no test errs."""
    noise = rng.normal(size=(count, len(net.variables)))
    if exact:
        noise = np.linalg.qr(noise - noise.mean(axis=0))[0]
    cells = dict(zip(net.variables, noise.T, strict=True))
    for child in net.topological_order:
        for parent in net.parents(child):
            cells[child] += rng.choice([-1, 1]) * rng.uniform(0.4, 1) * cells[parent]
    return pd.DataFrame(cells)


@pytest.fixture(scope="module")
def clinic():
    return pgm.sample(pgm.example("asia"), 3000, seed=1)


def test_the_graphs_of_bnlearn(shared):
    found = pgm.learn_structure(shared / "tables" / "learning.test.csv.gz", search=pgm.PC())
    assert edges(found.model.arcs) == edges(["AB", "AD", "BE", "CD", "EF"])
    assert found.equivalence_class.undirected == (("A", "B"),)
    marks = pd.read_csv(shared / "continuous" / "marks.csv.gz")
    expected = ["MECH-VECT", "MECH-ALG", "VECT-ALG", "ALG-ANL", "ALG-STAT", "ANL-STAT"]
    found = pgm.learn_structure(marks, search=pgm.PC())
    assert edges(found.model.arcs) == edges(edge.split("-") for edge in expected)


def test_sachs_beside_the_known_graph(shared):
    known = pgm.load(shared / "tables" / "sachs_ground_truth.txt")
    found = pgm.learn_structure(shared / "tables" / "sachs_discrete.tsv", search=pgm.PC())
    compared = pgm.compare_structures(found.model, known)
    assert compared.precision > 0.6 and compared.missing == (("pip2", "pkc"),)
    assert words(comparison_picture(compared)).count("raf") == 2


def test_with_no_mistaken_test_the_true_class_is_found():
    rng = np.random.default_rng(0)
    for _ in range(12):
        truth = random_graph(rng, 7)
        rows, weights = gaussian_rows(truth, rng, 40, exact=True), np.full(40, 1e10)
        found = pgm.learn_structure(rows, search=pgm.PC(), weights=weights)
        assert found.equivalence_class == pgm.equivalence_class(truth) and not found.note
        assert all(pgm.separated(truth, *pair, given) for pair, given in found.separators.items())
        run = pgm.start_learning(data=rows, search=pgm.MMHC(), weights=weights)
        while run.result().pattern is not None and not run.done:
            run.advance(10**3)
        assert edges(run.skeleton.edges()) == edges(truth.arcs)
        assert edges(run.finish().model.arcs) <= edges(truth.arcs)


def test_the_order_of_the_columns_plays_no_part_even_in_conflicts():
    rng, notes = np.random.default_rng(1), ""
    for _ in range(12):
        rows = gaussian_rows(random_graph(rng, 10), rng, 80).iloc[:, 2:]
        found = pgm.learn_structure(rows, search=pgm.PC(alpha=0.2))
        again = pgm.learn_structure(rows[rng.permutation(rows.columns)], search=pgm.PC(alpha=0.2))
        assert set(found.model.arcs) == set(again.model.arcs)
        assert len(found.model.arcs) + len(found.separators) == 28
        notes += found.note
    assert "conflicting" in notes


def test_mmhc_does_not_depend_on_the_order_of_the_columns(clinic):
    rng = np.random.default_rng(1)
    for rows in [clinic, *(gaussian_rows(random_graph(rng, 8), rng, 200) for _ in range(4))]:
        found, again = (
            pgm.learn_structure(rows[rng.permutation(rows.columns)], search=pgm.MMHC())
            for _ in range(2)
        )
        assert set(found.model.arcs) == set(again.model.arcs)


def test_threads_change_no_test(clinic, monkeypatch, on_threads):
    def margins():
        run = pgm.start_learning(data=clinic, search=pgm.PC())
        return run.finish().separators, run.skeleton.weakest.tolist()

    monkeypatch.setattr(tester, "_PIECE", 2000)
    alone, shared = on_threads(margins)
    assert alone == shared


def test_a_ring_has_no_member_and_still_gives_a_network():
    precision = np.eye(4) + 0.4 * (np.roll(np.eye(4), 1, 0) + np.roll(np.eye(4), -1, 0))
    cells = np.random.default_rng(0).multivariate_normal([0] * 4, np.linalg.inv(precision), 3000)
    found = pgm.learn_structure(pd.DataFrame(cells, columns=list("ABCD")), search=pgm.PC(0.001))
    assert edges(found.model.arcs) == edges(["AB", "BC", "CD", "DA"])
    assert "No graph has just the v-structures" in found.note


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_constraints_hold(search):
    rng = np.random.default_rng(2)
    for _ in range(8):
        rows = gaussian_rows(random_graph(rng, 6, 0.7), rng, 300)
        pairs = [(a, b) for a, b in product(rows, rows) if a != b and (a, b) != ("V0", "V1")]
        forbidden = [pair for pair in pairs if rng.random() < 0.4]
        knowledge = {"required": [("V0", "V1")], "forbidden": forbidden, "tiers": ["V2", "V3"]}
        net = pgm.learn_structure(rows, search=search, max_parents=2, **knowledge).model
        assert ("V0", "V1") in net.arcs and not {*forbidden, ("V3", "V2")} & set(net.arcs)
        assert max(len(net.parents(name)) for name in rows) <= 2


def test_constraints_that_force_a_cycle_cost_an_edge():
    triangle = pgm.BayesNet(arcs=[("A", "B"), ("B", "C"), ("A", "C")])
    rows = gaussian_rows(triangle, np.random.default_rng(0), 5000)
    found = pgm.learn_structure(
        rows, search=pgm.PC(), forbidden=[("B", "A"), ("C", "B"), ("A", "C")]
    )
    assert len(found.model.arcs) == 2 and "would close a cycle" in found.note


@pytest.mark.parametrize("search", [pgm.PC(), pytest.param(pgm.MMHC(), marks=pytest.mark.slow)])
def test_mixed_columns_get_no_discrete_child_of_a_continuous_parent(search, shared):
    rows = pd.read_csv(shared / "continuous" / "clgaussian.test.csv.gz", nrows=1000)
    found = pgm.learn_structure(rows, search=search)
    net = found.model
    assert {("A", "D"), ("B", "F"), ("C", "F"), ("B", "E")} <= set(net.arcs)
    assert all(child in net.continuous for parent, child in net.arcs if parent in net.continuous)
    assert found.score == pytest.approx(pgm.score(net, rows))


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_gaps_and_counts(search):
    lawn = pgm.example("lawn")
    rows = pgm.sample(lawn, 2000, seed=0)
    counts = rows.value_counts().reset_index()
    whole = pgm.learn_structure(rows, search=search, prior="k2")
    counted = pgm.learn_structure(counts, search=search, weights="count")
    assert (whole.model.arcs, whole.score) == (counted.model.arcs, pytest.approx(counted.score))
    holed = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    found = pgm.learn_structure(holed, search=search)
    assert found.converged and pgm.compare_structures(found.model, lawn).distance == 0


def test_a_function_of_its_parents_keeps_its_children(clinic):
    assert ("either", "xray") in pgm.learn_structure(clinic, search=pgm.PC()).model.arcs


def test_pairs_that_no_row_has_are_reported():
    rows = {"A": ["x", "y", None, None], "B": [None, None, "x", "y"]}
    assert "to test 1 pair" in pgm.learn_structure(rows, search=pgm.PC()).note


def test_a_limit_on_what_is_given_is_reported(clinic):
    found = pgm.learn_structure(clinic, search=pgm.PC(max_given=0))
    assert "max_given=0" in found.note and not any(found.separators.values())
    with pytest.raises(SettingError, match="alpha"):
        pgm.PC(alpha=5)


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_each_test_is_a_step(search, clinic):
    run = pgm.start_learning(data=clinic, search=search)
    assert len(run.result().pattern.undirected) == 28
    steps, net = list(iter(run.step, None)), run.result().model
    tests = [step for step in steps if isinstance(step, PairTested)]
    whole = pgm.learn_structure(clinic, search=search)
    assert (net, len(tests)) == (whole.model, whole.test_count)
    assert sum(isinstance(step, EdgeRemoved) for step in steps) == len(whole.separators)
    for step in tests[::15]:
        alone = pgm.independence_test(clinic, step.test.first, step.test.second, step.test.given)
        assert alone.p_value == pytest.approx(step.test.p_value)
        assert type(step) is not PairTested or alone.p_value < 0.05 or not alone.freedom
    assert all(explained(step, net).title != type(step).__name__ for step in steps)


def test_the_card_draws_edges_as_they_go_and_turn():
    truth = pgm.BayesNet(arcs=[("A", "C"), ("B", "C"), ("C", "D")])
    rows = gaussian_rows(truth, np.random.default_rng(0), 500, exact=True)
    steps = list(iter(pgm.start_learning(data=rows, search=pgm.PC()).step, None))
    assert isinstance(steps[-2], ColliderFound) and steps[-1] == RuleApplied(("C", "D"), 1)
    card = pgm.explain(data=rows, search=pgm.PC())
    assert [edge.directed for edge in card.scene().edges] == [False] * 6
    card.forward(len(steps) - 1)
    assert sorted(edge.directed for edge in card.scene().edges) == [False, True, True]
    card.close()


def test_the_members_of_a_class_against_enumeration():
    def colliders(arcs):
        pairs = product(arcs, arcs)
        return {(a, m, b) for (a, m), (b, n) in pairs if m == n and a < b and {a, b} not in joined}

    rng = np.random.default_rng(3)
    for attempt in range(30):
        net = random_graph(rng, 5, 0.6)
        joined, known = edges(net.arcs), net.arcs[1 : 1 + attempt % 3]
        expected = [
            sorted(arcs)
            for arcs in product(*([arc] if arc in known else [arc, arc[::-1]] for arc in net.arcs))
            if colliders(arcs) == colliders(net.arcs)
            and nx.is_directed_acyclic_graph(nx.DiGraph(list(arcs)))
        ]
        members = [sorted(each.arcs) for each in pgm.equivalent_graphs(net, known)]
        assert sorted(members) == sorted(expected)
    assert len(list(islice(pgm.equivalent_graphs(random_graph(rng, 15, 1)), 3))) == 3


def test_an_averaged_network(clinic):
    strengths = pgm.arc_strengths(clinic, resamples=8, search=pgm.PC())
    averaged = pgm.averaged_network(strengths, 0.6)
    strong = strengths[strengths.strength >= 0.6]
    assert edges(averaged.model.arcs) == edges(zip(strong.parent, strong.child, strict=True))
    assert averaged.model.domain == pgm.read_data(clinic).domain
    assert "1.00" in words(averaged_picture(averaged))
    assert pgm.fit(averaged.model, clinic).model.arcs == averaged.model.arcs


def test_averaging_avoids_cycles_and_needless_v_structures():
    def averaged(*rows):
        columns = ["parent", "child", "strength", "direction"]
        return pgm.averaged_network(pd.DataFrame(rows, columns=columns))

    path = ("A", "B", 1, 1), ("B", "C", 0.9, 1)
    assert averaged(*path, ("C", "A", 0.8, 1)).left_out == (("C", "A"),)
    assert averaged(*path, ("C", "A", 0.8, 0.75)).directions["A", "C"] == 0.25
    assert ("B", "C") in averaged(path[0], ("C", "B", 1, 0.5)).model.arcs
    with pytest.raises(DataError, match="A -> B"):
        averaged(("A", "B", 80, 1))
