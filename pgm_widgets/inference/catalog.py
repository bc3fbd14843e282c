"""The built-in engines by name, for menus and the model language."""

from importlib import import_module

from pgm_widgets.core.errors import SettingError, suggestion
from pgm_widgets.inference.engine import Engine

# Modules are imported on demand, so that a first click loads only the engine it needs.
_STATIC = {
    "JunctionTree": "exact.junction_tree",
    "VariableElimination": "exact.variable_elimination",
    "Enumeration": "exact.enumeration",
    "BeliefPropagation": "messages.belief_propagation",
    "MeanField": "messages.mean_field",
    "TreeReweighted": "messages.tree_reweighted",
    "DualDecomposition": "messages.dual_decomposition",
    "GraphCut": "cuts.graph_cut",
    "Gibbs": "sampling.gibbs",
    "MetropolisHastings": "sampling.metropolis_hastings",
    "ImportanceSampling": "sampling.importance",
    "RejectionSampling": "sampling.rejection",
    "ExactSampling": "sampling.exact_sampling",
}
_TEMPORAL = {
    "ForwardBackward": "temporal.discrete.forward_backward",
    "KalmanFilter": "temporal.kalman",
    "ParticleFilter": "temporal.particles.particle_filter",
}
STATIC_ENGINES = tuple(_STATIC)
TEMPORAL_ENGINES = tuple(_TEMPORAL)


def engine_class(name: str) -> type[Engine]:
    modules = _STATIC | _TEMPORAL
    if name not in modules:
        raise SettingError(f"There is no engine {name!r}.{suggestion(name, modules)}")
    return getattr(import_module(f"{__package__}.{modules[name]}"), name)
