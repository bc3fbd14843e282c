"""nbval runs the tutorials themselves; this shows that it would notice a wrong engine.

Their lines for real files stand in the text, since the tutorials run offline, and are run here.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import pgm_widgets as pgm

ROOT = Path(__file__).parents[1]
SLIGHTLY_WRONG = """
from dataclasses import replace
from pgm_widgets.inference.exact.run import ExactRun

right = ExactRun._posterior
ExactRun._posterior = lambda run: replace(right(run), probs=0.99 * right(run).probs + 0.005)
"""


@pytest.mark.slow
def test_a_wrong_engine_fails_a_cell_whose_only_output_is_a_widget(tmp_path):
    startup = tmp_path / "profile_default" / "startup"
    startup.mkdir(parents=True)
    (startup / "wrong.py").write_text(SLIGHTLY_WRONG)
    notebook = "notebooks/01-explaining-away.ipynb"
    ran = subprocess.run(
        [sys.executable, "-m", "pytest", "--nbval", "-v", "-p", "no:cacheprovider", notebook],
        cwd=ROOT,
        env=os.environ | {"IPYTHONDIR": str(tmp_path)},
        capture_output=True,
        encoding="utf-8",
    )
    assert "Cell 0 PASSED" in ran.stdout and "Cell 1 FAILED" in ran.stdout, ran.stdout
    assert "Sprinkler: no 0.6980" in ran.stdout


@pytest.fixture
def real_lines(shared, tmp_path, monkeypatch):
    """Run a tutorial's one listing beside the files that it links to, and give what it makes."""

    def run(name):
        cells = json.loads((ROOT / "notebooks" / name).read_text("utf-8"))["cells"]
        text = "\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
        for row in pd.read_csv(shared / "SOURCES.tsv", sep="\t", quoting=3).itertuples():
            if f"github.com/{row.repository}/blob/{row.commit}/{row.path})" in text:
                (tmp_path / Path(row.path).name).write_bytes((shared / row.file).read_bytes())
        monkeypatch.chdir(tmp_path)
        (listing,) = re.findall(r"```python\n(.*?)\n```", text, re.DOTALL)
        *lines, last = listing.splitlines()
        assert len(lines) < 3
        exec("\n".join(lines), names := {"pgm": pgm, "pd": pd})
        return eval(last, names), names

    return run


def test_pc_on_the_real_sachs_cells(real_lines):
    compared, _ = real_lines("11-learning-structure.ipynb")
    assert (compared.recall, len(compared.extra), len(compared.correct)) == (19 / 20, 12, 4)


def test_regimes_in_the_real_pound(real_lines):
    figure, names = real_lines("15-series.ipynb")
    choice = names["pound"]
    assert choice.chosen == 2 and 0.5 < choice.scores[2] - choice.scores[1] < 1.5
    # From hmmlearn's GaussianHMM.
    assert choice.fits[2].log_likelihood == pytest.approx(-475.26, abs=0.01)
    assert 1 / choice.model.transition[1, 0] == pytest.approx(2, abs=0.1)
    assert all(pd.Timestamp(trace.x[-1]).year == 1999 for trace in figure.data)


def test_the_roc_of_the_real_titanic(real_lines):
    from sklearn.metrics import roc_auc_score

    figure, names = real_lines("16-classifiers.ipynb")
    chances = names["classifier"].predict_proba(names["file"])[:, 1]
    area = roc_auc_score(pd.read_csv(names["file"])["survived"] == "yes", chances)
    assert round(area, 2) == 0.84
    assert any(f"area {area:.3f}" in str(trace.name) for trace in figure.data)
