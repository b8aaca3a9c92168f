"""Graph attention (Veličković et al., 2018), over the edges and over the non-edges too."""

import dataclasses
from typing import ClassVar, Literal

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.data import GraphBatch, aggregation
from nge.errors import Error, check_choice, check_count
from nge.neural.linear import Linear, product
from nge.neural.processors.protocol import Processed


@dataclasses.dataclass(frozen=True)
class GAT:
    """h_i = ReLU(sum over in-edges of a(z_i, z_j, e_ji) W z_j), for each head.

    Attributes:
        attention: The logit is LeakyReLU of a linear map of (z_i, z_j, e_ji), or the scaled
            product of a query from z_i and a key from z_j and e_ji.
        entropy_penalty: The weight in the loss of the attention's entropy.
        gumbel: Attend to one edge: in training a Gumbel sample with the softmax's gradient,
            and otherwise the likeliest.
    """

    hidden_size: int = 32
    num_heads: int = 1
    attention: Literal["additive", "dot_product"] = "additive"
    entropy_penalty: float = 0.0
    gumbel: bool = False

    def __post_init__(self) -> None:
        check_count("hidden_size", self.hidden_size)
        check_count("num_heads", self.num_heads)
        check_choice("attention", self.attention, ("additive", "dot_product"))
        if self.hidden_size % self.num_heads:
            raise Error(f"{self.num_heads} heads do not divide hidden_size {self.hidden_size}.")
        if not self.entropy_penalty >= 0:
            raise Error(f"entropy_penalty must not be negative, and is {self.entropy_penalty}.")

    def __call__(
        self,
        graph: GraphBatch,
        nodes: Float[Array, "nodes width"],
        edges: Float[Array, "slots rows width"],
    ) -> Processed:
        logits = self._logits(graph, nodes, edges)
        if self.gumbel and (key := hk.maybe_next_rng_key()) is not None:
            logits += jax.random.gumbel(key, logits.shape)
        log_weights = aggregation.log_softmax(graph, logits)
        weights = jnp.exp(log_weights)
        entropy = aggregation.aggregate(graph, -(weights * log_weights).mean(axis=-1), "sum")
        if self.gumbel:
            weights = _one_hot_best(graph, logits) + (weights - jax.lax.stop_gradient(weights))
        values = aggregation.at_senders(graph, hk.Linear(self.hidden_size, name="value")(nodes))
        messages = product(weights, self._heads().T) * values
        latents = jax.nn.relu(aggregation.aggregate(graph, messages, "sum"))
        return Processed(latents, penalty=self.entropy_penalty * entropy)

    def _logits(
        self, graph: GraphBatch, nodes: Array, edges: Array
    ) -> Float[Array, "slots rows heads"]:
        size = self.num_heads if self.attention == "additive" else self.hidden_size
        (query,) = aggregation.at_receivers(graph, hk.Linear(size, name="query")(nodes))
        keys = aggregation.at_senders(graph, hk.Linear(size, name="key")(nodes))
        if self.attention == "additive":
            keys += Linear(size, name="edge")(edges)
            return jax.nn.leaky_relu(jnp.stack([query + key for key in jnp.unstack(keys)]), 0.2)
        # The task's edge encoder is linear, so it already is the edge's share of the key.
        terms = jnp.stack([query * key for key in jnp.unstack(keys + edges)])
        return product(terms, self._heads()) * (self.hidden_size / self.num_heads) ** -0.5

    def _heads(self) -> Float[Array, "width heads"]:
        """1 where a feature belongs to a head.

        On a CPU, XLA multiplies by this several times as fast as it sums over a short axis.
        """
        heads = jnp.eye(self.num_heads, dtype=jnp.float32)
        return jnp.repeat(heads, self.hidden_size // self.num_heads, axis=0)


@dataclasses.dataclass(frozen=True)
class GATFull(GAT):
    """GAT with one more head over each graph's non-edges; all are then mixed linearly.

    Time and memory grow with the square of a graph's nodes, so it takes at most `max_nodes`.
    """

    max_nodes: ClassVar[int] = 2048

    def __call__(
        self,
        graph: GraphBatch,
        nodes: Float[Array, "nodes width"],
        edges: Float[Array, "slots rows width"],
    ) -> Processed:
        over_edges = super().__call__(graph, nodes, edges)
        heads = jnp.concatenate([over_edges.nodes, self._over_non_edges(graph, nodes)], axis=-1)
        return over_edges._replace(nodes=hk.Linear(self.hidden_size, name="mix")(heads))

    def _over_non_edges(self, graph: GraphBatch, nodes: Array) -> Array:
        members = jnp.asarray(graph.nodes_of_graph)
        position = jnp.arange(len(nodes)) - members[graph.graph_of_node, 0]
        joined = jnp.zeros((*members.shape, members.shape[1]), bool)
        joined = joined.at[
            jnp.asarray(graph.graph_of_node)[graph.receivers],
            position[graph.receivers],
            position[graph.senders],
        ].max(graph.edge_mask, mode="drop")
        apart = ~joined & (members >= 0)[:, None, :]

        size = 1 if self.attention == "additive" else self.hidden_size
        query, key = (
            hk.Linear(size, name=f"far_{name}")(nodes)[members] for name in ("query", "key")
        )
        if self.attention == "additive":
            logits = jax.nn.leaky_relu(query + key.mT, 0.2)
        else:
            logits = query @ key.mT * size**-0.5
        weights = jnp.where(apart, jax.nn.softmax(jnp.where(apart, logits, -1e9)), 0)
        attended = weights @ hk.Linear(self.hidden_size, name="far_value")(nodes)[members]
        return jax.nn.relu(attended.at[graph.graph_of_node, position].get(mode="clip"))


def _one_hot_best(graph: GraphBatch, logits: Array) -> Array:
    """All the weight on each node's best in-edge, or shared among those that tie."""
    graph, best = graph._replace(edge_strength=None), aggregation.is_best(graph, logits)
    count = aggregation.aggregate(graph, best.astype(logits.dtype), "sum")
    return best / aggregation.at_receivers(graph, jnp.maximum(count, 1))
