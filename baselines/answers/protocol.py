"""Learns from CLRS's answers on up to 16 nodes, and scores on 64 with CLRS's sampler and scorer.

It needs dm-clrs, and skips the runs that are already stored: python -m baselines.answers.protocol
"""

import argparse
import dataclasses
import functools
import itertools
import pathlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import clrs
import numpy as np

import nge
from baselines.answers import large, tables
from baselines.clrs import samples
from baselines.stored import load, select, store
from baselines.timing import Stopwatch
from nge.clrs.equivalents import EQUIVALENTS, OUTPUT_NAMES
from nge.clrs.predictions import runs

ANSWERS = 100
SHUFFLED = ("bfs", "dfs", "bellman_ford", "insertion_sort")
SWAPPED = (("bellman_ford", "mst_prim"), ("mst_prim", "dijkstra"), ("minimum", "quickselect"))

Example = tuple[Any, ...]


@functools.cache
def as_in_clrs(name: str) -> nge.Algorithm:
    """Our task with CLRS's outputs alone. A distance, for one, would be a hint."""
    task = EQUIVALENTS[name].without_hints()
    theirs = [key for key, (stage, _, _) in clrs.SPECS[name].items() if stage == "output"]
    wanted = {each for key in theirs for each in (key, *OUTPUT_NAMES.get(key, ()))}
    outputs = {key: probe for key, probe in task.outputs.items() if key in wanted}

    def on_items(**inputs: Any) -> Any:
        return on_graph(None, **inputs)

    def on_graph(graph: Any, **inputs: Any) -> Any:
        return {key: value for key, value in task(graph, **inputs).items() if key in outputs}

    solve: Any = on_graph if task.takes_graph else on_items
    solve.__name__ = task.name
    drawn: Any = dict(samplers=task.samplers, families=task.own_families)
    return nge.algorithm(inputs=task.inputs, outputs=outputs, undirected=task.undirected, **drawn)(
        solve
    )


def examples(name: str, seed: int, solver: nge.Algorithm) -> Iterator[Example]:
    """CLRS's training inputs, each with the solver's answer in our form."""
    lengths = samples.lengths(name)
    for length in lengths:
        count, stream = ANSWERS // len(lengths), 1000 * (seed + 1) + length
        feedback = samples.training_feedback(name, length, count, stream)
        for each in nge.clrs.instances(feedback, solver):
            answer = solver(each.graph, **each.inputs)
            yield *[each.graph] * solver.takes_graph, each.inputs, answer


def learn(task: nge.Algorithm, given: Sequence[Example], seed: int) -> tuple[nge.Trained, dict]:
    """The learner gets no solver. It uses the task's own inputs only to tell rivals apart."""
    drawn = dict(samplers=task.samplers, families=task.own_families)
    listed = nge.algorithms.from_examples(
        task.name, given, inputs=task.inputs, outputs=task.outputs, **drawn
    )
    watch = Stopwatch()
    trained = nge.train(nge.Model(listed, nge.Tropical()), seed=seed, verbose=False)
    seconds, learned = round(watch.cpu_seconds, 1), trained.params[task.name]
    return trained, dict(verdict=tables.verdict(learned.failure, learned.caveats), seconds=seconds)


