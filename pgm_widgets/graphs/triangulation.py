"""Triangulating a graph by eliminating its vertices one at a time."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Generic, TypeVar

Vertex = TypeVar("Vertex", bound=Hashable)


@dataclass(frozen=True)
class Elimination(Generic[Vertex]):
    """A vertex's turn: its remaining neighbours, and the edges that are added among them."""

    variable: Vertex
    neighbors: tuple[Vertex, ...]
    fill: tuple[tuple[Vertex, Vertex], ...]


class EliminationGraph(Generic[Vertex]):
    """The graph on `vertices` in which each scope is a clique. Other vertices are left out.

    >>> EliminationGraph("ABCD", ["AB", "BC", "CD", "DA"]).eliminate("A")
    Elimination(variable='A', neighbors=('B', 'D'), fill=(('B', 'D'),))
    """

    def __init__(self, vertices: Iterable[Vertex], scopes: Iterable[Sequence[Vertex]]) -> None:
        self.neighbors: dict[Vertex, set[Vertex]] = {vertex: set() for vertex in vertices}
        self._position = {vertex: place for place, vertex in enumerate(self.neighbors)}
        for scope in scopes:
            self._join(combinations([vertex for vertex in scope if vertex in self.neighbors], 2))

    def preview(self, vertex: Vertex) -> Elimination[Vertex]:
        """What eliminating `vertex` next would do."""
        around = tuple(sorted(self.neighbors[vertex], key=self._position.__getitem__))
        fill = tuple(
            pair for pair in combinations(around, 2) if pair[1] not in self.neighbors[pair[0]]
        )
        return Elimination(vertex, around, fill)

    def eliminate(self, vertex: Vertex) -> Elimination[Vertex]:
        turn = self.preview(vertex)
        self._join(turn.fill)
        for other in self.neighbors.pop(vertex):
            self.neighbors[other].remove(vertex)
        return turn

    def _join(self, pairs: Iterable[tuple[Vertex, Vertex]]) -> None:
        for first, second in pairs:
            self.neighbors[first].add(second)
            self.neighbors[second].add(first)
