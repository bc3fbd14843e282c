"""Where a graph cut should stand in for the junction tree, unasked."""

from pgm_widgets.core.evidence import Evidence
from pgm_widgets.inference.cuts.energy import energy_of
from pgm_widgets.inference.exact.planning.plans import exact_cost
from pgm_widgets.models.grids import Grid
from pgm_widgets.models.static import DiscreteModel

# A junction tree with so few entries, in all or for each variable, is as quick as a cut.
_FEW_ENTRIES, _FEW_ENTRIES_EACH = 2**18, 16
# With more variables, even planning a junction tree takes longer than a cut.
_MOST_PLANNED = 200


def is_best_cut(model: DiscreteModel) -> bool:
    """Whether one cut is exact for `model`, and a junction tree is not quick too."""
    if not model.is_complete or isinstance(energy := energy_of(model), str):
        return False
    if energy.label_count > 2:
        return False
    count = len(model.domain)
    few = max(_FEW_ENTRIES, _FEW_ENTRIES_EACH * count)
    if isinstance(model, Grid):
        return count * 2 ** (min(model.shape) + 1) > few
    # On a chain or a star, the time of a cut can grow as the square of the size.
    may_be_forest = len(energy.terms.first) <= count
    if count <= _MOST_PLANNED or may_be_forest:
        return exact_cost(model, Evidence(model.domain)) > few
    return True
