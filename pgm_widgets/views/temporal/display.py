"""How a model over time looks as a cell's output, with no widget and no kernel."""

from html import escape
from typing import Any

from pgm_widgets.models.temporal.base import TemporalModel, at
from pgm_widgets.views.display import image_html
from pgm_widgets.views.scene import Node
from pgm_widgets.views.svg import scene_svg
from pgm_widgets.views.temporal.slices import slices_scene

_MOST_PICTURED_VARIABLES = 20


def temporal_bundle(model: TemporalModel) -> dict[str, Any]:
    """The model's text, and a picture of its first three steps where that can be read."""
    bundle = {"text/plain": repr(model)}
    if len(model.variables) > _MOST_PICTURED_VARIABLES:
        return bundle
    scene = slices_scene(model, range(3), lambda name, t: Node(at(name, t), at(name, t), "ellipse"))
    picture = image_html(scene_svg(scene), "The model's first three steps")
    return bundle | {"text/html": f"{picture}<pre>{escape(repr(model))}</pre>"}
