"""The one way to write an algorithm, and the one loop that drives it.

An algorithm is a `Run` whose `script` is a generator that reads as the pseudocode does. It yields

- a `Step`, the record of a move that it has just made;
- a `ForEach`, a loop of moves that compiled code can make many at a time; or
- None, wherever a long move may pause.
"""

from collections.abc import Callable, Generator, Iterator, Sized
from dataclasses import dataclass
from itertools import chain
from math import inf
from time import perf_counter
from typing import Any, Generic, NamedTuple, TypeVar

from pgm_widgets.core.errors import PGMError
from pgm_widgets.core.waiting import interrupts_held, this_thread, with_progress_bar

Result = TypeVar("Result", covariant=True)
Value = TypeVar("Value")
# Work that yields None wherever it may pause, and returns a value.
Pausing = Generator[None, None, Value]

ALL_MOVES = 2**62
CHUNK_SECONDS = 0.03
# Python hears Ctrl-C and Pause only between kernel calls. This many operations take a few ms.
_OPERATIONS_PER_CALL = 4e6
# Python, where it stands in for a kernel that is not yet compiled, is so many times slower.
_PYTHON_SLOWNESS = 200
_SECONDS_WITHOUT_BAR = 2.0


@dataclass(frozen=True)
class Step:
    """The record of one move. Subclasses add its numbers; views supply the words."""


class ForEach(NamedTuple):
    """`for move in range(moves)`, handed to the driver so that it can group the moves.

    `make(first, last)` makes the moves from `first` up to `last`. If it stops short, it returns
    the move that it reached. `record(move, make_it)` calls `make_it()` once, and describes that
    move. `cost` is one move's operations; 0 says that `make` keeps its own calls short. A
    loop of unknown length ends as soon as `until()` holds after a move.
    """

    moves: int
    make: Callable[[int, int], int | None]
    record: Callable[[int, Callable[[], None]], Step]
    cost: float = 0
    moves_per_iteration: int = 1
    until: Callable[[], bool] | None = None


Script = Iterator[Step | ForEach | None]


class Driven(NamedTuple):
    """How many moves were made, and the record of the last, if it has one."""

    moves: int
    step: Step | None


