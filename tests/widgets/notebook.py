"""A notebook of one cell, on a real IPython shell, with the page's writing back done in Python."""

from contextlib import contextmanager, redirect_stdout
from io import StringIO
from unittest.mock import patch

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from pgm_widgets.widgets.shell import recovery
from pgm_widgets.widgets.shell.history import DocumentCard
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.shell.snapshot import Snapshot


class Notebook:
    """The cell binds its card to `w`."""

    def __init__(self, shell):
        self.shell, self.source, self.card = shell, "", None

    def open(self, source, **names):
        """As after a restart of the kernel: nothing of the last card is remembered."""
        self.shell.run_cell("pass", cell_id="one")
        _forget_closed_cards()
        self.shell.user_ns.update(names)
        return self.run(source)

    def run(self, source=None):
        self.source = source or self.source
        with redirect_stdout(StringIO()):
            self.shell.run_cell(self.source, cell_id="one").raise_error()
        self.card, self._known, self._changes = self.shell.user_ns["w"], None, 0
        self.card.wait()
        return self.card

    def act(self, gesture, **payload):
        self.card.receive(gesture, **payload)
        self.settle()

    def press(self, label, *arguments):
        """Use the control of that label, wherever it is. Says whether there is one."""
        regions, usable = self.card._card_page._callbacks, self.controls()
        ids = [*(control["id"] for control in usable), *regions.get("menu", ())]
        found = [key for key in ids if key.partition("/")[2] == label]
        if found:
            self.act("control", id=found[0], arguments=arguments)
        return bool(found)

    def controls(self, but=()):
        """As the page has them, less those that are greyed out or whose labels begin so."""

        def within(thing):
            if isinstance(thing, dict):
                if thing.get("disabled") or str(thing.get("label")).startswith(but):
                    return []
                inner = within([value for key, value in thing.items() if key != "figure"])
                return [thing] * ("id" in thing and "kind" in thing) + inner
            items = thing if isinstance(thing, list) else ()
            return [control for item in items for control in within(item)]

        return within([self.card._page_controls, self.card._page_frame, self.card._page_panel])

    def settle(self):
        self.card.wait()
        keeps = isinstance(self.card, DocumentCard)
        cell = keeps and self.card.feature(Saving).state()["cell"]
        if cell and cell["changes"] > self._changes:
            expected, self._changes = self._known or cell["original"], cell["changes"]
            if self.source == expected or (cell["isPart"] and self.source.count(expected) == 1):
                self.source, self._known = (
                    self.source.replace(expected, cell["source"]),
                    cell["source"],
                )
                self.card.receive("report_saved", changes=cell["changes"])

    @property
    def banners(self):
        return " ".join(banner["text"] for banner in self.card._page_frame["banners"])


def _forget_closed_cards():
    recovery._abandoned.clear()
    recovery._watched.clear()


@contextmanager
def new_notebook():
    shell = InteractiveShell.instance(config=Config({"HistoryManager": {"enabled": False}}))
    shell.run_cell("%load_ext pgm_widgets\nimport pgm_widgets as pgm").raise_error()
    try:
        # Nobody looks at the hidden picture, and drawing it takes longer than any gesture.
        with patch.object(Snapshot, "show"):
            yield Notebook(shell)
    finally:
        shell.run_cell("pass", cell_id="one")
        shell.reset(new_session=False)
        InteractiveShell.clear_instance()
        _forget_closed_cards()
