"""Searches: the first candidate, in some order, that the network finds eligible."""

import dataclasses
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Shaped

from nge.data import GraphBatch, aggregation, places
from nge.learner import IMPOSSIBLE
from nge.neural.relational.columns import Label, finite, side_by_side
from nge.neural.relational.layers import Layers, output
from nge.neural.relational.options import Options
from nge.neural.relational.readings import Readings

_KEY_SCALE = 30.0


@dataclasses.dataclass(frozen=True)
class Row:
    """Candidates that lie along the last axis but one."""

    is_real: Bool[Array, "*places candidates"]

    def least(self, values: Array, fill: Any) -> Array:
        return jnp.where(self.is_real[..., None], values, fill).min(axis=-2)

    def total(self, values: Array) -> Array:
        return jnp.where(self.is_real[..., None], values, 0).sum(axis=-2)

    def spread(self, values: Array) -> Array:
        return values[..., None, :]


@dataclasses.dataclass(frozen=True)
class InEdges:
    """Candidates that are each node's in-edges, of which it has at least its self-loop."""

    graph: GraphBatch

    def least(self, values: Array, fill: Any) -> Array:
        return -aggregation.aggregate(self.graph, -values, "max")

    def total(self, values: Array) -> Array:
        return aggregation.aggregate(self.graph, values, "sum")

    def spread(self, values: Array) -> Array:
        return aggregation.at_receivers(self.graph, values)


def searches(name: str, probe: Any, readings: Readings, layers: Layers) -> list[Options]:
    """The searches that could give a probe's value."""
    graph, eligible = readings.graph, f"{name}_eligible"
    if probe.holds == "edge":
        return [_for_edge(name, readings, layers.logits("edge", 1, eligible))]
    keys, edge_keys = readings.keys.values, readings.edge_keys.values
    if probe.holds == "number":
        unit = Label.of(name, probe).unit
        keys, edge_keys = readings.keys.in_unit(unit), readings.edge_keys.in_unit(unit)

    scope: Row | InEdges
    none = jnp.arange(len(graph.node_mask), dtype=jnp.int32)[:, None]
    if probe.on == "graph":
        nodes, none = jnp.asarray(graph.nodes_of_graph), jnp.full(1, -1, jnp.int32)
        scope, keys, logits = (
            Row(nodes >= 0),
            keys[nodes],
            layers.logits("node", 1, eligible)[nodes],
        )
    elif probe.ranges_over_pairs:
        # A search of all nodes is dear, so a round that has a draft to copy makes none.
        if probe.holds == "number" or readings.has_draft:
            return []
        if probe.on == "pair":
            return [_for_middle(name, readings, none)]
        nodes = places.columns(graph)
        scope, keys, logits = Row(nodes >= 0), keys[nodes], layers.logits("pair", 1, eligible)
    elif probe.on == "node":
        nodes = jnp.asarray(graph.senders)
        keys = jnp.concatenate([keys[nodes], edge_keys], axis=-1)
        scope, logits = InEdges(graph), layers.logits("edge", 1, eligible)
    else:
        return []

    if probe.holds == "node":
        return [_for_index(name, scope, logits, keys, nodes, none)]
    if not keys.shape[-1]:
        return []
    infinities = jnp.repeat(jnp.array([jnp.inf, -jnp.inf], jnp.float32), keys.shape[-1])
    return [search(scope, logits, _both_ways(keys), jnp.tile(keys, 2), infinities)]


