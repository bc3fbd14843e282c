"""Learning a dynamic network's arcs from a panel."""

import numpy as np
import pandas as pd
import pytest

import pgm_widgets as pgm

PARENTS = {
    "A[0]": [],
    "B[0]": [],
    "C[0]": ["A[0]", "B[0]"],
    "D[0]": [],
    "A[t]": ["A[t-1]"],
    "B[t]": ["B[t-1]", "A[t]"],
    "C[t]": ["D[t-1]", "B[t]"],
    "D[t]": ["C[t-1]"],
}
# By the number of parents: the chance of "yes" in each of their joint states.
CHANCES = {0: 0.5, 1: [0.2, 0.8], 2: [[0.1, 0.5], [0.6, 0.9]]}
NAMES = {"sequences": "plant", "time": "round"}


@pytest.fixture(scope="module")
def truth():
    chances = {node: np.array(CHANCES[len(parents)]) for node, parents in PARENTS.items()}
    tables = {node: np.stack([1 - yes, yes], axis=-1) for node, yes in chances.items()}
    return pgm.DynamicBayesNet(dict.fromkeys("ABCD", ("no", "yes")), PARENTS, tables)


@pytest.fixture(scope="module")
def panel(truth):
    rows = pgm.sample(truth, 600, steps=5, seed=0).rename_axis(["plant", "round"]).reset_index()
    return rows.sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "search", [None, pgm.TabuSearch(), pgm.ExactSearch(), pgm.PC(), pgm.MMHC()], ids=repr
)
def test_a_generated_network_is_recovered(truth, panel, search):
    found = pgm.learn_dynamic_structure(panel, search=search, **NAMES)
    assert set(found.model.edges) == set(truth.edges)
    assert found.equivalence_class.undirected == ()
    direct = pgm.fit(pgm.DynamicBayesNet(truth.domain, PARENTS), panel, **NAMES)
    assert found.log_likelihood == pytest.approx(direct.log_likelihood)
    assert (found.parameter_count, found.bic) == (19, pytest.approx(direct.bic))
    assert "4 arcs from the step before, 2 within a step, and 2 in the first step" in repr(found)


def test_it_is_recovered_through_gaps(truth, panel):
    rng = np.random.default_rng(0)
    gappy = panel.assign(**{n: panel[n].mask(rng.random(len(panel)) < 0.1) for n in "ABCD"})
    found = pgm.learn_dynamic_structure(gappy.iloc[100:], **NAMES)
    assert set(found.model.edges) == set(truth.edges)
    assert (found.method, found.converged) == ("Baum-Welch", True)


def test_a_step_too_wide_for_baum_welch_is_fitted_by_pairs():
    rng = np.random.default_rng(0)
    before = rng.integers(0, 4, (300, 14))
    cells = np.stack([before, np.roll(before, 1, axis=1)], axis=1).reshape(600, -1)
    panel = pd.DataFrame(cells).add_prefix("V").drop(index=4).reindex(range(600))
    panel["id"] = np.arange(300).repeat(2)
    found = pgm.learn_dynamic_structure(panel, search=pgm.HillClimb(), sequences="id")
    assert set(found.model.edges) == {(f"V{i}[t-1]", f"V{(i + 1) % 14}[t]") for i in range(14)}
    assert found.model.table("V0[t]") == pytest.approx(np.eye(4), abs=1e-6)
    assert "too wide for Baum-Welch" in repr(found)


def chained_pairs():
    """Within a pair X is noise. But each pair begins as the one before it ended."""
    ends = np.array(list("aabb") * 100)
    return np.column_stack([ends, np.roll(ends, -1)]).ravel()


def test_sequences_are_never_joined():
    panel = pd.DataFrame({"id": np.arange(400).repeat(2), "X": chained_pairs()})
    found = pgm.learn_dynamic_structure(panel, sequences="id")
    assert found.model.edges == ()
    assert (found.counts["X[0]"].sum(), found.counts["X[t]"].sum()) == (400, 400)
    joined = pgm.learn_dynamic_structure(panel[["X"]])
    assert joined.model.edges == (("X[t-1]", "X[t]"),)
    assert "rest on 1 row alone" in joined.note
    with pytest.raises(pgm.DataError, match="'id' seems to tell sequences apart"):
        pgm.learn_dynamic_structure(panel)


def test_a_skipped_step_is_not_bridged():
    panel = pd.DataFrame({"day": np.flatnonzero(np.arange(1200) % 3), "X": chained_pairs()})
    assert pgm.learn_dynamic_structure(panel, time="day").model.edges == ()


def test_constraints_hold_at_the_steps_that_they_name(panel):
    knowledge = {
        "required": [("A[t-1]", "D[t]"), ("A", "D")],
        "forbidden": [("D", "C"), ("B[0]", "C[0]")],
        "tiers": ["B", "A"],
    }
    edges = set(pgm.learn_dynamic_structure(panel, **NAMES, **knowledge).model.edges)
    assert {("A[t-1]", "D[t]"), ("A[t]", "D[t]"), ("A[0]", "D[0]"), ("B[t]", "A[t]")} <= edges
    assert not edges & {("D[t-1]", "C[t]"), ("B[0]", "C[0]"), ("A[t]", "B[t]")}
    for options in {"max_parents": 1}, {"search": pgm.ChowLiu()}:
        model = pgm.learn_dynamic_structure(panel, **NAMES, **options).model
        assert max(len(model.parents(family)) for family in model.families) == 1
    doubted = pgm.learn_dynamic_structure(panel, **NAMES, arc_prior={("C", "D"): 1e-300})
    assert ("C[t-1]", "D[t]") not in doubted.model.edges


