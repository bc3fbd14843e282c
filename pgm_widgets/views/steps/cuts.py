"""Words and formulas for the moves of a graph cut."""

from itertools import pairwise
from math import inf
from typing import Any

from pgm_widgets.core.errors import listing
from pgm_widgets.core.results import rounded
from pgm_widgets.core.tex import tex_number
from pgm_widgets.inference.cuts.records import (
    CutFound,
    Expanded,
    LocalPathsFilled,
    NetworkBuilt,
    PathAugmented,
)
from pgm_widgets.models.base import counted
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.views.blocks import Block, Listing, Table
from pgm_widgets.views.steps.explanation import Explanation, explain_step

_MOST_ROWS, _MOST_IN_TITLE = 12, 4


@explain_step.register
def _(step: NetworkBuilt, model: DiscreteModel) -> Explanation:
    text = (
        "Add a source and a sink. A cut puts each variable on the side of one of them, which is "
        "its state. An arc is cut if it leads from the source's side to the sink's, and its "
        "capacity is the log score that is then lost. So the cheapest cut is the most probable "
        "assignment."
    )
    if not step.is_complete:
        text += " Only the first variables and edges are listed."
    nodes = [
        [name, near, far, _capacity(max(supply, 0)), _capacity(max(-supply, 0))]
        for name, near, far, supply in step.nodes
    ]
    edges = [[f"{a} → {b}", _capacity(out), _capacity(back)] for a, b, out, back in step.edges]
    columns = ["variable", "source's side", "sink's side", "from the source", "to the sink"]
    return Explanation(
        "Turn the model into a network",
        text,
        (r"\log \text{score}(x) = \text{constant} - \text{capacity of the cut } x",),
        blocks=(
            _table("Arcs of the variables", columns, nodes, "variables"),
            *[_table("Arcs of the edges", ["arc", "capacity", "back"], edges, "edges")]
            * bool(edges),
        ),
    )


@explain_step.register
def _(step: LocalPathsFilled, model: DiscreteModel) -> Explanation:
    text = (
        "Fill every path that has one edge between the source and the sink, and in a large graph, "
        f"all that stay within one piece of it. They carry {_capacity(step.flow)}. "
        "GraphCut(shortcuts=False) takes them one at a time."
    )
    return Explanation("Fill the short paths", text)


@explain_step.register
def _(step: PathAugmented, model: DiscreteModel) -> Explanation:
    names, amount = step.variables, _capacity(step.amount)
    arcs = [f"{tail} → {head}" for tail, head in pairwise(["source", *names, "sink"])]
    full = [arc for arc, room in zip(arcs, step.rooms, strict=True) if room == step.amount]
    text = (
        f"Every arc of this path has room left. Sending {amount} fills {listing(full, most=3)}, "
        "and gives the opposite arcs as much room, so that a later path can take it back. The flow "
        f"is now {_capacity(step.flow)}, and no cut can cost less than that."
    )
    rows = [
        [arc, _capacity(room), _capacity(room - step.amount if room < inf else inf)]
        for arc, room in zip(arcs, step.rooms, strict=True)
    ]
    route = names if len(names) <= _MOST_IN_TITLE else (names[0], "…", names[-1])
    return Explanation(
        f"Send {amount} along {' → '.join(route)}",
        text,
        lit=names,
        arrows=tuple(pairwise(names)),
        blocks=(_table("Room on the path", ["arc", "before", "after"], rows, "arcs"),),
    )


@explain_step.register
def _(step: CutFound, model: DiscreteModel) -> Explanation:
    edges = counted(step.edge_count, "edge")
    text = (
        f"No path with room is left. {counted(step.sink_count, 'variable')} can still reach the "
        f"sink, and the others take the source's side. That cuts {edges}. "
        "Every arc from the source's side to the sink's is full, so this cut costs just what the "
        "flow carries. No cut costs less than a flow, which proves that no assignment scores above "
        f"{rounded(step.log_score)}."
    )
    constant, flow = tex_number(step.log_score + step.flow, 6), tex_number(step.flow, 6)
    score = rf"\log \text{{score}} = {constant} - {flow} = {tex_number(step.log_score, 6)}"
    lit, cut = _if_whole(step.sink_side, step.sink_count), _if_whole(step.edges, step.edge_count)
    return Explanation("Read off the minimum cut", text, (score,), lit=lit, lit_edges=cut)


@explain_step.register
def _(step: Expanded, model: DiscreteModel) -> Explanation:
    text = (
        f"Each variable may keep its state or take {step.state}. That is a choice of two, so one "
        "minimum cut finds the best set to change. "
    )
    if step.count:
        who = listing(step.changed) if step.count <= 8 else counted(step.count, "variable")
        text += (
            f"Changing {who} raises the log score from {rounded(step.before)} to "
            f"{rounded(step.log_score)}."
        )
    else:
        text += f"No set gains, so the log score stays at {rounded(step.log_score)}."
    text += " The run ends when no state's expansion gains."
    title = f"Cycle {step.cycle}: expand {step.state}"
    return Explanation(title, text, lit=_if_whole(step.changed, step.count))


def _if_whole(listed: tuple[Any, ...], count: int) -> tuple[Any, ...]:
    """Lighting only the first of them would mislead."""
    return listed if len(listed) == count else ()


def _capacity(amount: float) -> str:
    return "∞" if amount == inf else f"{amount:z,.4f}".rstrip("0").rstrip(".")


def _table(caption: str, columns: list[str], rows: list[list[str]], noun: str) -> Block:
    return Listing(len(rows), _MOST_ROWS, noun, lambda most: [Table(columns, rows[:most], caption)])
