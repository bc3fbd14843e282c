"""Revise the statements beside the model: evidence, engine, cases, positions and titles."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from pgm_widgets.io.language import statements as say
from pgm_widgets.io.language import writing
from pgm_widgets.io.language.findings import Placed, name_of, placed, read_findings
from pgm_widgets.io.language.notations import Notation
from pgm_widgets.io.language.reading import Setup, named_squares, read_engine, read_position
from pgm_widgets.io.language.revising.revision import Revision, row_indent, with_code, without_code
from pgm_widgets.io.language.roles import names_by_role, role_lines
from pgm_widgets.io.language.statements import Mistake, indent_of
from pgm_widgets.models.squares import square_positions


def revise_meta(revision: Revision, notation: Notation) -> None:
    model = notation.model
    revision.align(
        say.Position,
        writing.positions(model),
        lambda old: (name_of(model, old.variable), read_position(old)),
        partial(writing.position_line, notation),
    )
    named = named_squares(revision.script)
    revision.align(
        say.FactorPosition,
        square_positions(model),
        lambda old: (named[old], read_position(old)),
        partial(writing.square_line, notation),
    )
    revision.align(
        say.Label,
        writing.labels(model),
        lambda old: ((old.keyword, old.variable and name_of(model, old.variable)), old.text.text),
        partial(writing.label_line, notation),
    )
    _revise_roles(revision, names_by_role(model))


def _revise_roles(revision: Revision, wanted: Mapping[str, Sequence[str]]) -> None:
    missing = dict(wanted)
    for statement in revision.each(say.Role):
        role, listed = statement.keyword, [word.full for word in statement.variables]
        kept = [name for name in listed if name in wanted.get(role, ())]
        missing[role] = [name for name in missing.get(role, ()) if name not in kept]
        if kept != listed:
            revision.replace(statement, role_lines({role: kept}))
    revision.add(role_lines(missing))


def revise_setup(revision: Revision, notation: Notation, setup: Setup) -> None:
    for kind, keyword, wanted in (
        (say.Observation, "observe ", setup.evidence),
        (say.Intervention, "do ", setup.interventions),
    ):
        changes, new = _differences(notation, placed(revision.each(kind)), wanted)
        for (statement, _, _), text in changes:
            revision.replace(statement, [keyword + text] if text else [])
        revision.add([keyword + text for text in new])
    revision.align_one(say.Steps, setup.steps, lambda old: int(old.count.text), "steps {}".format)
    revision.align_one(say.Times, setup.times, lambda old: old.labels, writing.times_line)
    stated = [old.name.text for old in revision.each(say.TaskChoice)]
    has_task = setup.task != "marginals" or "marginals" in stated
    revision.align_one(
        say.TaskChoice,
        (setup.task, *(setup.over or ())) if has_task else None,
        lambda old: (old.name.text, *(name_of(notation.model, word) for word in old.over)),
        lambda _: writing.task_line(notation, setup),
    )
    revision.align_one(say.Infer, setup.engine, read_engine, writing.engine_line)
    cases = dict(setup.cases)
    for case in revision.each(say.Case):
        if case.name.text in cases:
            _revise_case(revision, notation, case, cases.pop(case.name.text))
        else:
            revision.remove([case])
    revision.add([line for case in cases.items() for line in writing.case_lines(notation, *case)])


def _differences(
    notation: Notation, findings: list[Placed], wanted: Mapping[str, Any]
) -> tuple[list[tuple[Placed, str]], list[str]]:
    """Each wrong finding with what to put in its place, if anything; and the new findings."""
    model = notation.model
    groups: dict[str, list[Placed]] = {}
    for finding in findings:
        groups.setdefault(name_of(model, finding[2].variable), []).append(finding)
    texts = {name: writing.finding_text(notation, name, value) for name, value in wanted.items()}
    changes = []
    for name, group in groups.items():
        text = texts.pop(name, "")
        if not text or _said(notation, name, group) != text:
            changes += [(group[0], text), *((finding, "") for finding in group[1:])]
    return changes, list(texts.values())


def _said(notation: Notation, name: str, group: list[Placed]) -> str | None:
    try:
        return writing.finding_text(notation, name, read_findings(notation.model, group)[name])
    except Mistake:
        return None


def _revise_case(
    revision: Revision, notation: Notation, case: say.Case, wanted: Mapping[str, Any]
) -> None:
    changes, new = _differences(notation, placed([case]), wanted)
    lines = [[line] for line in case.lines]
    for (_, at, _), text in changes:
        line = case.lines[at]
        lines[at] = [with_code(line, indent_of(line) + text)] if text else without_code(line)
    lines.append([row_indent(case) + text for text in new])
    revision.edit(case, [line for group in lines for line in group])
