"""Models over time, through `infer`, `most_probable` and `fit`, with the answers read.

hmmlearn runs with `implementation="scaling"`; both Viterbi paths are read as arrays of state
numbers. hmmlearn has no filter, so the forward pass is timed as `log_likelihood` beside its
`score`. Baum-Welch makes ten iterations from one start. statsmodels' `KalmanSmoother`, with the
data already bound, is asked for the states and their covariances only; its `filter` stands beside
`KalmanFilter(smooth=False)`, and its `loglike` beside `log_likelihood`. The two sides take turns,
and each time is the least of three medians. The bootstrap filter follows a stochastic volatility
model with systematic resampling and filtered moments; `particles` runs both as its manual shows,
and as a `FeynmanKac` class with the very NumPy functions that ours is given. A row whose answers
disagree stops the benchmark.
"""

import logging
from importlib.util import find_spec

import numpy as np
from numpy.testing import assert_allclose

import pgm_widgets as pgm
from benchmarks.harness import Table, duration, median_time, ratio

HMM_SIZES = {2: 1_000_000, 3: 500_000, 4: 500_000, 6: 300_000, 8: 200_000, 16: 100_000, 32: 50_000}
HMM_SIZES |= {64: 20_000, 128: 10_000}
SHORT_HMMS = [(2, False), (8, False), (32, False), (3, True)]
SHORT_STEPS = (100, 1000, 5000)
SYMBOLS, ITERATIONS = 8, 10
TIMES = ["Peer", "Ours", "Ratio"]


def race(peer, ours):
    rounds = [[median_time(work, seconds=0.04) for work in (peer, ours)] for _ in range(3)]
    times = np.min(rounds, axis=0).tolist()
    return [*map(duration, times), ratio(*times)]


def times_of(*works):
    return [f"{work}: {time.lower()}" for work in works for time in TIMES]


def random_hmm(rng, states, gaussian=False):
    transition = 0.7 * np.eye(states) + 0.3 * rng.dirichlet(np.ones(states), states)
    emission = rng.dirichlet(np.ones(SYMBOLS), states)
    if gaussian:
        emission = pgm.Gaussian(rng.normal(0, 2, (states, 2)), rng.uniform(0.5, 2, (states, 2)))
    return pgm.HMM(rng.dirichlet(np.ones(states)), transition, emission)


def observations(model, steps):
    drawn = pgm.sample(model, 1, steps=steps, seed=1).drop(columns="State")
    return (
        drawn.to_numpy() if model.numeric_emission else drawn["Observation"].cat.codes.to_numpy(int)
    )


def as_hmmlearn(model):
    from hmmlearn.hmm import CategoricalHMM, GaussianHMM

    settings = {
        "implementation": "scaling",
        "init_params": "",
        "n_iter": ITERATIONS,
        "tol": -np.inf,
    }
    if model.numeric_emission:
        peer = GaussianHMM(len(model.initial), "full", covars_prior=0, **settings)
        peer.means_, peer.covars_ = (
            model.numeric_emission.mean.copy(),
            model.numeric_emission.cov.copy(),
        )
    else:
        peer = CategoricalHMM(len(model.initial), n_features=SYMBOLS, **settings)
        peer.emissionprob_ = model.emission.copy()
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transition.copy()
    return peer


def hmm_row(states, steps, gaussian=False):
    model = random_hmm(np.random.default_rng(states), states, gaussian)
    seen, peer = observations(model, steps), as_hmmlearn(model)
    column = seen.reshape(steps, -1)
    assert_allclose(pgm.infer(model, seen).smoothed, peer.predict_proba(column), atol=1e-9)
    assert_allclose(pgm.most_probable(model, seen).log_score, peer.decode(column)[0], rtol=1e-9)
    assert_allclose(pgm.log_likelihood(model, seen), peer.score(column), rtol=1e-9)
    return [
        f"{states}{', Gaussian' * gaussian}",
        f"{steps:,}",
        *race(lambda: peer.predict_proba(column), lambda: pgm.infer(model, seen).smoothed),
        *race(lambda: peer.score(column), lambda: pgm.log_likelihood(model, seen)),
        *race(lambda: peer.decode(column), lambda: pgm.most_probable(model, seen).codes),
    ]


def baum_welch_row(states, steps, gaussian=False):
    rng = np.random.default_rng(states)
    seen = observations(random_hmm(rng, states, gaussian), steps)
    start = random_hmm(rng, states, gaussian)

    def peer():
        return as_hmmlearn(start).fit(seen.reshape(steps, -1))

    def ours():
        return pgm.fit(start, seen, max_iterations=ITERATIONS, tolerance=0)

    assert_allclose(ours().model.transition, peer().transmat_, atol=1e-6)
    return [f"{states}{', Gaussian' * gaussian}", f"{steps:,}", *race(peer, ours)]


