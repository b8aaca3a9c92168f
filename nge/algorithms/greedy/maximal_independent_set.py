"""A maximal independent set, by Luby's randomised algorithm with one draw of priorities."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.errors import Error
from nge.graphs import Graph
from nge.probes import Mask, Scalar


@algorithm(
    inputs=dict(priority=Scalar()),
    hints=dict(in_set=Mask(), excluded=Mask()),
    outputs=("in_set",),
    randomness=("priority",),
    undirected=True,
)
def maximal_independent_set(graph: Graph, priority: np.ndarray) -> Steps:
    """A node joins once every neighbour of higher priority is excluded, and excludes the rest."""
    senders, receivers = graph.senders, graph.receivers
    if ((priority[senders] == priority[receivers]) & (senders != receivers)).any():
        raise Error("maximal_independent_set needs neighbours to differ in priority.")
    in_set = excluded = np.zeros(graph.num_nodes, bool)
    while True:
        yield dict(in_set=in_set, excluded=excluded)
        if (in_set | excluded).all():
            return
        beaten, _ = graph.max_incoming(
            ~excluded[senders] & (priority[senders] > priority[receivers])
        )
        in_set = ~beaten
        excluded, _ = graph.max_incoming(in_set[senders] & (senders != receivers))
