"""Bayesian networks, static or over time."""

from collections.abc import Callable, Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from pgm_widgets.core.errors import ModelError, listing
from pgm_widgets.io.language.declarations import Declared, mentions
from pgm_widgets.io.language.notations import Entry, Notation
from pgm_widgets.io.language.rules import is_noisy, read_body, shape_of
from pgm_widgets.io.language.script import each
from pgm_widgets.io.language.statements import Links, Script, Statement, Table
from pgm_widgets.io.language.words import Word, spell
from pgm_widgets.models.base import Model
from pgm_widgets.models.directed import BayesNet
from pgm_widgets.models.temporal.base import split_step
from pgm_widgets.models.temporal.dynamic import DynamicBayesNet

# For each child, its parents in order, each with where the arc is written.
Arcs = dict[str, dict[str, tuple[Statement, Word]]]


class BayesNetNotation(Notation):
    name = "BayesNet"

    @staticmethod
    def read(script: Script, declared: Declared) -> Model:
        return read_network(BayesNet, script, declared)

    def children(self) -> Sequence[str]:
        """The names that have a table each."""
        return self.model.variables

    def entries(self) -> list[Entry]:
        net = self.model
        return [
            Entry((*net.parents(child), child), net.axes(child), net.cpd(child))
            for child in self.children()
            if net.cpd(child) is not None or self.needs_header(child)
        ]

    def needs_header(self, child: str) -> bool:
        """Whether arcs alone could not show that `child` lacks a table."""
        return False

    def is_evident(self) -> bool:
        # A text is a static Bayesian network unless something in it says otherwise.
        return not self.model.over_time or super().is_evident()

    def leaves_open(self, table: Table) -> bool:
        child = table.scope[-1].full
        if child not in self.children() or self.model.cpd(child) is not None:
            return False
        family = map(self.reference, (*self.model.parents(child), child))
        return list(family) == [word.reference for word in table.scope]


class DynamicNotation(BayesNetNotation):
    name = "DynamicBayesNet"

    @staticmethod
    def read(script: Script, declared: Declared) -> Model:
        check_steps(script)
        return read_network(DynamicBayesNet, script, declared)

    def children(self) -> Sequence[str]:
        return self.model.families

    def needs_header(self, child: str) -> bool:
        if not child.endswith("[0]") or self.model.parents(child):
            return False
        return not any(lag for _, lag in self.model.lagged_parents(child.removesuffix("[0]"), 1))

    def reference(self, variable: str) -> str:
        name, step = split_step(variable)
        return f"{spell(name)}[{step}]"


def read_network(make: Callable[..., Model], script: Script, declared: Declared) -> Model:
    arcs = read_arcs(script)
    tables = {}
    for table in each(script, Table):
        if not table.is_missing:
            axes = declared.axes(table)
            if not is_noisy(table):
                declared.count_entries(table, shape_of(table, axes))
            tables[table.scope[-1].full] = read_body(table, axes)
    try:
        return make(declared.states, arcs, tables)
    except ModelError as error:
        _refuse_cycle(script, arcs)
        last = [statement for statement in script if type(statement) is not Statement][-1]
        raise last.mistake(str(error)) from None


def read_arcs(script: Script) -> Arcs:
    headers: Arcs = {}
    for table in each(script, Table):
        child = table.scope[-1]
        if child.full in headers:
            raise table.mistake(f"{child.full} already has a table. Keep one of them.", child)
        parents = headers[child.full] = {}
        for parent in table.scope[:-1]:
            if (name := parent.full) in parents or name == child.full:
                raise table.mistake(f"{table.title} names {name} twice.", parent)
            parents[name] = table, parent
    drawn: Arcs = {}
    for links in each(script, Links):
        for parent, child in links.pairs:
            if (named := headers.get(child.full)) is None:
                drawn.setdefault(child.full, {}).setdefault(parent.full, (links, child))
            elif parent.full not in named:
                given = ", ".join([*named, parent.full])
                raise links.mistake(
                    f"The table of {child.full} lacks the parent {parent.full}. Remove the arc "
                    f"{parent.full} -> {child.full}, or write the table P({child.full} | {given}).",
                    child,
                )
    return headers | drawn


def check_steps(script: Script) -> None:
    """Every name has a step, and each arc stays within a step or goes to the next."""
    for statement, word in mentions(script):
        name = spell(word.text)
        if word.at in ("0", "t", "t-1"):
            continue
        reason = f"The steps are {name}[0], {name}[t] and {name}[t-1]: the lag is 1 at most."
        if not word.at:
            reason = f"In a model over time every name has its step, as in {name}[t]."
        elif word.at in ("T", "T-1"):
            reason = f"Write the step with a small t, as in {name}[{word.at.lower()}]."
        elif "," in word.at:
            reason = f"Cells need a grid, declared as in grid {name}[10, 10]: dark, light"
        raise statement.mistake(reason, word)
    for statement in script:
        if isinstance(statement, Table):
            pairs = [(parent, statement.scope[-1]) for parent in statement.scope]
        else:
            pairs = statement.pairs if isinstance(statement, Links) else []
        for parent, child in pairs:
            if child.at == "t-1":
                reason = f"Arcs and tables lead to step [t] or [0], not to {child.full}."
                raise statement.mistake(reason, child)
            if (parent.at == "0") != (child.at == "0"):
                steps = listing(["[0]"] if child.at == "0" else ["[t]", "[t-1]"], "or")
                raise statement.mistake(f"A parent of {child.full} is at {steps}.", parent)


def _refuse_cycle(script: Script, arcs: Arcs) -> None:
    try:
        TopologicalSorter(arcs).prepare()
    except CycleError as error:
        cycle = error.args[1]
        places = {statement: place for place, statement in enumerate(script)}
        written = [arcs[child][parent] for parent, child in pairwise(cycle)]
        statement, word = max(written, key=lambda arc: (places[arc[0]], arc[1].start))
        shown = cycle if len(cycle) < 12 else [*cycle[:5], "...", *cycle[-5:]]
        reason = f"The arcs form a cycle: {' -> '.join(shown)}. Remove or reverse one of them."
        raise statement.mistake(reason, word) from None
