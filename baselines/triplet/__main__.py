"""Holds Triplet-GMPNN to dm-clrs's, and times both train steps on CLRS's own hints.

It needs dm-clrs, and fails unless the same weights give the same latents:
python -m baselines.triplet --write
"""

import argparse
from collections.abc import Callable
from typing import Any

import clrs
import haiku as hk
import jax
import numpy as np
import optax

import nge
from baselines import pages
from baselines.clrs import samples
from baselines.timing import Stopwatch
from baselines.triplet import peer
from nge.neural.extras import EncodedPairs

PAGE = pages.DOCS / "processors.md"
TOLERANCE = 1e-4
NODES, BATCH_SIZE = 16, 32

# dm-clrs numbers its linear maps. Each of ours stacks the listed ones, and adds their biases.
_WEIGHTS = dict(
    message_receiver=[0],
    message_sender=[1],
    message_pair=[2],
    message_graph=[3],
    update=[4, 5],
    triplet_i=[6],
    triplet_j=[7],
    triplet_k=[8],
    triplet_ij=[9],
    triplet_ik=[10],
    triplet_jk=[11],
    triplet_graph=[12],
    pair_update=[13],
    gate_hidden=[14, 15],
    gate=[16],
)
# One bias serves a whole sum.
_BIASES = dict(message_graph=range(4), triplet_graph=range(6, 13))


def our_weights(theirs: Any) -> dict[str, Any]:
    """dm-clrs's weights, under our names."""
    modules = {name.partition("/")[2]: weights for name, weights in theirs.items()}
    linear = [modules["linear"], *(modules[f"linear_{index}"] for index in range(1, 17))]
    ours = {
        name: dict(
            w=np.concatenate([linear[each]["w"] for each in parts]),
            b=sum(linear[each]["b"] for each in _BIASES.get(name, parts)),
        )
        for name, parts in _WEIGHTS.items()
    }
    mlp = {f"message_{layer}": modules[f"mlp/~/linear_{layer}"] for layer in range(2)}
    return ours | mlp | dict(norm=modules["layer_norm"])


def largest_difference(width: int, sizes: tuple[int, ...] = (5, 16, 11)) -> float:
    """Between the two sides' latents of nodes and pairs. Ours takes all the graphs in one batch."""
    rng, key = np.random.default_rng(0), jax.random.key(0)

    def normal(*shape: int, scale: float = 1.0) -> Any:
        return rng.normal(0, scale, shape).astype(np.float32)

    graph = nge.Packing([nge.Graph.from_edges(size, [0], [1]) for size in sizes]).graph_batch()
    num_nodes, (num_graphs, columns) = len(graph.node_mask), graph.nodes_of_graph.shape
    nodes, previous, graphs = (normal(count, width) for count in (num_nodes, num_nodes, num_graphs))
    pairs = EncodedPairs(normal(num_nodes, columns, width), normal(width, width, scale=width**-0.5))

    def alone(index: int) -> list[Any]:
        own = graph.nodes_of_graph[index, : sizes[index]]
        no_edges, their_pairs = np.eye(len(own)), np.asarray(pairs.values())[own, : len(own)]
        return [x[None] for x in (nodes[own], their_pairs, graphs[index], no_edges, previous[own])]

    theirs = hk.transform(lambda *inputs: peer.PROCESSOR(width)(*inputs))
    # Noise on every weight, since a bias of zero or a scale of one would hide a mistake.
    initial = jax.device_get(jax.jit(theirs.init)(key, *alone(0)))
    weights = jax.tree.map(lambda w: w + normal(*w.shape, scale=0.05), initial)
    ours = jax.jit(hk.transform(nge.TripletGMPNN(width).__call__).apply)
    made = jax.device_get(
        ours(our_weights(weights), None, graph, nodes, None, previous, graphs, pairs)
    )
    differences = []
    for index, size in enumerate(sizes):
        own = graph.nodes_of_graph[index, :size]
        of_nodes, of_pairs = jax.device_get(jax.jit(theirs.apply)(weights, None, *alone(index)))
        differences += [made.nodes[own] - of_nodes[0], made.pairs[own, :size] - of_pairs[0]]
    return float(np.max([np.abs(each).max() for each in differences]))


def their_step(name: str, feedback: Any, width: int) -> Callable[[], Any]:
    """One update, with the defaults of dm-clrs's command."""
    spec, permuted = clrs.process_permutations(clrs.SPECS[name], iter([feedback]), True)
    batch, key = jax.device_put(next(permuted)), jax.random.PRNGKey(0)
    model = peer.model(spec, batch, width)
    return lambda: model.feedback(key, batch).block_until_ready()


def our_step(name: str, feedback: Any, width: int) -> Callable[[], Any]:
    """Likewise: along whole traces, with carried latents and no teacher forcing."""
    traces = nge.clrs.traces(feedback, name)
    model = nge.Model(traces[0].instance.algorithm, nge.TripletGMPNN(width))
    (batch,) = jax.device_put(list(nge.make_batches([traces])))
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(1e-3))
    params = model.init(jax.random.key(0))
    state = nge.TrainState(params, jax.jit(optimizer.init)(params), jax.random.key(1))
    train_step = nge.make_train_step(model, optimizer, teacher_forcing=0.0)

    def run() -> None:
        nonlocal state
        state, _ = jax.block_until_ready(train_step(state, {name: batch}))

    return run


def compare(name: str, width: int, repeats: int) -> list[Any]:
    """A row of the table. The two sides take turns, on the same batch."""
    feedback = samples.training_feedback(name, NODES, BATCH_SIZE, seed=0)
    sides = their_step(name, feedback, width), our_step(name, feedback, width)

    def seconds(run: Callable[[], Any]) -> float:
        watch = Stopwatch()
        run()
        return watch.cpu_seconds

    _compiling, *rounds = ([seconds(run) for run in sides] for _ in range(1 + repeats))
    theirs, ours = np.median(rounds, axis=0)
    longest = int(feedback.features.lengths.max())
    return [f"`{name}`", longest, round(1e3 * theirs), round(1e3 * ours), f"{theirs / ours:.2f}x"]


def main() -> None:
    """Checks the latents, then prints the times."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["bellman_ford", "mst_prim", "insertion_sort"]
    parser.add_argument("--algorithms", nargs="*", choices=clrs.SPECS, default=names)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--write", action="store_true", help=f"update docs/{PAGE.name}")
    given = parser.parse_args()

    difference = largest_difference(given.width)
    if not difference < TOLERANCE:
        raise SystemExit(f"With the same weights, the latents differ by {difference:.2g}.")
    print(f"With the same weights, the latents differ by at most {difference:.2g}.\n")
    if rows := [compare(name, given.width, given.repeats) for name in given.algorithms]:
        headers = ["Algorithm", "Longest trace", "dm-clrs, CPU ms", "nge, CPU ms", "Speed-up"]
        pages.show("triplet", rows, headers, write=given.write, page=PAGE)


if __name__ == "__main__":
    main()
