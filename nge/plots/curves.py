"""Learning curves, and accuracy against size."""

import json
import math
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from nge.evaluation import Scores
from nge.io.runs import LOG_NAME
from nge.plots.figures import Figure


def learning_curves(run: str | os.PathLike[str] | Sequence[Mapping[str, Any]]) -> Figure:
    """The loss and the validation accuracy, from a run's folder or its callback's records."""
    if isinstance(run, str | os.PathLike):
        lines = pathlib.Path(run, LOG_NAME).expanduser().read_text(encoding="utf-8").splitlines()
        run = [json.loads(line) for line in lines]
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    loss, accuracy = figure.subplots(1, 2, sharex=True)
    steps = [record["step"] for record in run]
    loss.semilogy(steps, [record["loss"] for record in run], "o-", color="black", markersize=4)
    loss.set(title="Training loss", xlabel="Updates")
    for task in run[0]["validation"] if run else ():
        _accuracies(accuracy, task, steps, [record["validation"][task] for record in run])
    accuracy.set(title="Validation accuracy", xlabel="Updates")
    return _finish(figure, accuracy)


def accuracy_by_size(scores: Scores) -> Figure:
    """Each output's accuracy, and the share of graphs that are wholly right."""
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    axes, ticks = figure.subplots(), set()
    for task, by_size in scores.to_dict().items():
        sizes = sorted(map(int, by_size))
        _accuracies(axes, task, sizes, [by_size[str(size)]["overall"] for size in sizes])
        ticks.update(sizes)
    axes.set(xscale="log", xlabel="Nodes", title="Accuracy where the model stopped")
    axes.set_xticks(sorted(ticks), [f"{size:,}" for size in sorted(ticks)])
    axes.minorticks_off()
    return _finish(figure, axes)


def _accuracies(axes: Axes, task: str, x: list[int], measured: list[Mapping[str, float]]) -> None:
    for metric in measured[0]:
        if metric.endswith("/last_step") or metric == "whole_graph":
            label = f"{task}: {metric.removesuffix('/last_step').replace('whole_', 'whole ')}"
            style = "s--" if metric == "whole_graph" else "o-"
            axes.plot(
                x,
                [each.get(metric, math.nan) for each in measured],
                style,
                label=label,
                markersize=4,
            )


def _finish(figure: Figure, axes: Axes) -> Figure:
    """Once all tasks are drawn, since setting the limits freezes them."""
    least = min(axes.get_ylim()[0], 0.95)
    axes.set_ylim(least, 1 + (1 - least) / 20)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right center", frameon=False, fontsize="small")
    return figure
