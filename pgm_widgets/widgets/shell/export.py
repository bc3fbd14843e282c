"""Saving a card or a model as a file for a reader, by `save` or from the Export menu."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

from IPython.core.getipython import get_ipython

from pgm_widgets.core.errors import ModelError, TooLarge, listing
from pgm_widgets.io.document import Document
from pgm_widgets.io.files import SHOWN_EXTENSIONS, Written, export, shown_extension
from pgm_widgets.io.formats.catalog import formats_for
from pgm_widgets.models.base import Model
from pgm_widgets.views import pixels
from pgm_widgets.views.blocks import Block, Button, Popup
from pgm_widgets.views.dot import scene_dot
from pgm_widgets.views.model_scene import model_diagram
from pgm_widgets.views.picture import Surroundings, picture, plain_scene
from pgm_widgets.views.scene import Diagram, Marks, Scene
from pgm_widgets.views.svg import scene_svg
from pgm_widgets.views.tikz import scene_tikz, tikz_notes
from pgm_widgets.views.whole_names import with_whole_names
from pgm_widgets.widgets.shell.part import Part
from pgm_widgets.widgets.shell.question import roomy
from pgm_widgets.widgets.shell.standalone import (
    ONLY_DISCRETE,
    picture_html,
    standalone_html,
    standalone_part,
)

if TYPE_CHECKING:
    from pgm_widgets.widgets.shell.card import Card


def _tikz(scene: Scene, marks: Marks) -> Written:
    return (text := scene_tikz(with_whole_names(scene), marks)), tikz_notes(text)


def _dot(scene: Scene, marks: Marks) -> Written:
    return scene_dot(with_whole_names(scene), marks), ()


# Each of `SHOWN_EXTENSIONS` is written from a picture, from a graph, or else as a page.
_FROM_SVG: dict[str, Callable[[str], str | bytes]] = {
    ".svg": str,
    ".png": pixels.png,
    ".pdf": pixels.pdf,
}
_FROM_GRAPH = {".tex": _tikz, ".tikz": _tikz, ".dot": _dot, ".gv": _dot}
_FIGURES = {"SVG": ".svg", "PNG": ".png", "PDF": ".pdf", "TikZ": ".tex"}


def exported(card: "Card", name: str) -> Written:
    """The card as the file called `name`: what it shows, or else its model and its findings."""
    extension = shown_extension(name)
    if extension in _FROM_SVG:
        return _FROM_SVG[extension](_card_svg(card)), ()
    if extension == ".tex" and (part := standalone_part(card)) and part.has_frames:
        text, notes = part.frames()
        return text, (*notes, *tikz_notes(text))
    if extension in _FROM_GRAPH:
        return _FROM_GRAPH[extension](*_card_diagram(card))
    if extension:
        return standalone_html(card)
    if (history := getattr(card, "history", None)) is None:
        choices = listing(SHOWN_EXTENSIONS, "or", len(SHOWN_EXTENSIONS))
        raise ModelError(f"This card cannot be saved as {name}. Use {choices}.")
    return export(history.on_screen(), name)


def model_file(document: Document, extension: str) -> Written:
    """A figure or a page. A picture has the marginals, where the card has a bar for each."""
    model = document.model
    if extension in _FROM_GRAPH:
        return _FROM_GRAPH[extension](*_document_diagram(document))
    convert, has_own_diagram = _FROM_SVG.get(extension), model.family.diagram(model) is not None
    if convert and (has_own_diagram or not model.is_complete):
        return convert(_plain_svg(document)), ()
    if has_own_diagram and not model.is_complete:
        return picture_html(model.meta, _plain_svg(document), ONLY_DISCRETE)
    with closing(model.family.card(roomy(document), {})) as card:
        card.wait()
        if convert and isinstance(error := card.runner.error, TooLarge):
            note = f"The figure has no marginals. {error}"
            return convert(model.family.picture(model) or _plain_svg(document)), (note,)
        if convert and getattr(card.runner.result, "exact", False):
            # An exact answer needs no badge to qualify it.
            return convert(_card_svg(card, canvas_only=True)), ()
        return exported(card, extension)


def _card_svg(card: "Card", canvas_only: bool = False) -> str:
    with card.lock:
        page = card._card_page
        scene, around = page.scene(), Surroundings() if canvas_only else page.surroundings()
        whole = with_whole_names(scene) if isinstance(scene, Scene) else scene
        return picture(whole, page.bars(), page.marks(), around)


def _plain_svg(document: Document) -> str:
    scene, marks = _document_diagram(document)
    return scene_svg(with_whole_names(plain_scene(scene)), None, marks)


def _document_diagram(document: Document) -> Diagram:
    scene, marks = model_diagram(roomy(document).model)
    if document.model.over_time:
        return Diagram(scene, marks)
    if roles := document.model.meta.roles:
        from pgm_widgets.views.causes import role_marks

        marks |= role_marks(roles)
    settings = document.interventions
    cut = [(edge.source, edge.target) for edge in scene.edges if edge.target in settings]
    asked = Marks(
        findings={**document.evidence, **settings},
        intervened=list(settings),
        faded_edges=cut,
        notes=dict.fromkeys(settings, "do"),
    )
    return Diagram(scene, marks | asked)


def _card_diagram(card: "Card") -> Diagram:
    """The graph on the canvas. Where that shows a timeline, topics or pixels, the model's."""
    with card.lock:
        scene, marks = card.current_scene, card._card_page.marks()
        model: Any = getattr(card, "model", None)
        marks |= Marks(findings=getattr(card, "interventions", {}))
    has_other = model is not None and model.family.diagram(model) is not None
    if isinstance(scene, Scene) and (scene.edges or not has_other):
        return Diagram(scene, marks)
    if model is None:
        raise ModelError("This card shows no graph. Save it as .svg, .png or .pdf.")
    whole = model_diagram(model)
    return whole if has_other else Diagram(whole.scene, marks)


