"""What tasks share to draw inputs of their own, and to refuse those outside their domain."""

import numpy as np

from nge.errors import Error


def require(holds: bool | np.ndarray, need: str) -> None:
    """Refuses an input unless `holds` everywhere. Call it before the first yield."""
    broken = np.logical_not(holds)
    if np.count_nonzero(broken):
        raise Error(
            f"{need}, but those at index {broken.argmax()} are not." if broken.ndim else need
        )


def numbers(rng: np.random.Generator, size: int | tuple[int, ...]) -> np.ndarray:
    """Numbers of either sign: from U(-1, 1), or with ties and zeros, or of many magnitudes."""
    style = rng.random()
    if style < 0.3:
        return np.floor(rng.uniform(-3, 4, size))
    drawn = rng.uniform(-1, 1, size)
    return drawn if style < 0.9 else drawn * 10 ** rng.uniform(-3, 3, size)


def arcs(rng: np.random.Generator, num_nodes: int) -> np.ndarray:
    """Senders and receivers: few or many, some of them parallel, and at times a long path."""
    count = int(num_nodes * (2 * num_nodes.bit_length()) ** rng.uniform(-0.5, 1))
    drawn = rng.integers(num_nodes, size=(2, count))
    if rng.random() < 0.25:
        return np.hstack([drawn, [np.arange(num_nodes - 1), np.arange(1, num_nodes)]])
    return drawn
