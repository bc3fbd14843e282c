"""Compiling into the disk cache in another process, which this file also is when it is run.

The compiler is Python, so a thread would halve the speed of all else. A process also outlives a
short script, whose next run then finds its kernels. It ends when its jobs are done.
"""

import atexit
import os
import pickle
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from subprocess import DEVNULL, Popen
from tempfile import TemporaryFile
from threading import Lock, Thread
from time import sleep
from typing import Any
from warnings import catch_warnings

from pgm_widgets.core.waiting import COMPILE_FIRST_VARIABLE


@dataclass
class Job:
    """A kernel, and the types to compile it for. Python has spent `seconds` in its place."""

    module: str
    name: str
    signature: tuple[Any, ...]
    seconds: float = 0.0
    # Whether a process has tried. If it failed, the caller compiles, and so sees the error.
    is_over: bool = False


class Lane:
    """Runs one process at a time, each on all the jobs that have gathered."""

    _is_served: bool

    def __init__(self, delay: float, niceness: int) -> None:
        self._delay, self._niceness = delay, niceness
        self._begin()
        atexit.register(self._leave_behind)
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._begin)

    def add(self, job: Job) -> None:
        with self._lock:
            self._waiting.append(job)
            if not self._is_served:
                self._is_served = True
                Thread(target=self._serve, name="pgm-compiler", daemon=True).start()

    def _begin(self) -> None:
        self._lock = Lock()
        self._is_served = False
        self._waiting: list[Job] = []

    def _serve(self) -> None:
        sleep(self._delay)
        while True:
            jobs, process = self._launch()
            if not jobs:
                return
            if process:
                process.wait()
            for job in jobs:
                job.is_over = True

    def _leave_behind(self) -> None:
        with catch_warnings(action="ignore", category=ResourceWarning):
            self._launch()

    def _launch(self) -> tuple[list[Job], "Popen[bytes] | None"]:
        with self._lock:
            jobs, self._waiting = sorted(self._waiting, key=lambda job: -job.seconds), []
            self._is_served = bool(jobs)
            with suppress(OSError):
                return jobs, _compiler(jobs, self._niceness) if jobs else None
            return jobs, None


# Most kernels can wait until the first answer is out. One that holds a job up gets a process of its
# own at once.
SOON, URGENT = Lane(delay=1.0, niceness=19), Lane(delay=0.0, niceness=0)


def _compiler(jobs: list[Job], niceness: int) -> "Popen[bytes]":
    # It must import this very copy of the package, and nothing from the working folder.
    path = os.pathsep.join([*filter(None, sys.path), str(Path(__file__).parents[3])])
    with TemporaryFile() as orders:
        pickle.dump([(job.module, job.name, job.signature) for job in jobs], orders)
        orders.seek(0)
        return Popen(
            [sys.executable, "-P", "-m", __name__, str(niceness)],
            stdin=orders,
            stdout=DEVNULL,
            stderr=DEVNULL,
            env=os.environ | {"PYTHONPATH": path, COMPILE_FIRST_VARIABLE: "1"},
            process_group=0,  # Ctrl-C is not meant for it.
        )


def _compile_orders(niceness: int) -> None:
    if hasattr(os, "nice"):
        os.nice(niceness)
    for module, name, signature in pickle.load(sys.stdin.buffer):
        kernel = getattr(import_module(module), name)
        if not kernel.is_on_disk(signature):
            kernel.compile(signature)


if __name__ == "__main__":
    _compile_orders(int(sys.argv[1]))
