"""Gestures on the card, with a real mouse and keyboard."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

import pgm_widgets as pgm
from pgm_widgets.core.tex import tex_text
from pgm_widgets.views.blocks import Formula, Tab
from pgm_widgets.widgets.shell.part import Part
from tests.browser.lab import row

ENDLESS = pgm.BeliefPropagation(schedule="parallel", damping=0, max_iterations=10**9, tolerance=0)
POINTS = "plot => Math.max(0, ...(plot.data ?? []).map(trace => trace.x.at(-1)))"


def drag(page, box, start, end):
    """From one point of `box` to another, each given in fractions of its size."""
    for (across, down), press in ((start, page.mouse.down), (end, page.mouse.up)):
        page.mouse.move(box["x"] + across * box["width"], box["y"] + down * box["height"], steps=4)
        press()


def test_mouse_gestures(stage):
    w = pgm.show(pgm.example("lawn"))
    card, page = stage.show(w), stage.page
    wet, rain = row(card, "Wet", "yes"), row(card, "Rain", "yes")
    drag(page, wet.locator(".pgm-track").bounding_box(), (0.3, 0.5), (0.9, 0.5))
    expect(wet).to_have_attribute("data-probability", "0.900000")
    ticks, track = (
        part.evaluate("part => ({x: part.getBBox().x, width: part.getBBox().width})")
        for part in (card.locator("[data-variable=Wet] .pgm-prior"), wet.locator(".pgm-track"))
    )
    priors = (ticks["x"] + np.array([0, ticks["width"]]) - track["x"]) / track["width"]
    assert priors == pytest.approx([0.3529, 0.6471], abs=1e-4)

    card.get_by_role("button", name="Clear").click()
    row(card, "Wet", "no").click(modifiers=["Shift"])
    expect(rain).to_contain_text("70.8%")
    row(card, "Rain", "no").click()
    row(card, "Sprinkler", "no").click()
    expect(card.get_by_role("alert")).to_contain_text("impossible")
    expect(card.locator(".pgm-conflicting")).to_have_count(3)
    rain.click(button="right")
    page.get_by_role("menuitem", name="Retract").click()
    expect(rain).to_contain_text("100%")

    cloudy = card.locator("[data-variable=Cloudy] .pgm-shape")
    before, placed = cloudy.bounding_box(), w.current_scene.positions["Cloudy"]
    drag(page, before, (0.5, 0.1), (1.5, 0.1))
    card.get_by_role("tab", name="Table").click()
    expect(card.get_by_role("tabpanel")).to_contain_text("P(Sprinkler | Cloudy)")
    assert cloudy.bounding_box()["x"] == pytest.approx(before["x"] + before["width"], abs=2)
    assert w.current_scene.positions["Cloudy"][0] > placed[0] + 100


def test_the_keyboard_alone(stage):
    w = pgm.show(pgm.example("lawn"))
    card, keyboard = stage.show(w), stage.page.keyboard
    card.get_by_label("Search").fill("wet")
    keyboard.press("Enter")
    expect(card.locator(".pgm-selected")).to_have_attribute("data-variable", "Wet")
    canvas = card.locator("[data-role=canvas]")
    canvas.focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keyboard.press(key)
    expect(row(card, "Rain", "yes")).to_contain_text("70.8%")
    expect(canvas).to_have_attribute(
        "aria-activedescendant", row(card, "Wet", "yes").get_attribute("id")
    )

    card.get_by_label("Engine", exact=True).select_option("BeliefPropagation")
    expect(card.locator("[data-role=badge]")).to_have_text("approximate, converged")
    card.get_by_label("Engine settings").press("Enter")
    card.get_by_label("max iterations").fill("1")
    keyboard.press("Enter")
    expect(card.locator("[data-role=badge]")).to_have_text("approximate, not converged")
    keyboard.press("Escape")
    expect(card.get_by_label("Engine settings")).to_be_focused()


def test_a_curve_grows_until_paused(stage):
    w = pgm.show(pgm.example("frustrated"), engine=ENDLESS)
    card = stage.show(w)
    try:
        plot = card.locator(".pgm-plot").first.element_handle()
        for _ in range(2):
            stage.page.wait_for_function(
                f"plot => ({POINTS})(plot) > {plot.evaluate(POINTS)}", arg=plot
            )
        card.get_by_role("button", name="Pause").click()
        expect(card.locator("[data-role=badge]")).to_contain_text("paused")
        w.wait()
        last = w.posterior.history["iteration"][-1]
        stage.page.wait_for_function(f"plot => ({POINTS})(plot) === {last}", arg=plot)
    finally:
        w.close()


def test_painting_a_grid_of_256_by_256(stage):
    model = pgm.grid(np.ones((256, 256, 2)), [[1.5, 1], [1, 1.5]], ["dark", "light"])
    w = pgm.show(model, engine=pgm.BeliefPropagation(max_iterations=5))
    card = stage.show(w)
    image = card.locator("[data-role=heat-map]")
    expect(card.locator("[data-role=badge]")).to_contain_text("converged")
    drag(stage.page, image.bounding_box(), (0.25, 0.5), (0.75, 0.5))
    expect(card.locator("[data-role=reading]")).to_contain_text("= light, observed")
    red = "image => image.getContext('2d').getImageData(128, 128, 1, 1).data[0] === 252"
    stage.page.wait_for_function(red, arg=image.element_handle())
    assert {f"X[128,{column}]" for column in range(65, 191)} <= w.evidence.keys()


def test_a_stroke_does_not_pile_up_behind_a_slow_kernel(stage):
    w = pgm.show(pgm.grid(np.ones((12, 12, 2)), [[1.5, 1], [1, 1.5]]))
    card, mouse, paints = stage.show(w), stage.page.mouse, []
    box = card.locator("[data-role=heat-map]").bounding_box()
    w.parts.append(counter := Part())
    counter.gesture_paint = lambda **stroke: paints.append(stroke)
    # The page's clock is held, so that a slow machine does not look like a kernel that has gone.
    stage.page.clock.install(time=0)
    stage.page.clock.pause_at(60)
    with w.lock:
        for column in range(12):
            mouse.move(box["x"] + box["width"] * (column + 0.5) / 12, box["y"] + 5)
            column or mouse.down()
            stage.page.clock.run_for(70)
        mouse.up()
    stage.page.clock.resume()
    expect(card.locator("[data-role=painted]")).to_have_attribute("d", re.compile("h-12"))
    assert len(paints) == 3 and len(w.evidence) == 12


def test_names_stay_text_everywhere(stage):
    name, states = "<img src=x onerror=alert(1)>", ["Asy/Patch", "<5", "12+", "=1+1", "$x$"]
    w = pgm.show(pgm.BayesNet({name: states}, tables={name: [0.2] * 5}))
    formula = Part()
    formula.tabs = lambda: [Tab("Formula", lambda: [Formula(tex_text(name))])]
    w.parts.append(formula)
    card = stage.show(w)
    expect(card.locator(".pgm-title")).to_have_text(name)
    expect(card.locator(".pgm-state-name")).to_have_text(states)
    row(card, name, "<5").click()
    for title, text in [("Marginals", "= $x$"), ("Table", f"{name} = <5"), ("Formula", name)]:
        card.get_by_role("tab", name=title).click()
        expect(card.get_by_role("tabpanel")).to_contain_text(text)
        assert not card.locator("img").count()
    assert w.evidence == {name: "<5"}


def test_a_large_network_is_searched_and_narrowed(stage, shared):
    w = pgm.show(shared / "networks" / "munin2.bif.gz")
    w.wait()
    card, name = stage.show(w), min(w.posterior, key=lambda name: w.posterior[name].probs.max())
    card.get_by_label("Search").fill(name)
    stage.page.keyboard.press("Enter")
    state = row(card, name, max(w.posterior[name], key=w.posterior[name].get))
    state.click()
    expect(state).to_have_attribute("data-probability", "1.000000")
    card.get_by_role("button", name="View", exact=True).click()
    card.get_by_role("menuitemcheckbox", name="Neighbourhood").click()
    expect(card).to_contain_text(f"Around {name}")
    expect(card.locator("[data-variable]")).to_have_count(len(w.current_scene.nodes))
