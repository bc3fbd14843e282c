"""Lanes, tiles, threads and reused messages, against NumPy's own sums."""

from itertools import combinations
from string import ascii_letters

import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.threads import set_threads
from pgm_widgets.inference.exact._loops.workspace import IS_KNOWN


@pytest.fixture(autouse=True)
def default_threads():
    yield
    set_threads(None)


def dense_model(seed, sizes, power=1):
    """Random tables with shuffled axes, which join every pair of variables."""
    rng, count = np.random.default_rng(seed), len(sizes)
    scopes = [rng.permutation(count)[: rng.integers(1, count)] for _ in range(3)]
    scopes = [scope[np.cumprod(np.take(sizes, scope)) < 20_000] for scope in scopes]
    scopes += [p for p in combinations(range(count), 2) if not any({*p} <= {*s} for s in scopes)]
    tables = [rng.random(np.take(sizes, scope)) ** power for scope in scopes]
    names = [[ascii_letters[variable] for variable in scope] for scope in scopes]
    model = pgm.FactorGraph(list(map(pgm.Factor, names, tables)))
    logs = np.zeros(model.domain.cardinalities)
    for scope, table in zip(names, tables, strict=True):
        axes = [*map(model.domain.index, scope)]
        absent = [axis for axis in range(count) if axis not in axes]
        logs += np.expand_dims(np.log(table).transpose(np.argsort(axes)), absent)
    return model, logs


def check_marginals(posterior, logs):
    joint = np.exp(logs - logs.max())
    assert posterior.log_z == pytest.approx(logs.max() + np.log(joint.sum()), rel=1e-12)
    for axis, name in enumerate(posterior):
        sums = np.moveaxis(joint, axis, 0).reshape(joint.shape[axis], -1).sum(axis=1)
        np.testing.assert_allclose(posterior[name].probs, sums / joint.sum(), 1e-10, 1e-300)


@pytest.mark.parametrize("seed", range(25))
def test_tables_of_any_shape(seed):
    sizes = np.random.default_rng(seed).choice([2, 2, 3, 4, 5, 7, 8, 11, 16, 32, 37, 300], 12)
    model, logs = dense_model(seed, sizes[np.cumprod(sizes, dtype=float) < 600_000])
    for engine in (pgm.JunctionTree(), pgm.VariableElimination()):
        check_marginals(pgm.infer(model, engine=engine), logs)


@pytest.mark.parametrize("engine", [pgm.JunctionTree(), pgm.VariableElimination()], ids=repr)
@pytest.mark.parametrize(
    ("sizes", "power"), [([3, 17, 5, 9, 7, 11, 13], 1), ([4] * 9 + [5], 1), ([35] * 4, 30)]
)
def test_threads_change_no_digit(engine, sizes, power):
    answers = []
    for threads in (1, 3):
        set_threads(threads)
        model, logs = dense_model(0, sizes, power)
        posterior, best = (ask(model, engine=engine) for ask in (pgm.infer, pgm.most_probable))
        answers.append((posterior.probs.tolist(), posterior.log_z, best.states, best.log_score))
    assert answers[0] == answers[1]
    check_marginals(posterior, logs)
    assert best.log_score == pytest.approx(logs.max())
    assert logs[tuple(map(int, best.states.values()))] == logs.max()


def test_an_answer_does_not_depend_on_earlier_clicks():
    rng = np.random.default_rng(0)
    weights = rng.random((5, 12, 5)) * (rng.random((5, 12, 5)) > 0.05)
    model, findings, reused = pgm.grid(weights, np.eye(5) + 1), {}, 0
    for click in range(40):
        name = str(rng.choice([*findings] if click % 4 == 3 else model.variables))
        soft = dict(zip("01234", rng.random(5) ** (1 if click % 10 else 900), strict=True))
        likeliest = str(weights.reshape(-1, 5)[model.domain.index(name)].argmax())
        findings[name] = [soft | {likeliest: 1}, likeliest, {likeliest, "0"}, None][click % 4]
        if click % 10 == 2:
            findings = {name: findings[name]}
        run, fresh = pgm.start(model, findings), pgm.grid(weights, np.eye(5) + 1)
        reused += run._passes.space.scales[:, IS_KNOWN].any()
        posterior, expected = run.finish(), pgm.infer(fresh, findings)
        assert (posterior.probs.tolist(), posterior.log_z) == (
            expected.probs.tolist(),
            expected.log_z,
        )
    assert reused > 20
