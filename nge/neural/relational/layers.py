"""The layers of one round: from facts, through the processor and the whole graph, to logits."""

import functools
from collections.abc import Callable, Mapping, Sequence

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array

from nge.data import aggregation, places
from nge.neural.linear import product
from nge.neural.processors.protocol import Processed
from nge.neural.reach import MAX_NODES
from nge.neural.relational.columns import side_by_side
from nge.neural.relational.readings import Readings
from nge.probes import Location

WIDTH = 48
EDGE_WIDTH = 16
_ROW_SUMMARIES = 4
_MOST_PAIRS = 2**16  # A pair may have hundreds of facts, so more are encoded a few rows at a time.
_GAIN = 0.3  # Slows these layers, since the default learning rate suits far smaller ones.
_MARK_SCALE = 3.0  # A few marks must weigh as much as many facts.

Process = Callable[[Array, Array], Processed]
"""The shared processor, on encoded nodes and edges."""


class Layers:
    """A hidden vector for each place. Its weights are a task's own, but for those in `process`."""

    def __init__(
        self,
        readings: Readings,
        facts: Mapping[Location, Sequence[Array]],
        process: Process,
        processor_width: int,
    ) -> None:
        self._readings, self._facts = readings, facts
        graph = readings.graph
        of_graphs, for_nodes = jnp.split(self._encode("graph", 2 * WIDTH), 2, axis=-1)
        own = self._encode("node", WIDTH) + places.spread(graph, for_nodes, "node")
        if "pair" in facts:
            summaries = jax.nn.relu(self._encoded_pairs[..., :_ROW_SUMMARIES])
            is_real = places.mask(graph, "pair")[..., None]
            own += dense(jnp.where(is_real, summaries, 0).max(axis=1), WIDTH, "rows")
        own = jax.nn.relu(own)

        edges = self._encode("edge", processor_width + EDGE_WIDTH)
        for_processor, self._encoded_edges = jnp.split(edges, [processor_width], axis=-1)
        self.processed = process(dense(own, processor_width, "to_processor"), for_processor)
        local = own + jax.nn.relu(dense(_both(own, self.processed.nodes), WIDTH, "local"))

        pooled = jax.nn.relu(dense(local, WIDTH, "to_graph"))
        pooled = aggregation.pool(graph, pooled, "node", "max")
        self._graphs = jax.nn.relu(dense(pooled, WIDTH, "graph") + of_graphs)
        shared = dense(_both(pooled, self._graphs), WIDTH, "to_nodes")
        self._before_relu = dense(local, WIDTH, "node") + places.spread(graph, shared, "node")

    def show_choices(self, chosen: Sequence[Array]) -> None:
        """Marks the nodes that this round has chosen, for the logits that are still to come."""
        if chosen:
            named = places.spread(self._readings.graph, jnp.stack(chosen, axis=-1), "node")
            marks = (named == jnp.arange(len(named))[:, None]).astype(jnp.float32)
            self._before_relu += _MARK_SCALE * dense(marks, WIDTH, "marks")

    def logits(self, on: Location, size: int, name: str) -> Array:
        """So many for each place."""
        if on in ("edge", "pair"):
            return output(self._edges if on == "edge" else self._pairs, size, name)
        return output(self._graphs if on == "graph" else self._nodes, size, name)

    @property
    def _nodes(self) -> Array:
        return jax.nn.relu(self._before_relu)

    @functools.cached_property
    def _edges(self) -> Array:
        graph = self._readings.graph
        sent, received = jnp.split(dense(self._nodes, 2 * EDGE_WIDTH, "edge_ends"), 2, axis=-1)
        ends = aggregation.at_senders(graph, sent) + aggregation.at_receivers(graph, received)
        return jax.nn.relu(self._encoded_edges + ends)

    @functools.cached_property
    def _pairs(self) -> Array:
        own = self._encoded_pairs
        rows, columns = jnp.split(dense(self._nodes, 2 * own.shape[-1], "pair_ends"), 2, axis=-1)
        return jax.nn.relu(own + rows[:, None] + places.at_columns(self._readings.graph, columns))

    @functools.cached_property
    def _encoded_pairs(self) -> Array:
        if "pair" in self._facts:
            return self._encode("pair", 2 * EDGE_WIDTH)

        def encode(ends: tuple[Array, Array]) -> Array:
            """Only a pointer's search of all nodes needs these numbers, so they are few."""
            facts = side_by_side(ends[1].shape, self._readings.between(*ends), jnp.float32)
            return dense(facts, EDGE_WIDTH // 2, "encode_pair")

        columns = places.columns(self._readings.graph)
        pairs = jnp.arange(len(columns))[:, None], columns
        if columns.size <= _MOST_PAIRS:
            return encode(pairs)
        return jax.lax.map(encode, pairs, batch_size=MAX_NODES // columns.shape[1])

    def _encode(self, on: Location, size: int) -> Array:
        facts = [jnp.ones(1), *self._facts[on]]  # There may be no other.
        return dense(
            side_by_side(self._readings.shape(on), facts, jnp.float32), size, f"encode_{on}"
        )


def dense(inputs: Array, size: int, name: str) -> Array:
    """A linear layer."""
    init = hk.initializers.TruncatedNormal(max(inputs.shape[-1], 1) ** -0.5 / _GAIN)
    weights = hk.get_parameter(f"{name}_w", (inputs.shape[-1], size), init=init)
    bias = hk.get_parameter(f"{name}_b", (size,), init=jnp.zeros)
    return product(inputs, _GAIN * weights) + _GAIN * bias


def output(hidden: Array, size: int, name: str) -> Array:
    """A linear decoder, which starts at zero."""
    weights = hk.get_parameter(f"decode_{name}_w", (hidden.shape[-1], size), init=jnp.zeros)
    return product(hidden, weights) + hk.get_parameter(f"decode_{name}_b", (size,), init=jnp.zeros)


def _both(one: Array, other: Array) -> Array:
    return jnp.concatenate([one, other], axis=-1)
