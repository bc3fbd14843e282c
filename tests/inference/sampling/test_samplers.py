"""What every sampler must do."""

import json
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.inference.sampling import proposals
from tests import oracle
from tests.inference.sampling.cases import SAMPLERS, deviation, ising, large_noisy_or, naive_bayes

each_sampler = pytest.mark.parametrize("engine", SAMPLERS.values(), ids=SAMPLERS)
WET = {"Wet": "yes"}


@each_sampler
def test_generated_models_agree_with_enumeration(engine):
    converged = possible = 0
    for seed in range(60):
        model, evidence = oracle.random_case(seed)
        z = oracle.joint(model, evidence).sum()
        if z == 0:
            with pytest.raises(pgm.ImpossibleEvidence):
                pgm.infer(model, evidence, engine=engine)
            continue
        post = pgm.infer(model, evidence, engine=replace(engine, samples=10_000, seed=seed))
        possible += 1
        converged += post.converged
        assert not post.exact
        if post.converged:
            assert deviation(post, oracle.marginals(model, evidence)) < 4.5, seed
        if post.log_z is not None:
            assert post.log_z_kind == "estimate"
            assert abs(post.log_z - np.log(z)) < 4.5 * post.log_z_error + 1e-6, seed
    assert converged > 0.7 * possible


@pytest.mark.parametrize("label", ["gibbs", "single", "metropolis", "importance", "rejection"])
def test_error_bars_cover_the_truth_as_often_as_they_claim(label):
    lawn, exact = pgm.example("lawn"), oracle.marginals(pgm.example("lawn"), WET)
    errors = []
    for seed in range(500):
        post = pgm.infer(lawn, WET, engine=replace(SAMPLERS[label], samples=8000, seed=seed))
        errors += [
            abs(post[name]["yes"] - exact[name][1]) / post.standard_error(name)["yes"]
            for name in ("Cloudy", "Sprinkler", "Rain")
        ]
    assert 0.92 < np.mean(np.less(errors, 1.96)) < 0.985
    assert 0.61 < np.mean(np.less(errors, 1)) < 0.77


@each_sampler
def test_settings_by_position_are_the_samples_and_then_the_seed(engine):
    assert type(engine)(500, 7) == type(engine)(samples=500, seed=7)


@each_sampler
def test_chunks_and_threads_do_not_change_the_result(engine):
    asia, engine = pgm.example("asia"), replace(engine, samples=4203)
    evidence = {asia.variables[-1]: "yes"}

    def chunked(seed):
        run, rng = pgm.start(asia, evidence, engine=engine), np.random.default_rng(seed)
        while not run.done:
            run.step()
            run.advance(int(rng.integers(10 ** rng.integers(1, 5))))
            run.result()
            run.work(1e-4)
        assert run.step() is None
        return run.result()

    whole = pgm.infer(asia, evidence, engine=engine)
    assert whole.samples == len(whole.draws) == 4203
    with ThreadPoolExecutor(2) as pool:
        for post in pool.map(chunked, range(2)):
            assert post.draws.reset_index(drop=True).equals(whole.draws.reset_index(drop=True))
            for name in ("probs", "standard_errors", "effective_sizes"):
                np.testing.assert_allclose(getattr(post, name), getattr(whole, name), rtol=1e-12)
            assert post.acceptance_rate == whole.acceptance_rate


@each_sampler
def test_a_result_is_left_alone_by_later_moves(engine):
    run = pgm.start(pgm.example("lawn"), WET, engine=engine)
    assert run.result().samples == 0 and not run.result().converged
    while run.result().samples < 10:
        run.advance(50)
    early = run.result()
    before = early.probs.copy(), early.trace.codes.copy(), early.running_probs.copy()
    run.finish()
    for kept, now in zip(
        before, (early.probs, early.trace.codes, early.running_probs), strict=True
    ):
        np.testing.assert_array_equal(kept, now)


@each_sampler
def test_impossible_evidence_names_its_cause_alone(engine):
    states = dict.fromkeys("ABC", ("no", "yes"))
    tables = {"A": [0.5, 0.5], "B": [[1, 0], [1, 0]], "C": [0.5, 0.5]}
    with pytest.raises(pgm.ImpossibleEvidence) as raised:
        pgm.infer(
            pgm.BayesNet(states, {"B": ["A"]}, tables), dict.fromkeys("BC", "yes"), engine=engine
        )
    assert raised.value.findings == {"B": "yes"}


@each_sampler
def test_tiny_likelihoods_do_not_underflow(engine):
    coin = naive_bayes([0.5, 0.5], [(1e-6, 2e-6)] * 70)
    seesaw = naive_bayes([0.3, 0.7], [(0.999, 0.001)] * 1000 + [(0.001, 0.999)] * 1000)
    if isinstance(engine, pgm.RejectionSampling):
        for case in (coin, seesaw):
            with pytest.raises(pgm.NoSamples):
                pgm.infer(*case, engine=replace(engine, max_attempts=5000))
        return
    post = pgm.infer(*coin, engine=engine)
    assert post["Cause"]["0"] < 1e-20
    if isinstance(engine, pgm.ImportanceSampling):
        assert post["Cause"]["0"] == pytest.approx(2.0**-70, rel=0.05, abs=0)
        assert post.log_z == pytest.approx(np.log(0.5) + 70 * np.log(2e-6), abs=0.02)
    post = pgm.infer(*seesaw, engine=replace(engine, samples=3000))
    assert deviation(post, {"Cause": [0.3, 0.7]}) < 4
    assert post.standard_error("Cause")["0"] < 0.02


