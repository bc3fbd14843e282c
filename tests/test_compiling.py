import shutil
import subprocess
import sys
from pathlib import Path

import pgm_widgets

CALLER = """
from pgm_widgets.kernels.callee import number
from pgm_widgets.kernels.jit import kernel

@kernel
def call():
    return number()
"""
CALLEE = """
from pgm_widgets.kernels.jit import subroutine

@subroutine
def number():
    return %d
"""
PROBE = "from pgm_widgets.kernels.caller import call; print(call(), len(call.stats.cache_hits))"


def test_a_cached_kernel_does_not_outlive_a_change_to_its_callee(tmp_path):
    kernels = tmp_path / "pgm_widgets" / "kernels"
    kernels.mkdir(parents=True)
    (kernels.parent / "__init__.py").touch()
    shutil.copy(Path(pgm_widgets.__file__).parent / "kernels" / "jit.py", kernels)
    (kernels / "caller.py").write_text(CALLER)
    printed = []
    for number in (1, 1, 22):
        (kernels / "callee.py").write_text(CALLEE % number)
        printed.append(subprocess.check_output([sys.executable, "-c", PROBE], cwd=tmp_path).split())
    assert printed == [[b"1", b"0"], [b"1", b"1"], [b"22", b"0"]]
