from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm_widgets as pgm
from pgm_widgets.inference.catalog import STATIC_ENGINES, engine_class
from tests.inference.temporal.cases import DAYS, boss, nile_model, random_case, with_random_tables


def shown(*arguments, **options):
    widget = pgm.show(*arguments, **options)
    widget.wait()
    return widget


def lanes(widget):
    widget.wait()
    return widget.current_scene.data["lanes"]


def test_clicks_and_traits_stay_in_step():
    widget, heard = shown(boss(), DAYS), []
    widget.observe(lambda change: heard.append(change.new), "evidence")
    assert len(widget.posterior.filtered) == 4
    widget.receive("observe", variable="Reply", step=6, state="detailed")
    widget.receive("observe", variable="Reply", step=0, state="brief")
    widget.receive("observe", variable="Mood", step=1, state="good", shift=True)
    widget.wait()
    expected = {"Reply": [None, *DAYS[1:], None, None, "detailed"], "Mood": [None, {"bad"}]}
    assert heard[-1] == widget.evidence == expected
    assert_allclose(widget.posterior.smoothed[:7], pgm.infer(boss(), expected).smoothed)
    widget.evidence = ["none"]
    assert lanes(widget)[1]["strip"]["marks"][2][:2] == ["observed", ""]
    with pytest.raises(pgm.EvidenceError):
        widget.evidence = ["nome"]
    assert widget.evidence == {"Reply": ["none"]}
    with pytest.raises(pgm.EvidenceError, match="Did you mean 'none'"):
        pgm.show(boss(), ["nome"])


def test_impossible_evidence_keeps_the_picture_and_offers_a_way_back():
    widget = shown(pgm.HMM([0.5, 0.5], np.eye(2), np.eye(2)), [0], steps=5)
    widget.receive("observe", variable="Observation", step=3, state="1")
    hidden, emitted = lanes(widget)
    assert widget.posterior is None
    assert hidden["strip"]["probabilities"][0] == [1] * 5
    assert emitted["strip"]["marks"][1][3] == "observed conflict"
    widget.banners()[0].actions[-1].on_click()
    widget.wait()
    assert widget.posterior.log_z == pytest.approx(np.log(0.5))


@pytest.mark.parametrize("name", [*STATIC_ENGINES, "ParticleFilter"])
def test_the_menu_is_right_about_every_engine(name):
    widget = shown(boss(), DAYS)
    menu = widget.controls()[0].blocks[0]
    assert next(entry for entry in menu.options if entry.value == "KalmanFilter").disabled
    offered = not next(entry for entry in menu.options if entry.value == name).disabled
    assert offered == ("marginals" in engine_class(name).tasks)


def test_the_most_probable_path_as_the_answer():
    widget = shown(boss(), DAYS, task="most_probable")
    assert widget.posterior.states == {"Mood": ["bad"] * 4}
    strip = lanes(widget)[0]["strip"]
    assert strip["path"]
    assert strip["probabilities"][1][0] == pytest.approx(0.638776)


def test_a_long_sequence_sends_little_and_zooms():
    seen = np.random.default_rng(0).integers(3, size=100_000)
    hmm = pgm.HMM(boss().initial, boss().transition, boss().emission)
    widget = shown(hmm, seen)
    assert len(str(lanes(widget))) < 60_000
    widget.show_steps(70_000, 70_030)
    expected = pgm.infer(hmm, seen).smoothed[70_000:70_030].T
    assert_allclose(lanes(widget)[0]["strip"]["probabilities"], expected, atol=1e-6)


def test_numbers_are_observed_and_retracted():
    widget = shown(nile_model(), [1100, 1000])
    widget.receive("measure", variable="Observation", step=3, part=0, value=900, near=10)
    widget.receive("measure", variable="Observation", step=0, part=0, value=1105, near=10)
    assert widget.evidence == {"Observation": [None, 1000, None, 900]}
    kinds = {shape["kind"] for shape in lanes(widget)[0]["chart"]["shapes"]}
    assert kinds == {"observed", "filtered", "smoothed", "predicted"}


def test_particles_can_be_stepped():
    model = pgm.StateSpaceModel(
        lambda rng, count: rng.normal(size=(count, 2)),
        lambda rng, x, t: x + rng.normal(size=x.shape),
        lambda y, x, t: -np.abs(y - x[:, 0]),
    )
    widget = shown(model, [0, 1, 3, 2], engine=pgm.ParticleFilter(particles=50, seed=0))
    for steps in (1, 2):
        widget.runner.step()
        widget.wait()
        particles = widget._card_page.panel()[0].figure["data"][0]
        assert set(particles["x"]) == set(range(steps))
    assert len(lanes(widget)) == 3


def test_a_structure_says_what_it_lacks():
    widget = shown(pgm.DynamicBayesNet({"A": 2, "B": None}, {"A[t]": ["A[t-1]"]}))
    assert "lacks the states of B" in widget.banners()[0].text
    assert [lane["variable"] for lane in lanes(widget)] == ["A"]


def test_names_stay_text():
    name = "<img src=x onerror=alert(1)>"
    parents = {f"{name}[t]": [f"{name}[t-1]"]}
    model = with_random_tables(np.random.default_rng(0), {name: ["<b>", "$&$"]}, parents)
    picture = ElementTree.fromstring(shown(model, ["<b>"]).svg())
    assert {name, "<b>"} <= set(picture.itertext())
    for result in (pgm.infer(model, ["<b>"]), pgm.most_probable(model, ["<b>"])):
        assert "<img" not in result.plot().layout.yaxis.title.text
    assert name not in model.family.picture(model)


