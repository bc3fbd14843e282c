"""Exact inference on each row of a table of data."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pgm_widgets.core.run import CHUNK_SECONDS, Run, Step
from pgm_widgets.inference.exact.passes import Passes, check_affordable
from pgm_widgets.inference.exact.plans import marginals_plan, model_order
from pgm_widgets.kernels import passes, rows
from pgm_widgets.kernels.arrays import Floats, Ints
from pgm_widgets.models.base import DiscreteModel

_COST_PER_SECOND = 1e9


@dataclass(frozen=True, eq=False)
class RowAnswers:
    """What the rows come to. An impossible row has log Z = -inf, NaN in `probs`, and no counts.

    `log_z` is log P(row) in a Bayesian network. `counts` is laid out like `model.flat.tables`,
    and holds each entry's weighted expected count. `probs` has the targets' marginals end to end.
    """

    log_z: Floats
    counts: Floats
    probs: Floats


@dataclass(frozen=True)
class RowAnswered(Step):
    row: int
    log_z: float


class RowsRun(Run[RowAnswers]):
    """`codes` has a row of state indices per case, with -1 where a cell is missing.

    A move answers one row. `order` is an elimination order, to save planning it again for a model
    of the same structure.
    """

    def __init__(
        self,
        model: DiscreteModel,
        codes: Ints,
        weights: Floats | None = None,
        *,
        counts: bool = False,
        targets: Sequence[str] = (),
        order: Ints | None = None,
    ) -> None:
        self._model, self._row = model, 0
        self._order = model_order(model) if order is None else order
        self._codes = np.require(codes, np.int64, "CW")
        self._weights = np.require(np.ones(len(codes)) if weights is None else weights, float, "CW")
        start, chosen = model.domain.state_start, map(model.domain.index, targets)
        self._states = np.array(
            [s for v in chosen for s in range(start[v], start[v + 1])], np.int64
        )
        self._goal = passes.MARGINALS if targets else passes.MESSAGES
        if counts:
            self._goal = passes.FACTOR_BELIEFS
        self._log_z = np.full(len(codes), np.nan)
        self._counts = np.zeros(len(model.flat.tables) if counts else 0)
        self._probs = np.full((len(codes), len(self._states)), np.nan)
        self._costly: Passes | None = None

    @property
    def done(self) -> bool:
        return self._row == len(self._codes)

    @property
    def progress(self) -> float:
        return self._row / max(1, len(self._codes))

    def step(self) -> RowAnswered | None:
        if self.done:
            return None
        self.advance(1)
        return RowAnswered(self._row - 1, float(self._log_z[self._row - 1]))

    def advance(self, moves: int) -> None:
        end = min(self._row + moves, len(self._codes))
        while self._row < end:
            self._work(end, CHUNK_SECONDS)

    def work(self, seconds: float = CHUNK_SECONDS) -> None:
        self._work(len(self._codes), seconds)

    def result(self) -> RowAnswers:
        return RowAnswers(self._log_z.copy(), self._counts.copy(), self._probs.copy())

    def _work(self, end: int, seconds: float) -> None:
        flat = self._model.flat
        if self._costly is None:
            self._row, costly = rows.infer_cheap_rows(
                flat,
                self._order,
                self._goal,
                self._codes[:end],
                self._weights,
                self._log_z,
                self._counts,
                self._states,
                self._probs,
                self._row,
                max(1.0, seconds * _COST_PER_SECOND),
            )
            if costly:
                self._plan_costly_row()
            return
        run, row = self._costly, self._row
        run.advance(seconds=max(seconds, 1e-9))
        if run.done:
            outputs = self._weights[row], self._counts, self._states, self._probs[row]
            plan = run.plan
            self._log_z[row] = rows.read_row(flat, plan.restricted, plan.tree, run.space, *outputs)
            self._costly, self._row = None, row + 1

    def _plan_costly_row(self) -> None:
        likelihoods = rows.row_likelihoods(self._model.flat.state_start, self._codes[self._row])
        plan = marginals_plan(self._model, likelihoods)
        if plan is None:
            self._log_z[self._row] = -np.inf
            self._row += 1
            return
        check_affordable(plan, None)
        self._costly = Passes(self._model.flat, likelihoods, plan, self._goal)
