"""Bellman's value iteration, for a Markov decision process."""

import math
from typing import Any

import numpy as np

from nge.algorithms.definition import Steps, algorithm
from nge.algorithms.inputs import numbers, require
from nge.graphs import Graph
from nge.probes import Mask, Pointer, Scalar

GREATEST_DISCOUNT = 0.99


def rounds(discount: float) -> int:
    """How many rounds leave a millionth of the first error."""
    return math.ceil(math.log(1e-6, discount)) if discount else 1


def decision_process(rng: np.random.Generator, num_nodes: int) -> tuple[Graph, dict[str, Any]]:
    """Each action belongs to a random state, and leads to one, two or three random states."""
    states, actions = np.split(rng.permutation(num_nodes), [1 + rng.integers((num_nodes + 1) // 2)])
    taken = np.repeat(actions, rng.integers(1, 4, len(actions)))
    senders = np.concatenate([rng.choice(states, len(actions)), taken])
    receivers = np.concatenate([actions, rng.choice(states, len(taken))])
    graph = Graph.from_edges(num_nodes, senders, receivers, directed=True)
    odds = rng.uniform(0.01, 1, len(taken))
    chances = np.concatenate([np.zeros(len(actions)), odds / np.bincount(taken, odds)[taken]])
    return graph, dict(
        is_action=np.isin(np.arange(num_nodes), actions),
        probability=graph.align(chances),
        reward=numbers(rng, num_nodes),
        discount=max(rng.uniform(-0.05, 0.9), 0),
    )


@algorithm(
    inputs=dict(
        is_action=Mask(),
        probability=Scalar(on="edge"),
        reward=Scalar(signed=True),
        discount=Scalar(on="graph"),
    ),
    hints=dict(expected=Scalar(), value=Scalar(), rounds_left=Scalar(on="graph", integer=True)),
    outputs=dict(value=Scalar(), policy=Pointer(to="any")),
    families=decision_process,
    max_steps=lambda graph: rounds(GREATEST_DISCOUNT) + 2,
)
def value_iteration(
    graph: Graph,
    is_action: np.ndarray,
    probability: np.ndarray,
    reward: np.ndarray,
    discount: float,
) -> Steps:
    """An action is worth its reward plus the discounted value that it expects; a state, its best.

    Edges lead from a state to its actions, and from an action to its outcomes. A state without
    actions is worth 0. Only actions have a `reward`, and only their edges a `probability`.
    """
    state, action = graph.senders, graph.receivers
    alternate = (is_action[state] != is_action[action]) | (state == action)
    require(alternate.all(), "Every edge must join a state and an action.")
    whole = np.isclose(np.bincount(graph.senders, probability), 1)
    require(whole | ~is_action, "An action's probabilities must be 1 in total")
    require(np.isfinite(reward), "The rewards must be finite")
    require(
        0 <= discount <= GREATEST_DISCOUNT, f"The discount must be from 0 to {GREATEST_DISCOUNT}."
    )
    state, action = state[is_action[action]], action[is_action[action]]
    expected: np.ndarray = np.zeros(graph.num_nodes)
    value = np.zeros(graph.num_nodes)
    for left in range(rounds(discount), 0, -1):
        yield dict(expected=expected, value=value, rounds_left=left)
        expected = np.bincount(graph.senders, probability * value[graph.receivers])
        value[state] = -np.inf
        np.maximum.at(value, state, reward[action] + discount * expected[action])
    yield dict(expected=expected, value=value, rounds_left=0)
    policy, is_best = np.arange(graph.num_nodes), value[action] == value[state]
    policy[state] = graph.num_nodes
    np.minimum.at(policy, state[is_best], action[is_best])
    return dict(policy=policy)
