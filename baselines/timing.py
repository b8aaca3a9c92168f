"""The timer of every experiment. It needs no other package, so a peer's process can use it."""

import time
from collections.abc import Callable
from typing import Any


class Stopwatch:
    """Runs from the moment when it is made."""

    def __init__(self) -> None:
        self._wall, self._cpu = time.perf_counter(), time.process_time()

    @property
    def seconds(self) -> float:
        """The time that has passed."""
        return time.perf_counter() - self._wall

    @property
    def cpu_seconds(self) -> float:
        """The time that all threads of this process have worked."""
        return time.process_time() - self._cpu

    def times(self) -> dict[str, float]:
        """Both, by name."""
        return dict(seconds=self.seconds, cpu_seconds=self.cpu_seconds)


def timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    """A function's result, and its seconds."""
    watch = Stopwatch()
    return function(*arguments, **keywords), watch.seconds


def cpu_timed(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> tuple[Any, float]:
    """`timed`, in the seconds that all threads worked, which other processes disturb less."""
    watch = Stopwatch()
    return function(*arguments, **keywords), round(watch.cpu_seconds, 5)
