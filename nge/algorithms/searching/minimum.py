"""The place of the least key."""

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.probes import OneNode, Scalar


@algorithm(
    inputs=dict(key=Scalar(weight_unit=True, signed=True)),
    hints=dict(i=OneNode(), least=OneNode()),
    outputs=("least",),
)
def minimum(key: np.ndarray) -> Steps:
    """Looks at the next key, and keeps its place if it is less than the least so far."""
    least = 0
    for i in range(len(key)):
        if key[i] < key[least]:
            least = i
        yield dict(i=i, least=least)
