import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.views.blocks import Plot, Table
from pgm_widgets.views.structures import ring_scene
from pgm_widgets.widgets.shell.history import History
from pgm_widgets.widgets.show.edit.learn import Learn

LAWN = pgm.example("lawn")


@pytest.fixture(scope="module")
def rows():
    return pgm.sample(LAWN, 1000, seed=0)


def control(blocks, label):
    for block in blocks:
        if getattr(block, "label", "") == label:
            return block
        if found := control(getattr(block, "blocks", ()), label):
            return found
    return None


def paused(widget):
    watching = widget.feature(Learn).watching
    watching.runner.restart(paused=True)
    widget.wait()
    return watching


def test_the_widget_ends_with_what_fit_gives_and_answers_clicks(rows):
    gaps = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    widget = pgm.show(LAWN, data=gaps, prior="k2")
    widget.wait()
    expected = pgm.fit(LAWN, gaps, prior="k2")
    assert widget.model == expected.model and repr(widget) == repr(expected)
    widget.receive("click", node="Wet", state="yes")
    widget.wait()
    assert widget.posterior["Rain"] == pgm.infer(expected.model, {"Wet": "yes"})["Rain"]


def test_arcs_appear_one_by_one_and_end_as_an_equivalence_class(rows):
    widget = pgm.show(data=rows, search=pgm.OrderSearch())
    watching = paused(widget)
    for arcs in (1, 2):
        control(watching.tools(), "Next move").on_click()
        widget.wait()
        assert len(widget.current_scene.edges) == arcs
    control(watching.tools(), "Finish learning").on_click()
    widget.wait()
    dashed = {(edge.source, edge.target) for edge in widget.current_scene.edges if edge.dashed}
    assert dashed == {("Cloudy", "Sprinkler"), ("Cloudy", "Rain")}
    widget.receive("edit_mode", on=True)
    assert all(edge.directed for edge in widget.current_scene.edges)


def test_a_prior_turns_into_its_posterior(rows):
    widget = pgm.show(LAWN, data=rows, prior="k2")
    watching = paused(widget)
    watching.runner.step()
    widget.wait()
    blocks = watching.tabs()[0].build()
    prior, posterior = next(block for block in blocks if isinstance(block, Plot)).figure["data"]
    cloudy = rows["Cloudy"][0] == "yes"
    np.testing.assert_allclose(prior["y"], 1)
    np.testing.assert_allclose(
        posterior["y"], 2 * (posterior["x"] if cloudy else 1 - posterior["x"])
    )
    assert (
        next(block for block in blocks if isinstance(block, Table)).rows[0][cloudy]
        == "0.67 (0.16–0.99)"
    )


def test_no_half_learnt_numbers_stay_after_a_cancel_or_a_failure(rows):
    widget = pgm.show(LAWN, data=rows, prior="k2")
    control(paused(widget).tools(), "Cancel learning").on_click()
    assert widget.model == LAWN and widget.result is None
    failed = pgm.show(data=rows, search=pgm.ExactSearch(memory=1))
    failed.wait()
    assert "Nothing was learnt" in repr(failed) and not failed.model.is_complete
    with pytest.raises(pgm.DataError, match="no state 'maybe'"):
        pgm.show(LAWN, data={"Wet": ["maybe"]})


def test_an_edit_is_never_overwritten_by_a_run_that_ends_later(rows):
    widget = pgm.show(LAWN, data=rows, prior="k2")
    watching = paused(widget)
    widget.model = edited = LAWN.with_tables({"Cloudy": [0.1, 0.9]})
    watching.runner.resume()
    widget.wait()
    assert widget.model == edited and widget.feature(Learn).watching is None


@pytest.mark.parametrize(
    "model", [LAWN, pgm.BayesNet(arcs=LAWN.arcs), pgm.MarkovNet(edges=LAWN.arcs[:3])]
)
def test_the_learn_action_is_one_edit_that_can_be_undone(rows, model):
    widget = pgm.show(model)
    learn = widget.feature(Learn)
    control(learn.controls(), "Learn").on_click()
    assert control(learn.tools(), "Start learning").disabled
    control(learn.tools(), "Upload…").on_file("rows.csv", rows.to_csv(index=False).encode())
    control(learn.tools(), "Start learning").on_click()
    widget.wait()
    assert widget.model == pgm.fit(model, rows).model
    widget.feature(History).undo()
    assert widget.model == model


def test_a_model_over_time_is_watched_too():
    hmm = pgm.HMM(
        initial=[0.5, 0.5], transition=[[0.9, 0.1], [0.2, 0.8]], emission=[[0.8, 0.2], [0.3, 0.7]]
    )
    steps, options = [0, 0, 1, 1, 1, 0, None, 0] * 5, {"restarts": 0, "max_iterations": 5}
    card = pgm.show(hmm, data=steps, **options)
    card.wait()
    assert card.model == pgm.fit(hmm, steps, **options).model
    assert {Plot, Table} <= set(map(type, card.parts[-1].tabs()[0].build()))


def test_explain_goes_back_through_a_search(rows):
    widget = pgm.explain(data=rows, search=pgm.HillClimb())
    widget.forward(3)
    widget.back(2)
    assert widget.step == pgm.start_learning(data=rows, search=pgm.HillClimb()).step()
    assert len(widget.current_scene.edges) == 1


@pytest.mark.parametrize("size", [1, 2, 7, 60])
def test_nodes_on_the_ring_never_overlap(size):
    boxes = ring_scene(["名" * (1 + i % 9) + str(i) for i in range(size)], []).boxes
    apart = np.abs(boxes[:, None, :2] - boxes[:, :2]) >= (boxes[:, None, 2:] + boxes[:, 2:]) / 2
    assert (apart.any(axis=2) | np.eye(size, dtype=bool)).all()


def test_results_plot_themselves(rows):
    found = pgm.learn_structure(rows)
    assert found.plot().data[0].y[-1] == found.score
    assert len(pgm.fit(LAWN, rows, prior="bdeu").plot("Wet").data) == 8
    with pytest.raises(pgm.ModelError, match="need a prior"):
        pgm.fit(LAWN, rows).plot("Wet")
