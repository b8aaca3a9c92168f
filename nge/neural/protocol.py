"""The network's weights, and what its losses are made of."""

import contextlib
from typing import Any, NamedTuple, TypedDict

import jax
from jaxtyping import Array, Bool

from nge.errors import Error
from nge.learner import Model, PackedState
from nge.probes import Location


class Params(TypedDict):
    """A model's weights: those that all tasks share, and each task's own."""

    processor: Any
    tasks: dict[str, Any]


class TrueStep(NamedTuple):
    """One step of the algorithm itself, for a loss to compare with."""

    before: PackedState
    after: PackedState
    is_last: Bool[Array, " graphs"]


class LossTerm(NamedTuple):
    """A loss on each node, edge or graph, and where it counts."""

    on: Location
    values: Array
    counts: Array | bool = True


def network_of(model: Model) -> Any:
    """The model's `Network`, for what only a network has."""
    if not hasattr(model.learner, "learn"):
        raise Error(
            f"{type(model.learner).__name__} is no network, so it has no loss or gradient. "
            "Fit it with nge.train."
        )
    return model.learner


def threefry_keys() -> contextlib.AbstractContextManager[Any]:
    """A context in which a key is two 32-bit words, as in checkpoints, whatever JAX's default."""
    return jax.default_prng_impl("threefry2x32")
