"""What inference returns."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from math import sqrt
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from pgm_widgets.core.arrays import Floats, Ints
from pgm_widgets.core.cells import find_state, indexed
from pgm_widgets.core.domain import Domain, States, flattened, in_order, state_index
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.core.factor import Factor
from pgm_widgets.core.lazy import go, pd
from pgm_widgets.core.quantities import quantities_of

LogZKind = Literal["exact", "lower", "upper", "estimate"]
# Named series of one length, an entry per iteration: `pandas.DataFrame(history)` tabulates them.
History = Mapping[str, Floats]

_SHOWN_VARIABLES = 20
_SHOWN_STATES = 8
_LOG_Z_SIGNS = {"exact": "=", "lower": ">=", "upper": "<=", "estimate": "~"}
_allocate = object.__new__


def rounded(number: float, digits: int = 4) -> str:
    """Fixed-point text with no "-0", so that rounding noise does not change what is printed."""
    return f"{number:z.{digits}f}"


def amount(utility: float, digits: int = 6) -> str:
    """A utility to a few digits, without an exponent for sums of money.

    >>> amount(22.499999999), amount(-1234567.891), amount(-1e-20)
    ('22.5', '-1,234,568', '-1e-20')
    """
    is_long = 10 ** (digits - 1) <= abs(utility) < 1e15
    return f"{utility:,.0f}" if is_long else f"{utility:z,.{digits}g}"


def _verdict(exact: bool, converged: bool) -> str:
    if exact:
        return "exact"
    return "approximate, converged" if converged else "approximate, not converged"


class Marginal(Mapping[str, float]):
    """One variable's distribution: a probability by state name, and `probs` in state order."""

    __slots__ = ("probs", "states", "variable")

    def __init__(self, variable: str, states: States, probs: Floats) -> None:
        self.variable, self.states, self.probs = variable, indexed(states), probs

    def __getitem__(self, state: object) -> float:
        return float(self.probs[state_index(self.variable, self.states, state)])

    def __contains__(self, state: object) -> bool:
        return find_state(self.states, state) is not None

    def get(self, state: object, default: Any = None) -> Any:
        position = find_state(self.states, state)
        return default if position is None else float(self.probs[position])

    def __iter__(self) -> Iterator[str]:
        return iter(self.states)

    def __len__(self) -> int:
        return len(self.states)

    @property
    def mean(self) -> float:
        """Where the states are numbers or intervals, such as "18..65" or "[0, 5)".

        An interval's probability is spread evenly over it. One with an open end, such as ">=65",
        is taken to be as wide as the one beside it.

        >>> Marginal("Children", ("0", "1", "2"), np.array([0.5, 0.25, 0.25])).mean
        0.75
        """
        return self._moments()[0]

    @property
    def variance(self) -> float:
        return self._moments()[1]

    @property
    def std(self) -> float:
        return sqrt(self.variance)

    def _moments(self) -> tuple[float, float]:
        if (quantities := quantities_of(self.states)) is None:
            raise ModelError(
                f"{self.variable} has no mean. Its states must be numbers, or intervals that do "
                "not overlap and whose widths can be told."
            )
        return quantities.moments(self.probs)

    def __repr__(self) -> str:
        shown = zip(self.states[:_SHOWN_STATES], self.probs, strict=False)
        more = ", ..." if len(self.states) > _SHOWN_STATES else ""
        return f"{self.variable}: {', '.join(f'{s} {rounded(p)}' for s, p in shown)}{more}"


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(Mapping[str, Marginal]):
    """Every variable's marginal given the evidence, and what kind of answer it is.

    `probs` holds all marginals end to end, in declared order; it is NaN where an unfinished run
    has not yet reached a variable. `log_z` is the natural log of the sum of the factors' product
    with the evidence applied, which is log P(evidence) in a Bayesian network.
    """

    domain: Domain
    probs: Floats
    log_z: float | None = None
    log_z_kind: LogZKind | None = None
    exact: bool = False
    converged: bool = False
    history: History = field(default_factory=dict)
    # Why the run did not converge, or anything else that the reader of the answer should know.
    note: str = ""
    compute_joint: Callable[[tuple[str, ...]], Factor] | None = None

    def __post_init__(self) -> None:
        # Auxiliary variables come last in a flat model, and are no part of an answer.
        probs = np.asarray(self.probs, np.float64)[: self.domain.state_start[-1]]
        probs.setflags(write=False)
        object.__setattr__(self, "probs", probs)

    @property
    def variables(self) -> tuple[str, ...]:
        return self.domain.names

    @property
    def verdict(self) -> str:
        return _verdict(self.exact, self.converged)

    def __getitem__(self, variable: object) -> Marginal:
        # Reading every marginal is a third of a click, so this goes without any call it can spare.
        marginal = _allocate(Marginal)
        try:
            name = variable if type(variable) is str else str(variable)
            marginal.variable, marginal.states, entries = self.domain.places[name]
        except KeyError:
            raise self.domain.unknown(name) from None
        marginal.probs = self.probs[entries]
        return marginal

    def __contains__(self, variable: object) -> bool:
        return variable in self.domain

    def __iter__(self) -> Iterator[str]:
        return iter(self.domain.names)

    def __len__(self) -> int:
        return len(self.domain)

    def joint(self, *variables: str | Iterable[str]) -> Factor:
        """The joint distribution of any variables given the evidence, with axes in that order."""
        names = self._joint_names(variables)
        if len(names) == 1:
            return Factor({names[0]: self.domain[names[0]]}, self[names[0]].probs)
        if self.compute_joint is None:
            raise ModelError(
                "This engine gives single marginals only. JunctionTree() gives joints."
            )
        return self.compute_joint(names)

    def _joint_names(self, variables: Iterable[str | Iterable[str]]) -> tuple[str, ...]:
        groups = [in_order("A joint's variables", group, SettingError) for group in variables]
        names = tuple(self[name].variable for name in flattened(groups))
        if len(set(names)) < len(names) or not names:
            raise SettingError("A joint needs one or more variables, each named once.")
        return names

    def to_frame(self) -> "pd.DataFrame":
        """A row per state, with the columns "variable", "state" and "probability"."""
        names = np.array(self.domain.names, object).repeat(self.domain.cardinalities)
        states = [state for states in self.domain.states for state in states]
        return pd.DataFrame({"variable": names, "state": states, "probability": self.probs})

    def plot(self, variables: Iterable[str] | None = None) -> "go.Figure":
        """A plotly bar chart of the marginals."""
        from pgm_widgets.views.figures.marginals import marginals_figure

        return marginals_figure(self, variables)

    def __repr__(self) -> str:
        heading = f"Posterior ({self.verdict})"
        if self.log_z is not None and self.log_z_kind is not None:
            heading += f", log Z {_LOG_Z_SIGNS[self.log_z_kind]} {rounded(self.log_z)}"
        rows = (repr(self[name]) for name in self)
        return _summary(heading, self.note, rows, len(self))


