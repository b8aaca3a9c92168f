"""The inputs that a processor gets only if its `__call__` names them."""

import dataclasses
import inspect
from typing import Any, NamedTuple

import haiku as hk
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from nge.algorithms import Algorithm
from nge.data import GraphBatch, places
from nge.learner import PackedState
from nge.neural.linear import Feature
from nge.neural.reach import View


class EncodedPairs(NamedTuple):
    """A linear map of each pair's few features, kept as two factors.

    A further linear map is cheap if it is applied to `weights`.
    """

    features: Float[Array, "nodes graph_nodes features"]
    weights: Float[Array, "features width"]

    def values(self) -> Float[Array, "nodes graph_nodes width"]:
        """The product."""
        return self.features @ self.weights


@dataclasses.dataclass(frozen=True)
class Extras:
    """Encodes them, with a task's own weights, from one step's features and carried latents."""

    algorithm: Algorithm
    graph: GraphBatch
    features: list[Feature]
    values: PackedState
    latents: Float[Array | np.ndarray, "nodes width"] | None
    width: int

    def for_processor(self, processor: Any) -> dict[str, Any]:
        """Those that it names, as keyword arguments."""
        return _named_by(
            processor, dict(previous=self.previous, graphs=self.graphs, pairs=self.pairs)
        )

    def previous(self) -> Float[Array, "nodes width"]:
        """The last step's latents. They are zero at the first step, or if none are carried."""
        zeros = jnp.zeros((len(self.graph.node_mask), self.width), jnp.float32)
        return zeros if self.latents is None else jnp.asarray(self.latents)

    def graphs(self) -> Float[Array, "graphs width"]:
        """The encoded inputs and hints that lie on whole graphs."""
        own = [value for on, value in self.features if on == "graph"]
        features = jnp.stack([*own, jnp.ones(self.graph.graph_mask.shape)], -1, dtype=jnp.float32)
        return features @ self._weights("encode_graphs", features)

    def pairs(self) -> EncodedPairs:
        """Each ordered pair's probes, its edge if it has one, and the order of its two nodes."""
        features = View.of(self.algorithm, self.graph, self.features, self.values).pairs()
        return EncodedPairs(features, self._weights("encode_pairs", features))

    def _weights(self, name: str, features: Array) -> Array:
        init = hk.initializers.TruncatedNormal(features.shape[-1] ** -0.5)
        return hk.get_parameter(name, (features.shape[-1], self.width), init=init)


def blank_extras(processor: Any, graph: GraphBatch) -> dict[str, Any]:
    """Zeros for those that a processor names, since its weights depend on no task."""
    width, pairs = processor.hidden_size, places.columns(graph).shape
    makers = dict(
        previous=lambda: jnp.zeros((len(graph.node_mask), width)),
        graphs=lambda: jnp.zeros((len(graph.graph_mask), width)),
        pairs=lambda: EncodedPairs(jnp.zeros((*pairs, 1)), jnp.zeros((1, width))),
    )
    return _named_by(processor, makers)


def _named_by(processor: Any, makers: dict[str, Any]) -> dict[str, Any]:
    # The first three are the graph, the nodes and the edges, whatever they are called.
    named = list(inspect.signature(processor.__call__).parameters)[3:]
    return {name: make() for name, make in makers.items() if name in named}
