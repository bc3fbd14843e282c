"""Until a kernel is compiled, Python runs its source. The answers must not tell the difference."""

import io
import math
import os
import subprocess
import sys
import time
from threading import Event

import numba
import numpy as np
import pytest
from numba.core.extending import _Intrinsic

import pgm_widgets as pgm
from benchmarks.first_calls import JOBS
from pgm_widgets.core import simd
from pgm_widgets.core.compiling import dispatcher
from pgm_widgets.core.compiling.dispatcher import Kernel
from pgm_widgets.core.compiling.interpreter import interpret
from pgm_widgets.core.jit import kernel
from pgm_widgets.core.run import CHUNK_SECONDS, Run, Step
from pgm_widgets.core.waiting import (
    COMPILE_FIRST_VARIABLE,
    COMPILING,
    told_of_compiling,
)
from pgm_widgets.inference.exact.rows import RowsRun
from pgm_widgets.widgets.explain.tape import Counting


def numbers_and_words(answer):
    if isinstance(answer, pgm.MostProbable):
        return [answer.log_score], dict(answer.states)
    if isinstance(answer, pgm.Strategy):
        return [answer.expected_utility], ""
    if hasattr(answer, "log_likelihood") and hasattr(answer, "model"):
        return [answer.log_likelihood], getattr(answer.model, "arcs", "")
    if hasattr(answer, "score"):
        return [answer.score], answer.model.arcs
    if hasattr(answer, "log_score"):
        return [answer.log_score], answer.to_frame().to_dict()
    return answer.to_frame().select_dtypes("number").to_numpy(), answer.verdict


