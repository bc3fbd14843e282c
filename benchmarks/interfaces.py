"""Each feature through the function, the magic and the widget, at two or three sizes.

The models are generated. The function is given a new model each time, and its answer is read. The
magic is a `%%pgm` cell with the same model, evidence and engine, run in an IPython shell in this
process, with its parsing and the picture that a saved notebook keeps; the language cannot ask for
learning. The widget is `pgm.show`, and a blank means that there is no card for it. Both are timed
until `wait()` returns and the answer is read, with no browser, so they include the layout, the
frames, and extras such as the prior's marginals. Times are medians of up to three calls, with
kernels compiled. A row whose answers disagree stops the benchmark. Exports are compared by their
first bytes only, since a card's picture says more than a model's.
"""

from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from io import StringIO
from operator import attrgetter
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import pgm_widgets as pgm
from benchmarks.harness import Table, duration
from pgm_widgets.io.document import Document
from pgm_widgets.widgets.show.decide.deciding import Deciding

REPEATS, SECONDS = 3, 0.3


@dataclass(frozen=True)
class Question:
    """`model()` is a new model, which has no plans left from an earlier call."""

    model: Callable[[], Any]
    function: Callable[..., Any]
    read: Callable[[Any], Any]
    arguments: dict[str, Any] = field(default_factory=dict)
    # What a card holds for `read`, if that is neither its posterior nor what it has learnt.
    held: Callable[[Any], Any] | None = None
    has_card: bool = True


def network(size: int) -> pgm.BayesNet:
    """Three states each, and two parents among the six variables before."""
    rng, names = np.random.default_rng(size), [f"V{i}" for i in range(size)]
    parents = {
        name: rng.permutation(names[max(0, i - 6) : i])[:2].tolist() for i, name in enumerate(names)
    }
    tables = {name: rng.dirichlet([1, 1, 1], (3,) * len(given)) for name, given in parents.items()}
    return pgm.BayesNet({name: ["a", "b", "c"] for name in names}, parents, tables)


def grid(cells: int) -> pgm.MarkovNet:
    side = round(cells**0.5)
    unary = np.random.default_rng(cells).uniform(0.2, 1, (side, side, 2)).round(3)
    return pgm.grid(unary, [[1.5, 1], [1, 1.5]])


def hmm() -> pgm.HMM:
    rng = np.random.default_rng(0)
    return pgm.HMM([0.25] * 4, rng.dirichlet([1] * 4, 4), rng.dirichlet([1] * 3, 4))


def cart() -> pgm.LinearGaussianModel:
    return pgm.LinearGaussianModel(
        initial_mean=[0, 0],
        initial_cov=10,
        transition=[[0.9, 0.5], [0, 0.8]],
        transition_cov=[0.1, 0.05],
        emission=[1, 0],
        emission_cov=1,
    )


def measured(size: int, is_mixed: bool = False) -> pgm.GaussianNet:
    """The graph of `network` on numbers. If mixed, every fourth has a discrete parent too."""
    rng, graph = np.random.default_rng(size), network(size)
    parents = {name: list(graph.parents(name)) for name in graph.variables}
    kinds = {"K0": 3, "K1": 3} if is_mixed else {}
    tables: dict[str, Any] = {kind: [0.2, 0.3, 0.5] for kind in kinds}
    for at, (name, given) in enumerate(parents.items()):
        slopes = dict(zip(given, rng.uniform(-0.7, 0.7, len(given)), strict=True))
        given += [f"K{at // 4 % 2}"] * (is_mixed and at % 4 == 0)
        intercept = rng.normal(0, 2, 3) if given[len(slopes) :] else rng.normal()
        tables[name] = pgm.Normal(intercept, slopes, variance=rng.uniform(0.5, 2))
    return pgm.GaussianNet(kinds, parents, tables, continuous=list(parents))


