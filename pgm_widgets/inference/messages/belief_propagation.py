"""Belief propagation: sum-product and max-product, on trees and on graphs with loops.

`Propagation.script` is the algorithm. `messages.py` holds the messages and their schedules, and
`_loops/log_messages.py` has the arithmetic of one message, beginning at `send`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Literal, Self

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.results import MostProbable, Posterior
from pgm_widgets.core.run import Pausing, Result, Run, Script, Step
from pgm_widgets.core.settings import setting
from pgm_widgets.inference.engine import Engine, Query, Task
from pgm_widgets.inference.messages.decoding import Decoder
from pgm_widgets.inference.messages.iterations import Damping, Extrapolation, IterativeRun, is_due
from pgm_widgets.inference.messages.messages import (
    LargestFirst,
    MadeAhead,
    Messages,
    Passing,
    Schedule,
    back_and_forth,
    factor_belief,
    uniform_messages,
)
from pgm_widgets.inference.messages.pairs import ParallelPairs
from pgm_widgets.inference.messages.problem import Problem
from pgm_widgets.inference.messages.records import message_sent
from pgm_widgets.models.base import counted

# On a tree, messages whose logs change by less than this have reached the exact answer.
_EXACT_TOLERANCE = 1e-11


@dataclass(frozen=True, repr=False)
class BeliefPropagation(Engine):
    """Sum-product for marginals, and max-product for the most probable states.

    A factor f tells its variable i what its other variables have heard from elsewhere:

        m[f -> i](x_i) = sum over the other x_j of  f(x) prod_j prod_{g != f} m[g -> j](x_j)

    A belief is the normalised product of the messages into a variable. On a tree, two passes make
    the beliefs and log Z exact. With loops, the messages are repeated; where they converge, they
    are a stationary point of the Bethe free energy, whose negative estimates log Z and is no bound.

    On a Gaussian model a message is a precision and a mean. Where it converges on loops, its means
    are exact and its variances are not, and it can diverge (Weiss and Freeman, 2001).

    See Yedidia, Freeman and Weiss (2005), "Constructing free-energy approximations and generalized
    belief propagation algorithms".

    >>> import pgm_widgets as pgm
    >>> chain = pgm.MarkovNet({"A": [1, 3], ("A", "B"): [[4, 1], [1, 4]]})
    >>> pgm.infer(chain, engine=BeliefPropagation())
    Posterior (exact), log Z = 2.9957
      The graph is a tree, so two passes are exact.
      A: 0 0.2500, 1 0.7500
      B: 0 0.3500, 1 0.6500
    """

    tasks: ClassVar[tuple[Task, ...]] = ("marginals", "most_probable")
    takes_mixed: ClassVar[bool] = False

    schedule: Literal["auto", "parallel", "sequential", "random", "residual"] = setting(
        "auto",
        "The order of the messages. auto is sequential, damped and extrapolated if it stalls.",
    )
    damping: float | None = setting(
        None, "The share of the old message that the new one keeps.", at_least=0, below=1
    )
    max_iterations: int = setting(1000, "An iteration sends one message per edge.", at_least=1)
    tolerance: float = setting(1e-8, "Stop when no message changes by this much.", at_least=0)
    seed: int | None = setting(None, "For the random schedule.", at_least=0)

    def start(self, query: Query) -> Run[Any]:
        # The evidence becomes a factor on each variable. `passes` is None if a loop is left.
        problem = Problem(query, prune=False)
        passes, maximize = problem.two_passes(), query.task == "most_probable"
        is_tree, damping = passes is not None, float(self.damping or 0)
        messages = uniform_messages(problem, maximize, self.schedule, damping, is_tree)
        run = _MaxProduct if maximize else _SumProduct
        return run(self, messages, passes, self.tolerance_on(is_tree))

    def tolerance_on(self, is_tree: bool) -> float:
        return min(self.tolerance, _EXACT_TOLERANCE) if is_tree else self.tolerance

    def for_teaching(self) -> Self:
        if self.schedule == "auto":
            return replace(self, schedule="sequential")
        return replace(self, seed=0) if self.schedule == "random" and self.seed is None else self


class Propagation(IterativeRun[Result]):
    """The loop of sum-product, max-product and tree-reweighting, and of Gaussian messages."""

    # The name in the history of what `_update_beliefs` returns.
    _figure: ClassVar[str]
    _messages: Any

    def __init__(
        self, engine: BeliefPropagation, messages: Passing, passes: Ints | None, tolerance: float
    ) -> None:
        self._messages, self._problem, name = messages, messages.problem, engine.schedule
        self._is_tree, self._tolerance = passes is not None, tolerance
        self._two_passes = passes if name in ("auto", "sequential") and not engine.damping else None
        share = engine.damping if name == "auto" else engine.damping or 0
        self._damping = Damping(share, messages.plan.message_entries)
        self._rng = np.random.default_rng(engine.seed) if name == "random" else None
        self._largest_first = self._ranked() if name == "residual" else None
        most = engine.max_iterations if self._two_passes is None else 1
        super().__init__(messages.plan.edges, most, ["residual", self._figure, "damping"])
        self.reach_first_loop()

    def script(self) -> Script:
        messages, damping, tolerance = self._messages, self._damping, self._tolerance
        for iteration in range(1, self._max_iterations + 1):
            # For each message of the schedule: send it. Parallel ones take effect at `commit`.
            schedule = yield from self._schedule(iteration)
            record = partial(self._record, schedule, iteration)
            yield self._for_each(schedule.send, record, schedule.cost)
            messages.commit()

            # The run has converged once the largest change in any message is small.
            residual = schedule.residual
            last = residual < tolerance or iteration == self._max_iterations
            last = last or self._has_diverged(residual)
            if not last:
                damping.extrapolate(iteration, self._leap)

            # A variable's belief is the product of the messages into it.
            figure = yield from self._update_beliefs(iteration, last)
            figures = {"residual": residual, self._figure: figure, "damping": damping.share}
            self._note(converged=residual <= tolerance, **figures)
            if last:
                return
            damping.adapt(self._series["residual"])

    def _schedule(self, iteration: int) -> Pausing[Schedule[Any]]:
        """The order of an iteration's messages, each from a factor to a variable along an edge."""
        messages, edges, damping = self._messages, self._messages.plan.edges, self._damping.share
        if self._two_passes is not None:
            return Schedule(messages, self._two_passes, damping, two_passes=True)
        if self._largest_first is not None:
            yield from self._largest_first.rank()
            return self._largest_first
        if self._rng is not None:
            return Schedule(messages, self._rng.permutation(edges), damping)
        if isinstance(messages, ParallelPairs):
            return MadeAhead(messages, range(edges), damping)
        if not messages.in_place:
            return Schedule(messages, range(edges), damping)
        return Schedule(messages, back_and_forth(edges, iteration), damping)

    def _update_beliefs(self, iteration: int, last: bool) -> Pausing[float]:
        """Bring the beliefs up to date, and return the figure that the history keeps of them."""
        raise NotImplementedError

    def _ranked(self) -> LargestFirst:
        return LargestFirst(self._messages, self._damping.share)

    def _leap(self, extrapolation: Extrapolation) -> None:
        self._messages.restart_from(extrapolation.guess(self._messages.logs()))

    def _has_diverged(self, residual: float) -> bool:
        """Probabilities may swing for ever, but unlike Gaussian messages they stay bounded."""
        return False

    def _record(
        self, schedule: Schedule[Any], iteration: int, position: int, send_it: Callable[[], None]
    ) -> Step:
        return message_sent(schedule, iteration, position, send_it)

    @property
    def _is_exact(self) -> bool:
        return self._is_tree and self._converged

    def _remark(self) -> str:
        if self._is_exact:
            cut = self._problem.has_cut_loops
            graph = "The evidence cuts every loop" if cut else "The graph is a tree"
            iterations = counted(self._iterations, "iteration")
            effort = iterations if self._two_passes is None else "two passes"
            return f"{graph}, so {effort} {'is' if effort == '1 iteration' else 'are'} exact."
        if self._converged:
            return ""
        if self._is_tree:
            return self._not_converged("On a tree, the default settings are exact in two passes.")
        return self._not_converged("Try more damping, another schedule or another engine.")


