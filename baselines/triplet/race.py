"""Gives each network the same ten minutes on CLRS's own hints, and scores them on 64 nodes.

It needs dm-clrs, and skips the runs that are already stored: python -m baselines.triplet.race
"""

import argparse
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import clrs
import jax
import numpy as np
import optax

import nge
from baselines import ROOT, pages
from baselines.clrs import samples
from baselines.stored import Row, load, select, store
from baselines.timing import Stopwatch
from baselines.triplet import peer
from nge.algorithms.caps import two_steps_a_node

RESULTS, PAGE = ROOT / "triplet/race.json", pages.DOCS / "processors.md"
ALGORITHMS = ("bellman_ford", "mst_prim", "insertion_sort")
NODES, BATCH_SIZE, BATCHES = 16, 32, 32
TEST_INPUTS, TESTS_AT_ONCE = 32, 4

Predict = Callable[[Any], dict[str, Any]]


def train_theirs(name: str, feedback: Any, seconds: float) -> tuple[Predict, int]:
    """dm-clrs's model, which is told each input's number of steps."""
    spec, batches = clrs.process_permutations(clrs.SPECS[name], iter(_batches(feedback)), True)
    batches = jax.device_put(list(itertools.islice(batches, BATCHES)))
    watch, updates = Stopwatch(), 0
    model = peer.model(spec, batches[0])
    while watch.cpu_seconds < seconds:
        model.feedback(jax.random.PRNGKey(updates), batches[updates % BATCHES]).block_until_ready()
        updates += 1
    return lambda test: model.predict(jax.random.PRNGKey(0), test.features)[0], updates


def train_ours(
    processor: Any, name: str, feedback: Any, seconds: float, forcing: float = 1.0, **step: Any
) -> tuple[Predict, int]:
    """The processor's default recipe, with the learning rate's decay following the clock."""
    traces = nge.clrs.traces(feedback, name, max_steps=two_steps_a_node)
    task = traces[0].instance.algorithm
    batches = jax.device_put(list(nge.make_batches([traces[part] for part in _parts(len(traces))])))
    watch, updates = Stopwatch(), 0
    model = nge.Model(task, processor, **step)
    settings: Any = model.learner.check_settings()
    adam = optax.inject_hyperparams(optax.adam)(learning_rate=0.0)
    optimizer = optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), adam))
    params = model.init(jax.random.key(0))
    state: Any = nge.TrainState(params, jax.jit(optimizer.init)(params), jax.random.key(1))
    train_step = nge.make_train_step(
        model, optimizer, teacher_forcing=forcing, l1_penalty=settings.l1_penalty
    )
    while (spent := watch.cpu_seconds / seconds) < 1:
        share = min((updates + 1) / 100, (1 + np.cos(np.pi * spent)) / 2)
        rate = np.float32(share * settings.learning_rate)
        state.optimizer_state[1].hyperparams["learning_rate"] = rate
        state, _ = jax.block_until_ready(train_step(state, {name: batches[updates % BATCHES]}))
        updates += 1
    return functools.partial(nge.clrs.predict, nge.Trained(model, state.params), task), updates


SIDES: dict[str, Callable[..., tuple[Predict, int]]] = {
    "dm-clrs's Triplet-GMPNN": train_theirs,
    "Our Triplet-GMPNN": functools.partial(train_ours, nge.TripletGMPNN()),
    "Ours, unforced": functools.partial(
        train_ours, nge.TripletGMPNN(), forcing=0.0, keep_gate=False
    ),
    "Our default network": functools.partial(train_ours, nge.MPNN()),
}


def measure(name: str, side: str, seconds: float, split: str) -> Row:
    """Every side gets the same samples, and is scored with its last weights."""
    feedback = samples.training_feedback(name, NODES, BATCHES * BATCH_SIZE, seed=0)
    predict, updates = SIDES[side](name, feedback, seconds)
    tests = samples.sampler(name, samples.TEST_LENGTH, samples.SPLIT_SEEDS[split]).next(TEST_INPUTS)
    as_permutation = SIDES[side] is train_theirs  # The scorer counts predecessors either way.
    parts = (samples.for_scoring(name, x, as_permutation) for x in _batches(tests, TESTS_AT_ONCE))
    scores = [clrs.evaluate(part.outputs, predict(part))["score"] for part in parts]
    return dict(score=float(np.mean(scores)), updates=updates)


def _parts(length: int, size: int = BATCH_SIZE) -> list[slice]:
    return [slice(first, first + size) for first in range(0, length, size)]


def _batches(feedback: Any, size: int = BATCH_SIZE) -> list[Any]:
    (inputs, hints, lengths), outputs = feedback

    def cut(points: Any, at: Any) -> Any:
        return jax.tree.map(lambda data: data[at], points)

    return [
        clrs.Feedback(
            clrs.Features(cut(inputs, part), cut(hints, np.s_[:, part]), lengths[part]),
            cut(outputs, part),
        )
        for part in _parts(len(lengths), size)
    ]


def table(rows: list[Row]) -> tuple[list[list[str]], Sequence[str]]:
    """A line for each algorithm: each side's score, and its number of updates."""

    def cell(name: str, side: str) -> str:
        found = select(rows, algorithm=name, side=side)
        cells = [f"{pages.percent(run['score'])} ({run['updates']:,})" for run in found]
        return ", ".join(cells) or "Not run"

    lines = [[f"`{name}`", *(cell(name, side) for side in SIDES)] for name in ALGORITHMS]
    return lines, ["Algorithm", *SIDES]


def main() -> None:
    """Stores each run as it ends, and writes the table into docs/processors.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time, for each run")
    parser.add_argument("--trial", action="store_true", help="score validation inputs; store none")
    given = parser.parse_args()
    for name, side in itertools.product(ALGORITHMS, SIDES):
        key = dict(algorithm=name, side=side, seconds=given.seconds)
        if given.trial:
            print(key, measure(name, side, given.seconds, "validation"), flush=True)
        elif not select(load(RESULTS), **key):
            store(RESULTS, key, measure(name, side, given.seconds, "test"))
    rows = select(load(RESULTS), seconds=given.seconds)
    pages.show("race", *table(rows), write=not given.trial, verbatim=True, page=PAGE)


if __name__ == "__main__":
    main()
