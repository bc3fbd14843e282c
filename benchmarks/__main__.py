"""Run benchmarks, and rewrite their sections of docs/benchmarks.md."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

FOLDER = Path(__file__).parent
PAGE = FOLDER.parent / "docs" / "benchmarks.md"


def rewrite_section(name: str) -> None:
    module = import_module(f"benchmarks.{name}")
    tables = [table.markdown() for table in module.measure()]
    section = "\n\n".join([f"## {name}", (module.__doc__ or "").strip(), *tables]) + "\n\n"
    print(section, flush=True)
    preface, *sections = re.split(r"(?m)^(?=## )", PAGE.read_text() + "\n")
    by_name = {text.split()[1]: text for text in sections} | {name: section}
    page = preface + "".join(by_name[key] for key in sorted(by_name))
    PAGE.write_text(page.rstrip() + "\n")


def main(names: list[str]) -> None:
    if len(names) == 1:
        rewrite_section(names[0])
        return
    found = sorted(p.stem for p in FOLDER.glob("*.py") if "\ndef measure(" in p.read_text())
    # A process each, so that one peer's threads and memory do not weigh on the next benchmark.
    for name in names or found:
        subprocess.run([sys.executable, "-m", "benchmarks", name], check=True)


if __name__ == "__main__":
    main(sys.argv[1:])
