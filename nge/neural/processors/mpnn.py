"""The message-passing processor."""

import dataclasses
from typing import Any

import haiku as hk
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.data import GraphBatch, aggregation
from nge.errors import check_choice, check_count, check_switch
from nge.neural.linear import Linear
from nge.neural.processors import layers


@dataclasses.dataclass(frozen=True)
class MPNN:
    """h_i = U(z_i, max, mean or sum over in-edges of M(z_i, z_j, e_ji)), with M and U linear.

    As M is linear, its terms for z_i and z_j are computed on nodes, and its term for e_ji is
    the task's edge encoder. No edge needs a matrix product.

    Attributes:
        message_layers: Makes M an MLP, with so many more layers, each a product on every edge.
        layer_norm: Normalise each h_i.
        gate: Mix each h_i with the last step's, so the model carries its latents by default.
    """

    hidden_size: int = 32
    aggregate: aggregation.Reduction = "max"
    message_layers: int = 0
    layer_norm: bool = False
    gate: bool = False

    def __post_init__(self) -> None:
        check_count("hidden_size", self.hidden_size)
        check_choice("aggregator", self.aggregate, aggregation.REDUCTIONS)
        check_count("message_layers", self.message_layers, least=0)
        check_switch("layer_norm", self.layer_norm)
        check_switch("gate", self.gate)

    @property
    def step_defaults(self) -> dict[str, Any]:
        """The step's settings that it prefers."""
        return dict(carry_latent=True) if self.gate else {}

    def __call__(
        self,
        graph: GraphBatch,
        nodes: Float[Array, "nodes width"],
        edges: Float[Array, "slots rows width"],
        previous: Float[Array, "nodes width"] | None = None,
    ) -> Float[Array, "nodes width"]:
        received = self._received(graph, nodes, edges)
        if self.aggregate == "sum":
            received *= 0.1  # Part of U. Without it a carried latent overflows before it learns.
        evidence = jnp.concatenate([nodes, received], -1)
        latents = Linear(self.hidden_size, name="update")(evidence)
        if self.layer_norm:
            latents = layers.layer_norm(latents)
        if self.gate:
            previous = jnp.zeros_like(latents) if previous is None else previous
            latents = layers.gated(latents, previous, evidence)
        return latents

    def _received(self, graph: GraphBatch, nodes: Array, edges: Array) -> Array:
        sent = hk.Linear(self.hidden_size, with_bias=False, name="message_sender")(nodes)
        of_receiver = hk.Linear(self.hidden_size, name="message_receiver")
        if self.message_layers:
            own = aggregation.at_receivers(graph, of_receiver(nodes))
            messages = aggregation.at_senders(graph, sent) + own + edges
            messages = layers.message_mlp(messages, self.message_layers)
            return aggregation.aggregate(graph, messages, self.aggregate)
        received = aggregation.propagate(graph, sent, edges, self.aggregate)
        # Under max and mean, M's term for z_i passes through unchanged, so U's own absorbs it.
        if self.aggregate == "sum":
            degree = aggregation.aggregate(graph, jnp.ones_like(edges[..., :1]), "sum")
            received += degree * of_receiver(nodes)
        return received
