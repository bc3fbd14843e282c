"""What `infer` returns for one sequence."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from pgm_widgets.core.arguments import listed
from pgm_widgets.core.arrays import Floats
from pgm_widgets.core.errors import EvidenceError, SettingError, UnknownName, listing, suggestion
from pgm_widgets.core.lazy import go, pd
from pgm_widgets.core.results import History, LogZKind, Marginal, rounded
from pgm_widgets.inference.temporal.evidence import Observations
from pgm_widgets.inference.temporal.extending import read_later, with_context
from pgm_widgets.inference.temporal.presenting import (
    SHOWN_STEPS,
    abridged,
    labelled,
    notes,
    step_index,
)
from pgm_widgets.models.base import counted
from pgm_widgets.models.temporal.base import TemporalModel, at, checked_steps, split_step

Kind = Literal["filtered", "smoothed"]
KINDS: tuple[Kind, ...] = ("filtered", "smoothed")


# With a row per step: the probabilities of a discrete variable's states, or `Moments`.
Beliefs = Any


@dataclass(frozen=True, eq=False, repr=False)
class Course:
    """One variable over time."""

    posterior: "TemporalPosterior"
    variable: str

    @property
    def states(self) -> tuple[str, ...]:
        """The names of the columns; none, if the variable is continuous."""
        return self.posterior.model.domain.get(self.variable, ())

    @property
    def parts(self) -> tuple[str, ...]:
        """The labels of a continuous observation's components, if it has any."""
        model = self.posterior.model
        return model.emitted_labels if self.variable in model.emitted else ()

    @property
    def filtered(self) -> Beliefs:
        """P(x[t] | the evidence up to step t), with a row per step."""
        return self.posterior.beliefs("filtered", self.variable)

    @property
    def smoothed(self) -> Beliefs:
        """P(x[t] | all the evidence), with a row per step."""
        return self.posterior.beliefs("smoothed", self.variable)

    def predict(self, steps: int) -> Beliefs:
        """P(x[t] | all the evidence) for the `steps` steps after the last."""
        if not checked_steps(steps, 0):
            return self.filtered[:0]
        return self.posterior._predicted(steps, self.variable)

    def __repr__(self) -> str:
        return self.posterior.describe([self.variable])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TemporalPosterior(Mapping[str, Course]):
    """Every variable's `Course` given one sequence's evidence, and what kind of answer it is.

    Rows are NaN where an unfinished run has not yet been. `log_z` is the log probability, or
    density, of the evidence so far. `posterior["Mood[3]"]` is one step's smoothed `Marginal`.
    """

    observations: Observations
    # Both are called when first needed. `forecast(posterior, n)` predicts n steps, by variable.
    read: Callable[[Kind, str], Beliefs]
    forecast: Callable[["TemporalPosterior", int], Callable[[str], Beliefs]]
    log_z: float | None
    log_z_kind: LogZKind | None = "exact"
    exact: bool = True
    converged: bool = True
    # Series with an entry per step filtered so far.
    by_step: Callable[[], History] = dict
    note: str = ""
    # The beliefs that can be read without running the engine again.
    at_hand: tuple[Kind, ...] = KINDS
    # `resume(joined, later)` answers for the `later` steps alone. `joined` has them after the last
    # few of these. Only a filter that has reached its last step has it.
    resume: Callable[[Observations, Observations], "TemporalPosterior"] | None = None
    # The answer that this is the end of, if it began with steps that only give context.
    _whole: "TemporalPosterior | None" = None
    _beliefs: dict[tuple[Kind, str], Beliefs] = field(default_factory=dict, init=False)
    _forecasts: dict[int, Callable[[str], Beliefs]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.observations.is_partly_unused:
            kind = "estimate" if self.log_z_kind else None
            vars(self).update(exact=False, log_z_kind=kind)

    def beliefs(self, kind: Kind, variable: str) -> Beliefs:
        """A variable's "filtered" or "smoothed" beliefs."""
        if self._whole is not None:
            return self._whole.beliefs(kind, variable)[-self.steps :]
        if (kind, variable) not in self._beliefs:
            if self.model.lags and variable in self.model.emitted:
                found = self._carried_on(self.beliefs(kind, self.model.hidden[0]), self.filtered)
            else:
                found = with_emitted(self.observations, partial(self.read, kind), variable)
            self._beliefs[kind, variable] = found
        return self._beliefs[kind, variable]

    def _predicted(self, steps: int, variable: str) -> Beliefs:
        if self._whole is not None:
            return self._whole._predicted(steps, variable)
        if (forecast := self._forecasts.get(steps)) is None:
            self._forecasts.clear()
            forecast = self._forecasts[steps] = self.forecast(self, steps)
        if self.model.lags and variable in self.model.emitted:
            hidden = np.concatenate([self.filtered, forecast(self.model.hidden[0])])
            return self._carried_on(hidden, hidden)[-steps:]
        return forecast(variable)

    def _carried_on(self, hidden: Floats, filtered: Floats) -> Beliefs:
        """The moments of an observation that depends on earlier ones, as far as `hidden` goes."""
        model: Any = self.model
        values = self.observations.window(slice(0, self.steps), len(hidden) - self.steps).values
        return model.emitted_moments(values, hidden, filtered)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_beliefs": {}, "_forecasts": {}}

    @property
    def model(self) -> TemporalModel:
        return self.observations.model

    @property
    def steps(self) -> int:
        return self.observations.steps

    @property
    def times(self) -> Any:
        """The steps' labels, such as dates, or else their numbers, as a pandas index."""
        return step_index(self.observations)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.model.variables

    @property
    def verdict(self) -> str:
        if self.exact:
            return "exact"
        return f"approximate, {'' if self.converged else 'not '}converged"

    @cached_property
    def history(self) -> History:
        """By step, "log_z" of the evidence up to there, and whatever else the engine records."""
        return self.by_step()

    @property
    def filtered(self) -> Beliefs:
        """The one hidden variable's distribution at each step, given the evidence up to there."""
        return self._only_hidden("filtered").filtered

    @property
    def smoothed(self) -> Beliefs:
        """The one hidden variable's distribution at each step, given all the evidence."""
        return self._only_hidden("smoothed").smoothed

    def predict(self, steps: int) -> Beliefs:
        """The one hidden variable's distribution at each of the next `steps` steps."""
        return self._only_hidden(f"predict({steps})").predict(steps)

    def extend(
        self, evidence: Any = None, *, steps: int | None = None, time: str | None = None
    ) -> "TemporalPosterior":
        """Go on with the steps that come next, at a cost that does not depend on the earlier ones.

        The result has rows for the new steps alone. They, its predictions and its `log_z` are
        those of `infer` on all the evidence. This answer stays as it is.

        >>> import pgm_widgets as pgm
        >>> walk = pgm.LinearGaussianModel(
        ...     initial_mean=0, initial_cov=1, transition_cov=1, emission_cov=1
        ... )
        >>> pgm.infer(walk, [2]).extend([None, 8]).filtered.mean.round(3).tolist()
        [[1.0], [6.0]]
        """
        return self.followed_by(read_later(self.observations, evidence, steps, time))

    def followed_by(self, later: Observations) -> "TemporalPosterior":
        """`extend`, for evidence that has been read."""
        if self.resume is None or self.log_z is None:
            raise SettingError(
                "Only a finished run of ForwardBackward, KalmanFilter or ParticleFilter can be "
                "extended, and none that went by the unrolled network."
            )
        past = self._whole or self
        found = self.resume(joined := with_context(past.observations, later), later)
        if self.model.lags:
            # An autoregression's unseen values depend on the states since its last whole ones.
            read = partial(_read_after, past.filtered[later.steps - joined.steps :].copy(), found)
            forecast = partial(_forecast_of, found)
            whole = replace(found, observations=joined, read=read, forecast=forecast, _whole=None)
            found = replace(found, _whole=whole)
        by_step = partial(_history_after, self.log_z, found.by_step)
        return replace(found, log_z=self.log_z + (found.log_z or 0), by_step=by_step)

    def __getitem__(self, variable: object) -> Any:
        if str(variable) in self.variables:
            return Course(self, str(variable))
        if str(variable) == self.observations.heading != "":
            return Course(self, self.model.emitted[0])
        name, step = split_step(str(variable))
        if name not in self.variables:
            raise UnknownName(f"There is no variable {name!r}.{suggestion(name, self.variables)}")
        first = self.observations.first_step
        last = first + self.steps - 1
        if step is None or not step.isdecimal() or not first <= int(step) <= last:
            raise UnknownName(f"The steps run from {at(name, first)} to {at(name, last)}.")
        course = Course(self, name)
        row = course.smoothed[int(step) - first]
        return Marginal(at(name, step), course.states, row) if course.states else row

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    def to_frame(self, variables: Sequence[str] | None = None, predict: int = 0) -> "pd.DataFrame":
        """A row per step, and a column per variable, kind of belief, and state or moment.

        The variables are the hidden ones, unless others are named. `predict` adds rows for that
        many later steps, which fill the columns "predicted" alone.
        """
        ahead, columns = checked_steps(predict, 0), {}
        for name in listed("variables", variables) or self.model.hidden:
            course = self.course(name)
            kinds = {kind: (self.beliefs(kind, course.variable), 0, ahead) for kind in KINDS}
            later = {"predicted": (course.predict(ahead), self.steps, 0)} if ahead else {}
            for kind, (beliefs, *gaps) in (*kinds.items(), *later.items()):
                for label, column in labelled(course.states, beliefs, course.parts).items():
                    columns[name, kind, label] = np.pad(column, gaps, constant_values=np.nan)
        frame = pd.DataFrame(columns, step_index(self.observations, ahead))
        # With its levels in this order, pandas finds frame[name, kind] without a warning.
        codes, levels = zip(
            *(pd.Index(part).factorize() for part in zip(*columns, strict=True)), strict=True
        )
        return frame.set_axis(pd.MultiIndex(levels, codes), axis=1)

    def course(self, variable: str) -> Course:
        """A whole variable, by the model's name for it or by the data's."""
        if not isinstance(found := self[variable], Course):
            raise UnknownName(f"{variable} is one step. Name the variable alone.")
        return found

    def plot(self, variables: Sequence[str] | None = None, predict: int = 0) -> "go.Figure":
        """A plotly figure of the filtered and smoothed curves, and `predict` steps beyond."""
        from pgm_widgets.views.temporal.figures import posterior_figure

        return posterior_figure(self, variables, predict)

    def describe(self, variables: Sequence[str]) -> str:
        first = self.observations.first_step
        steps = counted(self.steps, "step") + f" after {first:,} others" * bool(first)
        heading = f"Posterior over {steps} ({self.verdict})"
        if self.log_z is not None:
            sign = {"exact": "=", "lower": ">=", "upper": "<="}.get(self.log_z_kind or "", "~")
            heading += f", log Z {sign} {rounded(self.log_z)}"
        lines = [heading, *notes(self.note, self.observations)]
        for name in variables[:8]:
            states = self[name].states
            for kind in self.at_hand:
                columns = labelled(states, self.beliefs(kind, name)[:SHOWN_STEPS])
                # Of two states, one tells all.
                for label, column in list(columns.items())[len(states) == 2 : 4]:
                    numbers = abridged(list(map(rounded, column)), self.steps)
                    lines.append(f"{name} {kind}, {label}: {numbers}")
        return "\n  ".join(lines)

    def __repr__(self) -> str:
        return self.describe(self.model.hidden)

    def _only_hidden(self, member: str) -> Course:
        hidden = self.model.hidden
        if len(hidden) != 1:
            raise EvidenceError(
                f"{listing(hidden)} are all hidden. Name one, as in path[{hidden[0]!r}].{member}."
            )
        return Course(self, hidden[0])


def without_context(whole: TemporalPosterior, later: Observations) -> TemporalPosterior:
    """The answer for the `later` steps, with which those of `whole` end."""
    return replace(whole, observations=later, _whole=whole)


def _read_after(earlier: Floats, later: TemporalPosterior, kind: Kind, variable: str) -> Floats:
    return np.concatenate([earlier, later.beliefs(kind, variable)])


def _forecast_of(later: TemporalPosterior, _: object, steps: int) -> Callable[[str], Beliefs]:
    return partial(later._predicted, steps)


def _history_after(log_z: float, by_step: Callable[[], History]) -> History:
    found = by_step()
    return {**found, "log_z": found["log_z"] + log_z}


def with_emitted(
    observations: Observations, read: Callable[[str], Beliefs], variable: str
) -> Beliefs:
    """`read(variable)`, extended from the hidden state to a continuous emitted variable."""
    model, values = observations.model, observations.values
    if values is None or variable not in model.emitted:
        return read(variable)
    return model.emitted_moments(values, read(model.hidden[0]))
