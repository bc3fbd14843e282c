"""The memory budget."""

from collections.abc import Sequence
from math import prod
from pathlib import Path

import numpy as np
import psutil

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import TooLarge

# Asking the system costs more than a small query does.
ALWAYS_AFFORDABLE = 16 * 2**20
# The floats in one of Linux's huge pages. NumPy asks for those from twice this length.
_HUGE_PAGE = 2**18
# psutil reports the host's memory, not a container's: the files of cgroups v2 and v1.
_CGROUP = Path("/sys/fs/cgroup")
_CGROUP_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


def available_memory() -> int:
    """Bytes that this process could still allocate, within its container's limit."""
    available = psutil.virtual_memory().available
    for limit_file, usage_file, usage_key in _CGROUP_FILES:
        try:
            limit = int((_CGROUP / limit_file).read_text())
            usage = dict(line.split() for line in (_CGROUP / usage_file).read_text().splitlines())
        except (OSError, ValueError):
            continue
        available = min(available, limit - int(usage.get(usage_key, 0)))
    return available


def keep_freed_memory() -> None:
    """Have the C library reuse the megabytes that one query frees for the next.

    glibc hands them back to the system, which must clear them again, until the process has once
    freed a larger block. This block is never touched, so it takes no memory.
    """
    np.empty(ALWAYS_AFFORDABLE, np.uint8)


def empty_in_whole_pages(*shape: int) -> Floats:
    """`np.empty`, for an array that may be large, and whose first writing is much of the work.

    The ends of a large array otherwise lie in hundreds of small pages, each fetched by itself.

    >>> large = empty_in_whole_pages(700, 30, 30)
    >>> large.shape, large.ctypes.data % 2**21
    ((700, 30, 30), 0)
    """
    length = prod(shape)
    if length < 2 * _HUGE_PAGE:
        return np.empty(shape)
    room = np.empty(length + 2 * _HUGE_PAGE)
    start = -(room.ctypes.data // 8) % _HUGE_PAGE
    return room[start : start + length].reshape(shape)


def format_bytes(size: float) -> str:
    """
    >>> format_bytes(2.5e9)
    '2.5 GB'
    """
    for unit in ("bytes", "kB", "MB", "GB", "TB"):
        if size < 999.5:
            return f"{size:.3g} {unit}"
        size /= 1000
    return f"{size:.3g} PB"


def check_memory(
    work: str, size: float, budget: float | None = None, engines: Sequence[str] = ()
) -> None:
    """Raise `TooLarge` unless `size` bytes fit in `budget`: by default, half of what is free."""
    if budget is None:
        if size <= ALWAYS_AFFORDABLE:
            return
        budget = available_memory() / 2
    if size > budget:
        needs = f"{work} needs {format_bytes(size)}, and the budget is {format_bytes(budget)}."
        raise TooLarge(needs, size, engines)
