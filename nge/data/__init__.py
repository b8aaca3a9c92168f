"""Seeded samplers, traces and padded batches, in numpy."""

from nge.data.batches import Batch, Problem, Targets, make_batches, make_problem
from nge.data.packing import Capacity, GraphBatch, Packing
from nge.data.sampling import Instance, Trace, sample

__all__ = [
    "Batch",
    "Capacity",
    "GraphBatch",
    "Instance",
    "Packing",
    "Problem",
    "Targets",
    "Trace",
    "make_batches",
    "make_problem",
    "sample",
]
