"""The baseline without message passing: an LSTM that reads the list of edges."""

import dataclasses
from typing import Any

import haiku as hk
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from nge.data import GraphBatch, aggregation
from nge.errors import check_count
from nge.neural.linear import precise_dot


@dataclasses.dataclass(frozen=True)
class LSTM:
    """Reads each graph's edges (z_i, z_j, e_ji) as one sequence, in the order of their receivers.

    h_i is the output at the last edge into i. It depends on how the nodes are numbered.
    """

    hidden_size: int = 32

    def __post_init__(self) -> None:
        check_count("hidden_size", self.hidden_size)

    def __call__(
        self,
        graph: GraphBatch,
        nodes: Float[Array, "nodes width"],
        edges: Float[Array, "slots rows width"],
    ) -> Float[Array, "nodes width"]:
        width = self.hidden_size
        sent, own = jnp.split(hk.Linear(2 * width, name="ends")(nodes), 2, axis=-1)
        tokens = aggregation.at_senders(graph, sent) + aggregation.at_receivers(graph, own) + edges
        if graph.edge_strength is not None:
            tokens *= graph.edge_strength[..., None]
        # Time is the first axis. Padding comes after a graph's edges, so it reaches no output.
        order = jnp.asarray(graph.edges_of_graph).T
        inputs = hk.Linear(4 * width, name="input")(tokens.reshape(-1, width))[order]
        init = hk.initializers.TruncatedNormal(width**-0.5)
        outputs = _unroll(hk.get_parameter("recurrent", (width, 4 * width), init=init), inputs)
        return outputs[_time_of_last_edge(graph), graph.graph_of_node]


def _cell(memory: Array, gates: Array) -> tuple[Array, Array]:
    write, content, forget, read = jnp.split(gates, 4, axis=-1)
    memory = jax.nn.sigmoid(forget + 1) * memory + jax.nn.sigmoid(write) * jnp.tanh(content)
    return memory, jax.nn.sigmoid(read) * jnp.tanh(memory)


@jax.custom_vjp
def _unroll(recurrent: Array, inputs: Float[Array, "time graphs gates"]) -> Array:
    """Like `hk.LSTM`, but the loops hold only the products that depend on the step before."""
    return _forward(recurrent, inputs)[0]


def _forward(recurrent: Array, inputs: Array) -> tuple[Array, Any]:
    def read(carry: Any, gates: Array) -> Any:
        memory, output = carry
        return _cell(memory, gates + precise_dot(output, recurrent)), carry

    zeros = jnp.zeros((inputs.shape[1], len(recurrent)), inputs.dtype)
    (_, last), (memories, outputs) = jax.lax.scan(read, (zeros, zeros), inputs)
    return jnp.concatenate([outputs[1:], last[None]]), (recurrent, inputs, memories, outputs)


def _backward(saved: Any, d_outputs: Array) -> tuple[Array, Array]:
    recurrent, inputs, memories, outputs = saved
    transposed = aggregation.stored(recurrent.T)  # Else XLA transposes it for every edge.

    def unread(carry: Any, step: Any) -> Any:
        memory, gates, d_output = step
        d_memory, d_gates = jax.vjp(_cell, memory, gates)[1]((carry[0], carry[1] + d_output))
        return (d_memory, precise_dot(d_gates, transposed)), d_gates

    steps = memories, inputs + precise_dot(outputs, recurrent), d_outputs
    _, d_inputs = jax.lax.scan(unread, (jnp.zeros_like(outputs[0]),) * 2, steps, reverse=True)
    return jnp.einsum("tgi,tgo->io", outputs, d_inputs, precision="highest"), d_inputs


_unroll.defvjp(_forward, _backward)


def _time_of_last_edge(graph: GraphBatch) -> Array:
    whole = graph._replace(edge_strength=None)
    degrees = aggregation.aggregate(whole, jnp.ones(graph.senders.shape, jnp.int32), "sum")
    first_node = jnp.asarray(graph.nodes_of_graph)[graph.graph_of_node, 0]
    ends = jnp.cumsum(degrees)
    return ends - 1 - (ends - degrees)[first_node]
