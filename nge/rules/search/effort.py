"""How hard the search tries. It goes on to a greater effort only where a lesser one fails."""

import time
from typing import NamedTuple


class Effort(NamedTuple):
    """Limits on the search for one rule. The cheapest terms fill each quota.

    Attributes:
        depth: From 0 to 2. Each level admits more kinds of term.
        nodes, numbers, comparisons, aggregates, keys: Quotas of terms.
        formula_cells: How many values of formulas are computed for a sample of places.
        values: How many likely values get a guard searched for them.
        beam: How many partial guards are extended at a time.
        lists: How many partial lists of cases are.
        pools: How many of the first cases may have offers of several kinds.
        cost: The most that the rule may cost.
        polishes_above: With this effort, a shorter rule is sought for any that costs more.
    """

    depth: int
    nodes: int
    numbers: int
    comparisons: int
    aggregates: int
    keys: int
    formula_cells: int
    values: int
    beam: int
    lists: int
    pools: int
    cost: float
    polishes_above: float


_QUOTAS = dict(
    depth=(0, 0, 1, 2),
    nodes=(30, 40, 90, 200),
    numbers=(60, 80, 200, 500),
    comparisons=(250, 400, 1200, 4000),
    aggregates=(0, 0, 160, 500),
    keys=(10, 16, 30, 60),
    formula_cells=(400_000, 800_000, 3_000_000, 20_000_000),
    values=(3, 4, 4, 6),
    beam=(2, 3, 3, 5),
    lists=(1, 2, 2, 3),
    pools=(0, 2, 1, 2),
    cost=(18, 36, 40, 70),
    polishes_above=(4, 9, 6, 22),
)
EFFORTS = tuple(Effort(**{k: each[level] for k, each in _QUOTAS.items()}) for level in range(4))


class OutOfTime(Exception):
    """The search has used up its time."""


class Clock:
    """Counts this thread's processor time, so that other work on the machine changes no result."""

    def __init__(self, seconds: float) -> None:
        self._start, self._seconds = time.thread_time(), seconds

    def share_used(self) -> float:
        """From 0 at the start to 1 at the end."""
        return (time.thread_time() - self._start) / self._seconds

    def check(self) -> None:
        """Raises `OutOfTime` once the time is up."""
        if self.share_used() > 1:
            raise OutOfTime