def diagram(size: int) -> pgm.InfluenceDiagram:
    """Stages of a fault, its sign, a repair and a cost."""
    rng, parents = np.random.default_rng(size), {}
    for t in range(size // 4):
        parents[f"F{t}"] = [f"F{t - 1}", f"D{t - 1}"] if t else []
        parents |= {f"S{t}": [f"F{t}"], f"D{t}": [f"F{t}", f"S{t}"], f"U{t}": [f"F{t}", f"D{t}"]}
    named = {letter: [name for name in parents if name[0] == letter] for letter in "FSDU"}
    return pgm.InfluenceDiagram(
        dict.fromkeys(named["F"] + named["S"] + named["D"], 3),
        parents,
        {n: rng.dirichlet([1] * 3, (3,) * len(parents[n])) for n in named["F"] + named["S"]},
        decisions=named["D"],
        utilities={name: rng.normal(0, 10, (3, 3)) for name in named["U"]},
    )


def dated(steps: int) -> pd.Series:
    regimes = pgm.HMM([0.5] * 2, [[0.95, 0.05], [0.1, 0.9]], pgm.Gaussian([0, 2], [1, 3]))
    values = pgm.sample(regimes, 1, steps=steps, seed=1).iloc[:, -1].to_numpy()
    return pd.Series(values, pd.date_range("2001", periods=steps, freq="h"), name="Load")


def static(make: Callable[[int], Any], engine: Any, size: int, best: bool = False) -> Question:
    model = make(size)
    evidence = {name: model.domain[name][0] for name in model.variables[4:100:10]}
    arguments = {"evidence": evidence, "engine": engine}
    if best:
        return Question(partial(make, size), pgm.most_probable, lambda r: r.log_score, arguments)
    return Question(partial(make, size), pgm.infer, lambda r: r.probs, arguments)


def over_time(make: Callable[[], Any], engine: Any, read: Any, steps: int) -> Question:
    rows = pgm.sample(make(), 1, steps=steps, seed=1)
    evidence = {rows.columns[-1]: rows.iloc[:, -1].tolist()}
    return Question(make, pgm.infer, read, {"evidence": evidence, "engine": engine})


def fitting(missing: float, count: int, **options: Any) -> Question:
    rows = pgm.sample(network(20), count, seed=1)
    rows = rows.mask(np.random.default_rng(1).random(rows.shape) < missing)
    arguments = {"data": rows, **options}
    return Question(partial(network, 20), pgm.fit, lambda r: r.log_likelihood, arguments)


def searching(make: Callable[[int], Any], search: Any, size: int) -> Question:
    arguments = {"data": pgm.sample(make(size), 5000, seed=1), "search": search}

    def learn(_: None, **arguments: Any) -> Any:
        return pgm.learn_structure(**arguments)

    return Question(lambda: None, learn, lambda r: len(r.model.arcs), arguments)


def moments(is_mixed: bool, size: int) -> Question:
    arguments = {"evidence": {f"V{at}": 1.5 for at in range(4, min(size, 100), 10)}}
    return Question(
        partial(measured, size, is_mixed), pgm.infer, lambda r: r.means[-size:], arguments
    )


def learning(model: Any, data: Any) -> Question:
    return Question(lambda: model, pgm.fit, lambda r: r.log_likelihood, {"data": data})


def mixture(count: int) -> Question:
    rng = np.random.default_rng(count)
    points = rng.normal(0, 4, (3, 2))[rng.integers(3, size=count)] + rng.normal(size=(count, 2))
    net = pgm.GaussianNet({"Kind": 3}, {"X": ["Kind"], "Y": ["Kind", "X"]}, continuous=["X", "Y"])
    return learning(net, pd.DataFrame(points, columns=["X", "Y"]))


def local_level(steps: int) -> Question:
    rng, unknown = np.random.default_rng(steps), {"transition_cov": None, "emission_cov": None}
    level = pgm.LinearGaussianModel(initial_mean=[0], initial_cov=100, **unknown)
    return learning(level, rng.normal(size=steps).cumsum() + rng.normal(0, 2, steps))


def dated_smoothing(steps: int) -> Question:
    model = pgm.fit(pgm.HMM(states=2, emission=pgm.Gaussian()), dated(300)).model
    return Question(lambda: model, pgm.infer, lambda r: r.smoothed, {"evidence": dated(steps)})


def choosing(steps: int) -> Question:
    model, arguments = partial(pgm.HMM, emission=pgm.Gaussian()), {"data": dated(steps)}
    choose = partial(pgm.choose_model, states=[1, 2, 3])
    return Question(model, choose, lambda r: r.chosen, arguments, has_card=False)


def classifying(count: int) -> Question:
    def classify(model: Any, data: pd.DataFrame) -> Any:
        return model.fit(data, "K0").predict_proba(data)

    arguments = {"data": pgm.sample(measured(12, True), count, seed=1)}
    return Question(pgm.Classifier, classify, len, arguments, has_card=False)


def deciding(size: int) -> Question:
    def held(card: Any) -> Any:
        return card.feature(Deciding).outlook().strategy

    return Question(partial(diagram, size), pgm.decide, lambda r: r.expected_utility, held=held)


def identifying(size: int) -> Question:
    def study() -> pgm.BayesNet:
        graph = network(size)
        roles = {graph.parents(graph.variables[-1])[0]: "exposure", graph.variables[-1]: "outcome"}
        hidden = list(zip(graph.variables[::5], graph.variables[2::5], strict=False))
        return graph.replace(confounded=hidden).with_meta(roles=roles)

    def held(card: Any) -> Any:
        assert card.open_tab == "Effect"
        return pgm.identify(card.model)

    return Question(study, pgm.identify, lambda r: len(str(r.formula)), held=held)


def exporting(suffix: str, size: int) -> Question:
    def saved(save: Callable[[Path], None]) -> list[int]:
        with TemporaryDirectory() as folder:
            save(path := Path(folder, "model").with_suffix(suffix))
            return list(path.read_bytes()[:4])

    def export(model: Any) -> list[int]:
        return saved(partial(pgm.save, model))

    return Question(partial(network, size), export, list, held=lambda card: saved(card.save))


VARIABLES, CELLS = ("variables", 10, 200, 2000), ("cells", 25, 1024, 10_000)
STEPS, COLUMNS = ("steps", 30, 10_000, 100_000), ("variables", 5, 30, 300)
FEATURES: dict[str, tuple[Callable[[int], Question], tuple[Any, ...]]] = {
    "Exact marginals": (partial(static, network, pgm.JunctionTree()), VARIABLES),
    "MAP": (partial(static, network, pgm.JunctionTree(), best=True), VARIABLES),
    "Belief propagation": (partial(static, grid, pgm.BeliefPropagation()), CELLS),
    "Mean field": (partial(static, grid, pgm.MeanField()), CELLS),
    "Dual decomposition": (partial(static, grid, pgm.DualDecomposition(), best=True), CELLS),
    "Gibbs, 2,000 samples": (partial(static, network, pgm.Gibbs(samples=2000, seed=1)), VARIABLES),
    "Importance, 10,000 samples": (
        partial(static, network, pgm.ImportanceSampling(samples=10_000, seed=1)),
        VARIABLES,
    ),
    "HMM smoothing": (partial(over_time, hmm, pgm.ForwardBackward(), lambda r: r.smoothed), STEPS),
    "Kalman smoothing": (
        partial(over_time, cart, pgm.KalmanFilter(), lambda r: r.smoothed.mean),
        STEPS,
    ),
    "1,000 particles": (
        partial(over_time, cart, pgm.ParticleFilter(1000, seed=1), lambda r: r.filtered.mean),
        ("steps", 30, 300, 3000),
    ),
    "Fit by counting": (partial(fitting, 0), ("rows", 100, 50_000, 500_000)),
    "EM, 10 iterations": (partial(fitting, 0.2, max_iterations=10), ("rows", 100, 1000, 10_000)),
    "Hill climbing, 5,000 rows": (partial(searching, network, pgm.HillClimb()), COLUMNS),
    "PC, 5,000 rows": (partial(searching, network, pgm.PC()), ("variables", 5, 100)),
    "Gaussian network": (partial(moments, False), VARIABLES),
    "Mixed network": (partial(moments, True), VARIABLES),
    "Mixed hill climbing, 5,000 rows": (
        partial(searching, partial(measured, is_mixed=True), pgm.HillClimb()),
        ("variables", 5, 50),
    ),
    "Mixture of 3 Gaussians": (mixture, ("rows", 200, 20_000)),
    "Best policy": (deciding, ("nodes", 8, 100)),
    "Identifying an effect": (identifying, ("variables", 10, 200)),
    "Saving a page": (partial(exporting, ".html"), ("variables", 10, 200)),
    "Saving a PDF": (partial(exporting, ".pdf"), ("variables", 10, 200)),
    "Dated series, smoothing": (dated_smoothing, ("steps", 30, 100_000)),
    "Dated series, fitting": (
        lambda steps: learning(pgm.HMM(states=2, emission=pgm.Gaussian()), dated(steps)),
        ("steps", 200, 20_000),
    ),
    "Choosing among 3 HMMs": (choosing, ("steps", 200, 5000)),
    "Fitting a local level": (local_level, ("steps", 100, 20_000)),
    "Classifier, fit and predict": (classifying, ("rows", 200, 100_000)),
}


def _time(prepare: Callable[[], Any], ask: Callable[[Any], Any]) -> tuple[float, Any]:
    """`ask` gives an answer and the widget, if any, which is closed once the clock has stopped."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < SECONDS:
        given, began = prepare(), perf_counter()
        answer, widget = ask(given)
        times.append(perf_counter() - began)
        if widget is not None:
            widget.close()
    return median(times), answer


def _times(shell: InteractiveShell, question: Question) -> list[str]:
    arguments, learns = question.arguments, "data" in question.arguments
    task = {"task": "most_probable"} if question.function is pgm.most_probable else {}

    def final(widget: Any) -> tuple[Any, Any]:
        widget.wait()
        held = question.held or attrgetter("result" if learns else "posterior")
        return question.read(held(widget)), widget

    def by_function(model: Any) -> tuple[Any, None]:
        return question.read(question.function(model, **arguments)), None

    def by_magic(cell: str) -> tuple[Any, Any]:
        with redirect_stdout(StringIO()):
            shell.run_cell(cell).raise_error()
        return final(shell.user_ns["w"])

    def by_widget(model: Any) -> tuple[Any, Any]:
        return final(pgm.show(model, **arguments, **task))

    def cell() -> str:
        return f"%%pgm m --widget w\n{Document.of(question.model(), **arguments, **task).text}"

    function = _time(question.model, by_function)
    magic = None if learns else _time(cell, by_magic)
    widget = _time(question.model, by_widget) if question.has_card else None
    for _, answer in filter(None, [magic, widget]):
        np.testing.assert_allclose(answer, function[1], rtol=1e-9, atol=1e-12, equal_nan=False)
    return [duration(timed[0]) if timed else "" for timed in (function, magic, widget)]


def new_shell() -> InteractiveShell:
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    shell.run_line_magic("load_ext", "pgm_widgets")
    return shell


def measure() -> list[Table]:
    shell, rows = new_shell(), []
    for feature, (question, (unit, *sizes)) in FEATURES.items():
        _times(shell, question(sizes[0]))
        rows += [[feature, f"{size:,} {unit}", *_times(shell, question(size))] for size in sizes]
    InteractiveShell.clear_instance()
    columns = ["Feature", "Size", "Function", "Magic", "Widget"]
    return [Table("From the question to its final answer", columns, rows)]
