"""Checks of plain arguments."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

from pgm_widgets.core.errors import SettingError


def require_count(name: str, value: Any, at_least: int = 0) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise SettingError(f"{name} must be a whole number from {at_least}, not {value!r}.")


def listed(option: str, given: Any) -> list[Any]:
    """The items of an option that takes a list, for which one name or None may stand."""
    if isinstance(given, str | None):
        return [] if given is None else [given]
    if not isinstance(given, Iterable):
        raise SettingError(f"{option} takes a list, not {given!r}.")
    return list(given)
