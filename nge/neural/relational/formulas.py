"""Arithmetic on indices, which must be exact: a formula is selected, and no weight is fitted."""

import functools
import itertools
from typing import NamedTuple

import haiku as hk
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from nge.learner import IMPOSSIBLE

_WEIGHT = 10.0  # Each vote is spread over many formulas, and must still outweigh the L1 penalty.


class Formulas(NamedTuple):
    """Two formulas for a cursor. The second is chosen for the changes that the first misses.

    Attributes:
        results: What every formula gives: a node of the graph, or -1.
        logits: For each formula, as the first and as the second.
    """

    results: Int[Array, "graphs formulas"]
    logits: Float[Array, "formulas 2"]

    @classmethod
    def of(
        cls, name: str, nodes: Int[Array, "graphs chosen"], ends: Int[Array, "graphs 2"]
    ) -> "Formulas":
        """The formulas of some nodes' indices, in which none counts as 0."""
        first = ends[:, :1]
        indices = jnp.maximum(nodes - first, 0)
        halves = _in_halves(indices.shape[-1])
        results = first + (indices @ halves[:-1] + halves[-1]) // 2
        logits = hk.get_parameter(f"formulas_{name}", (halves.shape[1], 2), init=jnp.zeros)
        return cls(if_in_graph(results, ends), logits)

    @property
    def values(self) -> Int[Array, "graphs 2"]:
        """What the likeliest formulas give."""
        return self.results[:, self.logits.argmax(axis=0)]

    def log_chances(self, truth: Array, old: Array) -> Array:
        """Zero for each of the two that gives the truth."""
        return jnp.where(self.values == truth[:, None], 0, IMPOSSIBLE)

    def loss(self, truth: Array, old: Array, share: Array) -> Array:
        """A change votes equally for all formulas that give it. That has no local optimum."""
        hits = self.results == truth[:, None]
        votes = hits / jnp.maximum(hits.sum(axis=-1, keepdims=True), 1)
        first, second = -(votes @ jax.nn.log_softmax(self.logits, axis=0)).T
        return _WEIGHT * share * (first + jnp.where(self.values[:, 0] == truth, 0, second))


def if_in_graph(nodes: Int[Array, "graphs some"], ends: Int[Array, "graphs 2"]) -> Array:
    """For each graph, its own nodes as they are, and -1 for any other number."""
    first, last = jnp.split(ends, 2, axis=-1)
    return jnp.where((nodes >= first) & (nodes <= last), nodes, -1).astype(jnp.int32)


@functools.cache
def _in_halves(num_indices: int) -> Int[np.ndarray, "indices+1 formulas"]:
    """Twice the weights, and then the constant, of a + b + c, a - b + c and (a + b + c) / 2.

    Each of a and b is an index or 0, and c is whole and at most 2 in size. The shortest come
    first, and so win a tie.
    """
    terms = np.eye(num_indices + 1, num_indices, -1, np.int32)
    rows = {
        (*weights, step * constant)
        for a, b in itertools.product(terms, terms)
        for weights, step in ((2 * (a + b), 2), (2 * (a - b), 2), (a + b, 1))
        for constant in range(-2, 3)
        if step == 2 or (a != b).any()
    }
    return np.array(sorted(rows, key=lambda row: (np.count_nonzero(row), row)), np.int32).T
