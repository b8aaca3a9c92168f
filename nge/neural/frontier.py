"""Runs a local Markov network only where the last step's changes can have an effect.

A node whose neighbourhood is as it was would be given the state that it has. The others take the
network's own step, on patches of the graph.
"""

import collections
import functools
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from nge.algorithms import Algorithm, State
from nge.data import Instance, Problem
from nge.execution.inputs import pack_instance
from nge.graphs import Graph
from nge.learner import Learner, Model, Runner, Stage
from nge.neural import locality
from nge.neural.step import Memory
from nge.neural.step_settings import StepSettings
from nge.neural.termination import stop_logit
from nge.probes import Probe, rescale
from nge.stepping import Progress, Rollout

if TYPE_CHECKING:
    from nge.neural.patches import Patch, Patches

LEAST_NODES = 10_000
"""A smaller graph is hardly larger than a patch."""
LEAST_WASTE = 2**23
"""The settled nodes that whole steps compute again in the time that patches take to compile."""

_STAGE_SECONDS = 0.25
_MOST_IN_PATCHES = 0.6  # The share of the nodes up to which patches are faster than a whole step.
_WASTE = collections.Counter[tuple[Learner, Algorithm]]()
"""The waste of all runs so far, since they share what is compiled."""


def runner(
    network: Learner, settings: StepSettings, params: Any, instance: Instance
) -> Runner | None:
    """`stages`, if it gives the states of batched steps and may give them sooner."""
    is_markov = not settings.carry_latent and settings.termination == "changes"
    if instance.graph.num_nodes < LEAST_NODES or not is_markov:
        return None
    if locality.radius(network, instance.algorithm) is None:
        return None
    return functools.partial(stages, network, params)


def stages(network: Learner, params: Any, instance: Instance, initial: State) -> Iterator[Stage]:
    """Runs to the end, and yields a few times a second. Only the last stage has a state."""
    run, due = FrontierRun(network, params, instance, initial), 0.0
    while not run.has_ended:
        run.step()
        if time.monotonic() >= due:
            yield Stage(run.num_steps, False, {})
            due = time.monotonic() + _STAGE_SECONDS
    yield Stage(run.num_steps, run.halted, run.state())


