import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.threads import set_threads
from pgm_widgets.inference.exact.rows import RowsRun
from tests import oracle


def findings(model, row):
    return {
        v: model.states(v)[code] for v, code in zip(model.variables, row, strict=True) if code >= 0
    }


@pytest.mark.parametrize("seed", range(60))
def test_likelihoods_counts_and_targets_match_enumeration(seed):
    rng = np.random.default_rng(seed)
    model, _ = oracle.random_case(seed)
    codes = rng.integers(-1, model.domain.cardinalities, (12, len(model.variables)))
    weights, target = rng.random(12), model.variables[-1]
    answers = RowsRun(model, codes, weights, counts=True).finish()
    focused = RowsRun(model, codes, target=target).finish()
    np.testing.assert_array_equal(np.isinf(focused.log_z), np.isinf(answers.log_z))
    expected = 0 * oracle.joint(model)
    for row, weight, log_z, probs in zip(codes, weights, answers.log_z, focused.probs, strict=True):
        table = oracle.joint(model, findings(model, row))
        if table.any():
            assert log_z == pytest.approx(np.log(table.sum()), abs=1e-12)
            np.testing.assert_allclose(
                probs, oracle.summed_to(model, table / table.sum(), [target])
            )
            expected += weight * table / table.sum()
        else:
            assert log_z == -np.inf and np.isnan(probs).all()
    counts = [oracle.summed_to(model, expected, factor.variables) for factor in model.factors]
    np.testing.assert_allclose(answers.counts, np.concatenate(counts, axis=None), atol=1e-12)


def test_a_costly_row_gets_its_own_plan():
    rng = np.random.default_rng(0)
    model = pgm.grid(rng.random((14, 14, 2)), [[2, 1], [1, 2]])
    codes = np.full((3, 196), -1)
    codes[0, :150], codes[1, 0], codes[2, 40:] = 1, 1, 0
    answers = RowsRun(model, codes, counts=True).finish()
    focused = RowsRun(model, codes, target="X[0,5]").finish()
    for row, log_z, probs in zip(codes, answers.log_z, focused.probs, strict=True):
        posterior = pgm.infer(model, findings(model, row))
        assert log_z == pytest.approx(posterior.log_z)
        np.testing.assert_allclose(probs, posterior["X[0,5]"].probs)
    assert answers.counts[-4:].sum() == pytest.approx(3 * len(model.edges))


@pytest.mark.parametrize("seed", range(30))
def test_batches_give_what_single_rows_give(seed):
    model, _ = oracle.random_case(seed)
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, model.domain.cardinalities, (900, len(model.variables)))
    codes[:384], codes[384:, 0] = codes[0], 0
    weights = rng.random(900).round(1)
    for target, fields in [(None, ["log_z", "counts"]), ("V0", ["probs"])]:
        whole, singly = (RowsRun(model, codes, weights, counts=True, target=target) for _ in "12")
        assert sorted(step.row for step in iter(singly.step, None)) == [*range(900)]
        for field in fields:
            found, expected = (getattr(run.finish(), field) for run in (whole, singly))
            np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("seed", range(20))
def test_many_rows_with_missing_leaves_and_dead_states_match_enumeration(seed):
    model, _ = oracle.random_case(seed)
    rng = np.random.default_rng(seed)
    cases = rng.integers(-1, model.domain.cardinalities, (15, len(model.variables)))
    chosen, target = rng.integers(15, size=300), model.variables[seed % len(model.variables)]
    log_z = RowsRun(model, cases[chosen]).finish().log_z
    probs = RowsRun(model, cases[chosen], target=target).finish().probs
    for number, case in enumerate(cases):
        table, rows = oracle.joint(model, findings(model, case)), chosen == number
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(log_z[rows], np.log(table.sum()), atol=1e-12)
            expected = oracle.summed_to(model, table, [target]) / table.sum()
        np.testing.assert_allclose(probs[rows], np.tile(expected, (rows.sum(), 1)))


def with_zeros(rng, variables, states, parents, share):
    names = [f"V{n}" for n in range(variables)]
    above = {v: rng.permutation(names[:n])[:parents].tolist() for n, v in enumerate(names)}
    tables = {v: rng.random([states] * (len(above[v]) + 1)) for v in names}
    for table in tables.values():
        table *= (rng.random(table.shape) > share) | (table == table.max(-1, keepdims=True))
        table /= table.sum(-1, keepdims=True)
    return pgm.BayesNet(dict.fromkeys(names, states), above, tables)


# The last two have tables too large for the sieve to list, and rows that get their own orders.
@pytest.mark.parametrize("shape", [(11, 2, 2, 0.7), (9, 3, 3, 0.9), (8, 4, 5, 0.3), (7, 5, 3, 0.1)])
@pytest.mark.parametrize("seed", range(4))
def test_rows_sifted_together_match_enumeration(shape, seed, monkeypatch):
    monkeypatch.setattr("pgm_widgets.inference.exact.batches._LARGEST_COST", 0)
    rng = np.random.default_rng(seed)
    model = with_zeros(rng, *shape)
    joint, at = oracle.joint(model), 2 * seed
    model = model.to_markov_net() if seed % 2 else model
    codes = rng.integers(shape[1], size=(400, shape[0]))
    codes[rng.random(codes.shape) < rng.random((400, 1)) ** 0.5] = -1
    codes[:, at] = -1
    probs = RowsRun(model, codes, target=f"V{at}").finish().probs
    log_z = RowsRun(model, codes).finish().log_z
    by_target, others = np.moveaxis(joint, at, 0), np.delete(codes, at, axis=1)
    cells = [(..., *(slice(None) if code < 0 else code for code in row)) for row in others]
    sums = np.array([by_target[row].reshape(shape[1], -1).sum(axis=1) for row in cells])
    assert 0 < np.count_nonzero(sums.any(axis=1)) < 400
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(probs, sums / sums.sum(axis=1, keepdims=True), atol=1e-14)
        np.testing.assert_allclose(log_z, np.log(sums.sum(axis=1)), atol=1e-12)


