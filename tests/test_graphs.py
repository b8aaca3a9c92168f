import math

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

import nge
from nge.graphs import FAMILIES


def as_networkx(graph):
    pairs = zip(graph.senders.tolist(), graph.receivers.tolist(), strict=True)
    result = nx.empty_graph(graph.num_nodes, nx.DiGraph if graph.directed else nx.Graph)
    result.add_edges_from((a, b) for a, b in pairs if a != b)
    return result


def draw(family, num_nodes, seed=0):
    return FAMILIES[family](np.random.default_rng(seed), num_nodes)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("num_nodes", [1, 2, 3, 5, 8, 21, 100])
def test_every_family_gives_a_sorted_simple_graph_with_self_loops(family, num_nodes):
    graph = draw(family, num_nodes)
    assert graph.num_nodes == num_nodes
    assert (np.diff(graph.receivers * num_nodes + graph.senders) > 0).all()
    assert (graph.senders == graph.receivers).sum() == num_nodes
    assert graph.directed or graph.has_edges(graph.receivers, graph.senders).all()


@pytest.mark.parametrize(
    ("family", "expected"),
    [("ladder", nx.ladder_graph(10)), ("grid", nx.grid_2d_graph(4, 5))],
)
def test_lattices(family, expected):
    assert nx.is_isomorphic(as_networkx(draw(family, 20)), expected)


def test_trees_and_triangulations():
    assert nx.is_tree(as_networkx(draw("tree", 50)))
    assert nx.is_planar(as_networkx(draw("delaunay", 50)))


@pytest.mark.parametrize(
    ("family", "expected"),
    [
        ("erdos_renyi", math.log2(400) * 399 / 2),
        ("directed_erdos_renyi", math.log2(400) * 399),
        ("community", 4 * 0.7 * math.comb(100, 2) + 6 * 0.01 * 100**2),
        ("caveman", 4 * 0.3 * math.comb(100, 2) + 10),
    ],
)
def test_edge_probabilities(family, expected):
    counts = [as_networkx(draw(family, 400, seed)).number_of_edges() for seed in range(5)]
    assert np.mean(counts) == pytest.approx(expected, rel=0.03)


def test_a_graph_too_large_for_any_square_array():
    assert draw("erdos_renyi", 100_000).num_edges == pytest.approx(1.76e6, rel=0.02)


def test_best_incoming_takes_the_lowest_sender_on_a_tie():
    graph = nge.Graph.from_edges(4, [3, 1, 2], [0, 0, 0], directed=True)
    values = graph.align([-2.0, -2.0, 5.0])
    assert [each[0] for each in graph.min_incoming(values)] == [-2, 1]
    assert [each[0] for each in graph.max_incoming(values)] == [5, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((3, [0], [3]), "names node 3"),
        ((3, [0, 1], [2]), "2 senders but 1"),
        ((3, [0.5], [1]), "whole numbers"),
        ((0, [], []), "at least 1"),
    ],
)
def test_bad_edges(arguments, message):
    with pytest.raises(nge.Error, match=message):
        nge.Graph.from_edges(*arguments)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
def test_a_converted_matrix_lists_its_entries_by_row_and_is_a_copy(form):
    matrix = sparse.csr_array([[0, 1.0, 2], [3, 0, 0], [0, 4, 0]]).asformat(form)
    converted = nge.convert(matrix)
    matrix.data[:] = 9
    assert np.transpose(converted.listed_edges).tolist() == [[0, 1], [0, 2], [1, 0], [2, 1]]
    assert converted.attribute("edge", "weight").tolist() == [1, 2, 3, 4]
