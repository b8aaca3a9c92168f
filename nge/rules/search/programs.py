"""Finds a whole program that is right on a pool of steps: its hints, its outputs and its stop."""

from collections.abc import Sequence

import numpy as np

from nge.algorithms import Algorithm
from nge.rules.program import STOP, Program, Rule
from nge.rules.search.effort import EFFORTS, Clock, Effort
from nge.rules.search.one_rule import Found, RuleSearch
from nge.rules.search.ordering import GroupSearch
from nge.rules.search.targets import STOP_TARGET, context_of
from nge.rules.steps import Run, Steps

_MODEST = EFFORTS[:-1]
_PLAIN_STOP = 7.0


class ProgramSearch:
    """It keeps what it has found, so that a counterexample costs only the rules that it refutes."""

    def __init__(self, algorithm: Algorithm, rng: np.random.Generator, clock: Clock) -> None:
        self._algorithm = algorithm
        self._hints = [GroupSearch(algorithm, g, g, rng, clock) for g in algorithm.hint_groups]
        returned = [name for name in algorithm.outputs if name not in algorithm.hints]
        self._outputs = GroupSearch(algorithm, returned, algorithm.hints, rng, clock)
        self._stop_search = RuleSearch(STOP_TARGET, rng, clock)
        self._stop: Found | None = None
        self._is_strict = self.has_begun = False

    def fit(self, pool: Sequence[Run]) -> bool:
        """Tells whether every rule was found. The pool must begin with that of the last call."""
        self.steps, self.has_begun = Steps(pool), True
        if not (self._fit_hints(EFFORTS) and self._outputs.fit(self.steps, self._stops, EFFORTS)):
            return False
        self._fit_stop(_MODEST)
        if not self._is_strict and not (self._stop and self._stop.cost < _PLAIN_STOP):
            self._try_strictly()
        return self._stop is not None or self._fit_stop(EFFORTS[-1:])

    def unlearned(self) -> list[str]:
        """The hints and outputs without a rule, or else the stop if it has none."""
        groups = [*self._hints, self._outputs]
        names = [name for group in groups for name in group.names if name not in group.found]
        return names or ([] if self._stop else [STOP])

    def cost(self) -> float:
        """That of all the rules that were found."""
        found = [each for group in [*self._hints, self._outputs] for each in group.found.values()]
        return sum(each.cost for each in [*found, self._stop] if each)

    def program(self) -> Program:
        """The rules that were found and, in place of any that were not, the closest."""
        stop = self._stop.rule if self._stop else self._stop_search.closest
        hints = _in_order([*(rule for group in self._hints for rule in _rules_of(group)), stop])
        (stop,) = (rule for rule in hints if rule.name == STOP)
        outputs = _without_unused(_in_order(_rules_of(self._outputs)))
        return Program(tuple(r for r in _without_unused(hints) if r != stop), stop, tuple(outputs))

    def counts(self, name: str) -> np.ndarray:
        """The steps in which a rule must be right."""
        if name in self._outputs.names:
            return self._stops
        return ~self._stops | self._is_strict | (name == STOP)

    @property
    def _stops(self) -> np.ndarray:
        return self.steps.new[STOP]

    def _try_strictly(self) -> None:
        """Tries rules that propose no change in a step that stops, and keeps the shorter program.

        At first the rules may propose anything there, which can hide when to stop.
        """
        found, stop, cost = [dict(group.found) for group in self._hints], self._stop, self.cost()
        self._is_strict, self._stop = True, None
        if (
            self._fit_hints(_MODEST)
            and self._fit_stop(_MODEST)
            and (not stop or self.cost() < cost)
        ):
            return
        self._is_strict, self._stop = False, stop
        for group, lenient in zip(self._hints, found, strict=True):
            group.found = lenient

    def _fit_hints(self, efforts: Sequence[Effort]) -> bool:
        return all(g.fit(self.steps, self.counts(g.names[0]), efforts) for g in self._hints)

    def _fit_stop(self, efforts: Sequence[Effort]) -> bool:
        """The stop reads what the rules propose, since a step that stops shows no change."""
        rules = _in_order([rule for group in self._hints for rule in _rules_of(group)])
        steps, counts = self.steps.with_new(self.steps.proposals(rules)), self.counts(STOP)
        old, self._stop = self._stop, None
        is_readable = old and old.rule.needs() <= {rule.name for rule in rules}
        if old and is_readable and self._stop_search.confirms(old.rule, steps, counts):
            self._stop = old
        context = context_of(self._algorithm, "graph", self._algorithm.hints, rules)
        for effort in efforts:
            self._stop = self._stop or self._stop_search.attempt(steps, counts, context, effort)
        return self._stop is not None


def _rules_of(group: GroupSearch) -> list[Rule]:
    closest = {name: group.searches[name].closest for name in group.names}
    return list((closest | {name: found.rule for name, found in group.found.items()}).values())


def _in_order(rules: Sequence[Rule]) -> list[Rule]:
    """Each after those that it needs. Only a failed search leaves one that waits in vain."""
    waiting, ordered = list(rules), dict[str, Rule]()
    while waiting:
        ready = next((rule for rule in waiting if rule.needs() <= ordered.keys()), None)
        rule = waiting.pop(waiting.index(ready) if ready else 0)
        ordered[rule.name] = ready or rule._replace(cases=())
    return list(ordered.values())


def _without_unused(rules: Sequence[Rule]) -> list[Rule]:
    """Without the temporaries that no later rule reads."""
    kept: list[Rule] = []
    for rule in reversed(rules):
        if not rule.is_temporary or any(rule.name in later.needs() for later in kept):
            kept.insert(0, rule)
    return kept
