"""One of several classes."""

import dataclasses
from typing import Any

import numpy as np

from nge.errors import check_count
from nge.graphs import Graph
from nge.probes.probe import Location, Probe, outside, refuse


@dataclasses.dataclass(frozen=True)
class Categorical(Probe):
    """One of `num_classes` classes, counted from 0."""

    num_classes: int
    on: Location = "node"
    holds = "class"
    dtype = np.int64

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("The number of classes", self.num_classes)

    def _check_values(self, name: str, array: np.ndarray, graph: Graph) -> None:
        cure = f"A class is a whole number from 0 to {self.num_classes - 1}."
        refuse(name, array, outside(array, 0, self.num_classes), cure)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...], graph: Graph) -> Any:
        return rng.integers(self.num_classes, size=shape)
