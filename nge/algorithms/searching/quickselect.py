"""Hoare's quickselect, for the median."""

import numpy as np

from nge.algorithms.caps import one_step_a_pair
from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.sorting.quicksort import PARTITION, partition
from nge.probes import OneNode, Scalar


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(**PARTITION, low=OneNode(), rank=OneNode()),
    outputs=dict(median=OneNode()),
    max_steps=one_step_a_pair,
)
def quickselect(key: np.ndarray) -> Steps:
    """Partitions as quicksort does, but goes on only with the side that holds rank n // 2."""
    order, rank = np.arange(len(key)), len(key) // 2
    low, high = 0, len(key) - 1
    while low < high:
        middle = yield from partition(key, order, low, high, dict(low=low, rank=rank))
        if middle < rank:
            low = middle + 1
        elif middle > rank:
            high = middle - 1
        else:
            low = high = rank
    yield dict(order=order, high=high, i=low, j=low, low=low, rank=rank)
    return dict(median=order[rank])
