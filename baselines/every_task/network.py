"""Times a task's default network. It is barely trained, since a step's cost needs no skill."""

import dataclasses

import jax
import numpy as np

import nge
from baselines import ROOT
from baselines.every_task.inputs import EVALUATED, SMALL, execution, instance_of
from baselines.stored import Row
from baselines.timing import cpu_timed

RESULTS = ROOT / "every_task/network.json"
HEADERS = "Large: nodes", "`execute`", "A step, ms"
TRAIN_STEPS, NUM_STEPS = 20, 10


def measure(task: nge.Algorithm) -> Row:
    """Processor seconds. Each `execute` takes `NUM_STEPS` steps."""
    trained, train = cpu_timed(nge.train, nge.Model(task), train_steps=TRAIN_STEPS, verbose=False)
    _, evaluate = cpu_timed(nge.evaluate, trained, EVALUATED, num_graphs=2)
    result = dict(train=train, evaluate=evaluate)
    capped = dataclasses.replace(task, max_steps=lambda _: NUM_STEPS)
    params = jax.tree.map(np.array, trained.params)
    params["tasks"][task.name]["~"]["terminate"][-1] = -1e6  # It never stops by itself.
    endless = nge.Trained(nge.Model(capped, trained.model.learner), params)
    for key, size in dict(small=SMALL, large=_large_size(task)).items():
        execute = execution(endless, instance := instance_of(task, size))
        (run, result[f"{key}_first"]), (_, result[key]) = cpu_timed(execute), cpu_timed(execute)
        assert run.num_steps == NUM_STEPS
    return result | dict(nodes=instance.graph.num_nodes)


def cells(row: Row) -> list[str]:
    """Those under `HEADERS`."""
    calls = f"{row['large_first']:.1f} / {row['large']:.2f}"
    return [f"{row['nodes']:,}", calls, f"{1000 * row['large'] / NUM_STEPS:.0f}"]


def _large_size(task: nge.Algorithm) -> int:
    """Near the network's limit, for a task that has one."""
    if task.has_pairs:
        return 100
    return 1000 if task.predicts_pairs or (task.takes_graph and task.own_families) else 20_000
