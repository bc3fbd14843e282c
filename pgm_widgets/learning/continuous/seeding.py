"""Where EM starts in a mixed network: guess every gap in some rows, to fit them as complete.

Random numbers are a poor start for a Gaussian, which may land far from all the data. So a hidden
discrete variable is guessed by clustering its children, and a hidden continuous one is their first
principal component.
"""

from collections.abc import Iterable

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.learning.continuous.equations import FreeEquations
from pgm_widgets.learning.continuous.statistics import Layout, MixedSummary, Statistics
from pgm_widgets.learning.gaussians import bulk, far_apart, squared_distances

_ROWS, _ROWS_PER_STATE = 2000, 50
_SEEDING_TRIES, _K_MEANS_ROUNDS, _POWER_ROUNDS = 4, 8, 12
# A guessed factor has this much noise, or it would explain a lone child exactly.
_NOISE = 0.3


def column_scales(layout: Layout, summary: MixedSummary) -> tuple[Floats, Floats]:
    """A centre and a scale for each continuous variable: 0 and 1 if it is hidden."""
    centre, scale = np.zeros(len(layout.families)), np.ones(len(layout.families))
    is_unset = np.ones(len(centre), np.bool_)
    for cells in summary.excerpt.numbers.T, summary.gaps.numbers.T:
        if is_unset.any() and (seen := is_unset & ~np.isnan(cells).all(axis=1)).any():
            centre[seen], scale[seen] = bulk(cells if seen.all() else cells[seen])
            is_unset &= ~seen
    for at, name in enumerate(layout.families):
        if is_unset[at] and (complete := summary.complete.moments[name].pooled()).weight[0]:
            centre[at], scale[at] = complete.mean[0, -1], abs(complete.cov[0, -1, -1]) ** 0.5 or 1
    return centre, scale


class Guess:
    """Some of the rows with gaps, filled in. Each `attempt` goes about it a little differently."""

    def __init__(
        self,
        equations: FreeEquations,
        summary: MixedSummary,
        scales: tuple[Floats, Floats],
        rng: np.random.Generator,
        attempt: int,
    ) -> None:
        net, gaps = equations.net, summary.gaps
        self._equations, self._net, self._summary = equations, net, summary
        self._rng, self._attempt = rng, attempt
        count = max(_ROWS, _ROWS_PER_STATE * int(net.domain.cardinalities.max()))
        rows = np.arange(len(gaps))
        if len(gaps) > count or np.ptp(gaps.weights):
            rows = rng.choice(len(gaps), count, p=gaps.weights / gaps.total)
        self._codes, self._numbers = gaps.codes.T.take(rows, 1), gaps.numbers.T.take(rows, 1)
        self._columns = dict(zip(net.variables, self._codes, strict=True))
        self._columns |= dict(zip(net.continuous, self._numbers, strict=True))
        self._scales = dict(zip(net.continuous, np.transpose(scales), strict=True))
        self._factors = set(summary.hidden).intersection(net.continuous)
        # Each child of a factor in standard units, less what those guessed so far explain of it.
        self._unexplained: dict[str, Floats] = {}
        for name in reversed(net.topological_order):
            self._fill(name)

    def statistics(self, layout: Layout) -> Statistics:
        """Those of the guessed rows and the complete ones. Guesses may not outweigh those."""
        summary, rows = self._summary, self._codes.shape[1]
        complete = next(iter(summary.complete.moments.values())).weight.sum()
        weight = min(summary.gaps.total, complete or np.inf)
        guessed = layout.tally(self._codes, self._numbers, np.full(rows, weight / rows))
        return summary.complete.merged(guessed) if complete else guessed

    def _fill(self, name: str) -> None:
        cells, rng, states = self._columns[name], self._rng, len(self._net.states(name))
        children = self._net.children(name) if name in self._summary.hidden else ()
        if states:
            is_gap = cells < 0
            cells[is_gap] = rng.integers(states, size=is_gap.sum())
            # Clusters cannot show a mixture of regressions, so there some starts are random.
            measured = filter(self._scales.__contains__, children)
            inputs = {
                parent for child in measured for parent in self._net.continuous_parents(child)
            }
            if children and (inputs <= set(children) or self._attempt % 4 != 3):
                cells[:] = self._clusters(self._features(children), states)
            return
        (centre, scale), is_gap = self._scales[name], np.isnan(cells)
        if gaps := np.count_nonzero(is_gap):
            cells[is_gap] = rng.normal(centre, scale, gaps)
        if children:
            cells[:] = self._in_its_units(name, self._factor(children))
            centre, scale = cells.mean(), cells.std() or 1
        if self._factors.intersection(self._net.parents(name)):
            self._unexplained[name] = (cells - centre) / scale

    def _features(self, names: Iterable[str]) -> Floats:
        """A point for each row. In some starts the columns keep their units, if they share any."""
        counts = {name: len(self._net.states(name)) for name in names}
        features = np.empty((sum(count or 1 for count in counts.values()), self._codes.shape[1]))
        rows = iter(features)
        for name, count in counts.items():
            cells = self._columns[name]
            for state in range(count):
                next(rows)[:] = cells == state
            if not count:
                (centre, scale), row = self._scales[name], next(rows)
                np.multiply(cells - centre, 1 if self._attempt % 4 == 1 else 1 / scale, row)
        return features.T

    def _clusters(self, points: Floats, count: int) -> Ints:
        """k-means, from centres far apart. Some starts keep those centres, for variety."""
        centres = far_apart(self._rng, points, count, tries=_SEEDING_TRIES)
        nearest = np.empty(0, np.int64)
        for _ in range(1 if self._attempt % 4 == 2 else _K_MEANS_ROUNDS):
            before = nearest
            nearest = squared_distances(points, centres).argmin(axis=0)
            if np.array_equal(nearest, before):
                break
            members = nearest == np.arange(count)[:, None]
            sizes = members.sum(axis=1, keepdims=True)
            centres = np.where(sizes, members @ points / np.maximum(sizes, 1), centres)
        return nearest

    def _factor(self, children: Iterable[str]) -> Floats:
        """The children's first principal component, by the power method; rougher in restarts."""
        columns = np.array([self._unexplained[child] for child in children])
        columns -= columns.mean(axis=1, keepdims=True)
        noise = self._rng.normal(size=(2, columns.shape[1]))
        scores = noise[0]
        for _ in range(1 if self._attempt % 2 else _POWER_ROUNDS):
            scores = columns.T @ (columns @ scores)
            scores /= scores.std() or 1
        loadings = columns @ scores / len(scores)
        for child, loading in zip(children, loadings, strict=True):
            self._unexplained[child] = self._unexplained[child] - loading * scores
        return np.copysign(1, loadings.sum()) * (scores + _NOISE * noise[1]) / np.hypot(1, _NOISE)

    def _in_its_units(self, name: str, scores: Floats) -> Floats:
        """Standard `scores`, moved to suit the numbers that are held."""
        held = self._equations.held
        intercept, variance = (np.fmax.reduce(held[name][:, at]) for at in (0, -1))
        origin, unit = np.nan_to_num(intercept), np.sqrt(np.nan_to_num(variance, nan=1))
        for child in self._net.children(name):
            if np.nan_to_num(slope := self._equations.held_slopes(child, name)[0]):
                cells = self._columns[child]
                unit = (cells - cells.mean()) @ scores / len(scores) / slope or unit
                if np.isnan(intercept):
                    origin = np.nan_to_num((cells.mean() - held[child][0, 0]) / slope)
                break
        return origin + unit * scores
