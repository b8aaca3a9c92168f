"""Tests what was found on inputs a hundred times as large, some as deep as a graph can be."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import nge
from nge.evaluation.judge import ROUNDING, Judge
from nge.graphs import PAPER_FAMILIES

NODES, NODES_ON_PAIRS = 1600, 256


def path(rng: np.random.Generator, num_nodes: int) -> nge.Graph:
    """An undirected path through all the nodes."""
    nodes = rng.permutation(num_nodes)
    return nge.Graph.from_edges(num_nodes, nodes[:-1], nodes[1:])


def directed_path(rng: np.random.Generator, num_nodes: int) -> nge.Graph:
    """A directed path through all the nodes, with short cuts over one node. It has no cycle."""
    nodes, cuts = rng.permutation(num_nodes), np.flatnonzero(rng.random(num_nodes - 2) < 0.2)
    ends = np.hstack([[nodes[:-1], nodes[1:]], [nodes[cuts], nodes[cuts + 2]]])
    return nge.Graph.from_edges(num_nodes, *ends, directed=True)


def exact_when_large(trained: nge.Trained, task: nge.Algorithm) -> dict[str, int]:
    """On how many large inputs a model stops by itself with the whole of `task`'s answer."""
    size = NODES_ON_PAIRS if trained.model.task(task).has_pairs else NODES
    families, right = _families(task), []
    for each in nge.sample(task, size, -(-3 // len(families)), families=families, split="test"):
        graph, judge = each.graph if task.takes_graph else None, Judge(each, ROUNDING)
        run = nge.execute(trained, task, graph, allow_inexact=True, **each.inputs)
        truth = task(each.graph, **each.inputs)
        right.append(run.halted and all(judge.right(k, truth, run.arrays[k]).all() for k in truth))
    return dict(large_nodes=size, large_inputs=len(right), large_right=sum(right))


def _families(task: nge.Algorithm) -> Sequence[Any]:
    if not task.takes_graph:
        return task.families
    if task.families == PAPER_FAMILIES:
        directed = [] if task.undirected else ["directed_erdos_renyi", directed_path]
        return ["erdos_renyi", "grid", "tree", path, *directed]
    is_directed = next(nge.sample(task, 8)).graph.directed
    return [*task.families, directed_path if is_directed else path]
