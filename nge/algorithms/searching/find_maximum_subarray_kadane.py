"""Kadane's search for the run of keys with the greatest sum."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.inputs import numbers, require
from nge.probes import OneNode, Scalar


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(
        i=OneNode(),
        j=OneNode(),
        total=Scalar(on="graph", weight_unit=True),
        best=Scalar(on="graph", weight_unit=True),
        start=OneNode(),
        end=OneNode(),
    ),
    outputs=("start", "end"),
    samplers=dict(key=lambda rng, graph: numbers(rng, graph.num_nodes)),
)
def find_maximum_subarray_kadane(key: np.ndarray) -> Steps:
    """The run from i to j takes the next key, or starts afresh there if its total is negative."""
    require(np.isfinite(key), "The keys must be finite")
    i = start = end = 0
    total, best = 0.0, -np.inf
    for j in range(len(key)):
        if total < 0:
            i, total = j, 0.0
        total += key[j]
        if total > best:
            start, end, best = i, j, total
        yield dict(i=i, j=j, total=total, best=best, start=start, end=end)
