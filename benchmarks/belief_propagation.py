"""100 parallel iterations of sum-product on random grids, beside PGMax's compiled run.

Ours is a whole `pgm.infer` in double precision, with the residual and the Bethe free energy of
every iteration. PGMax runs in single precision under `jax.jit`, and has built its graph and
compiled beforehand. Both may use every core. PGMax damps logs and we damp probabilities, so damped
runs agree only once they have converged. The 512 x 512 figures are from a fresh process.
"""

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from time import perf_counter, sleep

import numpy as np

import pgm_widgets as pgm
from benchmarks.harness import Table, duration, median_time, ratio, timed

_ITERATIONS = 100
_ENGINE = pgm.BeliefPropagation("parallel", damping=0, max_iterations=_ITERATIONS, tolerance=0)
# The side, the number of states, and the damping.
_GRIDS = [
    *((side, 2, 0.5) for side in (32, 100, 256)),
    (100, 2, 0.0),
    *((64, states, 0.5) for states in (5, 12, 16)),
]


def measure() -> list[Table]:
    return [_beside_pgmax(), _large_grid(), _live()]


def _log_potentials(side: int, states: int):
    rng = np.random.default_rng(side + states)
    return rng.normal(size=(side, side, states)), 0.5 * rng.normal(size=(states, states))


def _grid(side: int, states: int):
    return pgm.grid(*map(np.exp, _log_potentials(side, states)))


def _compiled_pgmax(side: int, states: int, damping: float):
    import jax
    import jax.extend

    # PGMax 0.6 asks for the backend by a name that jax has since dropped.
    jax.lib.xla_bridge = jax.extend.backend
    from pgmax import fgraph, fgroup, infer, vgroup

    unary, pairwise = _log_potentials(side, states)
    cells = vgroup.NDVarArray(num_states=states, shape=(side, side))
    graph = fgraph.FactorGraph(variable_groups=cells)
    pairs = [[cells[i, j], cells[i, j + 1]] for i in range(side) for j in range(side - 1)]
    pairs += [[cells[i, j], cells[i + 1, j]] for i in range(side - 1) for j in range(side)]
    graph.add_factors(fgroup.PairwiseFactorGroup(pairs, log_potential_matrix=pairwise))
    inferer = infer.build_inferer(graph.bp_state, backend="bp")
    arrays = inferer.init(evidence_updates={cells: unary})

    @jax.jit
    def run(arrays):
        ended = inferer.run(arrays, num_iters=_ITERATIONS, damping=damping, temperature=1.0)
        return infer.get_marginals(inferer.get_beliefs(ended))[cells]

    return lambda: np.asarray(run(arrays)).ravel()


def _beside_pgmax() -> Table:
    rows = []
    for side, states, damping in _GRIDS:
        model, peer = _grid(side, states), _compiled_pgmax(side, states, damping)
        engine = _ENGINE.with_settings({"damping": damping})

        def ours(model=model, engine=engine):
            return pgm.infer(model, engine=engine).probs

        difference = np.abs(ours() - peer()).max()
        assert difference < 1e-4, f"the beliefs differ by {difference}"
        theirs, seconds = median_time(peer, 2.0), median_time(ours)
        times = duration(theirs), duration(seconds), ratio(theirs, seconds)
        rows.append([f"{side} x {side}", states, damping, *times, f"{difference:.0e}"])
    columns = ["Grid", "States", "Damping", "PGMax", "pgm_widgets", "Ratio"]
    return Table("Beside PGMax", [*columns, "Largest difference in a belief"], rows)


def _large_grid_figures() -> list[str]:
    pgm.infer(_grid(4, 2), engine=_ENGINE)
    potentials = [np.exp(logs) for logs in _log_potentials(512, 2)]
    began = perf_counter()
    run = pgm.start(pgm.grid(*potentials), engine=_ENGINE)
    making, iterating = perf_counter() - began, timed(run.finish)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6
    return [duration(making), duration(iterating), f"{megabytes:.0f} MB"]


def _large_grid() -> Table:
    # A fork server's children do not inherit this process's record of peak memory.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        figures = pool.submit(_large_grid_figures).result()
    columns = ["Model and plan", "100 iterations", "Peak memory of the whole process"]
    return Table("A 512 x 512 binary grid", columns, [figures])


def _live() -> Table:
    model, rows = _grid(256, 2), []
    for engine in [
        pgm.BeliefPropagation("parallel", max_iterations=1500, tolerance=0),
        pgm.MeanField(max_iterations=100, tolerance=0),
        pgm.TreeReweighted(damping=0, max_iterations=20, tolerance=0),
    ]:
        pgm.infer(model, engine=engine.with_settings({"max_iterations": 1}))
        plain = timed(lambda engine=engine: pgm.infer(model, engine=engine))
        widget = pgm.show(model, engine=engine)
        widget.open_tab = "Convergence"
        widget.wait()
        live = timed(lambda widget=widget: _run_again(widget))
        pause = max(_pause(widget, delay) for delay in (0.3, 0.37, 0.44))
        widget.close()
        times = duration(plain), duration(live), f"{plain / live:.0%}", duration(pause)
        rows.append([type(engine).__name__, *times])
    columns = ["Engine", "Plain call", "In the widget", "Speed kept", "Slowest of 3 pauses"]
    note = "The widget makes every frame, with its curves open; no browser paints them."
    return Table("Live on a 256 x 256 binary grid", columns, rows, note)


def _until_idle(widget) -> None:
    while widget.runner.busy:
        sleep(0.002)


def _run_again(widget) -> None:
    widget.restart()
    _until_idle(widget)


def _pause(widget, delay: float) -> float:
    widget.restart()
    sleep(delay)
    began = perf_counter()
    widget.runner.pause()
    _until_idle(widget)
    return perf_counter() - began
