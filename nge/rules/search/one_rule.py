"""Finds one rule that is right on a pool of steps, from few examples and its own mistakes."""

import math
from typing import NamedTuple

import numpy as np

from nge.rules.program import Rule
from nge.rules.search.cases import best_draft
from nge.rules.search.effort import Clock, Effort
from nge.rules.search.examples import Examples, Target
from nge.rules.search.vocabulary import Context
from nge.rules.steps import Steps

_FIRST_PLACES = dict(graph=200, node=360, edge=480, pair=480)
_PLACES_IN_A_STEP = 8
_MISTAKES_IN_A_ROUND = 32
_MOST_MISTAKES = 400
_ROUNDS = 12


class Found(NamedTuple):
    """A rule and its cost."""

    rule: Rule
    cost: float


class RuleSearch:
    """The search for one target. It keeps its examples from one attempt to the next.

    Attributes:
        closest: The rule with the fewest mistakes so far.
        progress: The greatest share of the changes that an attempt has explained.
    """

    def __init__(self, target: Target, rng: np.random.Generator, clock: Clock) -> None:
        self.target, self._rng, self._clock = target, rng, clock
        self.closest, self._fewest, self.progress = target.blank, math.inf, 0.0
        self._first: np.ndarray | None = None
        self._mistakes = np.zeros(0, int)

    def attempt(
        self, steps: Steps, counts: np.ndarray, context: Context, effort: Effort
    ) -> Found | None:
        """A rule that is right in the steps that `counts` marks, if any."""
        if self._first is None:
            self._first = self._first_examples(steps, counts)
        for _ in range(_ROUNDS):
            places = np.union1d(self._first, self._mistakes)
            places = places[counts[steps.step_of(self.target.blank.on)[places]]]
            if not len(places):
                return Found(self.target.blank, 0)
            examples = Examples(steps, places, self.target, context, effort)
            draft = best_draft(examples, effort.cost, self._clock)
            mistakes = steps.mistakes(draft.rule, counts)
            self.progress = max(self.progress, 1 - draft.unexplained)
            if len(mistakes) < self._fewest:
                self.closest, self._fewest = draft.rule, len(mistakes)
            if not len(mistakes):
                return Found(draft.rule, draft.cost)
            if draft.unexplained:
                return None
            self._learn_from(steps, mistakes)
        return None

    def confirms(self, rule: Rule, steps: Steps, counts: np.ndarray) -> bool:
        """Whether a rule is still right on a pool that has grown. Any mistakes become examples."""
        mistakes = steps.mistakes(rule, counts)
        if len(mistakes):
            self._learn_from(steps, mistakes)
            self.closest, self._fewest = rule, len(mistakes)
        return not len(mistakes)

    def _learn_from(self, steps: Steps, mistakes: np.ndarray) -> None:
        """Takes some places at which a rule was wrong as examples, mostly from small graphs."""
        sizes = steps.sizes[steps.step_of(self.target.blank.on)[mistakes]]
        chosen = np.argsort(sizes * self._rng.random(len(sizes)) ** 0.5)[:_MISTAKES_IN_A_ROUND]
        self._mistakes = np.append(self._mistakes, mistakes[chosen])[-_MOST_MISTAKES:]

    def _first_examples(self, steps: Steps, counts: np.ndarray) -> np.ndarray:
        """A few places from each of some steps. Changes are rare, so they are favoured."""
        on, rng = self.target.blank.on, self._rng
        step_of, changes = steps.step_of(on), steps.changes(self.target.blank)
        is_busy = np.bincount(step_of, changes, len(steps)) > 0
        # Each kind of step, busy or idle, gets its share however rare it is.
        shares = np.where(is_busy, 0.7 / max(is_busy.sum(), 1), 0.3 / max((~is_busy).sum(), 1))
        turns = rng.exponential(size=len(steps)) / (shares * np.minimum(steps.sizes, 5))
        chosen: list[np.ndarray] = []
        wanted = _FIRST_PLACES[on]
        for step in np.flatnonzero(counts)[turns[counts].argsort()]:
            places = steps.first_place[on][step] + rng.permutation(steps.num_places[on][step])
            early = changes[places] & (changes[places].cumsum() <= _PLACES_IN_A_STEP // 2)
            chosen.append(places[np.argsort(~early, kind="stable")[:_PLACES_IN_A_STEP]])
            if (wanted := wanted - len(chosen[-1])) <= 0:
                break
        return np.concatenate([np.zeros(0, int), *chosen])
