import json
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import pgm_widgets as pgm
from pgm_widgets.inference.messages import pairs
from tests import oracle
from tests.inference.messages import cases


@pytest.mark.parametrize("engine", cases.PROPAGATIONS, ids=repr)
def test_is_exact_on_trees_and_says_so(engine):
    for seed in range(25):
        tree = cases.random_tree(seed)
        table = oracle.joint(tree)
        posterior = pgm.infer(tree, engine=engine)
        assert (posterior.exact, posterior.log_z_kind) == (True, "exact")
        assert posterior.log_z == pytest.approx(np.log(table.sum()), abs=1e-10)
        for name, expected in oracle.marginals(tree).items():
            assert_allclose(posterior[name].probs, expected, atol=1e-10)
        # Small whole numbers make many ties, which must be settled consistently.
        best = pgm.most_probable(tree, engine=engine)
        assert best.proven
        assert best.log_score == pytest.approx(np.log(table.max()))
        assert cases.log_score_of(tree, table, best) == pytest.approx(best.log_score)


def test_a_tree_takes_one_message_each_way_along_each_edge():
    chain = pgm.MarkovNet({(f"X{i}", f"X{i + 1}"): [[2, 1], [1, 3]] for i in range(3)})
    run = pgm.start(chain, engine=pgm.BeliefPropagation())
    steps = [(step.stage, step.target) for step in iter(run.step, None)]
    inward, outward = ["X2", "X1", "X0"], ["X1", "X2", "X3"]
    assert steps == [("collect", x) for x in inward] + [("distribute", x) for x in outward]
    assert "two passes" in repr(run.result())


def test_whatever_is_called_exact_is_exact():
    exact = 0
    for model, evidence, table in cases.possible_cases(range(150)):
        posterior = pgm.infer(model, evidence, engine=pgm.BeliefPropagation())
        assert_allclose(sum(posterior.probs), len(model.variables))
        if posterior.exact:
            exact += 1
            assert posterior.log_z == pytest.approx(np.log(table.sum()), abs=1e-10)
            expected = np.concatenate(list(oracle.marginals(model, evidence).values()))
            assert_allclose(posterior.probs, expected, atol=1e-10)
    assert 40 < exact < 140


def test_evidence_that_cuts_the_loop_makes_it_exact():
    lawn, engine = pgm.example("lawn"), pgm.BeliefPropagation()
    assert not pgm.infer(lawn, {"Wet": "yes"}, engine=engine).exact
    cut = pgm.infer(lawn, {"Wet": "yes", "Sprinkler": "yes"}, engine=engine)
    assert cut.exact
    assert "cuts every loop" in cut.note
    assert cut["Rain"]["yes"] == pytest.approx(0.320388, abs=1e-6)


@pytest.mark.parametrize(
    ("engine", "key"),
    [*((engine, "loopy_bp") for engine in cases.PROPAGATIONS), (pgm.MeanField(), "mean_field")],
    ids=repr,
)
def test_matches_what_libdai_published(shared, engine, key):
    model = pgm.load(shared / "libdai" / "grid4x4.uai")
    published = json.loads((shared / "libdai" / "answers.json").read_text())[key]
    posterior = pgm.infer(model, engine=engine)
    assert posterior.converged
    assert_allclose(posterior.probs, np.ravel(published["marginals"]), atol=5.1e-5)
    error = posterior.log_z - np.log(oracle.joint(model).sum())
    assert error == pytest.approx(published["log_z_minus_exact"], rel=5e-4)


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_the_computation_tree_has_the_parallel_belief(depth):
    engine = pgm.BeliefPropagation(
        schedule="parallel", damping=0, max_iterations=depth, tolerance=0
    )
    grids = [(cases.random_grid(3, k), {"X[0,1]": "1"}, None) for k in (2, 3)]
    for model, evidence, _ in [*cases.possible_cases(range(30)), *grids]:
        root = model.variables[-1]
        tree = pgm.computation_tree(model, root, depth, evidence)
        belief = pgm.infer(model, evidence, engine=engine)[root]
        assert_allclose(pgm.infer(tree)[root].probs, belief.probs, atol=1e-11)


