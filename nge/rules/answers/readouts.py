"""The ways to read an output off the last state. They follow from the kinds of its hints."""

import itertools
from collections.abc import Iterator

from nge.probes import Probe
from nge.rules.answers.sketches import Readout, Sketch, Word, always, moved, pick, when
from nge.rules.answers.vocabulary import (
    INDEX,
    IS_LINK,
    ONE,
    ORDERS,
    TWO,
    ZERO,
    Vocabulary,
    at,
    comparisons,
    dearer,
    is_finite,
    with_opposites,
    worst,
)
from nge.rules.terms import (
    COLUMN,
    EDGE,
    NO_NODE,
    NODE,
    OTHER,
    RECEIVER,
    ROW,
    SENDER,
    TRUE,
    Term,
    all_of,
    any_of,
    negated,
    number,
    term,
)

_STAND_INS = [Word(0.8, ZERO), Word(0.8, number(-1)), *(Word(0.9, worst(k)) for k in ORDERS)]
"""What authors give for a place that has no answer."""


def readouts(sketch: Sketch, words: Vocabulary, output: Probe) -> list[Readout]:
    """The rules for an output, cheapest first."""
    state, holds = _LastState(sketch, words), "number" if output.holds == "class" else output.holds
    found = list(sketch.readouts.get((output.on, holds), ()))
    if holds == "number":
        found += _numbers(state, output.on, getattr(output, "num_classes", 0))
    elif (output.on, holds) == ("graph", "node"):
        found += _one_node(state)
    else:
        terms = state.flags(output.on) if holds == "flag" else state.pointers(output.on, holds)
        found += [Readout(cost, (always(each),)) for cost, each in terms]
    return sorted(found, key=lambda each: each.cost)


