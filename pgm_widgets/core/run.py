"""The protocol that every algorithm is written to, and the loop that drives it to its end."""

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass
from time import perf_counter
from typing import Generic, TypeVar

Result = TypeVar("Result", covariant=True)

CHUNK_SECONDS = 0.03
# Set where notebooks run unattended, so that their outputs do not depend on how long things take.
BATCH_VARIABLE = "PGM_WIDGETS_BATCH"
_QUIET_SECONDS = 2.0


@dataclass(frozen=True)
class Step:
    """The record of one move. Subclasses add its numbers; views supply the words."""


class Run(ABC, Generic[Result]):
    """An algorithm part of the way through its work: the only mutable object in the package.

    A subclass needs `done`, `step` and `result`. It overrides `advance` to be fast, and `work`
    where its moves differ much in cost. However the moves are grouped, the results are the same.
    """

    _moves_per_second = 0.0

    @property
    @abstractmethod
    def done(self) -> bool:
        """Whether no move is left."""

    @abstractmethod
    def step(self) -> Step | None:
        """Make the smallest move, and return its record. Once done, return None."""

    @abstractmethod
    def result(self) -> Result:
        """The answer so far, as a copy that later moves leave alone."""

    @property
    def progress(self) -> float | None:
        """The fraction of the work that is done, where that is known."""
        return None

    def advance(self, moves: int) -> None:
        """Make `moves` moves, or as many as are left, without records."""
        for _ in range(moves):
            if self.done:
                return
            self.step()

    def work(self, seconds: float = CHUNK_SECONDS) -> None:
        """Advance for about `seconds`, and by one move at least."""
        moves = max(1, int(self._moves_per_second * seconds))
        began = perf_counter()
        self.advance(moves)
        # Grow by a bounded factor: a few quick moves say little about the next thousand.
        elapsed = max(perf_counter() - began, seconds / 16)
        self._moves_per_second = moves / elapsed

    def finish(self) -> Result:
        """Run to the end in chunks, so that Ctrl-C is heard, with a progress bar when long."""
        quiet_until = perf_counter() + _QUIET_SECONDS
        while not self.done and perf_counter() < quiet_until:
            self.work(0.1)
        if not self.done:
            self._finish_with_bar()
        return self.result()

    def _finish_with_bar(self) -> None:
        from tqdm.auto import tqdm

        known = "{percentage:3.0f}%{bar}{elapsed}"
        layout = "working: {elapsed}" if self.progress is None else known
        # None keeps the bar out of logs and pipes.
        disable = BATCH_VARIABLE in os.environ or None
        with tqdm(total=1.0, leave=False, bar_format=layout, disable=disable) as bar:
            while not self.done:
                self.work(0.1)
                bar.update(min(self.progress or 0.0, 1.0) - bar.n)
