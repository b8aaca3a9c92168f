"""The back end that runs a program on a padded batch, in JAX."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from nge.algorithms import Algorithm
from nge.data import GraphBatch, Problem
from nge.errors import Error
from nge.learner import PackedState, Prediction
from nge.probes import Probe
from nge.rules.interpreter import Array, Frame, Graphs, Interpreter
from nge.rules.program import STOP, Program, Rule

REDUCTIONS: dict[str, Any] = dict(
    min=(jnp.minimum, jnp.min), max=(jnp.maximum, jnp.max), add=(jnp.add, jnp.sum)
)


class Batch(Graphs):
    """A `GraphBatch`, with its table of edges read row by row, which is their true order."""

    xp = jnp

    def __init__(self, batch: GraphBatch) -> None:
        batch = jax.tree.map(jnp.asarray, batch)
        self._batch, (self._slots, self._rows) = batch, batch.senders.shape
        self._width, num_nodes = batch.nodes_of_graph.shape[1], len(batch.node_mask)
        self._nodes = jnp.arange(num_nodes, dtype=jnp.int32)
        self._edges = jnp.arange(batch.senders.size, dtype=jnp.int32)
        self._even_owners: list[Array] = []  # Those that have `_width` candidates each.
        self._real_edges = batch.edge_mask.T.ravel()
        self.first_node = jnp.maximum(batch.nodes_of_graph[:, 0], 0)
        self.sizes = (batch.nodes_of_graph >= 0).sum(axis=1, dtype=jnp.int32)
        self.graph_of_node, self.first_pair = batch.graph_of_node, self._nodes * self._width
        self.senders = batch.senders.T.ravel()
        self.receivers = jnp.repeat(batch.receivers, self._slots)
        senders = jnp.where(self._real_edges, self.senders, num_nodes)
        self.edge_keys = self.edge_key(senders, self.receivers)
        links = (self._real_edges & (self.senders != self.receivers)).astype(float)
        self.in_degrees = jnp.zeros(num_nodes).at[self.receivers].add(links)
        self.out_degrees = jnp.zeros(num_nodes).at[self.senders].add(links)

    def whole(self) -> Frame:
        return Frame(jnp.arange(len(self.sizes), dtype=jnp.int32))

    def candidates(self, frame: Frame, scope: str) -> tuple[Array, Array, Array]:
        if scope != "nodes":
            owners = self.senders if scope == "out_edges" else self.receivers
            owners = self.take(self.graph_of_node, owners) if scope == "edges" else owners
            return owners, self._edges, self._real_edges
        if frame.parent is None:
            return self.graph_of_node, self._nodes, self._batch.node_mask
        nodes = self.take(self._batch.nodes_of_graph, frame.graphs).ravel()
        owners = jnp.repeat(jnp.arange(len(frame.graphs), dtype=jnp.int32), self._width)
        self._even_owners.append(owners)
        return owners, jnp.maximum(nodes, 0), (nodes >= 0) & self.take(frame.real, owners)

    def reduce(self, how: str, values: Array, empty: Any, frame: Frame) -> Array:
        assert frame.parent is not None
        count, owners, (of_two, of_all) = len(frame.parent.graphs), frame.owners, REDUCTIONS[how]
        if count == 1 or (frame.scope == "nodes" and frame.parent.parent):
            return of_all(values.reshape(count, -1), axis=1)
        if frame.scope in ("in_edges", "edges"):  # A row has one owner, and so needs one scatter.
            slots = jnp.unstack(values.reshape(self._rows, self._slots), axis=1)
            values = functools.reduce(of_two, slots)
            owners = owners[:: self._slots]
        result = jnp.full(count, empty, values.dtype).at[owners]
        return getattr(result, how)(values, mode="promise_in_bounds")

    def take(self, values: Array, indices: Array) -> Array:
        # XLA does not see that these gathers do nothing.
        if indices is self._nodes or indices is self._edges:
            return values
        if values is self._nodes:
            return indices
        if len(values) == 1:
            return jnp.broadcast_to(values, (len(indices), *values.shape[1:]))
        if any(indices is each for each in self._even_owners):
            return jnp.repeat(values, self._width, axis=0)
        return values.at[indices].get(mode="clip", wrap_negative_indices=False)

    def as_computed(self, op: str, value: Array) -> Array:
        return unmerged(op, value)

    def flat(self, probe: Probe, packed: Array) -> Array:
        """A packed value as terms read it."""
        packed = jnp.asarray(packed)
        if packed.dtype == jnp.float32:
            raise Error(
                "These numbers have been cut to float32, and rules are exact only in float64. "
                "Put the calls that take them inside `with model.numerics():`."
            )
        if probe.holds == "edge":
            slot, row = jnp.divmod(packed, self._rows)
            packed = jnp.where(packed < 0, packed, row * self._slots + slot)
        return (packed.T if probe.on == "edge" else packed).ravel()

    def packed(self, probe: Probe, flat: Array) -> Array:
        """The inverse of `flat`."""
        if probe.holds == "edge":
            row, slot = jnp.divmod(flat, self._slots)
            flat = jnp.where(flat < 0, flat, slot * self._rows + row)
        if probe.on == "edge":
            return flat.reshape(self._rows, self._slots).T
        return flat.reshape(-1, self._width) if probe.on == "pair" else flat


def stepper(program: Program, algorithm: Algorithm, problem: Problem) -> Callable[..., Prediction]:
    """The program's step on one problem."""
    batch, probes = Batch(problem.graph), {**algorithm.inputs, **algorithm.predicted}

    def flat(values: Mapping[str, Array]) -> dict[str, Array]:
        return {name: batch.flat(probes[name], value) for name, value in values.items()}

    # An output that is no hint starts every step blank, as it does in a trace.
    fixed = flat(problem.inputs | problem.initial_state) | {STOP: jnp.zeros(len(batch.sizes), bool)}

    def step(state: PackedState, latent: None = None) -> Prediction:
        new = take_step(program, batch, fixed | flat({k: state[k] for k in algorithm.hints}))
        state = {k: batch.packed(probe, new[k]) for k, probe in algorithm.predicted.items()}
        return Prediction(state, None, jnp.where(new[STOP], 1.0, -1.0))

    return step


