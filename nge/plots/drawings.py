"""What the ways to draw one state have in common."""

import abc
from typing import Any, ClassVar

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from nge.algorithms import State
from nge.execution import Replay

WRONG, CHOSEN = "#e41a1c", "#ff9f1c"


class Drawing(abc.ABC):
    """Draws the states of one replay, coloured by one probe.

    Attributes:
        judged: The probes whose errors it marks: all those on its places.
        key: What its marks mean.
    """

    on: ClassVar[str]
    margin: ClassVar[float]
    """The share of an animation's height that it needs below itself."""

    def __init__(self, replay: Replay, colour: str | None) -> None:
        self._replay, self._colour = replay, colour
        self._probes = {**replay.algorithm.outputs, **replay.algorithm.hints}
        self.judged = [name for name, probe in self._probes.items() if probe.on == self.on]
        self.key = [f"Colour: {colour}"] * bool(colour)
        values = np.array([each.get(colour or "", 0) for each in replay.truths], float)
        finite = np.append(values[np.isfinite(values)], 0)
        self._range = [finite.min(), finite.max() + 1e-12]

    @abc.abstractmethod
    def draw(self, axes: Axes, state: State, errors: State) -> None:
        """Replaces what is on `axes`."""

    def marked(self, errors: State) -> np.ndarray:
        """True on its places at which some probe is wrong."""
        none = np.zeros(self._replay.labelled.graph.num_nodes, bool)
        return np.any([errors[name] for name in self.judged] or [none], axis=0)

    def _first(self, holds: str, on: str) -> list[str]:
        """The first such probe, outputs before hints, if there is one."""
        return [k for k, probe in self._probes.items() if (probe.holds, probe.on) == (holds, on)][
            :1
        ]

    def _fill(self, state: State) -> Any:
        if self._colour is None:
            return "white"
        values, is_mask = state[self._colour].astype(float), state[self._colour].dtype == bool
        shade = np.interp(np.nan_to_num(values), self._range, [0.3, 0.8])
        fill = colormaps["GnBu"](np.full_like(shade, 0.6) if is_mask else shade)
        fill[values == 0 if is_mask else ~np.isfinite(values)] = 1
        return fill
