"""The one way in which kernels are compiled.

A kernel must also work as plain Python, which answers small jobs until it has been compiled.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from pgm_widgets.core.compiling.dispatcher import Kernel

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that there are no infinities, and log(0) is one.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` when it is used, keep it on disk, and release the GIL while it runs."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, so that its arrays need no reference counts."""
    return _cached(function, _nrt=False)


def subroutine(function: Function) -> Function:
    """Compile a function that only other kernels call, which is quicker than making a `kernel`."""
    return _compiled(function, no_cpython_wrapper=True)


def inner_loop(function: Function) -> Function:
    """A `subroutine` that allocates nothing, so that its arrays need no reference counts."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False)


def innermost(function: Function) -> Function:
    """An `inner_loop` so short that passing it tuples of arrays would cost more than its work."""
    return _compiled(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)


def inlined(function: Function) -> Function:
    """Paste a function into the kernels that call it. Only so can an `inner_loop` get a view."""
    return _compiled(function, inline="always")


def _compiled(function: Function, **options: Any) -> Function:
    return cast(Any, numba).njit(**_OPTIONS, **options)(function)


def _cached(function: Function, **options: Any) -> Function:
    return cast(Function, Kernel(function, _OPTIONS | options))