def test_figures_hold_the_answers():
    path = pgm.infer(boss(), DAYS)
    traces = {trace.name: trace.y for trace in path.plot(predict=26).data}
    assert_allclose(traces["filtered"], path.filtered[:, 1])
    assert_allclose(traces["predicted"][1:], path.predict(26)[:, 1])
    level = pgm.infer(nile_model(), [1100, None, 900])
    assert_allclose(level.plot().data[-1].y, level.smoothed.mean[:, 0])


def test_explain_sets_the_cost_beside_the_plain_sum():
    widget = pgm.explain(boss(), DAYS, steps=30)
    widget.forward(2)
    assert widget.explanation.tables["filtered"]["bad"] == pytest.approx(0.823529, abs=1e-6)
    assert widget.explanation.tables["predicted"]["bad"] == pytest.approx(0.4)
    widget.to_end()
    assert widget.explanation.tables["smoothed"]["bad"] == pytest.approx(0.638776, abs=1e-6)
    assert "360 terms" in repr(widget)
    assert "2.2 × 10^23" in repr(widget)


def test_counting_is_explained():
    widget = pgm.explain(boss(), data={"Mood": ["good", "bad", "bad"], "Reply": ["none"]})
    widget.forward()
    assert widget.explanation.tables["Mood[t]"].values.tolist() == [[0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("model", "evidence", "options", "last"),
    [
        (boss(), DAYS, {"task": "most_probable"}, "Trace back to step 0"),
        (
            boss(),
            DAYS,
            {"engine": pgm.ParticleFilter(particles=50)},
            "Move the particles to step 3",
        ),
        (nile_model(), [1000, None], {}, "Smooth step 0"),
        (random_case(1)[0], None, {"steps": 3}, "Smooth step 0"),
        (pgm.HMM([1], [[1]], pgm.Gaussian([0], 1)), [0.5], {}, "Smooth step 0"),
        (boss(), DAYS, {"engine": pgm.VariableElimination()}, "["),
    ],
)
def test_every_kind_of_run_is_explained(model, evidence, options, last):
    widget = pgm.explain(model, evidence, **options)
    for move in (widget.wait, widget.forward, widget.to_end):
        move()
        assert f"{model.hidden[0]}[" in widget.svg()
    assert last in widget.explanation.title + widget.explanation.text


def test_the_dots_of_a_long_series_are_readings_and_keep_its_outliers():
    flow = np.full(5000, 1000.0)
    flow[1234] = 3000
    chart = lanes(shown(nile_model(), flow))[-1]["chart"]
    assert chart["input"]["high"] > 3000


def test_years_are_ticked_at_round_ones():
    flow = pd.Series(1000.0, pd.RangeIndex(1871, 1971))
    ticks = shown(nile_model(), flow, steps=100).lanes.scene().data["ticks"]
    assert (ticks[0]["label"], ticks[0]["at"]) == ("1880", pytest.approx(95))


def test_the_data_are_on_show_while_they_are_fitted():
    widget = pgm.show(pgm.HMM(states=2), data=DAYS)
    assert widget.evidence == {"Observation": DAYS}
    widget.wait()
    assert widget.posterior.log_z == pytest.approx(widget.result.log_likelihood)


LEVELS = pgm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], pgm.Gaussian([0, 3], [1, 1]))


def test_lanes_have_the_names_in_the_data():
    def titles(widget):
        return [lane["title"] for lane in lanes(widget)[1:]]

    frame = pd.DataFrame({"gold": [0.1, 2.0, 3.5, 0.3], "oil": [1.0, 0.2, 2.5, 0.7]})
    widget = shown(LEVELS, frame["gold"])
    widget.receive("measure", variable="Observation", step=1, part=0, value=5)
    assert titles(widget) == ["gold"]
    widget.evidence = [1.0, 2.0]
    assert titles(widget) == ["Observation"]
    assert titles(shown(LEVELS, frame["gold"].rename(None))) == ["Observation"]
    assert titles(shown(LEVELS, data=frame["oil"])) == ["oil"]
    pair = pgm.HMM([0.5, 0.5], np.eye(2), pgm.Gaussian([[0, 0], [3, 3]], [np.eye(2)] * 2))
    assert titles(shown(pair, frame)) == ["gold", "oil"]
    coin = pgm.HMM([0.5, 0.5], np.eye(2), np.full((2, 2), 0.5))
    assert titles(shown(coin, pd.Series([0, 1], name="toss"))) == ["toss"]


@pytest.mark.parametrize(
    "labels, steps",
    [
        (
            pd.bdate_range("2024-01-04", periods=4, tz="Asia/Tokyo"),
            {" 2024-01-08": 2, "2024-01-10": 4, "1": 1, "2024-01-06": None, "99": None, "x": None},
        ),
        (pd.period_range("2024Q1", periods=4, freq="Q"), {"2024-04-01": 1}),
        (pd.RangeIndex(1, 5), {"1": 0, "0": None, "x": None}),
        (pd.Index(list("abcd")), {"c": 2, "3": 3, "e": None}),
    ],
)
def test_the_form_takes_the_labels_of_the_axis(labels, steps):
    widget = shown(LEVELS, pd.Series(0.0, labels))
    for value, (typed, step) in enumerate(steps.items(), 1):
        widget.receive("measure", variable="Observation", step=typed, part=0, value=value, near=-1)
        found = widget.evidence["Observation"]
        assert (found.index(value) if value in found else None) == step
        assert any("No step has" in notice.text for notice in widget.notices) == (step is None)
