"""A layout for large graphs, in time linear in their size.

Distances from a few pivots place the nodes roughly (pivot MDS, after Brandes and Pich). Sparse
stress majorisation then moves each node towards its proper distance from its neighbours and from
the pivots (after Ortmann, Klimenta and Brandes).
"""

import numpy as np

from pgm_widgets.core.arrays import Floats, Ints

_PIVOTS, _ITERATIONS = 48, 30


def stress_layout(count: int, ends: list[tuple[int, int]]) -> Floats:
    """A row of x and y per node, in units of one edge. Nodes may coincide."""
    sources, targets = np.array(ends).T
    pivots, distances = _pivot_distances(count, sources, targets)
    squares = distances**2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    # einsum starts no threads, which would cost more than these products do.
    axes = np.linalg.eigh(np.einsum("pn,qn->pq", squares, squares))[1][:, :-3:-1]
    places = np.einsum("pa,pn->an", axes, squares)
    places /= _lengths(places.T)[:, None]
    places *= distances.max() / 2 / _lengths(places).max()
    # The noise parts nodes that look alike.
    places += np.random.default_rng(0).normal(0, 0.1, places.shape)
    places, distances = places.astype(np.float32), distances.astype(np.float32)

    moved, anchors = np.append(sources, targets), np.append(targets, sources)
    # A pivot stands for its share of all the nodes.
    weights = (distances > 0) / distances.clip(min=1) ** 2 * (count / len(pivots)) ** 0.5
    totals = np.bincount(moved, minlength=count) + weights.sum(axis=0)
    for _ in range(_ITERATIONS):
        # Each node is pushed away from those that are too near, and pulled to those too far.
        offsets = places[:, None] - places[:, pivots, None]
        pushes = np.einsum("apn,pn->an", offsets, weights * (distances / _lengths(offsets) - 1))
        offsets = places.take(moved, axis=1) - places.take(anchors, axis=1)
        offsets *= 1 / _lengths(offsets) - 1
        pushes += [np.bincount(moved, along, count) for along in offsets]
        places += 0.8 * pushes / totals
    return places.T.astype(float)


def _lengths(vectors: Floats) -> Floats:
    """Along the first axis. None is 0, so that they can divide."""
    return np.sqrt(np.einsum("a...,a...->...", vectors, vectors) + 1e-12)


def _pivot_distances(count: int, sources: Ints, targets: Ints) -> tuple[Ints, Floats]:
    """Some nodes, and a row per pivot of its number of edges from every node."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import shortest_path

    graph = csr_matrix((np.ones(len(sources)), (sources, targets)), (count, count))
    pivots = np.random.default_rng(0).permutation(count)[:_PIVOTS]
    distances = shortest_path(graph, "D", directed=False, unweighted=True, indices=pivots)
    reached = np.isfinite(distances)
    return pivots, np.where(reached, distances, distances[reached].max() + 1)
