"""Finds a guard and a ranking under which a value is right wherever it is offered.

A row is *good* if it offers the truth at a place that is still to be explained, and *bad* if its
offer is wrong and would win. A guard must keep many good rows and no bad one. A beam search adds
one fact at a time, by the information gain of FOIL (Quinlan, 1990).
"""

import dataclasses
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nge.rules.program import Ranking
from nge.rules.search.bounds import Measures
from nge.rules.search.facts import Facts
from nge.rules.search.rankings import Rankings
from nge.rules.search.table import Table, count_rows, pack, unpack
from nge.rules.search.vocabulary import Word
from nge.rules.terms import TRUE, Term, all_of

LEAST_SHARE = 0.12
"""A case must explain this much of what is left. Less is what chance explains."""

_MOST_FACTS = 6
_PRICE = 0.025
"""The share of the places that a guard must keep to be worth one more unit of cost."""
_FOR_ALL = 0.2


class Guard(NamedTuple):
    """What the search finds. It keeps a good row at the places that `covers` marks."""

    fact: Term
    ranking: Ranking
    cost: float
    covers: np.ndarray


class _Draft(NamedTuple):
    """A partial guard. Its arrays are bits: `unsafe` marks the places with no right offer left."""

    facts: tuple[int, ...]
    ranking: int
    cost: float
    passes: np.ndarray
    good: np.ndarray
    bad: np.ndarray
    unsafe: np.ndarray
    num_good: int
    num_bad: int
    bound: Word | None


