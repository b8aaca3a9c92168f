"""The search for a pattern that tries every shift."""

import numpy as np

from nge.algorithms.caps import one_step_a_pair
from nge.algorithms.cursors import cursor
from nge.algorithms.definition import Steps, algorithm
from nge.probes import OneNode, Text


def text_and_pattern(rng: np.random.Generator, num_nodes: int) -> dict[str, np.ndarray]:
    """Random letters. The text mostly holds the pattern, but it may even be the shorter one."""
    letters = rng.integers(2, 5)
    lengths = [num_nodes, int((num_nodes + 1) ** rng.uniform(-0.02, 1))]
    if rng.random() < 0.1:
        lengths.reverse()
    text, pattern = (ord("a") + rng.integers(letters, size=length) for length in lengths)
    if len(pattern) <= len(text) and rng.random() < 0.75:
        shift = rng.integers(len(text) - len(pattern) + 1)
        text[shift : shift + len(pattern)] = pattern
    return dict(text=text, pattern=pattern)


@algorithm(
    inputs=dict(text=Text(), pattern=Text()),
    hints=dict(shift=OneNode(), i=OneNode(), j=OneNode()),
    outputs=dict(match=OneNode()),
    families=text_and_pattern,
    max_steps=one_step_a_pair,
)
def naive_string_matcher(text: np.ndarray, pattern: np.ndarray) -> Steps:
    """Compares `text[i]` with `pattern[j]`. If they differ, it starts again one shift further."""
    n, m = np.isfinite(text).sum(), np.isfinite(pattern).sum()
    shift = i = j = 0
    while True:
        yield dict(shift=cursor(shift, text), i=cursor(i, text), j=cursor(j, pattern))
        if j == m or i == n:
            return dict(match=shift if j == m else -1)
        if text[i] == pattern[j]:
            i, j = i + 1, j + 1
        else:
            shift, i, j = shift + 1, shift + 1, 0
