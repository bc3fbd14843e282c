"""Asks a card's parts what they show, and keeps the page in step with the answers."""

import gzip
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from importlib.resources import files
from operator import or_
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import anywidget
import traitlets

from pgm_widgets.core.errors import PGMError
from pgm_widgets.views.blocks import Badge, Banner, Block, Button, Listing, Row, Select, Tab, Text
from pgm_widgets.views.picture import Surroundings
from pgm_widgets.views.scene import Bars, Marks, NodeId, Scene
from pgm_widgets.widgets.shell.encoding import (
    Callbacks,
    Encoder,
    bars_state,
    marks_state,
    scene_state,
)
from pgm_widgets.widgets.shell.part import AnyScene
from pgm_widgets.widgets.shell.toolbar import arranged

if TYPE_CHECKING:
    from pgm_widgets.widgets.shell.card import Card


STATIC = files("pgm_widgets.widgets") / "static"
_LENGTHENING = 6


class _Encoded(NamedTuple):
    # Held, so that no other object can take its id.
    control: Block
    state: Any
    callbacks: Callbacks


class Page:
    """The card's synced traits are set here, and traitlets sends only those that differ."""

    def __init__(self, card: "Card") -> None:
        self._card = card
        self._callbacks: dict[str, Callbacks] = {}
        # How many things each listing shows, by tab and noun, once the user has asked for more.
        self._lengths: dict[tuple[str | None, str], int] = {}
        self._sent: AnyScene | None = None
        self._toolbar: dict[int, _Encoded] = {}
        # How many gestures have come. The page learns from a change that the kernel is alive.
        self.heard = 0

    def described_scene(self) -> AnyScene | None:
        return self._last("scene")

    def scene(self) -> AnyScene | None:
        """The parts' scene, with the nodes that the user dragged in their new places."""
        scene, positions = self.described_scene(), self._card.positions
        if not (isinstance(scene, Scene) and positions):
            return scene
        inputs = scene, dict(positions)
        return self._card.remembered(self, inputs, lambda: scene.moved(positions))

    def bars(self) -> Bars | None:
        return self._last("bars")

    def marks(self) -> Marks:
        return reduce(or_, filter(None, (part.marks() for part in self._card.parts)), Marks())

    def surroundings(self) -> Surroundings:
        """All that the card says around its canvas."""
        card = self._card
        settings = filter(_bears_on_answer, self._joined("controls"))
        said = [*card.given(), *self._joined("status"), *settings, *self._joined("tools")]
        title = card.open_tab if card.open_tab in self.tabs() else ""
        banners = [*card.notices, *self._joined("banners")]
        return Surroundings(self._last("badge"), said, banners, title or "", self.panel())

    def tabs(self) -> dict[str, Tab]:
        return {tab.title: tab for tab in self._joined("tabs")}

    def panel(self) -> Sequence[Block]:
        """What the open tab holds."""
        return self._built(self.tabs())

    def menu(self, node: NodeId) -> Any:
        return self._encoded("menu", self._joined("menu", node))

    def callback(self, key: str) -> Callable[..., object] | None:
        return self._callbacks.get(key.partition("/")[0], {}).get(key)

    def paint(self) -> None:
        card, scene, marks, tabs = self._card, self.scene(), self.marks(), self.tabs()
        controls = self._encoded("controls", arranged(self._joined("controls")))
        tab = tabs.get(card.open_tab or "")
        with card.hold_sync():
            card._page_heard = self.heard
            if scene is not self._sent:
                card._page_scene, self._sent = scene_state(scene), scene
            card._page_bars = bars_state(scene, self.bars(), marks)
            card._page_marks = marks_state(scene, marks, card.selection)
            card._page_overlay = self._encoded("overlay", self._last("overlay"))
            # Most of the toolbar, which few clicks change, is not sent with every answer.
            card._page_controls = [c for c in controls if c.get("group") != "question"]
            card._page_frame = {
                "question": [c for c in controls if c.get("group") == "question"],
                "tools": self._encoded("tools", self._joined("tools")),
                "status": self._encoded("status", self._joined("status")),
                "badge": self._encoded("badge", self._last("badge")),
                "banners": self._encoded("banners", [*card.notices, *self._joined("banners")]),
                "tabs": list(tabs),
                "open": tab and tab.title,
            }
            if is_quick := not tab or tab.is_quick:
                card._page_panel = self._encoded("panel", self._built(tabs))
        # In a message of its own, so that the canvas never waits for a figure.
        if not is_quick:
            card._page_panel = self._encoded("panel", self._built(tabs))

    def paint_failure(self, badge: Badge, banner: Banner) -> None:
        """Say why `paint` failed, and leave the rest of the page as it was."""
        blank: dict[str, Any] = {"question": [], "tools": [], "status": [], "tabs": []}
        told = {
            "badge": self._encoded("badge", badge),
            "banners": self._encoded("banners", [banner]),
        }
        self._card._page_heard = self.heard
        self._card._page_frame = (self._card._page_frame or blank) | told

    def _built(self, tabs: dict[str, Tab]) -> list[Block]:
        tab = tabs.get(self._card.open_tab or "")
        try:
            return self._unlisted(tab.build()) if tab else []
        except PGMError as error:
            return [Text(str(error), "error")]

    def _unlisted(self, blocks: Sequence[Block]) -> list[Block]:
        plain: list[Block] = []
        for block in blocks:
            if isinstance(block, Row):
                block = replace(block, blocks=self._unlisted(block.blocks))
            if not isinstance(block, Listing):
                plain.append(block)
                continue
            key = self._card.open_tab, block.noun
            shown = min(block.count, max(block.most, self._lengths.get(key, 0)))
            plain += self._unlisted(block.build(shown))
            if shown < block.count:
                longer = _LENGTHENING * shown
                label = "Show all" if longer >= block.count else "Show more"
                more = Button(label, partial(self._lengths.__setitem__, key, longer))
                plain.append(
                    Row([Text(f"{shown:,} of {block.count:,} {block.noun}", "muted"), more])
                )
        return plain

    def _last(self, hook: str) -> Any:
        for part in reversed(self._card.parts):
            if (answer := getattr(part, hook)()) is not None:
                return answer
        return None

    def _joined(self, hook: str, *arguments: Any) -> list[Any]:
        return [item for part in self._card.parts for item in getattr(part, hook)(*arguments)]

    def _encoded(self, region: str, things: Any) -> Any:
        encoder = Encoder(region)
        is_toolbar = region == "controls"
        encoded = self._encoded_toolbar(encoder, things) if is_toolbar else encoder.encode(things)
        self._callbacks[region] = encoder.callbacks
        for name in encoder.libraries:
            offered = self._card._page_libraries or {}
            self._card._page_libraries = offered | {name: library_reference(name)}
        return encoded

    def _encoded_toolbar(self, encoder: Encoder, controls: Sequence[Block]) -> list[Any]:
        """A control that is the same object as last time is not encoded again."""
        known, self._toolbar = self._toolbar, {}
        for control in controls:
            entry = known.get(id(control))
            if entry is None or not encoder.callbacks.keys().isdisjoint(entry.callbacks):
                before = len(encoder.callbacks)
                state = encoder.encode(control)
                entry = _Encoded(control, state, dict(list(encoder.callbacks.items())[before:]))
            encoder.callbacks |= entry.callbacks
            self._toolbar[id(control)] = entry
        return [entry.state for entry in self._toolbar.values()]


def _bears_on_answer(control: Block) -> bool:
    if isinstance(control, Row) and any(map(_bears_on_answer, control.blocks)):
        return True
    is_engine = isinstance(control, Select) and control.label.startswith("Engine")
    return is_engine or getattr(control, "group", "") == "question"


class _Library(anywidget.AnyWidget):
    """A large script, which each kernel sends once, and only when a card first needs it."""

    _esm = "export default {};"
    script = traitlets.Bytes().tag(sync=True)


_libraries: dict[str, _Library] = {}
_lock = Lock()


def library_reference(name: str) -> str:
    """How the page finds the hidden widget that holds "plotly" or "katex", gzipped."""
    with _lock:
        if name not in _libraries or _libraries[name].comm is None:
            folder = files("plotly") / "package_data" if name == "plotly" else STATIC
            script = (folder / f"{name}.min.js").read_bytes()
            _libraries[name] = _Library(script=gzip.compress(script, compresslevel=3))
        return f"anywidget:{_libraries[name].model_id}"
