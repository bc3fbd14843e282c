"""Findings, cases and edits outlive a rerun, and each step can be undone."""

import numpy as np
import pandas as pd
import pytest

import pgm_widgets as pgm
from pgm_widgets.widgets.show.analyse.cases import Cases
from pgm_widgets.widgets.show.edit.learn import Learn
from tests.widgets.editor.test_history import LAWN as TEXT
from tests.widgets.notebook import new_notebook
from tests.widgets.test_learning import control
from tests.widgets.test_model_widget import act, shown, use

LAWN, WET = pgm.example("lawn"), {"Wet": "yes"}
CELL = "%%pgm net --widget w\n" + TEXT


@pytest.fixture(scope="module")
def notebook():
    with new_notebook() as notebook:
        rows = pgm.sample(LAWN, 500, seed=0)
        notebook.shell.user_ns.update(lawn=LAWN, umbrella=pgm.example("umbrella"), rows=rows)
        yield notebook


def is_noted_as_written(card):
    (status,) = (b for b in card._page_frame["status"] if b.get("type") == "editor-status")
    return status["data"]["isKept"]


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("w = pgm.show(lawn)", 'w = pgm.show(lawn, evidence={"Wet": "yes"})'),
        ("w = pgm.show((lawn))  # é", 'w = pgm.show((lawn), evidence={"Wet": "yes"})  # é'),
        ("é = w = pgm.show(lawn, {})", 'é = w = pgm.show(lawn, {"Wet": "yes"})'),
        (
            "w = pgm.show(evidence={}, model=lawn)",
            'w = pgm.show(evidence={"Wet": "yes"}, model=lawn)',
        ),
        (
            "\n%config Completer.debug = False\nw = pgm.show(\n    lawn,  # mine\n)",
            "\n%config Completer.debug = False\n"
            'w = pgm.show(\n    lawn,  # mine\n    evidence={"Wet": "yes"},\n)',
        ),
        (
            "v = pgm.show(lawn)\nw = pgm.show(lawn)",
            'v = pgm.show(lawn)\nw = pgm.show(lawn, evidence={"Wet": "yes"})',
        ),
        ("%pgm lawn --widget w # mine", '%pgm lawn, evidence={"Wet": "yes"} --widget w # mine'),
        ("w = pgm.compare(lawn)", 'w = pgm.compare(lawn, evidence={"Wet": "yes"})'),
        ("w = pgm.explain(lawn)", 'w = pgm.explain(lawn, evidence={"Wet": "yes"})'),
        ("w = pgm.show(data=rows)", 'w = pgm.show(data=rows, evidence={"Wet": "yes"})'),
    ],
)
def test_keep_writes_the_findings_into_the_call(notebook, typed, kept):
    notebook.open(typed).evidence = WET
    notebook.press("Keep")
    assert notebook.source == kept
    assert notebook.run().evidence == WET and "not kept" not in notebook.banners


@pytest.mark.parametrize(
    "typed",
    [
        "for _ in range(2):\n    w = pgm.show(lawn)",
        "def look():\n    return pgm.show(lawn)\nw = look()",
        "w = pgm.show(lawn, **{})",
    ],
)
def test_a_call_that_cannot_be_rewritten_still_offers_its_findings_back(notebook, typed):
    notebook.open(typed + "\nw")
    notebook.act("click", node="Wet", state="yes")
    assert not notebook.press("Keep")
    notebook.run()
    notebook.press("Recover them")
    assert notebook.card.evidence == WET


def test_a_file_keeps_every_kind_of_finding_with_its_cases_and_engine(notebook, tmp_path):
    pgm.save(LAWN, path := tmp_path / "my lawn.bif")
    old = notebook.open(f"%pgm {path} --widget w")
    old.evidence = {"Wet": {"no", "yes"}, "Rain": {"no": 1, "yes": 0.25}}
    old.feature(Cases).save('a "wet" day')
    notebook.settle()
    assert "cases=" in notebook.source and "evidence=" not in notebook.source
    old.update(interventions={"Cloudy": "no"}, engine=pgm.Gibbs(samples=100, seed=1))
    notebook.press("Keep")
    new = notebook.run()
    assert not new.question.differences(old.question) and new.analysis.cases == old.analysis.cases


