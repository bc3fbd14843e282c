"""What all models share."""

from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pgm_widgets.core.cache import PlanCache
from pgm_widgets.core.domain import Domain, States
from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.frozen import frozen

if TYPE_CHECKING:
    from pgm_widgets.models.family import Family

VariableKind = Literal["discrete", "continuous", "decision", "utility"]
# What a variable can be to a study of an effect: its cause, its effect, or one that is held fixed.
STUDY_ROLES = ("exposure", "outcome", "adjusted")


@dataclass(frozen=True)
class Metadata:
    """What a model carries for its readers. It plays no part in inference or in equality."""

    title: str = ""
    comment: str = ""
    # By variable. A position is a node's centre in pixels, with y growing downwards.
    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    titles: Mapping[str, str] = field(default_factory=dict)
    comments: Mapping[str, str] = field(default_factory=dict)
    # What a reader has to tell the user about how it took the file.
    notes: tuple[str, ...] = ()
    # The squares of a factor graph, by the keys of `models.squares`.
    factor_positions: Mapping[tuple[tuple[str, ...], int], tuple[float, float]] = field(
        default_factory=dict
    )
    # By variable, one of `STUDY_ROLES`.
    roles: Mapping[str, str] = field(default_factory=dict)


class Model:
    """An immutable model, validated when it is made. An edit returns a new one."""

    # The module whose `FAMILY` infers, samples, fits and shows models of this class.
    family_name: ClassVar[str]
    # "module:Class" of the `Notation` that writes them as text. It stands apart from the family
    # so that writing a model loads no engine.
    notation_name: ClassVar[str | None] = None
    over_time: ClassVar[bool] = False
    is_decision_problem: ClassVar[bool] = False
    _domain = Domain((), ())
    _meta = Metadata()

    @property
    def family(self) -> "Family":
        return family_named(self.family_name)

    @property
    def domain(self) -> Domain:
        """The variables with their states."""
        return self._domain

    @property
    def variables(self) -> tuple[str, ...]:
        return self._domain.names

    def states(self, variable: str) -> States:
        return self._domain[variable]

    def kind(self, variable: str) -> VariableKind:
        self._domain.index(variable)
        return "discrete"

    @property
    def continuous(self) -> tuple[str, ...]:
        """The variables of that kind, in declared order."""
        return ()

    @property
    def meta(self) -> Metadata:
        return self._meta

    def with_meta(
        self,
        *,
        title: str | None = None,
        comment: str | None = None,
        positions: Mapping[str, tuple[float, float]] | None = None,
        titles: Mapping[str, str] | None = None,
        comments: Mapping[str, str] | None = None,
        notes: tuple[str, ...] | None = None,
        factor_positions: Mapping[tuple[tuple[str, ...], int], tuple[float, float]] | None = None,
        roles: Mapping[str, str] | None = None,
    ) -> Self:
        """The same model, sharing its plans, with some fields of `meta` changed."""
        if wrong := [role for role in (roles or {}).values() if role not in STUDY_ROLES]:
            raise ModelError(f"A role is {listing(STUDY_ROLES, 'or')}, not {wrong[0]!r}.")
        given = title, comment, positions, titles, comments, notes, factor_positions, roles
        fields = zip(given, vars(self._meta).values(), strict=True)
        self.plans  # noqa: B018 (made now, so that the copy shares it)
        twin = copy(self)
        twin._meta = Metadata(*(old if new is None else new for new, old in fields))  # type: ignore[arg-type]
        return twin

    @property
    def fitted_without(self) -> tuple[str, ...]:
        """The variables that `fit` had no data on, so that it guessed their tables."""
        return ()

    def with_role(self, role: str) -> tuple[str, ...]:
        """The variables to which `meta.roles` gives this one of `STUDY_ROLES`."""
        return tuple(name for name in self.variables if self._meta.roles.get(name) == role)

    def missing_states(self) -> list[str]:
        states = self._domain.states
        return [] if all(states) else [name for name in self._domain if not self.states(name)]

    def missing_tables(self) -> list[str]:
        """The titles of the tables that the structure calls for and the model lacks."""
        return []

    @property
    def is_complete(self) -> bool:
        return not (self.missing_states() or self.missing_tables() or self.slips)

    def require_complete(self) -> None:
        lacks = []
        if stateless := self.missing_states():
            lacks.append(f"the states of {listing(stateless)}")
        if tables := self.missing_tables():
            lacks.append(f"the table{'s' if tables[1:] else ''} {listing(tables)}")
        if lacks:
            raise ModelError(f"The model lacks {', and '.join(lacks)}.")
        self.require_no_slips()

    @property
    def slips(self) -> Mapping[str, str]:
        """The variables whose tables have a slipped digit, each with a sentence that names the row.

        Such a row misses 1 by more than rounding explains. It stays as it was given, and whatever
        needs the numbers raises a `ModelError` until it is mended, by hand or by `normalised`.
        """
        return {}

    def normalised(self) -> Self:
        """The model with each row of `slips` scaled so that it sums to 1."""
        return self

    def require_no_slips(self, variables: Iterable[str] | None = None) -> None:
        slips = self.slips
        named = slips if variables is None else filter(slips.__contains__, variables)
        if sentences := [slips[name] for name in named]:
            more = [f"{counted(len(sentences) - 5, 'more table')} likewise."] * (len(sentences) > 5)
            advice = "Correct the numbers, or scale them with Normalise or model.normalised()."
            raise ModelError(" ".join([*sentences[:5], *more, advice]))

    @cached_property
    def plans(self) -> PlanCache:
        return PlanCache()

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise AttributeError(f"A {type(self).__name__} cannot be changed; make a new one.")
        super().__setattr__(name, value)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Arrays come back writable from a pickle or a deep copy.
        vars(self).update(frozen(state))

    def to_text(self) -> str:
        """The model in the model language, which `parse` reads back."""
        from pgm_widgets.io.language import to_text

        return to_text(self)

    def _ipython_display_(self) -> None:
        from pgm_widgets.views.outputs import display_with_text

        display_with_text(self.family.picture(self), repr(self))


@cache
def family_named(module: str) -> "Family":
    return import_module(module).FAMILY


def require_model(model: object) -> Model:
    if not isinstance(model, Model):
        hint = model_hint(model) or " See load() and parse()."
        raise ModelError(f"Expected a model, not {type(model).__name__}.{hint}")
    return model


def model_hint(given: object) -> str:
    """A sentence to append to an error, if a result or a classifier was given for its model."""
    held = getattr(given, "__dict__", {})
    names = [name for name in ("model", "network_") if isinstance(held.get(name), Model)]
    return f" Pass its .{names[0]}." if names else ""


def a_model_like(model: object) -> str:
    """The start of a sentence, such as "An InfluenceDiagram"."""
    name = type(model).__name__
    return f"{'An' if name[0] in 'AEIO' else 'A'} {name}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
