"""The equations of a network that are to be learnt, and their estimates from moments.

Each row of an equation is a linear regression on the cases in which the discrete parents have that
row's states. Its maximum likelihood is at the least squares, with their mean as the variance. See
Koller and Friedman, Probabilistic Graphical Models, section 17.2.4.
"""

from collections.abc import Collection, Mapping
from functools import cached_property
from math import pi, prod
from typing import NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats
from pgm_widgets.core.errors import DataError, ModelError, listing
from pgm_widgets.core.labels import row_label
from pgm_widgets.learning.continuous._moment_loops import NO_WEIGHT
from pgm_widgets.learning.continuous.moments import Moments, each_on_those_before, least_squares
from pgm_widgets.learning.continuous.statistics import MixedSummary
from pgm_widgets.learning.gaussians import LEAST_VARIANCE, variance_floor
from pgm_widgets.models.continuous.directed import GaussianNet
from pgm_widgets.models.continuous.normal import Normal

# By variable: a row for each joint state of its discrete parents, as in `Normal.numbers`.
Equations = dict[str, Floats]
# So many regressions are quicker from one factorisation than one by one.
_FEWEST_SHARING = 6


class Estimate(NamedTuple):
    """An equation's numbers, the rows whose variance fell to nothing, and its `idle` parents."""

    numbers: Floats
    collapsed: Bools
    idle: Bools


def numbers_of(net: GaussianNet, name: str) -> Floats:
    """The rows of a variable's equation, with NaN for each number that is not given."""
    width = len(net.continuous_parents(name)) + 2
    if net.cpd(name) is None:
        return np.full((prod(len(states) for _, states in net.discrete_axes(name)), width), np.nan)
    return net.normal(name).numbers.reshape(-1, width).copy()


def log_density(found: Moments, numbers: Floats) -> float:
    """The log-likelihood of the cases behind `found`. An exact equation holds, or it does not."""
    fit, variance = least_squares(found, numbers), numbers[:, -1]
    is_exact = variance == 0
    if (is_exact & (found.weight > 0) & (fit.squares > fit.noise)).any():
        return -np.inf
    # Where the variance is as small as rounding, so much of the squares is no misfit.
    squares = np.where((fit.squares <= fit.noise) & (variance <= 2 * fit.noise), 0, fit.squares)
    spread = np.where(is_exact, 1 / (2 * pi), variance)
    terms = np.log(2 * pi * spread) + squares / spread
    return -float(found.weight @ np.where(found.weight > 0, terms, 0)) / 2


