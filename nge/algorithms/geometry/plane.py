"""What the tasks in the plane share."""

import numpy as np

from nge.algorithms.inputs import require
from nge.probes import Scalar

POINTS = dict(x=Scalar(signed=True), y=Scalar(signed=True))
VIEW = dict(dx=Scalar(), dy=Scalar(), turn=Scalar())
"""Each point as seen from one of them, and its `cross` product with another."""


def require_finite(x: np.ndarray, y: np.ndarray) -> None:
    """Refuses points at infinity."""
    require(np.isfinite(x) & np.isfinite(y), "The coordinates must be finite")


def cross(dx: np.ndarray, dy: np.ndarray, towards: int) -> np.ndarray:
    """Positive for the points left of the ray towards one of them, and zero for those in line."""
    return dx[towards] * dy - dy[towards] * dx


def lowest_and_corner(x: np.ndarray, y: np.ndarray) -> tuple[int, int]:
    """A lowest point, and the leftmost as low as that, which is surely a corner of the hull."""
    lowest = int(y.argmin())
    return lowest, int(np.where(y == y[lowest], x, np.inf).argmin())
