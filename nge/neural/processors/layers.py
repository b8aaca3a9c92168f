"""Layers that the message-passing processors share."""

import haiku as hk
import jax
from jaxtyping import Array

from nge.neural.linear import Linear

_GATE_BIAS = -3.0  # The gate starts nearly shut, so a latent lasts until training says otherwise.


def message_mlp(messages: Array, num_layers: int) -> Array:
    """A ReLU and a linear map, so many times."""
    for layer in range(num_layers):
        messages = Linear(messages.shape[-1], name=f"message_{layer}")(jax.nn.relu(messages))
    return messages


def layer_norm(latents: Array) -> Array:
    """Each node's latent with zero mean and unit variance, then a learned scale and offset."""
    return hk.LayerNorm(-1, create_scale=True, create_offset=True, name="norm")(latents)


def gated(new: Array, previous: Array, evidence: Array) -> Array:
    """g new + (1 - g) previous, where g is the sigmoid of an MLP (Ibarz et al., 2022)."""
    width, nearly_shut = new.shape[-1], hk.initializers.Constant(_GATE_BIAS)
    hidden = jax.nn.relu(hk.Linear(width, name="gate_hidden")(evidence))
    gate = jax.nn.sigmoid(hk.Linear(width, b_init=nearly_shut, name="gate")(hidden))
    return gate * new + (1 - gate) * previous
