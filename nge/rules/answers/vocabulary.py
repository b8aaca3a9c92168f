"""The terms that fill holes, each with its cost. They follow from the kinds of a task's inputs."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from nge.algorithms import Algorithm
from nge.rules.answers.sketches import Word, moved
from nge.rules.operations import COMMUTATIVE, OPERATIONS
from nge.rules.terms import (
    EDGE,
    NODE,
    OTHER,
    PLACE,
    RECEIVER,
    SENDER,
    TRUE,
    Term,
    all_of,
    negated,
    number,
    term,
)

ORDERS = dict(least=0.0, greatest=0.1)
ARITHMETIC = dict(add=0.5, min=0.6, max=0.6, multiply=0.7, subtract=0.9, divide=1.3)
ZERO, ONE, TWO, INF = map(number, (0, 1, 2, math.inf))
INDEX = term("index", NODE)
IS_LINK = negated(term("same", SENDER, RECEIVER))
"""The edge is no self-loop."""

_MOST_FORMULAS = 5000


def worst(order: str) -> Term:
    """The number that every other beats."""
    return number(math.inf if order == "least" else -math.inf)


def beats(order: str, a: Term, b: Term) -> Term:
    """Whether `a` comes strictly before `b`."""
    return term("less", a, b) if order == "least" else term("less", b, a)


def is_finite(value: Term) -> Term:
    """The fact."""
    return term("less", term("abs", value), INF)


def at(words: Iterable[Word], node: Term, extra: float = 0) -> list[Word]:
    """Terms of a node, read at another."""
    return [Word(cost + extra, moved(each, "node", node)) for cost, each in words]


def dearer(words: Iterable[Word], extra: float) -> list[Word]:
    """The same terms at a higher cost."""
    return [Word(cost + extra, each) for cost, each in words]


def with_opposites(facts: Sequence[Word]) -> list[Word]:
    """Each fact, and its negation."""
    return [*facts, *(Word(cost + 0.2, negated(each)) for cost, each in facts)]


def comparisons(lefts: Iterable[Word], rights: Iterable[Word]) -> Iterator[Word]:
    """Each of `<=` and `<`, either way round."""
    for (cost, a), (more, b) in itertools.product(lefts, rights):
        for op, extra in (("at_most", 0.5), ("less", 0.6)):
            yield from (Word(cost + more + extra, term(op, *pair)) for pair in ((a, b), (b, a)))


def formulas(
    heads: Sequence[Word], others: Sequence[Word], operations: int, free: int = 0
) -> list[Word]:
    """The formulas that read one of `heads`, and no term twice; the cheapest of any that are equal.

    Args:
        free: Formulas of fewer operations than this need read none of `heads`.
    """
    return list(_formulas(tuple(heads), tuple(others), operations, free))


@functools.lru_cache(maxsize=32)  # Many sketches ask for the same.
def _formulas(
    heads: tuple[Word, ...], others: tuple[Word, ...], operations: int, free: int
) -> list[Word]:
    leaves, rng = [*heads, *others], np.random.default_rng(0)
    values = {
        each: np.full(48, each.args[0]) if each.op == "number" else rng.uniform(-2, 4, 48)
        for _, each in leaves
    }
    reads = {each: {each} for each in values}
    levels, seen = [leaves], {each.round(9).tobytes() for each in values.values()}
    most = _MOST_FORMULAS // 2 // len(leaves) if leaves else 0
    for _ in range(operations):
        longer = [
            Word(cost + more + price, term(op, *pair))
            for (cost, a), (more, b) in itertools.product(levels[-1][:most], leaves)
            if b not in reads[a]
            for op, price in ARITHMETIC.items()
            for pair in ([(a, b)] if op in COMMUTATIVE else [(a, b), (b, a)])
        ]
        levels.append([])
        for word in sorted(longer, key=lambda each: each.cost):
            op, (a, b) = word.term
            with np.errstate(all="ignore"):
                value = OPERATIONS[op].apply(np, values[a], values[b])
            if (key := value.round(9).tobytes()) not in seen:
                seen.add(key)
                values[word.term], reads[word.term] = value, reads[a] | reads[b]
                levels[-1].append(word)
    wanted = {each for _, each in heads}
    found = [
        word
        for size, level in enumerate(levels)
        for word in level
        if size < free or reads[word.term] & wanted
    ]
    return sorted(found, key=lambda each: each.cost)[:_MOST_FORMULAS]


class Vocabulary:
    """What can be said of one task's inputs."""

    def __init__(self, task: Algorithm) -> None:
        self.task = task

    def inputs(self, on: str, holds: str, cost: float = 1.0) -> list[Word]:
        """The inputs of one kind, read at the place itself."""
        probes = self.task.inputs.items()
        names = [name for name, probe in probes if (probe.on, probe.holds) == (on, holds)]
        return [Word(cost, term("old", name, *PLACE[on])) for name in names]

    def flags(self, on: str) -> list[Word]:
        """The masks and classes at one location, and their opposites."""
        classes = [
            Word(1.3, term("equal", term("old", name, *PLACE[on]), number(each)))
            for name, probe in self.task.inputs.items()
            if probe.on == on
            for each in range(getattr(probe, "num_classes", 0))
        ]
        return with_opposites(self.inputs(on, "flag") + classes)

    def edge_numbers(self) -> list[Word]:
        """The numbers on an edge, at its ends and on the graph, and 1."""
        nodes = self.inputs("node", "number")
        return [
            *self.inputs("edge", "number"),
            Word(0.9, ONE),
            *at(nodes, RECEIVER),
            *at(nodes, SENDER, 0.1),
            *self.inputs("graph", "number", 1.2),
        ]

    def rare_edge_numbers(self) -> list[Word]:
        """The square of a number on an edge, and 2."""
        squares = [Word(2.2, term("multiply", x, x)) for _, x in self.inputs("edge", "number")]
        return [*squares, Word(2, TWO)]

    def passable(self) -> list[Word]:
        """The facts that may close an edge."""
        nodes, limits = self.flags("node"), self.inputs("graph", "number", 0.5)
        along = [Word(0.2, term("less", *each)) for each in itertools.permutations(_END_INDICES)]
        numbers = self.inputs("node", "number", 0.5)
        return [
            *([Word(0, TRUE)] if self.task.takes_graph else along),
            *self.flags("edge"),
            *at(nodes, RECEIVER),
            *at(nodes, SENDER, 0.1),
            *(Word(c + 0.5, all_of(*(moved(f, "node", e) for e in _ENDS))) for c, f in nodes),
            *comparisons(self.inputs("edge", "number", 0.5), limits),
            *(
                word
                for ends in zip(at(numbers, SENDER), at(numbers, RECEIVER, 1), strict=True)
                for word in comparisons(*([each] for each in ends))
                if self.task.takes_graph
            ),
        ]

    def seeds(self) -> list[Word]:
        """The nodes from which a search may start: those that an input marks, or all."""
        nodes = [*self.inputs("graph", "node", 0), Word(1.5, term("first"))]
        marked = [Word(cost, term("same", NODE, each)) for cost, each in nodes]
        return [*marked, *dearer(self.flags("node"), -0.8), Word(0.3, TRUE)]

    def node_numbers(self) -> list[Word]:
        """A node's inputs, its index and its degrees."""
        degrees = [Word(1.3, term("in_degree", NODE)), Word(1.4, term("out_degree", NODE))]
        degrees = degrees[: 1 if self.task.undirected else 2] if self.task.takes_graph else []
        return [*self.inputs("node", "number"), Word(1.1, INDEX), *degrees]

    def aggregates(self) -> list[Word]:
        """Counts, sums and extremes over a node's edges, and over all nodes."""
        found = []
        for scope, far, price in self.directions():
            numbers = self.inputs("edge", "number") + at(self.node_numbers(), far)
            values = formulas(numbers, [], 1)
            for cost, fact in self.passable() if self.task.takes_graph else ():
                guard, cost = all_of(IS_LINK, fact), cost + price
                found += [Word(cost + 1.5, term("count", scope, guard))] * (fact != TRUE)
                found += [
                    Word(cost + more + 1, term(op, scope, guard, value))
                    for more, value in values
                    for op in ("sum", *ORDERS)
                    if value.op not in ARITHMETIC or fact == TRUE
                ]
        for each in self.inputs("node", "number"):
            ranks = comparisons(at([each], OTHER), [each])
            found += [Word(cost + 2, term("count", "nodes", fact)) for cost, fact in ranks]
        # Correlations: one array is laid over another, and shifted by the node's index.
        shifted = term("node", term("add", INDEX, term("index", OTHER)))
        arrays = [] if self.task.takes_graph else self.inputs("node", "number")
        for (_, a), (_, b) in itertools.permutations(arrays, 2):
            over, under = moved(a, "node", OTHER), moved(b, "node", shifted)
            is_equal, overlaps = (
                term("equal", over, under),
                all_of(is_finite(over), is_finite(under)),
            )
            facts = (is_equal, negated(is_equal))
            found += [Word(4, term("count", "nodes", all_of(is_finite(over), f))) for f in facts]
            found.append(Word(4, term("sum", "nodes", overlaps, term("multiply", over, under))))
        return found

    def directions(self) -> list[tuple[str, Term, float]]:
        """The edges along which a node may hear from others, their far end, and the cost."""
        is_one_way = self.task.takes_graph and not self.task.undirected
        return [("in_edges", SENDER, 0.0), ("out_edges", RECEIVER, 0.4)][: 1 + is_one_way]


def edge_from(node: Term) -> Term:
    """Whether the edge leaves a node."""
    return term("same", term("sender", EDGE), node)


_ENDS = (SENDER, RECEIVER)
_END_INDICES = [term("index", each) for each in _ENDS]
