"""A plan's Gaussians under way: the compiled verbs, and ways to read what they leave."""

from collections.abc import Iterator
from typing import Self

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.errors import ModelError
from pgm_widgets.inference.continuous.exact._loops.eliminate import eliminate
from pgm_widgets.inference.continuous.exact._loops.layout import (
    BUCKET,
    CONFIGURATION,
    ENTRY,
    EXTRAS,
    MOVE,
    SLOT,
    Space,
)
from pgm_widgets.inference.continuous.exact._loops.substitute import find_roots, pass_back
from pgm_widgets.inference.continuous.exact.planning import (
    NO_STATES,
    GaussianPlan,
    Strategy,
    gaussian_plan,
)
from pgm_widgets.inference.continuous.exact.terms import owners
from pgm_widgets.inference.continuous.query import ContinuousModel
from pgm_widgets.models.continuous.undirected import GaussianMarkovNet

# What rounding can leave of a pivot that should be 0, as a share of its diagonal, per variable.
_ROUNDING = 1e-15


class Gaussians:
    """One Gaussian for each configuration of each group, given `values`.

    `values` has a row per variable and a column per case. The cases share all but the means.
    """

    def __init__(self, plan: GaussianPlan, values: Floats, pinned: Bools | None = None) -> None:
        self.plan, self.buckets = plan, plan.buckets
        ends, cases = plan.buckets.groups[-1].tolist(), values.shape[1]
        self.moves_up, self.moves_down = ends[MOVE], ends[SLOT]
        self.space = Space(
            values,
            np.zeros(len(values), np.bool_) if pinned is None else pinned,
            np.empty(plan.room),
            np.empty(ends[ENTRY]),
            np.empty((ends[SLOT], cases)),
            np.empty(ends[ENTRY]),
            np.empty((ends[SLOT], cases)),
            np.zeros(ends[CONFIGURATION]),
            np.zeros((ends[CONFIGURATION], cases)),
            np.zeros(ends[CONFIGURATION], np.int64),
            np.empty(ends[BUCKET] + cases + EXTRAS),
            np.empty(ends[BUCKET], np.int64),
            np.zeros(ends[BUCKET]),
        )
        self.space.covariances.fill(np.nan)
        self.space.means.fill(np.nan)

    def eliminate(self, first: int, last: int) -> int:
        return eliminate(self.plan.terms, self.buckets, self.space, first, last)

    def pass_back(self, first: int, last: int) -> int:
        return pass_back(self.buckets, self.space, first, last)

    def pausing(self, passes_back: bool = False) -> Iterator[None]:
        """Whole passes, for a caller that wants no records."""
        passes = (self.eliminate, self.moves_up), (self.pass_back, self.moves_down * passes_back)
        for verb, moves in passes:
            move = 0
            while move < moves:
                move = verb(move, moves)
                yield

    def finish(self, passes_back: bool = False) -> Self:
        for _ in self.pausing(passes_back):
            pass
        return self

    @property
    def log_densities(self) -> Floats:
        """Of the findings in each group, by configuration and case."""
        logs = self.space.log_scales[:, None] - self.space.misfits / 2
        # Only an infinite misfit has a meaning, which is that the evidence is impossible.
        if np.count_nonzero(np.isfinite(logs)) < logs.size:
            require_finite(np.append(self.space.log_scales, np.minimum(self.space.misfits, 0)))
        return logs

    def group_of(self, buckets: Ints | int) -> Ints:
        return self.buckets.groups[:, BUCKET].searchsorted(buckets, "right") - 1

    def configurations(self, group: int) -> slice:
        return slice(*self.buckets.groups[group : group + 2, CONFIGURATION].tolist())

    def places(self, buckets: Ints | int, configurations: Ints | int) -> tuple[Ints, Ints]:
        """The slots and first entries of some buckets, in configurations of their groups."""
        group, start = self.group_of(buckets), self.buckets.clique_start
        groups = self.buckets.groups
        first, end = groups[group, BUCKET], groups[group + 1, BUCKET]
        slots = groups[group, SLOT] + configurations * (end - first - 1) + buckets - first
        entries = groups[group, ENTRY] + configurations * (start[end] - start[first])
        return slots, entries + start[buckets] - start[first]

    def slots(self) -> tuple[Ints, Ints, Ints]:
        """For each slot: its variable, its configuration among all groups', and its first entry."""
        groups, variables = self.buckets.groups, self.buckets.variables
        if groups[-1, CONFIGURATION] == 1:
            return (
                variables[:-1],
                np.zeros(len(variables) - 1, np.int64),
                self.buckets.clique_start[:-2],
            )
        group = owners(groups[:, SLOT])
        within = np.arange(len(group)) - groups[group, SLOT]
        configurations, turns = np.divmod(within, np.diff(groups[:, BUCKET])[group] - 1)
        buckets = groups[group, BUCKET] + turns
        entries = self.places(buckets, configurations)[1]
        return variables[buckets], groups[group, CONFIGURATION] + configurations, entries

    def covariance(self, group: int, buckets: Ints, configurations: Ints) -> Floats:
        """Of any variables in one group, for each of `configurations`."""
        size = self.buckets.groups[group + 1, BUCKET] - self.buckets.groups[group, BUCKET]
        roots = np.zeros((len(configurations), len(buckets), size))
        # Room of its own, since threads may share a finished run.
        space = self.space._replace(
            places=np.empty_like(self.space.places), loadings=np.zeros(len(self.space.loadings))
        )
        find_roots(self.buckets, space, int(group), buckets, configurations, roots)
        return roots @ roots.swapaxes(1, 2)


def require_finite(numbers: Floats) -> None:
    if np.count_nonzero(np.isfinite(numbers)) < numbers.size:
        raise ModelError(
            "Some mean or variance is beyond the range of floating-point numbers, as when slopes "
            "multiply along a long chain."
        )


def require_positive_definite(model: ContinuousModel, memory: float | None = None) -> None:
    """Refuse an information matrix that gives no distribution, whatever is then observed."""
    if isinstance(model, GaussianMarkovNet):
        model.plans.get("is positive definite", lambda: bool(factorised(model, memory)))


def factorised(model: GaussianMarkovNet, memory: float | None = None) -> Gaussians:
    """Eliminate all variables, with no evidence. J is positive definite if every pivot is."""
    count = len(model.variables)
    plan = gaussian_plan(model, np.zeros(count, bool), NO_STATES, Strategy(memory=memory))
    with np.errstate(all="ignore"):
        gaussians = Gaussians(plan, np.zeros((count, 1))).finish()
        variables, _, entries = gaussians.slots()
        pivots = 1 / gaussians.space.conditionals[entries]
    noise = _ROUNDING * (count + 10) * model.information.diagonal()[variables]
    for turn in np.flatnonzero(~(pivots > noise))[:1]:
        is_flat = pivots[turn] >= -noise[turn]
        raise ModelError(
            "The information matrix is not positive definite, so the model has no distribution: "
            f"integrating out other variables leaves {model.variables[variables[turn]]} with the "
            f"information {0 if is_flat else pivots[turn]:.3g}, and the density "
            f"{'stays flat' if is_flat else 'grows without limit'} in some direction. Make the "
            "diagonal larger, or the other entries smaller."
        )
    return gaussians