def model_name(card: "Card") -> str:
    """Its title, or the name that it has in the notebook, or else that of its file."""
    model, history = getattr(card, "model", None), getattr(card, "history", None)
    versions = [model, *([history.document.model, history.original.model] if history else ())]
    variables = getattr(get_ipython(), "user_ns", {})
    bound = (
        name
        for name, value in list(variables.items())
        if not name.startswith("_")
        and isinstance(value, Model)
        and any(value is version for version in versions)
    )
    name = (model and model.meta.title) or next(bound, "") or card.source_name
    return re.sub(r'[\x00-\x1f\\/:*?"<>|]+', " ", name)[:100].strip(" .") or "model"


class Export(Part):
    def __init__(self, widget: "Card") -> None:
        self.widget = widget

    def controls(self) -> Sequence[Block]:
        model = getattr(self.widget, "model", None)
        inputs = id(model), model, len(self.widget.parts)
        return self.widget.remembered(Export, inputs, self._menu)

    def _menu(self) -> Sequence[Block]:
        def item(label: str, extension: str, about: str = "") -> Button:
            return Button(label, partial(self.file, extension), help=about)

        about = "One file that answers clicks in any browser, with no Python"
        items = [item("Web page (.html)", ".html", about)]
        figures = _FIGURES
        if (part := standalone_part(self.widget)) and part.has_frames:
            items = [item("Slides (.html)", ".html"), item("LaTeX frames (.tex)", ".tex")]
            figures = figures | {"TikZ": ".tikz"}
        items += [item(f"{name} picture", extension) for name, extension in figures.items()]
        items.append(item("Graphviz (.dot)", ".dot"))
        if history := getattr(self.widget, "history", None):
            forms = ((form.name, form.extensions[0]) for form in formats_for(history.widget.model))
            items += [item(f"{name} ({extension})", extension) for name, extension in forms]
        return [Popup("Export", items, group="file")]

    def file(self, extension: str) -> None:
        name = model_name(self.widget) + extension
        content, notes = exported(self.widget, name)
        data = content.encode() if isinstance(content, str) else content
        self.widget.download(name, data, "application/octet-stream")
        if notes:
            self.widget.notify(" ".join(notes), "warning")
