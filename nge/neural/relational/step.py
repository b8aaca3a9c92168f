"""A draft of the next state, a second round that reads the draft, and the losses of both."""

from collections.abc import Sequence
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array

from nge.algorithms import Algorithm
from nge.data import GraphBatch, Problem, places
from nge.learner import PackedState
from nge.neural import reach
from nge.neural.heads import head_for
from nge.neural.protocol import LossTerm
from nge.neural.relational.layers import Process
from nge.neural.relational.options import Selection
from nge.neural.relational.readings import Readings
from nge.neural.relational.round import Round, is_choice
from nge.probes import Probe

# Beside the L1 penalty, a rare case must be worth its weights. A mean over places hides the one
# place in a graph that changes, so such a loss weighs more again.
_GRAPH_WEIGHT = 10.0
_PLACE_WEIGHT = 100.0
_SUMS_WEIGHT = 3.0


def is_sequential(algorithm: Algorithm) -> bool:
    """Whether a task chooses a node at each step, or reaches past a node's neighbours.

    `joins` and `relative` ask for parts of the linear step, and so keep a task there.
    """
    hints = algorithm.hints.values()
    if any(getattr(probe, "joins", None) or getattr(probe, "relative", False) for probe in hints):
        return False
    return any(map(is_choice, hints)) or reach.is_needed(algorithm)


def has_draft(algorithm: Algorithm) -> bool:
    """One hint often follows from another's new value, so a last round reads a first's draft."""
    return len(algorithm.hints) > 1


def rounds(
    algorithm: Algorithm, process: Process, width: int, problem: Problem, state: PackedState
) -> list[Round]:
    """The rounds of one step. The last has the new state."""
    graph, inputs = jax.tree.map(jnp.asarray, (problem.graph, problem.inputs))
    reach.check_size(algorithm, graph.nodes_of_graph.shape[1])
    old = {name: _narrowed(algorithm.predicted[name], value) for name, value in state.items()}
    drafts = []
    if has_draft(algorithm):
        with hk.name_scope("draft"):
            readings = Readings(algorithm, graph, inputs, [old])
            drafts.append(Round(readings, algorithm.hints, {}, process, width))
    with hk.name_scope("final"):
        readings = Readings(algorithm, graph, inputs, [old, *(each.state for each in drafts)])
        draft = drafts[0].soft if drafts else {}
        return [*drafts, Round(readings, algorithm.predicted, draft, process, width)]


def probe_loss(probe: Probe, graph: GraphBatch, soft: Any, truth: Array) -> Array:
    """How far a soft prediction is from the truth, at each place."""
    if isinstance(soft, Selection):
        return soft.loss(_narrowed(probe, truth))
    return head_for(probe, graph).loss(soft, truth)


def loss_terms(
    algorithm: Algorithm,
    graph: GraphBatch,
    predictions: Sequence[dict[str, Any]],
    after: PackedState,
    is_last: Array,
) -> dict[str, LossTerm]:
    """For each round's predictions, their losses, and those of the sums where a value changes."""
    terms = {}
    for number, of_round in enumerate(predictions):
        for name, soft in of_round.items():
            probe = algorithm.predicted[name]
            truth = _narrowed(probe, after[name])
            counts = places.spread(graph, is_last | (name in algorithm.hints), probe.on)
            weight = _GRAPH_WEIGHT if probe.on == "graph" else _PLACE_WEIGHT
            loss = weight * probe_loss(probe, graph, soft, truth)
            terms[f"{name} in round {number}"] = LossTerm(probe.on, loss, counts)
            if isinstance(soft, Selection) and soft.sums:
                is_set = truth >= 0 if probe.holds == "node" else jnp.isfinite(truth)
                terms[f"sums of {name} in round {number}"] = LossTerm(
                    probe.on,
                    _SUMS_WEIGHT * soft.loss_of_sums(truth),
                    counts & is_set & (truth != soft.old),
                )
    return terms


def _narrowed(probe: Probe, value: Array) -> Array:
    """A copy must equal its source, so all are of one width, even where JAX allows 64 bits."""
    return jnp.asarray(value, dict(number=jnp.float32, flag=bool).get(probe.holds, jnp.int32))
