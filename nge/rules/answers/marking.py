"""Marks the outputs of programs against known answers, each of which is a `Run` of one step."""

import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from nge.algorithms import State
from nge.data import Instance
from nge.errors import Error
from nge.rules.answers.machine import Machine
from nge.rules.program import Program
from nge.rules.steps import ROUNDING, Run, Steps

_CELLS_AT_ONCE = 100_000
_UNDERFLOW = 1e-300
_AS_GOOD = weakref.WeakKeyDictionary[Instance, dict[tuple[str, bytes], np.ndarray]]()
"""What `ties` said of each guess. Many programs make the same few."""


class Attempt(NamedTuple):
    """What a program made of one input.

    Attributes:
        wrong: For each output, the share of its places that is wrong; all, if it did not stop.
    """

    run: Run
    outputs: State
    halted: bool
    wrong: dict[str, float]

    @property
    def is_right(self) -> bool:
        """Whether it gave the answer."""
        return not any(self.wrong.values())


def answered(instance: Instance, outputs: State) -> Run:
    """An input with its answer."""
    states = {name: np.stack([value, value]) for name, value in outputs.items()}
    return Run.of(instance, states, has_stopped=True)


def answer_of(run: Run) -> State:
    """The inverse of `answered`."""
    return {name: values[0] for name, values in run.after.items()}


def cells(run: Run, on_pairs: bool) -> int:
    """What a step on an input costs."""
    graph = run.instance.graph
    return graph.num_edges + on_pairs * graph.num_nodes**2


def attempts(program: Program, runs: Sequence[Run]) -> Iterator[Attempt]:
    """Runs a program on some inputs, the smallest first."""
    for group in _of_like_size(runs, program.power > 1):
        machine = Machine(steps := Steps(group))
        state, halted = machine.run(program)
        returned = zip(program.outputs, machine.outputs(program.outputs, state), strict=True)
        guesses = state | {rule.name: value for rule, value in returned}
        names = group[0].instance.algorithm.outputs
        wrong = {name: share_wrong(steps, name, guesses[name], halted) for name in names}
        for at, run in enumerate(group):
            outputs = {name: _own(steps, name, guesses[name], at) for name in names}
            shares = {name: float(wrong[name][at]) for name in names}
            yield Attempt(run, outputs, bool(halted[at]), shares)


def share_wrong(steps: Steps, name: str, guess: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each input, the share of an output's places that is wrong; or 1 unless it `counts`."""
    task, truth = steps.runs[0].instance.algorithm, steps.new[name]
    on, is_wrong = task.outputs[name].on, guess != truth
    if task.outputs[name].holds == "number":  # The solver may add in another order.
        is_wrong &= ~(np.abs(guess - truth) < ROUNDING * np.abs(truth) + _UNDERFLOW)
    firsts, sizes = steps.first_place[on], steps.num_places[on]
    wrong = np.add.reduceat(is_wrong, firsts, dtype=float)
    if name in task.ties:
        copies = len(steps) // len(steps.runs)
        for at in np.flatnonzero(counts & (wrong > 0)).tolist():
            as_good = _as_good(steps.runs[at // copies], name, _own(steps, name, guess, at))
            wrong[at] = np.count_nonzero(is_wrong[firsts[at] : firsts[at] + sizes[at]] > as_good)
    return np.where(counts, wrong / sizes, 1)


def _own(steps: Steps, name: str, values: np.ndarray, at: int) -> np.ndarray:
    """One input's part of an output, in its own numbering."""
    instance = steps.runs[at * len(steps.runs) // len(steps)].instance
    probe = instance.algorithm.outputs[name]
    first = steps.first_place[probe.on][at]
    value = values[first : first + steps.num_places[probe.on][at]]
    if probe.holds in ("node", "edge"):
        value = np.maximum(value - steps.first_place[probe.holds][at], -1)
    return value.reshape(probe.shape(instance.graph))


def _as_good(run: Run, name: str, guess: np.ndarray) -> np.ndarray:
    instance, key = run.instance, (name, guess.tobytes())
    task, graph, known = instance.algorithm, instance.graph, _AS_GOOD.setdefault(instance, {})
    if key not in known:
        try:
            guess = task.outputs[name].check(name, guess, graph)
        except Error:  # The author's function need not take what is no value of the output.
            known[key] = np.zeros(1, bool)
        else:
            known[key] = np.ravel(task.ties[name](graph, instance.inputs, answer_of(run), guess))
    return known[key]


def _of_like_size(runs: Sequence[Run], on_pairs: bool) -> Iterator[list[Run]]:
    """A group takes as many steps as its deepest input."""
    group, total = list[Run](), 0
    for run in sorted(runs, key=lambda each: each.instance.graph.num_nodes):
        least = max(group[0].instance.graph.num_nodes, 4) if group else np.inf
        if total > _CELLS_AT_ONCE or run.instance.graph.num_nodes > 3 * least:
            yield group
            group, total = [], 0
        group.append(run)
        total += cells(run, on_pairs)
    yield from [group] * bool(group)
