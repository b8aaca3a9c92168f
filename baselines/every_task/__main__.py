"""Times every task through `train`, `evaluate` and `execute`: python -m baselines.every_task

It skips the rows that are already stored, and writes the tables of docs/every_task.md.
"""

import argparse
from typing import Any

import jax

from baselines import pages
from baselines.every_task import network, rules
from baselines.every_task.inputs import SMALL, TASKS
from baselines.stored import load, select, store

PAGE = pages.DOCS / "every_task.md"
LEARNERS: dict[str, Any] = dict(rules=rules, network=network)


def table(learner: Any) -> tuple[list[list[str]], list[str]]:
    """A line for each task."""
    rows = load(learner.RESULTS)
    lines = [
        [
            f"`{name}`",
            *(f"{row[key]:.1f}" for key in ("train", "evaluate")),
            f"{row['small_first']:.1f} / {row['small']:.3f}",
            *learner.cells(row),
        ]
        for name in TASKS
        for row in select(rows, algorithm=name)
    ]
    return lines, ["Task", "`train`", "`evaluate`", f"`execute`, {SMALL} nodes", *learner.HEADERS]


def main() -> None:
    """Stores each row as it ends."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=TASKS, choices=TASKS)
    parser.add_argument("--learners", nargs="+", default=LEARNERS, choices=LEARNERS)
    parser.add_argument("--again", action="store_true", help="repeat rows that are stored")
    given = parser.parse_args()
    for kind in given.learners:
        learner = LEARNERS[kind]
        for name in given.tasks:
            if given.again or not select(load(learner.RESULTS), algorithm=name):
                store(learner.RESULTS, dict(algorithm=name), learner.measure(TASKS[name]))
                jax.clear_caches()
        pages.show(kind, *table(learner), write=True, page=PAGE, verbatim=True)


if __name__ == "__main__":
    main()
