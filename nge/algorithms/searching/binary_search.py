"""Binary search."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.inputs import numbers, require
from nge.probes import OneNode, Scalar


def sorted_keys(rng: np.random.Generator, num_nodes: int) -> dict[str, np.ndarray]:
    """Sorted keys, and a target that is drawn as they are."""
    drawn = numbers(rng, num_nodes + 1)
    return dict(key=np.sort(drawn[1:]), target=drawn[0])


@algorithm(
    inputs=dict(key=Scalar(signed=True), target=Scalar(on="graph", signed=True)),
    hints=dict(low=OneNode(), high=OneNode(), middle=OneNode()),
    outputs=dict(position=OneNode()),
    families=sorted_keys,
)
def binary_search(key: np.ndarray, target: float) -> Steps:
    """Halves the range that holds the first key at or above the target, or else the last key."""
    require(key[:-1] <= key[1:], "The keys must be sorted")
    low, high = 0, len(key) - 1
    while True:
        middle = (low + high) // 2
        yield dict(low=low, high=high, middle=middle)
        if low == high:
            return dict(position=low)
        if target <= key[middle]:
            high = middle
        else:
            low = middle + 1
