"""The one way in which kernels are compiled."""

from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would assume that there are no infinities, and log(0) is one.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
}
_INTERNAL = _OPTIONS | {"cache": False, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, keep it on disk, and release the GIL while it runs.

    numba's cache notices edits to a kernel's own file only. After editing a kernel that another
    file's kernels call, touch that file too.
    """
    return cast(Function, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing, so that its arrays need no reference counts."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only other kernels call, which is quicker than making a `kernel`."""
    return cast(Function, numba.njit(**_INTERNAL)(function))


def inner_loop(function: Function) -> Function:
    """A `subroutine` that allocates nothing, so that its arrays need no reference counts."""
    return cast(Function, numba.njit(**_INTERNAL, _nrt=False)(function))


def innermost(function: Function) -> Function:
    """An `inner_loop` so short that passing it tuples of arrays would cost more than its work."""
    return cast(Function, numba.njit(**_INTERNAL, _nrt=False, forceinline=True)(function))


def inlined(function: Function) -> Function:
    """Paste a function into the kernels that call it. Only so can an `inner_loop` get a view."""
    return cast(Function, numba.njit(inline="always")(function))


@cache
def interpreted(compiled: Function) -> Function:
    """The same code run by Python, which answers a tiny model before the compiler has finished."""
    source = cast(Any, compiled).py_func
    scope = dict(source.__globals__)
    for name in source.__code__.co_names:
        if is_jitted(scope.get(name)):
            scope[name] = interpreted(scope[name])
    return cast(Function, FunctionType(source.__code__, scope, source.__name__))
