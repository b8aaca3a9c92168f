"""The linear maps into and out of the processor: one task's encoder and decoders."""

import dataclasses
import functools
from collections.abc import Iterable, Sequence
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.data import GraphBatch, aggregation, places
from nge.probes import Location

Feature = tuple[Location, Array]
"""One number for each node, edge, pair or graph."""

# A custom gradient is traced after the step has left its context of full precision.
precise_dot = functools.partial(jnp.matmul, precision="highest")


class Linear(hk.Module):
    """`hk.Linear`, with the gradient of `product`."""

    def __init__(self, size: int, name: str, with_bias: bool = True, w_init: Any = None) -> None:
        super().__init__(name)
        self._size, self._with_bias, self._w_init = size, with_bias, w_init

    def __call__(self, inputs: Array) -> Array:
        init = self._w_init or hk.initializers.TruncatedNormal(inputs.shape[-1] ** -0.5)
        shape, dtype = (inputs.shape[-1], self._size), inputs.dtype
        outputs = product(inputs, hk.get_parameter("w", shape, dtype, init))
        if self._with_bias:
            outputs += hk.get_parameter("b", shape[1:], dtype, jnp.zeros)
        return outputs


@jax.custom_vjp
def product(inputs: Array, weights: Array) -> Array:
    """`inputs @ weights`, for inputs with many rows.

    The derived gradient may transpose the wider of the inputs and the cotangent. For a decoder
    that takes ten times as long as to transpose the narrower.
    """
    return precise_dot(inputs, weights)


def _product_backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, Array]:
    (inputs, weights), stored = saved, aggregation.stored
    rows, d_rows = (stored(x.reshape(-1, x.shape[-1])) for x in (inputs, cotangent))
    if weights.shape[1] < weights.shape[0]:
        d_weights = stored(precise_dot(stored(d_rows.T), rows)).T
    else:
        d_weights = precise_dot(rows.T, d_rows)
    return precise_dot(d_rows, weights.T).reshape(inputs.shape), d_weights


product.defvjp(lambda *operands: (product(*operands), operands), _product_backward)


def stack_features(graph: GraphBatch, features: Iterable[Feature]) -> tuple[Array, Array]:
    """Returns `[nodes, features]` and `[features, slots, rows]`. Nodes see their graph's."""
    nodes, edges = [], []
    for on, values in features:
        values = values.astype(jnp.float32)
        if on == "edge":
            edges.append(jnp.broadcast_to(values, graph.senders.shape))
        else:
            nodes.append(aggregation.spread(graph, values, "node") if on == "graph" else values)
    return jnp.stack(nodes or [jnp.zeros(graph.node_mask.shape)], axis=-1), jnp.stack(edges)


@dataclasses.dataclass(frozen=True)
class EncodedEdges:
    """A linear map of the edge features. It is kept as two factors, and never stored."""

    features: Float[Array, "features slots rows"]
    weights: Float[Array, "features width"]

    @classmethod
    def of(cls, features: Array, width: int, name: str = "encode_edges") -> "EncodedEdges":
        """Encodes the features with a task's own weights."""
        init = hk.initializers.TruncatedNormal(len(features) ** -0.5)
        return cls(features, hk.get_parameter(name, (len(features), width), init=init))

    def values(self) -> Float[Array, "slots rows width"]:
        """The product, slot by slot so that it fuses into what consumes it."""
        return jnp.stack([_mix(slot, self.weights) for slot in jnp.unstack(self.features, axis=1)])

    def decode(self, name: str, size: int) -> Float[Array, "slots rows size"]:
        """A further linear map, applied to the small factor."""
        decoder = hk.Linear(size, with_bias=False, w_init=jnp.zeros, name=name)
        return EncodedEdges(self.features, decoder(self.weights)).values()


@jax.custom_jvp
def _mix(features: Float[Array, "features rows"], weights: Float[Array, "features width"]) -> Array:
    """`features.T @ weights` as elementwise arithmetic: XLA would store a matrix product."""
    terms = [feature[:, None] * row for feature, row in zip(features, weights, strict=True)]
    return sum(terms[1:], terms[0])


@_mix.defjvp
def _mix_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    (features, weights), (d_features, d_weights) = primals, tangents
    tangent = precise_dot(features.T, d_weights) + precise_dot(d_features.T, weights)
    return _mix(features, weights), tangent


@dataclasses.dataclass(frozen=True)
class Readout:
    """Linear decoders on the encoded nodes z, the processor's output h and the edge features.

    Attributes:
        edge_latents: The processor's, if it returns any. So are `pair_latents`.
        pair_features: For a task that predicts something for every pair.
        suggestions: For each pair, nodes that its pointer is likely to name.
    """

    graph: GraphBatch
    encoded: Float[Array, "nodes width"]
    latent: Float[Array, "nodes width"]
    edges: EncodedEdges
    edge_latents: Float[Array, "slots rows any_width"] | None = None
    pair_latents: Float[Array, "nodes graph_nodes any_width"] | None = None
    pair_features: Float[Array, "nodes graph_nodes features"] | None = None
    suggestions: Sequence[Array] = ()

    def __call__(self, name: str, on: Location, size: int = 1, role: str = "decode") -> Array:
        """`size` numbers for each place, on the last axis."""
        if on == "edge":
            return self.offers(name, size, role) + aggregation.at_receivers(
                self.graph, self(f"{name}_receiver", "node", size, role)
            )
        read = self.pairs if on == "pair" else self._nodes()
        if on == "graph":
            read = aggregation.pool(self.graph, read, "node", "max")
        return Linear(size, w_init=jnp.zeros, name=f"{role}_{name}")(read)

    def offers(self, name: str, size: int = 1, role: str = "decode") -> Array:
        """Numbers on edges without the receiver's term, which a softmax over in-edges cancels."""
        sent = aggregation.at_senders(self.graph, self(f"{name}_sender", "node", size, role))
        offers = sent + self.edges.decode(f"{role}_{name}_edge", size)
        decoder = functools.partial(hk.Linear, size, with_bias=False, w_init=jnp.zeros)
        if self.edge_latents is not None:
            offers += decoder(name=f"{role}_{name}_edge_latent")(self.edge_latents)
        if self.pair_latents is not None:
            of_pairs = decoder(name=f"{role}_{name}_pair_latent")(self.pair_latents)
            offers += aggregation.take(of_pairs, places.pair_of_edge(self.graph))
        return offers

    @functools.cached_property
    def pairs(self) -> Float[Array, "nodes graph_nodes features"]:
        """Each pair's features f_ij, its latent, and ReLU(A z_i + B z_j + C f_ij); z includes h.

        Without the ReLU, every row would rank its columns alike.
        """
        assert self.pair_features is not None
        width, nodes = self.latent.shape[-1], self._nodes()
        hidden = (
            hk.Linear(width, name="pair_row")(nodes)[:, None]
            + places.at_columns(self.graph, hk.Linear(width, name="pair_column")(nodes))
            + hk.Linear(width, name="pair_own")(self.pair_features)
        )
        latents = [] if self.pair_latents is None else [self.pair_latents]
        return jnp.concatenate([self.pair_features, *latents, jax.nn.relu(hidden)], axis=-1)

    def _nodes(self) -> Array:
        return jnp.concatenate([self.encoded, self.latent], axis=-1)
