"""The card on which every widget is built: a toolbar, banners, a canvas and a panel."""

import os
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from uuid import uuid4

import anywidget
import traitlets
from IPython.display import display

from pgm_widgets.core.errors import PGMError
from pgm_widgets.core.waiting import BATCH_VARIABLE, COMPILING
from pgm_widgets.io.files import write
from pgm_widgets.io.storage import PathLike, as_path
from pgm_widgets.views.blocks import Badge, Banner, Block, Tone
from pgm_widgets.views.heat_map import GridScene
from pgm_widgets.views.picture import View, picture
from pgm_widgets.views.scene import NodeId, Scene
from pgm_widgets.widgets.shell import lifetime
from pgm_widgets.widgets.shell.embedding import Embedding
from pgm_widgets.widgets.shell.export import exported
from pgm_widgets.widgets.shell.framing import Framing
from pgm_widgets.widgets.shell.names import matches
from pgm_widgets.widgets.shell.observers import Observer, Observers
from pgm_widgets.widgets.shell.page import STATIC, Page
from pgm_widgets.widgets.shell.part import AnyScene, Click, Part
from pgm_widgets.widgets.shell.scheduler import Background, Runner, Scheduler, are_same
from pgm_widgets.widgets.shell.snapshot import Snapshot

Kind = TypeVar("Kind", bound=Part)
Value = TypeVar("Value")

FIRST_ANSWER_SECONDS = 1.0
# An answer this quick reaches the page together with its gesture, with no "running" between.
_GRACE_SECONDS = 0.04


def _synced() -> Any:
    return traitlets.Any(None).tag(sync=True)


def result_badge(result: Any) -> Badge | None:
    """What kind of answer a result is, where it says."""
    if not hasattr(result, "verdict"):
        return None
    note = getattr(result, "note", "")
    if getattr(result, "proven", getattr(result, "exact", False)):
        return Badge(result.verdict, "good", note)
    return Badge(
        result.verdict, "neutral" if getattr(result, "converged", True) else "warning", note
    )


def _error_banner(error: Exception) -> Banner:
    kind = "" if isinstance(error, PGMError) else f"{type(error).__name__}: "
    return Banner(f"{kind}{error}", "error")


