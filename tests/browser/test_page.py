"""A saved page, in a browser with no kernel and no network."""

import json
import re
from itertools import combinations

import numpy as np
import pytest
from playwright.sync_api import expect

import pgm_widgets as pgm
from tests import oracle
from tests.browser.lab import row
from tests.browser.pages import ASK, Reader, address_of

QUICK = ("asia", "alarm", "insurance", "water", "andes")
OTHERS = ("cancer", "earthquake", "survey", "sachs", "child", "hepar2", "pathfinder", "pigs")
ALL_PAIRS = list(combinations([f"V{index}" for index in range(46)], 2))
LARGEST = ("munin2", "diabetes", "barley")


@pytest.fixture(scope="module")
def open_reader(browser):
    started = Reader(browser)
    yield started
    started.page.context.close()


@pytest.fixture
def reader(open_reader):
    open_reader.errors.clear()
    yield open_reader
    assert (open_reader.errors, open_reader.requests) == ([], [])


@pytest.fixture
def saved(reader, tmp_path):
    """Saves a model or a card, and opens the file."""

    def save(source, address=""):
        path = tmp_path / "page.html"
        source.save(path) if hasattr(source, "save") else pgm.save(source, path)
        return reader.open(path, address)

    return save


def check_answer(reader, model, evidence):
    """Compare the page with `infer`, and say whether the evidence was possible."""
    answer = json.loads(reader.page.evaluate(ASK, address_of(evidence)))
    try:
        expected = pgm.infer(model, evidence)
    except pgm.ImpossibleEvidence:
        assert answer["marginals"] is None
        conflict = [model.variables[variable] for variable in answer["conflict"]]
        with pytest.raises(pgm.ImpossibleEvidence):
            pgm.infer(model, {name: evidence[name] for name in conflict})
        return False
    assert np.concatenate(answer["marginals"]) == pytest.approx(expected.probs, abs=1e-9, rel=0)
    assert answer["logZ"] == pytest.approx(expected.log_z, abs=1e-9, rel=0)
    return True


def shows(card, variable, state, probability):
    expect(row(card, variable, state)).to_have_attribute("data-probability", f"{probability:.6f}")


@pytest.mark.parametrize(
    "name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in OTHERS + LARGEST)]
)
def test_published_networks_are_answered_as_infer_does(reader, saved, shared, name):
    model = pgm.load(shared / "networks" / f"{name}.bif.gz")
    saved(model)
    rng = np.random.default_rng(0)
    case = pgm.sample(model, 1, seed=0).iloc[0].astype(str).to_dict()
    for share in (0, 0.2, 0.9):
        evidence = {}
        for variable in (variable for variable in case if rng.random() < share):
            states, state = model.states(variable), case[variable]
            soft = dict(zip(states, rng.random(len(states)) + 0.01, strict=True))
            evidence[variable] = [state, state, {state, states[0]}, soft][rng.integers(4)]
        assert check_answer(reader, model, evidence)


def test_generated_models_of_every_kind_with_zeros(reader, saved):
    outcomes = []
    for seed in range(9):
        model, _ = oracle.random_case(seed, zeros=0.4)
        saved(model)
        rng = np.random.default_rng(seed)
        for share in (0, 0.3, 0.6, 1):
            outcomes.append(check_answer(reader, model, oracle.random_evidence(rng, model, share)))
    assert set(outcomes) == {True, False}


def test_a_noisy_node_with_sixty_causes(reader, saved):
    causes = [f"C{index}" for index in range(60)]
    strengths = {cause: {"yes": 0.1 + index / 100} for index, cause in enumerate(causes)}
    model = pgm.BayesNet(
        dict.fromkeys([*causes, "Effect"], ("no", "yes")),
        {"Effect": causes},
        dict.fromkeys(causes, (0.97, 0.03))
        | {"Effect": pgm.NoisyOr(strengths, present="yes", leak=0.01)},
    )
    saved(model)
    for evidence in ({"Effect": "yes"}, {"Effect": "no", "C3": "yes"}):
        assert check_answer(reader, model, evidence)