class _LastState:
    """The terms that read the hints of one sketch."""

    def __init__(self, sketch: Sketch, words: Vocabulary) -> None:
        self._hints = [each for each in sketch.hints if each.cost is not None]
        self.words = words

    def hints(self, on: str, holds: str) -> list[Word]:
        wanted = (each for each in self._hints if each.hint[1:] == (on, holds))
        return [Word(each.cost or 0, each.hint()) for each in wanted]

    def marks(self) -> list[Word]:
        """The plainest facts of a node."""
        finite = [Word(cost + 0.3, is_finite(each)) for cost, each in self.hints("node", "number")]
        return self.hints("node", "flag") + finite

    def flags(self, on: str) -> list[Word]:
        if on == "node":
            return self._node_flags()
        if on == "edge":
            return self._edge_flags()
        if on == "pair":
            finite = [Word(cost + 0.3, is_finite(x)) for cost, x in self.hints(on, "number")]
            found = finite + self._alike(ROW, COLUMN)
            is_apart = negated(term("same", ROW, COLUMN))
            return found + [Word(cost + 0.5, all_of(is_apart, each)) for cost, each in found]
        nodes = self._node_flags()
        found = [w for _, node in self.words.inputs("graph", "node") for w in at(nodes, node, 0.5)]
        found += [Word(cost + 1, term("any", "nodes", each)) for cost, each in at(nodes, OTHER)]
        edges = self._alike(SENDER, RECEIVER)
        found += [Word(c + 1, term("any", "edges", all_of(IS_LINK, each))) for c, each in edges]
        return with_opposites(found)

    def pointers(self, on: str, holds: str) -> list[Word]:
        labels = [Word(cost + 0.5, term("node", x)) for cost, x in self.hints(on, "number")]
        return self.hints(on, holds) + (labels if holds == "node" else [])

    def _node_flags(self) -> list[Word]:
        numbers, found = self.hints("node", "number"), self.marks()
        for cost, x in numbers:
            equals = [Word(0.8, INDEX), Word(0.8, ZERO), Word(1, ONE), Word(1.5, TWO)]
            equals += [Word(1.2, term(k, "nodes", TRUE, moved(x, "node", OTHER))) for k in ORDERS]
            found += [Word(cost + more, term("equal", x, each)) for more, each in equals]
            found += [Word(cost + 1.2, term("equal", _parity(x), each)) for each in (ZERO, ONE)]
        found += [Word(c + 0.8, term("same", p, NODE)) for c, p in self.hints("node", "node")]
        limits = [*self.words.inputs("graph", "number", 0), Word(1, ONE), Word(1.2, TWO)]
        limits += self.words.inputs("node", "number", 0.5)
        found = with_opposites(found) + list(comparisons(numbers, limits))
        given = self.words.inputs("graph", "node", 1)
        return found + [
            Word(cost + more, all_of(each, negated(term("same", NODE, node))))
            for (cost, each), (more, node) in itertools.product(self.marks(), given)
        ]

    def _edge_flags(self) -> list[Word]:
        def either_way(ways: list[Term], cost: float) -> list[Word]:
            return [Word(cost, ways[0]), Word(cost + 0.3, any_of(*ways)), Word(cost + 0.4, ways[1])]

        found = []
        for cost, flag in self.hints("edge", "flag"):
            found += either_way([flag, moved(flag, "edge", term("reverse", EDGE))], cost)
        for cost, pointer in self.hints("node", "node"):
            ways = [
                all_of(IS_LINK, term("same", moved(pointer, "node", a), b))
                for a, b in ((RECEIVER, SENDER), (SENDER, RECEIVER))
            ]
            found += either_way(ways, cost + 1)
            for more, mark in self.hints("node", "flag"):
                marked = [
                    all_of(way, moved(mark, "node", end))
                    for way, end in zip(ways, (RECEIVER, SENDER), strict=True)
                ]
                found += either_way(marked, cost + more + 1)
        for cost, mark in self.marks():
            ends = (moved(mark, "node", each) for each in (SENDER, RECEIVER))
            found.append(Word(cost + 1, all_of(IS_LINK, *ends)))
        alike = [Word(cost, all_of(IS_LINK, each)) for cost, each in self._alike(SENDER, RECEIVER)]
        return found + alike + [Word(c, negated(each)) for c, each in self._alike(SENDER, RECEIVER)]

    def _alike(self, a: Term, b: Term) -> list[Word]:
        """Whether two nodes have the same number, parity or pointer."""
        numbers = self.hints("node", "number")
        values = [*numbers, *(Word(cost + 1, _parity(x)) for cost, x in numbers)]
        return [
            Word(cost + 1, term(op, moved(each, "node", a), moved(each, "node", b)))
            for op, some in (("equal", values), ("same", self.hints("node", "node")))
            for cost, each in some
        ]


def _numbers(state: _LastState, on: str, num_classes: int) -> Iterator[Readout]:
    """Each number as it is, or with something else in place of an infinity."""
    plain, summaries = state.hints(on, "number"), []
    blanks = [Word(0.8, number(each)) for each in range(min(num_classes, 4))] or _STAND_INS[:3]
    if on == "graph":
        numbers = state.hints("node", "number")
        nodes = state.words.inputs("graph", "node", 0.5)
        plain += [each for cost, node in nodes for each in at(numbers, node, cost)]
        summaries = list(_summaries(state))
    elif on != "edge":
        summaries = [Word(cost + 1, term("index", each)) for cost, each in state.hints(on, "node")]
    if on == "node":
        pointers, pairs = state.hints(on, "node"), itertools.permutations(plain, 2)
        summaries += [Word(a + b + 1, term("divide", x, y)) for (a, x), (b, y) in pairs]
        summaries += [each for cost, node in pointers for each in at(plain, node, cost + 0.5)]
    for cost, x in plain:
        shifts = (term(op, x, ONE) for op in ("add", "subtract"))
        summaries += [Word(cost + 1.5, each) for each in (*shifts, _parity(x))]
    if num_classes:
        summaries += [Word(cost + 0.5, term("if", f, ONE, ZERO)) for cost, f in state.flags(on)]
    for cost, x in plain + summaries:
        yield Readout(cost, (always(x),))
    for cost, x in plain:
        for (high, top), (low, bottom) in itertools.product([*_STAND_INS, Word(0, x)], repeat=2):
            cases = [
                when(term("equal", x, end), other)
                for end, other in ((worst("least"), top), (worst("greatest"), bottom))
                if other != x
            ]
            if cases and top != worst("least") and bottom != worst("greatest"):
                yield Readout(cost + high + low, (*cases, always(x)))
    for (cost, x), (more, other) in itertools.product(plain + summaries, blanks):
        if x.op in ("remainder", "divide", "least", "greatest"):  # It may be missing.
            yield Readout(cost + more, (always(x), always(other)))
    for (cost, x), (more, mark) in itertools.product(plain + summaries, state.marks()):
        if on == "node" and mark != is_finite(x):
            for price, other in blanks:
                yield Readout(cost + more + price, (when(mark, x), always(other)))


