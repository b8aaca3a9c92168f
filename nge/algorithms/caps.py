"""Caps on steps, for the tasks that need more than one a node."""

from nge.graphs import Graph


def two_steps_a_node(graph: Graph) -> int:
    """For an algorithm that may enter each node, and leave it."""
    return 2 * graph.num_nodes + 2


def four_steps_a_node(graph: Graph) -> int:
    """For an algorithm that makes two such passes."""
    return 4 * graph.num_nodes + 2


def one_step_a_pair(graph: Graph) -> int:
    """For an algorithm that may compare all nodes with each other."""
    return graph.num_nodes * (graph.num_nodes + 1) // 2 + 2
