"""Heads for numbers."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from nge.data import aggregation, places
from nge.learner import PackedState
from nge.neural.heads.head import Head
from nge.neural.linear import Feature, Readout
from nge.probes import Scalar


def absolute_loss(error: Array) -> Array:
    """3 |error|. The factor sets it against the cross-entropies that it is added to."""
    return 3 * jnp.abs(error)


@dataclasses.dataclass(frozen=True)
class ScalarHead(Head[Scalar]):
    """A number, and a choice among finite, infinite and minus infinite.

    The loss is error_loss(guess - truth) where the truth is finite, plus the choice's
    cross-entropy.
    """

    error_loss: Callable[[Array], Array]
    gated = True

    def encode(self, value: Array) -> list[Feature]:
        # An infinity stands 2 beyond the graph's finite values so far, which leaks nothing.
        on, finite = self.probe.on, jnp.where(jnp.isfinite(value), value, 0)
        top = places.largest(self.graph, jax.lax.stop_gradient(jnp.abs(finite)), on)
        limit = places.spread(self.graph, top + 2, on)
        return [(on, jnp.clip(value, -limit, limit)), *self._infinities(value)]

    def decode(self, name: str, readout: Readout, state: PackedState) -> tuple[Array, Array]:
        decoded = readout(name, self.probe.on, 3)
        finite = jnp.zeros_like(decoded[..., :1])
        return decoded[..., 0], self.logit_scale * jnp.concatenate(
            [finite, decoded[..., 1:]], axis=-1
        )

    def harden(self, prediction: tuple[Array, Array]) -> Array:
        value, logits = prediction
        infinity = jnp.where(logits[..., 1] > logits[..., 2], jnp.inf, -jnp.inf)
        value = jnp.round(value) if self.probe.integer else value
        return jnp.where(jnp.maximum(logits[..., 1], logits[..., 2]) > 0, infinity, value)

    def loss(self, prediction: tuple[Array, Array], truth: Array) -> Array:
        value, logits = prediction
        classes = jnp.stack([jnp.isfinite(truth), truth == jnp.inf, truth == -jnp.inf], axis=-1)
        error = jnp.where(jnp.isfinite(truth), value - truth, 0)
        return self.error_loss(error) + optax.softmax_cross_entropy(logits, classes)

    def _infinities(self, value: Array) -> list[Feature]:
        return [(self.probe.on, value == jnp.inf), (self.probe.on, value == -jnp.inf)]


class RelativeScalarHead(ScalarHead):
    """Shows each receiver the values less the least among itself and its in-neighbours.

    The differences are clamped, so no graph shows the network a larger number than it met in
    training. The base is added back to what the network decodes.
    """

    REACH = 4.0

    def encode(self, value: Array) -> list[Feature]:
        base = self._base(value)
        sent = aggregation.at_senders(self.graph, value)
        differences: list[Feature] = [
            ("node", value - base),
            ("edge", sent - aggregation.at_receivers(self.graph, base)),
        ]
        clamped = [(on, jnp.clip(each, -self.REACH, self.REACH)) for on, each in differences]
        return clamped + self._infinities(value)

    def decode(self, name: str, readout: Readout, state: PackedState) -> tuple[Array, Array]:
        difference, logits = super().decode(name, readout, state)
        return difference + self._base(state[name]), logits

    def _base(self, value: Array) -> Array:
        negated = jnp.where(jnp.isfinite(value), -jax.lax.stop_gradient(value), -jnp.inf)
        least = -aggregation.aggregate(
            self.graph, aggregation.at_senders(self.graph, negated), "max"
        )
        return jnp.where(jnp.isfinite(least), least, 0)


class TextHead(ScalarHead):
    """Shows the bits of each letter, since the size of a code point means nothing."""

    def encode(self, value: Array) -> list[Feature]:
        return [("node", each) for each in letter_bits(value)]


def letter_bits(text: Array) -> list[Array]:
    """Whether a text has ended, and then the 21 bits that any Unicode letter fits in."""
    ended = jnp.isinf(text)
    letters = jnp.where(ended, 0, text).astype(jnp.int32)
    return [ended, *(letters >> bit & 1 for bit in range(21))]
