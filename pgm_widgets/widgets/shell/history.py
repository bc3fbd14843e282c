"""The versions of a card's document: every edit goes through here, and can be undone."""

from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pgm_widgets.core.arguments import Options
from pgm_widgets.core.errors import ModelError
from pgm_widgets.io.document import Document
from pgm_widgets.io.language.revising.renames import Renames
from pgm_widgets.models.base import Model, counted
from pgm_widgets.views.blocks import Badge, Banner, Block, Button
from pgm_widgets.views.scene import NodeId, Positions
from pgm_widgets.widgets.shell.part import Part
from pgm_widgets.widgets.shell.question import Question
from pgm_widgets.widgets.shell.question_card import QuestionCard

MOST_UNDONE = 1000
_MOST_SLIPS_NAMED = 3


@dataclass(frozen=True)
class Cell:
    """`header` is a cell's text down to its `%%pgm` line; `bind` rebinds the model's name."""

    header: str
    bind: Callable[[Model], None]

    def source(self, document: Document) -> str:
        """The whole text of the cell when it holds `document`."""
        line_break = "\n" if document.text and not self.header.endswith("\n") else ""
        return self.header + line_break + document.text


class DocumentCard(QuestionCard[Any]):
    """A card of `show`. It has a document, and the notebook cell that holds that, if any."""

    cell: Cell | None = None
    history: "History"
    # Whether a click sets a variable from outside, instead of observing it.
    clicks_intervene = False
    # The variables whose probabilities stay in the side list, where the card has one.
    watched: tuple[str, ...] = ()

    @property
    def document(self) -> Document:
        return self.history.document

    def arguments_for(self, question: Question[Any], opening: Question[Any]) -> dict[str, Any]:
        """What to write into a call that asked `opening`, for it to ask `question`."""
        return question.differences(opening)


@dataclass(frozen=True, eq=False)
class Kept:
    """What Keep takes on a card whose cell holds a call and no document."""

    question: Question[Any]
    watched: tuple[str, ...]


@dataclass(frozen=True)
class Version:
    """A document with the rows being typed into it. `label` and `renames` tell what led to it."""

    document: Document
    # The rows that stay as text, by table and by row.
    typed: Mapping[Any, Mapping[int, Any]] = field(default_factory=dict)
    label: str = ""
    renames: Renames = field(default_factory=Renames)
    kept: Kept | None = None

    @property
    def unfinished(self) -> list[Any]:
        """The tables that have invalid rows."""
        return [key for key, rows in self.typed.items() if any(r.problem for r in rows.values())]


@dataclass(frozen=True)
class _Departure:
    """A version as it was left: its canvas, and the question just before and just after."""

    version: Version
    before: Question[Any]
    after: Question[Any]
    positions: Positions
    selection: Sequence[NodeId]


