import numpy as np
import pytest

import pgm_widgets as pgm
from pgm_widgets.io.examples import example_names, example_text


@pytest.mark.parametrize("name", example_names())
def test_an_example_is_complete_and_says_what_it_is(name):
    model = pgm.example(name)
    model.require_complete()
    assert model.meta.title
    assert "# " in example_text(name)


@pytest.mark.parametrize(
    ("name", "evidence", "variable", "state", "published"),
    [
        ("lawn", {"Wet": "yes"}, "Rain", "yes", 0.708),
        ("burglary", {"JohnCalls": "yes", "MaryCalls": "yes"}, "Burglary", "yes", 0.284),
        ("student", {}, "Letter", "strong", 0.502),
        ("student", {"Grade": "C", "SAT": "high"}, "Intelligence", "high", 0.578),
        ("cancer", {"Dyspnoea": "True"}, "Cancer", "True", 0.025),
        ("monty_hall", {"Choice": "1", "Opened": "3"}, "Prize", "2", 0.667),
        ("misconception", {}, "B", "1", 0.736),
        ("fever", {"Cold": "yes", "Flu": "yes", "Malaria": "yes"}, "Fever", "yes", 0.988),
    ],
)
def test_the_textbooks_answers(name, evidence, variable, state, published):
    posterior = pgm.infer(pgm.example(name), evidence)
    assert posterior[variable][state] == pytest.approx(published, abs=5e-4)


def test_the_misconception_has_its_partition_function():
    assert np.exp(pgm.infer(pgm.example("misconception")).log_z) == pytest.approx(7_201_840)


def test_the_umbrella_on_two_days():
    network = pgm.example("umbrella").unroll(2)
    posterior = pgm.infer(network, {"Umbrella[0]": "yes", "Umbrella[1]": "yes"})
    assert posterior["Rain[1]"]["yes"] == pytest.approx(0.883, abs=5e-4)


def test_asia_is_the_public_network(shared):
    assert pgm.example("asia") == pgm.load(shared / "networks" / "asia.bif.gz")


def test_an_unknown_example_gets_a_suggestion():
    with pytest.raises(pgm.PGMError, match="Did you mean 'lawn'"):
        pgm.example("lwan")
    with pytest.raises(pgm.PGMError, match=r"'asia'.*'umbrella'"):
        pgm.example("../zzz")
