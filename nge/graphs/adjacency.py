"""Where compiled code finds each node's in-edges and out-edges, in 32 bits."""

import weakref

import numpy as np

from nge.graphs.graph import Graph


class Adjacency:
    """
    Attributes:
        offsets: Those of the graph.
        out_offsets: Where each node's part of `out_edges` and of `out_receivers` begins.
    """

    def __init__(self, graph: Graph) -> None:
        from scipy import sparse  # Slow to import, and small runs never need it.

        self.offsets, senders = graph.offsets.astype(np.int32), graph.senders.astype(np.int32)
        edges, shape = np.arange(graph.num_edges, dtype=np.int32), (graph.num_nodes,) * 2
        turned = sparse.csc_array((edges, senders, self.offsets), shape).tocsr()
        self.out_offsets, self.out_edges, self.out_receivers = (
            np.asarray(each, np.int32) for each in (turned.indptr, turned.data, turned.indices)
        )
        self._copies: dict[int, np.ndarray | None] = {}

    def by_sender(self, values: np.ndarray) -> np.ndarray:
        """Values on edges in the order of `out_edges`. If they are read-only, the copy is kept."""
        if values.flags.writeable or values.base is not None:
            return values[self.out_edges]
        if id(values) not in self._copies:
            copy, bits = values[self.out_edges], f"u{values.itemsize}"
            # Symmetric values need no copy. As bits, a zero differs from a negative one.
            is_same = np.array_equal(copy.view(bits), values.view(bits))
            self._copies[id(values)] = None if is_same else copy
            weakref.finalize(values, self._copies.pop, id(values), None)
        return values if (kept := self._copies[id(values)]) is None else kept


_KNOWN = weakref.WeakKeyDictionary[Graph, Adjacency]()
_LOOPS = weakref.WeakKeyDictionary[Graph, np.ndarray]()


def self_loops(graph: Graph) -> np.ndarray:
    """The edge from each node to itself, kept like its adjacency."""
    if graph not in _LOOPS:
        _LOOPS[graph] = np.flatnonzero(graph.origins < 0)
    return _LOOPS[graph]


def adjacency(graph: Graph) -> Adjacency:
    """Worked out once, and kept for as long as the graph lives."""
    if graph not in _KNOWN:
        _KNOWN[graph] = Adjacency(graph)
    return _KNOWN[graph]
