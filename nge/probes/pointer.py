"""A node for each node, or for each pair."""

import dataclasses
from typing import Any, Literal

import numpy as np

from nge.errors import Error, check_choice
from nge.graphs import Graph
from nge.graphs.labelled import LabelledGraph
from nge.probes.probe import Location, Probe, outside, refuse


@dataclasses.dataclass(frozen=True)
class Pointer(Probe):
    """For each node or pair, the index of a node. One that is not set names its own node or row.

    Attributes:
        to: "neighbour" allows an in-neighbour or the node itself, and "any" allows every node.
            A pair's pointer always names any node.
        unread: No step depends on where it pointed before, so a network is not shown that.
    """

    on: Location = "node"
    _: dataclasses.KW_ONLY
    to: Literal["neighbour", "any"] = "neighbour"
    unread: bool = False
    holds = "node"
    dtype = np.int64

    def __post_init__(self) -> None:
        check_choice("location of a Pointer", self.on, ("node", "pair"))
        check_choice("target of a Pointer", self.to, ("neighbour", "any"))
        if self.on == "pair":
            object.__setattr__(self, "to", "any")

    @property
    def ranges_over_pairs(self) -> bool:
        return self.to == "any"

    def blank(self, graph: Graph) -> np.ndarray:
        nodes = np.arange(graph.num_nodes)
        return nodes if self.on == "node" else nodes[:, None].repeat(len(nodes), axis=1)

    def label(self, values: np.ndarray, labelled: LabelledGraph) -> list[Any]:
        labels, nodes = labelled.labels, values.tolist()
        return nodes if labels == range(len(labels)) else [labels[node] for node in nodes]

    def counted(self, graph: Graph, truth: np.ndarray, right: np.ndarray) -> np.ndarray:
        is_set = truth != self.blank(graph)
        return is_set if self.to == "neighbour" else is_set | ~right

    def _check_values(self, name: str, array: np.ndarray, graph: Graph) -> None:
        if self.to == "any":
            cure = f"A pointer names a node from 0 to {graph.num_nodes - 1}."
            return refuse(name, array, outside(array, 0, graph.num_nodes), cure)
        cure = 'A pointer names an in-neighbour or the node itself, unless it says to="any".'
        refuse(name, array, outside(array, 0, graph.num_nodes), cure)
        joined = graph.has_edges(array, np.arange(graph.num_nodes))
        if np.count_nonzero(joined) < joined.size:
            sender, node = array.flat[joined.argmin()], joined.argmin() % graph.num_nodes
            raise Error(
                f"{name}[{node}] is {sender}, but there is no edge {sender} -> {node}. {cure}"
            )

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...], graph: Graph) -> Any:
        if self.to == "any":
            return rng.integers(graph.num_nodes, size=shape)
        return graph.senders[rng.integers(graph.offsets[:-1], graph.offsets[1:])]
