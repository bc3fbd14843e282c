"""First calls, with nothing compiled, as after installing. Python's own bytecode is compiled.

Each job runs in a new process with an empty numba cache, and is timed from before `import
pgm_widgets`: by its function; by `show`, to the first answer and to the last; and by `explain`, to
the first step. The jobs are in `first_calls.py`. The baseline is the time that pgmpy takes to
import its networks and variable elimination.

The notebooks run in a new IPython kernel, timed from when it is idle. The lawn is `%load_ext`, a
`%%pgm` cell with one finding, and a cell that prints the card's posterior; pgmpy's cells make the
same network and query, with no widget. In the tour, each cell waits for its card's last answer.
"Compiled" is the median of later runs, with a full cache.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from subprocess import DEVNULL, check_output
from tempfile import TemporaryDirectory
from time import perf_counter

import nbformat
import psutil
from jupyter_client.manager import start_new_kernel

from benchmarks.first_calls import JOBS, Job
from benchmarks.harness import Table, duration, ratio
from pgm_widgets.core.waiting import BATCH_VARIABLE, COMPILE_FIRST_VARIABLE
from pgm_widgets.io.examples import example_text

RUNS = 3
ANSWER = 0.707928
OURS = [
    "%load_ext pgm_widgets",
    f"%%pgm lawn --widget w\n{example_text('lawn')}observe Wet = yes",
    "w.wait(); print(w.posterior['Rain']['yes'])",
]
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


@contextmanager
def empty_cache() -> Iterator[dict[str, str]]:
    """The environment of a fresh install. Its compilers are stopped at the end."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as cache:
        yield os.environ | {"NUMBA_CACHE_DIR": cache, COMPILE_FIRST_VARIABLE: ""}
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("NUMBA_CACHE_DIR") == cache:
                    process.kill()


def script_times(*stages: str) -> list[float]:
    """The seconds from the start of a new process's first stage to the end of each."""
    timed = (f"{stage}\nprint(perf_counter() - began)" for stage in stages)
    code = "\n".join(["from time import perf_counter; began = perf_counter()", *timed])
    with empty_cache() as environment:
        return [*map(float, check_output([sys.executable, "-c", code], env=environment).split())]


def job_times(job: Job) -> list[float]:
    start = f"import pgm_widgets as pgm\n{job.setup}\n"
    shown = f"w = {job.card('show')}\nwhile w.runner.result is None and w.runner.busy: w.wait(0.02)"
    return [
        *script_times(start + job.call()),
        *script_times(start + shown, "w.wait(); assert w.runner.result is not None"),
        *script_times(f"{start}w = {job.card('explain')}; w.wait(); w.forward(); w.wait()"),
    ]


def run_all(cells: list[str], environment: dict[str, str]) -> tuple[float, str]:
    """The seconds that a new kernel takes over some cells, and what they print."""
    manager, client = start_new_kernel(env=environment, stderr=DEVNULL)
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
        ends = [run(cell) for cell in ["pass", *cells]]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    return ends[-1] - ends[0], "".join(printed)


def notebook_times(cells: list[str], answer: float | None = None) -> tuple[float, float]:
    """The seconds with nothing compiled, and with everything compiled."""

    def seconds(environment: dict[str, str]) -> float:
        taken, printed = run_all(cells, environment | {BATCH_VARIABLE: "1"})
        if answer is not None and abs(float(printed) - answer) > 1e-6:
            raise RuntimeError(f"The answer is {printed}, not {answer}.")
        return taken

    def fresh() -> float:
        with empty_cache() as environment:
            return seconds(environment)

    # The benchmarks' own environment compiles all that is used, and keeps it.
    seconds(dict(os.environ))
    pairs = [(fresh(), seconds(dict(os.environ))) for _ in range(RUNS)]
    return median(pair[0] for pair in pairs), median(pair[1] for pair in pairs)


def notebooks() -> Table:
    tour = nbformat.read(Path(__file__).parents[1] / "notebooks" / "00-tour.ipynb", as_version=4)
    times = {
        "The lawn": notebook_times(OURS, ANSWER),
        "The lawn in pgmpy": notebook_times(PGMPY, ANSWER),
        "The tour": notebook_times([c.source for c in tour.cells if c.cell_type == "code"]),
    }
    rows = [(name, *map(duration, pair), ratio(*pair)) for name, pair in times.items()]
    return Table("Run All", ("Notebook", "Nothing compiled", "Compiled", "Ratio"), rows)


def first_calls() -> Table:
    times = {name: job_times(job) for name, job in JOBS.items()}
    columns = list(zip(*times.values(), strict=True))
    times |= {"**Median**": [*map(median, columns)], "**Slowest**": [*map(max, columns)]}
    baseline = median(script_times(PGMPY[0])[0] for _ in range(RUNS))
    return Table(
        "The first call",
        ("Job", "Function", "`show`, first answer", "`show`, last", "`explain`"),
        [(name, *(f"{each:.1f} s" for each in row)) for name, row in times.items()],
        f"Importing pgmpy takes {baseline:.1f} s.",
    )


def measure() -> list[Table]:
    return [first_calls(), notebooks()]
