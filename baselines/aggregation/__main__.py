"""Times max aggregation beside `jax.ops.segment_max`: python -m baselines.aggregation"""

import statistics
from collections.abc import Callable
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np
from tabulate import tabulate

import nge
from baselines.timing import timed
from nge.data import Capacity
from nge.neural.linear import EncodedEdges

WIDTH, FEATURES = 32, 3


def ours(encoder: Any, sent: Any, features: Any, graph: nge.GraphBatch) -> Any:
    """Each node's greatest `sent[sender] + features @ encoder`, as the MPNN computes it."""
    return nge.aggregation.propagate(graph, sent, EncodedEdges(features, encoder).values(), "max")


def plain(encoder: Any, sent: Any, features: Any, edges: tuple[Any, Any]) -> Any:
    """The same from lists of senders and receivers."""
    messages = sent[edges[0]] + features @ encoder
    return jax.ops.segment_max(messages, edges[1], len(sent), indices_are_sorted=True)


def milliseconds(function: Callable[..., Any], arguments: Any) -> float:
    """The median of a second's calls, once compiled."""
    compiled, arguments, times = jax.jit(function), jax.device_put(arguments), list[float]()
    while len(times) < 6 or sum(times[1:]) < 1:
        times.append(timed(lambda: jax.block_until_ready(compiled(*arguments)))[1])
    return 1000 * statistics.median(times[1:])


def with_gradients(function: Callable[..., Any]) -> Callable[..., Any]:
    """The forward and the backward pass."""
    return jax.grad(lambda *arguments: jnp.square(function(*arguments)).sum(), argnums=(0, 1))


def compare(count: int, num_nodes: int) -> list[str]:
    """A line of the table, for Erdős-Rényi graphs."""
    instances = nge.sample(nge.algorithms.bfs, num_nodes, count, families="erdos_renyi")
    graphs = [each.graph for each in instances]
    batch = nge.Packing(graphs, Capacity.holding(graphs)).graph_batch()
    real = batch.edge_mask.T
    edges = batch.senders.T[real], np.repeat(batch.receivers, real.sum(axis=1))
    rng = np.random.default_rng(0)
    shapes = (FEATURES, WIDTH), (count * num_nodes, WIDTH), (FEATURES, *batch.senders.shape)
    encoder, sent, features = (rng.random(shape, np.float32) for shape in shapes)
    sides: list[tuple[Callable[..., Any], Any]] = [
        (ours, (encoder, sent, features, batch)),
        (plain, (encoder, sent, features.T[real], edges)),
    ]
    for checked in lambda function: function, with_gradients:
        results = [jax.jit(checked(side))(*arguments) for side, arguments in sides]
        chex.assert_trees_all_close(*results, rtol=1e-3)

    line = [f"{count} of {num_nodes:,} nodes, {real.sum():,} edges"]
    for backward in False, True:
        times = [milliseconds(with_gradients(f) if backward else f, args) for f, args in sides]
        line.append(f"{times[0]:.3g} / {times[1]:.3g} ({times[1] / times[0]:.1f}x)")
    return line


if __name__ == "__main__":
    headers = "Graphs", "Forward", "Forward and backward"
    print("Milliseconds: nge / segment_max")
    print(tabulate([compare(32, 20), compare(8, 1000), compare(1, 50_000)], headers, "github"))
