"""Reads the rules of checkpoint format 1, which holds a weight for each term of a fixed list.

The order of the terms here is that format, and must never change.
"""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from nge.algorithms import Algorithm
from nge.probes import Probe
from nge.rules import traits
from nge.rules.program import STOP, Case, Offer, Program, Ranking, Rule
from nge.rules.terms import (
    EDGE,
    FALSE,
    NO_NODE,
    NODE,
    OTHER,
    PLACE,
    RECEIVER,
    SENDER,
    TRUE,
    Term,
    all_of,
    any_of,
    changed,
    free_variables,
    negated,
    number,
    somewhere,
    term,
)
from nge.rules.verdict import Learned
from nge.stored import Checkpoint

Weights = Callable[[str], np.ndarray]
Located = tuple[str, Callable[..., Term]]
"""A location, and a term as a function of a place there."""

_OPERATIONS = (None, "add", "multiply", "min", "max", "subtract", "subtract from")
_ORDERS: Any = ("least", "greatest")
_SCOPES = dict(graph="nodes", node="in_edges", edge=None)


def migrate(algorithm: Algorithm, checkpoint: Checkpoint) -> Learned:
    """One task's rules, rounded as nge 0.2 rounded them, with the verdict of its validation."""

    def weights_of(name: str) -> Weights:
        return lambda part: checkpoint.arrays[f"params/tasks/{algorithm.name}/{name}/{part}"]

    probes, hints = algorithm.predicted, []
    for group in algorithm.hint_groups:
        readable, earlier = {**algorithm.inputs, **{k: probes[k] for k in group}}, list[Rule]()
        for name in sorted(group, key=lambda each: _turn(probes[each])):
            earlier.append(_Reader(name, probes, readable, earlier).rule(weights_of(name)))
        hints += earlier
    readable = {**algorithm.inputs, **algorithm.hints}
    returned = [name for name in probes if name not in algorithm.hints]
    outputs = [_Reader(name, probes, readable, []).rule(weights_of(name)) for name in returned]
    changes = [somewhere(p.on, changed(k, *PLACE[p.on])) for k, p in algorithm.hints.items()]
    stop = Rule(STOP, "graph", "flag", _stop_cases(weights_of(STOP), changes))
    program = Program(tuple(hints), stop, tuple(outputs), stop_discards=False)

    signed = checkpoint.header["signed"][algorithm.name]
    taken = [*traits.OF_GRAPHS, *map(traits.infinite, algorithm.inputs)]
    taken += [
        traits.negative(k) for k, p in algorithm.inputs.items() if p.on != "edge" or k in signed
    ]
    return Learned(program, _failure(algorithm.name, checkpoint.header), tuple(taken))


def _failure(task: str, header: Mapping[str, Any]) -> str:
    progress = header.get("progress", dict(log=[]))
    for record in progress["log"]:
        metrics = record["validation"][task] if record["step"] == progress["best_step"] else {}
        if wrong := [k for k, value in metrics.items() if value != 1 and not k.endswith("_error")]:
            return f"When nge 0.2 validated it, it fell short on {', '.join(wrong)}."
    return ""


def _turn(probe: Probe) -> tuple[bool, ...]:
    return probe.on == "graph", probe.holds == "node", probe.holds != "number"


