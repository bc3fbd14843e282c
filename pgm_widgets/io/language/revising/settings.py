"""Revise the statements beside the model: evidence, engine, cases, positions and titles."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language import writing
from pgm_widgets.io.language.findings import (
    Placed,
    has_variable,
    name_of,
    read_findings,
    write_finding,
)
from pgm_widgets.io.language.reading import Setup, named_squares, read_engine, read_position
from pgm_widgets.io.language.revising.draft import Draft, row_indent, with_code, without_code
from pgm_widgets.io.language.statements import Mistake, Statement, indent_of
from pgm_widgets.models.base import Model
from pgm_widgets.models.squares import square_positions

S = TypeVar("S", bound=Statement)
K = TypeVar("K", bound=Hashable)


def _revise(
    draft: Draft,
    kind: type[S],
    wanted: Mapping[K, Any],
    said: Callable[[S], tuple[K, Any]],
    write: Callable[[K], str],
) -> None:
    """Make the statements of `kind` say `wanted`, with one statement for each key."""
    missing = dict(wanted)
    for statement in draft.each(kind):
        key, value = said(statement)
        if key not in missing:
            draft.remove([statement])
        elif missing.pop(key) != value:
            draft.replace(statement, [write(key)])
    draft.add(list(map(write, missing)))


def revise_meta(draft: Draft, model: Model) -> None:
    positions = model.meta.positions
    _revise(
        draft,
        say.Position,
        {name: tuple(own) for name, own in positions.items() if has_variable(model, name)},
        lambda own: (name_of(model, own.variable), read_position(own)),
        lambda name: writing.position_line(model, name),
    )
    named = named_squares(draft.script)
    _revise(
        draft,
        say.FactorPosition,
        square_positions(model),
        lambda own: (named[own], read_position(own)),
        lambda square: writing.square_line(model, square),
    )
    labels = writing.labels(model)
    _revise(
        draft,
        say.Label,
        labels,
        lambda own: ((own.keyword, own.variable and name_of(model, own.variable)), own.text.text),
        lambda key: writing.label_line(model, *key, labels[key]),
    )


def revise_setup(draft: Draft, model: Model, setup: Setup) -> None:
    _revise_findings(draft, model, say.Observation, "observe ", setup.evidence)
    _revise_findings(draft, model, say.Intervention, "do ", setup.interventions)
    _revise(
        draft,
        say.Steps,
        {"steps": setup.steps} if setup.steps else {},
        lambda own: ("steps", int(own.count.text)),
        lambda _: f"steps {setup.steps}",
    )
    has_task = setup.task != "marginals" or any(
        own.name.text == "marginals" for own in draft.each(say.TaskChoice)
    )
    _revise(
        draft,
        say.TaskChoice,
        {"task": (setup.task, setup.over or ())} if has_task else {},
        lambda own: ("task", (own.name.text, tuple(name_of(model, word) for word in own.over))),
        lambda _: writing.task_line(model, setup),
    )
    engines = {"infer": setup.engine} if setup.engine else {}
    _revise(
        draft,
        say.Infer,
        engines,
        lambda own: ("infer", read_engine(own)),
        lambda key: writing.engine_line(engines[key]),
    )
    cases = dict(setup.cases)
    for case in draft.each(say.Case):
        if case.name.text in cases:
            _revise_case(draft, model, case, cases.pop(case.name.text))
        else:
            draft.remove([case])
    draft.add([line for case in cases.items() for line in writing.case_lines(model, *case)])


def _differences(
    model: Model, findings: list[Placed], wanted: Mapping[str, Any]
) -> tuple[list[tuple[Placed, str]], list[str]]:
    """Each wrong finding with what to put in its place, if anything; and the new findings."""
    groups: dict[str, list[Placed]] = {}
    for placed in findings:
        groups.setdefault(name_of(model, placed[2].variable), []).append(placed)
    changes = []
    for name, group in groups.items():
        if name not in wanted:
            changes += [(placed, "") for placed in group]
        elif _said(model, name, group) != write_finding(model, name, wanted[name]):
            changes.append((group[0], writing.finding_line(model, "", name, wanted[name])))
            changes += [(placed, "") for placed in group[1:]]
    new = [writing.finding_line(model, "", *own) for own in wanted.items() if own[0] not in groups]
    return changes, new


def _said(model: Model, name: str, group: list[Placed]) -> str | None:
    try:
        return write_finding(model, name, read_findings(model, group)[name])
    except Mistake:
        return None


def _revise_findings(
    draft: Draft,
    model: Model,
    kind: type[say.Observation | say.Intervention],
    keyword: str,
    wanted: Mapping[str, Any],
) -> None:
    statements: list[Any] = draft.each(kind)
    changes, new = _differences(model, [(own, 0, own.finding) for own in statements], wanted)
    for (statement, _, _), text in changes:
        draft.replace(statement, [keyword + text] if text else [])
    draft.add([keyword + text for text in new])


def _revise_case(draft: Draft, model: Model, case: say.Case, wanted: Mapping[str, Any]) -> None:
    changes, new = _differences(model, [(case, *own) for own in case.findings.items()], wanted)
    lines = [[line] for line in case.lines]
    for (_, at, _), text in changes:
        line = case.lines[at]
        lines[at] = [with_code(line, indent_of(line) + text)] if text else without_code(line)
    lines.append([row_indent(case) + text for text in new])
    draft.edit(case, [line for own in lines for line in own])
