"""What tasks on arrays share: their positions are nodes, and their cursors are `OneNode`s."""

import numpy as np


def cursor(index: int, array: np.ndarray) -> int:
    """The index, or none once it has run off the array's end."""
    return index if index < len(array) else -1


def swap(array: np.ndarray, i: int, j: int) -> None:
    """Exchanges two entries."""
    array[i], array[j] = array[j], array[i]
