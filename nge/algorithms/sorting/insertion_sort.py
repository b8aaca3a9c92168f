"""Insertion sort."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.probes import OneNode, Pointer, Scalar


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(order=Pointer(to="any"), j=OneNode(), slot=OneNode()),
    outputs=("order",),
)
def insertion_sort(key: np.ndarray) -> Steps:
    """The key at j moves to its slot in the sorted part, and the greater keys move up by one."""
    order = np.arange(len(key))
    yield dict(order=order, j=0, slot=0)
    for j in range(1, len(key)):
        slot = key[order[:j]].searchsorted(key[j], side="right")
        order[slot + 1 : j + 1] = order[slot:j]
        order[slot] = j
        yield dict(order=order, j=j, slot=slot)
