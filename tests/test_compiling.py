import ast
import os
import shutil
import subprocess
import sys
from importlib import import_module
from inspect import getsource, ismodule
from pathlib import Path

import pytest

import pgm_widgets
from pgm_widgets.core import arrays, jit
from pgm_widgets.core.compiling import cache

CALLER = """
from pgm_widgets.core.callee import number
from pgm_widgets.core.jit import kernel

@kernel
def call():
    return number()
"""
CALLEE = """
from pgm_widgets.core.jit import subroutine

@subroutine
def number():
    return %d
"""
PROBE = "from pgm_widgets.core.caller import call; print(call(), len(call.stats.cache_hits))"


@pytest.fixture
def kernels(tmp_path):
    """The kernels' folder of a package with one kernel."""
    kernels = tmp_path / "pgm_widgets" / "core"
    shutil.copytree(
        Path(jit.__file__).parent, kernels, ignore=shutil.ignore_patterns("__pycache__")
    )
    (kernels.parent / "__init__.py").touch()
    (kernels / "caller.py").write_text(CALLER)
    (kernels / "callee.py").write_text(CALLEE % 1)
    return kernels


def probe(kernels, **variables):
    """The kernel's answer in a new process, and whether it came from the cache."""
    environment = os.environ | {"NUMBA_CACHE_DIR": ""} | variables
    command = [sys.executable, "-c", PROBE]
    answer, hits = subprocess.check_output(command, cwd=kernels.parents[1], env=environment).split()
    return int(answer), hits == b"1"


@pytest.mark.slow
def test_a_cached_kernel_does_not_outlive_a_change_to_its_callee(kernels):
    assert [probe(kernels), probe(kernels)] == [(1, False), (1, True)]
    (kernels / "callee.py").write_text(CALLEE % 22)
    assert probe(kernels) == (22, False)


@pytest.mark.slow
def test_a_damaged_cache_is_compiled_afresh_and_mended(kernels):
    probe(kernels)
    for pattern, damage in [
        ("*.nbi", lambda data: data[: len(data) // 2]),
        ("*.nbc", lambda data: b""),
        ("*.nbc", lambda data: data[:1000] + bytes([data[1000] ^ 1]) + data[1001:]),
    ]:
        (path,) = kernels.rglob(pattern)
        path.write_bytes(damage(path.read_bytes()))
        assert probe(kernels) == (1, False)
    assert probe(kernels) == (1, True)


def test_kernels_run_where_nothing_can_be_written(kernels):
    # A file where the folder should be stops even root, as permissions would not.
    (blocked := kernels / "__pycache__").touch()
    assert probe(kernels, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (1, False)


def test_kernels_use_only_what_their_fingerprint_covers():
    """numba bakes constants and callees into the cached code, so their files must be hashed."""
    strays = []
    for path in Path(pgm_widgets.__file__).parent.rglob("*.py"):
        tree = ast.parse(source := path.read_text("utf-8"))
        if jit.__name__ not in source:
            continue
        used = {
            node.id
            for function in tree.body
            if any(hasattr(jit, ast.unparse(d)) for d in getattr(function, "decorator_list", ()))
            for statement in function.body
            for node in ast.walk(statement)
            if isinstance(node, ast.Name)
        }
        for line in tree.body:
            if isinstance(line, ast.ImportFrom) and line.module.startswith("pgm_widgets."):
                for name in line.names:
                    if (name.asname or name.name) in used:
                        value = getattr(import_module(line.module), name.name)
                        home = value if ismodule(value) else import_module(line.module)
                        if home is not arrays and not cache._COMPILES.search(
                            getsource(home).encode()
                        ):
                            strays.append((path.name, name.name))
    assert strays == []
