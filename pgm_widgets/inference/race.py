"""Several engines on one query, taking turns, each with its own clock and its error over time."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

import numpy as np

from pgm_widgets.core.errors import ImpossibleEvidence, PGMError
from pgm_widgets.core.results import MostProbable, Posterior
from pgm_widgets.core.run import ALL_MOVES, CHUNK_SECONDS, Driven, ForEach, Run, Script, Step
from pgm_widgets.core.waiting import this_thread
from pgm_widgets.inference.continuous.errors import mean_error, spread_error
from pgm_widgets.inference.continuous.results import MixedPosterior
from pgm_widgets.inference.engine import Engine

Answer = Posterior | MostProbable

# Turns grow from one move, so that a curve has points at every scale of time.
_GROWTH, _LONGEST_TURN = 1.3, 0.01
_LOOKS_APART = 1.1


@dataclass(frozen=True, eq=False)
class Standing:
    """Where one engine stands. `failure` says why it has no answer, if it never will.

    `seconds` counts only the engine's own work. At each of `times`, `values` has its log Z or log
    score and `errors` its distance from the exact answer; either is NaN where there is none.
    `moves` has the moves that it had made by then, and `spread_errors` the error of the standard
    deviations, where there are continuous variables. If `was_interpreted`, Python stood in for
    kernels that were not yet compiled, and the times say nothing of the engine.
    """

    label: str
    result: Answer | None = None
    failure: str = ""
    done: bool = False
    seconds: float = 0.0
    times: tuple[float, ...] = ()
    values: tuple[float, ...] = ()
    errors: tuple[float, ...] = ()
    moves: tuple[int, ...] = ()
    spread_errors: tuple[float, ...] = ()
    was_interpreted: bool = False

    @property
    def note(self) -> str:
        return self.failure if self.result is None else self.result.note

    @property
    def error(self) -> float:
        return self.errors[-1] if self.errors and self.result is not None else np.nan

    @property
    def spread_error(self) -> float:
        return self.spread_errors[-1] if self.spread_errors and self.result is not None else np.nan


@dataclass(frozen=True, eq=False)
class Comparison:
    standings: tuple[Standing, ...]
    exact: Answer | None


@dataclass(frozen=True)
class AllStepped(Step):
    """By label, each unfinished engine's last move, and how many it made."""

    steps: dict[str, tuple[Step | None, int]]


def labels(engines: Sequence[Engine]) -> list[str]:
    """Each engine's name, with its settings or a number where that is needed to tell it apart."""
    kinds, seen, names = Counter(type(engine).__name__ for engine in engines), Counter[str](), []
    for engine in engines:
        name = type(engine).__name__ if kinds[type(engine).__name__] == 1 else repr(engine)
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def value_of(answer: Answer | None) -> float:
    value = answer.log_score if isinstance(answer, MostProbable) else getattr(answer, "log_z", None)
    return np.nan if value is None else value


def distance(answer: Answer, exact: Answer | None) -> float:
    """The largest error of any marginal or mean, or how far a log score falls short of the best."""
    if isinstance(answer, Posterior) and isinstance(exact, Posterior):
        error = np.abs(answer.probs - exact.probs).max(initial=0)
        if isinstance(answer, MixedPosterior) and isinstance(exact, MixedPosterior):
            error = np.maximum(error, mean_error(answer.means, exact))
        return float(error)
    return np.nan if exact is None else max(value_of(exact) - value_of(answer), 0.0)


