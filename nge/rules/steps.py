"""True steps of an algorithm, side by side in numpy, for rules to be tried on."""

import copy
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nge.algorithms import State
from nge.data import Instance
from nge.probes import Probe
from nge.rules.interpreter import Frame, Graphs, Interpreter
from nge.rules.program import STOP, Program, Rule

ROUNDING = 1e-9
"""How far apart two sums of the same real numbers may be, as a share of their size."""

_UFUNCS = dict(min=np.minimum, max=np.maximum, add=np.add)


class Run(NamedTuple):
    """Some steps of a run: step `times[i]` leads from `before[...][i]` to `after[...][i]`."""

    instance: Instance
    times: np.ndarray
    before: State
    after: State
    stops: np.ndarray

    @classmethod
    def of(cls, instance: Instance, states: State, has_stopped: bool) -> "Run":
        """Every step between some stacked states, the last of which may be the stop step's."""
        before = {name: values[:-1] for name, values in states.items()}
        after = {name: values[1:] for name, values in states.items()}
        times = np.arange(len(next(iter(after.values()))))
        return cls(instance, times, before, after, (times == times[-1]) & has_stopped)

    def only(self, which: Any) -> "Run":
        """With fewer steps."""
        before, after = ({k: v[which] for k, v in s.items()} for s in (self.before, self.after))
        return Run(self.instance, self.times[which], before, after, self.stops[which])


