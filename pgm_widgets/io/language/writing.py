"""From a model and its setup to a text. The model's own statements come from its notation."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from pgm_widgets.core.errors import SettingError
from pgm_widgets.inference.catalog import STATIC_ENGINES, TEMPORAL_ENGINES, engine_class
from pgm_widgets.inference.engine import Engine
from pgm_widgets.io.language.declarations import declaration_lines
from pgm_widgets.io.language.findings import has_variable, write_finding
from pgm_widgets.io.language.notations import Notation, coefficient_line, notation_of
from pgm_widgets.io.language.reading import Setup
from pgm_widgets.io.language.roles import (
    confounded_lines,
    confounded_pairs,
    names_by_role,
    role_lines,
)
from pgm_widgets.io.language.statements import INDENT
from pgm_widgets.io.language.words import quote, spell, write_cells
from pgm_widgets.models.base import Model
from pgm_widgets.models.squares import Square, square_positions

Point = tuple[float, float]
# "title" or "comment", and its variable, or None for the whole model.
LabelKey = tuple[str, str | None]
_DAY = re.compile(r"\d+(-\d+)+")


def write(model: Model, setup: Setup) -> str:
    notation = notation_of(model)
    tables = [*map(notation.table_lines, notation.entries()), *notation.formulas()]
    tables.append([coefficient_line(*given) for given in notation.coefficients().items()])
    texts = [(key[1], label_line(notation, key, text)) for key, text in labels(model).items()]
    sections = [
        [line for name, line in texts if name is None],
        [
            *([] if notation.is_evident() else [f"model {notation.name}"]),
            *filter(None, [notation.grid_line()]),
            *declaration_lines(notation.declarations().items(), notation.kinds()),
            *notation.link_lines(notation.links()),
            *confounded_lines(confounded_pairs(model)),
            *role_lines(names_by_role(model)),
        ],
        [line for lines in tables for line in lines],
        [
            *(f"observe {finding_text(notation, *given)}" for given in setup.evidence.items()),
            *(f"do {finding_text(notation, *given)}" for given in setup.interventions.items()),
            *([f"steps {setup.steps}"] if setup.steps else []),
            *([task_line(notation, setup)] if setup.task != "marginals" else []),
            *([engine_line(setup.engine)] if setup.engine else []),
            *([times_line(setup.times)] if setup.times else []),
        ],
        [line for case in setup.cases.items() for line in case_lines(notation, *case)],
        [line for name, line in texts if name is not None],
        [position_line(notation, *placed) for placed in positions(model).items()],
        [square_line(notation, *placed) for placed in square_positions(model).items()],
    ]
    return "\n".join("\n".join(section) + "\n" for section in sections if section)


def labels(model: Model) -> dict[LabelKey, str]:
    meta = model.meta
    return {
        (keyword, name): text
        for keyword, texts in (
            ("title", [(None, meta.title), *meta.titles.items()]),
            ("comment", [(None, meta.comment), *meta.comments.items()]),
        )
        for name, text in texts
        if text and (name is None or has_variable(model, name))
    }


def positions(model: Model) -> dict[str, Point]:
    given = model.meta.positions.items()
    return {name: (x, y) for name, (x, y) in given if has_variable(model, name)}


def label_line(notation: Notation, key: LabelKey, text: str) -> str:
    keyword, name = key
    owner = "" if name is None else f"{notation.plain_reference(name)} = "
    return f"{keyword} {owner}{quote(text)}"


def position_line(notation: Notation, name: str, point: Point) -> str:
    return f"position {notation.plain_reference(name)} = {write_cells(point)}"


def square_line(notation: Notation, square: Square, point: Point) -> str:
    scope = ", ".join(map(notation.plain_reference, square[0]))
    return f"position factor({scope}) = {write_cells(point)}"


def finding_text(notation: Notation, name: str, finding: Any) -> str:
    return f"{notation.plain_reference(name)} = {write_finding(notation.model, name, finding)}"


def case_lines(notation: Notation, name: str, evidence: Mapping[str, Any]) -> list[str]:
    findings = (INDENT + finding_text(notation, *given) for given in evidence.items())
    return [f"case {spell(name)}:", *findings]


def task_line(notation: Notation, setup: Setup) -> str:
    over = ", ".join(map(notation.plain_reference, setup.over or ()))
    return f"task {setup.task}" + (f" over {over}" if over else "")


def times_line(labels: Iterable[str]) -> str:
    spelt = (label if _DAY.fullmatch(label) else spell(label) for label in labels)
    return f"times {', '.join(spelt)}"


def engine_line(engine: Engine) -> str:
    name = type(engine).__name__
    if name not in (*STATIC_ENGINES, *TEMPORAL_ENGINES) or engine_class(name) is not type(engine):
        raise SettingError(f"Only a built-in engine can be written as text, not this {name}.")

    def literal(setting: str, value: Any) -> str:
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, list | tuple):
            return f"[{', '.join(literal(setting, item) for item in value)}]"
        if not isinstance(value, str | int | float | None):
            raise SettingError(f"{name}'s {setting} is a Python object, which no text can hold.")
        return quote(value) if isinstance(value, str) else repr(value)

    settings = ", ".join(f"{key}={literal(key, value)}" for key, value in engine.changed().items())
    return f"infer {name}({settings})" if settings else f"infer {name}"