def take_step(program: Program, graphs: Graphs, old: Mapping[str, Array]) -> dict[str, Array]:
    """The hints, the outputs and `STOP` after a step, given them and the inputs before it."""
    new = apply_rules((*program.hints, program.stop), graphs, old)
    stop, whole = new[STOP], graphs.whole()
    if program.outputs:
        blank = {rule.name: old[rule.name] for rule in program.outputs if not rule.is_temporary}
        is_due = stop.any() | (not program.stop_discards)
        new |= jax.lax.cond(
            is_due, lambda: apply_rules(program.outputs, graphs, old), lambda: blank
        )
    for rules, kept_if in ((program.hints, stop), (program.outputs, ~stop)):
        for rule in (each for each in rules if program.stop_discards and not each.is_temporary):
            is_kept = graphs.take(kept_if, graphs.places(whole, rule.on).graphs)
            new[rule.name] = jnp.where(is_kept, old[rule.name], new[rule.name])
    return new


def unmerged(op: str, value: Array) -> Array:
    """A constant or a result, in a form that XLA cannot merge with the next operation."""
    if op == "number":  # Or x / 3 would become x * (1 / 3), and x + 1 + 1 become x + 2.
        return jax.lax.optimization_barrier(value)
    if op in ("multiply", "divide"):  # Or a * b + c would round once, and numpy twice.
        return jnp.where(jnp.isnan(value), jnp.nan, value)
    return value


def apply_rules(
    rules: Sequence[Rule], graphs: Graphs, old: Mapping[str, Array]
) -> dict[str, Array]:
    """What some rules give, each reading the results of those before it."""
    interpreter, whole = Interpreter(graphs, old, {}), graphs.whole()
    for rule in rules:
        places = graphs.places(whole, rule.on)
        value = interpreter.apply(rule, places)
        if places.real is not None:
            value = jnp.where(places.real, value, interpreter(rule.own, places))
        interpreter.new[rule.name] = value
    return {rule.name: interpreter.new[rule.name] for rule in rules if not rule.is_temporary}