def test_a_state_that_falls_below_the_least_float_recovers(reader, saved):
    signs = [f"S{index}" for index in range(120)]
    model = pgm.BayesNet(
        dict.fromkeys(["Cause", "Copy", *signs], ("a", "b")),
        {"Copy": ["Cause"]}
        | {sign: ["Cause" if at < 60 else "Copy"] for at, sign in enumerate(signs)},
        {"Cause": [0.3, 0.7], "Copy": np.eye(2)}
        | dict.fromkeys(signs, ((1 - 1e-9, 1e-9), (1e-9, 1 - 1e-9))),
    )
    evidence = {sign: "a" if at < 60 else "b" for at, sign in enumerate(signs)}
    card = saved(model)
    assert check_answer(reader, model, evidence)
    assert json.loads(reader.page.evaluate(ASK, address_of(evidence)))["marginals"][0] == (
        pytest.approx([0.3, 0.7])
    )
    expect(card).to_contain_text("P(evidence) = 1 × 10⁻⁵⁴⁰")


def test_it_opens_on_the_authors_findings_and_takes_every_kind(reader, saved):
    model = pgm.example("student")
    card, (low, middle, high) = saved(pgm.show(model, {"Letter": "strong"})), model.states("Grade")

    def agrees(evidence):
        shows(card, "Intelligence", "high", pgm.infer(model, evidence)["Intelligence"]["high"])

    agrees({"Letter": "strong"})
    expect(card).to_contain_text(
        f"P(evidence) = {np.exp(pgm.infer(model, {'Letter': 'strong'}).log_z):.4g}"
    )
    row(card, "Letter", "strong").click()
    agrees({})
    row(card, "Grade", low).click(modifiers=["Shift"])
    agrees({"Grade": {middle, high}})
    card.get_by_role("button", name="Rule out").click()
    row(card, "Grade", high).click()
    agrees({"Grade": middle})
    card.get_by_role("button", name="Clear").click()

    track = row(card, "Grade", low).locator(".pgm-track").bounding_box()
    mouse, y = reader.page.mouse, track["y"] + track["height"] / 2
    mouse.move(track["x"] + 2, y)
    mouse.down()
    mouse.move(track["x"] + 0.8 * track["width"], y, steps=3)
    mouse.up()
    shows(card, "Grade", low, 0.8)
    expect(card).not_to_contain_text("P(evidence)")

    reader.page.wait_for_url(re.compile(f"#given:Grade={low}:1,"))
    reader.page.reload()
    shows(card, "Grade", low, 0.8)
    card.locator("[data-variable=Grade] .pgm-title").click()
    card.get_by_label(f"Likelihood of {low}").fill("0")
    reader.page.keyboard.press("Enter")
    agrees({"Grade": {middle, high}})


def test_cases_search_titles_and_impossible_findings(reader, saved):
    model = pgm.example("lawn").with_meta(titles={"Wet": "Soggy grass"}, comments={"Wet": "At 7."})
    dry = {"Cloudy": "yes", "Rain": "no", "Sprinkler": "no", "Wet": "yes"}
    card = saved(pgm.show(model, cases={"Morning": {"Wet": "yes"}, "Odd": dry}))
    card.get_by_label("Case").select_option("Morning")
    shows(card, "Rain", "yes", 0.707928)
    card.get_by_label("Case").select_option("Odd")
    with pytest.raises(pgm.ImpossibleEvidence) as refusal:
        pgm.infer(model, dry)
    expect(card.get_by_role("alert")).to_contain_text(str(refusal.value))
    card.get_by_role("button", name="Retract Rain").click()
    shows(card, "Rain", "yes", 1)
    expect(card.get_by_label("Case")).to_have_value("")

    card.get_by_label("Search").fill("soggy")
    reader.page.keyboard.press("Enter")
    card.get_by_role("tab", name="Details").click()
    expect(card.get_by_role("tabpanel")).to_contain_text("Soggy grassAt 7.P(Wet | ")


def test_a_link_that_does_not_fit_says_so(saved):
    card = saved(pgm.example("lawn"), "#given:Wet=yes&Snow=yes&Rain=maybe&Cloudy=no:1&%zz")
    card.page.wait_for_timeout(1000)  # By now the card has reported its view.
    expect(card).to_contain_text("Snow=yes, Rain=maybe, Cloudy=no:1 and %zz")
    shows(card, "Rain", "yes", 0.707928)


