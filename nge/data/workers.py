"""Makes batches ahead of need, in processes that never import JAX."""

import concurrent.futures
import os
from collections.abc import Mapping, Sequence

import loky

from nge.cores import end_with
from nge.data.batches import Batch
from nge.data.source import BatchSource, Shape

Job = Mapping[str, tuple[BatchSource, Shape]]
Shares = list[Batch]

_MOST_WORKERS = 32
_job: Job = {}


class Workers:
    """Yields some shares of every task's batch, and makes at least `lead` batches ahead."""

    def __init__(self, job: Job, shares: Sequence[int], lead: int) -> None:
        count = min(loky.cpu_count(), _MOST_WORKERS)
        # Unlike multiprocessing, loky can send what a notebook or an unguarded script defines.
        self._pool = loky.ProcessPoolExecutor(
            count,
            initializer=_start,
            initargs=(job, os.getpid()),
            env=dict(OPENBLAS_NUM_THREADS="1"),
        )
        self._shares, self._lead = shares, max(lead, 8 * count)
        self._pending: dict[tuple[str, int], concurrent.futures.Future[Shares]] = {}

    def batch(self, name: str, number: int) -> Shares:
        """One of a task's batches, which does not depend on who makes it, or when."""
        for each in range(number, number + self._lead):
            if (name, each) not in self._pending:
                self._pending[name, each] = self._pool.submit(_make, name, each, self._shares)
        return self._pending.pop((name, number)).result()

    def close(self) -> None:
        """Ends the processes."""
        for future in self._pending.values():
            future.cancel()
        self._pool.shutdown()


def _start(job: Job, parent: int) -> None:
    global _job
    _job = job
    end_with(parent)


def _make(name: str, number: int, shares: Sequence[int]) -> Shares:
    source, shape = _job[name]
    return [source.batch(number, share, shape) for share in shares]
