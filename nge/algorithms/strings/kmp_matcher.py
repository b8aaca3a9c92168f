"""Knuth, Morris and Pratt's search for a pattern, which never goes back in the text."""

from typing import Any

import numpy as np

from nge.algorithms.caps import four_steps_a_node
from nge.algorithms.cursors import cursor
from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.strings.naive_string_matcher import naive_string_matcher, text_and_pattern
from nge.probes import OneNode, Pointer


@algorithm(
    inputs=naive_string_matcher.inputs,
    hints=dict(border=Pointer(to="any"), q=OneNode(), k=OneNode(), **naive_string_matcher.hints),
    outputs=naive_string_matcher.outputs,
    families=text_and_pattern,
    max_steps=four_steps_a_node,
)
def kmp_matcher(text: np.ndarray, pattern: np.ndarray) -> Steps:
    """Matches the pattern against itself, with q and k, and then against the text, with i and j.

    `border[q]` is the length of the longest proper prefix that also ends at q. After a mismatch,
    that many letters still match.
    """
    n, m = np.isfinite(text).sum(), np.isfinite(pattern).sum()
    border, q, k = np.zeros(len(pattern), int), 1, 0
    i = j = 0

    def hints() -> dict[str, Any]:
        search = dict(shift=cursor(i - j, text), i=cursor(i, text), j=cursor(j, pattern))
        return dict(search, border=border, q=cursor(q, pattern), k=k)

    yield hints()
    while q < m:
        if pattern[q] == pattern[k]:
            border[q] = k = k + 1
            q += 1
        elif k > 0:
            k = border[k - 1]
        else:
            q += 1
        yield hints()
    while j < m and i < n:
        if text[i] == pattern[j]:
            i, j = i + 1, j + 1
        elif j > 0:
            j = border[j - 1]
        else:
            i += 1
        yield hints()
    return dict(match=i - j if j == m else -1)