def test_the_computation_tree_names_copies_apart_and_has_a_limit():
    agree = [[2, 1], [1, 2]]
    loop = pgm.MarkovNet({("A", "B"): agree, ("B", "B #2"): agree, ("B #2", "A"): agree})
    tree = pgm.computation_tree(loop, "A", 3)
    assert sorted(tree.meta.titles.values()) == ["A"] * 3 + ["B"] * 2 + ["B #2"] * 2
    with pytest.raises(pgm.TooLarge, match="lower depth"):
        pgm.computation_tree(cases.random_grid(4), "X[1,1]", 40, most=500)
    with pytest.raises(pgm.SettingError, match="depth"):
        pgm.computation_tree(loop, "A", -1)


@pytest.mark.parametrize("states", [2, 3, 9])
@pytest.mark.parametrize("schedule", ["parallel", "sequential"])
def test_probabilities_and_logs_give_the_same_run(states, schedule):
    grid = cases.random_grid(4, states)
    # One variable with another number of states is enough to need the general kernels.
    mixed = pgm.MarkovNet([*grid.factors, pgm.Factor({"lone": 1}, [1])])
    engine = pgm.BeliefPropagation(schedule=schedule, damping=0.2, max_iterations=6)
    quick, general = (pgm.infer(model, {"X[1,1]": "0"}, engine=engine) for model in (grid, mixed))
    assert_allclose(quick.probs, general.probs[:-1], atol=1e-13)
    for name, series in quick.history.items():
        assert_allclose(series, general.history[name], rtol=1e-9)
    quick, general = (pgm.most_probable(model, engine=engine) for model in (grid, mixed))
    for name, series in quick.history.items():
        assert_allclose(series, general.history[name], rtol=1e-9)


def _strong_pairs(states, digits):
    """A random graph whose tables all differ, and whose entries differ by so many digits."""
    rng = np.random.default_rng(states)
    scopes = [(at, (at + step) % 150) for at in rng.permutation(150).tolist() for step in (1, 17)]
    tables = 10.0 ** rng.choice([0, 2, digits], (len(scopes), states, states))
    return pgm.MarkovNet(dict(zip(scopes, tables, strict=True)))


@pytest.mark.parametrize("states", [2, 3])
# In logs, the residual of a tiny entry is measured in another way.
@pytest.mark.parametrize(("digits", "series"), [(3, "residual"), (5.9, "free_energy")])
def test_parallel_pieces_give_the_run_in_logs_on_any_threads(
    states, digits, series, monkeypatch, on_threads
):
    monkeypatch.setattr(pairs, "_PIECE", 900)
    model = _strong_pairs(states, digits)
    mixed = pgm.MarkovNet([*model.factors, pgm.Factor({"lone": 1}, [1])])
    engine = pgm.BeliefPropagation("parallel", damping=0.3, max_iterations=4)
    general = pgm.infer(mixed, {"7": "1"}, engine=engine)
    runs = on_threads(lambda: pgm.infer(model, {"7": "1"}, engine=engine))
    assert_allclose(runs[0].probs, general.probs[:-1], rtol=1e-9)
    assert runs[0].probs.tolist() == runs[1].probs.tolist()
    assert_allclose(runs[0].history[series], general.history[series], rtol=1e-9)
    assert runs[0].history[series].tolist() == runs[1].history[series].tolist()


@pytest.mark.parametrize("states", [2, 3])
def test_parallel_steps_are_those_in_logs(states):
    grid = cases.random_grid(3, states)
    mixed = pgm.MarkovNet([*grid.factors, pgm.Factor({"lone": 1}, [1])])
    engine = pgm.BeliefPropagation("parallel", damping=0.3, max_iterations=2)
    quick, general = (pgm.start(model, engine=engine) for model in (grid, mixed))
    for step, expected in zip(iter(quick.step, None), iter(general.step, None), strict=True):
        assert step.residual == pytest.approx(expected.residual)
        assert_allclose([step.previous, step.message], [expected.previous, expected.message])
        assert_allclose(step.inputs[0].outcome, expected.inputs[0].outcome)
    whole = pgm.infer(grid, engine=engine)
    assert quick.result().history["residual"].tolist() == whole.history["residual"].tolist()


