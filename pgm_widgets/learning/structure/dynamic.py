"""Learning the arcs of a dynamic network: two ordinary searches, and then one fit.

The likelihood is a product over the first steps and over the pairs of steps that follow each other
in a sequence. So the first step's network is learnt from a row per sequence, and the other arcs
from a row per pair, in which no arc may lead to the earlier step.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pgm_widgets.core.arguments import (
    FILE_OPTIONS,
    Options,
    listed,
    options_given,
    split,
    suggests_options,
)
from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.domain import Domain
from pgm_widgets.core.errors import DataError, SettingError, TooLarge
from pgm_widgets.core.run import Pausing, Run, Script
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.reading.cells import Roles
from pgm_widgets.inference.temporal.reading.layout import may_place
from pgm_widgets.io.data import Dataset, read_frame
from pgm_widgets.io.data.dataset import MISSING
from pgm_widgets.io.data.reader import Bins, StatesByName
from pgm_widgets.learning.fitting import FIT_OPTIONS, FitOptions
from pgm_widgets.learning.results import Fitted, Learned
from pgm_widgets.learning.structure.constraints import CONSTRAINT_OPTIONS
from pgm_widgets.learning.structure.dynamic_constraints import by_network
from pgm_widgets.learning.structure.equivalence import Arc, EquivalenceClass
from pgm_widgets.learning.structure.filling import smoothed
from pgm_widgets.learning.structure.hill_climb import HillClimb
from pgm_widgets.learning.structure.learn import read_task, start_task
from pgm_widgets.learning.structure.scores import SCORE_OPTIONS
from pgm_widgets.learning.structure.search import Search
from pgm_widgets.learning.structure.task import start_tables
from pgm_widgets.learning.temporal.fitting import sequences_to_fit, start_fit
from pgm_widgets.models.base import counted
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.temporal.base import at, split_step
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet

_PANEL_OPTIONS = ("sequences", "time", "weights", "bins", "states")
_SEARCH_OPTIONS = ("score", "search", "max_parents", *SCORE_OPTIONS, *CONSTRAINT_OPTIONS)
_FEW_SEQUENCES = 30
_TOO_WIDE = "With gaps, a step is too wide for Baum-Welch, and for the likelihood."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LearnedOverTime(Fitted):
    """A fitted `DynamicBayesNet` whose arcs were learnt too.

    `equivalence_class` tells which arcs within a step could as well point the other way.
    """

    search: str
    equivalence_class: EquivalenceClass

    def __repr__(self) -> str:
        steps = [split_step(parent)[1] for parent, _ in self.model.edges]
        lines = [
            f"Learnt by {self.search}: {counted(steps.count('t-1'), 'arc')} from the step before, "
            f"{steps.count('t')} within a step, and {steps.count('0')} in the first step"
        ]
        if free := len(self.equivalence_class.undirected):
            lines.append(f"The data cannot orient {free} of them: see .equivalence_class")
        return "\n  ".join([*lines, super().__repr__()])


@suggests_options
def learn_dynamic_structure(
    data: Any,
    score: str = "bic",
    search: Search | None = None,
    *,
    sequences: str | None = None,
    time: str | None = None,
    required: Iterable[Arc] | None = None,
    forbidden: Iterable[Arc] | None = None,
    tiers: Iterable[Any] | None = None,
    max_parents: int | None = None,
    sample_size: float = 1.0,
    arc_prior: Any = None,
    prior: Any = None,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
    columns: Iterable[str] | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    max_iterations: int = 500,
    tolerance: float | None = None,
    seed: int | None = 0,
    executor: Any = None,
) -> LearnedOverTime:
    """Search a panel for the `DynamicBayesNet` of highest score, and fit its tables.

    score = sum over variables v of s(v[0] | its parents) + s(v[t] | its parents at t and t-1).
    See Friedman, Murphy and Russell (1998), "Learning the structure of dynamic probabilistic
    networks".

    - `sequences`, `time`: the columns that tell the sequences apart, and order their rows.
    - `required`, `forbidden`, `arc_prior`: arcs such as ("A[t-1]", "B[t]"). Between plain names,
      a required arc is within each step, and the others are at any lag. `tiers` order the
      variables within a step.
    - The others: as for `learn_structure`, but `weights` are those of whole sequences.

    >>> panel = {"id": [1] * 6 + [2] * 6, "Light": ["on", "off"] * 3 + ["off", "on"] * 3}
    >>> learn_dynamic_structure(panel, sequences="id").model.edges
    (('Light[t-1]', 'Light[t]'),)
    """
    options = options_given(learn_dynamic_structure, locals())
    return DynamicSearchRun(data, options | {"score": score, "search": search}).finish()


class DynamicSearchRun(Run[Any]):
    """The moves are those of the search on pairs of steps, whose graph is the result meanwhile."""

    def __init__(self, data: Any, options: Options) -> None:
        groups = _PANEL_OPTIONS, (*FILE_OPTIONS, "columns"), _SEARCH_OPTIONS, FIT_OPTIONS
        reading, opening, searching, self._fitting = split(options, *groups)
        self.panel = panel = _read_panel(data, reading, opening)
        searching |= {name: value for name, value in self._fitting.items() if name != "prior"}
        self._first, later = by_network(panel.model.domain, searching)
        self._pairs = _rows(panel, np.flatnonzero(~panel.first[:-1]), {"t-1": 1, "t": 0})
        if not len(self._pairs):
            raise DataError(
                "No sequence has findings at two steps in a row, so no arc can be learnt."
            )
        self._search = _search_pairs(self._pairs, later)
        self._outcome: LearnedOverTime | None = None

    def script(self) -> Script:
        moves = yield from self._search.as_part()
        panel, fitting = self.panel, self._fitting
        beginnings = _rows(panel, panel.bounds[:-1], {"0": 0})
        start = yield from _search_beginnings(beginnings, self._first).quietly()

        # With gaps, Baum-Welch goes on from the searches' tables, and could never leave a 0 there.
        nets = (smoothed(found.model, found.counts) for found in (start, moves))
        model = _joined(panel.model.domain, *nets)
        try:
            fitted = yield from start_fit(model, replace(panel, model=model), fitting).quietly()
        except TooLarge:
            parts = (start.model, beginnings), (moves.model, self._pairs)
            fitted = yield from _fit_by_pairs(panel, *parts, fitting)
        note = fitted.note
        if beginnings.total < _FEW_SEQUENCES:
            note += f" The first step's tables rest on {counted(len(beginnings), 'row')} alone."
        self._outcome = LearnedOverTime(
            **vars(replace(fitted, note=note, converged=fitted.converged and moves.converged)),
            search=moves.search,
            equivalence_class=_joint_class(model, start, moves),
        )

    def result(self) -> LearnedOverTime | Learned:
        return self._outcome or self._search.result()


def _read_panel(data: Any, reading: Options, opening: dict[str, Any]) -> Observations:
    """The variables are the chosen columns, or all that do not place or weigh the rows."""
    if not isinstance(reading.get("sequences"), str | None):
        raise SettingError("sequences= takes the name of the column that tells them apart.")
    names = (reading.get(role) for role in ("sequences", "time", "weights"))
    roles = Roles(*(name if isinstance(name, str) else None for name in names))
    chosen = list(map(str, listed("columns", opening.pop("columns", None))))
    frame = read_frame(data, [*chosen, *roles.named.values()], **opening)
    variables = chosen or [
        str(name) for name, cells in frame.items() if not may_place(str(name), cells, roles)
    ]
    if not variables:
        raise DataError("No column is left to be a variable. Name them in columns=[...].")
    return sequences_to_fit(DynamicBayesNet(dict.fromkeys(variables, ())), frame, reading)


def _rows(panel: Observations, steps: Ints, lags: Mapping[str, int]) -> Dataset:
    """A row for each of `steps`, with a column for each variable at each lag.

    Rows in which a whole step is missing say nothing of the arcs, and are left out.
    """
    domain = panel.model.domain
    for lag in lags.values():
        steps = steps[panel.has_finding[steps - lag]]
    states, columns = {}, []
    for step, lag in lags.items():
        for name in domain:
            track, states[at(name, step)] = panel.track(name), domain[name]
            codes = track.codes[steps - lag]
            columns.append(np.where(codes < track.missing, codes, MISSING))
    return Dataset(Domain.of(states), np.transpose(columns), panel.step_weights[steps])


def _search_pairs(pairs: Dataset, options: Options) -> Run[Learned]:
    task, rows = read_task(pairs, options)
    count, allowed = len(pairs.domain) // 2, task.constraints.allowed.copy()
    allowed[count:, :count] = False
    # Arcs within the earlier step are no part of the answer. But they do help to fill its gaps.
    if rows.is_complete:
        allowed[:count, :count] = False
    task = replace(task, constraints=replace(task.constraints, allowed=allowed))
    return start_task(task, rows)


def _search_beginnings(beginnings: Dataset, options: Options) -> Run[Learned]:
    if len(beginnings) > 1:
        return start_task(*read_task(beginnings, options))
    # One row, or none, is no evidence for an arc. On a made-up row, only the required ones stay.
    row = Dataset(beginnings.domain, np.zeros((1, len(beginnings.domain)), np.int16), np.ones(1))
    plain = {name: options[name] for name in CONSTRAINT_OPTIONS}
    return start_task(*read_task(row, plain | {"search": HillClimb()}))


def _joined(domain: Domain, start: BayesNet, moves: BayesNet) -> DynamicBayesNet:
    nets = {at(name, step): net for name in domain for step, net in (("0", start), ("t", moves))}
    parents = {node: net.parents(node) for node, net in nets.items()}
    return DynamicBayesNet(domain, parents, {node: net.table(node) for node, net in nets.items()})


def _fit_by_pairs(
    panel: Observations,
    start: tuple[BayesNet, Dataset],
    moves: tuple[BayesNet, Dataset],
    fitting: Options,
) -> Pausing[Fitted]:
    """For a step too wide for Baum-Welch: fill each pair's gaps from that pair alone."""
    options = FitOptions(**fitting)
    fits = []
    for net, rows in start, moves:
        run = start_tables(BayesNet(net.domain, arcs=net.arcs), rows, options)
        fits.append((yield from run.quietly()))
    model = _joined(panel.model.domain, *(each.model for each in fits))
    counts = {**fits[0].counts, **fits[1].counts}
    return Fitted(
        model,
        np.nan,
        "EM on pairs of steps",
        converged=all(each.converged for each in fits),
        columns=panel.columns,
        note=" ".join([_TOO_WIDE, *panel.remarks]),
        counts={family: counts[family] for family in model.families},
        prior=options.prior,
    )


def _joint_class(model: DynamicBayesNet, *searches: Learned) -> EquivalenceClass:
    free = {frozenset(edge) for found in searches for edge in found.equivalence_class.undirected}
    return EquivalenceClass(
        tuple(arc for arc in model.edges if frozenset(arc) not in free),
        tuple(arc for arc in model.edges if frozenset(arc) in free),
    )
