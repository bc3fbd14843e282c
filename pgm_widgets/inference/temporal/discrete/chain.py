"""The arrays of forward-backward and of Viterbi on a single hidden chain, as in an HMM.

Each verb takes the steps from `start` to `stop`, by its namesake in _loops/chain.py.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.memory import ALWAYS_AFFORDABLE, check_memory
from pgm_widgets.inference.temporal._loops import chain
from pgm_widgets.inference.temporal._loops.chain import FLOOR, HEADROOM, TILE, Codes
from pgm_widgets.inference.temporal._loops.scaling import exponentiate_rows
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.results import Kind
from pgm_widgets.inference.temporal.two_passes import block_length
from pgm_widgets.models.temporal.base import at
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet
from pgm_widgets.models.temporal.emissions.base import Emission

# Kernels are compiled anew for each number of states up to this, for this many steps or more.
_UNROLLED_STATES, _UNROLLED_STEPS = 12, 4000
# Tables other than the model's are those of EM, which passes over the steps again and again.
_USUAL_ITERATIONS = 10
# Likelihoods that are worked out step by step should stay in the processor's cache.
_BLOCK_ENTRIES = 2**15
_EACH_ROW = np.arange(_BLOCK_ENTRIES, dtype=np.int32)


class ChainTables(NamedTuple):
    """A chain's numbers as the kernels take them: as logs for Viterbi, and else as they are.

    `table(family)` gives the model's own. If a lone leaf is all that is emitted, `by_code` has a
    row of likelihoods for each of its states, and one for no finding.
    """

    initial: Floats
    transition: Floats
    reverse: Floats
    by_code: Floats | None
    table: Callable[[str], Floats]
    emission: Emission | None


def chain_tables(
    model: DynamicBayesNet,
    table: Callable[[str], Floats],
    emission: Emission | None,
    in_logs: bool = False,
) -> ChainTables:
    """`model` gives the structure alone, so that Baum-Welch need not make one for each E-step."""
    hidden, by_code = cast(str, model.chain_variable), None
    initial, transition = table(at(hidden, 0)), table(at(hidden, "t"))
    if in_logs:
        initial, transition = _log(initial), _log(transition)
    size = len(initial)
    tiled = np.zeros((2, size, size + -size % TILE))
    tiled[0, :, :size], tiled[1, :, :size] = transition, transition.T
    if emission is None and len(model.leaves) == 1:
        leaf = table(at(model.leaves[0], "t"))
        by_code = np.ones((leaf.shape[1] + 1, size))
        by_code[:-1] = leaf.T
        by_code = _read_only(_log(by_code) if in_logs else _floored(by_code))
    _read_only(tiled)
    return ChainTables(_read_only(initial.copy()), tiled[0], tiled[1], by_code, table, emission)


class _Chain:
    """A chain's tables, which are the model's unless others are given, and a query's findings."""

    _in_logs = False

    def __init__(
        self, observations: Observations, hidden: str, tables: ChainTables | None = None
    ) -> None:
        self.observations, self._hidden = observations, hidden
        model = self._model = cast(DynamicBayesNet, observations.model)
        passes = 1 if tables is None else _USUAL_ITERATIONS
        if tables is None:
            numbers = model.template.table, model.numeric_emission, self._in_logs
            tables = model.plans.get(
                ("chain", self._in_logs), partial(chain_tables, model, *numbers)
            )
        steps, size, tracks = observations.steps, len(tables.initial), observations.tracks
        if (needs := steps * (16 + size * (2 if self._in_logs else 16))) > ALWAYS_AFFORDABLE:
            check_memory(f"{steps:,} steps of {size:,} states", needs)
        self._size, self._tables = size, tables
        unrolls = size <= _UNROLLED_STATES and steps * passes >= _UNROLLED_STEPS
        self._unroll = (0,) * size if unrolls else ()
        self._looks_up = len(tracks) == 1 and observations.values is None
        # For each variable with findings: its codes, and each code's likelihood by hidden state.
        self._sources = [(track.codes, self._by_code(name)) for name, track in tracks.items()]
        self._carried = np.zeros(size + TILE)
        # The products that one step of one pass takes, and the most steps for one call.
        self.step_cost = size * (size + (len(model.emitted) or 1))
        self.block = block_length(self.step_cost / 8)
        if not self._looks_up:
            self.block = min(self.block, _BLOCK_ENTRIES // size or 1)

    def _by_code(self, variable: str) -> Floats:
        track, usual = self.observations.tracks[variable], self._tables.by_code
        if (
            self._looks_up
            and usual is not None
            and variable != self._hidden
            and not track.others[1:]
        ):
            return usual
        table = track.through(self._emission(variable))
        return _read_only(_floored(table) if self._looks_up and not self._in_logs else _log(table))

    def _emission(self, variable: str) -> Floats:
        if variable == self._hidden:
            return np.eye(self._size)
        return self._tables.table(at(variable, "t"))

    def _likelihoods(self, steps: slice) -> tuple[Floats, Codes, Floats | float]:
        """A table, the row of it for each step, and the logs of what was scaled out."""
        if self._looks_up:
            codes, table = self._sources[0]
            return table, codes[steps], 0.0
        count, observations = steps.stop - steps.start, self.observations
        logs, shifts = np.zeros((count, self._size)), np.zeros(count)
        for codes, table in self._sources:
            logs += table[codes[steps]]
        if (emission := self._tables.emission) and observations.values is not None:
            emission.add_log_densities(observations.values, observations.first, steps, logs)
        if not self._in_logs:
            exponentiate_rows(self._unroll, logs, shifts)
        return _read_only(logs), _EACH_ROW[:count], shifts


class ChainMessages(_Chain):
    """`log_totals[t]` is log P(the findings at t | the earlier ones)."""

    # The variables that have no place in a message.
    observed: frozenset[str] = frozenset()

    def __init__(
        self, observations: Observations, hidden: str, tables: ChainTables | None = None
    ) -> None:
        super().__init__(observations, hidden, tables)
        steps, size = observations.steps, self._size
        self._pairs = np.zeros((size, size))
        # The smoothed rows hold gains until the backward pass reaches them.
        # One large block is also kept by the allocator from one query to the next; two are not.
        both = np.empty((2, steps, size))
        self._filtered, self._smoothed, self.log_totals = both[0], both[1], np.empty(steps)

    def forward(self, start: int, stop: int) -> int:
        """Filter. Return the step at which the message vanishes or underflows, or else -1."""
        steps, totals, observations = slice(start, stop), self.log_totals, self.observations
        table, rows, shifts = self._likelihoods(steps)
        tables = (self._tables.initial, self._tables.transition, table, rows)
        given = (self._unroll, *tables, observations.first, start, self._carried)
        if (stuck := chain.forward(*given, self._smoothed, self._filtered, totals)) >= 0:
            totals[stuck] = _log(totals[stuck])
            return stuck
        totals = totals[steps]
        np.subtract(shifts, np.log(totals, totals), totals)
        if isinstance(scales := observations.log_scales(steps), np.ndarray):
            totals += scales
        return -1

    def log_messages(self, step: int) -> dict[tuple[str, ...], Floats]:
        """The logs of a step's forward message, by the variables that it is over.

        The filtered row will not do, since a likelihood far below the best was raised to a floor.
        """
        logs = _log(self.predicted(step)[self._hidden])[None]
        for name, track in self.observations.tracks.items():
            logs += _log(self._emission(name) @ track.row(step))
        self.observations.add_log_densities(slice(step, step + 1), logs)
        return {(self._hidden,): logs[0] - np.logaddexp.reduce(logs[0])}

    def seed(self, start: int, log_message: Callable[[tuple[str, ...]], Floats]) -> None:
        """Prepare to filter from `start`, after steps that left `log_message(its variables)`."""
        self._filtered[:start] = self._smoothed[:start] = np.exp(log_message((self._hidden,)))
        self._carried[: self._size + 1] = HEADROOM * np.append(self._filtered[0], 1)

    def weigh(self) -> None:
        """Between the passes: scale all that the way back gives by the sequences' weights."""
        self._filtered *= self.observations.step_weights[:, None]
        self.log_totals *= self.observations.step_weights

    def backward(self, start: int, stop: int, counting: bool) -> None:
        """Smooth. With `counting`, gather what `counts` needs."""
        steps = (self.observations.first, start, stop)
        beliefs = (self._carried, self._filtered, self._smoothed)
        pairs = self._pairs if counting else self._pairs[:0]
        chain.backward(self._unroll, self._tables.reverse, *steps, *beliefs, pairs)

    def beliefs(self, kind: Kind, variable: str, steps: slice) -> Floats:
        hidden = (self._filtered if kind == "filtered" else self._smoothed)[steps]
        if variable == self._hidden:
            return hidden
        table, track = self._emission(variable), self.observations.track(variable)
        beliefs = track.rows(steps)
        open_steps = np.flatnonzero(track.codes[steps] >= track.missing)
        fits = track.through(table)[track.codes[steps][open_steps]]
        beliefs[open_steps] *= (hidden[open_steps] / np.where(fits > 0, fits, 1)) @ table
        return beliefs

    def counts(self) -> dict[str, Floats]:
        """The expected uses of each table's entries."""
        bounds, moves = self.observations.bounds, at(self._hidden, "t")
        begun = self._smoothed[bounds[:-1]].sum(0) if len(bounds) > 2 else self._smoothed[0].copy()
        counts = {at(self._hidden, 0): begun, moves: self._pairs * self._tables.table(moves)}
        for leaf in self._model.leaves:
            table, track = self._emission(leaf), self.observations.track(leaf)
            sums = np.zeros((track.missing + len(track.others), self._size))
            chain.tally(track.codes, self._smoothed, sums)
            counts[at(leaf, "t")] = found = sums[: track.missing].T.copy()
            if track.others[1:]:
                fits = track.through(table)[track.missing + 1 :]
                shares = sums[track.missing + 1 :] / np.where(fits > 0, fits, 1)
                found += table * (shares.T @ track.scaled[0][1:])
        return counts

    def predicted(self, step: int) -> dict[str, Floats]:
        """The belief at a filtered step before its findings."""
        if self.observations.first[step]:
            return {self._hidden: self._tables.initial}
        return {self._hidden: self._filtered[step - 1] @ self._tables.table(at(self._hidden, "t"))}


class ChainPaths(_Chain):
    """The best path into each state."""

    _in_logs = True

    def __init__(self, observations: Observations, hidden: str) -> None:
        super().__init__(observations, hidden)
        self._pointers = np.empty((observations.steps, self._size), np.uint16)
        # The best scores are kept only where a sequence or a call has ended.
        self._path = np.empty(observations.steps, np.int32)
        self._best_scores = np.empty(observations.steps)

    def extend_paths(self, start: int, stop: int) -> int:
        """Return a step that no path reaches, or else -1."""
        table, rows, _ = self._likelihoods(slice(start, stop))
        tables = (self._tables.initial, self._tables.transition, table, rows)
        given = (self._unroll, *tables, self.observations.first, start, self._carried)
        return chain.extend_paths(*given, self._pointers, self._best_scores, self._path)

    def trace_back(self, start: int, stop: int) -> None:
        chain.trace_back(self.observations.first, start, stop, self._pointers, self._path)

    def path(self, variable: str, steps: slice) -> Codes:
        """The best path's states, at steps that have been traced."""
        return self._path[steps]

    def log_score(self, steps: slice) -> float:
        """The best path's score for the first steps of a sequence."""
        if steps.stop == steps.start:
            return 0.0
        score, scales = self._best_scores[steps.stop - 1], self.observations.log_scales(steps)
        return float(score + scales.sum() if isinstance(scales, np.ndarray) else score)

    def scores(self, step: int) -> dict[str, Floats]:
        """Just as the paths reach `step`: their log scores by last state, less the best one's."""
        return {self._hidden: self._carried[: self._size] - self._best_scores[step]}


@np.errstate(divide="ignore")
def _log(table: Floats) -> Floats:
    return np.log(table)


def _floored(table: Floats) -> Floats:
    return np.maximum(table, FLOOR) * (table > 0)


def _read_only(array: Floats) -> Floats:
    """As a plan's arrays are, or each kernel would be compiled twice."""
    array.setflags(write=False)
    return array
