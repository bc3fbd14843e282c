"""Settings: frozen dataclasses whose fields are checked against their annotations."""

from collections.abc import Callable, Mapping
from dataclasses import Field, dataclass, field, fields, replace
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Any, Literal, Self, Union, get_args, get_origin, get_type_hints

from pgm_widgets.core.errors import SettingError, listing, suggestion

_KINDS: dict[Any, tuple[Any, str]] = {
    bool: (bool, "True or False"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    NoneType: (NoneType, "None"),
}


def setting(
    default: Any,
    help: str,
    *,
    at_least: float | None = None,
    above: float | None = None,
    at_most: float | None = None,
    below: float | None = None,
) -> Any:
    """A field with its range, and the sentence that the widget shows beside it."""
    limits = {"at_least": at_least, "above": above, "at_most": at_most, "below": below}
    limits = {name: limit for name, limit in limits.items() if limit is not None}
    return field(default=default, metadata={"help": help, **limits})


_type_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def setting_types(settings: type) -> dict[str, tuple[Any, ...]]:
    """For each field of a class of settings, the alternatives in its annotation."""
    return {name: _alternatives(hint) for name, hint in _type_hints(settings).items()}


def _alternatives(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


@dataclass(frozen=True, repr=False)
class Settings:
    """The base of engines and searches. Subclass it with `@dataclass(frozen=True, repr=False)`."""

    def __post_init__(self) -> None:
        for declared in fields(self):
            if (value := getattr(self, declared.name)) is declared.default:
                continue
            title = f"{type(self).__name__}'s {declared.name}"
            _check_type(title, value, _alternatives(_type_hints(type(self))[declared.name]))
            if isinstance(value, Real):
                _check_range(title, value, declared)

    def changed(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        values = ((declared, getattr(self, declared.name)) for declared in fields(self))
        return {
            declared.name: value
            for declared, value in values
            if not (isinstance(value, Real | str | tuple | None) and value == declared.default)
        }

    def with_settings(self, changes: Mapping[str, Any]) -> Self:
        """A copy with `changes`, whose names may come from a user."""
        known = [declared.name for declared in fields(self)]
        for name in changes.keys() - known:
            hint = suggestion(name, known)
            raise SettingError(f"{type(self).__name__} has no setting {name!r}.{hint}")
        return replace(self, **changes)

    def __repr__(self) -> str:
        changes = ", ".join(f"{name}={value!r}" for name, value in self.changed().items())
        return f"{type(self).__name__}({changes})"


def _check_type(title: str, value: Any, options: tuple[Any, ...]) -> None:
    expected: list[str] = []
    for option in options:
        if get_origin(option) is Literal:
            if isinstance(value, str) and value in get_args(option):
                return
            expected += map(repr, get_args(option))
        elif option in _KINDS:
            kind, words = _KINDS[option]
            if isinstance(value, kind) and isinstance(value, bool) == (option is bool):
                return
            expected.append(words)
        else:
            return  # Functions, sequences and models are for the subclass to check.
    raise SettingError(f"{title} must be {listing(expected, 'or')}, not {value!r}.")


def _check_range(title: str, value: Any, declared: Field[Any]) -> None:
    holds = {
        "at_least": lambda limit: value >= limit,
        "above": lambda limit: value > limit,
        "at_most": lambda limit: value <= limit,
        "below": lambda limit: value < limit,
    }
    for name, within in holds.items():
        if name in declared.metadata and not within(limit := declared.metadata[name]):
            raise SettingError(f"{title} must be {name.replace('_', ' ')} {limit}, not {value}.")