def test_a_weight_is_so_many_copies(panel):
    few = panel[panel["plant"] < 30]
    copies = pd.concat(few.assign(plant=few["plant"] + 30 * copy) for copy in range(5))
    weighed = pgm.learn_dynamic_structure(few.assign(n=5), weights="n", **NAMES)
    copied = pgm.learn_dynamic_structure(copies, **NAMES)
    assert weighed.model.edges == copied.model.edges
    assert weighed.bic == pytest.approx(copied.bic)


def test_a_file_with_chosen_and_binned_columns(panel, tmp_path):
    noise = np.random.default_rng(0).random(len(panel))
    panel.assign(Size=(panel["A"] == "yes") + noise).to_csv(path := tmp_path / "p.csv", index=False)
    with pytest.raises(pgm.DataError, match="bins="):
        pgm.learn_dynamic_structure(path, **NAMES)
    found = pgm.learn_dynamic_structure(path, columns=["Size"], bins={"Size": [1]}, **NAMES)
    assert found.model.edges == (("Size[t-1]", "Size[t]"),)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"required": [("A[t]", "B[t-1]")]}, r"leads from \[t-1\] or \[t\]"),
        ({"forbidden": [("A[t-1]", "B")]}, "neither name has a step"),
        ({"forbidden": [("A", "Z")]}, "'Z'"),
        ({"sequences": "plnt"}, "no column 'plnt'"),
        ({"sequences": [1, 2]}, "name of the column"),
    ],
)
def test_refusals(panel, options, message):
    with pytest.raises(pgm.PGMError, match=message):
        pgm.learn_dynamic_structure(panel, **NAMES | options)


def test_single_steps_are_refused(panel):
    with pytest.raises(pgm.DataError, match="two steps in a row"):
        pgm.learn_dynamic_structure(panel[panel["round"] == 0], **NAMES)


def _dated(days_by_plant):
    rows = [
        (plant, pd.Timestamp(2024, 1, day), ["no", "yes"][day % 2])
        for plant, days in days_by_plant.items()
        for day in days
    ]
    return pd.DataFrame(rows, columns=["plant", "round", "A"]).sample(frac=1, random_state=0)


@pytest.mark.parametrize(
    "days, steps",
    [
        ({"a": [1, 2, 3, 4, 5, 6], "b": [1, 4, 6]}, {"b": [1, 2, 3, 4, 5, 6]}),
        ({"a": [1, 2, 3], "b": [1, 3], "c": [7, 8], "d": [7, 8], "e": [7, 8]}, {"b": [1, 2, 3]}),
        ({"a": [4, 5, 8, 9], "b": [5, 8], "c": [8, 9, 10]}, {}),
        ({"a": [1, 8, 15], "b": [2, 9, 16], "c": [3, 10, 17], "d": [1, 22], "e": [1, 23]}, {}),
    ],
    ids=["skipped", "others begin later", "a weekend", "calendars of their own"],
)
def test_a_date_that_the_other_sequences_have_is_an_unobserved_step(days, steps):
    by_hand = [
        [["no", "yes"][day % 2] if day in seen else None for day in steps.get(plant, seen)]
        for plant, seen in days.items()
    ]
    found = pgm.learn_dynamic_structure(rows := _dated(days), required=[("A", "A")], **NAMES)
    expected = pgm.log_likelihood(found.model, sequences=by_hand)
    assert found.log_likelihood == pytest.approx(expected)
    assert pgm.log_likelihood(found.model, rows, **NAMES) == pytest.approx(expected)
    answers = pgm.infer(found.model, rows, **NAMES)
    assert [list(answer.times.day) for answer in answers] == list((days | steps).values())


def test_skipped_dates_teach_what_skipped_numbers_do(panel):
    rows = panel.iloc[300:]
    dated = rows.assign(round=pd.bdate_range("2024-01-04", periods=5)[rows["round"]])
    first, second = (pgm.learn_dynamic_structure(each, **NAMES) for each in (rows, dated))
    assert first.model == second.model


def test_a_skip_in_one_even_series_is_pointed_out():
    rows = _dated({"a": [*range(1, 9), *range(10, 30)]})
    assert "evenly spaced but in 1 place" in pgm.learn_dynamic_structure(rows, **NAMES).note
    working = rows[rows["round"].dt.day_of_week < 5]
    assert "evenly" not in pgm.learn_dynamic_structure(working, **NAMES).note


@pytest.mark.parametrize("search", [pgm.HillClimb(), pgm.PC()], ids=repr)
def test_the_search_is_watched_and_stepped(truth, panel, search):
    steps = pgm.explain(data=panel, search=search, **NAMES)
    steps.forward(2)
    assert "A[t-1]" in steps.model.variables
    card = pgm.show(data=panel, search=search, **NAMES)
    card.wait()
    assert set(card.model.edges) == set(truth.edges)
    assert card.model == pgm.learn_dynamic_structure(panel, search=search, **NAMES).model
    assert card.evidence["A"] == panel[panel["plant"] == 0].sort_values("round")["A"].tolist()


@pytest.mark.parametrize("space", ["\N{NO-BREAK SPACE}", "  ", "\t"])
def test_another_kind_of_space_in_a_name_starts_no_new_sequence(space):
    whole = pgm.learn_dynamic_structure(_dated({"bed 1": range(1, 9)}), **NAMES)
    rows = _dated({"bed 1": [1, 2, 3, 5, 6, 7, 8], f"bed{space}1": [4]})
    assert pgm.learn_dynamic_structure(rows, **NAMES).log_likelihood == whole.log_likelihood
