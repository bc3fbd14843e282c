"""The card of `show` for a model with no notion of time, and the base of its features."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pgm_widgets.core.errors import EvidenceError
from pgm_widgets.core.evidence import Findings
from pgm_widgets.core.results import MostProbable, Posterior
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.views.blocks import Badge, Banner, Block, Button
from pgm_widgets.views.densities import Densities, Spreads, has_slow_mixtures
from pgm_widgets.views.heat_map import heat_map_of
from pgm_widgets.views.model_scene import MOST_DRAWN, model_scene
from pgm_widgets.views.scene import Bars, NodeId, Positions, Scene
from pgm_widgets.widgets.shell.controls import run_controls
from pgm_widgets.widgets.shell.history import DocumentCard
from pgm_widgets.widgets.shell.part import AnyScene, Part
from pgm_widgets.widgets.shell.question import Question, cheap_exact
from pgm_widgets.widgets.show.edit.room import places_with_room

# In a model with more variables, one message changes nothing that can be seen.
_MOST_STEPPED_FINELY = 60


def is_drawn(model: DiscreteModel) -> bool:
    """Whether the canvas can show the whole graph, which editing and independence need."""
    return not model.is_grid and len(model.variables) <= MOST_DRAWN


def is_editable(model: DiscreteModel) -> bool:
    """A Gaussian Markov network is one matrix, which no edit of a single entry keeps valid."""
    return is_drawn(model) and (model.is_directed or not model.continuous)


class ModelWidget(DocumentCard):
    """A model on which evidence is clicked.

    `model`, `evidence`, `interventions`, `engine`, `task` and `over` are observable traits that
    may be assigned. `posterior` is the latest answer to them, and None while there is none;
    `wait()` blocks until it is final.
    """

    model: DiscreteModel
    question: Question[DiscreteModel]
    # The target, named cases and rows of data that the Analyse tabs use.
    analysis: Any
    # Gives what hears each result of a new run, on its worker thread.
    new_watcher: Callable[[], Callable[[Any], bool] | None]
    was_dragged = False

    # The graph as last laid out, and the model that it was laid out for.
    _scene: Scene | None = None
    _scene_model: DiscreteModel | None = None
    _own_places: Positions | None = None
    _previewed: DiscreteModel | None = None
    _answers_preview = _was_large = False
    _before_preview: tuple[Question[DiscreteModel], Scene | None]
    _ticks: Bars
    _last_densities: Densities | None = None
    _dismissed_notes: tuple[str, ...] = ()

    def accepted(self, question: Question[Any]) -> Question[Any]:
        if not all(isinstance(state, str | float) for state in question.interventions.values()):
            raise EvidenceError(
                "The widget sets each variable to one state, as in {'Rain': 'yes'}."
            )
        return question

    def restart(self) -> None:
        with self.changing():
            model, engine = self.queried_model, self.engine
            is_wanted = self._answers_preview or not self.is_provisional
            if model.variables and model.is_complete and is_wanted:
                is_large = len(model.variables) > _MOST_STEPPED_FINELY
                if is_large != self._was_large:
                    self.runner.whole_iterations = self._was_large = is_large
                watch = self.new_watcher()
                self.runner.start(self.question.start, watch=watch, live=not engine.exact)
            else:
                self.runner.stop()
                self.last_answer = None

    @property
    def queried_model(self) -> DiscreteModel:
        return self.question.queried_model

    @property
    def is_provisional(self) -> bool:
        return self.model is self._previewed

    def preview(self, model: DiscreteModel, answers: bool) -> None:
        """Put the question to a half-learnt model, until `end_preview` or another model."""
        if not self.is_provisional:
            self._before_preview = self.question, self._scene
        if model.domain != self.model.domain:
            self._scene = None  # Nodes that have gained states need new places.
        self._previewed, self._answers_preview = model, answers
        self.ask(self.question.carried(model))
        if answers and self.runner.state == "idle":
            self.restart()

    def end_preview(self) -> None:
        if self.is_provisional:
            before, scene = self._before_preview
            if (before.model.domain, before.model.edges) != (self.model.domain, self.model.edges):
                self._scene = scene
            question = self.question.undoing(before, before.carried(self.model))
            self._previewed = self._scene_model = None
            self.ask(question)

    def exact_posterior(self) -> Posterior | None:
        """The exact marginals, where they are cheap and once they are computed."""
        if isinstance(self.posterior, Posterior) and self.posterior.exact:
            return self.posterior if self.runner.state == "done" else None
        return self._when_cheap("exact", self.evidence)

    def prior(self) -> Posterior | None:
        """The exact marginals with no evidence, likewise."""
        return self._when_cheap("prior", {})

    @property
    def graph_scene(self) -> Scene:
        """The model's whole graph, laid out when first asked for."""
        if self._scene is None or self._scene_model is not self.model:
            self._lay_out()
        return self._framed(self._scene, self.model)

    def fresh_places(self, model: DiscreteModel) -> Positions:
        """A layout for `model` that, being nobody's choice, still follows the card's shape."""
        self._own_places = model_scene(model, frame=self.framing.frame).positions
        return self._own_places

    def _framed(self, scene: Any, model: Any) -> Scene:
        is_placed = self.was_dragged or model.meta.positions not in ({}, self._own_places)
        return scene if is_placed or model.is_grid else self.framing.fitted("graph", scene)

    def _lay_out(self) -> None:
        kept = self._scene and self._framed(self._scene, self._scene_model or self.model)
        scene = model_scene(self.model, keep=kept)
        if kept and not self.model.meta.positions and (room := places_with_room(scene, kept)):
            scene = scene.moved(room)
        # After an edit of numbers alone, the page need not be sent the scene again.
        same = kept is not None and (scene.nodes, scene.edges) == (kept.nodes, kept.edges)
        self._scene, self._scene_model = kept if kept and same else scene, self.model

    def summary(self) -> str:
        question = f"{self.engine!r} given {self.question.findings_in_words() or 'no evidence'}"
        if self.runner.state == "idle":
            refusal = self.question.refusal
            return f"{question}\n{refusal}" if refusal else repr(self.model)
        answer = self.runner.error or self.posterior
        return f"{question}\n{self.runner.state if answer is None else answer}"

    def searchable(self) -> Iterable[tuple[str, NodeId]]:
        titles = ((title, name) for name, title in self.model.meta.titles.items())
        return [*titles, *((name, name) for name in self.model.variables)]

    def scene(self) -> AnyScene:
        heat_map = self.remembered("grid", (self.model.plans,), partial(heat_map_of, self.model))
        return heat_map or self.graph_scene

    def bars(self) -> Bars | None:
        answer = self.last_answer
        # A half-learnt model changes ten times a second, and its bars would flicker.
        stale = self.posterior is None and not (self.is_provisional and self.runner.busy)
        if isinstance(answer, MostProbable):
            densities = self._ticks.densities and self._densities(self._ticks.densities.answer)
            return replace(self._ticks, stale=stale, densities=densities)
        if not isinstance(answer, Posterior):
            return None
        prior = None if self.model.is_grid else self.prior()
        # With no evidence, the ticks would only repeat exact bars.
        telling = self.evidence or not self.engine.exact
        priors = prior.probs if prior and telling and prior.domain == answer.domain else None
        return Bars.of(answer, priors, stale, self._densities(self._spreads("answer", answer)))

    def _densities(self, shown: Spreads | None) -> Densities | None:
        if shown is None:
            return None
        prior = frame = self._spreads("prior", self.prior())
        if self.interventions:
            frame = self._spreads("uncut", self._when_cheap("uncut", {}, self.model))
        is_telling = self.evidence or not self.engine.exact or self.task != "marginals"
        inputs = shown, prior if is_telling else None, frame

        def make() -> Densities:
            return Densities(*inputs, self._last_densities.axes if self._last_densities else {})

        self._last_densities = self.remembered("densities", inputs, make)
        return self._last_densities

    def _spreads(self, role: str, answer: Any) -> Spreads | None:
        """A mixture that takes long to find follows its mean and spread onto the canvas."""
        if not hasattr(answer, "find_mixture"):
            return None
        key, inputs = ("spreads", role), (id(answer), answer)
        spreads = self.remembered(key, inputs, partial(Spreads.of, answer))
        if has_slow_mixtures(answer):
            return self.later(key, inputs, partial(Spreads.of, answer, True)) or spreads
        return spreads

    def controls(self) -> Sequence[Block]:
        switch = self.task_switch("Show the most probable joint state of all variables")
        return [*self.engine_menu(), *run_controls(self.runner), switch]

    def badge(self) -> Badge | None:
        return super().badge() if self.model.is_complete else Badge("structure only")

    def banners(self) -> Sequence[Banner]:
        def dismiss(note: str) -> None:
            self._dismissed_notes += (note,)

        notes = [
            Banner(note, "info", [Button("Dismiss", partial(dismiss, note), "close")])
            for note in self.model.meta.notes
            if note not in self._dismissed_notes
        ]
        return [*super().banners(), *notes, *self.doubts()]

    def moved(self, positions: Positions) -> None:
        # A feature that took the drag as an edit has left no positions to keep.
        if self.positions and self._scene and self._card_page.described_scene() is self.graph_scene:
            self._scene, self.was_dragged = self.graph_scene.moved(positions), True
            self.positions.clear()

    def result_changed(self) -> None:
        super().result_changed()
        if isinstance(answer := self.answer(), MostProbable):
            self._ticks = Bars.of_assignment(self.model.domain, answer)

    def question_changed(self, before: Question[DiscreteModel]) -> None:
        if before.model is not self.model:
            self.positions.clear()
            self._last_densities = None
            domain = self.model.domain
            self.selection = tuple(n for n in self.selection if isinstance(n, int) or n in domain)

    def _when_cheap(
        self, key: str, evidence: Findings, model: DiscreteModel | None = None
    ) -> Posterior | None:
        model = model or self.queried_model
        if self.runner.state == "idle" or self.is_provisional:
            return None
        return self.later(key, (model.plans, evidence), partial(cheap_exact, model, evidence))


class Feature(Part):
    """A part of `ModelWidget`. To add one, list it in features.py, which imports it at once."""

    def __init__(self, widget: ModelWidget) -> None:
        self.widget = widget
