"""Finding the parts that plug into a card."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import TypeVar

Found = TypeVar("Found")


@cache
def modules_of(package: ModuleType) -> tuple[ModuleType, ...]:
    """Import every module of a package."""
    entries = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return tuple(import_module(entry.name) for entry in entries)


def subclasses_in(package: ModuleType, base: type[Found]) -> list[type[Found]]:
    return [
        own
        for module in modules_of(package)
        for own in vars(module).values()
        if isinstance(own, type) and issubclass(own, base) and own.__module__ == module.__name__
    ]