def search(
    scope: Row | InEdges,
    eligible: Float[Array, "*candidates 1"],
    keys: Float[Array, "*candidates orders"],
    values: Shaped[Array, "*candidates #orders"],
    none: Array,
    last_is_learned: bool = False,
) -> Options:
    """In each order, the value of the first eligible candidate, or `none`. Low values win ties.

    That is right if the true candidate is eligible and none ahead of it is. The loss asks just
    that of the logits `eligible`, so they need no finer margins in a larger graph. In a learned
    order, a candidate may instead fall behind, and the difference of the keys is a logit for that.
    """
    is_whole = jnp.issubdtype(values.dtype, jnp.integer)
    beyond = jnp.iinfo(values.dtype).max if is_whole else jnp.inf
    fixed, is_eligible = aggregation.stored(jax.lax.stop_gradient(keys)), eligible > 0
    first = scope.least(jnp.where(is_eligible, fixed, jnp.inf), jnp.inf)
    is_first = is_eligible & (fixed <= scope.spread(first))
    found = scope.least(jnp.where(is_first, values, beyond), beyond)
    is_empty = scope.least((~is_eligible).astype(jnp.int32), 1) > 0

    def log_chances(truth: Array) -> Array:
        wanted = scope.spread(truth[..., None])
        is_true = values == wanted
        doubt = scope.least(jnp.where(is_true, -eligible, -IMPOSSIBLE), -IMPOSSIBLE)
        is_absent = doubt >= -IMPOSSIBLE
        true_key = scope.spread(scope.least(jnp.where(is_true, fixed, jnp.inf), jnp.inf))
        is_ahead = (fixed < true_key) | ((fixed == true_key) & (values < wanted))
        lead = jnp.where(is_ahead | scope.spread(is_absent), jnp.inf, -jnp.inf)
        if last_is_learned:
            learned = keys[..., -1:]
            margin = scope.spread(scope.least(jnp.where(is_true, learned, 1e30), 1e30)) - learned
            lead = jnp.concatenate([lead[..., :-1], margin], axis=-1)
        rivals = scope.total(jnp.where(is_true, 0, jax.nn.softplus(jnp.minimum(eligible, lead))))
        is_none = is_absent & (truth[..., None] == none)
        return -rivals - jnp.where(is_none, 0, jax.nn.softplus(doubt))

    return Options(jnp.where(is_empty, none, found), log_chances)


def _for_index(
    name: str, scope: Row | InEdges, eligible: Array, numbers: Array, indices: Array, none: Array
) -> Options:
    """Goes by rising and by falling index, by each number likewise, and by a learned sum."""
    keys = _both_ways(jnp.concatenate([indices[..., None].astype(jnp.float32), numbers], axis=-1))
    if has_sum := numbers.shape[-1] > 1:
        keys = jnp.concatenate([keys, _learned_keys(name, numbers, 1)], axis=-1)
    return search(scope, eligible, keys, indices[..., None], none, has_sum)


def _for_edge(name: str, readings: Readings, eligible: Array) -> Options:
    """Numbers the edges in their graph's own order, which is the one that breaks ties."""
    cells, num_cells = jnp.asarray(readings.graph.edges_of_graph), readings.graph.senders.size
    eligible, keys = (
        each.reshape(num_cells, each.shape[-1])[cells]
        for each in (eligible, readings.edge_keys.values)
    )
    indices = jnp.broadcast_to(jnp.arange(cells.shape[1], dtype=jnp.int32), cells.shape)
    found = _for_index(name, Row(cells >= 0), eligible, keys, indices, jnp.full(1, -1, jnp.int32))

    def log_chances(truth: Array) -> Array:
        return found.log_chances(jnp.where(truth < 0, -1, (cells == truth[:, None]).argmax(-1)))

    chosen = jnp.take_along_axis(cells, found.values, axis=1)
    return Options(jnp.where(found.values < 0, -1, chosen), log_chances)


def _for_middle(name: str, readings: Readings, rows: Array) -> Options:
    """For each pair (i, j), goes through the k by a learned sum over the pairs that k makes of it.

    Eligibility is such a sum too, so each triple has just two numbers.
    """
    graph, columns = readings.graph, places.columns(readings.graph)
    numbers = jnp.concatenate([readings.old_pairs.values, readings.keys.values[columns]], axis=-1)
    facts = side_by_side(columns.shape, [jnp.isinf(numbers), *readings.between_all()], jnp.float32)
    num_parts = len(readings.parts(rows, columns, columns))
    terms = [output(facts, num_parts, f"{name}_eligible"), _learned_keys(name, numbers, num_parts)]
    first, *onward = jnp.unstack(jnp.stack(terms, axis=-1), axis=-2)
    total = first[:, None]
    for shift, part in enumerate(onward):
        total += jnp.roll(places.at_columns(graph, part), -shift, axis=1).swapaxes(1, 2)
    middles = columns[:, None]
    eligible, keys = jnp.split(total, 2, axis=-1)
    return search(Row(middles >= 0), eligible, keys, middles[..., None], rows[..., None], True)


def _learned_keys(name: str, numbers: Array, size: int) -> Array:
    weights = hk.get_parameter(f"keys_{name}", (numbers.shape[-1], size), init=jnp.zeros)
    return _KEY_SCALE * finite(numbers) @ weights


def _both_ways(keys: Array) -> Array:
    return jnp.concatenate([keys, -keys], axis=-1)
