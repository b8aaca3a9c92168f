"""Heads that choose a node for each node or pair."""

import haiku as hk
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from nge.data import aggregation, places
from nge.learner import PackedState
from nge.neural.heads.head import BARRED, Head
from nge.neural.linear import Feature, Readout
from nge.probes import Pointer

POINTER_SCALE = 100.0
FAR_POINTER_SCALE = 20.0
TRIPLE_WIDTH = 8


class PointerHead(Head[Pointer]):
    """A softmax over each node's in-edges. The loss is -log softmax(scores)[true edge]."""

    gated = True

    def encode(self, value: Array) -> list[Feature]:
        if self.probe.unread:
            return []
        points_back = aggregation.at_senders(self.graph, value) == self.graph.receivers
        return [("edge", self._edges_of(value)), ("edge", points_back)]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        return POINTER_SCALE * readout.offers(name)[..., 0]

    def harden(self, prediction: Array) -> Array:
        return aggregation.best_sender(self.graph, prediction)

    def loss(self, prediction: Array, truth: Array) -> Array:
        log_chances = aggregation.log_softmax(self.graph, prediction)
        # Of parallel edges from the true sender, the likeliest counts.
        of_truth = jnp.where(self._edges_of(truth), log_chances, -jnp.inf)
        return -aggregation.aggregate(self.graph, of_truth, "max")

    def _edges_of(self, pointers: Array) -> Array:
        return aggregation.at_receivers(self.graph, pointers) == self.graph.senders


class FarPointerHead(Head[Pointer]):
    """A softmax over all nodes of a graph, for each node."""

    gated = True

    def encode(self, value: Array) -> list[Feature]:
        """Only whether it is set. `reach` shows what lies at its other end."""
        return [] if self.probe.unread else [("node", value == jnp.arange(len(value)))]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        logits = FAR_POINTER_SCALE * readout(name, "pair")[..., 0]
        return jnp.where(self._for_each_place(places.columns(self.graph)) < 0, BARRED, logits)

    def harden(self, prediction: Array) -> Array:
        return prediction.argmax(-1) + self._for_each_place(places.first_nodes(self.graph))

    def loss(self, prediction: Array, truth: Array) -> Array:
        column = jnp.maximum(truth - self._for_each_place(places.first_nodes(self.graph)), 0)
        return optax.softmax_cross_entropy_with_integer_labels(prediction, column)

    def _for_each_place(self, of_nodes: Array) -> Array:
        return of_nodes[:, None] if self.probe.on == "pair" else of_nodes


class PairPointerHead(FarPointerHead):
    """A softmax over all nodes k for each pair (i, j), scored from (i, j), (i, k) and (k, j).

    It also gives a bonus to each node that `reach` suggests, which position alone hardly tells.
    """

    def encode(self, value: Array) -> list[Feature]:
        if self.probe.unread:
            return []
        rows, columns = jnp.arange(len(value))[:, None], places.columns(self.graph)
        return [("pair", value == rows), ("pair", value == columns)]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        graph, candidates = self.graph, places.columns(self.graph)[:, None]
        own, first, second = jnp.split(
            hk.Linear(3 * TRIPLE_WIDTH, name=f"triples_{name}")(readout.pairs), 3, axis=-1
        )
        hidden = own[:, :, None] + first[:, None] + places.at_columns(graph, second).swapaxes(1, 2)
        weights = hk.get_parameter(f"decode_{name}_triples", (TRIPLE_WIDTH,), init=jnp.zeros)
        logits = (jax.nn.relu(hidden) * weights).sum(-1)

        bonuses = jnp.unstack(readout(name, "pair", len(readout.suggestions)), axis=-1)
        for node, bonus in zip(readout.suggestions, bonuses, strict=True):
            logits += jnp.where(node[..., None] == candidates, bonus[..., None], 0)
        return jnp.where(candidates < 0, BARRED, FAR_POINTER_SCALE * logits)
