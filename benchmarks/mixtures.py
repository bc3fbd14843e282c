"""Mixtures of Gaussians with full covariances, against scikit-learn's `GaussianMixture`.

The points are drawn from overlapping components. Each side makes 8 starts on one thread, and ours
is `fit` with no options, from a pandas frame. scikit-learn gets an array, and the loosest of the
tolerances 1e-3 (its default), 1e-4, ... that brings it within 0.1 of our log-likelihood, or else
1e-6. The benchmark fails if its log-likelihood is above ours by more than 0.01.
"""

import warnings
from functools import partial
from time import perf_counter

import numpy as np
import pandas as pd

import pgm_widgets as pgm
from benchmarks.harness import Table, duration, median_time, ratio

STARTS = 8
TOLERANCES = (1e-3, 1e-4, 1e-5, 1e-6)
# Rows, components, dimensions, and the spread of the components' means.
CASES = [
    (300, 2, 2, 2.5),
    (50_000, 3, 1, 4),
    (10_000, 4, 2, 4),
    (20_000, 5, 8, 1),
    (5000, 3, 30, 1),
]


def points(rows, components, dimensions, spread):
    rng = np.random.default_rng(0)
    means = rng.normal(0, spread, (components, dimensions))
    if dimensions == 1:
        means = spread * np.arange(components)[:, None]
    shapes = np.eye(dimensions) + rng.normal(0, 0.4 / dimensions**0.5, (*means.shape, dimensions))
    kinds, noise = rng.integers(components, size=rows), rng.normal(size=(rows, dimensions))
    return means[kinds] + np.einsum("rij,rj->ri", shapes[kinds], noise)


def scikit_learn(cells, components, goal):
    """Its seconds, log-likelihood and tolerance."""
    from sklearn.mixture import GaussianMixture

    for tolerance in TOLERANCES:
        peer = GaussianMixture(
            components, tol=tolerance, max_iter=500, n_init=STARTS, random_state=0
        )
        began = perf_counter()
        peer.fit(cells)
        seconds, reached = perf_counter() - began, peer.score(cells) * len(cells)
        if reached > goal - 0.1:
            break
    if seconds < 0.5:
        seconds = median_time(partial(peer.fit, cells))
    return seconds, reached, tolerance


def compared(rows, components, dimensions, spread):
    cells, names = points(rows, components, dimensions, spread), list(map(str, range(dimensions)))
    parents = {name: ["Kind", *names[:at]] for at, name in enumerate(names)}
    net = pgm.GaussianNet({"Kind": components}, parents, continuous=names)
    fit = partial(pgm.fit, net, pd.DataFrame(cells, columns=names))
    reached, ours = fit().log_likelihood, median_time(fit)
    peer, peer_reached, tolerance = scikit_learn(cells, components, reached)
    assert reached > peer_reached - 0.01, (reached, peer_reached)
    sizes = f"{rows:,}", components, dimensions
    answers = f"{reached:,.2f}", f"{peer_reached:,.2f}", f"{tolerance:.0e}"
    return *sizes, *answers, duration(ours), duration(peer), ratio(peer, ours)


def measure():
    from sklearn.mixture import GaussianMixture  # noqa: F401 (its threads must exist to be limited)
    from threadpoolctl import threadpool_limits

    pgm.set_threads(1)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        rows = [compared(*case) for case in CASES]
    pgm.set_threads(None)
    columns = ["Rows", "Components", "Dimensions", "Log-likelihood", "scikit-learn's", "At tol"]
    return [Table("Fitting a mixture", [*columns, "Ours", "scikit-learn", "Ratio"], rows)]
