"""Many formulas at once, with their values on a small sample of rows."""

import bisect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nge.rules.operations import COMMUTATIVE, OPERATIONS
from nge.rules.search.lazy_terms import chained, first_distinct
from nge.rules.search.vocabulary import Vocabulary, Word, costs_of
from nge.rules.steps import agree, ranges
from nge.rules.terms import Term, term

_PRICE = 0.04
"""The share of the places that a value must explain to be worth one more unit of cost."""

_MOST_PLACES = 16
_MOST_ROWS = 96
_KEPT = 24


def merit(share: float, value: Word) -> float:
    """What a value is worth that is the truth at some share of the places.

    The lesser of two numbers is right wherever either is, so that says little until it is all.
    """
    is_mixture = share < 1 and any(each.op in ("min", "max") for each in value.term.parts())
    return share * (0.6 if is_mixture else 1) - _PRICE * value.cost


class Formulas(NamedTuple):
    """There are many, so a formula's term is built only when it is asked for.

    Attributes:
        varies: Whether each depends on the candidate.
    """

    values: np.ndarray
    costs: np.ndarray
    varies: np.ndarray
    term_of: Callable[[int], Term]

    @classmethod
    def joined(cls, parts: Sequence["Formulas"]) -> "Formulas":
        """One set of several."""
        values, costs, varies, makers = zip(*parts, strict=True)
        term_of = chained(makers, [len(each) for each in costs])
        return cls(np.concatenate(values), np.concatenate(costs), np.concatenate(varies), term_of)

    def only(self, kept: np.ndarray) -> "Formulas":
        """Those at some indices."""
        values, costs, varies, term_of = self
        return Formulas(values[kept], costs[kept], varies[kept], lambda at: term_of(kept[at]))

    def distinct(self) -> "Formulas":
        """The cheapest of those that differ on the sample, in order of cost."""
        columns = np.vstack([self.values.view(np.uint64).T, self.varies])
        return self.only(first_distinct(columns, self.costs))

    def applied(self, op: str, cost: float, other: "Formulas") -> "Formulas":
        """An operation on each of these and the other set's formula of the same index."""
        one, two = self.term_of, other.term_of
        return Formulas(
            OPERATIONS[op].apply(np, self.values, other.values),
            self.costs + other.costs + cost,
            self.varies | other.varies,
            lambda at: term(op, one(at), two(at)),
        )

    def combined(
        self, other: "Formulas", costs: Mapping[str, float], quota: int
    ) -> Iterator["Formulas"]:
        """Each operation on the cheapest pairs, in both orders: about `quota` formulas in all."""
        num_forms = sum(1 if op in COMMUTATIVE else 2 for op in costs)
        i, j = _first_pairs(len(self.costs), len(other.costs), quota // num_forms)
        if self is other:
            i, j = i[i <= j], j[i <= j]
        left, right = self.only(i), other.only(j)
        for op, cost in costs.items():
            yield left.applied(op, cost, right)
            if op not in COMMUTATIVE:
                yield right.applied(op, cost, left)


class Sample:
    """A few of the places to explain, each with as many rows as the largest.

    Attributes:
        is_telling: The rows whose truth no formula will give by luck.
    """

    def __init__(
        self, vocabulary: Vocabulary, truth: np.ndarray, old: np.ndarray, todo: np.ndarray
    ) -> None:
        self.vocabulary, table = vocabulary, vocabulary.table
        counts = np.bincount(table.owners[table.real])
        is_telling = np.isfinite(truth) & (truth * 64 % 1 != 0) & ~np.isclose(old, truth, 1e-4, 0)
        places = np.flatnonzero(todo)
        is_wide = counts[places] > max(np.median(counts[places]), 6)
        turns = np.random.default_rng(0).exponential(size=len(places)) / (
            1 + 9 * is_telling[places]
        )
        places = places[np.lexsort((turns, is_wide))][:_MOST_PLACES]
        places = places[: max(_MOST_ROWS // counts[places].max(), 4)]
        slots = np.minimum(np.arange(counts[places].max())[:, None], counts[places] - 1)
        self.shape = slots.shape
        self.rows = np.flatnonzero(table.real)[(counts.cumsum() - counts)[places] + slots].ravel()
        self.truth, self.is_telling = (
            each[table.owners[self.rows]] for each in (truth, is_telling)
        )

    def formulas(self, words: Sequence[Word]) -> Formulas:
        """Some terms that the vocabulary has listed."""
        values = np.ascontiguousarray(self.vocabulary.matrix(words)[:, self.rows], float)
        varies = np.array([self.vocabulary.varies(each.term) for each in words], bool)
        return Formulas(values, costs_of(words), varies, lambda at: words[at].term)

    def likeliest(self, formulas: Formulas, rounds_freely: bool) -> Iterator[tuple[float, Word]]:
        """The formulas that explain most for their cost, each after the share that it explains."""
        hits = agree(formulas.values, self.truth, rounds_freely).reshape(-1, *self.shape)
        shares = hits.any(axis=1).mean(axis=1)
        (some,) = np.nonzero(shares * formulas.varies if self.vocabulary.table.scope else shares)
        merits = shares[some] - _PRICE * formulas.costs[some]
        for at in some[np.argsort(-merits, kind="stable")[:_KEPT]]:
            yield shares[at], Word(formulas.term_of(at), formulas.costs[at])

    def meeting(self, parts: Formulas, costs: Mapping[str, float]) -> Iterator[Formulas]:
        """The sums and differences of two parts that are the truth on some row.

        There are too many to try. But once a row's values are sorted, each part can look up the
        other that it needs.
        """
        by_place = np.arange(len(self.rows)).reshape(self.shape).T.ravel()
        rows = [row for row in by_place if self.is_telling[row]]
        finite = np.isfinite(parts.values[:2000]).mean(axis=0)[rows]
        for row in np.array(rows, int)[finite > np.median(finite) - 1e-9][:16] if rows else ():
            order = parts.values[:, row].argsort()
            ranked, truth = parts.values[order, row], self.truth[row]
            margin = 1e-15 * (np.abs(ranked) + abs(truth))
            for op, needed in (("add", truth - ranked), ("subtract", truth + ranked)):
                first, end = (ranked.searchsorted(needed + sign * margin) for sign in (-1, 1))
                counts = np.where(np.abs(needed) < 1e6 * abs(truth), np.minimum(end - first, 8), 0)
                b, a = (order[each] for each in ranges(first, counts))
                kept = np.argsort(parts.costs[a] + parts.costs[b])[:4000]
                yield parts.only(a[kept]).applied(op, costs[op], parts.only(b[kept]))


def _first_pairs(left: int, right: int, quota: int) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of indices with the least product, so that the very first meet even the last."""

    def partners(bound: int) -> np.ndarray:
        return np.clip(bound // (2 + np.arange(right)) - 1, 0, left)

    bounds = range((left + 2) * (right + 2))
    bound = bisect.bisect_left(bounds, quota, key=lambda each: partners(each).sum())
    columns, rows = ranges(np.zeros(right, int), partners(bound))
    return rows, columns
