"""Invents facts of the form "no candidate has ...", of which there are too many to list."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from nge.rules.search.examples import SCOPE_COSTS, Examples, Value
from nge.rules.search.table import count_rows, pack, unpack
from nge.rules.search.vocabulary import Word
from nge.rules.terms import TRUE, negated, term

_PLAIN = 2.6
_MOST_IN_A_SCOPE = 2


def absences(
    examples: Examples, value: Value, left: np.ndarray, todo: np.ndarray
) -> Iterator[Word]:
    """Those that hold where a value is right, and fail where it is wrong for no plain reason."""
    local = examples.view(None)
    right = local.table.places_of(value.hits) & todo
    always = count_rows(~local.facts.bits, pack(local.table.rows_of(right))) == 0
    alike = np.bitwise_and.reduce(
        local.facts.bits[:, always & (local.facts.costs < _PLAIN)], axis=1
    )
    wrong = local.table.places_of(unpack(alike) & value.exists & ~value.hits) & left
    for scope in examples.scopes if wrong.any() else ():
        view, rest = examples.view(scope), wrong
        for _ in range(_MOST_IN_A_SCOPE):
            search = view.search(view.value(Word(TRUE, 0)), rest | right, rest)
            search = dataclasses.replace(search, hits=view.table.rows_of(rest))
            if not (rest.any() and (guard := search.best(examples.effort.beam))):
                break
            yield Word(negated(term("any", scope, guard.fact)), guard.cost + 1 + SCOPE_COSTS[scope])
            rest = rest & ~guard.covers