class FreeEquations:
    """`held` has each equation's numbers that stay, and NaN for those to learn.

    An equation with a `?` holds its other numbers. One without is learnt afresh, as a table is,
    unless it is to be kept. `cases` says how many cases may bear on each row.
    """

    def __init__(
        self,
        net: GaussianNet,
        summary: MixedSummary,
        cases: Mapping[str, Floats],
        keep: Collection[str] = (),
    ) -> None:
        self.net, self._summary, self.cases = net, summary, cases
        self.given = {name: numbers_of(net, name) for name in net.continuous}
        self.learnt = [name for name in net.continuous if name not in keep]
        self.held: Equations = {}
        self._levels: dict[str, Floats] = {}
        for name, given in self.given.items():
            is_open = np.isnan(given).any()
            if is_open and name in keep:
                raise ModelError(f"{net.table_title(name)} lacks numbers, so it cannot be kept.")
            if name not in keep and not cases[name].any():
                raise DataError(
                    f"The data have no cell of {name}, nor of any descendant, so its equation "
                    f"cannot be learnt. Remove it, or give its numbers and pass keep=[{name!r}]."
                )
            self.held[name] = given.copy() if is_open or name in keep else given * np.nan
        self._anchored = [name for name in self.learnt if self._anchor(name)]
        # With no more cases than coefficients a row would fit exactly, whatever the truth.
        self.thin = {}
        for name, held in self.held.items():
            unknown = np.isnan(held)
            self.thin[name] = (cases[name] < unknown.sum(axis=1)) & unknown.any(axis=1)
        self._has_thin_rows = {name for name, rows in self.thin.items() if rows.any()}

    def _anchor(self, name: str) -> bool:
        """Fix a hidden variable's origin and unit, where its children could undo any choice."""
        net, held = self.net, self.held[name]
        if name not in self._summary.hidden or not np.isnan(held).all():
            return False
        row, children = self.cases[name].argmax(), net.children(name)
        intercept, variance = np.nan_to_num(self.given[name][row, [0, -1]])
        if all(np.isnan(self.held[child][:, 0]).all() for child in children):
            held[row, 0] = intercept
        if all(np.isnan(self.held_slopes(child, name)).all() for child in children):
            held[row, -1] = variance or 1
        return not np.isnan(held).all()

    def held_slopes(self, child: str, parent: str) -> Floats:
        return self.held[child][:, 1 + self.net.continuous_parents(child).index(parent)]

    @property
    def parameter_count(self) -> int:
        return sum(int(np.isnan(held).sum()) for held in self.held.values())

    def estimate(self, name: str, found: Moments, before: Floats | None = None) -> Estimate:
        """The most likely numbers. In EM, they fit no worse than those that it had `before`."""
        held, thin = self.held[name], self.thin[name]
        fit = least_squares(found, held, self._narrow(name, before))
        if fit.is_plain and name not in self._has_thin_rows:
            return Estimate(fit.numbers, thin, fit.idle)
        is_empty = (found.weight <= NO_WEIGHT) | (self.cases[name] == 0)
        # What one regression over all the cases gives.
        pooled = Moments(*(part.repeat(len(held), axis=0) for part in found.pooled()))
        spare = self._regressed(name, pooled, held, None)
        borrowed = spare.numbers.copy()
        if before is not None:
            borrowed = np.where(self.cases[name][:, None] > 0, before, borrowed)
        borrowed[~is_empty, 0] = held[~is_empty, 0]
        lacking = thin | is_empty
        estimate = self._regressed(name, found, np.where(lacking[:, None], borrowed, held), before)
        return estimate._replace(collapsed=estimate.collapsed | (thin & spare.collapsed))

    def estimates(
        self, moments: Mapping[str, Moments], before: Equations | None = None
    ) -> dict[str, Estimate]:
        """The `estimate` of each equation that is learnt."""
        found: dict[str, Estimate] = {}
        for names, narrow in self._full_covariances:
            whole = moments[names[-1]]
            if all_numbers := each_on_those_before(whole, narrow):
                idle = np.zeros(whole.mean.shape, np.bool_)
                for at, (name, numbers) in enumerate(zip(names, all_numbers, strict=True)):
                    found[name] = Estimate(numbers, self.thin[name], idle[:, :at])
        return {
            name: found.get(name)
            or self.estimate(name, moments[name], before[name] if before else None)
            for name in self.learnt
        }

    @cached_property
    def _full_covariances(self) -> list[tuple[tuple[str, ...], Floats]]:
        """Free variables whose parents are just the earlier ones; and each one's `_narrow`."""
        net, found = self.net, []
        parents = {name: tuple(net.continuous_parents(name)) for name in self.learnt}
        free = {name for name in self.learnt if np.isnan(self.held[name]).all()}
        free -= self._has_thin_rows
        for last in sorted(self.learnt, key=lambda name: -len(parents[name])):
            names = (*parents[last], last)
            if len(names) >= _FEWEST_SHARING and all(
                name in free
                and parents[name] == names[:at]
                and net.discrete_axes(name) == net.discrete_axes(last)
                for at, name in enumerate(names)
            ):
                free -= set(names)
                found.append((names, np.array([self._narrow(n, self.held[n]) for n in names])))
        return found

    def _regressed(
        self, name: str, found: Moments, held: Floats, before: Floats | None
    ) -> Estimate:
        fit = least_squares(found, held)
        is_free, floors = np.isnan(held[:, -1]), fit.noise.copy()
        collapsed = is_free & (fit.squares <= floors)
        spread, means = found.cov[:, -1, -1], found.mean[:, -1]
        narrow = self._narrow(name, before)
        for row in np.flatnonzero(is_free & (spread <= np.maximum(floors, narrow))):
            floor = variance_floor(self.levels(name), means[row])
            if collapsed[row] or spread[row] <= floor:
                floors[row], collapsed[row] = max(floor, floors[row]), True
        if before is not None:
            floors = np.minimum(floors, before[:, -1])
        fit.numbers[collapsed, -1] = np.maximum(fit.squares, floors)[collapsed]
        return Estimate(fit.numbers, collapsed, fit.idle)

    def levels(self, name: str) -> Floats:
        """The distinct values of a variable, in the rows that are at hand."""
        if name not in self._levels:
            at, summary = self.net.continuous.index(name), self._summary
            cells = np.append(summary.gaps.numbers[:, at], summary.excerpt.numbers[:, at])
            self._levels[name] = np.unique(cells[~np.isnan(cells)])
        return self._levels[name]

    def _narrow(self, name: str, before: Floats | None) -> float:
        """A variance above any floor. EM nears one value by steps, and is stopped on the way."""
        return 0.0 if before is None else self._highest_floors[name]

    @cached_property
    def _highest_floors(self) -> dict[str, float]:
        cells = np.hstack([self._summary.gaps.numbers.T, self._summary.excerpt.numbers.T])
        least, most = (each.reduce(cells, 1, initial=np.nan) for each in (np.fmin, np.fmax))
        floors = LEAST_VARIANCE * np.where(most == least, 1, most - least) ** 2
        return dict(zip(self.net.continuous, np.nan_to_num(floors).tolist(), strict=True))

    def normals(self, equations: Equations) -> dict[str, Normal]:
        normals = {}
        for name, numbers in equations.items():
            by_state = numbers.reshape(*self._shape(name), -1)
            normals[name] = Normal.from_numbers(by_state, self.net.continuous_parents(name))
        return normals

    def weights(self, moments: Mapping[str, Moments]) -> dict[str, Floats]:
        """The weight of the cases behind each row, with an axis per discrete parent."""
        return {
            name: (moments[name].weight * (self.cases[name] > 0)).reshape(self._shape(name))
            for name in self.learnt
        }

    def _shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(states) for _, states in self.net.discrete_axes(name))

    def notes(self, estimates: Mapping[str, Estimate], advice: str = "") -> list[str]:
        """What a reader should know of the estimates. `advice` is for a collapsed variance."""
        net, notes = self.net, []
        if places := self._places({name: found.collapsed for name, found in estimates.items()}):
            notes.append(
                f"The variance of {places} fell to nothing: the cases lie on one value or one "
                f"line. It is held just above 0, which inflates the likelihood{advice}."
            )
        thin = {n: self.thin[n] & (self.cases[n] > 0) for n in estimates if self._shape(n)}
        if places := self._places(thin):
            notes.append(
                f"Too few cases for {places}: the slopes and the variance are those of one "
                "regression over all cases."
            )
        idle = [
            f"{net.continuous_parents(name)[parent]} in {self._places({name: rows})}"
            for name, found in estimates.items()
            if found.idle.any()
            for parent, rows in enumerate(found.idle.T)
            if rows.any()
        ]
        if idle:
            notes.append(
                f"The slope on {listing(idle)} is set to 0: that parent is constant, or a linear "
                "function of the others."
            )
        if self._anchored:
            notes.append(
                f"The data cannot tell the origin or unit of {listing(self._anchored)}, which "
                "stay as given, or at 0 and 1."
            )
        is_whole = {name: not np.isnan(self.given[name]).any() for name in self.learnt}
        whole = [name for name in self.learnt if is_whole[name] and name not in self._anchored]
        if whole and any(net.cpd(name) and not is_whole[name] for name in self.learnt):
            notes.append(
                f"{listing(whole)}: with no ? in it, the whole equation is learnt. keep=[...] "
                "leaves it as it is."
            )
        return notes

    def _places(self, marked: Mapping[str, Bools]) -> str:
        """Equations by name, each with its marked rows unless they all are."""
        places = []
        for name, rows in marked.items():
            if rows.all():
                places.append(name)
            elif rows.any():
                axes, states = self.net.discrete_axes(name), rows.reshape(self._shape(name))
                labels = [row_label(axes, row) for row in np.argwhere(states).tolist()]
                more = f"; {len(labels) - 3} more" * (len(labels) > 3)
                places.append(f"{name} ({'; '.join(labels[:3])}{more})")
        return listing(places)