class FrontierRun:
    """A run on one graph. Each step is taken on the whole graph or on patches, as is cheaper."""

    def __init__(self, network: Learner, params: Any, instance: Instance, initial: State) -> None:
        self._network, self._task, self._graph = network, instance.algorithm, instance.graph
        self._packing, problem, self._unit = pack_instance(network, instance, initial)
        self._problem, self._params = jax.tree.map(_narrowed, problem), jax.device_put(params)
        self._state, self._hysteresis = (
            self._problem.initial_state,
            network.initial_latent(problem).hysteresis,
        )
        self._changed = np.arange(self._graph.num_nodes)
        self._hops: Any = locality.radius(network, self._task)
        self._patches: Patches | None = None
        self._stops: dict[tuple[bool, ...], bool] = {}
        self.num_steps, self.halted = 0, False

    @property
    def has_ended(self) -> bool:
        """Whether it has stopped or reached its cap."""
        return self.halted or self.num_steps >= self._problem.max_steps.item()

    def state(self) -> State:
        """The hints and outputs, in the user's units."""
        probes = self._task.predicted
        return rescale(probes, self._packing.unpack(probes, self._state, 0), self._unit)

    def step(self) -> None:
        """Takes one step."""
        if not (self._repays_compiling() and self._try_patches()):
            self._step_whole()
        self.num_steps += 1
        if not self.halted and not len(self._changed):  # Every later step would be this one.
            self.num_steps = self._problem.max_steps.item()

    def _repays_compiling(self) -> bool:
        """Whether whole steps have wasted, or are bound to waste, what patches cost at first."""
        num_nodes, key = self._graph.num_nodes, (self._network, self._task)
        if _WASTE[key] < LEAST_WASTE:
            if self.num_steps:
                _WASTE[key] += num_nodes * (len(self._changed) < num_nodes / 10)
            elif _is_deeper(self._graph, LEAST_WASTE // 2 // num_nodes):  # One compilation less.
                _WASTE[key] = LEAST_WASTE
        return _WASTE[key] >= LEAST_WASTE

    def _try_patches(self) -> bool:
        from nge.neural.patches import Patches, TooWide  # numba is slow to import.

        self._patches = self._patches or Patches(self._graph, self._problem.graph, self._hops)
        # At first every node is due, and patches may spare the whole step's compiling and memory.
        most = self._graph.num_nodes * (_MOST_IN_PATCHES if self.num_steps else 2)
        try:
            self._step_on(self._patches.covering(self._changed, most))
        except TooWide:
            return False
        return True

    @functools.cached_property
    def _whole(self) -> Rollout:
        return Rollout(Model(self._task, self._network), self._params, self._task, self._problem)

    def _step_whole(self) -> None:
        counts: Any = np.array([self.num_steps], np.int32), np.zeros(1, bool)
        before = Progress(self._state, Memory(None, self._hysteresis), *counts)
        after = jax.tree.map(np.array, self._whole.advance(before, self.num_steps + 1))
        differs = after.latent.hysteresis != self._hysteresis
        for name, values in after.state.items():
            differs |= values != self._state[name]
        self._changed = np.flatnonzero(differs[: self._graph.num_nodes])
        self._state, self._hysteresis, self.halted = (
            after.state,
            after.latent.hysteresis,
            after.halted.item(),
        )

    def _step_on(self, patches: "Iterable[Patch]") -> None:
        # All are begun before the state is written, and one is computed while the next is cut out.
        begun = [(patch, patch.numbers[patch.centres], self._begin(patch)) for patch in patches]
        changed, probes = [np.zeros(0, np.int32)], self._task.predicted
        has_changed = dict.fromkeys(probes, False)
        for (_, centres, nodes, *_), at, (state, hysteresis) in begun:
            differs = _update(self._hysteresis, centres, np.asarray(hysteresis)[at])
            for name, probe in probes.items():
                values = np.asarray(state[name])[at]
                own = _update(
                    self._state[name], centres, nodes[values] if probe.holds == "node" else values
                )
                has_changed[name] |= bool(own.any())
                differs |= own
            changed.append(centres[differs])
        self._changed = np.concatenate(changed)
        self.halted = self._stops_after(tuple(has_changed[name] for name in self._task.hints))

    def _begin(self, patch: "Patch") -> Any:
        inputs, state = (
            {name: _within(patch, probe, values[name]) for name, probe in probes.items()}
            for probes, values in (
                (self._task.inputs, self._problem.inputs),
                (self._task.predicted, self._state),
            )
        )
        problem = Problem(patch.graph, inputs, state, self._problem.max_steps)
        return _step(
            self._network, self._task, self._params, problem, self._hysteresis.take(patch.nodes)
        )

    def _stops_after(self, changes: tuple[bool, ...]) -> bool:
        if changes not in self._stops:
            weights = self._params["tasks"][self._task.name]["~"]["terminate"]
            on_host: Any = np.asarray(weights), np.array(changes)
            self._stops[changes] = bool(stop_logit(*on_host) > 0)
        return self._stops[changes]


@functools.partial(jax.jit, static_argnums=(0, 1))
def _step(network: Learner, task: Algorithm, params: Any, problem: Problem, hysteresis: Any) -> Any:
    made = network.stepper(params, task, problem)(problem.initial_state, Memory(None, hysteresis))
    return made.state, made.latent.hysteresis


def _is_deeper(graph: Graph, hops: int) -> bool:
    """Whether some node is so far from the busiest, so that a run will take about so many steps."""
    from scipy import sparse  # Slow to import.

    edges = sparse.csr_array((np.ones(graph.num_edges), graph.senders, graph.offsets))
    order, parents = sparse.csgraph.breadth_first_order(edges, np.diff(graph.offsets).argmax())
    node = order[-1]
    return all((node := parents[node]) >= 0 for _ in range(hops))


def _within(patch: "Patch", probe: Probe, values: np.ndarray) -> np.ndarray:
    """A probe's values at the places of a patch, and in its numbering."""
    if probe.on != "graph":
        values = values.take(patch.rows if probe.on == "edge" else patch.nodes, -1)
    return np.where(values < 0, -1, patch.numbers.take(values)) if probe.holds == "node" else values


def _update(values: np.ndarray, nodes: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Writes new values, and tells which of them differ."""
    differs = values.take(nodes) != new
    values[nodes] = new
    return differs


def _narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype(jax.dtypes.canonicalize_dtype(values.dtype), copy=False)
