"""One set of sequences gives one answer, whatever its form and whichever function reads it."""

import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import pgm_widgets as pgm
from tests.inference.temporal.cases import DAYS, boss

STAY = [[0.9, 0.1], [0.2, 0.8]]
NUMBERED = pgm.HMM([0.9, 0.1], STAY, [[0.8, 0.2], [0.3, 0.7]])
PLANE = pgm.HMM(
    [0.9, 0.1], STAY, pgm.Gaussian([[0, 5], [2, -1]], [np.eye(2)] * 2), names=("X", "Y")
)
MODELS = {
    "named": boss(),
    "numbered": NUMBERED,
    "gaussian": pgm.HMM([0.9, 0.1], STAY, pgm.Gaussian([0, 3], [1, 2])),
    "plane": PLANE,
    "network": pgm.DynamicBayesNet(
        states={"X": 2, "A": ["no", "yes"], "B": 2},
        parents={"X[t]": ["X[t-1]"], "A[t]": ["X[t]"], "B[t]": ["X[t]"]},
        tables={"X[0]": [0.9, 0.1], "X[t]": STAY, "A[t]": STAY, "B[t]": STAY[::-1]},
    ),
    "linear": pgm.LinearGaussianModel(
        initial_mean=0,
        initial_cov=4,
        transition=0.8,
        transition_cov=1,
        emission=[[1], [-2]],
        emission_cov=1,
    ),
    "functions": pgm.StateSpaceModel(
        initial=lambda rng, count: rng.normal(size=count),
        transition=lambda rng, x, t: 0.9 * x + rng.normal(size=len(x)),
        log_emission=lambda y, x, t: -0.5 * (y - x) ** 2,
        emit=lambda rng, x, t: x + rng.normal(size=len(x)),
    ),
}


def drawn_panel(model, rng):
    """Eleven ragged sequences with blanks, and with a wholly unobserved second step in each."""
    panel = pgm.sample(model, 11, steps=7, seed=int(rng.integers(1000))).round(4)
    panel = panel[[name for name in panel if name.split("[")[0] in model.emitted]]
    panel = (
        panel.astype(object if model.numeric_emission is None else float) if model.domain else panel
    )
    sequence, step = panel.index.codes
    last = rng.integers(4, 7, 11)[sequence]
    blank = (rng.random(panel.shape) < 0.15) & ((step > 0) & (step < last - 1))[:, None]
    return panel.mask(blank | (step == 1)[:, None])[step <= last]


def as_lists(model, rows):
    cells = rows.astype(object).where(rows.notna(), None)
    if model.emitted[0] in model.domain:
        return cells.to_dict("list")
    return {model.emitted[0]: cells.to_numpy().tolist()}


def saved(frame, folder, stem):
    polars = pytest.importorskip("polars")
    frame.to_csv(folder / f"{stem}.csv", index=False)
    frame.to_excel(folder / f"{stem}.xlsx", index=False)
    yield f"{stem} csv", str(folder / f"{stem}.csv")
    yield f"{stem} xlsx", folder / f"{stem}.xlsx"
    yield f"{stem} polars", polars.from_pandas(frame)
    yield f"{stem} records", frame.to_dict("records")


