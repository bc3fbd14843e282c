"""Triangulating a graph by eliminating its vertices in a given order."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Generic, TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


@dataclass(frozen=True)
class Elimination(Generic[Vertex]):
    """A vertex's turn: its remaining neighbours, and the edges that were added among them."""

    variable: Vertex
    neighbors: tuple[Vertex, ...]
    fill: tuple[tuple[Vertex, Vertex], ...]


def eliminate(
    scopes: Iterable[Sequence[Vertex]], order: Sequence[Vertex]
) -> list[Elimination[Vertex]]:
    """Eliminate every vertex of the graph in which each scope is a clique.

    >>> eliminate(["AB", "BC", "CD", "DA"], "ABCD")[0]
    Elimination(variable='A', neighbors=('B', 'D'), fill=(('B', 'D'),))
    """
    position = {vertex: place for place, vertex in enumerate(order)}
    later: dict[Vertex, set[Vertex]] = {vertex: set() for vertex in order}
    for scope in scopes:
        for first, second in combinations(sorted(scope, key=position.__getitem__), 2):
            later[first].add(second)
    turns = []
    for vertex in order:
        neighbors = tuple(sorted(later[vertex], key=position.__getitem__))
        fill = tuple(pair for pair in combinations(neighbors, 2) if pair[1] not in later[pair[0]])
        for first, second in fill:
            later[first].add(second)
        turns.append(Elimination(vertex, neighbors, fill))
    return turns
