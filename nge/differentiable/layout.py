"""Moves values between the caller's order of edges and a `Graph`'s."""

import functools
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from nge.graphs import Graph
from nge.graphs.labelled import LabelledGraph
from nge.learner import IMPOSSIBLE
from nge.probes import Location, Mask, Probe


class Layout:
    """A graph, and the caller's list of its edges. For an `nge.Graph` that is its own list.

    Attributes:
        senders, receivers: The ends of the listed edges.
        origins: For each of the graph's edges, its place in the list, or -1.
    """

    def __init__(self, labelled: LabelledGraph) -> None:
        self.labelled, self.graph = labelled, labelled.graph
        listed = labelled.listed_edges or (self.graph.senders, self.graph.receivers)
        self.senders, self.receivers = (np.asarray(each, np.int32) for each in listed)
        is_own = labelled.listed_edges is None
        self.origins = np.arange(self.graph.num_edges) if is_own else self.graph.origins

    def shape(self, probe: Probe) -> tuple[int, ...]:
        """The shape in which the caller gives a probe, or gets it."""
        return self.senders.shape if probe.on == "edge" else probe.shape(self.graph)

    def inward(self, probe: Probe, value: Any) -> Any:
        """A caller's value in the graph's order. What comes in numpy stays in numpy."""
        if probe.holds == "edge":
            return gather(self._directions[0], value, -1)
        return gather(value, self.origins, 0) if probe.on == "edge" else value

    def outward(self, probe: Probe, value: Any) -> Array:
        """A value in the caller's order. An undirected edge is marked if either direction is."""
        if probe.holds == "edge":
            return gather(self.origins.astype(np.int32), value, -1)
        if probe.on == "edge" and probe.holds == "flag":
            return functools.reduce(jnp.logical_or, self._both_ways(value, False))
        return self._both_ways(value, 0)[0] if probe.on == "edge" else value

    def outward_chances(self, probe: Probe, on: Location, flat: Array) -> Array:
        """Log chances in the caller's order. Those of an undirected edge are for either way."""
        if on == "edge":
            ways = self._both_ways(flat, IMPOSSIBLE)
            either: Any = dict(flag=jnp.maximum, node=jnp.logaddexp, edge=jnp.logaddexp)
            return functools.reduce(either[probe.holds], ways) if probe.holds in either else ways[0]
        size = self.graph.num_nodes
        value = flat.reshape(*Mask(on).shape(self.graph), *flat.shape[1:])
        return value[..., :size] if (probe.on, probe.holds) == ("pair", "node") else value

    def _both_ways(self, value: Array, fill: Any) -> list[Array]:
        """The listed edges' values; then, if they are undirected, those against their direction."""
        return [gather(value, each, fill) for each in self._directions]

    @functools.cached_property
    def _directions(self) -> Int[np.ndarray, "directions listed"]:
        (edges,) = (self.origins >= 0).nonzero()
        is_against = self.graph.senders[edges] != self.senders[self.origins[edges]]
        table = np.full((1 + is_against.any(), len(self.senders)), -1, np.int32)
        table[is_against.astype(int), self.origins[edges]] = edges
        return table


def count(graph: Graph, on: Location) -> int:
    """The number of a graph's places."""
    return dict(graph=1, node=graph.num_nodes, edge=graph.num_edges, pair=graph.num_nodes**2)[on]


def repeats(graph: Graph) -> Bool[np.ndarray, " edges"]:
    """True on each edge that is parallel to the one before it."""
    return (np.diff(graph.senders, prepend=-1) == 0) & (np.diff(graph.receivers, prepend=-1) == 0)


def gather(values: Any, indices: Any, fill: Any) -> Any:
    """`values[indices]`, and `fill` where an index is -1."""
    xp = np if isinstance(values, np.ndarray) and isinstance(indices, np.ndarray) else jnp
    filler = np.full((1, *values.shape[1:]), fill, values.dtype)
    return xp.take(xp.concatenate([filler, values]), indices + 1, axis=0, mode="clip")