def test_interventions_stay_and_another_engine_is_owned_up_to(saved):
    lawn = pgm.example("lawn")
    card = saved(pgm.show(lawn, do={"Sprinkler": "yes"}, engine=pgm.MeanField()))
    expect(card).to_contain_text("The card that was saved showed the approximate answer")
    row(card, "Sprinkler", "no").click()
    expect(card).to_contain_text("Sprinkler is set by an intervention")
    row(card, "Wet", "yes").click()
    cut = pgm.intervene(lawn, {"Sprinkler": "yes"})
    shows(card, "Rain", "yes", pgm.infer(cut, {"Wet": "yes"})["Rain"]["yes"])


def test_text_stays_text(reader, saved):
    markup = "</script><!--<img src=x onerror=alert(1)>"
    states = ("a,b:c=[d]&%", "雨.")
    model = pgm.BayesNet(
        {markup: states, "__proto__": states},
        {"__proto__": [markup]},
        {markup: [0.5, 0.5], "__proto__": [[0.9, 0.1], [0.2, 0.8]]},
    ).with_meta(title=f"</title>{markup}", comment=markup)
    card = saved(model)
    row(card, markup, states[0]).click()
    reader.page.wait_for_url(re.compile("#given:."))
    reader.page.reload()
    shows(card, "__proto__", states[1], 0.1)
    expect(reader.page.locator("h1")).to_have_text(f"</title>{markup}")
    expect(reader.page.locator("body > p")).to_have_text(markup)
    expect(reader.page.locator("img")).to_have_count(0)


def test_on_a_phone(browser, tmp_path):
    pgm.save(pgm.example("lawn"), tmp_path / "lawn.html")
    phone = Reader(browser, width=390, height=800, is_mobile=True, has_touch=True)
    card = phone.open(tmp_path / "lawn.html")
    row(card, "Wet", "yes").tap()
    shows(card, "Rain", "yes", 0.707928)
    assert phone.page.evaluate("document.documentElement.scrollWidth") == 390
    phone.page.context.close()


def test_export_in_the_card(stage, reader, tmp_path):
    card = stage.show(pgm.show(pgm.example("lawn"), {"Wet": "yes"}))
    card.get_by_role("button", name="Export").click()
    with stage.page.expect_download() as download:
        card.get_by_role("menuitem", name="Web page").click()
    download.value.save_as(path := tmp_path / download.value.suggested_filename)
    shows(reader.open(path), "Rain", "yes", 0.707928)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: pgm.example("umbrella"), "no time steps"),
        (lambda: pgm.BayesNet({"A": ("a", "b")}), "not have all its probabilities"),
        (lambda: pgm.parse("A <-> B"), "hidden common causes"),
        (lambda: pgm.TopicModel(3), "discrete chance variables"),
        (
            lambda: pgm.MarkovNet([pgm.Factor(pair, [[2, 1], [1, 2]]) for pair in ALL_PAIRS]),
            "junction tree has .* joint states",
        ),
    ],
)
def test_other_models_are_pictures_that_say_why(reader, saved, make, reason):
    with pytest.warns(pgm.FileWarning, match=reason):
        saved(make())
    expect(reader.page.locator("p").first).to_contain_text(re.compile(reason))
    assert reader.page.locator("img").evaluate("image => image.naturalWidth") > 50


def test_a_deck_is_stepped_by_the_keys(reader, saved):
    w = pgm.explain(pgm.example("lawn"), {"Wet": "yes"}, engine=pgm.VariableElimination())
    w.go_to(2)
    card, keys = saved(w), reader.page.keyboard
    assert w.position == 2
    expect(card.locator("[data-role=badge]")).to_have_text("ready")
    w.go_to(0)
    formulas = 0
    while not w.at_end:
        w.forward()
        keys.press("ArrowRight")
        panel, told = card.get_by_role("tabpanel"), w.explanation
        expect(panel).to_contain_text(told.title + told.text)
        expect(panel.locator("table")).to_have_count(len(told.tables) + w.at_end)
        expect(panel.locator(".katex")).to_have_count(len(told.formulas))
        formulas += len(told.formulas)
    assert formulas
    shows(card, "Rain", "yes", 0.707928)
    card.get_by_role("button", name="First step").click()
    keys.press("PageDown")
    reader.page.wait_for_url(re.compile("#step:1$"))
    reader.page.reload()
    expect(card.locator("[data-role=badge]")).to_have_text("step 1")
