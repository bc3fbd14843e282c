"""EM for a network with continuous variables, where cells are missing or variables hidden.

The E-step finds the expected counts and moments, and the M-step is the fit to complete data. A
hidden discrete parent makes a mixture of Gaussians, and a hidden continuous one factor analysis.
See Ghahramani and Jordan (1994), and Rubin and Thayer (1982).
"""

from collections.abc import Mapping
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import DataError
from pgm_widgets.core.run import Pausing
from pgm_widgets.learning.continuous.completions import Gaps
from pgm_widgets.learning.continuous.equations import Equations, Estimate
from pgm_widgets.learning.continuous.least_squares import FreeNumbers
from pgm_widgets.learning.continuous.moments import least_squares
from pgm_widgets.learning.continuous.seeding import Guess, column_scales
from pgm_widgets.learning.continuous.standard_units import StandardUnits
from pgm_widgets.learning.continuous.statistics import Layout, MixedSummary, Statistics, cases_in
from pgm_widgets.learning.counts import count_possible
from pgm_widgets.learning.directed_em import RESTARTS_WITH_HIDDEN, barren_cells, without_zeros
from pgm_widgets.learning.em_problem import EMProblem
from pgm_widgets.learning.priors import estimate
from pgm_widgets.models.continuous.directed import GaussianNet

# A guessed table is this far towards uniform, so that no state starts out all but ruled out.
_SMOOTHING = 0.1


class Parameters(NamedTuple):
    tables: dict[str, Floats]
    equations: Equations


def cases_that_bear(net: GaussianNet, summary: MixedSummary) -> dict[str, Floats]:
    """For each row of each table or equation, the most cases that could bear on it."""
    gaps, index = summary.gaps, net.domain.index
    barren, weights, cases = barren_cells(net, gaps), cases_in(gaps), {}
    # The variables of a mixture all have the same count.
    known: dict[Any, Floats] = {}
    for name in net.variables:
        axes, bears = net.discrete_axes(name), ~barren[:, index(name)]
        parents = [index(parent) for parent, _ in axes]
        if (key := (*parents, np.packbits(bears).tobytes())) not in known:
            shape, codes = [len(states) for _, states in axes], gaps.codes.T[parents][:, bears]
            known[key] = count_possible(shape, codes, weights[bears])
        cases[name] = known[key]
        if name in summary.cases:
            cases[name] = cases[name].ravel() + summary.cases[name]
        else:
            cases[name] = cases[name] + summary.complete.counts[name].sum(axis=-1)
    return cases


