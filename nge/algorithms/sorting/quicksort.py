"""Quicksort, with Lomuto's partition."""

from collections.abc import Generator
from typing import Any

import numpy as np

from nge.algorithms.caps import one_step_a_pair
from nge.algorithms.cursors import swap
from nge.algorithms.definition import Steps, algorithm
from nge.probes import Mask, OneNode, Pointer, Scalar

PARTITION = dict(order=Pointer(to="any"), high=OneNode(), i=OneNode(), j=OneNode())


def partition(
    key: np.ndarray, order: np.ndarray, low: int, high: int, others: dict[str, Any]
) -> Generator[dict[str, Any], None, int]:
    """Moves the keys up to the pivot, which is at `high`, before i. Returns the pivot's place."""
    i, pivot = low, key[order[high]]
    for j in range(low, high + 1):
        yield dict(others, order=order, high=high, i=i, j=j)
        if key[order[j]] <= pivot:
            swap(order, i, j)
            i += 1
    return i - 1


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(**PARTITION, placed=Mask()),
    outputs=("order",),
    max_steps=one_step_a_pair,
)
def quicksort(key: np.ndarray) -> Steps:
    """Compares the key at j with the pivot. A pivot is `placed`, and its left side is next.

    `placed` stands for the stack of calls: the ranges that wait are the gaps in it.
    """
    order, placed = np.arange(len(key)), np.zeros(len(key), bool)
    waiting = [(0, len(key) - 1)]
    while waiting:
        low, high = waiting.pop()
        if low <= high:
            middle = yield from partition(key, order, low, high, dict(placed=placed))
            placed[middle] = True
            waiting += [(middle + 1, high), (low, middle - 1)]
    yield dict(order=order, high=-1, i=-1, j=-1, placed=placed)
