"""The analyses' figures draw the numbers of their frames, and users' names as text."""

import numpy as np
import pytest

import pgm_widgets as pgm

LAWN, EVIDENCE = pgm.example("lawn"), {"Wet": "yes", "Sprinkler": "yes"}


def test_tornado_bars_end_at_the_posteriors_of_changed_models():
    lowered, raised = pgm.plot_tornado(pgm.sensitivity(LAWN, "Rain", "yes")).data
    # Rain depends on three binary rows, each of which is drawn once.
    assert len(lowered.x) == 3
    ends = [pgm.infer(LAWN.with_tables({"Cloudy": [p, 1 - p]}))["Rain"]["yes"] for p in (0.4, 0.6)]
    assert [side.base + side.x[0] for side in (lowered, raised)] == pytest.approx(ends)


def test_impact_bars_are_signed_changes():
    figure = pgm.plot_impacts(pgm.finding_impacts(LAWN, "Rain", EVIDENCE), "yes")
    assert figure.layout.yaxis.ticktext == ("Sprinkler = yes", "Wet = yes")
    assert figure.data[0].x == pytest.approx([0.320388 - 0.707928, 0.320388 - 0.3], abs=1e-6)


def test_hostile_names_stay_text_in_every_figure():
    name, states = "<img src=x onerror=alert(1)>", ["<b>$x$", "%{y}"]
    net = pgm.BayesNet(
        {name: states, "<i>": states},
        {"<i>": [name]},
        {name: [0.5, 0.5], "<i>": np.eye(2) / 2 + 0.25},
    )
    evidence, rows = {name: states[0]}, pgm.sample(net, 50, seed=1)
    predictions = pgm.predict(net, rows, name)
    for figure in (
        pgm.plot_information(pgm.value_of_information(net, "<i>")),
        pgm.plot_impacts(pgm.finding_impacts(net, "<i>", evidence), states[0]),
        pgm.plot_tornado(pgm.sensitivity(net, "<i>", states[0])),
        pgm.plot_cases(pgm.compare_cases(net, {"<b>": evidence, "<i>": {}})),
        pgm.plot_confusion(predictions, rows),
        pgm.plot_calibration(predictions, rows),
    ):
        drawn = repr(figure.update_layout(template=None).to_dict())
        assert "&lt;" in drawn
        assert not any(markup in drawn for markup in ("<img", "<b>", "<i>", "$x", "%{y}"))


def test_the_wrong_frame_is_refused():
    with pytest.raises(pgm.SettingError, match=r"sensitivity\(\)"):
        pgm.plot_tornado(pgm.value_of_information(LAWN, "Rain"))
