"""Exact inference on each row of a table of data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.flat import incidence
from pgm_widgets.core.run import ForEach, Run, Script, Step
from pgm_widgets.core.threads import in_parallel, thread_count
from pgm_widgets.inference.exact._loops.relevant_part import relevant_part
from pgm_widgets.inference.exact._loops.row_by_row import infer_cheap_rows, read_row
from pgm_widgets.inference.exact._loops.sieve import Sieve, Structure, positive_entries, sift
from pgm_widgets.inference.exact.batches import BATCH, Batch, similar_rows_together
from pgm_widgets.inference.exact.condensing import as_given, condensed
from pgm_widgets.inference.exact.passes import Passes
from pgm_widgets.inference.exact.planning.plans import (
    MERGE_FROM,
    improved,
    model_order,
    plan_in_order,
)
from pgm_widgets.inference.exact.planning.restriction import (
    Zeros,
    factors_with_zeros,
    prune_and_restrict,
)
from pgm_widgets.models.static import DiscreteModel

# A thread takes this many rows at a time, and counts them apart.
_PIECE = 2 * BATCH
# Recoding the model pays only for more rows than this.
_FEWEST_CONDENSED = 256
# Rows that cost this much in all take some milliseconds.
_COST_PER_CALL = 1e7
# A row, the sieve of its batch, and its place in that.
_Sifted = tuple[int, Sieve, int]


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
        self._target = index = -1 if target is None else model.domain.index(target)
        counts = counts and target is None
        self._log_z = np.full(len(codes), np.nan)
        self._counts = np.zeros(len(model.flat.tables) if counts else 0)
        self._probs = np.full(
            (len(codes), 0 if target is None else len(model.states(target))), np.nan
        )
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
        costly: list[list[_Sifted]] = [[] for _ in pieces]
        unfinished = list(map(self._answer_piece, pieces, counts, costly))
        while unfinished:
            paused = in_parallel(lambda piece: next(piece, False), unfinished)
            if unfinished := list(compress(unfinished, paused)):
                yield first
        for own_costly, own_counts in zip(costly, counts, strict=True):
            # These may each need most of the memory, so they go one after another.
            for row, sieve, place in own_costly:
                for _ in self._answer_costly_row(row, sieve, place, own_counts):
                    yield first
            self._counts += own_counts
        yield last

    def _answer_piece(self, piece: Ints, counts: Floats, costly: list[_Sifted]) -> Iterator[bool]:
        """Answer the rows, but only list those that are `costly`. Yield True at each pause."""
        batched, target, work = self._batched, self._target, 0.0
        for start in range(0, len(piece), BATCH):
            rows = piece[start : start + BATCH]
            codes = np.ascontiguousarray(batched.codes[rows], np.int64)
            if (batch := Batch(batched.flat, self._order, codes, target)).pays:
                log_z, probs = batch.answers()
                self._log_z[rows] = log_z
                if target >= 0:
                    self._probs[rows] = probs
                if len(ruled_out := rows[batched.ruled_out[rows]]):
                    self._log_z[ruled_out], self._probs[ruled_out] = -np.inf, np.nan
                if len(counts):
                    batch.count(log_z, self._weights[rows], counts)
                if (work := work + batch.cost) > _COST_PER_CALL:
                    work = 0.0
                    yield True
            else:
                yield from self._answer_one_by_one(rows, counts, costly)

    def _answer_one_by_one(
        self, rows: Ints, counts: Floats, costly: list[_Sifted]
    ) -> Iterator[bool]:
        flat, structure, target = self._model.flat, _structure(self._model), self._target
        sieve = sift(flat, structure, np.ascontiguousarray(self._codes[rows], np.int64), target)
        weights, log_z, probs, done = self._weights[rows], self._log_z[rows], self._probs[rows], 0
        while done < len(rows):
            done = infer_cheap_rows(
                flat, structure, self._order, target, sieve, weights, log_z, counts, probs, done,
                _COST_PER_CALL,
            )  # fmt: skip
            self._log_z[rows], self._probs[rows] = log_z, probs
            yield True
        passed_over = np.flatnonzero(np.isnan(log_z)).tolist()
        costly += [(rows[place], sieve, place) for place in passed_over]

    def _answer_costly_row(
        self, row: int, sieve: Sieve, place: int, counts: Floats
    ) -> Iterator[None]:
        """Plan for this row alone."""
        structure, counting = _structure(self._model), len(counts) > 0
        flat, likelihoods, target, factors = relevant_part(
            self._model.flat, structure, self._order, self._target, sieve, place
        )
        # The sieve stops early, and rules out no state by a large table.
        has_zero = structure.is_listed[factors] | structure.is_looked_up[factors]
        zeros = Zeros(*incidence(flat), has_zero, np.ones_like(likelihoods))
        shape = prune_and_restrict(flat, zeros, likelihoods)
        if not shape.cardinalities.all():
            self._log_z[row] = -np.inf
        else:
            order = np.arange(len(shape.cardinalities))
            plan = improved(plan_in_order(shape, 0 * order, order, MERGE_FROM), MERGE_FROM)
            plan.check_affordable()
            passes = Passes(flat, likelihoods, plan)
            yield from passes.pausing(counting or target >= 0, counting)
            outputs = self._weights[row], counts, target, self._probs[row]
            self._log_z[row] = read_row(flat, shape, plan.tree, passes.space, *outputs)
        yield


def _structure(model: DiscreteModel) -> Structure:
    def make() -> Structure:
        has_zero = factors_with_zeros(flat := model.flat)
        first, positive = positive_entries(flat, has_zero)
        # A constant has no variable at which it could be looked up.
        is_looked_up = has_zero & (np.diff(first) == 0) & (np.diff(flat.scope_start) > 0)
        is_listed, order = has_zero & ~is_looked_up, model.flat_order
        return Structure(
            *incidence(flat), is_listed, is_looked_up, first, positive, order, model.is_directed
        )

    return model.plans.get("structure for sifting", make)
