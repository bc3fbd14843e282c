"""Running a kernel's own source in Python, with the arithmetic that it has when compiled.

Compiled code widens small integers before it adds or multiplies them, where NumPy would overflow.
It gives inf or NaN for 1/0 and log(0), where Python would raise.
"""

import math
from collections.abc import Callable
from functools import cache, partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba.core.dispatcher import Dispatcher

_INTEGER_TYPES = {np.dtype(code).type for code in np.typecodes["AllInteger"]} - {np.int64}


def interpret(kernel: Dispatcher, arguments: tuple[Any, ...]) -> Any:
    with np.errstate(all="ignore"):
        answer = _in_python(kernel)(*_mapped(_going_in, arguments))
    return _mapped(_coming_out, answer)


def entries(value: Any) -> int:
    """The entries of all arrays among some arguments."""
    return sum(map(entries, value)) if isinstance(value, tuple) else getattr(value, "size", 0)


def code_size(kernel: Dispatcher) -> int:
    """The bytes of bytecode in a kernel, and in all that it calls."""
    found, waiting = set(), {kernel}
    while waiting:
        found.add(one := waiting.pop())
        used = map(one.py_func.__globals__.get, _names(one.py_func.__code__))
        waiting |= {value for value in used if isinstance(value, Dispatcher)} - found
    return sum(len(one.py_func.__code__.co_code) for one in found)


@cache
def _in_python(compiled: Dispatcher) -> Callable[..., Any]:
    source = compiled.py_func
    scope = {"__builtins__": source.__builtins__, "float": np.float64}
    function = FunctionType(_with_numpy_floats(source.__code__), scope, None, source.__defaults__)
    for name in _names(source.__code__) & source.__globals__.keys():
        value = source.__globals__[name]
        scope[name] = function if value is compiled else _stand_in(value)
    return function


def _names(code: CodeType) -> set[str]:
    inner = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*inner)


def _with_numpy_floats(constant: Any) -> Any:
    if isinstance(constant, CodeType):
        return constant.replace(co_consts=_mapped(_with_numpy_floats, constant.co_consts))
    return _going_in(constant)


def _stand_in(value: Any) -> Any:
    """What a kernel finds under a global name."""
    if isinstance(value, Dispatcher):
        return _in_python(value)
    if isinstance(value, ModuleType):
        return _Module(value)
    if isinstance(value, type) and value in _INTEGER_TYPES:
        return _plain_cast(value)
    if getattr(value, "__self__", None) is math and value.__name__ in _OUT_OF_RANGE:
        return _never_raising(value)
    return getattr(value, "in_python", None) or _mapped(_going_in, value)


class _Module:
    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, found := _stand_in(getattr(self._module, name)))
        return found


def _plain_cast(kind: type) -> Callable[[Any], int]:
    """As a cast, `np.uint64` only helps the compiler. NumPy still takes this as a dtype."""
    cast: Any = partial(int)
    cast.dtype = np.dtype(kind)
    return cast


_OUT_OF_RANGE: dict[str, Callable[[float], float]] = {
    "lgamma": lambda _: np.float64(np.inf),
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "log2", "sqrt")},
}


def _never_raising(function: Callable[[float], float]) -> Callable[[float], float]:
    def call(number: float) -> float:
        try:
            return np.float64(function(number))
        except (ValueError, OverflowError):
            return _OUT_OF_RANGE[function.__name__](number)

    return call


class _Widening(np.ndarray[Any, Any]):
    """An array of small or unsigned integers, whose entries come out as Python's own."""

    def __getitem__(self, index: Any) -> Any:
        found = np.ndarray.__getitem__(self, index)
        return int(found) if isinstance(found, np.integer) else found

    def __iter__(self) -> Any:
        return (self[index] for index in range(len(self)))


def _going_in(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind in "iu" and value.dtype != np.int64:
        return value.view(_Widening)
    if isinstance(value, np.integer):
        return int(value)
    return np.float64(value) if isinstance(value, float) else value


def _coming_out(value: Any) -> Any:
    if isinstance(value, _Widening):
        return value.view(np.ndarray)
    return value.item() if isinstance(value, np.generic) else value


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if not isinstance(value, tuple | list):
        return change(value)
    members = [_mapped(change, member) for member in value]
    return getattr(value, "_make", type(value))(members)
