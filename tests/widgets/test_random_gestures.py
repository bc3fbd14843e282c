"""Every kind of card, under random gestures: all that it shows, gives and keeps must agree."""

from contextlib import suppress

import numpy as np
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import pgm_widgets as pgm
from pgm_widgets.io.document import Document
from pgm_widgets.io.examples import example_text
from pgm_widgets.views.layout import overlaps
from pgm_widgets.views.scene import Scene
from pgm_widgets.widgets.explain.card import Explainer
from pgm_widgets.widgets.shell.history import DocumentCard
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.show.analyse.cases import Cases
from pgm_widgets.widgets.show.card import ModelWidget, is_drawn
from pgm_widgets.widgets.show.edit.learn import Learn
from tests.widgets.agreement import check_answer, check_canvas, check_export, check_table
from tests.widgets.editor.test_history import LAWN, LOOP, random_edit
from tests.widgets.notebook import new_notebook

CELLS = {
    "cell": "%%pgm net --widget w\n" + LAWN,
    "undirected cell": "%%pgm net --widget w\n" + LOOP,
    "noisy": "%%pgm net --widget w\n" + example_text("fever"),
    "decisions": "%%pgm net --widget w\n" + example_text("wildcatter"),
    "continuous": "%%pgm net --widget w\n" + example_text("crop"),
    "continuous call": "w = pgm.show(pgm.example('crop'), {'Price': 11})\nw",
    "arcs": "%%pgm net --widget w\nCloudy -> Rain, Sprinkler -> Wet\n",
    "call": "w = pgm.show(pgm.example('lawn'), {'Wet': 'yes'})\nw",
    "file": "%pgm {file} --widget w",
    "grid": "w = pgm.show(pgm.grid([[[1, 2], [3, 1]]] * 2, [[2, 1], [1, 2]]))\nw",
    "learning": "w = pgm.show(data=rows, required=[('Rain', 'Wet')])\nw",
    "timeline cell": "%%pgm net --widget w\n" + example_text("umbrella"),
    "timeline call": "w = pgm.show(pgm.example('umbrella'), {'Umbrella': ['yes', 'no']})\nw",
    "numbers": "w = pgm.show(level, [1, 3])\nw",
    "explain": "w = pgm.explain(pgm.example('lawn'))\nw",
    "explain over time": "w = pgm.explain(pgm.example('umbrella'), {'Umbrella': ['yes', 'no']})\nw",
    "explain learning": "w = pgm.explain(data=rows)\nw",
    "compare": "lawn = pgm.example('lawn')\nw = pgm.compare(lawn, engines=[pgm.MeanField()])\nw",
    "baum-welch": "w = pgm.show(pgm.HMM(states=2), data=list('aabbbaab'), max_iterations=5)\nw",
    "topics": "w = pgm.show(pgm.TopicModel(2), data=[[3, 1, 0], [0, 1, 4]], max_iterations=5)\nw",
}
ENGINES = [None, pgm.BeliefPropagation(), pgm.MeanField(), pgm.Gibbs(samples=200, seed=1)]
ENGINES_OVER_TIME = [None, pgm.ParticleFilter(particles=50, seed=1)]
# Exports are checked after every gesture, and engines have a rule of their own, with seeds.
NOT_PRESSED = ("Export", "Engine")
picks = st.integers(0, 1000)


def one_of(choices, pick):
    return list(choices)[pick % len(choices)]


def is_show(machine):
    return isinstance(machine.card, ModelWidget)


def is_asked(machine):
    return isinstance(machine.card, DocumentCard)


def is_settled(machine):
    return is_asked(machine) and not machine.card.is_provisional


def is_editable(machine):
    return is_show(machine) and is_drawn(machine.card.model)


def asked(card):
    return card.evidence, card.interventions, card.engine, card.task


def watched(card):
    return {name for name in card.watched if name in card.model.domain}


