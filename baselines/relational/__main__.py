"""What each part of the step for sequential tasks adds: python -m baselines.relational

It skips the runs that are already stored, and writes the table of docs/sequential.md.
"""

import argparse
import contextlib
from typing import Any
from unittest import mock

import jax

import nge
from baselines import ROOT, pages
from baselines.pages import percent
from baselines.stored import Row, load, select, store
from nge.neural.processors import Processed
from nge.neural.relational import formulas, layers, options, round, step

RESULTS, PAGE = ROOT / "relational/results.json", pages.DOCS / "sequential.md"
TRAINING: dict[str, Any] = dict(num_nodes=12, train_graphs=200, train_steps=2000, eval_every=2000)


def _without_messages(*arguments: Any, rounds: Any = step.rounds) -> Any:
    algorithm, _, *others = arguments
    return rounds(algorithm, lambda nodes, edges: Processed(0 * nodes), *others)


def _zero_sums(name: str, numbers: Any, *others: Any, of: Any = options.Sums.of) -> options.Sums:
    return of(name, 0 * numbers, *others)


def _constant_formulas(name: str, nodes: Any, ends: Any, of: Any = formulas.Formulas.of) -> Any:
    return of(name, 0 * nodes, ends)


VARIANTS: dict[str, Any] = {
    "Default": contextlib.nullcontext(),
    "`relational=False`": mock.patch.object(step, "is_sequential", lambda _: False),
    "No draft": mock.patch.object(step, "has_draft", lambda _: False),
    "No searches": mock.patch.object(round, "searches", lambda *_: []),
    "No sums": mock.patch.object(options.Sums, "of", _zero_sums),
    "No formulas": mock.patch.object(formulas.Formulas, "of", _constant_formulas),
    "Choices not shown": mock.patch.object(layers.Layers, "show_choices", lambda *_: None),
    "No processor": mock.patch.object(step, "rounds", _without_messages),
}
_ON_GRAPHS = [each for each in VARIANTS if each != "No formulas"]
TASKS = dict(
    dfs=_ON_GRAPHS, dijkstra=_ON_GRAPHS, heapsort=["Default", "No formulas", "Choices not shown"]
)


def measure(name: str, variant: str) -> Row:
    """Scores on validation graphs of 64 nodes, five from each of the task's families."""
    jax.clear_caches()
    with VARIANTS[variant]:
        trained = nge.train(nge.Model(name), validation_graphs=1, verbose=False, **TRAINING)
        scores = nge.score(trained, nge.sample(trained.model.task(name), 64, 5, split="validation"))
    pointers = "predecessor" if trained.model.task(name).takes_graph else "order"
    keys = dict(pointers=f"{pointers}/last_step", whole_graph="whole_graph")
    return {key: scores.value(name, metric) for key, metric in keys.items()}


def table(rows: list[Row]) -> tuple[list[list[str]], list[str]]:
    """A line for each variant."""

    def cell(name: str, variant: str) -> str:
        found = select(rows, algorithm=name, variant=variant)
        return "".join(f"{percent(r['pointers'])} / {percent(r['whole_graph'])}" for r in found)

    lines = [[variant, *(cell(name, variant) for name in TASKS)] for variant in VARIANTS]
    return lines, ["Model", *(f"`{name}`" for name in TASKS)]


def main() -> None:
    """Stores each run as it ends."""
    argparse.ArgumentParser(description=__doc__).parse_args()
    for name, variants in TASKS.items():
        for variant in variants:
            key = dict(algorithm=name, variant=variant)
            if not select(load(RESULTS), **key):
                store(RESULTS, key, measure(name, variant))
    pages.show("parts", *table(load(RESULTS)), write=True, verbatim=True, page=PAGE)


if __name__ == "__main__":
    main()
