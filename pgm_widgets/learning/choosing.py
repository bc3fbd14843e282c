"""Choosing among models, or numbers of states or topics, by a penalised or held-out likelihood."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pgm_widgets.core.arguments import (
    Options,
    listed,
    options_given,
    require_count,
    suggests_options,
)
from pgm_widgets.core.errors import DataError, ModelError, PGMError, SettingError, listing
from pgm_widgets.core.lazy import go, pd
from pgm_widgets.io.data.reader import Bins
from pgm_widgets.learning.cross_validation import CrossValidation, cross_validate
from pgm_widgets.learning.fitting import start_fit
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.structure.learn import learn_structure
from pgm_widgets.learning.structure.search import Search
from pgm_widgets.models.base import Model, counted, require_model
from pgm_widgets.models.temporal.emissions.poisson import Poisson

Criterion = Literal["bic", "aic", "held_out"]
CRITERIA = {"bic": "BIC", "aic": "AIC", "held_out": "held-out log-likelihood"}
_ABOUT_THE_CHOICE = ("states", "topics", "by", "folds", "hold_out")


@dataclass(frozen=True, eq=False, repr=False)
class ModelChoice:
    """Each candidate's fit to all the data, in `fits`, and which of them is best `by` a criterion.

    `varied` is what the candidates differ in: "states", "topics" or "model". With
    `by="held_out"`, `held_out` has each one's `CrossValidation`.
    """

    fits: Mapping[Any, Fitted]
    held_out: Mapping[Any, CrossValidation]
    by: Criterion
    varied: str

    @property
    def scores(self) -> dict[Any, float]:
        """Each candidate's value of the criterion. Higher is better."""
        if self.by == "held_out":
            return {name: found.log_likelihood for name, found in self.held_out.items()}
        return {name: getattr(fitted, self.by) for name, fitted in self.fits.items()}

    @property
    def chosen(self) -> Any:
        """The best candidate's number or name. Of equals it is the one with fewest parameters.

        A fit in which a variance collapsed has a likelihood that means nothing, and comes last.
        """
        fits, scores = self.fits, self.scores
        return max(
            fits, key=lambda n: (not fits[n].collapsed, scores[n], -(fits[n].parameter_count or 0))
        )

    @property
    def best(self) -> Fitted:
        return self.fits[self.chosen]

    @property
    def model(self) -> Any:
        """The best candidate, fitted to all the data."""
        return self.best.model

    def to_frame(self) -> "pd.DataFrame":
        """A row per candidate. `error` is the standard error of its gap to the chosen one."""
        members = ("log_likelihood", "parameter_count", "aic", "bic")
        columns = {name: [getattr(fit, name) for fit in self.fits.values()] for name in members}
        if self.held_out:
            by_fold = np.array([found.by_fold for found in self.held_out.values()])
            with np.errstate(invalid="ignore"):
                gaps = by_fold - self.held_out[self.chosen].by_fold
                errors = gaps.std(axis=1, ddof=1) / np.sqrt(gaps.shape[1])
            columns |= {"held_out": list(self.scores.values()), "error": errors.tolist()}
        columns["note"] = [self._note(name) for name in self.fits]
        return pd.DataFrame(
            columns, pd.Index(list(self.fits), name=self.varied, tupleize_cols=False)
        )

    def _note(self, name: Any) -> str:
        fitted = self.fits[name]
        notes = {
            "chosen": name == self.chosen,
            "a variance collapsed": fitted.collapsed,
            "not converged": not fitted.converged,
        }
        return ", ".join(note for note, applies in notes.items() if applies)

    def plot(self) -> "go.Figure":
        """The criterion for each candidate, with the chosen one marked."""
        from pgm_widgets.views.figures.choice import choice_figure

        return choice_figure(self)

    def __repr__(self) -> str:
        heading = f"By {CRITERIA[self.by]} (higher is better): {self.varied} = {self.chosen}"
        formats: Any = dict.fromkeys(["held_out", "error"], "{:.4f}".format)
        table = self.to_frame().reset_index()
        text = table.to_string(index=False, float_format="{:.2f}".format, formatters=formats)
        return "\n".join([heading, *map(str.rstrip, text.splitlines())])


