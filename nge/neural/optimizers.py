"""Fingerprints a user's optimizer, since a checkpoint holds its state but not its code."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from nge.neural.protocol import Params
from nge.neural.update import optimizer_update

_PERIODS = 16
_MOST_STEPS = 100_000


def fingerprint(optimizer: optax.GradientTransformation, params: Params, steps: int) -> list[float]:
    """How far it moves the weights in each period of a whole run, on made-up losses.

    A whole run, because two schedules may part at any step.
    """

    def made_up_loss(step: Array, weights: Params) -> Array:
        scale = 10 ** (2 * jnp.sin(step) - 2)  # Some gradients are clipped, and some are not.
        errors = [
            jnp.square(leaf.ravel() - jnp.sin(0.1 * step + jnp.arange(leaf.size))).sum()
            for leaf in jax.tree.leaves(weights)
        ]
        return scale * sum(errors)

    def update(carry: Any, step: Array) -> tuple[Any, Array]:
        loss = functools.partial(made_up_loss, step)
        value, gradients = jax.value_and_grad(loss)(carry[0])
        updates, state = optimizer_update(optimizer, gradients, carry[1], carry[0], value, loss)
        moved = optax.tree.norm(updates, ord=1)
        return (optax.apply_updates(carry[0], updates), state), moved

    times = jnp.arange(min(steps, _MOST_STEPS), dtype=float)
    _, moves = jax.lax.scan(update, (params, optimizer.init(params)), times)
    return [float(each.sum()) for each in np.array_split(np.asarray(moves, float), _PERIODS)]


def behave_alike(saved: Sequence[float] | None, now: Sequence[float] | None) -> bool:
    """Compares two fingerprints, up to another machine's rounding. None is nge's own Adam."""
    if saved is None or now is None:
        return saved is now
    return np.allclose(saved, now, rtol=1e-4, atol=0, equal_nan=True)
