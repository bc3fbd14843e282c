"""Checks of plain arguments."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, wraps
from inspect import signature, unwrap
from numbers import Integral
from typing import Any, ParamSpec, TypeVar

from pgm_widgets.core.errors import SettingError, suggestion

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
# The options that a user gave, by name.
Options = Mapping[str, Any]
# Those that overrule how a file of data is read.
FILE_OPTIONS = ("separator", "encoding", "sheet")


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


def suggests_options(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Answer a misspelt keyword with the nearest one, as Python does only from 3.13 on."""
    known = signature(function).parameters.keys()

    @wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if keywords and not keywords.keys() <= known:
            split(keywords, tuple(known))
        try:
            return function(*arguments, **keywords)
        except SystemError as error:
            # numba wraps a Ctrl-C that Python hears while a kernel hands back its arrays.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            if isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise

    return checked


def options_given(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Of a call's `locals()`, the keyword-only arguments that are not at their defaults.

    Public functions spell their options out, for Shift+Tab. Only those that were given are handed
    on, so that one which does not apply to the model can be refused.
    """
    return {
        name: value
        for name, default in _option_defaults(function)
        if not (type(value := arguments[name]) is type(default) and value == default)
    }


@cache
def _option_defaults(function: Callable[..., Any]) -> tuple[tuple[str, Any], ...]:
    return tuple((unwrap(function).__kwdefaults__ or {}).items())


def split(given: Mapping[str, Any], *groups: tuple[str, ...]) -> list[dict[str, Any]]:
    """The keyword arguments of each group of names. Any other keyword is refused."""
    if not given:
        return [{} for _ in groups]
    known = [name for group in groups for name in group]
    for name in given:
        if name not in known:
            raise SettingError(f"There is no option {name!r}.{suggestion(name, known)}")
    return [{name: given[name] for name in group if name in given} for group in groups]


def is_panel(options: Options) -> bool:
    """Whether data that come without a model are said to be sequences."""
    return options.get("sequences") is not None or options.get("time") is not None
