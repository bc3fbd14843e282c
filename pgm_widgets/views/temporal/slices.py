"""A few steps of a model over time as a graph, with time running to the right."""

from collections.abc import Callable
from graphlib import TopologicalSorter

from pgm_widgets.models.temporal.base import TemporalModel, at
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet
from pgm_widgets.views.scene import Edge, Node, Scene

_GAP_ACROSS, _GAP_DOWN = 44, 40


def lagged_parents(model: TemporalModel, variable: str, step: int) -> list[tuple[str, int]]:
    """The parents of any kind of variable, each with how many steps earlier it is."""
    if isinstance(model, DynamicBayesNet) and variable in model.domain:
        return model.lagged_parents(variable, step)
    if variable in model.emitted:
        return [(model.hidden[0], 0)]
    return [(variable, 1)] if step else []


def slices_scene(model: TemporalModel, steps: range, node: Callable[[str, int], Node]) -> Scene:
    """A column per step and a row per variable. `node` must give the id "X[3]" for ("X", 3)."""
    within = {
        name: [parent for parent, lag in lagged_parents(model, name, 1) if not lag]
        for name in (*model.hidden, *model.emitted)
    }
    rows = [[node(name, t) for t in steps] for name in TopologicalSorter(within).static_order()]
    pitch = max(own.width for row in rows for own in row) + _GAP_ACROSS
    nodes, top = [], 0.0
    for row in rows:
        height = max(own.height for own in row)
        nodes += [own.at(column * pitch, top + height / 2) for column, own in enumerate(row)]
        top += height + _GAP_DOWN
    edges = [
        Edge(at(parent, step - lag), at(name, step), directed=True)
        for step in steps
        for name in within
        for parent, lag in lagged_parents(model, name, step)
        if step - lag in steps
    ]
    return Scene(nodes, edges)
