"""Shortens a rule for as long as it stays right."""

from collections.abc import Callable, Iterator

import numpy as np

from nge.rules.program import Case, Offer, Rule
from nge.rules.terms import OTHER, Term, all_of, conjuncts, free_variables, number, term


def simplified(rule: Rule, is_right: Callable[[Rule], np.ndarray]) -> Rule:
    """Without any case, fact or choice that is needless."""
    for at, case in enumerate(rule.cases):
        for replacement in [(), *((each,) for each in _shorter(case))]:
            shorter = rule._replace(cases=(*rule.cases[:at], *replacement, *rule.cases[at + 1 :]))
            if is_right(shorter).all():
                return simplified(shorter, is_right)
    return rule


def _shorter(case: Case) -> Iterator[Case]:
    for at, offer in enumerate(case.offers):
        for fact in conjuncts(offer.guard):
            rest = offer._replace(guard=all_of(*(f for f in conjuncts(offer.guard) if f != fact)))
            yield case._replace(offers=(*case.offers[:at], rest, *case.offers[at + 1 :]))
            if offer.scope == "nodes" and (only := _only_candidate(fact)):
                guard, value = (each.rewritten(_for_other(only)) for each in rest[1:])
                for needed in (guard, all_of(term("is_set", only), guard)):
                    offers = (*case.offers[:at], Offer(None, needed, value), *case.offers[at + 1 :])
                    yield Case(offers, case.ranking) if len(offers) > 1 else Case(offers)


def _only_candidate(fact: Term) -> Term | None:
    """The one node that a fact such as `other is j` or `other + 1 is j` allows."""
    for a, b in (fact.args, fact.args[::-1]) if fact.op == "same" else ():
        solutions = {OTHER: b, _shifted(OTHER, "add"): _shifted(b, "subtract")}
        solutions[_shifted(OTHER, "subtract")] = _shifted(b, "add")
        if a in solutions and "other" not in free_variables(b):
            return solutions[a]
    return None


def _for_other(node: Term) -> Callable[[Term], Term | None]:
    """Puts a node in the candidate's place, but not in that of some inner choice's."""
    return lambda part: node if part == OTHER else None if "other" in free_variables(part) else part


def _shifted(node: Term, op: str) -> Term:
    return term("node", term(op, term("index", node), number(1)))
