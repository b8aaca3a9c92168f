"""The stored figures, and the page that shows them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from baselines import ROOT, pages

FILE = ROOT / "end_to_end/results.json"
PAGE = pages.DOCS / "end_to_end.md"
SEEDS = (0, 1, 2)


def stored() -> dict[str, list[dict[str, Any]]]:
    """The rows of each table."""
    return json.loads(FILE.read_text(encoding="utf-8")) if FILE.exists() else {}


def publish(mark: str, rows: Sequence[Mapping[str, Any]]) -> None:
    """Stores a table's rows, prints it, and writes it into the page."""
    FILE.write_text(json.dumps(stored() | {mark: rows}, indent=1) + "\n", encoding="utf-8")
    pages.show(mark, [list(row.values()) for row in rows], list(rows[0]), write=True, page=PAGE)


def by_seed(values: Sequence[float], digits: int = 1) -> str:
    """Every seed's figure, in one cell."""
    return ", ".join(f"{each:.{digits}f}" for each in values)


def rows_by_seed(
    title: str, runs: Sequence[Mapping[str, Mapping[str, float]]]
) -> list[dict[str, str]]:
    """A table from each seed's figures, which are by row and then by column."""
    return [
        {title: row} | {column: by_seed([run[row][column] for run in runs]) for column in columns}
        for row, columns in runs[0].items()
    ]
