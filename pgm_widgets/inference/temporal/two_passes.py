"""The two loops over the steps that forward-backward, Viterbi and the Kalman smoother make."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.run import ForEach, Run, Step
from pgm_widgets.inference.temporal.engine import TemporalQuery, history, placed
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.results import KINDS, Beliefs, Kind, TemporalPosterior
from pgm_widgets.models.temporal.gaussian import Moments

# read(kind, variable, steps) gives beliefs at steps that the pass of that kind has been to.
Read = Callable[[Kind, str, slice], Beliefs]
Forecast = Callable[[TemporalPosterior, int], Callable[[str], Beliefs]]
# resume(last, joined, later) is an answer's `resume`, given the step at which its sequence ends.
Resume = Callable[[int, Observations, Observations], TemporalPosterior]
_Move = Callable[[], None]

# Arithmetic operations in one call of a kernel: some hundredths of a second.
_BLOCK_COST = 2e7
_LONGEST_BLOCK = 2**16


def block_length(step_cost: float) -> int:
    """How many steps to hand to a kernel at once."""
    return int(min(max(1, _BLOCK_COST / step_cost), _LONGEST_BLOCK))


def overlap(steps: slice, span: slice) -> slice:
    if steps == span:
        return span
    start = min(max(steps.start, span.start), span.stop)
    return slice(start, max(start, min(steps.stop, span.stop)))


def _read_passed(
    read: Read, passed: dict[str, slice], span: slice, kind: Kind, variable: str
) -> Beliefs:
    """One sequence's beliefs, with NaN where the pass has not been."""
    steps = overlap(passed[kind], span)
    rows = read(kind, variable, steps)
    if isinstance(rows, Moments):
        return Moments(placed(rows.mean, steps, span), placed(rows.cov, steps, span))
    return placed(rows, steps, span)


def _read_or_smooth(
    read: Callable[[Kind, str], Beliefs],
    run: Any,
    observations: Observations,
    kind: Kind,
    name: str,
) -> Beliefs:
    if kind == "filtered":
        return read(kind, name)
    return run(TemporalQuery(observations)).finish().beliefs(kind, name)


class TwoPasses(Run[Any]):
    """A run whose moves each take one step forwards or, after the last, one step backwards.

    Many sequences lie end to end, and are passed as one. `block` is the most steps for one call
    of a verb. `passed_forwards` and `passed_backwards` are the steps that each loop has taken.
    A run that never `goes_back` leaves its smoothing to a new one, should that be read.
    """

    goes_back = True

    def __init__(self, query: TemporalQuery, block: int) -> None:
        self.query, self.block, self._steps = query, block, query.observations.steps
        self.passed_forwards, self.passed_backwards = slice(0, 0), slice(self._steps, self._steps)

    @property
    def progress(self) -> float:
        made = self.passed_forwards.stop + self._steps - self.passed_backwards.start
        return made / self._steps / (1 + self.goes_back)

    def each_step_forwards(
        self, verb: Callable[[int, int], int], describe: Callable[[int], Step]
    ) -> ForEach:
        """`for t in range(steps)`. `verb(start, stop)` takes those steps, and says where to go on.

        That is `stop`, or 0 to start again. `describe(t)` makes a step's record.
        """

        def make(first: int, last: int) -> int:
            start = self.passed_forwards.stop
            self.passed_forwards = slice(0, verb(start, min(last, start + self.block)))
            # A pass that has started again makes no new move until it has caught up.
            return max(first, self.passed_forwards.stop)

        def record(move: int, make_it: _Move) -> Step:
            make_it()
            return describe(move)

        return ForEach(self._steps, make, record)

    def each_step_backwards(
        self, verb: Callable[[int, int], None], describe: Callable[[int], Step]
    ) -> ForEach:
        """`for t in reversed(range(steps))`. `verb(start, stop)` takes those, from the last."""

        def make(first: int, last: int) -> int:
            last = min(last, first + self.block)
            verb(self._steps - last, self._steps - first)
            self.passed_backwards = slice(self._steps - last, self._steps)
            return last

        def record(move: int, make_it: _Move) -> Step:
            make_it()
            return describe(self.passed_backwards.start)

        return ForEach(self._steps, make, record)

    def posteriors(self, read: Read, forecast: Forecast, log_totals: Floats, resume: Resume) -> Any:
        """The answer so far. `log_totals[t]` is log P(the findings at t | the earlier ones)."""
        query, done = self.query, self.done
        passed = {"filtered": self.passed_forwards, "smoothed": self.passed_backwards}

        def posterior(sequence: int) -> TemporalPosterior:
            span = query.observations.span(sequence)
            totals = log_totals[overlap(passed["filtered"], span)]
            is_filtered = passed["filtered"].stop >= span.stop
            observations, beliefs = (
                query.sequence(sequence),
                partial(_read_passed, read, passed, span),
            )
            if done and not self.goes_back:
                beliefs = partial(_read_or_smooth, beliefs, type(self), observations)
            return TemporalPosterior(
                observations=observations,
                read=beliefs,
                at_hand=KINDS if self.goes_back else KINDS[:1],
                forecast=forecast,
                log_z=float(np.add.reduce(totals)),
                converged=done,
                by_step=partial(history, totals),
                resume=partial(resume, span.stop - 1) if is_filtered else None,
            )

        return query.answer(posterior)
