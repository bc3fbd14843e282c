"""Confusion matrices, calibration and compared cases."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import pgm_widgets as pgm
from tests.oracle import marginals

YES = [0.95, 0.92, 0.91, 0.3, 0.35, 1.0, np.nan, 0.6]
PREDICTIONS = pd.DataFrame({"no": 1 - np.array(YES), "yes": YES}, index=list("abcdefgh"))
PREDICTIONS.columns.name = "Rain"
RECORDED = pd.Series(["yes", "Yes", "no", "no", "yes", "yes", "yes", None], index=PREDICTIONS.index)


@pytest.mark.parametrize(
    "data", [RECORDED, RECORDED[::-1].to_frame("Rain"), {"Rain": list(RECORDED)}]
)
def test_the_confusion_matrix_counts_rows_with_both_a_prediction_and_a_record(data):
    matrix = pgm.confusion_matrix(PREDICTIONS, data)
    assert matrix.to_numpy().tolist() == [[1, 1], [1, 3]]
    assert matrix.attrs["accuracy"] == 4 / 6


def test_calibration_bins_and_their_intervals():
    bins = pgm.calibration(PREDICTIONS, RECORDED, "yes")
    assert bins["rows"].tolist() == [2, 4]
    assert bins["predicted"].tolist() == pytest.approx([0.325, 0.945])
    assert bins["observed"].tolist() == [0.5, 0.75]
    wilson = binomtest(3, 4).proportion_ci(method="wilson")
    assert bins[["low", "high"]].iloc[1].tolist() == pytest.approx(list(wilson))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (RECORDED[:3], "index"),
        ({"Rain": ["yes"]}, "8 predictions for 1 rows"),
        ({"Rain": [None] * 8}, "No row has both"),
    ],
)
def test_data_that_do_not_fit_the_predictions(data, cause):
    with pytest.raises(pgm.DataError, match=cause):
        pgm.confusion_matrix(PREDICTIONS, data)


def test_compared_cases_agree_with_enumeration():
    lawn, cases = pgm.example("lawn"), {"None": {}, "Soft": {"Wet": {"no": 1, "yes": 3}}}
    compared = pgm.compare_cases(lawn, cases)
    for title, findings in cases.items():
        for name, probs in marginals(lawn, findings).items():
            assert compared.loc[name, title].to_numpy() == pytest.approx(probs)
    with pytest.raises(pgm.ImpossibleEvidence, match="In the case 'Odd'"):
        pgm.compare_cases(lawn, {"Odd": {"Wet": "yes", "Rain": "no", "Sprinkler": "no"}})