class Steps(Graphs):
    """Each step is a graph of its own. More runs at the end leave every number as it was.

    Attributes:
        old, new: Each probe before and after, with one value for each of its places.
        first_place: For each location, where each step's places begin.
    """

    xp = np

    def __init__(self, runs: Sequence[Run]) -> None:
        self.runs, lengths = runs, [len(run.times) for run in runs]
        self._first_step = _starts(lengths)
        graphs = [run.instance.graph for run in runs]
        self.sizes = np.repeat([graph.num_nodes for graph in graphs], lengths)
        num_edges = np.repeat([graph.num_edges for graph in graphs], lengths)
        counts = dict(graph=np.ones_like(num_edges), node=self.sizes, edge=num_edges)
        self.num_places = counts | dict(pair=self.sizes**2)
        self.first_place = {on: _starts(each) for on, each in self.num_places.items()}
        self._step_of: dict[str, np.ndarray] = {}
        self.first_node, self.graph_of_node = self.first_place["node"], self.step_of("node")
        self.first_pair = _starts(self.sizes[self.graph_of_node])

        def tiled(values: Sequence[Any]) -> np.ndarray:
            return np.concatenate(list(map(np.tile, map(np.ravel, values), lengths)))

        first = self.first_node[self.step_of("edge")]
        self.senders = first + tiled([graph.senders for graph in graphs])
        self.receivers = first + tiled([graph.receivers for graph in graphs])
        self.old, self.new = {STOP: np.zeros(len(self.sizes), bool)}, {}
        self.new[STOP] = np.concatenate([run.stops for run in runs])
        algorithm = runs[0].instance.algorithm
        for name, probe in algorithm.inputs.items():
            given: np.ndarray = tiled([run.instance.inputs[name] for run in runs])
            self.old[name] = self._numbered_through(probe, given.astype(probe.dtype))
        for name, probe in algorithm.predicted.items():
            for state, part in ((self.old, "before"), (self.new, "after")):
                values = np.concatenate([getattr(run, part)[name].ravel() for run in runs])
                state[name] = self._numbered_through(probe, values)
        self._whole = Frame(np.arange(len(self.sizes)))

    def __len__(self) -> int:
        return len(self.sizes)

    def step_of(self, on: str) -> np.ndarray:
        """For each place, its step."""
        if on not in self._step_of:
            self._step_of[on] = np.repeat(np.arange(len(self)), self.num_places[on])
        return self._step_of[on]

    def run_at(self, step: int) -> Run:
        """One step alone."""
        index = int(self._first_step.searchsorted(step, "right")) - 1
        return self.runs[index].only([step - self._first_step[index]])

    def with_new(self, values: Mapping[str, np.ndarray]) -> "Steps":
        """The same steps, with other values after them."""
        other = copy.copy(self)
        other.new = self.new | dict(values)
        return other

    def interpreter(self) -> Interpreter:
        """One that has evaluated nothing yet."""
        return Interpreter(self, self.old, self.new)

    def frame(self, on: str, places: np.ndarray | None = None) -> Frame:
        """The frame of some places, by default all. Places of the graph must rise."""
        if places is None:
            return self.places(self._whole, on)
        steps = self.step_of(on)[places]
        if on == "graph":
            return Frame(steps)
        variables = {on: places}
        if on == "pair":
            rows = self.first_pair.searchsorted(places, "right") - 1
            columns = places - self.first_pair[rows] + self.first_node[steps]
            variables = dict(row=rows, column=columns)
        distinct, owners = np.unique(steps, return_inverse=True)
        return Frame(steps, variables, parent=Frame(distinct), owners=owners)

    def changes(self, rule: Rule) -> np.ndarray:
        """True on the places at which a rule's hint changes."""
        return self.new[rule.name] != (-1 if rule.is_temporary else self.old[rule.name])

    def mistakes(self, rule: Rule, counts: np.ndarray) -> np.ndarray:
        """The places at which a rule is wrong, in the steps that `counts` marks."""
        values = self.interpreter().apply(rule, self.frame(rule.on))
        is_right = agree(values, self.new[rule.name], rule.rounds_freely)
        return np.flatnonzero(counts[self.step_of(rule.on)] & ~is_right)

    def proposals(self, rules: Sequence[Rule]) -> dict[str, np.ndarray]:
        """What some rules give, each reading the results of those before it."""
        interpreter = Interpreter(self, self.old, {})
        for rule in rules:
            interpreter.new[rule.name] = interpreter.apply(rule, self.frame(rule.on))
        return interpreter.new

    def as_read_by(self, rule: Rule, program: Program) -> "Steps":
        """With the new values that a rule of a program reads.

        The stop reads what the program proposes. Any other rule reads the true values, or one
        rule's rounding would count against the next.
        """
        if rule.name == STOP:
            return self.with_new(self.proposals(program.hints))
        interpreter = self.interpreter()
        for earlier in itertools.takewhile(lambda each: each != rule, program.rules):
            if earlier.is_temporary and rule.needs():
                interpreter.new[earlier.name] = interpreter.apply(earlier, self.frame(earlier.on))
        return self.with_new(interpreter.new)

    def wrong_steps(self, program: Program) -> np.ndarray:
        """True on the steps in which a program and the algorithm differ."""
        stops, wrong = self.new[STOP], np.zeros(len(self), bool)
        for rule in (each for each in program.rules if not each.is_temporary):
            counts = stops if rule in program.outputs else ~stops | (rule.name == STOP)
            mistakes = self.as_read_by(rule, program).mistakes(rule, counts)
            wrong[self.step_of(rule.on)[mistakes]] = True
        return wrong

    def whole(self) -> Frame:
        return self._whole

    def candidates(self, frame: Frame, scope: str) -> tuple[np.ndarray, np.ndarray, None]:
        if scope in ("nodes", "edges"):
            on = scope.removesuffix("s")
            return *ranges(
                self.first_place[on][frame.graphs], self.num_places[on][frame.graphs]
            ), None
        degrees = 1 + (self.in_degrees if scope == "in_edges" else self.out_degrees).astype(int)
        nodes = frame.variables["node"]
        owners, edges = ranges(_starts(degrees)[nodes], degrees[nodes])
        return owners, edges if scope == "in_edges" else self._by_sender[edges], None

    def reduce(self, how: str, values: np.ndarray, empty: Any, frame: Frame) -> np.ndarray:
        assert frame.parent is not None
        result = np.full(len(frame.parent.graphs), empty, values.dtype)
        _UFUNCS[how].at(result, frame.owners, values)
        return result

    @functools.cached_property
    def edge_keys(self) -> np.ndarray:
        return self.edge_key(self.senders, self.receivers)

    @functools.cached_property
    def in_degrees(self) -> np.ndarray:
        return np.bincount(self.receivers) - 1.0

    @functools.cached_property
    def out_degrees(self) -> np.ndarray:
        return np.bincount(self.senders) - 1.0

    @functools.cached_property
    def _by_sender(self) -> np.ndarray:
        return self.senders.argsort(kind="stable")

    def _numbered_through(self, probe: Probe, values: np.ndarray) -> np.ndarray:
        if probe.holds not in ("node", "edge"):
            return values
        first = self.first_place[probe.holds][self.step_of(probe.on)]
        return np.where(values < 0, values, values + first)


def agree(values: np.ndarray, truth: np.ndarray, rounds_freely: bool) -> np.ndarray:
    """Where values are right: equal to the truth, or for sums of real numbers nearly so."""
    if not rounds_freely:
        return values == truth
    allowed = np.where(np.isfinite(truth), ROUNDING * np.abs(truth), 0)
    return (values == truth) | (np.abs(values - truth) <= allowed)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of several ranges, one after another, after the range that each belongs to."""
    owners = np.repeat(np.arange(len(starts)), lengths)
    return owners, np.arange(len(owners)) + (starts - _starts(lengths))[owners]


def _starts(lengths: Any) -> np.ndarray:
    return np.cumsum(lengths) - lengths
