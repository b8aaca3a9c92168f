"""Learns problems that nge does not ship, with the default settings and networkx as the oracle.

It skips the runs that are already stored: python -m baselines.answers.unshipped
"""

import argparse
from typing import Any

import nge
from baselines.answers import large, tables
from baselines.answers.problems import PROBLEMS
from baselines.stored import load, select, store
from baselines.timing import Stopwatch


def measure(task: nge.Algorithm, seed: int) -> dict[str, Any]:
    """One run."""
    watch = Stopwatch()
    trained = nge.train(nge.Model(task, nge.Tropical()), seed=seed, verbose=False)
    seconds, learned = round(watch.cpu_seconds, 1), trained.params[task.name]
    verdict = tables.verdict(learned.failure, learned.caveats)
    result = dict(verdict=verdict, seconds=seconds, excluded=learned.excluded)
    return result if learned.failure else result | large.exact_when_large(trained, task)


def main() -> None:
    """Stores each run as it ends, and rewrites the page."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=list(PROBLEMS), default=list(PROBLEMS))
    parser.add_argument("--again", action="store_true", help="repeat the runs that are stored")
    given = parser.parse_args()
    for name in given.problems:
        key = dict(table="unshipped", task=name, seed=0)
        if given.again or not select(load(tables.RESULTS), **key):
            store(tables.RESULTS, key, measure(PROBLEMS[name], seed=0))
    tables.PAGE.write_text(tables.page(), encoding="utf-8")


if __name__ == "__main__":
    main()