@pytest.mark.parametrize("typed", [CELL, "w = pgm.show(lawn)", "w = pgm.show(data=rows)"])
def test_watched_variables_outlive_reruns(notebook, typed):
    notebook.open(typed)
    for name in ("Wet", "Rain"):
        notebook.act("watch", node=name)
    for _ in range(2):
        assert notebook.run().watched == ("Wet", "Rain") and "not kept" not in notebook.banners
    assert "Findings" in notebook.card._page_frame["tabs"]


def test_keep_writes_watched_variables_into_the_call_where_typing_still_counts(notebook):
    notebook.open("w = pgm.show(lawn, watch='Wet')")
    notebook.act("watch", node="Rain")
    notebook.press("Keep")
    assert notebook.source == 'w = pgm.show(lawn, watch=["Wet", "Rain"])'
    assert is_noted_as_written(notebook.card)
    notebook.act("watch", node="Wet")
    assert not is_noted_as_written(notebook.card)
    assert notebook.run(notebook.source.replace("Rain", "Cloudy")).watched == ("Cloudy",)
    restarted = notebook.open(notebook.source)
    assert (restarted.watched, restarted.open_tab) == (("Wet", "Cloudy"), "Findings")
    with pytest.raises(pgm.PGMError, match="Did you mean 'Rain'"):
        pgm.show(LAWN, watch=["Rian"])


def test_a_timeline_offers_back_its_clicks_and_keeps_them(notebook):
    notebook.open("w = pgm.show(umbrella)\nw")
    notebook.act("observe", variable="Umbrella", step=1, state="yes")
    assert not notebook.run().evidence and "findings that were not kept" in notebook.banners
    notebook.press("Recover them")
    notebook.press("Keep")
    assert 'pgm.show(umbrella, evidence={"Umbrella": [None, "yes"]}, steps=20)' in notebook.source


def test_a_series_is_not_poured_into_the_cell(notebook):
    notebook.open(typed := "w = pgm.show(umbrella, {'Umbrella': ['yes'] * 10_000})")
    notebook.act("observe", variable="Umbrella", step=1, state="no")
    notebook.press("Keep")
    assert notebook.source == typed and "Export a .pgm file" in notebook.banners


def test_a_call_never_gets_names_that_its_model_lacks(notebook):
    notebook.open(typed := "w = pgm.show(lawn, {'Wet': 'yes'}, cases={'a': {'Wet': 'no'}})\nw")
    notebook.act("rename", variable="Wet", name="Damp")
    notebook.press("Keep")
    assert notebook.source == typed and "before your edits" in notebook.banners
    notebook.run()
    notebook.press("Recover them")
    assert notebook.card.evidence == {"Damp": "yes"}
    assert notebook.card.analysis.cases == {"a": {"Damp": "no"}}


def test_an_offer_outlives_reruns_until_it_is_answered(notebook):
    notebook.open(CELL)
    notebook.act("click", node="Rain", state="no")
    for _ in range(2):
        notebook.run()
    assert notebook.press("Discard them")
    notebook.run()
    assert not notebook.banners


@pytest.mark.parametrize("typed", [CELL, "w = pgm.show(lawn)"])
def test_the_note_of_writing_goes_with_the_next_click(notebook, typed):
    card = notebook.open(typed)
    notebook.act("click", node="Rain", state="no")
    notebook.press("Keep")
    assert is_noted_as_written(card)
    notebook.act("click", node="Cloudy", state="no")
    assert not is_noted_as_written(card)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("# The lawn.", "# The lawn.\n# My remark."),
        ("# dry", "# dry, I think"),
        ("yes: 0.9, 0.1", "yes: 0.7, 0.3"),
    ],
)
def test_recovering_keeps_what_was_typed_in_the_cell(notebook, old, new):
    notebook.open(CELL)
    notebook.source = CELL.replace(old, new)
    notebook.act("sheet_paste", table="Rain", rows=(0, 1), columns=(0, 1), text="0.6\t0.4")
    notebook.act("rename", variable="Wet", name="Damp")
    notebook.run()
    notebook.press("Recover them")
    edited = CELL.replace("0.8, 0.2 ", "0.6, 0.4 ").replace("Wet", "Damp")
    assert notebook.source.split() == edited.replace(old, new).split()


