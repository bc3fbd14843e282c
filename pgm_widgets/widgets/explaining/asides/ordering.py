"""For variable elimination: the reader picks the next variable, and sees what each would cost."""

from collections.abc import Sequence
from functools import partial
from math import prod

from pgm_widgets.core.flat import scope_of
from pgm_widgets.graphs.triangulation import Elimination, EliminationGraph
from pgm_widgets.inference.exact.records import Collected
from pgm_widgets.inference.exact.variable_elimination import VariableElimination
from pgm_widgets.models.base import DiscreteModel
from pgm_widgets.views.blocks import Block, Button, Tab, Table, Text
from pgm_widgets.views.scene import Marks, NodeId
from pgm_widgets.widgets.explaining.aside import Aside
from pgm_widgets.widgets.part import Click

_MOST_VARIABLES = 300


class Ordering(Aside):
    def clicked(self, click: Click) -> bool:
        if click.node not in self._choices():
            return False
        self._take(str(click.node))
        return True

    def menu(self, node: NodeId) -> Sequence[Button]:
        offered = node in self._choices()
        return [Button("Eliminate next", partial(self._take, str(node)))] if offered else ()

    def marks(self) -> Marks:
        return Marks(notes={name: f"{size:,}" for name, (size, _) in self._choices().items()})

    def tools(self) -> Sequence[Block]:
        hint = (
            "Click a variable to eliminate it next. Its tag is the size of the table that it needs."
        )
        return [Text(hint, "muted")] if self._choices() else ()

    def tabs(self) -> Sequence[Tab]:
        rows = [
            [name, size, len(turn.fill), ", ".join(turn.neighbors)]
            for name, (size, turn) in sorted(self._choices().items(), key=lambda item: item[1][0])
        ]
        table = Table(["Next", "Table size", "Fill edges", "Neighbours"], rows)
        return [Tab("Choices", lambda: [table])] if rows else ()

    def _eliminated(self) -> tuple[str, ...]:
        return self.card.step.eliminated if isinstance(self.card.step, Collected) else ()

    def _take(self, name: str) -> None:
        if self.card.question:
            engine = self.card.question.engine.with_settings({"order": (*self._eliminated(), name)})
            self.card.use(engine, self.card.position + 1)

    def _choices(self) -> dict[NodeId, tuple[int, Elimination[str]]]:
        """The variables that may go next, each with its table's size and its fill."""
        question, step = self.card.question, self.card.step
        if question is None or not isinstance(question.engine, VariableElimination):
            return {}
        model, states = question.model, question.open_states
        between = step is None or (isinstance(step, Collected) and step.finished)
        if not (between and self.card.frame and isinstance(model, DiscreteModel)):
            return {}
        if len(model.variables) > _MOST_VARIABLES or model.has_auxiliaries:
            return {}
        factors = range(len(model.flat.table_start))
        scopes = ([model.variables[v] for v in scope_of(model.flat, factor)] for factor in factors)
        graph = EliminationGraph(states, scopes)
        for name in self._eliminated():
            graph.eliminate(name)
        # A marginal MAP has to finish its sums before it takes any maximum.
        over = model.domain.chosen(question.options.get("over") or ())
        summed = [name for name in graph.neighbors if name not in over]
        turns = map(graph.preview, summed or list(graph.neighbors))
        return {t.variable: (prod(states[v] for v in (t.variable, *t.neighbors)), t) for t in turns}
