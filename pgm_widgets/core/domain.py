"""Named variables and their named states."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from pgm_widgets.core.arrays import Ints
from pgm_widgets.core.cells import FEW_STATES, StateReader, find_state, indexed
from pgm_widgets.core.cells import States as States
from pgm_widgets.core.errors import ModelError, PGMError, UnknownName, suggestion

# A variable's states as users give them: their names, their number, or None for "not yet known".
StatesLike = Iterable[Any] | int | None

MAX_STATES = 1_000_000


def starts(sizes: Any) -> Ints:
    """Where each of some consecutive pieces starts, and where the last one ends.

    >>> starts([2, 3]).tolist()
    [0, 2, 5]
    """
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.asarray(sizes, np.int64).cumsum(out=offsets[1:])
    return offsets


def as_states(variable: str, states: StatesLike) -> States:
    """Check a variable's states, and make them strings. A number k means "0" to "k - 1"."""
    if states is None:
        return ()
    if isinstance(states, Integral | int):
        if not 1 <= int(states) <= MAX_STATES:
            raise ModelError(f"{variable} needs 1 to {MAX_STATES:,} states, not {states}.")
        return indexed(tuple(map(str, range(int(states)))))
    if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
        raise ModelError(f"The states of {variable} must be a list of names, not {states!r}.")
    names = tuple(map(str, states))
    if "" in names:
        raise ModelError(f"{variable} has a state with an empty name.")
    if len(set(names)) < len(names):
        raise ModelError(f"{variable} has the state {most_repeated(names)!r} twice.")
    return indexed(names)


def in_order(what: str, items: Any, error: type[PGMError] = ModelError) -> Any:
    """`items`, unless they are a set, whose order changes from one run of Python to the next."""
    if isinstance(items, set | frozenset) and len(items) > 1:
        raise error(f"{what} cannot be a set, because the order matters. Give a list.")
    return items


def flattened(names: Iterable[Any]) -> list[Any]:
    """Names that were given one by one, or in lists."""
    groups = (n if isinstance(n, Iterable) and not isinstance(n, str) else [n] for n in names)
    return [name for group in groups for name in group]


def most_repeated(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]


class Domain(Mapping[str, States]):
    """Variables in declared order, each mapped to its states: none where they are undeclared."""

    def __init__(self, names: tuple[str, ...], states: tuple[States, ...]) -> None:
        if max(map(len, states), default=0) > FEW_STATES:
            states = tuple(map(indexed, states))
        self.names, self.states = names, states

    def __reduce__(self) -> tuple[Any, ...]:
        return Domain, (self.names, self.states)

    @classmethod
    def of(cls, states: Mapping[Any, StatesLike]) -> "Domain":
        """Check the names and states that a user gave."""
        if isinstance(states, Domain):
            return states
        if not hasattr(states, "items"):
            raise ModelError(
                f"states maps each variable to its states, as in {{'Wet': ['no', 'yes']}}; "
                f"a {type(states).__name__} does not."
            )
        states = dict(states.items())
        names = tuple(map(str, states))
        if "" in names:
            raise ModelError("A variable has an empty name.")
        if len(set(names)) < len(names):
            raise ModelError(f"The variable {most_repeated(names)!r} is declared twice.")
        return cls(names, tuple(map(as_states, names, states.values())))

    @cached_property
    def indices(self) -> dict[str, int]:
        return dict(zip(self.names, range(len(self.names)), strict=True))

    @cached_property
    def cardinalities(self) -> Ints:
        counts = np.fromiter(map(len, self.states), np.int64, len(self.states))
        counts.setflags(write=False)
        return counts

    @cached_property
    def state_start(self) -> list[int]:
        """Where each variable begins in a vector with an entry per state."""
        return starts(self.cardinalities).tolist()

    @cached_property
    def places(self) -> dict[str, tuple[str, States, slice]]:
        """By name: the name, the states, and their place in a vector with an entry per state."""
        entries = map(slice, self.state_start, self.state_start[1:])
        return dict(
            zip(self.names, zip(self.names, self.states, entries, strict=True), strict=True)
        )

    def index(self, variable: object) -> int:
        name = str(variable)
        try:
            return self.indices[name]
        except KeyError:
            raise self.unknown(name) from None

    def unknown(self, name: str) -> UnknownName:
        return UnknownName(f"There is no variable {name!r}.{suggestion(name, self.names)}")

    def chosen(self, variables: object) -> tuple[str, ...]:
        """One name or several, checked, each once. A set of them comes in declared order."""
        if isinstance(variables, set | frozenset):
            variables = sorted(variables, key=self.index)
        return tuple(dict.fromkeys(self.names[self.index(v)] for v in flattened([variables])))

    def __getitem__(self, variable: object) -> States:
        return self.states[self.index(variable)]

    def get(self, variable: object, default: Any = None) -> Any:
        # A miss must not pay for the suggestion in an error.
        index = self.indices.get(str(variable))
        return default if index is None else self.states[index]

    def __contains__(self, variable: object) -> bool:
        return str(variable) in self.indices

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Domain):
            return (self.names, self.states) == (other.names, other.states)
        return super().__eq__(other)

    def __repr__(self) -> str:
        return f"Domain({dict(self)!r})"


def state_index(variable: str, states: States, state: object) -> int:
    """The position of the state that `state` names. A number is a name too, never a position."""
    position = find_state(states, state)
    if position is None:
        raise StateReader(variable, states).mismatch(state)
    return position
