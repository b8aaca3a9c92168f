"""The scores of several seeds, with their mean and standard deviation."""

import dataclasses
import os
import pathlib
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from nge.errors import Error
from nge.evaluation.scores import Scores, as_json, as_table, by_label, format_metric
from nge.files import replacing


@dataclasses.dataclass(frozen=True, repr=False)
class Sweep:
    """What `sweep` measured.

    Attributes:
        scores: By seed. A seed whose training diverged has none, and is not in the mean.
        failures: By seed, why it diverged, or what its rules did not learn.
    """

    scores: Mapping[int, Scores]
    failures: Mapping[int, str] = dataclasses.field(default_factory=dict)

    @property
    def seeds(self) -> list[int]:
        """All of them, scored or not."""
        return sorted({*self.scores, *self.failures})

    def values(self, algorithm: str, metric: str, **where: Any) -> dict[int, float]:
        """`Scores.value` for each seed that was scored."""
        if not self.scores:
            raise Error(f"No seed was scored. {' '.join(self._notes())}")
        return {seed: each.value(algorithm, metric, **where) for seed, each in self.scores.items()}

    def mean(self, algorithm: str, metric: str, **where: Any) -> float:
        """The mean of `values`."""
        return _summary(self.values(algorithm, metric, **where))["mean"]

    def std(self, algorithm: str, metric: str, **where: Any) -> float:
        """The sample standard deviation of `values`, which is NaN for one seed."""
        return _summary(self.values(algorithm, metric, **where))["std"]

    def to_dict(self) -> dict[str, Any]:
        """Plain data: `["scores"][algorithm][size][metric]` holds `mean`, `std` and `seeds`."""
        return dict(seeds=self.seeds, failures=dict(self.failures), scores=self._summaries())

    def to_json(self) -> str:
        """`to_dict`, with null for a number that is not finite."""
        return as_json(self.to_dict())

    def table(self, *, by_family: bool = False, style: str = "simple") -> str:
        """For each algorithm, a row for each size and metric, with every seed's own score."""
        tables = []
        for algorithm, sizes in self._summaries(by_family).items():
            rows = [
                [metric, size, *self._cells(metric, summary)]
                for size, metrics in sizes.items()
                for metric, summary in metrics.items()
            ]
            headers = [algorithm, "nodes", "mean", "std", *(f"seed {each}" for each in self.seeds)]
            tables.append(as_table(rows, headers, style))
        return "\n\n".join(tables + self._notes())

    def latex(self, *, by_family: bool = False) -> str:
        """For each algorithm, a `booktabs` table of mean ± std, with a column for each size."""
        tables = []
        for algorithm, sizes in self._summaries(by_family).items():
            metrics = dict.fromkeys(metric for column in sizes.values() for metric in column)
            rows = [
                [metric, *(self._with_spread(metric, each.get(metric)) for each in sizes.values())]
                for metric in metrics
            ]
            rows.append(["seeds", *[f"{len(self.scores)} of {len(self.seeds)}"] * len(sizes)])
            headers = [algorithm, *(f"{size} nodes" for size in sizes)]
            tables.append(as_table(rows, headers, "latex_booktabs").replace("±", r"$\pm$"))
        notes = [f"Seeds: {', '.join(map(str, self.seeds))}.", *self._notes()]
        comments = "".join(f"% {line}\n" for note in notes for line in note.splitlines())
        return comments + "\n\n".join(tables)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes `sweep.json` and `sweep.tex` in a folder."""
        if jax.process_index() == 0:
            for name, text in ("sweep.json", self.to_json()), ("sweep.tex", self.latex()):
                with replacing(pathlib.Path(folder) / name) as file:
                    file.write(f"{text}\n".encode())

    def __repr__(self) -> str:
        return self.table()

    def _summaries(self, by_family: bool = False) -> dict[str, dict[str, dict[str, Any]]]:
        found: dict[str, Any] = {}
        for seed, scores in self.scores.items():
            for algorithm, sizes in scores.to_dict().items():
                for size, groups in sizes.items():
                    metrics = found.setdefault(algorithm, {}).setdefault(size, {})
                    for metric, value in by_label(groups, by_family).items():
                        metrics.setdefault(metric, {})[seed] = value
        return {
            algorithm: {
                size: {metric: _summary(values) for metric, values in metrics.items()}
                for size, metrics in sizes.items()
            }
            for algorithm, sizes in found.items()
        }

    def _cells(self, metric: str, summary: Mapping[str, Any]) -> list[str]:
        """The mean, the standard deviation, and then each seed's score."""
        std = summary["std"] if len(summary["seeds"]) > 1 else None
        values = [summary["mean"], std, *map(summary["seeds"].get, self.seeds)]
        return ["-" if value is None else format_metric(metric, value) for value in values]

    def _with_spread(self, metric: str, summary: Mapping[str, Any] | None) -> str:
        mean, std, *_ = self._cells(metric, summary) if summary else ("-", "-")
        return mean if std == "-" else f"{mean} ± {std}"

    def _notes(self) -> list[str]:
        return [
            f"Seed {seed} failed, and is {'' if seed in self.scores else 'NOT '}in the mean. {why}"
            for seed, why in self.failures.items()
        ]


def _summary(by_seed: Mapping[int, float]) -> dict[str, Any]:
    values = list(by_seed.values())
    with np.errstate(all="ignore"):  # An error can be infinite.
        std = np.std(values, ddof=1) if len(values) > 1 else np.nan
        return dict(mean=float(np.mean(values)), std=float(std), seeds=dict(by_seed))