@each_sampler
def test_an_isolated_variable_keeps_its_prior(engine):
    tables = {"A": [0.4, 0.6], "B": [[0.9, 0.1], [0.2, 0.8]], "Z": [0.25, 0.75]}
    post = pgm.infer(pgm.BayesNet(parents={"B": ["A"]}, tables=tables), {"B": 1}, engine=engine)
    assert post.converged and deviation(post, {"Z": [0.25, 0.75]}) < 4


@each_sampler
def test_nothing_is_left_to_draw(engine):
    lawn = pgm.example("lawn")
    post = pgm.infer(lawn, dict.fromkeys(lawn.variables, "yes"), engine=engine)
    assert post.probs.tolist() == [0, 1] * 4 and not post.standard_errors.any()


@each_sampler
def test_auxiliary_variables_stay_hidden(engine):
    net = large_noisy_or()
    assert net.has_auxiliaries
    post = pgm.infer(net, {"E": "1"}, engine=engine)
    assert list(post.draws) == list(net.variables) and len(post.standard_errors) == 26
    assert deviation(post, oracle.marginals(net, {"E": "1"})) < 4
    run = pgm.start(net, {"E": "1"}, engine=engine)
    assert all(set(run.step().states) <= set(net.variables) for _ in range(40))


@each_sampler
def test_joints_and_frames_follow_the_draws(engine):
    lawn = pgm.example("lawn")
    post, table = pgm.infer(lawn, WET, engine=engine), oracle.joint(lawn, WET)
    exact = oracle.summed_to(lawn, table, ["Rain", "Sprinkler"]) / table.sum()
    np.testing.assert_allclose(post.joint("Rain", "Sprinkler").values, exact, atol=0.03)
    assert post.weights @ (post.draws["Rain"] == "yes") == pytest.approx(post["Rain"]["yes"])
    assert post.to_arviz()["Rain"].mean() == pytest.approx(post["Rain"]["yes"], abs=0.01)
    assert post.summary()["standard_error"].tolist() == post.standard_errors.tolist()
    assert len({len(series) for series in post.history.values()}) == 1


@pytest.mark.parametrize("name", ["single", "metropolis", "importance", "rejection"])
def test_long_runs_thin_their_draws_and_not_their_estimates(name):
    grid, engine = ising(4, 0.1), replace(SAMPLERS[name], samples=40_000)
    full = pgm.infer(grid, engine=engine)
    thin = pgm.infer(grid, engine=replace(engine, memory=20_000))
    assert thin.thinning > 30 and thin.trace.codes.nbytes < 21_000
    np.testing.assert_array_equal(thin.probs, full.probs)
    np.testing.assert_array_equal(thin.standard_errors, full.standard_errors)
    if name != "importance":
        assert thin.draws.equals(full.draws.loc[thin.draws.index])


@pytest.mark.parametrize(
    "engine",
    [pgm.Gibbs(2000, 1, chains=5), pgm.ImportanceSampling(9000, 1), pgm.ExactSampling(9000, 1)],
    ids=repr,
)
def test_sharing_among_cores_changes_no_draw(engine, on_threads, monkeypatch):
    def draws():
        posterior = pgm.infer(model, {"C2": "0"}, engine=engine)
        return posterior.probs.tolist(), posterior.trace.codes.tobytes()

    names = [f"C{at}" for at in range(70)]
    table = [[0.8, 0.2], [0.3, 0.7]]
    tables = {"C0": [0.5, 0.5]} | dict.fromkeys(names[1:], table)
    model = pgm.BayesNet(dict.fromkeys(names, 2), arcs=list(pairwise(names)), tables=tables)
    alone, shared = on_threads(draws)
    monkeypatch.setattr(proposals, "_WORTH_A_THREAD", np.inf)
    assert alone == shared == draws()


def test_memory_does_not_grow_with_the_draws():
    grid, peaks = ising(30, 0.1), []
    for samples in (8, 1000, 8000):
        tracemalloc.start()
        pgm.infer(grid, engine=pgm.Gibbs(samples=samples, memory=1e5, blocks="single", seed=1))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


QUICK = ["asia", "alarm", "insurance", "hepar2", "andes", "child"]
SLOW = ["barley", "diabetes", "link", "munin1", "munin2", "pathfinder", "pigs", "water"]


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
)
def test_public_networks_are_right_or_say_that_they_are_not(shared, name):
    net = pgm.load(shared / "networks" / f"{name}.bif.gz")
    for case in json.loads((shared / "networks" / f"{name}.answers.json").read_text()):
        for label, engine in SAMPLERS.items():
            must_converge = label == "exact" or (name == "asia" and label != "single")
            fewer = engine if must_converge or label == "gibbs" else replace(engine, samples=6000)
            try:
                post = pgm.infer(net, case["evidence"], engine=fewer)
            except pgm.NoSamples:
                assert not must_converge
                continue
            assert post.converged or not must_converge, post.note
            if post.converged:
                # Thousands of states are compared, so one may be five standard errors off.
                assert deviation(post, case["marginals"], slack=1e-5) < 5, label
