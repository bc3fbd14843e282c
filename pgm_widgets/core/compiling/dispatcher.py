"""What a call of a kernel does when the process has no machine code for its arguments' types.

Code that is on disk is loaded. Otherwise Python answers a small job at once, while another process
compiles the kernel. A large job waits for the compiler, and so does one that a short kernel holds
up, as that is over sooner than a process starts. Loaded code is called directly.
"""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from time import perf_counter
from typing import Any

from numba.core.registry import CPUDispatcher

from pgm_widgets.core.compiling.background import SOON, URGENT, Job
from pgm_widgets.core.compiling.cache import DiskCache, fingerprint
from pgm_widgets.core.compiling.interpreter import code_size, entries, interpret
from pgm_widgets.core.waiting import COMPILE_FIRST_VARIABLE, this_thread, told_of_compiling

# A job is small if its arrays have no more entries than this: about a second's work for Python.
_SMALL = 500_000
# After Python has spent so many seconds on a kernel, it goes ahead of the others; after so many,
# the other process is given up on.
_URGENT_AFTER, _PATIENCE = 0.1, 30.0
# A kernel with so many bytes of bytecode compiles in about a second.
_SHORT = 3000


class Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        # numba notices changes to a kernel's own file only, and would go on running an old copy of
        # a callee after an upgrade. It names its cache by this, so the name takes in the imports.
        function.__qualname__ += f"_{fingerprint(Path(function.__code__.co_filename))}"
        super().__init__(function, targetoptions={"nopython": True, **options})
        self._jobs: dict[tuple[Any, ...], Job] = {}
        # numba raises this if it can write to no folder. Each process then compiles for itself.
        with suppress(RuntimeError):
            self._cache = DiskCache(function)

    def is_on_disk(self, signature: tuple[Any, ...]) -> bool:
        return isinstance(self._cache, DiskCache) and self._cache.holds(signature, self.targetctx)

    @cached_property
    def _patience(self) -> float:
        """The seconds that Python may spend in this kernel's place, before it is compiled here."""
        return _URGENT_AFTER if code_size(self) <= _SHORT else _PATIENCE

    def _compile_for_args(self, *arguments: Any) -> Callable[..., Any]:
        """numba's hook: it calls what this returns, with the same arguments."""
        compiled = partial(super()._compile_for_args, *arguments)  # type: ignore[misc]
        if os.environ.get(COMPILE_FIRST_VARIABLE):
            return compiled()
        signature = tuple(map(self.typeof_pyval, arguments))
        job = self._jobs.get(signature)
        is_small = isinstance(self._cache, DiskCache) and entries(arguments) <= _SMALL
        if job and is_small and not job.is_over and job.seconds < self._patience:
            return partial(self._interpret, job)
        if self.is_on_disk(signature):
            return compiled()
        if is_small and not job:
            job = self._jobs[signature] = Job(self.__module__, self.py_func.__name__, signature)
            SOON.add(job)
            return partial(self._interpret, job)
        with told_of_compiling():
            return compiled()

    def _interpret(self, job: Job, *arguments: Any) -> Any:
        this_thread.interpreted_calls += 1
        began, before = perf_counter(), job.seconds
        answer = interpret(self, arguments)
        job.seconds += perf_counter() - began
        if before < _URGENT_AFTER <= job.seconds < self._patience:
            URGENT.add(job)
        return answer
