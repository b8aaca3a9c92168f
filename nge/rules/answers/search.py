"""Tries the fillings of all sketches in order of cost, and keeps those that give the answers."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from nge.algorithms import Algorithm
from nge.rules.answers.machine import Machine
from nge.rules.answers.marking import cells, share_wrong
from nge.rules.answers.readouts import readouts
from nge.rules.answers.skeletons import sketches_for
from nge.rules.answers.sketches import Sketch
from nge.rules.answers.vocabulary import Vocabulary
from nge.rules.program import Program, Rule
from nge.rules.search.effort import Clock
from nge.rules.steps import Run, Steps

_CELLS_AT_ONCE = 100_000
_MOST_AT_ONCE = 4000
_COSTS_AT_ONCE = 1.0
_NEAR_MISSES = 15
_TELLING_SIZE = 7
"""The first example has about so many nodes: few enough to be quick, and enough to refute."""


class Candidate(NamedTuple):
    """A program, and its cost."""

    cost: float
    program: Program


class _Space:
    """The programs of one sketch: a filling, and a readout for each output.

    Attributes:
        tried: How many of its fillings have been, the cheapest first.
    """

    def __init__(self, sketch: Sketch, task: Algorithm) -> None:
        self.sketch, self.tried = sketch, 0
        self.rules, self.prices = dict[str, list[Rule]](), dict[str, np.ndarray]()
        # An output with ties takes longest to mark, so the others thin the programs out first.
        for name in sorted(task.outputs, key=task.ties.__contains__):
            probe = task.outputs[name]
            found = readouts(sketch, Vocabulary(task), probe)
            self.rules[name] = [Rule(name, probe.on, probe.holds, each.cases) for each in found]
            self.prices[name] = np.array([each.cost for each in found], float)
        self.least_price = sum(each.min(initial=math.inf) for each in self.prices.values())
        self.on_pairs = any(each.hint.on == "pair" for each in sketch.hints) or task.has_pairs

    @property
    def next_cost(self) -> float:
        """No program that is still to be tried costs less."""
        if self.tried == self.sketch.size:
            return math.inf
        cost = self.sketch.fillings[0][self.tried] if self.tried else self.sketch.least_cost
        return cost + self.least_price

    def everything(self, start: int, stop: int) -> "Fits":
        """A range of its fillings, with all the readouts."""
        every = {
            name: np.ones((stop - start, len(each)), bool) for name, each in self.rules.items()
        }
        return Fits(self, np.arange(start, stop), every)


@dataclasses.dataclass(frozen=True)
class Fits:
    """Some fillings of a sketch, and for each output the readouts that fit with each of them."""

    space: _Space
    fillings: np.ndarray
    readouts: dict[str, np.ndarray]

    def costs(self) -> np.ndarray:
        """Of the cheapest program of each filling."""
        prices = (self.space.prices[k][fit.argmax(axis=1)] for k, fit in self.readouts.items())
        return (self.space.sketch.fillings[0][self.fillings] + sum(prices)).round(6)

    def candidate(self, row: int) -> Candidate:
        """The cheapest program of one filling."""
        sketch, rules = self.space.sketch, self.space.rules
        outputs = [rules[name][fit[row].argmax()] for name, fit in self.readouts.items()]
        program = sketch.program(outputs, sketch.fillings[1][self.fillings[row]])
        return Candidate(self.only([row]).costs().item(), program)

    def only(self, rows: Any) -> "Fits":
        """With fewer fillings."""
        return Fits(self.space, self.fillings[rows], {k: v[rows] for k, v in self.readouts.items()})

    def within(self, cost: float) -> "Fits":
        """Without the readouts and fillings that are in no program of up to that cost."""
        spare, kept = cost + 1e-6 - self.costs(), {}
        for name, fit in self.readouts.items():
            prices = self.space.prices[name]
            kept[name] = fit & (prices <= (spare + prices[fit.argmax(axis=1)])[:, None])
        return Fits(self.space, self.fillings, kept).only(spare >= 0)


class Search:
    """Each filling runs on its own copy of an example, thousands at a time.

    Attributes:
        fits: The programs so far that give the answer of every example.
        tried, size: How many fillings have been tried, and how many there are.
    """

    def __init__(
        self, examples: Sequence[Run], clock: Clock, report: Callable[["Search"], None]
    ) -> None:
        task = examples[0].instance.algorithm
        spaces = (_Space(sketch, task) for sketch in sketches_for(task))
        self._spaces = [each for each in spaces if each.least_price < math.inf]
        self._clock, self._report = clock, report
        self.examples, self.fits = sorted(examples, key=_how_untelling), list[Fits]()
        self._near_misses: list[tuple[int, Fits]] = []
        self.tried, self.size = 0, sum(each.sketch.size for each in self._spaces)

    def add(self, example: Run) -> None:
        """From now on a program must fit this too. It refutes much, so a small one comes early."""
        is_small = example.instance.graph.num_nodes <= 2 * _TELLING_SIZE
        self.examples.insert(1 if is_small else len(self.examples), example)
        self.fits = [left for each in self.fits for left in self.sifted(each, [example])]

    def shortest(self) -> Candidate | None:
        """The cheapest program that fits, unless none does or the time is up."""
        while self._advance(min((each.costs().min() for each in self.fits), default=math.inf)):
            pass
        return cheapest(self.fits)

    def up_to(self, cost: float) -> list[Fits]:
        """All the programs that fit and cost no more, as far as the time allows."""
        while self._advance(cost):
            pass
        return [fits for each in self.fits if len((fits := each.within(cost)).fillings)]

    def near_misses(self) -> list[Program]:
        """The programs that fitted most examples, and the best of each sketch's shortest."""
        furthest = sorted(self._near_misses, key=lambda each: -each[0])[:_NEAR_MISSES]
        found, some = [fits for _, fits in furthest], self.examples[:: 1 + len(self.examples) // 8]
        for space in (each for each in self._spaces if each.tried):
            count = _CELLS_AT_ONCE // 2 // sum(cells(each, space.on_pairs) for each in some)
            fits = space.everything(0, min(space.tried, count + 1))
            found.append(_closest(fits, _share_wrong(fits, some)))
        return [each.candidate(0).program for each in found]

    def sifted(self, fits: Fits, examples: Sequence[Run]) -> Iterator[Fits]:
        """Those of some programs that also fit some examples. Most fail on the first few."""
        done = 0
        while done < len(examples) and len(fits.fillings):
            group = examples[done : 3 * done + 1]
            size = sum(cells(each, fits.space.on_pairs) for each in group)
            at_once = max(_CELLS_AT_ONCE // size, 1)
            starts = range(0, len(fits.fillings), at_once)
            parts = [_share_wrong(fits.only(slice(at, at + at_once)), group) for at in starts]
            wrong = {name: np.concatenate([each[name] for each in parts]) for name in fits.readouts}
            fitting = Fits(fits.space, fits.fillings, {k: v == 0 for k, v in wrong.items()})
            is_left = np.all([each.any(axis=1) for each in fitting.readouts.values()], axis=0)
            if done and not is_left.any():
                self._near_misses.append((done, _closest(fits, wrong)))
            fits, done = fitting.only(is_left), done + len(group)
            if done < len(examples) and self._clock.share_used() > 1.1:
                return
        yield from [fits] * bool(len(fits.fillings))

    def _advance(self, most_cost: float) -> bool:
        """Tries the next fillings of the sketch that has the cheapest, if they cost so little."""
        space = min(self._spaces, key=lambda each: each.next_cost, default=None)
        if not space or space.next_cost >= most_cost - 1e-6 or self._clock.share_used() > 1:
            return False
        costs, _ = space.sketch.fillings
        bound = min(space.next_cost + _COSTS_AT_ONCE, most_cost) - space.least_price
        first_size = cells(self.examples[0], space.on_pairs)
        at_once = min(max(2 * _CELLS_AT_ONCE // first_size, 1), _MOST_AT_ONCE)
        end = min(int(costs.searchsorted(bound + 1e-6)), space.tried + at_once)
        fits, space.tried = space.everything(space.tried, end), end
        self.fits += self.sifted(fits, self.examples)
        self.tried += len(fits.fillings)
        self._report(self)
        return True


def cheapest(fits: Sequence[Fits]) -> Candidate | None:
    """The cheapest of some programs, if there are any."""
    best = min(fits, key=lambda each: each.costs().min(), default=None)
    return best.candidate(int(best.costs().argmin())) if best else None


def _closest(fits: Fits, wrong: dict[str, np.ndarray]) -> Fits:
    least = {name: each.min(axis=1, keepdims=True) for name, each in wrong.items()}
    closest = Fits(fits.space, fits.fillings, {k: each == least[k] for k, each in wrong.items()})
    return closest.only([np.sum(list(least.values()), axis=0).argmin()])


def _share_wrong(fits: Fits, examples: Sequence[Run]) -> dict[str, np.ndarray]:
    """For each output, filling and readout; infinite for a readout that had failed before."""
    sketch, count = fits.space.sketch, len(fits.fillings)
    steps = Steps([each.only(np.zeros(count, int)) for each in examples])
    options = np.tile(sketch.fillings[1][fits.fillings], (len(examples), 1))
    machine = Machine(steps, list(zip(sketch.holes, options.T, strict=True)))
    columns = {name: np.flatnonzero(fit.any(axis=0)) for name, fit in fits.readouts.items()}
    rules = {name: [fits.space.rules[name][at] for at in each] for name, each in columns.items()}
    state, halted = machine.run(sketch.program([rule for each in rules.values() for rule in each]))
    found, counts = {}, halted.reshape(-1, count).all(axis=0)
    for name, fit in fits.readouts.items():
        found[name] = np.full(fit.shape, np.inf)
        has_ties = name in examples[0].instance.algorithm.ties
        for at, guess in zip(columns[name], machine.outputs(rules[name], state), strict=True):
            marked = np.tile(fit[:, at] & counts, len(examples)) if has_ties else halted
            wrong = share_wrong(steps, name, guess, marked).reshape(-1, count).mean(axis=0)
            found[name][:, at] = np.where(fit[:, at], wrong, np.inf)
        counts = counts & (found[name] == 0).any(axis=1)
    return found


def _how_untelling(example: Run) -> tuple[bool, float]:
    """An answer that is the same everywhere, or mostly blank, refutes few programs."""
    graph, outputs = example.instance.graph, example.instance.algorithm.outputs
    shares = [
        np.mean((example.after[k] != probe.blank(graph)) & np.isfinite(example.after[k]))
        for k, probe in outputs.items()
    ]
    is_even = all(len(np.unique(each)) == 1 < each.size for each in example.after.values())
    return is_even, abs(math.log(graph.num_nodes / _TELLING_SIZE)) - float(np.mean(shares))
