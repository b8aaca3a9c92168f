"""Heads that choose one node or one edge of each graph, or none."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from nge.data import aggregation
from nge.learner import PackedState
from nge.neural.heads.head import BARRED, Head
from nge.neural.linear import Feature, Readout
from nge.probes import OneEdge, OneNode

CHOICE_SCALE = 10.0


class OneNodeHead(Head[OneNode]):
    """A softmax over each graph's nodes and "no node", whose logit is zero.

    The loss is log(1 + sum over i of exp(logit_i)) - logit of the truth.
    """

    def encode(self, value: Array) -> list[Feature]:
        return [] if self.probe.unread else [("node", self.marks(value))]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        logits = CHOICE_SCALE * readout(name, "node")[..., 0]
        return jnp.where(state[self.probe.joins], BARRED, logits) if self.probe.joins else logits

    def harden(self, prediction: Array) -> Array:
        prediction = aggregation.stored(prediction)
        peak = self._peak(prediction)
        best = prediction >= aggregation.spread(self.graph, peak, "node")
        nodes = jnp.arange(len(prediction), dtype=jnp.int32)
        lowest = -aggregation.pool(self.graph, -jnp.where(best, nodes, len(nodes)), "node", "max")
        return jnp.where(peak > 0, lowest, -1)

    def loss(self, prediction: Array, truth: Array) -> Array:
        peak = self._peak(prediction)
        shifted = prediction - aggregation.spread(self.graph, peak, "node")
        weights = jnp.exp(jnp.where(self.graph.node_mask, shifted, 0))
        total = aggregation.pool(self.graph, weights, "node", "sum") + jnp.exp(-peak)
        loss = peak + jnp.log(total) - jnp.where(truth < 0, 0, prediction[truth])
        # Without teacher forcing, the true node may have joined too early: nothing to learn then.
        return jnp.where((truth >= 0) & (prediction[truth] == BARRED), 0, loss)

    def marks(self, value: Array) -> Array:
        """True on the chosen node of each graph."""
        chosen = aggregation.spread(self.graph, value, "node")
        return chosen == jnp.arange(len(chosen))

    def _peak(self, logits: Array) -> Array:
        peak = aggregation.pool(self.graph, jax.lax.stop_gradient(logits), "node", "max")
        return jnp.maximum(peak, 0)


class OneEdgeHead(Head[OneEdge]):
    """A softmax over each graph's edges and "no edge", whose logit is zero."""

    def encode(self, value: Array) -> list[Feature]:
        cells = jnp.arange(self.graph.senders.size).reshape(self.graph.senders.shape)
        return [("edge", cells == aggregation.spread(self.graph, value, "edge"))]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        logits = CHOICE_SCALE * readout(name, "edge").ravel()[self._options()]
        return jnp.where(self._options() < 0, BARRED, logits).at[:, 0].set(0)

    def harden(self, prediction: Array) -> Array:
        return jnp.take_along_axis(self._options(), prediction.argmax(-1, keepdims=True), -1)[:, 0]

    def loss(self, prediction: Array, truth: Array) -> Array:
        option = (self._options() == truth[:, None]).argmax(-1)
        return optax.softmax_cross_entropy_with_integer_labels(prediction, option)

    def _options(self) -> Array:
        """For each graph, -1 and then its edges."""
        return jnp.pad(self.graph.edges_of_graph, [(0, 0), (1, 0)], constant_values=-1)
