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


@pytest.mark.parametrize("seed", range(5))
def test_a_target_finds_the_rows_that_are_impossible_far_from_it(seed):
    rng = np.random.default_rng(seed)
    names = [f"V{n}" for n in range(11)]
    parents = {v: rng.permutation(names[:n])[:2].tolist() for n, v in enumerate(names)}
    rows = np.array([[1, 0], [0, 1], [0.3, 0.7], [0.6, 0.4]])
    tables = {v: rows[rng.integers(4, size=[2] * len(parents[v]))] for v in names}
    net = pgm.BayesNet(dict.fromkeys(names, 2), parents, tables)
    joint, codes = (
        oracle.joint(net),
        rng.integers(-1, 2, (150, 11)) | -rng.integers(2, size=(150, 11)),
    )
    run = RowsRun(net, codes, target="V5")
    while run.step():
        pass
    possible = [joint[tuple(slice(None) if c < 0 else c for c in row)].any() for row in codes]
    assert (run.result().log_z > -np.inf).tolist() == possible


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
