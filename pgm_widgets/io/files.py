"""Loading and saving models."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pgm_widgets.core.errors import ModelError, ParseError, listing
from pgm_widgets.io.formats import uai
from pgm_widgets.io.formats.catalog import (
    PGM,
    Contents,
    Exported,
    Format,
    format_named,
    format_of,
    formats_for,
)
from pgm_widgets.io.formats.losses import losses
from pgm_widgets.io.formats.source import Source
from pgm_widgets.io.storage import (
    NotText,
    PathLike,
    as_path,
    decoded,
    read_bytes,
    unpacked,
    write_bytes,
    write_text,
)
from pgm_widgets.models.base import Model, a_model_like, model_hint
from pgm_widgets.models.static import StaticModel, require_static

if TYPE_CHECKING:
    from pgm_widgets.io.document import Document

# Files that show a model to a reader. They are written from its card, and are not read back.
SHOWN_EXTENSIONS = (".html", ".htm", ".svg", ".png", ".pdf", ".tex", ".tikz", ".dot", ".gv")
# A file's content, and a sentence on each thing that it could not hold.
Written = tuple[str | bytes, tuple[str, ...]]


class FileWarning(UserWarning):
    """A file was saved, but not everything as it was, or not so that every program can read it."""


def load(path: PathLike, *, encoding: str | None = None) -> Model:
    """Read a .pgm, BIF, XMLBIF, DSC, Hugin, GeNIe, Netica, UAI, dagitty or JSON file, or its .gz.

    A .topics file holds a topic model.

    What the reader has to say about the file is in `meta.notes`, and prints with the model. That
    includes an encoding other than UTF-8 that was detected, which `encoding` overrules.
    """
    form, source, notes = _opened(read_bytes(place := as_path(path)), str(place), encoding)
    if form is PGM:
        return _noted(_parsed(source).model, notes)
    contents = form.read(source)
    if stored := ["findings"] * bool(contents.evidence) + ["cases"] * bool(contents.cases):
        notes.append(
            f"The file also stores {listing(stored)}, which load_document() and %pgm read."
        )
    return _noted(contents.model, notes)


def load_document(path: PathLike, *, encoding: str | None = None) -> "Document":
    """Like `load`, but the result has `.model`, and the `.evidence` and `.cases` stored with it."""
    return document_from_bytes(read_bytes(place := as_path(path)), str(place), encoding)


def document_from_bytes(data: bytes, name: str, encoding: str | None = None) -> "Document":
    """Like `load_document`, for the content of a file called `name`."""
    from pgm_widgets.io.document import Document

    form, source, notes = _opened(data, name, encoding)
    if form is PGM:
        document = _parsed(source)
        return document.update(model=_noted(document.model, notes)) if notes else document
    found = form.read(source)
    model = _noted(found.model, notes)
    return Document.of(model, evidence=found.evidence, cases=found.cases, steps=found.steps)


def save(model: "Model | Document", path: PathLike) -> None:
    """Write a model or a document in the format of the extension, gzipped if that ends in .gz.

    The old file stays whole if saving fails. A `FileWarning` names what the format cannot hold,
    and says if pyAgrum, pgmpy or bnlearn will refuse or misread the file.

    ".html" gives a page that answers clicks, with no kernel and no network. ".svg", ".png",
    ".pdf", ".tex" (TikZ) and ".dot" give a figure.
    """
    place = as_path(path)
    if extension := shown_extension(place.name):
        from pgm_widgets.widgets.shell.export import model_file

        write(place, model_file(_as_document(model), extension))
    else:
        write(place, export(model, place.name))


def _as_document(model: "Model | Document") -> "Document":
    from pgm_widgets.io.document import Document

    if not isinstance(model, Model | Document):
        hint = model_hint(model)
        raise ModelError(f"Expected a model to save, not {type(model).__name__}.{hint}")
    return model if isinstance(model, Document) else Document.of(model)


def shown_extension(name: str) -> str | None:
    return next(filter(name.lower().removesuffix(".gz").endswith, SHOWN_EXTENSIONS), None)


def write(place: Path, written: Written) -> None:
    """Write the file, and warn of its notes at the line that called the caller."""
    content, notes = written
    if isinstance(content, str):
        write_text(place, content)
    else:
        write_bytes(place, content)
    if notes:
        warnings.warn(f"{place.name}: {' '.join(notes)}", FileWarning, stacklevel=3)


def export(model: "Model | Document", extension: str) -> Exported:
    """The text that `save` would write, with its warnings as notes."""
    document = _as_document(model)
    form = format_named(extension)
    if form is PGM and (form.holds(document.model) or not formats_for(document.model)):
        return Exported(document.text)
    if not (form and form.holds(document.model)):
        choices = listing([other.extensions[0] for other in formats_for(document.model)], "or")
        figures = "For a reader, use .html, .svg, .png, .pdf, .tex or .dot."
        refusal = f"{a_model_like(document.model)} cannot be saved as {extension}."
        if form and (misfit := form.misfit(document.model)):
            refusal += f" {misfit}"
        raise ModelError(f"{refusal} Use {choices}. {figures}")
    contents = Contents(document.model, document.evidence, document.cases, document.steps)
    if form.has_numbers:
        document.model.require_complete()
    text, notes = form.write(contents)
    return Exported(text, (*notes, *losses(form, document, text)))


def load_evidence(
    path: PathLike, model: StaticModel, *, encoding: str | None = None
) -> dict[str, str | float]:
    """Read a UAI evidence file, whose numbers count `model`'s variables and states from 0.

    A continuous variable has its value in the place of a state.
    """
    source, _ = _decoded(read_bytes(place := as_path(path)), str(place), encoding)
    return uai.read_evidence(source, require_static(model, "UAI evidence"))


def save_evidence(evidence: Mapping[Any, Any], path: PathLike, model: StaticModel) -> None:
    """Write findings on `model` as a UAI evidence file."""
    findings = require_static(model, "UAI evidence").family.findings(model, evidence)
    write_text(as_path(path), uai.write_evidence(findings, model.domain))


def _decoded(data: bytes, name: str, encoding: str | None) -> tuple[Source, list[str]]:
    """The text, with a note if its encoding had to be guessed."""
    text, chosen = decoded(unpacked(data, name), name, encoding)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if encoding or chosen.lower().startswith(("ascii", "utf-8", "utf-16", "utf-32")):
        return Source(text, name), []
    return Source(text, name), [f"Read as {chosen} text. If names look wrong, pass encoding=."]


def _opened(data: bytes, name: str, encoding: str | None) -> tuple[Format, Source, list[str]]:
    try:
        source, notes = _decoded(data, name, encoding)
    except NotText:
        format_of(name, "")  # Its error says how to convert a binary format.
        raise
    return format_of(name, source.text), source, notes


def _noted(model: Model, notes: list[str]) -> Model:
    return model.with_meta(notes=(*model.meta.notes, *notes)) if notes else model


def _parsed(source: Source) -> "Document":
    from pgm_widgets.io.document import Document

    try:
        return Document.parse(source.text)
    except ParseError as error:
        error.path = source.path
        raise
