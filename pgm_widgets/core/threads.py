"""The one way to use more than one core.

Kernels release the GIL, so plain threads will do. numba's own `parallel=True` aborts the process
when two threads enter it at once, as two cards would.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import Any, TypeVar

from pgm_widgets.core.errors import PGMError

Piece = TypeVar("Piece")
Value = TypeVar("Value")

THREADS_VARIABLE = "PGM_WIDGETS_THREADS"
_chosen: int | None = None


def set_threads(count: int | None) -> None:
    """Use at most `count` threads for one computation. 1 turns threads off.

    None restores the default: the environment's `PGM_WIDGETS_THREADS`, or else every core that
    the process may use. The number of threads never changes a result.
    """
    global _chosen
    _chosen = None if count is None else _checked(count, "The number of threads")
    _forget()


@cache
def thread_count() -> int:
    """How many threads a computation may use, the caller's included."""
    if _chosen is not None:
        return _chosen
    if asked := os.environ.get(THREADS_VARIABLE):
        return _checked(asked, THREADS_VARIABLE)
    # Unlike the standard library, joblib heeds a container's CPU limit.
    from joblib import cpu_count

    return cpu_count()


def in_parallel(work: Callable[[Piece], Value], pieces: Sequence[Piece]) -> list[Value]:
    """`[work(piece) for piece in pieces]`, on as many threads as are allowed.

    So that threads change no result, cut the pieces by the size of the job alone, give each its
    own output and random stream, and combine them in order. Waking a thread takes about 50 µs.

    >>> in_parallel(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    if len(pieces) < 2 or thread_count() < 2:
        return [work(piece) for piece in pieces]
    values: list[Any] = [None] * len(pieces)
    untaken = iter(range(len(pieces)))

    def take_pieces() -> None:
        for number in untaken:
            values[number] = work(pieces[number])

    helpers = [_pool().submit(take_pieces) for _ in range(min(len(pieces), thread_count()) - 1)]
    try:
        take_pieces()
    finally:
        # After an error or Ctrl-C, no piece may begin, and none may still be writing.
        list(untaken)
        # A helper that has not begun may be queued behind this very call.
        begun = [helper for helper in helpers if not helper.cancel()]
        wait(begun)
    for helper in begun:
        helper.result()
    return values


def _checked(count: int | str, subject: str) -> int:
    if not str(count).strip().isdecimal() or int(count) < 1:
        raise PGMError(f"{subject} must be a whole number, 1 or more, not {count!r}.")
    return int(count)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, thread_count() - 1), thread_name_prefix="pgm-core")


def _forget() -> None:
    thread_count.cache_clear()
    _pool.cache_clear()


# A forked process has none of its parent's threads.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget)
