"""A model as graph cuts need it: logs by variable and by edge, with labels that line up."""

from typing import Any, NamedTuple

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.domain import Domain
from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.flat import scope_of
from pgm_widgets.inference.cuts._loops.network import Terms, orient
from pgm_widgets.inference.engine import Query
from pgm_widgets.models.grids import Grid
from pgm_widgets.models.static import DiscreteModel

# Logs this close are equal: rounding alone must not make an edge of independent variables repel.
_ROUNDING = 1e-12


class Energy(NamedTuple):
    """The log score of some labels is `constant` plus the sum of their `terms`.

    Label j of variable v is its state `positions[v, j]`, or its state j without `positions`.
    """

    terms: Terms
    constant: float = 0.0
    positions: Ints | None = None

    @property
    def label_count(self) -> int:
        return self.terms.own.shape[1]

    def given(self, query: Query) -> Terms:
        """The terms, with the evidence among the variables' own."""
        if not query.evidence:
            return self.terms
        with np.errstate(divide="ignore"):
            logs = np.log(query.likelihoods())
        if self.positions is not None:
            logs = logs[query.model.flat.state_start[:-1, None] + self.positions]
        return self.terms._replace(own=self.terms.own + logs.reshape(self.terms.own.shape))

    def states_of(self, labels: Any) -> Any:
        if self.positions is None:
            return labels
        return self.positions[np.arange(len(labels)), labels]

    def labels_of(self, states: Ints) -> Ints:
        return states if self.positions is None else (self.positions == states[:, None]).argmax(1)


def energy_of(model: DiscreteModel) -> Energy | str:
    """The model's energy, or else a sentence that says why cuts cannot minimise it."""

    def make() -> Energy | str:
        try:
            with np.errstate(divide="ignore", invalid="ignore"):
                if isinstance(model, Grid) and len(model.cell_states) > 1:
                    energy = _of_grid(model)
                else:
                    energy = _of_factors(model)
                return (_attractive if energy.label_count == 2 else _metric)(energy, model.domain)
        except ModelError as refusal:
            return str(refusal)

    return model.plans.get("energy", make)


def _of_grid(grid: Grid) -> Energy:
    """The same as `_of_factors`, without a table for every edge."""
    grid.require_complete()
    count, (first, second) = len(grid.cell_states), grid.edge_ends(np.uint32)
    tables = np.log(np.asarray(grid.pairwise))[None] if len(first) else np.empty((0, count, count))
    own = np.log(grid.unary.reshape(-1, count), order="C")
    return Energy(Terms(own, first, second, np.zeros(len(first), np.uint32), tables))


def _of_factors(model: DiscreteModel) -> Energy:
    flat, names = model.flat, model.variables
    arities = np.diff(flat.scope_start)
    if model.has_auxiliaries:
        raise ModelError("GraphCut cannot maximise over the parents of a large noisy node.")
    if arities.max(initial=0) > 2:
        scope = [names[variable] for variable in scope_of(flat, int((arities > 2).argmax()))]
        raise ModelError(
            f"GraphCut takes factors of one or two variables, and one joins {listing(scope)}."
        )
    positions, logs = _lined_up(model.domain), np.log(flat.tables)
    single, pairs = np.flatnonzero(arities == 1), np.flatnonzero(arities == 2)
    own, variables = np.zeros(positions.shape), flat.scopes[flat.scope_start[single]]
    np.add.at(own, variables, logs[flat.table_start[single, None] + positions[variables]])

    # Only the product of the factors on one pair need be attractive.
    left, right = flat.scopes[flat.scope_start[pairs]], flat.scopes[flat.scope_start[pairs] + 1]
    rows = flat.table_start[pairs, None] + positions[left] * flat.cardinalities[right, None]
    tables = logs[rows[:, :, None] + positions[right][:, None]]
    tables[left > right] = tables[left > right].swapaxes(1, 2)
    keys = np.minimum(left, right) * len(names) + np.maximum(left, right)
    order = keys.argsort(kind="stable")
    begins = np.flatnonzero(np.diff(keys[order], prepend=-1))
    first, second = np.array(np.divmod(keys[order[begins]], max(len(names), 1)), np.uint32)
    tables = np.add.reduceat(tables[order], begins)
    terms = Terms(own, first, second, np.arange(len(first), dtype=np.uint32), tables)
    return Energy(terms, float(logs[flat.table_start[arities == 0]].sum()), positions)


def _lined_up(domain: Domain) -> Ints:
    """Two states line up in order, and more by name. A lone state stands for both labels."""
    if domain.cardinalities.max(initial=0) <= 2:
        return np.minimum([0, 1], domain.cardinalities[:, None] - 1)
    labels, places = domain.states[0], {}
    for states in dict.fromkeys(domain.states):
        if set(states) != set(labels):
            raise ModelError(
                "With more than two states, GraphCut needs all variables to have the same ones. "
                f"{domain.names[0]} and {domain.names[domain.states.index(states)]} do not."
            )
        places[states] = [states.index(label) for label in labels]
    return np.array([places[states] for states in domain.states])


def _attractive(energy: Energy, domain: Domain) -> Energy:
    """The energy with some variables' two labels swapped, so that every edge is attractive."""
    own, first, second, table, tables = energy.terms
    leaning = tables[:, 0, 0] + tables[:, 1, 1] - (tables[:, 0, 1] + tables[:, 1, 0])
    if not (leaning < -_ROUNDING).any():
        return energy
    # The attractive edges go first, so that the one to blame is repulsive.
    repels = leaning[table] < -_ROUNDING
    order = np.append(np.flatnonzero(leaning[table] > _ROUNDING), np.flatnonzero(repels))
    leader = np.arange(2 * len(domain))
    if (failed := orient(first[order], second[order], repels[order].astype(np.int64), leader)) >= 0:
        raise ModelError(
            f"GraphCut needs attractive edges, and {_edge(energy, domain, order[failed])} is "
            "repulsive: its table has f(0, 0) f(1, 1) < f(0, 1) f(1, 0). No reordering of states "
            "mends that, since it lies on a cycle with an odd number of such edges."
        )
    swap, variables = leader.reshape(-1, 2) % 2, np.arange(len(domain))[:, None]
    tables = tables[table[:, None, None], swap[first][:, :, None], swap[second][:, None]]
    terms = Terms(
        own[variables, swap], first, second, np.arange(len(first), dtype=np.uint32), tables
    )
    positions = swap if energy.positions is None else energy.positions[variables, swap]
    return Energy(terms, energy.constant, positions)


def _metric(energy: Energy, domain: Domain) -> Energy:
    """Check that every edge is attractive in every expansion, as those with metric costs are."""
    tables = energy.terms.tables
    for offered in range(tables.shape[1]):
        direct = tables + tables[:, offered, offered, None, None]
        detour = tables[:, :, offered, None] + tables[:, None, offered]
        if (wrong := direct < detour - _ROUNDING).any():
            table, row, column = np.unravel_index(wrong.argmax(), wrong.shape)
            edge = _edge(energy, domain, int((energy.terms.table == table).argmax()))
            a, b, c = (domain.states[0][label] for label in (row, column, offered))
            raise ModelError(
                f"With more than two states, GraphCut needs costs that obey the triangle "
                f"inequality, and those of {edge} do not: its table has "
                f"f({a}, {b}) f({c}, {c}) < f({a}, {c}) f({c}, {b})."
            )
    return energy


def _edge(energy: Energy, domain: Domain, edge: int) -> str:
    return f"{domain.names[energy.terms.first[edge]]} -- {domain.names[energy.terms.second[edge]]}"
