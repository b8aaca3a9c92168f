"""Sparse, differentiable moves of values between the nodes, edges and graphs of a batch.

A value on edges has the shape `[slots, rows, ...]`. Reductions go slot by slot: XLA then
fuses gather, arithmetic and maximum into one loop, and no array of messages is stored.
"""

import functools
from collections.abc import Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

from nge.data import GraphBatch
from nge.probes import Location

Reduction = Literal["max", "mean", "sum"]
REDUCTIONS = ("max", "mean", "sum")

# Padding holds valid indices, so XLA need not guard them.
_UNGUARDED: dict[str, Any] = dict(mode="promise_in_bounds", wrap_negative_indices=False)


def take(values: Any, indices: Any) -> Array:
    """`values[indices]`, for indices that are known to be valid."""
    return jnp.asarray(values).at[indices].get(**_UNGUARDED)


def stored(values: Any) -> Any:
    """The same values, computed just once, for whatever compares them with their own maximum.

    XLA is free to compute a value twice, and a GPU may round the two differently. Then no value
    would reach the maximum: a gradient would vanish, or a pointer would find no edge. On a CPU,
    XLA computes it twice all the same, and a test makes sure that the two are rounded alike.
    """
    return jax.lax.optimization_barrier(values)


def at_senders(graph: GraphBatch, values: Shaped[Array, "nodes *f"]) -> Array:
    """Each edge's sender's value, as `[slots, rows, *f]`."""
    return take(values, graph.senders)


def at_receivers(graph: GraphBatch, values: Shaped[Array, "nodes *f"]) -> Array:
    """Each edge's receiver's value, as `[1, rows, *f]`, which broadcasts over the slots."""
    return take(values, graph.receivers)[None]


def spread(graph: GraphBatch, values: Shaped[Array, "graphs *f"], on: Location) -> Array:
    """Copies each graph's value to its nodes or edges."""
    if on == "graph":
        return values
    on_nodes = take(values, graph.graph_of_node)
    return on_nodes if on == "node" else at_receivers(graph, on_nodes)


def mask(graph: GraphBatch, on: Location) -> Array:
    """True on the nodes, edges or graphs that are not padding."""
    return jnp.asarray(getattr(graph, f"{on}_mask"))


def aggregate(
    graph: GraphBatch, messages: Float[Array, "slots rows *f"] | Sequence[Array], how: Reduction
) -> Float[Array, "nodes *f"]:
    """Reduces the messages on each node's in-edges. A padded node gets zero."""
    slots = list(jnp.unstack(messages) if isinstance(messages, jax.Array) else messages)
    if graph.edge_strength is not None:
        return _aggregate_weakened(graph, jnp.stack(slots), how)
    if how == "max":
        return _max(graph, slots)
    total = _sum(graph, slots)
    if how == "sum":
        return total
    degree = _sum(graph, list(jnp.ones(graph.senders.shape, total.dtype)))
    return total / _expand(jnp.maximum(degree, 1), total)


def propagate(
    graph: GraphBatch,
    sent: Float[Array, "nodes width"],
    edges: Float[Array, "slots rows width"],
    how: Reduction,
) -> Float[Array, "nodes width"]:
    """Aggregates `sent[sender] + edges` and stores that sum only for a gradient."""
    if how == "max" and graph.edge_strength is None:
        return _propagate_max(graph, sent, edges)
    return aggregate(graph, _messages(graph, sent, edges), how)


def log_softmax(graph: GraphBatch, logits: Float[Array, "slots rows *f"]) -> Array:
    """Normalises over each node's in-edges. Padded edges hold a finite value of no meaning."""
    graph = graph._replace(edge_strength=None)
    peak = aggregate(graph, jax.lax.stop_gradient(logits), "max")
    shifted = jnp.where(_expand(graph.edge_mask, logits), logits - at_receivers(graph, peak), 0)
    total = aggregate(graph, jnp.exp(shifted), "sum")
    return shifted - at_receivers(graph, jnp.log(jnp.where(total > 0, total, 1)))


def is_best(graph: GraphBatch, scores: Float[Array, "slots rows *f"]) -> Array:
    """True on each node's best in-edge, and on those that tie with it."""
    scores = stored(jax.lax.stop_gradient(scores))
    return scores >= at_receivers(graph, aggregate(graph, scores, "max"))


def best_sender(graph: GraphBatch, scores: Float[Array, "slots rows"]) -> Int[Array, " nodes"]:
    """The sender of each node's best in-edge; the lowest on a tie."""
    best = is_best(graph, scores)
    last = graph.node_mask.shape[0]
    lowest = -aggregate(graph, -jnp.where(best, graph.senders, last), "max")
    return jnp.where(lowest < last, lowest, jnp.arange(last, dtype=lowest.dtype))


