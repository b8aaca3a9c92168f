"""Writes measured tables into the docs, so that no figure is copied by hand."""

import pathlib
import re
from collections.abc import Sequence
from typing import Any

from tabulate import tabulate

from baselines import ROOT
from nge.evaluation import format_metric

DOCS = ROOT.parent / "docs"
SPEED_PAGE = DOCS / "speed.md"


def percent(share: float) -> str:
    """Without the sign. Only a perfect score reads 100.00."""
    return format_metric("score", share).removesuffix("%")


def show(
    mark: str,
    rows: Sequence[Any],
    headers: Sequence[str],
    *,
    write: bool,
    page: pathlib.Path = SPEED_PAGE,
    verbatim: bool = False,
) -> None:
    """Prints a table. `write` also puts it after `<!-- mark -->` on the page."""
    table = tabulate(
        rows,
        headers,
        "github",
        floatfmt=".3g",
        intfmt=",",
        missingval="Refused",
        disable_numparse=verbatim,
    )
    print(table, end="\n\n", flush=True)
    if write:
        replace(mark, table, page)


def replace(mark: str, table: str, page: pathlib.Path) -> None:
    """Puts a table after `<!-- mark -->` on the page, in place of the one that is there."""
    text, marks = page.read_text(encoding="utf-8"), f"(?s)(<!-- {mark} -->).*?(<!-- end)"
    page.write_text(re.sub(marks, rf"\1\n{table}\n\2", text), encoding="utf-8")
