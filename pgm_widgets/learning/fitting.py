"""`fit`, its options, and `log_likelihood`. The model's family picks the method."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from pgm_widgets.core.arguments import Options, options_given, suggests_options
from pgm_widgets.core.errors import ModelError
from pgm_widgets.core.run import Run
from pgm_widgets.core.settings import Settings, setting
from pgm_widgets.io.data.reader import Bins, StatesByName
from pgm_widgets.learning.priors import as_prior
from pgm_widgets.learning.results import Fitted
from pgm_widgets.models.base import Model, model_hint
from pgm_widgets.models.family import Family


@dataclass(frozen=True, repr=False)
class FitOptions(Settings):
    # Whatever `as_prior` takes; a `Prior` or None once it is checked.
    prior: Any = None
    max_iterations: int = setting(500, "Stop a start after this many iterations.", at_least=1)
    tolerance: float = setting(1e-8, "Stop once an iteration gains less than this.", at_least=0)
    restarts: int | None = setting(None, "Starts after the first; the best is kept.", at_least=0)
    seed: int | None = setting(0, "The seed of the random starts.", at_least=0)
    executor: Any = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", as_prior(self.prior))
        super().__post_init__()


FIT_OPTIONS = tuple(option.name for option in fields(FitOptions))


def start_fit(model: Model, data: Any, options: Options) -> Run[Fitted]:
    """Begin what `fit` does, to be driven by the run's `step`, `advance` or `finish`."""
    return _family_of(model).start_fit(model, data, options)


def _family_of(model: Any) -> Family:
    if not isinstance(model, Model):
        kind, hint = type(model).__name__, model_hint(model)
        raise ModelError(f"Expected a model and then the data, not {kind} first.{hint}")
    return model.family


@suggests_options
def fit(
    model: Model,
    data: Any = None,
    *,
    prior: Any = None,
    keep: Iterable[str] | None = None,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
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
) -> Fitted:
    """Learn the numbers of `model` from `data`. The result's `method` says how.

    Complete data are counted, and give a continuous variable its equation by least squares.
    Missing cells and hidden variables call for EM, and no row is dropped. An undirected model has
    a closed form if it is chordal, and IPF otherwise. An equation with a `?` holds its other
    numbers; any other table or equation is learnt afresh.

    - `prior`: None for maximum likelihood; "bdeu", "k2", `BDeu(sample_size=)`, or pseudo-counts.
    - `keep`: variables whose tables or equations stay as they are.
    - `max_iterations`, `tolerance`, `restarts`, `seed`, `executor`: for the iterative methods.
    - `weights`, `bins`, `states`, `continuous`, `discrete`, `separator`, `encoding`, `sheet`: as
      for `read_data`.
    - `sequences`: for a model over time, a list of sequences, or the column that tells them apart.
      `time` names the column that orders the rows, and `weights` are then those of whole sequences.

    >>> from pgm_widgets import BayesNet
    >>> net = BayesNet(arcs=[("Rain", "Wet")])
    >>> fitted = fit(net, {"Rain": ["no", "no", "yes", "no"], "Wet": ["no", "yes", "yes", "no"]})
    >>> fitted.method, fitted.model.table("Rain").tolist()
    ('counting', [0.75, 0.25])
    """
    return start_fit(model, data, options_given(fit, locals())).answer()


@suggests_options
def log_likelihood(
    model: Model,
    data: Any = None,
    *,
    weights: Any = None,
    bins: Bins | None = None,
    states: StatesByName | None = None,
    continuous: Iterable[str] | None = None,
    discrete: Iterable[str] | None = None,
    sequences: Any = None,
    time: str | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
) -> float:
    """The sum over rows of log P(the row's filled cells): -inf if one of them is impossible.

    For continuous cells it is a log density.

    >>> from pgm_widgets import BayesNet
    >>> coin = BayesNet({"Coin": ["heads", "tails"]}, tables={"Coin": [0.5, 0.5]})
    >>> round(log_likelihood(coin, {"Coin": ["heads", "tails", None]}), 4)
    -1.3863
    """
    return _family_of(model).log_likelihood(model, data, options_given(log_likelihood, locals()))
