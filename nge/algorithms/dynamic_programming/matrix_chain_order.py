"""The cheapest order in which to multiply a chain of matrices."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.inputs import require
from nge.probes import Pointer, Scalar


@algorithm(
    inputs=dict(size=Scalar()),
    hints=dict(cost=Scalar(on="pair"), split=Pointer(on="pair")),
    outputs=("cost", "split"),
)
def matrix_chain_order(size: np.ndarray) -> Steps:
    """Solves all chains that are one matrix longer. Matrix i is `size[i]` by `size[i + 1]`.

    The chain (i, j) has the matrices from i up to j - 1. It is best multiplied as the chain
    (i, k) times the chain (k, j), where k is `split[i, j]`.
    """
    require(np.isfinite(size) & (size >= 0), "The sizes must be finite and at least 0")
    n = len(size)
    cost, split = np.where(np.eye(n, k=1), 0, np.inf), np.zeros((n, n), int)
    yield dict(cost=cost, split=split)
    for length in range(2, n):
        i = np.arange(n - length)[:, None]
        j, k = i + length, i + np.arange(1, length)
        offers = cost[i, k] + cost[k, j] + size[i] * size[k] * size[j]
        cost[i, j] = offers.min(axis=1, keepdims=True)
        split[i, j] = i + 1 + offers.argmin(axis=1, keepdims=True)
        yield dict(cost=cost, split=split)
