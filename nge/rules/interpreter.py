"""Evaluates terms at many places at once. The search does so in numpy, and a rollout in JAX."""

import abc
import dataclasses
import math
from collections.abc import Mapping
from typing import Any

from nge.rules.operations import NONE, OPERATIONS
from nge.rules.program import Rule
from nge.rules.terms import (
    CHOICES,
    RECEIVER,
    SCOPES,
    SENDER,
    TRUE,
    Term,
    free_variables,
    term as make_term,
)

Array = Any

_FAR = 2**31 - 1


@dataclasses.dataclass(eq=False)
class Frame:
    """Some places, or the candidates of some places: a row for each, with its variables' values.

    Attributes:
        graphs: Each row's graph.
        real: False on padding, if there is any.
        parent: The frame that this one was expanded from. It has fewer variables and fewer rows.
        owners: Each row's row in the parent.
    """

    graphs: Array
    variables: Mapping[str, Array] = dataclasses.field(default_factory=dict)
    real: Array | None = None
    parent: "Frame | None" = None
    owners: Array = None
    scope: str | None = None
    children: dict[tuple[str, str], "Frame"] = dataclasses.field(default_factory=dict)


class Graphs(abc.ABC):
    """Many graphs side by side, with their nodes and edges numbered through.

    Attributes:
        xp: numpy or `jax.numpy`.
        first_node, sizes: For each graph.
        first_pair: For each node, the position of its row among the pairs.
        edge_keys: Each edge's `edge_key`, which never falls from one edge to the next.
    """

    xp: Any
    first_node: Array
    sizes: Array
    graph_of_node: Array
    first_pair: Array
    senders: Array
    receivers: Array
    edge_keys: Array
    in_degrees: Array
    out_degrees: Array

    @abc.abstractmethod
    def whole(self) -> Frame:
        """The frame of all the graphs."""

    @abc.abstractmethod
    def candidates(self, frame: Frame, scope: str) -> tuple[Array, Array, Array | None]:
        """For each candidate of a frame's rows: its owner, its node or edge, and if it is real."""

    @abc.abstractmethod
    def reduce(self, how: str, values: Array, empty: Any, frame: Frame) -> Array:
        """The "min", "max" or "add" of the values on each owner's rows."""

    def best(self, how: str, values: Array, met: Array, frame: Frame) -> Array:
        """The "min" or "max" of each owner's values that are met and not missing, or NaN."""
        xp, empty = self.xp, math.inf if how == "min" else -math.inf
        met = met & ~xp.isnan(values)
        best = self.reduce(how, xp.where(met, values, empty), empty, frame)
        return xp.where(self.reduce("max", met.astype("int32"), 0, frame) > 0, best, xp.nan)

    def take(self, values: Array, indices: Array) -> Array:
        """`values[indices]`, for indices that are not negative."""
        return values[indices]

    def choose(self, values: Array, rows: Array, frame: Frame) -> Array:
        """For each owner, the value on one of its own rows. For another's row, it is any value."""
        return self.take(values, rows)

    def row_numbers(self, frame: Frame) -> Array:
        """0, 1, 2 and so on, for a frame's rows."""
        return self.xp.arange(len(frame.graphs), dtype="int32")

    def operate(self, op: str, *operands: Array) -> Array:
        """The result of one of `OPERATIONS`."""
        return OPERATIONS[op].apply(self.xp, *operands)

    def as_computed(self, op: str, value: Array) -> Array:
        """A constant or a result, which a compiler must not merge with the next operation."""
        return value

    def expand(self, frame: Frame, scope: str, variable: str | None = None) -> Frame:
        """The frame of all the candidates of a frame's rows."""
        variable = variable or SCOPES[scope]
        if (scope, variable) not in frame.children:
            owners, items, real = self.candidates(frame, scope)
            variables = {name: self.take(each, owners) for name, each in frame.variables.items()}
            frame.children[scope, variable] = Frame(
                self.take(frame.graphs, owners),
                variables | {variable: items},
                real,
                frame,
                owners,
                scope,
            )
        return frame.children[scope, variable]

    def places(self, graphs: Frame, on: str) -> Frame:
        """The frame of every place of some graphs."""
        if on == "pair":
            return self.expand(self.expand(graphs, "nodes", "row"), "nodes", "column")
        return graphs if on == "graph" else self.expand(graphs, f"{on}s", on)

    def edge_key(self, senders: Array, receivers: Array) -> Array:
        """One number for an edge's ends. A sender beyond the last node can stand for padding."""
        return receivers.astype("int64") * (len(self.graph_of_node) + 1) + senders

    def edge(self, senders: Array, receivers: Array, skip: Any = 0) -> Array:
        """The first edge from sender to receiver, or a later one of those that are parallel."""
        xp, keys, wanted = self.xp, self.edge_keys, self.edge_key(senders, receivers)
        edge = xp.clip(xp.searchsorted(keys, wanted) + skip, 0, len(keys) - 1)
        found = (self.take(keys, edge) == wanted) & (senders >= 0) & (receivers >= 0)
        return xp.where(found, edge, NONE).astype(senders.dtype)

    def pairs(self, rows: Array, columns: Array) -> Array:
        """The positions of some pairs."""
        first = self.take(self.first_node, self.take(self.graph_of_node, columns))
        return self.take(self.first_pair, rows) + columns - first


