"""Messages along a single hidden chain, with a dense transition matrix."""

import numpy as np

from pgm_widgets.core.memory import check_memory
from pgm_widgets.inference.temporal.emissions import add_log_densities
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.results import Kind
from pgm_widgets.inference.temporal.sweep import DeadEnd, Sweep, Underflow
from pgm_widgets.inference.temporal.two_passes import block_length
from pgm_widgets.kernels.arrays import Floats, Ints
from pgm_widgets.kernels.temporal import chain
from pgm_widgets.kernels.temporal.chain import FLOOR, Codes
from pgm_widgets.models.temporal.base import at
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet

# Kernels are compiled anew for each number of states up to this, for this many steps or more.
_UNROLLED_STATES, _UNROLLED_STEPS = 16, 20_000
# Likelihoods that are worked out step by step should stay in the processor's cache.
_BLOCK_ENTRIES = 2**16


def chain_variable(model: DynamicBayesNet) -> str | None:
    """The hidden variable, if the model is an HMM with any number of emitted variables."""

    def find() -> str | None:
        name, *others = (name for name in model.domain if name not in model.leaves)
        wanted = {at(name, 0): (), at(name, "t"): (at(name, "t-1"),)}
        wanted |= {at(leaf, "t"): (at(name, "t"),) for leaf in model.leaves}
        actual = {family: model.parents(family) for family in model.families}
        return name if not others and actual == wanted else None

    return model.plans.get("chain", find)


class ChainSweep(Sweep):
    def __init__(
        self, model: DynamicBayesNet, observations: Observations, maximise: bool, hidden: str
    ) -> None:
        steps, size = observations.steps, len(model.states(hidden))
        needs = 8 * steps * (2 + size * (1 if maximise else 2))
        check_memory(f"{steps:,} steps of {size:,} states", needs)
        super().__init__(model, observations, maximise)
        self._hidden, self._size = hidden, size
        unrolls = size <= _UNROLLED_STATES and steps >= _UNROLLED_STEPS
        self._unroll = (0,) * size if unrolls else ()
        # For each variable with findings: its codes, and each code's likelihood by hidden state.
        self._sources = [
            (track.codes, track.through(self._emission(name)))
            for name, track in observations.tracks.items()
        ]
        self._looks_up = len(self._sources) == 1 and observations.values is None
        initial, transition = model.table(at(hidden, 0)), model.table(at(hidden, "t"))
        self._initial, self._transition = self._prepared(initial), np.array(transition)
        with np.errstate(divide="ignore"):
            self._transition = np.log(transition) if maximise else self._transition
            prepare = self._prepared if self._looks_up else np.log
            self._sources = [(codes, prepare(table)) for codes, table in self._sources]
        self._reverse = np.ascontiguousarray(self._transition.T)
        # Filtered beliefs, or the best scores; then predictions that turn into smoothed beliefs.
        self._forward = np.empty((steps, size))
        self._backward = np.empty((0 if maximise else steps, size))
        self._path = np.empty(steps if maximise else 0, np.int32)
        self._ratio, self._pairs = np.empty(size), np.zeros((size, size))
        self.step_cost = size * size + size * max(1, len(model.emitted))
        self.block = block_length(self.step_cost / 8)
        if not self._looks_up:
            self.block = min(self.block, max(1, _BLOCK_ENTRIES // size))

    def forward(self, start: int, stop: int) -> None:
        steps, totals = slice(start, stop), self.log_totals
        table, rows, shifts = self._likelihoods(steps)
        given = (self._unroll, self._initial, self._transition, table, rows)
        if self.maximise:
            stuck = chain.best_scores(*given, self.observations.first, start, self._forward)
            totals[steps] = 0
        else:
            arrays = (self._backward, self._forward, totals)
            stuck = chain.forward(*given, self.observations.first, start, *arrays)
        if stuck >= 0:
            raise DeadEnd(stuck) if totals[stuck] == 0 else Underflow
        if not self.maximise:
            np.log(totals[steps], out=totals[steps])
        if np.ndim(shifts := shifts + self.observations.log_scales(steps)):
            totals[steps] += shifts

    def backward(self, start: int, stop: int, counting: bool = False) -> None:
        given = (self._unroll, self._reverse, self.observations.first, start, stop, self._forward)
        if self.maximise:
            chain.trace_back(*given, self._path)
        else:
            pairs = self._pairs if counting else self._pairs[:0]
            chain.backward(*given, self._backward, self._ratio, pairs)

    def beliefs(self, kind: Kind, variable: str, steps: slice) -> Floats:
        hidden = (self._forward if kind == "filtered" else self._backward)[steps]
        if variable == self._hidden:
            return hidden
        table, track = self._emission(variable), self.observations.track(variable)
        beliefs = track.rows(steps)
        open_steps = np.flatnonzero(track.codes[steps] >= track.missing)
        fits = track.through(table)[track.codes[steps][open_steps]]
        beliefs[open_steps] *= (hidden[open_steps] / np.where(fits > 0, fits, 1)) @ table
        return beliefs

    def path(self, variable: str, steps: slice) -> Ints:
        return self._path[steps]  # type: ignore[return-value]

    def counts(self) -> dict[str, Floats]:
        counts = {
            at(self._hidden, 0): self._backward[self.observations.bounds[:-1]].sum(axis=0),
            at(self._hidden, "t"): self._pairs * self._transition,
        }
        for leaf in self.model.leaves:
            table, track = self._emission(leaf), self.observations.track(leaf)
            fits = track.through(table)
            sums = np.zeros(fits.shape)
            chain.tally(track.codes, self._backward, sums)
            vague = slice(track.missing + 1, None)
            shares = sums[vague] / np.where(fits[vague] > 0, fits[vague], 1)
            spread = table * (shares.T @ track.scaled[0][1:])
            counts[at(leaf, "t")] = sums[: track.missing].T + spread
        return counts

    def log_score(self, steps: slice) -> float:
        has_best = self.maximise and steps.stop > steps.start
        return super().log_score(steps) + (self._forward[steps.stop - 1].max() if has_best else 0)

    def predicted(self, step: int) -> dict[str, Floats]:
        return {self._hidden: self._backward[step].copy()}

    def scores(self, step: int) -> dict[str, Floats]:
        since = slice(step - self.observations.locate(step)[1], step + 1)
        return {self._hidden: self._forward[step] + self.log_totals[since].sum()}

    def _emission(self, variable: str) -> Floats:
        if variable == self._hidden:
            return np.eye(self._size)
        return self.model.table(at(variable, "t"))

    def _prepared(self, table: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(table) if self.maximise else np.where(table > 0, table.clip(FLOOR), 0)

    def _likelihoods(self, steps: slice) -> tuple[Floats, Codes, Floats | float]:
        """A table, the row of it for each step, and the logs of what was scaled out."""
        if self._looks_up:
            codes, table = self._sources[0]
            return table, codes[steps], 0.0
        count = steps.stop - steps.start
        logs, rows = np.zeros((count, self._size)), np.arange(count, dtype=np.int32)
        for codes, table in self._sources:
            logs += table[codes[steps]]
        if self.model.gaussian is not None and self.observations.values is not None:
            add_log_densities(self.model.gaussian, self.observations.values[steps], logs)
        if self.maximise:
            return logs, rows, 0.0
        shifts = np.empty(count)
        chain.shift_rows(logs, shifts)
        return np.exp(logs, out=logs), rows, shifts
