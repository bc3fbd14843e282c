import gc
import pickle
import threading
import weakref
from dataclasses import dataclass

import numpy as np
import pytest
from IPython.core.interactiveshell import InteractiveShell
from ipywidgets.widgets.widget import _instances

import pgm_widgets as pgm
from pgm_widgets.io.document import Document
from pgm_widgets.views.blocks import Plot, Table
from pgm_widgets.widgets.show.inspect.convergence import Convergence
from pgm_widgets.widgets.show.inspect.neighbourhood import Neighbourhood
from pgm_widgets.widgets.show.inspect.painting import Painting

LAWN = pgm.example("lawn")


def shown(*arguments, **keywords):
    widget = pgm.show(*arguments, **keywords)
    widget.wait()
    return widget


def act(widget, gesture, **payload):
    widget.receive(gesture, **payload)
    widget.wait()


def use(widget, control, *arguments):
    """Use a control as the page would, by its region and label."""
    assert widget._card_page.callback(control), control
    act(widget, "control", id=control, arguments=arguments)


def status(widget):
    return [block["text"] for block in widget._page_frame["status"] if "text" in block]


def banners(widget):
    return " ".join(banner["text"] for banner in widget._page_frame["banners"])


def drawn(widget):
    return np.frombuffer(widget._page_bars["probs"])


def panel(widget, title, kind):
    act(widget, "tab", title=title)
    return [block for block in widget._card_page.panel() if isinstance(block, kind)]


def chain(length):
    tables = {0: [0.5, 0.5]} | {at: [[0.9, 0.1], [0.2, 0.8]] for at in range(1, length)}
    return pgm.BayesNet(arcs=[(at, at + 1) for at in range(length - 1)], tables=tables)


def test_clicks_observe_retract_and_rule_out():
    w = shown(LAWN)
    heard = []
    w.observe(lambda change: heard.append(change.new["Rain"]["yes"]), "posterior")
    act(w, "click", node="Wet", state="yes")
    assert status(w) == ["P(evidence) = 0.6471"]
    act(w, "click", node="Sprinkler", state="no", shift=True)
    assert w.evidence == {"Wet": "yes", "Sprinkler": {"yes"}}
    act(w, "click", node="Sprinkler", state="no", shift=True)
    act(w, "click", node="Wet", state="yes")
    assert w.evidence == {}
    assert heard == pytest.approx([0.707928, 0.320388, 0.707928, 0.5], abs=1e-6)


@pytest.mark.parametrize("finding", [None, "no", {"yes"}, {"no": 0.2, "yes": 0.9}])
def test_a_dragged_bar_lands_where_it_was_dropped(finding):
    w = shown(LAWN, {"Wet": "yes", "Rain": finding})
    act(w, "weigh", node="Rain", state="yes", probability=0.25)
    assert pgm.infer(LAWN, w.evidence)["Rain"]["yes"] == pytest.approx(0.25, abs=1e-12)
    assert status(w) == []


def test_a_bar_that_cannot_move_says_so():
    w = shown(LAWN, {"Sprinkler": "no", "Rain": "no"})
    act(w, "weigh", node="Wet", state="yes", probability=0.5)
    assert "No evidence on Wet" in banners(w)
    assert "Wet" not in w.evidence


def test_impossible_evidence_marks_the_conflict_and_keeps_the_picture():
    w = shown(LAWN, {"Cloudy": "no", "Sprinkler": "no", "Rain": "no"})
    before = drawn(w)
    act(w, "click", node="Wet", state="yes")
    assert w.posterior is None
    assert w._page_bars["stale"] and (drawn(w) == before).all()
    assert set(w._card_page.marks().conflicting) == {"Sprinkler", "Rain", "Wet"}
    use(w, "banners/Retract Rain")
    assert w.posterior["Rain"]["yes"] == pytest.approx(1)


