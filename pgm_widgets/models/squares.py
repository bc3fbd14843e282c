"""Where the squares of a factor graph stand.

A factor's number changes when another is removed, so a square goes by its factor's variables.
"""

from collections import defaultdict
from itertools import count

from pgm_widgets.models.base import Model
from pgm_widgets.models.undirected import FactorGraph

# A factor's variables, and how many earlier factors have the same.
Square = tuple[tuple[str, ...], int]


def squares(model: Model) -> list[Square]:
    """One for each factor of a factor graph. Other models are drawn without."""
    factors = model.factors if isinstance(model, FactorGraph) else ()
    earlier: dict[tuple[str, ...], count[int]] = defaultdict(count)
    return [(own.variables, next(earlier[own.variables])) for own in factors]


def placed_squares(model: Model) -> dict[int, tuple[float, float]]:
    """The centres that the metadata gives, by the factor's number."""
    places = model.meta.factor_positions
    return {number: places[own] for number, own in enumerate(squares(model)) if own in places}
