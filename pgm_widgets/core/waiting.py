"""While a user waits for a run: Ctrl-C, a progress bar, and word of the compiler."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from threading import current_thread, local, main_thread
from typing import Any, Protocol

# Set where notebooks run unattended, so that their outputs do not depend on how long things take.
BATCH_VARIABLE = "PGM_WIDGETS_BATCH"
# Set to have every job wait for compiled code, so that Python never stands in for it.
COMPILE_FIRST_VARIABLE = "PGM_WIDGETS_COMPILE_FIRST"
COMPILING = "Compiling the code for this kind of job. That takes some seconds, on first use only."


class _ThisThread(local):
    # How many calls of kernels Python has answered, as they were not yet compiled.
    interpreted_calls = 0
    # What tells the user, for as long as it is entered, that the thread waits for the compiler.
    compiling_notice: Callable[[], AbstractContextManager[Any]] | None = None


this_thread = _ThisThread()


class Unfinished(Protocol):
    @property
    def done(self) -> bool: ...

    @property
    def progress(self) -> float | None: ...

    def work(self, seconds: float) -> None: ...


@contextmanager
def interrupts_held() -> Iterator[list[int]]:
    """Note Ctrl-C in a list, and act on it after the block. A second one does not wait."""
    heard: list[int] = []
    if current_thread() is not main_thread() or not callable(signal.getsignal(signal.SIGINT)):
        yield heard
        return

    def hear(number: int, frame: object) -> None:
        if heard:
            heard.clear()
            raise KeyboardInterrupt
        heard.append(number)

    usual = signal.signal(signal.SIGINT, hear)
    try:
        yield heard
    finally:
        signal.signal(signal.SIGINT, usual)
        if heard:
            signal.raise_signal(signal.SIGINT)


def with_progress_bar(run: Unfinished) -> None:
    """Drive `run` to its end."""
    layout = "working: {elapsed}" if run.progress is None else "{percentage:3.0f}%{bar}{elapsed}"
    with _bar(layout + " {desc}") as bar:
        while not run.done:
            calls = this_thread.interpreted_calls
            run.work(0.1)
            bar.desc = COMPILING if this_thread.interpreted_calls > calls else ""
            bar.update(min(run.progress or 0.0, 1.0) - bar.n)


def told_of_compiling() -> AbstractContextManager[Any]:
    if notice := this_thread.compiling_notice:
        return notice()
    return _bar(COMPILING) if current_thread() is main_thread() else nullcontext()


@contextmanager
def _bar(layout: str) -> Iterator[Any]:
    from tqdm.auto import tqdm

    # None keeps the bar out of logs and pipes.
    disable = BATCH_VARIABLE in os.environ or None
    with tqdm(total=1.0, leave=False, bar_format=layout, disable=disable) as bar:
        try:
            yield bar
        finally:
            bar.n = 1.0  # A notebook leaves on show any bar that is not full.
