"""One head for each kind of probe: how it is encoded, decoded, made hard and learned."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from jaxtyping import Array

from nge.algorithms import Algorithm
from nge.data import GraphBatch
from nge.neural.heads.choices import OneEdgeHead, OneNodeHead
from nge.neural.heads.classes import CategoricalHead, MaskHead
from nge.neural.heads.head import LOGIT_SCALE, Head
from nge.neural.heads.local import LocalScalarHead, OfferPointerHead
from nge.neural.heads.numbers import RelativeScalarHead, ScalarHead, TextHead, absolute_loss
from nge.neural.heads.pointers import FarPointerHead, PairPointerHead, PointerHead
from nge.probes import Text

__all__ = [
    "LOGIT_SCALE",
    "Head",
    "OneNodeHead",
    "RelativeScalarHead",
    "head_for",
    "local_heads",
]


def head_for(
    probe: Any,
    graph: GraphBatch,
    *,
    relative: bool = False,
    error_loss: Callable[[Array], Array] = absolute_loss,
    logit_scale: float = LOGIT_SCALE,
) -> Head:
    """The head for a probe's kind."""
    match probe.holds, probe.on:
        case "number", _ if probe == Text():
            return TextHead(probe, graph, error_loss)
        case "number", _:
            scalar_head = RelativeScalarHead if relative and probe.relative else ScalarHead
            return scalar_head(probe, graph, error_loss, logit_scale=logit_scale)
        case "node", "graph":
            return OneNodeHead(probe, graph)
        case "node", "pair":
            return PairPointerHead(probe, graph)
        case "node", _:
            return (FarPointerHead if probe.to == "any" else PointerHead)(probe, graph)
        case "edge", _:
            return OneEdgeHead(probe, graph)
        case "class", _:
            return CategoricalHead(probe, graph, logit_scale=logit_scale)
    return MaskHead(probe, graph, logit_scale=logit_scale)


def local_heads(
    algorithm: Algorithm, scalar: str, heads: Mapping[str, Head], weights: Sequence[Array]
) -> dict[str, Head]:
    """The heads that take over when `scalar` is in local units: its own, and its pointers'."""
    head = LocalScalarHead(**vars(heads[scalar]), weights=weights)
    group = next(group for group in algorithm.hint_groups if scalar in group)
    pointers = [name for name in group if isinstance(heads[name], PointerHead)]
    return {scalar: head} | {
        name: OfferPointerHead(heads[name].probe, head.graph, scalar, head) for name in pointers
    }
