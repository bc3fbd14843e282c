"""The bnlearn networks against pyAgrum's answers, and UAI 2014 against the official ones."""

import json

import numpy as np
import pytest

import pgm_widgets as pgm

NETWORKS = """alarm andes asia barley cancer child diabetes earthquake hepar2 insurance link munin1
    munin2 pathfinder pigs sachs survey water"""
QUICK = """Alchemy_11 CSP_11 CSP_12 CSP_13 DBN_11 DBN_14 Grids_11 Grids_12 Grids_13
    ObjectDetection_11 ObjectDetection_74 Pedigree_11 Pedigree_12 Pedigree_13 Promedus_15
    Promedus_24 Promedus_26 Promedus_30 Segmentation_11 Segmentation_12 Segmentation_14"""
LARGE = "Grids_15 linkage_16 Promedus_14 ObjectDetection_28"


@pytest.mark.parametrize("name", NETWORKS.split())
def test_network(shared, name):
    net = pgm.load(shared / "networks" / f"{name}.bif.gz")
    cases = json.loads((shared / "networks" / f"{name}.answers.json").read_text())
    assert cases
    for case in cases:
        posterior = pgm.infer(net, case["evidence"])
        assert posterior.log_z == pytest.approx(case["log_p_evidence"], abs=1e-3)
        for variable, expected in case["marginals"].items():
            np.testing.assert_allclose(posterior[variable].probs, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    "name", [*QUICK.split(), *(pytest.param(n, marks=pytest.mark.slow) for n in LARGE.split())]
)
def test_uai_instance(shared, name):
    path = shared / "uai" / "marginals" / f"{name}.uai"
    model = pgm.load(path)
    posterior = pgm.infer(model, pgm.load_evidence(f"{path}.evid", model))
    log10_z = float(path.with_suffix(".uai.PR").read_text().split()[-1])
    assert posterior.log_z / np.log(10) == pytest.approx(log10_z, rel=1e-5)
    numbers = iter(path.with_suffix(".uai.MAR").read_text().split()[2:])
    for variable in model.variables:
        expected = [float(next(numbers)) for _ in range(int(next(numbers)))]
        np.testing.assert_allclose(posterior[variable].probs, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("name", ["Segmentation_12", "Segmentation_13"])
def test_proven_map_score(shared, name):
    known = json.loads((shared / "uai" / "map_answers.json").read_text())[f"map/{name}.uai"]
    best = pgm.most_probable(pgm.load(shared / "uai" / "map" / f"{name}.uai"))
    assert best.log_score == pytest.approx(known["log_score"], abs=1e-4)