def forms_of_one(model, rows, rng, folder):
    def shuffled(frame):
        return frame.iloc[rng.permutation(len(frame))]

    backwards = rows.iloc[::-1, ::-1]
    dated = rows.set_axis(pd.bdate_range("2021-01-28", periods=len(rows), name="date"))
    gappy = rows.dropna(how="all")
    yield from {
        "frame": rows.reset_index(drop=True),
        "backwards": backwards,
        "shuffled": shuffled(rows),
        "gaps": shuffled(gappy.set_axis(gappy.index + 9)),
        "dates": shuffled(dated),
        "periods": dated.to_period("D")[::-1],
        "step column": shuffled(gappy.reset_index()),
        "dict with steps": gappy.reset_index().to_dict("list"),
        "dict of Series": {name: shuffled(cells.dropna()) for name, cells in backwards.items()},
        "nullable": rows.convert_dtypes(),
        "words": rows.astype(object).where(rows.notna(), "?"),
    }.items()
    yield from saved(shuffled(gappy.reset_index()), folder, "steps")
    yield from saved(dated[::-1].reset_index(), folder, "dates")
    if len(model.emitted) == 1:
        cells = rows.to_numpy()
        masked = np.ma.array(np.where(rows.isna(), -999, cells), mask=rows.isna())
        yield from {"array": cells, "rows": cells.tolist(), "masked": masked}.items()
        yield from {
            "masked rows": list(masked),
            "named frame": {model.emitted[0]: backwards},
        }.items()
    if rows.shape[1] == 1:
        yield "masked cells", list(masked[:, 0])
        yield "question marks", rows.iloc[:, 0].astype(object).fillna("?").tolist()
        yield "Series", shuffled(dated).iloc[:, 0].rename("anything")


def forms_of_many(model, panel, rng, folder):
    gappy = panel.dropna(how="all").sample(frac=1, random_state=rng).iloc[:, ::-1]
    sequence, step = (gappy.index.get_level_values(level) for level in (0, 1))
    aged = gappy.set_axis(pd.MultiIndex.from_arrays([sequence, step + 3 * sequence]))
    aged = aged.rename_axis(["id", "age"])
    table = aged.rename_axis(["id", "step"]).reset_index()
    for name, data in {
        "as drawn": panel,
        "no names": panel.rename_axis([None, None]),
        "gaps": gappy,
        "id and age": aged,
        "age and id": aged.swaplevel(),
        "day and step": gappy.rename_axis(["day", "step"]),
        "any names": aged.rename_axis(["hive", "look"]),
        "dict of Series": {name: cells.dropna() for name, cells in aged.items()},
        "sequence column": gappy.reset_index(),
        **({"Series": aged.iloc[:, 0]} if aged.shape[1] == 1 else {}),
    }.items():
        yield name, data, {}
    yield "age column", aged.sort_index().reset_index(), {"sequences": "id"}
    yield (
        "list of frames",
        None,
        {"sequences": [rows.droplevel(0) for _, rows in aged.groupby("id")]},
    )
    for name, data in [("id column", table), *saved(table, folder, "panel")]:
        yield name, data, {"sequences": "id"}


def answers(model, data, **options):
    """What each public function makes of the data."""
    exact = not isinstance(model, pgm.StateSpaceModel)
    engine = None if exact else pgm.ParticleFilter(particles=50, seed=1)
    posterior = pgm.infer(model, data, engine=engine, **options)
    found = {"infer": posterior.log_z, "beliefs": posterior.to_frame().to_numpy()}
    found["start"] = pgm.start(model, data, engine=engine, **options).finish().log_z
    if exact:
        found["log_likelihood"] = pgm.log_likelihood(model, data, **options)
        assert found["log_likelihood"] == pytest.approx(found["infer"])
    if model.domain:
        path = pgm.most_probable(model, data, **options).to_frame()
        found["most_probable"] = (path == model.domain.states[0][0]).to_numpy()
        found["fit"] = pgm.fit(model, data, max_iterations=1, **options).log_likelihood
    return found


