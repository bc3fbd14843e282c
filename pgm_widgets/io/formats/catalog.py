"""The formats: how each is recognised, what it can hold, and what passes to and from it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, NamedTuple

from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.core.garbage import uncollected
from pgm_widgets.io.formats.source import Source
from pgm_widgets.models.base import Model, VariableKind
from pgm_widgets.models.continuous.directed import GaussianNet
from pgm_widgets.models.decisions import InfluenceDiagram
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.static import DiscreteModel
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet


@dataclass(frozen=True)
class Contents:
    """A model with the findings, named cases and number of time steps that are stored beside it."""

    model: Model
    evidence: Mapping[str, Any] = field(default_factory=dict)
    cases: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    steps: int | None = None


class Exported(NamedTuple):
    """A file's text, and a sentence on each thing that its format could not hold as it was."""

    text: str
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Format:
    """`module` has its `read` and `write`, and loads when needed. `writer` may name another.

    A `signature` marks a file whose name does not tell its format; in XML it is the root's tag.
    The format can be written for the classes in `models`, with the parts that it `keeps`,
    if their chance variables are of its `kinds`. Or it belongs to one `family` of models, whose
    package then has the module.
    """

    name: str
    extensions: tuple[str, ...]
    module: str = ""
    signature: str = "(?!)"
    models: tuple[type[Model], ...] = ()
    keeps: tuple[str, ...] = ()
    writer: str = ""
    has_numbers: bool = True
    kinds: tuple[VariableKind, ...] = ("discrete",)
    family: str = ""

    def holds(self, model: Model) -> bool:
        if self is PGM:
            return model.notation_name is not None
        return model.family_name == self.family or (
            isinstance(model, self.models)
            and (not model.is_decision_problem or "decisions" in self.keeps)
            and not self.misfit(model)
        )

    def misfit(self, model: Model) -> str:
        """A sentence on the first variable that is of a kind which the format lacks, if any is."""
        if not (model.continuous or model.over_time):
            return ""
        kinds = self.kinds if not model.over_time else ("discrete",)
        # The card asks at every click, so thousands of variables that all fit are not gone through.
        has_room = "discrete" in kinds or len(model.continuous) == len(model.variables)
        if "continuous" in kinds and has_room:
            return ""
        for name in model.variables:
            if (kind := model.kind(name)) not in kinds:
                return f"{name} is {kind}, and {self.name} has no place for that."
        return ""

    def read(self, source: Source) -> Contents:
        if not source.text or source.text.isspace():
            raise source.error("The file is empty.", 0)
        with uncollected():
            return self._imported(self.module).read(source)

    def write(self, contents: Contents) -> Exported:
        writer, model = self._imported(self.writer or self.module), contents.model
        # Hugin and pyAgrum let a decision forget what no arc carries to it.
        if isinstance(model, InfluenceDiagram) and (told := model.with_memory()) is not model:
            added = listing(" -> ".join(arc) for arc in told.arcs if arc not in model.arcs)
            text, notes = writer.write(replace(contents, model=told))
            return Exported(text, (*notes, f"Added, so that nothing is forgotten: {added}."))
        return writer.write(contents)

    def _imported(self, module: str) -> Any:
        return import_module(f"{self.family or __package__}.{module}")


_ANNOTATIONS = ("title", "comment", "positions", "titles", "comments")
_PROPERTIES = (*_ANNOTATIONS, "findings")
_MIXED: tuple[VariableKind, ...] = ("discrete", "continuous")
_BIF_VARIABLE = r"^[ \t]*+variable\b[^{}\n]{1,200}\n?\{"
PGM = Format("pgm_widgets text", (".pgm",), models=(Model,))
FORMATS = (
    PGM,
    Format("BIF", (".bif",), "bif", _BIF_VARIABLE, (BayesNet,), _PROPERTIES),
    Format(
        "XMLBIF",
        (".xmlbif", ".bifxml", ".xml"),
        "xmlbif",
        r"<BIF\b",
        (BayesNet,),
        (*_PROPERTIES, "decisions"),
    ),
    Format(
        "Hugin NET",
        (".net", ".oobn"),
        "hugin",
        r"^net\s*+\{",
        (BayesNet,),
        (*_ANNOTATIONS, "decisions"),
        kinds=_MIXED,
    ),
    Format(
        "GeNIe XDSL",
        (".xdsl",),
        "xdsl",
        r"<smile\b",
        (BayesNet, DynamicBayesNet),
        (*_ANNOTATIONS, "rules", "steps", "decisions"),
        writer="xdsl_writer",
        kinds=_MIXED,
    ),
    Format("Microsoft DSC", (".dsc",), "dsc", r"^belief\s++network\b"),
    Format("Netica DNE", (".dne", ".dnet"), "netica", r"^bnet\s"),
    Format("UAI", (".uai",), "uai", r"\A\s*+(MARKOV|BAYES)\s", (DiscreteModel,)),
    Format(
        "dagitty",
        (".dagitty", ".dag"),
        "dagitty",
        r"\A\s*+(dag|pdag|mag|pag)(\s++\w++)?\s*+\{",
        (BayesNet,),
        ("positions", "titles", "rules", "roles", "unobserved", "fit"),
        has_numbers=False,
        kinds=_MIXED,
    ),
    Format("Tetrad graph", (".tetrad",), "tetrad", r"\A\s*+Graph Nodes:"),
    Format(
        "pgmpy JSON",
        (".json",),
        "gaussian_json",
        r'\A\s*+\{\s*+"(nodes|arcs|cpds)"\s*+:',
        (GaussianNet,),
        kinds=("continuous",),
    ),
    Format(
        "Topic model",
        (".topics",),
        "file",
        r'\A\s*+\{\s*+"model"\s*+:\s*+"TopicModel"',
        keeps=("title", "comment", "rules"),
        family="pgm_widgets.families.topics",
    ),
)
_BY_EXTENSION = {extension: form for form in FORMATS for extension in form.extensions}
_ADVICE = {
    ".neta": "is in Netica's binary format. In Netica, save it as .dne.",
    ".hkb": "is in Hugin's binary format. In Hugin, save it as .net.",
    ".dsl": "is in GeNIe's old format. In GeNIe, save it as .xdsl.",
    ".evid": "holds evidence: read it with load_evidence(path, model).",
}
_HEAD = 20_000
_ANYWHERE = re.IGNORECASE | re.MULTILINE


def extension_of(name: str) -> str:
    """
    >>> extension_of("Alarm.v2.BIF.gz"), extension_of("xdsl")
    ('.bif', '.xdsl')
    """
    return "." + name.lower().removesuffix(".gz").rpartition(".")[2]


def format_named(name: str) -> Format | None:
    return _BY_EXTENSION.get(extension_of(name))


def format_of(name: str, text: str) -> Format:
    """A file's format: by its extension, unless the text is XML or the extension is unknown."""
    named, head = format_named(name), text[:_HEAD]
    is_xml = head.lstrip().startswith("<")
    if is_xml or not named:
        rivals = (form for form in FORMATS if form.signature.startswith("<") == is_xml)
        named = next((form for form in rivals if re.search(form.signature, head, _ANYWHERE)), named)
    if named:
        return named
    known = listing([form.extensions[0] for form in FORMATS])
    advice = _ADVICE.get(extension_of(name), f"is in no known format. These are read: {known}.")
    raise ModelError(f"{name} {advice}")


def formats_for(model: Model) -> list[Format]:
    """The formats that can hold this kind of model."""
    return [form for form in FORMATS if form.holds(model)]
