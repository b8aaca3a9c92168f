"""Triplet-GMPNN (Ibarz et al., 2022), the usual baseline on CLRS."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from nge.data import GraphBatch, aggregation, places
from nge.errors import Error, check_count
from nge.neural.extras import EncodedPairs
from nge.neural.linear import Linear, product
from nge.neural.processors import layers
from nge.neural.processors.protocol import Processed

_NODES_AT_ONCE = 32


@dataclasses.dataclass(frozen=True)
class TripletGMPNN:
    """A gated MPNN on the complete graph, whose pairs get latents from all triples.

    With z_i = (x_i, previous h_i), and a letter for each linear map:

        m_j  = max over i of MLP(ReLU(A z_i + B z_j + C e_ij + D g))
        h_j  = LayerNorm(ReLU(U(z_j, m_j))), mixed with the previous h_j by a gate
        h_jk = ReLU(V max over i of T(z_i, z_j, z_k, e_ij, e_ik, e_jk, g))

    Time grows with the cube of a graph's nodes, so it takes at most `max_nodes`.

    Attributes:
        triplet_features: The size of T's result.
    """

    hidden_size: int = 128
    triplet_features: int = 8

    max_nodes: ClassVar[int] = 256
    step_defaults: ClassVar[Mapping[str, Any]] = dict(carry_latent=True)
    training_defaults: ClassVar[Mapping[str, Any]] = dict(
        learning_rate=1e-3, l1_penalty=0.0, train_steps=2000, eval_every=200
    )

    def __post_init__(self) -> None:
        check_count("hidden_size", self.hidden_size)
        check_count("triplet_features", self.triplet_features)

    def __call__(
        self,
        graph: GraphBatch,
        nodes: Float[Array, "nodes width"],
        edges: Float[Array, "slots rows width"],
        previous: Float[Array, "nodes width"],
        graphs: Float[Array, "graphs width"],
        pairs: EncodedPairs,
    ) -> Processed:
        if graph.edge_strength is not None:
            raise Error("TripletGMPNN's messages ignore the edges, so no edge can explain them.")
        own, members = jnp.concatenate([nodes, previous], -1), jnp.maximum(graph.nodes_of_graph, 0)
        features = aggregation.take(pairs.features, members)
        dense = _Dense(own, members, graphs, pairs._replace(features=features))
        # A padded graph's first place counts as a node, so that every maximum is finite.
        is_node = jnp.asarray(graph.nodes_of_graph >= 0).at[:, 0].set(True)
        packed = graph.graph_of_node, places.positions(graph)

        evidence = jnp.concatenate([own, self._received(dense, is_node)[packed]], -1)
        new = layers.layer_norm(jax.nn.relu(hk.Linear(self.hidden_size, name="update")(evidence)))
        triplets = self._triplets(dense, is_node)[packed]
        return Processed(
            layers.gated(new, previous, evidence),
            pairs=jax.nn.relu(Linear(self.hidden_size, "pair_update")(triplets)),
        )

    def _received(self, dense: "_Dense", is_node: Array) -> Float[Array, "graphs n width"]:
        width = self.hidden_size
        sent = dense.of_nodes("message_sender", width) + dense.of_graphs("message_graph", width)
        own = dense.of_nodes("message_receiver", width)
        messages = sent[:, :, None] + own[:, None] + dense.of_pairs("message_pair", width)
        return _max_over_first_node(layers.message_mlp(messages, 2), is_node)

    def _triplets(self, dense: "_Dense", is_node: Array) -> Float[Array, "graphs n n features"]:
        size = self.triplet_features
        i, j, k = (dense.of_nodes(f"triplet_{each}", size) for each in "ijk")
        ij, ik, jk = (dense.of_pairs(f"triplet_{each}", size) for each in ("ij", "ik", "jk"))
        j += dense.of_graphs("triplet_graph", size)
        # Only three of the seven terms depend on i, so the others are added after the maximum.
        return _max_plus_product(i[:, :, None] + ij, ik, is_node) + j[:, :, None] + k[:, None] + jk


@dataclasses.dataclass(frozen=True)
class _Dense:
    """Linear maps of the inputs, laid out by graph and then by a node's index in its graph."""

    nodes: Float[Array, "nodes features"]
    members: Array
    graphs: Float[Array, "graphs width"]
    pairs: EncodedPairs

    def of_nodes(self, name: str, size: int) -> Float[Array, "graphs n size"]:
        linear = hk.Linear(size, with_bias=False, name=name)
        return aggregation.take(linear(self.nodes), self.members)

    def of_pairs(self, name: str, size: int) -> Float[Array, "graphs n n size"]:
        linear = hk.Linear(size, with_bias=False, name=name)
        return product(self.pairs.features, linear(self.pairs.weights))

    def of_graphs(self, name: str, size: int) -> Float[Array, "graphs 1 size"]:
        """The one term of a sum that has a bias."""
        return hk.Linear(size, name=name)(self.graphs)[:, None]


def _max_plus_product(ij: Array, ik: Array, is_node: Array) -> Float[Array, "graphs j k features"]:
    """max over i of ij + ik, for a few j at a time, since XLA stores the sums that it reduces."""

    def for_some_j(columns: Array) -> Array:
        return _max_over_first_node(columns[:, :, :, None] + ik[:, :, None], is_node)

    if ij.shape[2] <= _NODES_AT_ONCE:  # A loop of one round would slow the gradient.
        return for_some_j(ij)
    columns = jnp.moveaxis(ij, 2, 0)[..., None, :]
    best = jax.lax.map(for_some_j, columns, batch_size=_NODES_AT_ONCE)
    return jnp.moveaxis(best[:, :, 0], 0, 1)


def _max_over_first_node(values: Array, is_node: Bool[Array, "graphs n"]) -> Array:
    counts = jnp.expand_dims(is_node, range(2, values.ndim))
    return jnp.where(counts, values, -jnp.inf).max(axis=1)
