"""No array that a model holds can be written to, and that costs no further compiling."""

import copy
import pickle
import sys

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher

import pgm_widgets as pgm

ENGINES = [
    pgm.JunctionTree(),
    pgm.VariableElimination(),
    pgm.BeliefPropagation(),
    pgm.TreeReweighted(),
    pgm.MeanField(),
]


def arrays_in(thing, seen):
    if id(thing) in seen or isinstance(thing, str | type):
        return
    seen[id(thing)] = thing
    if isinstance(thing, np.ndarray):
        yield thing
    parts = list(thing) if isinstance(thing, tuple | list) else []
    parts += thing.values() if isinstance(thing, dict) else ()
    if type(thing).__module__.startswith("pgm_widgets"):
        parts += getattr(thing, "__dict__", {}).values()
        parts += [getattr(thing, slot) for slot in getattr(thing, "__slots__", ())]
    for part in parts:
        yield from arrays_in(part, seen)


def static(model):
    for engine in ENGINES:
        pgm.infer(model, {model.variables[0]: model.domain.states[0][0]}, engine=engine)
    pgm.sample(model, 2, seed=0)
    return model


def over_time(model):
    pgm.sample(model, 1, steps=3, seed=0)
    return model


USED_MODELS = {
    "network": lambda: static(pgm.example("asia")),
    "factor graph": lambda: static(pgm.example("lawn").to_factor_graph()),
    "grid": lambda: static(pgm.grid(np.ones((3, 3, 2)), [[2, 1], [1, 2]])),
    "hmm": lambda: over_time(pgm.HMM([0.5, 0.5], np.eye(2), pgm.Gaussian([0, 1], 1))),
    "linear": lambda: over_time(
        pgm.LinearGaussianModel(initial_mean=0, initial_cov=1, transition_cov=1, emission_cov=1)
    ),
    "topics": lambda: pgm.TopicModel(np.eye(2)),
}


@pytest.mark.parametrize("kind", USED_MODELS)
def test_no_array_is_writable_even_in_a_copy(kind):
    model = USED_MODELS[kind]()
    twins = [pickle.loads(pickle.dumps(model, protocol)) for protocol in (4, 5)]
    for twin in (model, copy.copy(model), copy.deepcopy(model), model.with_meta(title="x"), *twins):
        assert twin == model
        arrays = list(arrays_in(twin, {}))
        assert arrays
        assert [array for array in arrays if array.flags.writeable] == []


def test_a_write_is_refused():
    with pytest.raises(ValueError, match="read-only"):
        pgm.example("lawn").flat.tables[0] = 1


def is_compiled_twice(kernel):
    """Whether two of its signatures differ only in which arrays are read-only."""
    spelt = [" ".join(kind.name for kind in signature) for signature in kernel.signatures]
    return len({text.replace("readonly ", "") for text in spelt}) < len(set(spelt))


def test_no_kernel_is_compiled_again_for_frozen_arrays():
    net = USED_MODELS["network"]()
    USED_MODELS["grid"]()
    rows = pgm.sample(net, 300, seed=0)
    pgm.predict(net, rows, "lung")
    pgm.fit(net, rows)
    pgm.sensitivity(net, "lung", "yes")
    image = pgm.grid(np.random.default_rng(0).random((3, 3, 3)), np.eye(3) + 1)
    pgm.most_probable(image, engine=pgm.GraphCut())
    cut = pgm.start(image, engine=pgm.GraphCut(), task="most_probable")
    while cut.step():
        cut.result()
    modules = [module for name, module in sys.modules.items() if name.startswith("pgm_widgets.")]
    kernels = {k for module in modules for k in vars(module).values() if isinstance(k, Dispatcher)}
    assert any(kernel.signatures for kernel in kernels)
    assert [kernel.__name__ for kernel in kernels if is_compiled_twice(kernel)] == []
