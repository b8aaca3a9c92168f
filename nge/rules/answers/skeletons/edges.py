"""The best edge that passes a test is taken, until none is left."""

from collections.abc import Iterator

from nge.rules.answers.skeletons.state import DONE, ROOT, is_node, is_none
from nge.rules.answers.sketches import Hint, Hole, Sketch, Word, always, pick, when
from nge.rules.answers.vocabulary import IS_LINK, ORDERS, Vocabulary, formulas
from nge.rules.terms import EDGE, NO_NODE, RECEIVER, SENDER, TRUE, all_of, any_of, negated, term

_BEST, _TAKEN = Hint("best", "graph", "edge"), Hint("taken", "edge", "flag")


def sketches(words: Vocabulary) -> Iterator[Sketch]:
    """The test asks that the edge joins two trees, or that no edge so far has touched its ends."""
    key = Hole("key", "edge", formulas(words.edge_numbers(), [], 1))
    passable = Hole("passable", "edge", words.passable())
    joins = negated(term("same", ROOT(SENDER), ROOT(RECEIVER)))
    is_apart = all_of(IS_LINK, negated(DONE(SENDER)), negated(DONE(RECEIVER)))
    test = Hole("test", "edge", [Word(0, joins), Word(0.2, is_apart)])
    one, other = (term(end, _BEST.new()) for end in ("sender", "receiver"))
    for order, cost in ORDERS.items():
        best = pick("edges", all_of(test(), passable()), EDGE, order, key())
        hints = [
            _BEST.rules(best, always(NO_NODE)),
            _TAKEN.rules(when(term("same", EDGE, _BEST.new()), TRUE), cost=0),
            ROOT.rules(when(term("same", ROOT(), ROOT(one)), ROOT(other)), cost=1),
            DONE.rules(when(any_of(is_node(one), is_node(other)), TRUE), cost=1),
        ]
        yield Sketch(2.5 + cost, [key, passable, test], hints, is_none(_BEST.new()))
