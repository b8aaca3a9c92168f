"""Settles what the paper leaves open, on validation graphs: python -m baselines.paper.tune

Every processor tries the same candidates, and so does training on 100 nodes.
GAT then tries the paper's six variants, and the best serves GAT-full and Prim too.
Last, each row tries to damp its carried latents. The flag files hold the winners.
"""

import argparse
import itertools
import json
import pathlib
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

from baselines.paper.jobs import FOLDER, Job, run_all

Flags = tuple[str, ...]
Merits = dict[str, dict[str, float]]

RESULTS = FOLDER / "tuning.json"
PROCESSORS = ("mpnn_max", "lstm", "mpnn_mean", "mpnn_sum", "gat", "gat_full")
ACCURACIES = (
    "predecessor/mean_step",
    "predecessor/last_step",
    "reachable/mean_step",
    "reachable/last_step",
    "next_node/mean_step",
)
# A processor that cannot learn the distances must not be shown true ones, nor be pressed for them.
CANDIDATES: dict[str, list[Flags]] = dict(
    shortest_paths=[
        (f"--hint_teacher_forcing={forcing}", f"--scalar_weight={weight}", f"--logit_scale={scale}")
        for forcing, weight, scale in [(1, 100, 30), (0.5, 1, 30), (0.1, 0.01, 100)]
    ],
    prim=[("--latent_dropout=0.1",), ("--latent_dropout=0.5",)],
)
DAMPED = "--latent_scale=0.01"
TRAIN_100 = "shortest_paths/train_100"
GAT_VARIANTS: list[Flags] = [
    (f"--attention={attention}", f"--entropy_penalty={penalty}", f"--gumbel={gumbel}")
    for attention, (penalty, gumbel) in itertools.product(
        ("dot_product", "additive"), [(0.01, False), (0, False), (0, True)]
    )
]


class Trials(NamedTuple):
    """The runs that judge a row's candidates, and the accuracies that count.

    They have seeds of their own, so that no reported run was picked for its luck.
    """

    runs: Sequence[Flags] = (("--seed=100", "--test_lengths=20,50,100", "--test_graphs=5"),)
    accuracies: Sequence[str] = ACCURACIES


# These rows are reported at larger sizes, and there MPNN-max only by its predecessors.
OWN_TRIALS = {
    "shortest_paths/mpnn_max": Trials(
        [(f"--seed={s}", "--test_lengths=100,1000", "--test_graphs=2") for s in (100, 101, 102)],
        ACCURACIES[:2],
    ),
    TRAIN_100: Trials([("--seed=100", "--test_graphs=2")]),
}


def merits(jobs: Sequence[Job], runs: pathlib.Path) -> Merits:
    """For each row and its flags, the mean of the paper's accuracies over its trials' sizes."""

    def merit(results: list[dict[str, Any]], accuracies: Sequence[str]) -> float:
        tasks = [sizes for result in results for sizes in result.values()]
        scores = [size["overall"] for sizes in tasks for size in sizes.values()]
        return statistics.fmean(each[k] for each in scores for k in accuracies if k in each)

    trials = {job: OWN_TRIALS.get(job.row, Trials()) for job in jobs}
    tried = [
        Job(job.row, (*job.flags, *flags, "--test_split=validation"))
        for job in trials
        for flags in trials[job].runs
    ]
    found: Merits = {}
    results = iter(run_all(tried, runs))
    for job, (own, accuracies) in trials.items():
        score = merit(list(itertools.islice(results, len(own))), accuracies)
        found.setdefault(job.row, {})[" ".join(job.flags)] = round(score, 4)
    return found


def with_damped_latents(found: Merits, runs: pathlib.Path) -> Merits:
    """Adds each winner on shortest paths with a small `latent_scale`; on 100 nodes, all."""
    best = {row: [winner(tried)] for row, tried in found.items() if row.startswith("shortest")}
    best[TRAIN_100] = CANDIDATES["shortest_paths"]
    more = merits([Job(row, (*flags, DAMPED)) for row in best for flags in best[row]], runs)
    return {row: tried | more.get(row, {}) for row, tried in sorted(found.items())}


def winner(tried: dict[str, float]) -> Flags:
    """The flags with the greatest merit."""
    return tuple(max(tried, key=tried.__getitem__).split())


def main() -> None:
    """Writes every candidate's merit, and prints the winners."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=pathlib.Path, default="runs/paper")
    runs = parser.parse_args().runs

    def jobs(group: str, processors: Sequence[str], variant: Flags = ()) -> list[Job]:
        pairs = itertools.product(processors, CANDIDATES[group])
        return [Job(f"{group}/{name}", flags + variant) for name, flags in pairs]

    gat, first = "shortest_paths/gat", jobs("shortest_paths", ["gat"], GAT_VARIANTS[0])
    others = [job for group in sorted(CANDIDATES) for job in jobs(group, PROCESSORS[:4])]
    found = merits(first + others + jobs("shortest_paths", ["train_100"]), runs)
    best = winner(found[gat])[: -len(GAT_VARIANTS[0])]
    found[gat] |= merits([Job(gat, best + variant) for variant in GAT_VARIANTS], runs)[gat]
    variant = winner(found[gat])[len(best) :]
    last = jobs("shortest_paths", ["gat_full"], variant) + jobs("prim", PROCESSORS[4:], variant)
    found |= merits(last, runs)
    found = with_damped_latents(found, runs)
    RESULTS.write_text(json.dumps(found, indent=1) + "\n")
    for row, tried in found.items():
        print(row, *winner(tried))


if __name__ == "__main__":
    main()