def pool(graph: GraphBatch, values: Array, on: Location, how: Reduction) -> Array:
    """Reduces the values on each graph's nodes or edges. A padded graph gets zero."""
    if on == "graph":
        return values
    if how == "mean":
        count = pool(graph, mask(graph, on).astype(values.dtype), on, "sum")
        total = pool(graph, values, on, "sum")
        return total / _expand(jnp.maximum(count, 1), total)
    if on == "edge":
        values = aggregate(graph, values, how)
    empty = _least(values.dtype) if how == "max" else 0
    values = jnp.where(_expand(graph.node_mask, values), values, empty)
    reduce = jax.ops.segment_max if how == "max" else jax.ops.segment_sum
    pooled = reduce(
        stored(values), graph.graph_of_node, graph.graph_mask.shape[0], mode="promise_in_bounds"
    )
    return jnp.where(_expand(graph.graph_mask, pooled), pooled, 0)


def anywhere(graph: GraphBatch, flags: Array, on: Location) -> Bool[Array, " graphs"]:
    """Tells which graphs have a flag set."""
    return pool(graph, flags.astype(jnp.int32), on, "max") > 0


def _aggregate_weakened(graph: GraphBatch, messages: Array, how: Reduction) -> Array:
    """At strength 0, the result is as if the edge were absent. Self-loops must have strength 1."""
    strength, whole = _expand(graph.edge_strength, messages), graph._replace(edge_strength=None)
    if how == "max":
        # Fading to zero would not do: zero may be the greatest message.
        is_self_loop = _expand(graph.senders == graph.receivers, messages)
        own = at_receivers(graph, aggregate(whole, jnp.where(is_self_loop, messages, 0), "sum"))
        return aggregate(whole, own + strength * (messages - own), "max")
    total = aggregate(whole, strength * messages, "sum")
    return total if how == "sum" else total / jnp.maximum(aggregate(whole, strength, "sum"), 1)


@jax.custom_vjp
def _propagate_max(graph: GraphBatch, sent: Array, edges: Array) -> Array:
    return _max(graph, _messages(graph, sent, edges))


def _propagate_max_forward(graph: GraphBatch, sent: Array, edges: Array) -> tuple[Array, Any]:
    messages = stored(_masked(graph, _messages(graph, sent, edges), -jnp.inf))
    best = _max(graph, messages)
    return best, (graph, messages, best)


def _propagate_max_backward(saved: Any, cotangent: Array) -> tuple[None, Array, Array]:
    """The transpose of `_max_jvp` and of the gathers, in fewer passes than JAX derives."""
    graph, messages, best = saved
    best_of_row = take(best, graph.receivers)
    wins = [(each >= best_of_row).astype(best.dtype) for each in messages]
    num_winners = jnp.zeros_like(best).at[graph.receivers].add(sum(wins), **_UNGUARDED)
    share = take(cotangent / jnp.maximum(num_winners, 1), graph.receivers)
    d_messages, d_sent = [win * share for win in wins], jnp.zeros_like(best)
    for senders, d_message in zip(jnp.unstack(graph.senders), d_messages, strict=True):
        d_sent = d_sent.at[senders].add(d_message, **_UNGUARDED)
    return None, d_sent, jnp.stack(d_messages)


_propagate_max.defvjp(_propagate_max_forward, _propagate_max_backward)


def _messages(graph: GraphBatch, sent: Array, edges: Array) -> list[Array]:
    slots = zip(jnp.unstack(graph.senders), jnp.unstack(edges), strict=True)
    return [take(sent, senders) + edge for senders, edge in slots]


def _sum(graph: GraphBatch, slots: list[Array]) -> Array:
    rows = functools.reduce(jnp.add, _masked(graph, slots, 0))
    return _per_node(graph, rows, 0).at[graph.receivers].add(rows, **_UNGUARDED)


@jax.custom_jvp
def _max(graph: GraphBatch, slots: list[Array]) -> Array:
    least = _least(slots[0].dtype)
    rows = functools.reduce(jnp.maximum, _masked(graph, slots, least))
    best = _per_node(graph, rows, least).at[graph.receivers].max(rows, **_UNGUARDED)
    return jnp.where(_expand(graph.node_mask, best), best, 0)


@_max.defjvp
def _max_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """Tied edges share the gradient, as in `segment_max`, whose own rule scatters every edge."""
    graph, slots = primals[0], stored(primals[1])
    best = _max(graph, slots)
    wins = [slot >= take(best, graph.receivers) for slot in slots]
    num_winners = _sum(graph, [win.astype(best.dtype) for win in wins])
    total = _sum(graph, [jnp.where(win, t, 0) for win, t in zip(wins, tangents[1], strict=True)])
    return best, total / jnp.maximum(num_winners, 1)


def _masked(graph: GraphBatch, slots: list[Array], fill: Any) -> list[Array]:
    real = jnp.unstack(graph.edge_mask)
    return [jnp.where(_expand(r, slot), slot, fill) for r, slot in zip(real, slots, strict=True)]


def _per_node(graph: GraphBatch, rows: Array, fill: Any) -> Array:
    return jnp.full((*graph.node_mask.shape, *rows.shape[1:]), fill, rows.dtype)


def _least(dtype: Any) -> Any:
    return -jnp.inf if jnp.issubdtype(dtype, jnp.floating) else jnp.iinfo(dtype).min


def _expand(leading: Any, like: Array) -> Array:
    """Appends axes to `leading` until it broadcasts against `like`."""
    return jnp.expand_dims(leading, range(leading.ndim, like.ndim))