def test_a_contradiction_that_no_one_table_shows_is_found_far_from_the_target():
    differ = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    parents = {"AB": ["A", "B"], "BC": ["B", "C"], "CA": ["C", "A"]}
    tables = dict.fromkeys(["A", "B", "C", "Far"], (0.4, 0.6)) | dict.fromkeys(parents, differ)
    net = pgm.BayesNet(dict.fromkeys(tables, 2), parents, tables)
    codes = np.array([[-1] * 4 + [1, 1, 1], [-1] * 4 + [1, 1, 0]])
    probs = RowsRun(net, codes, target="Far").finish().probs
    np.testing.assert_allclose(probs, [[np.nan, np.nan], [0.4, 0.6]])


def grid_parents(side):
    return {
        f"{row},{col}": [f"{row - 1},{col}"] * (row > 0) + [f"{row},{col - 1}"] * (col > 0)
        for row in range(side)
        for col in range(side)
    }


def test_zeros_in_large_tables_far_from_the_target_do_not_make_a_row_costly():
    rng, parents = np.random.default_rng(0), grid_parents(14)
    tables = {v: rng.random([20] * (len(above) + 1)) for v, above in parents.items()}
    for table in tables.values():
        table *= (table > 0.1) | (table.ndim < 3)
        table /= table.sum(-1, keepdims=True)
    net = pgm.BayesNet(dict.fromkeys(parents, 20), parents, tables)
    # The rest of the grid is far too wide to sum over. The second row meets a zero in it.
    up, left, state = np.argwhere(tables["13,13"] == 0)[0]
    columns = {"0,1": 3, "1,0": 4, "12,13": up, "13,12": [-1, left], "13,13": state}
    codes = np.full((2, len(parents)), -1)
    for name, cells in columns.items():
        codes[:, net.variables.index(name)] = cells
    expected = tables["0,0"] * tables["0,1"][:, 3] * tables["1,0"][:, 4]
    probs = RowsRun(net, codes, target="0,0").finish().probs
    np.testing.assert_allclose(probs, [expected / expected.sum(), [np.nan] * 20])


def test_a_costly_row_is_planned_on_only_what_bears_on_the_target():
    rng, parents = np.random.default_rng(0), grid_parents(60)
    tables = {v: rng.dirichlet([1, 1], [2] * len(above)) for v, above in parents.items()}
    net = pgm.BayesNet(dict.fromkeys(parents, 2), parents, tables)
    corner = grid_parents(15)
    small = pgm.BayesNet(dict.fromkeys(corner, 2), corner, {v: tables[v] for v in corner})
    found = pgm.predict(net, {"14,14": ["1"]}, "12,13")
    np.testing.assert_allclose(found.iloc[0], pgm.infer(small, {"14,14": "1"})["12,13"].probs)


def test_threads_change_no_digit_of_the_counts():
    rng = np.random.default_rng(0)
    model = pgm.grid(rng.random((4, 4, 3)), np.eye(3) + 1)
    codes, answers = rng.integers(-1, 3, (3000, 16)), []
    try:
        for threads in (1, 3):
            set_threads(threads)
            run = RowsRun(model, codes, counts=True).finish()
            answers.append((run.counts.tolist(), run.log_z.tolist()))
    finally:
        set_threads(None)
    assert answers[0] == answers[1]


@pytest.mark.parametrize("rows", [3, 300])
def test_a_negative_zero_hides_no_tiny_entry(rows):
    # Tables are rescaled by their bits, and those of -0.0 are the lowest integer.
    states = {"A": ["a", "b", "c"], "B": ["a", "b"]}
    tiny = pgm.Factor(states, [[1, 1], [-0.0, 1e-250], [1e-250, -0.0]])
    model = pgm.FactorGraph([tiny, tiny, pgm.Factor(states, [[-0.0, 0], [1, 1], [3, 1]])], states)
    answers = RowsRun(model, np.full((rows, 2), -1), target="B").finish()
    np.testing.assert_allclose(answers.probs, [[0.75, 0.25]] * rows)


@pytest.mark.parametrize("states", [126, 127, 128])
def test_a_missing_leaf_s_extra_state_fits_its_code(states):
    table = np.random.default_rng(0).dirichlet(np.ones(states), 2)
    net = pgm.BayesNet({"A": 2, "B": states}, {"B": ["A"]}, {"A": [0.3, 0.7], "B": table})
    codes = np.tile([[-1, -1], [-1, states - 1]], (150, 1))
    joint = table[:, -1] * [0.3, 0.7]
    probs = RowsRun(net, codes, target="A").finish().probs
    np.testing.assert_allclose(probs, [[0.3, 0.7], joint / joint.sum()] * 150)
