"""From the text of a `%%pgm` cell with 2,000 variables to its card.

The networks are generated, with three states a variable, numbers of 17 digits and two findings.
A cell runs in an IPython shell with no browser. "Card" is the time until the card has been sent
with its answer: reading, layout, inference and the scene. "Cell" adds the picture that a saved
notebook keeps. Both include "IPython", its own look at the cell. Each time is the least of five
runs. If `PGM_WIDGETS_RELEASED` names a checkout of another version, it runs the same cells in turn.
"""

import json
import os
import subprocess
import sys
from collections.abc import Callable

import numpy as np

import pgm_widgets as pgm
from benchmarks.harness import Table, duration, ratio

SIZE, RUNS = 2000, 5
# The places from which a variable's parents are drawn, and how many.
SHAPES: dict[str, tuple[Callable[[int], range], int]] = {
    "Band: 2 parents among the last 6": (lambda at: range(max(0, at - 6), at), 2),
    "Chain": (lambda at: range(max(0, at - 1), at), 1),
    "Random tree": (range, 1),
    "Naive Bayes": (lambda at: range(min(at, 1)), 1),
    "Two layers: 2 of 6 causes": (lambda at: range(6 * (at >= 6)), 2),
}
# A program of its own, since it also runs on another version.
RUN_CELLS = """
import json, sys
from time import perf_counter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
shell.run_line_magic("load_ext", "pgm_widgets")
outputs, begun = [], []
shell.display_pub.publish = lambda *_, **__: outputs.append(perf_counter())
shell.events.register("pre_execute", lambda: begun.append(perf_counter()))
for cell in map(json.loads, sys.stdin):
    outputs.clear()
    began = perf_counter()
    shell.run_cell(cell).raise_error()
    card = shell.user_ns.pop("w")
    card.wait()
    times = [moment - began for moment in (begun[-1], outputs[0], perf_counter())]
    print(json.dumps([times, card.posterior.probs.tolist()]), flush=True)
    card.close()
"""


def cell_of(candidates: Callable[[int], range], count: int) -> str:
    rng, names = np.random.default_rng(SIZE), [f"V{at}" for at in range(SIZE)]
    parents = {
        name: [names[parent] for parent in rng.permutation(candidates(at))[:count]]
        for at, name in enumerate(names)
    }
    tables = {name: rng.dirichlet([1, 1, 1], (3,) * len(given)) for name, given in parents.items()}
    text = pgm.BayesNet(dict.fromkeys(names, ("a", "b", "c")), parents, tables).to_text()
    return f"%%pgm m --widget w\n{text}observe V4 = a\nobserve V14 = a\n"


def shell_in(folder: str) -> subprocess.Popen[str]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", RUN_CELLS], cwd=folder, text=True, **pipes)


def run(shell: subprocess.Popen[str], cell: str) -> tuple[list[float], list[float]]:
    print(json.dumps(cell), file=shell.stdin, flush=True)
    return json.loads(shell.stdout.readline())


def measure() -> list[Table]:
    released = os.environ.get("PGM_WIDGETS_RELEASED")
    shells, rows = [shell_in(folder) for folder in (".", released) if folder], []
    for shape, how in SHAPES.items():
        cell = cell_of(*how)
        rounds = [[run(shell, cell) for shell in shells] for _ in range(RUNS)]
        np.testing.assert_allclose(rounds[0][0][1], rounds[0][-1][1], rtol=1e-9)
        ours, *other = np.min([[times for times, _ in turn] for turn in rounds], axis=0)
        rows.append([shape, *map(duration, ours)])
        for _, card, whole in other:
            rows[-1] += duration(card), duration(whole), ratio(card, ours[1])
    for shell in shells:
        shell.communicate()
    columns = ["Graph", "IPython", "Card", "Cell"]
    columns += ["Released: card", "Released: cell", "Card sooner by"] * bool(released)
    return [Table("From text to card", columns, rows)]
