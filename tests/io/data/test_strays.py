"""A stray cell among numbers, and R's column of row labels."""

import numpy as np
import pandas as pd
import pytest

import pgm_widgets as pgm

COLUMNS = {
    "small counts": list(range(25)) * 4,
    "a short table": [number / 7 for number in range(10)],
    "measurements": [number / 7 for number in range(50)],
}


@pytest.mark.parametrize("stray", [np.inf, -np.inf, "inf", "oops", "<0.1"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_stray_cell_is_named(kind, stray):
    cells = [*COLUMNS[kind][:3], stray, *COLUMNS[kind][3:]]
    with pytest.raises(pgm.DataError, match=f"Row 3, column 'x': '{stray}'"):
        pgm.learn_structure({"x": cells, "y": ["a"] * len(cells)})


def test_several_different_words_do_not_make_numbers_text():
    with pytest.raises(pgm.DataError, match="Row 120, column 'x': 'a' stands among 40"):
        pgm.read_data({"x": [*range(40)] * 3 + list("abcdef")})


@pytest.mark.parametrize(
    "cells, options",
    [
        ([1, 2, 3, 4, 5] * 9 + ["refused"], {}),
        ([0.5, 1, 2, 4] * 9 + ["placebo"], {}),
        ([*range(20)] + ["20+"] * 10, {}),
        ([*range(20)] * 2 + ["other"], {"discrete": ["x"]}),
    ],
)
def test_a_word_that_is_a_state_stays_one(cells, options):
    assert pgm.read_data({"x": cells}, **options).domain["x"][-1] == cells[-1]


def test_the_nile_is_fitted_from_its_raw_file(shared):
    level = pgm.parse("""
    P(Level[0]) = normal(1000, variance=1e6)
    P(Level[t] | Level[t-1]) = normal(Level[t-1], variance=?)
    P(Flow[t] | Level[t]) = normal(Level[t], variance=?)
    """)
    path = shared / "tables" / "nile.csv"
    for data in path, pd.read_csv(path):
        fitted = pgm.fit(level, data)
        assert fitted.log_likelihood == pytest.approx(-640.380540, abs=1e-5)
    answer = pgm.infer(fitted.model, path)
    assert answer.times[0] == 1871 and "not used: rownames" in repr(answer)