def test_the_free_energy_of_a_symmetric_ring_has_a_closed_form():
    ring = pgm.MarkovNet({(i, (i + 1) % 5): [[3, 1], [1, 3]] for i in range(5)})
    posterior = pgm.infer(ring, engine=pgm.BeliefPropagation())
    assert posterior.log_z_kind == "estimate"
    assert posterior.history["free_energy"][-1] == pytest.approx(-5 * np.log(4))


def test_parallel_updates_oscillate_where_sequential_ones_converge():
    model = pgm.example("frustrated")
    engine = pgm.BeliefPropagation(schedule="parallel")
    swinging = pgm.infer(model, engine=engine)
    assert not swinging.converged
    assert swinging.history["residual"][-1] > 0.1
    assert "not converged" in repr(swinging)
    assert "Did not converge in 1,000 iterations" in swinging.note
    assert pgm.infer(model, engine=replace(engine, schedule="sequential")).converged
    assert pgm.infer(model, engine=replace(engine, damping=0.5)).converged


def test_a_loop_that_squares_its_messages_loses_no_state():
    copies = {(a, b): np.eye(2) for a in range(5) for b in range(a)}
    model = pgm.MarkovNet({0: [1, 2], **copies})
    posterior = pgm.infer(model, engine=pgm.BeliefPropagation(tolerance=0, max_iterations=1500))
    assert np.isfinite(posterior.history["free_energy"]).all()
    assert_allclose(posterior["3"].probs, [0, 1])


def test_damping_does_not_stop_while_a_tiny_entry_still_matters():
    sharp, flat = [[1, 1e-40], [1, 1e-40]], [[2, 1], [1, 2]]
    loop = {("C", "D"): flat, ("D", "E"): flat, ("E", "C"): flat}
    model = pgm.MarkovNet({"B": [1e-30, 1], ("A", "B"): sharp, **loop})
    posterior = pgm.infer(model, engine=pgm.BeliefPropagation(damping=0.5))
    assert posterior["B"]["0"] == pytest.approx(1, abs=1e-6)


def test_the_free_energy_is_that_of_the_beliefs_by_the_textbook_formula():
    grid = cases.random_grid(3, 3)
    posterior = pgm.infer(grid, engine=pgm.BeliefPropagation())
    expected = 0.0
    for factor in grid.factors:
        belief = posterior.joint(*factor.variables).values
        expected += (belief * np.log(belief / factor.values)).sum()
    for name in grid.variables:
        probs = posterior[name].probs
        expected -= len(grid.neighbors(name)) * (probs * np.log(probs)).sum()
    assert posterior.history["free_energy"][-1] == pytest.approx(expected)
    with pytest.raises(pgm.ModelError, match="No factor holds"):
        posterior.joint("X[0,0]", "X[2,2]")


def test_the_joint_of_a_factor_is_exact_on_a_tree():
    for tree in map(cases.random_tree, range(5)):
        posterior, table = pgm.infer(tree, engine=pgm.BeliefPropagation()), oracle.joint(tree)
        for names in (factor.variables[::-1] for factor in tree.factors):
            expected = oracle.summed_to(tree, table, names) / table.sum()
            assert_allclose(posterior.joint(*names).values, expected, atol=1e-12)


def test_the_default_converges_where_plain_sweeps_do_not():
    glasses = [cases.spin_glass(seed, coupling=2) for seed in range(6)]
    default, plain = (
        sum(pgm.infer(glass, engine=engine).converged for glass in glasses)
        for engine in (pgm.BeliefPropagation(), pgm.BeliefPropagation("sequential"))
    )
    assert default >= 5
    assert plain <= 3
