"""Exact inference on each row of a table of data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.flat import incidence
from pgm_widgets.core.frozen import writable
from pgm_widgets.core.run import ForEach, Run, Script, Step
from pgm_widgets.core.threads import in_parallel, thread_count
from pgm_widgets.inference.exact._loops import row_by_row
from pgm_widgets.inference.exact._loops.row_by_row import Focus
from pgm_widgets.inference.exact.batches import BATCH, Batch, similar_rows_together
from pgm_widgets.inference.exact.condensing import as_given, condensed
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.plans import marginals_plan, model_order
from pgm_widgets.inference.exact.planning.restriction import factors_with_zeros
from pgm_widgets.models.static import DiscreteModel

# A thread takes this many rows at a time, and counts them apart.
_PIECE = 2 * BATCH
# Recoding the model pays only for more rows than this.
_FEWEST_CONDENSED = 256
# Rows that cost this much in all take some milliseconds.
_COST_PER_CALL = 1e7


@dataclass(frozen=True, eq=False)
class RowAnswers:
    """What the rows come to. An impossible row has log Z = -inf, NaN in `probs`, and no counts.

    `log_z` is log P(row) in a Bayesian network. `counts` is laid out like `model.flat.tables`,
    and holds each entry's weighted expected count. `probs` has a row of the target's marginal.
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

    A move answers one row; similar rows are taken together. `order` is an elimination order, to
    save planning it again for a model of the same structure. With a `target`, only what bears on it
    is computed: there are no counts, and `log_z` tells only whether a row is possible.
    """

    def __init__(
        self,
        model: DiscreteModel,
        codes: NDArray[np.integer[Any]],
        weights: Floats | None = None,
        *,
        counts: bool = False,
        target: str | None = None,
        order: Ints | None = None,
    ) -> None:
        self._model, self._codes = model, codes
        self._order = model_order(model) if order is None else order
        self._weights = np.ones(len(codes)) if weights is None else np.asarray(weights, float)
        self._focus = _focus(model, target)
        counts = counts and target is None
        self._log_z = np.full(len(codes), np.nan)
        self._counts = np.zeros(len(model.flat.tables) if counts else 0)
        self._probs = np.full(
            (len(codes), 0 if target is None else len(model.states(target))), np.nan
        )
        index = self._focus.target
        # Counts are of the model's own entries.
        condenses = len(codes) > _FEWEST_CONDENSED and not counts
        self._batched = condensed(model, codes, index) if condenses else as_given(model, codes)
        self._rows = similar_rows_together(
            self._batched.flat, self._order, self._batched.codes, index
        )
        self._round: Iterator[int] | None = None
        self.reach_first_loop()

    @property
    def progress(self) -> float:
        return np.count_nonzero(~np.isnan(self._log_z)) / max(1, len(self._codes))

    def script(self) -> Script:
        yield ForEach(len(self._codes), self._answer_rows, self._record)

    def result(self) -> RowAnswers:
        return RowAnswers(self._log_z.copy(), self._counts.copy(), self._probs.copy())

    def _record(self, move: int, make_move: Callable[[], None]) -> RowAnswered:
        make_move()
        row = int(self._rows[move])
        return RowAnswered(row, float(self._log_z[row]))

    def _answer_rows(self, first: int, last: int) -> int:
        """Work for some milliseconds on a round of rows, and return the move that is reached."""
        if self._round is None:
            self._round = self._answer_round(first, min(last, first + 4 * _PIECE * thread_count()))
        if (reached := next(self._round)) > first:
            self._round = None
        return reached

    def _answer_round(self, first: int, last: int) -> Iterator[int]:
        """Yield `first` at each pause, and then `last`."""
        pieces = np.split(self._rows[first:last], range(_PIECE, last - first, _PIECE))
        counts = np.zeros((len(pieces), len(self._counts)))
        unfinished = list(map(self._answer_piece, pieces, counts))
        while unfinished:
            paused = in_parallel(lambda piece: next(piece, False), unfinished)
            if unfinished := list(compress(unfinished, paused)):
                yield first
        for rows, own_counts in zip(pieces, counts, strict=True):
            # These may each need most of the memory, so they go one after another.
            for row in rows[np.isnan(self._log_z[rows])]:
                for _ in self._answer_costly_row(row, own_counts):
                    yield first
            self._counts += own_counts
        yield last

    def _answer_piece(self, piece: Ints, counts: Floats) -> Iterator[bool]:
        """Answer the rows that are not costly. Yield True at each pause."""
        flat, batched, target, work = self._model.flat, self._batched, self._focus.target, 0.0
        for start in range(0, len(piece), BATCH):
            rows = piece[start : start + BATCH]
            codes = np.ascontiguousarray(batched.codes[rows], np.int64)
            weights = self._weights[rows]
            if (batch := Batch(batched.flat, self._order, codes, target)).pays:
                log_z, probs = batch.answers()
                self._log_z[rows] = log_z
                if target >= 0:
                    self._probs[rows] = probs
                if len(ruled_out := rows[batched.ruled_out[rows]]):
                    self._log_z[ruled_out], self._probs[ruled_out] = -np.inf, np.nan
                if len(counts):
                    batch.count(log_z, weights, counts)
                if (work := work + batch.cost) > _COST_PER_CALL:
                    work = 0.0
                    yield True
                continue
            codes = np.ascontiguousarray(self._codes[rows], np.int64)
            log_z, probs, row = self._log_z[rows], self._probs[rows], 0
            while row < len(rows):
                row = row_by_row.infer_cheap_rows(
                    flat, self._order, codes, weights, log_z, counts, self._focus, probs, row,
                    _COST_PER_CALL,
                )  # fmt: skip
                self._log_z[rows], self._probs[rows] = log_z, probs
                yield True

    def _answer_costly_row(self, row: int, counts: Floats) -> Iterator[None]:
        """Plan for this row alone."""
        flat, target, counting = self._model.flat, self._focus.target, len(counts) > 0
        codes = self._codes[row].astype(np.int64)
        likelihoods = row_by_row.row_likelihoods(writable(flat.state_start), codes)
        if (plan := marginals_plan(self._model, likelihoods)) is None:
            self._log_z[row] = -np.inf
        else:
            plan.check_affordable()
            passes = Passes(flat, likelihoods, plan)
            yield from passes.pausing(counting or target >= 0, counting)
            outputs = self._weights[row], counts, target, self._probs[row]
            self._log_z[row] = row_by_row.read_row(
                flat, plan.restricted, plan.tree, passes.space, *outputs
            )
        yield


def _focus(model: DiscreteModel, target: str | None) -> Focus:
    flat = model.flat
    nothing = np.empty(0, np.int64)
    if target is None:
        return Focus(-1, nothing, nothing, np.empty(0, bool), nothing)
    parents_first = writable(model.flat_order) if model.is_directed else nothing
    return Focus(
        model.domain.index(target), *incidence(flat), factors_with_zeros(flat), parents_first
    )
