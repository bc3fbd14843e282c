"""A second output under each card: its picture and its summary, for readers with no kernel."""

from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread
from time import monotonic, thread_time
from typing import Protocol
from uuid import uuid4
from weakref import WeakSet

from IPython.core.getipython import get_ipython
from IPython.display import display

from pgm_widgets.views.outputs import Bundle, picture_output, selector, signed
from pgm_widgets.views.pixels import small_png, small_png_aside

_QUIET_SECONDS, _LONGEST_QUIET = 0.6, 5.0
# A click waits while the card is drawn, so a card that is slow to draw must be still for longer.
_QUIET_PER_DRAWING = 40

_open: "WeakSet[Snapshot]" = WeakSet()


def display_lasting(name: str, data: Bundle, metadata: Bundle, update: bool) -> None:
    """An output that can be refreshed by its name.

    Lab forgets display ids when the page is reloaded, so its plugin goes by the metadata.
    """
    metadata = metadata | {"pgm_widgets": {"name": name}}
    display(data, metadata=metadata, raw=True, display_id=name, update=update)


class Follower(Protocol):
    """A further output, which is shown, refreshed and closed with the picture."""

    def show(self) -> None: ...
    def flush(self) -> None: ...
    def close(self) -> None: ...


class Snapshot:
    """Redrawn when the card has been still for a moment, when a cell ends, and before a save.

    `draw` gives the card's SVG and its summary. The live card hides the output, by `selector`.
    """

    def __init__(self, draw: Callable[[], tuple[str, str]]) -> None:
        self.name = f"pgm-snapshot-{uuid4().hex[:8]}"
        self.selector = f":is({selector(self.name)}, .{self.name})"
        self.followers: list[Follower] = []
        self._draw = draw
        self._shown: tuple[str, str] | None = None
        # The last that was drawn, which may still be being rendered.
        self._latest: tuple[str, str] | None = None
        self._due: float | None = None
        self._quiet = _QUIET_SECONDS
        self._closed = Event()
        self._sending = Lock()

    def show(self) -> None:
        self._closed.clear()
        self._send(update=False, render=small_png)
        _open.add(self)
        for follower in self.followers:
            follower.show()
        shell = get_ipython()
        if shell and _after_cell not in shell.events.callbacks["post_run_cell"]:
            shell.events.register("post_run_cell", _after_cell)

    @property
    def is_behind(self) -> bool:
        return self._due is not None or self._latest != self._shown

    def touch(self) -> None:
        """Note that the card has changed."""
        if self._shown is None:
            return
        waiting, self._due = self._due is not None, monotonic() + self._quiet
        if not waiting:
            Thread(target=self._flush_when_quiet, name="pgm-snapshot", daemon=True).start()

    def flush(self, render: Callable[[str], bytes] = small_png) -> None:
        if self._shown is None:
            return
        # A card that cannot be drawn says so itself, and keeps its last picture.
        with suppress(Exception):
            self._send(True, render)
            for follower in self.followers:
                follower.flush()

    def close(self) -> None:
        self._shown = None
        self._closed.set()
        for follower in self.followers:
            follower.close()

    def _flush_when_quiet(self) -> None:
        while (left := (self._due or 0) - monotonic()) > 0 and not self._closed.wait(left):
            pass
        self._due = None
        self.flush(small_png_aside)

    def _send(self, update: bool, render: Callable[[str], bytes]) -> None:
        """Rendering holds no lock, so a slow picture delays no later one, and never replaces it."""
        with self._sending:
            began = thread_time()
            self._latest = svg, summary = drawn = self._draw()
            wanted = _QUIET_PER_DRAWING * (thread_time() - began)
            self._quiet = min(max(wanted, _QUIET_SECONDS), _LONGEST_QUIET)
            if update and drawn == self._shown:
                return
        data, metadata = picture_output(svg, signed(render(svg), self.name))
        with self._sending:
            is_news = drawn == self._latest and drawn != self._shown
            if not update or (is_news and not self._closed.is_set()):
                self._shown = drawn
                display_lasting(self.name, data | {"text/plain": summary}, metadata, update)


def _after_cell(result: object) -> None:
    """Where a notebook runs unattended, its kernel may end with this cell."""
    for snapshot in list(_open):
        if snapshot.is_behind:
            snapshot.flush()
