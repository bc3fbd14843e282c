"""The disk space of an install, as this environment holds it. pip adds bytecode, and uv does not.

"With its own" adds the packages that no other requirement needs.
"""

from collections.abc import Iterable
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from tomllib import loads

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from benchmarks.harness import Table

LEAST_MEGABYTES = 10


def names(requirements: Iterable[str]) -> set[str]:
    return {
        canonicalize_name(wanted.name)
        for wanted in map(Requirement, requirements)
        if not wanted.marker or wanted.marker.evaluate({"extra": ""})
    }


def with_needs(packages: set[str]) -> set[str]:
    more = packages.union(*(names(distribution(name).requires or ()) for name in packages))
    return packages if more == packages else with_needs(more)


@cache
def megabytes(name: str) -> float:
    files = (Path(file.locate()) for file in distribution(name).files or ())
    return sum(file.stat().st_size for file in files if file.exists()) / 1e6


def measure() -> list[Table]:
    project = loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    required = names(project["dependencies"])
    everything = with_needs(required)
    sizes = {
        name: sum(map(megabytes, everything - with_needs(required - {name}) | {name}))
        for name in required
    }
    rows = [
        (name, distribution(name).version, f"{megabytes(name):.0f} MB", f"{sizes[name]:.0f} MB")
        for name in sorted(required, key=sizes.__getitem__, reverse=True)
        if sizes[name] >= LEAST_MEGABYTES
    ]
    total = f"All {len(everything)} packages take {sum(map(megabytes, everything)):,.0f} MB."
    return [Table("Requirements", ["Package", "Version", "Itself", "With its own"], rows, total)]