class _SumProduct(Propagation[Posterior]):
    _figure = "free_energy"
    _messages: Messages

    def _update_beliefs(self, iteration: int, last: bool) -> Pausing[float]:
        return -(yield from self._messages.bethe_log_z())

    def marginals(self) -> Floats:
        return self._messages.beliefs()

    def result(self) -> Posterior:
        energies = self._series["free_energy"]
        return Posterior(
            self._problem.domain,
            self.marginals(),
            log_z=-energies[-1] if energies else None,
            log_z_kind="exact" if self._is_exact else "estimate" if energies else None,
            exact=self._is_exact,
            converged=self._converged,
            history=self._history(),
            note=self._remark(),
            # The messages of an unfinished run would change under it.
            compute_joint=partial(factor_belief, self._messages) if self.done else None,
        )


class _MaxProduct(Propagation[MostProbable]):
    _figure = "log_score"
    _messages: Messages

    @cached_property
    def _decoder(self) -> Decoder:
        return Decoder(self._problem)

    def _update_beliefs(self, iteration: int, last: bool) -> Pausing[float]:
        yield from self._messages.update_beliefs()
        if last or is_due(iteration, self._problem.plan.edges):
            yield from self._decoder.decode(self._messages.logs_toward_factors())
        return self._decoder.log_score

    def result(self) -> MostProbable:
        decoder = self._decoder
        return MostProbable(
            decoder.states(),
            decoder.log_score,
            upper_bound=decoder.log_score if self._is_exact else np.inf,
            proven=self._is_exact,
            exact=self._is_exact,
            converged=self._converged,
            history=self._history(),
            note=(decoder.note() + self._remark()).strip(),
        )
