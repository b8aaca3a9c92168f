"""Bubble sort."""

import numpy as np

from nge.algorithms.caps import one_step_a_pair
from nge.algorithms.cursors import swap
from nge.algorithms.definition import Steps, algorithm
from nge.probes import OneNode, Pointer, Scalar


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(order=Pointer(to="any"), i=OneNode(), j=OneNode()),
    outputs=("order",),
    max_steps=one_step_a_pair,
)
def bubble_sort(key: np.ndarray) -> Steps:
    """Puts the keys at j - 1 and j in order. As j falls, the least key left sinks to i."""
    order, last = np.arange(len(key)), len(key) - 1
    for i in range(last):
        for j in range(last, i, -1):
            yield dict(order=order, i=i, j=j)
            if key[order[j]] < key[order[j - 1]]:
                swap(order, j - 1, j)
    yield dict(order=order, i=last, j=last)
