"""Problems that nge does not ship, each with networkx as its only oracle."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Any

import networkx as nx
import numpy as np

import nge

PROBLEMS: dict[str, nge.Algorithm] = {}

SOURCE, TARGET = dict(source=nge.OneNode()), dict(target=nge.OneNode())
WEIGHT, COST = dict(weight=nge.Scalar(on="edge")), dict(cost=nge.Scalar())
NUMBER, WHOLE, PARENT = nge.Scalar(), nge.Scalar(integer=True), nge.Pointer()


def problem(inputs: Mapping[str, Any], output: Any, **more: Any) -> Callable[..., nge.Algorithm]:
    """Declares a function of a networkx graph, whose edges have the inputs on edges."""
    on_edges = [name for name, probe in inputs.items() if probe.on == "edge"]

    def declare(oracle: Callable[..., Any]) -> nge.Algorithm:
        def solve(graph: nge.Graph, **given: Any) -> dict[str, Any]:
            G = nx.empty_graph(graph.num_nodes, nx.DiGraph if graph.directed else nx.Graph)
            ends = list(zip(graph.senders.tolist(), graph.receivers.tolist(), strict=True))
            for edge, (u, v) in enumerate(ends):
                if u != v:
                    G.add_edge(u, v, **{name: given[name][edge].item() for name in on_edges})
            answer = oracle(G, **{k: v.tolist() for k, v in given.items() if k not in on_edges})
            return dict(answer=[each in answer for each in ends] if output.on == "edge" else answer)

        solve.__name__ = oracle.__name__
        task = nge.algorithm(inputs=inputs, outputs=dict(answer=output), **more)(solve)
        return PROBLEMS.setdefault(task.name, task)

    return declare


def acyclic(rng: np.random.Generator, num_nodes: int) -> nge.Graph:
    """A sparse directed graph without cycles."""
    drawn = np.unique(np.sort(rng.integers(num_nodes, size=(2, 2 * num_nodes)), axis=0), axis=1)
    return nge.Graph.from_edges(num_nodes, *rng.permutation(num_nodes)[drawn], directed=True)


def _by_node(G: Any, values: Mapping[int, Any], missing: float = math.inf) -> list[Any]:
    return [values.get(node, missing) for node in G]


def _parents(G: Any, edges: Any) -> list[int]:
    parents = {child: parent for parent, child in edges}
    return [parents.get(node, node) for node in G]


def _along(G: Any, paths: Mapping[int, list[int]], fold: Any, name: str = "weight") -> dict:
    return {
        node: fold([G[u][v][name] for u, v in itertools.pairwise(path)])
        for node, path in paths.items()
    }


def _both_ways(edges: Any) -> set[tuple[int, int]]:
    return {each for u, v in edges for each in ((u, v), (v, u))}


@problem(SOURCE | WEIGHT, PARENT)
def shortest_path_tree(G: Any, source: int) -> Any:
    paths = nx.single_source_dijkstra_path(G, source)
    return _parents(G, (path[-2:] for path in paths.values() if len(path) > 1))


@problem(SOURCE, WHOLE)
def hops(G: Any, source: int) -> Any:
    return _by_node(G, nx.single_source_shortest_path_length(G, source), -1)


@problem(SOURCE, PARENT)
def queue_order_tree(G: Any, source: int) -> Any:
    return _parents(G, nx.bfs_edges(G, source, sort_neighbors=sorted))


@problem(SOURCE, WHOLE)
def preorder(G: Any, source: int) -> Any:
    nodes = nx.dfs_preorder_nodes(G, source, sort_neighbors=sorted)
    return _by_node(G, {node: turn for turn, node in enumerate(nodes)}, -1)


@problem(SOURCE | WEIGHT, NUMBER, undirected=True)
def minimax_path(G: Any, source: int) -> Any:
    paths = nx.single_source_shortest_path(nx.minimum_spanning_tree(G), source)
    return _by_node(G, _along(G, paths, lambda weights: max(weights, default=0)))


@problem(SOURCE | WEIGHT, NUMBER, undirected=True)
def bottleneck(G: Any, source: int) -> Any:
    paths = nx.single_source_shortest_path(nx.maximum_spanning_tree(G), source)
    return _by_node(G, _along(G, paths, lambda weights: min(weights, default=math.inf)), 0)


@problem(SOURCE | WEIGHT, NUMBER)
def most_reliable_path(G: Any, source: int) -> Any:
    def surprise(u: int, v: int, edge: Any) -> float:
        return -math.log(edge["weight"])

    lengths = nx.single_source_dijkstra_path_length(G, source, weight=surprise)
    return np.exp(-np.array(_by_node(G, lengths)))


@problem(SOURCE | COST, NUMBER)
def node_weighted_path(G: Any, source: int, cost: list[float]) -> Any:
    lengths = nx.single_source_dijkstra_path_length(G, source, weight=lambda u, v, _: cost[v])
    return np.array(_by_node(G, lengths)) + cost[source]


@problem(SOURCE | WEIGHT | COST, NUMBER)
def path_with_tolls(G: Any, source: int, cost: list[float]) -> Any:
    def length(u: int, v: int, edge: Any) -> float:
        return edge["weight"] + cost[v]

    return _by_node(G, nx.single_source_dijkstra_path_length(G, source, weight=length))


@problem(SOURCE | WEIGHT, NUMBER)
def least_energy_path(G: Any, source: int) -> Any:
    def energy(u: int, v: int, edge: Any) -> float:
        return edge["weight"] ** 2

    return _by_node(G, nx.single_source_dijkstra_path_length(G, source, weight=energy))


@problem(SOURCE | WEIGHT | dict(blocked=nge.Mask(on="edge")), NUMBER)
def path_round_blocks(G: Any, source: int) -> Any:
    G.remove_edges_from([(u, v) for u, v, blocked in G.edges(data="blocked") if blocked])
    return _by_node(G, nx.single_source_dijkstra_path_length(G, source))


@problem(SOURCE | WEIGHT | dict(toll=nge.Scalar(on="edge")), NUMBER)
def toll_of_shortest_path(G: Any, source: int) -> Any:
    return _by_node(G, _along(G, nx.single_source_dijkstra_path(G, source), sum, "toll"))


@problem(TARGET | WEIGHT, nge.Pointer(to="any"), families="directed_erdos_renyi")
def next_hop_to_target(G: Any, target: int) -> Any:
    paths = nx.single_source_dijkstra_path(G.reverse() if G.is_directed() else G, target)
    return _parents(G, (path[-2:] for path in paths.values() if len(path) > 1))


@problem(TARGET, nge.Mask())
def reaches_target(G: Any, target: int) -> Any:
    return [nx.has_path(G, node, target) for node in G]


@problem(SOURCE | TARGET | WEIGHT, nge.Scalar(on="graph"))
def distance_to_target(G: Any, source: int, target: int) -> Any:
    return nx.single_source_dijkstra_path_length(G, source).get(target, math.inf)


@problem(SOURCE | TARGET | WEIGHT, nge.Mask())
def nodes_on_path(G: Any, source: int, target: int) -> Any:
    path = nx.single_source_dijkstra_path(G, source).get(target, [])
    return [node in path for node in G]


@problem(SOURCE | WEIGHT | dict(radius=nge.Scalar(on="graph")), nge.Mask())
def within_radius(G: Any, source: int, radius: float) -> Any:
    near = nx.single_source_dijkstra_path_length(G, source, cutoff=radius)
    return [node in near for node in G]


@problem(dict(depot=nge.Mask()) | WEIGHT, nge.Pointer(to="any"))
def nearest_depot(G: Any, depot: list[bool]) -> Any:
    depots = {node for node in G if depot[node]}
    paths = nx.multi_source_dijkstra_path(G, depots) if depots else {}
    return [paths.get(node, [node])[0] for node in G]


@problem(SOURCE, NUMBER)
def count_shortest_paths(G: Any, source: int) -> Any:
    before, level = nx.predecessor(G, source, return_seen=True)
    ways = {source: 1.0}
    for node in sorted(level, key=level.get)[1:]:
        ways[node] = sum(ways[each] for each in before[node])
    return _by_node(G, ways, 0)


@problem(WEIGHT, nge.Scalar(on="graph"), families=acyclic)
def longest_path_in_dag(G: Any) -> Any:
    return nx.dag_longest_path_length(G)


@problem({}, WHOLE, families=acyclic)
def generation_in_dag(G: Any) -> Any:
    levels = enumerate(nx.topological_generations(G))
    return _by_node(G, {node: level for level, nodes in levels for node in nodes})


@problem({}, nge.Pointer(to="any"), families=acyclic)
def kahns_order(G: Any) -> Any:
    return list(nx.topological_sort(G))


@problem({}, nge.Mask(on="graph"), families=[acyclic, "directed_erdos_renyi"])
def is_acyclic(G: Any) -> Any:
    return nx.is_directed_acyclic_graph(G)


@problem({}, WHOLE)
def weak_components(G: Any) -> Any:
    parts = nx.connected_components(G.to_undirected())
    return _by_node(G, {node: max(part) for part in parts for node in part})


@problem({}, nge.Scalar(on="graph", integer=True), undirected=True)
def count_components(G: Any) -> Any:
    return nx.number_connected_components(G)


@problem({}, WHOLE, undirected=True)
def component_size(G: Any) -> Any:
    return _by_node(G, {node: len(part) for part in nx.connected_components(G) for node in part})


@problem({}, WHOLE, families="directed_erdos_renyi")
def strong_components(G: Any) -> Any:
    parts = nx.strongly_connected_components(G.to_directed())
    return _by_node(G, {node: min(part) for part in parts for node in part})


@problem({}, nge.Mask(on="graph"), undirected=True)
def is_bipartite(G: Any) -> Any:
    return nx.is_bipartite(G)


@problem(WEIGHT, nge.Mask(on="edge"), undirected=True)
def maximum_spanning_forest(G: Any) -> Any:
    return _both_ways(nx.maximum_spanning_edges(G, data=False))


@problem(WEIGHT, nge.Scalar(on="graph"), undirected=True)
def spanning_forest_weight(G: Any) -> Any:
    return nx.minimum_spanning_tree(G).size("weight")


@problem(SOURCE, WHOLE, families="tree")
def subtree_size(G: Any, source: int) -> Any:
    tree = nx.bfs_tree(G, source)
    return [1 + len(nx.descendants(tree, node)) for node in G]


@problem(WEIGHT, nge.Scalar(on="pair"))
def all_pairs_distances(G: Any) -> Any:
    return [_by_node(G, nx.single_source_dijkstra_path_length(G, node)) for node in G]


@problem({}, nge.Mask(on="pair"), families="directed_erdos_renyi")
def transitive_closure(G: Any) -> Any:
    closure = nx.transitive_closure(G.to_directed(), reflexive=False)
    return nx.to_numpy_array(closure, nodelist=list(G)) > 0


@problem({}, nge.Scalar(on="graph", integer=True), families="connected_erdos_renyi")
def diameter(G: Any) -> Any:
    return nx.diameter(G)


@problem({}, NUMBER, families="connected_erdos_renyi", undirected=True)
def closeness(G: Any) -> Any:
    return _by_node(G, nx.closeness_centrality(G, wf_improved=False))


@problem({}, WHOLE, undirected=True)
def degree(G: Any) -> Any:
    return [G.degree(node) for node in G]


@problem(WEIGHT, NUMBER, undirected=True)
def strength(G: Any) -> Any:
    return [G.degree(node, "weight") for node in G]


@problem({}, NUMBER, undirected=True)
def average_neighbour_degree(G: Any) -> Any:
    return _by_node(G, nx.average_neighbor_degree(G))


@problem({}, WHOLE, undirected=True)
def core_number(G: Any) -> Any:
    return _by_node(G, nx.core_number(G))


@problem({}, WHOLE, undirected=True)
def triangles(G: Any) -> Any:
    return _by_node(G, nx.triangles(G))


@problem({}, WHOLE, undirected=True)
def greedy_colouring(G: Any) -> Any:
    return _by_node(G, nx.greedy_color(G, lambda G, colours: sorted(G)))


@problem(SOURCE | TARGET | WEIGHT, nge.Scalar(on="graph"))
def maximum_flow(G: Any, source: int, target: int) -> Any:
    return nx.maximum_flow_value(G, source, target, "weight") if source != target else 0
