import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

import pgm_widgets as pgm
from tests.browser.editing import button
from tests.browser.test_editor import exported
from tests.browser.test_write_back import card_in, wait_for_source
from tests.inference.temporal.cases import boss, nile_model

BOSS = """%%pgm boss --widget w
Mood:  good, bad
Reply: detailed, brief, none
P(Mood[0]) = 0.6, 0.4
P(Mood[t] | Mood[t-1]):
    good: 0.8, 0.2
    bad:  0.3, 0.7
P(Reply[t] | Mood[t]):
    good: 0.7, 0.2, 0.1
    bad:  0.1, 0.2, 0.7
steps 30
observe Reply = brief, none, ?, none"""


def cell(card, variable, step, state):
    return card.locator(f'[data-variable="{variable}"] [data-step="{step}"][data-state="{state}"]')


def test_the_boss_cell(lab):
    lab.open(["%load_ext pgm_widgets"])
    lab.run_all()
    card = lab.show(BOSS)
    filtered = ["0.400000", "0.823529", "0.611765", "0.877551"]
    smoothed = ["0.638776", "0.877551", "0.788338", "0.877551"]
    for day in range(4):
        expect(cell(card, "Mood", day, "bad")).to_have_attribute("data-probability", smoothed[day])
        expect(cell(card, "Mood", day, "bad")).to_have_attribute("data-filtered", filtered[day])
    expect(cell(card, "Mood", 29, "bad")).to_have_attribute("data-probability", "0.400000")
    expect(card).to_contain_text("P(evidence) = 0.02744")
    for curve in ("filtered", "smoothed", "predicted", "path"):
        expect(card.locator(f'path[data-curve="{curve}"]').first).to_be_attached()

    cell(card, "Reply", 4, "detailed").click()
    expect(cell(card, "Reply", 4, "detailed")).to_have_attribute("aria-pressed", "true")
    expect(cell(card, "Mood", 3, "bad")).to_have_attribute("data-probability", "0.775773")
    expect(cell(card, "Mood", 3, "bad")).to_have_attribute("data-filtered", filtered[3])
    assert "'none', 'detailed']" in lab.python("print(w.evidence)")

    cell(card, "Reply", 4, "detailed").focus()
    for key in ("Enter", "ArrowLeft", "ArrowDown", "ArrowDown", "Enter"):
        lab.page.keyboard.press(key)
    expect(card).to_contain_text("P(evidence) = 0.068")

    card = lab.show("import pgm_widgets as pgm; pgm.explain(boss, ['brief', 'none'], steps=30)")
    card.get_by_role("button", name="Last step").click()
    expect(card).to_contain_text(re.compile(r"360 terms.*2\.2 × 10\^23"))


def test_long_sequences_numbers_and_particles(stage):
    replies = np.array(boss().states("Reply"))[np.random.default_rng(0).integers(3, size=100_000)]
    widget = pgm.show(boss(), replies, steps=100_000)
    card = stage.show(widget)
    cell(card, "Reply", 50_000, "none").click()
    cell(card, "Mood", 50_501, "good").click()
    expect(cell(card, "Mood", 50_501, "good")).to_have_attribute("data-probability", "1.000000")
    assert widget.evidence["Mood"][50_501] == "good"

    widget = pgm.show(nile_model(), [1100, 1000, 900], steps=10)
    card = stage.show(widget)
    chart = card.locator('[data-variable="Observation"] [data-role="chart"]')
    chart.click(position={"x": chart.bounding_box()["width"] * 0.55, "y": 40})
    expect(card).not_to_contain_text(f"{pgm.infer(nile_model(), [1100, 1000, 900]).log_z:.4f}"[:-1])
    assert len(widget.evidence["Observation"]) == 6
    card.get_by_label("At step").fill("5")
    card.get_by_label("observe").fill("950")
    card.get_by_role("button", name="Set", exact=True).click()
    expected = pgm.infer(nile_model(), [1100, 1000, 900, None, None, 950]).log_z
    expect(card).to_contain_text(f"{expected:.9g}")
    card.get_by_role("combobox", name="Engine").select_option("ParticleFilter")
    expect(card.locator(".pgm-plot .scatterlayer .point")).to_have_count(400)


def test_a_number_is_typed_at_its_date(stage):
    flows = pd.Series([1100.0, 1000.0, 900.0], pd.date_range("2024-01-01", periods=3, freq="W-MON"))
    card = stage.show(widget := pgm.show(nile_model(), flows))

    def enter(date):
        card.locator("input[name=step]").fill(date)
        card.locator("input[name=value]").fill("750")
        card.get_by_role("button", name="Set", exact=True).click()

    enter("2024-01-09")
    expect(card).to_contain_text("No step has the label '2024-01-09'")
    enter("2024-01-08")
    flows["2024-01-08"] = 750
    expect(card).to_contain_text(f"{pgm.infer(nile_model(), flows).log_z:.9g}")
    assert list(*widget.evidence.values()) == [1100, 750, 900]


def test_keep_and_export(lab):
    lab.open(["%load_ext pgm_widgets", BOSS])
    lab.run_all()
    card = card_in(lab, 1)
    cell(card, "Reply", 4, "detailed").click()
    expect(cell(card, "Reply", 4, "detailed")).to_have_attribute("aria-pressed", "true")
    kept = "observe Reply = brief, none, ?, none, detailed"
    assert kept in exported(card, ".pgm").decode()
    assert exported(card, "PNG").startswith(b"\x89PNG")
    button(card, "Keep").click()
    wait_for_source(lab, 1, kept)
