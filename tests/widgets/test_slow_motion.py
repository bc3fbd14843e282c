"""Run, Step and Play at a pace that the eye can follow, and what their frames show."""

import gc
import re
from threading import Event
from weakref import ref

import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.views.blocks import Plot, Table, Text
from pgm_widgets.views.figures.history import curves_chart, watched_chart
from pgm_widgets.views.plot_svg import plot_svg
from pgm_widgets.widgets.shell.part import Part
from pgm_widgets.widgets.shell.stepping import Stepping
from pgm_widgets.widgets.show.inspect.unrolling import Unrolling
from tests import oracle
from tests.inference.messages.cases import random_grid
from tests.widgets.test_learning import control

LAWN, WET, RIVALS = pgm.example("lawn"), {"Wet": "yes"}, pgm.example("frustrated")
PARALLEL = pgm.BeliefPropagation("parallel")
HMM = pgm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.8, 0.2], [0.3, 0.7]])
# The same frames, with next to no wait between them.
QUICKLY = 1e4


class Film(Part):
    """Keeps what `take` gives at each frame. Unlike `wait`, it does not hurry the run."""

    def __init__(self, card, take):
        self.card, self.take, self.frames, self.ended = card, take, [], Event()

    def result_changed(self):
        self.frames.append(self.take())
        if self.card.runner.state in ("done", "failed"):
            self.ended.set()


def filmed(card, take, button="Run"):
    card.wait()
    card.parts.append(film := Film(card, take))
    card.runner.set_speed(QUICKLY)
    control(card.controls(), button).on_click()
    assert film.ended.wait(60) and card.runner.error is None
    return film.frames


def panel(card, title):
    card.wait()
    card.receive("tab", title=title)
    return card._card_page.panel()


def tables(blocks):
    nested = (tables(getattr(block, "blocks", ())) for block in blocks)
    found = {block.caption: block for block in blocks if isinstance(block, Table)}
    return found | {caption: table for inner in nested for caption, table in inner.items()}


CARDS = {
    "junction tree": lambda: pgm.show(LAWN, WET),
    "elimination": lambda: pgm.show(LAWN, WET, engine=pgm.VariableElimination()),
    "propagation": lambda: pgm.show(LAWN, WET, engine=PARALLEL),
    "mean field": lambda: pgm.show(RIVALS, engine=pgm.MeanField()),
    "reweighted": lambda: pgm.show(RIVALS, engine=pgm.TreeReweighted()),
    "dual": lambda: pgm.show(RIVALS, engine=pgm.DualDecomposition(), task="most_probable"),
    "gibbs": lambda: pgm.show(LAWN, WET, engine=pgm.Gibbs(seed=1, blocks="single")),
    "importance": lambda: pgm.show(LAWN, WET, engine=pgm.ImportanceSampling(seed=1)),
    "timeline": lambda: pgm.show(HMM, [0, 1, 1, 0] * 10),
    "particles": lambda: pgm.show(HMM, [0, 1] * 9, engine=pgm.ParticleFilter(seed=1)),
    "compare": lambda: pgm.compare(pgm.example("grid3x3")),
}


@pytest.mark.parametrize("make", CARDS.values(), ids=CARDS)
def test_run_replays_in_a_few_named_frames_and_ends_in_the_same_answer(make):
    card = make()
    card.wait()
    answer, stepping = repr(card), card.feature(Stepping)
    titles = filmed(card, lambda: [banner.text for banner in stepping.banners()])
    assert 5 <= len(titles) <= 60 and len({title[0] for title in titles if title}) >= 4
    assert repr(card) == answer and not stepping.banners()


def test_a_replay_shows_the_flip_of_every_iteration_and_messages_on_the_edges():
    card = pgm.show(RIVALS, engine=PARALLEL)
    frames = filmed(card, lambda: (card.posterior["A"]["up"], card._card_page.marks().arrows))
    beliefs = np.array([belief for belief, _ in frames[7:-1]])
    rises = np.diff(beliefs) > 0
    assert len(beliefs) > 15 and (rises[1:] != rises[:-1]).all()
    assert [len(arrows) for _, arrows in frames[:8]] == [0, 1, 1, 1, 1, 1, 12, 12]


@pytest.mark.parametrize("engine", [PARALLEL, pgm.JunctionTree()])
def test_messages_keep_to_the_arcs_of_a_bayesian_network(engine):
    card = pgm.show(asia := pgm.example("asia"), engine=engine)
    frames = filmed(card, lambda: card._card_page.marks().arrows)
    sent = {frozenset(arrow) for arrows in frames for arrow in arrows}
    assert len(sent) > 3 and sent <= set(map(frozenset, asia.arcs))


@pytest.mark.parametrize("make", [CARDS["gibbs"], lambda: pgm.explain(LAWN, WET)])
def test_wait_does_not_sit_through_slow_motion(make):
    card = make()
    card.wait()
    card.runner.set_speed(1e-6)
    (control(card.controls(), "Run") or control(card.controls(), "Play")).on_click()
    assert card.runner.is_paced
    card.wait(timeout=60)
    assert card.runner.state == "done" and card.posterior.converged


