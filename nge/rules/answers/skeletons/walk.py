"""A cursor moves on to a neighbour that it has not entered, or else goes back."""

import dataclasses
import itertools
from collections.abc import Iterator

from nge.rules.answers.skeletons.state import (
    CURRENT,
    DONE,
    PARENT,
    ROOT,
    X,
    Y,
    clock,
    is_node,
    is_none,
    is_settled,
    visits,
)
from nge.rules.answers.sketches import (
    Hint,
    HintRules,
    Hole,
    Sketch,
    Word,
    always,
    moved,
    pick,
    when,
)
from nge.rules.answers.vocabulary import (
    INF,
    IS_LINK,
    ONE,
    ORDERS,
    ZERO,
    Vocabulary,
    at,
    beats,
    dearer,
    formulas,
    with_opposites,
)
from nge.rules.program import Ranking
from nge.rules.terms import NO_NODE, OTHER, RECEIVER, SENDER, TRUE, Term, all_of, negated, term

_ENTERED, _LEFT = Hint("entered", "graph", "node"), Hint("left", "graph", "node")
_IS_ENTERED, _IS_OVER = is_node(_ENTERED.new()), all_of(is_none(CURRENT()), is_none(_ENTERED.new()))
_ROOTS = ROOT.rules(when(_IS_ENTERED, ROOT(CURRENT())), cost=1)


def sketches(words: Vocabulary) -> Iterator[Sketch]:
    """The walk takes the lowest node first, the highest, or that along the lightest edge."""
    rankings = [(1.0, Ranking(tie="at_last"))]
    rankings += [(1 + cost, Ranking("least", key)) for cost, key in words.inputs("edge", "number")]
    for _, far, price in words.directions():
        plain = _walk(words, far, Ranking(), price)
        yield from (_noted(plain), _folded(plain, words), *_then_spread(plain, words))
        yield from (_noted(_walk(words, far, each, price + cost)) for cost, each in rankings)


def _walk(words: Vocabulary, far: Term, ranking: Ranking, cost: float) -> Sketch:
    """A step enters a node or leaves one. When it has left a root, it enters the next seed."""
    seed, passable = Hole("seed", "node", words.seeds()), Hole("passable", "edge", words.passable())
    near, entered = RECEIVER if far == SENDER else SENDER, _ENTERED.new()
    leads_on = all_of(term("same", far, CURRENT()), negated(DONE(near)), passable())
    is_root = all_of(moved(seed(), "node", OTHER), negated(DONE(OTHER)))
    hints = [
        _ENTERED.rules(
            pick("edges", leads_on, near, *ranking),
            when(term("is_set", CURRENT()), NO_NODE),
            pick("nodes", is_root, OTHER, None, None, ranking.tie),
            always(NO_NODE),
        ),
        _LEFT.rules(when(is_none(entered), CURRENT()), always(NO_NODE)),
        DONE.rules(when(_IS_ENTERED, TRUE), cost=0.5),
        PARENT.rules(when(_IS_ENTERED, CURRENT()), cost=0),
        CURRENT.rules(
            when(term("is_set", entered), entered),
            when(term("same", PARENT(CURRENT()), CURRENT()), NO_NODE),
            always(PARENT(CURRENT())),
        ),
    ]
    return Sketch(3.5 + cost, [seed, passable], hints, _IS_OVER, passes=2)


def _with(walk: Sketch, cost: float, holes: list[Hole], hints: list[HintRules]) -> Sketch:
    return dataclasses.replace(
        walk, cost=walk.cost + cost, holes=[*walk.holes, *holes], hints=[*walk.hints, *hints]
    )


def _noted(walk: Sketch) -> Sketch:
    """It notes each node's root and depth, and the orders of entering and of leaving."""
    depths = when(_IS_ENTERED, term("add", X(CURRENT()), ONE)), when(_IS_ENTERED, ZERO)
    notes = [_ROOTS, X.rules(*depths, start=[always(INF)], cost=0.5)]
    notes += visits(_ENTERED.new(), 0.5) + visits(_LEFT.new(), 0.5, prefix="left_")
    return _with(walk, 0, [], notes)


def _folded(walk: Sketch, words: Vocabulary) -> Sketch:
    """A node that is left hands a number to its parent, such as the size of its subtree."""
    left, values = _LEFT.new(), [Word(0.3, ZERO), Word(0.3, ONE)]
    value = Hole("value", "node", values + dearer(words.node_numbers(), -0.4))
    others = [Word(0.5, Y()), Word(0.9, ONE), *at(words.inputs("node", "number"), left)]
    update = Hole("update", "node", formulas([Word(0, Y(left))], others, 2))
    is_parent = all_of(is_node(PARENT(left)), negated(is_node(left)))
    folded = Y.rules(when(is_parent, update()), start=[always(value())], cost=0)
    return _with(walk, 0.5, [value, update], [_ROOTS._replace(cost=0), folded])


def _then_spread(walk: Sketch, words: Vocabulary) -> Iterator[Sketch]:
    """Each node is stamped as it is entered or left. Afterwards the best stamps spread."""
    time, origin = clock(), Hint("origin", "node", "node")
    event = Hole("event", "graph", [Word(0, _ENTERED.new()), Word(0, _LEFT.new())])
    ticks = time.rules(when(term("is_set", event()), term("add", time(), ONE)))
    ties = [term("same", PARENT(a), b) for a, b in itertools.permutations((SENDER, RECEIVER))]
    spreads = Hole(
        "spreads", "edge", [Word(0, TRUE), *with_opposites([Word(0.5, t) for t in ties])]
    )
    for (scope, far, cost), order in itertools.product(words.directions(), ORDERS):
        takes = all_of(_IS_OVER, IS_LINK, spreads(), beats(order, X(far), X()))
        hints = [
            X.rules(when(is_node(event()), time()), pick(scope, takes, X(far), order), cost=0),
            origin.rules(pick(scope, takes, origin(far), order, X(far)), cost=0),
            ticks,
        ]
        both = _with(walk, 2 + cost, [event, spreads], hints)
        yield dataclasses.replace(both, stop=all_of(_IS_OVER, is_settled(X)), passes=3)
