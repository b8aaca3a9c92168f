"""Times a task's rules."""

import nge
from baselines import ROOT
from baselines.every_task.inputs import EVALUATED, SMALL, execution, instance_of
from baselines.generators import generator_seconds
from baselines.stored import Row
from baselines.timing import cpu_timed

RESULTS = ROOT / "every_task/rules.json"
HEADERS = "Large: nodes", "Steps", "`execute`", "Generator"


def measure(task: nge.Algorithm) -> Row:
    """Processor seconds."""
    model = nge.Model(task, nge.Tropical())
    trained, train = cpu_timed(nge.train, model, search_seconds=300, verbose=False)
    _, evaluate = cpu_timed(nge.evaluate, trained, EVALUATED, num_graphs=2)
    result = dict(train=train, evaluate=evaluate)
    for key, size in dict(small=SMALL, large=_large_size(task)).items():
        execute = execution(trained, instance := instance_of(task, size))
        (run, result[f"{key}_first"]), (_, result[key]) = cpu_timed(execute), cpu_timed(execute)
        assert run.halted
    sizes = dict(nodes=instance.graph.num_nodes, steps=run.num_steps)
    return result | sizes | dict(generator=generator_seconds(instance, run.num_steps))


def cells(row: Row) -> list[str]:
    """Those under `HEADERS`."""
    calls = f"{row['large_first']:.1f} / {row['large']:.3f}"
    return [f"{row['nodes']:,}", f"{row['steps']:,}", calls, f"{row['generator']:,.3f}"]


def _large_size(task: nge.Algorithm) -> int:
    """Smaller for a task whose work may grow with the square of its nodes, or faster."""
    if task.has_pairs:
        return 100
    return 100_000 if task.test_sizes[-1] > 1000 else 2000
