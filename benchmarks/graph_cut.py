"""The most probable image, beside PyMaxflow. Both go from arrays to an array of labels.

Ours is `to_image(grid, most_probable(grid))` on a new `pgm.grid` each time, so making the model and
choosing the engine are counted. PyMaxflow gets its logs ready-made and its memory reserved, and
runs `add_grid_edges`, `add_grid_tedges`, `maxflow` and `get_grid_segments`. "Asked again" keeps the
grid, as a card does: the flow is found afresh. "With names" also reads `.states`, a dict with an
entry per pixel. Other graphs are a `MarkovNet` that has been asked once before, beside `add_edges`.
Times are the best of a few, taken in turns; energies are compared.

A stroke is timed in JupyterLab in headless Chromium, from a pointer's event to the frame after the
cell under it has the brush's colour in the new answer.
"""

from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import maxflow
import numpy as np
from maxflow.fastmin import aexpansion_grid, energy_of_grid_labeling
from scipy.spatial import Delaunay

import pgm_widgets as pgm
from benchmarks.harness import Table, duration, ratio, timed
from pgm_widgets.core import threads
from tests.browser.chromium import chromium
from tests.browser.lab import Lab

RIGHT_AND_DOWN = np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]])

CARD = """
import numpy as np, pgm_widgets as pgm
noisy = np.random.default_rng(0).random((256, 256)) < 0.2
noisy[:, :40] ^= True
w = pgm.show(pgm.denoising_model(noisy, noise=0.2), task="most_probable"); w.wait(); w
"""
# Drags along `row` in that many `moves`, a frame apart, and gives each move's lag in milliseconds.
STROKE = """async (image, [row, moves]) => {
    const box = image.getBoundingClientRect(), waiting = new Map(), lags = [];
    const at = column => ({bubbles: true, clientX: box.x + box.width * (column + 0.5) / 256,
        clientY: box.y + box.height * (row + 0.5) / 256});
    image.dispatchEvent(new PointerEvent("pointerdown", at(60)));
    for (let move = 1; lags.length < moves; move++) {
        if (move > 2000) throw "no change";
        if (move <= moves) {
            const column = 60 + Math.round(180 * move / moves);
            waiting.set(column, performance.now());
            image.dispatchEvent(new PointerEvent("pointermove", at(column)));
        }
        if (move === moves) image.dispatchEvent(new PointerEvent("pointerup", at(240)));
        await new Promise(requestAnimationFrame);
        const pixels = image.getContext("2d").getImageData(0, row, 256, 1).data;
        await new Promise(done => setTimeout(done));
        for (const [column, began] of waiting)
            if (pixels[4 * column] > 200)
                waiting.delete(column), lags.push(performance.now() - began);
    }
    return lags;
}"""


def measure() -> list[Table]:
    return [_images(), _graphs(), _expansions(), _strokes()]


def _waves(side: int) -> np.ndarray:
    y, x = np.mgrid[:side, :side] / side
    return np.sin(9 * x) * np.cos(7 * y) + 0.5 * np.sin(23 * x * y)


def _binary_images(side: int) -> Iterator[tuple[str, np.ndarray, float]]:
    """A title, each pixel's log odds, and the coupling."""
    rng, clean = np.random.default_rng(side), _waves(side) > 0
    for noise, coupling in [(0.02, 0.3), (0.1, 1.5), (0.3, 1.5), (0.2, 8)]:
        signs = np.where(clean ^ (rng.random(clean.shape) < noise), 1, -1)
        yield f"{noise:.0%} flipped", signs * np.log((1 - noise) / noise), coupling
    for spread, coupling in [(0.5, 1), (2, 2), (2, 10)]:
        odds = (clean + spread * rng.normal(size=clean.shape) - 0.5) / spread**2
        yield f"Gaussian noise of {spread}", odds, coupling
    yield "Noise alone", rng.normal(size=clean.shape), 1


def _in_turns(*works: Callable[[], object]) -> list[float]:
    rounds = [[timed(work) for work in works]]
    while len(rounds) < 2 or (np.sum(rounds) < 0.6 and len(rounds) < 9):
        rounds.append([timed(work) for work in works])
    return np.min(rounds, axis=0).tolist()


def _on_one_thread(work: Callable[[], object]) -> None:
    # `set_threads` would also drop the pool, and the next timing would pay for a new one.
    with patch.object(threads, "thread_count", lambda: 1):
        work()


def _our_image(unary: np.ndarray, pairwise: np.ndarray, engine=None, named=False) -> np.ndarray:
    grid = pgm.grid(unary, pairwise)
    best = pgm.most_probable(grid, engine=engine)
    assert not named or len(best.states) == len(grid.variables)
    return pgm.to_image(grid, best)


