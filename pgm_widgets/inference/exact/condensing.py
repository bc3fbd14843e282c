"""A model and its rows of data, recoded so that batches of them need smaller tables."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Bools, FlatFactors
from pgm_widgets.core.flat import flatten, scope_of, table_of
from pgm_widgets.inference.exact.planning.plans import restricted
from pgm_widgets.models.static import DiscreteModel

# Sums of larger entries could overflow.
_LARGEST_SUMMED = 1e300


class Condensed(NamedTuple):
    """Each row of `codes` has the same probability in `flat`, unless it is `ruled_out`."""

    flat: FlatFactors
    codes: NDArray[np.integer[Any]]
    ruled_out: Bools


def as_given(model: DiscreteModel, codes: NDArray[np.integer[Any]]) -> Condensed:
    return Condensed(model.flat, codes, np.zeros(len(codes), bool))


def condensed(model: DiscreteModel, codes: NDArray[np.integer[Any]], target: int) -> Condensed:
    """Drop the states that zeros rule out, and give each leaf the last state "missing".

    A leaf is in one factor only, whose sum over it serves the new state. Every row then observes
    the leaf, so it leaves the graph. The `target` keeps its states.
    """
    flat = model.flat
    likelihoods = np.ones(flat.state_start[-1])
    if restricted(model, likelihoods, prunes=True) is None:
        return as_given(model, codes)
    live = np.split(likelihoods > 0, flat.state_start[1:-1])
    if target >= 0:
        live[target][:] = True
    cardinalities = np.array([*map(np.count_nonzero, live)])
    is_cut, is_leaf = cardinalities < flat.cardinalities, np.zeros(len(live), bool)
    is_leaf[: codes.shape[1]] = codes.max(axis=0) >= 0
    is_leaf &= np.bincount(flat.scopes, minlength=len(live)) == 1
    is_leaf &= flat.tables.max(initial=0) < _LARGEST_SUMMED

    # The smallest signed type with room for one more state.
    code_type = np.min_scalar_type(-int(flat.cardinalities.max(initial=0)) - 2)
    codes, ruled_out = codes.astype(code_type), np.zeros(len(codes), bool)
    for variable in np.flatnonzero(is_cut[: codes.shape[1]]):
        # A missing cell, -1, looks up the entry that is appended.
        column, places = codes[:, variable], (live[variable].cumsum() - 1).clip(0)
        ruled_out |= np.append(~live[variable], False)[column]
        column[:] = np.append(places, -1)[column]

    # Where each column's missing cells move to, counting from -1.
    shifts = np.zeros(codes.shape[1], code_type)
    scopes, tables = [], []
    for factor in range(len(flat.table_start)):
        scope, table = scope_of(flat, factor).tolist(), table_of(flat, factor)
        for axis, variable in enumerate(scope):
            table = table.compress(live[variable], axis) if is_cut[variable] else table
        if scope and is_leaf[leaf := scope[-1]] and leaf != target:
            table = np.concatenate([table, table.sum(axis=-1, keepdims=True)], axis=-1)
            cardinalities[leaf] += 1
            shifts[leaf] = cardinalities[leaf]
        scopes.append(scope)
        tables.append(table)
    codes += (codes < 0) * shifts
    return Condensed(flatten(cardinalities, scopes, tables), codes, ruled_out)
