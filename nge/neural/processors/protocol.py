"""What a processor is, and what it returns."""

from typing import Any, NamedTuple, Protocol

from jaxtyping import Array, Float

from nge.data import GraphBatch
from nge.errors import Error


class Processed(NamedTuple):
    """What a processor returns. All but `nodes` may be left out.

    Attributes:
        nodes: The new latents h.
        penalty: A term for the loss.
        edges: Latents for the decoders of edges, and of pointers along them.
        pairs: Latents for those decoders too, and for the decoders of pairs. An edge lies in its
            sender's row, and in the column of its receiver's index within their graph.
    """

    nodes: Float[Array, "nodes width"]
    penalty: Float[Array, " nodes"] | None = None
    edges: Float[Array, "slots rows any_width"] | None = None
    pairs: Float[Array, "nodes graph_nodes any_width"] | None = None

    @classmethod
    def of(cls, result: Any, graph: GraphBatch, width: int) -> "Processed":
        """A processor's result, checked. An array or a plain pair stands for the first fields."""
        processed = cls(*result) if isinstance(result, tuple) else cls(result)
        num_nodes, graph_nodes = len(graph.node_mask), graph.nodes_of_graph.shape[1]
        shapes = dict(
            nodes=(num_nodes, width),
            edges=(*graph.senders.shape, None),
            pairs=(num_nodes, graph_nodes, None),
        )
        for name, wanted in shapes.items():
            value = getattr(processed, name)
            if (value is not None or name == "nodes") and not _fits(value, wanted):
                raise Error(
                    f"A processor's latents of {name} must have the shape {wanted} here, where "
                    f"None is any size, but it returned {getattr(value, 'shape', value)}."
                )
        return processed


class Processor(Protocol):
    """The part of the network that all tasks share: H = P(Z, E).

    Write one as a frozen dataclass, whose fields checkpoints record, and create Haiku modules
    in its `__call__`. `hk.maybe_next_rng_key()` gives a key in training and None otherwise.
    A parameter of `__call__` that is called `previous`, `graphs` or `pairs` is given that input
    of `Extras`.

    An attribute `max_nodes`, a power of two, makes the model refuse larger graphs. Those called
    `step_defaults` and `training_defaults` hold the settings that it prefers.
    """

    @property
    def hidden_size(self) -> int:
        """The width of the nodes and edges that it takes, and of the nodes that it returns."""

    def __call__(
        self,
        graph: GraphBatch,
        nodes: Float[Array, "nodes width"],
        edges: Float[Array, "slots rows width"],
    ) -> Processed | Float[Array, "nodes width"]:
        """Returns its result, or just the nodes' new latents."""


def _fits(value: Any, wanted: tuple[int | None, ...]) -> bool:
    shape = getattr(value, "shape", ())
    return len(shape) == len(wanted) and all(
        each in (size, None) for size, each in zip(shape, wanted, strict=True)
    )
