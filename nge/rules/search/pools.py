"""Finds a case in which offers of several kinds compete, so that none need be right alone."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from nge.rules.program import Case, Offer, Ranking
from nge.rules.search.examples import Examples, Value, View
from nge.rules.terms import TRUE, Term, any_of

_MOST_OFFERS = 4
_OFFER_COST = 0.8
_PRICE = 0.03
"""The share of the places that an offer must explain to be worth one more unit of cost."""


class Pool(NamedTuple):
    """Values that might compete, and how they would be ranked."""

    values: list[tuple[View, Value]]
    ranking: Ranking


def pools(examples: Examples, todo: np.ndarray) -> Iterator[Pool]:
    """Numbers compete by size. Other values compete by index, each with itself under two guards."""

    def values(scopes: Iterable[str | None], most: int) -> list[tuple[View, Value]]:
        views = map(examples.view, scopes)
        return [(view, value) for view in views for value in view.likely_values(todo)[:most]]

    if examples.target.blank.holds == "number":
        for scopes, most in (([None], 12), ([None, *examples.scopes], 3)):
            yield Pool(values(scopes, most), Ranking("least"))
            yield Pool(values(scopes, most), Ranking("greatest"))
    elif examples.target.blank.holds != "flag":
        yield from (Pool(values([scope], 1), Ranking()) for scope in examples.scopes)


def pooled_case(
    pool: Pool, left: np.ndarray, todo: np.ndarray, beam: int
) -> tuple[Case, float] | None:
    """A case, and its cost, that is right wherever some value is. No offer may beat the truth."""
    hits = [view.table.places_of(value.hits) & todo for view, value in pool.values]
    rest = forgiven = np.any([np.zeros_like(todo), *hits], axis=0)
    chosen, cost = list[Offer](), 0.0
    while rest.any():
        if len(chosen) == _MOST_OFFERS:
            return None
        best, best_merit = None, -np.inf
        for view, value in pool.values:
            base = view.cost(value) + _OFFER_COST
            needed = max(best_merit + _PRICE * base, 1 / (1 + _MOST_OFFERS - len(chosen)))
            if view.share(value, rest) < needed:
                continue
            search = view.ranked_search(value, pool.ranking, left, rest)
            if guard := dataclasses.replace(search, forgiven=forgiven).best(beam, needed):
                merit = guard.covers.sum() / rest.sum() - _PRICE * (base + guard.cost)
                if merit > best_merit:
                    offer = Offer(view.table.scope, guard.fact, value.word.term)
                    best, best_merit = (offer, base + guard.cost, guard.covers), merit
        if best is None:
            return None
        offer, its_cost, covers = best
        chosen, cost, rest = [*chosen, offer], cost + its_cost, rest & ~covers
    return (Case(_merged(chosen), pool.ranking), cost) if len(chosen) > 1 else None


def _merged(offers: list[Offer]) -> tuple[Offer, ...]:
    """Offers of one value become one, under any of their guards."""
    guards: dict[Offer, list[Term]] = {}
    for offer in offers:
        guards.setdefault(offer._replace(guard=TRUE), []).append(offer.guard)
    return tuple(offer._replace(guard=any_of(*each)) for offer, each in guards.items())
