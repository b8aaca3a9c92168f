"""Learns distances from raw features of edges, through a frozen processor and from scratch.

python -m baselines.end_to_end.blueprint
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import optax

import nge
from baselines.end_to_end.results import SEEDS, publish, rows_by_seed

LABELLED, SIZES, TEST_GRAPHS = 8, (20, 200), 10
FEATURES, WIDTH, ROUNDS, STEPS = 4, 32, 12, 600


class Data(NamedTuple):
    """Several graphs as one, each with a source, and every node's distance from its source."""

    graph: nx.DiGraph
    is_source: Any
    features: Any
    distance: Any


def draw(rng: np.random.Generator, count: int, size: int) -> Data:
    """Random graphs of degree 4. A weight is a hidden function of its edge's features."""
    parts = [nx.random_regular_graph(4, size, int(rng.integers(2**31))) for _ in range(count)]
    graph = nx.disjoint_union_all(parts).to_directed()
    features = rng.normal(size=(graph.size(), FEATURES)).astype(np.float32)
    weights = 0.6 + 0.4 * np.tanh(features[:, 0] - np.abs(features[:, 1]) + features[:, 2] / 2)
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weights, strict=True)), "weight")
    distance = nx.multi_source_dijkstra_path_length(graph, range(0, len(graph), size))
    is_source = np.array([node % size == 0 for node in graph], np.float32)
    return Data(graph, is_source, features, np.array([distance[node] for node in graph]))


def around_processor(trained: nge.Trained, data: Data) -> Any:
    """Encodes, takes a fixed number of the processor's steps, and decodes."""
    process, edges = nge.as_processor(trained, data.graph), hk.nets.MLP([32, WIDTH])(data.features)
    loops, encode = hk.get_parameter("loops", (WIDTH,), init=jnp.zeros), hk.Linear(WIDTH)
    start = hk.Linear(WIDTH)(data.is_source[:, None])

    def step(latents: Any, _: None) -> tuple[Any, None]:
        return process(start + encode(latents) / 4, edges, loops=loops), None

    latents, _ = hk.scan(step, jnp.zeros_like(start), None, ROUNDS)
    return hk.Linear(1)(latents)[:, 0]


def around_rules(trained: nge.Trained, data: Data) -> Any:
    """Encodes a weight for each edge. One more node leads to every source."""
    graph, weights = data.graph.copy(), jax.nn.softplus(hk.nets.MLP([32, 1])(data.features))
    graph.add_edges_from((-1, node) for node in np.array(data.graph)[data.is_source > 0].tolist())
    weights = jnp.append(weights, np.zeros(graph.out_degree(-1)))
    solve = nge.as_function(trained, "bellman_ford", graph)
    return solve(source=len(graph) - 1, weight=weights)["distance"][:-1]


def fit(
    around: Callable[..., Any], trained: nge.Trained, is_frozen: bool, data: Data, seed: int
) -> Callable[[Data], float]:
    """Trains on the absolute error, and gives that error on other data, as a share of the mean."""

    def error(params: Any, data: Data) -> Any:
        inner = trained if is_frozen else nge.Trained(trained.model, params[1])
        predicted = hk.transform(lambda: around(inner, data)).apply(params[0], None)
        return jnp.abs(predicted - data.distance).mean() / data.distance.mean()

    schedule = optax.cosine_decay_schedule(0.01, STEPS)
    optimizer = optax.chain(optax.clip_by_global_norm(1), optax.adam(schedule))

    def update(_: int, both: Any) -> Any:
        change, state = optimizer.update(jax.grad(error)(both[0], data), both[1])
        return optax.apply_updates(both[0], change), state

    @jax.jit
    def train(key: Any) -> Any:
        params = hk.transform(lambda: around(trained, data)).init(key), trained.params
        return jax.lax.fori_loop(0, STEPS, update, (params, optimizer.init(params)))[0]

    params = train(jax.random.key(seed))
    return lambda other: 100 * float(jax.jit(lambda params: error(params, other))(params))


def measure(rules: nge.Trained, taught: nge.Trained, seed: int) -> dict[str, dict[str, float]]:
    """Each model's errors, by the size of the test graphs."""
    untaught = nge.Trained(taught.model, taught.model.init(jax.random.key(seed)))
    models = {
        "A trained processor, frozen": (around_processor, taught, True),
        "A random processor, frozen": (around_processor, untaught, True),
        "A processor from scratch": (around_processor, untaught, False),
        "Rules, through `as_function`": (around_rules, rules, True),
    }
    rng, found = np.random.default_rng(seed), {}
    tests = {f"On {size} nodes": draw(rng, TEST_GRAPHS, size) for size in SIZES}
    data = draw(rng, LABELLED, SIZES[0])
    for title, parts in models.items():
        error = fit(*parts, data, seed)
        found[title] = {column: error(each) for column, each in tests.items()}
        print(seed, title, found[title], flush=True)
    return found


def main() -> None:
    """Stores the figures, and writes their table."""
    rules = nge.train(nge.Model("bellman_ford", nge.Tropical()))
    # On Bellman-Ford alone, a processor learns to ignore its senders, since the edges show them.
    taught = nge.train(nge.Model(["bfs", "bellman_ford"], nge.MPNN(WIDTH)), train_steps=3000)
    runs = [measure(rules, taught, seed) for seed in SEEDS]
    publish("blueprint", rows_by_seed("In the middle", runs))


if __name__ == "__main__":
    main()
