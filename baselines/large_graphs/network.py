"""Times a network on a large graph, on patches and in batched steps."""

import functools
import pathlib
from typing import Any

import numpy as np
from scipy import sparse

import nge
from baselines.timing import Stopwatch, timed
from nge.execution import inputs
from nge.neural.frontier import FrontierRun
from nge.probes import rescale
from nge.stepping import Rollout

TASKS = ("bfs", "bellman_ford")
_BATCHED_SECONDS = 4.0


def measure(folder: pathlib.Path, file: pathlib.Path, name: str) -> dict[str, Any]:
    """Two calls of `execute`, and the batched time as its first steps foretell it."""
    trained, matrix = nge.load(folder), sparse.load_npz(file)
    execute = functools.partial(nge.execute, trained, name, matrix, source=0)
    (run, first), (_, later) = timed(execute), timed(execute)

    task = trained.model.task(name)
    given = inputs.read(trained, task, matrix, dict(source=0), False)
    _, _, packing, problem, unit = inputs.pack(trained, given)
    rollout = Rollout(trained.model, trained.params, task, problem)
    progress = rollout.advance(None, 1)
    steps, watch = int(progress.num_steps[0]), Stopwatch()
    while steps < run.num_steps and watch.seconds < _BATCHED_SECONDS:
        progress = rollout.advance(progress, steps + 4)
        steps = int(progress.num_steps[0])
    batched = (watch.seconds) / max(steps - 1, 1) * run.num_steps

    on_patches = FrontierRun(trained.model.learner, trained.params, given.instance, given.initial)
    for _ in range(steps):
        on_patches.step()
    wanted = rescale(task.predicted, packing.unpack(task.predicted, progress.state, 0), unit)
    is_same = all(np.array_equal(wanted[k], values) for k, values in on_patches.state().items())
    times = dict(first=first, later=later, batched=batched)
    return dict(times, steps=run.num_steps, compared=steps, same=is_same)
