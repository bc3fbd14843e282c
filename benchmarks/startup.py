"""From `%load_ext` to the lawn's first answer, in a new IPython kernel.

The clock starts once the kernel is idle. It covers the cell `%load_ext pgm_widgets`, a `%%pgm` cell
with the lawn and one finding, and a cell that waits for the widget's posterior and prints it. The
first run has an empty numba cache, as after installing; the later ones reuse that cache once it is
full, and their median is shown. pgmpy's cells import it, make the same network, and answer the same
query by variable elimination, with no widget. Python's own bytecode is already compiled for both.
"""

import os
from statistics import median
from subprocess import DEVNULL
from tempfile import TemporaryDirectory
from time import perf_counter

from jupyter_client.manager import start_new_kernel

from benchmarks.harness import Table, duration, ratio
from pgm_widgets.io.examples import example_text

RUNS = 3
ANSWER = 0.707928
OURS = [
    "%load_ext pgm_widgets",
    f"%%pgm lawn --widget w\n{example_text('lawn')}observe Wet = yes",
    "w.wait(); print(w.posterior['Rain']['yes'])",
]
FILL_CACHE = """
import threading
for thread in threading.enumerate():
    if thread.name == "pgm_widgets compiler":
        thread.join()
"""
PGMPY = [
    """
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork
""",
    """
lawn = DiscreteBayesianNetwork([("C", "S"), ("C", "R"), ("S", "W"), ("R", "W")])
lawn.add_cpds(
    TabularCPD("C", 2, [[0.5], [0.5]]),
    TabularCPD("S", 2, [[0.5, 0.9], [0.5, 0.1]], ["C"], [2]),
    TabularCPD("R", 2, [[0.8, 0.2], [0.2, 0.8]], ["C"], [2]),
    TabularCPD("W", 2, [[1, 0.1, 0.1, 0.01], [0, 0.9, 0.9, 0.99]], ["S", "R"], [2, 2]),
)
""",
    "print(VariableElimination(lawn).query(['R'], {'W': 1}, show_progress=False).values[1])",
]


def first_answer(cells: list[str], cache: str, afterwards: str = "") -> tuple[float, float]:
    """The seconds to the end of the first cell, and to the end of the last."""
    manager, client = start_new_kernel(env=os.environ | {"NUMBA_CACHE_DIR": cache}, stderr=DEVNULL)
    printed: list[str] = []

    def run(cell: str) -> float:
        def collect(message: dict) -> None:
            if message["content"].get("name") == "stdout":
                printed.append(message["content"]["text"])

        reply = client.execute_interactive(cell, timeout=300, output_hook=collect)["content"]
        if reply["status"] != "ok":
            raise RuntimeError("\n".join(reply["traceback"]))
        return perf_counter()

    try:
        began = run("pass")
        ends = [run(cell) for cell in cells]
        run(afterwards)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    if abs(float("".join(printed)) - ANSWER) > 1e-6:
        raise RuntimeError(f"The answer is {printed}, not {ANSWER}.")
    return ends[0] - began, ends[-1] - began


def measure() -> list[Table]:
    def typical(cells: list[str]) -> tuple[float, ...]:
        runs = [first_answer(cells, cache) for _ in range(RUNS)]
        return tuple(map(median, zip(*runs, strict=True)))

    with TemporaryDirectory() as cache:
        times = {
            "pgm_widgets, empty numba cache": first_answer(OURS, cache, FILL_CACHE),
            "pgm_widgets, afterwards": typical(OURS),
            "pgmpy": typical(PGMPY),
        }
    rows = [
        (name, duration(imports), duration(total), ratio(times["pgmpy"][1], total))
        for name, (imports, total) in times.items()
    ]
    return [Table("The first answer", ("Tool", "Importing", "First answer", "Against pgmpy"), rows)]