@dataclass(frozen=True, eq=False, repr=False)
class MostProbable:
    """The best assignment found, as `states`, and how far from the optimum it can be.

    `log_score` is the log of the product of the factors and the evidence there, summed over the
    variables that were not asked for. No assignment scores above `upper_bound`.
    """

    states: dict[str, str]
    log_score: float
    upper_bound: float = np.inf
    proven: bool = False
    exact: bool = False
    converged: bool = False
    history: History = field(default_factory=dict)
    note: str = ""

    @property
    def gap(self) -> float:
        return max(0.0, self.upper_bound - self.log_score)

    @property
    def verdict(self) -> str:
        return "proven" if self.proven else f"not proven, {_verdict(False, self.converged)}"

    def __getitem__(self, variable: str) -> str:
        return self.states[variable]

    def __repr__(self) -> str:
        heading = f"Most probable ({self.verdict}), log score = {rounded(self.log_score)}"
        if not self.proven and self.upper_bound < np.inf:
            heading += f", upper bound {rounded(self.upper_bound)}"
        rows = (f"{name} = {state}" for name, state in self.states.items())
        return _summary(heading, self.note, rows, len(self.states))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class IndexedMostProbable(MostProbable):
    """Each variable's state by its position. Empty `states` are filled in when they are first read.

    Naming the states of an image takes longer than finding them.
    """

    domain: Domain
    indices: NDArray[np.integer[Any]]

    def __post_init__(self) -> None:
        self.indices.flags.writeable = False
        if not self.states:
            del vars(self)["states"]

    @cached_property  # type: ignore[misc]
    def states(self) -> dict[str, str]:
        return named_states(self.domain, self.indices.astype(np.int64))

    @property
    def is_named(self) -> bool:
        """Whether `states` were read or given. If edited since, they differ from `indices`."""
        return "states" in vars(self)


def named_states(domain: Domain, assignment: Ints) -> dict[str, str]:
    """Name an assignment that has a state index per variable."""
    chosen = zip(domain.names, domain.states, assignment.tolist(), strict=False)
    return {name: states[index] for name, states, index in chosen}


def _summary(heading: str, note: str, rows: Iterable[str], count: int) -> str:
    lines = [*filter(None, [note]), *islice(rows, _SHOWN_VARIABLES)]
    if count > _SHOWN_VARIABLES:
        lines.append(f"... {count - _SHOWN_VARIABLES:,} more variables")
    return "\n  ".join([heading, *lines])
