"""The pure train step."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array

from nge.data import Batch
from nge.devices import AXIS, is_spread, on_each_device
from nge.learner import Model
from nge.neural.losses import loss
from nge.neural.protocol import Params, network_of


class TrainState(NamedTuple):
    """What an update changes."""

    params: Params
    optimizer_state: optax.OptState
    key: Array


TrainStep = Callable[[TrainState, Mapping[str, Batch]], tuple[TrainState, Array]]


def make_train_step(
    model: Model,
    optimizer: optax.GradientTransformation,
    *,
    teacher_forcing: float = 1.0,
    latent_dropout: float = 0.0,
    l1_penalty: float = 0.0,
    freeze_processor: bool = False,
) -> TrainStep:
    """Returns a jitted `(state, {task name: batch}) -> (state, loss)` that sums over the tasks.

    A batch that `Devices.put` has spread is worked on by all its devices.
    """
    network_of(model)

    def objective(params: Params, key: Array, batches: Mapping[str, Batch], spread: bool) -> Array:
        if freeze_processor:
            params = params | {"processor": jax.lax.stop_gradient(params["processor"])}
        total = jnp.zeros((), jnp.float32)
        if l1_penalty:
            weights = jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(params)])
            num_shares = jax.lax.axis_size(AXIS) if spread else 1
            total += l1_penalty * jnp.abs(weights).sum() / num_shares
        for name, batch in batches.items():
            task = model.task(name)
            total += loss(
                model,
                params,
                task,
                batch,
                key,
                teacher_forcing,
                latent_dropout=latent_dropout,
                spread=spread,
            )
        return total

    def gradient(params: Params, key: Array, batches: Mapping[str, Batch]) -> Any:
        differentiate = jax.value_and_grad(objective)
        if not is_spread(next(iter(batches.values())).problem):
            return differentiate(params, key, batches, False)

        def share(common: Any, own: Any) -> Any:
            return jax.lax.psum(differentiate(*common, own, True), AXIS)

        return on_each_device(share, (params, key), batches, summed=True)

    @jax.jit
    def train_step(state: TrainState, batches: Mapping[str, Batch]) -> tuple[TrainState, Array]:
        key, next_key = jax.random.split(state.key)
        # Custom gradients are traced only after the step has left its own such context.
        with jax.default_matmul_precision("highest"):
            value, gradients = gradient(state.params, key, batches)
        updates, optimizer_state = optimizer_update(
            optimizer,
            gradients,
            state.optimizer_state,
            state.params,
            value,
            lambda params: gradient(params, key, batches)[0],
        )
        params = optax.apply_updates(state.params, updates)
        if freeze_processor:  # Weight decay would move it even without a gradient.
            params["processor"] = state.params["processor"]
        return TrainState(params, optimizer_state, next_key), value

    return train_step


def optimizer_update(
    optimizer: optax.GradientTransformation,
    gradients: Params,
    state: optax.OptState,
    params: Params,
    value: Array,
    value_fn: Callable[[Params], Array],
) -> tuple[Params, optax.OptState]:
    """`optimizer.update`, with all that a plateau schedule or a line search may ask for."""
    update = optax.with_extra_args_support(optimizer).update
    return update(gradients, state, params, value=value, grad=gradients, value_fn=value_fn)
