"""The features of the card of `show`, and putting that card together."""

from collections.abc import Iterator
from typing import Any, TypeVar

from pgm_widgets.core.arguments import Options
from pgm_widgets.io.document import Document
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.family import refuse_options
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.widgets.shell.export import Export
from pgm_widgets.widgets.shell.question import Question
from pgm_widgets.widgets.shell.saving import Saving
from pgm_widgets.widgets.shell.stepping import Stepping
from pgm_widgets.widgets.shell.values import Values
from pgm_widgets.widgets.show.analyse.analysis import Analysis
from pgm_widgets.widgets.show.analyse.cases import Cases
from pgm_widgets.widgets.show.analyse.causes import Causes
from pgm_widgets.widgets.show.analyse.data_rows import DataRows
from pgm_widgets.widgets.show.analyse.intervening import Intervening
from pgm_widgets.widgets.show.answering import Answering
from pgm_widgets.widgets.show.card import ModelWidget
from pgm_widgets.widgets.show.decide.deciding import Deciding
from pgm_widgets.widgets.show.edit.drawing import Drawing
from pgm_widgets.widgets.show.edit.editing import Editing
from pgm_widgets.widgets.show.edit.edits import Edits
from pgm_widgets.widgets.show.edit.hidden_causes import HiddenCauses
from pgm_widgets.widgets.show.edit.learn import Learn, LearningWidget
from pgm_widgets.widgets.show.edit.room import with_room_on_canvas
from pgm_widgets.widgets.show.edit.table_editing import TableEditing
from pgm_widgets.widgets.show.inspect.convergence import Convergence
from pgm_widgets.widgets.show.inspect.independence import Independence
from pgm_widgets.widgets.show.inspect.inspection import Inspection
from pgm_widgets.widgets.show.inspect.neighbourhood import Neighbourhood
from pgm_widgets.widgets.show.inspect.observing import Observing
from pgm_widgets.widgets.show.inspect.painting import Painting
from pgm_widgets.widgets.show.inspect.sampling import Sampling
from pgm_widgets.widgets.show.inspect.side_list import SideList
from pgm_widgets.widgets.show.inspect.unrolling import Unrolling

Kind = TypeVar("Kind", bound=ModelWidget)

# In the order of the toolbar, the tabs and the menus. Where two draw a scene or want a click, the
# later one has it.
FEATURES = (
    Observing,
    Painting,
    SideList,
    Inspection,
    Deciding,
    Convergence,
    Stepping,
    Sampling,
    Learn,
    Intervening,
    Values,
    Independence,
    Causes,
    Cases,
    Neighbourhood,
    Unrolling,
    Analysis,
    DataRows,
    Saving,
    Editing,
    Drawing,
    HiddenCauses,
    TableEditing,
    Export,
    Answering,
)
_OPTIONS = ("evidence", "engine", "task", "over", "do", "cases", "watch", "target", "rows")
_ASKED_OF_THE_LEARNT = ("evidence", "engine", "task", "over", "do", "cases", "watch")


def model_card(document: Document, options: Options) -> ModelWidget:
    refuse_options(document.model, options, but=_OPTIONS)
    if "cases" in options:
        document = document.update(cases=options["cases"])
    question = Question.of(document, options)
    watched = document.model.domain.chosen(options.get("watch", ()))
    if document.has_text:
        question = question.carried(with_room_on_canvas(question.model))
    widget = _with_features(ModelWidget(question), document, watched)
    with widget.changing():
        widget.restart()
        widget.feature(Causes).open_study()
        for name in filter(options.__contains__, ("target", "rows")):
            setattr(widget.analysis, name, options[name])
    widget.wait_for_answer()
    return widget


def learning_card(model: DiscreteModel | None, data: Any, options: Options) -> LearningWidget:
    from pgm_widgets.widgets.learning.watching import begin_learning

    asked = {name: options[name] for name in options if name in _ASKED_OF_THE_LEARNT}
    # They are read again when the user learns again.
    options = {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in options.items()
        if name not in asked
    }
    first, make = begin_learning(model, data, options)
    opening: Any = first.result().model
    wanted = Document.of(opening, cases=asked.pop("cases", None))
    question = Question.of(wanted, asked)
    # What stays if learning comes to no end: the opening's numbers mean nothing.
    document = Document(model=model or BayesNet(opening.domain), cases=wanted.cases)
    watched = opening.domain.chosen(asked.get("watch", ()))
    widget = _with_features(LearningWidget(Question.of(document, {})), document, watched)
    with widget.changing():
        widget.opening = question
        widget.feature(Saving).began_with(question)
        widget.feature(Learn).form.begin_with(model, data, options)
        widget.preview(opening, answers=False)
        widget.feature(Learn).watch(make, widget.adopt)
    return widget


def _with_features(widget: Kind, document: Document, watched: tuple[str, ...]) -> Kind:
    widget.history, widget.watched = Edits(widget, document), watched
    widget.parts += [widget.history, *(feature(widget) for feature in FEATURES)]
    widget.feature(SideList).open_if_wanted()
    return widget