def _peer_cut(odds: np.ndarray, edges: int, add_edges: Callable) -> np.ndarray:
    graph = maxflow.Graph[float](odds.size, edges)
    nodes = graph.add_grid_nodes(odds.shape)
    add_edges(graph, nodes)
    graph.add_grid_tedges(nodes, -odds, 0)
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def _images() -> Table:
    rows = []
    for side in (256, 512):
        for title, odds, coupling in _binary_images(side):
            costs, apart = np.stack([0 * odds, -odds], axis=-1), coupling * (1 - np.eye(2))
            ours = partial(_our_image, np.exp(-costs), np.exp(-apart))

            def add_edges(graph, nodes, coupling=coupling):
                graph.add_grid_edges(nodes, coupling, RIGHT_AND_DOWN, symmetric=True)

            peer = partial(_peer_cut, odds, 2 * odds.size, add_edges)
            found = [energy_of_grid_labeling(costs, apart, f().astype(int)) for f in (ours, peer)]
            assert np.isclose(*found, rtol=1e-11), (title, found)
            alone, again = (
                partial(_on_one_thread, ours),
                partial(pgm.most_probable, pgm.grid(*ours.args)),
            )
            theirs, *times = _in_turns(peer, ours, alone, again, partial(ours, named=True))
            ratios = [ratio(theirs, time) for time in times]
            rows.append(
                [f"{side}²", title, coupling, duration(theirs), duration(times[0]), *ratios]
            )
    columns = [
        "Size",
        "Image",
        "Coupling",
        "PyMaxflow",
        "Ours",
        "Speed",
        "One thread",
        "Asked again",
        "With names",
    ]
    return Table("Two states", columns, rows, "Every energy equals PyMaxflow's.")


def _edge_lists(rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    points = rng.random((20_000, 2))
    corners = Delaunay(points).simplices
    yield "A mesh, in random order", np.vstack([corners[:, :2], corners[:, 1:], corners[:, ::2]])
    cells = np.arange(28**3).reshape(28, 28, 28)
    layers = [np.moveaxis(cells, axis, 0) for axis in range(3)]
    yield "A cube", np.vstack([np.column_stack([c[:-1].ravel(), c[1:].ravel()]) for c in layers])
    yield "A random graph", rng.integers(20_000, size=(60_000, 2))


def _graphs() -> Table:
    rng, rows = np.random.default_rng(0), []
    for title, ends in _edge_lists(rng):
        ends = np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]), axis=0)
        for coupling in (0.2, 1.5):
            odds, weights = rng.normal(size=ends.max() + 1), coupling * rng.random(len(ends))
            factors = [pgm.Factor({str(v): 2}, [1, np.exp(x)]) for v, x in enumerate(odds)]
            tables = np.exp(-weights[:, None, None] * (1 - np.eye(2)))
            pairs = zip(ends.astype(str).tolist(), tables, strict=True)
            net = pgm.MarkovNet(factors + [pgm.Factor(pair, table) for pair, table in pairs])

            def add_edges(graph, nodes, ends=ends, weights=weights):
                graph.add_edges(ends[:, 0], ends[:, 1], weights, weights)

            peer = partial(_peer_cut, odds, len(ends), add_edges)
            ours = partial(pgm.most_probable, net)
            first, labels = timed(ours), peer()
            score = odds @ labels - weights @ (labels[ends[:, 0]] != labels[ends[:, 1]])
            assert np.isclose(ours().log_score, score, rtol=1e-11), title
            theirs, time = _in_turns(peer, ours)
            times = duration(theirs), duration(time), ratio(theirs, time), duration(first)
            rows.append([title, f"{len(ends):,}", f"0 to {coupling}", *times])
    columns = ["Graph", "Edges", "Coupling", "PyMaxflow", "Ours", "Speed", "Our first query"]
    note = (
        "The first query also packs the model's `Factor` objects into arrays, as any engine's does."
    )
    return Table("Other graphs", columns, rows, note)


def _expansions() -> Table:
    rng, rows = np.random.default_rng(0), []
    for side, count, kind, coupling in [
        (256, 4, "Potts", 1.5),
        (256, 8, "Potts", 4),
        (256, 16, "truncated linear", 0.7),
        (512, 3, "Potts", 1.5),
    ]:
        waves, levels = _waves(side), np.arange(count)
        clean = np.digitize(waves, np.linspace(waves.min(), waves.max(), count + 1)[1:-1])
        costs = ((clean + rng.normal(size=clean.shape))[..., None] - levels) ** 2 / 2
        apart = coupling * np.minimum(abs(levels - levels[:, None]), 1 if kind == "Potts" else 4)
        ours = partial(_our_image, np.exp(-costs), np.exp(-apart), pgm.GraphCut())
        found = [ours()]
        theirs = timed(lambda: found.append(aexpansion_grid(costs, 1.0 * apart)))  # noqa: B023
        energies = [f"{energy_of_grid_labeling(costs, 1.0 * apart, x):,.2f}" for x in found]
        time = timed(ours)
        times = duration(theirs), duration(time), ratio(theirs, time)
        rows.append([f"{side}²", count, kind, *times, *energies[::-1]])
    columns = ["Size", "States", "Costs", "`fastmin`", "Ours", "Speed", "Its energy", "Our energy"]
    return Table("Expansion moves", columns, rows, "A lower energy is better.")


def _strokes() -> Table:
    rows = []
    with chromium() as browser, Lab(browser) as lab:
        image = lab.show(CARD).locator("[data-role=heat-map]")
        image.evaluate(STROKE, [250, 1])
        for title, moves, count in [("A flick", 1, 12), ("A drag of 30 frames", 30, 6)]:
            lab.python("w.evidence = {}; w.wait()")
            lags = []
            for row in range(10, 240, 240 // count):
                lab.page.wait_for_timeout(300)
                lags += image.evaluate(STROKE, [row, moves])
            times = [duration(lag / 1000) for lag in np.quantile(lags, [0.5, 0.9])]
            rows.append([title, count, lab.python("print(f'{len(w.evidence):,}')"), *times])
    columns = ["Stroke", "Strokes", "Cells painted in all", "Median lag", "Nine in ten within"]
    return Table("Painting on a 256 x 256 card", columns, rows)
