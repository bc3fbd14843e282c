"""Keeping the cell in step with the widget, or saying that it is not.

Only the page knows which cell a view stands in and what that cell holds. So this part gives each
view the text that belongs there, and the view does the writing (frontend/src/editor/saving.tsx).
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial, wraps
from inspect import currentframe
from typing import Any, ParamSpec, TypeVar

from pgm_widgets.core.errors import ModelError, SettingError
from pgm_widgets.io.document import Document
from pgm_widgets.io.language.revising.renames import Renames
from pgm_widgets.views.blocks import Banner, Block, Button, Custom, Tab, Text
from pgm_widgets.widgets.shell import recovery
from pgm_widgets.widgets.shell.call import Call, call_in_cell
from pgm_widgets.widgets.shell.findings import shortened
from pgm_widgets.widgets.shell.history import DocumentCard, History, Kept, Version
from pgm_widgets.widgets.shell.lifetime import place_of_new_card
from pgm_widgets.widgets.shell.part import Part
from pgm_widgets.widgets.shell.question import Question

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")

TAB = "Text"
_MOST_STALE_VIEWS = 4


def keeps_in_its_call(function: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    """Let the card that `function` makes keep its findings in the notebook's call of it."""

    @wraps(function)
    def noted(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Made:
        card, frame = function(*arguments, **keywords), currentframe()
        if isinstance(card, DocumentCard) and frame and frame.f_back:
            card.feature(Saving).made_by(call_in_cell(frame.f_back, noted))
        return card

    return noted


def add_keeping(card: DocumentCard, document: Document) -> None:
    """Give undo and Keep to a card that does not edit its model."""
    with card.changing():
        card.history = History(card, document)
        card.parts += [card.history, Saving(card)]


class Saving(Part):
    """A `%%pgm` cell holds the whole document. A call holds the question and the cases."""

    call: Call | None = None

    def __init__(self, widget: DocumentCard) -> None:
        self.widget, self.history = widget, widget.history
        self._place = place_of_new_card()
        self.began_with(widget.question)
        self._opening_watch = self._saved_watch = widget.watched
        # Watching changes no answer, so it comes back after a rerun without being asked.
        self.watch(recovery.watched_after_rerun(self._place, widget.watched))
        self._original, self._renames_since = self.history.original, Renames()
        # The last version whose names are those of the call's own model.
        self._in_call = self.history.current
        # Hashes of the texts that this widget has stood for: no typing of the user's is in them.
        self._known_texts: set[int] = set()
        self._known_calls: deque[str] = deque(maxlen=100)
        self._replaceable: deque[str] = deque(maxlen=_MOST_STALE_VIEWS)
        self._text_is_wanted = False

    def began_with(self, question: Question[Any]) -> None:
        # What the card was made with, and what the cell was last known to hold.
        self._opening = self._saved = recovery.Work(self.history.current, question)

    def watch(self, names: Iterable[str]) -> None:
        """Make these the card's watched variables, and those of its heir after a rerun."""
        self.widget.watched = tuple(names)
        recovery.note_watched(self._place, self._saved_watch, self.widget.watched)

    def made_by(self, call: Call | None) -> None:
        if call is not None:
            with self.widget.changing():
                self.call = call

    def source(self) -> str:
        """What the cell or the call should be, or without either, the document's text."""
        cell, document = self.widget.cell, self.history.document
        if cell or not self.call:
            return cell.source(document) if cell else document.text
        if self._suits_call():
            self._in_call = self.history.current
        version = self._in_call
        inputs = version.kept, version.document.cases
        return self.widget.remembered((self, "call"), inputs, partial(self._call_source, version))

    def state(self) -> dict[str, Any]:
        """`edited` says that there are edits which the cell has no way to hold."""
        history, cell, call = self.history, self.widget.cell, self.call
        document, original = history.document, history.original
        edited = not cell and (
            document.model.plans is not original.model.plans
            or (document.cases != original.cases and not (call and self._suits_call()))
        )
        typed = cell.source(original) if cell else call.typed if call else None
        if typed is None or (document is original and not history.changes):
            return {"edited": edited, "cell": None}
        texts = {"original": typed, "source": self.source()}
        is_part = call is not None and not (cell or call.is_whole_cell)
        if is_part:
            self._known_calls.extend({*texts.values()}.difference(self._known_calls))
        self._known_texts.update(map(hash, texts.values()))
        about = {"changes": history.changes, "isPart": is_part, "isCall": not cell}
        return {"edited": edited, "cell": texts | about | {"replaceable": [*self._replaceable]}}

    def kept(self) -> Question[Any]:
        """The question that a rerun would ask, once the cell holds `source`."""
        document = self.history.document
        if self.widget.cell:
            return self.widget.remembered(self, (document,), partial(Question.of, document, {}))
        return self._kept_in_call().question

    def overlay(self) -> Custom:
        return Custom("saving", {"saving": self.state()})

    def status(self) -> Sequence[Block]:
        """This reads `state` from the card's overlay, which is not sent again at every click."""
        is_kept = bool(self.history.changes) and self._holds(self.widget.question)
        return [Custom("editor-status", {"isKept": is_kept})]

    def controls(self) -> Sequence[Block]:
        if not (self.widget.cell or self.call):
            return ()
        about = "Write the current evidence and engine into the cell"
        return [
            Button("Keep", self.keep, group="file", help=about, disabled=self.widget.is_provisional)
        ]

    def keep(self) -> None:
        history, label = self.history, "keeping the evidence"
        question = self.widget.question
        if (evidence := shortened(question.evidence)) != question.evidence:
            question = question.changed({"evidence": evidence})
        if self.widget.cell or not self.call:
            if (document := question.written_into(history.document)) != history.document:
                history.record(label, document, question=question)
        elif not self._suits_call():
            raise ModelError(
                "The cell makes the model as it was before your edits, which cannot take these "
                "findings. Export a .pgm file, or copy the text into a %%pgm cell."
            )
        elif not self._holds(question):
            kept = Kept(question, self._watched())
            self._call_source(replace(history.current, kept=kept))
            history.record(label, history.document, question=question, kept=kept)

    def tabs(self) -> Sequence[Tab]:
        is_wanted = self._text_is_wanted or (self.widget.cell and self.history.changes)
        if not (is_wanted or self.state()["edited"]):
            return ()
        return [Tab(TAB, self._text_blocks)]

    def _text_blocks(self) -> Sequence[Block]:
        text = self._text()
        return [Custom("source-text", {"text": text}, still=[Text(text, "code")])]

    def banners(self) -> Sequence[Banner]:
        return recovery.offers(self.widget, self._key())

    def question_changed(self, before: Any) -> None:
        """A model that Python assigned or learnt is no edit, and is not offered back."""
        history, saved = self.history, self._saved
        if not self.widget.cell and history.original is not self._original:
            self._original = history.original
            document = replace(history.original, cases=saved.version.document.cases)
            self._saved = recovery.Work(Version(document), saved.question)

    def renamed(self, renames: Renames) -> None:
        self._renames_since = self._renames_since.then(renames)
        self.watch(map(renames.variable, self.widget.watched))

    def closed(self) -> None:
        widget = self.widget
        last = recovery.Work(self.history.current, widget.question)
        recovery.abandon(self._key(), self._saved, last, self._renames_since)

    def gesture_show_text(self) -> None:
        self._text_is_wanted, self.widget.open_tab = True, TAB

    def gesture_report_saved(self, changes: int) -> None:
        if changes != self.history.changes:
            return  # A later report follows.
        version = self.history.current
        if self.widget.cell:
            self._renames_since = Renames()
        else:
            document = replace(self.history.original, cases=self._in_call.document.cases)
            version, self._saved_watch = Version(document), self._kept_in_call().watched
            self.watch(self.widget.watched)
        self._saved = recovery.Work(version, self.kept())

    def gesture_report_other_text(self, text: str) -> None:
        """A view's cell holds `text`. If that is an older text of ours, it may be replaced."""
        older = [call for call in self._known_calls if call in text]
        for ours in [text] if hash(text) in self._known_texts else older:
            if ours not in self._replaceable:
                self._replaceable.append(ours)

    def _kept_in_call(self) -> Kept:
        return self.history.current.kept or Kept(self._opening.question, self._opening_watch)

    def _holds(self, question: Question[Any]) -> bool:
        """Whether Keep has nothing to add. A `%%pgm` cell has no place for what is watched."""
        has_watched = bool(self.widget.cell) or self._watched() == self._kept_in_call().watched
        return has_watched and not question.differences(self.kept())

    def _watched(self) -> tuple[str, ...]:
        return tuple(name for name in self.widget.watched if name in self.widget.model.domain)

    def _key(self) -> Hashable:
        """Where the front end names no cell, a cell is known by its first line or its call."""
        cell, call = self.widget.cell, self.call
        return self._place or (cell.header.strip() if cell else call and call.typed)

    def _suits_call(self) -> bool:
        domain = self._opening.question.model.domain
        return self.history.document.model.domain == domain

    def _text(self) -> str:
        """What to copy, so that nothing is lost."""
        if self.widget.cell or not self.state()["edited"]:
            return self.source()
        with suppress(SettingError):  # An engine of the user's own has no text.
            return self.history.on_screen().text
        return self.history.document.text

    def _call_source(self, version: Version) -> str:
        assert self.call is not None
        opening, cases = self._opening, version.document.cases
        kept = version.kept
        values = self.widget.arguments_for(kept.question, opening.question) if kept else {}
        if kept and kept.watched != self._opening_watch:
            values["watch"] = kept.watched
        if cases != opening.version.document.cases:
            values["cases"] = cases
        return self.call.source(values)
