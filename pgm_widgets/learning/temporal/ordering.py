"""Putting fitted hidden states in order. EM finds them in any, since the likelihood is the same."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.learning.priors import pseudo_counts
from pgm_widgets.learning.results import Fitted
from pgm_widgets.models.temporal.base import split_step

# Keys that agree to this many decimals are tied, so that where EM stopped decides nothing.
_DECIMALS = 3


def in_order(fitted: Fitted, observations: Observations) -> Fitted:
    """The same fit, with the states of each variable that nothing told apart sorted.

    They rise by the level of the numbers that they emit, or by the spread where they differ more
    in that. Otherwise they rise by the mean position of an observed child's state.
    """
    model, counts, collapsed = fitted.model, dict(fitted.counts), fitted.collapsed_states
    if not (counts and (names := _interchangeable(observations, fitted.prior))):
        return fitted
    for name in names:
        if emission := model.numeric_emission:
            order = _by_numbers(*emission.order_keys[:, :: emission.size].T)
            model = model.with_emission(emission.reordered(order))
            collapsed = tuple(np.flatnonzero(np.isin(order, collapsed)).tolist())
        else:
            order = _by_children(model, counts, name, observations)
        tables = {key: model.table(key) for key in model.families}
        for key in model.families:
            for axis in _axes_of(model, key, name):
                tables[key] = tables[key].take(order, axis)
                counts[key] = counts[key].take(order, axis)
        # A stationary start follows from the transitions.
        model = model.with_tables(
            {key: tables[key] for key in model.families[model.is_stationary :]}
        )
    return replace(fitted, model=model, counts=counts, collapsed_states=collapsed)


def _axes_of(model: Any, family: str, variable: str) -> list[int]:
    names = (split_step(name)[0] for name, _ in model.axes(family))
    return [axis for axis, name in enumerate(names) if name == variable]


def _is_seen(observations: Observations, variable: str) -> bool:
    track = observations.tracks.get(variable)
    return track is not None and bool((track.codes != track.missing).any())


def _interchangeable(observations: Observations, prior: Any) -> list[str]:
    """The variables whose states get no meaning from findings, given numbers or the prior."""
    given: Any = observations.model
    if given.numeric_emission and given.numeric_emission.is_complete:
        return []
    fixed = [
        key
        for key in given.families
        if given.cpd(key) is not None or np.ptp(pseudo_counts(prior, given.axes(key))) > 0
    ]
    return [
        name
        for name in given.domain
        if not _is_seen(observations, name) and not any(_axes_of(given, key, name) for key in fixed)
    ]


def _by_numbers(levels: Floats, variances: Floats | None = None) -> Ints:
    """Regimes of returns have about one mean, and an order by it would be left to chance."""
    spreads = levels if variances is None else np.sqrt(variances)
    return np.argsort(spreads if np.ptp(spreads) > np.ptp(levels) else levels, kind="stable")


def _by_children(
    model: Any, counts: Mapping[str, Floats], name: str, observations: Observations
) -> Ints:
    """Ties, and a variable without an observed child, go by how common the states are."""
    keys = []
    for child in (child for child in model.domain if _is_seen(observations, child)):
        family = model.family_at(child, 1)
        for axis in _axes_of(model, family, name)[-1:]:
            joint = np.moveaxis(counts[family], axis, 0)
            joint = joint.reshape(len(joint), -1, joint.shape[-1]).sum(axis=1)
            keys.append(joint @ np.arange(joint.shape[1]) / joint.sum(axis=1).clip(1e-300))
    visits = counts[model.family_at(name, 1)]
    commonness = visits.reshape(-1, visits.shape[-1]).sum(axis=0)
    return np.lexsort([-commonness, *np.round(keys[::-1], _DECIMALS)])
