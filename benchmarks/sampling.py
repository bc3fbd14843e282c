"""Each sampler runs through its public function, on all cores, with planning, error bars and the
verdict included. The evidence is the middle case of each network's answers: a tenth of its nodes.
The peer runs for about a second with its stopping rules off. The error is the largest over all
marginals, with both sides making the same number of draws or updates: the peer's.

Against the peer, Gibbs redraws one variable at a time, as the peer does. Our draws are split among
four chains, two of which first settle for 200 sweeps. Those sweeps are timed but not counted, so
they lower our rate and may flatter our error. On these short runs neither side has converged where
the errors are large. The last table has no peer: it sets the choices of `blocks` side by side,
without evidence, at 10,000 draws.
"""

import json
import logging
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyagrum as gum
from pgmpy.sampling import BayesianModelSampling

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration, median_time, ratio, timed

NETWORKS = ("child", "alarm", "insurance", "hepar2", "andes")
PEER_SECONDS = 1.0


def _case(name: str, which: int = 1) -> tuple[pgm.BayesNet, dict[str, Any]]:
    folder = SHARED_DATA / "networks"
    answers = json.loads((folder / f"{name}.answers.json").read_text())
    return pgm.load(folder / f"{name}.bif.gz"), answers[which]


def _error(case: dict[str, Any], marginal: Callable[[str], Any]) -> str:
    return f"{max(np.abs(marginal(v) - exact).max() for v, exact in case['marginals'].items()):.3f}"


def _peer_rate(peer: Any, case: dict[str, Any]) -> float:
    """Iterations a second."""
    peer.setEvidence(case["evidence"])
    peer.setEpsilon(1e-300)
    peer.setMinEpsilonRate(1e-300)
    peer.setMaxIter(10**9)
    peer.setMaxTime(PEER_SECONDS)
    peer.setPeriodSize(1000)
    return 1 / timed(peer.makeInference) * peer.nbrIterations()


def _row(name: str, peer: Any, peer_rate: float, engine: Any, per_draw: int) -> list[str]:
    net, case = _case(name)
    post = pgm.infer(
        net, case["evidence"], engine=engine.with_settings({"samples": peer.nbrIterations()})
    )
    seconds = median_time(lambda: pgm.infer(net, case["evidence"], engine=engine), 0.5)
    rate = engine.samples * per_draw / seconds
    errors = (
        _error(case, lambda v: peer.posterior(v).toarray()),
        _error(case, lambda v: post[v].probs),
    )
    return [name, f"{peer_rate:,.0f}", f"{rate:,.0f}", ratio(rate, peer_rate), *errors]


def _weighted(name: str) -> list[str]:
    net, case = _case(name)
    twin = pgm.to_pyagrum(net)
    peer = gum.WeightedSampling(twin)
    return _row(name, peer, _peer_rate(peer, case), pgm.ImportanceSampling(seed=1), 1)


def _gibbs(name: str) -> list[str]:
    net, case = _case(name)
    twin = pgm.to_pyagrum(net)
    peer, unobserved = gum.GibbsSampling(twin), len(net.variables) - len(case["evidence"])
    # A whole sweep per iteration spreads the peer's bookkeeping over the most updates.
    peer.setNbrDrawnVar(unobserved)
    peer.setDrawnAtRandom(False)
    peer.setBurnIn(0)
    engine = pgm.Gibbs(samples=40_000, blocks="single", burn_in=0, seed=1)
    # Variables that zeros determine are never updated here, so they do not count.
    updated = int(pgm.start(net, case["evidence"], engine=engine).result().target.free.sum())
    return _row(name, peer, _peer_rate(peer, case) * unobserved, engine, updated)


def _blocks(name: str, blocks: Any) -> list[str]:
    net, case = _case(name, 0)
    run = partial(pgm.infer, net, engine=pgm.Gibbs(blocks=blocks, seed=1))
    post = run()
    error = _error(case, lambda v: post[v].probs)
    return [name, blocks, duration(median_time(run, 0.5)), f"{post.ess:,.0f}", error]


def _shares(net: pgm.BayesNet, rows: Any, variable: str) -> Any:
    return np.array([(rows[variable] == state).mean() for state in net.states(variable)])


def _forward(name: str) -> list[str]:
    net, rows = _case(name)[0], 100_000
    agrum, sampler = pgm.to_pyagrum(net), BayesianModelSampling(pgm.to_pgmpy(net))
    frames = {"ours": pgm.sample(net, rows, seed=1)}
    sampler.forward_sample(10, show_progress=False)
    ours = rows / median_time(lambda: pgm.sample(net, rows, seed=1), 0.5)
    # pyAgrum's time is linear in the rows, and long, so it draws fewer.
    agrum_rate = rows / 10 / timed(lambda: gum.generateSample(agrum, rows // 10))
    pgmpy_rate = rows / timed(
        lambda: frames.update(
            peer=sampler.forward_sample(rows, seed=1, show_progress=False, n_jobs=1)
        )
    )
    exact = pgm.infer(net)
    case = {"marginals": {v: exact[v].probs for v in exact}}
    errors = [_error(case, partial(_shares, net, frames[side])) for side in ("peer", "ours")]
    rates = [f"{rate:,.0f}" for rate in (agrum_rate, pgmpy_rate, ours)]
    return [name, *rates, ratio(ours, max(agrum_rate, pgmpy_rate)), *errors]


def measure() -> list[Table]:
    logging.getLogger("pgmpy").setLevel(logging.ERROR)
    columns = ["Network", "pyAgrum", "pgm_widgets", "Ratio", "Peer's error", "Our error"]
    return [
        Table("Weighted samples a second", columns, [*map(_weighted, NETWORKS)]),
        Table("Single-site Gibbs updates a second", columns, [*map(_gibbs, NETWORKS)]),
        Table(
            "Forward samples a second, 100,000 into a DataFrame",
            [*columns[:2], "pgmpy", *columns[2:]],
            [*map(_forward, NETWORKS)],
        ),
        Table(
            "Gibbs by its blocks",
            ["Network", "Blocks", "Time", "Lowest ESS", "Error"],
            [_blocks(name, blocks) for name in NETWORKS for blocks in ("single", "tied", "auto")],
        ),
    ]