class MixedEM(EMProblem[Parameters, Statistics]):
    """Complete rows are summed once. `cases` are those of `cases_that_bear`."""

    screening_tolerance = 1e-5

    def __init__(self, free: FreeNumbers, layout: Layout, cases: Mapping[str, Floats]) -> None:
        self._free, self._layout, self._equations = free, layout, free.equations
        summary, held = free.summary, free.equations.held
        self.default_restarts = RESTARTS_WITH_HIDDEN if summary.hidden else 0
        self._has_complete_rows = any(map(np.any, summary.cases.values()))
        self._gaps = Gaps(layout, summary.gaps, any(0 in rows[:, -1] for rows in held.values()))
        self._reached = {name: np.expand_dims(cases[name] > 0, -1) for name in layout.scopes}
        self._scales = column_scales(layout, summary)
        for name, numbers in held.items():
            if (summary.cases[name] < np.isnan(numbers).sum(axis=1))[numbers[:, -1] == 0].any():
                raise DataError(
                    f"{name} has variance=0, so only complete rows can teach its other numbers, "
                    "and there are too few. Give those numbers, or write variance=?."
                )

    def initial(self, rng: np.random.Generator, attempt: int) -> Parameters:
        equations, net = self._equations, self._equations.net
        guess = Guess(equations, self._free.summary, self._scales, rng, attempt)
        found, start = guess.statistics(self._layout), Parameters({}, dict(equations.held))
        uses_given = attempt == 0 and not self._starts_blind()
        for name in self._free.tables.pseudo:
            table = estimate(found.counts[name], 0)
            table = (1 - _SMOOTHING) * table + _SMOOTHING / table.shape[-1]
            is_given = uses_given and net.cpd(name) is not None
            start.tables[name] = without_zeros(net.table(name)) if is_given else table
        for name, (numbers, collapsed, _) in equations.estimates(found.moments).items():
            # EM could never widen a Gaussian that starts on one value.
            wide = self._scales[1][self._layout.families[name][-1]] ** 2 / len(numbers)
            numbers[:, -1][collapsed] = wide
            if uses_given and not np.isnan(given := equations.given[name]).any():
                numbers = given.copy()
                numbers[given[:, -1] == 0, -1] = wide
            # The gaps are filled to suit an exact equation, so EM could never move it.
            if np.count_nonzero(is_exact := (held := equations.held[name])[:, -1] == 0):
                complete = self._free.summary.complete.moments[name]
                numbers[is_exact] = least_squares(complete, held).numbers[is_exact]
            start.equations[name] = np.where(np.isnan(held), numbers, held)
        return start

    def _starts_blind(self) -> bool:
        """Whether the given numbers let some hidden variable make no difference to any child."""
        net = self._equations.net

        def is_ignored(parent: str, child: str) -> bool:
            if net.cpd(child) is None:
                return False
            numbers = net.normal(child).numbers if child in net.continuous else net.table(child)
            if parent in net.continuous:
                return not net.normal(child).slopes[parent].any()
            axis = [name for name, _ in net.discrete_axes(child)].index(parent)
            return not np.ptp(numbers, axis=axis).any()

        return any(
            net.children(name) and all(is_ignored(name, child) for child in net.children(name))
            for name in self._free.summary.hidden
        )

    def expect(self, parameters: Parameters) -> Pausing[tuple[float, Statistics]]:
        free, (tables, equations) = self._free, parameters
        log_z, parts = yield from self._gaps.spread(
            tables | free.tables.kept, equations, partial(self.model, parameters), counting=True
        )
        log_likelihood = float(np.sum(free.summary.gaps.weights * log_z))
        if self._has_complete_rows:
            log_likelihood += free.complete_log_likelihood(tables, equations)
            parts.append(free.summary.complete)
        if log_likelihood == -np.inf:
            raise DataError("Some rows are impossible under the numbers that are kept or given.")
        found = reduce(Statistics.merged, parts)
        # Counts that no filled cell bears on only echo the present table.
        counts = {name: found.counts[name] * rows for name, rows in self._reached.items()}
        return log_likelihood, Statistics(counts, found.moments)

    def maximise(self, statistics: Statistics, parameters: Parameters) -> Parameters:
        found = self._equations.estimates(statistics.moments, parameters.equations)
        equations = parameters.equations | {name: found[name].numbers for name in found}
        return Parameters(self._free.tables.estimate(statistics.counts), equations)

    def log_prior(self, parameters: Parameters) -> float:
        return self._free.tables.log_prior(parameters.tables)

    def model(self, parameters: Parameters) -> GaussianNet:
        return self._free.model(*parameters)

    def tables(self, parameters: Parameters) -> list[Floats]:
        return list(parameters.tables.values())

    def with_tables(self, parameters: Parameters, tables: list[Floats]) -> Parameters:
        named = zip(parameters.tables, tables, strict=True)
        return parameters._replace(tables={name: estimate(table, 0) for name, table in named})

    def coordinates(self, parameters: Parameters) -> list[Floats]:
        return self._units.coordinates(parameters.equations)

    def with_coordinates(self, parameters: Parameters, coordinates: list[Floats]) -> Parameters:
        return parameters._replace(
            equations=self._units.equations(coordinates, parameters.equations)
        )

    @cached_property
    def _units(self) -> StandardUnits:
        return StandardUnits(self._equations, self._layout.families, self._scales)

    def collapses(self, statistics: Statistics) -> int:
        return sum(
            int(np.count_nonzero(each.collapsed)) for each in self._judged(statistics).values()
        )

    def _judged(self, statistics: Statistics) -> dict[str, Estimate]:
        """The estimates, for their remarks. No numbers from before can hide a collapse."""
        return self._equations.estimates(statistics.moments, self._wide)

    @cached_property
    def _wide(self) -> Equations:
        return {
            name: np.where(np.isnan(held), [0] * (held.shape[1] - 1) + [1e300], held)
            for name, held in self._equations.held.items()
        }

    def details(self, statistics: Statistics) -> dict[str, Any]:
        has_states = any(map(self._equations.net.states, self._free.summary.hidden))
        notes = self._equations.notes(self._judged(statistics), ": try fewer states" * has_states)
        return self._free.details(statistics, notes)