def test_mistakes_from_python_raise_and_change_nothing():
    w = shown(LAWN, {"Wet": "yes"})
    for name, value in [
        ("evidence", {"Rian": "no"}),
        ("engine", "Gibbs"),
        ("task", "x"),
        ("model", 1),
    ]:
        with pytest.raises(pgm.PGMError):
            setattr(w, name, value)
    with pytest.raises(pgm.EvidenceError, match="Assign new evidence"):
        w.evidence["Rain"] = "yes"
    with pytest.raises(pgm.SettingError, match="Did you mean 'engine'"):
        pgm.show(LAWN, engin=None)
    assert pickle.loads(pickle.dumps(w.evidence)) == {"Wet": "yes"}
    w.evidence |= {"Sprinkler": "yes"}
    w.wait()
    assert w.posterior["Rain"]["yes"] == pytest.approx(0.320388, abs=1e-6)


def test_a_new_model_keeps_the_findings_and_places_that_it_can():
    w = shown(LAWN, {"Wet": "yes", "Cloudy": "no"})
    place = w.graph_scene.positions["Wet"]
    w.model = pgm.BayesNet(
        {"Wet": ["no", "yes"], "Cloudy": 2}, tables={"Wet": [0.5, 0.5], "Cloudy": [1, 0]}
    )
    w.wait()
    assert w.evidence == {"Wet": "yes"}
    assert w.posterior.log_z == pytest.approx(np.log(0.5))
    assert w.graph_scene.positions["Wet"] == place


def test_probability_of_evidence_in_an_undirected_model_is_a_ratio():
    model = pgm.MarkovNet({("A", "B"): [[30, 5], [1, 10]]})
    assert status(shown(model, {"A": "1"})) == [f"P(evidence) = {11 / 46:.4f}"]


def test_most_probable_states():
    w = shown(LAWN, {"Wet": "yes"}, engine=pgm.MeanField())
    use(w, "controls/Most probable")
    assert w.posterior.states == pgm.most_probable(LAWN, {"Wet": "yes"}).states
    assert drawn(w).tolist() == [0, 1, 1, 0, 0, 1, 0, 1]
    options = w._page_controls[0]["blocks"][0]["options"]
    (gibbs,) = (option for option in options if option["value"] == "Gibbs")
    assert gibbs["disabled"] and "most probable" in gibbs["help"]


def test_settings_are_read_from_text_and_checked():
    w = shown(LAWN)
    use(w, "controls/Engine", "BeliefPropagation")
    use(w, "controls/max iterations", "1e2")
    use(w, "controls/schedule", "sequential")
    use(w, "controls/damping", "lots")
    assert "damping must be a number" in banners(w)
    assert w.engine == pgm.BeliefPropagation(schedule="sequential", max_iterations=100)


def test_the_true_error_curve_ends_at_the_true_error():
    w = shown(LAWN, {"Wet": "yes"}, engine=pgm.BeliefPropagation())
    error = np.abs(w.posterior.probs - pgm.infer(LAWN, {"Wet": "yes"}).probs).max()
    assert list(w.feature(Convergence).errors.values())[-1] == pytest.approx(error)
    assert error > 1e-3 and 1 in w.feature(Convergence).errors
    assert len(panel(w, "Convergence", Plot)) == 4


def test_stepping_reaches_the_answer_of_a_plain_run():
    w = shown(LAWN, {"Wet": "yes"})
    use(w, "controls/Step")
    assert w.runner.state == "paused" and banners(w)
    for _ in range(200):
        if w.runner.state == "paused":
            use(w, "controls/Step")
    assert w.posterior["Rain"]["yes"] == pytest.approx(0.707928, abs=1e-6)


