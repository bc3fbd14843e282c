"""Independent jobs, on any `concurrent.futures` executor."""

from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, wait
from typing import Any

import numpy as np

from pgm_widgets.core.errors import SettingError
from pgm_widgets.core.run import Pausing, Run, Script, Value, completed

_POLL_SECONDS = 0.02


def seeds(seed: int | None, count: int) -> list[np.random.SeedSequence]:
    """A seed per job, so that results do not depend on where or when each job runs."""
    return [np.random.SeedSequence(seed, spawn_key=(job,)) for job in range(count)]


def _whole(work: Callable[..., Generator[Any, None, Value]], *arguments: Any) -> Value:
    return completed(work(*arguments))


def outcomes(
    executor: Any, work: Callable[..., Generator[Any, None, Value]], jobs: Iterable[tuple[Any, ...]]
) -> Generator[Value | None, None, None]:
    """What `work(*job)` returns for each job, in order, with None wherever the caller may pause.

    Without an executor, the jobs run here. Those that have not begun are cancelled on Ctrl-C.
    """
    if executor is None:
        for job in jobs:
            steps = work(*job)
            try:
                while True:
                    next(steps)
                    yield None
            except StopIteration as end:
                yield end.value
        return
    # A Dask client is no executor, but has one.
    executor = executor.get_executor(pure=False) if hasattr(executor, "get_executor") else executor
    if not hasattr(executor, "submit"):
        raise SettingError(f"executor takes a concurrent.futures executor, not {executor!r}.")
    futures: list[Future[Value]] = [executor.submit(_whole, work, *job) for job in jobs]
    try:
        for future in futures:
            while not wait([future], _POLL_SECONDS).done:
                yield None
            yield future.result()
    finally:
        for future in futures:
            future.cancel()


class JobsRun(Run[list[Value]]):
    """The `outcomes` of some jobs, as a run that can show its progress."""

    def __init__(
        self, executor: Any, work: Callable[..., Pausing[Value]], jobs: Sequence[tuple[Any, ...]]
    ) -> None:
        self._outcomes, self._jobs = outcomes(executor, work, jobs), len(jobs)
        self._values: list[Value] = []

    @property
    def progress(self) -> float:
        return len(self._values) / self._jobs

    def script(self) -> Script:
        for value in self._outcomes:
            if value is not None:
                self._values.append(value)
            yield None

    def result(self) -> list[Value]:
        return list(self._values)
