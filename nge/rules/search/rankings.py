"""The ways to rank a case's candidates, and the rows that each puts before the truth."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nge.rules.program import Ranking
from nge.rules.search.table import Table, pack
from nge.rules.search.vocabulary import Word

_ORDERS: Any = dict(least=1, greatest=-1)
_TIES: Any = dict(at_first=0.0, at_last=0.6)


class Option(NamedTuple):
    """A ranking and its cost.

    Attributes:
        keys: Each row's key, negated if the greatest wins.
        bar: The truth's key on each row, if that is known whichever row offers it.
    """

    ranking: Ranking
    cost: float
    keys: np.ndarray | None = None
    bar: np.ndarray | None = None


class Rankings:
    """Some options, of which a search starts with the first `num_initial`.

    Attributes:
        beats: For each, a column of the rows that come before every row that offers the truth.
    """

    def __init__(
        self, table: Table, options: Sequence[Option], hits: np.ndarray, num_initial: int = 1
    ) -> None:
        self._table, self.options, self.num_initial = table, options, num_initial
        self.costs = np.array([each.cost for each in options])
        self._earlier = {tie: self._before(hits, tie) for tie in _TIES}
        columns = [self._beats(each, hits, self._earlier[each.ranking.tie]) for each in options]
        self.beats = np.ascontiguousarray(pack(np.array(columns)).T)
        self._is_one_hit = np.count_nonzero(hits) == np.count_nonzero(table.places_of(hits))

    def beats_among(self, index: int, hits: np.ndarray) -> np.ndarray:
        """A column of `beats`, once a guard has left only some rows that offer the truth."""
        option = self.options[index]
        if self._is_one_hit or option.bar is not None or len(self.options) == 1:
            return self.beats[:, index]
        return pack(self._beats(option, hits))

    def _beats(
        self, option: Option, hits: np.ndarray, earlier: np.ndarray | None = None
    ) -> np.ndarray:
        table, keys = self._table, option.keys
        if option.bar is not None:
            return keys < option.bar
        if keys is None:
            return self._before(hits, option.ranking.tie)
        bar = np.fmin.reduceat(np.where(hits, keys, np.nan), table.first_rows)[table.owners]
        if earlier is None:
            earlier = self._before(hits & (keys == bar), option.ranking.tie)
        return (keys < bar) | (np.isnan(bar) & ~np.isnan(keys)) | ((keys == bar) & earlier)

    def _before(self, hits: np.ndarray, tie: str) -> np.ndarray:
        table = self._table
        turns = np.arange(len(table)) * (1 if tie == "at_first" else -1)
        return (
            turns
            < np.minimum.reduceat(np.where(hits, turns, len(table)), table.first_rows)[table.owners]
        )


def by_value(values: np.ndarray, truth: np.ndarray, order: str, cost: float = 0) -> Option:
    """The least offer wins, or the greatest."""
    sign = _ORDERS[order]
    return Option(Ranking(order), cost, sign * values, sign * truth)  # type: ignore[arg-type]


def by_keys(keys: Sequence[Word], values: np.ndarray, extra: float) -> list[Option]:
    """The lowest or the highest candidate wins, of all or of those with the best key."""
    options = [Option(Ranking(tie=tie), extra + cost) for tie, cost in _TIES.items()]
    for (key, row), order, tie in itertools.product(zip(keys, values, strict=True), _ORDERS, _TIES):
        cost = extra + 0.2 + key.cost + _TIES[tie]
        options.append(Option(Ranking(order, key.term, tie), cost, _ORDERS[order] * row))
    return options
