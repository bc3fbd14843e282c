"""How close the approximate engines come, at their default settings, on the UAI 2014 instances.

An error is the mean, over the variables, of the largest difference from the official marginal.
A star marks a run that did not converge. Samplers have the seed 1. Each run is stopped after
half a second at the latest, so starred figures depend on the machine.
"""

import json
from pathlib import Path
from time import perf_counter

import numpy as np

import pgm_widgets as pgm
from benchmarks.harness import SHARED_DATA, Table, duration
from pgm_widgets.io.files import load_evidence

_SECONDS = 0.5
_ENGINES = {
    "BP": pgm.BeliefPropagation(),
    "Mean field": pgm.MeanField(),
    "Tree-reweighted": pgm.TreeReweighted(),
    "Gibbs": pgm.Gibbs(seed=1),
    "Metropolis-Hastings": pgm.MetropolisHastings(seed=1),
    "Importance": pgm.ImportanceSampling(seed=1),
    "Rejection": pgm.RejectionSampling(seed=1),
}


def read_instance(path: Path):
    """A model, its evidence, its official marginals end to end, and its natural log Z."""
    model = pgm.load(path)
    numbers = iter(Path(f"{path}.MAR").read_text().split()[2:])
    probs = [float(next(numbers)) for count in numbers for _ in range(int(count))]
    log_z = float(Path(f"{path}.PR").read_text().split()[1]) * np.log(10)
    return model, load_evidence(f"{path}.evid", model), np.array(probs), log_z
