"""No loop: each node computes one number from its inputs and its edges."""

import itertools
from collections.abc import Iterator

from nge.rules.answers.skeletons.state import X, is_settled
from nge.rules.answers.sketches import Hole, Readout, Sketch, Word, always, pick, when
from nge.rules.answers.vocabulary import (
    INF,
    IS_LINK,
    ONE,
    ORDERS,
    Vocabulary,
    at,
    comparisons,
    formulas,
)
from nge.rules.terms import EDGE, RECEIVER, SENDER, term


def sketches(words: Vocabulary) -> Iterator[Sketch]:
    """Such as a degree, the lightest edge at a node, or a key to be compared with a target."""
    own, aggregates = words.node_numbers(), words.aggregates()
    constants = [Word(1, ONE), *words.inputs("graph", "number"), Word(1.5, term("size"))]
    simple = sorted(aggregates, key=lambda each: each.cost)[:6]
    flags = [Word(cost + 0.5, term("if", each, ONE, INF)) for cost, each in words.flags("node")]
    options = [*formulas(own, constants, 2), *aggregates, *flags]
    options += [w for w in formulas(simple, own + constants, 1) if w not in simple]
    value = Hole("value", "node", options)
    neighbours = [
        Readout(cost + price + more, (pick(scope, IS_LINK, far, order, key),))
        for scope, far, price in words.directions()
        for cost, key in [*words.inputs("edge", "number"), *at([Word(1, X())], far)]
        for order, more in ORDERS.items()
    ]
    hints = [X.rules(always(value()), always(INF), cost=0)]
    readouts = {("node", "node"): neighbours} | _of_edges(words)
    yield Sketch(0, [value], hints, is_settled(X), readouts=readouts)


def _of_edges(words: Vocabulary) -> dict[tuple[str, str], list[Readout]]:
    """A formula on each edge, or the best edge, or one number for them all."""
    numbers, ends = words.edge_numbers(), [term("index", each) for each in (SENDER, RECEIVER)]
    among = [Word(1, IS_LINK), Word(1.2, term("less", *ends))]  # An undirected edge counts once.
    choices = list(itertools.product(among, numbers, ORDERS))
    totals = [
        Readout(cost + more, (always(term(op, "edges", guard, x)),))
        for (cost, guard), (more, x), op in itertools.product(among, numbers, ("sum", *ORDERS))
    ]
    tests = comparisons(words.inputs("edge", "number"), words.inputs("graph", "number"))
    return {
        ("graph", "number"): totals,
        ("graph", "edge"): [
            Readout(a + b, (pick("edges", guard, EDGE, order, x),))
            for (a, guard), (b, x), order in choices
        ],
        ("edge", "number"): [Readout(c, (always(x),)) for c, x in formulas(numbers, [], 2)],
        ("edge", "flag"): [Readout(cost, (when(IS_LINK, each),)) for cost, each in tests],
    }
