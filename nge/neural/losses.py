"""The loss of a model along true traces."""

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.algorithms import Algorithm
from nge.data import Batch, aggregation, places
from nge.devices import AXIS
from nge.learner import Model, PackedState
from nge.neural import hintless
from nge.neural.protocol import LossTerm, Params, TrueStep, network_of
from nge.stepping import select


def takes_one_step(model: Model, teacher_forcing: float) -> bool:
    """Whether `loss` takes one random step of each trace."""
    return teacher_forcing == 1 and not network_of(model).settings.carry_latent


def loss(
    model: Model,
    params: Params,
    algorithm: Algorithm,
    batch: Batch,
    key: Array,
    teacher_forcing: float = 1.0,
    *,
    latent_dropout: float = 0.0,
    spread: bool = False,
) -> Float[Array, ""]:
    """The sum of the step losses, each a mean over the places and steps where it counts.

    Teacher-forced Markov steps are independent, so one random step of each trace is taken.
    Otherwise the model is unrolled along whole traces.

    Args:
        teacher_forcing: The chance, for each graph and step, that the model is shown the true
            state rather than its own prediction.
        latent_dropout: The chance, for each graph and step, that its carried latents are
            set to zero, as they are at the first step. It spares a model that has no other state.
        spread: This is one device's share of a batch, and the shares' losses will be added up.
    """
    network = network_of(model)
    problem, (states, num_steps) = batch
    graph = problem.graph
    model.check_size(graph.nodes_of_graph.shape[1])

    def for_each_graph(key: Array) -> Array:
        """A random number, which a graph gets on any number of devices."""
        if not spread:
            return jax.random.uniform(key, num_steps.shape, jnp.float32)
        shape = (len(num_steps), jax.lax.axis_size(AXIS))
        return jax.random.uniform(key, shape, jnp.float32)[:, jax.lax.axis_index(AXIS)]

    def true_state(times: Array) -> PackedState:
        """The state after so many steps: one number for all graphs, or one for each."""
        state = {}
        for name, probe in algorithm.predicted.items():
            if times.ndim == 0:
                state[name] = aggregation.take(states[name], times)
            else:
                at = places.spread(graph, times, probe.on)[None]
                (state[name],) = jnp.take_along_axis(states[name], at, 0, mode="promise_in_bounds")
        return state

    def sums_of(terms: Iterable[LossTerm], is_running: Array) -> list[tuple[Array, Array]]:
        sums = []
        for on, values, counts in terms:
            counts = counts & places.spread(graph, is_running, on) & places.mask(graph, on)
            sums.append((jnp.where(counts, values, 0).sum(), counts.sum()))
        return sums

    def take_step(carry: Any, times_and_key: Any) -> tuple[Any, Any]:
        (state, latent), (times, step_key) = carry, times_and_key
        forcing_key, processor_key = jax.random.split(step_key)
        before, after = true_state(times), true_state(times + 1)
        if teacher_forcing == 1:
            state = before
        else:
            forced = for_each_graph(forcing_key) < teacher_forcing
            state = select(algorithm, graph, forced, before, state)
        if latent_dropout and network.settings.carry_latent and network.settings.feeds_back:
            kept = for_each_graph(jax.random.fold_in(forcing_key, 1)) >= latent_dropout
            latent = latent._replace(
                latents=latent.latents * places.spread(graph, kept, "node")[:, None]
            )
        truth = TrueStep(before, after, times + 1 == num_steps)
        prediction, terms = network.learn(
            params, algorithm, problem, state, latent, processor_key, truth
        )
        return (prediction.state, prediction.latent), sums_of(terms.values(), times < num_steps)

    def take_step_without_hints(latent: Any, time_and_key: Any) -> tuple[Any, Any]:
        latent, terms, is_due = hintless.step_losses(
            network, params, algorithm, batch, latent, time_and_key
        )
        return latent, sums_of(terms, is_due)

    def unrolled(step: Any, start: Any, length: int, needed: Array | int) -> Any:
        step = jax.jit(step)  # So that it is traced only once.

        def idle(carry: Any, time_and_key: Any) -> Any:
            return carry, jax.tree.map(jnp.zeros_like, jax.eval_shape(step, carry, time_and_key)[1])

        def unless_padding(carry: Any, time_and_key: Any) -> Any:
            return jax.lax.cond(time_and_key[0] < needed, step, idle, carry, time_and_key)

        # Even the matrix products are faster to compute again than to keep.
        body = jax.checkpoint(unless_padding, prevent_cse=False)
        return jax.lax.scan(body, start, (jnp.arange(length), jax.random.split(key, length)))[1]

    start = problem.initial_state, model.initial_latent(problem)
    if network.is_hintless:
        length = graph.nodes_of_graph.shape[1]
        sums = unrolled(take_step_without_hints, start[1], length, length)
    elif takes_one_step(model, teacher_forcing):
        time_key, step_key = jax.random.split(key)
        times = (for_each_graph(time_key) * num_steps).astype(jnp.int32)
        _, sums = take_step(start, (times, step_key))
    else:
        sums = unrolled(take_step, start, len(next(iter(states.values()))) - 1, num_steps.max())
    totals, counts = (jnp.stack([each.sum() for each in part]) for part in zip(*sums, strict=True))
    return (totals / jnp.maximum(jax.lax.psum(counts, AXIS) if spread else counts, 1)).sum()
