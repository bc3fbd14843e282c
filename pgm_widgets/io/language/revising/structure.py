"""Revise declarations, arcs and edges."""

from collections.abc import Hashable, Iterable, Mapping
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import Any

from pgm_widgets.core.domain import States
from pgm_widgets.io.language.declarations import evident_kind, mentions
from pgm_widgets.io.language.revising.draft import Draft, comment_of, key, spliced
from pgm_widgets.io.language.script import each
from pgm_widgets.io.language.statements import (
    Declaration,
    GridDeclaration,
    Kind,
    Links,
    Script,
    Table,
)
from pgm_widgets.io.language.writing import (
    WIDTH,
    declaration_lines,
    declared_states,
    drawn_links,
    grid_line,
    link_lines,
    reference,
    spelled,
)
from pgm_widgets.models.base import Model
from pgm_widgets.models.grids import Grid
from pgm_widgets.models.undirected import MarkovNet, UndirectedModel

Link = tuple[str, str]


def revise_kind(draft: Draft, kind: str) -> None:
    stated = draft.each(Kind)
    is_evident = evident_kind(draft.script) == kind
    if stated and stated[0].name.text != kind:
        draft.replace(stated[0], [] if is_evident else [f"model {kind}"])
    elif not (stated or is_evident):
        draft.add([f"model {kind}"])


def revise_grid(draft: Draft, model: Model) -> None:
    old = draft.each(GridDeclaration)
    if not isinstance(model, Grid):
        draft.remove(old)
    elif not old:
        draft.add([grid_line(model)])
    else:
        said = old[0].variable.full, tuple(state.text for state in old[0].states)
        if said != (f"{model.name}[{model.shape[0]},{model.shape[1]}]", model.cell_states):
            draft.replace(old[0], [grid_line(model)])


def draws_every_link(script: Script, model: Model) -> bool:
    """Whether the author lists all arcs or edges, even those that a table implies."""
    drawn = {frozenset((a.full, b.full)) for own in each(script, Links) for a, b in own.pairs}
    return all(frozenset(link) in drawn for link in drawn_links(model))


def revise_links(draft: Draft, model: Any, draw_all: bool) -> None:
    directed = not isinstance(model, UndirectedModel)

    def identity(first: str, second: str) -> Hashable:
        return (first, second) if directed else frozenset((first, second))

    wanted = {identity(*(reference(model, end) for end in own)): own for own in drawn_links(model)}
    statements, tables = draft.each(Links), draft.each(Table)
    pairs = {own: [(key(a), key(b)) for a, b in own.pairs] for own in statements}
    allowed: set[Hashable] = set(wanted)
    if directed:
        allowed |= {
            (key(t.scope[0]), key(t.scope[-1])) for t in tables if t.is_normal and t.scope[1:]
        }
        with_table = {key(table.scope[-1]) for table in tables}
        needed = [own for own in wanted.values() if reference(model, own[1]) not in with_table]
        drawn = (pair for own in statements if own.directed for pair in pairs[own])
        spellings = [(reference(model, a), reference(model, b)) for a, b in needed]
        allowed -= _out_of_order(spellings, [pair for pair in drawn if pair in allowed])
    else:
        needed = model.uncovered_edges if wanted and isinstance(model, MarkovNet) else []
    present: set[Hashable] = set()
    for statement, own in pairs.items():
        kept = [
            pair for pair in own if statement.directed == directed and identity(*pair) in allowed
        ]
        present.update(identity(*pair) for pair in kept)
        if kept != own:
            draft.replace(statement, _chains(kept, statement.signs[0].text))
    required = set(needed)
    absent = (link for own, link in wanted.items() if own not in present)
    draft.add(link_lines(model, [link for link in absent if draw_all or link in required]))


def _out_of_order(wanted: Iterable[Link], drawn: Iterable[Link]) -> set[Link]:
    """Without a table, the order of the arcs is the order of the parents."""
    parents: dict[str, list[str]] = {}
    for parent, child in wanted:
        parents.setdefault(child, []).append(parent)
    misplaced = set()
    for parent, child in dict.fromkeys(drawn):
        if parents.get(child, [parent])[:1] == [parent]:
            parents.get(child, [parent]).pop(0)
        else:
            misplaced.add((parent, child))
    return misplaced


