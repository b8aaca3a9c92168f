"""Shows a run's progress: a bar on a terminal, and plain lines anywhere else."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
from tqdm import tqdm


class Reporter:
    """Writes to standard error, unless it is quiet, and tells the callback; on one host only."""

    def __init__(self, verbose: bool, callback: Callable[[Mapping[str, Any]], None] | None) -> None:
        self._is_first_host = jax.process_index() == 0
        self._verbose = verbose and self._is_first_host
        self._callback = callback if self._is_first_host else None

    def back_end(self, devices: Sequence[Any]) -> None:
        """A second process on a TPU host silently gets the CPU, so this says which it is."""
        self.say(f"Back end: {devices[0].platform} ({len(devices)} x {devices[0].device_kind})")

    def say(self, line: str) -> None:
        """Prints a line above any bar."""
        if self._verbose:
            tqdm.write(line, file=sys.stderr)

    def warn(self, line: str) -> None:
        """Prints a line even when quiet."""
        if self._is_first_host:
            tqdm.write(f"Warning: {line}", file=sys.stderr)

    def bar(self, done: int, total: int) -> tqdm:
        """A bar that draws nothing off a terminal."""
        hidden = None if self._verbose else True
        return tqdm(total=total, initial=done, unit="step", disable=hidden, leave=False)

    def validated(self, record: Mapping[str, Any], total: int) -> None:
        """Prints the loss and the last-step accuracies of one validation."""
        self.say(f"step {record['step']}/{total}  {summary_of(record)}")
        self.call_back(record)

    def call_back(self, record: Mapping[str, Any]) -> None:
        """Hands a record of the log to the user's callback."""
        if self._callback:
            self._callback(record)


def summary_of(record: Mapping[str, Any]) -> str:
    """A validation's loss and last-step accuracies."""
    accuracies = [
        f"{task}/{metric.removesuffix('/last_step')} {value:.2%}"
        for task, metrics in record["validation"].items()
        for metric, value in metrics.items()
        if metric.endswith("/last_step")
    ]
    return "  ".join([f"loss {record['loss']:.4f}", *accuracies])
