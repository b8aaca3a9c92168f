"""Finds a list of cases that is right on some examples, by a beam search over its first cases."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nge.rules.program import Case, Offer, Rule
from nge.rules.search.absences import absences
from nge.rules.search.effort import Clock
from nge.rules.search.examples import SCOPE_COSTS, Examples, Value, View
from nge.rules.search.guards import LEAST_SHARE
from nge.rules.search.pools import pooled_case, pools
from nge.rules.search.simplification import simplified
from nge.rules.search.vocabulary import Word
from nge.rules.steps import agree

_CASE_COST = 1.0
_LEAST_FOR_A_CHOICE, _LEAST_FOR_AN_ABSENCE, _LEAST_FOR_A_POOL = 1, 3, 6
_UNFINISHED, _UNEXPLAINED = 3, 16


class Draft(NamedTuple):
    """The first cases of a rule, which are right wherever they apply.

    Attributes:
        left: The places at which none of them applies.
        unexplained: The share of the changes that are among those.
    """

    rule: Rule
    cost: float
    left: np.ndarray
    unexplained: float

    @property
    def outlook(self) -> float:
        """A guess at what the finished rule will cost."""
        rest = _UNFINISHED + _UNEXPLAINED * math.sqrt(self.unexplained)
        return self.cost + rest if self.unexplained else self.cost

    def can_finish(self, most: float) -> bool:
        """Whether it would cost at most that, if the rest came twice as cheap as the start."""
        at_that_rate = self.cost * self.unexplained / (1 - self.unexplained)
        return self.cost + max(1.5, at_that_rate / 2) <= most


def best_draft(examples: Examples, most: float, clock: Clock) -> Draft:
    """The cheapest rule that explains every change for at most some cost, or else the closest."""
    changes = examples.changes
    best = Draft(examples.target.blank, 0, np.ones_like(changes), float(changes.any()))
    beam = [best] if best.unexplained else []
    while beam:
        children = [
            each for draft in beam for each in _NextCase(examples, draft, most, clock).all()
        ]
        distinct: dict[bytes, Draft] = {}
        for child in sorted(children, key=lambda each: each.outlook):
            distinct.setdefault((child.left & changes).tobytes(), child)
        best = min([best, *distinct.values()], key=lambda each: (each.unexplained, each.cost))
        if not best.unexplained:
            most = min(most, best.cost - 0.01)
        hopeful = [each for each in distinct.values() if each.unexplained and each.can_finish(most)]
        beam = hopeful[: examples.effort.lists]
    if best.unexplained:
        return best
    return best._replace(rule=simplified(best.rule, examples.is_right))


class _NextCase:
    """The ways to add a case to one draft. Cheap kinds come first, and may bar the rest."""

    def __init__(self, examples: Examples, draft: Draft, most: float, clock: Clock) -> None:
        self._examples, self._draft, self._most, self._clock = examples, draft, most, clock
        self._todo, self._found = draft.left & examples.changes, list[Draft]()

    def all(self) -> list[Draft]:
        """The draft with each case that is worth keeping."""
        examples, left, todo = self._examples, self._draft.left, self._todo
        effort, local = examples.effort, examples.view(None)
        values = local.likely_values(todo)[: effort.values]
        for value in values:
            self._try(local, value)
        for scope in examples.scopes:
            if self._share_needed(SCOPE_COSTS[scope] + _LEAST_FOR_A_CHOICE) <= 1:
                view = examples.view(scope)
                own = view.likely_values(todo)[: effort.values]
                for value in [*own, *(view.value(each.word) for each in values[:2])]:
                    self._try(view, value)
        for value in values[: 1 + effort.depth]:
            is_hopeful = self._could_win(local, value, _LEAST_FOR_AN_ABSENCE)
            if is_hopeful and (more := list(absences(examples, value, left, todo))):
                self._try(local, value, more)
        for pool in pools(examples, todo) if len(self._draft.rule.cases) < effort.pools else ():
            is_hopeful = self._share_needed(_LEAST_FOR_A_POOL) <= 1
            if is_hopeful and (found := pooled_case(pool, left, todo, effort.beam)):
                self._keep(*found)
        return self._found

    def _share_needed(self, cost: float) -> float:
        """What a case of some cost must explain to get into the beam; above 1 if it cannot."""
        self._clock.check()
        draft, width = self._draft, self._examples.effort.lists
        finished = [each.cost for each in self._found if not each.unexplained]
        last_in_beam = sorted({each.outlook for each in self._found})[width - 1 : width]
        total = draft.cost + _CASE_COST + cost
        slack = min([*finished, *last_in_beam, math.inf]) - total
        if slack <= 0 or total > self._most:
            return math.inf
        unexplained = (max(slack - _UNFINISHED, 0) / _UNEXPLAINED) ** 2
        return max(1 - unexplained / draft.unexplained, LEAST_SHARE)

    def _could_win(self, view: View, value: Value, extra: float = 0) -> bool:
        return view.share(value, self._todo) >= self._share_needed(view.cost(value) + extra)

    def _try(self, view: View, value: Value, more_facts: Sequence[Word] = ()) -> None:
        if not self._could_win(view, value):
            return
        search = view.search(value, self._draft.left, self._todo, more_facts)
        if guard := search.best(self._examples.effort.beam, self._share_needed(view.cost(value))):
            offer = Offer(view.table.scope, guard.fact, value.word.term)
            self._keep(Case((offer,), guard.ranking), view.cost(value) + guard.cost)

    def _keep(self, case: Case, cost: float) -> None:
        """Keeps a case, if the interpreter confirms what the search took it to do."""
        examples, draft = self._examples, self._draft
        rule = draft.rule._replace(cases=(*draft.rule.cases, case))
        applies, values = (examples.interpreter(t, examples.frame) for t in rule.lowered_case(case))
        is_right = agree(values, examples.truth, rule.rounds_freely)[applies & draft.left].all()
        left, total = draft.left & ~applies, draft.cost + _CASE_COST + cost
        unexplained = (left & examples.changes).sum() / examples.changes.sum()
        is_useful = unexplained <= (1 - LEAST_SHARE) * draft.unexplained
        if is_right and is_useful and total <= self._most:
            self._found.append(Draft(rule, total, left, unexplained))
