"""The kinds of probe, one in each file."""

from nge.probes.categorical import Categorical
from nge.probes.mask import Mask
from nge.probes.one_edge import OneEdge
from nge.probes.one_node import OneNode
from nge.probes.pointer import Pointer
from nge.probes.probe import MAX_PAIR_NODES, Holds, Location, Probe
from nge.probes.scalar import Scalar
from nge.probes.text import Text
from nge.probes.weights import is_weight, largest_weight, rescale

__all__ = [
    "MAX_PAIR_NODES",
    "Categorical",
    "Holds",
    "Location",
    "Mask",
    "OneEdge",
    "OneNode",
    "Pointer",
    "Probe",
    "Scalar",
    "Text",
    "is_weight",
    "largest_weight",
    "rescale",
]
