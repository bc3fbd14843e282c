"""`pgm.predict` beside a loop over pyAgrum, and each analysis beside a click.

The rows are drawn from the network, with 30% of cells blanked. The peer keeps one engine with the
target set, and its time for 10,000 rows is scaled from the first 1,000, whose answers are compared.
From water on it is scaled from 300, and the target is the middle variable in the file.
The peer is the fastest of its three engines, on one thread or on all.
The analyses run on hepar2 with 10% of its nodes observed.
"""

from functools import partial
from os import cpu_count
from tempfile import TemporaryDirectory

import numpy as np
import pyagrum as gum

import pgm_widgets as pgm
from benchmarks.exact import PEER_ENGINES, click_sequence, ours
from benchmarks.harness import (
    SHARED_DATA,
    Table,
    duration,
    median_time,
    ratio,
    timed,
    unpacked_network,
)

TARGETS = {
    "alarm": "HYPOVOLEMIA",
    "insurance": "Accident",
    "hailfinder": "R5Fcst",
    "hepar2": "Cirrhosis",
}
LARGE = (
    "water", "andes", "pathfinder", "pigs", "munin1", "mildew", "barley",
    "munin2", "link", "diabetes",
)  # fmt: skip
ROWS = 10_000


def prediction_row(name: str, peer_rows: int) -> list[str]:
    with TemporaryDirectory() as folder:
        path = unpacked_network(name, folder)
        net, bn = pgm.load(path), gum.loadBN(str(path))
    target = TARGETS.get(name) or net.variables[len(net.variables) // 2]
    rows = pgm.sample(net, ROWS, seed=1).drop(columns=target)
    rows = rows.mask(np.random.default_rng(1).random(rows.shape) < 0.3)
    expected = pgm.predict(net, rows, target).to_numpy()[:peer_rows]
    codes = rows.head(peer_rows).apply(lambda column: column.cat.codes).to_dict("records")
    cases = [{variable: code for variable, code in row.items() if code >= 0} for row in codes]

    def loop(engine: str, threads: int) -> None:
        inference, answers = getattr(gum, engine)(bn), []
        inference.setNumberOfThreads(threads)
        inference.addTarget(target)
        for case in cases:
            inference.setEvidence(case)
            inference.makeInference()
            answers.append(inference.posterior(target).toarray())
        np.testing.assert_allclose(answers, expected, atol=1e-5)

    engines = (*PEER_ENGINES, "VariableElimination")
    times = {engine: timed(partial(loop, engine, 1)) for engine in engines}
    on_all = timed(partial(loop, min(times, key=times.__getitem__), cpu_count() or 1))
    peer = min(on_all, *times.values()) * ROWS / peer_rows
    ours = median_time(partial(pgm.predict, net, rows, target))
    return [name, duration(ours), duration(peer), ratio(peer, ours)]


def measure() -> list[Table]:
    net, target = pgm.load(SHARED_DATA / "networks" / "hepar2.bif.gz"), TARGETS["hepar2"]
    evidence = click_sequence(net, 0)[0]
    click = median_time(partial(ours, net, evidence), most=200)
    analyses = [
        partial(pgm.value_of_information, net, target, evidence),
        partial(pgm.finding_impacts, net, target, evidence),
        partial(pgm.conflict, net, evidence),
        partial(pgm.sensitivity, net, target, net.states(target)[0], evidence),
        partial(pgm.intervene, net, {target: net.states(target)[0]}),
    ]
    costs = [(work.func.__name__, median_time(work)) for work in analyses]
    return [
        Table(
            f"Predicting {ROWS:,} rows",
            ["Network", "Ours", "pyAgrum", "Ratio"],
            [prediction_row(name, 1000 if name in TARGETS else 300) for name in (*TARGETS, *LARGE)],
        ),
        Table(
            "Analyses on hepar2",
            ["Function", "Time", "In clicks"],
            [[f"`{name}`", duration(time), f"{time / click:.0f}"] for name, time in costs],
            f"A click, as `pgm.infer` with every marginal read, takes {duration(click)}.",
        ),
    ]