class _Entrant:
    """One engine's run, which is made at its first turn."""

    def __init__(self, label: str, engine: Engine, start: Callable[[Engine], Run[Any]]) -> None:
        self.standing, self.engine, self._start = Standing(label), engine, start
        self.run: Run[Any] | None = None
        self.seconds, self.made, self._moves = 0.0, 0, 1.0
        # Where it ended in the race that this one replays.
        self.earlier: Standing | None = None

    def act(self, action: Callable[[Run[Any]], Driven], exact: Answer | None) -> Driven:
        try:
            if self.run is None and self.earlier is None:
                self._warm_up()
            began, calls = perf_counter(), this_thread.interpreted_calls
            run = self.run = self.run or self._start(self.engine)
            driven = action(run)
            self.made += driven.moves
            self.seconds += perf_counter() - began
            is_slow = this_thread.interpreted_calls > calls
            if self.earlier.was_interpreted if self.earlier else is_slow:
                self.standing = replace(self.standing, was_interpreted=True)
            if (earlier := self.earlier) and earlier.times:
                # Slow motion's records and pauses would make the engine look slower than it is.
                self.seconds = float(np.interp(self.made, earlier.moves, earlier.times))
            if driven.step or run.done or self.seconds > _LOOKS_APART * self.standing.seconds:
                self._look(run, exact)
        except ImpossibleEvidence:
            raise
        except Exception as error:  # One engine's failure, a user's own too, must spare the rest.
            kind = "" if isinstance(error, PGMError) else f"{type(error).__name__}: "
            self.standing = replace(self.standing, result=None, failure=f"{kind}{error}", done=True)
            self.close()
            return Driven(0, None)
        return driven

    def take_turn(self, run: Run[Any]) -> Driven:
        if self.seconds > _LONGEST_TURN / (_GROWTH - 1):
            return run.drive(seconds=min(CHUNK_SECONDS, self.seconds * (_LOOKS_APART - 1)))
        moves, self._moves = self._moves, min(self._moves * _GROWTH, ALL_MOVES)
        return run.drive(int(moves))

    def close(self) -> None:
        if self.run is not None:
            self.run.close()

    def _warm_up(self) -> None:
        """A short run off the clock, so that compiling and planning are not counted."""
        rehearsal = self._start(self.engine)
        for _ in range(4):
            if not rehearsal.done:
                rehearsal.work(0.002)
        rehearsal.close()

    def _look(self, run: Run[Any], exact: Answer | None) -> None:
        result, before, spread_errors = run.result(), self.standing, self.standing.spread_errors
        if isinstance(result, MixedPosterior) and isinstance(exact, MixedPosterior):
            spread_errors += (float(spread_error(result.variances, exact)),)
        self.standing = replace(
            before,
            result=result,
            done=run.done,
            seconds=self.seconds,
            times=(*before.times, self.seconds),
            values=(*before.values, value_of(result)),
            errors=(*before.errors, distance(result, exact)),
            moves=(*before.moves, self.made),
            spread_errors=spread_errors,
        )


class Race(Run[Comparison]):
    """The engine that has had least time goes next. Without `exact`, exact engines go first.

    `stride` gives the moves that a step takes of a run. A replay keeps the clocks of `earlier`.
    """

    def __init__(
        self,
        engines: Sequence[Engine],
        start: Callable[[Engine], Run[Any]],
        exact: Answer | None,
        stride: Callable[[Run[Any]], int] = lambda run: 1,
        earlier: Comparison | None = None,
    ) -> None:
        named = zip(labels(engines), engines, strict=True)
        self._entrants = [_Entrant(label, engine, start) for label, engine in named]
        self._exact, self._stride = exact, stride
        for entrant, standing in zip(
            self._entrants, earlier.standings if earlier else (), strict=False
        ):
            entrant.earlier = standing

    def script(self) -> Script:
        while self._unfinished():
            yield ForEach(1, self._give_turn, self._step_each)

    def result(self) -> Comparison:
        return Comparison(tuple(entrant.standing for entrant in self._entrants), self._exact)

    @property
    def has_iterations(self) -> bool:
        return any(each.run is None or each.run.has_iterations for each in self._entrants)

    def close(self) -> None:
        super().close()
        for entrant in self._entrants:
            entrant.close()

    def _give_turn(self, first: int, last: int) -> None:
        unfinished = self._unfinished()
        exact = [entrant for entrant in unfinished if entrant.engine.exact and self._exact is None]
        entrant = min(exact or unfinished, key=lambda entrant: entrant.seconds)
        self._act(entrant, entrant.take_turn)

    def _step_each(self, move: int, give_turn: Callable[[], None]) -> Step:
        """In place of a turn, every engine takes a step."""
        driven = {each.standing.label: self._act(each, self._step) for each in self._unfinished()}
        return AllStepped({label: (step, moves) for label, (moves, step) in driven.items()})

    def _step(self, run: Run[Any]) -> Driven:
        unrecorded = run.advance(self._stride(run) - 1)
        moves, step = run.drive(1, record=True)
        return Driven(unrecorded + moves, step)

    def _unfinished(self) -> list[_Entrant]:
        return [entrant for entrant in self._entrants if not entrant.standing.done]

    def _act(self, entrant: _Entrant, action: Callable[[Run[Any]], Driven]) -> Driven:
        driven = entrant.act(action, self._exact)
        if self._exact is None and entrant.standing.done and entrant.engine.exact:
            self._exact = entrant.standing.result
        return driven
