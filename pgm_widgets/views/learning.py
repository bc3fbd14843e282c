"""A learning run on the canvas and in the panel."""

from collections.abc import Sequence
from math import prod

from pgm_widgets.core.errors import TooLarge, listing
from pgm_widgets.core.factor import Factor
from pgm_widgets.inference.exact.junction_tree import JunctionTree
from pgm_widgets.inference.queries import infer
from pgm_widgets.learning.results import Fitted, FittedNumbers, Learned, remarks_on
from pgm_widgets.learning.structure.by_tests import Discovered
from pgm_widgets.learning.structure.dynamic import LearnedOverTime
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.views.blocks import Block, Listing, Plot, Table, Text
from pgm_widgets.views.equations import equation_blocks
from pgm_widgets.views.figures.fitted_density import density_chart
from pgm_widgets.views.figures.learning import densities_chart, progress_charts
from pgm_widgets.views.scene import Edge, NodeId, Scene
from pgm_widgets.views.structures import pattern_edges, ring_scene
from pgm_widgets.views.tables import MOST_ROWS, factor_table
from pgm_widgets.views.temporal.parameters import parameter_blocks

_PLOT_HEIGHT, _DENSITY_HEIGHT, _MOST_TABLES = 190, 240, 12
_MOST_COMPONENTS, _MOST_VARIABLES, _CHEAP_BYTES = 1000, 2000, 1e7


def class_edges(found: Learned) -> list[Edge]:
    """Arrows where the direction is settled, and dashed lines where it is not."""
    return pattern_edges(found.equivalence_class)


class SearchScenes:
    """The scene of a search, which stays the same object while the graph does."""

    def __init__(self) -> None:
        self._drawn: tuple[object, Scene] | None = None

    def of(self, found: Learned, ended: bool = False) -> Scene:
        pattern = found.pattern if isinstance(found, Discovered) else None
        key = (found.model.variables, found.model.arcs, pattern, ended)
        if self._drawn is None or self._drawn[0] != key:
            ring = ring_scene(
                found.model.variables,
                [Edge(tail, head, directed=True) for tail, head in found.model.arcs],
            )
            if pattern is not None:
                ring = Scene(ring.nodes, pattern_edges(pattern, dashed=False))
            self._drawn = key, Scene(ring.nodes, class_edges(found)) if ended else ring
        return self._drawn[1]


def progress_blocks(fitted: Fitted) -> list[Block]:
    blocks: list[Block] = [Plot(chart, _PLOT_HEIGHT) for chart in progress_charts(fitted)]
    if isinstance(fitted, FittedNumbers):
        rows = [[name, f"{value:.6g}"] for name, value in fitted.learnt.items()]

        def build(count: int) -> list[Block]:
            return [Table(["Unknown", "Learnt"], rows[:count])]

        blocks.append(Listing(len(rows), MOST_ROWS, "numbers", build))
    return blocks


def outcome_blocks(fitted: Fitted) -> list[Block]:
    """What was learnt, its curve, and whatever its reader should know."""
    heading = Text(repr(fitted).partition("\n")[0], "heading")
    remarks = [fitted.note, *remarks_on(fitted.columns)]
    if gaps := fitted.unsupported:
        remarks.insert(0, f"Parts of the tables of {listing(gaps)} are unsupported by data.")
    if isinstance(fitted, Learned) and fitted.equivalence_class.undirected:
        remarks.insert(0, "The data cannot tell which way a dashed edge points.")
    # A timeline draws no arcs.
    arcs = repr(fitted.equivalence_class) if isinstance(fitted, LearnedOverTime) else ""
    return [
        heading,
        *([Text(arcs, "code")] if arcs else ()),
        *progress_blocks(fitted),
        *(Text(remark, "muted") for remark in remarks if remark),
    ]


