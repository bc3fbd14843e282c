"""Baum-Welch with Poisson emissions, and with diagonal and tied covariances, beside hmmlearn.

Both make ten iterations from the same start, hmmlearn with `implementation="scaling"` and no
priors. Each log-likelihood is that of the model reached, by its own library. A row whose
likelihoods or transitions disagree stops the benchmark.
"""

import logging

import numpy as np
from numpy.testing import assert_allclose

import pgm_widgets as pgm
from benchmarks.harness import Table
from benchmarks.temporal import ITERATIONS, TIMES, race

# The emissions, the states, the components and the steps.
SIZES = [
    ("Poisson", 3, 1, 107),
    ("Poisson", 3, 1, 1000),
    ("Poisson", 2, 1, 30_000),
    ("Poisson", 8, 3, 5000),
    ("Poisson", 32, 1, 3000),
    ("diagonal", 2, 1, 500),
    ("diagonal", 2, 1, 5000),
    ("diagonal", 4, 3, 1000),
    ("diagonal", 2, 2, 50_000),
    ("diagonal", 4, 10, 20_000),
    ("diagonal", 16, 39, 5000),
    ("tied", 4, 5, 20_000),
]


def random_hmm(rng, kind, states, size):
    transition = 0.7 * np.eye(states) + 0.3 * rng.dirichlet(np.ones(states), states)
    mean, variances = rng.normal(0, 2 / size**0.5, (states, size)), rng.uniform(1, 2, size)
    emission = {
        "Poisson": pgm.Poisson(rng.uniform(2, 20, (states, size))),
        "diagonal": pgm.Gaussian(mean, [variances] * states, diagonal=True),
        "tied": pgm.Gaussian(mean, variances, tied=True),
    }[kind]
    return pgm.HMM(rng.dirichlet(np.ones(states)), transition, emission)


def as_hmmlearn(model, kind):
    from hmmlearn.hmm import GaussianHMM, PoissonHMM

    states, emission = len(model.initial), model.emission
    settings = {"implementation": "scaling", "init_params": "", "n_iter": ITERATIONS}
    if kind == "Poisson":
        peer = PoissonHMM(states, tol=-np.inf, **settings)
        peer.lambdas_ = emission.rate.copy()
    else:
        peer = GaussianHMM(states, kind[:4], covars_prior=0, tol=-np.inf, **settings)
        peer.means_ = emission.mean.copy()
        peer.covars_ = np.array(emission.cov[0] if emission.tied else emission.variances)
    peer.startprob_, peer.transmat_ = model.initial.copy(), model.transition.copy()
    return peer


def row(kind, states, size, steps):
    rng = np.random.default_rng(states)
    truth, start = (random_hmm(rng, kind, states, size) for _ in range(2))
    seen = pgm.sample(truth, 1, steps=steps, seed=1).drop(columns="State").to_numpy()

    def peer():
        return as_hmmlearn(start, kind).fit(seen)

    def ours():
        return pgm.fit(start, seen, max_iterations=ITERATIONS, tolerance=0)

    theirs, fitted = peer(), ours()
    likelihoods = [theirs.score(seen), fitted.log_likelihood]
    assert_allclose(*likelihoods, rtol=1e-9)
    assert_allclose(fitted.model.transition, theirs.transmat_, atol=1e-6)
    sizes = (f"{count:,}" for count in (states, size, steps))
    return [kind, *sizes, *(f"{each:.3f}" for each in likelihoods), *race(peer, ours)]


def measure():
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    columns = ["Emissions", "States", "Components", "Steps", "Its log L", "Our log L"]
    return [Table("Ten iterations", [*columns, *TIMES], [row(*size) for size in SIZES])]
