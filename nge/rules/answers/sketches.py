"""A sketch is a program with holes (Solar-Lezama's word). Each way to fill them is a program."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nge.rules.program import STOP, Case, Offer, Program, Ranking, Rule
from nge.rules.terms import FALSE, PLACE, TRUE, Term, all_of, conjuncts, term

HIDDEN = "~"
"""It begins the name of a hint or a hole during the search, so that no probe has that name."""

MOST_FILLINGS = 200_000
"""Of a sketch with more, only the cheapest are tried."""


class Word(NamedTuple):
    """A term, and what it adds to a program's cost."""

    cost: float
    term: Term


class Hole(NamedTuple):
    """It stands for one of some terms, which are written for the places of one location.

    Attributes:
        follows: It is no choice of its own, and takes the same option as the hole before it.
    """

    name: str
    on: str
    options: Sequence[Word]
    follows: bool = False

    def __call__(self, *at: Term) -> Term:
        """The term that reads it, by default at the place itself."""
        return term("new", HIDDEN + self.name, *(at or PLACE[self.on]))


class Hint(NamedTuple):
    """A part of the hidden state."""

    name: str
    on: str
    holds: str

    def __call__(self, *at: Term) -> Term:
        """Its value before the step, by default at the place itself."""
        return term("old", HIDDEN + self.name, *(at or PLACE[self.on]))

    def new(self, *at: Term) -> Term:
        """Its value after the step."""
        return term("new", HIDDEN + self.name, *(at or PLACE[self.on]))

    def rules(
        self, *step: Case, start: Sequence[Case] = (), cost: float | None = None
    ) -> "HintRules":
        """With its cases. An output may read it for `cost`, if that is given."""
        blank = Rule(HIDDEN + self.name, self.on, self.holds)
        return HintRules(self, blank._replace(cases=tuple(start)), blank._replace(cases=step), cost)


class HintRules(NamedTuple):
    """How a hint starts, and how a step changes it."""

    hint: Hint
    start: Rule
    step: Rule
    cost: float | None


