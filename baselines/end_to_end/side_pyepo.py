"""PyEPO's side. It also writes the data, from its own generator, for ours."""

import importlib
import json
import sys
from typing import Any

import numpy as np
import pyepo
import torch

from baselines.end_to_end import protocol
from baselines.end_to_end.protocol import EXAMPLES
from baselines.timing import Stopwatch


def run(file: str, side: int, seed: int, solver: str, method: str, epochs: int) -> dict[str, Any]:
    """Trains a linear model, and gives the time and the regret on the test set."""
    features, costs = pyepo.data.shortestpath.genData(
        2 * EXAMPLES, protocol.FEATURES, (side, side), protocol.DEGREE, protocol.NOISE, seed
    )
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # More only slow down so small a model.
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()  # It imports much at first use.
    package, _, option = solver.partition(":")
    make = importlib.import_module(f"pyepo.model.{package}").shortestPathModel

    def batches(model: Any, part: slice) -> Any:
        examples = pyepo.data.dataset.optDataset(model, features[part], costs[part])
        return torch.utils.data.DataLoader(
            examples, protocol.BATCH, shuffle=True, drop_last=part.start is None
        )

    watch = Stopwatch()
    model = make((side, side), *[option] * bool(option))
    training, net = (
        batches(model, slice(EXAMPLES)),
        torch.nn.Linear(protocol.FEATURES, costs.shape[1]),
    )
    optimizer, loss = (
        torch.optim.Adam(net.parameters(), protocol.LEARNING_RATE),
        _loss(method, model),
    )
    for _ in range(epochs):
        for x, *labels in training:
            optimizer.zero_grad()
            loss(net(x), *labels).backward()
            optimizer.step()
    times = watch.times()
    judge = importlib.import_module("pyepo.model.ort").shortestPathModel((side, side))
    np.savez(file, features=features, costs=costs, arcs=judge.arcs)
    regret = pyepo.metric.regret(net, judge, batches(judge, slice(EXAMPLES, None)))
    return times | dict(regret=100 * float(regret))


def _loss(method: str, model: Any) -> Any:
    if method == "SPO+":
        return pyepo.func.SPOPlus(model)
    if method == "Fenchel-Young":
        perturbed = pyepo.func.perturbedFenchelYoung(model, n_samples=1)
        return lambda predicted, costs, paths, _: perturbed(predicted, paths)
    return lambda predicted, costs, *_: torch.nn.functional.mse_loss(predicted, costs)


if __name__ == "__main__":
    print(json.dumps(run(*json.loads(sys.argv[1]))))
