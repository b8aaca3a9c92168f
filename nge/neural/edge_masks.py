"""Finds the in-edge that a prediction rests on, after GNNExplainer (Ying et al., 2019)."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float

from nge.algorithms import Algorithm
from nge.data import Instance, Packing, Problem, make_problem
from nge.errors import Error, check_choice
from nge.evaluation.scores import GraphScores, Scores
from nge.evaluation.scoring import in_batches
from nge.learner import Model, Trained
from nge.neural.protocol import Params, network_of
from nge.neural.step import probe_loss
from nge.probes import Mask, Scalar
from nge.stepping import Progress, Rollout

NEEDED = 0.02
"""The mask of an edge that a prediction does not need sinks well below this."""

_ITERATIONS = 100
_LEARNING_RATE = 0.2
_PENALTY = 0.01
_MASKS = dict(mask=Scalar(on="edge"))


def node_masks(algorithm: Algorithm) -> list[str]:
    """The hints that can be explained."""
    return [name for name, probe in algorithm.hints.items() if probe == Mask()]


def mask_hint(algorithm: Algorithm, hint: str | None) -> str:
    """The node mask to explain: the one named, or else the algorithm's only one."""
    masks = node_masks(algorithm)
    if not masks:
        raise Error(f"{algorithm.name} has no hint that is a Mask on nodes, so none to explain.")
    hint = masks[0] if hint is None and len(masks) == 1 else hint
    check_choice("mask to explain", hint, masks)
    return str(hint)


def edge_masks(
    trained: Trained, algorithm: Algorithm, problem: Problem, packing: Packing, hint: str
) -> list[Float[np.ndarray, " edges"]]:
    """For each graph, a mask in (0, 1) on the in-edges of every node whose `hint` turns on.

    It explains the step at which the model first turns that node on. Other edges get 0.
    """
    if not hasattr(trained.model.learner, "processor"):
        raise Error("A tropical model needs no edge masks to explain it: use nge.describe.")
    run = Rollout(trained.model, trained.params, algorithm, problem)
    masks = np.zeros(problem.graph.senders.shape)
    before = run.advance(until=0)
    seen = np.array(before.state[hint])
    for after in run.steps():
        turned_on = np.asarray(after.state[hint]) & ~seen
        if turned_on.any():
            fitted = _fit(trained.model, algorithm, hint, trained.params, problem, before)
            masks = np.where(turned_on[problem.graph.receivers], fitted, masks)
        before, seen = after, seen | turned_on
    return [packing.unpack(_MASKS, dict(mask=masks), i)["mask"] for i in range(len(packing.graphs))]


@functools.partial(jax.jit, static_argnames=("model", "algorithm", "hint"))
def _fit(
    model: Model, algorithm: Algorithm, hint: str, params: Params, problem: Problem, at: Progress
) -> Array:
    """The least masks that keep `hint` on. Nodes share no in-edge, so all are fitted at once."""
    graph, adam = problem.graph, optax.adam(_LEARNING_RATE)
    is_self_loop = graph.senders == graph.receivers

    def cost(logits: Array) -> Array:
        strength = jnp.where(is_self_loop, 1, jax.nn.sigmoid(logits))
        step = model.step(params, algorithm, problem, at.state, at.latent, edge_strength=strength)
        loss = probe_loss(
            network_of(model).settings, algorithm, graph, step, hint, jnp.ones_like(graph.node_mask)
        )
        return jnp.where(graph.node_mask, loss, 0).sum() + _PENALTY * strength.sum()

    def descend(_: Any, carry: Any) -> Any:
        logits, state = carry
        updates, state = adam.update(jax.grad(cost)(logits), state)
        return logits + updates, state

    start = jnp.zeros(graph.senders.shape, jnp.float32)
    logits, _ = jax.lax.fori_loop(0, _ITERATIONS, descend, (start, adam.init(start)))
    return jnp.where(is_self_loop, 0, jax.nn.sigmoid(logits))


def score_explanations(
    trained: Trained, instances: Iterable[Instance], hint: str | None = None
) -> Scores:
    """Scores the explanations of a mask that spreads along edges, such as reachability.

    Over the nodes that truly turn on, `neighbour` is the share whose strongest edge comes from a
    node that was on a step before, `path` the share for which that holds all the way back, and
    `chance` what `neighbour` would be for a random in-edge.
    """
    return Scores(
        [each for batch in in_batches(instances, trained) for each in _score(trained, batch, hint)]
    )


def _score(
    trained: Trained, instances: Sequence[Instance], hint: str | None
) -> Iterator[GraphScores]:
    algorithm = trained.model.task(instances[0].algorithm)
    hint = mask_hint(algorithm, hint)
    packing = Packing([instance.graph for instance in instances])
    masks = edge_masks(trained, algorithm, make_problem(instances, packing), packing, hint)
    for instance, mask in zip(instances, masks, strict=True):
        metrics = {
            f"{hint}/explained_{k}": v for k, v in explanation_metrics(instance, hint, mask).items()
        }
        yield GraphScores(algorithm.name, instance.graph.num_nodes, instance.family, metrics)


def explanation_metrics(instance: Instance, hint: str, mask: np.ndarray) -> dict[str, float]:
    """One graph's `neighbour`, `path` and `chance`; nothing if no node turns on."""
    graph = instance.graph
    onset = np.full(graph.num_nodes, np.inf)
    for step, state in enumerate(instance.states()):
        onset[state[hint] & np.isinf(onset)] = step
    counted = np.isfinite(onset) & (onset > 0)
    if not counted.any():
        return {}
    strength, neighbour = graph.max_incoming(mask)
    right = (strength > NEEDED) & (onset[neighbour] < onset)
    path_right = onset == 0
    for node in np.flatnonzero(counted)[onset[counted].argsort()]:
        path_right[node] = right[node] and path_right[neighbour[node]]
    causes = np.bincount(graph.receivers, onset[graph.senders] < onset[graph.receivers])
    chance = causes / np.maximum(np.diff(graph.offsets) - 1, 1)
    shares = dict(neighbour=right, path=path_right, chance=chance)
    return {name: float(each[counted].mean()) for name, each in shares.items()}
