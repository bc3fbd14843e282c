"""Learning continuous variables, live and step by step."""

import numpy as np
import pandas as pd
import pytest

import pgm_widgets as pgm
from pgm_widgets.views.blocks import Plot
from pgm_widgets.views.learning import table_blocks
from pgm_widgets.widgets.shell.stepping import explained

RNG = np.random.default_rng(0)
KIND = RNG.integers(2, size=120)
X = RNG.normal(5 * KIND)
ROWS = pd.DataFrame({"Kind": np.array(["a", "b"])[KIND], "X": X, "Y": RNG.normal(X)})
NET = pgm.parse("Kind: a, b\nKind -> X -> Y")
CASES = {
    "Estimate P(Y | X)": (NET, ROWS, {}),
    "M-step 1": (NET, ROWS[["X", "Y"]], {"restarts": 1}),
    "Regress X on its neighbours": (
        pgm.GaussianMarkovNet([[2, 1], [1, 2]], None, ["X", "Y"]),
        ROWS,
        {},
    ),
}


@pytest.mark.parametrize("title", CASES)
def test_every_step_has_words_and_the_cards_end_with_what_fit_gives(title):
    model, rows, options = CASES[title]
    run, titles = pgm.start_learning(model, rows, **options), []
    while (step := run.step()) is not None:
        titles.append(explained(step, run.result().model).title)
    assert title in titles
    expected = pgm.fit(model, rows, **options)
    live = pgm.show(model, data=rows, **options)
    live.wait()
    assert live.model == expected.model
    assert live.posterior["X"].mean == pytest.approx(X.mean())
    steps = pgm.explain(model, data=rows, **options)
    for _ in titles:
        steps.forward()
        steps.wait()
        assert steps.step_blocks()
    assert steps.result.model == expected.model


def test_the_panel_draws_a_mixture_over_its_histogram():
    fitted = pgm.fit(NET, ROWS[["X", "Y"]], restarts=0)
    plot = next(block for block in table_blocks(fitted, None) if isinstance(block, Plot))
    _, first, second, whole = plot.figure["data"]
    np.testing.assert_allclose(first["y"] + second["y"], whole["y"])


def test_cards_take_the_kinds_of_columns():
    rows, net = {"X": [1, 2, 3, 6] * 35, "Y": [*range(35)] * 4}, pgm.parse("Y -> X")
    kinds = {"continuous": ["X"], "discrete": ["Y"]}
    card = pgm.show(net, data=rows, **kinds)
    card.wait()
    assert card.model.continuous == ("X",) and card.model == pgm.fit(net, rows, **kinds).model
    pgm.explain(net, data=rows, **kinds).forward()
    with pytest.raises(pgm.SettingError, match="continuous"):
        pgm.show(pgm.example("lawn"), continuous=["Wet"])
