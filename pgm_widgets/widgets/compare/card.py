"""The card of `compare`."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import SettingError, TooLarge
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.results import MostProbable, Posterior, rounded
from pgm_widgets.core.run import Run, Step
from pgm_widgets.inference.engine import Engine
from pgm_widgets.inference.exact.junction_tree import JunctionTree
from pgm_widgets.inference.queries import checked_engine, most_probable, start
from pgm_widgets.inference.race import (
    AllStepped,
    Answer,
    Comparison,
    Race,
    Standing,
    labels,
    value_of,
)
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.views.blocks import (
    Badge,
    Banner,
    Block,
    Button,
    Listing,
    Plot,
    Popup,
    Select,
    Tab,
    Table,
    Text,
)
from pgm_widgets.views.densities import Densities, Spreads
from pgm_widgets.views.figures import comparison as figures
from pgm_widgets.views.heat_map import GridScene, heat_map_of
from pgm_widgets.views.model_scene import model_scene
from pgm_widgets.views.scene import Bars, Scene
from pgm_widgets.widgets.shell.controls import run_controls, settings_controls
from pgm_widgets.widgets.shell.export import Export
from pgm_widgets.widgets.shell.findings import toggled
from pgm_widgets.widgets.shell.history import DocumentCard
from pgm_widgets.widgets.shell.part import Click
from pgm_widgets.widgets.shell.question import Question, cheap_exact
from pgm_widgets.widgets.shell.stepping import Stepping
from pgm_widgets.widgets.shell.values import Values
from pgm_widgets.widgets.show.card import is_drawn

# What a task's engines bound, and how their error is measured.
_MEASURES = {
    "marginals": ("log Z", "largest error"),
    "most_probable": ("best log score", "shortfall"),
}
_SPREADS = "error of spreads"
_MOST_VARIABLES = 16
_CHEAP_BYTES = 200_000_000
_UNFAIR_TIMES = (
    "These engines were still being compiled, as this is their first use. The answers hold; "
    "for fair times, run the cell again in a minute."
)


class ComparisonWidget(DocumentCard):
    """`results` has each engine's latest answer by label, and `exact` the exact one if known.

    `evidence` is an observable trait: assigning it, or a click on a state, runs all engines again.
    """

    open_tab = "Overview"

    def __init__(self, question: Question[DiscreteModel], engines: Sequence[Engine]) -> None:
        self.engines, self._labels = tuple(engines), labels(engines)
        self._pictured = self._labels[0]
        super().__init__(question)
        self.runner.whole_iterations = True
        self.parts += [Stepping(self), Values(self), Export(self)]
        self.restart()

    def accepted(self, question: Question[DiscreteModel]) -> Question[DiscreteModel]:
        if question.over:
            raise SettingError("compare maximises over all variables, so it takes no 'over'.")
        question.model.require_complete()
        return super().accepted(question)

    def restart(self) -> None:
        with self.changing():
            # The first race to end, whose clocks a replay keeps.
            self._timed: list[Comparison] = []
            stride = self.runner.moves_in_step
            self.runner.start(partial(_race, self.question, self.engines, stride, self._timed))

    def result_changed(self) -> None:
        super().result_changed()
        if self.runner.state == "done" and not self._timed:
            self._timed.append(self._comparison)

    def latest_move(self) -> tuple[Step | None, int]:
        step = self.runner.last_step
        if not isinstance(step, AllStepped):
            return None, 0
        return step.steps.get(self._pictured, (None, 0))

    def set_engine(self, position: int, engine: Engine) -> None:
        """Put `engine` in place of the one at `position`, and run all again."""
        with self.changing():
            pictured, engines = self._labels.index(self._pictured), list(self.engines)
            engines[position] = checked_engine(self.model, engine)
            self.engines, self._labels = tuple(engines), labels(engines)
            self._pictured = self._labels[pictured]
            self.restart()

    def _change(self, changes: Options) -> None:
        if "engine" in changes:
            raise SettingError("A comparison keeps its engines. Use set_engine to replace one.")
        super()._change(changes)

    def answer(self) -> Answer | None:
        return self.results.get(self._pictured)

    @property
    def results(self) -> dict[str, Answer]:
        standings = self._comparison.standings
        return {
            standing.label: standing.result for standing in standings if standing.result is not None
        }

    @property
    def exact(self) -> Answer | None:
        return self._comparison.exact

    def to_frame(self) -> "pd.DataFrame":
        """A row per engine: its verdict, its log Z or log score, its error, its time and a note."""
        value = "log_z" if self.task == "marginals" else "log_score"
        rows = [
            [
                *figures.standing_cells(standing)[:2],
                value_of(standing.result),
                standing.error,
                standing.seconds,
                standing.note,
            ]
            for standing in self._comparison.standings
        ]
        columns = ["engine", "verdict", value, "error", "seconds", "note"]
        frame = pd.DataFrame(rows, columns=columns).set_index("engine")
        if self._has_spreads:
            frame.insert(3, "spread_error", [s.spread_error for s in self._comparison.standings])
        return frame

    def summary(self) -> str:
        if self.runner.error or self.runner.result is None:
            return str(self.runner.error or self.runner.state)
        quantity, error = self._measures
        lines = (
            [] if self.exact is None else [f"Exact {quantity} = {rounded(value_of(self.exact))}"]
        )
        for standing in self._comparison.standings:
            label, verdict, value, distance = figures.standing_cells(standing)
            parts = [verdict, value and f"{quantity} {value}", distance and f"{error} {distance}"]
            if spread := figures.spread_cell(standing):
                parts.append(f"{_SPREADS} {spread}")
            parts += [getattr(standing.result, "draws_in_words", ""), standing.failure]
            lines.append(f"{label}: {'; '.join(filter(None, parts))}")
        return "\n".join(lines)

    def scene(self) -> Scene | GridScene | None:
        model = self.question.queried_model

        def draw() -> Scene | GridScene | None:
            return heat_map_of(model) or (model_scene(model) if is_drawn(model) else None)

        return self.framing.of_model(model, self.remembered("scene", (model.plans,), draw))

    def bars(self) -> Bars | None:
        answer, exact = self.answer(), self.exact
        if isinstance(answer, Posterior):
            priors = exact.probs if isinstance(exact, Posterior) else None
            return Bars.of(answer, priors, densities=self._densities(answer))
        return Bars.of_assignment(self.model.domain, answer) if answer else None

    def _densities(self, answer: Posterior) -> Densities | None:
        """An engine's curves, over the exact ones."""
        if not self._has_spreads:
            return None
        known = self.exact
        exact = self.remembered("exact", (known,), lambda: Spreads.of(known) if known else None)
        inputs = answer, exact
        return self.remembered(
            "curves", inputs, lambda: Densities(Spreads.of(answer), exact, exact)
        )

    @property
    def _has_spreads(self) -> bool:
        return self.task == "marginals" and bool(self.model.continuous)

    @property
    def _measures(self) -> tuple[str, str]:
        quantity, error = _MEASURES[self.task]
        return quantity, "error of means" if self._has_spreads else error

    def controls(self) -> Sequence[Block]:
        choose, clear = partial(setattr, self, "_pictured"), partial(setattr, self, "evidence", {})
        help = "Whose answer the graph shows. The exact answer is in orange."
        return [
            Select("Engine on the graph", self._pictured, self._labels, choose, help=help),
            *run_controls(self.runner),
            Button(
                "Clear",
                clear,
                group="question",
                help="Retract all evidence",
                disabled=not self.evidence,
            ),
        ]

    def tools(self) -> Sequence[Block]:
        """A button for each engine, which opens its settings."""
        popups = []
        for position, (label, engine) in enumerate(zip(self._labels, self.engines, strict=True)):
            settings = settings_controls(engine, partial(self.set_engine, position))
            popups.append(Popup(label, settings, disabled=not settings, help="Its settings"))
        return [Text("Settings of", "muted"), *popups]

    def badge(self) -> Badge | None:
        if self.runner.state != "done":
            return super().badge()
        settled = sum(answer.converged or answer.exact for answer in self.results.values())
        everyone = settled == len(self.engines)
        return Badge(
            f"{settled} of {len(self.engines)} converged", "good" if everyone else "warning"
        )

    def banners(self) -> Sequence[Banner]:
        failed = [standing for standing in self._comparison.standings if standing.failure]
        banners = [Banner(f"{s.label}: {s.failure}", "warning") for s in failed]
        if any(standing.was_interpreted for standing in self._comparison.standings):
            banners.append(Banner(_UNFAIR_TIMES, "info"))
        return [*super().banners(), *banners]

    def tabs(self) -> Sequence[Tab]:
        answers = "Marginals" if self.task == "marginals" else "States"
        return [
            Tab("Overview", self._overview),
            Tab(answers, self._answers),
            Tab("Table", self._table),
        ]

    def clicked(self, click: Click) -> bool:
        if click.state is None or click.node not in self.model.domain:
            return False
        self.evidence = toggled(self.evidence, self.model.domain[click.node], click)
        return True

    @property
    def _comparison(self) -> Comparison:
        return self.runner.result or Comparison((), None)

    def _overview(self) -> Sequence[Block]:
        comparison, (quantity, error) = self._comparison, self._measures
        if not self.results:
            return [Text("There is no answer yet.", "muted")]
        bounds = figures.bounds_chart(comparison, quantity)
        blocks: list[Block] = [Plot(bounds, bounds["layout"].pop("height"))] if bounds else []
        blocks.append(Plot(figures.time_chart(comparison, error, quantity), 250))
        if self._has_spreads and comparison.exact is not None:
            key = "The worst error of a mean (solid) and a spread (dotted), in exact spreads."
            blocks.append(Text(key, "muted"))
        for label, answer in self.results.items():
            if draws := getattr(answer, "draws_in_words", ""):
                blocks.append(Text(f"{label}: {draws}.", "muted"))
        if comparison.exact is None:
            blocks.append(
                Text("The exact answer is too costly, so the errors are unknown.", "muted")
            )
        return blocks

    def _answers(self) -> Sequence[Block]:
        chosen = [node for node in self.selection if isinstance(node, str)]
        free = (
            name
            for name in self.model.variables
            if not isinstance(self.evidence.get(name), str | float)
        )
        names = list(dict.fromkeys([*chosen, *free]))

        def build(count: int) -> list[Block]:
            if self.task != "marginals":
                columns = ["", *self._labels, *["exact"] * (self.exact is not None)]
                return [Table(columns, figures.assignment_rows(self._comparison, names[:count]))]
            continuous = [name for name in names[:count] if not self.model.domain[name]]
            charts = [figures.spreads_chart(self._comparison, continuous)] if continuous else []
            if len(continuous) < len(names[:count]) or not charts:
                charts.insert(0, figures.side_by_side_chart(self._comparison, names[:count]))
            return [Plot(chart, chart["layout"].pop("height")) for chart in charts]

        return [Listing(len(names), _MOST_VARIABLES, "variables, the selected ones first", build)]

    def _table(self) -> Sequence[Block]:
        standings = self._comparison.standings
        spreads = self._has_spreads

        def cells(standing: Standing, seconds: str) -> list[str]:
            spread = [figures.spread_cell(standing)] * spreads
            return [*figures.standing_cells(standing), *spread, seconds]

        rows = [cells(standing, f"{standing.seconds:.2g}") for standing in standings]
        if self.exact is not None:
            rows.insert(0, cells(Standing("Exact answer", self.exact, done=True), ""))
        table = Table(
            ["engine", "verdict", *self._measures, *[_SPREADS] * spreads, "seconds"],
            rows,
            lit=[0] * (self.exact is not None),
        )
        return [
            table,
            *(
                Text(f"{standing.label}: {standing.note}", "muted")
                for standing in standings
                if standing.note
            ),
        ]


def _race(
    question: Question[DiscreteModel],
    engines: Sequence[Engine],
    stride: Callable[[Run[Any]], int],
    timed: Sequence[Comparison],
) -> Race:
    model, evidence, task = question.queried_model, question.evidence, question.task
    exact: Posterior | MostProbable | None
    if checked_engine(model, None, task) != checked_engine(model, None):
        exact = most_probable(model, evidence)  # By one cut.
    elif (exact := cheap_exact(model, evidence)) is not None and task == "most_probable":
        exact = None
        with suppress(TooLarge):
            exact = most_probable(model, evidence, engine=JunctionTree(memory=_CHEAP_BYTES))
    return Race(
        engines,
        lambda engine: start(model, evidence, engine=engine, task=task),
        exact,
        stride,
        timed[0] if timed else None,
    )
