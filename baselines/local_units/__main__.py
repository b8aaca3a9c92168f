"""Scores the default network on weights of a wide range and on large graphs, with ablations.

python -m baselines.local_units
"""

import argparse
import dataclasses
import json
import pathlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jax
import numpy as np
from tabulate import tabulate

import nge
from baselines import ROOT
from nge.algorithms import bellman_ford
from nge.neural.heads import local


@dataclasses.dataclass(frozen=True)
class Variant:
    """The default recipe, or the same with one thing taken away."""

    title: str
    seeds: tuple[int, ...] = (0,)
    local_units: bool = True
    constants: dict[str, float] = dataclasses.field(default_factory=dict)


VARIANTS = dict(
    default=Variant("Default", seeds=(0, 1, 2)),
    no_local_units=Variant("`local_units=False`", local_units=False),
    no_offers=Variant("Pointers without offers", constants=dict(OFFER_SCALE=0, DAMPING=1)),
    no_clamp=Variant("No clamp", constants=dict(CLAMP=np.inf)),
)
COLUMNS = {
    "Wide: distances": ("wide", "distance/last_step"),
    "Wide: predecessors": ("wide", "predecessor/last_step"),
    "1,500 nodes: predecessors": ("large", "predecessor/last_step"),
    "1,500 nodes: whole graphs": ("large", "whole_graph"),
}


def with_wide_weights(num_nodes: int, count: int, seed: int) -> Iterator[nge.Instance]:
    """Test graphs whose weights are log-uniform over five orders of magnitude."""
    rng = np.random.default_rng(seed)
    for each in nge.sample(bellman_ford, num_nodes, count, split="test", seed=seed):
        weight = each.graph.align(10 ** rng.uniform(-5, 0, each.graph.origins.max() + 1))
        yield dataclasses.replace(each, inputs=each.inputs | dict(weight=weight))


def measure(variant: Variant, seed: int, folder: pathlib.Path) -> dict[str, Any]:
    """Trains as the main command does, or goes on from `folder`, and scores both conditions."""
    conditions = dict(
        wide=with_wide_weights(100, 20, seed),
        large=nge.sample(bellman_ford, 1500, 10, split="test", seed=seed),
    )
    model = nge.Model(["bfs", "bellman_ford"], local_units=variant.local_units)
    jax.clear_caches()  # What is compiled holds the last variant's constants.
    with mock.patch.dict(vars(local), variant.constants):
        trained = nge.train(model, checkpoint_path=folder, resume=True, seed=seed)
        scores = {name: nge.score(trained, graphs) for name, graphs in conditions.items()}
    return {
        title: round(100 * scores[condition].value("bellman_ford", metric), 4)
        for title, (condition, metric) in COLUMNS.items()
    }


def table(rows: list[dict[str, Any]]) -> str:
    """A line for each variant and seed, in percent."""
    return str(tabulate(rows, "keys", "github", floatfmt=".3f"))


def main() -> None:
    """Writes baselines/local_units/results.json and prints the table of docs/model.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=pathlib.Path, default="runs/local_units", help="the runs' folder"
    )
    runs, rows = parser.parse_args().runs, []
    for name, variant in VARIANTS.items():
        for seed in variant.seeds:
            folder = runs / f"{name}_{seed}"
            if not (file := folder / "scores.json").exists():
                file.write_text(json.dumps(measure(variant, seed, folder)))
            rows.append(dict(Model=variant.title, Seed=seed) | json.loads(file.read_text()))
    (ROOT / "local_units/results.json").write_text(json.dumps(rows, indent=1) + "\n")
    print(table(rows))


if __name__ == "__main__":
    main()