class Interpreter:
    """Evaluates terms on one state, each term once, and on as few rows as its variables allow."""

    def __init__(self, graphs: Graphs, old: Mapping[str, Array], new: Mapping[str, Array]) -> None:
        self.graphs, self.old, self.new = graphs, old, dict(new)
        self._xp, self._known = graphs.xp, dict[Any, Array]()

    def apply(self, rule: Rule, places: Frame) -> Array:
        """A hint's next value at some places."""
        return self(rule.lowered(), places).astype(self(rule.own, places).dtype)

    def __call__(self, term: Term, frame: Frame) -> Array:
        """The term's value on each of a frame's rows."""
        value = self._value(term, frame)
        return value if value.ndim else self._xp.broadcast_to(value, frame.graphs.shape)

    def _value(self, term: Term, frame: Frame) -> Array:
        key = frame, term
        if key not in self._known:
            if frame.parent and free_variables(term) <= frame.parent.variables.keys():
                value = self._value(term, frame.parent)
                self._known[key] = self.graphs.take(value, frame.owners) if value.ndim else value
            else:
                self._known[key] = self.graphs.as_computed(term.op, self._compute(term, frame))
        return self._known[key]

    def _compute(self, term: Term, frame: Frame) -> Array:
        graphs, xp, (op, args) = self.graphs, self._xp, term
        if op in OPERATIONS:
            return graphs.operate(op, *(self._value(arg, frame) for arg in args))
        if op == "any" and args[0] == "pairs":  # First along each row, and then down the rows.
            pairs = graphs.places(frame, "pair")
            assert pairs.parent is not None
            in_row = self._choose(op, pairs, args[1]).astype("int32")
            return graphs.reduce("max", in_row, 0, pairs.parent) > 0
        if op in CHOICES:
            return self._choose(op, graphs.expand(frame, args[0]), *args[1:])
        match op:
            case "var":
                return frame.variables[args[0]]
            case "number" | "none":
                return xp.asarray(args[0] if args else NONE)
            case "old" | "new":
                return self._read((self.old if op == "old" else self.new)[args[0]], args[1:], frame)
            case "sender" | "receiver" | "in_degree" | "out_degree":
                return self._read(getattr(graphs, f"{op}s"), args, frame)
            case "between":
                return graphs.edge(*(self(arg, frame) for arg in args))
            case "reverse":
                # Parallel edges are in the same order in both directions.
                tail, head = (self(make_term(end, *args), frame) for end in ("sender", "receiver"))
                return graphs.edge(head, tail, skip=self(args[0], frame) - graphs.edge(tail, head))
        first, size = (
            graphs.take(each, frame.graphs) for each in (graphs.first_node, graphs.sizes)
        )
        match op:
            case "first" | "last":
                return first if op == "first" else first + size - 1
            case "size":
                return size.astype(float)
            case "index":
                node = self(args[0], frame)
                return xp.where(node >= 0, (node - first).astype(float), xp.nan)
            case "node":
                index = self(args[0], frame)
                inside = (index >= 0) & (index < size)
                return xp.where(
                    inside, first + xp.where(inside, index, 0).astype(first.dtype), NONE
                )
        raise ValueError(f"There is no operation {op!r}.")

    def _read(self, values: Array, at: tuple[Term, ...], frame: Frame) -> Array:
        """A probe at the graph, at a node or an edge, or at a pair; missing at none."""
        xp, found = self._xp, self._value(TRUE, frame)
        indices = []
        for each in at:
            index = self(each, frame)
            if each.op != "var" and each not in (SENDER, RECEIVER):
                found, index = found & (index >= 0), xp.maximum(index, 0)
            indices.append(index)
        place = self.graphs.pairs(*indices) if len(at) == 2 else indices[0] if at else frame.graphs
        value = self.graphs.take(values, place)
        return _or_missing(xp, found, value) if found.ndim else value

    def _choose(self, op: str, candidates: Frame, guard: Term, value: Term | None = None) -> Array:
        xp, reduce = self._xp, self.graphs.reduce
        if op == "any":
            return self._end("at_first", candidates, guard) != _FAR
        if value is None:
            return reduce("add", self._meets(guard, candidates).astype(float), 0.0, candidates)
        values = self(value, candidates)
        if op == "sum":
            return reduce(
                "add", xp.where(self._meets(guard, candidates), values, 0), 0.0, candidates
            )
        if op in ("least", "greatest"):
            how = "min" if op == "least" else "max"
            return self.graphs.best(how, values, self._meets(guard, candidates), candidates)
        row = self._end(op, candidates, guard)
        found = row != _FAR
        chosen = self.graphs.choose(values, xp.where(found, xp.abs(row), 0), candidates)
        return _or_missing(xp, found, chosen)

    def _meets(self, guard: Term, candidates: Frame) -> Array:
        met = self(guard, candidates)
        return met if candidates.real is None else met & candidates.real

    def _end(self, which: str, candidates: Frame, guard: Term) -> Array:
        """The row of each place's first candidate that meets the guard, or minus its last."""
        key = candidates, which, guard
        if key not in self._known:
            rows = self.graphs.row_numbers(candidates)
            rows = rows if which == "at_first" else -rows
            rows = self._xp.where(self._meets(guard, candidates), rows, _FAR)
            self._known[key] = self.graphs.reduce("min", rows, _FAR, candidates)
        return self._known[key]


def _or_missing(xp: Any, found: Array, value: Array) -> Array:
    if value.dtype == bool:
        return found & value
    return xp.where(found, value, xp.nan if value.dtype.kind == "f" else NONE)
