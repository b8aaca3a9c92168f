"""Runs PyEPO's shortest-path task on both sides, each in a new process.

python -m baselines.end_to_end.shortest_path
"""

import argparse
import functools
import json
import os
import pathlib
import subprocess
import sys
import tempfile
from typing import Any

import nge
from baselines import ROOT
from baselines.end_to_end import protocol
from baselines.end_to_end.results import SEEDS, by_seed, publish
from baselines.peers import install_peers
from baselines.timing import Stopwatch

SIDES = (5, 20)
SOLVERS = {
    "ort:glop": "OR-Tools, GLOP",
    "ort:clp": "OR-Tools, CLP",
    "ort:scip": "OR-Tools, SCIP",
    "omo:appsi_highs": "Pyomo, HiGHS",
    "mpax": "MPAX",
}
FASTEST = "ort:glop"
PATIENCE = 90


def call(python: Any, side: str, *arguments: Any, timeout: float | None = None) -> dict[str, float]:
    """The result of one side, which compiles from scratch, and on the CPU."""
    command = [python, "-m", f"baselines.end_to_end.side_{side}", json.dumps(arguments)]
    environment = os.environ | dict(JAX_PLATFORMS="cpu", JAX_ENABLE_COMPILATION_CACHE="false")
    done = subprocess.run(
        command, cwd=ROOT.parent, env=environment, capture_output=True, text=True, timeout=timeout
    )
    if done.returncode:
        sys.exit(done.stderr[-3000:])
    print(side, *arguments[1:], done.stdout.splitlines()[-1], file=sys.stderr, flush=True)
    return json.loads(done.stdout.splitlines()[-1])


def race(peer: Any, data: str, rules: str) -> None:
    """Both sides with the loss that gives PyEPO its least regret in the survey."""
    watch = Stopwatch()
    nge.train(nge.Model("bellman_ford", nge.Tropical()), checkpoint_path=rules)
    learning = watch.times()
    rows = []
    for side in SIDES:
        for seed in SEEDS:
            theirs = peer(side, seed, FASTEST, "Fenchel-Young", protocol.EPOCHS)
            ours = call(sys.executable, "nge", data, seed, rules)
            row = {"Grid": f"{side} x {side}", "Seed": seed}
            for title, key in (("regret %", "regret"), ("seconds", "seconds")):
                row |= {f"PyEPO, {title}": theirs[key], f"nge, {title}": ours[key]}
            row["Times as fast"] = theirs["seconds"] / ours["seconds"]
            row["In CPU time"] = theirs["cpu_seconds"] / ours["cpu_seconds"]
            rows.append({k: round(x, 2) if isinstance(x, float) else x for k, x in row.items()})
    publish("race", rows)
    print(f"The rules took {learning['seconds']:.1f} s to learn, once.")


def survey(peer: Any) -> None:
    """PyEPO's other solvers and losses, to check that the race is against its best."""

    def seconds(side: int, solver: str) -> str:
        try:
            return f"{peer(side, 0, solver, 'SPO+', 1, timeout=PATIENCE)['cpu_seconds']:.2f}"
        except subprocess.TimeoutExpired:
            return f"stopped after {PATIENCE} s"

    rows = [
        {"PyEPO with": title, "Measure": "CPU seconds for the labels and one epoch"}
        | {f"{n} x {n}": seconds(n, solver) for n in SIDES}
        for solver, title in SOLVERS.items()
    ]
    for method in ("Fenchel-Young", "SPO+", "Squared error"):
        runs = {n: [peer(n, s, FASTEST, method, protocol.EPOCHS) for s in SEEDS] for n in SIDES}
        rows.append(
            {"PyEPO with": method, "Measure": "Regret %, by seed"}
            | {f"{n} x {n}": by_seed([x["regret"] for x in runs[n]], 2) for n in SIDES}
        )
    publish("survey", rows)


def main() -> None:
    """Stores the figures, and writes their table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=pathlib.Path, default="runs/pyepo", help="PyEPO's venv")
    parser.add_argument("--survey", action="store_true", help="try its other solvers and losses")
    given = parser.parse_args()
    python = install_peers(given.peers.absolute(), ROOT / "end_to_end/peers.txt")
    with tempfile.TemporaryDirectory() as folder:
        data = f"{folder}/data.npz"
        peer = functools.partial(call, python, "pyepo", data)
        survey(peer) if given.survey else race(peer, data, f"{folder}/rules")


if __name__ == "__main__":
    main()
