"""Explains a model's predictions on a user's graph."""

import dataclasses
from collections.abc import Hashable
from typing import Any

import numpy as np

from nge.algorithms import Algorithm
from nge.execution.inputs import prepare
from nge.learner import Trained
from nge.neural.edge_masks import NEEDED, edge_masks, mask_hint


@dataclasses.dataclass(frozen=True)
class Explanation:
    """Why a model turned each node on.

    Attributes:
        masks: `masks[node][neighbour]`, from 0 to 1, is how much of that neighbour's message the
            prediction needs. Only nodes that the model turned on are there.
    """

    masks: dict[Hashable, dict[Hashable, float]]

    def neighbour(self, node: Hashable) -> Hashable:
        """The in-neighbour that the prediction rests on most; the node itself if it needs none."""
        masks = {k: mask for k, mask in self.masks.get(node, {}).items() if mask > NEEDED}
        return max(masks, key=masks.__getitem__, default=node)

    def path(self, node: Hashable) -> list[Hashable]:
        """The chain of such neighbours that leads to `node`, first cause first."""
        chain = {node: None}
        while (node := self.neighbour(node)) not in chain:
            chain[node] = None
        return list(chain)[::-1]


def explain(
    trained: Trained,
    algorithm: Algorithm | str,
    graph: Any = None,
    /,
    *,
    hint: str | None = None,
    allow_inexact: bool = False,
    **inputs: Any,
) -> Explanation:
    """Finds the neighbour behind each node that a mask turns on. Its arguments are `execute`'s.

    Args:
        hint: The name of the node mask, if the algorithm has several.
    """
    task = trained.model.task(algorithm)
    hint = mask_hint(task, hint)
    labelled, _, packing, problem, _ = prepare(trained, task, graph, inputs, allow_inexact)
    (strengths,) = edge_masks(trained, task, problem, packing, hint)
    masks: dict[Hashable, dict[Hashable, float]] = {}
    for edge in np.flatnonzero(strengths).tolist():
        sender, receiver = labelled.edge_label(edge)
        into = masks.setdefault(receiver, {})
        into[sender] = max(into.get(sender, 0), float(strengths[edge]))
    return Explanation(masks)
