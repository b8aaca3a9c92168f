"""Moves data between CLRS and nge. It reads CLRS's objects, and never imports it."""

from nge.clrs.equivalents import EQUIVALENTS
from nge.clrs.feedback import instances, traces
from nge.clrs.predictions import as_outputs, predict

__all__ = ["EQUIVALENTS", "as_outputs", "instances", "predict", "traces"]
