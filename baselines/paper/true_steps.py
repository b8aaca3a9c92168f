"""A baseline that is told each run's true number of steps, and never stops by itself."""

import dataclasses
import json
import pathlib
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

import nge
from nge.io.runs import RESULTS_NAME, seed_of


def scores(folder: pathlib.Path, sizes: Sequence[int]) -> dict[str, Any]:
    """A saved run's results at some sizes, on the very graphs that it was tested on."""
    trained, seed = nge.load(folder), seed_of(folder)
    (task,), (own,) = (
        trained.model.algorithms,
        json.loads((folder / RESULTS_NAME).read_text()).values(),
    )
    counts = {size: own[str(size)]["num_graphs"] // len(task.families) for size in sizes}
    instances = [
        instance
        for size, count in counts.items()
        for instance in nge.sample(task, size, count, split="test", seed=seed)
    ]
    steps = {each.graph: sum(1 for _ in each.states()) - 1 for each in instances}
    capped = dataclasses.replace(task, max_steps=steps.__getitem__)
    params = jax.tree.map(np.array, trained.params)
    weights = params["tasks"][task.name]["~"]
    weights["terminate_node"][:], weights["terminate"][:] = 0, 0  # A logit of 0 goes on.
    told = nge.Trained(nge.Model(capped, trained.model.learner), params)
    return json.loads(nge.score(told, instances).to_json())
