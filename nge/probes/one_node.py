"""One node of the graph, or none."""

import dataclasses
from typing import Any, Self

import numpy as np

from nge.graphs import Graph
from nge.graphs.labelled import LabelledGraph
from nge.probes.probe import Probe, outside, refuse


@dataclasses.dataclass(frozen=True)
class OneNode(Probe):
    """The index of one node, or -1 for none.

    Attributes:
        unread: No step depends on it, as with a source that only sets the initial state, so a
            network is not shown it.
        joins: For a hint, the name of a node mask. Each step picks a node outside the mask, adds
            it, and changes no other node. The network is then built to do just that.
    """

    _: dataclasses.KW_ONLY
    unread: bool = dataclasses.field(default=False, compare=False)
    joins: str | None = None
    on = "graph"
    holds = "node"
    dtype = np.int64

    def blank(self, graph: Graph) -> np.ndarray:
        return np.array(-1)

    def shared_with(self, other: Self) -> Self:
        return dataclasses.replace(self, unread=self.unread and other.unread)

    def label(self, values: np.ndarray, labelled: LabelledGraph) -> list[Any]:
        return [None if node < 0 else labelled.labels[node] for node in values.tolist()]

    def counted(self, graph: Graph, truth: np.ndarray, right: np.ndarray) -> np.ndarray:
        return truth >= 0

    def _check_values(self, name: str, array: np.ndarray, graph: Graph) -> None:
        cure = f"A OneNode is an index from 0 to {graph.num_nodes - 1}, or -1 for no node."
        refuse(name, array, outside(array, -1, graph.num_nodes), cure)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...], graph: Graph) -> Any:
        return rng.integers(graph.num_nodes)
