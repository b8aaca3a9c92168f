"""Runs every row for every seed, and writes the tables: python -m baselines.paper"""

import argparse
import pathlib

from baselines.pages import DOCS
from baselines.paper import figure, tables, targets, true_steps
from baselines.paper.jobs import FOLDER, Job, rows, run_all, seeds
from baselines.paper.results import TRUE_STEPS, Results
from nge.cores import on_every_core

QUICK_ROWS = ("shortest_paths/mpnn_max", "prim/gat")
QUICK_FLAGS = ("--train_steps=20", "--train_graphs=5", "--test_lengths=20", "--test_graphs=1")


def main() -> None:
    """Writes baselines/paper/results.json, docs/results.md and docs/accuracy_by_size.png."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=pathlib.Path, default="runs/paper", help="the runs' folder")
    parser.add_argument(
        "--quick", action="store_true", help="try two rows for a few steps, and write under --runs"
    )
    arguments = parser.parse_args()
    quick, runs = arguments.quick, arguments.runs
    wanted = (
        [(0, row) for row in QUICK_ROWS] if quick else [(s, r) for r in rows() for s in seeds(r)]
    )
    jobs = {
        (seed, row): Job(row, (f"--seed={seed}", *(QUICK_FLAGS if quick else ())))
        for seed, row in sorted(wanted)
    }
    results = Results({})
    for (seed, row), result in zip(jobs, run_all(list(jobs.values()), runs), strict=True):
        results.runs.setdefault(row, {})[seed] = result

    missed = targets.missed(results)
    sizes = {row: sorted({each.size for each in missed if each.row == row}) for row, *_ in missed}
    short = [(seed, row) for seed, row in jobs if row in sizes]
    rescored = [(jobs[seed, row].folder(runs), sizes[row]) for seed, row in short]
    for (seed, row), result in zip(short, on_every_core(true_steps.scores, rescored), strict=True):
        results.runs.setdefault(TRUE_STEPS + row, {})[seed] = result

    data, docs = (runs, runs) if quick else (FOLDER, DOCS)
    results.save(data / "results.json")
    saved = Results.load(data / "results.json")
    (docs / "results.md").write_text(tables.page(saved), encoding="utf-8")
    figure.draw(saved, docs / "accuracy_by_size.png")
    print(f"The tables are in {docs / 'results.md'}")


if __name__ == "__main__":
    main()
