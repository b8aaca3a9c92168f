"""True or false."""

import dataclasses
from typing import Any

import numpy as np

from nge.graphs import Graph
from nge.probes.probe import Location, Probe, Ratio, refuse


@dataclasses.dataclass(frozen=True)
class Mask(Probe):
    """True or false."""

    on: Location = "node"
    holds = "flag"
    dtype = np.bool_

    def measures(self, truth: np.ndarray, guess: np.ndarray, right: np.ndarray) -> dict[str, Ratio]:
        """F1 = 2 TP / (2 TP + FP + FN), which guessing false everywhere cannot raise."""
        twice_found = np.uint8(2) * (right & guess)
        return dict(f1=(twice_found, twice_found + ~right))

    def _check_values(self, name: str, array: np.ndarray, graph: Graph) -> None:
        if array.dtype != bool:
            refuse(name, array, (array != 0) & (array != 1), "A Mask holds 0 or 1.")

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...], graph: Graph) -> Any:
        return rng.random(shape) < 0.5