class History(Part):
    def __init__(self, widget: DocumentCard, document: Document) -> None:
        self.widget, self.original, self.current = widget, document, Version(document)
        # How often the user has changed the document. Assigning to `widget.model` is not counted.
        self.changes = 0
        self._shown = widget.model
        # The drag that made the current version, while more of it may come.
        self._stroke: Hashable = None
        self._past: deque[_Departure] = deque(maxlen=MOST_UNDONE)
        self._future: list[_Departure] = []

    @property
    def document(self) -> Document:
        return self.current.document

    @property
    def positions(self) -> Positions:
        """Where the nodes stand, on a canvas that has any."""
        return {}

    def placed(self, model: Any, positions: Positions) -> Any:
        return model

    def on_screen(self) -> Document:
        """The document with the model and the question that the card shows."""
        document, widget = self.document, self.widget
        if widget.is_provisional:
            document = document.update(model=widget.model)
        return widget.question.written_into(document)

    def edit(self, label: str, model: Any) -> None:
        """Show `model` as the outcome of an edit, and change only the lines concerned."""
        self.record(label, self.document.update(model=model))

    def record(
        self,
        label: str,
        document: Document,
        typed: Mapping[Any, Mapping[int, Any]] | None = None,
        positions: Positions | None = None,
        renames: Renames | None = None,
        question: Question[Any] | None = None,
        kept: Kept | None = None,
    ) -> None:
        """Make `document` the current version. The canvas prefers `positions` to its own.

        The card's question follows the new model, unless another `question` is given.
        """
        typed = self.current.typed if typed is None else typed
        version = Version(document, typed, label, renames or Renames(), kept or self.current.kept)
        model = self._model_for(version, positions or {})
        asked = (
            question.carried(model) if question else self.widget.question.carried(model, renames)
        )
        self._move(version, asked, version.renames, self._past)
        self._future.clear()

    def ask(self, label: str, changes: Options, stroke: Hashable = None) -> None:
        """Change the question in a step that can be undone, since no click would take it back.

        The many changes of one `stroke` are one step.
        """
        widget = self.widget
        question = widget.question.changed(changes)
        if widget.is_provisional or not question.differences(widget.question):
            return widget.update(**changes)
        goes_on = stroke is not None and stroke == self._stroke
        goes_on = goes_on and not widget.question.differences(self._past[-1].after)
        self.record(label, self.document, question=question)
        if goes_on:
            self.merge_last(label)
        self._stroke = stroke
        return None

    def merge_last(self, label: str) -> None:
        """Let one undo take back the last two edits."""
        after = self._past.pop().after
        self._past[-1] = replace(self._past[-1], after=after)
        self.current = replace(self.current, label=label)

    def undo(self) -> None:
        if self._past:
            self._return(self._past.pop(), self.current.renames.inverse(), self._future)

    def redo(self) -> None:
        if self._future:
            self._return(left := self._future.pop(), left.version.renames, self._past)

    def gesture_undo(self, tell: bool = False) -> None:
        """Outside edit mode a key may be pressed by mistake, so the page asks to be told."""
        undone = self.current
        self.undo()
        if tell and undone is not self.current:
            redo = Button("Redo", self.redo)
            self.widget.notices.append(Banner(f"Undone: {undone.label}.", actions=[redo]))

    def gesture_redo(self) -> None:
        self.redo()

    def buttons(self) -> Sequence[Block]:
        undone = self.current.label if self._past else ""
        redone = self._future[-1].version.label if self._future else ""
        return [
            Button("Undo", self.undo, "undo", help=f"Undo {undone} (Ctrl+Z)", disabled=not undone),
            Button("Redo", self.redo, "redo", help=f"Redo {redone} (Ctrl+Y)", disabled=not redone),
        ]

    def badge(self) -> Badge | None:
        return Badge("invalid row") if self.widget.model.slips else None

    def slip_banner(self, others: Sequence[Button] = ()) -> Banner:
        """Names the rows in which a digit has slipped, and offers to normalise them."""
        model = self.document.model
        sentences = list(model.slips.values())
        if unnamed := sentences[_MOST_SLIPS_NAMED:]:
            sentences[_MOST_SLIPS_NAMED:] = [f"{counted(len(unnamed), 'more table')} likewise."]
        about = "Divide each such row by its sum"
        mend = Button("Normalise", lambda: self.edit("normalising", model.normalised()), help=about)
        advice = "Correct the numbers, or normalise them."
        return Banner(" ".join([*sentences, advice]), "warning", [mend, *others])

    def question_changed(self, before: Question[Any]) -> None:
        """A model that Python assigns is a version too, so that no edit is buried under it."""
        widget = self.widget
        if widget.model is self._shown or widget.is_provisional:
            return
        self._shown = widget.model
        try:
            document = self.document.update(model=widget.model)
        except ModelError:  # The language cannot describe it, so the cell cannot follow.
            document, widget.cell = Document(model=widget.model), None
        if widget.cell is None:
            self.original = document
        self._past.append(_Departure(self.current, before, widget.question, {}, ()))
        self._future.clear()
        self._stroke = None
        self.current = Version(document, label="the change made in Python", kept=self.current.kept)

    def _model_for(self, version: Version, positions: Positions) -> Any:
        model = version.document.model
        return self.widget.model if model is self.document.model else self.placed(model, positions)

    def _return(self, left: _Departure, renames: Renames, stack: Any) -> None:
        """Findings are no edits, so they stay, except where the edit itself had changed them."""
        before = left.before.carried(self._model_for(left.version, left.positions))
        question = self.widget.question.undoing(before, left.after, renames)
        self._move(left.version, question, renames, stack)
        self.widget.selection = tuple(left.selection)

    def _move(
        self, version: Version, question: Question[Any], renames: Renames, stack: Any
    ) -> None:
        """Go to `version`, and put the one that is left on `stack`."""
        widget = self.widget
        with widget.changing():
            left = self.current, widget.question, question, self.positions, widget.selection
            stack.append(_Departure(*left))
            for part in widget.parts if renames else ():
                part.renamed(renames)
            if question.model is not widget.model:
                self._shown = question.model
            is_same = version.document is self.document and version.kept is self.current.kept
            self.changes += not (is_same and version.typed is self.current.typed)
            self.current, self._stroke = version, None
            widget.ask(question)
        if widget.cell is not None:
            widget.cell.bind(version.document.model)
