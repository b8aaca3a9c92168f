"""A run that is broken off loses nothing, and goes on only as the same run."""

import dataclasses

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

import nge

BFS = nge.Model("bfs", nge.MPNN(8))
SHORT = dict(num_nodes=6, train_graphs=4, validation_graphs=1, batch_size=8, verbose=False)
SHORT |= dict(train_steps=30, eval_every=10)


class Killed(Exception):
    pass


def break_off(model, folder, **settings):
    def kill(record):
        raise Killed

    with pytest.raises(Killed):
        nge.train(model, checkpoint_path=folder, callback=kill, **SHORT, **settings)


def resume(model, folder, **settings):
    return nge.train(model, checkpoint_path=folder, resume=True, **SHORT, **settings)


def test_a_resumed_run_ends_like_an_unbroken_one_and_another_seed_does_not(tmp_path):
    unbroken = nge.train(BFS, checkpoint_path=tmp_path / "a", **SHORT)
    break_off(BFS, tmp_path / "b")
    with pytest.raises(nge.Error, match="seed was 0, not 1"):
        resume(BFS, tmp_path / "b", seed=1)
    with jax.default_prng_impl("rbg"):  # A run's random numbers do not depend on JAX's default.
        resumed, loaded = resume(BFS, tmp_path / "b"), nge.load(tmp_path / "b")
    chex.assert_trees_all_equal(unbroken.params, resumed.params, loaded.params)
    logs = [(tmp_path / name / "metrics.jsonl").read_text() for name in "ab"]
    assert logs[0] == logs[1]
    with pytest.raises(AssertionError):
        chex.assert_trees_all_close(unbroken.params, nge.train(BFS, seed=1, **SHORT).params)


def test_an_optimizer_may_hold_bfloat16_and_keys_and_read_the_loss(tmp_path):
    optimizer = optax.chain(
        optax.add_noise(0.01, 0.55, key=jax.random.key(0)),
        optax.adam(0.01, mu_dtype=jnp.bfloat16),
        optax.contrib.reduce_on_plateau(patience=2),
    )
    break_off(BFS, tmp_path, optimizer=optimizer)
    resumed = resume(BFS, tmp_path, optimizer=optimizer)
    chex.assert_trees_all_equal(resumed.params, nge.train(BFS, optimizer=optimizer, **SHORT).params)


def test_another_optimizer_is_refused_even_if_it_differs_only_later(tmp_path):
    break_off(BFS, tmp_path, optimizer=optax.sgd(0.01))
    for other in None, optax.sgd(optax.piecewise_constant_schedule(0.01, {25: 0.9})):
        with pytest.raises(nge.Error, match="the optimizer now takes other steps"):
            resume(BFS, tmp_path, optimizer=other)


def comparison(fits, **declaration):
    @nge.algorithm(
        inputs=dict(load=nge.Scalar(), limit=nge.Scalar()),
        hints=dict(allowed=nge.Mask()),
        outputs=["allowed"],
    )
    def weigh(graph, load, limit):
        yield dict(allowed=np.zeros(graph.num_nodes, bool))
        yield dict(allowed=fits(load, limit))

    return nge.Model(dataclasses.replace(weigh, **declaration), nge.MPNN(4))


def test_a_task_that_behaves_differently_is_refused_even_if_only_on_ties(tmp_path):
    break_off(comparison(np.less), tmp_path)
    with pytest.raises(nge.Error, match="weigh now takes other steps"):
        resume(comparison(np.less_equal), tmp_path)
    samplers = dict(load=lambda rng, graph: rng.random(graph.num_nodes))
    with pytest.raises(nge.Error, match="now draw other inputs"):
        resume(comparison(np.less, samplers=samplers), tmp_path)
    resume(comparison(lambda load, limit: limit > load), tmp_path)
    assert len((tmp_path / "metrics.jsonl").read_text().splitlines()) == 3


def test_a_second_run_cannot_enter_a_folder_before_or_after_the_first_saves(tmp_path, monkeypatch):
    def second_run(*_):
        with pytest.raises(nge.Error, match="Another run is using"):
            resume(BFS, tmp_path)
        refusals.append((tmp_path / "checkpoint.npz").exists())

    refusals = []
    monkeypatch.setattr("nge.progress.Reporter.back_end", second_run)
    resume(BFS, tmp_path, callback=second_run)
    assert refusals == [False, True, True, True]
