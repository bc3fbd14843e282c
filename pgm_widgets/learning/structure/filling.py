"""Draws for the missing cells of many rows at once, by Gibbs sampling along each row.

A mixed row with few gaps is drawn exactly. Gibbs would stick where a state and the measurement that
it all but fixes are both missing, and the search would take the misfits for arcs.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.run import Pausing
from pgm_widgets.inference.sampling._loops.buckets import redraw_marked
from pgm_widgets.inference.sampling.blocks import single_site_blocks
from pgm_widgets.inference.sampling.target import Target
from pgm_widgets.io.data import Dataset
from pgm_widgets.learning.continuous.completions import drawn_rows
from pgm_widgets.learning.priors import BDeu, estimate
from pgm_widgets.models.directed import BayesNet

_SWEEPS = 5
_CELLS_PER_SLICE = 2**15


class FilledRows:
    """So many `copies` of each row, which share its weight. Each draw goes on from the last."""

    def __init__(self, data: Dataset, copies: Ints, rng: np.random.Generator) -> None:
        self._data, self._rng, self._copies = data, rng, copies
        self._weights = (data.weights / copies).repeat(copies)
        self._codes = np.ascontiguousarray(data.codes.repeat(copies, axis=0), np.int32)
        self._missing = self._codes < 0
        self._codes[self._missing] = 0
        self._numbers = data.numbers.T.repeat(copies, axis=1)
        for column in self._numbers:
            gaps = np.isnan(column)
            column[gaps] = 0 if gaps.all() else column[~gaps].mean()
        self._columns = dict(zip(data.continuous, self._numbers, strict=True))

    def redraw(self, net: BayesNet) -> Pausing[Dataset]:
        yield from self._sweep_mixed(net) if net.continuous else self._sweep_discrete(net)
        data, codes = self._data, self._codes.astype(np.int16, order="F")
        numbers = self._numbers.T.copy(order="F")
        return Dataset(data.domain, codes, self._weights, (), data.continuous, numbers)

    def _sweep_discrete(self, net: BayesNet) -> Pausing[None]:
        flat = net.flat
        sites = single_site_blocks(Target.of(flat, np.ones(flat.state_start[-1])))
        rows = 1 + _CELLS_PER_SLICE // self._codes.shape[1]
        for first in range(0, len(self._codes), rows):
            part = slice(first, first + rows)
            cells = self._codes[part], self._missing[part]
            redraw_marked(sites, *cells, _SWEEPS, self._rng, np.empty(1))
            yield

    def _sweep_mixed(self, net: Any) -> Pausing[None]:
        copied = self._data.take(np.arange(len(self._data)).repeat(self._copies))
        drawn, codes, numbers = yield from drawn_rows(net, copied, self._rng)
        self._codes[drawn], self._numbers[:, drawn] = codes, numbers.T
        missing = self._missing.copy()
        missing[drawn] = False
        gaps = dict(zip(net.variables, map(np.flatnonzero, missing.T), strict=True))
        for name in net.topological_order * _SWEEPS:
            if len(gaps[name]):
                draw = self._draw_numbers if name in self._columns else self._draw_states
                draw(net, name, gaps[name])
                yield

    def _draw_numbers(self, net: Any, name: str, rows: Ints) -> None:
        """Its own equation and each child's is a Gaussian in it, and their precisions add."""
        precision, pull = np.zeros((2, len(rows)))
        for child in (name, *net.children(name)):
            residual, numbers = self._residuals(net, child, rows)
            slope = -1 if child == name else numbers[1 + net.continuous_parents(child).index(name)]
            precision += slope**2 / numbers[-1]
            pull += slope * residual / numbers[-1]
        noise = self._rng.standard_normal(len(rows))
        self._columns[name][rows] += pull / precision + noise / np.sqrt(precision)

    def _draw_states(self, net: Any, name: str, rows: Ints) -> None:
        # With Gumbel noise added, the largest log weight is a draw.
        log_weights = self._rng.gumbel(size=(len(net.states(name)), len(rows)))
        codes = self._codes[:, net.domain.index(name)]
        for state, log_weight in enumerate(log_weights):
            codes[rows] = state
            for child in (name, *net.children(name)):
                if child in self._columns:
                    residual, numbers = self._residuals(net, child, rows)
                    log_weight -= (np.log(numbers[-1]) + residual**2 / numbers[-1]) / 2
                else:
                    log_weight += np.log(net.table(child))[self._states(net.axes(child), rows)]
        codes[rows] = log_weights.argmax(axis=0)

    def _residuals(self, net: Any, name: str, rows: Ints) -> tuple[Floats, Floats]:
        """How far each cell is above its mean, and the numbers of the equation that it obeys."""
        numbers = net.normal(name).numbers[self._states(net.discrete_axes(name), rows)].T
        residual = self._columns[name][rows] - numbers[0]
        for slope, parent in zip(numbers[1:-1], net.continuous_parents(name), strict=True):
            residual -= slope * self._columns[parent][rows]
        return residual, numbers

    def _states(self, axes: Any, rows: Ints) -> tuple[Any, ...]:
        return tuple(self._codes[rows, self._data.domain.index(name)] for name, _ in axes)


def smoothed(net: BayesNet, counts: Mapping[str, Floats]) -> BayesNet:
    """The network with tables from `counts` that hold no 0."""
    return net.with_tables(
        {name: estimate(table, BDeu().counts(net.axes(name))) for name, table in counts.items()}
    )
