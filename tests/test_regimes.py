import chex
import jax
import numpy as np
import optax
import pytest

import nge
from nge.algorithms import mst_prim
from nge.algorithms.paper import paper_bellman_ford, paper_prim

PAPER = nge.RECIPES["paper"]
TINY = dict(num_nodes=6, train_graphs=4, validation_graphs=1, batch_size=8, verbose=False)


def test_the_papers_infinity_is_the_longest_shortest_path_plus_one():
    graph = nge.Graph.from_edges(4, [0, 1], [1, 2])
    trace = nge.Instance(
        paper_bellman_ford, graph, dict(source=0, weight=graph.align([2, 3]))
    ).trace()
    assert trace.states["distance"][[0, -1]].tolist() == [[0, 6, 6, 6], [0, 2, 5, 6]]


def test_the_papers_prim_adds_one_node_a_step_and_ends_with_the_same_tree():
    for each in nge.sample(paper_prim, 12, 2):
        states = each.trace().states
        added = states["in_tree"][1:] & ~states["in_tree"][:-1]
        np.testing.assert_array_equal(added, states["next_node"][1:, None] == np.arange(12))
        for name, value in mst_prim(each.graph, **each.inputs).items():
            np.testing.assert_array_equal(states[name][-1], value)


@pytest.mark.slow
def test_the_papers_recipe_learns_prim_and_stops_early():
    log, model = [], PAPER.model("mst_prim")
    settings = {**PAPER.training, "num_nodes": 8, "patience": 3, "first_eval": 2}
    trained = nge.train(model, callback=log.append, verbose=False, **settings)
    assert nge.evaluate(trained, 8).value("paper_prim", "predecessor/last_step") > 0.9
    accuracies = [each["validation"]["paper_prim"]["predecessor/last_step"] for each in log]
    assert np.argmax(accuracies) == len(log) - 4
    assert log[0]["step"] == 2 * 88  # An epoch is 700 graphs in batches of 8.


def test_without_hints_the_loss_sees_only_the_last_state():
    model = PAPER.model("bfs", nge.MPNN(4), hint_mode="none")
    rng, key, bfs = np.random.default_rng(0), jax.random.key(0), nge.algorithms.bfs
    params = jax.tree.map(
        lambda leaf: rng.normal(0, 0.1, leaf.shape), jax.eval_shape(model.init, key)
    )
    batch = next(nge.make_batches([[next(nge.sample(bfs, 12, families="ladder")).trace()]]))
    loss = jax.jit(lambda batch: nge.loss(model, params, bfs, batch, key))
    before = float(loss(batch))
    batch.targets.states["reachable"][1:-1] ^= True
    assert loss(batch) == before
    batch.targets.states["reachable"][-1] ^= True
    assert loss(batch) != before


@pytest.mark.parametrize("frozen", [True, False])
def test_a_new_task_starts_from_another_runs_processor(trained, tmp_path, frozen):
    nge.save(trained, tmp_path)
    settings = dict(TINY, train_steps=3, optimizer=optax.adamw(1e-4), freeze_processor=frozen)
    moved = nge.train(nge.Model("bfs"), init_from=tmp_path, **settings)
    pairs = jax.tree.map(np.subtract, moved.params["processor"], trained.params["processor"])
    distance = max(np.abs(each).max() for each in jax.tree.leaves(pairs))
    assert distance == 0 if frozen else 0 < distance < 1e-3


def test_a_processor_must_fit_and_be_trained_before_it_is_frozen(trained):
    with pytest.raises(nge.Error, match="hidden_size was 32, not 8"):
        nge.train(nge.Model("bfs", nge.MPNN(8)), init_from=trained)
    with pytest.raises(nge.Error, match="init_from"):
        nge.train(nge.Model("bfs"), freeze_processor=True)


@pytest.mark.slow
def test_a_curriculum_teaches_its_task_until_it_is_perfect_and_hands_the_processor_on():
    log, settings = [], dict(TINY, train_steps=200, eval_every=20)
    model = nge.Model("bellman_ford", nge.MPNN(8))
    final = nge.train(
        model, curriculum=["bfs"], freeze_processor=True, callback=log.append, **settings
    )
    first = [each["validation"]["bfs"]["reachable/last_step"] for each in log[:-10]]
    assert first.index(1) == len(first) - 1
    assert all(list(each["validation"]) == ["bellman_ford"] for each in log[-10:])
    untrained = nge.train(model, optimizer=optax.set_to_zero(), **dict(TINY, train_steps=1))
    with pytest.raises(AssertionError):
        chex.assert_trees_all_close(final.params["processor"], untrained.params["processor"])
