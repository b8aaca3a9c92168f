"""A string, with one letter on each node."""

import dataclasses
from typing import Any

import numpy as np

from nge.errors import Error
from nge.graphs import Graph
from nge.probes.probe import Probe, as_numbers, refuse

ALPHABET = "abc"
"""So few letters that drawn texts repeat themselves and each other."""


@dataclasses.dataclass(frozen=True)
class Text(Probe):
    """An input of code points, and `inf` past its end. Give a `str`, or any whole numbers."""

    on = "node"
    holds = "number"
    dtype = np.float64

    def blank(self, graph: Graph) -> np.ndarray:
        return np.full(graph.num_nodes, np.inf)

    def check(
        self, name: str, value: Any, graph: Graph, leading: tuple[int, ...] = ()
    ) -> np.ndarray:
        letters = as_numbers(name, _code_points(value))
        if letters.ndim != 1 or len(letters) > graph.num_nodes:
            raise Error(f"{name} must be one text of at most {graph.num_nodes} letters.")
        text = self.blank(graph)
        text[: len(letters)] = letters
        self._check_values(name, text, graph)
        return text

    def _check_values(self, name: str, array: np.ndarray, graph: Graph) -> None:
        is_letter = (np.abs(array) < 2**53) & (array == np.floor(array))
        ended = np.logical_and.accumulate(array[::-1] == np.inf)[::-1]
        cure = "A Text holds whole numbers below 2**53, and inf only past its end."
        refuse(name, array, ~is_letter & ~ended, cure)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...], graph: Graph) -> Any:
        letters = ord(ALPHABET[0]) + rng.integers(len(ALPHABET), size=shape)
        return np.where(
            np.arange(graph.num_nodes) <= rng.integers(graph.num_nodes), letters, np.inf
        )


def _code_points(text: Any) -> Any:
    if isinstance(text, str):
        return list(map(ord, text))
    return list(text) if isinstance(text, bytes) else text