class Run(Generic[Result]):
    """An algorithm part of the way through its work. A subclass writes `script` and `result`.

    However the moves are grouped, the results are the same. Ctrl-C takes effect between moves, or
    where one pauses, so the run can go on afterwards. An error inside a move ends it for good.

    >>> class Halving(Run):
    ...     number = 40
    ...     def script(self):
    ...         while self.number % 2 == 0:
    ...             self.number //= 2
    ...             yield Step()
    ...     def result(self):
    ...         return self.number
    >>> run = Halving()
    >>> run.advance(2), run.result(), run.advance(100), run.done, run.result()
    (2, 10, 1, True, 5)
    """

    # Whether Python, standing in for a kernel that is not yet compiled, made the latest moves.
    is_interpreted = False
    _script: Script | None = None
    _loop: ForEach | None = None
    _next_move = 0
    _iteration_length = 1
    # After a loop the script is run on to its next one, so that `done` is true without delay.
    _between_loops = False
    _ended = False
    _failure: Exception | None = None

    def script(self) -> Script:
        """The algorithm. A run that defines `step` and `done` for itself needs no other."""
        if type(self).step is Run.step:
            raise NotImplementedError(f"{type(self).__name__} needs a method script().")
        while not self.done:
            yield self.step()

    def result(self) -> Result:
        """The answer so far, as a copy that later moves leave alone."""
        raise NotImplementedError(f"{type(self).__name__} needs a method result().")

    @property
    def done(self) -> bool:
        """Whether the script has ended."""
        return self._ended

    @property
    def progress(self) -> float | None:
        """The fraction of the work that is done, where that is known."""
        return None

    @property
    def has_iterations(self) -> bool:
        """Whether an iteration or sweep is more than one move."""
        return self._iteration_length > 1

    @property
    def moves_per_iteration(self) -> int:
        """The moves of a whole iteration or sweep; 1 where there are none."""
        return self._iteration_length

    @property
    def moves_left_in_iteration(self) -> int:
        """The moves that finish the present iteration or sweep; 1 where there are none."""
        return self._iteration_length - self._next_move % self._iteration_length

    def step(self) -> Step | None:
        """Make the smallest move, and return its record. Once done, return None."""
        return self.drive(1, record=True).step

    def advance(self, moves: int) -> int:
        """Make `moves` moves without records, or as many as are left, and say how many."""
        return self.drive(moves).moves

    def work(self, seconds: float = CHUNK_SECONDS) -> None:
        """Go on for about `seconds`."""
        self.drive(seconds=seconds)

    def drive(self, moves: int = ALL_MOVES, seconds: float = inf, record: bool = False) -> Driven:
        """Go on until `moves` are made or `seconds` have passed, whichever comes first."""
        with interrupts_held() as interrupts:
            return self._drive(moves, seconds, record, interrupts)

    def finish(self) -> Result:
        """Run to the end, with a progress bar when that takes long."""
        self.work(_SECONDS_WITHOUT_BAR)
        if not self.done:
            with_progress_bar(self)
        return self.result()

    def answer(self) -> Result:
        """`finish` for a run that nobody keeps: Ctrl-C need not wait, which saves 10 µs a query."""
        self._drive(ALL_MOVES, _SECONDS_WITHOUT_BAR)
        return self.result() if self.done else self.finish()

    def quietly(self) -> Pausing[Result]:
        """The whole run as a part of another's move: it pauses, but makes no records."""
        while not self.done:
            self._drive(ALL_MOVES, CHUNK_SECONDS / 4)
            yield
        return self.result()

    def as_part(self) -> Generator[Step | ForEach | None, None, Result]:
        """The whole run within another's script, which takes its moves for its own."""
        yield from self.script()
        self._ended = True
        return self.result()

    def close(self) -> None:
        """Give up an unfinished run. It and its script hold each other, and so its memory."""
        if not self._ended:
            self._script = self._loop = None
            self._failure = self._failure or PGMError("This run was closed. Start a new one.")

    def reach_first_loop(self, seconds: float = inf) -> None:
        """Run the script's opening, so that `result` and `done` are true before any move."""
        self._between_loops = True
        self._drive(0, seconds)

    def _drive(
        self, moves: int, seconds: float, record: bool = False, interrupts: Sized = ()
    ) -> Driven:
        # A generator that has raised looks finished, and its half-done work must not.
        if self._failure is not None:
            raise self._failure
        made, step, until = 0, None, perf_counter() + seconds
        try:
            while not self._ended and (made < moves or self._between_loops):
                if self._loop is None:
                    count, latest = self._resume(may_move=made < moves)
                else:
                    count, latest = self._go_round(self._loop, moves - made, record)
                if count:
                    made, step = made + count, latest
                if interrupts or perf_counter() >= until:
                    break
        except KeyboardInterrupt:
            self._failure = PGMError("This run was interrupted in mid-move. Start a new one.")
            raise
        except Exception as error:
            self._failure = error
            raise
        return Driven(made, step)

    def _resume(self, may_move: bool) -> tuple[int, Step | None]:
        self._script = self._script or self.script()
        try:
            yielded = next(self._script)
        except StopIteration:
            self._ended = True
            return 0, None
        if isinstance(yielded, ForEach):
            self._between_loops = not yielded.moves
            self._iteration_length = max(1, yielded.moves_per_iteration)
            self._loop = yielded if yielded.moves else None
        elif yielded is not None:
            self._between_loops = False
            if may_move:
                return 1, yielded
            # Looking for the next loop made a move, which the next call will count.
            self._script = chain([yielded], self._script)
        return 0, None

    def _go_round(self, loop: ForEach, most: int, record: bool) -> tuple[int, Step | None]:
        first, step, calls = self._next_move, None, this_thread.interpreted_calls
        if record:

            def make_it() -> None:
                while loop.make(first, first + 1) == first:
                    pass

            reached, step = first + 1, loop.record(first, make_it)
        else:
            may_be_slow = self.is_interpreted or (first == 0 and this_thread.interpreted_calls)
            cost = loop.cost * (_PYTHON_SLOWNESS if may_be_slow else 1)
            last = min(first + most, first + _per_call(cost), loop.moves)
            stopped_at = loop.make(first, last)
            reached = last if stopped_at is None else stopped_at
        self._next_move, self.is_interpreted = reached, this_thread.interpreted_calls > calls
        if reached == loop.moves or (loop.until and loop.until()):
            self._loop, self._next_move, self._between_loops = None, 0, True
        return reached - first, step


def _per_call(cost: float) -> int:
    return max(1, int(_OPERATIONS_PER_CALL / cost)) if cost else ALL_MOVES


def short_ranges(count: int, cost: float) -> Iterator[tuple[int, int]]:
    """Split work on `count` items of `cost` operations each into short kernel calls.

    >>> list(short_ranges(5, cost=2e6))
    [(0, 2), (2, 4), (4, 5)]
    """
    length = _per_call(cost)
    return ((first, min(first + length, count)) for first in range(0, count, length))


def completed(work: Generator[Any, None, Value]) -> Value:
    """Do pausing work without a pause."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value
