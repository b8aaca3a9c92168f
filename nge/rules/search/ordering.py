"""Finds the rules for hints that may read each other's new values, and their order."""

import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from nge.algorithms import Algorithm
from nge.rules.search.effort import EFFORTS, Clock, Effort
from nge.rules.search.examples import Target
from nge.rules.search.one_rule import Found, RuleSearch
from nge.rules.search.targets import context_of, target_of, temporaries
from nge.rules.steps import Steps

_SHORT = 4.0
"""A rule this cheap is settled at once."""
_MIDDLING = 9.0
"""A rule this cheap is settled without another try at those that are missing."""


class GroupSearch:
    """Settles the cheapest rule first. Those that are settled later may read its new value.

    Attributes:
        found: The rules that are right on the steps so far, temporaries included.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        names: Sequence[str],
        hints: Collection[str],
        rng: np.random.Generator,
        clock: Clock,
    ) -> None:
        """`names` get rules, which may read the old values of `hints`."""
        self._algorithm, self.names, self._hints = algorithm, names, hints
        self._rng, self._clock = rng, clock
        self.searches = {k: self._search(target_of(k, algorithm.predicted[k])) for k in names}
        self.found: dict[str, Found] = {}
        self._polished: set[Found] = set()

    def fit(self, steps: Steps, counts: np.ndarray, efforts: Sequence[Effort]) -> bool:
        """Tells whether each name has a rule that is right in the steps that `counts` marks."""
        self._take(steps, counts)
        self._settled: list[str] = []
        self._tried: set[tuple[str, Effort, int]] = set()
        while not set(self.names) <= set(self._settled):
            if self._cheapest_ready() > _MIDDLING:
                self._look_for_rules(efforts)
            if ready := self._ready():
                self._settled.append(ready[0])
            elif not self._drop_unsettled():  # What they waited for may need them instead.
                return False
        self._drop_unsettled()
        self._polish()
        return True

    def _search(self, target: Target) -> RuleSearch:
        return RuleSearch(target, self._rng, self._clock)

    def _take(self, steps: Steps, counts: np.ndarray) -> None:
        """Names the temporaries that these steps allow, and keeps the rules that stay right."""
        self._temporaries: dict[str, str] = {}
        for hint, target, values in temporaries(self._algorithm, self.names, steps):
            name = target.blank.name
            self._temporaries[name], steps = hint, steps.with_new({name: values})
            self.searches.setdefault(name, self._search(target))
        self._steps, self._counts, known = steps, counts, {*self.names, *self._temporaries}
        self.found = {
            name: found
            for name, found in self.found.items()
            if {name, *found.rule.needs()} <= known
            and self.searches[name].confirms(found.rule, steps, counts)
        }

    def _ready(self) -> list[str]:
        """The rules that need only settled ones, the cheapest first."""
        waiting = {k: found for k, found in self.found.items() if k not in self._settled}
        ready = [name for name, found in waiting.items() if found.rule.needs() <= {*self._settled}]
        return sorted(ready, key=lambda name: self.found[name].cost)

    def _cheapest_ready(self) -> float:
        return min((self.found[name].cost for name in self._ready()), default=math.inf)

    def _drop_unsettled(self) -> bool:
        """Tells whether there were any."""
        before, self.found = self.found, {name: self.found[name] for name in self._settled}
        return len(before) > len(self.found)

    def _look_for_rules(self, efforts: Sequence[Effort]) -> None:
        """Every missing rule gets the least effort. More is spent only until one is found."""
        for effort in efforts:
            is_least = effort == efforts[0]
            for name in self._missing() if is_least else sorted(self._wanted(), key=self._urgency):
                if self._cheapest_ready() < (_SHORT if is_least else math.inf):
                    return
                if (key := (name, effort, len(self._settled))) not in self._tried:
                    self._tried.add(key)
                    self._attempt(name, self._settled, effort)

    def _missing(self) -> list[str]:
        return [name for name in self.names if name not in self.found]

    def _wanted(self) -> Iterator[str]:
        """The missing rules, and the temporaries that might help them."""
        yield from (missing := self._missing())
        yield from (
            k for k, hint in self._temporaries.items() if hint in missing and k not in self.found
        )

    def _urgency(self, name: str) -> tuple[bool, bool, float]:
        """Temporaries and numbers come first, since the other rules tend to read them."""
        search = self.searches[name]
        blank = search.target.blank
        return not blank.is_temporary, blank.holds != "number", -search.progress

    def _polish(self) -> None:
        """A rule may be shorter with more effort, or with the help of those settled after it.

        A long rule that fits is more often wrong on some rare input than a short one.
        """
        for name in self._settled:
            if self.found[name] in self._polished:
                continue
            others = [k for k in self._settled if k != name and k not in self._dependants(name)]
            for effort in EFFORTS:
                cost = self.found[name].cost
                if cost > effort.polishes_above and self._clock.share_used() < 0.5:
                    self._attempt(name, others, effort._replace(cost=min(effort.cost, cost - 0.3)))
            self._polished.add(self.found[name])

    def _attempt(self, name: str, earlier: Sequence[str], effort: Effort) -> None:
        search, rules = self.searches[name], [self.found[each].rule for each in earlier]
        context = context_of(self._algorithm, search.target.blank.on, self._hints, rules)
        if found := search.attempt(self._steps, self._counts, context, effort):
            self.found[name] = found

    def _dependants(self, name: str) -> set[str]:
        """The rules that read a name's new value, or that of another of them."""
        direct = {k for k, found in self.found.items() if name in found.rule.needs()}
        return direct.union(*map(self._dependants, direct))
