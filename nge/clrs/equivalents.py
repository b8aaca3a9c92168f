"""How CLRS's algorithms and probes are called here."""

from nge.algorithms import BUILT_IN

GRAPH_ALGORITHMS = (
    "bfs",
    "dfs",
    "topological_sort",
    "strongly_connected_components",
    "articulation_points",
    "bridges",
    "mst_kruskal",
    "mst_prim",
    "bellman_ford",
    "dijkstra",
    "dag_shortest_paths",
    "floyd_warshall",
)
_OTHER_ALGORITHMS = (
    "insertion_sort",
    "bubble_sort",
    "heapsort",
    "quicksort",
    "minimum",
    "quickselect",
    "binary_search",
    "find_maximum_subarray_kadane",
    "matrix_chain_order",
    "optimal_bst",
    "lcs_length",
    "activity_selector",
    "task_scheduling",
    "naive_string_matcher",
    "kmp_matcher",
    "segments_intersect",
    "graham_scan",
    "jarvis_march",
)
_RENAMED = dict(bfs="bfs_tree", dfs="dfs_backtracking")

EQUIVALENTS = {
    name: BUILT_IN[_RENAMED.get(name, name)] for name in GRAPH_ALGORITHMS + _OTHER_ALGORITHMS
}
"""For each CLRS algorithm, ours with the same output. On equal weights or keys they may differ."""

INPUT_NAMES = dict(
    source="s",
    weight="A",
    size="p",
    hit="p",
    miss="q",
    start="s",
    finish="f",
    deadline="d",
    profit="w",
)
"""For an input of ours, CLRS's."""

OUTPUT_NAMES = {
    "pi": ("predecessor", "parent"),
    "Pi": ("predecessor",),
    "topo": ("successor",),
    "topo_head": ("head",),
    "scc_id": ("component",),
    "in_mst": ("in_forest",),
    "pred": ("order",),
    "pred_mask": ("order",),
    "min": ("least",),
    "return": ("position",),
    "s": ("split",),
    "b": ("direction",),
}
"""For an output of CLRS's, those of ours that may hold it."""
