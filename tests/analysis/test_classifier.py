"""`Classifier`, against scikit-learn's checks and its naive Bayes."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB, GaussianNB
from sklearn.utils.estimator_checks import check_estimator

import pgm_widgets as pgm


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=200)
    colour = np.array(["red", "green", "blue"])[label + rng.integers(2, size=200)]
    rows = {"Colour": colour, "Size": rng.normal(label), "Legs": rng.binomial(3, 0.3 + 0.3 * label)}
    return pd.DataFrame(rows), pd.Series(np.array([10, 2])[label], name="Kind")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("search", ["tan", pytest.param("naive", marks=pytest.mark.slow)])
def test_scikit_learns_checks(search):
    results = check_estimator(pgm.Classifier(search))
    assert sum(result["status"] == "passed" for result in results) > 50


def test_naive_bayes_is_scikit_learns():
    rng = np.random.default_rng(1)
    y, weights = rng.integers(3, size=300), rng.random(300)
    numbers = rng.normal(y[:, None], 2, (300, 4))
    ours = pgm.Classifier("naive", prior=None).fit(numbers, y, weights)
    peer = GaussianNB(var_smoothing=0).fit(numbers, y, weights)
    assert_allclose(ours.predict_proba(numbers), peer.predict_proba(numbers))
    labels = numbers.clip(0, 3).astype(int)
    peer = CategoricalNB(class_prior=(np.bincount(y) + 1) / 303).fit(labels, y)
    ours = pgm.Classifier("naive").fit(labels, y)
    assert_allclose(ours.predict_proba(labels), peer.predict_proba(labels))


def test_columns_are_matched_by_name_and_classes_keep_their_type(mixed):
    X, y = mixed
    classifier = pickle.loads(pickle.dumps(pgm.Classifier().fit(X, y)))
    probs = classifier.predict_proba(X)
    assert classifier.classes_.tolist() == [2, 10]
    assert classifier.network_.continuous == ("Size",)
    assert_allclose(probs, pgm.predict(classifier.network_, X, "Kind"))
    for same in X.iloc[:, ::-1].assign(Kind=2), pl.from_pandas(X), X.to_dict("records"), X.values:
        assert_allclose(classifier.predict_proba(same), probs)
    named = pgm.Classifier().fit(X.assign(Kind=y), "Kind")
    assert named.network_ == classifier.network_
    assert named.score(X.assign(Kind=y), "Kind") == (classifier.predict(X) == y).mean()
    assert classifier.predict(X[:0]).shape == (0,)
    with pytest.raises(ValueError, match=r"no column 'Size'.*Sise"):
        classifier.predict(X.rename(columns={"Size": "Sise"}))


def test_new_rows_and_unseen_labels_never_give_nan(mixed):
    X, y = mixed
    classifier = pgm.Classifier().fit(X.assign(Spike=np.where(y == 2, 0.5, X["Size"])), y)
    new = pd.DataFrame(
        {"Colour": ["mauve", None, "red"], "Size": [1e9, 1e9, np.nan], "Legs": [77, None, 3]}
    ).assign(Spike=40.0)
    with pytest.warns(UserWarning, match="Colour = 'mauve' and Legs = '77"):
        probs = classifier.predict_proba(new)
    assert_allclose(probs.sum(axis=1), 1)
    assert_allclose(probs[0], probs[1])
    blank = new.map(lambda _: None)
    assert_allclose(classifier.predict_proba(blank)[0], classifier.network_.table("Kind"))


def test_a_feature_that_never_varied_has_no_say(mixed):
    X, y = mixed
    expected = pgm.Classifier().fit(X, y).predict_proba(X)
    classifier = pgm.Classifier().fit(X.assign(Flat=0.5), y)
    with pytest.warns(UserWarning, match="Flat"):
        assert_allclose(classifier.predict_proba(X.assign(Flat=1e6)), expected)


def test_a_few_equal_measurements_do_not_rule_a_class_out():
    rows = pd.DataFrame({"Size": [1.5, 1.5, 1.5, 0.5, 2.5, 4.5], "Kind": list("aaabbb")})
    # The squares are 0 and 8, so the mean variance is 8/6; each class has 2 degrees of freedom.
    variances = np.array([0 + 8 / 3, 8 + 8 / 3]) / 4
    densities = np.exp(-((1.6 - np.array([1.5, 2.5])) ** 2) / (2 * variances)) / variances**0.5
    found = pgm.Classifier().fit(rows, "Kind").predict_proba({"Size": [1.6]})
    assert_allclose(found, [densities / densities.sum()])
    assert pgm.Classifier(prior=None).fit(rows, "Kind").predict({"Size": [1.6]}) == ["b"]


def test_without_a_prior_an_impossible_row_gets_no_class():
    classifier = pgm.Classifier(prior=None).fit(
        {"A": list("xxyy"), "B": list("xxyy")}, [0, 0, 1, 1]
    )
    with pytest.raises(ValueError, match="impossible in every class: 1"):
        classifier.predict({"A": list("xx"), "B": list("xy")})


def test_rows_without_a_class_still_teach():
    x = np.random.default_rng(0).normal(np.repeat([0, 10], 100))
    y = np.full(200, np.nan)
    y[[0, 1, 2, 100, 101, 102]] = [0, 0, 0, 1, 1, 1]
    net = pgm.Classifier("naive").fit(x[:, None], y).network_
    assert_allclose(net.normal("x0").intercept, [x[:100].mean(), x[100:].mean()], atol=1e-6)


@pytest.mark.parametrize("search", ["naive", "tan"])
def test_numbers_and_missing_classes_are_read_as_meant(search):
    rising, halves = np.arange(40) * 37, np.arange(40) % 4 / 2
    X, y = pd.DataFrame({"Income": rising, "Dose": halves}), rising > 700
    assert pgm.Classifier(search).fit(X, y).network_.continuous == ("Income", "Dose")
    raw = pgm.Classifier(search).fit(X.assign(Rich=y), "Rich")
    assert "Income: left out" in repr(raw.fitted_)
    assert np.isfinite(raw.predict_proba({"Dose": [1e200]})).all()
    assert pgm.Classifier(search, bins=2).fit(X, y).network_.states("Dose")[0].startswith("<")
    words = [np.nan, *np.where(y, "rich", "poor")[1:].tolist()]
    assert pgm.Classifier(search).fit(X, words).classes_.tolist() == ["poor", "rich"]
    numbers = pd.Series([None, *y[1:].astype(int)], dtype="Int64")
    assert pgm.Classifier(search).fit(X, numbers).classes_.dtype.kind == "i"


def test_slips_are_refused(mixed):
    X, y = mixed
    for message, data in {
        "in another order": (X, y[::-1]),
        "holds the class": (X.assign(Kind=y), y),
        "199 classes in y for 200": (X, y[1:]),
        "no column 'Sort'": (X, "Sort"),
        "Row 3, column 'Size'": (X.assign(Size=X["Size"].astype(str).mask(X.index == 3, "1O")), y),
    }.items():
        with pytest.raises(pgm.DataError, match=message):
            pgm.Classifier().fit(*data)


def test_a_grid_search_tries_searches_and_bins(mixed):
    grid = {"search": ["naive", pgm.TAN(forest=True), pgm.HillClimb()], "bins": [None, 3]}
    found = GridSearchCV(pgm.Classifier(), grid, cv=2, scoring="roc_auc", error_score="raise")
    assert found.fit(*mixed).cv_results_["mean_test_score"].min() > 0.85


def test_titanic_from_the_raw_files(shared):
    file = shared / "tables" / "titanic_passengers.csv"
    classifier = pgm.Classifier().fit(file, "survived")
    figure = pgm.plot_roc(classifier.predict_frame(file), file)

    assert classifier.network_.variables == ("survived", "sex", "age", "passengerClass")
    assert classifier.fitted_.case_count == 1309
    rows = pd.read_csv(file)
    area = roc_auc_score(rows["survived"], classifier.predict_proba(rows)[:, 1])
    assert area > 0.83
    assert figure.data[0].name == f"yes: area {area:.3f}"

    counts = pd.read_csv(shared / "tables" / "titanic_counts.csv", index_col=0)
    people = counts.loc[counts.index.repeat(counts["Freq"])].drop(columns="Freq")
    weighted = pgm.Classifier().fit(shared / "tables" / "titanic_counts.csv", "Survived", "Freq")
    expected = pgm.Classifier().fit(people, "Survived").predict_proba(counts)
    assert_allclose(weighted.predict_proba(counts), expected)


@pytest.mark.slow
def test_without_scikit_learn_it_imports_and_says_what_to_install():
    code = "import sys; sys.modules['sklearn'] = None; from pgm_widgets import *; Classifier()"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: Classifier needs scikit-learn" in ran.stderr


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "555-%y%j"])
def test_many_dates_that_repeat_are_left_out(form):
    days = pd.date_range("2020", periods=210).repeat(2)
    rows = pd.DataFrame({"Joined": days.strftime(form) if form else days, "Plan": ["a", "b"] * 210})
    classifier = pgm.Classifier().fit(rows, [0, 1] * 210)
    assert classifier.network_.variables == ("class", "Plan")
    assert "Joined: left out" in repr(classifier.fitted_)
