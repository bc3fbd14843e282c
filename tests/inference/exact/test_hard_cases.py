"""Small inputs on which other tools have gone wrong, and the limits."""

import pickle
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.evidence import Evidence
from pgm_widgets.inference.exact.planning.plans import costs_at_most, exact_cost

every_engine = pytest.mark.parametrize(
    "engine",
    [
        pgm.JunctionTree(),
        pgm.JunctionTree(shortcuts=False),
        pgm.VariableElimination(),
        pgm.Enumeration(),
    ],
    ids=repr,
)
YES_NO = ["no", "yes"]


def star(prior, rows):
    """A root H with a child per table in `rows`, and the evidence that every child is "1"."""
    children = {f"C{i}": table for i, table in enumerate(rows)}
    net = pgm.BayesNet(None, dict.fromkeys(children, ("H",)), {"H": prior, **children})
    return net, dict.fromkeys(children, "1")


@every_engine
def test_only_the_conflicting_finding_is_named(engine):
    tables = {"A": [0.5, 0.5], "B": [[1, 0], [1, 0]], "C": [0.5, 0.5]}
    net = pgm.BayesNet(dict.fromkeys("ABC", YES_NO), {"B": ["A"]}, tables)
    with pytest.raises(pgm.ImpossibleEvidence, match="B = yes cannot hold") as caught:
        pgm.infer(net, {"C": "yes", "B": "yes"}, engine=engine)
    assert pickle.loads(pickle.dumps(caught.value)).findings == {"B": "yes"}


@every_engine
def test_a_conflict_that_no_single_table_shows(engine):
    differ = [[0, 1, 1], [1, 0, 1], [1, 1, 0]]
    net = pgm.MarkovNet({("A", "B"): differ, ("B", "C"): differ, ("A", "C"): differ, "D": [1, 1]})
    with pytest.raises(pgm.ImpossibleEvidence) as caught:
        pgm.infer(net, {"D": "0", **{name: {"0", "1"} for name in "ABC"}}, engine=engine)
    assert set(caught.value.findings) == set("ABC")


@every_engine
def test_a_model_that_allows_nothing_is_at_fault_itself(engine):
    with pytest.raises(pgm.ModelError, match="0 for every assignment"):
        pgm.infer(pgm.MarkovNet({"A": [0, 0], "B": [1, 1]}), {"B": "1"}, engine=engine)


@every_engine
def test_many_rare_findings(engine):
    posterior = pgm.infer(
        *star([0.5, 0.5], [[[1 - 1e-6, 1e-6], [1 - 2e-6, 2e-6]]] * 70), engine=engine
    )
    assert posterior["H"]["0"] == pytest.approx(1 / (1 + 2**70), rel=1e-10, abs=0)
    assert posterior.log_z == pytest.approx(np.log(0.5 * (1 + 2.0**70)) + 70 * np.log(1e-6))


FAVOURS = [[[0.001, 0.999], [0.999, 0.001]]] * 1000 + [[[0.999, 0.001], [0.001, 0.999]]] * 1000


@every_engine
def test_a_state_that_falls_far_behind_recovers(engine):
    net, evidence = star([0.3, 0.7], FAVOURS)
    np.testing.assert_allclose(pgm.infer(net, evidence, engine=engine)["H"].probs, [0.3, 0.7])
    assert pgm.most_probable(net, evidence, engine=engine).states["H"] == "1"


def test_it_recovers_along_a_chain_too():
    factors = {(f"H{t}", f"H{t + 1}"): np.eye(2) for t in range(1999)}
    factors |= {f"H{t}": np.array(table)[:, 1] for t, table in enumerate(FAVOURS)}
    posterior = pgm.infer(pgm.MarkovNet(factors), {"H0": {"0": 0.3, "1": 0.7}})
    np.testing.assert_allclose(posterior.probs, [0.3, 0.7] * 2000)


@every_engine
def test_an_isolated_variable_keeps_its_prior(engine):
    net = pgm.BayesNet(None, {"B": "A"}, {"A": [0.5, 0.5], "B": np.eye(2), "Z": [0.2, 0.8]})
    np.testing.assert_allclose(pgm.infer(net, {"B": 1}, engine=engine)["Z"].probs, [0.2, 0.8])


