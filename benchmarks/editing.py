"""An edit's time beside a click's, in JupyterLab in Chromium.

The alarm network stands in a `%%pgm` cell. A time runs from the gesture in the page to the frame
that shows a changed posterior. For an edit it includes revising the cell's text, which enters the
cell's editor just after that frame. Each round has a click on a state, new numbers in a table, an
arc removed, and that arc restored.
"""

from statistics import median

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration
from tests.browser.chromium import chromium
from tests.browser.editing import button, start_editing
from tests.browser.lab import Lab, row

ROUNDS, WARM_ROUNDS = 15, 2
CLICK = "Click: observe or retract HRBP = HIGH"

TIME_TO_CHANGE = """(control, watched) => new Promise((resolve, reject) => {
    setTimeout(() => reject(new Error(`${watched} did not change from ${read()}`)), 30000);
    const read = () => document.querySelector(watched)?.dataset.probability;
    const before = read(), began = performance.now();
    const observer = new MutationObserver(() => {
        if (read() === undefined || read() === before) return;
        observer.disconnect();
        // A message posted during a frame is heard as soon as that frame has been painted.
        const {port1, port2} = new MessageChannel();
        port1.onmessage = () => resolve((performance.now() - began) / 1000);
        requestAnimationFrame(() => port2.postMessage(null));
    });
    observer.observe(control.closest(".pgm-card"), {subtree: true, attributes: true});
    control.dispatchEvent(new MouseEvent("click", {bubbles: true}));
})"""


def measure():
    text = pgm.load(SHARED_DATA / "networks" / "alarm.bif.gz").to_text()
    times = {}
    with chromium() as browser, Lab(browser) as lab:
        lab.open(["%load_ext pgm_widgets"])
        lab.run_all()
        card = lab.show(f"%%pgm alarm --widget w\n{text}")

        def time(name, control):
            lab.python("w.wait()")
            lab.page.wait_for_timeout(100)
            watched = '[data-variable="HR"] [data-state="HIGH"]'
            times.setdefault(name, []).append(control.evaluate(TIME_TO_CHANGE, watched))

        start_editing(card)
        # Zoomed out, nodes show no numbers; the search brings HR close.
        card.get_by_label("Search").fill("HR")
        lab.page.keyboard.press("Enter")
        for _ in range(WARM_ROUNDS + ROUNDS):
            button(card, "Edit").click()
            time(CLICK, row(card, "HRBP", "HIGH"))
            button(card, "Edit").click()
            lab.python("w.receive('select', nodes=['HR'])")
            time("Edit: new numbers in the table of HR", button(card, "Random"))
            time("Edit: remove the arc into HR", button(card, "Disconnect CATECHOL"))
            time("Edit: undo that", button(card, "Undo"))
        lab.page.wait_for_timeout(500)
        assert lab.sources()[-1].endswith(lab.python("print(w.document.text)") + "\n")
    medians = {name: median(rounds[WARM_ROUNDS:]) for name, rounds in times.items()}
    rows = [
        [name, duration(time), f"{time / medians[CLICK]:.2f}"] for name, time in medians.items()
    ]
    return [
        Table("From gesture to new posteriors, on alarm", ["Gesture", "Median", "Clicks"], rows)
    ]