@dataclasses.dataclass
class GuardSearch:
    """The search for one value on one table.

    Attributes:
        offered: The rows that offer the value, at places that no earlier case has taken.
        hits: The rows on which the value is the truth.
        todo: The places to explain.
        forgiven: The places at which some other offer of the same case will be the truth.
        measures: Numbers that may be held against a constant.
    """

    table: Table
    facts: Facts
    rankings: Rankings
    offered: np.ndarray
    hits: np.ndarray
    todo: np.ndarray
    forgiven: np.ndarray
    measures: Measures | None = None

    def __post_init__(self) -> None:
        self._offered, self._hits = pack(self.offered), pack(self.hits)
        self._wanted = self._hits & pack(self.todo[self.table.owners])
        self._num_todo = max(int(self.todo.sum()), 1)

    def best(self, beam: int, least_share: float = LEAST_SHARE) -> Guard | None:
        """The guard that explains most for its cost, if one explains at least some share."""
        drafts = [self._draft((), each) for each in range(self.rankings.num_initial)]
        start, seen = drafts[0], dict[tuple[bytes, int], float]()
        finished: list[_Draft] = []
        for _ in range(_MOST_FACTS + 2):
            drafts = [each for each in drafts if each.num_good >= least_share * self._num_todo]
            finished = [each for each in drafts if not each.num_bad] + finished
            bar = max(map(self._merit, finished), default=-math.inf) + _PRICE
            hopeful = [each for each in drafts if each.num_bad and self._merit(each) > bar]
            hopeful.sort(key=lambda each: -self._promise(each, start))
            drafts = []
            for child in (child for each in hopeful[:beam] for child in self._children(each, beam)):
                key = child.passes.tobytes(), child.ranking
                if child.cost < seen.get(key, math.inf):
                    seen[key] = child.cost
                    drafts.append(child)
        if not finished:
            return None
        best = self._shortened(max(finished, key=self._merit))
        facts = [self.facts.term_of(each) for each in sorted(best.facts)]
        fact = all_of(*facts, best.bound.term if best.bound else TRUE)
        covers = self.table.places_of(unpack(best.good))
        return Guard(fact, self.rankings.options[best.ranking].ranking, best.cost, covers)

    def _merit(self, draft: _Draft) -> float:
        share = draft.num_good / self._num_todo
        return share + _FOR_ALL * (share == 1) - _PRICE * draft.cost

    def _promise(self, draft: _Draft, start: _Draft) -> float:
        """The share that it keeps, times how far it has come towards keeping nothing bad."""
        now, then = (math.log1p(each.num_bad / max(each.num_good, 1)) for each in (draft, start))
        return draft.num_good / self._num_todo * (1 - now / max(then, 1e-9)) - _PRICE * draft.cost

    def _draft(self, facts: tuple[int, ...], ranking: int, bound: Word | None = None) -> _Draft:
        passes = self._offered & pack(self.table.values(bound.term)) if bound else self._offered
        for each in facts:
            passes = passes & self.facts.bits[:, each]
        good, wrong = passes & self._wanted, passes & ~self._hits
        hits = unpack(passes & self._hits)
        unsafe = ~pack((self.table.places_of(hits) | self.forgiven)[self.table.owners])
        bad = wrong & (self.rankings.beats_among(ranking, hits) | unsafe)
        cost = self.rankings.costs[ranking] + sum(self.facts.costs[each] for each in facts)
        cost += bound.cost if bound else 0
        num_good = int(np.count_nonzero(self.table.places_of(unpack(good))))
        num_bad = int(np.bitwise_count(bad).sum())
        return _Draft(facts, ranking, cost, passes, good, bad, unsafe, num_good, num_bad, bound)

    def _children(self, draft: _Draft, beam: int) -> Iterator[_Draft]:
        """The draft with one more fact, with the best ranking, or with a bound that ends it."""
        for fact in self._next_facts(draft, beam) if len(draft.facts) < _MOST_FACTS else ():
            yield self._draft((*draft.facts, fact), draft.ranking)
        beaten = count_rows(self.rankings.beats, draft.passes & ~self._hits & ~draft.unsafe)
        best = int(np.lexsort((self.rankings.costs, beaten))[0])
        if beaten[best] < beaten[draft.ranking]:
            yield self._draft(draft.facts, best)
        good, bad = unpack(draft.good), unpack(draft.bad)
        if self.measures and (bound := self.measures.best_bound(good, bad, _PRICE)):
            child = self._draft(draft.facts, draft.ranking, bound)
            yield from [] if child.num_bad else [child]

    def _next_facts(self, draft: _Draft, beam: int) -> list[int]:
        """Those of most gain; and the best that ends the guard, loses nothing, or is cheap."""
        good = self.table.count_places(self.facts.bits, draft.good)
        bad = count_rows(self.facts.bits, draft.bad)
        (useful,) = np.nonzero((good > 0) & (bad < draft.num_bad))
        if not len(useful):
            return []
        good, bad, costs = good[useful], bad[useful], self.facts.costs[useful]
        before = math.log1p(draft.num_bad / draft.num_good)
        gains = good / draft.num_good * (1 - np.log1p(bad / good) / before) - _PRICE * costs
        ending = np.where(bad == 0, good / self._num_todo - _PRICE * costs, -np.inf)
        harmless = np.where(good == good.max(), (draft.num_bad - bad) / (costs + 2), -np.inf)
        cheap = gains - 8 * _PRICE * costs
        picks = set(np.argpartition(-gains, min(beam, len(gains)) - 1)[:beam].tolist())
        picks |= {int(each.argmax()) for each in (ending, harmless, cheap) if each.max() > -np.inf}
        return useful[sorted(picks, key=lambda each: costs[each])].tolist()

    def _shortened(self, draft: _Draft) -> _Draft:
        """Drops facts, or trades one or two for a cheaper one, while nothing is lost."""
        while draft.bound is None:
            finished = [each for each in self._variants(draft) if not each.num_bad]
            best = max(finished, key=self._merit, default=draft)
            if self._merit(best) <= self._merit(draft) + 1e-9:
                break
            draft = best
        return draft

    def _variants(self, draft: _Draft) -> Iterator[_Draft]:
        yield from (self._draft(draft.facts, each) for each in range(self.rankings.num_initial))
        for dropped in itertools.combinations_with_replacement(draft.facts, 2):
            fewer = self._draft(tuple(k for k in draft.facts if k not in dropped), draft.ranking)
            yield fewer
            enough = np.flatnonzero(count_rows(self.facts.bits, fewer.bad) == 0)
            if fewer.num_bad and len(enough):
                good = self.table.count_places(self.facts.bits[:, enough], fewer.good)
                merits = good / self._num_todo - _PRICE * self.facts.costs[enough]
                yield self._draft((*fewer.facts, enough[merits.argmax()]), draft.ranking)
