"""Finds a constant that some number stays below, or above, on good rows and on no bad one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nge.rules.search.vocabulary import Word, costs_of
from nge.rules.terms import number, term

_COST = 2.5
_LEAST_SHARE = 0.8
"""Any number will cut off a few rows by chance."""


class Measures(NamedTuple):
    """Numbers that may be bounded, and their values, with a row for each."""

    words: Sequence[Word]
    values: np.ndarray

    def best_bound(self, good: np.ndarray, bad: np.ndarray, price: float) -> Word | None:
        """The comparison that keeps most good rows for its cost, which is worth `price` of them."""
        both_ways = np.concatenate([self.values, -self.values])
        goods, ends = both_ways[:, good], np.fmin.reduce(both_ways[:, bad], axis=1)
        kept, costs = goods < ends[:, None], np.tile(costs_of(self.words), 2) + _COST
        best = int(np.argmax(kept.mean(axis=1) - price * costs))
        if kept[best].mean() < _LEAST_SHARE:
            return None
        inside, outside = goods[best, kept[best]].max(), ends[best]
        if not np.isfinite([inside, outside]).all():
            return None
        bound, (is_from_below, index) = _roundest(inside, outside), divmod(best, len(self.words))
        value = self.words[index].term
        operands = (number(0 - bound), value) if is_from_below else (value, number(bound))
        return Word(term("at_most" if bound == inside else "less", *operands), costs[best])


def _roundest(low: float, high: float) -> float:
    """The number from `low` to `high` that takes the fewest digits."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    options = [math.copysign(10.0 ** math.floor(math.log10(max(-low, high))), middle)]
    for digits in range(17):
        options += [float(f"{middle:.{digits}e}"), float(f"{2 * middle:.{digits}e}") / 2]
    return next((each for each in options if low <= each <= high), high)
