"""Lays several graphs out as one padded graph, and moves values in and out of that layout."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from nge.algorithms import State
from nge.graphs import Graph
from nge.probes import Probe


class GraphBatch(NamedTuple):
    """The disjoint union of some graphs, with the edges in a table.

    A row holds a few edges into one node, and a hub owns several rows. Reducing across a
    row's slots is dense arithmetic, which leaves one scatter for each row, not each edge.
    Every mask is false on padding. A value on pairs is `[nodes, graph_nodes]`. A probe names a
    node by its packed index, and an edge by its position in the flattened table.

    Attributes:
        nodes_of_graph: Each graph's nodes, then -1, for a processor that needs them apart.
        edges_of_graph: Likewise its edges, as positions in a flattened `[slots, rows]` table.
        edge_strength: Set only while a prediction is explained. `aggregate` honours it.
    """

    senders: Int[np.ndarray, "slots rows"]
    receivers: Int[np.ndarray, " rows"]
    edge_mask: Bool[np.ndarray, "slots rows"]
    graph_of_node: Int[np.ndarray, " nodes"]
    node_mask: Bool[np.ndarray, " nodes"]
    graph_mask: Bool[np.ndarray, " graphs"]
    nodes_of_graph: Int[np.ndarray, "graphs graph_nodes"]
    edges_of_graph: Int[np.ndarray, "graphs graph_edges"]
    edge_strength: Any = None


class Capacity(NamedTuple):
    """The padded sizes of a batch. Batches of one capacity share their compiled code."""

    graphs: int
    nodes: int
    slots: int
    rows: int
    graph_nodes: int
    graph_edges: int

    @classmethod
    def holding(cls, *groups: Sequence[Graph], slots: int | None = None) -> "Capacity":
        """The least capacity that holds any one of the groups of graphs."""
        degrees = [_degrees(each) for each in groups]
        # Wider rows mean fewer scatters, but more empty slots on sparse graphs.
        slots = slots or (8 if np.concatenate(degrees).mean() > 12 else 4)
        rows = max(int(_rows_needed(each, slots).sum()) for each in degrees)
        sizes = [(graph.num_nodes, graph.num_edges) for each in groups for graph in each]
        largest = np.max(sizes, axis=0).tolist()
        return cls(max(map(len, groups)), max(map(len, degrees)), slots, rows, *largest)

    def bucket(self) -> "Capacity":
        """Rounds the sizes up, so that graphs of similar size have the same capacity."""
        rounded = Capacity(*map(_round_up, self))
        # A lone graph's edges follow from its rows, and need no buckets of their own.
        lone = self.graphs == 1
        return rounded._replace(graph_edges=rounded.slots * rounded.rows) if lone else rounded


class Packing:
    """Where each node and edge of some graphs lies in their `GraphBatch`."""

    def __init__(self, graphs: Sequence[Graph], capacity: Capacity | None = None) -> None:
        self.graphs = graphs
        self.capacity = capacity or Capacity.holding(graphs).bucket()
        self._first_node = np.cumsum([0] + [graph.num_nodes for graph in graphs])
        self._first_edge = np.cumsum([0] + [graph.num_edges for graph in graphs])
        self._graph_of_node = np.repeat(np.arange(len(graphs)), np.diff(self._first_node))

        degrees = _degrees(graphs)
        rows = _rows_needed(degrees, self.capacity.slots)
        self._receivers = np.repeat(np.arange(len(degrees)), rows)
        empty_slots = rows * self.capacity.slots - degrees
        positions = np.arange(degrees.sum()) + np.repeat(
            empty_slots.cumsum() - empty_slots, degrees
        )
        row, slot = np.divmod(positions, self.capacity.slots)
        self._cells = slot * self.capacity.rows + row

    def graph_batch(self) -> GraphBatch:
        """The structure of the batch."""
        senders = [g.senders + at for g, at in zip(self.graphs, self._first_node, strict=False)]
        last_node = self._first_node[-1] - 1
        return GraphBatch(
            senders=self._in_table(np.concatenate(senders, dtype=np.int32)),
            receivers=_pad(self._receivers.astype(np.int32), self.capacity.rows, last_node),
            edge_mask=self._in_table(np.ones(self._first_edge[-1], bool)),
            graph_of_node=_pad(
                self._graph_of_node.astype(np.int32), self.capacity.nodes, len(self.graphs) - 1
            ),
            node_mask=np.arange(self.capacity.nodes) < self._first_node[-1],
            graph_mask=np.arange(self.capacity.graphs) < len(self.graphs),
            nodes_of_graph=self._by_graph(
                np.arange(self._first_node[-1]), self._first_node, self.capacity.graph_nodes
            ),
            edges_of_graph=self._by_graph(
                self._cells,
                self._first_edge,
                self.capacity.graph_edges,
            ),
        )

    def pack(self, probes: Mapping[str, Probe], states: Sequence[State]) -> State:
        """Joins one state for each graph. Leading axes, such as time, are kept."""
        return {k: self._pack(probe, [each[k] for each in states]) for k, probe in probes.items()}

    def unpack(self, probes: Mapping[str, Probe], packed: Mapping[str, Any], index: int) -> State:
        """The state of graph `index` alone, in its own numbering. Leading axes are kept."""
        return {k: self._unpack(probe, np.asarray(packed[k]), index) for k, probe in probes.items()}

    def _pack(self, probe: Probe, values: Sequence[np.ndarray]) -> np.ndarray:
        dtype = {"f": np.float64, "i": np.int32, "b": np.bool_}[np.dtype(probe.dtype).kind]
        if probe.on == "pair":
            return self._pack_pairs(probe, values, dtype)
        joined = np.stack(values, -1) if probe.on == "graph" else np.concatenate(values, -1)
        if probe.holds == "edge":
            joined = np.where(joined < 0, -1, self._cells[joined + self._first_edge[:-1]])
        elif probe.holds == "node" and probe.on == "graph":
            joined = np.where(joined < 0, -1, joined + self._first_node[:-1])
        elif probe.holds == "node":
            joined = joined + self._first_node[self._graph_of_node]
        if probe.on == "edge":
            return self._in_table(joined.astype(dtype, copy=False))
        size = self.capacity.nodes if probe.on == "node" else self.capacity.graphs
        return _pad(joined.astype(dtype), size)

    def _pack_pairs(self, probe: Probe, values: Sequence[np.ndarray], dtype: Any) -> np.ndarray:
        shape = (*values[0].shape[:-2], self.capacity.nodes, self.capacity.graph_nodes)
        packed = np.zeros(shape, dtype)
        for first, value in zip(self._first_node, values, strict=False):
            size = value.shape[-1]
            packed[..., first : first + size, :size] = (
                value + first if probe.holds == "node" else value
            )
        return packed

    def _unpack(self, probe: Probe, packed: np.ndarray, index: int) -> np.ndarray:
        first, end = self._first_node[index : index + 2]
        cells = self._cells[slice(*self._first_edge[index : index + 2])]
        if probe.on == "edge":
            return packed.reshape(*packed.shape[:-2], -1)[..., cells]
        if probe.on == "pair":
            value = packed[..., first:end, : end - first]
        else:
            value = packed[..., first:end] if probe.on == "node" else packed[..., index]
        if probe.holds == "edge":
            return np.where(value < 0, -1, self._edge_in_cell[value] - self._first_edge[index])
        return np.maximum(value - first, -1) if probe.holds == "node" else value

    @functools.cached_property
    def _edge_in_cell(self) -> np.ndarray:
        return self._in_table(np.arange(len(self._cells))).ravel()

    def _by_graph(self, values: np.ndarray, firsts: np.ndarray, width: int) -> np.ndarray:
        table = np.full((self.capacity.graphs, width), -1, np.int32)
        table[: len(self.graphs)][np.arange(width) < np.diff(firsts)[:, None]] = values
        return table

    def _in_table(self, values: np.ndarray) -> np.ndarray:
        leading, slots, rows = values.shape[:-1], self.capacity.slots, self.capacity.rows
        table = np.zeros((*leading, slots * rows), values.dtype)
        table[..., self._cells] = values
        return table.reshape(*leading, slots, rows)


def _degrees(graphs: Sequence[Graph]) -> np.ndarray:
    return np.concatenate([graph.offsets[1:] - graph.offsets[:-1] for graph in graphs])


def _rows_needed(degrees: np.ndarray, slots: int) -> np.ndarray:
    return -(-degrees // slots)


def _round_up(size: int) -> int:
    """Up to a power of two while compiling costs more than padding, then in finer steps."""
    bits = (size - 1).bit_length()
    step = 2 ** (bits if size <= 4096 else bits - 3)
    return -(-size // step) * step


def _pad(array: np.ndarray, size: int, fill: int = 0) -> np.ndarray:
    """Fills the last axis up to `size`. `np.pad` would take longer than a small batch's packing."""
    padded = np.full((*array.shape[:-1], size), fill, array.dtype)
    padded[..., : array.shape[-1]] = array
    return padded
