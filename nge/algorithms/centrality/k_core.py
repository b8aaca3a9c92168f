"""Core numbers, by peeling: the k-core is what is left once no node has fewer than k edges."""

import numpy as np

from nge.algorithms.caps import two_steps_a_node
from nge.algorithms.definition import Steps, algorithm
from nge.graphs import Graph
from nge.probes import Mask, Scalar


@algorithm(
    inputs={},
    hints=dict(
        k=Scalar(on="graph", integer=True),
        removed=Mask(),
        degree=Scalar(integer=True),
        core=Scalar(integer=True),
    ),
    outputs=("core",),
    max_steps=two_steps_a_node,
    undirected=True,
)
def k_core(graph: Graph) -> Steps:
    """Removes the nodes with at most k edges left. If there are none, k rises to the least."""
    k, removed, core = 0, np.zeros(graph.num_nodes, bool), np.zeros(graph.num_nodes)
    is_link = graph.senders != graph.receivers
    while True:
        degree = np.bincount(graph.receivers, is_link & ~removed[graph.senders])
        yield dict(k=k, removed=removed, degree=degree, core=core)
        if removed.all():
            return
        peeled = ~removed & (degree <= k)
        if peeled.any():
            removed[peeled], core[peeled] = True, k
        else:
            k = degree[~removed].min()
