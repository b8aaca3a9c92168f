"""A task with CLRS's own probes, whose algorithm is to replay the hints that CLRS recorded."""

import dataclasses
import weakref
from collections.abc import Callable, MutableMapping
from typing import Any

from nge.algorithms import Algorithm, algorithm
from nge.algorithms.definition import Steps
from nge.clrs.points import ADJACENCY, graphs_of, inputs_of, probe_of, value_of
from nge.errors import Error
from nge.graphs import Graph


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class ReplayedAlgorithm(Algorithm):
    """`recordings` has the feedback that a graph came from, and the graph's index in it."""

    recordings: MutableMapping[Graph, tuple[Any, int]]


def ample_steps(graph: Graph) -> int:
    """More than any of CLRS's algorithms takes. It tells a model nothing of the true number."""
    return 4 * graph.num_nodes**2 + 16


def replayed(feedback: Any, name: str, max_steps: Callable[[Graph], int]) -> ReplayedAlgorithm:
    """The task, as yet without recordings."""
    (inputs, hints, lengths), outputs = feedback
    graphs = list(graphs_of(feedback)) if ADJACENCY in inputs_of(feedback) else None
    recordings: MutableMapping[Graph, tuple[Any, int]] = weakref.WeakKeyDictionary()

    def over_time(point: Any) -> list[Any]:
        return [point.data[: int(length), index] for index, length in enumerate(lengths)]

    def replay(graph: Graph, **_: Any) -> Steps:
        if graph not in recordings:
            raise Error(f"{name} replays CLRS's hints, and has none for this graph.")
        ((_, hints, lengths), outputs), index = recordings[graph]
        for time in range(int(lengths[index])):
            yield values(hints, (time, index), graph)
        return values(outputs, index, graph)

    def values(points: Any, at: Any, graph: Graph) -> dict[str, Any]:
        return {p.name: value_of(p, p.data[at], task.predicted[p.name], graph) for p in points}

    replay.__name__ = name
    task = algorithm(
        inputs={p.name: probe_of(p, p.data, graphs) for p in inputs if p.name != ADJACENCY},
        hints={p.name: probe_of(p, over_time(p), graphs) for p in hints},
        outputs={p.name: probe_of(p, p.data, graphs) for p in outputs},
        max_steps=max_steps,
    )(replay)
    fields = {field.name: getattr(task, field.name) for field in dataclasses.fields(task)}
    return ReplayedAlgorithm(**fields, recordings=recordings)
