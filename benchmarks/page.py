"""A page saved by `pgm.save`, opened from disk in Chromium.

"Own numbers" is the room that the model's tables take in the file, found by packing them alone. A
click is timed in the page, from its event until the card has been repainted and laid out, and is
the median of 12 clicks that observe and retract. "Processor" is the mean time that the page's
thread worked for each, painting included. The answers to a sampled case, with a third of the
variables observed, are compared with `pgm.infer`.
"""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration
from pgm_widgets.inference.exact.program import straight_line_program
from pgm_widgets.widgets.shell.standalone import Content
from tests.browser.chromium import chromium
from tests.browser.pages import ASK, Reader, address_of

NETWORKS = ("asia", "alarm", "hepar2", "andes", "pathfinder", "pigs", "munin2", "barley")
CLICKS = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    const isInSight = (row) => {
        const {x, y, width, height} = row.getBoundingClientRect();
        return row.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    };
    const rows = [...document.querySelectorAll("[data-state]")].filter(isInSight);
    const times = [];
    for (let click = 0; click < 12; click++) {
        await frame(), await frame();
        const row = rows[Math.floor((click >> 1) * rows.length / 6)];
        const [before, began] = [row.getAttribute("aria-pressed"), performance.now()];
        row.dispatchEvent(new MouseEvent("click", {bubbles: true}));
        while (row.getAttribute("aria-pressed") === before) {
            if (performance.now() - began > 10000) throw Error("A click was not answered.");
            await scheduler.postTask(() => {}, {priority: "user-blocking"});
        }
        row.getBoundingClientRect();
        times.push(performance.now() - began);
    }
    return times;
}"""


def measured(name: str, reader: Reader, path: Path) -> list[str]:
    model = pgm.load(SHARED_DATA / "networks" / f"{name}.bif.gz")
    pgm.save(model, path)
    size = path.stat().st_size
    numbers = len(Content("", {"factors": straight_line_program(model).factors}).packed())
    reader.open(path).locator("[data-state]").first.wait_for()
    tools = reader.page.context.new_cdp_session(reader.page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})
    times = reader.page.evaluate(CLICKS)
    spent = {row["name"]: row["value"] for row in tools.send("Performance.getMetrics")["metrics"]}
    tools.detach()
    click = [duration(median(times) / 1000), duration(spent["TaskDuration"] / len(times))]
    evidence = pgm.sample(model, 1, seed=0).iloc[0, ::3].astype(str).to_dict()
    answer = json.loads(reader.page.evaluate(ASK, address_of(evidence)))
    error = np.abs(np.concatenate(answer["marginals"]) - pgm.infer(model, evidence).probs).max()
    sizes = [f"{size / 1000:,.0f} kB", f"{(size - numbers) / 1000:,.0f} kB"]
    return [name, f"{len(model.variables):,}", *sizes, *click, f"{error:.0e}"]


def measure() -> list[Table]:
    with chromium() as browser, TemporaryDirectory() as folder:
        reader = Reader(browser)
        rows = [measured(name, reader, Path(folder) / f"{name}.html") for name in NETWORKS]
    columns = [
        "network",
        "variables",
        "file",
        "beside own numbers",
        "click",
        "processor",
        "largest error",
    ]
    return [Table("A page with no kernel", columns, rows)]
