"""The chances that a network gives the options of each output that is no number.

A pointer is decoded only to be taken where a gate opens, and a mask may be overruled by one. So
a run keeps, for each place, the chances from the last step that decided its value.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from nge.algorithms import Algorithm
from nge.data import GraphBatch, aggregation, places
from nge.learner import IMPOSSIBLE, PackedState, Prediction
from nge.neural.heads.local import pointer_logits
from nge.neural.relational.options import Selection
from nge.probes import Location, Probe


def location(probe: Any) -> Location:
    """Where a probe's chances lie. Classes, and the nodes for a pair, make a further axis."""
    if probe.holds not in ("node", "edge") or probe.on == "pair":
        return probe.on
    if probe.on == "graph":
        return probe.holds
    return "pair" if probe.to == "any" else "edge"


def certain(algorithm: Algorithm, graph: GraphBatch, state: PackedState) -> dict[str, Array]:
    """The log chances of a state that no step has decided."""
    return {
        name: jnp.where(_marks(probe, graph, state[name]), np.float32(0), np.float32(IMPOSSIBLE))
        for name, probe in algorithm.outputs.items()
        if probe.holds != "number"
    }


def updated(
    algorithm: Algorithm,
    graph: GraphBatch,
    kept: dict[str, Array],
    before: PackedState,
    prediction: Prediction,
    running: Array,
) -> dict[str, Array]:
    """The log chances after a step, in the graphs that are running."""
    after, found = prediction.state, {}
    for name, old in kept.items():
        probe = algorithm.outputs[name]
        soft = prediction.soft.probes[name]
        is_selected = isinstance(soft, Selection)
        new = (_selected if is_selected else _log_chances)(probe, graph, soft).astype(old.dtype)
        decides = places.spread(graph, running, probe.on)
        if probe.holds in ("flag", "class"):
            likeliest = new > np.log(0.5) if probe.holds == "flag" else new.argmax(-1)
            decides &= likeliest == after[name]
        elif probe.on != "graph" and name in algorithm.hints:
            moves = (after[each] != before[each] for each in _gated_with(algorithm, name))
            decides &= functools.reduce(jnp.logical_or, moves)
        found[name] = jnp.where(_at_options(probe, graph, decides), new, old)
    return found


def _gated_with(algorithm: Algorithm, name: str) -> list[str]:
    (group,) = (each for each in algorithm.hint_groups if name in each)
    hints, on = algorithm.hints, algorithm.hints[name].on
    return [k for k in group if hints[k].on == on and hints[k].holds in ("number", "node")]


def _log_chances(probe: Probe, graph: GraphBatch, logits: Any) -> Array:
    match probe.holds, probe.on, location(probe):
        case "flag", _, _:
            return jax.nn.log_sigmoid(logits)
        case "node", "node", "edge":
            return aggregation.log_softmax(graph, pointer_logits(logits))
        case "node", "graph", _:  # "No node" has the logit zero.
            nodes = graph.nodes_of_graph
            options = jnp.pad(jnp.where(nodes < 0, -jnp.inf, logits[nodes]), [(0, 0), (1, 0)])
            return logits - aggregation.spread(graph, jax.nn.logsumexp(options, -1), "node")
        case "edge", _, _:
            table = jnp.full(graph.senders.size + 1, IMPOSSIBLE, logits.dtype)
            table = table.at[graph.edges_of_graph].set(jax.nn.log_softmax(logits)[:, 1:])
            return table[:-1].reshape(graph.senders.shape)
    return jax.nn.log_softmax(logits)


def _selected(probe: Probe, graph: GraphBatch, selection: Selection) -> Array:
    """A node or an edge has the chances of all the options that give it."""
    marks = jax.vmap(functools.partial(_marks, probe, graph), in_axes=-1)(selection.values)
    shares = jax.vmap(functools.partial(_at_options, probe, graph), in_axes=-1)(
        jax.nn.log_softmax(selection.logits)
    )
    logits = jax.nn.logsumexp(jnp.where(marks, shares, IMPOSSIBLE), axis=0)
    if probe.on == "graph":  # The rest is the chance of none.
        return logits
    # An option may give a node that the pointer cannot name.
    if location(probe) == "edge":
        return aggregation.log_softmax(graph, logits)
    columns = places.columns(graph)[:, None] if probe.on == "pair" else places.columns(graph)
    return jax.nn.log_softmax(jnp.where(columns < 0, IMPOSSIBLE, logits))


def _marks(probe: Any, graph: GraphBatch, value: Array) -> Array:
    """True on the option that each place has."""
    options: Any
    match probe.holds, probe.on, location(probe):
        case "flag", _, _:
            return value
        case "class", _, _:
            options = np.arange(probe.num_classes)
        case "node", "node", "edge":
            options = graph.senders
        case _, "graph", on:
            cells = places.mask(graph, on)
            options = np.arange(cells.size).reshape(cells.shape)
        case _, on, _:
            options = places.columns(graph)[:, None] if on == "pair" else places.columns(graph)
    return _at_options(probe, graph, value) == options


def _at_options(probe: Probe, graph: GraphBatch, values: Array) -> Array:
    """Copies each place's value to its options."""
    match probe.holds, probe.on, location(probe):
        case "flag", _, _:
            return values
        case "node", "node", "edge":
            return aggregation.at_receivers(graph, values)
        case "node" | "edge", "graph", on:
            return aggregation.spread(graph, values, on)
    return values[..., None]
