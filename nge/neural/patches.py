"""Cuts the part of a graph that a change can affect into small graphs of one capacity."""

from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np
from jaxtyping import Int

from nge.data import GraphBatch
from nge.graphs import Graph
from nge.graphs.adjacency import adjacency

CAPACITY = 2048
"""The nodes of a patch. One size compiles once, and this one keeps a step within the cache."""


class TooWide(Exception):
    """A step on the whole graph would be faster."""


class Patch(NamedTuple):
    """Some nodes with all that lies within a few hops upstream, renumbered in their order.

    Attributes:
        centres: Those nodes.
        nodes: Every node of the patch. The last is padding, and stands for any that is outside.
        rows: The rows of the whole graph's table of edges that it has.
        numbers: Each node's number in the patch. The next patch overwrites it.
    """

    graph: GraphBatch
    centres: Int[np.ndarray, " centres"]
    nodes: Int[np.ndarray, " nodes"]
    rows: Int[np.ndarray, " rows"]
    numbers: Int[np.ndarray, " all_nodes"]


class Patches:
    """The patches of one graph, for a step that reads `hops` upstream."""

    def __init__(self, graph: Graph, packed: GraphBatch, hops: int) -> None:
        self._edges, self._packed, self._hops = adjacency(graph), packed, hops
        self._senders = graph.senders
        rows = -(-np.diff(graph.offsets) // len(packed.senders))
        self._first_rows = np.concatenate([[0], rows.cumsum()], dtype=np.int32)
        self._num_rows = CAPACITY * 2 ** round(np.log2(rows.mean()))
        self._queue, self._depths, self._is_due = (
            np.zeros(graph.num_nodes, each) for each in (np.int32, np.int32, bool)
        )
        self._numbers = np.full(len(packed.node_mask), CAPACITY - 1, np.int32)
        self._stack = np.zeros(2 * (hops * self._num_rows * len(packed.senders) + 1), np.int32)

    def covering(self, changed: np.ndarray, most: float) -> Iterator[Patch]:
        """Patches for all that is within reach of `changed`.

        Raises:
            TooWide: As soon as they look like holding over `most` nodes in all.
        """
        if len(changed) > most:
            raise TooWide
        edges, queue, is_due, numbers = self._edges, self._queue, self._is_due, self._numbers
        queue[: len(changed)] = changed
        outward = edges.out_offsets, edges.out_receivers
        inward = self._hops, edges.offsets, self._senders, self._first_rows
        due = queue[: _spread(queue, len(changed), self._hops, *outward, is_due)]
        at = done = held = 0
        while done < len(due):
            sizes = CAPACITY, CAPACITY, self._num_rows
            centres, nodes, rows = (np.zeros(size, np.int32) for size in sizes)
            at, num_centres, num_nodes, num_rows = _cut(
                due, at, is_due, *inward, self._depths, self._stack, centres, nodes, rows
            )
            done, held = done + num_centres, held + CAPACITY
            # A hub's neighbourhood may not fit, and in a small world all of them are large.
            if not num_centres or held * len(due) > most * done:
                is_due[due] = False
                raise TooWide
            nodes[:num_nodes].sort()
            numbers[nodes[:num_nodes]] = np.arange(num_nodes)
            graph = self._graph(rows, num_nodes, num_rows)
            yield Patch(graph, centres[:num_centres], nodes, rows, numbers)
            numbers[nodes[:num_nodes]] = CAPACITY - 1

    def _graph(self, rows: np.ndarray, num_nodes: int, num_rows: int) -> GraphBatch:
        whole, numbers = self._packed, self._numbers
        unread = np.zeros((1, 1), np.int32)
        return GraphBatch(
            senders=numbers.take(whole.senders.take(rows, 1)),
            receivers=numbers.take(whole.receivers.take(rows)),
            edge_mask=whole.edge_mask.take(rows, 1) & (np.arange(len(rows)) < num_rows),
            graph_of_node=np.zeros(CAPACITY, np.int32),
            node_mask=np.arange(CAPACITY) < num_nodes,
            graph_mask=whole.graph_mask,
            nodes_of_graph=unread,
            edges_of_graph=unread,
        )


@numba.njit(nogil=True)
def _spread(
    queue: np.ndarray,
    end: int,
    hops: int,
    offsets: np.ndarray,
    ends: np.ndarray,
    is_due: np.ndarray,
) -> int:
    """Marks the queue's nodes and adds those within `hops` downstream. Returns its new length."""
    for at in range(end):
        is_due[queue[at]] = True
    start = 0
    for _ in range(hops):
        start, level = end, range(start, end)
        for at in level:
            for edge in range(offsets[queue[at]], offsets[queue[at] + 1]):
                if not is_due[ends[edge]]:
                    is_due[ends[edge]], queue[end] = True, ends[edge]
                    end += 1
    return end


@numba.njit(nogil=True)
def _cut(
    due: np.ndarray,
    at: int,
    is_due: np.ndarray,
    hops: int,
    offsets: np.ndarray,
    senders: np.ndarray,
    first_rows: np.ndarray,
    depths: np.ndarray,
    stack: np.ndarray,
    centres: np.ndarray,
    nodes: np.ndarray,
    rows: np.ndarray,
) -> tuple[int, int, int, int]:
    """Fills one patch with nodes of `due[at:]`. Returns the next `at`, and the three lengths.

    It takes those that it has already met first, so that they share their neighbourhoods.
    `depths` is 1 plus the hops upstream of each node that the patch holds, or 0.
    """
    num_centres = num_nodes = num_rows = met = top = 0
    while top == 0 and at < len(due):
        if met < num_nodes:
            centre, met = nodes[met], met + 1
        else:
            centre = due[at]
            at += not is_due[centre]
        if not is_due[centre]:
            continue
        stack[0], stack[1], top = centre, hops + 1, 2
        while top > 0:
            node, depth = stack[top - 2], stack[top - 1]
            first, end = first_rows[node], first_rows[node + 1]
            end = end if depths[node] <= 1 < depth else first
            if num_nodes + 2 > len(nodes) or num_rows + end - first > len(rows):
                break
            top -= 2
            if depths[node] >= depth:
                continue
            nodes[num_nodes] = node
            num_nodes += depths[node] == 0
            depths[node] = depth
            for row in range(first, end):
                rows[num_rows] = row
                num_rows += 1
            for edge in range(offsets[node], offsets[node + (depth > 1)]):
                if depths[senders[edge]] < depth - 1:
                    stack[top], stack[top + 1] = senders[edge], depth - 1
                    top += 2
        if top == 0:
            is_due[centre], centres[num_centres] = False, centre
            num_centres += 1
    for each in range(num_nodes):
        depths[nodes[each]] = 0
    return at, num_centres, num_nodes, num_rows
