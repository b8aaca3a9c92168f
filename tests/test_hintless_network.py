import jax
import networkx as nx
import numpy as np
import pytest

import nge
from nge.algorithms import BUILT_IN, from_examples

SMALL = dict(num_nodes=6, families="erdos_renyi", validation_graphs=8, verbose=False)


def test_it_learns_from_answers_and_stops_by_itself(tmp_path):
    model = nge.Model("bfs", nge.MPNN(8), hint_mode="none")
    nge.train(model, train_steps=400, train_graphs=256, checkpoint_path=tmp_path, **SMALL)
    trained = nge.load(tmp_path)
    assert not trained.model.task("bfs").hints
    scores = nge.evaluate(trained, 12, families="erdos_renyi")
    assert scores.value("bfs", "reachable/last_step") > 0.95 and scores.value("bfs", "halted") > 0.9
    run = nge.execute(trained, "bfs", nx.disjoint_union(*[nx.complete_graph(10)] * 2), source=0)
    assert run.halted and run.arrays["reachable"].tolist() == [True] * 10 + [False] * 10


@pytest.mark.parametrize("name", ["bellman_ford", "mst_kruskal", "minimum", "floyd_warshall"])
def test_its_batches_hold_neither_an_initial_state_nor_a_number_of_steps(name):
    model, key = nge.Model(name, nge.MPNN(4), hint_mode="none"), jax.random.key(0)
    task = model.task(name)
    (instance,) = nge.sample(task, 7, families=task.families[0])
    (batch,) = nge.make_batches([[instance.trace()]])
    assert batch.targets.num_steps.tolist() == [1]
    assert batch.problem.initial_state.keys() == task.outputs.keys()
    for output, probe in task.outputs.items():
        np.testing.assert_array_equal(next(instance.states())[output], probe.blank(instance.graph))
    assert jax.eval_shape(lambda: nge.loss(model, model.init(key), task, batch, key)).shape == ()


def test_a_list_of_examples_is_shown_in_the_unit_of_its_weights():
    graph, solver = nge.Graph.path(3), BUILT_IN["dijkstra"].without_hints()
    inputs = dict(source=0, weight=graph.align([100.0, 200.0]))
    task = from_examples(
        "roads",
        [(graph, inputs, solver(graph, **inputs))],
        inputs=solver.inputs,
        outputs=solver.outputs,
    )
    assert nge.Model(task).settings.hint_mode == "none"
    (instance,) = nge.sample(task, 20)
    assert instance.trace().states["distance"][-1].tolist() == [0, 100 / 256, 300 / 256]


def test_tasks_with_and_without_hints_share_no_network():
    with pytest.raises(nge.Error, match="give hint_mode=none"):
        nge.Model(["bfs", BUILT_IN["dijkstra"].without_hints()])
