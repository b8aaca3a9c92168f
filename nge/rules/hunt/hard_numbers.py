"""Inputs on which a rule that fits U[0.2, 1] may fail. An author's own inputs stay as they are."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from nge.data import Instance
from nge.probes import Mask, Scalar, rescale

Draw = Callable[[int], np.ndarray]
Palette = Callable[[np.random.Generator, Sequence[float]], Draw]
"""Given some constants of interest, it chooses how all the numbers of one instance are drawn."""


def ordinary(rng: np.random.Generator, constants: Sequence[float]) -> Draw:
    """No two are equal, so a formula that fits does not fit by luck."""
    return lambda count: rng.uniform(0.2, 1, count)


def scaled(rng: np.random.Generator, constants: Sequence[float]) -> Draw:
    """In some other unit."""
    unit = 10 ** rng.uniform(-4, 5)
    return lambda count: unit * rng.random(count)


def wide(rng: np.random.Generator, constants: Sequence[float]) -> Draw:
    """Over up to twelve powers of ten."""
    reach = rng.choice([1, 3, 6])
    return lambda count: 10 ** rng.uniform(-reach, reach, count)


def whole(rng: np.random.Generator, constants: Sequence[float]) -> Draw:
    """Small multiples of one unit, with or without zero, so that sums and products tie too."""
    least, most, unit = (
        rng.integers(2),
        rng.choice([1, 2, 3, 5, 9]),
        rng.choice([1, 1, 1, 0.5, 0.25]),
    )
    return lambda count: unit * rng.integers(least, most + 1, count)


def few(rng: np.random.Generator, constants: Sequence[float]) -> Draw:
    """Three values, which all the inputs share."""
    return _among(rng.uniform(0.2, 1, 3), rng)


def near_constants(rng: np.random.Generator, constants: Sequence[float]) -> Draw:
    """One of the constants, its half, and numbers just beside it."""
    constant = abs(rng.choice(constants))

    def draw(count: int) -> np.ndarray:
        beside = 1 + rng.choice([-1, 1], count) * 10 ** rng.uniform(-9, 0, count)
        return constant * np.where(
            rng.random(count) < 0.5, rng.choice([1, 1, 0.5, 0], count), beside
        )

    return draw


PALETTES: tuple[Palette, ...] = (
    ordinary,
    whole,
    wide,
    ordinary,
    whole,
    scaled,
    few,
    near_constants,
)
TIED: tuple[Palette, ...] = (whole, whole, few, near_constants)


def hardened(
    instance: Instance, palette: Palette, constants: Sequence[float], rng: np.random.Generator
) -> Instance:
    """The instance with other values for the inputs that were drawn by their kind."""
    algorithm, graph, inputs = instance.algorithm, instance.graph, dict(instance.inputs)
    free = instance.drawn_by_kind.difference(algorithm.randomness)
    scalars = [name for name, probe in algorithm.inputs.items() if isinstance(probe, Scalar)]
    draw = palette(rng, constants)
    if palette in TIED and (given := [k for k in scalars if k not in free]) and rng.random() < 0.5:
        # So that there are ties with the author's own numbers too.
        theirs = np.nan_to_num(inputs[rng.choice(given)], posinf=0, neginf=0)
        draw = _among(np.abs(theirs).ravel(), rng)
    negatives = rng.choice([0, 0, 0, 0.1, 0.5, 0.9])

    def values(probe: Scalar | Mask, count: int) -> np.ndarray:
        if isinstance(probe, Mask):
            return rng.random(count) < rng.choice([0.1, 0.5, 0.5, 0.9])
        drawn = 1.0 * draw(count)
        if probe.integer:  # It may count steps or nodes, so it is seldom large.
            drawn = np.minimum(drawn * (5 if palette is ordinary else 1), 1e4).round()
        return np.where(rng.random(count) < negatives * probe.signed, 0 - drawn, drawn)

    for name, probe in algorithm.inputs.items():
        if name in free and isinstance(probe, Scalar | Mask) and probe.on == "edge":
            inputs[name] = graph.align(values(probe, graph.origins.max() + 1))
            if rng.random() < 0.15:  # An array for an nge.Graph may have values on the self-loops.
                inputs[name][graph.origins < 0] = values(probe, graph.num_nodes)
        elif name in free and isinstance(probe, Scalar | Mask):
            inputs[name] = values(probe, inputs[name].size).reshape(probe.shape(graph))
    if palette is scaled:  # Any unit is as good as another, and a power of two rounds nothing.
        inputs = rescale(algorithm.inputs, inputs, 2.0 ** rng.integers(-10, 15))
    return dataclasses.replace(instance, inputs=inputs)


def _among(values: np.ndarray, rng: np.random.Generator) -> Draw:
    return lambda count: rng.choice(values, count)
