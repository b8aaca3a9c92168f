"""Our outputs as CLRS's. Only their representation changes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from nge.algorithms import Algorithm, State
from nge.clrs.equivalents import OUTPUT_NAMES
from nge.clrs.feedback import instances
from nge.clrs.points import encoded, size_of
from nge.data import Instance, Packing, make_problem
from nge.errors import Error
from nge.evaluation.scoring import in_batches
from nge.learner import Trained
from nge.probes import Categorical, Text, largest_weight, rescale
from nge.stepping import Rollout


def predict(trained: Trained, task: Algorithm | str, feedback: Any) -> dict[str, Any]:
    """The model's outputs, for `clrs.evaluate(feedback.outputs, ...)`.

    The model stops by itself, and is never given `feedback`'s lengths. A task from `traces`
    starts from its first hints, as CLRS's models do, and no other task sees any.
    """
    given = instances(feedback, trained.model.task(task))
    return as_outputs(feedback, given, [outputs for outputs, _ in runs(trained, given)])


def runs(trained: Trained, given: Sequence[Instance]) -> Iterator[tuple[State, bool]]:
    """For each instance, the model's outputs and whether it stopped by itself."""
    rescales = trained.model.learner.rescales_weights
    for batch in in_batches(given, trained):
        task, packing = batch[0].algorithm, Packing([each.graph for each in batch])
        units, rescaled, initial = [], [], []
        for each in batch:
            units.append(unit := largest_weight(task.inputs, each.inputs) if rescales else 1.0)
            rescaled.append(Instance(task, each.graph, rescale(task.inputs, each.inputs, 1 / unit)))
            initial.append(rescale(task.predicted, next(each.states()), 1 / unit))
        problem = make_problem(rescaled, packing, initial)
        for end in Rollout(trained.model, trained.params, task, problem).stages():  # noqa: B007
            pass
        for index, (unit, halted) in enumerate(zip(units, end.halted.tolist(), strict=False)):
            yield (
                rescale(task.outputs, packing.unpack(task.outputs, end.state, index), unit),
                halted,
            )


def as_outputs(
    feedback: Any, given: Sequence[Instance], outputs: Sequence[State]
) -> dict[str, Any]:
    """Outputs of a feedback's `instances`, in the form of `feedback.outputs`, but by name."""
    task, points = given[0].algorithm, {}
    _, num_nodes = size_of(feedback)
    for point in feedback.outputs:
        names = [k for k in (point.name, *OUTPUT_NAMES.get(point.name, ())) if k in task.outputs]
        if not names:
            raise Error(f"{task.name} has no output for CLRS's {point.name}.")
        probe, width = task.outputs[names[0]], num_nodes
        if isinstance(probe, Categorical):  # Our `direction` lacks CLRS's class for a blank.
            width = probe.num_classes + (names[0] == "direction")
        values = [
            _laid_out(point, names[0], each[names[0]], instance)
            for instance, each in zip(given, outputs, strict=True)
        ]
        data = encoded(point, np.array(values), width)
        points[point.name] = type(point)(point.name, point.location, point.type_, data)
    return points


def _laid_out(point: Any, name: str, value: np.ndarray, instance: Instance) -> Any:
    task, graph = instance.algorithm, instance.graph
    lengths = [np.isfinite(instance.inputs[k]).sum() for k, p in task.inputs.items() if p == Text()]
    if task.outputs[name].on == "edge":
        matrix = np.zeros((graph.num_nodes,) * 2, value.dtype)
        matrix[graph.senders, graph.receivers] = value
        return matrix | matrix.T if name == "in_forest" else matrix
    if name == "order":
        return value[0] if point.type_ == "mask_one" else _predecessors(value, point.type_)
    if name == "split":  # CLRS counts the matrices from 1.
        return np.pad(value[:-1], [(1, 0), (0, 0)])
    if name == "direction":  # The rows are the first string's nodes, and the columns the second's.
        rows, columns = lengths
        return np.pad(value[:rows, :columns], [(0, columns), (rows, 0)], constant_values=-1)
    if name == "match" and lengths and value < 0:  # For none, CLRS names the node after the text.
        return lengths[0]
    return value


def _predecessors(order: np.ndarray, kind: str) -> np.ndarray:
    """The first item points at itself, or, in a permutation, at the last."""
    before = np.arange(len(order))
    before[order] = np.append(order[-1 if kind == "permutation_pointer" else 0], order[:-1])
    return before
