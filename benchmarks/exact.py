"""`pgm.infer` with every marginal read, on the bnlearn networks with 10% of nodes observed.

The peer is the fastest of pyAgrum's LazyPropagation and ShaferShenoyInference, on one thread or
on all. Findings are drawn from the network itself. A click adds, changes or retracts one finding,
in turn, and new evidence then replaces all of them. The peer keeps its engine and is told only what
changed, so that it can work incrementally; our time includes replanning. A first query is on a
freshly loaded model, with kernels compiled. Times are means over three sets of findings, and every
answer is compared with the peer's to 1e-5. Memory is the growth of peak resident size in a new
process.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from multiprocessing import get_context
from multiprocessing.connection import Connection
from os import cpu_count
from pathlib import Path
from statistics import geometric_mean, mean
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import psutil
import pyagrum as gum

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration, ratio, timed, unpacked_network

Findings = dict[str, str]
PEER_ENGINES = ("LazyPropagation", "ShaferShenoyInference")
LARGEST = ("barley", "diabetes", "link", "munin1", "munin2")
PATIENCE_SECONDS = 15


def click_sequence(net: pgm.BayesNet, seed: int) -> list[Findings]:
    """The first findings, and the findings after each of three clicks."""
    rng = np.random.default_rng(seed)
    drawn: dict[str, int] = {}
    for name in net.topological_order:
        row = net.table(name)[tuple(drawn[parent] for parent in net.parents(name))]
        drawn[name] = rng.choice(len(row), p=row)
    added, *names = rng.permutation(net.variables)[: 1 + max(1, len(drawn) // 10)].tolist()
    first = {name: net.states(name)[drawn[name]] for name in names}
    more = first | {added: net.states(added)[drawn[added]]}
    for name in [*names, added]:
        belief = pgm.infer(net, more | {name: None})[name]
        if others := [state for state in belief if belief[state] > 1e-6 and state != more[name]]:
            changed = more | {name: others[0]}
            break
    else:
        changed = first
    return [first, more, changed, {k: v for k, v in changed.items() if k != names[-1]}]


def ours(net: pgm.BayesNet, findings: Findings) -> list[np.ndarray]:
    posterior = pgm.infer(net, findings)
    return [posterior[name].probs for name in net.variables]


def peer_session(
    bn: gum.BayesNet, engine: str, threads: int, net: pgm.BayesNet, sequence: list[Findings]
) -> Iterator[tuple[float, list[gum.Tensor]]]:
    """The time and the answer of each query in turn."""
    nodes = [bn.idFromName(name) for name in net.variables]
    inference, before = None, {}
    for findings in sequence:
        places = {name: net.states(name).index(state) for name, state in findings.items()}
        began = perf_counter()
        if inference is None:
            inference = getattr(gum, engine)(bn)
            inference.setNumberOfThreads(threads)
        for name in before.keys() - places.keys():
            inference.eraseEvidence(name)
        for name, place in places.items() - before.items():
            (inference.chgEvidence if name in before else inference.addEvidence)(name, place)
        inference.makeInference()
        answer = [inference.posterior(node) for node in nodes]
        yield perf_counter() - began, answer
        before = places


def compare(path: Path) -> np.ndarray:
    """For a first query, a click and new evidence: our time, and the peer's."""
    bn, net = gum.loadBN(str(path)), pgm.load(path)
    sequences = [[*click_sequence(net, n), click_sequence(net, n + 3)[0]] for n in range(3)]
    sessions = []
    for sequence in sequences:
        repeats = [[timed(partial(ours, fresh, findings)) for findings in sequence]
                   for fresh in map(pgm.load, [path] * 3)]  # fmt: skip
        sessions.append(np.median(repeats, axis=0))
    peers, best = [], np.inf
    for engine, threads in product(PEER_ENGINES, {1, cpu_count() or 1}):
        times = []
        for sequence in sequences:
            repeats = []
            while len(repeats) < 3 and np.sum(repeats) < 0.3:
                repeats.append([])
                session = peer_session(bn, engine, threads, net, sequence)
                for findings, (seconds, answer) in zip(sequence, session, strict=True):
                    repeats[-1].append(seconds)
                    theirs = np.concatenate([marginal.toarray() for marginal in answer])
                    np.testing.assert_allclose(pgm.infer(net, findings).probs, theirs, atol=1e-5)
            times.append(np.median(repeats, axis=0))
            if np.sum(times) > 2 * best + 1:
                break
        else:
            best = min(best, np.sum(times))
            peers.append(by_kind(times))
    return np.column_stack([by_kind(sessions), np.min(peers, axis=0)])


