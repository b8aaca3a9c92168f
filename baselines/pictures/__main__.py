"""Draws the README's animation and the manual's figure: python -m baselines.pictures"""

import numpy as np
from scipy.spatial import Delaunay

import nge
from baselines.pages import DOCS


def replay_on_a_map(trained: nge.Trained, num_nodes: int) -> tuple[nge.Replay, np.ndarray]:
    """Bellman-Ford on the short edges of a jittered lattice, and where its nodes stand."""
    rng, side = np.random.default_rng(0), round(num_nodes**0.5)
    points = np.indices((side, side)).reshape(2, -1).T + rng.uniform(-0.3, 0.3, (side * side, 2))
    corners = Delaunay(points).simplices
    pairs = np.unique(np.sort([corners.ravel(), np.roll(corners, 1, 1).ravel()], axis=0), axis=1)
    lengths = np.linalg.norm(points[pairs[0]] - points[pairs[1]], axis=1)
    graph = nge.Graph.from_edges(len(points), *pairs[:, lengths < 1.3])
    weight = graph.align(lengths[lengths < 1.3])
    return nge.replay(trained, "bellman_ford", graph, source=side + 2, weight=weight), points


def main() -> None:
    """The MPNN's training is cut short, so that it has errors to mark."""
    replay, points = replay_on_a_map(nge.train(nge.Model("bellman_ford", nge.Tropical())), 144)
    nge.plots.animation(replay, positions=points).save(DOCS / "execution.gif", writer="pillow")
    replay, points = replay_on_a_map(nge.train(nge.Model("bellman_ford"), train_steps=500), 36)
    nge.plots.steps(replay, 4, positions=points).savefig(DOCS / "steps.png", dpi=90)


if __name__ == "__main__":
    main()