def kalman_row(size, parts, steps, missing=0.0):
    from statsmodels.tsa.statespace import kalman_smoother

    rng = np.random.default_rng(size)
    model = pgm.LinearGaussianModel(
        initial_mean=np.zeros(size),
        initial_cov=10,
        transition=0.95 * np.linalg.qr(rng.normal(size=(size, size)))[0],
        transition_cov=0.1,
        emission=rng.normal(size=(parts, size)),
        emission_cov=1,
    )
    seen = rng.normal(size=(steps, parts))
    seen[rng.random(steps) < missing] = np.nan
    peer = kalman_smoother.KalmanSmoother(parts, size)
    peer.bind(seen)
    peer["design"], peer["obs_cov"] = model.emission, model.emission_cov
    peer["transition"], peer["state_cov"] = model.transition, model.transition_cov
    peer["selection"] = np.eye(size)
    peer.initialize_known(model.initial_mean, model.initial_cov)
    peer.set_smoother_output(kalman_smoother.SMOOTHER_STATE | kalman_smoother.SMOOTHER_STATE_COV)
    theirs, ours = peer.smooth(), pgm.infer(model, seen)
    assert_allclose(ours.smoothed.mean, theirs.smoothed_state.T, atol=1e-6)
    assert_allclose(ours.smoothed.cov, theirs.smoothed_state_cov.T, atol=1e-6)
    alone = pgm.KalmanFilter(smooth=False)
    filtered = pgm.infer(model, seen, engine=alone).filtered
    assert_allclose(filtered.mean, theirs.filtered_state.T, atol=1e-6)
    assert_allclose(filtered.cov, theirs.filtered_state_cov.T, atol=1e-6)
    assert_allclose(pgm.log_likelihood(model, seen), peer.loglike(), rtol=1e-7)
    times = race(peer.smooth, lambda: pgm.infer(model, seen).smoothed)
    times += race(peer.filter, lambda: pgm.infer(model, seen, engine=alone).filtered)
    times += race(peer.loglike, lambda: pgm.log_likelihood(model, seen))
    return [size, parts, f"{steps:,}", f"{missing:.0%}", *times]


def particle_table(count=10_000, steps=500):
    title = f"Bootstrap filter, {count:,} particles and {steps} steps, beside particles"
    if find_spec("particles") is None:
        return Table(title, ["Skipped"], [["pip install --no-deps particles"]])
    import particles
    from particles import state_space_models
    from particles.collectors import Moments

    mean, memory, noise = -1.0, 0.95, 0.2
    model = pgm.StateSpaceModel(
        lambda rng, n: mean + noise / np.sqrt(1 - memory**2) * rng.standard_normal(n),
        lambda rng, x, t: mean + memory * (x - mean) + noise * rng.standard_normal(len(x)),
        lambda y, x, t: -0.5 * (np.log(2 * np.pi) + x + y * y * np.exp(-x)),
        emit=lambda rng, x, t: np.exp(x / 2) * rng.standard_normal(len(x)),
    )
    seen = pgm.sample(model, 1, steps=steps, seed=0)["Observation"].to_numpy()
    rng = np.random.Generator(np.random.SFC64(0))

    class SameFunctions(particles.FeynmanKac):
        def M0(self, n):
            return model.initial(rng, n)

        def M(self, t, previous):
            return model.transition(rng, previous, t)

        def logG(self, t, previous, x):
            return model.log_emission(seen[t], x, t)

    def ours():
        return pgm.infer(model, seen, engine=pgm.ParticleFilter(particles=count, seed=1))

    def row(name, steps_of_peer):
        def peer():
            run = particles.SMC(fk=steps_of_peer, N=count, collect=[Moments()])
            run.run()
            return run.logLt

        estimates = [peer(), ours().log_z]
        assert_allclose(*estimates, atol=1)
        return [
            name,
            *(f"{log_z:.1f}" for log_z in estimates),
            *race(peer, lambda: ours().filtered),
        ]

    manual = state_space_models.StochVol(mu=mean, rho=memory, sigma=noise)
    rows = [
        row("its own model", state_space_models.Bootstrap(ssm=manual, data=seen)),
        row("the same functions", SameFunctions(steps)),
    ]

    def functions_alone():
        x = model.initial(rng, count)
        for t, y in enumerate(seen):
            model.log_emission(y, x := model.transition(rng, x, t), t)

    summary = f"The model's own functions take {duration(median_time(functions_alone))} of that."
    return Table(title, ["Peer runs", "Its log Z", "Our log Z", *TIMES], rows, summary)


def measure():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    hmm_rows = [hmm_row(*size) for size in HMM_SIZES.items()] + [hmm_row(4, 100_000, True)]
    short = [hmm_row(states, n, gaussian) for states, gaussian in SHORT_HMMS for n in SHORT_STEPS]
    hmm_columns = ["States", "Steps", *times_of("Smoothing", "Likelihood", "Viterbi")]
    kalman_times = times_of("Smoothing", "Filtering", "Likelihood")
    fits = [(2, 100_000), (8, 20_000), (32, 10_000), (128, 1000), (4, 20_000, True)]
    filters = [(1, 1, 100), (1, 1, 100_000)]
    for size, parts, steps in (4, 2, 50_000), (12, 4, 10_000), (40, 10, 1000):
        filters += [(size, parts, n, missing) for n in (100, steps) for missing in (0, 0.2)]
    return [
        Table("HMMs beside hmmlearn", hmm_columns, hmm_rows),
        Table("Short series beside hmmlearn", hmm_columns, short),
        Table(
            "Baum-Welch beside hmmlearn",
            ["States", "Steps", *TIMES],
            [baum_welch_row(*size) for size in fits],
        ),
        Table(
            "The Kalman filter and smoother beside statsmodels",
            ["Hidden", "Emitted", "Steps", "Missing", *kalman_times],
            [kalman_row(*size) for size in filters],
        ),
        particle_table(),
    ]
