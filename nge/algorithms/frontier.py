"""What the searches that take the best node next share."""

import heapq
from collections.abc import Iterator

import numpy as np

from nge.graphs import Graph

Queue = list[tuple[float, int]]
"""A heap of priorities and nodes. A node is there once for each time that it was improved."""


def pop_least(queue: Queue, done: np.ndarray) -> int:
    """The node of least priority that is not done, the lowest on a tie; or -1."""
    while queue:
        _, node = heapq.heappop(queue)
        if not done[node]:
            return node
    return -1


def neighbours(graph: Graph, node: int, weight: np.ndarray) -> Iterator[tuple[int, float]]:
    """The end and the weight of each edge out of `node`."""
    edges = graph.outgoing(node)
    return zip(graph.receivers[edges].tolist(), weight[edges].tolist(), strict=True)
