"""A cache for the parts of a result that are worked out when they are first read."""

from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class Remembered(Generic[Value]):
    """`function` with its values kept. Unlike `lru_cache`, it pickles, and is quick to make."""

    def __init__(self, function: Callable[..., Value], latest_only: bool = False) -> None:
        self._function, self._latest_only = function, latest_only
        self._values: dict[Hashable, Value] = {}

    def __call__(self, *arguments: Hashable) -> Value:
        values = self._values
        if arguments not in values:
            if self._latest_only:
                values = self._values = {}
            values[arguments] = self._function(*arguments)
        return values[arguments]

    def __reduce__(self) -> tuple[Any, ...]:
        return Remembered, (self._function, self._latest_only)
