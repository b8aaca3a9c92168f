"""The network without hints. Its latents are its only state, and it stops when they do not change.

It is told neither a step nor how many there are. In training it takes one step for each node, and
must hold the answer, and its latents still, through the second half of them.
"""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from nge.algorithms import Algorithm
from nge.data import Batch, Problem, places
from nge.learner import Prediction
from nge.neural.protocol import LossTerm
from nge.neural.step import Memory, probe_loss

STEP_DEFAULTS = dict(carry_latent=True, keep_gate=False, termination="fixed_point")
TRAINING_DEFAULTS = dict(train_steps=6000, eval_every=500, learning_rate=5e-3, l1_penalty=3e-5)
"""An update goes back through whole runs, so it is dearer, and must be gentler."""

SETTLED = 1e-3
"""It stops when no latent moves by more than this."""


def with_stop(prediction: Prediction, problem: Problem, before: Memory) -> Prediction:
    """A prediction that stops where its step has left the latents as they were."""
    moves = jnp.abs(prediction.latent.latents - before.latents).max(axis=-1)
    return prediction._replace(stop=SETTLED - places.largest(problem.graph, moves, "node"))


def step_losses(
    network: Any, params: Any, algorithm: Algorithm, batch: Batch, memory: Memory, time_and_key: Any
) -> tuple[Memory, list[LossTerm], Array]:
    """Takes a step. Returns its losses, and the graphs for which they count by now."""
    (problem, (states, num_steps)), (time, key) = batch, time_and_key
    graph = problem.graph
    prediction = network.step(params, algorithm, problem, problem.initial_state, memory, key)
    terms = [
        LossTerm(
            probe.on,
            probe_loss(network.settings, algorithm, graph, prediction, name, states[name][-1]),
        )
        for name, probe in algorithm.outputs.items()
    ]
    moves = jnp.abs(prediction.latent.latents - memory.latents).mean(axis=-1)
    is_due = (num_steps > 0) & (2 * time >= (graph.nodes_of_graph >= 0).sum(axis=1))
    return prediction.latent, [*terms, LossTerm("node", moves)], is_due
