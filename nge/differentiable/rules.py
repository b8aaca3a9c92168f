"""Runs rules in lanes, and takes their exact gradient."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from nge.algorithms import Algorithm
from nge.data import Instance
from nge.differentiable import replay, winners
from nge.differentiable.executor import End, Flat
from nge.differentiable.lanes import Lanes, count_lanes, in_lanes, with_lanes
from nge.differentiable.layout import repeats
from nge.differentiable.relaxations import relaxations
from nge.differentiable.replay import Carry, reals, with_reals, zeros
from nge.graphs import Graph
from nge.rules.batched import apply_rules, take_step
from nge.rules.compiled import sorts
from nge.rules.interpreter import Array, Interpreter
from nge.rules.operations import NONE
from nge.rules.program import STOP, Program, Rule
from nge.rules.steps import Run, Steps


class RuleExecutor:
    """An `Executor` for a program. `must_stop` says that a run which does not is refused."""

    def __init__(
        self,
        program: Program,
        task: Algorithm,
        graphs: Sequence[Graph],
        dtype: np.dtype,
        must_stop: bool,
    ) -> None:
        sorts.check(program, task)
        self._program, self._task, self._must_stop = program, task, must_stop
        self._graphs = Lanes(Steps([_blank_run(task, each) for each in graphs]), dtype)
        self._caps = replay.caps(task, graphs)[:, None]
        self._relaxations = relaxations(program, task)
        self._one_winner = winners.with_one_winner(program, task)

        outputs = [rule for rule in program.rules if rule.name in task.outputs]
        pointers = [rule for rule in outputs if (rule.on, rule.holds) == ("node", "node")]
        self.forward_pointers = frozenset(
            rule.name for rule in pointers if winners.scope_of(rule, program) == "out_edges"
        )
        self._pointers = pointers if any(repeats(each).any() for each in graphs) else []
        for pointer in self._pointers:
            edge = winners.pointed_edge(pointer, self._program, task)
            program = _with_rule(program, edge, is_hint=pointer in program.hints)
        recording = program
        for each in self._relaxations or ():
            recording = _with_rule(_with_rule(recording, each.edge, True), each.pointed, False)
        shown = [*task.outputs, *(winners.edge_of(each.name) for each in self._pointers)]

        def run(program: Program, inputs: Flat, initial: Flat) -> tuple[Carry, Any]:
            end = in_lanes(functools.partial(self._run, program))(inputs, initial)
            return end._replace(state={k: end.state[k] for k in shown}), (inputs, initial, end)

        def pull_back(saved: Any, cotangent: Carry) -> Any:
            of_outputs = replay.where_finite(self._outputs(saved[-1]), self._outputs(cotangent))
            return in_lanes(self._pull_back)(*saved, of_outputs)

        self._solve = jax.custom_vjp(lambda *given: run(program, *given)[0])
        self._solve.defvjp(functools.partial(run, recording), pull_back)

    def __call__(self, params: Any, inputs: Flat, initial: Mapping[str, Array]) -> End:
        inputs, initial = jax.tree.map(lambda each: each[:, None], (inputs, dict(initial)))
        for rule in self._one_winner.start:
            places = self._graphs.places(self._graphs.whole(), rule.on)
            if rule.on == "pair":  # It may choose among the edges of its row.
                variables = {**places.variables, "node": places.variables["row"]}
                places = dataclasses.replace(places, variables=variables, children={})
            initial[rule.name] = Interpreter(self._graphs, inputs | initial, {}).apply(rule, places)
        end = jax.tree.map(lambda each: each[:, 0], self._solve(inputs, initial))
        edges = {rule.name: end.state[winners.edge_of(rule.name)] for rule in self._pointers}
        return End(self._outputs(end), end.num_steps, end.halted, edges, {})

    def _outputs(self, carry: Carry) -> Flat:
        return {name: carry.state[name] for name in self._task.outputs}

    def _run(self, program: Program, inputs: Flat, initial: Flat) -> Carry:
        lanes, nodes = count_lanes((inputs, initial)), self._graphs.graph_of_node
        added = [rule.name for rule in program.rules if rule not in self._program.rules]
        initial = initial | dict.fromkeys(added, jnp.full(nodes.shape, NONE, jnp.int32))
        start = Carry.first(with_lanes(initial, lanes), (len(self._caps), lanes))
        step = functools.partial(self._step, program)
        return replay.run(step, self._caps, (inputs, initial), start)

    def _step(self, program: Program, given: tuple[Flat, Flat], now: Carry) -> Carry:
        (inputs, initial), graphs, running = given, self._graphs, now.running(self._caps)
        # An output that is no hint starts every step blank, as it does in a trace.
        blank = {r.name: initial[r.name] for r in program.outputs if not r.is_temporary}
        old = now.state | with_lanes(blank, running.shape[1]) | {STOP: jnp.zeros_like(running)}
        new, state = take_step(program, graphs, inputs | old), {}
        for rule in (each for each in program.rules if each.name in now.state):
            moves = graphs.take(running, graphs.places(graphs.whole(), rule.on).graphs)
            state[rule.name] = jnp.where(moves, new[rule.name], now.state[rule.name])
        return Carry(state, now.num_steps + running, now.halted | (running & new[STOP]))

    def _pull_back(self, inputs: Flat, initial: Flat, end: Carry, cotangent: Flat) -> Any:
        """Along the winning edges if the runs ended at a fixed point, and else by replay."""
        lanes = count_lanes((end, cotangent))
        inputs, initial, end, cotangent = with_lanes((inputs, initial, end, cotangent), lanes)

        def replayed() -> Any:
            start = Carry.first(initial, end.halted.shape)
            of_end = zeros(reals(start))
            of_end = of_end._replace(state=of_end.state | cotangent)
            steps = functools.partial(self._step, self._program), self._step_to_undo
            of_given, of_start = replay.pull_back(
                *steps, (inputs, initial), start, end.num_steps, of_end
            )
            return of_given[0], of_start.state

        if self._relaxations is None:
            return replayed()
        of_inputs, of_hints = self._undo_last_step(inputs, initial, end, cotangent)
        is_fixed, of_initial = end.halted.all(), zeros(reals(initial))
        for each in self._relaxations:
            holds, more, of_initial[each.name] = each.pull_back(
                self._graphs, inputs, end.state, of_hints[each.name]
            )
            is_fixed, of_inputs = is_fixed & holds, jax.tree.map(jnp.add, of_inputs, more)
        if self._must_stop and all(each.is_sure for each in self._relaxations):
            return of_inputs, of_initial  # The replay would take most of the time to compile.
        return jax.lax.cond(is_fixed, lambda: (of_inputs, of_initial), replayed)

    def _undo_last_step(self, inputs: Flat, initial: Flat, end: Carry, cotangent: Flat) -> Any:
        """From the outputs' cotangents to those of the inputs and of the last hints."""

        def outputs(numbers: Any) -> Flat:
            given, hints = with_reals(last, numbers)
            found = apply_rules(self._one_winner.outputs, self._graphs, given | initial | hints)
            return reals({name: (hints | found)[name] for name in self._task.outputs})

        last = inputs, {name: end.state[name] for name in self._task.hints}
        return jax.vjp(outputs, reals(last))[1](cotangent)[0]

    def _step_to_undo(self, given: tuple[Flat, Flat], now: Carry) -> Carry:
        """The same step, in a form whose gradient follows the pointers."""
        after = self._step(self._program, *jax.lax.stop_gradient((given, now))).state
        inputs = given[0] | {winners.after_step(name): value for name, value in after.items()}
        return self._step(self._one_winner, (inputs, given[1]), now)


def _with_rule(program: Program, rule: Rule | None, is_hint: bool) -> Program:
    if rule is None or rule in program.rules:
        return program
    if is_hint:
        return program._replace(hints=(*program.hints, rule))
    return program._replace(outputs=(*program.outputs, rule))


def _blank_run(task: Algorithm, graph: Graph) -> Run:
    inputs = {name: probe.blank(graph) for name, probe in task.inputs.items()}
    state = {name: probe.blank(graph)[None] for name, probe in task.predicted.items()}
    return Run(Instance(task, graph, inputs), np.zeros(1), state, state, np.zeros(1, bool))
