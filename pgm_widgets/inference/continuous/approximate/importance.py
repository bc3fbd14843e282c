"""Importance sampling with continuous variables.

The discrete variables are drawn and weighed as in any network. Each continuous one is then drawn
from its equation, or if it is observed, weighs the draw by its density: likelihood weighting.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import exp, inf, isfinite, log, pi, sqrt
from numbers import Real
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.inference.continuous.approximate import information
from pgm_widgets.inference.continuous.approximate._loops.equations import (
    LOG_TWO_PI,
    ROUNDING,
    draw_forward,
)
from pgm_widgets.inference.continuous.approximate.equations import (
    equations_of,
    noiseless,
    refuse_broken_equation,
)
from pgm_widgets.inference.continuous.approximate.sampler import MixedSamplerRun
from pgm_widgets.inference.continuous.query import MixedQuery
from pgm_widgets.inference.sampling.importance import ImportanceRun, ImportanceSampling
from pgm_widgets.inference.sampling.sampler import Doubts
from pgm_widgets.inference.sampling.tally import Accuracy
from pgm_widgets.models.continuous.directed import GaussianNet

_ENTRIES_PER_TILE = 2**18
# Weights whose tail falls more slowly than this give no usable error bars. See Vehtari et al.
# (2024), "Pareto smoothed importance sampling".
_HEAVIEST_TAIL = 0.7
# A bound on the discrete log weights is this high only if the proposal rules out a possible state.
_RULES_OUT = 1000
# Of an undirected model's proposal, as a multiple of a variable's variance given all others.
_WIDENING = 2.0
_LOGISTIC_SPREAD = pi / sqrt(3)


class MixedImportanceRun(MixedSamplerRun, ImportanceRun):
    def __init__(self, engine: ImportanceSampling, query: MixedQuery) -> None:
        model = query.model
        discrete, normals = _split_proposal(query, engine.proposal)
        super().__init__(query, replace(engine, proposal=discrete))
        self._weighs_by_findings = model.is_directed and engine.proposal is None
        self._proposal.tile = min(self._proposal.tile, 1 + _ENTRIES_PER_TILE // len(self._values))
        if self._log_heaviest < _RULES_OUT:
            # Densities can be any size, so the tail of the weights is judged instead.
            self._log_heaviest = -inf
        if isinstance(model, GaussianNet):
            self._refuse_exact_equations(model, normals)
        else:
            normals = self._about_the_mode(*information.conditioned(model, self._values)) | normals
        self._proposed = np.array(list(normals), np.int64)
        self._centres, self._spreads = np.reshape(list(normals.values()), (-1, 2)).T
        self._held = ~np.isnan(self._values)
        self._held[self._proposed] = True

    def _tiles(self) -> Iterator[tuple[Floats, Floats]]:
        return map(self._draw, self._proposal.tiles(self._samples))

    def _draw(self, count: int) -> tuple[Floats, Floats]:
        codes, log_weights = self._proposal.draw(count, self._rng)
        states, model = self._with_findings(codes.T), self._mixed.model
        shape = count, len(self._proposed)
        if model.is_directed:
            noise = self._rng.standard_normal(shape)
            log_q = -0.5 * (noise**2 + LOG_TWO_PI)
        else:
            # The logistic's tails outlast any normal's, so the weights are bounded.
            logits = self._rng.logistic(size=shape)
            noise = logits / _LOGISTIC_SPREAD
            log_q = log(_LOGISTIC_SPREAD) - logits - 2 * np.logaddexp(0, -logits)
        states[:, self._proposed] = self._centres + self._spreads * noise
        log_weights += (np.log(self._spreads) - log_q).sum(axis=1)
        if isinstance(model, GaussianNet):
            arrays = equations_of(model), self._order, self._held
            draw_forward(*arrays, 1.0, self._rng, states, log_weights)
        else:
            log_weights += information.log_score(model, states)
        return states.T, log_weights

    def _likelihoods(self, state: Any) -> dict[str, float]:
        terms, model = super()._likelihoods(state[self._places].astype(np.int32)), self._mixed.model
        assert isinstance(model, GaussianNet)
        for name in self._mixed.evidence.numbers:
            alone, log_density = np.array([model.domain.index(name)]), np.zeros(1)
            arrays = equations_of(model), alone, self._held
            draw_forward(*arrays, 1.0, self._rng, state[None].copy(), log_density)
            terms[name] = exp(log_density[0])
        return terms

    def _judge_means(self, means: Floats, variances: Floats) -> tuple[Accuracy, Doubts]:
        accuracy, logs = self._moments.weighted_accuracy(means, variances), self._recorder.trace()
        assert logs.log_weights is not None
        if (shape := _tail_shape(logs.log_weights)) <= _HEAVIEST_TAIL:
            return accuracy, ()
        return accuracy, (
            f"The weights have a heavy tail (Pareto shape {shape:.2f}, and it should be at most "
            f"{_HEAVIEST_TAIL}), so the error bars may be too narrow. Draw more, or try Gibbs().",
        )

    def _refuse_exact_equations(self, net: GaussianNet, normals: Mapping[int, Any]) -> None:
        """Only a constant, as an intervention leaves, may be observed though it has no noise."""
        for variable in sorted(noiseless(net, self._target.allowed)):
            name, value = net.variables[variable], self._values[variable]
            if variable in normals:
                raise SettingError(f"{name} has no noise, so the proposal cannot draw it.")
            if np.isnan(value):
                continue
            if net.parents(name):
                raise ModelError(
                    f"ImportanceSampling cannot take the finding on {name}: it has no noise, so a "
                    "draw would all but never meet it. Try Gibbs() or JunctionTree()."
                )
            if abs(value - net.normal(name).intercept) > ROUNDING * abs(value):
                refuse_broken_equation(self._mixed, variable)

    def _about_the_mode(self, matrix: Any, potential: Floats) -> dict[int, tuple[float, float]]:
        """An undirected model has no equations to draw from. Any centre gives valid weights."""
        from scipy.sparse import diags
        from scipy.sparse.linalg import cg

        if not len(potential):
            return {}
        variances = 1 / matrix.diagonal()
        mode = cg(matrix, potential, maxiter=500, M=diags(variances))[0]
        normals = zip(mode.tolist(), np.sqrt(_WIDENING * variances).tolist(), strict=True)
        return dict(zip(self._open.tolist(), normals, strict=True))


def _tail_shape(log_weights: Floats) -> float:
    """Hill's estimate of k, where the share of the weights above w falls as w^(-1/k).

    >>> round(_tail_shape(np.random.default_rng(0).exponential(0.5, 100_000)), 1)
    0.5
    """
    logs = log_weights[log_weights > -inf]
    count = int(min(len(logs) / 5, sqrt(len(logs))))
    if not count:
        return 0.0
    tail = np.partition(logs, -count - 1)[-count - 1 :]
    return float(tail[1:].mean() - tail[0])


def _split_proposal(query: MixedQuery, given: Any) -> tuple[Any, dict[int, tuple[float, float]]]:
    """A proposal's discrete part, and the mean and spread of each continuous variable in it."""
    model = query.model
    if not isinstance(given, Mapping):
        if given is not None and (given.continuous or set(given.variables) & {*model.continuous}):
            raise SettingError(
                "A network can propose discrete variables only. For a continuous one, give "
                "proposal={name: Normal(mean, variance=...)}."
            )
        return given, {}
    discrete, normals = {}, {}
    for name, part in given.items():
        if name not in model.domain or model.domain[name]:
            discrete[name] = part
        elif str(name) not in query.evidence.numbers:
            mean: Any = getattr(part, "intercept", getattr(part, "mean", None))
            variance: Any = getattr(part, "variance", None)
            are_numbers = all(isinstance(x, Real) and isfinite(x) for x in (mean, variance))
            if not are_numbers or getattr(part, "slopes", None) or not variance > 0:
                raise SettingError(
                    f"The proposal for {name} must be a Normal with a mean, a variance above 0 "
                    f"and no slopes, not {part!r}."
                )
            normals[model.domain.index(name)] = float(mean), sqrt(variance)
    return discrete or None, normals
