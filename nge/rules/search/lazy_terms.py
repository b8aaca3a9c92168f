"""Helpers for long lists of terms that are held as arrays, and built only on demand."""

from collections.abc import Callable, Sequence

import numpy as np

from nge.rules.terms import Term


def chained(
    makers: Sequence[Callable[[int], Term]], lengths: Sequence[int]
) -> Callable[[int], Term]:
    """The maker for several lists, one after another."""
    ends = np.cumsum(lengths)

    def term_of(index: int) -> Term:
        part = int(ends.searchsorted(index, "right"))
        return makers[part](index - int(ends[part]) + lengths[part])

    return term_of


def first_distinct(columns: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """The cheapest of each set of equal columns of 64-bit words, in order of cost."""
    mixers = np.random.default_rng(0).integers(2**63, size=(len(columns), 1), dtype=np.uint64) | 1
    mixed = (columns ^ (columns >> 31)) * mixers
    order = costs.argsort(kind="stable")
    _, first = np.unique((mixed ^ (mixed >> 29)).sum(axis=0)[order], return_index=True)
    return order[np.sort(first)]
