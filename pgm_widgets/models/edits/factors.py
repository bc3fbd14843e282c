"""Edits of the factors of a Markov network or a factor graph."""

from collections.abc import Collection, Sequence

from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.factor import Factor
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.edits.arrays import averaged, repeated, tidy
from pgm_widgets.models.edits.draft import Draft, Editable
from pgm_widgets.models.squares import placed_squares, squares


def add_factor(model: Editable, scope: Sequence[str]) -> Editable:
    """Add a last factor, of ones."""
    if not scope:
        raise ModelError("Select the variables of the new factor first.")
    draft = _undirected_draft(model)
    draft.add_neutral_factor(model.variables[model.domain.index(name)] for name in scope)
    return draft.build()


def remove_factors(model: Editable, positions: Collection[int]) -> Editable:
    draft = _undirected_draft(model)
    draft.factors = [own for position, own in enumerate(draft.factors) if position not in positions]
    return draft.build()


def attach(model: Editable, position: int, variable: str) -> Editable:
    """Make a factor take one more variable, on which it does not depend yet."""
    draft = _undirected_draft(model)
    factor = draft.factors[position]
    if variable in factor.domain:
        raise ModelError(f"That factor is already joined to {variable}.")
    draft.declare([variable])
    states = draft.states[variable]
    values = repeated(factor.values, -1, len(states))
    draft.factors[position] = Factor({**factor.domain, variable: states}, values)
    return _in_place(draft.build(), model)


def detach(model: Editable, position: int, variable: str) -> Editable:
    """Average a factor over one of its variables. A factor with no variable left is removed."""
    draft = _undirected_draft(model)
    rest = averaged_over(draft.factors[position], [variable])
    draft.factors[position : position + 1] = [rest] if rest.variables else []
    return _in_place(draft.build(), model) if rest.variables else draft.build()


def averaged_over(factor: Factor, variables: Collection[str]) -> Factor:
    for name in variables:
        rest = {other: states for other, states in factor.domain.items() if other != name}
        factor = Factor(rest, averaged(factor.values, factor.domain.index(name)))
    return factor


def split(factor: Factor, first: str, second: str) -> list[Factor]:
    """What stays of a factor when the edge between two of its variables goes.

    A larger factor becomes one without each end. Their product is the factor itself if it never
    coupled the two.
    """
    if first not in factor.domain or second not in factor.domain:
        return [factor]
    if len(factor.variables) == 2:
        return []
    ratio = averaged_over(factor, [first]) / averaged_over(factor, [first, second])
    return [averaged_over(factor, [second]), Factor(ratio.domain, tidy(ratio.values))]


def _in_place(new: Editable, old: Editable) -> Editable:
    """`new`, in which a factor has other variables, with the squares where `old` has them."""
    places, keys = placed_squares(old), squares(new)
    return new.with_meta(factor_positions={keys[at]: place for at, place in places.items()})


def _undirected_draft(model: Editable) -> Draft:
    if isinstance(model, BayesNet):
        raise ModelError("A Bayesian network has a table for each variable, and no other factors.")
    return Draft.of(model)