def test_typing_that_clashes_is_replaced_only_after_a_warning(notebook):
    notebook.open(CELL)
    typed = notebook.source = CELL.replace("0.8, 0.2 ", "0.7, 0.3 ")
    notebook.act("sheet_paste", table="Rain", rows=(0, 1), columns=(0, 1), text="0.6\t0.4")
    notebook.run()
    assert "would replace those" in notebook.banners
    notebook.press("Recover them")
    assert "0.6, 0.4" in notebook.source
    notebook.act("undo")
    assert notebook.source == typed


def test_a_drag_of_a_node_or_a_bar_and_a_clearing_can_be_undone():
    w = shown(LAWN, WET)
    places = w.graph_scene.positions
    act(w, "move", places=[("Rain", 500, 20)])
    for probability in (0.5, 0.4, 0.3):
        act(w, "weigh", node="Rain", state="yes", probability=probability)
    weighed = w.evidence
    use(w, "controls/Clear")
    act(w, "undo", tell=True)
    assert w.evidence == weighed and w.notices[0].text == "Undone: clearing."
    act(w, "undo")
    assert w.evidence == WET and w.graph_scene.positions["Rain"] == (500, 20)
    act(w, "undo")
    assert w.graph_scene.positions == places


def test_a_kept_intervention_leaves_the_cell_with_the_arcs_that_it_cut(notebook):
    notebook.open(CELL + "do Rain = yes\n")
    notebook.press("Edit")
    notebook.press("Kind of model", "Markov network")
    assert "do Rain" not in notebook.source and not notebook.run().model.is_directed


def test_a_brush_stroke_is_one_step():
    w = shown(pgm.grid(np.ones((12, 12, 2)), [[2, 1], [1, 2]]), engine=pgm.MeanField())
    for stroke, cell in [(1, 0), (2, 5), (2, 6), (2, 7)]:
        act(w, "paint", cells=[cell], stroke=stroke)
    act(w, "undo")
    assert len(w.evidence) == 1
    act(w, "redo")
    assert len(w.evidence) == 4


def test_learning_again_keeps_the_constraints_and_they_can_be_edited(notebook):
    w = notebook.open(
        "w = pgm.show(data=rows, required=iter([('Wet', 'Cloudy')]), score='bdeu',\n"
        "    forbidden=[('Rain', 'Wet'), ('Wet', 'Rain')], columns=['Cloudy', 'Rain', 'Wet'])"
    )
    first = w.result
    notebook.press("Learn")
    entries = w.feature(Learn).tools()
    assert control(entries, "Forbidden arcs").value == "Rain -> Wet, Wet -> Rain"
    assert control(entries, "Columns").value == "Cloudy, Rain, Wet"
    notebook.press("Start learning")
    assert w.result is not first and w.model == w.result.model == first.model

    notebook.press("Learn")
    notebook.press("Required arcs", "Wet")
    assert "Wet is no arc" in notebook.banners
    notebook.press("Required arcs", "Sprinkler -> Rain")
    notebook.press("Columns", "")
    notebook.press("Start learning")
    rows, apart = notebook.shell.user_ns["rows"], [("Rain", "Wet"), ("Wet", "Rain")]
    expected = pgm.learn_structure(
        rows, required=[("Sprinkler", "Rain")], forbidden=apart, score="bdeu"
    )
    assert w.model == w.result.model == expected.model
    notebook.act("undo")
    assert w.model == w.result.model == first.model


