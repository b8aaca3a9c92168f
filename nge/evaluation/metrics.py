"""The scores of one graph, gathered a few steps at a time."""

import collections
import dataclasses
import itertools

import numpy as np

from nge.algorithms import Algorithm, State
from nge.data import Instance
from nge.evaluation.judge import Judge


class GraphScorer:
    """Follows a model's run beside the true one, in stacks of `stride` steps.

    If the model's `task` shows no steps, only its answer is scored.
    """

    def __init__(
        self, instance: Instance, tolerance: float, stride: int, task: Algorithm | None = None
    ) -> None:
        task, graph, inputs = task or instance.algorithm, instance.graph, instance.inputs
        self._measured: dict[str, list[float]] = collections.defaultdict(list)
        self._upcoming: State | None = None
        if task.shows_steps:
            lengths = itertools.chain([1], itertools.repeat(stride))
            self._stacks = instance.algorithm.stacked_states(graph, inputs, lengths)
            self._latest, self._upcoming = next(self._stacks), next(self._stacks)
            self.initial_state = {name: values[0] for name, values in self._latest.items()}
        else:
            instance = dataclasses.replace(instance, algorithm=instance.algorithm.without_hints())
            self._latest = {k: v[None] for k, v in instance.algorithm(graph, **inputs).items()}
            self.initial_state = next(task.states(graph, inputs))
        self._instance, self._judge = instance, Judge(instance, tolerance)

    @property
    def finished(self) -> bool:
        """Whether the true algorithm has taken its stop step."""
        return self._upcoming is None

    def score_steps(self, guesses: State, halted: np.ndarray) -> None:
        """Scores the model's next `stride` states, as far as the true algorithm has any."""
        assert self._upcoming is not None
        truths, self._upcoming = self._upcoming, next(self._stacks, None)
        self._latest = {name: values[-1:].copy() for name, values in truths.items()}
        num_steps = len(next(iter(truths.values())))
        should_halt = np.arange(num_steps) == num_steps - self.finished
        self._measured["termination"] += (halted[:num_steps] == should_halt).tolist()
        for name in self._instance.algorithm.hints:
            self._measure(name, "mean_step", truths, guesses[name][:num_steps])

    def result(self, guess: State, halted: bool) -> dict[str, float]:
        """The graph's scores, given the state at which the model stopped."""
        rights = [
            self._measure(name, "last_step", self._latest, guess[name][None])
            for name in self._instance.algorithm.outputs
        ]
        scores = {metric: sum(each) / len(each) for metric, each in self._measured.items() if each}
        scores["whole_graph"] = float(all(right.all() for right in rights))
        scores["halted"] = float(halted)
        return scores

    def _measure(self, name: str, when: str, truths: State, guesses: np.ndarray) -> np.ndarray:
        """Notes each measure at each step that has one, and returns where the guesses are right."""
        probe, truth = self._instance.algorithm.predicted[name], truths[name]
        right = self._judge.right(name, truths, guesses)
        counted = probe.counted(self._instance.graph, truth, right)
        if when == "last_step" and probe.on == "graph":  # "None" is an answer too.
            counted = np.ones_like(right)
        ratios = {f"{when}_{k}": v for k, v in probe.measures(truth, guesses, right).items()}
        for metric, parts in {when: (right & counted, counted), **ratios}.items():
            totals, counts = (part.reshape(len(truth), -1).sum(axis=1).tolist() for part in parts)
            self._measured[f"{name}/{metric}"] += [
                total / count for total, count in zip(totals, counts, strict=True) if count
            ]
        return right