class Protocol:
    """Each method is a row of one table. `test` gives an algorithm's test inputs."""

    def __init__(self, test: Callable[[str], Any]) -> None:
        self._test, self._known = test, dict[Any, dict[str, Any]]()

    def rules(self, name: str, seed: int) -> dict[str, Any]:
        """Seeds that find the same program share its scores."""
        task = as_in_clrs(name)
        trained, result = learn(task, list(examples(name, seed, task)), seed)
        key = name, trained.params[task.name].program
        if key not in self._known:
            self._known[key] = scores = self._scores(trained, name)
            if scores["score"] == scores["stopped"] == 1:
                scores |= large.exact_when_large(trained, task)
        return result | self._known[key]

    def shuffled(self, name: str, seed: int) -> dict[str, Any]:
        """Each input gets the answer of another of its size."""
        task, given = as_in_clrs(name), list[Example]()
        # Small inputs repeat, and a list may not have two answers to one.
        distinct = {str(_input(each)): each for each in examples(name, seed, task)}
        for _, alike in itertools.groupby(distinct.values(), _size):
            *inputs, answers = zip(*alike, strict=True)
            given += zip(*inputs, answers[1:] + answers[:1], strict=True)
        # A pointer that is shuffled need not name a neighbour.
        outputs = {
            key: nge.Pointer(to="any") if probe == nge.Pointer() else probe
            for key, probe in task.outputs.items()
        }
        trained, result = learn(dataclasses.replace(task, outputs=outputs), given, seed)
        return result | dict(own=self._scores(trained, name)["score"], other=None)

    def swapped(self, name: str, other: str, seed: int) -> dict[str, Any]:
        """A task's declaration and inputs, with the answers of another."""
        task, solver = as_in_clrs(name), as_in_clrs(other)
        given = [
            (*inputs, dict(zip(task.outputs, answer.values(), strict=True)))
            for *inputs, answer in examples(name, seed, solver)
        ]
        trained, result = learn(task, given, seed)
        own, theirs = (self._scores(trained, each)["score"] for each in (name, other))
        return result | dict(own=own, other=theirs)

    def network(self, name: str, seed: int) -> dict[str, Any]:
        """The default network and training, on CLRS's inputs."""
        task = as_in_clrs(name)
        family = samples.family(name, task)
        model, watch = nge.Model(task), Stopwatch()
        settings: Any = dict(num_nodes=samples.TRAIN_LENGTHS, families=family, seed=seed)
        trained = nge.train(model, verbose=False, **settings)
        seconds = round(watch.cpu_seconds, 1)
        return self._scores(trained, name) | dict(seconds=seconds)

    def _scores(self, trained: nge.Trained, name: str) -> dict[str, Any]:
        feedback, (task,) = self._test(name), trained.model.algorithms
        outputs, halted = zip(*runs(trained, nge.clrs.instances(feedback, task)), strict=True)
        scored = as_in_clrs(name)
        if len(task.outputs) == 1:  # In a control, it may have another name.
            outputs = tuple(dict(zip(scored.outputs, o.values(), strict=True)) for o in outputs)
        guesses = nge.clrs.as_outputs(feedback, nge.clrs.instances(feedback, scored), outputs)
        score = clrs.evaluate(feedback.outputs, guesses)["score"]
        return dict(score=score, stopped=sum(halted) / len(halted))


def _input(example: Example) -> list[Any]:
    *graphs, inputs, _ = example
    arrays = [*(a for g in graphs for a in (g.senders, g.receivers)), *inputs.values()]
    return [each.tolist() for each in arrays]


def _size(example: Example) -> int:
    return np.size(next(iter(example[-1].values())))


def main() -> None:
    """Stores each run as it ends, and rewrites the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    names, kinds = list(EQUIVALENTS), ["protocol", "controls", "network"]
    parser.add_argument("--algorithms", nargs="+", choices=names, default=names)
    parser.add_argument("--tables", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--split", choices=samples.SPLIT_SEEDS, default="test")
    parser.add_argument("--again", action="store_true", help="repeat the runs that are stored")
    parser.add_argument("--inputs", type=pathlib.Path, default=samples.FOLDER)
    parser.add_argument("--out", type=pathlib.Path, default=tables.RESULTS)
    given = parser.parse_args()
    protocol = Protocol(lambda name: samples.test_feedback(name, given.split, given.inputs))

    def run(measure: Callable[..., dict[str, Any]], *arguments: Any, **key: Any) -> None:
        if key["table"] in given.tables and (given.again or not select(load(given.out), **key)):
            store(given.out, key, measure(*arguments, key["seed"]))

    for name, seed in itertools.product(given.algorithms, range(given.seeds)):
        run(protocol.rules, name, table="protocol", task=name, seed=seed)
    for seed in range(given.seeds):
        run(protocol.network, "bellman_ford", table="network", task="bellman_ford", seed=seed)
    for name in SHUFFLED:
        run(protocol.shuffled, name, table="controls", task=name, answers="Shuffled", seed=0)
    for name, other in SWAPPED:
        run(
            protocol.swapped, name, other, table="controls", task=name, answers=f"`{other}`", seed=0
        )
    tables.PAGE.write_text(tables.page(), encoding="utf-8")


if __name__ == "__main__":
    main()
