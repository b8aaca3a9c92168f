"""Our side of PyEPO's task: the same model, loss and optimizer, through learned rules."""

import json
import sys
from typing import Any

import jax
import networkx as nx
import numpy as np
import optax

from baselines.end_to_end import protocol
from baselines.end_to_end.protocol import BATCH, EXAMPLES, FEATURES
from baselines.timing import Stopwatch
from nge import as_function, load


def run(file: str, seed: int, rules: str) -> dict[str, Any]:
    """Trains a linear model, and gives the time and the regret on the test set."""
    data, trained, rng = np.load(file), load(rules), np.random.default_rng(seed)
    graph = nx.DiGraph()
    graph.add_nodes_from(range(data["arcs"].max() + 1))
    graph.add_edges_from((*arc, dict(column=i)) for i, arc in enumerate(data["arcs"].tolist()))
    costs = data["costs"][:, [column for *_, column in graph.edges(data="column")]]
    features = np.pad(data["features"], [(0, 0), (0, 1)], constant_values=1).astype(np.float32)
    optimizer = optax.adam(protocol.LEARNING_RATE)
    jax.devices()

    watch = Stopwatch()
    solve = as_function(trained, "bellman_ford", graph)
    of_batch = jax.jit(jax.vmap(lambda w: solve(source=0, weight=w).path(len(graph) - 1)))

    def paths(weights: np.ndarray) -> np.ndarray:
        """In batches of one size, so that the solver compiles once."""
        padded = np.resize(weights, (-(-len(weights) // BATCH), BATCH, weights.shape[1]))
        return np.concatenate(list(map(of_batch, padded)))[: len(weights)]

    @jax.jit
    def update(matrix: Any, state: Any, gradient: Any) -> Any:
        change, state = optimizer.update(gradient, state)
        return matrix + change, state

    best = paths(costs[:EXAMPLES])
    matrix = rng.uniform(-1, 1, (FEATURES + 1, costs.shape[1])).astype("f4") / FEATURES**0.5
    shapes = jax.eval_shape(optimizer.init, matrix)
    state = jax.tree.map(lambda each: np.zeros(each.shape, each.dtype), shapes)
    for _ in range(protocol.EPOCHS):
        for rows in rng.permutation(EXAMPLES)[: EXAMPLES // BATCH * BATCH].reshape(-1, BATCH):
            # PyEPO also takes the loss's gradient from these two paths.
            noise = rng.standard_normal((BATCH, costs.shape[1]), np.float32)
            rival = np.asarray(of_batch(features[rows] @ np.asarray(matrix) + noise))
            gradient = features[rows].T @ (best[rows] - rival) / BATCH
            matrix, state = update(matrix, state, gradient)
    matrix = np.asarray(matrix)
    times = watch.times()
    features, costs = features[EXAMPLES:], costs[EXAMPLES:]
    found, least = ((paths(each) * costs).sum() for each in (features @ matrix, costs))
    return times | dict(regret=100 * float(found / least - 1))


if __name__ == "__main__":
    print(json.dumps(run(*json.loads(sys.argv[1]))))
