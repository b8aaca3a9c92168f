"""The nodes, edges and numbers that a rule may read, each with a cost. They follow from the probes.

Costs are the search's whole prior: of two rules that fit, it keeps the cheaper. Of terms that agree
on all the examples, only the cheapest is listed.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nge.rules.search.effort import Effort
from nge.rules.search.table import Table
from nge.rules.terms import (
    COLUMN,
    EDGE,
    NO_NODE,
    OTHER,
    PLACE,
    RECEIVER,
    ROW,
    SCOPES,
    SENDER,
    Term,
    free_variables,
    number,
    term,
)

_CANDIDATE_NODES = {
    None: (),
    "nodes": (OTHER,),
    "in_edges": (SENDER,),
    "out_edges": (RECEIVER,),
    "edges": (SENDER, RECEIVER),
}


class Readable(NamedTuple):
    """A probe that a rule may read, before the step ("old") or after it ("new").

    Attributes:
        has_changed: It is a hint's new value, which may be compared with its old one.
    """

    name: str
    when: str
    on: str
    holds: str
    num_classes: int = 0
    integer: bool = False
    has_changed: bool = False

    def at(self, *where: Term) -> Term:
        """The term that reads it."""
        return term(self.when, self.name, *where)


class Word(NamedTuple):
    """A term with its cost. Numbers of one `measure`, such as one probe, are cheaper to compare."""

    term: Term
    cost: float
    measure: str = ""


class Context(NamedTuple):
    """What is known when a rule is searched for.

    Attributes:
        on: Where its hint lies.
        numbers, facts: Terms of earlier rules, which are cheap to use again, after their scopes.
        has_edges: False for a task on arrays, whose nodes are told apart by their order.
    """

    on: str
    readable: Sequence[Readable]
    has_edges: bool
    numbers: Sequence[tuple[str | None, Word]] = ()
    facts: Sequence[tuple[str | None, Word]] = ()


class Vocabulary:
    """The terms on one table's rows, in order of cost."""

    def __init__(
        self, context: Context, table: Table, effort: Effort, aggregates: Sequence[Word] = ()
    ) -> None:
        self.context, self.table, self.effort, self._aggregates = context, table, effort, aggregates
        self.values: dict[Term, np.ndarray] = {}
        self._disorder = 0.6 * context.has_edges  # A graph's nodes are seldom in a useful order.

    def varies(self, of: Term) -> bool:
        """Whether a term differs among the candidates of one place."""
        return self.table.scope is not None and SCOPES[self.table.scope] in free_variables(of)

    def matrix(self, words: Sequence[Word]) -> np.ndarray:
        """The values of some listed terms, with a row for each."""
        return np.array([self.values[each.term] for each in words]).reshape(-1, len(self.table))

    def borrowed(self, words: Sequence[tuple[str | None, Word]]) -> list[Word]:
        """The terms of earlier rules that have a meaning in this scope."""
        return [word for scope, word in words if scope in (None, self.table.scope)]

    def probes(self, holds: str, on: str | None = None) -> list[Readable]:
        """The readable probes of one sort."""
        readable = self.context.readable
        return [each for each in readable if each.holds == holds and on in (None, each.on)]

    def reads(self, holds: str, quota: int) -> list[Word]:
        """Every probe of one sort, read at every place that has a name."""
        words = [
            Word(probe.at(*where), cost + _reading_cost(probe), probe.name)
            for probe in self.probes(holds)
            for where, cost in self.places(probe.on)[:quota]
        ]
        return self.distinct(words, quota)

    def places(self, on: str) -> list[tuple[tuple[Term, ...], float]]:
        """The places of one location that have a name, and their costs."""
        if on == "pair":
            return self._pairs
        if on == "graph":
            return [((), 0)]
        words = self.nodes if on == "node" else self.edges
        return [((each.term,), each.cost) for each in words if each.term != NO_NODE]

    @functools.cached_property
    def anchors(self) -> list[Word]:
        """The nodes that others are found from: the place's own, the candidate, and cursors."""
        on = self.context.on
        own = (SENDER, RECEIVER) if on == "edge" else PLACE[on]
        words = [Word(each, 0) for each in (*_CANDIDATE_NODES[self.table.scope], *own)]
        words += [Word(p.at(), _reading_cost(p) - 0.5) for p in self.probes("node", "graph")]
        for probe in self.probes("edge", "graph"):
            words += [Word(term(end, probe.at()), 0.7) for end in ("sender", "receiver")]
        cursors = [each for each in words if each.cost][:2] if self.effort.depth else []
        for probe in self.probes("number"):  # A whole number may be an index.
            if probe.integer and probe.on == "graph":
                words.append(Word(term("node", probe.at()), 1.5))
            elif probe.integer and probe.on == "node":
                words += [Word(term("node", probe.at(at)), cost + 2) for at, cost, _ in cursors]
        return words

    @functools.cached_property
    def nodes(self) -> list[Word]:
        """Anchors, the ends of the graph, arithmetic on their indices, and pointers from them."""
        ends = [Word(term(end), 0.6 + 2 * self._disorder) for end in ("first", "last")]
        words = [*self.anchors, Word(NO_NODE, 0.3), *ends]
        words = self.distinct([*words, *self._by_index()], self.effort.nodes)
        followed = self.distinct([*words, *self._followed(words)], self.effort.nodes)
        further = list(self._followed([each for each in followed if each not in words]))
        if self.effort.depth:
            reads = [
                each for each in followed if each.term.op in ("old", "new") and each.term.args[1:]
            ]
            further += [word for each in reads[:12] for word in _neighbours(each, 1.5)]
        return self.distinct([*followed, *further], self.effort.nodes)

    @functools.cached_property
    def edges(self) -> list[Word]:
        """The place's or the candidate's edge, cursors, their reverses, and edges by their ends."""
        if not self.context.has_edges:
            return []
        has_own = self.context.on == "edge" or SCOPES.get(self.table.scope or "") == "edge"
        words = [Word(EDGE, 0)] if has_own else []
        words += [Word(probe.at(), 0.5) for probe in self.probes("edge", "graph")]
        words += [Word(term("reverse", each.term), each.cost + 1.5) for each in words]
        ends = [(term("between", *at), cost + 0.7) for at, cost in self._pairs if at[0] != at[1]]
        return self.distinct(words + [Word(*each) for each in ends[: self.effort.nodes // 2]])

    @functools.cached_property
    def numbers(self) -> list[Word]:
        """Scalars, indices, degrees, small constants, earlier offers and aggregates."""
        reads = self.reads("number", self.effort.numbers)
        words = [*reads, Word(number(0), 1.02), Word(number(1), 0.8), Word(number(2), 1.8)]
        words += self.borrowed(self.context.numbers)
        for each in reads[:20]:
            if (self.values[each.term] < 0).any():
                words.append(Word(term("abs", each.term), each.cost + 1.2, each.measure))
        for node, cost, _ in self.nodes[: self.effort.nodes // 3]:
            words += [Word(term("index", node), cost + 1.5, "index")] * (node != NO_NODE)
        for (node, cost, _), way in itertools.product(self.anchors[:3], ("in", "out")):
            degree = Word(term(f"{way}_degree", node), cost + 1.7, "degree")
            words += [degree] * self.context.has_edges
        words = self.distinct([*words, Word(term("size"), 1.6)], self.effort.numbers)
        return self.distinct([*words, *self._aggregates])

    def distinct(self, words: Iterable[Word], quota: int | None = None) -> list[Word]:
        """The cheapest words that differ on some row."""
        kept: dict[Term, Word] = {}
        seen: set[bytes] = set()
        for word in sorted(words, key=lambda each: each.cost):
            if len(kept) == quota:
                break
            if word.term not in self.values:
                self.values[word.term] = self.table.values(word.term)
            # A variable or a constant always stays, since other terms are built on it.
            is_basic = word.term.op in ("var", "number", "none") or word.term in (SENDER, RECEIVER)
            if (data := self.values[word.term].tobytes()) not in seen or is_basic:
                kept.setdefault(word.term, word)
                seen.add(data)
        return list(kept.values())

    @functools.cached_property
    def _pairs(self) -> list[tuple[tuple[Term, ...], float]]:
        nodes = [each for each in self.nodes if each.term != NO_NODE][: self.effort.nodes // 3]
        pairs = [((a.term, b.term), a.cost + b.cost) for a, b in itertools.product(nodes, repeat=2)]
        if self.context.on == "pair":  # A table's rows are mostly found from rows.
            crossed = [(COLUMN in a.parts()) + (ROW in b.parts()) for (a, b), _ in pairs]
            pairs = [(at, cost + 0.9 * k) for (at, cost), k in zip(pairs, crossed, strict=True)]
        return sorted(pairs, key=lambda each: each[1])

    def _by_index(self) -> Iterator[Word]:
        extra = self._disorder
        for anchor in self.anchors:
            if self.effort.depth or not extra or anchor.cost:
                is_axis = anchor.term in PLACE["pair"]
                yield from _neighbours(anchor, (0.6 if is_axis else 1.1) + extra)
            if self.effort.depth:
                index, one, two = term("index", anchor.term), number(1), number(2)
                double = term("multiply", two, index)
                relatives = [double, term("add", double, one), term("add", double, two)]
                relatives += [
                    term("quotient", i, two) for i in (index, term("subtract", index, one))
                ]
                yield from (Word(term("node", each), anchor.cost + 2 + extra) for each in relatives)
        for a, b in itertools.combinations(self.anchors, 2):
            cost, (i, j) = a.cost + b.cost + extra, (term("index", each.term) for each in (a, b))
            total = term("add", i, j)
            if a.cost and b.cost:
                yield Word(term("node", term("quotient", total, number(2))), cost + 1.6)
            if self.effort.depth:
                for each in (total, term("subtract", i, j), term("subtract", j, i)):
                    yield Word(term("node", each), cost + 1.8)

    def _followed(self, nodes: Sequence[Word]) -> Iterator[Word]:
        nodes = [each for each in nodes if each.term != NO_NODE]
        for probe in self.probes("node", "node"):
            yield from (Word(probe.at(t), cost + _reading_cost(probe)) for t, cost, _ in nodes)
        for probe in self.probes("node", "pair"):
            for a, b in itertools.product(nodes[:8], repeat=2):
                yield Word(probe.at(a.term, b.term), a.cost + b.cost + _reading_cost(probe))
        for probe in self.probes("number", "node") if self.effort.depth else ():
            if probe.integer:
                yield from (Word(term("node", probe.at(t)), cost + 2.5) for t, cost, _ in nodes[:6])


def costs_of(words: Sequence[Word]) -> np.ndarray:
    """Their costs."""
    return np.array([each.cost for each in words], float)


def _neighbours(node: Word, cost: float) -> Iterator[Word]:
    for op, more in (("add", cost), ("subtract", cost + 0.02)):
        yield Word(term("node", term(op, term("index", node.term), number(1))), node.cost + more)


def _reading_cost(probe: Readable) -> float:
    return 1.05 if probe.when == "new" else 1.0
