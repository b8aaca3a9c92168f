"""Sends a run's metrics to TensorBoard."""

import os
from collections.abc import Callable, Mapping
from typing import Any

from nge.lookup import optional


def to_tensorboard(folder: str | os.PathLike[str]) -> Callable[[Mapping[str, Any]], None]:
    """A `callback` for `train`. It needs the extra `tensorboard`."""
    tensorboardx = optional("tensorboardX", extra="tensorboard")

    def write(record: Mapping[str, Any]) -> None:
        # Opened only now, as the run must first find its folder empty; closed, in case it dies.
        suffix = f".{record['step']:09}"
        with tensorboardx.SummaryWriter(os.fspath(folder), filename_suffix=suffix) as writer:
            writer.add_scalar("loss", record["loss"], record["step"])
            for task, metrics in record["validation"].items():
                for name, value in metrics.items():
                    writer.add_scalar(f"{task}/{name}", value, record["step"])

    return write
