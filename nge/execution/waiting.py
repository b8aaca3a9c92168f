"""Shows on standard error that a long run is getting on."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

from nge.data import Instance

QUIET_SECONDS = 3.0
Item = TypeVar("Item")


def with_progress(
    who: str, instance: Instance, by_step: Iterable[tuple[int, Item]]
) -> Iterator[tuple[int, Item]]:
    """Passes on a run's numbered steps, and counts them aloud once the run proves long."""
    cap = instance.algorithm.max_steps(instance.graph)
    return counted(f"{who} is at step {{n:,}} of at most {cap:,}", by_step)


def counted(line: str, by_step: Iterable[tuple[int, Item]]) -> Iterator[tuple[int, Item]]:
    """Passes on numbered items. If they prove slow, it shows a line with the last number as `n`."""
    steps, began = iter(by_step), None
    for step, item in steps:
        yield step, item
        began = began or time.monotonic()  # The first step may have had to compile.
        if time.monotonic() - began >= QUIET_SECONDS:
            break
    else:
        return
    with tqdm(initial=step, bar_format=line, mininterval=1, miniters=1, leave=False) as counter:
        for step, item in steps:
            counter.update(step - counter.n)
            yield step, item
