"""The longest wait for Ctrl-C in a long call of each kind.

Python hears Ctrl-C only between kernel calls. A timer signal every 20 ms is heard at the same
moments, so the longest gap between two of them is the longest wait. Each call has been warmed up
on a small input, and is interrupted after 3 s.
"""

import signal
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter

import numpy as np

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration
from pgm_widgets.inference.catalog import STATIC_ENGINES, engine_class

PATIENCE_SECONDS = 3


def longest_wait(call: Callable[[], object]) -> float:
    heard = [perf_counter()]

    def hear(*_: object) -> None:
        heard.append(perf_counter())
        if heard[-1] - heard[0] > PATIENCE_SECONDS:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, hear)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    with suppress(KeyboardInterrupt):
        call()
        heard.append(perf_counter())
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff(heard).max())


def calls(large: bool) -> dict[str, Callable[[], object]]:
    rng = np.random.default_rng(0)
    sides = {"JunctionTree": 21, "VariableElimination": 21, "Enumeration": 5}
    work: dict[str, Callable[[], object]] = {}
    for name in STATIC_ENGINES:
        engine, side = engine_class(name)(), sides.get(name, 512) if large else 3
        grid = pgm.grid(rng.random((side, side, 2)) + 0.5, [[1.0, 1.5], [1.5, 1.0]])
        ask = pgm.infer if "marginals" in engine.tasks else pgm.most_probable
        work[f"{name}, {side} x {side} grid"] = partial(ask, grid, engine=engine)
    steps, rows = (2_000_000, 100_000) if large else (100, 300)
    hmm = pgm.HMM(np.full(32, 1 / 32), rng.dirichlet([1] * 32, 32), rng.dirichlet([1] * 4, 32))
    symbols, level = rng.integers(4, size=steps), rng.normal(size=steps)
    linear = pgm.LinearGaussianModel(
        initial_mean=0, initial_cov=1, transition_cov=1, emission_cov=1
    )
    net = pgm.load(SHARED_DATA / "networks" / "andes.bif.gz")
    data = pgm.sample(net, rows, seed=0)
    gappy = data.mask(rng.random(data.shape) < 0.3)
    counts = rng.poisson(0.2, (rows // 20, 2000))
    return work | {
        f"ForwardBackward, {steps:,} steps": partial(pgm.infer, hmm, symbols),
        f"KalmanFilter, {steps:,} steps": partial(pgm.infer, linear, level),
        f"ParticleFilter, {steps:,} steps": partial(
            pgm.infer, linear, level, engine=pgm.ParticleFilter()
        ),
        f"Baum-Welch, {steps:,} steps": partial(pgm.fit, hmm, symbols, max_iterations=3),
        f"sample, {10 * rows:,} rows of andes": partial(pgm.sample, net, 10 * rows),
        f"EM, {rows:,} rows of andes": partial(pgm.fit, net, gappy, max_iterations=3),
        f"learn_structure, {rows:,} rows of andes": partial(
            pgm.learn_structure, data.iloc[:, : rows // 10]
        ),
        f"predict, {rows:,} rows of andes": partial(pgm.predict, net, gappy, net.variables[99]),
        f"Topics, {len(counts):,} documents": partial(pgm.fit, pgm.TopicModel(20), counts),
    }


def measure() -> list[Table]:
    rows = []
    for small, (name, large) in zip(calls(False).values(), calls(True).items(), strict=True):
        small()
        try:
            rows.append([name, duration(longest_wait(large))])
        except (pgm.NoSamples, pgm.TooLarge) as error:
            signal.setitimer(signal.ITIMER_REAL, 0)
            rows.append([name, f"refused: `{type(error).__name__}`"])
    return [Table("Waiting for Ctrl-C", ["Call", "Longest wait"], rows)]
