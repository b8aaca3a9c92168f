"""Says why a task was not learned, with the smallest example that shows it."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from nge.algorithms import State
from nge.rules.program import STOP, Rule
from nge.rules.steps import Run, Steps

_MOST_SHOWN = 48


def hidden_state(runs: Sequence[Run]) -> str:
    """If two equal states have different next states, says so. No rule can then be right."""
    seen: dict[bytes, tuple[bytes, Run, int]] = {}
    for run in sorted(runs, key=lambda each: each.instance.graph.num_edges):
        algorithm, graph = run.instance.algorithm, run.instance.graph
        read = [k for k, probe in algorithm.inputs.items() if not getattr(probe, "unread", False)]
        given = _bytes([graph.senders, graph.receivers, *(run.instance.inputs[k] for k in read)])
        before, after = (
            np.hstack([state[k].reshape(len(run.times), -1) for k in names])
            for state, names in ((run.before, algorithm.hints), (run.after, algorithm.predicted))
        )
        for at, stops in enumerate(run.stops):
            result = after[at].tobytes() + stops.tobytes()
            earlier = seen.setdefault(given + before[at].tobytes(), (result, run, at))
            if earlier[0] != result:
                return _two_futures(earlier[1].only([earlier[2]]), run.only([at]))
    return ""


def counterexample(steps: Steps, rule: Rule, counts: np.ndarray) -> str:
    """The smallest step in which a rule is wrong."""
    wrong = np.unique(steps.step_of(rule.on)[steps.mistakes(rule, counts)])
    if not len(wrong):
        return ""
    step = wrong[np.lexsort((steps.num_places["edge"][wrong], steps.sizes[wrong]))[0]]
    run, first = steps.run_at(step), steps.first_place[rule.on][step]
    places = first + np.arange(steps.num_places[rule.on][step])
    given = steps.interpreter().apply(rule, steps.frame(rule.on, places))
    both = np.stack([steps.new[rule.name][places], given])
    if rule.holds in ("node", "edge"):
        both = np.maximum(both - steps.first_place[rule.holds][step], -1)
    name, (truth, guess) = "stop" if rule.name == STOP else rule.name, map(_shown, both)
    return (
        f"The smallest counterexample is step {run.times[0] + 1} on\n{_situation(run)}\n"
        f"  The algorithm gives {name} = {truth}, and the closest rule {guess}."
    )


def _two_futures(one: Run, other: Run) -> str:
    names = [k for k in one.after if not np.array_equal(one.after[k], other.after[k])]

    def future(run: Run) -> str:
        result = _values(_first(run.after, names or list(run.after)))
        return f"  Step {run.times[0] + 1} {'stops' if run.stops[0] else 'goes on'}, with {result}."

    return (
        "The hints are not the whole state: two equal states have different next states, which "
        f"differ in {', '.join(names) or 'whether they stop'}. Yield all that the algorithm "
        "remembers, and make its random choices inputs.\n"
        f"The smallest example is on\n{_situation(one)}\n{future(one)}\n{future(other)}"
    )


def disagreement(run: Run, answers: Mapping[str, State]) -> str:
    """An input, and the outputs that each of some sources gives on it."""
    lines = (f"  {source} gives {_values(outputs)}." for source, outputs in answers.items())
    return "\n".join([_situation(run), *lines])


def _situation(run: Run) -> str:
    algorithm, graph = run.instance.algorithm, run.instance.graph
    plural = "s" if graph.num_nodes > 1 else ""
    lines = [f"{graph.num_nodes} item{plural}"]
    if algorithm.takes_graph:
        kind = "a directed" if graph.directed else "an undirected"
        ends = _values(dict(senders=graph.senders, receivers=graph.receivers))
        lines = [f"{kind} graph of {graph.num_nodes} node{plural}: {ends}"]
    if algorithm.inputs:
        lines.append(f"inputs: {_values(run.instance.inputs)}")
    if algorithm.hints:
        lines.append(f"hints: {_values(_first(run.before, list(algorithm.hints)))}")
    return textwrap.indent("\n".join(lines), "  ")


def _first(states: State, names: Sequence[str]) -> State:
    return {name: states[name][0] for name in names}


def _values(values: Mapping[str, np.ndarray]) -> str:
    return ", ".join(f"{name} = {_shown(value)}" for name, value in values.items())


def _shown(value: np.ndarray) -> str:
    cells = [repr(each).removesuffix(".0") for each in np.ravel(value)[:_MOST_SHOWN].tolist()]
    cells += ["..."] if np.size(value) > _MOST_SHOWN else []
    return cells[0] if len(cells) == 1 else f"[{', '.join(cells)}]"


def _bytes(arrays: Sequence[np.ndarray]) -> bytes:
    return b"".join(np.asarray(each).tobytes() for each in arrays)
