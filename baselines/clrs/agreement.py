"""Checks our 30 algorithms, and our reading of CLRS's hints, against dm-clrs's own answers.

It needs dm-clrs: python -m baselines.clrs.agreement
"""

import argparse
import pathlib
from typing import Any

import clrs

import nge
from baselines.clrs import samples

SMALL_INPUTS = 32


def disagreements(name: str, folder: pathlib.Path) -> list[str]:
    """The sets of samples on which CLRS's scorer finds a fault."""
    task, faults = nge.clrs.EQUIVALENTS[name], []
    for length in samples.TRAIN_LENGTHS:
        drawn = samples.training_feedback(name, length, SMALL_INPUTS, seed=length)
        for permutations in False, True:
            feedback = samples.for_scoring(name, drawn, permutations)
            replayed = [trace.instance for trace in nge.clrs.traces(feedback)]
            for who, given in ("ours", nge.clrs.instances(feedback, task)), ("replayed", replayed):
                if not _agrees(feedback, given):
                    faults.append(f"{who} at {length} nodes")
    feedback = samples.test_feedback(name, "test", folder)
    if not _agrees(feedback, nge.clrs.instances(feedback, task)):
        faults.append("ours on the test inputs")
    return faults


def _agrees(feedback: Any, given: list[nge.Instance]) -> bool:
    answers = [each.algorithm(each.graph, **each.inputs) for each in given]
    return (
        clrs.evaluate(feedback.outputs, nge.clrs.as_outputs(feedback, given, answers))["score"] == 1
    )


def main() -> None:
    """Prints a line for each algorithm, and fails if any disagrees."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(nge.clrs.EQUIVALENTS)
    parser.add_argument("--algorithms", nargs="+", choices=names, default=names)
    parser.add_argument("--inputs", type=pathlib.Path, default=samples.FOLDER)
    given, failed = parser.parse_args(), False
    for name in given.algorithms:
        faults = disagreements(name, given.inputs)
        print(f"{name}: {'differs: ' + ', '.join(faults) if faults else 'agrees'}", flush=True)
        failed |= bool(faults)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
