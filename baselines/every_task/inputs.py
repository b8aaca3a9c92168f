"""The tasks that are timed, and their inputs, which come from the test split."""

import functools
from collections.abc import Callable

import nge
from nge.algorithms import BUILT_IN, PAPER_VARIANTS

# The paper's variants are baselines for the network, and have no exact rules.
TASKS = {name: task for name, task in BUILT_IN.items() if task not in PAPER_VARIANTS.values()}
SMALL, EVALUATED = 30, 64


def instance_of(task: nge.Algorithm, size: int) -> nge.Instance:
    """A Delaunay triangulation, or else one of the task's own inputs."""
    family = "delaunay" if task.takes_graph and not task.own_families else task.families[0]
    return next(nge.sample(task, size, families=family, split="test"))


def execution(trained: nge.Trained, instance: nge.Instance) -> Callable[[], nge.Run]:
    """The call of `execute` that a user would make."""
    name = instance.algorithm.name
    graph = instance.graph if instance.algorithm.takes_graph else None
    return functools.partial(nge.execute, trained, name, graph, **instance.inputs)
