"""How a model looks as a cell's output, with no widget and no kernel."""

from base64 import b64encode
from html import escape
from typing import Any

from pgm_widgets.models.base import DiscreteModel, Model
from pgm_widgets.models.grids import Grid
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.layout import arrange
from pgm_widgets.views.model_scene import model_scene
from pgm_widgets.views.scene import Bars, Node
from pgm_widgets.views.svg import scene_svg

_MOST_PICTURED_VARIABLES = 150


def image_html(svg: str, description: str, name: str = "") -> str:
    """As an image, since notebooks that are not trusted lose inline SVG."""
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    classes = f"pgm-picture {name}".strip()
    return (
        f'<img class="{classes}" alt="{escape(description)}" style="max-width:100%" src="{source}">'
    )


def model_bundle(model: Model) -> dict[str, Any]:
    """The model's text, and a picture of its graph where that can be read."""
    bundle = {"text/plain": repr(model)}
    if isinstance(model, Grid):
        unary = model.unary / model.unary.sum(axis=2, keepdims=True).clip(min=1e-300)
        svg = scene_svg(GridScene.of(model), Bars(model.domain, unary.ravel()))
    elif isinstance(model, DiscreteModel) and 0 < len(model.variables) <= _MOST_PICTURED_VARIABLES:
        scene = model_scene(model)
        nodes = [Node(n.id, n.label, "ellipse") if n.shape == "bars" else n for n in scene.nodes]
        svg = scene_svg(arrange(nodes, scene.edges, any(edge.directed for edge in scene.edges)))
    else:
        return bundle
    caption = f"<pre>{escape(repr(model))}</pre>"
    return bundle | {"text/html": image_html(svg, "The model's graph") + caption}
