"""What is known about a graph before any data."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import listed
from pgm_widgets.core.arrays import Bools
from pgm_widgets.core.domain import Domain, in_order, most_repeated
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.models.directed import BayesNet

CONSTRAINT_OPTIONS = ("required", "forbidden", "tiers")


@dataclass(frozen=True, eq=False)
class Constraints:
    """`allowed` and `required` are matrices by [parent, child].

    No arc may lead from a `continuous` variable to a discrete one.
    """

    domain: Domain
    allowed: Bools
    required: Bools
    max_parents: int
    continuous: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        domain: Domain,
        max_parents: int | None = None,
        required: Iterable[Any] | None = None,
        forbidden: Iterable[Any] | None = None,
        tiers: Iterable[Any] | None = None,
        continuous: tuple[str, ...] = (),
    ) -> "Constraints":
        """No arc may lead from a later tier to an earlier one. Variables in no tier are free."""
        size = len(domain)
        allowed = ~(np.eye(size, dtype=bool) | _matrix("forbidden", domain, forbidden))
        levels = _levels(domain, tiers)
        allowed &= ~(levels[:, None] > levels)
        is_continuous = np.zeros(size, bool)
        is_continuous[list(map(domain.index, continuous))] = True
        allowed &= ~is_continuous[:, None] | is_continuous
        needed = _matrix("required", domain, required)
        cap = size if max_parents is None else max_parents
        constraints = cls(domain, allowed & ~needed.T, needed, cap, continuous)
        constraints.check("required", needed)
        return constraints

    def check(self, title: str, arcs: Bools) -> None:
        """Refuse a graph that has a cycle, or breaks a constraint."""
        if not arcs.any():
            return
        names = self.domain.names
        try:
            BayesNet(self.domain, arcs=[(names[a], names[b]) for a, b in np.argwhere(arcs)])
        except ModelError as error:
            raise SettingError(f"{title}: {error}") from None
        for parent, child in np.argwhere(arcs & ~self.allowed):
            arc = f"{names[parent]} -> {names[child]}"
            if names[parent] in self.continuous and names[child] not in self.continuous:
                raise SettingError(
                    f"{title} has the arc {arc}, but a discrete variable cannot have a continuous "
                    f"parent. Reverse it, or cut {names[parent]} into intervals with bins=."
                )
            raise SettingError(
                f"{title} has the arc {arc}, which is forbidden or against the tiers."
            )
        for child in np.flatnonzero(arcs.sum(axis=0) > self.max_parents):
            raise SettingError(
                f"{title} gives {names[child]} more than max_parents={self.max_parents}."
            )

    def starting_graph(self, start: BayesNet | None) -> Bools:
        if start is None:
            return self.required
        arcs = self.required | _matrix("start", self.domain, start.arcs)
        self.check("start", arcs)
        return arcs

    def oriented(self, arcs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        """Those of `arcs` that could not point the other way."""
        index = self.domain.index
        return [arc for arc in arcs if not self.allowed[index(arc[1]), index(arc[0])]]


def arc_indices(option: str, domain: Domain, arc: Any) -> tuple[int, int]:
    if not (isinstance(arc, tuple | list) and len(arc) == 2):
        raise SettingError(f"{option} takes arcs as (parent, child) pairs, not {arc!r}.")
    return domain.index(arc[0]), domain.index(arc[1])


def _matrix(option: str, domain: Domain, arcs: Iterable[Any] | None) -> Bools:
    matrix = np.zeros((len(domain), len(domain)), bool)
    for arc in listed(option, arcs):
        matrix[arc_indices(option, domain, arc)] = True
    return matrix


def _levels(domain: Domain, tiers: Iterable[Any] | None) -> Any:
    """Each variable's tier; NaN, which compares with nothing, where it has none."""
    levels = np.full(len(domain), np.nan)
    seen = []
    for level, tier in enumerate(listed("tiers", in_order("tiers", tiers, SettingError))):
        for name in listed("Each tier", tier):
            levels[domain.index(name)] = level
            seen.append(str(name))
    if len(set(seen)) < len(seen):
        raise SettingError(f"tiers lists {most_repeated(seen)} twice.")
    return levels