@pytest.mark.parametrize("name", JOBS)
def test_python_gives_the_compiled_answer(name, monkeypatch):
    job = JOBS[name]
    few = "particles=200" if "Particle" in name else "samples=400"
    job = job._replace(arguments=job.arguments.replace("seed=1", f"seed=1, {few}"))
    exec(job.setup, scope := {"pgm": pgm})
    numbers, words = numbers_and_words(eval(job.call(), scope))
    calls = []
    monkeypatch.setattr(
        Kernel, "__call__", lambda self, *given: calls.append(self) or interpret(self, given)
    )
    python_numbers, python_words = numbers_and_words(eval(job.call(), scope))
    assert calls and python_words == words
    np.testing.assert_allclose(python_numbers, numbers, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("lists", [True, False])
def test_python_sifts_rows_as_compiled_code_does(lists, monkeypatch):
    if not lists:
        nothing = np.zeros(9, np.int64), np.empty(0, np.uint32)
        monkeypatch.setattr("pgm_widgets.inference.exact.rows.positive_entries", lambda *_: nothing)
    monkeypatch.setattr("pgm_widgets.inference.exact.batches._LARGEST_COST", 0)
    net, codes = pgm.example("asia"), np.random.default_rng(0).integers(-1, 2, (70, 8))
    target = net.variables[3]
    compiled = RowsRun(net, codes, target=target).finish().probs
    monkeypatch.setattr(Kernel, "__call__", lambda self, *given: interpret(self, given))
    np.testing.assert_allclose(RowsRun(net, codes, target=target).finish().probs, compiled)
    assert 0 < np.isnan(compiled[:, 0]).sum() < 70


def test_counting_the_steps_of_a_long_run_does_not_wait_for_the_compiler():
    class Slow(Run):
        is_interpreted, moves = True, 0
        progress = property(lambda self: self.moves / 1e6)

        def script(self):
            while True:
                self.moves += 1
                time.sleep(CHUNK_SECONDS)
                yield Step()

    slow = Slow()
    assert Counting(lambda: slow).finish() == (1_000_000, False)
    assert slow.moves == 1


def test_python_does_arithmetic_as_compiled_code_does():
    @kernel
    def awkward(small, unsigned, zero):
        return (
            small[0] * 100,
            unsigned[0] - 2.0,
            np.int32(small[0]) + small[1:][0],
            1.0 / zero,
            math.log(zero),
            math.exp(1e4 + zero),
        )

    given = np.array([100, 100], np.int8), np.ones(1, np.uint32), 0.0
    assert interpret(awkward, given) == awkward(*given) == (1e4, -1, 200, np.inf, -np.inf, np.inf)
    assert [*map(type, interpret(awkward, given))] == [*map(type, awkward(*given))]


def test_every_intrinsic_says_what_it_does_in_python():
    intrinsics = {name: one for name, one in vars(simd).items() if isinstance(one, _Intrinsic)}
    assert intrinsics and [name for name, one in intrinsics.items() if not one.in_python] == []


class Lane(list):
    add = list.append


@pytest.fixture
def uncompiled(monkeypatch, tmp_path):
    """A kernel that is not on disk, in a process whose compilers never start."""
    monkeypatch.delenv(COMPILE_FIRST_VARIABLE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    for lane in ("SOON", "URGENT"):
        monkeypatch.setattr(dispatcher, lane, Lane())

    @kernel
    def last(numbers):
        return numbers[-1]

    return last


def test_a_small_job_is_answered_at_once_and_compiled_later(uncompiled):
    assert [uncompiled(np.arange(3)), uncompiled(np.arange(4))] == [2, 3]
    (job,) = dispatcher.SOON
    assert not uncompiled.overloads and not dispatcher.URGENT
    # The other process has ended and left nothing, as on a full disk.
    job.is_over = True
    assert uncompiled(np.arange(5)) == 4 and uncompiled.overloads


def test_a_short_kernel_that_holds_a_job_up_is_compiled_on_the_spot(uncompiled, monkeypatch):
    monkeypatch.setattr(dispatcher, "_URGENT_AFTER", 1e-12)
    assert uncompiled(np.arange(3)) == 2 and not uncompiled.overloads
    assert uncompiled(np.arange(4)) == 3 and uncompiled.overloads and not dispatcher.URGENT


def test_a_long_kernel_that_holds_a_job_up_goes_first(uncompiled, monkeypatch):
    monkeypatch.setattr(dispatcher, "_SHORT", 0)
    monkeypatch.setattr(dispatcher, "_URGENT_AFTER", 1e-12)
    uncompiled(np.arange(3)), uncompiled(np.arange(3))
    assert dispatcher.URGENT == dispatcher.SOON


def test_a_large_job_waits_for_the_compiler_and_says_so(uncompiled, monkeypatch):
    class Terminal(io.StringIO):
        isatty = lambda self: True  # noqa: E731

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    assert uncompiled(np.arange(10**6)) == 10**6 - 1
    assert uncompiled.overloads and not dispatcher.SOON and COMPILING in terminal.getvalue()


def banners(card):
    return str(card._page_frame)


def test_a_card_says_that_it_waits_for_the_compiler():
    compiled = Event()

    class Waiting(pgm.Engine):
        def start(self, query):
            with told_of_compiling():
                compiled.wait()
            return pgm.JunctionTree().start(query)

    card = pgm.show(pgm.example("lawn"), engine=Waiting())
    assert COMPILING in banners(card)
    compiled.set()
    card.wait()
    assert COMPILING not in banners(card)


def test_a_comparison_says_when_its_times_are_pythons(monkeypatch):
    lawn, engines = pgm.example("lawn"), [pgm.JunctionTree(), pgm.MeanField()]
    (fair := pgm.compare(lawn, engines=engines)).wait()
    job = dispatcher.Job("", "", (), seconds=np.inf)
    monkeypatch.setattr(Kernel, "__call__", lambda self, *given: self._interpret(job, *given))
    (unfair := pgm.compare(lawn, engines=engines)).wait()
    assert "fair times" in banners(unfair) and "fair times" not in banners(fair)


def test_a_short_script_leaves_its_kernels_compiled_for_the_next(tmp_path):
    script = """
import pgm_widgets as pgm
from pgm_widgets.core.waiting import this_thread
pair = pgm.GaussianMarkovNet([[2, -1], [-1, 2]], [3, 0], ["A", "B"])
mean = pgm.infer(pair, engine=pgm.MeanField())["A"].mean
print(round(mean, 3), this_thread.interpreted_calls > 0)
"""
    (tmp_path / "numba.py").write_text("raise SystemExit")  # The working folder must not count.
    settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), COMPILE_FIRST_VARIABLE: ""}

    def run():
        command = [sys.executable, "-P", "-c", script]
        return subprocess.check_output(command, env=settings, cwd=tmp_path, text=True).strip()

    assert run() == "2.0 True"
    while not any(tmp_path.rglob("*.nbc")):
        time.sleep(0.1)
    assert run() == "2.0 False"
