"""`observe=`: findings laid over a series, so that a call keeps its data and their dates."""

from collections.abc import Mapping
from itertools import zip_longest
from typing import Any

from pgm_widgets.core.errors import SettingError
from pgm_widgets.io.language.findings import checked_name
from pgm_widgets.models.temporal.base import TemporalModel, at, checked_steps, split_step

Findings = Mapping[str, list[Any]]


def amended(model: TemporalModel, evidence: Findings, changes: Any) -> Findings:
    """`changes` has findings by names like "State[3]". None retracts one, or a whole variable's."""
    if not isinstance(changes, Mapping):
        raise SettingError("observe= takes findings by step, as in {'State[3]': 'calm'}.")
    lists = {name: list(findings) for name, findings in evidence.items()}
    for key, finding in sorted(changes.items(), key=lambda item: item[0] not in model.variables):
        name, step = (key, None) if key in model.variables else split_step(str(key))
        findings = lists.setdefault(checked_name(model, name), [])
        if step is None and finding is None:
            del lists[name]
        elif step is None or not step.isdecimal():
            raise SettingError(f"In observe=, {key} must name a step, as in {at(name, 3)}.")
        else:
            findings += [None] * (checked_steps(int(step), 0) + 1 - len(findings))
            findings[int(step)] = finding
    return lists


def amendments(before: Findings, after: Findings) -> dict[str, Any]:
    """The fewest changes that lead from one to the other.

    >>> amendments({"A": ["x", "y"], "B": ["x", "x"]}, {"A": ["x", None, "y"]})
    {'A[1]': None, 'A[2]': 'y', 'B': None}
    """
    changes: dict[str, Any] = {}
    for name in {**before, **after}:
        old, new = before.get(name, []), after.get(name, [])
        ways = [{name: None} | _by_step(name, [], new)]
        if len(new) >= len(old):
            ways.insert(0, _by_step(name, old, new))
        changes.update(min(ways, key=lambda way: len(way)))
    return changes


def _by_step(name: str, old: list[Any], new: list[Any]) -> dict[str, Any]:
    """A new last step is named even if it has no finding, so that the list gets its length."""
    return {
        at(name, step): now
        for step, (was, now) in enumerate(zip_longest(old, new))
        if was != now or len(old) <= step == len(new) - 1
    }
