"""Trains the default network on CLRS's samples of up to 16 nodes, and scores it on 64.

It needs dm-clrs, and skips the runs that are already stored: python -m baselines.clrs.network
"""

import argparse
import dataclasses
import pathlib
import statistics
from collections.abc import Sequence

import nge
from baselines import ROOT, pages
from baselines.clrs import tables
from baselines.pages import percent
from baselines.stored import Row, load, select, store
from baselines.timing import Stopwatch
from nge.clrs.equivalents import EQUIVALENTS, GRAPH_ALGORITHMS

RESULTS = ROOT / "clrs/network.json"
TRAIN_STEPS = 4000
TRAIN_INPUTS, VALIDATION_INPUTS, TEST_INPUTS = 2500, 50, 64


def train(names: Sequence[str], seed: int) -> nge.Trained:
    """One network for all the tasks."""
    from baselines.clrs import samples

    def on_clrs_samples(name: str) -> nge.Algorithm:
        task = EQUIVALENTS[name]
        return dataclasses.replace(task, own_families=[samples.family(name, task)])

    lengths = samples.lengths(names[0])
    return nge.train(
        nge.Model([on_clrs_samples(name) for name in names]),
        num_nodes=lengths,
        train_graphs=TRAIN_INPUTS // len(lengths),
        validation_graphs=VALIDATION_INPUTS // len(lengths),
        train_steps=TRAIN_STEPS,
        seed=seed,
        verbose=False,
    )


def measure(names: Sequence[str], seed: int, inputs: pathlib.Path) -> list[Row]:
    """Trains one network, and scores each of its tasks."""
    from baselines.clrs import protocol, samples

    watch = Stopwatch()
    trained = train(names, seed)
    seconds = round(watch.cpu_seconds)
    feedbacks = (samples.test_feedback(name, "test", inputs, TEST_INPUTS) for name in names)
    return [
        protocol.score(trained, task, feedback) | dict(seconds=seconds)
        for task, feedback in zip(trained.model.algorithms, feedbacks, strict=True)
    ]


def table(rows: list[Row]) -> tuple[list[list[str]], list[str]]:
    """A line for each task, then the means."""

    def scores(name: str, shared: bool) -> list[float]:
        return [run["score"] for run in select(rows, algorithm=name, shared=shared)]

    def mean(names: Sequence[str], shared: bool) -> str:
        found = [scores(name, shared) for name in names]
        return percent(statistics.mean(map(statistics.mean, found))) if all(found) else ""

    lines = [
        [
            f"`{name}`",
            ", ".join(map(percent, scores(name, False))),
            percent(min(run["stopped"] for run in runs)),
            str(max(run["seconds"] for run in runs)),
            ", ".join(map(percent, scores(name, True))),
            f"{tables.TRIPLET_GMPNN[name]:.2f}",
        ]
        for name in EQUIVALENTS
        if (runs := select(rows, algorithm=name, shared=False))
    ]
    for title, names in ("the 12 on graphs", GRAPH_ALGORITHMS), ("all 30", tuple(EQUIVALENTS)):
        published = statistics.mean(tables.TRIPLET_GMPNN[name] for name in names)
        own = [mean(names, False), "", "", mean(names, True)]
        lines.append([f"Mean of {title}", *own, f"{published:.2f}"])
    headers = ["Algorithm", "MPNN with our hints", "Stopped", "Training, s", "One shared processor"]
    return lines, [*headers, "Triplet-GMPNN with CLRS's hints"]


def main() -> None:
    """Stores each run as it ends, and writes the table into docs/clrs.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithms", nargs="*", choices=EQUIVALENTS, default=list(EQUIVALENTS))
    parser.add_argument("--shared", action="store_true", help="one processor for the graph tasks")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--inputs", type=pathlib.Path, default=ROOT.parent / "runs/clrs_inputs")
    given = parser.parse_args()
    groups = [GRAPH_ALGORITHMS] if given.shared else [(name,) for name in given.algorithms]
    for seed in range(given.seeds):
        key = dict(shared=given.shared, seed=seed)
        for names in groups:
            if not select(load(RESULTS), algorithm=names[0], **key):
                results = measure(names, seed, given.inputs)
                for name, result in zip(names, results, strict=True):
                    store(RESULTS, dict(algorithm=name, **key), result)
    pages.show("network", *table(load(RESULTS)), write=True, verbatim=True, page=tables.PAGE)


if __name__ == "__main__":
    main()
