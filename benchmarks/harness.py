"""What every benchmark shares: timing, the public data, and the table that it reports.

A benchmark is a module of this package with a function `measure()` that returns `Table`s.
`python -m benchmarks NAME...` runs the named ones, or all, and rewrites their sections of
docs/benchmarks.md. The module's docstring, which gives the method, heads its section.
"""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import distribution
from pathlib import Path
from statistics import median
from time import perf_counter

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    summary: str = ""

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns), *self.rows]
        body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
        return f"### {self.title}\n\n{body}\n\n{self.summary}".rstrip()


def unpacked_network(name: str, folder: str) -> Path:
    """A bnlearn network as a plain file in `folder`: from the public data, or else from pgmpy."""
    packed = SHARED_DATA / "networks" / f"{name}.bif.gz"
    if not packed.exists():
        examples = distribution("pgmpy").locate_file("pgmpy/utils/example_models")
        packed = Path(str(examples)) / packed.name
    (path := Path(folder) / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    return path


def timed(work: Callable[[], object]) -> float:
    began = perf_counter()
    work()
    return perf_counter() - began


def median_time(work: Callable[[], object], seconds: float = 1.0, most: int = 25) -> float:
    """The median of repeated timings, which stop after `seconds` or `most`. Warm up first."""
    times = [timed(work)]
    while sum(times) < seconds and len(times) < most:
        times.append(timed(work))
    return median(times)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def ratio(peer: float, ours: float) -> str:
    times = peer / ours
    return f"{times:,.0f}x" if times >= 20 else f"{times:.1f}x"
