"""Every exact engine against NumPy enumeration, on generated models."""

import numpy as np
import pytest

import pgm_widgets as pgm
from tests import oracle

ENGINES = [
    pgm.JunctionTree(),
    pgm.JunctionTree(shortcuts=False),
    pgm.JunctionTree(heuristic="min_weight"),
    pgm.VariableElimination(),
    pgm.VariableElimination(heuristic="min_neighbors", shortcuts=False),
    pgm.VariableElimination(order=["V0"], heuristic="min_fill"),
    pgm.Enumeration(),
]
every_engine = pytest.mark.parametrize("engine", ENGINES, ids=repr)


def cases(possible=True, seeds=range(150)):
    found = [(seed, *oracle.random_case(seed)) for seed in seeds]
    found = [(seed, model, e, oracle.joint(model, e)) for seed, model, e in found]
    return [case for case in found if case[-1].any() == possible]


POSSIBLE, IMPOSSIBLE = cases(), cases(False, range(600))


def some_variables(seed, model):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, len(model.variables) + 1)
    return [str(name) for name in rng.choice(model.variables, count, replace=False)]


@every_engine
def test_marginals_joints_and_log_z(engine):
    for seed, model, evidence, table in POSSIBLE:
        posterior = pgm.infer(model, evidence, engine=engine)
        assert (posterior.exact, posterior.converged, posterior.log_z_kind) == (True, True, "exact")
        assert posterior.log_z == pytest.approx(np.log(table.sum()), abs=1e-12)
        for name, expected in oracle.marginals(model, evidence).items():
            np.testing.assert_allclose(posterior[name].probs, expected, rtol=1e-12)
        names = some_variables(seed, model)
        joint = posterior.joint(*names)
        assert joint.variables == tuple(names)
        expected = oracle.summed_to(model, table, names) / table.sum()
        np.testing.assert_allclose(joint.values, expected, rtol=1e-12)


@every_engine
@pytest.mark.parametrize("marginal", [False, True])
def test_most_probable_states(engine, marginal):
    for seed, model, evidence, table in POSSIBLE:
        names = some_variables(seed, model) if marginal else list(model.variables)
        best = pgm.most_probable(model, evidence, engine=engine, over=names if marginal else None)
        scores = oracle.summed_to(model, table, names)
        assert list(best.states) == names
        place = tuple(model.states(name).index(best.states[name]) for name in names)
        assert scores[place] == pytest.approx(scores.max(), rel=1e-12)
        assert best.log_score == pytest.approx(np.log(scores.max()), abs=1e-12)
        assert best.proven and best.upper_bound == best.log_score


@every_engine
@pytest.mark.parametrize("ask", [pgm.infer, pgm.most_probable])
def test_impossible_evidence_names_a_minimal_conflict(engine, ask):
    assert len(IMPOSSIBLE) > 15
    for _, model, evidence, _ in IMPOSSIBLE:
        with pytest.raises(pgm.ImpossibleEvidence) as caught:
            ask(model, evidence, engine=engine)
        conflict = {name: evidence[name] for name in caught.value.findings}
        assert not oracle.joint(model, conflict).any()
        for name in conflict:
            assert oracle.joint(model, {k: v for k, v in conflict.items() if k != name}).any()


@every_engine
@pytest.mark.parametrize("task", ["marginals", "most_probable"])
def test_any_chunking_gives_the_same_answer(engine, task):
    for _, model, evidence, _ in POSSIBLE[:40]:
        whole, stepped, chunked = (
            pgm.start(model, evidence, engine=engine, task=task) for _ in "abc"
        )
        steps = list(iter(stepped.step, None))
        assert all(isinstance(step, pgm.Step) for step in steps)
        if steps:
            chunked.advance(len(steps) - 1)
            assert not chunked.done and not chunked.result().exact
        chunked.advance(1)
        assert chunked.done
        expected = whole.finish()
        for result in (stepped.result(), chunked.result()):
            if task == "marginals":
                np.testing.assert_array_equal(result.probs, expected.probs)
            else:
                assert (result.states, result.log_score) == (expected.states, expected.log_score)


@every_engine
def test_factors_far_outside_the_range_of_a_float(engine):
    """Raising each factor to the power 150 makes products of about 1e+-2000."""
    for seed in range(1, 90, 3):
        model, _ = oracle.random_case(seed)
        domain = model.domain
        steep = pgm.FactorGraph(
            [pgm.Factor(f.domain, f.values**150) for f in model.factors], domain
        )
        with np.errstate(divide="ignore"):
            logs = np.zeros(domain.cardinalities) + sum(
                np.log(factor.broadcast_to(domain)) for factor in steep.factors
            )
        log_z = np.logaddexp.reduce(logs, axis=None)
        posterior = pgm.infer(steep, engine=engine)
        assert posterior.log_z == pytest.approx(log_z, abs=1e-9)
        for name in domain:
            expected = oracle.summed_to(model, np.exp(logs - log_z), [name])
            np.testing.assert_allclose(posterior[name].probs, expected, rtol=1e-9, atol=1e-300)
        assert pgm.most_probable(steep, engine=engine).log_score == pytest.approx(logs.max())


def test_undirected_models_convert_to_the_same_distribution():
    for _, model, _, _ in POSSIBLE:
        table = oracle.joint(model)
        for twin in (model.to_markov_net(), model.to_factor_graph()):
            np.testing.assert_allclose(oracle.joint(twin), table, rtol=1e-12)
        directed = model.to_markov_net().to_bayes_net()
        np.testing.assert_allclose(oracle.joint(directed), table / table.sum(), rtol=1e-11)
