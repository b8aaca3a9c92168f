"""The network on pairs, pointers to any node, chosen edges and tasks without a graph."""

import networkx as nx
import numpy as np
import pytest
from tasks import copy_far_kinds, hops, ranks

import nge


@nge.algorithm(inputs=dict(text=nge.Text()), hints=dict(is_b=nge.Mask()), outputs="is_b")
def find_b(text):
    yield dict(is_b=np.zeros(len(text), bool))
    yield dict(is_b=text == ord("b"))


PARTS = copy_far_kinds, find_b
TASK = nge.joint(*PARTS)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    """A network with the linear step for every such kind, by way of a checkpoint."""
    folder = tmp_path_factory.mktemp("learned")
    data = dict(num_nodes=3, families="tree", train_graphs=400, validation_graphs=8, batch_size=8)
    nge.save(
        nge.train(nge.Model(TASK, nge.MPNN(16), relational=False), train_steps=500, **data), folder
    )
    return nge.load(folder, algorithms=PARTS)


@pytest.mark.slow
def test_every_kind_is_learned(learned):
    """Training pads no column, and scoring does."""
    scores = nge.evaluate(learned, 3, families="tree", num_graphs=8, tolerance=0.1)
    for name in TASK.outputs:
        assert scores.value(TASK.name, f"{name}/last_step") > 0.8, name


@pytest.mark.slow
def test_a_graphs_companions_change_no_score(learned):
    instances = list(nge.sample(TASK, [3, 2], 4, families="tree"))
    forwards, backwards = (nge.score(learned, each).graphs for each in (instances, instances[::-1]))
    for one, other in zip(forwards, backwards[::-1], strict=True):
        assert one.metrics == pytest.approx(other.metrics, abs=1e-4)


def test_a_task_without_a_graph_is_learned_far_above_chance():
    settings = dict(num_nodes=3, train_graphs=400, validation_graphs=16, batch_size=16)
    trained = nge.train(nge.Model(ranks, nge.MPNN(16)), train_steps=500, **settings)
    assert nge.evaluate(trained, 3, num_graphs=16).value("ranks", "smaller/last_step") > 2 / 3


@pytest.mark.parametrize(
    ("task", "given", "limit"),
    [(ranks, np.zeros(1025), "1,024"), (hops, nx.path_graph(129), "128")],
)
def test_a_network_refuses_more_pairs_than_it_can_score(task, given, limit):
    unbuilt = nge.Trained(nge.Model(task), dict(processor={}, tasks={task.name: {}}))
    with pytest.raises(nge.Error, match=f"at most {limit} nodes"):
        nge.execute(unbuilt, task, given)
