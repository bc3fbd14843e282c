"""What `explain` shows for one step. Each family of engines registers its own records."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import singledispatch
from math import isfinite
from typing import Any

from pgm_widgets.core.factor import Factor

_TEX_ESCAPES = {ord(letter): f"\\{letter}" for letter in "#$%&_{}"} | {
    ord("\\"): r"\textbackslash{}",
    ord("^"): r"\textasciicircum{}",
    ord("~"): r"\textasciitilde{}",
}


def tex_text(text: str) -> str:
    """A user's name for a variable or state, as TeX that can only ever be text."""
    return rf"\text{{{text.translate(_TEX_ESCAPES)}}}"


def tex_number(number: float, digits: int = 4) -> str:
    r"""
    >>> print(tex_number(0.25), tex_number(1.5e-9))
    0.25 1.5 \cdot 10^{-9}
    """
    if not isfinite(number):
        return {"inf": r"\infty", "-inf": r"-\infty"}.get(str(number), r"\text{undefined}")
    mantissa, _, exponent = f"{number:z.{digits}g}".partition("e")
    return rf"{mantissa} \cdot 10^{{{int(exponent)}}}" if exponent else mantissa


@dataclass(frozen=True)
class Explanation:
    """One step for a reader. `title` and `text` are plain text, and `formulas` are TeX."""

    title: str
    text: str = ""
    formulas: tuple[str, ...] = ()
    # Tables by caption.
    tables: Mapping[str, Factor] = field(default_factory=dict)
    # On the graph: what to light, what to grey out, what to add as dashed edges, and the
    # messages to draw as arrows. A factor of the model is named by its position in `factors`.
    lit: tuple[str | int, ...] = ()
    faded: tuple[str, ...] = ()
    added_edges: tuple[tuple[str, str], ...] = ()
    arrows: tuple[tuple[str | int, str | int], ...] = ()
    # A sample to show on the nodes.
    states: Mapping[str, str] = field(default_factory=dict)
    # The table entries that this step computed, for the running cost.
    cost: float = 0.0
    lit_edges: tuple[tuple[str | int, str | int], ...] = ()


@singledispatch
def explain_step(step: object, model: Any) -> Explanation:
    """Describe a step. Register a record's type with `@explain_step.register`."""
    return Explanation(type(step).__name__, str(step))