def test_undo_during_learning_takes_back_the_learning_alone(notebook):
    w = notebook.open(CELL)
    notebook.act("rename", variable="Wet", name="Damp")
    with w.changing():
        w.feature(Learn).watch(lambda: pgm.start_learning(data=pgm.sample(LAWN, 99, seed=0)), None)
        w.feature(Learn).watching.runner.restart(paused=True)
    w.wait()
    notebook.act("undo")
    assert w.evidence == {"Damp": "yes"} and w.feature(Learn).watching is None


REGIMES = pgm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], pgm.Gaussian([0, 3], [1, 1]))
DAYS = pd.bdate_range("2024-01-02", periods=31).delete(7)
RETURNS = pd.Series(np.cos(np.arange(30)) + 3 * (np.arange(30) > 14), DAYS)


@pytest.mark.parametrize("typed", ["model, returns", "model, data=returns"])
def test_keep_leaves_a_dated_series_in_its_call(notebook, typed):
    notebook.open(f"w = pgm.show({typed})", model=REGIMES, returns=RETURNS)
    notebook.act("observe", variable="State", step=3, state="1")
    notebook.act("measure", variable="Observation", step=5, part=0, value=None)
    for wanted in '{"Observation[5]": None, "State[3]": "1"}', '{"Observation": None}':
        assert notebook.press("Keep")
        assert typed in notebook.source and f"observe={wanted}" in notebook.source
        old, new = notebook.card, notebook.open(notebook.source)
        assert new.evidence == old.evidence and new.posterior.times[:30].equals(DAYS)
        assert np.array_equal(new.posterior.smoothed, old.posterior.smoothed)
        assert notebook.press("Clear") == ("State" in wanted)


@pytest.mark.parametrize(
    "observe, reason",
    [({"Stat[1]": "0"}, "no variable"), ({"State": "0"}, "name a step"), (["0"], "by step")],
)
@pytest.mark.parametrize("role", ["evidence", "data"])
def test_a_mistake_in_observe_is_raised_at_once(role, observe, reason):
    with pytest.raises(pgm.PGMError, match=reason):
        pgm.show(REGIMES, **{role: RETURNS}, observe=observe)


@pytest.mark.parametrize(
    "labels",
    [
        DAYS,
        pd.date_range("2024-01-02 09:30", periods=30, freq="15min"),
        pd.date_range("2024-10-27", periods=30, freq="15min", tz="Europe/Paris"),
        pd.Index(1.7e9 + np.arange(30) / 4),
        pd.RangeIndex(1871, 1901),
        pd.Index([f'lot "{number}", #a' for number in range(30)]),
    ],
    ids=["days", "minutes", "clocks go back", "seconds", "years", "text"],
)
def test_an_exported_timeline_has_its_labels(notebook, tmp_path, labels):
    card = shown(REGIMES, RETURNS.set_axis(labels))
    card.save(path := tmp_path / "regimes.pgm")
    again = shown(path)
    assert list(again.posterior.times) == list(labels)
    assert again.posterior.log_z == card.posterior.log_z

    notebook.open(f"%%pgm regimes --widget w\n{path.read_text()}")
    notebook.act("observe", variable="State", step=3, state="1")
    assert notebook.press("Keep") and "observe State" in notebook.source
    assert list(notebook.open(notebook.source).posterior.times[:30]) == list(labels)


def test_dates_with_an_offset_keep_their_day():
    times = '"2024-01-02 00:00+01:00", "2024-01-03 00:00+01:00"'
    text = f"A: x, y\nP(A[t]) = 0.5, 0.5\nsteps 2\ntimes {times}"
    assert shown(pgm.Document.parse(text)).posterior.times.day.tolist() == [2, 3]


def test_dates_out_of_order_are_refused():
    with pytest.raises(pgm.ParseError, match="2024-01-02 follows 2024-01-03"):
        pgm.parse("A: x, y\nP(A[t]) = 0.5, 0.5\ntimes 2024-01-03, 2024-01-02")
