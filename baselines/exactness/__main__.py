"""Learns rules for ten algorithms, and counts the large graphs that they get exactly right.

It skips the runs that are already stored: python -m baselines.exactness
"""

import argparse
import dataclasses
import json
import pathlib
import statistics
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tabulate import tabulate

import nge
from baselines import ROOT
from baselines.timing import Stopwatch
from nge.cores import on_every_core
from nge.evaluation import is_exact
from nge.graphs import PAPER_FAMILIES, SALSA_FAMILIES

Draw = Callable[[np.random.Generator, int], np.ndarray]

ALGORITHMS = (
    "bfs",
    "bfs_tree",
    "bellman_ford",
    "dijkstra",
    "mst_prim",
    "widest_path",
    "connected_components",
    "dfs",
    "maximal_independent_set",
    "eccentricity",
)
_ALL_FAMILIES = (*PAPER_FAMILIES, *SALSA_FAMILIES)
CONDITIONS: dict[str, tuple[tuple[str, ...], Draw | None]] = {
    "Paper": (PAPER_FAMILIES, None),
    "SALSA-CLRS": (SALSA_FAMILIES, lambda rng, n: np.sqrt(rng.random(n) * rng.random(n) + 0.001)),
    "Directed": (("directed_erdos_renyi",), None),
    "0.001 to 1,000": (_ALL_FAMILIES, lambda rng, n: 10 ** rng.uniform(-3, 3, n)),
    "1, 2 or 3": (_ALL_FAMILIES, lambda rng, n: rng.integers(1, 4, n).astype(float)),
    "A third zero": (_ALL_FAMILIES, lambda rng, n: rng.random(n) * (rng.random(n) > 1 / 3)),
}


def instances(
    algorithm: nge.Algorithm, condition: str, num_nodes: int, seed: int
) -> Iterator[nge.Instance]:
    """The test graphs of one cell of the table; none if the condition cannot apply."""
    families, draw = CONDITIONS[condition]
    weighted = "weight" in algorithm.inputs
    if (families == _ALL_FAMILIES and not weighted) or (
        condition == "Directed" and algorithm.undirected
    ):
        return
    # A step for each node takes a hundred times as long as a step for each hop.
    count = (1 if "current" in algorithm.hints else 3) * (4 if len(families) == 1 else 1)
    rng = np.random.default_rng(seed)
    for each in nge.sample(algorithm, num_nodes, count, families=families, split="test", seed=seed):
        if draw and weighted:
            weight = each.graph.align(draw(rng, int(each.graph.origins.max()) + 1))
            each = dataclasses.replace(each, inputs=each.inputs | dict(weight=weight))
        yield each


def measure(name: str, seed: int, num_nodes: int) -> dict[str, Any]:
    """Trains with the default settings. A graph counts if every hint is right at every step."""
    model, watch = nge.Model(name, nge.Tropical()), Stopwatch()
    trained = nge.train(model, seed=seed, verbose=False)
    seconds, exact = round(watch.cpu_seconds, 1), {}
    for condition in CONDITIONS:
        graphs = nge.score(trained, instances(model.task(name), condition, num_nodes, seed)).graphs
        exact[condition] = [sum(is_exact(g.metrics) for g in graphs), len(graphs)]
    print(f"{name}, seed {seed}: {exact}", file=sys.stderr, flush=True)
    rules = nge.describe(trained).splitlines()[1:]
    run = dict(algorithm=name, seed=seed, seconds=seconds)
    return run | dict(exact=exact, rules=[rule.strip() for rule in rules])


def table(runs: list[dict[str, Any]]) -> str:
    """Exact graphs out of all, summed over the seeds."""
    rows = []
    for name in dict.fromkeys(run["algorithm"] for run in runs):
        seeds = [run for run in runs if run["algorithm"] == name]
        counts = [np.sum([run["exact"][each] for run in seeds], axis=0) for each in CONDITIONS]
        cells = [f"{exact} / {total}" if total else "" for exact, total in counts]
        rows.append([f"`{name}`", *cells, statistics.median(run["seconds"] for run in seeds)])
    return tabulate(rows, ["Algorithm", *CONDITIONS, "Learning, s"], tablefmt="github")


def main() -> None:
    """Writes every seed's counts and rules, and prints the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithms", nargs="+", default=ALGORITHMS)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--nodes", type=int, default=1600)
    parser.add_argument("--out", type=pathlib.Path, default=ROOT / "exactness/results.json")
    given = parser.parse_args()
    runs = json.loads(given.out.read_text()) if given.out.exists() else []
    for name in given.algorithms:
        done = {run["seed"] for run in runs if run["algorithm"] == name}
        if jobs := [(name, seed, given.nodes) for seed in range(given.seeds) if seed not in done]:
            runs += on_every_core(measure, jobs)
            given.out.write_text("[" + ",\n".join(map(json.dumps, runs)) + "]\n")
    print(table(runs))


if __name__ == "__main__":
    main()
