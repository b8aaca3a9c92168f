"""What each place can read of a state: numbers, nodes, and facts about them.

All of it follows from the kinds of the probes. No fact depends on how large a number or a graph is.
"""

import dataclasses
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from nge.algorithms import Algorithm
from nge.data import GraphBatch, aggregation, places
from nge.learner import PackedState
from nge.neural.heads.numbers import letter_bits
from nge.neural.relational.columns import Columns, read, side_by_side
from nge.probes import Categorical, Holds, Location, Probe, Text

Pairs = Sequence[tuple[Array, Array]]
"""Rows and columns, several of each on the last axis."""


class Reading(NamedTuple):
    """What the places of one kind read: numbers and nodes to give, and facts to decide by."""

    numbers: Columns
    nodes: Int[Array, "*places nodes"]
    facts: list[Bool[Array, "*places facts"]]


@dataclasses.dataclass(frozen=True)
class Readings:
    """Reads the inputs, the old state and, if there is one, a draft of the new state."""

    algorithm: Algorithm
    graph: GraphBatch
    inputs: PackedState
    states: Sequence[PackedState]

    @property
    def has_draft(self) -> bool:
        """Whether there is a second state."""
        return len(self.states) > 1

    def shape(self, on: Location) -> tuple[int, ...]:
        """The shape of a probe's value."""
        return places.mask(self.graph, on).shape

    @cached_property
    def chosen(self) -> Int[Array, "graphs chosen"]:
        """The nodes that a `OneNode` names, and the ends of each `OneEdge`."""
        return jnp.concatenate([self._all("node", "graph"), *self._chosen_ends], axis=-1)

    @cached_property
    def keys(self) -> Columns:
        """The latest numbers on nodes and, in an array, those that its pointers name."""
        own = self._numbers("node", self.states[-1], with_inputs=True)
        if self.algorithm.takes_graph:
            return own
        named = own.at(self._table("node", "node", self.states[-1], with_inputs=True))
        return Columns.joined(self.shape("node"), [own, named])

    @cached_property
    def edge_keys(self) -> Columns:
        """The latest numbers on edges."""
        return self._numbers("edge", self.states[-1], with_inputs=True)

    @cached_property
    def at_graphs(self) -> Reading:
        """The graph's own probes, and what lies at its chosen nodes and edges."""
        shape, edges = self.shape("graph"), self._all("edge", "graph")
        far = [self._at_own_nodes.at(self.chosen).far()]
        if not self.algorithm.takes_graph and not self.has_draft:  # Where a cursor may go next.
            far.append(self._at_own_nodes.at(self._beside(self.chosen, self.ends)).far())
        flat = self._all_numbers("edge").map(lambda x: x.reshape(self.graph.senders.size, -1))
        numbers = Columns.joined(shape, [self._all_numbers("graph"), flat.at(edges)])
        facts = [*numbers.facts(), self._flags("graph"), self.chosen < 0]
        facts.append(read(self._flags("node"), self.chosen))
        return Reading(Columns.joined(shape, [numbers, *far]), self._named, facts)

    def at_nodes(self, proposed: Int[Array, "graphs proposed"]) -> Reading:
        """A node's own probes, those at its pointers, and how it lies to the chosen nodes."""
        shape, pointers = self.shape("node"), self._all("node", "node")
        own, flags = jnp.arange(shape[0])[:, None], self._flags("node")
        named, chosen = self._spread(self._named), self._spread(self.chosen)
        parts = [self._at_own_nodes, self.at_graphs.numbers.map(self._spread)]
        facts = [flags, read(flags, pointers), own == named, own == self._spread(proposed)]
        facts += [pointers == own, _all_equal(pointers, named)]
        nodes = [own, pointers, read(pointers, pointers, -1), named]
        if self.algorithm.takes_graph:
            parts.append(self._weights_from_chosen())
            facts += self._about_neighbours(jnp.concatenate([flags, ~flags, own == chosen], -1))
        else:
            beside = self._beside(own, self._spread(self.ends))
            nodes.append(read(pointers, beside, -1))
            facts.append(read(flags, beside))
        facts.append(own < chosen)
        if self.algorithm.has_pairs:
            others = jnp.concatenate([own, chosen], axis=-1)
            pairs = [(own, others), (chosen, own)]
            parts.append(self._numbers_at(self._all_numbers("pair"), pairs))
            facts.append(self._at_pairs(self._flags("pair"), pairs))
        numbers = Columns.joined(shape, parts)
        return Reading(numbers, side_by_side(shape, nodes, jnp.int32), facts + numbers.facts())

    def at_edges(self) -> Reading:
        """An edge's own probes, and how its two ends lie to each other."""
        graph, shape = self.graph, self.shape("edge")
        senders, receivers = jnp.asarray(graph.senders), jnp.asarray(graph.receivers)[None]
        own, cells = self._all_numbers("edge"), jnp.arange(senders.size).reshape(*shape, 1)
        facts = [*own.facts(), self._flags("edge"), *self.between(senders, receivers)]
        facts.append(cells == self._spread(self._all("edge", "graph"), "edge"))
        tails, heads = (self._spread(each, "edge") for each in self._chosen_ends)
        facts.append((senders[..., None] == heads) & (receivers[..., None] == tails))
        ends = [self.keys.at(each[..., None]) for each in (senders, receivers)]
        return Reading(Columns.joined(shape, [own, *ends]), jnp.zeros((*shape, 0), int), facts)

    def at_pairs(self) -> Reading:
        """A pair's own probes, and those of the pairs that lead through a chosen node."""
        shape, old, flags = self.shape("pair"), self.old_pairs, self._flags("pair")
        rows, columns = jnp.arange(shape[0])[:, None, None], places.columns(self.graph)[..., None]
        pointers = self._table("node", "pair", self.states[0], with_inputs=True)
        chosen = self._spread(self.chosen, "pair")
        drafted = [self._table("node", "pair", draft) for draft in self.states[1:]]
        middles = side_by_side(shape, [chosen, *drafted], jnp.int32)
        others = [(columns, rows), *self.parts(rows, middles, columns)]

        near, far = [old], [self._numbers("pair", draft) for draft in self.states[1:]]
        far += [self._numbers_at(old, others), self.keys.at(rows), self.keys.at(columns)]
        facts = [flags, self._at_pairs(flags, others), *self.between_all()]
        if self.algorithm.takes_graph:
            weights, joined = self._edges_as_pairs()
            far.append(weights)
            facts.append(joined)
        else:
            down, right = np.array([(-1, 0), (0, -1), (-1, -1), (1, 0)]).T
            near.append(self._numbers_at(old, [(rows + down, columns + right)]))
            far.append(self.keys.at(columns - 1))
        numbers = Columns.joined(shape, [*near, *(each.far() for each in far)])
        facts += [*numbers.facts(), jnp.isinf(numbers.values)]
        nodes = [rows, columns, self._all("node", "pair"), chosen]
        nodes.append(self._at_pairs(pointers, others, -1))
        return Reading(numbers, side_by_side(shape, nodes, jnp.int32), facts)

    def between(self, one: Array, other: Array) -> list[Array]:
        """For two nodes: their order, how their numbers compare, and where their pointers lead."""
        one, other, pointers = one[..., None], other[..., None], self._all("node", "node")
        from_one, from_other = read(pointers, one), read(pointers, other)
        facts = [one == other, one < other, from_one == other, from_other == one]
        return [
            *facts,
            from_one == from_other,
            *self.keys.at(one).facts_against(self.keys.at(other)),
        ]

    def between_all(self) -> list[Array]:
        """`between`, for every pair."""
        columns = places.columns(self.graph)
        return self.between(jnp.arange(len(columns))[:, None], columns)

    def parts(self, row: Array, middle: Array, column: Array) -> Pairs:
        """The pairs that (i, j) falls into at k: (i, k), (k, j) and, in an array, (k + 1, j)."""
        after = [] if self.algorithm.takes_graph else [(middle + 1, column)]
        return [(row, middle), (middle, column), *after]

    def _at_pairs(self, table: Array, pairs: Pairs, missing: int = 0) -> Array:
        """For each node or pair, the values of some pairs of its graph, or `missing`."""
        row, column = _stacked(pairs)
        first, last = (jnp.expand_dims(x, range(1, row.ndim)) for x in self._spread(self.ends).T)
        exists = (jnp.minimum(row, column) >= first) & (jnp.maximum(row, column) <= last)
        cells = jnp.where(exists, row * table.shape[1] + column - first, -1)
        return read(table.reshape(table.shape[0] * table.shape[1], table.shape[2]), cells, missing)

    def _numbers_at(self, numbers: Columns, pairs: Pairs) -> Columns:
        count = _stacked(pairs)[0].shape[-1]
        return Columns(self._at_pairs(numbers.values, pairs), numbers.labels * count)

    @cached_property
    def old_pairs(self) -> Columns:
        """The numbers on pairs before the step."""
        return self._numbers("pair", self.states[0], with_inputs=True)

    @cached_property
    def _at_own_nodes(self) -> Columns:
        """In each state, a node's numbers and those of the nodes that it points at."""
        parts = [self._all_numbers("node")]
        for state in self.states:
            pointers = self._table("node", "node", state, with_inputs=True)
            parts.append(self._numbers("node", state, with_inputs=True).at(pointers))
        return Columns.joined(self.shape("node"), parts)

    @cached_property
    def _named(self) -> Int[Array, "graphs named"]:
        """The chosen nodes, their neighbours in an array, and where all those pointed."""
        nodes = [self.chosen]
        if not self.algorithm.takes_graph:
            nodes += [self._beside(self.chosen, self.ends), self.ends]
        direct = jnp.concatenate(nodes, axis=-1)
        pointers = self._table("node", "node", self.states[0], with_inputs=True)
        return jnp.concatenate([direct, read(pointers, direct, -1)], axis=-1)

    @cached_property
    def ends(self) -> Int[Array, "graphs 2"]:
        """Each graph's first and last node."""
        table = jnp.asarray(self.graph.nodes_of_graph)
        return jnp.stack([table[:, 0], table.max(axis=1)], axis=-1)

    @cached_property
    def _chosen_ends(self) -> list[Array]:
        """The senders and the receivers of the chosen edges, or -1."""
        return places.ends(self.graph, self._all("edge", "graph"))

    def _weights_from_chosen(self) -> Columns:
        """The numbers on the edge from each chosen node: the least of several, or infinity."""
        edges, chosen = self._all_numbers("edge"), self._spread(self.chosen, "edge")
        is_from = jnp.asarray(self.graph.senders)[..., None] == chosen
        negated = jnp.where(is_from[..., None], -edges.values[..., None, :], -jnp.inf)
        least = -aggregation.aggregate(self.graph, negated, "max")
        return Columns(least.reshape(len(least), -1), edges.labels * chosen.shape[-1])

    def _about_neighbours(self, flags: Array) -> list[Array]:
        """Whether an in-neighbour has each flag, and whether an out-neighbour has."""
        graph = self.graph
        senders, receivers = jnp.broadcast_arrays(graph.senders, jnp.asarray(graph.receivers)[None])
        is_real = (graph.edge_mask & (senders != receivers))[..., None]
        none = jnp.zeros_like(flags)
        return [
            none.at[to].max(flags[origin] & is_real)
            for origin, to in ((senders, receivers), (receivers, senders))
        ]

    def _edges_as_pairs(self) -> tuple[Columns, Array]:
        """The least numbers on the edges that join each pair, and whether any does."""
        graph, edges = self.graph, self._all_numbers("edge")
        least = places.least_of_edges(graph, edges.values.astype(jnp.float32))
        joined = (
            jnp.zeros(self.shape("pair"), bool).at[places.pair_of_edge(graph)].max(graph.edge_mask)
        )
        return Columns(least, edges.labels), joined[..., None]

    def _beside(self, nodes: Array, ends: Array) -> Array:
        """The indices before and after, or -1."""
        beside = jnp.concatenate([nodes - 1, nodes + 1], axis=-1)
        exists = (jnp.tile(nodes, 2) >= 0) & (beside >= ends[:, :1]) & (beside <= ends[:, 1:])
        return jnp.where(exists, beside, -1)

    def _spread(self, values: Array, on: Location = "node") -> Array:
        return places.spread(self.graph, values, on)

    def _probes(self, holds: Holds, on: Location, with_inputs: bool) -> dict[str, Probe]:
        probes = {**self.algorithm.inputs, **self.algorithm.hints}
        return {
            name: probe
            for name, probe in probes.items()
            if (probe.holds, probe.on) == (holds, on)
            and (with_inputs or name in self.algorithm.hints)
            and not getattr(probe, "unread", False)
        }

    def _table(
        self, holds: Holds, on: Location, state: PackedState, with_inputs: bool = False
    ) -> Array:
        values = self.inputs | state
        columns = [jnp.asarray(values[k])[..., None] for k in self._probes(holds, on, with_inputs)]
        return side_by_side(self.shape(on), columns, jnp.int32)

    def _numbers(self, on: Location, state: PackedState, with_inputs: bool = False) -> Columns:
        probes = self._probes("number", on, with_inputs)
        return Columns.of(self.shape(on), probes, self.inputs | state)

    def _all(self, holds: Holds, on: Location) -> Array:
        """The inputs of a kind, and its hints in each state."""
        tables = [self._table(holds, on, state, i == 0) for i, state in enumerate(self.states)]
        return jnp.concatenate(tables, axis=-1)

    def _all_numbers(self, on: Location) -> Columns:
        tables = [self._numbers(on, state, i == 0) for i, state in enumerate(self.states)]
        return Columns.joined(self.shape(on), tables)

    def _flags(self, on: Location) -> Bool[Array, "*places flags"]:
        """The masks, each class of a categorical, and the bits of a text's letters."""
        flags = [self._all("flag", on)]
        for i, state in enumerate(self.states):
            for name, probe in self._probes("class", on, i == 0).items():
                assert isinstance(probe, Categorical)
                flags.append(
                    (self.inputs | state)[name][..., None] == jnp.arange(probe.num_classes)
                )
        for name, probe in self._probes("number", on, True).items():
            if probe == Text():
                bits = letter_bits(self.inputs[name])
                flags += [each[..., None] for each in bits]
        return side_by_side(self.shape(on), flags, bool)


def _stacked(pairs: Pairs) -> list[Array]:
    """All the rows side by side, and all the columns."""
    whole = [jnp.broadcast_arrays(*pair) for pair in pairs]
    shape = jnp.broadcast_shapes(*(row.shape[:-1] for row, _ in whole))
    return [side_by_side(shape, side, jnp.int32) for side in zip(*whole, strict=True)]


def _all_equal(some: Array, others: Array) -> Array:
    """Whether each column of one table equals each of the other."""
    return (some[:, :, None] == others[:, None]).reshape(len(some), -1)
