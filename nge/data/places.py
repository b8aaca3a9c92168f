"""Moves values between the graphs of a batch and any place of a probe, pairs included.

A value on pairs has the shape `[nodes, graph_nodes, ...]`. Its row is a packed node, and its
column an index within that node's graph.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, Shaped

from nge.data import GraphBatch, aggregation
from nge.probes import Location


def columns(graph: GraphBatch) -> Int[Array, "nodes graph_nodes"]:
    """The packed node of each pair's column, and -1 past the end of its graph."""
    return aggregation.take(graph.nodes_of_graph, graph.graph_of_node)


def at_columns(graph: GraphBatch, values: Shaped[Array, "nodes *f"]) -> Array:
    """Each pair's column's value, as `[nodes, graph_nodes, *f]`."""
    return aggregation.take(values, jnp.maximum(columns(graph), 0))


def at_row(graph: GraphBatch, pairs: Array, node: Int[Array, " graphs"]) -> Array:
    """For each node j, the value of the pair (k, j), where k is its graph's `node`."""
    row = jnp.maximum(spread(graph, node, "node"), 0)
    return jnp.asarray(pairs)[row, positions(graph)]


def at_column(graph: GraphBatch, pairs: Array, node: Int[Array, " graphs"]) -> Array:
    """For each node i, the value of the pair (i, k), where k is its graph's `node`."""
    column = jnp.maximum(spread(graph, node, "node") - first_nodes(graph), 0)
    return jnp.asarray(pairs)[jnp.arange(len(column)), column]


def positions(graph: GraphBatch) -> Int[Array, " nodes"]:
    """Each node's index in its own graph."""
    return jnp.where(graph.node_mask, jnp.arange(len(graph.node_mask)) - first_nodes(graph), 0)


def first_nodes(graph: GraphBatch) -> Int[Array, " nodes"]:
    """The first node of each node's graph. A packed node less this is its index in its graph."""
    return aggregation.take(graph.nodes_of_graph[:, 0], graph.graph_of_node)


def ends(graph: GraphBatch, edges: Int[Array, "*shape"]) -> list[Array]:
    """The senders and the receivers of some edges, and -1 for no edge."""
    slot, row = jnp.divmod(edges, len(graph.receivers))
    both = jnp.asarray(graph.senders)[slot, row], jnp.asarray(graph.receivers)[row]
    return [jnp.where(edges < 0, -1, end) for end in both]


def least_of_edges(graph: GraphBatch, values: Shaped[Array, "slots rows features"]) -> Array:
    """For each pair, the least values on the edges that join it, and infinity if none does."""
    values = jnp.where(graph.edge_mask[..., None], values, jnp.inf)
    empty = jnp.full((*columns(graph).shape, values.shape[-1]), jnp.inf, values.dtype)
    return empty.at[pair_of_edge(graph)].min(values)


def pair_of_edge(graph: GraphBatch) -> tuple[Array, Array]:
    """An index into a value on pairs: each edge's sender's row, and its receiver's column."""
    return jnp.asarray(graph.senders), aggregation.at_receivers(graph, positions(graph))


def mask(graph: GraphBatch, on: Location) -> Array:
    """True on the places that are not padding."""
    if on == "pair":
        return (columns(graph) >= 0) & graph.node_mask[:, None]
    return aggregation.mask(graph, on)


def spread(graph: GraphBatch, values: Shaped[Array, "graphs *f"], on: Location) -> Array:
    """Copies each graph's value to its places, in a shape that broadcasts over them."""
    if on == "pair":
        return aggregation.spread(graph, values, "node")[:, None]
    return aggregation.spread(graph, values, on)


def largest(graph: GraphBatch, values: Array, on: Location) -> Shaped[Array, " graphs"]:
    """Each graph's greatest value, of values that are not negative."""
    if on == "pair":
        values, on = jnp.where(mask(graph, on), values, 0).max(axis=1), "node"
    return aggregation.pool(graph, values, on, "max")


def anywhere(graph: GraphBatch, flags: Array, on: Location) -> Bool[Array, " graphs"]:
    """Tells which graphs have a flag set."""
    return largest(graph, flags.astype(jnp.int32), on) > 0