def test_a_click_or_a_drag_in_slow_motion_answers_at_once():
    card = pgm.show(LAWN)
    for gesture, rain in ("click", {}), ("weigh", {"probability": 0.9}):
        card.wait()
        card.runner.set_speed(1e-6)
        card.runner.resume()
        card.receive(gesture, node="Rain", state="yes", **rain)
        assert not card.runner.is_paced
        card.wait()
        assert card.posterior["Rain"]["yes"] == pytest.approx(rain.get("probability", 1))
        card.evidence = {}


def test_a_step_is_a_move_or_an_iteration():
    card = pgm.show(RIVALS, engine=PARALLEL)
    card.wait()
    card.runner.step()
    card.wait()
    line = card.feature(Stepping).banners
    for stride, title in (
        ("move", "Iteration 1: "),
        *(("iteration", f"Iteration {n}") for n in (1, 2)),
    ):
        control(line()[0].actions, "Step by").on_change(stride)
        control(card.controls(), "Step").on_click()
        card.wait()
        assert line()[0].text.startswith(title)
    twice = pgm.infer(RIVALS, engine=pgm.BeliefPropagation("parallel", max_iterations=2))
    np.testing.assert_allclose(card.posterior.probs, twice.probs)


def test_explain_plays_every_step_and_knows_how_many_there_are():
    card = pgm.explain(LAWN, WET)
    card.wait()
    steps = pgm.start(LAWN, WET, engine=card.engine).advance(10**6)
    assert f"of {steps}" in [block.text for block in card.tools() if isinstance(block, Text)]
    assert filmed(card, lambda: card.position, "Play") == list(range(steps + 1))


def test_explain_strides_by_iterations_and_estimates_a_long_run():
    card = pgm.explain(RIVALS, engine=PARALLEL)
    card.go_to(5)
    control(card.tools(), "Step by").on_change("iteration")
    for direction, position in (1, 12), (1, 24), (-1, 12), (-1, 0), (-1, 0):
        card.receive("stride", direction=direction)
        card.wait()
        assert card.position == position
    endless = pgm.explain(LAWN, WET, engine=pgm.Gibbs(10**10, blocks="single", memory=1e4))
    endless.wait()
    assert endless.length == (pytest.approx(3e10), False)


def test_the_computation_tree_opens_from_the_live_card_where_the_root_comes_back():
    card = pgm.show(RIVALS, engine=PARALLEL)
    control(card.feature(Unrolling).controls(), "Computation tree").on_click()
    text, table = panel(card, "Computation tree")
    assert "After 3 parallel" in text.text and "7 are A" in text.text
    assert all(row[1] == row[2] for row in table.rows)
    card.engine = pgm.JunctionTree()
    assert len(card.current_scene.nodes) == 4 and card.mode is None


def test_compare_has_settings_an_exact_row_and_honest_clocks():
    card = pgm.compare(RIVALS, engines=[pgm.BeliefPropagation(), pgm.MeanField()])
    control(card.tools(), "max iterations").on_change("3")
    exact, propagation, _ = panel(card, "Table")[0].rows
    assert exact[:3] == ["Exact answer", "exact", f"= {np.log(oracle.joint(RIVALS).sum()):.4f}"]
    assert "not converged" in propagation[1] and card.engines[0].max_iterations == 3
    seconds = card.to_frame()["seconds"]
    filmed(card, lambda: None)
    assert card.to_frame()["seconds"].equals(seconds)


def test_compare_frees_the_runs_that_it_drops():
    card = pgm.compare(LAWN, engines=[pgm.Gibbs(10**9, memory=1e4)])
    card.runner.step()
    card.wait()
    gc.disable()
    try:
        dropped = ref(card.runner.run._entrants[0].run)
        card.set_engine(0, pgm.JunctionTree())
        card.wait()
        assert dropped() is None
    finally:
        gc.enable()


def test_the_charts_of_an_oscillation_show_each_iteration():
    card = pgm.show(RIVALS, engine=pgm.BeliefPropagation("parallel", max_iterations=200))
    plots = [block.figure for block in panel(card, "Convergence") if isinstance(block, Plot)]
    curves = {plot["layout"]["yaxis"]["title"]["text"]: plot["data"][0] for plot in plots}
    belief, error = curves["P(A = up)"], curves["true error"]
    assert belief["x"].tolist() == error["x"].tolist() == list(range(1, 201))
    assert sorted(belief["y"][-2:]) == pytest.approx([0.096, 0.968], abs=1e-3)
    assert np.ptp(error["y"][-100::2]) < 1e-6 < abs(error["y"][-1] - error["y"][-2])


