"""Each node holds a number, and takes what its edges offer if that is better."""

import dataclasses
import itertools
from collections.abc import Iterator
from typing import Any

from nge.rules.answers.skeletons.state import (
    CURRENT,
    DONE,
    PARENT,
    ROOT,
    X,
    Y,
    best_next,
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
    Readout,
    Sketch,
    Word,
    always,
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
    beats,
    dearer,
    formulas,
    worst,
)
from nge.rules.program import Case, Offer, Ranking
from nge.rules.terms import NODE, RECEIVER, SENDER, TRUE, Term, all_of, negated, term

_ON_PATH = Hint("on_path", "node", "flag")


def sketches(words: Vocabulary) -> Iterator[Sketch]:
    """For either order, and along the edges or against them."""
    for (scope, far, cost), (order, more) in itertools.product(words.directions(), ORDERS.items()):
        relaxation = _Relaxation(words, scope, far, order, cost + more)
        yield relaxation.all_at_once()
        yield from relaxation.second_passes()
        if words.task.takes_graph:
            yield from (relaxation.best_first(restarts) for restarts in (False, True))
        if order == "least":
            yield relaxation.sums()
        if scope == "out_edges":
            yield relaxation.both_ways()


@dataclasses.dataclass(frozen=True)
class _Relaxation:
    """A node hears from the `far` ends of the edges in `scope`."""

    words: Vocabulary
    scope: str
    far: Term
    order: Any
    cost: float

    def all_at_once(self, operations: int = 2) -> Sketch:
        """All nodes act in each step, until none can improve."""
        holes = *_, passable, offer = self._holes(self._offers(operations))
        may_offer = all_of(IS_LINK, passable())
        takes = all_of(may_offer, beats(self.order, offer(), X()))
        chosen = pick(self.scope, all_of(self._improves, may_offer), self.far, self.order, offer())
        hints = [
            X.rules(pick(self.scope, takes, offer(), self.order), start=self._start(holes), cost=0),
            PARENT.rules(chosen, cost=0),
            ROOT.rules(when(self._improves, ROOT(PARENT.new())), cost=1),
        ]
        tight = self._tight(passable, offer)
        parents = [
            Readout(cost, (pick(self.scope, tight, self.far, None, None, tie),))
            for tie, cost in (("at_first", 1), ("at_last", 1.2))
        ]
        readouts = {("node", "node"): parents}
        return Sketch(1 + self.cost, holes, hints, is_settled(X), readouts=readouts)

    def second_passes(self) -> Iterator[Sketch]:
        """Something else follows the best paths: a second number, or a mark from a target."""
        first = self.all_at_once(operations=1)
        seed, _, passable, offer = first.holes
        shown = [each._replace(cost=1) for each in first.hints[:2]]

        def then(cost: float, holes: list[Hole], rules: HintRules) -> Sketch:
            holes, stop = [*first.holes, *holes], is_settled(X, rules.hint)
            return Sketch(first.cost + cost, holes, [*shown, rules], stop, passes=2)

        carried = Hole(
            "carried", "edge", formulas([Word(0, Y(self.far))], self.words.edge_numbers(), 1)
        )
        origin = Hole("origin", "node", self._values())
        from_parent = all_of(self._tight(passable, offer), term("same", self.far, PARENT()))
        start = [when(seed(), origin()), always(INF)]
        step = pick(self.scope, from_parent, carried())
        yield then(1.5, [origin, carried], Y.rules(step, start=start, cost=0))

        ways = term("sum", self.scope, self._tight(passable, offer), Y(self.far))
        yield then(2, [], Y.rules(when(seed(), ONE), always(ways), cost=0))

        target = Hole("target", "graph", self.words.inputs("graph", "node", 0))
        back, near = ("out_edges", RECEIVER) if self.far == SENDER else ("in_edges", SENDER)
        leads_on = all_of(IS_LINK, _ON_PATH(near), is_node(PARENT(near)))
        is_end = all_of(is_node(target()), self._is_reached(NODE))
        marks = when(is_end, TRUE), always(term("any", back, leads_on))
        yield then(1.5, [target], _ON_PATH.rules(*marks, cost=0))

    def best_first(self, restarts: bool) -> Sketch:
        """The best node that is not done makes its offers. It may be one that none has reached."""
        extras = [Word(1.5, X(self._near)), Word(1.5, clock()())]
        holes = *_, passable, offer = self._holes(self._offers(1 if restarts else 2, extras, 1))
        takes = all_of(
            term("same", self.far, CURRENT()),
            negated(DONE.new()),
            passable(),
            beats(self.order, offer(), X()),
        )
        hints = [
            DONE.rules(when(is_node(CURRENT()), TRUE), cost=0.5),
            X.rules(pick(self.scope, takes, offer(), self.order), start=self._start(holes), cost=0),
            PARENT.rules(when(self._improves, CURRENT()), cost=0),
            ROOT.rules(when(self._improves, ROOT(CURRENT())), cost=1),
            *visits(CURRENT(), 1),
            best_next(self.order, TRUE if restarts else self._is_reached(NODE)),
        ]
        return Sketch(2.2 + restarts + self.cost, holes, hints, is_none(CURRENT()))

    def both_ways(self) -> Sketch:
        """As `all_at_once`, with no regard for the direction of an edge."""
        inward = dataclasses.replace(self, scope="in_edges", far=SENDER)
        own = [*self.words.inputs("edge", "number"), Word(0.9, ONE)]
        holes = *_, passable, offer = inward._holes(formulas([Word(0.5, X(SENDER))], own, 1))
        mirrored = [Word(c, f.rewritten({SENDER: RECEIVER}.get)) for c, f in offer.options]
        back = Hole("back", "edge", mirrored, follows=True)
        offers = [
            Offer(scope, all_of(IS_LINK, passable(), beats(self.order, value, X())), value)
            for scope, value in (("in_edges", offer()), ("out_edges", back()))
        ]
        step = Case(tuple(offers), Ranking(self.order))
        hints = [X.rules(step, start=self._start(holes), cost=0)]
        return Sketch(1.5 + self.cost, [*holes, back], hints, is_settled(X))

    def sums(self) -> Sketch:
        """Each node adds all that it is offered to a number of its own, until nothing changes."""
        seed, value, passable, offer = holes = self._holes(self._offers(1))
        total = term("sum", self.scope, all_of(IS_LINK, passable()), offer())
        step = when(seed(), term("add", value(), total)), always(total)
        return Sketch(2 + self.cost, holes, [X.rules(*step, cost=0)], is_settled(X))

    @property
    def _near(self) -> Term:
        return RECEIVER if self.far == SENDER else SENDER

    @property
    def _improves(self) -> Term:
        return beats(self.order, X.new(), X())

    def _is_reached(self, node: Term) -> Term:
        return beats(self.order, X(node), worst(self.order))

    def _tight(self, passable: Hole, offer: Hole) -> Term:
        """Whether an edge offers a node the very number that it has."""
        return all_of(IS_LINK, passable(), self._is_reached(NODE), term("equal", offer(), X()))

    def _offers(
        self, operations: int, extras: list[Word] | None = None, free: int = 0
    ) -> list[Word]:
        others = self.words.edge_numbers() + (extras or self.words.rare_edge_numbers())
        return formulas([Word(0.5, X(self.far))], others, operations, free)

    def _values(self) -> list[Word]:
        best = worst("greatest" if self.order == "least" else "least")
        constants = [Word(0.3, ZERO), Word(0.5, ONE), Word(0.4, best)]
        return constants + dearer(self.words.node_numbers(), -0.4)

    def _holes(self, offers: list[Word]) -> list[Hole]:
        return [
            Hole("seed", "node", self.words.seeds()),
            Hole("value", "node", self._values()),
            Hole("passable", "edge", self.words.passable()),
            Hole("offer", "edge", offers),
        ]

    def _start(self, holes: list[Hole]) -> list[Case]:
        seed, value, *_ = holes
        return [when(seed(), value()), always(worst(self.order))]
