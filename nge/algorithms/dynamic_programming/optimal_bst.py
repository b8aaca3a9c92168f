"""The binary search tree with the least expected cost of a search."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.inputs import require
from nge.probes import Pointer, Scalar


@algorithm(
    inputs=dict(hit=Scalar(weight_unit=True), miss=Scalar(weight_unit=True)),
    hints=dict(
        mass=Scalar(on="pair", weight_unit=True),
        cost=Scalar(on="pair", weight_unit=True),
        root=Pointer(on="pair"),
    ),
    outputs=("cost", "root"),
)
def optimal_bst(hit: np.ndarray, miss: np.ndarray) -> Steps:
    """Solves all trees that are one key larger. The tree (i, j) has the keys from i up to j - 1.

    Searches find key i as often as `hit[i]`, and end in the gap before it as often as `miss[i]`.
    The last node is only the gap after all keys, so its `hit` is not read.
    """
    valid = np.isfinite(hit + miss) & (hit >= 0) & (miss >= 0)
    require(valid, "The frequencies must be finite and at least 0")
    n = len(miss)
    mass = np.where(np.eye(n), miss, np.inf)
    cost, root = mass.copy(), np.zeros((n, n), int)
    yield dict(mass=mass, cost=cost, root=root)
    for length in range(1, n):
        i = np.arange(n - length)[:, None]
        j, r = i + length, i + np.arange(length)
        subtrees = cost[i, r] + cost[r + 1, j]
        mass[i, j] = mass[i, j - 1] + hit[j - 1] + miss[j]
        cost[i, j] = subtrees.min(axis=1, keepdims=True) + mass[i, j]
        root[i, j] = i + subtrees.argmin(axis=1, keepdims=True)
        yield dict(mass=mass, cost=cost, root=root)