def assert_same(found, expected, form):
    for function, value in expected.items():
        assert_allclose(found[function], value, 1e-9, 1e-12, err_msg=f"{function} of {form}")


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(MODELS)))
def test_one_sequence_in_every_form(seed, kind, tmp_path):
    model, rng = MODELS[kind], np.random.default_rng(seed)
    rows = drawn_panel(model, rng).loc[0]
    plain = as_lists(model, rows)

    def everything(data):
        found = answers(model, data)
        if model.domain:
            draws = pgm.sample(model, 5, data, seed=1)[model.hidden[0]]
            found["sample"] = draws.cat.codes.to_numpy()
        return found

    expected, card = everything(plain), pgm.show(model, plain)
    shown = card.observations
    for form, data in forms_of_one(model, rows, rng, tmp_path):
        assert_same(everything(data), expected, form)
        card.evidence = data
        assert card.observations.discrete_findings() == shown.discrete_findings(), form
        if shown.values is not None:
            assert_allclose(card.observations.values, shown.values, err_msg=form)
    card.close()


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(MODELS)))
def test_many_sequences_in_every_form(seed, kind, tmp_path):
    model, rng = MODELS[kind], np.random.default_rng(seed)
    panel = drawn_panel(model, rng)
    parts = [as_lists(model, panel.loc[number]) for number in range(11)]
    expected = answers(model, None, sequences=parts)
    if "log_likelihood" in expected:
        assert expected["infer"] == pytest.approx(sum(pgm.infer(model, p).log_z for p in parts))
    for form, data, options in forms_of_many(model, panel, rng, tmp_path):
        assert_same(answers(model, data, **options), expected, form)


def test_drawn_sequences_are_not_joined():
    sticky = pgm.HMM([1, 0], [[0.9, 0.1], [0, 1]], [[0.95, 0.05], [0.05, 0.95]])
    drawn = pgm.sample(sticky, 300, steps=20, seed=1)
    assert pgm.fit(sticky, drawn["Observation"]).model.transition[0, 1] == pytest.approx(0.1, 0.15)
    assert len(pgm.infer(sticky, drawn[["Observation"]])) == 300
    with pytest.raises(pgm.EvidenceError, match=r"answers\[0\]\['State'\]"):
        pgm.infer(sticky, drawn)["State"]
    assert pgm.infer(sticky, pgm.sample(sticky, 1, steps=4, seed=1)).smoothed.shape == (4, 2)


def test_each_sequence_starts_at_its_own_first_row():
    table = pd.DataFrame({"id": list("aabb"), "step": [0, 1, 9, 10], "Observation": [0, 1, 1, 1]})
    total = pgm.log_likelihood(NUMBERED, table, sequences="id")
    # By hand: each sum is over the two states of the first step.
    first, second = 0.9 * 0.8 * 0.25 + 0.1 * 0.3 * 0.6, 0.9 * 0.2 * 0.25 + 0.1 * 0.7 * 0.6
    assert total == pytest.approx(np.log(first * second))
    padded = pgm.infer(NUMBERED, table, sequences="id", steps=5)
    assert (padded.log_z, padded[1].steps) == (pytest.approx(total), 5)
    assert_allclose(padded[1].smoothed, pgm.infer(NUMBERED, [1, 1], steps=5).smoothed)


def test_results_carry_the_labels():
    dated = pd.Series(DAYS, pd.bdate_range("2021-01-07", periods=4))
    assert pgm.infer(boss(), dated[::-1]).to_frame().index.equals(dated.index)
    assert pgm.most_probable(boss(), dated).to_frame().index.equals(dated.index)
    index = pd.MultiIndex.from_tuples(
        [("b", 7), ("a", 30), ("a", 31), ("a", 33)], names=["id", "age"]
    )
    many = pickle.loads(pickle.dumps(pgm.infer(boss(), dated.set_axis(index))))
    assert list(many.names) == ["a", "b"]
    assert many.to_frame().index.names == ["id", "age"]
    assert list(many.to_frame().index) == [*(("a", age) for age in range(30, 34)), ("b", 7)]
    assert pgm.infer(boss(), pd.Series(DAYS)).to_frame().index.name == "step"


def test_a_series_is_about_the_variable_that_it_names():
    for model in (NUMBERED, MODELS["gaussian"]):
        states = pd.Series([1, 1, 0], name="State")
        for data in (states, states.to_frame()):
            assert pgm.infer(model, data).log_z == pytest.approx(np.log(0.1 * 0.8 * 0.2))
    with pytest.raises(pgm.EvidenceError, match="continuous and hidden"):
        pgm.infer(MODELS["linear"], states)
    findings = {"Reply[2]": "none"}
    assert pgm.infer(boss(), pd.Series(findings)).log_z == pgm.infer(boss(), findings).log_z


