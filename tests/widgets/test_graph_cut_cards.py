import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.widgets.shell.stepping import explained

NOISY = np.random.default_rng(0).random((40, 40)) < 0.2
IMAGE = pgm.denoising_model(NOISY, noise=0.2)
PAIR = pgm.MarkovNet({"A": [3, 1], "B": [1, 2], ("A", "B"): [[4, 1], [1, 4]]})


def switch_task(card):
    card.task_switch("").on_click()
    card.wait()


@pytest.mark.parametrize("engine", [None, pgm.BeliefPropagation(max_iterations=2)], ids=repr)
def test_most_probable_on_an_image_takes_a_cut_and_gives_way_again(engine):
    card = pgm.show(IMAGE, {"X[5,5]": "1"}, engine=engine)
    switch_task(card)
    assert card.engine == pgm.GraphCut() and card.posterior.proven
    assert "Convergence" not in card._page_frame["tabs"]
    shown = np.frombuffer(card._page_bars["best"], "<u2").reshape(IMAGE.shape)
    assert shown[5, 5] == 1 and (shown == pgm.to_image(IMAGE, card.posterior)).all()
    card.task_switch("").on_click()
    assert card.engine == (engine or pgm.JunctionTree())
    card.close()


def test_a_default_engine_follows_the_question_and_a_chosen_one_stays():
    card = pgm.show(IMAGE, task="most_probable")
    assert card.engine == pgm.GraphCut() and "GraphCut" not in card.document.text
    card.over = ["X[0,0]"]
    assert card.engine == pgm.JunctionTree()
    card.over = None
    assert card.engine == pgm.GraphCut()
    card.model = pgm.denoising_model(NOISY[:3, :3])
    assert card.engine == pgm.JunctionTree()
    chosen = pgm.show(PAIR, task="most_probable", engine=pgm.GraphCut())
    chosen.model = IMAGE.with_meta(title="Another")
    assert chosen.engine == pgm.GraphCut()
    assert pgm.show(PAIR, task="most_probable").engine == pgm.JunctionTree()


def test_compare_measures_the_others_against_the_cut():
    card = pgm.compare(pgm.denoising_model(NOISY[:22, :22]), task="most_probable")
    card.wait()
    assert card.exact.proven and card.results["GraphCut"].log_score == card.exact.log_score
    assert card.results["DualDecomposition"].log_score == pytest.approx(card.exact.log_score)


def test_explain_tells_of_the_network_each_path_and_the_cut():
    card, told = pgm.explain(PAIR, engine=pgm.GraphCut(), task="most_probable"), []
    for _ in range(3):
        card.forward()
        told.append(card.explanation)
    assert [one.title for one in told] == [
        "Turn the model into a network",
        f"Send {np.log(2):.4f} along A → B",
        "Read off the minimum cut",
    ]
    assert "fills B → sink" in told[1].text and f"above {np.log(12):.4f}" in told[2].text


def test_an_expansion_names_who_changes():
    unary = [[[5, 1, 1], [1, 1.5, 1], [5, 1, 1]]]
    row = pgm.grid(unary, np.eye(3) + 1, ["red", "green", "blue"])
    told = explained(pgm.start(row, engine=pgm.GraphCut(), task="most_probable").step(), row)
    assert told.title == "Cycle 1: expand red" and told.lit == ("X[0,1]",)
    assert f"from {np.log(37.5):.4f} to {np.log(100):.4f}" in told.text
