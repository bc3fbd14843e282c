"""What a saved file loses: what its format has no place for, and what peers will not read.

The peers are pyAgrum 3.3, pgmpy 1.1 and bnlearn 5.1. The writers avoid what they can, and what is
left here is right by the format's specification.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import compress
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import listing
from pgm_widgets.io.formats.catalog import Format
from pgm_widgets.io.formats.hugin import HAZARDS
from pgm_widgets.models.base import Model
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.rules import Rule
from pgm_widgets.models.static import DiscreteModel

if TYPE_CHECKING:
    from pgm_widgets.io.document import Document

# A peer, what it cannot read, and the variables concerned.
Trouble = tuple[str, str, list[str]]
_ONLY_DISCRETE = {"hugin": "pyAgrum, pgmpy and bnlearn", "xdsl": "pyAgrum and pgmpy"}


def losses(form: Format, document: "Document", text: str) -> Iterator[str]:
    """Sentences on what is lost where `document` is saved as `text`."""
    model, evidence = document.model, document.evidence
    vague = [name for name, finding in evidence.items() if not isinstance(finding, str)]
    held: dict[str, tuple[object, str]] = {
        "title": (model.meta.title, "the title"),
        "comment": (model.meta.comment, "the comment"),
        "positions": (model.meta.positions, "positions"),
        "titles": (model.meta.titles, "the variables' titles"),
        "comments": (model.meta.comments, "the variables' comments"),
        "findings": (evidence, f"the findings on {listing(evidence)}"),
        "cases": (document.cases, "the named cases"),
        "steps": (document.steps, "the number of steps"),
        "times": (document.times, "the labels of the steps"),
        "soft": (vague and "findings" in form.keeps, f"the uncertain findings on {listing(vague)}"),
        "engine": (document.engine is not None, "the engine"),
        "task": (document.task != "marginals", "the task"),
        "interventions": (document.interventions, "the interventions"),
        "roles": (model.meta.roles, "the exposure, outcome and adjusted variables"),
        "fit": (model.fitted_without, f"the fit's lack of data on {listing(model.fitted_without)}"),
    }
    if isinstance(model, BayesNet):
        has_states = any(model.domain.states) or bool(model.continuous)
        held["unobserved"] = (
            model.unobserved,
            f"the marks on {listing(model.unobserved)} (unobserved)",
        )
        held["numbers"] = has_states and not form.has_numbers, "the states and tables"
    if lost := [words for key, (has, words) in held.items() if has and key not in form.keeps]:
        yield f"{form.name} has no place for {listing(lost, 'or', most=20)}."
    if "rules" not in form.keeps and (net := cast(BayesNet, model)).is_directed:
        ruled = [name for name in net.variables if isinstance(net.cpd(name), Rule)]
        if ruled:
            yield f"Written as full tables, in place of their rules: {listing(ruled)}."
    if form.family or (model.is_decision_problem and form.module != "xmlbif"):
        return  # No peer reads a family's format, or decisions from any other.
    if model.continuous:
        if peers := _ONLY_DISCRETE.get(form.module):
            nodes = listing(model.continuous)
            yield f"{peers} will refuse or misread it, for the continuous {nodes}."
        return
    causes: dict[str, list[str]] = {}
    for peer, cause, names in _TROUBLES[form.module](model, text) if form.has_numbers else ():
        if names:
            causes.setdefault(peer, []).append(cause.format(listing(names)))
    for peer, why in causes.items():
        yield f"{peer} will refuse or misread it, for {listing(why)}."


def _with_names(net: BayesNet, pattern: str) -> list[str]:
    """The variables that have `pattern` in their name or in a state's."""
    search, by_states = re.compile(pattern).search, set(_with_states(net, pattern))
    return [name for name in net.variables if name in by_states or search(name)]


def _with_states(net: BayesNet, pattern: str) -> list[str]:
    search, domain = re.compile(pattern).search, net.domain
    found = {states for states in set(domain.states) if any(map(search, states))}
    return list(compress(domain.names, map(found.__contains__, domain.states)))


