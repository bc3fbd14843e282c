"""`fit`: learning a model's numbers, by the method that suits the model and the data."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import Any

from pgm_widgets.core.arguments import listed
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.core.run import Run
from pgm_widgets.io.data.reader import READING_OPTIONS
from pgm_widgets.learning.counting import CountingRun, FreeTables
from pgm_widgets.learning.counts import families
from pgm_widgets.learning.directed_em import DirectedEM
from pgm_widgets.learning.em import EMRun
from pgm_widgets.learning.options import FIT_OPTIONS, FitOptions, split
from pgm_widgets.learning.results import Fitted
from pgm_widgets.learning.summary import Summary, read_summary
from pgm_widgets.learning.undirected.cliques import Cliques, scopes_to_fit
from pgm_widgets.learning.undirected.closed_form import ClosedFormRun, separators
from pgm_widgets.learning.undirected.em import UndirectedEM
from pgm_widgets.learning.undirected.ipf import IPFRun
from pgm_widgets.models.base import Model
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.topics import TopicModel
from pgm_widgets.models.undirected import UndirectedModel


def specialist(model: Any) -> ModuleType:
    """The module that has `start_fit` and `log_likelihood` for a model that is not static."""
    if not isinstance(model, Model):
        raise ModelError(f"Expected a model and then the data, not {type(model).__name__} first.")
    return import_module(
        f"{__package__}.{'topics' if isinstance(model, TopicModel) else 'temporal.fitting'}"
    )


def start_fit(model: Model, data: Any = None, **options: Any) -> Run[Fitted]:
    """Begin what `fit` does, to be driven by the run's `step`, `advance` or `finish`."""
    if not isinstance(model, BayesNet | UndirectedModel):
        common = {name: options.pop(name) for name in FIT_OPTIONS if name in options}
        module = specialist(model)
        settings = FitOptions(**getattr(module, "DEFAULT_OPTIONS", {}) | common)
        return module.start_fit(model, data, settings, **options)
    common, reading, own = split(options, FIT_OPTIONS, READING_OPTIONS, ("keep",))
    settings = FitOptions(**common)
    if isinstance(model, BayesNet):
        summary = read_summary(data, model.domain, families(model), **reading)
        return start_directed(model, summary, settings, listed("keep", own.get("keep")))
    if own:
        raise SettingError("keep= is for the tables of a Bayesian network.")
    summary = read_summary(data, model.domain, scopes_to_fit(model), **reading)
    cliques = Cliques(model, summary, settings.prior)
    if len(summary.gaps):
        return EMRun(UndirectedEM(cliques, summary), settings)
    if (order := separators(cliques)) is not None:
        return ClosedFormRun(cliques, order, summary)
    return IPFRun(cliques, summary, settings)


def start_directed(
    net: BayesNet, summary: Summary, options: FitOptions, keep: Iterable[str] = ()
) -> CountingRun | EMRun:
    kept = {net.variables[net.domain.index(own)] for own in keep}
    free = FreeTables(net, summary.domain, options.prior, sorted(kept))
    if len(summary.gaps):
        return EMRun(DirectedEM(free, summary), options)
    return CountingRun(free, summary)


def fit(model: Model, data: Any = None, **options: Any) -> Fitted:
    """Learn the numbers of `model` from `data`. The result's `method` says how.

    Complete data are counted; missing cells and hidden variables call for EM, and no row is
    dropped. An undirected model has a closed form if it is chordal, and IPF otherwise.

    - `prior`: None for maximum likelihood; "bdeu", "k2", `BDeu(sample_size=)`, or pseudo-counts.
    - `keep`: variables whose tables stay as they are.
    - `max_iterations`, `tolerance`, `restarts`, `seed`, `executor`: for the iterative methods.
    - `weights`, `bins`, `states`: as for `read_data`.

    >>> net = BayesNet(arcs=[("Rain", "Wet")])
    >>> fitted = fit(net, {"Rain": ["no", "no", "yes", "no"], "Wet": ["no", "yes", "yes", "no"]})
    >>> fitted.method, fitted.model.table("Rain").tolist()
    ('counting', [0.75, 0.25])
    """
    return start_fit(model, data, **options).finish()
