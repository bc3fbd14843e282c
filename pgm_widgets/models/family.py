"""The one place through which the public functions reach a family of models."""

from typing import TYPE_CHECKING, Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.core.lazy import pd
from pgm_widgets.core.run import Run
from pgm_widgets.models.base import a_model_like

if TYPE_CHECKING:
    from pgm_widgets.inference.engine import Engine, Task
    from pgm_widgets.io.document import Document
    from pgm_widgets.learning.folds import Folds
    from pgm_widgets.learning.results import Fitted
    from pgm_widgets.views.scene import Diagram
    from pgm_widgets.widgets.shell.card import Card


class Family:
    """How models of one family are inferred, sampled, fitted and shown.

    A model names the module that holds its `FAMILY`. A subclass overrides what its models can do,
    and imports inside each method, so that a first query loads only what it needs. `options` are
    the keywords that the user gave, and that not every family takes.
    """

    def engine_names(self, model: Any) -> tuple[str, ...]:
        """The engines that a card's menu lists."""
        return ()

    def default_engine(self, model: Any) -> "Engine":
        raise _cannot(model, "has no variables to infer; see fit()")

    def maximiser(self, model: Any) -> "Engine":
        """The default engine for the most probable state of all variables."""
        return self.default_engine(model)

    def findings(self, model: Any, evidence: Any) -> dict[str, Any]:
        """The evidence, checked, by variable."""
        raise _cannot(model, "has no variables to infer; see fit()")

    def start(
        self, model: Any, evidence: Any, engine: "Engine", task: "Task", over: Any, options: Options
    ) -> Run[Any]:
        """Check a question, and put it to `engine`."""
        raise _cannot(model, "has no variables to infer; see fit()")

    def sample(
        self, model: Any, n: int, evidence: Any, seed: int | None, options: Options
    ) -> "pd.DataFrame":
        raise _cannot(model, "cannot be sampled")

    def start_fit(self, model: Any, data: Any, options: Options) -> "Run[Fitted]":
        raise _cannot(model, "cannot be fitted")

    def log_likelihood(self, model: Any, data: Any, options: Options) -> float:
        raise _cannot(model, "has no likelihood")

    def folds(self, model: Any, data: Any, count: int, options: Options) -> "Folds | None":
        """The folds of `cross_validate`; None if the data are independent rows."""
        return None

    def resized(self, model: Any, what: str, count: int) -> Any:
        """The model, which has no numbers yet, with that many hidden "states" or "topics"."""
        if what != "states":
            raise _cannot(model, f"has no {what}")
        hidden = model.hidden if model.over_time else getattr(model, "unobserved", ())
        names = [name for name in hidden if name in model.domain]
        if len(names) != 1:
            hint = "" if model.over_time else ". Mark it by a line such as 'unobserved Kind'"
            raise _cannot(model, f"needs just one hidden discrete variable, for states={hint}")
        if any(model.cpd(key) is not None for key in getattr(model, "families", model.domain)):
            raise _cannot(model, "with numbers has its states fixed; leave its tables out")
        return model.replace(states={names[0]: tuple(map(str, range(count)))})

    def picture(self, model: Any) -> str | None:
        """The model as SVG, for a cell's output with no widget; None where it is too large."""
        return None

    def diagram(self, model: Any) -> "Diagram | None":
        """The graph that figures show, for a model that is not drawn as a node per variable."""
        return None

    def card(self, document: "Document", options: Options) -> "Card":
        """What `show` gives for a model with its document, and the options of the call."""
        raise _cannot(document.model, "has no card")

    def learning_card(self, model: Any, data: Any, options: Options) -> "Card":
        """What `show` gives for a model and data."""
        raise _cannot(model, "cannot be fitted")


def refuse_options(model: object, options: Options, but: tuple[str, ...] = ()) -> None:
    for name in options:
        if name not in but:
            raise SettingError(f"{name}= is no argument for a {type(model).__name__}.")


def _cannot(model: object, reason: str) -> ModelError:
    return ModelError(f"{a_model_like(model)} {reason}.")
