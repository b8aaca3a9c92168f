"""What `function` needs of a way to run a model."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Bool, Int

from nge.probes import Location

Flat = dict[str, Array]
"""Each probe as one flat array, with the places of all graphs numbered through, as in `Steps`."""


class End(NamedTuple):
    """How the runs on some graphs ended.

    Attributes:
        edges: For a pointer, each node's edge. It may be left out if no edges are parallel.
        log_chances: A network's soft outputs, by name and by where they lie.
    """

    outputs: Flat
    num_steps: Int[Array, " graphs"]
    halted: Bool[Array, " graphs"]
    edges: Flat
    log_chances: dict[tuple[str, Location], Array]


class Executor(Protocol):
    """A model's task on fixed graphs, in one precision."""

    @property
    def forward_pointers(self) -> frozenset[str]:
        """The pointers that name the receiver of an edge, and not its sender."""

    def __call__(self, params: Any, inputs: Flat, initial: Mapping[str, Array]) -> End:
        """Runs to the end. It works under `vmap` and `grad`."""
