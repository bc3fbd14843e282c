"""What passes between a file and the rest of the package."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pgm_widgets.models.base import Model

# In UAI and XDSL, pyAgrum 3.3 writes a table's axes in another order than the file names them.
BY_PYAGRUM = (
    "pyAgrum wrote this file, and may have scrambled tables with several parents. They are read as "
    "the format specifies. To be safe, save as BIF in pyAgrum, or use from_pyagrum()."
)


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
