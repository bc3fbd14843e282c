"""Making and reading the flat form of a model."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import FlatFactors, Floats, Ints
from pgm_widgets.core.domain import starts


def flatten(
    cardinalities: Any, scopes: Sequence[Sequence[int]], tables: Sequence[Floats]
) -> FlatFactors:
    """Pack factors, each given as its variables' indices and its table."""
    return FlatFactors(
        np.array(cardinalities, np.int64),
        starts(cardinalities),
        starts(list(map(len, scopes))),
        np.fromiter(chain.from_iterable(scopes), np.int64),
        starts([table.size for table in tables])[:-1],
        np.concatenate(tables, axis=None) if tables else np.empty(0),
    )


def scope_of(flat: FlatFactors, factor: int) -> Ints:
    return flat.scopes[flat.scope_start[factor] : flat.scope_start[factor + 1]]


def table_of(flat: FlatFactors, factor: int) -> Floats:
    """A view of one factor's entries, with an axis per variable."""
    shape = flat.cardinalities[scope_of(flat, factor)]
    return flat.tables[flat.table_start[factor] :][: shape.prod()].reshape(shape)


def log_score(flat: FlatFactors, likelihoods: Floats, assignment: Ints) -> float:
    """The log of the product of the factors and the evidence, at one state per variable."""
    entries = flat.table_start.copy()
    arities = np.diff(flat.scope_start)
    strides = np.ones_like(entries)
    for back in range(1, arities.max(initial=0) + 1):
        has = arities >= back
        variables = flat.scopes[flat.scope_start[1:][has] - back]
        entries[has] += strides[has] * assignment[variables]
        strides[has] *= flat.cardinalities[variables]
    chosen = np.append(flat.tables[entries], likelihoods[flat.state_start[:-1] + assignment])
    with np.errstate(divide="ignore"):
        return float(np.log(chosen).sum())


def incidence(flat: FlatFactors) -> tuple[Ints, Ints]:
    """`start` and `factors`: variable v is in `factors[start[v]:start[v + 1]]`."""
    counts = np.bincount(flat.scopes + 1, minlength=len(flat.cardinalities) + 1)
    owners = np.arange(len(flat.table_start)).repeat(np.diff(flat.scope_start))
    return counts.cumsum(), owners[flat.scopes.argsort(kind="stable")]
