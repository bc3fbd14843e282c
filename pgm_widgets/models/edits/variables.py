"""Edits that add, rename, place and remove variables."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from pgm_widgets.core.domain import as_states
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.factor import Factor
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.edits.arcs import remove_arc
from pgm_widgets.models.edits.distributions import with_parents_renamed
from pgm_widgets.models.edits.draft import DEFAULT_STATES, Draft, Editable
from pgm_widgets.models.edits.factors import averaged_over
from pgm_widgets.models.squares import placed_squares, squares


def fresh_name(wanted: str, taken: Container[str]) -> str:
    """
    >>> fresh_name("Rain", ["Wet"]), fresh_name("Rain", ["Rain"]), fresh_name("X1", ["X1", "X2"])
    ('Rain', 'Rain2', 'X3')
    """
    stem = wanted.rstrip("0123456789")
    numbered = (f"{stem}{number}" for number in count(2))
    return next(name for name in numbered if name not in taken) if wanted in taken else wanted


def add_variable(model: Editable, name: str, states: Sequence[str] = DEFAULT_STATES) -> Editable:
    """Add a last variable, uniform and joined to nothing."""
    _require_unused(model, name)
    draft = Draft.of(model)
    draft.states[name] = as_states(name, states)
    if draft.kind is BayesNet:
        draft.parents[name] = ()
        if states:
            draft.make_uniform(name)
    return draft.build()


def rename_variable(model: Editable, variable: str, name: str) -> Editable:
    model.domain.index(variable)
    if name != variable:
        _require_unused(model, name)
    return _renamed(Draft.of(model), {variable: name}).build()


def remove_variables(model: Editable, variables: Collection[str]) -> Editable:
    """Remove variables with their arcs or edges, averaging the tables that outlive them."""
    for name in variables:
        model.domain.index(name)
    draft = Draft.of(model)
    _remove(draft, set(variables))
    return draft.build()


def move(model: Editable, positions: Mapping[Any, Sequence[float]]) -> Editable:
    """Place variables, and squares by number, on whole pixels. Other keys are passed over."""
    given = {**model.meta.positions, **placed_squares(model), **positions}
    placed = {node: (round(x), round(y)) for node, (x, y) in given.items()}
    return model.with_meta(
        positions={name: placed[name] for name in model.variables if name in placed},
        factor_positions={own: placed[at] for at, own in enumerate(squares(model)) if at in placed},
    )


def paste(
    model: Editable, source: Editable, variables: Collection[str]
) -> tuple[Editable, dict[str, str]]:
    """Copy variables of `source` into `model`. Return it, and the name that each copy got.

    The copies keep the arcs or factors among them. A copy also keeps a parent that was not copied
    if `model` has that parent, with the same states.
    """
    if isinstance(model, BayesNet) != isinstance(source, BayesNet):
        raise ModelError("Variables cannot be pasted between a directed and an undirected model.")
    draft, copied = Draft.of(model), Draft.of(source)
    names: dict[str, str] = {}
    taken = set(model.variables)
    for name in filter(set(variables).__contains__, source.variables):
        names[name] = fresh_name(name, taken)
        taken.add(names[name])
    shared = {name for name in copied.parents if draft.states.get(name) == copied.states[name]}
    _remove(copied, set(source.variables) - set(names) - shared)
    for name in shared - set(names):
        del copied.states[name], copied.parents[name]
        copied.distributions.pop(name, None)
    copied = _renamed(copied, names)
    draft.states |= copied.states
    draft.parents |= copied.parents
    draft.distributions |= copied.distributions
    draft.factors += copied.factors
    draft.bare_edges += copied.bare_edges
    draft.meta = replace(
        draft.meta,
        titles={**draft.meta.titles, **copied.meta.titles},
        comments={**draft.meta.comments, **copied.meta.comments},
    )
    return draft.build(), names


def fill_in(model: Editable) -> Editable:
    """Give the states no and yes, and uniform tables, to whatever lacks them."""
    draft = Draft.of(model)
    draft.declare(model.variables)
    for name in draft.parents.keys() - draft.distributions.keys():
        draft.make_uniform(name)
    for edge in draft.bare_edges:
        draft.add_neutral_factor(edge)
    return draft.build()


def _require_unused(model: Editable, name: str) -> None:
    if not name:
        raise ModelError("A variable needs a name.")
    if name in model.domain:
        raise ModelError(f"There is already a variable called {name}.")


def _remove(draft: Draft, removed: set[str]) -> None:
    for name in removed:
        draft.parents.pop(name, None)
        draft.distributions.pop(name, None)
    for child, parents in draft.parents.items():
        for parent in filter(removed.__contains__, parents):
            remove_arc(draft, parent, child)
    factors, draft.factors = draft.factors, []
    for factor in factors:
        lost = [name for name in factor.variables if name in removed]
        # A factor goes with the last edge that it covers.
        if not lost or len(factor.variables) - len(lost) > 1:
            draft.factors.append(averaged_over(factor, lost))
    draft.bare_edges = [edge for edge in draft.bare_edges if removed.isdisjoint(edge)]
    draft.states = {name: own for name, own in draft.states.items() if name not in removed}
    draft.carry_metadata({name: name for name in draft.states})


def _renamed(draft: Draft, changes: Mapping[str, str]) -> Draft:
    own = {name: changes.get(name, name) for name in draft.states}
    names = {parent: parent for parents in draft.parents.values() for parent in parents} | own
    renamed = Draft(
        draft.kind,
        {names[name]: states for name, states in draft.states.items()},
        draft.meta,
        {names[name]: tuple(map(names.__getitem__, of)) for name, of in draft.parents.items()},
        {names[name]: with_parents_renamed(of, names) for name, of in draft.distributions.items()},
        [
            Factor({names[name]: states for name, states in factor.domain.items()}, factor.values)
            for factor in draft.factors
        ],
        [(names[first], names[second]) for first, second in draft.bare_edges],
    )
    renamed.carry_metadata(own)
    return renamed