def test_a_thinned_curve_keeps_its_extremes_and_glimpses_are_not_joined():
    times = np.arange(1.0, 100_001)
    flips = times % 2
    flips[54_321] = 7
    (curve,) = curves_chart("iteration", times, {"belief": flips})["data"]
    assert len(curve["x"]) <= 1000 and curve["y"].max() == 7
    assert min(np.ptp(curve["y"][at : at + 4]) for at in range(len(curve["y"]) - 4)) == 1
    picture = plot_svg(Plot({"data": [{"x": times, "y": flips}]}))
    path = max(re.findall(r' d="([^"]*)"', picture), key=len)
    assert len(set(re.findall(r",([\d.]+)", path))) == len({0, 1, 7})
    line, dots = watched_chart("iteration", np.array([1.0, 2, 3, 50, 99]), {"b": flips[:5]})["data"]
    assert (line["x"].tolist(), dots["x"].tolist(), dots["mode"]) == (
        [1, 2, 3],
        [50, 99],
        "markers",
    )


@pytest.mark.parametrize("engine", [pgm.Gibbs(blocks="single"), pgm.MetropolisHastings()])
def test_a_chain_shows_its_draw_and_never_a_certainty_that_it_lacks(engine):
    card = pgm.show(LAWN, WET, engine=engine.with_settings({"burn_in": 1, "samples": 8}))
    frames = filmed(card, lambda: (card.posterior.samples, card.bars(), card._card_page.marks()))
    for samples, bars, marks in frames[1:-1]:
        assert len(marks.states) == 4
        free = bars.probs[:6]
        assert ((free > 0) & (free < 1)).all() if samples else np.isnan(free).all()
    assert not frames[1][0] and card.bars().probs[6:].tolist() == [0, 1]


def test_a_huge_run_has_an_estimate_soon():
    run = pgm.start(LAWN, WET, engine=pgm.Gibbs(10**10, blocks="single", seed=1, memory=1e4))
    run.advance(200_000)
    assert run.result()["Rain"]["yes"] == pytest.approx(0.708, abs=0.03)


def test_the_junction_tree_shows_each_belief_and_ends_in_the_answer():
    card = pgm.explain(asia := pgm.example("asia"), {"dysp": "yes"})
    card.to_end()
    exact, told = pgm.infer(asia, {"dysp": "yes"}), card.explanation
    belief = told.tables["Belief b"]
    np.testing.assert_allclose(belief.values, exact.joint(*belief.variables).values)
    assert f"Marginal of {card.step.residual[0]}" in told.tables
    rows = dict(tables(panel(card, "Step"))["The answer"].rows)
    assert f"{exact['bronc']['yes']:.4f}" in rows["bronc"]


def test_each_step_of_the_dual_has_its_bound_and_gap():
    card = pgm.explain(RIVALS, engine=pgm.DualDecomposition(), task="most_probable")
    best, bounds = np.log(oracle.joint(RIVALS).max()), []
    for _ in range(8):
        card.forward()
        bounds.append(card.step.upper_bound)
        assert f"bound is now {bounds[-1]:.4f}" in card.explanation.text
    assert min(bounds) >= best and bounds[-1] == pytest.approx(card.result.upper_bound)
    assert f"a gap of {bounds[-1] - card.step.log_score:.4f}" in card.explanation.text
    card.to_end()
    assert f"log score = {best:.4f}, upper bound" in panel(card, "Step")[0].text


def test_on_a_large_grid_an_engine_gives_way_to_one_that_suits():
    card = pgm.show(random_grid(40, states=3), engine=(field := pgm.MeanField(max_iterations=5)))
    for engine in pgm.DualDecomposition(), field:
        control(card.controls(), "Most probable").on_click()
        assert card.engine == engine and "takes its place" in card.notices[-1].text
    card.wait()
    assert card.posterior is not None


def test_an_image_without_an_answer_shows_its_input():
    image = np.random.default_rng(0).integers(2, size=(40, 40))
    card = pgm.show(pgm.denoising_model(image))
    card.wait()
    assert isinstance(card.runner.error, pgm.TooLarge) and card.banners()[0].actions
    red = np.frombuffer(card._page_bars["pixels"], np.uint8)[::3]
    assert ((red > 128) == image.ravel()).all()


def test_baum_welch_shows_the_means_and_goes_on_to_the_timeline():
    values = np.repeat([0.0, 5, 0, 5], 15) + np.random.default_rng(0).normal(0, 0.3, 60)
    start = pgm.HMM([0.5, 0.5], [[0.8, 0.2], [0.2, 0.8]], pgm.Gaussian([1, 4], [1, 1]))
    card = pgm.show(start, data=values, restarts=0)
    means = tables(panel(card, "Learning"))["means, by state"]
    assert [row[1] for row in means.rows] == pytest.approx([0, 5], abs=0.2)
    assert card.posterior.log_z == pytest.approx(card.result.log_likelihood)


def test_empty_topics_look_empty_and_can_be_dropped():
    planted = pgm.TopicModel([[0.5, 0.3, 0.2, 0, 0], [0, 0, 0.2, 0.5, 0.3]], list("abcde"))
    card = pgm.show(pgm.TopicModel(8), data=pgm.sample(planted, 60, length=30, seed=1))
    card.wait()
    empty, bars = card.marks().faded, card.bars()
    longest = dict(zip(bars.domain, bars.probs.reshape(8, -1).max(axis=1), strict=True))
    assert empty and max(longest[name] for name in empty) < 0.05
    card.banners()[0].actions[0].on_click()
    card.wait()
    assert card.model.topic_count == 8 - len(empty)
