"""The algorithms that come with nge, and the means to write more."""

from collections.abc import Mapping, Sequence

from nge.algorithms.centrality.eccentricity import eccentricity
from nge.algorithms.centrality.k_core import k_core
from nge.algorithms.centrality.pagerank import pagerank
from nge.algorithms.combination import joint
from nge.algorithms.connectivity.articulation_points import articulation_points
from nge.algorithms.connectivity.bridges import bridges
from nge.algorithms.connectivity.connected_components import connected_components
from nge.algorithms.connectivity.strongly_connected_components import strongly_connected_components
from nge.algorithms.definition import Algorithm, DidNotStop, State, algorithm
from nge.algorithms.dynamic_programming.lcs_length import lcs_length
from nge.algorithms.dynamic_programming.matrix_chain_order import matrix_chain_order
from nge.algorithms.dynamic_programming.optimal_bst import optimal_bst
from nge.algorithms.dynamic_programming.value_iteration import value_iteration
from nge.algorithms.examples import from_examples
from nge.algorithms.geometry.graham_scan import graham_scan
from nge.algorithms.geometry.jarvis_march import jarvis_march
from nge.algorithms.geometry.segments_intersect import segments_intersect
from nge.algorithms.greedy.activity_selector import activity_selector
from nge.algorithms.greedy.maximal_independent_set import maximal_independent_set
from nge.algorithms.greedy.task_scheduling import task_scheduling
from nge.algorithms.paper import PAPER_VARIANTS
from nge.algorithms.paths.a_star import a_star
from nge.algorithms.paths.bellman_ford import bellman_ford
from nge.algorithms.paths.dag_shortest_paths import dag_shortest_paths
from nge.algorithms.paths.dijkstra import dijkstra
from nge.algorithms.paths.floyd_warshall import floyd_warshall
from nge.algorithms.paths.widest_path import widest_path
from nge.algorithms.searching.binary_search import binary_search
from nge.algorithms.searching.find_maximum_subarray_kadane import find_maximum_subarray_kadane
from nge.algorithms.searching.minimum import minimum
from nge.algorithms.searching.quickselect import quickselect
from nge.algorithms.sorting.bubble_sort import bubble_sort
from nge.algorithms.sorting.heapsort import heapsort
from nge.algorithms.sorting.insertion_sort import insertion_sort
from nge.algorithms.sorting.quicksort import quicksort
from nge.algorithms.spanning_trees.mst_kruskal import mst_kruskal
from nge.algorithms.spanning_trees.mst_prim import mst_prim
from nge.algorithms.strings.kmp_matcher import kmp_matcher
from nge.algorithms.strings.naive_string_matcher import naive_string_matcher
from nge.algorithms.traversal.bfs import bfs
from nge.algorithms.traversal.bfs_tree import bfs_tree
from nge.algorithms.traversal.dfs import dfs
from nge.algorithms.traversal.dfs_backtracking import dfs_backtracking
from nge.algorithms.traversal.dfs_forest import dfs_forest
from nge.algorithms.traversal.topological_sort import topological_sort
from nge.errors import Error
from nge.lookup import lookup

__all__ = [
    "ALL",
    "BUILT_IN",
    "PAPER_VARIANTS",
    "Algorithm",
    "DidNotStop",
    "State",
    "algorithm",
    "find_saved",
    "from_examples",
    "from_name",
    "joint",
    "resolve_algorithms",
]

ALL = (
    bfs,
    bfs_tree,
    dfs,
    dfs_forest,
    dfs_backtracking,
    topological_sort,
    connected_components,
    strongly_connected_components,
    articulation_points,
    bridges,
    bellman_ford,
    dijkstra,
    a_star,
    dag_shortest_paths,
    floyd_warshall,
    widest_path,
    mst_prim,
    mst_kruskal,
    eccentricity,
    k_core,
    pagerank,
    insertion_sort,
    bubble_sort,
    heapsort,
    quicksort,
    minimum,
    binary_search,
    quickselect,
    find_maximum_subarray_kadane,
    matrix_chain_order,
    optimal_bst,
    lcs_length,
    value_iteration,
    maximal_independent_set,
    activity_selector,
    task_scheduling,
    naive_string_matcher,
    kmp_matcher,
    segments_intersect,
    graham_scan,
    jarvis_march,
)
BUILT_IN = {each.name: each for each in (*ALL, *PAPER_VARIANTS.values())}


def from_name(name: str, known: Mapping[str, Algorithm] = BUILT_IN) -> Algorithm:
    """Finds `bfs`, the joint task `bfs+bellman_ford`, or the user's `my_module:my_algorithm`."""
    if "+" in name and name not in known:
        return joint(*(from_name(part, known) for part in name.split("+")))
    found = lookup("algorithm", name.strip(), known)
    if not isinstance(found, Algorithm):
        raise Error(f"{name} is not an algorithm. Decorate it with @nge.algorithm.")
    return found


def find_saved(name: str, own: Sequence[Algorithm]) -> Algorithm:
    """Finds a task that a file names, among nge's and the user's. A file never imports code."""
    known = BUILT_IN | {each.name: each for each in own}
    for part in [] if name in known else name.split("+"):
        if part not in known:
            raise Error(
                f"The file has a task of your own. Give it: algorithms=[{part}], "
                f"or --own=my_module:{part}."
            )
    return from_name(name, known)


def resolve_algorithms(given: Algorithm | str | Sequence[Algorithm | str]) -> list[Algorithm]:
    """Finds one algorithm or several, each given as itself or by its name."""
    if isinstance(given, str):
        return [from_name(given)]
    if isinstance(given, Algorithm):
        return [given]
    if not isinstance(given, Sequence):
        raise Error(f"{given!r} is not an algorithm. Decorate it with @nge.algorithm.")
    return [found for each in given for found in resolve_algorithms(each)]
