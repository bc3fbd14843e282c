"""What a run has come to, for the last step of `explain`."""

from typing import Any

from pgm_widgets.core.results import MostProbable, Posterior
from pgm_widgets.views.blocks import Block, Listing, Table, Text

_MOST_VARIABLES = 12


def answer_blocks(result: Any) -> list[Block]:
    """The result's own first line, and the first variables' marginals or states."""
    headline = Text(repr(result).partition("\n")[0], "heading")
    if not isinstance(result, MostProbable | Posterior):
        return [Text(repr(result), "code")]
    is_best = isinstance(result, MostProbable)
    names = list(result.states if isinstance(result, MostProbable) else result.variables)

    def table(most: int) -> list[Table]:
        rows = [[name, str(result[name]).removeprefix(f"{name}: ")] for name in names[:most]]
        # Both columns are words, which wrap in a narrow panel.
        columns = ["variable", "state" if is_best else "marginal"]
        return [Table(columns, rows, "The answer", labels=2)]

    return [headline, Listing(len(names), _MOST_VARIABLES, "variables", table)]