def test_too_large_offers_engines_and_a_grid_takes_paint():
    w = shown(pgm.grid(np.ones((40, 40, 2)), [[1.2, 1], [1, 1.2]]))
    assert isinstance(w.runner.error, pgm.TooLarge)
    use(w, "banners/Use BeliefPropagation")
    w.feature(Painting).width = 3
    act(w, "paint", cells=[0])
    assert w.evidence == dict.fromkeys(["X[0,0]", "X[0,1]", "X[1,0]", "X[1,1]"], "1")
    assert w.posterior["X[2,1]"]["1"] > 0.54
    act(w, "paint", cells=[2], shift=True)
    assert list(w.evidence) == ["X[0,0]", "X[1,0]"]


def test_the_table_of_the_selected_node_lights_the_observed_row():
    w = shown(LAWN, {"Sprinkler": "yes", "Rain": "no"})
    act(w, "search", text="we")
    table, *neighbours = panel(w, "Table", Table)
    assert table.rows[table.lit[0]] == ["yes", "no", 0.1, 0.9]
    assert [other.caption for other in neighbours] == ["P(Sprinkler | Cloudy)", "P(Rain | Cloudy)"]
    act(w, "click")
    assert len(panel(w, "Table", Table)) == 4


def test_a_neighbourhood_follows_the_search_and_shows_the_whole_answer():
    w = shown(chain(30), {"0": "1"})
    w.feature(Neighbourhood).focus("0", steps=1)
    act(w, "search", text="2")
    assert list(w.current_scene.indices) == ["1", "2", "3"]
    assert drawn(w)[:4] == pytest.approx([0.2, 0.8, 0.34, 0.66])


def test_a_huge_graph_opens_on_a_neighbourhood():
    assert set(shown(chain(6000)).current_scene.indices) == {"0", "1", "2"}


@pytest.mark.parametrize("task", ["marginals", "most_probable"])
def test_a_structure_is_drawn_without_numbers(task):
    w = shown(pgm.BayesNet(arcs=[("A", "B")]), task=task)
    assert w.posterior is None and w._page_bars is None
    assert "lacks the states of A and B" in banners(w)


def test_documents_and_paths(tmp_path):
    text = f"{LAWN.to_text()}\nobserve Wet = yes\ninfer Enumeration()\n"
    (tmp_path / "lawn.pgm").write_text(text)
    for source in (Document.parse(text), tmp_path / "lawn.pgm"):
        assert repr(shown(source)).startswith("Enumeration() given Wet = yes\nPosterior (exact)")


@dataclass(frozen=True, repr=False)
class Broken(pgm.Engine):
    def start(self, query):
        raise ZeroDivisionError("in my engine")


def test_a_fault_in_a_users_engine_is_shown_and_raised():
    w = pgm.show(LAWN, engine=Broken())
    with pytest.raises(ZeroDivisionError):
        w.wait()
    assert "ZeroDivisionError: in my engine" in banners(w)


def test_a_burst_of_clicks_ends_on_the_last_answer():
    w, rng = shown(LAWN), np.random.default_rng(0)
    for _ in range(100):
        name = rng.choice(["Cloudy", "Rain", "Sprinkler"]).item()
        with w.changing():
            w.gesture_click(name, rng.choice(["no", "yes"]).item())
    w.wait()
    assert drawn(w) == pytest.approx(pgm.infer(LAWN, w.evidence).probs)


@pytest.mark.slow
def test_two_hundred_reruns_leak_no_widgets_or_threads(capsys):
    shell, cards = InteractiveShell.instance(), []
    shell.user_ns.update(pgm=pgm, model=LAWN)
    threads, widgets = set(threading.enumerate()), len(_instances)
    try:
        for _ in range(200):
            shell.run_cell("w = pgm.show(model); display(w)", cell_id="one").raise_error()
            cards.append(weakref.ref(shell.user_ns["w"]))
        assert len(_instances) == widgets + 2  # The last card, and its layout.
        shell.run_cell("del w", cell_id="one")
        for thread in set(threading.enumerate()) - threads:
            if thread.name.startswith("pgm-"):
                thread.join(10)
                assert not thread.is_alive()
        gc.collect()
        assert not any(card() for card in cards)
    finally:
        InteractiveShell.clear_instance()