@suggests_options
def choose_model(
    candidates: Model | Iterable[Model | Search] | Mapping[Any, Model | Search],
    data: Any = None,
    *,
    states: Iterable[int] | None = None,
    topics: Iterable[int] | None = None,
    by: Criterion = "bic",
    folds: int = 5,
    hold_out: str | None = None,
    prior: Any = None,
    weights: Any = None,
    bins: Bins | None = None,
    continuous: Iterable[str] | None = None,
    discrete: Iterable[str] | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    max_iterations: int = 500,
    tolerance: float | None = None,
    restarts: int | None = None,
    seed: int | None = 0,
    executor: Any = None,
) -> ModelChoice:
    """Fit each candidate to the data, and compare them in a table and a plot.

    `candidates` is a list or a dict of models and searches. Or it is one model without numbers,
    which is tried with each number of hidden `states`, or of `topics`.

    With d free parameters and n cases, "bic" is log L - d ln(n) / 2 (Schwarz 1978), and "aic" is
    log L - d (Akaike 1974). "held_out" is the score of `cross_validate`, with its `folds` and
    `hold_out`. The other options are those of `fit`.

    >>> import pgm_widgets as pgm
    >>> choose_model(pgm.HMM(), list("aaaaaaaaaabbbbbbbbbb" * 5), states=[1, 2, 3]).chosen
    2
    """
    given = options_given(choose_model, locals())
    options = {name: value for name, value in given.items() if name not in _ABOUT_THE_CHOICE}
    if by not in CRITERIA:
        raise SettingError(f"by is {listing(map(repr, CRITERIA), 'or')}, not {by!r}.")
    if by != "held_out" and given.keys() & {"folds", "hold_out"}:
        raise SettingError("folds= and hold_out= are for by='held_out'.")
    # Every candidate reads these, and an iterator would be spent on the first.
    data = list(data) if hasattr(data, "__next__") and not hasattr(data, "read") else data
    options |= {name: list(value) for name, value in options.items() if hasattr(value, "__next__")}
    varied, named = _named(candidates, given)
    fits, held_out = {}, {}
    for name, candidate in named.items():
        try:
            fits[name] = _fitted(candidate, data, options)
            if by == "held_out":
                held_out[name] = cross_validate(
                    candidate, data, folds, hold_out=hold_out, **options
                )
            _require_comparable(fits, held_out)
        except PGMError as error:
            error.add_note(f"The candidate was {varied} = {name}.")
            raise
    choice = ModelChoice(fits, held_out, by, varied)
    if max(choice.scores.values()) == -np.inf:
        raise DataError("Every candidate finds some of the data impossible. Try prior='bdeu'.")
    return choice


def _named(candidates: Any, given: Options) -> tuple[str, dict[Any, Any]]:
    """What the candidates differ in, and each under its number or name."""
    varied, *others = [name for name in ("states", "topics") if name in given] or ["model"]
    if others or (varied == "model") == isinstance(candidates, Model | Search):
        raise SettingError(
            "Give a list or a dict of models, or else one model with either states= or topics=, "
            "as in states=range(1, 5)."
        )
    if varied != "model":
        model, named = require_model(candidates), {}
        for count in listed(varied, given[varied]):
            require_count(f"Each of {varied}=", count, 1)
            named[int(count)] = model.family.resized(model, varied, int(count))
    elif isinstance(candidates, Mapping):
        named = dict(candidates)
    else:
        named = dict(enumerate(listed("choose_model", candidates)))
    if not named:
        raise SettingError("There are no candidates.")
    return varied, named


def _fitted(candidate: Any, data: Any, options: Options) -> Fitted:
    if isinstance(candidate, Search):
        return learn_structure(data, search=candidate, **options)
    return start_fit(candidate, data, options).finish()


def _scored(fitted: Fitted) -> set[str]:
    """What a likelihood is of. A density and a probability of one column cannot be compared."""
    model, seen = fitted.model, [each for each in fitted.columns if each.role == "variable"]
    if model.over_time and model.emitted_size:
        kind = "states" if isinstance(model.numeric_emission, Poisson) else "numbers"
        return {f"{counted(model.emitted_size, 'column')} as {kind}"}
    if model.over_time and len(seen) < 2:
        return {"1 column as states"}
    kinds = ("numbers" if each.is_continuous else each.cuts or "states" for each in seen)
    return {f"{each.name} as {kind}" for each, kind in zip(seen, kinds, strict=True)}


def _require_comparable(
    fits: Mapping[Any, Fitted], held_out: Mapping[Any, CrossValidation]
) -> None:
    """Check the latest candidate against the first."""
    first, last = pair = next(iter(fits)), list(fits)[-1]
    sizes = [held_out[name].size if held_out else fits[name].case_count or 0 for name in pair]
    if differing := sorted(_scored(fits[first]) ^ _scored(fits[last])):
        reason = f"only one of them scores {listing(differing, 'or')}"
        if len({each.rpartition(" as ")[0] for each in differing}) == 1 < len(differing):
            reason = f"one scores {differing[0]}, and the other {differing[1]}"
    elif not np.isclose(sizes[0], sizes[1], 1e-9):
        reason = f"they score {sizes[0]:,.10g} and {sizes[1]:,.10g} cases"
        if fits[first].model.over_time:
            reason += ". by='held_out' with hold_out='future' judges all on the same steps"
    else:
        return
    raise ModelError(f"The likelihoods of {first!r} and {last!r} cannot be compared: {reason}.")
