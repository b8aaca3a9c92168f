"""What the network needs of a kind of probe: to encode, decode, harden and learn it."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

from jaxtyping import Array

from nge.data import GraphBatch
from nge.learner import PackedState
from nge.neural.linear import Feature, Readout
from nge.neural.protocol import LossTerm
from nge.probes import Probe

# Scaled logits become confident without the large weights that Adam is slow to reach.
LOGIT_SCALE = 5.0
BARRED = -1e9

Kind = TypeVar("Kind", bound=Probe)


@dataclasses.dataclass(frozen=True)
class Head(abc.ABC, Generic[Kind]):
    """The network's view of one probe on one batch."""

    probe: Kind
    graph: GraphBatch
    logit_scale: float = dataclasses.field(default=LOGIT_SCALE, kw_only=True)
    gated: ClassVar[bool] = False
    """Whether a keep gate guards it, since decoding it anew could change a settled value."""

    @abc.abstractmethod
    def encode(self, value: Array) -> list[Feature]:
        """The features that show a value to the network."""

    @abc.abstractmethod
    def decode(self, name: str, readout: Readout, state: PackedState) -> Any:
        """The soft prediction."""

    @abc.abstractmethod
    def harden(self, prediction: Any) -> Array:
        """The likeliest value."""

    @abc.abstractmethod
    def loss(self, prediction: Any, truth: Array) -> Array:
        """The loss for each place, wherever the probe lies."""

    def side_losses(
        self, name: str, predictions: Mapping[str, Any], before: PackedState, after: PackedState
    ) -> dict[str, LossTerm]:
        """Any further losses, which may read the whole true step and every soft prediction."""
        return {}