def _single_states(net: DiscreteModel, *peers: str) -> Iterator[Trouble]:
    names = list(compress(net.variables, net.domain.cardinalities == 1))
    return ((peer, "the single state of {}", names) for peer in peers)


def _first_parent_fastest(net: BayesNet) -> Trouble:
    def is_lopsided(table: Floats) -> bool:
        backwards = table.transpose(*range(table.ndim - 2, -1, -1), -1)
        return backwards.tobytes() != table.tobytes()

    children = (name for name in net.variables if len(net.parents(name)) > 1)
    names = [name for name in children if is_lopsided(net.table(name))]
    return "pyAgrum", "the order of the parents of {}", names


def _bif(net: BayesNet, text: str) -> Iterator[Trouble]:
    yield "pyAgrum", "the letters outside ASCII in {}", _with_names(net, r"[^\W\0-\x7f]")
    yield from _single_states(net, "pyAgrum", "bnlearn")


def _xmlbif(net: BayesNet, text: str) -> Iterator[Trouble]:
    yield "pyAgrum", "the white space in {}", _with_names(net, r"[\t\n\r]|  ")


def _hugin(net: BayesNet, text: str) -> Iterator[Trouble]:
    # No peer undoes an escape.
    escaped = rf"{HAZARDS}|[\\\t\n\r]"
    unread = {"pyAgrum": r"[^\0-\x7f]", "pgmpy": r"[^!-~]|[(),]|//", "bnlearn": r"[)%]"}
    for peer, pattern in unread.items():
        yield peer, "the characters in the states of {}", _with_states(net, f"{escaped}|{pattern}")
    yield from _single_states(net, "pyAgrum", "bnlearn")


def _xdsl(model: Model, text: str) -> Iterator[Trouble]:
    if model.over_time:
        for peer in "pyAgrum", "pgmpy":
            yield peer, "the steps in time", list(model.variables)
        return
    net = cast(BayesNet, model)
    yield _first_parent_fastest(net)
    # It names each variable by its title.
    titles = {name: net.meta.titles.get(name, name) for name in net.variables}
    uses = Counter(titles.values())
    yield "pyAgrum", "the equal titles of {}", [name for name in titles if uses[titles[name]] > 1]
    ruled = re.findall(r'<(?:noisymax|deterministic) id="(.*?)"', text)
    for peer in "pyAgrum", "pgmpy":
        yield peer, "the rule of {}", ruled


def _uai(model: DiscreteModel, text: str) -> Iterator[Trouble]:
    yield from _single_states(model, "pyAgrum")
    if model.is_directed:
        yield _first_parent_fastest(cast(BayesNet, model))
        children = [name for name in model.variables if model.parents(name)]
        yield "pgmpy", "the order of the tables of {}", children
        yield from _single_states(model, "pgmpy")
        return
    factors = {f"factor({', '.join(factor.variables)})": factor for factor in model.factors}
    # pyAgrum orders a factor's variables in its own way, whatever the scope says.
    tables = {title: factor.values for title, factor in factors.items()}
    lopsided = [title for title, table in tables.items() if not _is_symmetric(table)]
    yield "pyAgrum", "the order of the variables in {}", lopsided
    uses = Counter(frozenset(factor.variables) for factor in model.factors)
    repeated = [title for title, factor in factors.items() if uses[frozenset(factor.variables)] > 1]
    yield "pyAgrum", "a second factor on the variables of {}", repeated
    joined = set[str]().union(*(scope for scope in uses if len(scope) > 1))
    isolated = [name for name in model.variables if name not in joined]
    yield "pgmpy", "the lack of an edge at {}", isolated
    yield "pyAgrum", "the constant {}", [title for title in tables if not tables[title].ndim]
    yield "pgmpy", "the constant {}", [title for title in tables if tables[title].size == 1]


def _is_symmetric(table: Floats) -> bool:
    return all(np.array_equal(table, table.swapaxes(0, axis)) for axis in range(1, table.ndim))


_TROUBLES: dict[str, Callable[[Any, str], Iterator[Trouble]]] = {
    "bif": _bif,
    "xmlbif": _xmlbif,
    "hugin": _hugin,
    "xdsl": _xdsl,
    "uai": _uai,
}
