"""Fingerprints what a task does on fixed inputs, since a checkpoint cannot hold its code."""

import dataclasses
import hashlib
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from nge.algorithms import Algorithm
from nge.data import Instance, sample
from nge.data.sampling import resolve_sizes
from nge.learner import Model, Settings
from nge.probes import Scalar

Fingerprints = Mapping[str, Mapping[str, str]]

_GRAPHS_OF_A_FAMILY = 3


def fingerprints(model: Model, settings: Settings) -> Fingerprints:
    """For each task, a digest of some training inputs, and one of its traces on them."""
    return {task.name: _fingerprint(task, settings) for task in model.algorithms}


def changed_behaviour(saved: Fingerprints, now: Fingerprints) -> list[str]:
    """Says which tasks no longer do what they did."""
    return [
        f"{task} now takes other steps on the same inputs"
        if saved[task]["inputs"] == now[task]["inputs"]
        else f"the samplers or families of {task} now draw other inputs"
        for task in saved
        if saved[task] != now[task]
    ]


def _fingerprint(task: Algorithm, settings: Settings) -> dict[str, str]:
    size = max(resolve_sizes(settings.num_nodes))
    families = settings.families or task.families
    instances = list(sample(task, size, _GRAPHS_OF_A_FAMILY, families=families))
    inputs = (
        array
        for each in instances
        for array in (each.graph.senders, each.graph.receivers, *each.inputs.values())
    )
    return dict(inputs=_digest(inputs), steps=_digest(_steps(instances)))


def _steps(instances: Iterable[Instance]) -> Iterator[np.ndarray]:
    for instance in instances:
        yield from instance.trace().states.values()
        try:
            with np.errstate(all="ignore"):
                yield from _with_ties(instance).trace().states.values()
        except Exception:  # The task never promised to take these inputs, so this is no fault.
            yield np.array(-1)


def _with_ties(instance: Instance) -> Instance:
    """Rounds the inputs up to quarters, since only equal numbers tell `<` from `<=`."""
    task = instance.algorithm
    rounded = {
        name: np.ceil(4 * instance.inputs[name]) / 4
        for name, probe in task.inputs.items()
        if isinstance(probe, Scalar) and name not in task.samplers
    }
    return dataclasses.replace(instance, inputs=instance.inputs | rounded)


def _digest(arrays: Iterable[np.ndarray]) -> str:
    digest = hashlib.sha256()
    with np.errstate(over="ignore"):
        for array in arrays:  # Another machine may round the last bits of a float64 differently.
            digest.update(np.asarray(array, np.float32).tobytes())
    return digest.hexdigest()[:16]
