"""An execution step by step, the model's beside the truth, with its errors marked."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nge.errors import Error, check_choice
from nge.execution import Replay
from nge.plots.drawings import WRONG, Drawing
from nge.plots.figures import Animation, Figure
from nge.plots.graph_drawing import GraphDrawing
from nge.plots.table_drawing import TableDrawing

MAX_NODES = 1000
_MOST_FRAMES = 60


def check_size(num_nodes: int) -> None:
    """Refuses a graph whose picture would show nothing."""
    if num_nodes > MAX_NODES:
        raise Error(f"A picture holds up to {MAX_NODES:,} nodes, and this graph has {num_nodes:,}.")


def steps(
    replay: Replay, count: int = 5, *, colour: str | None = None, positions: Any = None
) -> Figure:
    """Some evenly spaced steps: the algorithm above, and the model below.

    Args:
        colour: The hint that colours the nodes; by default the first output that can. One on
            pairs is drawn as a table.
        positions: A pair of numbers for each node's label; by default the nodes' `x` and `y`, or
            else a layout.
    """
    drawing, times = _drawing(replay, colour, positions), _times(replay, count)
    figure = Figure(figsize=(max(2.6 * len(times), 7), 5.8), layout="constrained")
    for time, (above, below) in zip(
        times, figure.subplots(2, len(times), squeeze=False).T, strict=True
    ):
        _paint(replay, drawing, above, below, time)
    figure.supxlabel(_key(replay, drawing), fontsize="small")
    return figure


def animation(replay: Replay, *, colour: str | None = None, positions: Any = None) -> Animation:
    """The algorithm on the left and the model on the right. Its options are those of `steps`."""
    drawing, times = _drawing(replay, colour, positions), _times(replay, _MOST_FRAMES)
    figure = Figure(figsize=(8, 4.2), dpi=90)
    left, right = figure.subplots(1, 2)
    figure.subplots_adjust(0.01, drawing.margin, 0.99, 0.92, wspace=0.04)
    figure.supxlabel(_key(replay, drawing), fontsize="small")
    frames, interval = times + times[-1:] * 2, max(200, min(700, 10_000 // len(times)))
    return Animation(
        figure, lambda time: _paint(replay, drawing, left, right, time), frames, interval=interval
    )


def _drawing(replay: Replay, colour: str | None, positions: Any) -> Drawing:
    check_size(replay.labelled.graph.num_nodes)
    probes = {**replay.algorithm.outputs, **replay.algorithm.hints}
    colours = [
        name
        for name, probe in probes.items()
        if probe.on == "pair" or (probe.on == "node" and probe.holds != "node")
    ]
    if colour is not None:
        check_choice("hint to colour by", colour, colours)
    colour = colour or next(iter(colours), None)
    if colour and probes[colour].on == "pair":
        return TableDrawing(replay, colour)
    return GraphDrawing(replay, colour, positions)


def _times(replay: Replay, most: int) -> list[int]:
    last = len(replay.truths) - 1
    return np.unique(np.linspace(last, min(last, 1), most).round().astype(int)).tolist()


def _key(replay: Replay, drawing: Drawing) -> str:
    key = "     ".join([*drawing.key, "Red: wrong"])
    return key + "\nThe classical algorithm did not stop." * (not replay.algorithm_halted)


def _paint(replay: Replay, drawing: Drawing, for_truth: Axes, for_model: Axes, time: int) -> list:
    errors = {name: ~right for name, right in replay.rights[time].items()}
    no_errors = {name: np.zeros_like(each) for name, each in errors.items()}
    drawing.draw(for_truth, replay.truths[time], no_errors)
    drawing.draw(for_model, replay.guesses[time], errors)
    num_marked = drawing.marked(errors).sum()
    others = [name for name in errors if name not in drawing.judged and errors[name].any()]
    faults = [f"{num_marked} wrong"] * bool(num_marked) + [f"wrong {k}" for k in others[:1]]
    faults += ["…"] * (len(others) > 1)
    for_truth.set_title(f"{replay.algorithm.name}, step {time}", fontsize="medium")
    title, colour = f"model: {', '.join(faults) or 'all right'}", WRONG if faults else "black"
    for_model.set_title(title, fontsize="medium", color=colour)
    return []