def _summaries(state: _LastState) -> Iterator[Word]:
    """The numbers that sum up all the nodes or edges."""
    among = at([Word(0, TRUE), *state.marks()], OTHER)
    for cost, x in at(state.hints("node", "number"), OTHER):
        for (more, guard), op in itertools.product(among, ("sum", *ORDERS)):
            yield Word(cost + more + 1, term(op, "nodes", guard, x))
    for cost, flag in at(state.flags("node"), OTHER):
        yield Word(cost + 1, term("count", "nodes", flag))
    for scope, on, place in (("nodes", "node", OTHER), ("edges", "edge", EDGE)):
        flags = state.marks() if on == "node" else state.hints(on, "flag")
        for (cost, flag), (more, x) in itertools.product(flags, state.words.inputs(on, "number")):
            guard, value = (moved(each, on, place) for each in (flag, x))
            for op in ("sum", *ORDERS):
                yield Word(cost + more, term(op, scope, guard, value))
    for cost, flag in state.hints("edge", "flag"):
        yield Word(cost + 1, term("count", "edges", flag))


def _one_node(state: _LastState) -> Iterator[Readout]:
    """A node that is best or first at something, or else where a pointer leads from one."""
    size, pointers = term("size"), state.hints("node", "node")
    middles = [term("quotient", each, TWO) for each in (size, term("subtract", size, ONE))]
    places = [
        *state.words.inputs("graph", "node", 0.5),
        Word(1, term("first")),
        Word(1, term("last")),
    ]
    places += [Word(1.5, term("node", each)) for each in middles]
    places += [Word(1, term("node", k)) for _, k in state.words.inputs("graph", "number")]
    found = state.hints("graph", "node")
    found += [each for cost, place in places for each in at(pointers, place, cost)]
    yield from (Readout(cost, (always(each),)) for cost, each in found)
    among = at([Word(0, TRUE), *state.marks(), *state.words.flags("node")], OTHER)
    values = at([Word(0, NODE), *dearer(pointers, 0.5)], OTHER)
    keys = at(state.hints("node", "number"), OTHER)
    for (a, guard), (b, value), (c, key) in itertools.product(among, values, keys):
        for order, (tie, d) in itertools.product(ORDERS, _TIES.items()):
            yield Readout(a + b + c + d + 0.5, (pick("nodes", guard, value, order, key, tie),))
    ends = [Word(0, NO_NODE), Word(0.5, term("last")), Word(0.5, term("first"))]
    for (a, flag), (b, end) in itertools.product(at(state.flags("node"), OTHER), ends):
        for tie, c in _TIES.items():
            case = pick("nodes", flag, OTHER, None, None, tie)
            yield Readout(a + b + c + 0.5, (case,) if end == NO_NODE else (case, always(end)))


def _parity(value: Term) -> Term:
    return term("remainder", value, TWO)


_TIES = dict(at_first=0.0, at_last=0.4)
