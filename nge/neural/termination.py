"""The termination network. A run stops after the first step whose logit is positive.

The logit is 5 (w . summary + b), and the loss is its cross-entropy with "this is the stop step".
"""

import haiku as hk
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.algorithms import Algorithm
from nge.data import GraphBatch, aggregation, places
from nge.learner import PackedState
from nge.neural.heads import LOGIT_SCALE


def weights(num_features: int) -> Array:
    """w, and then b."""
    return hk.get_parameter("terminate", (num_features + 1,), init=jnp.zeros)


def stop_logit(weights: Array, summary: Float[Array, "graphs features"]) -> Array:
    """The logit of each graph."""
    return LOGIT_SCALE * ((summary * weights[:-1]).sum(axis=-1) + weights[-1])


def changes(algorithm: Algorithm, graph: GraphBatch, old: PackedState, new: PackedState) -> Array:
    """The summary that tells, for each graph and hint, whether the hint changed anywhere."""
    hints = algorithm.hints.items()
    changed = [places.anywhere(graph, new[k] != old[k], probe.on) for k, probe in hints]
    return jnp.stack(changed, axis=-1)


def from_latents(graph: GraphBatch, latents: Float[Array, "nodes width"], each_node: bool) -> Array:
    """The logit from the mean latent. `each_node` adds 5 min over i of v . h_i.

    One node that still has work can then keep a run going, whereas its share of the mean
    vanishes as the graph grows.
    """
    width = latents.shape[-1]
    logit = stop_logit(weights(width), aggregation.pool(graph, latents, "node", "mean"))
    if not each_node:
        return logit
    votes = (latents * hk.get_parameter("terminate_node", (width,), init=jnp.zeros)).sum(axis=-1)
    return logit - LOGIT_SCALE * aggregation.pool(graph, -votes, "node", "max")
