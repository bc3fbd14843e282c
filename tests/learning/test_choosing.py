"""Counting parameters, ordering hidden states, cross-validation over time, and choosing a model."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import pgm_widgets as pgm
from pgm_widgets.core.errors import DataError, ModelError, SettingError

STICKY = [[0.95, 0.05], [0.1, 0.9]]
LEVELS = pgm.HMM([0.5, 0.5], STICKY, pgm.Gaussian([5, -5], 1))
SERIES = pgm.sample(LEVELS, 1, steps=200, seed=0)["Observation"].to_numpy()
BLANK = pgm.HMM(emission=pgm.Gaussian())


def test_regimes_of_the_pound(shared):
    file = shared / "tables/GBP_vs_USD_9798.txt"
    rates = pd.read_csv(file, sep=" ", header=1, index_col=1, parse_dates=True, nrows=751)
    returns = 100 * np.log(rates["GBP/USD"]).diff().dropna()
    choice = pgm.choose_model(BLANK, returns, states=range(1, 4))
    figure = pgm.infer(choice.model, returns).plot(["GBP/USD", "State"], predict=5)
    assert choice.chosen == 2
    assert choice.to_frame()["parameter_count"].tolist() == [2, 7, 14]
    one_normal = -len(returns) / 2 * (np.log(2 * np.pi * returns.var(ddof=0)) + 1)
    assert choice.fits[1].bic == pytest.approx(one_normal - np.log(750))
    assert np.diff(choice.model.emission.cov.ravel()) > 0
    assert pd.Timestamp(figure.data[-1].x[-1]) == pd.Timestamp("2000-01-07")
    assert choice.plot().data[0].y == tuple(choice.scores.values())


@pytest.mark.parametrize("edges", ["AB BC CD", "AB BC CD DA", "AB BC CA CD BD"])
def test_an_undirected_count_is_the_rank_of_its_features(edges):
    sizes = {"A": 2, "B": 3, "C": 2, "D": 4}
    rows = pd.DataFrame(product(*map(range, sizes.values())), columns=list(sizes)).astype(str)
    fitted = pgm.fit(
        pgm.MarkovNet(states=sizes, edges=[tuple(edge) for edge in edges.split()]), rows
    )
    scopes = [list(factor.variables) for factor in fitted.model.factors]
    features = np.hstack([pd.get_dummies(rows[scope].agg("".join, axis=1)) for scope in scopes])
    free = np.linalg.matrix_rank(features.astype(float)) - 1
    assert fitted.bic == pytest.approx(-48 * np.log(48) - free * np.log(48) / 2)


def test_states_come_out_in_one_order_whatever_the_seed():
    symbols = np.where(SERIES > 0, "up", "down")
    for seed in range(4):
        fitted = pgm.fit(pgm.HMM(states=2, emission=pgm.Gaussian()), SERIES, seed=seed, restarts=0)
        assert fitted.model.emission.mean.ravel() == pytest.approx([-5, 5], abs=0.4)
        assert pgm.log_likelihood(fitted.model, SERIES) == pytest.approx(fitted.log_likelihood)
        fitted = pgm.fit(pgm.HMM(states=2), symbols, seed=seed, restarts=0)
        assert fitted.model.emission == pytest.approx(np.eye(2), abs=0.01)
        assert np.diag(fitted.counts["Observation[t]"]) == pytest.approx(
            [(SERIES < 0).sum(), (SERIES > 0).sum()], abs=1
        )
    # The model's own numbers say what its states mean.
    assert pgm.fit(LEVELS, SERIES).model.emission.mean.ravel() == pytest.approx([5, -5], abs=0.4)
    stationary = pgm.HMM("stationary", emission=pgm.Gaussian())
    assert pgm.choose_model(stationary, SERIES, states=[2]).model.is_stationary


def test_the_future_is_judged_by_a_fit_to_the_past():
    model = pgm.HMM(states=2, emission=pgm.Gaussian())
    found = pgm.cross_validate(model, SERIES, 2, restarts=0)
    for score, cut in zip(found.by_fold, (100, 150), strict=True):
        fitted = pgm.fit(model, SERIES[:cut], restarts=0)
        later = pgm.infer(fitted.model, SERIES[:cut]).extend(SERIES[cut : cut + 50])
        assert score == pytest.approx((later.log_z - fitted.log_likelihood) / 50)
    changed = pgm.cross_validate(model, np.append(SERIES[:150], SERIES[150:] + 9), 2, restarts=0)
    assert changed.by_fold[0] == found.by_fold[0]
    with pytest.raises(DataError, match="too few for 10 folds"):
        pgm.cross_validate(model, SERIES[:12])
    with pytest.raises(SettingError, match="cut points"):
        pgm.cross_validate(pgm.HMM(states=2), pd.DataFrame({"Observation": SERIES}), bins=3)


def test_a_dated_panel_is_cut_by_its_calendar():
    days, one = pd.date_range("2020", periods=12), pgm.HMM(states=1, emission=pgm.Gaussian())
    panel = pd.DataFrame({"id": [0] * 8 + [1] * 8, "on": [*days[:8], *days[4:]], "y": SERIES[:16]})
    found = pgm.cross_validate(one, panel, 2, sequences="id")
    past, next_days = panel.y[panel.on < days[6]], panel.y[panel.on.isin(days[6:9])]
    misses = (next_days - past.mean()) ** 2 / past.var(ddof=0)
    assert found.by_fold[0] == pytest.approx(
        -(np.log(2 * np.pi * past.var(ddof=0)) + misses).mean() / 2
    )
    parts = [SERIES[:8], SERIES[8:16]]
    crossed = sum(pgm.log_likelihood(pgm.fit(one, a).model, b) for a, b in (parts, parts[::-1]))
    assert pgm.cross_validate(one, sequences=parts, folds=2).log_likelihood == pytest.approx(
        crossed / 16
    )


def test_models_and_searches_are_compared_on_the_same_cells():
    rows = pgm.sample(lawn := pgm.example("lawn"), 500, seed=0)
    apart = pgm.BayesNet(dict.fromkeys(lawn.variables))
    named = {"apart": apart, "true": lawn, "tree": pgm.ChowLiu()}
    choice = pgm.choose_model(named, rows, by="held_out", prior="bdeu")
    assert choice.chosen == "true"
    assert choice.scores["apart"] == pgm.cross_validate(apart, rows, 5, prior="bdeu").log_likelihood
    assert choice.plot().data[0].x == ("apart", "true", "tree")
    assert "chosen" in repr(choice).splitlines()[3]
    with pytest.raises(ModelError, match="only one of them scores"):
        pgm.choose_model([lawn, pgm.BayesNet({"Wet": None})], rows)
    with pytest.raises(SettingError, match="list or a dict"):
        pgm.choose_model(lawn, rows)
    with pytest.raises(ModelError, match="leave its tables out"):
        pgm.choose_model(LEVELS, SERIES, states=[2, 3])


def test_the_components_of_a_mixture():
    rows = {"X": np.random.default_rng(0).normal([0, 8] * 50)}
    assert pgm.choose_model(pgm.parse("unobserved K\nK -> X"), rows, states=[1, 2]).chosen == 2
    with pytest.raises(ModelError, match="'unobserved Kind'"):
        pgm.choose_model(pgm.parse("K -> X"), rows, states=[1, 2])


def test_counts_are_not_compared_with_measurements():
    models = [pgm.HMM(states=1, emission=kind()) for kind in (pgm.Poisson, pgm.Gaussian)]
    with pytest.raises(ModelError, match="as numbers, and the other 1 column as states"):
        pgm.choose_model(models, [1, 4, 2, 0])


def test_a_likelihood_of_one_has_converged():
    assert pgm.fit(pgm.HMM(states=2, emission=pgm.Poisson()), [0] * 120).converged


def test_a_result_is_told_from_its_model(tmp_path):
    rows = {"A": list("xy"), "B": list("xy")}
    found = pgm.learn_structure(rows)
    for call, other in (
        (pgm.infer, {}),
        (pgm.log_likelihood, rows),
        (pgm.cross_validate, rows),
        (pgm.check_independencies, rows),
        (pgm.compare_structures, found.model),
        (pgm.save, tmp_path / "net.pgm"),
    ):
        with pytest.raises(ModelError, match=r"Pass its \.model\.$"):
            call(found, other)


def test_autoregressions_are_compared_on_the_same_steps():
    models = {lags: pgm.HMM(states=1, emission=pgm.Autoregressive(lags=lags)) for lags in (1, 2)}
    with pytest.raises(ModelError, match="199 and 198 cases"):
        pgm.choose_model(models, SERIES)
    choice = pgm.choose_model(models, SERIES, by="held_out", folds=2)
    assert [found.size for found in choice.held_out.values()] == [100, 100]


def test_a_collapsed_variance_does_not_win():
    series = np.append(np.random.default_rng(0).normal(size=60), [7.0] * 20)
    choice = pgm.choose_model(BLANK, series, states=[1, 2], restarts=1)
    assert choice.fits[2].collapsed
    assert choice.fits[2].bic > choice.fits[1].bic
    assert choice.chosen == 1


@pytest.mark.parametrize("by", ["bic", "held_out"])
def test_the_number_of_topics(by):
    truth = pgm.TopicModel(np.kron(np.eye(3), np.full(6, 1 / 6)), alpha=0.2)
    counts = pgm.sample(truth, 60, seed=0, length=40)
    folds = {"folds": 2} if by == "held_out" else {}
    choice = pgm.choose_model(pgm.TopicModel(2), counts, topics=[1, 3, 8], by=by, **folds)
    assert choice.chosen == 3
    assert (choice.best.parameter_count, choice.best.case_count) == (3 * 17, 2400)
