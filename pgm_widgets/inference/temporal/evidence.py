"""Evidence over time: one or many sequences, laid end to end."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pgm_widgets.core.arrays import Bools, Floats, Ints
from pgm_widgets.core.domain import States, starts
from pgm_widgets.core.evidence import Finding
from pgm_widgets.inference.temporal._loops.chain import Codes
from pgm_widgets.inference.temporal.times import RHYTHM, following, resized, skips
from pgm_widgets.models.base import counted
from pgm_widgets.models.temporal.base import TemporalModel, at

if TYPE_CHECKING:
    from pgm_widgets.io.data import ColumnReport

SEQUENCE, STEP = INDEX_NAMES = ("sequence", "step")


@dataclass(frozen=True, eq=False)
class Track:
    """A discrete variable's findings, with a code for each step.

    A code below the number of states is that state. The next code, `missing`, is no finding. The
    codes from there on are `others`: sets of states and soft findings, with their `likelihoods`.
    """

    states: States
    codes: Codes
    others: tuple[Finding | None, ...]
    likelihoods: Floats

    @property
    def missing(self) -> int:
        return len(self.states)

    @cached_property
    def is_observed(self) -> bool:
        """Whether the state is known at every step."""
        return bool(self.codes.max() < self.missing)

    @cached_property
    def scaled(self) -> tuple[Floats, Floats]:
        """`likelihoods` with a largest entry of 1 in each row, and for every code the log scale."""
        largest = self.likelihoods.max(axis=1)
        largest[largest == 0] = 1
        log_scales = np.append(np.zeros(self.missing), np.log(largest))
        return self.likelihoods / largest[:, None], log_scales

    def rows(self, steps: slice) -> Floats:
        """The scaled likelihoods of the states, with a row per step."""
        codes = self.codes[steps]
        rows = self.scaled[0][np.maximum(codes - self.missing, 0)]
        known = np.flatnonzero(codes < self.missing)
        rows[known] = 0
        rows[known, codes[known]] = 1
        return rows

    def row(self, step: int) -> Floats:
        """One step's row of `rows`."""
        code = int(self.codes[step])
        if code >= self.missing:
            return self.scaled[0][code - self.missing]
        row = np.zeros(self.missing)
        row[code] = 1
        return row

    def through(self, table: Floats) -> Floats:
        """For each code, its scaled likelihood under each row of a table of this variable."""
        likelihoods = np.empty((self.missing + len(self.others), len(table)))
        likelihoods[: self.missing], likelihoods[self.missing] = table.T, 1
        if self.others[1:]:
            likelihoods[self.missing + 1 :] = self.scaled[0][1:] @ table.T
        return likelihoods

    def finding(self, step: int) -> Finding | None:
        code = int(self.codes[step])
        return self.states[code] if code < self.missing else self.others[code - self.missing]


