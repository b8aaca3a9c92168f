"""A CLRS `Feedback` as instances, or as traces."""

from collections.abc import Callable
from typing import Any

import numpy as np

from nge.algorithms import Algorithm
from nge.clrs.equivalents import INPUT_NAMES
from nge.clrs.points import ADJACENCY, decoded, graphs_of, inputs_of, value_of
from nge.clrs.replays import ReplayedAlgorithm, ample_steps, replayed
from nge.data import Instance, Trace
from nge.errors import Error
from nge.graphs import Graph
from nge.probes import Text


def instances(feedback: Any, task: Algorithm) -> list[Instance]:
    """A CLRS `Feedback`'s inputs, as instances of a task such as `EQUIVALENTS["dijkstra"]`."""
    points, is_replayed = inputs_of(feedback), isinstance(task, ReplayedAlgorithm)
    if task.takes_graph and not is_replayed and ADJACENCY not in points:
        raise Error(f"{task.name} needs a graph, and this feedback has no input {ADJACENCY}.")
    found = []
    for index, graph in enumerate(graphs_of(feedback)):
        if isinstance(task, ReplayedAlgorithm) and feedback.features.hints:
            task.recordings[graph] = feedback, index
        inputs = _texts(points, index, task)
        for name in [name for name in task.inputs if name not in inputs]:
            point = points.get(name) or points.get(INPUT_NAMES.get(name, name))
            if point is None:
                raise Error(f"{task.name} needs the input {name}. CLRS gives: {', '.join(points)}.")
            inputs[name] = value_of(point, point.data[index], task.inputs[name], graph)
        graph = graph if task.takes_graph else task.path_for(inputs)
        found.append(Instance(task, graph, task.check_inputs(graph, inputs), "clrs"))
    return found


def traces(
    feedback: Any,
    name: str | Algorithm = "clrs",
    *,
    max_steps: Callable[[Graph], int] = ample_steps,
) -> list[Trace]:
    """A CLRS `Feedback` as traces with CLRS's own probes and hints.

    Their `instance.algorithm` is a task that replays those hints. Put it in a model.

    Args:
        name: A name for that task; or the task of earlier traces, to get more for it.
        max_steps: A new task's cap on a model's steps.
    """
    if not feedback.features.hints:
        raise Error("This feedback has no hints to make traces of.")
    task = replayed(feedback, name, max_steps) if isinstance(name, str) else name
    return [instance.trace() for instance in instances(feedback, task)]


def _texts(points: dict[str, Any], index: int, task: Algorithm) -> dict[str, np.ndarray]:
    """CLRS lays two strings end to end, and marks the second."""
    names = [name for name, probe in task.inputs.items() if probe == Text()]
    if not names or "string" not in points:
        return {}
    letters, second = (decoded(points[k], points[k].data[index]) for k in ("key", "string"))
    return dict(zip(names, (letters[~second], letters[second]), strict=False))
