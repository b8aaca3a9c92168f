import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from conftest import CHECKPOINT
from tasks import common_prefix, copy_every_kind, copy_far_kinds

import nge
from nge.algorithms import bellman_ford
from nge.data import Capacity


def fingerprints(**arguments):
    instances = nge.sample(bellman_ford, 20, **dict(count=10) | arguments)
    return [(each.graph.senders.tobytes(), each.inputs["weight"].tobytes()) for each in instances]


def test_the_seed_decides_the_data():
    assert fingerprints(seed=1) == fingerprints(seed=1)
    assert not set(fingerprints(seed=1)) & set(fingerprints(seed=2))


def test_splits_share_no_graph():
    splits = ("train", "validation", "test")
    graphs = [edges for split in splits for edges, _ in fingerprints(split=split)]
    assert len(set(graphs)) == len(graphs)


def test_asking_for_less_leaves_the_other_graphs_as_they_were():
    assert set(fingerprints(count=3, families="tree")) < set(fingerprints())


def test_undirected_weights_are_symmetric_and_in_range():
    for each in nge.sample(bellman_ford, 20):
        matrix = np.zeros((20, 20))
        matrix[each.graph.senders, each.graph.receivers] = each.inputs["weight"]
        np.testing.assert_array_equal(matrix, matrix.T)
        assert np.count_nonzero((matrix >= 0.2) & (matrix <= 1)) == each.graph.num_edges - 20


def test_every_kind_survives_packing_in_a_batch_of_mixed_sizes():
    instances = list(nge.sample(copy_every_kind, [1, 6, 33]))
    packing = nge.Packing([each.graph for each in instances])
    packed = packing.pack(copy_every_kind.inputs, [each.inputs for each in instances])
    for index, each in enumerate(instances):
        for name, value in packing.unpack(copy_every_kind.inputs, packed, index).items():
            np.testing.assert_allclose(value, each.inputs[name], rtol=1e-6)


def test_a_hub_costs_memory_in_proportion_to_its_edges():
    star = nge.Graph.from_edges(50_000, np.zeros(49_999, int), np.arange(1, 50_000))
    assert nge.Packing([star]).graph_batch().senders.size < 2.1 * star.num_edges


def test_sizes_fall_into_few_buckets():
    graphs = [each.graph for each in nge.sample(bellman_ford, range(65, 129, 4))]
    assert len({Capacity.holding([graph]).bucket() for graph in graphs}) <= 8


def test_sampling_does_not_import_jax():
    code = (
        "import sys, nge; traces = [x.trace() for x in nge.sample(nge.algorithms.bfs, 9)];"
        "list(nge.make_batches([traces])); sys.exit('jax' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_traces_come_back_from_a_file_that_is_not_overwritten(tmp_path):
    tasks = nge.algorithms.dijkstra, copy_every_kind, copy_far_kinds, common_prefix
    traces = [next(nge.sample(task, 7, families="directed_erdos_renyi")).trace() for task in tasks]
    nge.save_traces(traces, tmp_path / "a.npz")
    loaded = nge.load_traces(tmp_path / "a.npz", algorithms=tasks[1:])
    for before, after in zip(traces, loaded, strict=True):
        np.testing.assert_equal(after.states, before.states)
        assert after.instance.drawn_by_kind == before.instance.drawn_by_kind
        np.testing.assert_equal(after.instance.trace().states, before.states)
    with pytest.raises(nge.Error, match="exists"):
        nge.save_traces(traces, tmp_path / "a.npz")
    with pytest.raises(nge.Error, match=r"algorithms=\[copy_every_kind\]"):
        nge.load_traces(tmp_path / "a.npz")


def test_traces_of_format_1_open():
    (trace,) = nge.load_traces(CHECKPOINT.parent / "traces_format_1.npz")
    assert trace.num_steps == 6
    np.testing.assert_equal(trace.states, trace.instance.trace().states)


def test_pieces_of_a_users_graph_keep_its_weights_in_proportion():
    roads = nx.cycle_graph(50)
    nx.set_edge_attributes(roads, {edge: 100 * (1 + min(edge) % 2) for edge in roads.edges}, "km")
    family = nge.pieces_of(roads, weight="km")
    for each in nge.sample(nge.algorithms.bellman_ford, 10, 5, families=family):
        assert (each.graph.num_nodes, each.graph.num_edges) == (10, 10 + 2 * 9)
        assert set(each.inputs["weight"]) == {0, 0.5, 1}
    with pytest.raises(nge.Error, match="no attribute 'miles'"):
        nge.pieces_of(roads, weight="miles")
