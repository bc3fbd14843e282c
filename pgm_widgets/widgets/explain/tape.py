"""Moving to any step of a run. Going back replays it from the start."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pgm_widgets.core.run import ALL_MOVES, CHUNK_SECONDS, Run, Step, completed
from pgm_widgets.views.blocks import Badge
from pgm_widgets.views.steps.explanation import Explanation
from pgm_widgets.widgets.shell.card import result_badge

END = ALL_MOVES
# The running cost takes a record of every step, which is too slow to keep up beyond this.
_MOST_COSTED = 2000
# A run's steps are counted for about a second.
_COUNTING_CHUNKS = 30


@dataclass(frozen=True)
class Frame:
    """A run after `position` steps, the last of which was `step`."""

    position: int
    step: Step | None
    explanation: Explanation | None
    result: Any
    at_end: bool
    cost: float | None
    # The explanation of the run's first step.
    opening: Explanation | None
    # For reading its plan only: it has since moved on.
    run: Run[Any]
    # A position at which an iteration or sweep ends, and the steps from one such to the next.
    boundary: int
    period: int

    @property
    def badge(self) -> Badge:
        if not self.at_end:
            return Badge(f"step {self.position:,}" if self.position else "ready")
        ending = result_badge(self.result)
        return replace(ending, text=f"finished: {ending.text}") if ending else Badge("finished")

    def iteration_from(self, position: int, direction: int) -> int:
        """The nearest end of an iteration after `position`, or with direction -1, before it."""
        distance = direction * (self.boundary - position) % self.period
        return position + direction * (distance or self.period)


class Length(NamedTuple):
    steps: int
    is_exact: bool


class Counting(Run[Length | None]):
    """The steps of a whole run. A long one's are estimated from its progress, if it tells that."""

    def __init__(self, make: Callable[[], Run[Any]]) -> None:
        self._make = make
        self._length: Length | None = None

    def script(self) -> Iterator[None]:
        run, steps = self._make(), 0
        for chunks in range(1, _COUNTING_CHUNKS + 1):
            steps += run.drive(seconds=CHUNK_SECONDS).moves
            if run.done:
                self._length = Length(steps, True)
                return
            # While Python stands in for a kernel, a long run soon waits for the compiler. So stop
            # if, at this pace, the count would not get through a tenth of it.
            if run.is_interpreted and 0 < (run.progress or 0) < chunks / _COUNTING_CHUNKS / 10:
                break
            yield
        self._length = Length(round(steps / run.progress), False) if run.progress else None
        run.close()

    def result(self) -> Length | None:
        return self._length


class Tape:
    """`make` starts the same run each time, and `explain` describes a run's latest step."""

    def __init__(
        self,
        make: Callable[[], Run[Any]],
        explain: Callable[[Step, Run[Any]], Explanation],
        costed: bool,
    ) -> None:
        self._make, self._explain = make, explain
        self._costs = [0.0] if costed else []
        # The number of steps in the whole run, once it is known.
        self._length = END
        self._run = make()
        # The first step tells what there will be to draw.
        first = self._run.step()
        self._opening = None if first is None else explain(first, self._run)
        self._rewind()

    def frame(self) -> Frame:
        position, step, run = self._position, self._step, self._run
        told = None if step is None else self._explain(step, run)
        cost = self._costs[position] if position < len(self._costs) else None
        rhythm = position + run.moves_left_in_iteration, run.moves_per_iteration
        return Frame(
            position, step, told, run.result(), run.done, cost, self._opening, run, *rhythm
        )

    def seek(self, target: int) -> Generator[None, None, None]:
        """Move to `target`, or to the end if that comes first, yielding wherever it may pause."""
        if target < self._position or (target == self._position and self._step is None):
            self._rewind()
        while self._position < target and not self._run.done:
            unrecorded = min(target, self._length) - 1 - self._position
            if unrecorded > 0 and not len(self._costs) - 1 == self._position < _MOST_COSTED:
                self._advance(*self._run.drive(unrecorded, CHUNK_SECONDS))
            elif (step := self._run.step()) is not None:
                self._advance(1, step)
                if len(self._costs) == self._position:
                    self._costs.append(self._costs[-1] + self._explain(step, self._run).cost)
            yield
        if self._position and self._step is None:
            # The run ended among moves that leave no record, so its last one is made again.
            self._length = self._position
            self._rewind()
            yield from self.seek(target)

    def _rewind(self) -> None:
        self._run.close()
        self._run, self._position = self._make(), 0
        self._step: Step | None = None

    def _advance(self, moves: int, step: Step | None) -> None:
        if moves:
            self._position, self._step = self._position + moves, step


class Seeking(Run[Frame | None]):
    """A tape's way to `target`, as a run for a card's worker thread. It has a frame on arrival."""

    def __init__(self, tape: Tape, target: int) -> None:
        self._tape, self._target = tape, target

    def script(self) -> Iterator[None]:
        return self._tape.seek(self._target)

    def result(self) -> Frame | None:
        return self._tape.frame() if self.done else None


class Playing(Run[Frame]):
    """A tape's way from `first` to its end. Each move goes to the position that `after` gives."""

    def __init__(self, tape: Tape, first: int, after: Callable[[Frame], int]) -> None:
        self._tape, self._after = tape, after
        completed(tape.seek(first))
        self._frame = tape.frame()

    def script(self) -> Iterator[Step | None]:
        while not self._frame.at_end:
            yield from self._tape.seek(self._after(self._frame))
            self._frame = self._tape.frame()
            if not self._frame.at_end:
                yield Step()

    def result(self) -> Frame:
        return self._frame
