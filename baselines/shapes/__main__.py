"""Times every processor on graphs of awkward shapes, and the wait for fresh samples.

python -m baselines.shapes
"""

import argparse
import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import nge
from baselines import pages
from baselines.timing import timed
from nge.devices import Devices
from nge.neural.dataset import TrainingData
from nge.neural.losses import takes_one_step
from nge.stepping import start_rollout

_STEPS = 8
_TASK = nge.algorithms.bellman_ford
_UPDATES = dict(default="One step of each (the default)", paper="Whole traces")


def shapes(size: int) -> dict[str, nge.Graph]:
    """All but the first have about as many edges."""
    rng, nodes, side = np.random.default_rng(0), np.arange(1, 3 * size), round(3 * size**0.5)
    return dict(
        tiny=nge.Graph.from_edges(10, *rng.integers(10, size=(2, 20))),
        random=nge.Graph.from_edges(size, *rng.integers(size, size=(2, 4 * size))),
        path=nge.Graph.from_edges(3 * size, nodes - 1, nodes),
        complete=nge.Graph.from_edges(side, *np.triu_indices(side, 1)),
        star=nge.Graph.from_edges(3 * size, 0 * nodes, nodes),
    )


def device_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    """The seconds until a function's arrays are ready."""
    return timed(lambda: jax.block_until_ready(function(*arguments)))[1]


def step_seconds(trained: nge.Trained, instance: nge.Instance) -> float:
    """The mean over the first few steps of a rollout."""
    problem = nge.make_problem([instance], nge.Packing([instance.graph]))
    advance = start_rollout(trained.model, trained.params, instance.algorithm, problem)
    run = functools.partial(advance, until=_STEPS)
    num_steps = int(run().num_steps[0])  # That compiles it too.
    return float(np.median([device_seconds(run) for _ in range(3)])) / num_steps


def step_milliseconds(trained: nge.Trained, graph: nge.Graph) -> float | None:
    """A step of a rollout; nothing if the processor refuses the graph."""
    if graph.num_nodes > (trained.model.learner.max_nodes or graph.num_nodes):
        return None
    instance = nge.Instance(_TASK, graph, _TASK.sample_inputs(np.random.default_rng(0), graph))
    return 1000 * step_seconds(trained, instance)


def time_updates(model: nge.Model, steps: int, **settings: Any) -> tuple[float, float]:
    """The milliseconds of an update with its batch, and the share in which the device waits."""
    config = nge.TrainSettings(**settings)
    optimizer, params = config.optimizer(), model.init(jax.random.PRNGKey(0))
    state = nge.TrainState(params, optimizer.init(params), jax.random.PRNGKey(1))
    train_step, times = nge.make_train_step(model, optimizer), []
    one_step = takes_one_step(model, config.hint_teacher_forcing)
    with TrainingData(model.algorithms, config, Devices(jax.devices()), one_step) as data:
        for step in range(2 * steps):
            batches, waiting = timed(data.batches_at, step)
            times.append((waiting, device_seconds(train_step, state, batches)))
    # The first half compiles, and uses up the batches that were made meanwhile.
    waiting, working = np.mean(times[steps:], axis=0)
    return 1000 * (waiting + working), waiting / (waiting + working)


def show_shapes(size: int, write: bool) -> None:
    """The table of processors and graphs."""
    graphs = shapes(size)

    def row(name: str, trained: nge.Trained, update: float | str) -> list[Any]:
        return [f"`{name}`", update, *(step_milliseconds(trained, g) for g in graphs.values())]

    rows = [row("tropical", nge.train(nge.Model(_TASK, nge.Tropical()), verbose=False), "")]
    for name, processor in nge.processors.NEURAL.items():
        if processor is nge.TripletGMPNN:  # It refuses all of these graphs.
            continue
        model = nge.Model(_TASK, processor())
        untrained = nge.Trained(model, model.init(jax.random.key(0)))  # It takes just as long.
        rows.append(row(name, untrained, time_updates(model, 40, train_graphs=20)[0]))
    headers = [f"{name.title()}, {graph.num_nodes:,} nodes" for name, graph in graphs.items()]
    pages.show("shapes", rows, ["Processor", "Update", *headers], write=write)


def show_fresh(write: bool) -> None:
    """The table of the wait for fresh samples."""
    rows = []
    cases = ("default", 32), ("paper", 32), ("paper", 128)
    for task, (recipe, width) in itertools.product(("bellman_ford", "mst_prim"), cases):
        step = {**nge.RECIPES[recipe].step, "relational": False}  # The cheapest update waits most.
        model = nge.Model(task, nge.MPNN(width), **step)
        steps = 1500 if recipe == "default" else 80  # Enough to use up what was made ahead.
        fixed, _ = time_updates(model, 40, train_graphs=100)
        fresh, waiting = time_updates(model, steps, fresh_samples=True)
        rows.append([f"`{task}`", _UPDATES[recipe], width, fixed, fresh, f"{waiting:.0%}"])
    headers = ["Algorithm", "An update takes", "Width", "Fixed, ms", "Fresh, ms", "Waiting"]
    pages.show("fresh", rows, headers, write=write)


def main() -> None:
    """Prints two tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=20_000, help="the random graph's nodes")
    parser.add_argument("--write", action="store_true", help="update docs/speed.md")
    parser.add_argument("--only", choices=("shapes", "fresh"), help="one of the tables")
    given = parser.parse_args()
    if given.only != "fresh":
        show_shapes(given.size, given.write)
    if given.only != "shapes":
        show_fresh(given.write)


if __name__ == "__main__":
    main()
