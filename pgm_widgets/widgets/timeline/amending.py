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
            findings[:] = [None] * len(findings)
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
        steps = list(enumerate(zip_longest(before.get(name, ()), after.get(name, ()))))
        changed = {at(name, step): new for step, (old, new) in steps if old != new}
        afresh = {name: None} | {at(name, step): new for step, (_, new) in steps if new is not None}
        changes |= afresh if len(afresh) < len(changed) else changed
    return changes
