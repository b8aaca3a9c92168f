"""Draws values on pairs as a table of coloured cells."""

import numpy as np
from matplotlib.axes import Axes

from nge.algorithms import State
from nge.execution import Replay
from nge.plots.drawings import CHOSEN, WRONG, Drawing

_MOST_LABELS = 24


class TableDrawing(Drawing):
    """A cell for each row and column, with a cross where any value on that pair is wrong."""

    on = "pair"
    margin = 0.14

    def __init__(self, replay: Replay, colour: str) -> None:
        super().__init__(replay, colour)
        self._chosen = self._first("node", "graph")
        self.key += [f"Orange row and column: {name}" for name in self._chosen]

    def draw(self, axes: Axes, state: State, errors: State) -> None:
        labels = [str(label) for label in self._replay.labelled.labels]
        axes.clear()
        axes.imshow(self._fill(state), interpolation="nearest")
        for node in (int(state[name]) for name in self._chosen if state[name] >= 0):
            for span in (axes.axhspan, axes.axvspan):
                span(node - 0.5, node + 0.5, fill=False, edgecolor=CHOSEN)
        rows, columns = np.nonzero(self.marked(errors))
        size = min(100 / len(labels), 10)
        axes.scatter(columns, rows, s=size**2, c=WRONG, marker="x", linewidths=size / 7)
        ticks = labels if len(labels) <= _MOST_LABELS else []
        turn = 90 if max(map(len, labels)) > 2 else 0
        axes.set_xticks(range(len(ticks)), ticks, size=6, parse_math=False, rotation=turn)
        axes.set_yticks(range(len(ticks)), ticks, size=6, parse_math=False)
        axes.tick_params(length=0)
