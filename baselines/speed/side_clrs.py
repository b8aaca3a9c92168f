"""dm-clrs's `pgn`, through its Python API. It has an MLP on every edge of a dense graph."""

import math
import pathlib
from collections.abc import Callable
from typing import Any

import clrs
import jax
import numpy as np

import nge
from baselines.speed import works
from baselines.speed.works import Work
from baselines.timing import Stopwatch


class _OurGraphs(clrs.Sampler):
    """Has CLRS run its own algorithm on our instances."""

    CAN_TRUNCATE_INPUT_DATA = False

    def __init__(self, instances: list[nge.Instance]) -> None:
        self._instances, name = iter(instances), instances[0].algorithm.name
        super().__init__(getattr(clrs.algorithms, name), clrs.SPECS[name], len(instances), seed=0)

    def _sample_data(self) -> list[Any]:
        instance = next(self._instances)
        graph, matrix = instance.graph, np.zeros((instance.graph.num_nodes,) * 2)
        matrix[graph.senders, graph.receivers] = instance.inputs["weight"]
        return [matrix, int(instance.inputs["source"])]


def train(work: Work, scratch: pathlib.Path) -> Callable[[], Any]:
    """One update on whole traces, with teacher forcing."""
    feedback, key = _feedback(work), jax.random.PRNGKey(0)
    model = _model(work.algorithm, work.width, feedback, teacher_forcing=1.0)

    def run() -> None:
        model.feedback(key, feedback).block_until_ready()

    return run


def rollout(work: Work, scratch: pathlib.Path) -> Callable[[], Any]:
    """As many steps as the true run, on the model's own predictions."""
    feedback, key = _feedback(work), jax.random.PRNGKey(0)
    model = _model(work.algorithm, work.width, feedback)

    def run() -> None:
        jax.block_until_ready(model.predict(key, feedback.features))

    return run


def sample(work: Work, scratch: pathlib.Path) -> Callable[[], Any]:
    """New graphs, their traces, and a batch of them."""
    # It keeps an undirected edge with probability p squared.
    p = math.sqrt(math.log2(work.num_nodes) / work.num_nodes)
    sampler, _ = clrs.build_sampler(
        work.algorithm, -1, length=work.num_nodes, p=(p,), seed=0, track_max_steps=False
    )

    def run() -> None:
        sampler.next(work.num_graphs)

    return run


def race(algorithm: str, seconds: float) -> dict[str, float]:
    """Trains for a time, with its command's defaults at width 32. Its sampling is not timed."""
    sampler, key = _OurGraphs(works.race_instances(algorithm, "train")), jax.random.PRNGKey(0)
    watch, steps = Stopwatch(), 0
    model = _model(algorithm, 32, sampler.next(32))
    while watch.seconds < seconds:
        key, its_key = jax.random.split(key)
        model.feedback(its_key, sampler.next(32)).block_until_ready()
        steps += 1
    result = dict(seconds=watch.seconds, train_steps=steps)
    for split in ("validation", "test"):
        instances = works.race_instances(algorithm, split)
        guesses = model.predict(key, _OurGraphs(instances).next().features)[0]["pi"].data
        result[split] = works.pointer_accuracy(instances, np.asarray(guesses))
    return result


def _feedback(work: Work) -> Any:
    """CLRS has no stop step, so its hints get one more to make the steps equal."""
    instances = work.instances()
    (inputs, hints, lengths), outputs = _OurGraphs(instances).next()
    hints = jax.tree.map(lambda each: np.concatenate([each, each[-1:]]), hints)
    assert len(hints[0].data) - 1 == works.num_steps(instances)
    return jax.device_put(clrs.Feedback(clrs.Features(inputs, hints, lengths + 1), outputs))


def _model(algorithm: str, width: int, feedback: Any, teacher_forcing: float = 0.0) -> Any:
    model = clrs.models.BaselineModel(
        clrs.SPECS[algorithm],
        feedback,
        clrs.get_processor_factory("pgn", use_ln=True, nb_triplet_fts=0),
        hidden_dim=width,
        encode_hints=True,
        encoder_init="xavier_on_scalars",
        learning_rate=0.001,
        grad_clip_max_norm=1.0,
        hint_teacher_forcing=teacher_forcing,
    )
    model.init(feedback.features, 0)
    return model
