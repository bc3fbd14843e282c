"""Joining and parting two variables: by an arc, an edge or a factor, as the model's kind has it."""

from pgm_widgets.core.errors import ModelError
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.edits.arcs import add_arc, remove_arc
from pgm_widgets.models.edits.draft import Draft, Editable
from pgm_widgets.models.edits.factors import split
from pgm_widgets.models.undirected import MarkovNet


def add_link(model: Editable, first: str, second: str) -> Editable:
    """Join two variables, and leave the distribution as it is.

    The child of a new arc repeats its rows for each state of the parent. A new edge gets a factor
    of ones, unless it joins variables whose states are still to be declared.
    """
    declared = all([model.states(first), model.states(second)])
    draft = Draft.of(model)
    if isinstance(model, BayesNet):
        add_arc(draft, first, second)
    elif first == second:
        raise ModelError(f"An edge cannot join {first} to itself.")
    elif isinstance(model, MarkovNet) and second in model.neighbors(first):
        raise ModelError(f"There is already an edge between {first} and {second}.")
    elif isinstance(model, MarkovNet) and not declared:
        draft.bare_edges.append((first, second))
    else:
        draft.add_neutral_factor([first, second])
    return draft.build()


def remove_link(model: Editable, first: str, second: str) -> Editable:
    """Part two variables. The child of an arc has its rows averaged over the parent's states."""
    draft = Draft.of(model)
    if isinstance(model, BayesNet):
        model.domain.index(second)
        remove_arc(draft, first, second)
    elif second not in model.neighbors(first):
        raise ModelError(f"There is no edge between {first} and {second}.")
    draft.bare_edges = [edge for edge in draft.bare_edges if set(edge) != {first, second}]
    draft.factors = [part for factor in draft.factors for part in split(factor, first, second)]
    return draft.build()
