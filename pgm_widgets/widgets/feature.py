"""Features: parts that plug into the widget of `show`."""

import pkgutil
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from pgm_widgets.models.base import DiscreteModel
from pgm_widgets.widgets import features
from pgm_widgets.widgets.part import Part

if TYPE_CHECKING:
    from pgm_widgets.widgets.model_widget import ModelWidget


class Feature(Part):
    """Subclass it in a module of `widgets.features`, which should be quick to import."""

    # Features of lower order come first in the toolbar, the panel and menus.
    order = 50

    def __init__(self, widget: "ModelWidget") -> None:
        self.widget = widget

    def adapt(self, model: DiscreteModel) -> DiscreteModel:
        """The model to query in place of `model`, on the same variables."""
        return model


@cache
def discovered_features() -> tuple[type[Feature], ...]:
    found: list[type[Feature]] = []
    for entry in pkgutil.iter_modules(features.__path__, f"{features.__name__}."):
        classes = (own for own in vars(import_module(entry.name)).values() if isinstance(own, type))
        found += [
            own for own in classes if issubclass(own, Feature) and own.__module__ == entry.name
        ]
    return tuple(found)
