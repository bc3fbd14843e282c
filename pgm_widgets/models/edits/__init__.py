"""Edits of static models. Each returns a new model, and keeps every entry that still has a meaning.

>>> from pgm_widgets.models import edits
>>> from pgm_widgets.models.directed import BayesNet
>>> net = edits.add_variable(edits.add_variable(BayesNet(), "Rain"), "Wet")
>>> edits.add_link(net, "Rain", "Wet").table("Wet").tolist()
[[0.5, 0.5], [0.5, 0.5]]
"""

from pgm_widgets.models.edits.arcs import Cycle, reverse_arc
from pgm_widgets.models.edits.draft import Editable
from pgm_widgets.models.edits.factors import add_factor, attach, detach, remove_factors
from pgm_widgets.models.edits.kinds import change_distribution, change_kind
from pgm_widgets.models.edits.links import add_link, remove_link
from pgm_widgets.models.edits.states import add_state, remove_state, rename_state, reorder_states
from pgm_widgets.models.edits.variables import (
    add_variable,
    fill_in,
    fresh_name,
    move,
    paste,
    remove_variables,
    rename_variable,
)

__all__ = [
    "Cycle",
    "Editable",
    "add_factor",
    "add_link",
    "add_state",
    "add_variable",
    "attach",
    "change_distribution",
    "change_kind",
    "detach",
    "fill_in",
    "fresh_name",
    "move",
    "paste",
    "remove_factors",
    "remove_link",
    "remove_state",
    "remove_variables",
    "rename_state",
    "rename_variable",
    "reorder_states",
    "reverse_arc",
]
