"""A program is a rule for each hint, in order. A rule is a list of cases, and lowers to a term."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from nge.rules.terms import (
    CHOICES,
    NO_NODE,
    PLACE,
    SCOPES,
    Term,
    all_of,
    free_variables,
    number,
    term,
)

STOP = "stop step"
"""The name of the rule that says when to stop. No probe can have it."""

TEMPORARY = "@"
"""It begins the name of a temporary: `@x` is the place at which the hint x changes."""


class Offer(NamedTuple):
    """Each candidate of a scope that meets the guard offers a value. No scope means the place."""

    scope: str | None
    guard: Term
    value: Term


class Ranking(NamedTuple):
    """Which offer wins.

    Attributes:
        order: The least or the greatest key wins; with no order, all offers tie.
        key: By default the value that is offered.
        tie: Of equals, the candidate of the lowest index wins, or that of the highest.
    """

    order: Literal["least", "greatest"] | None = None
    key: Term | None = None
    tie: Literal["at_first", "at_last"] = "at_first"


class Case(NamedTuple):
    """It applies where there is an offer. Only a ranking by value may have several kinds."""

    offers: tuple[Offer, ...]
    ranking: Ranking = Ranking()

    def lowered(self) -> tuple[Term, Term]:
        """Where it applies, and its value there."""
        order, key, tie = self.ranking
        if order and key is None:
            bests = [_best_number(order, offer) for offer in self.offers]
            best = functools.reduce(functools.partial(_better, order), bests)
            return term("is_set", best), best
        ((scope, guard, value),) = self.offers
        if scope is None:
            return guard, value
        if order and key:
            guard = all_of(guard, term("equal", key, term(order, scope, guard, key)))
        varies = SCOPES[scope] in free_variables(value)
        return term("any", scope, guard), term(tie, scope, guard, value) if varies else value

    def terms(self) -> Iterator[Term]:
        """Every term in it, at any depth."""
        for each in self.lowered():
            yield from each.parts()

    def to_json(self) -> dict[str, Any]:
        """Plain data."""
        order, key, tie = self.ranking
        offers = [dict(over=s, where=g.to_json(), value=v.to_json()) for s, g, v in self.offers]
        return dict(offers=offers, order=order, key=key and key.to_json(), tie=tie)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Case":
        """The inverse of `to_json`."""
        offers = tuple(
            Offer(each["over"], Term.from_json(each["where"]), Term.from_json(each["value"]))
            for each in data["offers"]
        )
        key = data["key"] and Term.from_json(data["key"])
        return cls(offers, Ranking(data["order"], key, data["tie"]))


class Rule(NamedTuple):
    """The first case that applies gives a hint's next value. If none does, the hint stays.

    Attributes:
        on: Its probe's location.
        holds: What its probe holds.
        is_temporary: It is a node or an edge that the search named, for later rules of the same
            step to read. It is no hint, so it starts every step as none.
    """

    name: str
    on: str
    holds: str
    cases: tuple[Case, ...] = ()
    is_temporary: bool = False

    @property
    def own(self) -> Term:
        """The value that stays."""
        return NO_NODE if self.is_temporary else term("old", self.name, *PLACE[self.on])

    @property
    def is_cursor(self) -> bool:
        """Whether it is one node or one edge of the graph, which alone may become none."""
        return self.on == "graph" and self.holds in ("node", "edge")

    @property
    def rounds_freely(self) -> bool:
        """Whether it adds up real numbers in an order that the algorithm need not share."""
        return self.holds == "number" and adds_up(self.terms())

    def lowered_case(self, case: Case) -> tuple[Term, Term]:
        """Where a case applies, which is not where its value is missing, and its value."""
        applies, value = case.lowered()
        if self.is_cursor or self.holds == "flag":
            return applies, value
        return all_of(applies, term("is_set", value)), value

    def lowered(self) -> Term:
        """The next value."""
        result = self.own
        for case in reversed(self.cases):
            result = term("if", *self.lowered_case(case), result)
        return result

    def terms(self) -> Iterator[Term]:
        """Every term in it, at any depth."""
        for case in self.cases:
            yield from case.terms()

    def needs(self) -> set[str]:
        """The hints whose new values it reads."""
        return {each.args[0] for each in self.terms() if each.op == "new"}

    def to_json(self) -> dict[str, Any]:
        """Plain data."""
        return self._asdict() | dict(cases=[case.to_json() for case in self.cases])

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Rule":
        """The inverse of `to_json`."""
        return cls(**data)._replace(cases=tuple(map(Case.from_json, data["cases"])))


class Program(NamedTuple):
    """One task's rules. A step applies `hints` in order, and then `stop`.

    Attributes:
        outputs: The rules for outputs that are no hint. They read the state before the step.
        stop_discards: A step that stops leaves the hints as they were, and it alone gives
            `outputs`. That is false only for the rules of checkpoint format 1.
        start: If the hints are its own invention, the rules for their initial values. Each reads
            the inputs and the hints before it, and where no case applies its hint is blank.
        passes: Likewise, its cap is so many steps for each node, and two more.
    """

    hints: tuple[Rule, ...]
    stop: Rule
    outputs: tuple[Rule, ...] = ()
    stop_discards: bool = True
    start: tuple[Rule, ...] = ()
    passes: int = 1

    @property
    def rules(self) -> tuple[Rule, ...]:
        """All of them."""
        return (*self.hints, self.stop, *self.outputs)

    @property
    def power(self) -> int:
        """A step's work grows with the edges, and with this power of the number of nodes."""

        def of(rule: Rule) -> int:
            choices = (t for t in rule.terms() if t.op in CHOICES and t.args[0] == "nodes")
            return 1 + (rule.on == "pair") + any(map(free_variables, choices))

        return max(map(of, self.rules))

    def to_json(self) -> dict[str, Any]:
        """Plain data."""
        lists = {part: [rule.to_json() for rule in getattr(self, part)] for part in _LISTS}
        return self._asdict() | lists | dict(stop=self.stop.to_json())

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Program":
        """The inverse of `to_json`."""
        hints, outputs, start = (tuple(map(Rule.from_json, data.get(k, ()))) for k in _LISTS)
        stop, passes = Rule.from_json(data["stop"]), data.get("passes", 1)
        return cls(hints, stop, outputs, data["stop_discards"], start, passes)


def adds_up(terms: Iterable[Term]) -> bool:
    """Whether any of the terms is a sum of many numbers, whose rounding depends on their order."""
    return any(each.op in ("sum", "total") for each in terms)


def _best_number(order: str, offer: Offer) -> Term:
    if offer.scope is None:
        return term("if", offer.guard, offer.value, _MISSING)
    return term(order, *offer)


def _better(order: str, a: Term, b: Term) -> Term:
    best = term("min" if order == "least" else "max", a, b)
    return term("if", term("is_set", a), term("if", term("is_set", b), best, a), b)


_MISSING = number(math.nan)
_LISTS = ("hints", "outputs", "start")
