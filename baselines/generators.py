"""The time of a task's own numpy generator, which on a large input would take hours to end."""

import nge
from baselines.timing import Stopwatch

_SECONDS = 0.5


def generator_seconds(instance: nge.Instance, num_steps: int) -> float:
    """Its time for so many steps, without checks, as its first half second foretells it."""
    task, watch = instance.algorithm, Stopwatch()
    inputs = task.check_inputs(instance.graph, instance.inputs)
    for taken, _ in enumerate(task.generator(*[instance.graph] * task.takes_graph, **inputs), 1):
        if taken > 2 and watch.cpu_seconds > _SECONDS:
            break
    return round(watch.cpu_seconds * num_steps / taken, 5)