@pytest.mark.parametrize(
    "cells",
    [
        [0, "?", 1],
        ["0", "", "1.0"],
        [[0], [None], [1]],
        [0.0, pd.NA, np.float32(1)],
        [False, pd.NaT, True],
        np.array([0, np.nan, 1], np.float32),
        pd.Series([0, None, 1], dtype="category").cat.add_categories([7]),
    ],
)
def test_a_cell_means_the_same_to_evidence_and_data(cells):
    expected = pgm.infer(NUMBERED, [0, None, 1]).log_z
    assert pgm.infer(NUMBERED, cells).log_z == pytest.approx(expected)
    assert pgm.log_likelihood(NUMBERED, cells) == pytest.approx(expected)


@pytest.mark.parametrize(
    "cells", [["a", "?", "b"], [["a"], [None], ["b"]], ["a", np.ma.masked, "b"]]
)
def test_states_are_found_in_a_list(cells):
    fitted = pgm.fit(pgm.HMM(states=2), cells, restarts=0)
    assert fitted.model.states("Observation") == ("a", "b")
    assert "3 steps" in fitted.note


def test_bins_that_fit_chose_serve_as_evidence():
    heights = pd.Series(np.random.default_rng(0).normal(size=60))
    fitted = pgm.fit(pgm.HMM(states=2), heights, bins=3, restarts=0, max_iterations=3)
    for data in (heights, list(heights), heights.to_numpy()):
        assert pgm.infer(fitted.model, data).log_z == pytest.approx(fitted.log_likelihood)


def replies(index=None, **columns):
    return pd.DataFrame({"Reply": DAYS, **columns}, index)


@pytest.mark.parametrize(
    "table",
    [
        replies([3, 8, 9, 40]),
        replies(["Mon", "Tue", "Wed", "Thu"]),
        replies(pd.MultiIndex.from_product([[2020, 2021], [1, 7]], names=["year", "month"])),
        replies(age=41, born=pd.Timestamp("1980"), id="a"),
        replies(year=[2020, 2020, 2021, 2021], month=[11, 12, 1, 2]),
        replies([3, 1, 2, 0], date=pd.date_range("2021", periods=4)),
        replies(date=["12/30/2020", "12/31/2020", "01/04/2021", "01/05/2021"])[::-1].reset_index(),
        replies(pd.Index([0.5, 0.75, 2, 7], name="seconds"))[::-1],
        replies(pd.CategoricalIndex(list("zyxw"), list("zyxw"), ordered=True, name="visit"))[::-1],
        replies(pd.Index(["good"] * 4, name="id")).reset_index(),
    ],
)
def test_tables_whose_rows_are_one_step_each(table):
    assert pgm.infer(boss(), table).log_z == pytest.approx(pgm.infer(boss(), DAYS).log_z)
    assert pgm.infer(boss(), table).steps == 4


def test_a_file_with_a_title_and_a_total(tmp_path):
    (path := tmp_path / "days.csv").write_text("Diary, March\nstep,Reply\n0,brief\n2,none\n")
    assert pgm.infer(boss(), path).log_z == pgm.infer(boss(), ["brief", None, "none"]).log_z
    assert "left out 'Diary" in str(pgm.fit(boss(), path, max_iterations=1).columns[0])
    path.write_text("Observation,Hours\n" + "a,1\nb,2\n" * 5 + "Total,15\n")
    with pytest.raises(pgm.DataError, match="looks like a total"):
        pgm.fit(pgm.HMM(states=2), path)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Y[0],Y[1]|1,2||3,4|5,6", [[1, 2], None, [3, 4], [5, 6]]),
        ("Y[0],Y[1]|1,2|,|,|3,4||", [[1, 2], None, None, [3, 4]]),
        ("Y[0],Y[1]|,|1,2|,|3,4", [None, [1, 2], None, [3, 4]]),
        ("Y[0],Y[1]||1,2||3,4|", [[1, 2], [3, 4]]),
        ("Y[0],Y[1]||1,2||,||3,4", [[1, 2], None, [3, 4]]),
        ("step,Y[0],Y[1]|0,1,2||1,3,4", [[1, 2], [3, 4]]),
    ],
)
def test_an_empty_row_is_a_step_and_double_spacing_is_not(tmp_path, text, expected):
    (path := tmp_path / "plane.csv").write_text(text.replace("|", "\n"))
    assert_allclose(pgm.infer(PLANE, path).smoothed, pgm.infer(PLANE, expected).smoothed)
    assert pgm.log_likelihood(PLANE, path) == pytest.approx(pgm.infer(PLANE, expected).log_z)


