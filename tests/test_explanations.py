import networkx as nx
import pytest

import nge
from nge.neural.edge_masks import explanation_metrics


def test_on_a_tree_the_explanation_is_the_only_path(trained):
    tree = nx.relabel_nodes(nx.random_labeled_tree(25, seed=0), str)
    explanation = nge.explain(trained, "bfs", tree, source="0")
    assert {node: explanation.path(node) for node in tree} == nx.shortest_path(tree, "0")


def test_a_prediction_that_needs_no_neighbour_is_given_none(trained):
    """Prim's current node joins the tree whatever its neighbours say."""
    explanation = nge.explain(trained, "mst_prim", nx.path_graph(4), source=0)
    assert [explanation.neighbour(node) for node in range(4)] == [0, 1, 2, 3]


def test_explanations_score_far_above_chance(trained):
    scores = nge.score_explanations(trained, nge.sample(nge.algorithms.bfs, 20))
    assert scores.value("bfs", "reachable/explained_path") > 0.95
    assert scores.value("bfs", "reachable/explained_chance") < 0.7


def test_one_wrong_neighbour_spoils_the_paths_through_it():
    graph = nge.Graph.from_edges(4, [0, 1, 2], [1, 2, 3])
    named = {1: 0, 2: 3, 3: 2}
    mask = graph.senders == [named.get(node, -1) for node in graph.receivers]
    metrics = explanation_metrics(
        nge.Instance(nge.algorithms.bfs, graph, dict(source=0)), "reachable", mask
    )
    assert metrics == pytest.approx(dict(neighbour=2 / 3, path=1 / 3, chance=2 / 3))


def test_only_a_node_mask_can_be_explained(trained):
    with pytest.raises(nge.Error, match="no hint that is a Mask"):
        nge.explain(trained, "bellman_ford", nx.path_graph(2), source=0)
