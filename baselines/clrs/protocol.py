"""Learns rules on inputs of up to 16 nodes, and scores on 64 with CLRS's own sampler and scorer.

It needs dm-clrs, and skips the runs that are already stored: python -m baselines.clrs.protocol
"""

import argparse
import itertools
import pathlib
from typing import Any

import clrs

import nge
from baselines import stored
from baselines.clrs import samples, tables
from baselines.timing import Stopwatch
from nge.clrs.predictions import runs

LARGE, LARGE_ON_PAIRS = 1024, 256
LARGE_INPUTS = 4


def train_rules(name: str, seed: int) -> nge.Trained:
    """Rules learn from the task's own inputs."""
    task = nge.clrs.EQUIVALENTS[name]
    # Two texts share their nodes here, and lie end to end in CLRS.
    most = max(samples.lengths(name)) // (2 if nge.Text() in task.inputs.values() else 1)
    model = nge.Model(task, nge.Tropical())
    return nge.train(model, num_nodes=most, hunt_nodes=most, seed=seed, verbose=False)


def measure(name: str, seed: int, feedback: Any) -> dict[str, Any]:
    """One run. Only a model that is exact on CLRS's inputs goes on to the large ones."""
    watch = Stopwatch()
    trained = train_rules(name, seed)
    seconds = round(watch.cpu_seconds, 1)
    task = trained.model.algorithms[0]
    result = score(trained, task, feedback) | dict(seconds=seconds)
    is_exact = result["score"] == result["stopped"] == 1
    return result | on_large_inputs(trained, task) if is_exact else result


def score(trained: nge.Trained, task: nge.Algorithm, feedback: Any) -> dict[str, float]:
    """CLRS's score, and the share of the runs that stopped by themselves."""
    given = nge.clrs.instances(feedback, task)
    outputs, halted = zip(*runs(trained, given), strict=True)
    scores = clrs.evaluate(feedback.outputs, nge.clrs.as_outputs(feedback, given, outputs))
    return dict(score=float(scores["score"]), stopped=sum(halted) / len(halted))


def on_large_inputs(trained: nge.Trained, task: nge.Algorithm) -> dict[str, int]:
    """How many of the task's own test inputs are right in every output."""
    families = list(task.families)
    if task.takes_graph and not task.undirected and task.own_families is None:
        families.append("directed_erdos_renyi")
    size, count = LARGE, -(-LARGE_INPUTS // len(families))
    if task.has_pairs:  # A run may take the fourth power of its size.
        size, count = LARGE_ON_PAIRS, 1
    right = []
    for each in nge.sample(task, size, count, families=families, split="test"):
        graph = each.graph if task.takes_graph else None
        run = nge.check(trained, task, graph, allow_inexact=True, **each.inputs)
        right.append(run.halted and run.num_right == run.num_nodes)
    return dict(large_nodes=run.num_nodes, large_inputs=len(right), large_right=sum(right))


def main() -> None:
    """Stores each run as it ends, and prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(nge.clrs.EQUIVALENTS)
    parser.add_argument("--algorithms", nargs="+", choices=names, default=names)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--split", choices=samples.SPLIT_SEEDS, default="test")
    parser.add_argument("--again", action="store_true", help="repeat the runs that are stored")
    parser.add_argument("--inputs", type=pathlib.Path, default=samples.FOLDER)
    parser.add_argument("--out", type=pathlib.Path, default=tables.SCORES)
    given = parser.parse_args()
    for name, seed in itertools.product(given.algorithms, range(given.seeds)):
        key = dict(algorithm=name, processor="tropical", seed=seed, split=given.split)
        if given.again or not stored.select(stored.load(given.out), **key):
            feedback = samples.test_feedback(name, given.split, given.inputs)
            stored.store(given.out, key, measure(name, seed, feedback))
    print(tables.scores(stored.select(stored.load(given.out), split=given.split)))


if __name__ == "__main__":
    main()
