"""Heads that choose a class at each place."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from nge.learner import PackedState
from nge.neural.heads.head import Head
from nge.neural.linear import Feature, Readout
from nge.probes import Categorical, Mask


class MaskHead(Head[Mask]):
    """With p = sigmoid(logit), the loss is -y log p - (1 - y) log(1 - p)."""

    def encode(self, value: Array) -> list[Feature]:
        return [(self.probe.on, value)]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        return self.logit_scale * readout(name, self.probe.on)[..., 0]

    def harden(self, prediction: Array) -> Array:
        return prediction > 0

    def loss(self, prediction: Array, truth: Array) -> Array:
        return optax.sigmoid_binary_cross_entropy(prediction, truth)


class CategoricalHead(Head[Categorical]):
    """The loss is -log softmax(logits)[true class]."""

    def encode(self, value: Array) -> list[Feature]:
        return [(self.probe.on, value == each) for each in range(self.probe.num_classes)]

    def decode(self, name: str, readout: Readout, state: PackedState) -> Array:
        return self.logit_scale * readout(name, self.probe.on, self.probe.num_classes)

    def harden(self, prediction: Array) -> Array:
        return prediction.argmax(-1).astype(jnp.int32)

    def loss(self, prediction: Array, truth: Array) -> Array:
        return optax.softmax_cross_entropy(prediction, jax.nn.one_hot(truth, prediction.shape[-1]))
