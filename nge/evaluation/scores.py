"""Scores averaged over graphs and families, as numbers and as a table."""

import collections
import dataclasses
import json
import os
import pathlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from tabulate import tabulate

from nge.errors import Error, check_choice
from nge.files import replacing


class GraphScores(NamedTuple):
    """The scores of one test graph."""

    algorithm: str
    num_nodes: int
    family: str
    metrics: Mapping[str, float]


@dataclasses.dataclass(frozen=True, repr=False)
class Scores:
    """What `evaluate` measured. Accuracies are fractions here, and percentages in the table."""

    graphs: Sequence[GraphScores]

    def value(
        self,
        algorithm: str,
        metric: str,
        *,
        num_nodes: int | None = None,
        family: str | None = None,
    ) -> float:
        """One number, such as `value("bellman_ford", "predecessor/last_step")`."""
        tasks = self.to_dict()
        check_choice("algorithm", algorithm, tasks)
        sizes = tasks[algorithm]
        if num_nodes is None and len(sizes) > 1:
            raise Error(f"Give num_nodes, one of: {', '.join(sizes)}.")
        size = next(iter(sizes)) if num_nodes is None else str(num_nodes)
        check_choice("size", size, sizes)
        groups = {"overall": sizes[size]["overall"], **sizes[size]["families"]}
        check_choice("family", family or "overall", groups)
        check_choice("metric", metric, groups[family or "overall"])
        return groups[family or "overall"][metric]

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """Plain data: `[algorithm][size]` holds `overall`, `families` and `num_graphs`."""
        grouped: dict[tuple[str, int], dict[str, list]] = {}
        for algorithm, num_nodes, family, metrics in self.graphs:
            grouped.setdefault((algorithm, num_nodes), {}).setdefault(family, []).append(metrics)
        tasks: dict[str, dict[str, Any]] = {}
        for (algorithm, num_nodes), graphs in grouped.items():
            families = {family: average(each) for family, each in graphs.items()}
            tasks.setdefault(algorithm, {})[str(num_nodes)] = dict(
                overall=average(families.values()),
                families=families,
                num_graphs=sum(map(len, graphs.values())),
            )
        return tasks

    def table(self, *, by_family: bool = False, style: str = "simple") -> str:
        """One table for each algorithm, with a column for each size, in a style of tabulate's."""
        tables = []
        for algorithm, sizes in self.to_dict().items():
            columns = [_cells(each, by_family) for each in sizes.values()]
            labels = dict.fromkeys(label for column in columns for label in column)
            rows = [[label, *(column.get(label, "-") for column in columns)] for label in labels]
            headers = [algorithm, *(f"{size} nodes" for size in sizes)]
            tables.append(as_table(rows, headers, style))
        return "\n\n".join(tables)

    def latex(self, *, by_family: bool = False) -> str:
        """The tables for LaTeX's `booktabs`."""
        return self.table(by_family=by_family, style="latex_booktabs")

    def to_json(self) -> str:
        """`to_dict`, in which an error too large to measure is null."""
        return as_json(self.to_dict())

    def save(self, path: str | os.PathLike[str], *, keep_earlier: bool = False) -> None:
        """Writes `to_json`.

        Args:
            keep_earlier: Add to the file. Other scores at one of these sizes move into that
                size's list `earlier`.
        """
        if jax.process_index() > 0:
            return
        file = pathlib.Path(path)
        tasks = json.loads(self.to_json())
        if keep_earlier and file.exists():
            tasks = _added_to(file, tasks)
        with replacing(file) as stream:
            stream.write(json.dumps(tasks, indent=1).encode())

    def __repr__(self) -> str:
        return self.table()

    def _repr_html_(self) -> str:
        return self.table(style="html")


def average(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    """Averages each metric over the entries that have it."""
    values = collections.defaultdict(list)
    for each in scores:
        for metric, value in each.items():
            values[metric].append(value)
    order = sorted(values, key=lambda metric: ("/" not in metric, metric))
    return {metric: float(np.mean(values[metric])) for metric in order}


def is_exact(metrics: Mapping[str, float]) -> bool:
    """Whether every accuracy is perfect: each hint at each step, the outputs and the stop."""
    return all(value == 1 for name, value in metrics.items() if not name.endswith("_error"))


def _added_to(file: pathlib.Path, tasks: Mapping[str, Any]) -> dict[str, Any]:
    try:
        saved = json.loads(file.read_bytes())
    except ValueError as error:
        raise Error(f"{file} is damaged, so no scores were added. Move it away: {error}") from error
    for task, sizes in tasks.items():
        for size, scores in sizes.items():
            last = saved.setdefault(task, {}).get(size, dict(scores))
            earlier = [each for each in [*last.pop("earlier", []), last] if each != scores]
            saved[task][size] = scores | (dict(earlier=earlier) if earlier else {})
    return saved


def _cells(scores: Mapping[str, Any], by_family: bool) -> dict[str, str]:
    cells = {name: format_metric(name, x) for name, x in by_label(scores, by_family).items()}
    return cells | {"test graphs": str(scores["num_graphs"])}


def by_label(scores: Mapping[str, Any], by_family: bool) -> dict[str, float]:
    """The scores at one size, as the rows of a table."""
    rows = {}
    for metric, value in scores["overall"].items():
        rows[metric] = value
        for family, metrics in scores["families"].items():
            if by_family and metric in metrics:
                rows[f"{metric} in {family}"] = metrics[metric]
    return rows


def as_table(rows: Sequence[Sequence[str]], headers: Sequence[str], style: str) -> str:
    """Labels on the left, and then columns of figures."""
    align = ["left"] + ["right"] * (len(headers) - 1)
    return tabulate(rows, headers, style, colalign=align, disable_numparse=True)


def as_json(data: Any) -> str:
    """Strict JSON, in which a number that is not finite is null."""
    return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=1)


def format_metric(metric: str, value: float) -> str:
    """An error to two digits, or an accuracy in percent."""
    if metric.partition(" in ")[0].endswith("_error"):
        return f"{value:.2g}"
    return f"{min(value, 0.9999) if value < 1 else value:.2%}"  # Only a perfect score reads 100.
