"""Times the drawing of an input with its whole trace, here and in dm-clrs.

It needs dm-clrs: python -m baselines.clrs.sampling
"""

import argparse
import itertools
import math
import pathlib
from collections.abc import Callable
from typing import Any

import nge
from baselines import stored
from baselines.clrs import samples, tables
from baselines.timing import Stopwatch

BATCH = 14  # Two of each of the paper's families.
SECONDS = 1.0


def measure(name: str, num_nodes: int) -> dict[str, float]:
    """Each side draws its own default inputs. Then ours also traces those of dm-clrs."""
    task, seeds = nge.clrs.EQUIVALENTS[name], itertools.count()
    sampler = samples.sampler(name, num_nodes, seed=0)
    drawn: list[Any] = []

    def theirs() -> None:
        drawn[:] = [sampler.next(BATCH)]

    def ours() -> None:
        for each in nge.sample(task, num_nodes, BATCH // len(task.families), seed=next(seeds)):
            each.trace()

    def ours_on_theirs() -> None:
        for each in nge.clrs.instances(drawn[0], task):
            each.trace()

    return {side.__name__: _milliseconds(side) for side in (theirs, ours, ours_on_theirs)}


def _milliseconds(batch: Callable[[], None]) -> float:
    """CPU time for one sample, over as many batches as fit in a second after a first one."""
    watch = Stopwatch()
    batch()
    spent = watch.cpu_seconds
    if (count := math.floor(SECONDS / spent)) > 0:
        watch = Stopwatch()
        for _ in range(count):
            batch()
        spent = (watch.cpu_seconds) / count
    return float(f"{1000 * spent / BATCH:.3g}")


def main() -> None:
    """Stores the times, and prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(nge.clrs.EQUIVALENTS)
    parser.add_argument("--algorithms", nargs="+", choices=names, default=names)
    parser.add_argument("--out", type=pathlib.Path, default=tables.TIMES)
    given = parser.parse_args()
    for name, size in itertools.product(given.algorithms, tables.TIMED_SIZES):
        stored.store(given.out, dict(algorithm=name, num_nodes=size), measure(name, size))
    print(tables.times(stored.load(given.out)))


if __name__ == "__main__":
    main()
