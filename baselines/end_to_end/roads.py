"""Learns the costs of a real town's streets from 200 routes, as the tutorial does for its own.

python -m baselines.end_to_end.roads piedmont.graphml
"""

import argparse

import networkx as nx
import numpy as np

import nge
from baselines.end_to_end.results import SEEDS, publish, rows_by_seed
from examples import road_costs

OBSERVED, UNSEEN, STEPS = 200, 2000, 1000


def main() -> None:
    """Stores the figures, and writes their table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streets", help="a GraphML file from OSMnx")
    streets = nx.read_graphml(parser.parse_args().streets)
    trained = nge.train(nge.Model("bellman_ford", nge.Tropical()))
    solve = nge.as_function(trained, "bellman_ford", streets)
    (features, seconds), runs = road_costs.describe(streets), []
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        trips, routes = road_costs.drive(streets, seconds, rng, OBSERVED + UNSEEN)
        learned = road_costs.learn(
            solve, features, trips[:OBSERVED], routes[:OBSERVED], STEPS, seed
        )
        found = {}
        for title, weight in {"Learned": learned, "The length": np.exp(features[:, 0])}.items():
            right = road_costs.predict(solve, weight, trips[OBSERVED:]) == routes[OBSERVED:]
            found[title] = {"Unseen routes that are right, %": 100 * right.all(axis=1).mean()}
        runs.append(found)
    publish("roads", rows_by_seed("Costs", runs))


if __name__ == "__main__":
    main()
