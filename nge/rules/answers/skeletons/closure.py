"""Each pair of nodes holds a number, and each node in turn offers a way between them."""

from collections.abc import Iterator

from nge.rules.answers.skeletons.state import is_none
from nge.rules.answers.sketches import (
    Hint,
    HintRules,
    Hole,
    Readout,
    Sketch,
    Word,
    always,
    pick,
    when,
)
from nge.rules.answers.vocabulary import (
    IS_LINK,
    ONE,
    ORDERS,
    ZERO,
    Vocabulary,
    beats,
    formulas,
    is_finite,
    worst,
)
from nge.rules.terms import (
    COLUMN,
    FALSE,
    NODE,
    OTHER,
    RECEIVER,
    ROW,
    TRUE,
    all_of,
    negated,
    term,
)

_X, _K = Hint("x", "pair", "number"), Hint("k", "graph", "node")


def sketches(words: Vocabulary) -> Iterator[Sketch]:
    """A pair starts with the number on its best edge. A node may also sum up its row."""
    length, passable = (
        Hole("length", "edge", words.edge_numbers()),
        Hole("passable", "edge", words.passable()),
    )
    offer = Hole(
        "offer", "pair", formulas([Word(0, _X(ROW, _K()))], [Word(0, _X(_K(), COLUMN))], 1)
    )
    is_loop = term("same", ROW, COLUMN)
    has_own = Hole("has_own", "pair", [Word(0, FALSE), Word(0.2, is_loop)])
    counts = Hole("counts", "edge", [Word(0, TRUE), Word(0.3, IS_LINK)])
    is_way = all_of(term("same", RECEIVER, COLUMN), counts(), passable())
    on_pairs = any(each.on == "pair" for each in words.task.outputs.values())
    for order, cost in ORDERS.items():
        best = worst("greatest" if order == "least" else "least")
        own = Hole("own", "pair", [Word(0, ZERO), Word(0.1, ONE), Word(0.1, best)])
        start = [
            when(has_own(), own()),
            pick("out_edges", is_way, length(), order),
            always(worst(order)),
        ]
        improves, is_joined = beats(order, _X.new(), _X()), beats(order, _X(), worst(order))
        before, after, via = (Hint(k, "pair", "node") for k in ("before", "after", "via"))
        following = term("node", term("add", term("index", _K()), ONE))
        hints = [
            _X.rules(when(beats(order, offer(), _X()), offer()), start=start, cost=0),
            before.rules(when(improves, before(_K(), COLUMN)), cost=0),
            after.rules(
                when(improves, after(ROW, _K())), start=[when(is_joined, COLUMN)], cost=0.2
            ),
            via.rules(when(improves, _K()), cost=0.2),
            *_rows(order),
            _K.rules(always(following), start=[always(term("first"))]),
        ]
        # Of the nodes that a node reaches, and that reach it, the lowest.
        is_mutual = all_of(
            *(beats(order, _X(*at), worst(order)) for at in ((NODE, OTHER), (OTHER, NODE)))
        )
        lowest = term("at_first", "nodes", is_mutual, OTHER)
        readouts = {
            ("node", "node"): [Readout(1, (always(lowest),))],
            ("node", "number"): [Readout(1, (always(term("index", lowest)),))],
        }
        holes = [length, counts, passable, offer, has_own, own]
        # State on pairs is a last resort, since it limits the size of a graph.
        yield Sketch(cost + (2 if on_pairs else 5), holes, hints, is_none(_K()), readouts=readouts)


def _rows(order: str) -> list[HintRules]:
    value = _X.new(NODE, OTHER)
    is_other = negated(term("same", OTHER, NODE))
    is_reached = all_of(is_other, is_finite(value))
    far = "greatest" if order == "least" else "least"
    summaries = dict(
        farthest=term(far, "nodes", TRUE, value),
        farthest_reached=term(far, "nodes", is_finite(value), value),
        total=term("sum", "nodes", is_reached, value),
        reached=term("count", "nodes", is_reached),
    )
    return [Hint(k, "node", "number").rules(always(each), cost=1) for k, each in summaries.items()]
