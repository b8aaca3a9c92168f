"""Brings the header of an older checkpoint up to date. Its learner migrates the rest."""

import copy
from typing import Any


def from_format_1(old: dict[str, Any]) -> dict[str, Any]:
    """The header with what format 2 adds. Its `format_version` still says how it was written.

    A probe's `signed` moves to `signed[task]`, which lists the inputs that might be negative.
    A task may allow negatives by now, and is still the task that was learned.
    """
    header = copy.deepcopy(old)
    model = header["model"]
    model["learner"] = "rules" if model["processor"]["type"] == "tropical" else "network"
    header["signed"] = {}
    for name, task in model["algorithms"].items():
        signed = [key for key, probe in task["probes"].items() if probe.pop("signed", False)]
        header["signed"][name] = [key for key in signed if key in task["inputs"]]
    if training := header.get("training"):
        training["families"] = dict.fromkeys(model["algorithms"], training["families"])
        if model["learner"] == "rules":
            del training["num_nodes"]  # The search has another default, and must not be refused.
        for name, unused in dict(restart_every=0, tie_weights=0, scale_weights=1).items():
            if training.get(name) == unused:
                del training[name]
    return header
