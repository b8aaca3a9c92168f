"""Inputs and answers from dm-clrs's own samplers."""

import pathlib
from typing import Any

import clrs
import numpy as np

import nge
from baselines import ROOT
from nge.clrs.equivalents import GRAPH_ALGORITHMS
from nge.files import read_npz, write_npz
from nge.graphs import Family

TRAIN_LENGTHS = (4, 7, 11, 13, 16)
MATCHER_LENGTH = 20
TEST_LENGTH = 64
TEST_INPUTS = 256
SPLIT_SEEDS = dict(validation=2, test=3)
FOLDER = ROOT.parent / "runs" / "clrs_inputs"

_DENSITIES = np.arange(1, 10) / 10  # As in CLRS's own command, which halves them for these:
_SPARSER = ("articulation_points", "bridges", "mst_kruskal")
_LONGEST_PATTERN = 8  # As in that command too.
_AT_ONCE = 8  # With their hints, 256 samples would fill gigabytes.


def lengths(name: str) -> tuple[int, ...]:
    """The sizes that a task trains on."""
    return (MATCHER_LENGTH,) if name.endswith("_matcher") else TRAIN_LENGTHS


def sampler(name: str, length: int, seed: int, **options: Any) -> Any:
    """One that draws new samples at each call of `next`."""
    return clrs.build_sampler(name, -1, length=length, seed=seed, track_max_steps=False, **options)[
        0
    ]


def training_feedback(name: str, length: int, count: int, seed: int) -> Any:
    """Samples as CLRS trains on them."""
    densities = tuple(_DENSITIES / (2 if name in _SPARSER else 1))
    options: dict[str, Any] = dict(p=densities) if name in GRAPH_ALGORITHMS else {}
    if name.endswith("_matcher"):
        options["length_needle"] = -_LONGEST_PATTERN  # Any length up to that.
    return sampler(name, length, seed, **options).next(count)


def family(name: str, task: nge.Algorithm) -> Family:
    """CLRS's training samples as a family of inputs for one of our tasks."""

    def from_clrs(rng: np.random.Generator, num_nodes: int) -> Any:
        # A new sample for each stream of random numbers, so validation shares none with training.
        feedback = training_feedback(name, num_nodes, 1, int(rng.integers(2**32)))
        (instance,) = nge.clrs.instances(feedback, task)
        return instance.graph, instance.inputs

    return from_clrs


def for_scoring(name: str, feedback: Any, permutations: bool = True) -> Any:
    """A feedback as CLRS's scorer takes it."""
    return next(clrs.process_permutations(clrs.SPECS[name], iter([feedback]), permutations)[1])


def test_feedback(name: str, split: str, folder: pathlib.Path, count: int = TEST_INPUTS) -> Any:
    """The test inputs and their answers, without hints. They are slow to draw, so they are kept."""
    path = folder / f"{name}_{split}.npz"
    if not path.exists():
        source, parts = sampler(name, TEST_LENGTH, SPLIT_SEEDS[split]), []
        for _ in range(TEST_INPUTS // _AT_ONCE):
            (inputs, _, _), outputs = source.next(_AT_ONCE)
            parts.append({point.name: point.data for point in [*inputs, *outputs]})
        arrays = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        folder.mkdir(parents=True, exist_ok=True)
        write_npz(path, dict(format_version=1, algorithm=name), arrays)
    _, arrays = read_npz(path, "file of CLRS's inputs", "algorithm", newest=1)

    def points(wanted: str) -> tuple[Any, ...]:
        return tuple(
            clrs.DataPoint(key, location, kind, arrays[key][:count])
            for key, (stage, location, kind) in clrs.SPECS[name].items()
            if stage == wanted
        )

    return for_scoring(
        name, clrs.Feedback(clrs.Features(points("input"), (), None), points("output"))
    )
