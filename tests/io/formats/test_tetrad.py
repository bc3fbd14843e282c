"""Tetrad's text for graphs."""

import pytest

import pgm_widgets as pgm
from pgm_widgets.io.files import document_from_bytes


def read(edges, nodes="A;B;C"):
    text = f"Graph Nodes:\r\n{nodes}\r\n\r\nGraph Edges:\r\n{edges}"
    return document_from_bytes(text.encode(), "graph.txt").model


def test_the_known_sachs_graph(shared):
    path = shared / "tables" / "sachs_ground_truth.txt"
    words = [line.split() for line in path.read_text().splitlines() if "-->" in line]
    graph = pgm.load(path)
    assert len(graph.variables) == 11 and len(words) == 20
    assert set(graph.arcs) == {(tail, head) for _, tail, _, head in words}


def test_latents_hidden_causes_and_what_follows_the_edges():
    edges = "1. L --> A dd nl\n2. B <-- A\n3. B <-> C\n\nGraph Attributes:\nScore: -3.5\n"
    graph = read(edges, "A,B,C,(L),Alone")
    assert set(graph.arcs) == {("L", "A"), ("A", "B")} and "Alone" in graph.variables
    assert (graph.confounded, tuple(graph.unobserved)) == ((("B", "C"),), ("L",))


@pytest.mark.parametrize(
    "edge, reason",
    [
        ("B --- C", "no settled direction"),
        ("B o-> C", "no settled direction"),
        ("B --> D", "no node 'D'"),
        ("B --> A", "cycle"),
        ("C <-> C", "to itself"),
        ("B causes C", "Expected an edge"),
    ],
)
def test_what_is_no_graph_is_refused_at_its_line(edge, reason):
    with pytest.raises(pgm.ParseError, match=reason) as caught:
        read(f"1. A --> B\n2. {edge}\n")
    assert caught.value.line in ((5, 6) if reason == "cycle" else (6,))