def test_map_of_a_long_chain_takes_linear_memory():
    def peak(length):
        parents = {f"X{i}": [f"X{i - 1}"] for i in range(1, length)}
        tables = {"X0": [0.4, 0.6]} | {name: [[0.2, 0.8], [0.9, 0.1]] for name in parents}
        net = pgm.BayesNet(None, parents, tables)
        tracemalloc.start()
        best = pgm.most_probable(net)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert list(best.states.values()) == ["1", "0"] * (length // 2)
        return size

    peak(3000)  # What is imported or compiled on first use is no part of it.
    assert peak(3000) < 12 * peak(300)


@every_engine
def test_joint_and_marginal_map_differ(engine):
    graph = pgm.FactorGraph([pgm.Factor(["A", "B"], [[0, 3], [2, 2]])])
    assert pgm.most_probable(graph, engine=engine).states == {"A": "0", "B": "1"}
    assert pgm.most_probable(graph, over=["A"], engine=engine).states == {"A": "1"}


def test_a_number_names_a_state():
    die = pgm.BayesNet({"Die": range(1, 7)}, tables={"Die": np.full(6, 1 / 6)})
    assert pgm.infer(die, {"Die": 3})["Die"].probs.tolist() == [0, 0, 1, 0, 0, 0]
    with pytest.raises(pgm.EvidenceError, match="no state '0'"):
        pgm.infer(die, {"Die": 0})


@every_engine
def test_a_large_grid_is_refused_before_allocating(engine):
    model = pgm.grid(np.ones((40, 40, 2)), [[2, 1], [1, 2]])
    pgm.infer(pgm.example("lawn"), engine=engine)
    tracemalloc.start()
    with pytest.raises(pgm.TooLarge) as caught:
        pgm.infer(model, engine=engine)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and caught.value.size > 1e12 and caught.value.engines


def test_the_memory_setting_is_the_budget():
    model = pgm.grid(np.ones((10, 10, 2)), [[2, 1], [1, 2]])
    with pytest.raises(pgm.TooLarge, match="the budget is 1 kB"):
        pgm.infer(model, engine=pgm.JunctionTree(memory=1000))
    assert pgm.infer(model, engine=pgm.JunctionTree(memory=1e7))["X[3,3]"]["0"] == pytest.approx(
        0.5
    )


@every_engine
def test_markov_marginals_are_normalised_with_z_apart(engine):
    posterior = pgm.infer(pgm.MarkovNet({("A", "B"): [[30, 5], [1, 10]]}), engine=engine)
    np.testing.assert_allclose(posterior["A"].probs, [35 / 46, 11 / 46])
    assert posterior.log_z == pytest.approx(np.log(46))


@pytest.mark.parametrize("task", ["marginals", "most_probable"])
def test_a_large_table_is_done_in_slices(task):
    rng = np.random.default_rng(1)
    model = pgm.grid(rng.random((2, 11, 2)), [[2, 1], [1, 2]])
    run = pgm.start(model, engine=pgm.Enumeration(), task=task)
    assert [step.finished for step in iter(run.step, None)] == [False, False, False, True] * 2
    expected = pgm.start(model, task=task).finish()
    if task == "marginals":
        np.testing.assert_allclose(run.result().probs, expected.probs, rtol=1e-10)
    else:
        assert run.result().states == expected.states


@pytest.mark.parametrize("over", [None, ["X[0,0]", "X[0,5]"]])
def test_slices_that_do_not_divide_a_table_evenly(over):
    model = pgm.grid(np.random.default_rng(2).random((1, 13, 3)), np.eye(3) + 1)
    run = pgm.start(model, engine=pgm.Enumeration(), task="most_probable", over=over)
    first, second = run.step(), run.step()
    assert (first.finished, second.finished) == (False, True)
    assert first.entries + second.entries == 3**13
    best, expected = run.finish(), pgm.most_probable(model, over=over)
    assert best.states == expected.states
    assert best.log_score == pytest.approx(expected.log_score, abs=1e-12)


def test_a_run_stops_for_good_at_a_message_that_is_all_zero():
    tables = {"A": [0.5, 0.5], "B": np.eye(2), "C": np.eye(2), "D": [0.5, 0.5]}
    net = pgm.BayesNet(None, {"B": ["A"], "C": ["A"]}, tables)
    engine = pgm.VariableElimination(order=["A"], shortcuts=False)
    run = pgm.start(net, {"B": "0", "C": "1"}, engine=engine)
    for attempt in (run.step, run.finish, run.result):
        with pytest.raises(pgm.ImpossibleEvidence, match="cannot both hold"):
            attempt()
    assert not run.done


@every_engine
def test_a_run_that_is_dropped_half_way_is_freed_at_once(engine):
    run = pgm.start(pgm.example("lawn"), engine=engine)
    run.step()
    reference = weakref.ref(run)
    del run
    assert reference() is None


def test_threads_share_a_model():
    model = pgm.grid(np.random.default_rng(0).random((9, 9, 2)), [[2, 1], [1, 2]])
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda name: pgm.infer(model, {name: "1"}).probs, model.variables))
    for name, probs in zip(model.variables, answers, strict=True):
        np.testing.assert_array_equal(probs, pgm.infer(model, {name: "1"}).probs)


def test_a_users_own_engine_runs():
    class Guess(pgm.Run):
        def __init__(self, query):
            self.query, self.moves = query, 0

        done = property(lambda self: self.moves == 1000)

        def step(self):
            self.moves += 1

        def result(self):
            return pgm.Posterior(
                self.query.model.domain, np.full(8, 0.5), note=f"{self.moves} moves"
            )

    @dataclass(frozen=True)
    class Guessing(pgm.Engine):
        def start(self, query):
            return Guess(query)

    lawn = pgm.example("lawn")
    assert pgm.infer(lawn, engine=Guessing()).note == "1000 moves"
    with pytest.raises(pgm.ImpossibleEvidence):
        pgm.infer(lawn, {"Wet": "yes", "Rain": "no", "Sprinkler": "no"}, engine=Guessing())
    with pytest.raises(pgm.ModelError, match="does not find the most probable"):
        pgm.most_probable(lawn, engine=Guessing())


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 3), (5, 7), (9, 6)])
@pytest.mark.parametrize("states", [2, 3])
def test_a_grid_is_never_called_costlier_than_its_plan(shape, states):
    rng = np.random.default_rng(states)
    model = pgm.grid(rng.random((*shape, states)), rng.random((states, states)))
    for findings in range(min(shape) + 1):
        diagonal = model.variables[:: shape[1] + 1][:findings]
        evidence = Evidence(model.domain, dict.fromkeys(diagonal, model.cell_states[0]))
        cost = exact_cost(model, evidence)
        assert costs_at_most(model, evidence, cost + 1)
        assert cost < 2 or not costs_at_most(model, evidence, cost - 1)