class _Reader:
    """The terms of one hint's rule, as its candidates see them."""

    def __init__(
        self,
        name: str,
        probes: Mapping[str, Probe],
        readable: Mapping[str, Probe],
        earlier: list[Rule],
    ) -> None:
        self._probe = probe = probes[name]
        self._blank, self._scope = Rule(name, probe.on, probe.holds), _SCOPES[probe.on]
        self._candidate = OTHER if probe.on == "graph" else SENDER
        self._receiver = NODE if probe.on == "node" else RECEIVER
        old = [("old", key, each) for key, each in reversed(list(readable.items()))]
        new = [("new", rule.name, probes[rule.name]) for rule in earlier]

        def numbers(values: list[tuple[str, str, Probe]]) -> list[Term]:
            scalars = [each for each in values if each[2].holds == "number"]
            return self._seen([(kind.on, _bound(term, when, key)) for when, key, kind in scalars])

        located = [fact for each in old + new for fact in self._facts_of(*each)]
        located += [(rule.on, _bound(changed, rule.name)) for rule in earlier]
        for rule in earlier:
            if "graph" not in (rule.on, probe.on):
                located.append(
                    ("graph", _bound(somewhere, rule.on, changed(rule.name, *PLACE[rule.on])))
                )
        located.append(("edge", lambda _: term("same", SENDER, self._receiver)))
        self._facts, self._numbers = self._seen(located), numbers(old + new)
        for a, b in itertools.combinations(numbers(old), 2):
            self._facts += [term("less", a, b), term("less", b, a)]
        for rule in earlier:
            if rule.holds == "number" and rule.on == probe.on != "edge":
                self._facts += self._outcomes(rule)

    def rule(self, weights: Weights) -> Rule:
        """The rule that some weights round to."""
        forms = dict(number=self._best_offer, node=self._best_node)
        return self._blank._replace(cases=forms.get(self._probe.holds, self._first_case)(weights))

    def _best_offer(self, weights: Weights) -> tuple[Case, ...]:
        numbers, own = [*self._numbers, number(1)], self._blank.own
        firsts, seconds = np.triu_indices(len(numbers))
        shape = len(_OPERATIONS), len(numbers), len(_OPERATIONS), len(firsts)
        outer, third, inner, pair = np.indices(shape).reshape(4, -1)
        best = (
            weights("formula") - 3 * (np.sign(inner) + np.sign(outer)).astype(np.float32)
        ).argmax()
        offer = _applied(inner[best], numbers[firsts[pair[best]]], numbers[seconds[pair[best]]])
        offer = _applied(outer[best], offer, numbers[third[best]])
        facts = [*self._facts, term("less", offer, own), term("less", own, offer)]
        ranking = Ranking(_ORDERS[weights("sign").argmax()] if self._scope else None)
        return (Case((Offer(self._scope, _guard(_clauses(weights, facts)), offer),), ranking),)

    def _best_node(self, weights: Weights) -> tuple[Case, ...]:
        rankings = [Ranking(), *(Ranking(order, key) for key in self._numbers for order in _ORDERS)]
        offer = Offer(self._scope, _guard(_clauses(weights, self._facts)), self._candidate)
        otherwise = [Case((Offer(None, TRUE, NO_NODE),))] * self._blank.is_cursor
        return Case((offer,), rankings[weights("ranking").argmax()]), *otherwise

    def _first_case(self, weights: Weights) -> tuple[Case, ...]:
        count = getattr(self._probe, "num_classes", 0)
        values = [number(each) for each in range(count)] or [FALSE, TRUE]
        return tuple(_cases(weights, self._facts, values, self._scope))

    def _facts_of(self, when: str, name: str, probe: Any) -> Iterator[Located]:
        read = _bound(term, when, name)

        def equals(value: float) -> Located:
            return probe.on, lambda *at: term("equal", read(*at), number(value))

        if getattr(probe, "unread", False):
            return
        if probe.holds == "flag":
            yield probe.on, read
        elif probe.holds == "class":
            yield from map(equals, range(probe.num_classes))
        elif probe.holds == "number" and probe.on != "edge":
            yield from map(equals, (np.inf, -np.inf))
        elif probe.holds == "node" and probe.on == "graph":
            yield "node", lambda node: term("same", node, read())
            yield "graph", lambda: term("same", read(), NO_NODE)
        elif probe.holds == "node":
            yield "node", lambda node: term("same", read(node), node)
            yield "edge", lambda _: term("same", read(self._receiver), SENDER)
            yield "edge", lambda _: term("same", read(SENDER), self._receiver)

    def _outcomes(self, rule: Rule) -> list[Term]:
        """Whether a candidate won an earlier scalar's choice, and whether it offered the result."""
        (scope, guard, offer), at = rule.cases[0].offers[0], PLACE[rule.on]
        ties = term("equal", offer, term("new", rule.name, *at))
        winner = term("at_first", scope, all_of(guard, ties), self._candidate)
        return [
            all_of(guard, ties, changed(rule.name, *at), term("same", self._candidate, winner)),
            ties,
        ]

    def _seen(self, located: list[Located]) -> list[Term]:
        places: Any = dict(graph=[()], node=[(SENDER,), (self._receiver,)], edge=[(EDGE,)])
        if self._probe.on == "graph":
            places |= dict(node=[(OTHER,)], edge=[])
        return [make(*at) for on, make in located for at in places[on]]


def _bound(function: Callable[..., Term], *first: Any) -> Callable[..., Term]:
    return lambda *at: function(*first, *at)


def _applied(operation: int, a: Term, b: Term) -> Term:
    op = _OPERATIONS[operation]
    return a if op is None else term("subtract", b, a) if op == "subtract from" else term(op, a, b)


def _clauses(weights: Weights, facts: list[Term]) -> list[Term]:
    """Each clause with the demands that are likelier than not, or false if it is not in use."""
    clauses = []
    for in_use, demands in zip(
        weights("guard/in_use"), weights("guard/demands").T > 0, strict=True
    ):
        met = [negated(facts[at]) if side else facts[at] for at, side in np.argwhere(demands)]
        clauses.append(all_of(*met) if in_use > 0 and not demands.all(axis=1).any() else FALSE)
    return clauses


def _guard(clauses: list[Term]) -> Term:
    return any_of(*dict.fromkeys(each for each in clauses if each != FALSE))


def _cases(
    weights: Weights, facts: list[Term], values: list[Term], scope: str | None
) -> Iterator[Case]:
    """The clauses stand for the values in turn, and a last weight for staying."""
    likeliest = weights("otherwise").argmax()
    turns = [*zip(_clauses(weights, facts), itertools.cycle(values), strict=False)]
    turns += [(TRUE, value) for value in values[likeliest : likeliest + 1]]
    for clause, value in dict.fromkeys(turns):
        if clause != FALSE:
            varies = free_variables(clause) & {"edge", "other"}
            yield Case((Offer(scope if varies else None, clause, value),))
        if clause == TRUE:
            return


def _stop_cases(weights: Weights, changes: list[Term]) -> tuple[Case, ...]:
    offers = [case.offers[0] for case in _cases(weights, changes, [FALSE, TRUE], None)]
    while offers and offers[-1].value == FALSE:
        offers.pop()
    if [each.value for each in offers] == [FALSE, TRUE] and offers[1].guard == TRUE:
        offers = [Offer(None, negated(offers[0].guard), TRUE)]
    return tuple(Case((offer,)) for offer in offers)