@dataclass(frozen=True, eq=False)
class Observations:
    """Checked findings. Sequence i has the steps `bounds[i]:bounds[i + 1]` of every array.

    `tracks` has the discrete variables that were given. `values` has the continuous emitted one,
    with NaN where it is missing, and is None if the model has none. From a table, `times` labels
    the steps and `names` the sequences, and `columns` says how the columns were read. `heading`
    is the table's own name for the one emitted variable, and `components` are those for its parts.
    `weights` has one for each sequence.

    Steps that extend a filter come after `first_step` others, the latest of which had the labels
    `earlier_times`.
    """

    model: TemporalModel
    bounds: Ints
    tracks: Mapping[str, Track]
    values: Floats | None = None
    times: Any = None
    names: Any = None
    columns: "tuple[ColumnReport, ...]" = ()
    heading: str = ""
    weights: Floats | None = None
    first_step: int = 0
    earlier_times: Any = None
    components: tuple[str, ...] = ()

    @property
    def steps(self) -> int:
        return self.bounds.item(-1)

    @property
    def count(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Ints:
        return np.diff(self.bounds)

    @cached_property
    def step_weights(self) -> Floats:
        """The weight of each step's sequence."""
        return np.ones(self.steps) if self.weights is None else self.weights.repeat(self.lengths)

    @cached_property
    def has_finding(self) -> Bools:
        """By step, whether anything was found there."""
        found = np.zeros(self.steps, np.bool_)
        for track in self.tracks.values():
            found |= track.codes != track.missing
        if self.values is not None:
            # By columns, since NumPy is slow to reduce a great many short rows.
            found |= ~np.isnan(self.values.T, order="C").all(axis=0)
        return found

    @property
    def case_count(self) -> float:
        """The weight of the steps whose findings count in the likelihood."""
        found, emission = self.has_finding, self.model.numeric_emission
        if emission and self.model.lags and self.values is not None:
            found = emission.scored(self.values, self.first)
        return float(found.sum() if self.weights is None else self.step_weights[found].sum())

    @property
    def latest_times(self) -> Any:
        """Enough of one sequence's last labels to show how they go on."""
        if self.times is None or self.earlier_times is None:
            return self.times if self.times is None else self.times[-RHYTHM:]
        return self.earlier_times.append(self.times[-RHYTHM:])[-RHYTHM:]

    def times_through(self, ahead: int) -> Any:
        """One sequence's labels and those of `ahead` more steps; None if they cannot be told."""
        if self.times is None or not ahead:
            return self.times
        later = following(self.latest_times, ahead)
        return None if later is None else self.times.append(later)

    @cached_property
    def first(self) -> Bools:
        """Whether a sequence begins at each step, and True once more at the end."""
        first = np.zeros(self.steps + 1, np.bool_)
        first[self.bounds] = True
        return first

    @property
    def is_soft(self) -> bool:
        others = (finding for track in self.tracks.values() for finding in track.others)
        return any(isinstance(finding, dict) for finding in others)

    def track(self, variable: str) -> Track:
        if variable in self.tracks:
            return self.tracks[variable]
        states = self.model.domain[variable]
        missing = np.full(self.steps, len(states), np.int32)
        return Track(states, missing, (None,), np.ones((1, len(states))))

    def locate(self, step: int) -> tuple[int, int]:
        """The sequence that a step of the arrays is in, and which of its steps it is."""
        sequence = int(np.searchsorted(self.bounds, step, "right")) - 1
        return sequence, step - int(self.bounds[sequence])

    def span(self, sequence: int) -> slice:
        return slice(self.bounds.item(sequence), self.bounds.item(sequence + 1))

    def window(self, steps: slice, more: int = 0) -> "Observations":
        """Those steps as one sequence, followed by `more` steps without findings."""
        tracks, values = {}, self.values
        for name, track in self.tracks.items():
            codes = np.append(track.codes[steps], np.full(more, track.missing, np.int32))
            tracks[name] = replace(track, codes=codes)
        if values is not None:
            values = np.concatenate([values[steps], np.full((more, values.shape[1]), np.nan)])
        bounds = starts([steps.stop - steps.start + more])
        is_labelled = self.times is not None and steps.stop > steps.start
        times = resized(self.times[steps], int(bounds[-1])) if is_labelled else None
        arrays: dict[str, Any] = {"tracks": tracks, "values": values, "times": times}
        return replace(self, bounds=bounds, names=None, weights=None, **arrays)

    def heads(self, lengths: Ints) -> "Observations":
        """The first so many steps of each sequence. One that is left with none is dropped."""
        kept = np.arange(self.steps) < (self.bounds[:-1] + lengths).repeat(self.lengths)

        def part(whole: Any, chosen: Bools) -> Any:
            return None if whole is None else whole[chosen]

        return replace(
            self,
            bounds=starts(lengths[lengths > 0].tolist()),
            tracks={n: replace(track, codes=track.codes[kept]) for n, track in self.tracks.items()},
            values=part(self.values, kept),
            times=part(self.times, kept),
            names=part(self.names, lengths > 0),
            weights=part(self.weights, lengths > 0),
        )

    def findings_at(self, step: int) -> dict[str, Any]:
        """What was found at a step. A continuous finding is a number, or a list of them."""
        found: dict[str, Any] = {name: track.finding(step) for name, track in self.tracks.items()}
        if self.values is not None and not np.isnan(self.values[step]).all():
            row = self.values[step].tolist()
            found[self.model.emitted[0]] = row if row[1:] else row[0]
        return {name: finding for name, finding in found.items() if finding is not None}

    def discrete_findings(self) -> dict[str, Any]:
        """The findings on discrete variables, by names like "Reply[3]"."""
        return {
            at(name, step): track.finding(step)
            for name, track in self.tracks.items()
            for step in np.flatnonzero(track.codes != track.missing).tolist()
        }

    def log_scales(self, steps: slice) -> Floats | float:
        """By step, the log of the factor that scaling took out of the soft findings."""
        scales: Floats | float = 0.0
        for track in self.tracks.values():
            if track.others[1:]:
                scales = scales + track.scaled[1][track.codes[steps]]
        return scales

    def add_log_densities(self, steps: slice, logs: Floats) -> None:
        """Add to `logs` each step's log density under each state, if an HMM emits numbers."""
        if (emission := self.model.numeric_emission) and self.values is not None:
            emission.add_log_densities(self.values, self.first, steps, logs)

    @cached_property
    def remarks(self) -> list[str]:
        """What a user should know of how these observations are treated."""
        if not (places := skips(self.times, self.first)):
            return self._emission_remarks
        skipped = (
            f"The dates are evenly spaced but in {counted(places, 'place')}, where the rows on "
            "either side are taken as one step apart. If steps are missing there, add empty rows, "
            "as asfreq() does."
        )
        return [*self._emission_remarks, skipped]

    @cached_property
    def _emission_remarks(self) -> list[str]:
        if (emission := self.model.numeric_emission) and self.values is not None:
            return emission.remarks(self.values, self.first)
        return []

    @property
    def is_partly_unused(self) -> bool:
        """Whether an autoregression passes over what follows a gap, so that no answer is exact."""
        return bool(self.model.lags and self._emission_remarks)
