"""The measured results of every row and seed."""

import dataclasses
import json
import pathlib
from typing import Any

import numpy as np

from baselines.paper.jobs import flag_file

TRUE_STEPS = "true_steps/"
"""Before a row's name: the same weights, told each run's number of steps."""


@dataclasses.dataclass(frozen=True)
class Results:
    """`runs[row][seed]` is the content of that run's `results.json`."""

    runs: dict[str, dict[Any, Any]]

    def values(self, row: str, size: int, metric: str, family: str | None = None) -> np.ndarray:
        """A metric for each seed, from the row's last task that has it; empty if there is none."""
        values = []
        for tasks in self.runs.get(row, {}).values():
            at_size = [sizes[str(size)] for sizes in tasks.values() if str(size) in sizes]
            groups = [each["families"][family] if family else each["overall"] for each in at_size]
            values += [group[metric] for group in groups if metric in group][-1:]
        return np.array([np.inf if value is None else value for value in values])

    @classmethod
    def load(cls, path: pathlib.Path) -> "Results":
        """Reads what `save` wrote."""
        return cls(json.loads(path.read_text()))

    def save(self, path: pathlib.Path) -> None:
        """Writes JSON with a line for each run, and six digits for each number."""
        runs = json.loads(
            json.dumps(self.runs), parse_float=lambda text: float(f"{float(text):.6g}")
        )
        rows = [
            f'"{row}": {{\n'
            + ",\n".join(f'"{seed}": {json.dumps(run)}' for seed, run in seeds.items())
            + "}"
            for row, seeds in runs.items()
        ]
        path.write_text("{" + ",\n".join(rows) + "}\n")


def title(row: str) -> str:
    """The comment on the first line of the row's flag file."""
    return flag_file(row).read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
