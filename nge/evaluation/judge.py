"""Tells where a model's values are right, for scores, checks and pictures alike."""

import dataclasses

import numpy as np

from nge.algorithms import State
from nge.data import Instance

ROUNDING = 1e-9
"""A tolerance up to this allows for the order of a sum, and still asks for the very same answer."""


@dataclasses.dataclass(frozen=True)
class Judge:
    """The judge of one instance. `evaluate` explains the tolerance."""

    instance: Instance
    tolerance: float

    def right(self, name: str, truth: State, guess: np.ndarray) -> np.ndarray:
        """True where the guess for one probe is as good as the truth, in a state or a stack."""
        algorithm, graph = self.instance.algorithm, self.instance.graph
        probe = algorithm.predicted[name]
        if algorithm.declared and name not in algorithm.outputs:  # It has no true value.
            return np.ones(np.shape(guess), bool)
        right = probe.matches(truth[name], guess, self.tolerance)
        if self._accepts_ties(name):
            places = tuple(range(-len(probe.shape(graph)), 0))
            for step in map(tuple, np.argwhere(~right.all(axis=places))):
                state = {each: values[step] for each, values in truth.items()}
                right[step] |= algorithm.ties[name](graph, self.instance.inputs, state, guess[step])
        return right

    def criterion(self, name: str) -> str:
        """Says what `right` asks of a value."""
        criterion = self.instance.algorithm.predicted[name].criterion(self.tolerance)
        return criterion + " or as good" * self._accepts_ties(name)

    def _accepts_ties(self, name: str) -> bool:
        """Without true steps, nothing tells a learner how the algorithm breaks a tie."""
        algorithm = self.instance.algorithm
        return name in algorithm.ties and (self.tolerance > ROUNDING or not algorithm.shows_steps)
