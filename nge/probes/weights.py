"""Weights, and the values that are measured in their unit."""

from collections.abc import Mapping
from typing import TypeGuard

import numpy as np

from nge.probes.probe import Probe
from nge.probes.scalar import Scalar


def is_weight(probe: Probe) -> TypeGuard[Scalar]:
    """Whether an input is a weight: a number on edges, which is always finite."""
    return probe.holds == "number" and probe.on == "edge"


def rescale(
    probes: Mapping[str, Probe], values: Mapping[str, np.ndarray], factor: float
) -> dict[str, np.ndarray]:
    """Multiplies the values that are in the weights' unit, and passes the others on."""
    scaled = [name for name, probe in probes.items() if probe.weight_unit and factor != 1]
    return {k: values[k] * np.float64(factor) if k in scaled else values[k] for k in probes}


def largest_weight(probes: Mapping[str, Probe], values: Mapping[str, np.ndarray]) -> float:
    """The greatest finite value in the weights' unit, or 1 if there is none."""
    scaled = [np.abs(values[name]) for name, probe in probes.items() if probe.weight_unit]
    return max((each[np.isfinite(each)].max(initial=0) for each in scaled), default=0) or 1.0
