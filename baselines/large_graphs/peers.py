"""Other libraries' routines for the answers that `large_graphs` times, all from node 0."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csgraph

from baselines.timing import timed

Routines = dict[str, Callable[[], Any]]


def best_time(function: Callable[[], Any]) -> tuple[Any, float]:
    """A function's result and its seconds: the least of three calls, if they are short."""
    result, seconds = timed(function)
    return result, min([seconds, *(timed(function)[1] for _ in range(2 * (seconds < 0.5)))])


def _same_distances(matrix: Any, ours: Any, truth: Any) -> bool:
    return np.array_equal(ours["distance"], truth[0])


def _same_reach(matrix: Any, ours: Any, truth: Any) -> bool:
    return np.array_equal(np.flatnonzero(ours["reachable"]), np.sort(truth))


def _same_tree(matrix: Any, ours: Any, truth: Any) -> bool:
    return np.array_equal(
        ours["predecessor"], np.where(truth[1] < 0, range(matrix.shape[0]), truth[1])
    )


def _same_weight(matrix: Any, ours: Any, truth: Any) -> bool:
    weight = matrix[ours["predecessor"], np.arange(matrix.shape[0])].sum()
    return bool(np.isclose(weight, truth.sum(axis=1)[ours["in_tree"]].sum(), rtol=1e-12))


_shortest = functools.partial(csgraph.dijkstra, indices=0, return_predecessors=True)
SCIPY: dict[str, Any] = dict(
    dijkstra=(_shortest, _same_distances),
    bellman_ford=(_shortest, _same_distances),
    mst_prim=(csgraph.minimum_spanning_tree, _same_weight),
    bfs=(lambda matrix: csgraph.breadth_first_order(matrix, 0, True, False), _same_reach),
    dfs=(lambda matrix: csgraph.depth_first_order(matrix, 0), _same_tree),
)
"""For each task, scipy's best routine for its answer, and the test that the two agree."""


def _edsger(num_nodes: int, edges: Any) -> Routines:
    import pandas
    from edsger.path import Dijkstra

    table = pandas.DataFrame(dict(tail=edges.row, head=edges.col, weight=edges.data))
    return dict(dijkstra=functools.partial(Dijkstra(table).run, 0, path_tracking=True))


def _igraph(num_nodes: int, edges: Any) -> Routines:
    import igraph

    once = edges.row < edges.col
    graph = igraph.Graph(num_nodes, np.c_[edges.row[once], edges.col[once]])
    weights = edges.data[once].tolist()
    return dict(
        dijkstra=lambda: graph.distances(0, weights=weights),
        mst_prim=lambda: graph.spanning_tree(weights, return_tree=False),
        bfs=lambda: graph.subcomponent(0),
    )


def _rustworkx(num_nodes: int, edges: Any) -> Routines:
    import rustworkx

    graph, once = rustworkx.PyGraph(), edges.row < edges.col
    graph.add_nodes_from(range(num_nodes))
    columns = (each[once].tolist() for each in (edges.row, edges.col, edges.data))
    graph.add_edges_from(list(zip(*columns, strict=True)))
    return dict(
        dijkstra=lambda: rustworkx.dijkstra_shortest_path_lengths(graph, 0, float),
        mst_prim=lambda: rustworkx.minimum_spanning_edges(graph, float),
        bfs=lambda: rustworkx.node_connected_component(graph, 0),
        dfs=lambda: rustworkx.dfs_edges(graph, 0),
    )


def fastest(matrix: Any) -> dict[str, tuple[str, float]]:
    """For each task, the fastest library that is installed, and its seconds after building."""
    times: dict[str, dict[str, float]] = {}
    for library, build in dict(edsger=_edsger, igraph=_igraph, rustworkx=_rustworkx).items():
        with contextlib.suppress(ImportError):
            for task, routine in build(matrix.shape[0], matrix.tocoo()).items():
                times.setdefault(task, {})[library] = best_time(routine)[1]
    if "dijkstra" in times:
        times["bellman_ford"] = times["dijkstra"]
    return {task: min(each.items(), key=lambda item: item[1]) for task, each in times.items()}
