"""Random graph families, each generated in time linear in its edges.

A family is any function `(rng, num_nodes) -> Graph`; it may add a dict of some inputs, and
for a task without a graph it may give only that.
Those here number their nodes at random, so that an index says nothing about a node's place.
"""

import math
from collections.abc import Callable, Mapping

import networkx as nx
import numpy as np

from nge.graphs.graph import Graph

Inputs = Mapping[str, np.ndarray]
Family = Callable[[np.random.Generator, int], Graph | Inputs | tuple[Graph, Inputs]]


def ladder(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Two paths joined by rungs."""
    return _shuffled(rng, num_nodes, _lattice(num_nodes, width=2))


def grid(rng: np.random.Generator, num_nodes: int) -> Graph:
    """A two-dimensional grid, as square as can be; its last row may be short."""
    return _shuffled(rng, num_nodes, _lattice(num_nodes, width=math.isqrt(num_nodes)))


def tree(rng: np.random.Generator, num_nodes: int) -> Graph:
    """A tree from a uniform Prüfer sequence."""
    return _shuffled(rng, num_nodes, _pairs(nx.random_labeled_tree(num_nodes, seed=_seed(rng))))


def erdos_renyi(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Each pair is joined with probability min(log2(n) / n, 0.5)."""
    return _shuffled(rng, num_nodes, _random_pairs(rng, num_nodes, _sparse_chance(num_nodes)))


def barabasi_albert(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Preferential attachment, with 4 or 5 edges for each new node."""
    attachments = min(int(rng.integers(4, 6)), num_nodes - 1)
    if attachments == 0:
        return Graph.from_edges(1, [], [])
    graph = nx.barabasi_albert_graph(num_nodes, attachments, seed=_seed(rng))
    return _shuffled(rng, num_nodes, _pairs(graph))


def community(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Four Erdős-Rényi graphs with p = 0.7, joined with probability 0.01."""
    bridges = _between_groups(_random_pairs(rng, num_nodes, 0.01))
    return _shuffled(rng, num_nodes, np.hstack([_four_groups(rng, num_nodes, 0.7), bridges]))


def caveman(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Four cliques that lose each edge with probability 0.7, and 0.025 n shortcuts."""
    count = math.ceil(0.025 * num_nodes) if num_nodes > 1 else 0
    shortcuts = np.zeros((2, 0), int)
    while shortcuts.shape[1] < count:
        drawn = np.sort(rng.integers(num_nodes, size=(2, count - shortcuts.shape[1])), axis=0)
        shortcuts = np.unique(np.hstack([shortcuts, _between_groups(drawn)]), axis=1)
    return _shuffled(rng, num_nodes, np.hstack([_four_groups(rng, num_nodes, 0.3), shortcuts]))


def connected_erdos_renyi(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Each pair is joined with a probability from U(1, 3) ln(n) / n, until that connects all."""
    chance = min(rng.uniform(1, 3) * math.log(num_nodes) / num_nodes, 1)
    while True:
        pairs = _random_pairs(rng, num_nodes, chance)
        if _is_connected(num_nodes, pairs):
            return _shuffled(rng, num_nodes, pairs)


def watts_strogatz(rng: np.random.Generator, num_nodes: int) -> Graph:
    """A connected ring of degree 4, 6 or 8, rewired with a probability from U(0.05, 0.2)."""
    degree = min(int(rng.choice([4, 6, 8])), num_nodes)
    rewiring = rng.uniform(0.05, 0.2)
    graph = nx.connected_watts_strogatz_graph(num_nodes, degree, rewiring, seed=_seed(rng))
    return _shuffled(rng, num_nodes, _pairs(graph))


def delaunay(rng: np.random.Generator, num_nodes: int) -> Graph:
    """The Delaunay triangulation of uniform points in a square."""
    from scipy.spatial import Delaunay  # Slow to import, and needed only here.

    if num_nodes < 3:
        return ladder(rng, num_nodes)
    offsets, neighbours = Delaunay(rng.random((num_nodes, 2))).vertex_neighbor_vertices
    pairs = np.stack([np.repeat(np.arange(num_nodes), np.diff(offsets)), neighbours])
    return _shuffled(rng, num_nodes, pairs[:, pairs[0] < pairs[1]])


def directed_erdos_renyi(rng: np.random.Generator, num_nodes: int) -> Graph:
    """Each ordered pair has an edge with probability min(log2(n) / n, 0.5)."""
    senders, receivers = _random_arcs(rng, num_nodes, _sparse_chance(num_nodes))
    return Graph.from_edges(num_nodes, senders, receivers, directed=True)


_PAPER = (ladder, grid, tree, erdos_renyi, barabasi_albert, community, caveman)
PAPER_FAMILIES = tuple(family.__name__ for family in _PAPER)
_SALSA = (connected_erdos_renyi, watts_strogatz, delaunay)
SALSA_FAMILIES = tuple(family.__name__ for family in _SALSA)
FAMILIES: dict[str, Family] = {
    family.__name__: family for family in (*_PAPER, *_SALSA, directed_erdos_renyi)
}


def _is_connected(num_nodes: int, pairs: np.ndarray) -> bool:
    from scipy import sparse  # Slow to import, and needed only here.

    matrix = sparse.coo_array((np.ones(pairs.shape[1]), pairs), (num_nodes, num_nodes))
    return sparse.csgraph.connected_components(matrix, directed=False)[0] == 1


def _sparse_chance(num_nodes: int) -> float:
    return min(math.log2(num_nodes) / num_nodes, 0.5)


def _random_arcs(rng: np.random.Generator, num_nodes: int, chance: float) -> np.ndarray:
    """Draws how many ordered pairs there are, then which, so no absent pair costs time."""
    possible = num_nodes * (num_nodes - 1)
    chosen = rng.choice(possible, rng.binomial(possible, chance), replace=False, shuffle=False)
    senders, others = np.divmod(chosen, max(num_nodes - 1, 1))
    return np.array([senders, others + (others >= senders)])


def _random_pairs(rng: np.random.Generator, num_nodes: int, chance: float) -> np.ndarray:
    arcs = _random_arcs(rng, num_nodes, chance)
    return arcs.compress(arcs[0] < arcs[1], axis=1)


def _four_groups(rng: np.random.Generator, num_nodes: int, chance: float) -> np.ndarray:
    """Random pairs within four groups; node i is in group i mod 4."""
    sizes = [len(range(group, num_nodes, 4)) for group in range(4)]
    return np.hstack([4 * _random_pairs(rng, n, chance) + group for group, n in enumerate(sizes)])


def _between_groups(pairs: np.ndarray) -> np.ndarray:
    return pairs[:, pairs[0] % 4 != pairs[1] % 4]


def _lattice(num_nodes: int, width: int) -> np.ndarray:
    nodes = np.arange(num_nodes)
    across, down = nodes[nodes % width > 0], nodes[width:]
    return np.hstack([[across - 1, across], [down - width, down]])


def _pairs(graph: nx.Graph) -> np.ndarray:
    return np.array(list(graph.edges), dtype=int).reshape(-1, 2).T


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**63))


def _shuffled(rng: np.random.Generator, num_nodes: int, pairs: np.ndarray) -> Graph:
    ends = rng.permutation(num_nodes).take(pairs)
    return Graph.from_edges(num_nodes, ends[0], ends[1])
