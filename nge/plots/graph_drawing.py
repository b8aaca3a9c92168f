"""Draws a state on its graph, or on its items in a ring."""

import sys
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from nge.algorithms import State
from nge.execution import Replay
from nge.plots.drawings import CHOSEN, WRONG, Drawing
from nge.probes import Text

_MOST_LABELS = 40
_MASKED_EDGE = "#2b8cbe"


class GraphDrawing(Drawing):
    """Shows the first pointer, chosen node, chosen edge and mask on edges that a task has."""

    on = "node"
    margin = 0.07

    def __init__(self, replay: Replay, colour: str | None, positions: Any) -> None:
        super().__init__(replay, colour)
        self._pointers, self._chosen = self._first("node", "node"), self._first("node", "graph")
        self._edge_masks, self._edges = self._first("flag", "edge"), self._first("edge", "graph")
        self._xy, self._labels = _positions(replay, positions), _labels(replay)
        self._size = np.clip(4000 / len(self._xy), 6, 170)
        self.key += [f"Arrows: from the {name}" for name in self._pointers]
        self.key += [f"Orange ring: {name}" for name in self._chosen]
        self.key += [f"Blue edges: {name}" for name in self._edge_masks]
        self.key += [f"Orange edge: {name}" for name in self._edges]

    def draw(self, axes: Axes, state: State, errors: State) -> None:
        xy, size = self._xy, self._size
        axes.clear()
        axes.set_axis_off()
        axes.margins(0.08)
        self._draw_edges(axes, state, errors)
        for name in self._pointers:
            self._draw_arrows(axes, state[name], errors[name])
        x, y = xy.T
        axes.scatter(x, y, s=size, c=self._fill(state), edgecolors="0.4", linewidths=0.5, zorder=2)
        chosen = [int(state[name]) for name in self._chosen if state[name] >= 0]
        for which, colour in ((chosen, CHOSEN), (self.marked(errors), WRONG)):
            x, y = xy[which].T
            axes.scatter(x, y, s=2 * size + 15, c="none", edgecolors=colour, linewidths=1.8)
        if len(xy) <= _MOST_LABELS:
            for label, (x, y) in zip(self._labels, xy, strict=True):
                axes.text(x, y, label, size=6, ha="center", va="center", parse_math=False)

    def _draw_edges(self, axes: Axes, state: State, errors: State) -> None:
        graph = self._replay.labelled.graph
        ends = np.stack([self._xy[graph.senders], self._xy[graph.receivers]], axis=1)
        is_points = not self._replay.algorithm.takes_graph and _has_coordinates(self._replay)
        layers: list[Any] = [] if is_points else [(slice(None), "0.85", 0.7)]
        layers += [([state[name]], CHOSEN, 5) for name in self._edges if state[name] >= 0]
        for name in self._edge_masks:
            layers += [(state[name], _MASKED_EDGE, 2), (errors[name], WRONG, 2)]
        for which, colour, width in layers:
            lines: Any = ends[which]
            axes.add_collection(LineCollection(lines, colors=colour, linewidths=width, zorder=0))

    def _draw_arrows(self, axes: Axes, pointers: np.ndarray, wrong: np.ndarray) -> None:
        moved = pointers != np.arange(len(pointers))
        tails, heads = self._xy[pointers][moved], self._xy[moved]
        if moved.any():
            axes.quiver(
                *((0.85 * tails + 0.15 * heads).T),
                *(0.65 * (heads - tails).T),
                color=np.where(wrong[moved], WRONG, "0.15").tolist(),
                width=0.0005 * self._size**0.5 + 0.001,
                angles="xy",
                scale_units="xy",
                scale=1,
            )


def _item_inputs(replay: Replay) -> list[str]:
    inputs = {} if replay.algorithm.takes_graph else replay.algorithm.inputs
    return [k for k, probe in inputs.items() if (probe.holds, probe.on) == ("number", "node")]


def _has_coordinates(replay: Replay) -> bool:
    inputs = replay.algorithm.inputs
    return all(axis in _item_inputs(replay) and inputs[axis] != Text() for axis in "xy")


def _labels(replay: Replay) -> list[str]:
    """A graph's nodes and points have their labels. Other items show their inputs."""
    names = [] if _has_coordinates(replay) else _item_inputs(replay)
    columns = [
        map(_letter if replay.algorithm.inputs[name] == Text() else "{:.3g}".format, values)
        for name, values in replay.inputs.items()
        if name in names
    ]
    labels = ["\n".join(filter(None, each)) for each in zip(*columns, strict=True)]
    return labels or [str(label) for label in replay.labelled.labels]


def _letter(code: float) -> str:
    if code == np.inf:
        return ""
    is_letter = 0 <= code <= sys.maxunicode and chr(int(code)).isprintable()
    return chr(int(code)) if is_letter else str(int(code))


def _positions(replay: Replay, given: Any) -> np.ndarray:
    labelled = replay.labelled
    if given is not None:
        return np.array([given[label] for label in labelled.labels], float)
    if _has_coordinates(replay):
        return np.stack([replay.inputs[axis] for axis in "xy"], axis=1)
    if not replay.algorithm.takes_graph:  # In a row, the arrows would lie on top of each other.
        angles = np.linspace(0, 2 * np.pi, labelled.graph.num_nodes + 2)[1:-1]
        return np.stack([-np.sin(angles), -np.cos(angles)], axis=1)
    try:
        return np.array([labelled.attribute("node", axis) for axis in "xy"], float).T
    except (ValueError, TypeError):
        pass
    graph = nx.empty_graph(labelled.graph.num_nodes)
    graph.add_edges_from(
        zip(labelled.graph.senders.tolist(), labelled.graph.receivers.tolist(), strict=True)
    )
    # A chain through the components keeps each from being drawn as a dot far from the others.
    nx.add_path(graph, [min(each) for each in nx.connected_components(graph)])
    layout = nx.kamada_kawai_layout(graph)
    return np.array([layout[node] for node in graph])