def table_blocks(fitted: Fitted, selected: NodeId | None) -> list[Block]:
    """The selected variable's counts and table, with its densities where the posterior is known."""
    net = fitted.model
    if net.over_time:

        def build(count: int) -> list[Block]:
            return parameter_blocks(net, net.variables[:count])

        is_cut = len(net.variables) > _MOST_TABLES
        listed = Listing(len(net.variables), _MOST_TABLES, "variables", build)
        return [listed] if is_cut else build(_MOST_TABLES)
    learnt = [name for name in net.variables if name in fitted.counts or name in fitted.cases]
    if not (isinstance(net, BayesNet) and learnt):
        return []
    name = str(selected) if selected in learnt else _most_telling(fitted) or learnt[0]
    show = _equation_blocks if name in fitted.cases else _counted_blocks
    blocks = show(fitted, name)
    if gaps := fitted.unsupported.get(name):
        blocks.append(Text(f"Unsupported by data: {listing(f'({gap})' for gap in gaps)}.", "muted"))
    if selected not in learnt and len(learnt) > 1:
        blocks.append(Text("Click another node's name to see its table.", "muted"))
    return blocks


def _most_telling(fitted: Fitted) -> str | None:
    """The first continuous variable that has a histogram to show."""
    seen = (report.name for report in fitted.columns if report.role == "variable")
    return next(filter(fitted.cases.__contains__, seen), None)


def _counted_blocks(fitted: Fitted, name: str) -> list[Block]:
    blocks: list[Block] = []
    if fitted.is_dirichlet:
        blocks.append(Plot(densities_chart(fitted, name), _DENSITY_HEIGHT))
    counts = Factor(dict(fitted.model.axes(name)), fitted.counts[name].round(1))
    caption = "Counts" if fitted.is_counted else "Expected counts"
    return [*blocks, _estimates(fitted, name), factor_table(counts, caption)]


def _equation_blocks(fitted: Fitted, name: str) -> list[Block]:
    net, cases = fitted.model, fitted.cases[name]
    blocks = [*density_blocks(fitted, name), *equation_blocks(net, name, {})]
    if cases.ndim:
        counts = Factor(dict(net.discrete_axes(name)), cases.round(1))
        blocks.append(factor_table(counts, "Cases" if fitted.is_counted else "Expected cases"))
    return blocks


def density_blocks(fitted: Fitted, selected: NodeId | None) -> list[Block]:
    """A continuous variable's fitted density over its histogram, where that is quick to find."""
    net = fitted.model
    name = str(selected) if selected in fitted.cases else _most_telling(fitted)
    if name is None:
        return []
    switches = {parent for child in net.continuous for parent, _ in net.discrete_axes(child)}
    components = prod(len(net.states(switch)) for switch in switches)
    if components > _MOST_COMPONENTS or len(net.variables) > _MOST_VARIABLES:
        return []
    try:
        density = infer(net, engine=JunctionTree(memory=_CHEAP_BYTES))[name]
        return [Plot(density_chart(fitted, density), _DENSITY_HEIGHT)]
    except TooLarge:
        return []


def _estimates(fitted: Fitted, name: str) -> Table:
    title, factor = fitted.model.table_title(name), fitted.model.factor(name)
    if not fitted.is_dirichlet or factor.values.size > 4 * MOST_ROWS:
        return factor_table(factor, title)
    table = factor_table(factor, f"{title}, with 95% credible intervals")
    lows, highs = (end.reshape(-1, end.shape[-1]) for end in fitted.interval(name))
    rows = []
    for row, low, high in zip(table.rows, lows, highs, strict=False):
        cells = zip(row[table.labels :], low, high, strict=False)
        rows.append([*row[: table.labels], *(f"{p:.2f} ({a:.2f}–{b:.2f})" for p, a, b in cells)])
    return Table(table.columns, rows, table.caption, table.labels)


def column_blocks(fitted: Fitted) -> Sequence[Block]:
    def build(count: int) -> list[Block]:
        return [Text(str(report)) for report in fitted.columns[:count]]

    return [Listing(len(fitted.columns), MOST_ROWS, "columns", build)]