class Readout(NamedTuple):
    """The rule for an output, which reads the last state."""

    cost: float
    cases: tuple[Case, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Sketch:
    """
    Attributes:
        cost: That of its fixed part.
        stop: The fact on which it stops.
        passes: It takes at most so many steps for each node, and two more.
        readouts: Those of its own, by location and by what they hold. All sketches share others.
    """

    cost: float
    holes: Sequence[Hole]
    hints: Sequence[HintRules]
    stop: Term
    passes: int = 1
    readouts: Mapping[tuple[str, str], Sequence[Readout]] = dataclasses.field(default_factory=dict)

    @property
    def size(self) -> int:
        """The number of its fillings."""
        counts = (len(hole.options) for hole in self.holes if not hole.follows)
        return min(math.prod(counts), MOST_FILLINGS)

    @functools.cached_property
    def least_cost(self) -> float:
        """That of its first filling."""
        prices = (min(each.cost for each in h.options) for h in self.holes if not h.follows)
        return round(self.cost + sum(prices), 6)

    @functools.cached_property
    def fillings(self) -> tuple[np.ndarray, np.ndarray]:
        """Their costs, which rise, and for each the option that it takes in each hole."""
        costs, options = np.array([self.cost]), np.zeros((1, 0), int)
        for hole in self.holes:
            if hole.follows:
                options = np.column_stack([options, options[:, -1]])
                continue
            prices = np.array([each.cost for each in hole.options])
            # The k-th cheapest option can be among the cheapest fillings with few partial ones.
            counts = np.minimum(MOST_FILLINGS // np.arange(1, len(prices) + 1), len(costs))
            chosen = np.repeat(prices.argsort(kind="stable"), counts)
            partial = np.arange(len(chosen)) - np.repeat(counts.cumsum() - counts, counts)
            totals = (costs[partial] + prices[chosen]).round(6)
            kept = totals.argsort(kind="stable")[:MOST_FILLINGS]
            costs, options = totals[kept], np.column_stack([options[partial], chosen])[kept]
        return costs, options

    def program(self, outputs: Sequence[Rule], filling: Sequence[int] | None = None) -> Program:
        """With the hints alone that the outputs and the stop need. No filling leaves the holes."""
        stop = Rule(STOP, "graph", "flag", (when(self.stop, TRUE),))
        start, hints = ([getattr(each, part) for each in self.hints] for part in ("start", "step"))
        program = Program(tuple(hints), stop, tuple(outputs), True, tuple(start), self.passes)
        if filling is not None:
            program = rewritten(program, functools.partial(self._filled, filling))
        needed = [program.stop, *program.outputs]
        names = set[str]()
        for rule in needed:
            new = self._names_read(rule) - names
            needed += [each for each in (*program.start, *program.hints) if each.name in new]
            names |= new
        return program._replace(
            start=tuple(each for each in program.start if each.name in names),
            hints=tuple(each for each in program.hints if each.name in names),
        )

    def _names_read(self, rule: Rule) -> set[str]:
        names = names_read(rule.terms())
        holes = (hole for hole in self.holes if HIDDEN + hole.name in names)
        return names | names_read(t for h in holes for o in h.options for t in o.term.parts())

    def _filled(self, filling: Sequence[int], part: Term) -> Term | None:
        for hole, option in zip(self.holes, filling, strict=True):
            if part.op == "new" and part.args[0] == HIDDEN + hole.name:
                return moved(hole.options[option].term, hole.on, *part.args[1:])
        return None


def when(guard: Term, value: Term) -> Case:
    """The case that gives a value where a fact holds."""
    return Case((Offer(None, guard, value),))


def always(value: Term) -> Case:
    """The case that gives a value everywhere."""
    return when(TRUE, value)


def pick(scope: str, guard: Term, value: Term, *ranking: Any) -> Case:
    """The case that takes the value of the candidate that the fields of a `Ranking` choose."""
    return Case((Offer(scope, guard, value),), Ranking(*ranking))


def moved(of: Term, on: str, *at: Term) -> Term:
    """A term that is written for the places of some location, read at another place."""
    return of.rewritten(dict(zip(PLACE[on], at, strict=True)).get)


def names_read(terms: Iterable[Term]) -> set[str]:
    """The probes, hints and holes among some terms."""
    return {each.args[0] for each in terms if each.op in ("old", "new")}


def rewritten(program: Program, change: Callable[[Term], Term | None]) -> Program:
    """`Term.rewritten` throughout, without the cases that then can never apply."""

    def case_of(case: Case) -> Case:
        offers = tuple(
            Offer(scope, *(each.rewritten(change).rewritten(_flattened) for each in terms))
            for scope, *terms in case.offers
        )
        order, key, tie = case.ranking
        return Case(offers, Ranking(order, key and key.rewritten(change), tie))

    def rule_of(rule: Rule) -> Rule:
        cases = [
            each
            for each in map(case_of, rule.cases)
            if FALSE not in conjuncts(each.offers[0].guard)
        ]
        last = next((at for at, each in enumerate(cases) if _is_last(each)), math.inf)
        return rule._replace(cases=tuple(each for at, each in enumerate(cases) if at <= last))

    hints, outputs, start = (
        tuple(map(rule_of, each)) for each in (program.hints, program.outputs, program.start)
    )
    return program._replace(hints=hints, stop=rule_of(program.stop), outputs=outputs, start=start)


def _flattened(part: Term) -> Term | None:
    return all_of(*(each.rewritten(_flattened) for each in part.args)) if part.op == "and" else None


def _is_last(case: Case) -> bool:
    """Whether it applies everywhere."""
    ((scope, guard, value), *_) = case.offers
    return scope is None and guard == TRUE and _is_never_missing(value)


def _is_never_missing(value: Term) -> bool:
    if value.op in ("old", "index", "in_degree", "out_degree", "add"):
        return all(_is_never_missing(each) for each in value.args if isinstance(each, Term))
    return value.op in ("number", "var", "count", "sum")
