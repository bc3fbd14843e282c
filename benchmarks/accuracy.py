"""How close the approximate engines come, at their default settings, on the UAI 2014 instances.

An error is the mean, over the variables, of the largest difference from the official marginal.
A star marks a run that did not converge. Samplers have the seed 1. Each run is stopped after
two seconds of processor time at the latest, so starred figures depend on the machine.
"""

import json
from pathlib import Path
from time import perf_counter, process_time

import numpy as np

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration

_SECONDS = 2.0
_ENGINES = {
    "BP": pgm.BeliefPropagation(),
    "Mean field": pgm.MeanField(),
    "Tree-reweighted": pgm.TreeReweighted(),
    "Gibbs": pgm.Gibbs(seed=1),
    "Metropolis-Hastings": pgm.MetropolisHastings(seed=1),
    "Importance": pgm.ImportanceSampling(seed=1),
    "Rejection": pgm.RejectionSampling(seed=1),
}
_WITH_LOG_Z = ("BP", "Mean field", "Tree-reweighted", "Importance")


def read_instance(path: Path):
    """A model, its evidence, its official marginals end to end, and its natural log Z."""
    model = pgm.load(path)
    numbers = iter(Path(f"{path}.MAR").read_text().split()[2:])
    probs = [float(next(numbers)) for count in numbers for _ in range(int(count))]
    log_z = float(Path(f"{path}.PR").read_text().split()[1]) * np.log(10)
    return model, pgm.load_evidence(f"{path}.evid", model), np.array(probs), log_z


def measure() -> list[Table]:
    return [*_marginals(), _most_probable()]


def _limited(model, evidence, engine):
    """The engine's answer at its end, or at the time limit."""
    began = process_time()
    run = pgm.start(model, evidence, engine=engine)
    while not run.done and process_time() < began + _SECONDS:
        run.work()
    return run.result()


def _compile() -> None:
    for name in ("asia", "frustrated"):
        for engine in _ENGINES.values():
            if engine.unsuitable(model := pgm.example(name)) is None:
                pgm.infer(model, engine=engine)
        pgm.most_probable(pgm.example(name), engine=pgm.DualDecomposition())


def _marginals() -> list[Table]:
    _compile()
    errors, log_errors = [], []
    for path in sorted((SHARED_DATA / "uai" / "marginals").glob("*.uai")):
        model, evidence, probs, log_z = read_instance(path)
        errors.append([path.stem])
        log_errors.append([path.stem, f"{log_z:.2f}"])
        for title, engine in _ENGINES.items():
            try:
                answer = _limited(model, evidence, engine)
            except (pgm.NoSamples, pgm.ModelError):
                answer = None
            if answer is None or np.isnan(answer.probs).any():
                errors[-1].append("none")
                log_errors[-1] += ["none"] * (title in _WITH_LOG_Z)
                continue
            star = "" if answer.converged else " *"
            misses = np.maximum.reduceat(abs(answer.probs - probs), model.flat.state_start[:-1])
            errors[-1].append(f"{misses.mean():.3f}{star}")
            if title in _WITH_LOG_Z:
                known = answer.log_z is not None
                log_errors[-1].append(f"{answer.log_z - log_z:+z.2f}{star}" if known else "none")
    note = '"none": the engine does not take the model, or had no usable draw in the time.'
    return [
        Table("Error of the marginals", ["Instance", *_ENGINES], errors, note),
        Table("Error of log Z", ["Instance", "log Z", *_WITH_LOG_Z], log_errors),
    ]


def _most_probable() -> Table:
    folder, rows = SHARED_DATA / "uai", []
    for name, known in sorted(json.loads((folder / "map_answers.json").read_text()).items()):
        model, began = pgm.load(folder / name), perf_counter()
        best = pgm.most_probable(model, engine=pgm.DualDecomposition())
        seconds = duration(perf_counter() - began)
        published = f"{known['log_score']:.3f}{'' if known['proven'] else ' (best known)'}"
        figures = (f"{figure:.3f}" for figure in (best.log_score, best.upper_bound, best.gap))
        rows.append(
            [
                name.removesuffix(".uai"),
                published,
                *figures,
                "yes" if best.proven else "no",
                seconds,
            ]
        )
    columns = ["Instance", "Known log score", "Found", "Upper bound", "Gap", "Proven", "Time"]
    note = "Run to its end, with no evidence. A best known score is toulbar2's after 15 s."
    return Table("The gap of dual decomposition", columns, rows, note)