class Card(Part, anywidget.AnyWidget):
    """Subclasses describe themselves by the hooks of `Part`, and start runs on `runner`."""

    _esm = (STATIC / "card.js").read_text("utf-8")
    _css = (STATIC / "card.css").read_text("utf-8")
    _page_scene, _page_bars, _page_marks = _synced(), _synced(), _synced()
    _page_overlay, _page_frame, _page_panel = _synced(), _synced(), _synced()
    _page_controls, _page_heard = _synced(), _synced()
    _page_snapshot, _page_libraries, _page_id = _synced(), _synced(), _synced()

    runner: Runner
    selection: tuple[NodeId, ...] = ()
    open_tab: str | None = None
    # The part that has taken over clicks on the canvas. Switching one on ends the other.
    mode: Part | None = None
    # The name of the file that the model came from, without its extensions.
    source_name = ""

    def __init__(self) -> None:
        self.scheduler = Scheduler(self._card_refresh_quietly)
        self.lock = self.scheduler.lock
        self._card_memory: dict[Hashable, tuple[tuple[Any, ...], Any]] = {}
        self._card_depth = 0
        self._card_page = Page(self)
        self._card_snapshot = Snapshot(self._card_still)
        self._card_view: View | None = None
        self._card_snapshot.followers.append(Embedding(self, self._card_snapshot.name))
        self._card_background = Background(self.scheduler, self._card_refresh_quietly)
        self._card_observers = Observers(
            self.scheduler, lambda: self.runner.starts, self._card_complain
        )
        self._card_unpainted: Exception | None = None
        self.runner = Runner(self.scheduler, self._card_publishing)
        self.parts: list[Part] = [self]
        self.notices: list[Banner] = []
        # The centres of the nodes that the user has dragged.
        self.positions: dict[NodeId, tuple[float, float]] = {}
        self.framing = Framing()
        super().__init__(_page_snapshot=self._card_snapshot.selector)

    def summary(self) -> str:
        """The card's state as rounded text: its `repr`, and what nbval compares."""
        return repr(self.runner.error or self.runner.result)

    def given(self) -> Sequence[Block]:
        """The findings, for a picture in which some may be out of sight."""
        return ()

    def badge(self) -> Badge | None:
        state, result = self.runner.state, self.runner.result
        if state in ("running", "paused"):
            progress = self.runner.run.progress if self.runner.run else None
            word = "replaying" if state == "running" and self.runner.is_paced else state
            text = f"{word} {progress:.0%}" if progress else word
            return Badge(text, "busy" if state == "running" else "neutral")
        if state == "failed":
            return Badge("no answer", "error")
        return result_badge(result)

    def banners(self) -> Sequence[Banner]:
        if self.runner.error is not None:
            return [_error_banner(self.runner.error)]
        waits = self.scheduler.is_compiling or self.runner.is_slow_until_compiled
        return [Banner(COMPILING, "info")] if waits else ()

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Lock the card while its state changes, and then tell the page and the observers."""
        with self._card_observers.postponed(), self.lock:
            self._card_depth += 1
            try:
                yield
            finally:
                self._card_depth -= 1
                if not self._card_depth and self.comm is not None:
                    self._card_paint()

    def observe(self, handler: Any, names: Any = traitlets.All, type: Any = "change") -> None:
        """As in traitlets, but `handler` runs with the card unlocked, and may do anything."""
        if not isinstance(handler, traitlets.EventHandler):
            handler = Observer(handler, lambda *heard: self._card_observers.announce(*heard))
        super().observe(handler, names, type)

    def refresh(self) -> None:
        with self.changing():
            pass

    def feature(self, kind: type[Kind]) -> Kind:
        return next(part for part in self.parts if isinstance(part, kind))

    def remembered(
        self, key: Hashable, inputs: tuple[Any, ...], compute: Callable[[], Value]
    ) -> Value:
        """What `compute` gives, kept until the inputs change: a hook is asked at every repaint."""
        known = self._card_memory.get(key)
        value = known[1] if known and are_same(known[0], inputs) else compute()
        self._card_memory[key] = inputs, value
        return value

    def later(self, key: Hashable, inputs: tuple[Any, ...], compute: Callable[[], Any]) -> Any:
        """What `compute` gives off the main thread, or None until it has; kept for `inputs`.

        Where it gives a `Run`, that is driven to its result unless the inputs change first.
        """
        return self._card_background.get(key, inputs, compute)

    def wait(self, timeout: float | None = None) -> None:
        """Block until the run has ended or is paused, and the page shows all that follows."""
        with self.lock:
            for part in self.parts:
                part.awaited()
            for runner in self._card_runners():
                runner.hurry()
            self.lock.wait_for(lambda: not self._card_is_busy(), timeout)
        for error in (*(runner.error for runner in self._card_runners()), self._card_unpainted):
            if error and not isinstance(error, PGMError):
                raise error

    def wait_for_answer(self) -> None:
        """Give a run a moment to yield its first result, unless the caller is mid-change."""

        def answered() -> bool:
            has_result = self.runner.result is not None or not self.runner.busy
            return has_result and not self._card_observers.awaited

        with self.lock:
            if not self._card_depth:
                self.lock.wait_for(answered, FIRST_ANSWER_SECONDS)

    @property
    def selected(self) -> NodeId | None:
        return self.selection[-1] if self.selection else None

    @property
    def current_scene(self) -> AnyScene | None:
        return self._card_page.scene()

    def svg(self, sketch: bool = False) -> str:
        """A picture of the card as it is now, with the whole of its scene."""
        return self._card_picture(sketch, None)

    def save(self, path: PathLike) -> None:
        """Write the card, once its answer is final, in the format of the extension.

        ".html" gives a page that answers clicks, or from `explain`, a deck of its steps.
        ".svg", ".png" and ".pdf" give its picture, and ".tex" (TikZ) and ".dot" its graph.
        """
        place = as_path(path)
        self.wait()
        write(place, exported(self, place.name))

    def notify(self, text: str, tone: Tone = "info") -> None:
        """Show a banner until the next gesture."""
        with self.changing():
            self.notices.append(Banner(text, tone))

    def reveal(self, node: NodeId) -> None:
        self.send({"type": "reveal", "node": node})

    def fit(self) -> None:
        """Fit the view to the scene, and keep it fitted until the user pans or zooms."""
        self.send({"type": "fit"})

    def download(self, filename: str, content: bytes, mime: str = "text/plain") -> None:
        self.send({"type": "download", "filename": filename, "mime": mime}, [content])

    def searchable(self) -> Iterable[tuple[str, NodeId]]:
        """What the search box can find, as (label, node)."""
        scene = self.current_scene
        if isinstance(scene, GridScene):
            return ((name, name) for name in scene.domain)
        return ((n.label, n.id) for n in scene.nodes) if isinstance(scene, Scene) else ()

    def receive(self, gesture: str, /, **payload: Any) -> None:
        """Act on a gesture. Those named "report_..." come from the page itself, not the user."""
        with self.changing():
            self._card_page.heard += 1
            if not gesture.startswith("report_"):
                self.notices = []
            before = self.runner.starts
            try:
                for part in list(self.parts):
                    if handler := getattr(part, f"gesture_{gesture}", None):
                        handler(**payload)
            except PGMError as error:
                self.notify(str(error), "error")
            if self.runner.starts != before:
                self.lock.wait_for(lambda: not self.runner.busy, _GRACE_SECONDS)

    def gesture_control(self, id: str, arguments: Sequence[Any] = (), buffers: Any = ()) -> None:
        if callback := self._card_page.callback(id):
            callback(*arguments, *map(bytes, buffers))

    def gesture_click(
        self, node: NodeId | None = None, state: str | None = None, shift: bool = False
    ) -> None:
        if any(part.clicked(Click(node, state, shift)) for part in reversed(self.parts)):
            return
        if node is None or not shift:
            self.selection = () if node is None else (node,)
        elif node in self.selection:
            self.selection = tuple(other for other in self.selection if other != node)
        else:
            self.selection += (node,)

    def gesture_select(self, nodes: Sequence[NodeId]) -> None:
        self.selection = tuple(nodes)

    def gesture_move(self, places: Sequence[tuple[NodeId, float, float]]) -> None:
        positions = {node: (x, y) for node, x, y in places}
        self.positions |= positions
        for part in reversed(self.parts):
            part.moved(positions)

    def gesture_report_frame(self, width: float, height: float) -> None:
        if not self.positions:
            self.framing.resize((width, height))

    def gesture_report_view(self, window: Sequence[float] | None = None, scale: float = 1) -> None:
        self._card_view = window and View(tuple(window), scale)  # type: ignore[assignment, arg-type]

    def gesture_tab(self, title: str | None) -> None:
        self.open_tab = title

    def gesture_menu(self, node: NodeId) -> None:
        self.send({"type": "menu", "node": node, "items": self._card_page.menu(node)})

    def gesture_search(self, text: str, again: bool = False) -> None:
        """Go to the best match, or `again`, to the one after the selected one."""
        found = matches(text, dict(self.searchable()))
        is_among = again and self.selected in found
        node = found[(found.index(self.selection[-1]) + 1) % len(found) if is_among else 0]
        self.selection = (node,)
        self.reveal(node)

    def open(self) -> None:
        if self.comm is None:
            # The page needs the id from the start, in case it misses all that follows.
            self._page_id = self._model_id = uuid4().hex
        super().open()

    def close(self) -> None:
        """Pause the run and free the page. Displaying the card opens it again."""
        if self.comm is None:
            return
        with self.lock:
            for part in self.parts:
                part.closed()
            for runner in self._card_runners():
                runner.pause()
            self._card_background.requests.clear()
            self._card_snapshot.close()
            lifetime.forget(self)
            super().close()
            self.layout.close()

    def send_state(self, key: Any = None) -> None:
        # Or a page that asks for the whole state could get an old one after a newer change.
        with self.lock:
            super().send_state(key)

    def __repr__(self) -> str:
        with self.lock:
            return self.summary()

    def _ipython_display_(self) -> None:
        if self.comm is None:
            self.layout._model_id = None
            self.layout.open()
            self.open()
        self.refresh()
        if os.environ.get(BATCH_VARIABLE):
            self.wait()
        self.wait_for_answer()
        lifetime.shown_in_this_cell(self)
        bundle, metadata = anywidget.AnyWidget._repr_mimebundle_(self)  # type: ignore[misc]
        # This output cannot be refreshed without drawing the card anew, so the next has the text.
        display(bundle | {"text/plain": ""}, metadata=metadata, raw=True)
        self._card_snapshot.show()

    def _handle_custom_msg(self, content: dict[str, Any], buffers: list[Any]) -> None:
        attached = {"buffers": buffers} if buffers else {}
        self.receive(content["gesture"], **content["payload"], **attached)
        if content["gesture"] == "report_saving":
            self.wait_for_answer()
            self._card_snapshot.flush()
            self.send({"type": "ready-to-save"})

    def _card_picture(self, sketch: bool, view: View | None) -> str:
        with self.lock:
            page = self._card_page
            shown = page.scene(), page.bars(), page.marks(), page.surroundings()
            return picture(*shown, sketch=sketch, view=view)

    def _card_still(self) -> tuple[str, str]:
        """The part in view, and the summary of the same moment."""
        with self.lock:
            return self._card_picture(True, self._card_view), self.summary()

    def _card_is_busy(self) -> bool:
        observers = self._card_observers
        return bool(self.scheduler.serving - {observers}) or observers.awaited

    def _card_runners(self) -> list[Runner]:
        return [part.runner for part in self.parts if part.runner is not None]

    def _card_paint(self) -> None:
        try:
            self._card_page.paint()
        except Exception as error:
            # On a worker thread nobody would catch it, so the page says it too.
            self._card_unpainted = error
            self._card_page.paint_failure(Badge("no answer", "error"), _error_banner(error))
            raise
        self._card_unpainted = None
        self._card_snapshot.touch()

    def _card_refresh_quietly(self) -> None:
        with suppress(Exception):  # The page shows it, and `wait` raises it.
            self.refresh()

    def _card_complain(self, text: str) -> None:
        with self.lock:
            if (banner := Banner(text, "warning")) not in self.notices:
                self.notices = [*self.notices[-2:], banner]
        self._card_refresh_quietly()

    @contextmanager
    def _card_publishing(self) -> Iterator[None]:
        with self.changing():
            yield
            for part in self.parts:
                part.result_changed()
