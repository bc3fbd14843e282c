"""What passes between a file and the rest of the package."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgm_widgets.models.base import Model


@dataclass(frozen=True)
class Contents:
    """A model with the findings, named cases and number of time steps that are stored beside it."""

    model: Model
    evidence: Mapping[str, Any] = field(default_factory=dict)
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    steps: int | None = None


class Exported(NamedTuple):
    """A file's text, and a sentence on each thing that its format could not hold as it was."""

    text: str
    notes: tuple[str, ...] = ()