class Gestures(RuleBasedStateMachine):
    def __init__(self, notebook, source):
        super().__init__()
        self.notebook, self.first_source = notebook, source
        self.remarks, self.was_dragged = [], False

    @property
    def card(self):
        return self.notebook.card

    def place(self, pick):
        """A variable and one of its states."""
        model = self.card.model
        pairs = [(name, state) for name, states in model.domain.items() for state in states]
        pairs += [(name, value) for name in model.continuous for value in ("4.5", "11")]
        # A utility has no row to click or drag.
        kinds = getattr(self.card.model, "kinds", {})
        pairs = [pair for pair in pairs if kinds.get(pair[0]) != "utility"]
        return one_of(pairs, pick) if pairs else (None, None)

    @initialize()
    def open(self):
        self.notebook.open(self.first_source)

    @precondition(is_asked)
    @rule(pick=picks, shift=st.booleans())
    def click(self, pick, shift):
        name, state = self.place(pick)
        if self.card.model.over_time and name is None:
            emitted = self.card.model.emitted[0]
            self.notebook.act("measure", variable=emitted, step=pick % 5, part=0, value=pick / 99)
        elif self.card.model.over_time:
            self.notebook.act("observe", variable=name, step=pick % 5, state=state, shift=shift)
        elif self.card.model.is_grid:
            self.notebook.act("paint", cells=[pick % 4], shift=shift)
        else:
            self.notebook.act("click", node=name, state=state, shift=shift)

    @rule(picks=st.lists(st.tuples(picks, picks), min_size=1, max_size=3))
    def use_any_controls(self, picks):
        """Whatever the page offers now, so that a new button is tried without a rule for it."""
        for pick, choice in picks:
            if controls := self.notebook.controls(but=NOT_PRESSED):
                control = one_of(controls, pick)
                values = [o["value"] for o in control.get("options", ()) if not o["disabled"]]
                values = [value for value in values if value != control["value"]]
                if control["kind"] == "Toggle":
                    values = [not control["value"]]
                if values or control["kind"] == "Button":
                    arguments = [one_of(values, choice)] if values else []
                    self.notebook.act("control", id=control["id"], arguments=arguments)

    @precondition(lambda self: is_asked(self) and not hasattr(self.card, "engines"))
    @rule(pick=picks)
    def choose_an_engine(self, pick):
        card = self.card
        engine = one_of(ENGINES_OVER_TIME if card.model.over_time else ENGINES, pick)
        if not (engine and card.model.is_complete and engine.unsuitable(card.model, card.task)):
            card.engine = engine
            self.notebook.settle()

    @rule()
    def take_a_picture(self):
        assert self.card.svg().startswith("<svg")

    @rule(steps=st.integers(1, 3))
    def pause_part_of_the_way(self, steps):
        for _ in range(steps):
            self.notebook.press("Step")

    @precondition(lambda self: isinstance(self.card, Explainer))
    @rule()
    def go_to_the_end(self):
        self.card.to_end()

    @precondition(is_show)
    @rule(pick=picks)
    def watch(self, pick):
        if name := self.place(pick)[0]:
            self.notebook.act("watch", node=name)

    @precondition(is_editable)
    @rule(name=st.sampled_from(["fever", "loop"]))
    def open_a_file(self, name):
        text = example_text(name) + "engine MeanField\n"
        self.notebook.press("Edit")
        self.notebook.press("Open…", f"{name}.pgm", text.encode())

    @precondition(is_show)
    @rule(pick=picks)
    def weigh(self, pick):
        name, state = self.place(pick)
        if name in self.card.model.continuous:
            self.notebook.act("value", node=name, text=state, stroke=pick % 2)
        else:
            self.notebook.act("weigh", node=name, state=state, probability=0.3)

    @precondition(is_editable)
    @rule(seed=picks)
    def edit(self, seed):
        places = self.card.graph_scene.positions
        random_edit(self.card, np.random.default_rng(seed))
        self.notebook.settle()
        self.was_dragged |= self.card.history.current.label == "moving" and bool(places)

    @precondition(lambda self: is_show(self) and self.card.model.is_directed)
    @rule(pick=picks)
    def intervene(self, pick):
        name, state = self.place(pick)
        self.notebook.act("menu", node=name)
        if self.notebook.press(f"do({name} = …)"):
            self.notebook.act("value", node=name, text=state, intervenes=True)
        self.notebook.press(f"do({name} = {state})")

    @precondition(is_show)
    @rule(name=st.sampled_from(["dry", "wet day"]))
    def save_a_case(self, name):
        cases = self.card.feature(Cases)
        with self.card.changing():
            cases.save(name)
        self.notebook.settle()
        assert cases.saved[name] == self.card.evidence

    @rule(name=st.sampled_from(["dry", "wet day"]))
    def show_a_case(self, name):
        self.notebook.press("Case", name)

    @precondition(is_editable)
    @rule(pause=st.booleans())
    def learn(self, pause):
        card, learn = self.card, self.card.feature(Learn)
        with card.changing():
            learn.form.blocks(card.document.model, None)
            learn._start()
            if pause:
                learn.watching.runner.restart(paused=True)
        self.notebook.settle()

    @rule(label=st.sampled_from(["Next move", "Finish learning", "Cancel learning"]))
    def steer_learning(self, label):
        self.notebook.press(label)

    @rule(label=st.sampled_from(["Clear", "Release", "Most probable", "Run"]))
    def press(self, label):
        self.notebook.press(label)

    @rule(mode=st.sampled_from(["Observe", "Edit", "Independence", "Analyse"]), pick=picks)
    def look(self, mode, pick):
        self.notebook.press(mode)
        self.notebook.act("tab", title=one_of(self.card._page_frame["tabs"], pick))

    @precondition(is_editable)
    @rule()
    def next_row(self):
        card = self.card
        if card.analysis.rows is None and card.model.is_complete and "Wet" in card.model.domain:
            with suppress(pgm.PGMError):
                card.analysis.rows = self.notebook.shell.user_ns["rows"]
        self.notebook.press("Next row")

    @rule(gesture=st.sampled_from(["undo", "undo", "redo"]))
    def undo(self, gesture):
        self.notebook.act(gesture)

    @precondition(is_settled)
    @rule(restart=st.booleans())
    def keep_and_rerun(self, restart):
        """What Keep wrote gives the same card again, with nothing to offer back."""
        notebook = self.notebook
        assert notebook.press("Keep")
        old, saving = self.card, self.card.feature(Saving)
        if saving.state()["edited"] or (
            old.cell and old.cell.source(old.document) != notebook.source
        ):
            return
        new = notebook.open(notebook.source) if restart else notebook.run()
        assert watched(new) == watched(old) or (restart and old.cell)
        assert (new.model, asked(new)) == (old.model, asked(old))
        assert new.document.cases == old.document.cases
        assert "findings" not in notebook.banners.partition("The last run")[2]

    @rule()
    def type_a_remark(self):
        if not self.notebook.source.startswith("%pgm"):
            self.remarks.append(f"# remark {len(self.remarks)}")
            self.notebook.source += f"\n{self.remarks[-1]}"

    @precondition(is_settled)
    @rule()
    def rerun_and_recover(self):
        old = self.card
        self.notebook.run()
        self.notebook.press("Recover them")
        assert (self.card.model, asked(self.card)) == (old.model, asked(old))
        assert self.card.document.cases == old.document.cases

    @invariant()
    def no_remark_is_lost(self):
        assert all(remark in self.notebook.source for remark in self.remarks)

    @invariant()
    def the_answer_is_that_of_infer_and_the_canvas_shows_it(self):
        if is_asked(self):
            check_answer(self.card)
            check_canvas(self.card)

    @invariant()
    def the_table_and_an_export_are_what_is_shown(self):
        card = self.card
        if not is_asked(self):
            return
        check_export(card)
        model = card.model
        if is_show(self) and model.is_directed and model.is_complete:
            for name in [name for name in model.variables if not model.kinds.get(name)][-2:]:
                check_table(card, name)

    @invariant()
    def the_text_is_the_model(self):
        card = self.card
        if is_settled(self) and card.cell:
            text = card.feature(Saving).source().removeprefix(card.cell.header)
            assert Document.parse(text).model == card.model == self.notebook.shell.user_ns["net"]

    @invariant()
    def no_node_covers_another(self):
        if is_editable(self) and not self.was_dragged:
            nodes = [node for node in self.card.graph_scene.nodes if isinstance(node.id, str)]
            assert len(nodes) < 2 or not overlaps(Scene(nodes))


@pytest.fixture(scope="module")
def notebook():
    with new_notebook() as notebook:
        notebook.shell.user_ns["rows"] = pgm.sample(pgm.example("lawn"), 100, seed=0)
        noises = {"initial_cov": 4, "transition_cov": 1, "emission_cov": 2}
        notebook.shell.user_ns["level"] = pgm.LinearGaussianModel(initial_mean=0, **noises)
        yield notebook


@pytest.mark.parametrize(
    ("examples", "steps"), [(2, 15), pytest.param(25, 30, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("kind", CELLS)
def test_all_that_a_card_shows_agrees_after_any_gestures(notebook, tmp_path, kind, examples, steps):
    pgm.save(pgm.example("lawn"), file := tmp_path / "lawn.bif")
    source = CELLS[kind].replace("{file}", str(file))
    chosen = settings(max_examples=examples, stateful_step_count=steps, phases=["generate"])
    run_state_machine_as_test(lambda: Gestures(notebook, source), settings=chosen)