def test_empty_rows_in_one_column_and_among_sequences(tmp_path):
    path = tmp_path / "days.csv"
    for text, steps in {"Reply\r\r\nnone\r\r\nnone": 2, 'Reply\n""\nnone\n""\nnone': 4}.items():
        path.write_bytes(text.encode())
        assert pgm.infer(boss(), path).steps == steps
    path.write_text("id,Reply\n2,none\n,\n2,brief\n\n1,detailed\n1,none\n")
    found = pgm.infer(boss(), path, sequences="id")
    for answer, days in zip(found, [["detailed", "none"], ["none", None, "brief"]], strict=True):
        assert_allclose(answer.smoothed, pgm.infer(boss(), days).smoothed)


def test_how_a_file_was_read_is_told_and_can_be_overruled(tmp_path):
    (path := tmp_path / "days.csv").write_text("Note;Reply\né;none\n;\né;brief\n", "utf-8")
    expected = pgm.infer(boss(), ["none", None, "brief"]).log_z
    for answer in (pgm.infer(boss(), path), pgm.most_probable(boss(), path)):
        assert "days.csv: separated by semicolons; encoding utf-8" in repr(answer)
    path.write_text("Note:Reply\né:none\n:\né:brief\n", "cp850")
    options = {"separator": ":", "encoding": "cp850"}
    assert pgm.log_likelihood(boss(), path, **options) == pytest.approx(expected)
    answer = pgm.infer(boss(), path, **options)
    assert pgm.start(boss(), sequences=[path], **options).finish().log_z == expected
    assert "encoding cp850" in repr(pgm.most_probable(boss(), path, **options))
    for card in (pgm.show, pgm.explain):
        assert list(card(boss(), path, **options).evidence["Reply"]) == ["none", None, "brief"]
    with pytest.raises(pgm.SettingError, match="sheet"):
        pgm.infer(boss(), DAYS, sheet=0)
    with pytest.raises(pgm.SettingError, match="separator"):
        pgm.infer(pgm.example("lawn"), separator=";")
    assert answer.log_z == expected
    assert "separated by ':'; encoding cp850" in repr(answer)
    path.write_text("Reply,Note\nnone,a,b\nbrief,c\n")
    with pytest.raises(pgm.DataError, match="separator="):
        pgm.infer(boss(), path)


def test_a_step_with_no_component_seen_is_none():
    card = pgm.show(PLANE, np.array([[0, np.nan], [np.nan, np.nan], [1, 2]]))
    assert card.evidence == {"Y": [[0, None], None, [1, 2]]}
    card.close()


def test_columns_that_are_not_used_are_named():
    assert "Columns not used: Weather." in repr(pgm.infer(boss(), replies(Weather="wet")))


