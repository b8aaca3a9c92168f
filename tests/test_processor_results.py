"""What processors return and ask for, and Triplet-GMPNN, which does both."""

import dataclasses
import itertools

import chex
import haiku as hk
import jax
import jax.numpy as jnp
import networkx as nx
import numpy as np
import pytest

import nge
from nge.data import Capacity, places
from nge.neural.extras import EncodedPairs
from nge.neural.processors import triplet

KEY = np.array([0, 1], np.uint32)


@dataclasses.dataclass(frozen=True)
class Returns:
    """Makes its result with a function of the graph and the encoded nodes."""

    make: object
    hidden_size: int = 2

    def __call__(self, graph, nodes, edges):
        return self.make(graph, nodes)


def random_like(init, scale=0.3):
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(init, KEY)
    return jax.tree.map(lambda leaf: rng.normal(0, scale, leaf.shape).astype(np.float32), shapes)


def batch_of(task, *sizes):
    (batch,) = nge.make_batches([[next(nge.sample(task, size)).trace() for size in sizes]])
    return batch


def loss_with(make):
    model = nge.Model("bfs", Returns(make))
    task, params = model.algorithms[0], random_like(model.init)
    return float(jax.jit(lambda: nge.loss(model, params, task, batch_of(task, 4), KEY))())


def test_an_array_and_a_pair_stand_for_the_named_result():
    plain = loss_with(lambda graph, nodes: nodes)
    assert loss_with(lambda graph, nodes: (nodes, jnp.full(4, 3.0))) == pytest.approx(plain + 3)


@pytest.mark.parametrize(
    "make",
    [
        lambda graph, nodes: None,
        lambda graph, nodes: nodes[:, :1],
        lambda graph, nodes: nge.Processed(nodes, edges=nodes),
        lambda graph, nodes: nge.Processed(nodes, pairs=nodes),
    ],
)
def test_a_result_of_the_wrong_shape_is_refused(make):
    with pytest.raises(nge.Error, match="must have the shape"):
        jax.eval_shape(nge.Model("bfs", Returns(make)).init, KEY)


def ends_of_edges(graph, nodes):
    senders, receivers = graph.senders, jnp.broadcast_to(graph.receivers, graph.senders.shape)
    return nge.Processed(nodes, edges=jnp.stack([senders, receivers], -1) * 1.0)


def ends_of_pairs(graph, nodes):
    rows, columns = jnp.broadcast_arrays(jnp.arange(len(nodes))[:, None], places.columns(graph))
    return nge.Processed(nodes, pairs=jnp.stack([rows, columns], -1) * 1.0)


@pytest.mark.parametrize(("make", "kind"), [(ends_of_edges, "edge"), (ends_of_pairs, "pair")])
def test_a_pointer_is_decoded_from_the_latents_of_its_edge(make, kind):
    model = nge.Model("bellman_ford", Returns(make), keep_gate=False)
    task, params = model.algorithms[0], random_like(model.init, scale=0)
    params["tasks"][task.name][f"decode_predecessor_{kind}_latent"]["w"][0] = 1
    problem = batch_of(task, 4, 6).problem
    step = jax.jit(lambda problem: model.step(params, task, problem, problem.initial_state).state)
    graph, highest_sender = problem.graph, np.zeros(10, int)
    np.maximum.at(highest_sender, graph.receivers, (graph.senders * graph.edge_mask).max(0))
    np.testing.assert_array_equal(step(problem)["predecessor"], highest_sender)


def test_a_processor_that_mixes_in_its_last_latents_has_them_carried():
    assert nge.Model("bfs", nge.MPNN(gate=True)).settings.carry_latent
    assert nge.Model("bfs", nge.TripletGMPNN()).settings.carry_latent
    assert not nge.Model("bfs", nge.MPNN(gate=True), carry_latent=False).settings.carry_latent


def by_the_equations(params, x, previous, g, e):
    """Triplet-GMPNN on one graph, a node, a pair and a triple at a time."""

    def linear(name, value):
        return value @ params[name]["w"] + params[name].get("b", 0)

    def relu(value):
        return np.maximum(value, 0)

    def message(i, j):
        terms = dict(sender=z[i], receiver=z[j], pair=e[i, j], graph=g)
        total = sum(linear(f"message_{name}", value) for name, value in terms.items())
        return linear("message_1", relu(linear("message_0", relu(total))))

    def of_triple(i, j, k):
        terms = dict(i=z[i], j=z[j], k=z[k], ij=e[i, j], ik=e[i, k], jk=e[j, k], graph=g)
        return sum(linear(f"triplet_{name}", value) for name, value in terms.items())

    z, nodes = np.hstack([x, previous]), range(len(x))
    both = np.hstack([z, [np.max([message(i, j) for i in nodes], 0) for j in nodes]])
    new = relu(linear("update", both))
    new = (new - new.mean(1, keepdims=True)) / np.sqrt(new.var(1, keepdims=True) + 1e-5)
    new = new * params["norm"]["scale"] + params["norm"]["offset"]
    gate = 1 / (1 + np.exp(-linear("gate", relu(linear("gate_hidden", both)))))
    best = [np.max([of_triple(i, *jk) for i in nodes], 0) for jk in itertools.product(nodes, nodes)]
    pairs = relu(linear("pair_update", np.reshape(best, (len(x), len(x), -1))))
    return gate * new + (1 - gate) * previous, pairs


