"""Runs that are written as generators, so that an algorithm reads as its pseudocode does."""

from abc import abstractmethod
from collections.abc import Generator, Iterator
from functools import cached_property
from time import perf_counter
from typing import Any, TypeVar

from pgm_widgets.core.errors import PGMError
from pgm_widgets.core.run import CHUNK_SECONDS, Result, Run, Step

Value = TypeVar("Value")
# Work that yields None wherever it may pause, and returns a value.
Pausing = Generator[None, None, Value]


def completed(work: Generator[Any, None, Value]) -> Value:
    """Do pausing work without a pause."""
    try:
        while True:
            next(work)
    except StopIteration as end:
        return end.value


class ScriptedRun(Run[Result]):
    """A run whose `_script` yields a record for each move, and None where a move may pause."""

    _ended = False
    _failure: Exception | None = None

    @abstractmethod
    def _script(self) -> Iterator[Step | None]: ...

    @cached_property
    def _moves(self) -> Iterator[Step | None]:
        return self._script()

    @property
    def done(self) -> bool:
        return self._ended

    def _resume(self) -> Step | None:
        # A generator that has raised looks finished, and its half-done work must not.
        if self._failure is not None:
            raise self._failure
        try:
            return next(self._moves)
        except StopIteration:
            self._ended = True
            return None
        except KeyboardInterrupt:
            self._failure = PGMError("This run was interrupted in mid-move. Start a new one.")
            raise
        except Exception as error:
            self._failure = error
            raise

    def step(self) -> Step | None:
        while not self._ended:
            if (record := self._resume()) is not None:
                return record
        return None

    def try_step(self, seconds: float = CHUNK_SECONDS) -> Step | None:
        """Like `step`, but give up with None at the first pause after `seconds`."""
        until = perf_counter() + seconds
        while not self._ended:
            if (record := self._resume()) is not None or perf_counter() >= until:
                return record
        return None

    def work(self, seconds: float = CHUNK_SECONDS) -> None:
        until = perf_counter() + seconds
        self._resume()
        while not self._ended and perf_counter() < until:
            self._resume()

    def quietly(self) -> Pausing[Result]:
        """The whole run as part of another's move: it pauses, but makes no records."""
        while not self._ended:
            self._resume()
            yield
        return self.result()
