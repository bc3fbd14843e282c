"""Making the arrays of a model or a plan unwritable."""

from dataclasses import is_dataclass
from functools import cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Held = TypeVar("Held")


def frozen(held: Held) -> Held:
    """`held`, with its arrays made read-only, also inside tuples, lists, dicts and dataclasses."""
    if isinstance(held, np.ndarray):
        held.setflags(write=False)
        return held
    parts: Any = ()
    if isinstance(held, tuple | list):
        if hasattr(held, "_fields"):
            kind: type = type(held)
            _share_kernels(kind)
        # A model's millions of names need no visit.
        parts = held if hasattr(held, "_fields") or not _is_names(held) else ()
    elif isinstance(held, dict):
        parts = held.values()
    elif is_dataclass(held):
        parts = getattr(held, "__dict__", {}).values()
    for part in parts:
        frozen(part)
    return held


def writable(array: NDArray[Any]) -> NDArray[Any]:
    """A frozen array as a kernel takes it on its own: numba would compile for it once more."""
    return array.copy()


def _is_names(items: Any) -> bool:
    return all(type(item) is str for item in items[:1] + items[-1:])


@cache
def _share_kernels(kind: type) -> None:
    """Have numba type this kind of named tuple alike, whether its arrays are writable or not.

    Otherwise each kernel would be compiled once for a model's own arrays, and again for every mix
    of those and derived ones.
    """
    from numba import types
    from numba.extending import typeof_impl

    def type_of(bundle: Any, context: Any) -> Any:
        members = [typeof_impl(member, context) for member in bundle]
        if any(member is None for member in members):
            return None
        writable = [m.copy(readonly=False) if isinstance(m, types.Array) else m for m in members]
        return types.BaseTuple.from_types(writable, kind)

    typeof_impl.register(kind)(type_of)
