"""The nodes are visited one at a time, in the order of a key."""

import itertools
from collections.abc import Iterator

from nge.rules.answers.skeletons.state import (
    CURRENT,
    DONE,
    X,
    Y,
    best_next,
    clock,
    is_node,
    is_none,
    visits,
)
from nge.rules.answers.sketches import Hint, HintRules, Hole, Sketch, Word, always, when
from nge.rules.answers.vocabulary import (
    INF,
    IS_LINK,
    ONE,
    ORDERS,
    ZERO,
    Vocabulary,
    at,
    comparisons,
    edge_from,
    formulas,
    worst,
)
from nge.rules.terms import FALSE, RECEIVER, TRUE, Term, all_of, negated, term

_TAKEN, _REGISTER = Hint("taken", "node", "flag"), Hint("register", "graph", "number")
_READY = Hint("ready", "node", "flag")


def sketches(words: Vocabulary) -> Iterator[Sketch]:
    """A scan notes the order itself, or takes each node that passes a test, as greed does."""
    key = Hole("key", "node", formulas(words.node_numbers(), [], 1))
    done, stop = DONE.rules(when(is_node(CURRENT()), TRUE)), is_none(CURRENT())
    keys = X.rules(start=[always(key())])
    ties = dict(at_first=0.0, at_last=0.5)
    for (order, cost), (tie, more) in itertools.product(ORDERS.items(), ties.items()):
        current = best_next(order, tie=tie)
        hints = [keys._replace(cost=1), done, *visits(CURRENT(), 0), current]
        yield Sketch(1.5 + cost + more, [key], hints, stop)
        if tie == "at_first":
            holes, hints = _greed(words)
            yield Sketch(1.5 + cost, [key, *holes], [keys, done, *hints, current], stop)
    for (scope, far, price), (order, cost) in itertools.product(words.directions(), ORDERS.items()):
        if words.task.takes_graph and not words.task.undirected:
            yield _when_ready(key, scope, far, order, 3 + price + cost)


def _when_ready(key: Hole, scope: str, far: Term, order: str, cost: float) -> Sketch:
    """A node waits until all that lead to it are done. Its key may be when that was."""
    is_timed = Hole("is_timed", "graph", [Word(0, FALSE), Word(0.3, TRUE)])
    first, later = (
        always(negated(term("any", scope, all_of(IS_LINK, waits))))
        for waits in (TRUE, negated(DONE.new(far)))
    )
    becomes_ready = all_of(is_timed(), _READY.new(), negated(_READY()))
    stamp = when(becomes_ready, term("add", clock()(), ONE))
    hints = [
        DONE.rules(when(is_node(CURRENT()), TRUE), cost=0),
        _READY.rules(later, start=[first]),
        X.rules(stamp, start=[when(is_timed(), ZERO), always(key())]),
        *visits(CURRENT(), 0),
        best_next(order, _READY()),
    ]
    return Sketch(cost, [key, is_timed], hints, is_none(CURRENT()))


def _greed(words: Vocabulary) -> tuple[list[Hole], list[HintRules]]:
    """The test may read one number of the graph, which changes when a node is taken."""
    own, register = at(words.inputs("node", "number", 0.5), CURRENT()), [Word(0, _REGISTER())]
    limits = words.inputs("graph", "number", 0.5)
    totals = [Word(cost + 0.5, term("add", _REGISTER(), each)) for cost, each in own]
    tests = [Word(0, TRUE), *comparisons(register, own + limits), *comparisons(totals, limits)]
    if words.task.takes_graph:
        clashes = term("any", "edges", all_of(edge_from(CURRENT()), _TAKEN(RECEIVER)))
        tests.append(Word(1, negated(clashes)))
    holes = first, test, update = [
        Hole("first", "graph", [Word(0.1, ZERO), *(Word(0, worst(each)) for each in ORDERS)]),
        Hole("test", "graph", tests),
        Hole("update", "graph", formulas(register, [*own, Word(0.5, ONE)], 1, free=1)),
    ]
    is_current = is_node(CURRENT())
    return holes, [
        _TAKEN.rules(when(all_of(is_current, test()), TRUE), cost=0),
        _REGISTER.rules(when(_TAKEN.new(CURRENT()), update()), start=[always(first())], cost=0),
        Y.rules(when(is_current, _REGISTER.new()), start=[always(INF)], cost=0.5),
    ]
