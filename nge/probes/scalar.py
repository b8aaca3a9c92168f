"""A real number."""

import dataclasses
import math
from typing import Any, Self

import numpy as np

from nge.errors import Error
from nge.graphs import Graph
from nge.graphs.labelled import LabelledGraph
from nge.probes.probe import Location, Probe, Ratio, refuse


@dataclasses.dataclass(frozen=True)
class Scalar(Probe):
    """A real number, which may be infinite with either sign. Inputs come from U[0.2, 1].

    Attributes:
        weight_unit: It is measured in the weights' unit, so `execute` may rescale it. That
            is right for a distance and wrong for a probability.
        relative: Only differences between neighbours matter, so a network may be shown
            those, which stay as small on a large graph as on a small one.
        signed: An input on edges is a weight, and so may not be negative, unless it says this.
        integer: Its finite values are whole numbers, so a prediction is rounded, and must be equal.
    """

    on: Location = "node"
    _: dataclasses.KW_ONLY
    weight_unit: bool = False
    relative: bool = False
    signed: bool = dataclasses.field(default=False, compare=False)
    integer: bool = False
    holds = "number"
    dtype = np.float64

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.relative and self.on != "node":
            raise Error("Only a Scalar on nodes can be relative.")
        if self.integer and self.weight_unit:
            raise Error("A Scalar in the weights' unit is rescaled, so it cannot be integer.")

    def shared_with(self, other: Self) -> Self:
        return dataclasses.replace(self, signed=self.signed and other.signed)

    def label(self, values: np.ndarray, labelled: LabelledGraph) -> list[Any]:
        numbers = values.tolist()
        return [int(x) if math.isfinite(x) else x for x in numbers] if self.integer else numbers

    def matches(self, truth: np.ndarray, guess: np.ndarray, tolerance: float) -> np.ndarray:
        """Each value is held to its own true value, so a zero or an infinity must be equal."""
        equal = super().matches(truth, guess, tolerance)
        if self.integer or not tolerance:
            return equal
        finite = np.where(np.isfinite(truth), truth, np.nan)
        return np.asarray(equal | (np.abs(guess - finite) <= tolerance * np.abs(finite)))

    def criterion(self, tolerance: float) -> str:
        if self.integer or not tolerance:
            return super().criterion(tolerance)
        return f"within {100 * tolerance:g}% of the true value"

    def measures(self, truth: np.ndarray, guess: np.ndarray, right: np.ndarray) -> dict[str, Ratio]:
        finite = np.isfinite(truth) & ~np.isinf(guess)
        error = np.subtract(guess, truth, out=np.zeros(truth.shape), where=finite)
        return dict(error=(np.square(error), finite))

    def _check_values(self, name: str, array: np.ndarray, graph: Graph) -> None:
        refuse(name, array, np.isnan(array), "Use inf or -inf for a Scalar that is not set.")
        if self.integer:
            refuse(name, array, array != np.floor(array), "It is declared integer.")

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...], graph: Graph) -> Any:
        return 1.0 * rng.integers(1, 6, shape) if self.integer else rng.uniform(0.2, 1.0, shape)