def _chains(pairs: list[Link], sign: str) -> list[str]:
    """Lines with exactly `pairs`, in their order."""
    fans = [([first], [b for _, b in run]) for first, run in groupby(pairs, lambda pair: pair[0])]
    chains: list[list[list[str]]] = []
    for firsts, seconds in fans:
        if chains and chains[-1][-1] == seconds:
            if len(chains[-1]) == 2:
                chains[-1][0] += firsts
                continue
        elif chains and chains[-1][-1] == firsts:
            chains[-1].append(seconds)
            continue
        chains.append([firsts, seconds])
    return [f" {sign} ".join(map(", ".join, chain)) for chain in chains]


def revise_declarations(draft: Draft, model: Model) -> None:
    states = dict(declared_states(model).items())
    statements = draft.each(Declaration)
    old = [(word.text, own) for own in statements for word in own.variables]
    old_names = [name for name, _ in old]
    names = _to_declare(draft.script, states, set(old_names))
    homes = dict(old) if old_names == names else {}
    if not homes:
        for at, _, size in SequenceMatcher(None, old_names, names, False).get_matching_blocks():
            homes.update(old[at : at + size])
    members: dict[Declaration, list[str]] = {own: [] for own in statements}
    if homes:
        # A new or moved variable joins the one before it.
        home = next(iter(homes.values()))
        for name in names:
            home = homes.get(name, home)
            members[home].append(name)
    for statement, own in members.items():
        _redeclare(draft, statement, own, states)
    if not homes:
        draft.add(declaration_lines((name, states[name]) for name in names))
    _put_tables_below_their_states(draft)


def _to_declare(script: Script, states: Mapping[str, States], declared: set[str]) -> list[str]:
    """All variables but those at the end whose mere mention gives them their place."""
    names = list(states)
    if not names or states[names[-1]]:
        return names
    first_mentions = dict.fromkeys(word.text for _, word in mentions(script))
    for name in reversed(first_mentions):
        if names and name == names[-1] and not states[name] and name not in declared:
            names.pop()
    return names


def _redeclare(
    draft: Draft, statement: Declaration, names: list[str], states: Mapping[str, States]
) -> None:
    old = [word.text for word in statement.variables]
    if names == old and all(states[name] == statement.state_names for name in names):
        return
    if not names:
        draft.remove([statement])
        return
    line, known = statement.lines[0], set(old)
    is_full = bool(comment_of(line)) or len(line) + len(spelled(set(names) - known)) > WIDTH - 20
    runs = groupby(names, lambda name: (states[name], is_full and name not in known))
    first = list(next(runs)[1])
    own, end = states[first[0]], statement.variables[-1].end
    edits = [(statement.variables[0].start, end, spelled(first))] if first != old or not own else []
    if own and statement.states and own != statement.state_names:
        edits.append((statement.states[0].start, statement.states[-1].end, spelled(own)))
    elif own != statement.state_names:
        last = statement.states[-1].end if statement.states else end
        edits.append((end, last, f": {spelled(own)}" if own else ""))
    rest = declaration_lines((name, states[name]) for name in names[len(first) :])
    draft.edit(statement, [spliced(line, edits), *(statement.indent + own for own in rest)])


def _put_tables_below_their_states(draft: Draft) -> None:
    script = draft.script
    kinds = [type(own) for own in script if isinstance(own, Table | Declaration | GridDeclaration)]
    if not any(above is Table and below is not Table for above, below in pairwise(kinds)):
        return
    places = {}
    for place, statement in enumerate(script):
        if isinstance(statement, Declaration):
            places.update({word.text: place for word in statement.variables})
        elif isinstance(statement, GridDeclaration):
            places[statement.variable.text] = place
    for place, statement in enumerate(script):
        if isinstance(statement, Table):
            last = max((places.get(word.text, 0) for word in statement.scope), default=0)
            if last > place:
                draft.move_after(statement, script[last])
