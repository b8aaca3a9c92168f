"""What a network is shown of a task whose steps reach past a node's neighbours.

A processor passes messages along edges alone. So here each place is given its position, and the
features of whatever a pointer, a chosen node or a chosen edge names.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.algorithms import Algorithm
from nge.data import GraphBatch, places
from nge.errors import Error
from nge.learner import PackedState
from nge.neural.linear import EncodedEdges, Feature, Readout, stack_features
from nge.probes import Holds, Location, Probe

MAX_NODES = 1024
"""For a network that scores every pair of nodes."""
MAX_NODES_WITH_PAIR_POINTERS = 128
"""For one that scores every triple."""
_EDGE_COMPARISONS = 8


def is_needed(algorithm: Algorithm) -> bool:
    """Whether a task has no graph, or has pairs, a pointer to any node or a chosen edge."""
    return not algorithm.takes_graph or any(
        probe.ranges_over_pairs or probe.holds == "edge" for probe in algorithm.probes.values()
    )


def check_size(algorithm: Algorithm, num_nodes: int) -> None:
    """Refuses a graph whose pairs or triples would not fit in memory."""
    for name, probe in algorithm.predicted.items():
        is_cubic = (probe.holds, probe.on) == ("node", "pair")
        limit = MAX_NODES_WITH_PAIR_POINTERS if is_cubic else MAX_NODES
        if probe.ranges_over_pairs and num_nodes > limit:
            raise Error(
                f"A network scores every {'triple' if is_cubic else 'pair'} of nodes to predict "
                f"{name}, so it runs {algorithm.name} on at most {limit:,} nodes."
            )


@dataclasses.dataclass(frozen=True)
class View:
    """The features that the probes have at their own places, and the nodes and edges they name."""

    algorithm: Algorithm
    graph: GraphBatch
    of_nodes: Float[Array, "nodes features"]
    of_edges: Float[Array, "slots rows features"]
    of_pairs: Float[Array, "nodes graph_nodes features"]
    pointers: Sequence[Array]
    pair_pointers: Sequence[Array]
    chosen_nodes: Sequence[Array]
    chosen_edges: Sequence[Array]

    @classmethod
    def of(
        cls, algorithm: Algorithm, graph: GraphBatch, features: list[Feature], values: PackedState
    ) -> "View":
        """The view of the inputs and hints in `values`, whose heads gave the `features`."""
        check_size(algorithm, graph.nodes_of_graph.shape[1])

        probes = {**algorithm.inputs, **algorithm.hints}
        read = {k: probe for k, probe in probes.items() if not getattr(probe, "unread", False)}

        def named(holds: Holds, on: Location) -> list[Array]:
            return [jnp.asarray(values[name]) for name in _names(read, holds, on)]

        local = [each for each in features if each[0] != "pair"]
        nodes, edges = stack_features(graph, [*local, *_order(graph)])
        shape = places.columns(graph).shape
        pairs = [value[..., None] for on, value in features if on == "pair"]
        return cls(
            algorithm,
            graph,
            nodes,
            jnp.moveaxis(edges, 0, -1),
            _join(shape, [jnp.zeros((*shape, 0)), *pairs]),
            pointers=named("node", "node"),
            pair_pointers=named("node", "pair"),
            chosen_nodes=named("node", "graph"),
            chosen_edges=named("edge", "graph"),
        )

    @property
    def choices(self) -> list[str]:
        """The hints and outputs that name one node or one edge."""
        probes = self.algorithm.predicted
        return _names(probes, "node", "graph") + _names(probes, "edge", "graph")

    def readout(self, first: Readout, chosen: PackedState) -> Readout:
        """The decoders of all else, which also see what this step has `chosen`."""
        probes, width = self.algorithm.predicted, first.latent.shape[-1]
        nodes = [chosen[name] for name in _names(probes, "node", "graph")]
        edges = [chosen[name] for name in _names(probes, "edge", "graph")]
        view = dataclasses.replace(
            self,
            chosen_nodes=[*self.chosen_nodes, *nodes],
            chosen_edges=[*self.chosen_edges, *edges],
        )
        parts: dict[str, Any] = {}
        if chosen:
            parts.update(encoded=hk.Linear(width, name="encode_choices")(view.nodes(width)))
        if edges:
            parts.update(edges=EncodedEdges.of(view.edges(), width, "encode_edge_choices"))
        if self.algorithm.predicts_pairs:
            parts.update(pair_features=view.pairs(), suggestions=view.suggestions())
        return dataclasses.replace(first, **parts)

    def nodes(self, width: int) -> Float[Array, "nodes features"]:
        """Each node's features and those it can look up, with a ReLU layer to compare them."""
        graph, own = self.graph, self.of_nodes
        parts = [own, *(own[pointer] for pointer in self.pointers)]
        ends = [end for edge in self.chosen_edges for end in places.ends(graph, edge)]
        for edge in self.chosen_edges:
            parts.append(self._if_any(edge, self.of_edges[jnp.divmod(edge, len(graph.receivers))]))
        for node in [*self.chosen_nodes, *ends]:
            named, each = places.spread(graph, node, "node"), jnp.arange(len(own))
            parts += [self._if_any(node, own[node]), (named == each)[:, None]]
            for pointer in self.pointers:
                parts.append(_how_joined(pointer, named, each) & (named >= 0)[:, None])
        if self.algorithm.has_pairs:
            parts += [*self._pooled_pairs(), *(x for each in self._by_chosen() for x in each)]
        nodes = _join(own.shape[:1], parts)
        return jnp.concatenate([nodes, jax.nn.relu(hk.Linear(width, name="compare")(nodes))], -1)

    def edges(self) -> Float[Array, "features slots rows"]:
        """Each edge's features and how it lies to what is named, with a ReLU layer to compare."""
        graph, parts = self.graph, [self.of_edges]
        senders, receivers = jnp.asarray(graph.senders), jnp.asarray(graph.receivers)[None]
        for pointer in self.pointers:
            parts.append(_how_joined(pointer, senders, receivers))
        for edge in self.chosen_edges:
            tail, head = (places.spread(graph, end, "edge") for end in places.ends(graph, edge))
            along = (senders == tail) & (receivers == head)
            against = (senders == head) & (receivers == tail)
            parts.append(jnp.stack([along, against], axis=-1))
        if self.algorithm.has_pairs:
            parts.append(self.of_pairs[places.pair_of_edge(self.graph)])
        edges = _join(senders.shape, parts)
        seen = _join(senders.shape, [edges, self.of_nodes[senders], self.of_nodes[receivers]])
        compared = jax.nn.relu(hk.Linear(_EDGE_COMPARISONS, name="compare_edges")(seen))
        return jnp.moveaxis(jnp.concatenate([edges, compared], -1), -1, 0)

    def pairs(self) -> Float[Array, "nodes graph_nodes features"]:
        """Each pair's features, its order, its edge, and how it lies to what is named."""
        graph, columns = self.graph, places.columns(self.graph)
        rows = jnp.arange(len(columns))[:, None]
        flags = [columns == rows, columns < rows, columns == rows - 1, columns == rows + 1]
        parts = [self.of_pairs, jnp.stack(flags, -1)]
        parts += [_how_joined(pointer, rows, columns) for pointer in self.pointers]
        for to_chosen, from_chosen in self._by_chosen():
            parts += [to_chosen[:, None], places.at_columns(graph, from_chosen)]
        if self.algorithm.takes_graph:
            parts.append(self._edges_as_pairs())
        return _join(columns.shape, parts)

    def suggestions(self) -> list[Array]:
        """For (i, j): i, j, each chosen node k, and each pointer at (i, j), (i, k) and (k, j)."""
        graph = self.graph
        nodes = [
            jnp.arange(len(self.of_nodes))[:, None],
            places.columns(graph),
            *self.pair_pointers,
        ]
        for k in self.chosen_nodes:
            nodes.append(places.spread(graph, k, "pair"))
            for pointer in self.pair_pointers:
                nodes.append(places.at_column(graph, pointer, k)[:, None])
                nodes.append(places.at_columns(graph, places.at_row(graph, pointer, k)))
        return nodes

    def _by_chosen(self) -> list[list[Array]]:
        """For each chosen node k, the features of the pairs (i, k) and (k, i) at every node i."""
        graph, found = self.graph, []
        for k in self.chosen_nodes:
            exists = places.spread(graph, k >= 0, "node")[:, None]
            found.append(
                [exists * at(graph, self.of_pairs, k) for at in (places.at_column, places.at_row)]
            )
        return found

    def _pooled_pairs(self) -> list[Array]:
        """Each node's pair with itself, and the extremes of its row and of its column."""
        graph, pairs, position = self.graph, self.of_pairs, places.positions(self.graph)
        transposed = pairs[jnp.maximum(places.columns(graph), 0), position[:, None]]
        is_real = (places.columns(graph) >= 0)[..., None]
        both = jnp.concatenate([pairs, transposed], -1)
        extremes = jnp.where(is_real, jnp.concatenate([both, -both], -1), -jnp.inf).max(axis=1)
        return [pairs[jnp.arange(len(pairs)), position], extremes]

    def _edges_as_pairs(self) -> Array:
        """Whether an edge joins a pair, and its features: of parallel edges, the least."""
        features = _join(self.graph.senders.shape, [jnp.ones(1), self.of_edges])
        return jnp.nan_to_num(places.least_of_edges(self.graph, features), posinf=0)

    def _if_any(self, chosen: Array, features: Float[Array, "graphs features"]) -> Array:
        """The features at every node, or zeros in a graph that has chosen none."""
        return places.spread(self.graph, jnp.where(chosen[:, None] < 0, 0, features), "node")


def _names(probes: Mapping[str, Probe], holds: Holds, on: Location) -> list[str]:
    return [name for name, probe in probes.items() if (probe.holds, probe.on) == (holds, on)]


def _order(graph: GraphBatch) -> list[Feature]:
    """Each node's position from 0 to 1, the first and the last node, and each edge's direction."""
    position = places.positions(graph)
    last = places.spread(graph, places.largest(graph, position, "node"), "node")
    return [
        ("node", position / jnp.maximum(last, 1)),
        ("node", position == 0),
        ("node", position == last),
        ("edge", jnp.asarray(graph.senders) < graph.receivers),
    ]


def _how_joined(pointer: Array, one: Array, other: Array) -> Array:
    """For two nodes: whether either points at the other, and whether both point at one node."""
    flags = pointer[one] == other, pointer[other] == one, pointer[one] == pointer[other]
    return jnp.stack(flags, axis=-1)


def _join(shape: tuple[int, ...], parts: Sequence[Array]) -> Array:
    """Features side by side, each broadcast over the places of `shape`."""
    whole = [jnp.broadcast_to(part, (*shape, part.shape[-1])) for part in parts]
    return jnp.concatenate(whole, axis=-1, dtype=jnp.float32)
