"""The Python blocks of the README and the manual run, and their links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pgm_widgets as pgm

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SHELL = """
import ast, sys
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
for block in ast.literal_eval(sys.stdin.read()):
    if not shell.run_cell(block).success:
        sys.exit("This block failed:\\n" + block)
"""


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    blocks = BLOCK.findall(page.read_text("utf-8"))
    ran = subprocess.run(
        [sys.executable, "-c", SHELL],
        input=ascii(blocks),
        cwd=tmp_path,
        env=os.environ | {"IPYTHONDIR": str(tmp_path), "PGM_WIDGETS_BATCH": "1", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert ran.returncode == 0, ran.stdout[-3000:] + ran.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_names_all_that_is_public():
    words = set(re.findall(r"\w+", (ROOT / "docs" / "reference.md").read_text("utf-8")))
    assert set(pgm.__all__) - words == set()
    assert all(getattr(pgm, name).__doc__ for name in pgm.__all__)