def by_kind(sessions: list[np.ndarray]) -> list[float]:
    first, *clicks, new = np.mean(sessions, axis=0)
    return [first, mean(clicks), new]


def one_query(path: Path, engine: str | None, findings: Findings, pipe: Connection) -> None:
    """Send this process's size, answer one query, and send its peak. `engine` None is ours."""
    net, bn = pgm.load(path), gum.loadBN(str(path))
    ours(pgm.load(path.with_name("insurance.bif")), {})
    Path("/proc/self/clear_refs").write_text("5")
    pipe.send(psutil.Process().memory_info().rss)
    if engine is None:
        ours(net, findings)
    else:
        next(peer_session(bn, engine, 1, net, [findings]))
    pipe.send(peak_size("self"))


def peak_size(process: object) -> int:
    return 1024 * int(Path(f"/proc/{process}/status").read_text().split("VmHWM:")[1].split()[0])


def added_memory(path: Path, engine: str | None) -> tuple[float, bool]:
    """The megabytes that a query adds in a new process, and whether it ended within the limit."""
    context, findings = get_context("spawn"), click_sequence(pgm.load(path), 0)[0]
    ours_end, its_end = context.Pipe()
    process = context.Process(target=one_query, args=(path, engine, findings, its_end))
    process.start()
    before = ours_end.recv()
    finished = ours_end.poll(PATIENCE_SECONDS)
    peak = ours_end.recv() if finished else peak_size(process.pid)
    process.kill()
    return max(0, peak - before) / 1e6, finished


def speed_table(title: str, times: dict[str, np.ndarray]) -> Table:
    rows = [
        [name, duration(ours), duration(peer), ratio(peer, ours)]
        for name, (ours, peer) in times.items()
    ]
    counted = [peer / ours for ours, peer in times.values() if peer > 1e-3]
    summary = (
        f"Over the {len(counted)} networks on which the peer takes more than 1 ms: "
        f"{geometric_mean(counted):.1f}x in the geometric mean, and {min(counted):.1f}x at worst."
    )
    return Table(title, ["Network", "Ours", "pyAgrum", "Ratio"], rows, summary)


def measure() -> list[Table]:
    with TemporaryDirectory() as folder:
        names = {path.name.split(".")[0] for path in (SHARED_DATA / "networks").glob("*.bif.gz")}
        # pyAgrum cannot read the names of child's states.
        paths = {n: unpacked_network(n, folder) for n in sorted(names - {"child"} | {"mildew"})}
        memory = []
        for name in LARGEST:
            added, *peers = (added_memory(paths[name], engine) for engine in (None, *PEER_ENGINES))
            size, finished = min(peers)
            memory.append(
                [name, f"{added[0]:.1f} MB", f"{'' if finished else 'over '}{size:,.1f} MB"]
            )
        link = pgm.load(paths.pop("link"))
        later = [findings for seed in range(3) for findings in click_sequence(link, seed)[1:]]
        on_link = duration(mean(timed(partial(ours, link, findings)) for findings in later))
        times = {name: compare(path) for name, path in paths.items()}
    firsts, clicks, news = (
        speed_table(title, {name: rows[kind] for name, rows in times.items()})
        for kind, title in enumerate(["A first query", "A click", "Wholly new evidence"])
    )
    left_out = (
        f"A click on link takes us {on_link}. It is left out of the ratios, since pyAgrum can need "
        "minutes for one."
    )
    return [
        replace(clicks, summary=f"{clicks.summary} {left_out}"),
        news,
        firsts,
        Table(
            "Peak memory that a query adds",
            ["Network", "Ours", "pyAgrum"],
            memory,
        ),
    ]
