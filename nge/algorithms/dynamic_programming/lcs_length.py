"""The longest common subsequence of two texts."""

import numpy as np

from nge.algorithms.caps import two_steps_a_node
from nge.algorithms.definition import Steps, algorithm
from nge.probes import Categorical, Scalar, Text

DIAGONAL, UP, LEFT = range(3)


def two_texts(rng: np.random.Generator, num_nodes: int) -> dict[str, np.ndarray]:
    """Random texts over a few letters. One of them may be short."""
    letters = rng.integers(1, 9)
    lengths = rng.permutation([num_nodes, min(int(rng.integers(2 * num_nodes)), num_nodes)])
    x, y = (ord("a") + rng.integers(letters, size=length) for length in lengths)
    return dict(x=x, y=y)


@algorithm(
    inputs=dict(x=Text(), y=Text()),
    hints=dict(length=Scalar(on="pair", integer=True)),
    outputs=dict(length=Scalar(on="pair", integer=True), direction=Categorical(3, on="pair")),
    families=two_texts,
    max_steps=two_steps_a_node,
)
def lcs_length(x: np.ndarray, y: np.ndarray) -> Steps:
    """Every cell is worked out from its three neighbours, until none changes.

    `length[i, j]` is for x up to letter i and y up to letter j, and `direction` leads back along
    the subsequence. Cells past the end of a text mean nothing.
    """
    table = np.zeros((len(x) + 1, len(y) + 1))
    length, diagonal, up, left = table[1:, 1:], table[:-1, :-1], table[:-1, 1:], table[1:, :-1]
    match = x[:, None] == y
    while True:
        yield dict(length=length)
        longer = np.where(match, diagonal + 1, np.maximum(up, left))
        if (longer == length).all():
            return dict(direction=np.where(match, DIAGONAL, np.where(up < left, LEFT, UP)))
        length[:] = longer
