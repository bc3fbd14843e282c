import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

ROOT = Path(__file__).parents[1]


def test_the_wheel_needs_no_build_step_and_carries_the_plugin(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*-py3-none-any.whl")
    names = set(ZipFile(wheel).namelist())
    package = (path for path in (ROOT / "pgm_widgets").rglob("*") if path.is_file())
    expected = {p.relative_to(ROOT).as_posix() for p in package if "__pycache__" not in p.parts}
    assert "pgm_widgets/widgets/static/card.js" in expected <= names
    assert any(name.endswith("labextensions/pgm-widgets-plugin/package.json") for name in names)