def test_a_max_plus_product_of_many_nodes_is_taken_in_parts():
    ij, ik = np.random.default_rng(0).normal(size=(2, 1, 40, 40, 2)).astype(np.float32)
    found = jax.jit(triplet._max_plus_product)(ij, ik, np.arange(40)[None] < 37)
    np.testing.assert_array_equal(found, (ij[:, :37, :, None] + ik[:, :37, None]).max(1))


def test_triplet_gmpnn_follows_its_equations_in_a_padded_batch():
    rng, roomy = np.random.default_rng(1), Capacity(3, 10, 4, 12, 6, 8)
    graph = nge.Packing([nge.Graph.from_edges(n, [0], [1]) for n in (3, 4)], roomy).graph_batch()
    x, previous, g, features, weights = (
        rng.normal(size=shape).astype(np.float32)
        for shape in [(10, 6), (10, 6), (3, 6), (10, 6, 2), (2, 6)]
    )
    pure = hk.transform(nge.TripletGMPNN(6, 3).__call__)
    given = graph, x, None, previous, g, EncodedPairs(features, weights)
    params = random_like(lambda key: pure.init(key, *given))

    def own(params):
        result = pure.apply(params, None, *given)
        latents = result.nodes[3:7], result.pairs[3:7, :4]
        return sum(jnp.sin(each).sum() for each in latents), latents

    def expected(params):
        return by_the_equations(params, x[3:7], previous[3:7], g[1], features[3:7, :4] @ weights)

    gradients, latents = jax.jit(jax.grad(own, has_aux=True))(params)
    chex.assert_trees_all_close(latents, expected(params), atol=1e-4)
    for name in "message_sender", "message_1", "triplet_ij", "triplet_ik":
        w, slope = np.float64(params[name]["w"]), np.float64(gradients[name]["w"])
        moved = (params | {name: params[name] | dict(w=w + by * slope)} for by in (1e-6, -1e-6))
        up, down = (sum(np.sin(each).sum() for each in expected(p)) for p in moved)
        assert (up - down) / 2e-6 == pytest.approx((slope**2).sum(), rel=1e-2)


def test_triplet_gmpnn_has_a_gradient_for_each_weight_and_its_checkpoint_opens(tmp_path):
    model = nge.Model("insertion_sort", nge.TripletGMPNN(8), carry_latent=False, keep_gate=False)
    task, params = model.algorithms[0], random_like(model.init)
    gradient = jax.jit(jax.grad(lambda p: nge.loss(model, p, task, batch_of(task, 4), KEY)))
    assert all(0 < np.abs(x).sum() < np.inf for x in jax.tree.leaves(gradient(params)["processor"]))
    nge.save(nge.Trained(model, params), tmp_path)
    assert nge.load(tmp_path).model == model
    with pytest.raises(nge.Error, match="at most 256 nodes"):
        nge.evaluate(nge.Trained(model, params), 257)


def test_a_replay_gives_the_latents_of_every_step(tropical):
    def with_both(graph, nodes):
        return ends_of_edges(graph, nodes)._replace(pairs=ends_of_pairs(graph, nodes).pairs)

    model = nge.Model("bfs", Returns(with_both))
    params = random_like(model.init, scale=0)
    weights = params["tasks"]["bfs"]
    # Every node becomes reachable at once, and a latent adds up its node's features.
    weights["decode_reachable"]["b"][:] = weights["encode_nodes"]["w"][:] = 1
    replay = nge.replay(nge.Trained(model, params), "bfs", nx.path_graph(3), source=0)
    latents, graph = replay.latents, replay.labelled.graph
    assert latents["node"].shape == (len(replay.guesses) - 1, 3, 2)
    np.testing.assert_array_equal(latents["node"][1, :, 0] - latents["node"][0, :, 0], [0, 1, 1])
    np.testing.assert_array_equal(latents["edge"][0].T, [graph.senders, graph.receivers])
    np.testing.assert_array_equal(latents["pair"][0, 2, 1], [2, 1])
    with pytest.raises(nge.Error, match="no latents"):
        nge.replay(tropical, "bfs", nx.path_graph(3), source=0).latents  # noqa: B018
