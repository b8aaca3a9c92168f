"""Graphs on which a rule that fits ordinary ones may fail. A shape lists a graph's edges."""

from collections.abc import Callable

import numpy as np

from nge.graphs import Graph

Shape = Callable[[np.random.Generator, int], np.ndarray]


def sparse(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """Edges drawn one by one, so that some are parallel and some nodes are alone."""
    return rng.integers(num_nodes, size=(2, int(num_nodes * rng.uniform(0.5, 3))))


def dense(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """Most pairs of up to 40 nodes."""
    pairs = np.array(np.triu_indices(min(num_nodes, 40), 1))
    return rng.permuted(pairs[:, rng.random(pairs.shape[1]) < rng.uniform(0.4, 1.1)], axis=0)


def acyclic(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """If it is directed, it has no cycle."""
    return np.sort(sparse(rng, num_nodes), axis=0)


def hub(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """One node with an edge to every other and from most, and a few more edges."""
    spokes = np.array([np.zeros(num_nodes, int), np.arange(num_nodes)])
    inward = spokes[::-1, rng.random(num_nodes) < 0.7]
    return np.hstack([spokes, inward, rng.integers(num_nodes, size=(2, num_nodes // 2))])


def staircase(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """Nodes of every degree up to 150, so that no bound on a degree goes unmet."""
    half = min(num_nodes // 2, 150)
    senders, receivers = np.triu_indices(half)
    return np.array([senders, receivers + half])


def path(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """As deep as a graph can be."""
    return np.array([np.arange(num_nodes - 1), np.arange(1, num_nodes)])


def ring(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """It is deep from every node, and has a few short cuts."""
    nodes, starts = np.arange(num_nodes), rng.integers(num_nodes, size=num_nodes // 8)
    return np.hstack([[nodes, nodes + 1], [starts, starts + 2]]) % num_nodes


SHAPES: tuple[Shape, ...] = (path, hub, ring, sparse, dense, acyclic, staircase)


def family_of(
    shape: Shape, directed: bool, in_order: bool
) -> Callable[[np.random.Generator, int], Graph]:
    """Graphs of one shape. Some keep their nodes in order, as users' graphs often do."""

    def family(rng: np.random.Generator, num_nodes: int) -> Graph:
        is_shuffled = not in_order and rng.random() < 0.8
        labels = rng.permutation(num_nodes) if is_shuffled else np.arange(num_nodes)
        return Graph.from_edges(num_nodes, *labels[shape(rng, num_nodes)], directed=directed)

    return family