@pytest.mark.parametrize("function", [pgm.infer, pgm.most_probable, pgm.fit, pgm.log_likelihood])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (replies()[::-1], "Row 2 has a lower label.*reset_index"),
        (replies([0, 1, 0, 1]), "Row 0 repeats a step"),
        (replies(list("aabb")), "Row a repeats a step"),
        (replies(pd.to_datetime(["2020", "2021", "2021", "2022"])), "repeats a step"),
        (replies(pd.to_datetime(["2020", None, "2021", "2022"])), "Row NaT needs"),
        (replies(pd.Index([1990, 1995, 2000, 2005], name="year")), "year jumps by 5"),
        (replies(month=[202011, 202012, 202101, 202102]), "month jumps by 89"),
        (replies(month=[11, 12, 1, 2]), "Row 2 has a lower month"),
        (replies(patient_id=[7, 7, 8, 8]), "sequences='patient_id'"),
        (replies(step=[0, 1, 1.5, 2]), "Row 2 needs a whole number"),
        (replies(step=["0", "1", "", "3"]), "Row 2 needs a whole number"),
        (replies(step=[0, 1, 2, 10**15]), "limit"),
        (replies(sequence=["a", "a", None, "b"]), "Row 2 does not say which sequence"),
        (replies(Mod="good"), "Did you mean 'Mod'"),
        (replies()[:0], "no rows"),
        (replies()["Reply"][:0], "no rows"),
        (replies()[["Reply", "Reply"]], "several columns"),
        (replies([5, 6, 7, 8]).replace("brief", "brif"), "(?i)row 5.* no state 'brif'"),
        ({"Reply": replies(pd.Index([3, 2, 1, 0], name="t"))["Reply"], "Mood": ["bad"]}, "labels"),
        ({"Reply": pd.Series(["none"], ["b"]), "Mood": pd.Series(["bad"], ["a"])}, "common order"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_refused(function, data, message):
    with pytest.raises(pgm.PGMError, match=message):
        function(boss(), data)


def test_components_are_matched_by_name():
    expected = pgm.infer(PLANE, [[0, 5], [1, 4]]).log_z
    for columns in (["Y[1]", "Y[0]"], ["y[1]", "y[0]"], [1, 0]):
        frame = pd.DataFrame([[5, 0], [4, 1]], columns=columns)
        assert pgm.infer(PLANE, frame).log_z == pytest.approx(expected)
    with pytest.raises(pgm.DataError, match=r"need the column Y\[0\]"):
        pgm.infer(PLANE, frame.set_axis(["Y[1]", "Y[2]"], axis=1))
    with pytest.raises(pgm.DataError, match=r"need the column Y\[0\] to Y\[1\]"):
        pgm.infer(PLANE, frame.set_axis(["step", "z"], axis=1))


def test_who_takes_one_sequence_says_so():
    table = replies(sequence=[0, 0, 1, 1])
    for function in (pgm.show, lambda model, data: pgm.sample(model, 2, data)):
        with pytest.raises(pgm.EvidenceError, match="holds 2 sequences"):
            function(boss(), table)
    with pytest.raises(pgm.ModelError, match="without time"):
        pgm.compare(boss(), table)


def test_explain_reads_as_infer_does():
    table = replies(id=[0, 0, 1, 1], step=[4, 6, 1, 0])
    for data, options, steps in [(table, {"sequences": "id"}, 3), (iter(DAYS), {}, 4)]:
        card = pgm.explain(boss(), data, **options)
        for move in (card.forward, card.forward, card.back):
            move()
            card.wait()
        assert (card.step.time, card.step.steps) == (0, steps)
        card.close()


@pytest.mark.parametrize("engine", [None, pgm.JunctionTree()])
def test_empty_steps_on_show_do_not_bend_the_path(engine):
    drifting = pgm.HMM([0.5, 0.5], [[0.8, 0.2], [0.01, 0.99]], [[0.6, 0.4], [0.4, 0.6]])
    best = partial(pgm.most_probable, drifting, [0] * 5)
    assert best().states["State"] != best(steps=20).states["State"][:5]
    card = pgm.show(drifting, [0] * 5, steps=20)
    card.update(task="most_probable", engine=engine)
    card.wait()
    assert card.posterior.states == best().states
    assert card.posterior.log_score == pytest.approx(best().log_score)
    assert card.lanes.total == 20
    card.close()


def test_lists_and_arrays_need_no_pandas():
    code = """import sys, pgm_widgets as pgm
from pgm_widgets.inference.temporal.reading.sequences import read_sequences
read_sequences(pgm.HMM([1], [[1]], [[0.5, 0.5]]), [0, None, "?", {1}])
assert "pandas" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], check=True)


DATES = pd.date_range("2020-12-27 09:00", periods=12, freq="49h")
MONTHS = pd.date_range("2020-07-01", periods=12, freq="MS")
REPLIES = ["none", "none", "brief", "detailed", "none", "detailed"] * 2
SHUFFLE = np.random.default_rng(0).permutation(12)


def as_table(frame, kind, folder):
    if kind == "frame":
        return frame.reset_index(drop=True)
    (frame.to_csv if kind == "csv" else frame.to_excel)(folder / f"days.{kind}", index=False)
    return folder / f"days.{kind}"


@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx"])
@pytest.mark.parametrize(
    "times",
    [
        {"Order Date": DATES},
        {"when": DATES.date},
        {"age": 40, "visit_date": DATES.strftime("%Y-%m-%d")},
        {"ds": DATES.strftime("%d/%m/%Y %H:%M")},
        {"date": DATES, "due": [str(day.date()) for day in DATES[::-1]]},
    ],
)
def test_dates_sort_the_rows_under_any_heading(times, kind, tmp_path):
    table = as_table(pd.DataFrame({**times, "Reply": REPLIES}).iloc[SHUFFLE], kind, tmp_path)
    assert_allclose(pgm.infer(boss(), table).smoothed, pgm.infer(boss(), REPLIES).smoothed)


@pytest.mark.parametrize("kind", ["frame", "csv"])
@pytest.mark.parametrize(
    "times",
    [
        {"date": DATES.strftime("%d-%b-%y")},
        {"Sold": DATES.strftime("%B %d, %Y")},
        {"date": DATES.strftime("%m/%d/%y")},
        {"time": pd.date_range("2021-01-01 08:12", periods=12, freq="h").strftime("%I:%M %p")},
        {"month": MONTHS.strftime("%m/%d/%Y")},
        {"week": DATES.strftime("%G-W%V-%u")},
        {"visit": [f"V{number}" for number in range(12)]},
        {"Time (s)": np.arange(12) / 2},
        {"month": MONTHS.month, "year": MONTHS.year},
    ],
)
def test_times_that_cannot_sort_the_rows_still_check_their_order(times, kind, tmp_path):
    frame, expected = pd.DataFrame({**times, "Reply": REPLIES}), pgm.infer(boss(), REPLIES)
    assert_allclose(pgm.infer(boss(), as_table(frame, kind, tmp_path)).smoothed, expected.smoothed)
    panel = pd.concat([frame.assign(id=1), frame.assign(id=2)]).sort_index(kind="stable")
    found = pgm.log_likelihood(boss(), as_table(panel, kind, tmp_path), sequences="id")
    assert found == pytest.approx(2 * expected.log_z)
    for rows in (frame.iloc[SHUFFLE], frame[::-1]):
        with pytest.raises(pgm.DataError, match="than the row before it"):
            pgm.infer(boss(), as_table(rows, kind, tmp_path))


@pytest.mark.parametrize("kind", ["frame", "csv"])
@pytest.mark.parametrize(
    "times", [{"Sold": DATES.strftime("%d %b %Y")}, {"month": MONTHS.month, "year": MONTHS.year}]
)
def test_times_that_cannot_sort_the_rows_are_no_observations(times, kind, tmp_path):
    blank, sales = pgm.HMM(states=1, emission=pgm.Gaussian()), np.arange(12.0) % 5 + 0.5
    table = as_table(pd.DataFrame({**times, "sales": sales}), kind, tmp_path)
    fitted = pgm.fit(blank, table)
    assert_allclose(fitted.model.emission.mean, [[sales.mean()]])
    assert f"Not used: {next(iter(times))}" in repr(fitted)
    assert pgm.infer(fitted.model, table).log_z == pytest.approx(fitted.log_likelihood)


def test_errors_about_measurements_say_what_to_do():
    readings = pd.Series(np.arange(20) / 7)
    for data in readings, readings.to_frame("x"), list(readings):
        with pytest.raises(pgm.DataError, match="emission=Gaussian"):
            pgm.fit(pgm.HMM(states=2), data)
    with pytest.raises(pgm.ModelError, match=r"such as Gaussian\(\)"):
        pgm.HMM(states=2, emission="gaussian")
    with pytest.raises(pgm.DataError, match=r"columns x and y\. Drop all but one"):
        pgm.infer(MODELS["gaussian"], pd.DataFrame({"x": readings, "y": readings}))


def test_an_index_of_dates_in_words_is_checked():
    series = pd.Series(REPLIES, DATES.strftime("%d %b %Y"))
    assert pgm.infer(boss(), series).log_z == pgm.infer(boss(), REPLIES).log_z
    with pytest.raises(pgm.DataError, match="earlier label"):
        pgm.infer(boss(), series[::-1])


@pytest.mark.parametrize("row", [dict, pd.Series])
@pytest.mark.parametrize("labels", [(), ("speed", "angle")])
def test_labelled_rows_are_matched_by_label(row, labels):
    model = PLANE.with_emitted_labels(labels)
    rows = [None, row({"speed": 1.0, "angle": 4.0}), row({"angle": 0.0, "speed": 2.0})]
    assert pgm.infer(model, rows).log_z == pgm.infer(model, [None, [1, 4], [2, 0]]).log_z
    with pytest.raises(pgm.EvidenceError, match=r"Y\[3\] needs the labels"):
        pgm.infer(model, [*rows, row({"speed": 1.0, "height": 4.0})])


@pytest.mark.parametrize("name", ["plane", "linear"])
def test_the_labels_of_components_are_saved(name, tmp_path):
    bare = MODELS[name]
    model = bare.with_emitted_labels(("speed (m/s)", "angle"))
    model = model.replace({"initial_mean": 0}) if name == "linear" else model
    pgm.save(model, path := tmp_path / "model.pgm")
    swapped = pd.DataFrame({"angle": [4.0, 0.0], "speed (m/s)": [1.0, 2.0]})
    assert pgm.infer(pgm.load(path), swapped).log_z == pgm.infer(bare, [[1, 4], [2, 0]]).log_z
    text = path.read_text()
    for old, new in ((bare, model), (model, bare)):
        revised = pgm.Document.parse(pgm.Document(model=old).text).update(model=new)
        assert pgm.Document.parse(revised.text).model.emitted_labels == new.emitted_labels
    with pytest.raises(pgm.PGMError, match="2 numbers"):
        pgm.Document.parse(text.replace("angle", "angle, height"))


@pytest.mark.parametrize("stores", [["north"] * 3 + ["east"] * 2, [7, 7, 7, 3, 3]])
def test_a_panel_without_times_is_not_joined_whatever_its_id_is_called(stores):
    hmm = pgm.HMM(initial=[0.9, 0.1], transition=[[0.6, 0.4], [0.1, 0.9]], emission=np.eye(2))
    panel = pd.DataFrame({"store": stores, "Observation": [0, 1, 1, 0, 0]})
    for ask in (pgm.infer, pgm.log_likelihood, pgm.fit):
        with pytest.raises(pgm.DataError, match="say sequences='store'"):
            ask(hmm, panel)
    apart = np.log([0.9, 0.4, 0.9, 0.9, 0.6]).sum()
    assert pgm.log_likelihood(hmm, panel, sequences="store") == pytest.approx(apart)


def test_a_groupby_is_told_what_to_pass():
    groups = pd.DataFrame({"id": [1, 1, 2], "Reply": ["brief", "none", "none"]}).groupby("id")
    for arguments in ({"data": groups}, {"sequences": groups}, {"sequences": groups["Reply"]}):
        with pytest.raises(pgm.SettingError, match="Instead of a groupby"):
            pgm.fit(pgm.example("boss"), **arguments)
